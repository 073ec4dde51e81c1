"""Parquet, Stata, SPSS and gzip files give the same table as the equivalent CSV file."""

import json
import os
import sys
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from fsrepro import load_model, save_model
from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.cli import main
from fsrepro.tables import read_costs, read_study

N_ROWS = 80
RNG = np.random.default_rng(0)
CODED = pd.DataFrame(
    {
        "record_id": [f"R{row:03}" for row in range(N_ROWS)],
        "age": RNG.integers(60, 91, N_ROWS).astype(float),
        "pain": RNG.permutation(np.arange(N_ROWS) % 11).astype(float),
        "crp": np.where(np.arange(N_ROWS) % 9 == 4, np.nan, RNG.gamma(2, 3, N_ROWS).round(2)),
        "smoking": RNG.integers(1, 4, N_ROWS).astype(float),
    }
)
RISK = CODED["pain"] / 2 + 3 * (CODED["smoking"] == 3) + RNG.normal(size=N_ROWS)
CODED["relapse"] = (RISK > 3.5).astype(float)
LABELS = {
    "age": {90: "90 or older"},
    "pain": {0: "none", 10: "worst"},
    "smoking": {1: "never", 2: "former", 3: "current"},
    "relapse": {0: "no", 1: "yes"},
}
DECODED = CODED.assign(**{name: CODED[name].map(LABELS[name]) for name in ("smoking", "relapse")})


def write_stata(path, table=CODED, labels=LABELS, **options):
    pyreadstat.write_dta(table, path, variable_value_labels=labels, **options)


def write_spss(path, table=CODED, labels=LABELS, **options):
    pyreadstat.write_sav(table, path, variable_value_labels=labels, **options)


def write_parquet(path, table=DECODED, **options):
    columns = {name: column.tolist() for name, column in table.items()}
    pl.DataFrame(columns).write_parquet(path, **options)


def write_stata_with_extended_missing(path):
    crp = CODED["crp"].astype(object).fillna("a")
    labels = LABELS | {"crp": {"a": "haemolysed"}}
    write_stata(path, CODED.assign(crp=crp), labels, missing_user_values={"crp": ["a"]})


def write_spss_with_user_missing(path):
    crp = CODED["crp"].fillna(pd.Series(np.resize([-1.0, 997.0, 999.0, 998.0], N_ROWS)))
    ranges = {"crp": [{"lo": 997, "hi": 999}, -1]}
    write_spss(path, CODED.assign(crp=crp), missing_ranges=ranges)


def write_old_stata(path):
    table = CODED.astype({"crp": np.float32, "age": int, "pain": int, "smoking": int})
    table.to_stata(path, write_index=False, version=114, value_labels=LABELS)


