"""Read one sheet of an xlsx workbook as a spreadsheet displays it."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from fsrepro._utils.diagnostics import Diagnostic, DiagnosticError
from fsrepro._utils.name_matching import match_name
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import UNCALCULATED, Cell, Rows, TablePredicate, collect_rows
from fsrepro.tables.readers.grid import Grid, MergedRange, RawSheet
from fsrepro.tables.readers.limits import HEAD_ROWS, MAX_ROWS, check_limit, check_shape
from fsrepro.tables.readers.xlsx import SheetMarkup, XlsxPackage

MAX_WORKBOOK_BYTES = 100_000_000  # less than for text, since each cell takes much longer to read

# RuntimeError is for a password or an unsupported compression method.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_CONTENT_ERRORS = (ParseError, LookupError, ValueError, TypeError, OverflowError)


def read_workbook(path: Path, sheet_name: str | None, is_table: TablePredicate) -> RawSheet:
    """Read `sheet_name`, or else the sheet that satisfies `is_table`."""
    check_limit(path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes as a workbook (CSV may have more)")
    with _report_damage():
        archive = zipfile.ZipFile(path)
    with archive:
        size = sum(part.file_size for part in archive.infolist())
        check_limit(size, MAX_WORKBOOK_BYTES, "bytes once decompressed (CSV may have more)")
        with _report_damage():
            package = XlsxPackage(archive)
        title = None if sheet_name is None else match_name(sheet_name, package.sheets, "sheet")
        with _report_damage():
            return _read_worksheet(package, title or _choose_worksheet(package, is_table))


@contextmanager
def _report_damage() -> Iterator[None]:
    try:
        yield
    except DiagnosticError:
        raise
    except (*_ARCHIVE_ERRORS, *_CONTENT_ERRORS) as error:
        raise build_error("damaged_workbook", cause=str(error)) from None


def _choose_worksheet(package: XlsxPackage, is_table: TablePredicate) -> str:
    """Return the title of the only match (preferably visible), or of the sheet with most cells."""
    heads = {
        title: collect_rows(islice(package.iter_rows(title, SheetMarkup()), HEAD_ROWS))
        for title, sheet in package.sheets.items()
        if sheet.part
    }
    if not heads:
        raise build_error("no_worksheet")
    matches = [title for title, head in heads.items() if head and is_table(head)]
    matches = [title for title in matches if package.sheets[title].is_visible] or matches
    if len(matches) > 1:
        raise build_error("ambiguous_sheet", sheets=matches)
    return matches[0] if matches else max(heads, key=lambda t: sum(map(len, heads[t].values())))


def _read_worksheet(package: XlsxPackage, title: str) -> RawSheet:
    if not package.sheets[title].part:
        raise build_error("chart_sheet", sheet=title)
    markup = SheetMarkup()
    rows = collect_rows(package.iter_rows(title, markup))

    # Some libraries store 0 for every formula, and request a recalculation on load.
    has_placeholders = set(markup.formula_values.values()) == {"0"} and package.recalculates_on_load
    for position, value in markup.formula_values.items():
        if value is None or has_placeholders:
            _set_cell(rows, *position, UNCALCULATED)

    notes = []
    if sum(bool(sheet.part) for sheet in package.sheets.values()) > 1:
        notes.append(build_diagnostic("sheet_chosen", sheet=title))
    merged_ranges = _fill_merged_cells(rows, markup.merged_ranges, notes)
    if lines := [line for line in markup.hidden_rows if line in rows]:
        notes.append(build_diagnostic("hidden_rows", lines=lines))
    width = max(map(len, rows.values()), default=0)
    if hidden := [j for j in range(width) if any(j in span for span in markup.hidden_columns)]:
        letters = [get_column_letter(j + 1) for j in hidden]
        notes.append(build_diagnostic("hidden_columns", letters=letters))
    check_limit(last_line := max(rows, default=0), MAX_ROWS, "rows")
    empty_rows = {line: 0 for line in range(1, last_line) if line not in rows}
    grid = Grid.from_rows(dict(sorted(rows.items())))
    return RawSheet(grid, merged_ranges=merged_ranges, notes=notes, empty_rows=empty_rows)


def _set_cell(rows: Rows, line: int, column: int, cell: Cell) -> None:
    cells = rows.setdefault(line, [])
    check_shape(len(rows), column + 1)
    cells += [""] * (column + 1 - len(cells))
    cells[column] = cell


def _fill_merged_cells(
    rows: Rows, ranges: list[CellRange], notes: list[Diagnostic]
) -> list[MergedRange]:
    """Copy each merged value down its rows, and return the ranges that span several columns."""
    horizontal, filled = [], []
    last_line = max(rows, default=0)
    for block in ranges:
        column = block.min_col - 1
        value = "" if len(first := rows.get(block.min_row, [])) <= column else first[column]
        if value == "":
            continue
        # An otherwise empty line only adds height to the row above it.
        lines = range(block.min_row + 1, min(block.max_row, last_line) + 1)
        if nonempty_lines := [line for line in lines if line in rows]:
            filled.append(block.coord)
        for line in nonempty_lines:
            _set_cell(rows, line, column, value)
        if block.max_col > block.min_col:
            horizontal.append(MergedRange(block.coord, block.min_row, range(column, block.max_col)))
    if filled:
        notes.append(build_diagnostic("merged_cells_filled", ranges=filled))
    return horizontal
