"""Every kind of cell and sheet in an xlsx file is read as displayed, or raises a diagnostic."""

import datetime
import io
import re
import zipfile

import numpy as np
import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.worksheet.formula import ArrayFormula

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables import read_study

DOSES = [1.5, 2.5, 3.5, 4.5]


@pytest.fixture
def workbook():
    workbook = Workbook()
    workbook.active.append(["dose", "crp", "y"])
    for row, dose in enumerate(DOSES):
        workbook.active.append([dose, row / 4, "ab"[row % 2]])
    return workbook


@pytest.fixture
def table_reader(workbook, tmp_path):
    def round_trip_workbook(edits=(), **options):
        """Save the workbook, edit its XML as another program would have written it, and read it."""
        workbook.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
            parts = {name: old.read(name).decode() for name in old.namelist()}
            for pattern, replacement in edits:
                assert any(re.search(pattern, xml) for xml in parts.values())
                parts = {name: re.sub(pattern, replacement, xml) for name, xml in parts.items()}
            for name, xml in parts.items():
                new.writestr(name, xml)
        return read_study(tmp_path / "t.xlsx", "y", **options)

    return round_trip_workbook


NO_VALUE = r"<v ?/>|<v></v>"


@pytest.mark.parametrize("formula", ["=B3*2", ArrayFormula("A3", "=SUM(B2:B3*2)")])
@pytest.mark.parametrize("edits", [[], [(NO_VALUE, "<v>0</v>")]], ids=["no value", "placeholder"])
def test_uncalculated_formula_is_rejected(
    workbook, table_reader, formula, edits, raises_diagnostic
):
    workbook.active["A3"] = formula
    with raises_diagnostic("uncalculated_formula", "dose", line=3):
        table_reader(edits)
    assert list(table_reader(edits, drop=["dose"]).X) == ["crp"]


def test_uncalculated_target_is_not_treated_as_missing(workbook, table_reader, raises_diagnostic):
    workbook.active["C3"] = '=IF(B3>1,"a","b")'
    with raises_diagnostic("uncalculated_formula", "y"):
        table_reader(drop_unlabelled=True)


@pytest.mark.parametrize(
    ("kind", "stored", "expected"), [("n", "7", 7), ("str", "", np.nan), ("e", "#SPILL!", np.nan)]
)
def test_calculated_formula_gives_stored_value(workbook, table_reader, kind, stored, expected):
    workbook.active["A3"] = "=B3*2"
    table = table_reader([(NO_VALUE, f"<v>{stored}</v>"), ('<c r="A3"', f'<c r="A3" t="{kind}"')])
    np.testing.assert_equal(table.X["dose"].tolist(), [1.5, expected, 3.5, 4.5])
    note = Diagnostic("formula_errors_as_missing", ("dose",), {"cells": ["#SPILL!"]})
    assert (note in table.notes) == (kind == "e")


def test_vertically_merged_value_fills_each_row(workbook, table_reader):
    workbook.active.merge_cells("A2:A4")
    table = table_reader()
    assert table.X["dose"].tolist() == [1.5, 1.5, 1.5, 4.5]
    assert table.notes[0] == Diagnostic("merged_cells_filled", (), {"ranges": ["A2:A4"]})


def test_horizontally_merged_value_is_rejected(workbook, table_reader, raises_diagnostic):
    workbook.active.merge_cells("A3:B3")
    with raises_diagnostic("merged_across_columns", range="A3:B3", match="'dose', 'crp'"):
        table_reader()


def test_merged_title_and_header_are_read(workbook, table_reader):
    sheet = workbook.active
    sheet.insert_rows(1, 2)
    sheet["A1"], sheet["A2"], sheet["C2"] = "Cohort", "Laboratory", "y"
    for cells in ("A1:C1", "A2:B2", "C2:C3"):
        sheet.merge_cells(cells)
    assert table_reader().X["dose"].tolist() == DOSES


def build_superscript(base, exponent):
    return CellRichText(base, TextBlock(InlineFont(vertAlign="superscript"), exponent))


def test_rich_text_superscript_is_preserved(workbook, table_reader, raises_diagnostic):
    workbook.active["A2"] = build_superscript("2×10", "3")
    assert table_reader().X["dose"].iloc[0] == 2000
    workbook.active["A2"] = build_superscript("12.3", "1")
    with raises_diagnostic("annotated_number", cell="12.3¹"):
        table_reader()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([datetime.time(8, 30), datetime.timedelta(hours=26, minutes=15)] * 2, [8.5, 26.25] * 2),
        ([True, False] * 2, ["True", "False"] * 2),
        (["1.5", 2, " 3 ", "4_x000D_"], [1.5, 2, 3, 4]),
    ],
    ids=["times", "booleans", "numbers as text"],
)
def test_times_booleans_and_text_numbers_are_converted(workbook, table_reader, cells, expected):
    for line, cell in enumerate(cells, start=2):
        workbook.active[f"A{line}"] = cell
    assert table_reader().X["dose"].tolist() == expected


