"""Each encoding, separator and layout of a table gives the same values, or a specific error."""

import csv
import gzip
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro.tables import read_study
from fsrepro.tables.readers.numbers import parse_number

HEADER = ["âge", "crp µg", "density", "income", "town", "outcome"]
TOWNS = ["Zürich", "Genève, GE", "Köln; Süd"]
RECORDS = [
    [30 + 7 * i % 41, None if i == 3 else i / 4, (1001 + i) / 1000, 900.5 * (i + 1), TOWNS[i % 3]]
    + ["yes" if i % 2 else "no"]
    for i in range(24)
]
EXPECTED = pd.DataFrame(RECORDS, columns=HEADER).astype({"âge": float, "town": object})


def format_csv(
    separator=",", decimal=".", missing="", thousands="", before=(), after=(), **options
):
    def format_cell(cell):
        if isinstance(cell, float):
            return f"{cell:,}".translate({ord(","): thousands, ord("."): decimal})
        return missing if cell is None else cell

    file = io.StringIO()
    table = [*before, HEADER, *([format_cell(cell) for cell in row] for row in RECORDS), *after]
    csv.writer(file, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(table)
    return file.getvalue()


def build_workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def format_r_table(separator):
    header, *lines = format_csv(separator, missing="NA", quoting=csv.QUOTE_NONNUMERIC).splitlines()
    return "\n".join([header, *(f'"{n + 1}"{separator}{line}' for n, line in enumerate(lines))])


SEPARATORS = {"spaces": " ", "tabs": "\t", "commas": ","}
FORMS = {
    "clean": format_csv(),
    "gzip": gzip.compress(format_csv(";", ",").encode("cp1252")),
    "tabs": format_csv("\t"),
    "semicolons": format_csv(";"),
    "decimal commas": format_csv(";", ","),
    "quoted decimal commas": format_csv(",", ","),
    "thousands commas": format_csv(thousands=","),
    "thousands points": format_csv(";", ",", thousands="."),
    "thousands spaces": format_csv(";", ",", thousands="\xa0"),
    "all quoted": format_csv(quoting=csv.QUOTE_ALL),
    "CRLF": format_csv(lineterminator="\r\n"),
    "CR": format_csv(lineterminator="\r"),
    "BOM": format_csv().encode("utf-8-sig"),
    "BOM before a quote": format_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "BOM before a comment": ("# a, b, c, d, e, f, g\n" + format_csv()).encode("utf-8-sig"),
    "UTF-16": format_csv("\t").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + format_csv()).encode("utf-16-be"),
    "Windows-1252": format_csv(";", ",").encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", format_csv()),
    "title": format_csv(before=[["Cohort, 2024"], []]),
    "padded title": format_csv(";", before=[["Cohort", *[""] * 5], ["Exported", "today"]]),
    "group names": format_csv(before=[["Patient", "Lab", "Lab", "Social", "Social", "Result"]]),
    "empty rows": format_csv(after=[[], [""] * 6]).replace("\n", "\n\n", 5),
    "trailing separators": format_csv().replace("\n", ",\n"),
    "totals and a footnote": format_csv(after=[["Total", 69, 24, 9, "", ""], ["* fasting"]]),
    "two exports joined": format_csv().replace("\n44,", "\n" + ",".join(HEADER) + "\n44,"),
    **{
        f"missing as {mark}": format_csv(missing=mark)
        for mark in ("?", "NA", "#N/A", "-", "not done")
    },
    "comments": '# a, b\n# made by "lab" 3; v2\n#\n# units: mg,g,l,x,y,z,w\n' + format_csv(),
    "comments as wide as the table": "# a,b,c,d,e,f\n" * 4 + format_csv(),
    "many comments": "# a, b\n" * 300 + format_csv("\t"),
    "a comment among the rows": format_csv().replace("\n44,", "\n# second batch\n44,") + "# end\n",
    "titles with commas": "Cohort, 2024\n" * 3 + format_csv("\t", ","),
    "a separator hint": "sep=;\n" + format_csv(";"),
    "spaces": format_csv(" ", quoting=csv.QUOTE_NONNUMERIC),
    **{f"R's row names, {name}": format_r_table(mark) for name, mark in SEPARATORS.items()},
    "xlsx": build_workbook(data=[HEADER, *RECORDS]),
    "xlsx among sheets": build_workbook(
        key=[["name", "meaning"], ["outcome", "relapse"]],
        data=[["Cohort"], [], *([None, *row] for row in [HEADER, *RECORDS])],
    ),
}


