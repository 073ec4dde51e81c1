"""Read a price list."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro._utils.name_matching import match_name, normalize_name
from fsrepro.tables.column_types import Column, infer_decimal_mark
from fsrepro.tables.messages import build_error
from fsrepro.tables.readers.cells import Rows, format_cell
from fsrepro.tables.readers.formats import read_sheet
from fsrepro.tables.readers.grid import Grid, RawSheet, Records
from fsrepro.tables.readers.limits import HEAD_ROWS, MAX_COLUMNS, check_limit, check_shape
from fsrepro.tables.table import Table


def read_costs(
    path: str | Path,
    table: Table,
    *,
    default_cost: float | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.Series:
    """Read the price of each feature from a file of column names and prices.

    Parameters
    ----------
    path : str or Path
        A file in any format that `read_study` accepts. The names are in its first column. The
        prices are in the column whose header contains "cost" or "price", or else in the second.
    table : Table
        The table whose columns are priced.
    default_cost : float, optional
        The price of each feature that the file does not list.
    sheet : str, optional
        The worksheet. By default, the one that lists the table's columns.
    decimal : {".", ","}, optional
        The decimal mark, if the prices are ambiguous.
    encoding : str, optional
        The file's encoding, as in `read_study`.

    Returns
    -------
    Series
        The prices, indexed like ``table.X.columns``.

    Raises
    ------
    DiagnosticError
        If the file is malformed, or if a feature has no price and `default_cost` is None.
    """
    path, names = Path(path), _list_column_names(table)

    def is_price_list(head: Rows) -> bool:
        known = set(map(normalize_name, names))
        return sum(normalize_name(format_cell(cells[0])) in known for cells in head.values()) > 1

    try:
        raw_sheet = read_sheet(path, sheet, is_price_list, encoding=encoding)
        costs = _parse_prices(raw_sheet, names, decimal)
    except ValueError as error:
        cause = error.diagnostic if isinstance(error, DiagnosticError) else str(error)
        raise build_error("invalid_price_list", file=path.name, cause=cause) from None
    return _fill_costs(costs, table, default_cost, path.name)


def align_costs(
    costs: pd.Series | Mapping[str, float], table: Table, default_cost: float | None
) -> pd.Series:
    """Return the cost of each feature, matching the names in `costs` as `read_costs` does."""
    prices = _match_prices(pd.Series(costs, dtype=float), _list_column_names(table))
    return _fill_costs(prices, table, default_cost, "costs")


def _list_column_names(table: Table) -> list[str]:
    return [*table.X.columns, *table.left_out, str(table.y.name)]


def _fill_costs(
    costs: pd.Series, table: Table, default_cost: float | None, source: str
) -> pd.Series:
    costs = costs.reindex(table.X.columns)
    if default_cost is None and costs.isna().any():
        raise build_error("missing_prices", *costs.index[costs.isna()], file=source)
    return costs if default_cost is None else costs.fillna(default_cost)


def _parse_prices(sheet: RawSheet, names: Sequence[str], decimal: str | None) -> pd.Series:
    """Return the listed prices, indexed by the matching entries of `names`."""
    check_limit(len(sheet.grid), MAX_COLUMNS, "prices", margin=HEAD_ROWS)
    rows = sheet.grid.get_first_rows(len(sheet.grid))
    width = max(map(len, rows.values()))
    check_shape(len(rows), width)
    padded = [cells + [""] * (width - len(cells)) for cells in rows.values()]
    cells = pd.DataFrame(padded, index=list(rows), dtype=object)
    cells = cells.loc[:, (cells != "").any()]
    cells = cells[((cells != "").sum(axis="columns") > 1).cummax()]  # below any title
    if cells.empty:
        raise build_error("no_price_column")
    first_row = [format_cell(cell) for cell in cells.iloc[0]]
    matches = [j for j, text in enumerate(first_row) if j and re.search("cost|price", text, re.I)]
    if sheet.separator is not None and len({len(rows[line]) for line in cells.index}) > 1:
        raise build_error("ragged_price_list")
    if matches or not re.search(r"\d", first_row[1]):
        cells = cells.iloc[1:]
    if cells.empty:
        raise build_error("no_prices")
    grid = Grid.from_rows({line: rows[line] for line in cells.index})
    column = Column(Records(grid, {"price": cells.columns[matches[0] if matches else 1]}), "price")
    prices = column.to_numbers(decimal or infer_decimal_mark([column], sheet.separator), [])
    prices.index = pd.Index(list(map(format_cell, cells.iloc[:, 0])))
    return _match_prices(prices, names)


def _match_prices(prices: pd.Series, names: Sequence[str]) -> pd.Series:
    """Return `prices` indexed by the matching entries of `names`, and reject invalid ones."""
    known = set(names)
    prices = prices.rename(lambda name: name if name in known else match_name(str(name), names))
    if prices.index.has_duplicates:
        raise build_error("duplicate_prices", *prices.index[prices.index.duplicated()])
    if (prices < 0).any():
        raise build_error("negative_prices", *prices.index[prices < 0])
    return prices
