"""Untruncated CSV and HTML rendering of a DataFrame, independent of the pandas version."""

import csv
import html
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.spreadsheet import escape_formula

# Decimals of a column that `digits` omits. A convention. `Study.table` repeats the value as its
# default, because importing this module would load pandas at start-up.
DEFAULT_DIGITS = 4


def format_cells(table: pd.DataFrame, digits: int | Mapping[str, int]) -> list[list[str]]:
    """Format the header and every row as strings, with `digits` decimals per column."""
    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in table.columns
    ]
    column_digits = [
        digits if isinstance(digits, int) else digits.get(name, DEFAULT_DIGITS) for name in header
    ]
    rows = table.itertuples(index=False, name=None)
    return [header, *(list(map(_format_cell, row, column_digits, strict=True)) for row in rows)]


def to_csv(rows: list[list[str]]) -> str:
    """Serialise `rows` as CSV, with spreadsheet formulas escaped."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(escape_formula, row) for row in rows)
    return buffer.getvalue()


def to_html(rows: list[list[str]]) -> str:
    """Render `rows`, of which the first is the header, as an HTML table."""
    # A zero-width space lets a heading such as search_score wrap, which keeps the table narrow.
    header = _render_row([name.replace("_", "_\u200b") for name in rows[0]], "th")
    body = "".join(_render_row(row, "td") for row in rows[1:])
    return f"<table>\n<thead>{header}</thead>\n<tbody>\n{body}</tbody>\n</table>"


def _render_row(row: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>\n"


def _format_cell(value: Any, digits: int) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(_format_cell(item, digits) for item in value)
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        # Round to 12 significant digits first, so that rounding error cannot break a tie.
        return f"{float(f'{value:.12g}'):z.{digits}f}"
    return str(value)