@pytest.fixture(autouse=True, scope="module", params=["small", "large"])
def file_size(request):
    """Run each test with the cell-by-cell reader, and with the packed reader for large files."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "large":
            patch.setattr("fsrepro.tables.readers.text.MIN_PACKED_BYTES", 0)
            patch.setattr("fsrepro.tables.readers.packed_text._BATCH_CELLS", 50)
        yield


def read_content(directory, content, target="outcome", **options):
    path = directory / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_study(path, target, **options)


@pytest.mark.parametrize("form", FORMS)
def test_read_study_gives_same_values_for_each_form(tmp_path, form):
    study = read_content(tmp_path, FORMS[form])
    table = study.X.assign(outcome=study.y).reset_index(drop=True)
    pd.testing.assert_frame_equal(table, EXPECTED, check_dtype=False, check_exact=True)


@pytest.mark.parametrize(
    ("content", "code", "details"),
    [
        ("", "empty_file", {}),
        (b"\xef\xbb\xbf", "empty_file", {}),
        ("a,outcome\n", "no_rows", {}),
        ("outcome\n1\n2\n", "single_column", {}),
        ("a,a,outcome\n1,2,x\n3,4,y\n", "duplicate_columns", {"column": "a", "line": 1}),
        ("a,outcome\n1,x\n2,x\n", "constant_target", {}),
        (
            "a,outcome\n1,x\n2,?\n3,y\n",
            "unlabelled_rows",
            {"count": 1, "row_count": 3, "lines": [3]},
        ),
        ("a,outcome\nmg/L,\n1,x\n2,y\n", "unlabelled_rows", {}),
        ("a,b,outcome\n1,2,x\n1,2,5,y\n", "row_width_mismatch", {"line": 3, "width": 4}),
        ("a,b,outcome\n1,2,x\n1,y\n2,3,y\n", "row_width_mismatch", {"line": 3, "width": 2}),
        ('a,outcome\n1,x\n2,"y\n3,x\n', "malformed_csv", {"line": 3}),
        ("a,outcome\n1,x\n2,\0\n", "nul_bytes", {}),
        (
            "a,outcome\n1,x\n2,y\nabout 3,x\n",
            "not_a_number",
            {"column": "a", "line": 4, "cell": "about 3"},
        ),
        ("a,outcome\n1,x\n2,y\n1e999,x\n", "not_a_number", {"cell": "1e999"}),
        (
            "a;outcome\n1.234;x\n2;y\n",
            "ambiguous_decimal_mark",
            {"column": "a", "line": 2, "cell": "1.234"},
        ),
        ("a;outcome\n1.5;x\n2,5;y\n1,234;x\n", "mixed_decimal_marks", {}),
        ("a,outcome\n1,5,x\n2,5,y\n", "ambiguous_row_names", {}),
        ("a,outcome\n1.5,x\n2.5,y\n10²,x\n", "ambiguous_power", {"line": 4}),
        *[
            (f"a,outcome\n1.5,x\n2.5,y\n{cell},x\n", "annotated_number", {"line": 4})
            for cell in ("12.3¹", "5₂", "①", "1½", "12.3*", "4ᵃ")
        ],
        ("a,outcome\n2³,x\n2⁵,y\n", "annotated_number", {}),
        (b"\x1f\x8b\x08\0", "damaged_file", {"format": "gzip"}),
        (b"\xd0\xcf\x11\xe0\0\0", "unsupported_format", {"match": "as xlsx"}),
        (FORMS["xlsx"][:900], "damaged_workbook", {}),
        (
            build_workbook(a=[HEADER, *RECORDS], b=[HEADER, *RECORDS]),
            "ambiguous_sheet",
            {"sheets": ["a", "b"]},
        ),
    ],
    ids=lambda value: "binary" if isinstance(value, bytes) else None,
)
def test_malformed_file_raises_diagnostic(
    tmp_path, caplog, content, code, details, raises_diagnostic
):
    with raises_diagnostic(code, **details):
        read_content(tmp_path, content)
    assert not caplog.text


def test_unknown_target_suggests_nearest_column(tmp_path, caplog):
    with pytest.raises(ValueError, match="Did you mean 'outcmoe'"):
        read_content(tmp_path, "a,outcmoe\n1,x\n2,y\n")
    assert not caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234", "2", "3"], {"decimal": ","}, [1234, 2, 3]),
        (["1.234", "2", "3"], {"decimal": "."}, [1.234, 2, 3]),
        (["1,234", "0,123", "3"], {}, [1.234, 0.123, 3]),
        (["<0,5", "2", "> 30"], {}, [0.5, 2, 30]),
        (["10³", "10⁵", "0", "10⁻²"], {}, [1e3, 1e5, 0, 0.01]),
        (["2,5×10³", "3 x 10^4", "7"], {}, [2500, 30000, 7]),
        (["１２", "–3", "٤"], {}, [12, -3, 4]),
        (["<5", "≥5", "<5"], {}, ["<5", "≥5", "<5"]),
        (["#1", "#2", "#1"], {}, ["#1", "#2", "#1"]),
        (["5%", "12.5%", "0%"], {}, [5, 12.5, 0]),
        (["70 kg", "80 kg", "70 lb"], {}, ["70 kg", "80 kg", "70 lb"]),
        (["-999.0", "2", "−3"], {"missing": ["-999"]}, [np.nan, 2, -3]),
        (["a", "b", "lost"], {"missing": ["Lost"]}, ["a", "b", np.nan]),
        (["+", "-", "None"], {}, ["+", "-", "None"]),
        (["Yes", "yes", "Yes", "no"], {}, ["Yes", "Yes", "Yes", "no"]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["1", "2", "3a", "3b", "1"], {}, ["1", "2", "3a", "3b", "1"]),
        (["1", "", "1"], {}, ["1", np.nan, "1"]),
        (["1", "2", "3"], {"categorical": ["a"]}, ["1", "2", "3"]),
    ],
)
def test_column_conversion_gives_expected_values(tmp_path, cells, options, expected):
    lines = [f"{cell};{'xy'[i % 2]}\n" for i, cell in enumerate(cells)]
    study = read_content(tmp_path, "".join(["a;outcome\n", *lines]), **options)
    np.testing.assert_equal(study.X["a"].tolist(), expected)


def test_commented_header_is_read(tmp_path):
    assert read_content(tmp_path, "# by numpy\n#a,outcome\n1,x\n2,y\n").X["#a"].tolist() == [1, 2]


def test_workbook_limit_applies_to_decompressed_size(tmp_path, monkeypatch, raises_diagnostic):
    monkeypatch.setattr("fsrepro.tables.readers.workbook.MAX_WORKBOOK_BYTES", len(FORMS["xlsx"]))
    with raises_diagnostic("limit_exceeded", match="decompressed"):
        read_content(tmp_path, FORMS["xlsx"])


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_parse_number_round_trips_formatted_floats(number, marks):
    decimal, thousands = marks
    formatted = f"{number:,}".translate({ord(","): thousands, ord("."): decimal})
    assert parse_number(formatted, decimal) == number


@given(st.text('ab1.,;"\t\n\r -', max_size=60))
def test_arbitrary_text_gives_table_or_value_error(tmp_path_factory, body):
    try:
        study = read_content(tmp_path_factory.mktemp("any"), "a,outcome\n1,x\n2,y\n" + body)
    except ValueError as error:
        assert type(error) in (ValueError, DiagnosticError)
    else:
        assert len(study.X) == len(study.y) >= 2
