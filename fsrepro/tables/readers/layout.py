"""Locate the header and the records of a sheet, among titles, comments and footers."""

from collections import Counter
from itertools import islice, pairwise

import numpy as np

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro._utils.name_matching import normalize_name
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import MISSING, Cell, Rows, drop_empty, format_cell
from fsrepro.tables.readers.grid import Grid, RawSheet, Records
from fsrepro.tables.readers.limits import (
    HEAD_ROWS,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    check_limit,
    check_shape,
)
from fsrepro.tables.readers.non_records import (
    drop_comments,
    drop_footer,
    drop_repeated_headers,
    is_comment,
    restore_empty_records,
)
from fsrepro.tables.readers.numbers import is_number

UNNAMED_PREFIX = "unnamed column "


def has_column(rows: Rows, name: str) -> bool:
    """Return whether the header of `rows` contains `name`."""
    return _contains_name(rows[_find_header_line(rows)], name)


def extract_records(
    sheet: RawSheet, known_column: str, notes: list[Diagnostic], *, is_unlabelled: bool = False
) -> Records:
    """Return the unconverted records, and add a note for each skipped line.

    `known_column` helps to locate the header. If `is_unlabelled`, the records need no target, so
    one may consist of only its ID, or of only missing values.
    """
    if sheet.has_fixed_layout:
        line, header, grid = 1, sheet.grid.get_row(0), sheet.grid.take_rows(slice(1, None))
    else:
        line, header, grid = _split_header(sheet, known_column, notes, is_unlabelled)
    if sheet.separator is not None:  # a workbook does not store trailing empty cells
        if _has_row_names(header, grid, sheet):
            header = ["", *header]
            notes.append(build_diagnostic("row_names"))
        _check_widths(header, grid)
    _check_merged_ranges(sheet, header, grid)
    if is_unlabelled:
        grid = restore_empty_records(grid, sheet, line, header)
    if not len(grid):
        raise build_error("no_rows", line=line)

    check_shape(0, max_width := int(grid.widths.max()))
    header = header + [""] * (max_width - len(header))
    positions = [j for j, name in enumerate(header) if name != "" or _mask_nonempty(grid, j).any()]
    names = [format_cell(header[j]) or f"{UNNAMED_PREFIX}{j + 1}" for j in positions]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise build_error("duplicate_columns", *duplicates, line=line)
    check_limit(len(grid), MAX_ROWS, "rows")
    check_limit(len(names), MAX_COLUMNS, "columns")
    check_limit(len(grid) * len(names), MAX_CELLS, "cells")
    positions_by_name = dict(zip(names, positions, strict=True))
    return Records(
        grid, positions_by_name, sheet.separator is None, sheet.value_labels, sheet.missing_codes
    )


def _find_header_line(rows: Rows) -> int:
    """Return the header's line number, below any title, export metadata or column group names."""
    head = dict(islice(rows.items(), HEAD_ROWS))
    widths = {line: len(_list_names(cells)) for line, cells in head.items()}
    max_width = max(widths.values())
    line, *candidates = [line for line, width in widths.items() if 2 * width > max_width]
    for candidate in candidates:
        names = _list_names(head[candidate])
        if any(map(is_number, names)):
            break
        has_recurring_value = any(
            cell != "" and cell == other
            for later in candidates
            if later > candidate and head[later] != head[candidate]
            for cell, other in zip(head[candidate], head[later], strict=False)
        )
        if has_recurring_value:
            break
        if len(set(names)) > len(set(_list_names(head[line]))) or is_comment(head[line][0]):
            line = candidate
    return line


def _split_header(
    sheet: RawSheet, known_column: str, notes: list[Diagnostic], is_unlabelled: bool
) -> tuple[int, list[Cell], Grid]:
    """Return the header's line number, the header, and the records below it."""
    head = sheet.grid.get_first_rows()
    header_line = _find_header_line(head)
    if not _contains_name(head[header_line], known_column):  # that line may be a long title
        lines = [line for line in head if _contains_name(head[line], known_column)]
        title_width = len(drop_empty(head[header_line]))
        is_wide = len(lines) == 1 and 2 * len(drop_empty(head[lines[0]])) > title_width
        if is_wide or (lines and is_unlabelled):
            header_line = lines[0]
    header = head[header_line]
    if header_line != next(iter(head)):
        notes.append(build_diagnostic("header_line", line=header_line))
    grid = sheet.grid.take_rows(sheet.grid.lines > header_line)
    grid = drop_repeated_headers(grid, header, notes)
    width = len(drop_empty(header))
    if sheet.separator is not None:
        grid = drop_comments(grid, width, notes)
    return header_line, header, drop_footer(grid, sheet, width, notes, is_unlabelled)


def _mask_nonempty(grid: Grid, column: int) -> np.ndarray:
    is_nonempty = grid.widths > column
    is_nonempty[is_nonempty] = grid.take_rows(is_nonempty).get_column(column) != ""
    return is_nonempty


def _list_names(cells: list[Cell]) -> list[Cell]:
    """Return the non-empty cells, and the empty name that pandas and R give to a row index."""
    return cells if cells[0] == "" and "" not in cells[1:] else drop_empty(cells)


def _contains_name(cells: list[Cell], name: str) -> bool:
    return name in cells or normalize_name(name) in {
        normalize_name(format_cell(cell)) for cell in cells
    }


def _has_row_names(header: list[Cell], grid: Grid, sheet: RawSheet) -> bool:
    """Return whether each line starts with a unique label that has no header cell, as in R."""
    width = len(header) + 1
    if (grid.widths != width).any() or not _mask_nonempty(grid, len(header)).any():
        return False
    if sheet.separator == "," and not sheet.is_quoted:
        # One column of unquoted decimal commas also makes every line one cell too long.
        is_integer = (
            all(format_cell(cell).lstrip("-").isdigit() for cell in grid.get_column(j))
            for j in range(width)
        )
        if any(map(all, pairwise(is_integer))):
            raise build_error("ambiguous_row_names", width=width, header_width=len(header))
    # A single long line shows no pattern, unless it is quoted as R quotes.
    return len(set(grid.get_column(0))) == len(grid) and (len(grid) > 1 or sheet.is_quoted)


def _check_merged_ranges(sheet: RawSheet, header: list[Cell], grid: Grid) -> None:
    """Reject a record's value that is merged across several named columns."""
    for reference, line, columns in sheet.merged_ranges:
        names = drop_empty(header[columns.start : columns.stop])
        value = next(iter(grid.take_rows(grid.lines == line).get_column(columns.start)), "")
        if len(names) > 1 and format_cell(value).casefold() not in MISSING:
            raise build_error("merged_across_columns", *names, range=reference)


def _check_widths(header: list[Cell], grid: Grid) -> None:
    """Reject a line whose cells may be misaligned with the header."""
    min_width = max(j for j, name in enumerate(header) if name != "") + 1
    is_misaligned = grid.widths < min_width
    for j in range(len(header), min(grid.widths.max(initial=0), len(header) + HEAD_ROWS)):
        is_misaligned |= _mask_nonempty(grid, j)
    for i in np.flatnonzero(grid.widths > len(header) + HEAD_ROWS).tolist():
        is_misaligned[i] |= bool(drop_empty(grid.get_row(i)[len(header) :]))
    if is_misaligned.any():
        i = int(np.argmax(is_misaligned))
        line, width = int(grid.lines[i]), int(grid.widths[i])
        raise build_error("row_width_mismatch", line=line, width=width, header_width=len(header))
