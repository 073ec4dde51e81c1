"""Signatures, Parquet types and labelled codes are read as their specifications define them."""

import datetime
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from openpyxl import Workbook

from fsrepro.tables import read_study
from fsrepro.tables.readers.formats import read_sheet
from fsrepro.tables.readers.layout import extract_records

BASE = {"x": [0.5, 2.5, 1.5, 3.5], "y": list("abab")}
INCOMES = [21_000.0, 54_300.0, 38_250.0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def read_table(path, **options):
    return read_study(path, "y", groups=False, time=False, **options)


def read_records(path):
    return extract_records(read_sheet(path, None, lambda head: True), "y", [])


@pytest.mark.parametrize(
    "name",
    ["FEA1", "ARROW1", "PATIENT_ENCRYPTED", "PARE", "PAR1", "$FL2", "BZh91AY", "%PDF-A", "<table>"],
)
def test_read_study_accepts_header_like_signature(path, name):
    pd.DataFrame({name: BASE["x"], "y": BASE["y"]}).to_csv(path, index=False)
    assert read_table(path).X[name].tolist() == BASE["x"]


def test_read_study_accepts_text_at_tar_signature_offset(path):
    name = "f" * 253
    path.write_text(f"{name},y\nmustard,a\nrice,b\n")
    assert path.read_bytes()[257:262] == b"ustar"
    assert read_table(path).X[name].tolist() == ["mustard", "rice"]


@pytest.mark.parametrize(
    "write",
    [
        lambda path: pl.DataFrame(BASE).write_ipc(path),
        lambda path: pl.DataFrame(BASE).write_json(path),
        lambda path: pd.DataFrame(BASE).to_html(path),
        lambda path: pd.DataFrame(BASE).to_csv(path, compression="tar"),
        lambda path: pd.DataFrame(BASE).to_csv(path, compression="bz2"),
        lambda path: pd.DataFrame(BASE).to_csv(path, compression="xz"),
        lambda path: pyreadstat.write_por(pd.DataFrame(BASE), path),
        lambda path: pyreadstat.write_xport(pd.DataFrame(BASE), path),
    ],
    ids=["Feather", "JSON", "HTML", "tar", "bzip2", "xz", "SPSS portable", "SAS transport"],
)
def test_read_study_names_unsupported_format(path, write, raises_diagnostic):
    write(path)
    with raises_diagnostic("unsupported_format"):
        read_table(path)


def build_extension(name, values, dtype):
    return pl.Series(values, dtype=dtype).ext.to(pl.Extension(name, dtype, ""))


UUIDS = [uuid.UUID(int=2**127 + i) for i in range(2)]
PARQUET_COLUMNS = {
    "vctrs": (build_extension("arrow.r.vctrs", [0.25, 7], pl.Float64), [0.25, 7]),
    "JSON": (build_extension("arrow.json", ["{}", "[]"], pl.String), ["{}", "[]"]),
    "bool8": (build_extension("arrow.bool8", [2, 0], pl.Int8), ["True", "False"]),
    "float16": (pl.Series([0.1, 2.5]).cast(pl.Float16), [0.1, 2.5]),
    "unannotated string": (pl.Series([b"male", b"female"]), ["male", "female"]),
    "UUID": (pl.Series([value.bytes for value in UUIDS]), list(map(str, UUIDS))),
    "time": (pl.Series([datetime.time(0, 0, 4, 500_000), datetime.time(8)]), [4.5 / 3600, 8]),
    "duration": (pl.Series([59_999_999, 0]).cast(pl.Duration("us")), [1 / 60, 0]),
    "open-ended date": (pl.Series([2**31 - 1, 1]).cast(pl.Date), [np.nan, "1970-01-02"]),
}


@pytest.mark.parametrize("kind", PARQUET_COLUMNS)
def test_read_study_converts_parquet_type(path, kind):
    column, expected = PARQUET_COLUMNS[kind]
    pl.DataFrame({"c": column, "y": ["a", "b"]}).write_parquet(path)
    np.testing.assert_equal(read_table(path, offer=["c"]).X["c"].tolist(), expected)


@pytest.mark.parametrize(
    "column",
    [
        build_extension("geoarrow.wkb", [b"\x01\xff"] * 4, pl.Binary),
        build_extension("example.point", [[1, 2]] * 4, pl.List(pl.Int64)),
    ],
    ids=["bytes", "list"],
)
def test_read_study_skips_nonscalar_extension(path, column):
    pl.DataFrame(BASE | {"c": column}).write_parquet(path)
    table = read_table(path)
    assert table.X.to_dict("list") == {"x": BASE["x"]}
    assert (table.notes[0].code, table.notes[0].columns) == ("nested_columns_skipped", ("c",))


def test_read_study_names_unreadable_parquet_column(path, raises_diagnostic):
    pl.DataFrame(BASE | {"c": pl.Series([2**62] * 4).cast(pl.Duration("ms"))}).write_parquet(path)
    with raises_diagnostic("unreadable_column", "c"):
        read_table(path)


def test_read_study_accepts_parquet_name_like_pattern(path):
    pl.DataFrame(BASE | {"^a$": list("ppqq")}).write_parquet(path)
    assert read_table(path).X["^a$"].tolist() == list("ppqq")


@pytest.mark.parametrize("metadata", ["{", "[]", '{"columns": null}', '{"index_columns": [3]}'])
def test_read_study_ignores_malformed_pandas_metadata(path, metadata):
    pl.DataFrame(BASE).write_parquet(path, metadata={"pandas": metadata})
    assert read_table(path).X["x"].tolist() == BASE["x"]


def write_workbook(frame, path):
    workbook = Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        workbook.active.append(row)
    workbook.save(path)


def write_parquet(frame, path):
    pl.DataFrame(frame.to_dict("list")).write_parquet(path)


@pytest.mark.parametrize(
    "write", [write_workbook, write_parquet, pyreadstat.write_dta, pyreadstat.write_sav]
)
def test_extract_records_keeps_stored_type(path, write):
    write(pd.DataFrame({"code": ["042", "42"], "count": [42.0, 7.0], "y": ["a", "b"]}), path)
    records = read_records(path)
    assert records.has_typed_cells
    assert (records["code"].tolist(), records["count"].tolist()) == (["042", "42"], [42.0, 7.0])


def write_incomes(path, code, label, write=pyreadstat.write_sav):
    frame = pd.DataFrame(BASE | {"income": [code, *INCOMES]})
    write(frame, path, variable_value_labels={"income": {code: label}})


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
@pytest.mark.parametrize(
    ("code", "label"),
    [
        (9_999_999, "Refused to answer"),
        (99_999_998, "Income not known at interview"),
        (-1_000_000, "Value is missing in wave 2"),
        (123_456, "Refused to answer"),
        (7, "Don’t know / not sure"),
        (9_999_995, "9999995. Prefer not to say"),
        (0, "Not applicable (no job)"),
    ],
)
def test_labelled_nonresponse_is_missing_for_any_code(path, write, code, label):
    write_incomes(path, code, label, write)
    np.testing.assert_array_equal(read_table(path).X["income"], [np.nan, *INCOMES])


def test_labelled_nonresponse_matches_single_precision_value(path):
    frame = pd.DataFrame(BASE | {"income": np.float32([99_999_999, *INCOMES])})
    frame.to_stata(path, write_index=False, value_labels={"income": {99_999_999: "Refused"}})
    np.testing.assert_array_equal(read_table(path).X["income"], [np.nan, *INCOMES])


@pytest.mark.parametrize("label", ["verweigert", "9999999. verweigert"])
def test_long_sentinel_with_unknown_label_is_rejected(path, label, raises_diagnostic):
    write_incomes(path, 9_999_999, label)
    with raises_diagnostic("not_a_number", "income", cell=label):
        read_table(path)


@pytest.mark.parametrize(
    ("code", "label"), [(9_999_999, "9,999,999 or more"), (0, "None / no missing payments")]
)
def test_labelled_response_stays_numeric(path, code, label):
    write_incomes(path, code, label)
    assert read_table(path).X["income"].tolist() == [code, *INCOMES]


def test_extract_records_lists_labels_and_missing_codes(path):
    frame = pd.DataFrame(BASE | {"income": [-3.0, *INCOMES]})
    labels, ranges = {"income": {99: "Refused"}}, {"income": [{"lo": -9, "hi": -2}, -1]}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges=ranges)
    records = read_records(path)
    assert (records.value_labels, records.missing_codes) == (labels, {"income": [-3, -1, 99]})


@pytest.mark.parametrize(
    ("write", "display"), [(pyreadstat.write_dta, "%td"), (pyreadstat.write_sav, "TIME8")]
)
def test_number_beyond_calendar_stays_numeric(path, write, display):
    values = [1e30, 1.0, 2.0, 4.0]
    write(pd.DataFrame(BASE | {"c": values}), path, variable_format={"c": display})
    assert read_table(path, offer=["c"]).X["c"].tolist() == values