WRITERS = {
    "gzip": lambda path: DECODED.to_csv(path, index=False, compression="gzip"),
    "Parquet": write_parquet,
    "Stata": write_stata_with_extended_missing,
    "SPSS": write_spss_with_user_missing,
    "Stata 12, single precision": write_old_stata,
    "compressed SPSS": lambda path: write_spss(path, compress=True),
    "an undeclared code": lambda path: write_spss(
        path, CODED.fillna(999), LABELS | {"crp": {999: "Don't know"}}
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cohort [1]"


@pytest.fixture
def csv_path(tmp_path):
    DECODED.to_csv(tmp_path / "cohort.csv", index=False)
    return tmp_path / "cohort.csv"


@pytest.mark.parametrize("file_format", WRITERS)
def test_read_study_matches_csv_in_each_format(path, csv_path, file_format):
    WRITERS[file_format](path)
    actual, expected = read_study(path, "relapse"), read_study(csv_path, "relapse")
    pd.testing.assert_frame_equal(actual.X, expected.X, check_exact=True)
    pd.testing.assert_series_equal(actual.y, expected.y)
    assert actual.left_out == {"record_id": Diagnostic("row_id", ("record_id",))}


def test_select_and_predict_match_csv_in_each_format(tmp_path, path, csv_path):
    def fit_and_predict(table, name):
        model, output = tmp_path / f"{name}.json", tmp_path / f"{name}-out.csv"
        options = ["--folds", "2", "--no-yardsticks", "--jobs", "1"]
        assert not main(
            ["select", str(table), "--target", "relapse", "--save", str(model), *options]
        )
        assert not main(["predict", str(model), str(table), "--out", str(output)])
        return json.loads(model.read_text())["terms"], output.read_text()

    expected = fit_and_predict(csv_path, "csv")
    assert {"pain", "smoking"} <= {term["column"] for term in expected[0]}
    for file_format in ("gzip", "Parquet", "Stata", "SPSS"):
        WRITERS[file_format](path)
        assert fit_and_predict(path, file_format) == expected

    # In these rows alone, every pain score has a label.
    rows, output = CODED["pain"].isin([0, 10]), tmp_path / "few.csv"
    write_spss(path, CODED[rows])
    assert not main(["predict", str(tmp_path / "csv.json"), str(path), "--out", str(output)])
    all_rows = pd.read_csv(tmp_path / "csv-out.csv")["probability"]
    np.testing.assert_allclose(pd.read_csv(output)["probability"], all_rows[rows], rtol=1e-12)


@pytest.mark.parametrize("file_format", ["Stata", "SPSS"])
def test_read_study_notes_each_label_decision(path, file_format):
    WRITERS[file_format](path)
    assert read_study(path, "relapse").notes == [
        Diagnostic("declared_missing", ("crp",)),
        Diagnostic("value_labels_used", ("smoking", "relapse")),
        Diagnostic("value_labels_ignored", ("age", "pain")),
    ]


@contextmanager
def open_pipe(content):
    """Yield the path of a pipe that holds `content`, and so can be read only once."""
    if sys.platform == "win32":
        pytest.skip("pipes have no path on Windows")
    read_end, write_end = os.pipe()
    with open(read_end, "rb"):
        with open(write_end, "wb") as file:
            file.write(content)
        yield f"/dev/fd/{read_end}"


@pytest.mark.parametrize("file_format", ["gzip", "SPSS"])
def test_validate_reads_pipe_once(tmp_path, path, csv_path, capsys, file_format):
    model = str(tmp_path / "model.json")
    options = ["--target", "relapse", "--folds", "2", "--no-yardsticks", "--jobs", "1"]
    assert not main(["select", str(csv_path), "--save", model, *options])
    # Without its row sketches, the model accepts the training rows.
    save_model(replace(load_model(model), row_sketches=[]), model)

    def run_validate(table):
        capsys.readouterr()
        assert not main(["validate", model, str(table), "--json"])
        return json.loads(capsys.readouterr().out) | {"table": None}

    WRITERS[file_format](path)
    with open_pipe(path.read_bytes()) as pipe:
        assert run_validate(pipe) == run_validate(path)


def test_read_study_accepts_pipe(csv_path):
    with open_pipe(csv_path.read_bytes()) as pipe:
        actual = read_study(pipe, "relapse")
    pd.testing.assert_frame_equal(actual.X, read_study(csv_path, "relapse").X)


def test_labelled_sentinel_code_raises_until_declared_missing(path, raises_diagnostic):
    write_stata(path, CODED.fillna(999), LABELS | {"crp": {999: "verweigert"}})
    with raises_diagnostic("not_a_number", "crp", cell="verweigert"):
        read_study(path, "relapse")
    crp = read_study(path, "relapse", missing=["verweigert"]).X["crp"]
    np.testing.assert_array_equal(crp, CODED["crp"])


@pytest.mark.parametrize("label", ["no missing teeth", "No response"])
def test_labelled_scale_endpoint_is_not_missing(path, label):
    write_spss(path, labels={"pain": {0: label, 10: "worst"}})
    np.testing.assert_array_equal(read_study(path, "relapse").X["pain"], CODED["pain"])


def test_spss_time_is_read_as_hours(path):
    write_spss(path, CODED.assign(woke=CODED["pain"] * 1800), variable_format={"woke": "TIME8"})
    np.testing.assert_array_equal(read_study(path, "relapse").X["woke"], CODED["pain"] / 2)


def test_labelled_target_supports_regression(path):
    write_spss(path)
    assert read_study(path, "smoking", task="regression").y.tolist() == CODED["smoking"].tolist()


@pytest.mark.parametrize(
    ("write", "display", "number", "date"),
    [
        (write_stata, "%tdCCYY-NN-DD", 21915, "2020-01-01"),
        (write_stata, "%tc", 21915 * 864e5 + 36e5, "2020-01-01 01:00:00"),
        (write_stata, "%tm", 722, "2020-03-01"),
        (write_stata, "%tq", 241, "2020-04-01"),
        (write_spss, "ADATE10", 13797216000, "2020-01-01"),
        (write_spss, "MOYR8", 13797216000, "2020-01-01"),
    ],
)
def test_date_format_excludes_column(path, write, display, number, date):
    write(
        path, CODED.assign(seen=[number, np.nan] * (N_ROWS // 2)), variable_format={"seen": display}
    )
    assert read_study(path, "relapse").left_out["seen"].code == "date"
    assert read_study(path, "relapse", offer=["seen"]).X["seen"].iloc[0] == date


def test_parquet_dtypes_match_csv_export(path):
    columns = {
        "single": pl.Series([0.1, None], dtype=pl.Float32),
        "money": [Decimal("1.10"), Decimal("2.25")],
        "flag": [True, None],
        "level": pl.Series(["a", "b"], dtype=pl.Categorical),
        "long": [2**60, 2**60 + 1],
        "day": pl.Series([0, 1]).cast(pl.Date),
        "stay": pl.Series([5_400_000, 0]).cast(pl.Duration("ms")),
        "nested": [[1], [2]],
        "y": ["p", "q"],
    }
    pl.DataFrame(columns).write_parquet(path)
    table = read_study(path, "y", categorical=["long", "single"])
    assert table.left_out == {"day": Diagnostic("date", ("day",))}
    assert table.notes[0] == Diagnostic("nested_columns_skipped", ("nested",))
    np.testing.assert_equal(
        table.X.to_numpy().tolist(),
        [
            ["0.1", 1.1, "True", "a", str(2**60), 1.5],
            [np.nan, 2.25, np.nan, "b", str(2**60 + 1), 0.0],
        ],
    )


def test_parquet_pandas_index_is_excluded(path):
    def read_with_index(table, level):
        write_parquet(path, table, metadata={"pandas": json.dumps({"index_columns": [level]})})
        return read_study(path, "relapse").left_out

    shuffled = DECODED.assign(__index_level_0__=RNG.permutation(10**5)[:N_ROWS])
    assert read_with_index(shuffled, "__index_level_0__")["unnamed column 1"].code == "unnamed"
    numbered = {"kind": "range", "name": "patient", "start": 1, "stop": N_ROWS + 1, "step": 1}
    assert read_with_index(DECODED, numbered)["patient"].code == "row_id"


@pytest.mark.parametrize(
    "write", [write_parquet, lambda p, t: write_stata(p, t, {}), lambda p, t: write_spss(p, t, {})]
)
def test_read_costs_accepts_typed_formats(path, csv_path, write):
    write(path, pd.DataFrame({"test": ["crp", "pain"], "price": [7.5, 1.0]}))
    prices = read_costs(path, read_study(csv_path, "relapse"), default_cost=0)
    assert prices.to_dict() == {"age": 0, "pain": 1, "crp": 7.5, "smoking": 0}


@pytest.mark.parametrize("file_format", ["gzip", "Parquet", "Stata", "SPSS"])
def test_truncated_file_error_names_format(path, file_format, raises_diagnostic):
    WRITERS[file_format](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with raises_diagnostic("damaged_file", format=file_format):
        read_study(path, "relapse")


@pytest.mark.parametrize("file_format", ["Stata", "SPSS"])
def test_missing_extra_error_names_extra(path, file_format, monkeypatch):
    WRITERS[file_format](path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=rf"fsrepro\[{file_format.lower()}\]"):
        read_study(path, "relapse")