def test_date_in_numeric_column_is_rejected(workbook, table_reader, raises_diagnostic):
    workbook.active["A2"] = datetime.date(2024, 5, 1)
    with raises_diagnostic("not_a_number", "dose", line=2, match="'2024-05-01"):
        table_reader()


def test_hidden_rows_and_columns_are_read_and_noted(workbook, table_reader):
    workbook.active.row_dimensions[3].hidden = workbook.active.column_dimensions["B"].hidden = True
    table = table_reader()
    assert table.X.shape == (4, 2)
    assert table.notes[0] == Diagnostic("hidden_rows", (), {"lines": [3]})
    assert table.notes[1] == Diagnostic("hidden_columns", (), {"letters": ["B"]})


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_and_chart_sheets_are_skipped(workbook, table_reader, state, raises_diagnostic):
    old = workbook.copy_worksheet(workbook.active)
    old.sheet_state, old["A2"] = state, 99
    workbook.create_chartsheet("Plot").add_chart(BarChart())
    assert table_reader().X["dose"].tolist() == DOSES
    assert table_reader().notes == [Diagnostic("sheet_chosen", (), {"sheet": "Sheet"})]
    assert table_reader(sheet=old.title).X["dose"].iloc[0] == 99
    with raises_diagnostic("chart_sheet", sheet="Plot"):
        table_reader(sheet="plot")


def test_table_below_empty_rows_is_located(workbook, table_reader):
    workbook.active.insert_rows(1, 80)
    workbook.create_sheet("notes").append(["see", "the first sheet"])
    assert table_reader().X["dose"].tolist() == DOSES


def test_strict_open_xml_is_read(table_reader):
    edits = [
        (rf"schemas.openxmlformats.org/{family}/2006/", f"purl.oclc.org/ooxml/{family}/")
        for family in ("spreadsheetml", "officeDocument")
    ]
    assert table_reader(edits).X["dose"].tolist() == DOSES


@pytest.mark.parametrize(
    "edit",
    [
        (r"<fill><patternFill ?/></fill>", "<fill/>"),
        (r'<family val="2" ?/>', '<family val="34"/>'),
        (r'<color theme="1" ?/>', '<color rgb="red"/>'),
        (r"<sheetView ", '<sheetView unknown="1" '),
        (r"<workbookView ", '<workbookView unknown="1" '),
        (r'<pageMargins left="[^"]*"', '<pageMargins left=""'),
        (r"(<dcterms:created[^>]*>)[^<]*", r"\g<1>yesterday"),
        (r"/worksheets/sheet1.xml", "/worksheets/Sheet1.xml"),
        (r'(<row r="2".*?</row>)(<row r="3".*?</row>)', r"\2\1"),
        (r'(<c r="A2".*?</c>)(<c r="B2".*?</c>)(<c r="C2".*?</c>)', r"\3\2\1"),
    ],
    ids=lambda edit: edit[1],
)
def test_read_study_ignores_markup_without_values(table_reader, edit):
    table = table_reader([edit])
    assert table.X["dose"].tolist() == DOSES
    assert table.y.tolist() == list("abab")


@pytest.mark.parametrize("format_id", [31, 57])
def test_east_asian_date_format_gives_date(workbook, table_reader, format_id):
    for line in range(2, 6):
        workbook.active[f"A{line}"] = 43829 + line
        workbook.active[f"A{line}"].number_format = "mm-dd-yy"
    table = table_reader([('numFmtId="14"', f'numFmtId="{format_id}"')], offer=["dose"])
    assert table.X["dose"].iloc[0].startswith("2020-01-01")


def test_1904_date_system_is_applied(workbook, table_reader):
    workbook.epoch = datetime.datetime(1904, 1, 1)
    for line in range(2, 6):
        workbook.active[f"A{line}"] = datetime.date(2020, 1, line)
    assert table_reader(offer=["dose"]).X["dose"].iloc[0].startswith("2020-01-02")


def test_boolean_words_are_read(workbook, table_reader):
    for line in range(2, 6):
        workbook.active[f"C{line}"] = line % 2 == 0
    table = table_reader([('t="b"><v>1', 't="b"><v>true'), ('t="b"><v>0', 't="b"><v>false')])
    assert table.y.tolist() == ["True", "False"] * 2


def test_escaped_surrogate_pair_gives_one_character(table_reader):
    assert table_reader([("<t>a</t>", "<t>_xD83D__xDE00_</t>")]).y.iloc[0] == "\U0001f600"


@pytest.mark.parametrize("value", ["<v>abc</v>", '<v>1.5</v></c><c r="?"><v>1</v>'])
def test_malformed_cell_is_reported_as_damage(table_reader, value, raises_diagnostic):
    with raises_diagnostic("damaged_workbook"):
        table_reader([("<v>1.5</v>", value)])
