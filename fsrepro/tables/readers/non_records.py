"""Tell the records below a header from repeated headers, comments, footers and empty rows.

With `is_unlabelled` the rows are to be predicted, so a row that may be a record is kept.
"""

import math
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.messages import build_diagnostic
from fsrepro.tables.readers.cells import MISSING, MISSING_NUMBER, Cell, drop_empty, format_cell
from fsrepro.tables.readers.grid import Grid, RawSheet
from fsrepro.tables.readers.limits import HEAD_ROWS
from fsrepro.tables.readers.numbers import is_number, parse_number

_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    **dict.fromkeys(["total", "totals", "grand total", "grand totals"], np.sum),
    **dict.fromkeys(["sum", "summe", "gesamt"], np.sum),
    **dict.fromkeys(["mean", "average"], np.mean),
    "median": np.median,
    "sd": partial(np.std, ddof=1),
}
# A footnote mark, a caption, four words, or a horizontal rule.
_FOOTNOTE = re.compile(r"[*†‡#] ?[^\d\s]|.*: |(\S+ ){3}|\W{3,}$")


def is_comment(first_cell: Cell) -> bool:
    """Return whether a line starts with #, other than as in #12 or #N/A."""
    text = format_cell(first_cell)
    return text.startswith("#") and not text[1:2].isdigit() and text.casefold() not in MISSING


def drop_repeated_headers(grid: Grid, header: list[Cell], notes: list[Diagnostic]) -> Grid:
    """Remove copies of `header`, unless its names are also values, as "smoker" may be."""
    if len(drop_empty(header)) == 1 or not (is_header := grid.match_row(header)).any():
        return grid
    body = grid.take_rows(~is_header)
    if all(cell in body.get_column(j) for j, cell in enumerate(header)):
        return grid
    notes.append(build_diagnostic("repeated_header_skipped", lines=grid.lines[is_header].tolist()))
    return body


def drop_comments(grid: Grid, width: int, notes: list[Diagnostic]) -> Grid:
    """Remove the comments that have fewer cells than a record's `width`."""
    mask = grid.widths < width
    mask[mask] = list(map(is_comment, grid.take_rows(mask).get_column(0)))
    if mask.any():
        notes.append(build_diagnostic("comments_skipped", lines=grid.lines[mask].tolist()))
    return grid.take_rows(~mask)


def drop_footer(
    grid: Grid, sheet: RawSheet, width: int, notes: list[Diagnostic], is_unlabelled: bool
) -> Grid:
    """Remove trailing footnotes and summary rows."""
    # Rows are compared with `body`, which ends above the first row that may belong to a footer.
    end = len(grid)
    while end > max(1, len(grid) - HEAD_ROWS) and width > 1:
        first, *others = drop_empty(grid.get_row(end - 1))
        if not (_normalize_label(first) in _STATISTICS or (not others and _is_text(first))):
            break
        end -= 1
    body = grid.take_rows(slice(end))
    while len(grid) > end:
        row = grid.get_row(-1)
        first, *others = drop_empty(row)
        if others:
            is_footer = _is_summary(row, body, is_unlabelled)
        else:
            is_short = sheet.separator is not None and len(row) < width
            follows_empty_line = grid.lines[end] > grid.lines[end - 1] + 1
            is_apart = is_short or follows_empty_line or _is_numeric_column(body, row.index(first))
            is_footer = bool(_FOOTNOTE.match(str(first))) or (is_apart and " " in str(first))
            is_footer |= not is_unlabelled and (width > 2 or _normalize_label(first) in _STATISTICS)
        if not is_footer or ((others or is_unlabelled) and body.contains_word(first)):
            break
        notes.append(build_diagnostic("footer_skipped", line=int(grid.lines[-1])))
        grid = grid.take_rows(slice(-1))
    return grid


def restore_empty_records(grid: Grid, sheet: RawSheet, line: int, header: list[Cell]) -> Grid:
    """Add the empty rows below `line` that are records in which every value is missing."""
    columns = [j for j, name in enumerate(header) if name != ""]
    is_double_spaced = len(grid) > 1 and (np.diff(grid.lines, prepend=line) > 1).all()
    # Without separators, a line is a record only in a worksheet or in a file of one column.
    may_be_blank = (sheet.separator is None or len(header) == 1) and not is_double_spaced
    end = grid.lines[-1] if len(grid) and may_be_blank else 0
    lines = [
        n for n, width in sheet.empty_rows.items() if n > line and (width >= len(header) or n < end)
    ]
    # If some column is otherwise complete, as an ID is, an empty row is only spacing.
    has_gaps = ("" in grid.get_column(j) for j in columns)
    if lines and (sheet.has_fixed_layout or len(columns) == 1 or all(has_gaps)):
        return grid.insert_empty_rows(lines)
    return grid


def _normalize_label(cell: Cell) -> str:
    return format_cell(cell).casefold().removesuffix(":")


def _is_text(cell: Cell) -> bool:
    return not is_number(cell) and format_cell(cell).casefold() not in MISSING | MISSING_NUMBER


def _is_numeric_column(body: Grid, index: int) -> bool:
    cells = drop_empty(body.take_rows(slice(HEAD_ROWS)).get_column(index).tolist())
    return bool(cells) and not any(map(_is_text, cells))


def _is_summary(row: list[Cell], body: Grid, is_unlabelled: bool) -> bool:
    """Return whether a row that starts with the name of a statistic summarises `body`."""
    label_index, *text_indices = [j for j, cell in enumerate(row) if _is_text(cell)]
    if any(is_unlabelled or row[j] in body.get_column(j) for j in text_indices):
        return False
    # Of these labels only SD is also a common value: a state, initials, or stable disease.
    if not is_unlabelled and row[label_index] != "SD":
        return True
    if _is_numeric_column(body, label_index):
        return True
    statistic = _STATISTICS[_normalize_label(row[label_index])]
    indices = [j for j, cell in enumerate(row) if is_number(cell)]
    return bool(indices) and all(
        any(_equals_statistic(row[j], body.get_column(j), statistic, mark) for mark in ".,")
        for j in indices
    )


def _equals_statistic(
    cell: Cell, cells: np.ndarray, statistic: Callable[[np.ndarray], float], decimal_mark: str
) -> bool:
    """Return whether `cell` is the `statistic` of `cells`, rounded to its own decimal places."""
    numbers = np.array([parse_number(other, decimal_mark) for other in cells])
    numbers = numbers[np.isfinite(numbers)]
    digits = format_cell(cell).partition(decimal_mark)[2]
    tolerance = 0.501 * 10 ** -len(digits)
    value = parse_number(cell, decimal_mark)
    return len(numbers) > 1 and math.isclose(value, statistic(numbers), abs_tol=tolerance)
