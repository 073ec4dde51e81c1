"""Compact storage of a file's cells, with access by row and by column."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.readers.cells import Cell, Rows
from fsrepro.tables.readers.limits import HEAD_ROWS


class NumberFormat(IntEnum):
    """The notation of a number that a reader has parsed, as evidence of the decimal mark."""

    UNPARSED = 0
    NO_MARK = 1
    POINT = 2
    COMMA = 3
    POINT_OR_THOUSANDS = 4  # 1.234
    COMMA_OR_THOUSANDS = 5  # 1,234


@dataclass(frozen=True)
class CellStore:
    """A flat array of cells, whose last is empty. `get_cells` maps indices to the source cells."""

    formats: np.ndarray
    numbers: np.ndarray
    get_cells: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Grid:
    """Ragged non-empty rows: the line number, the offset in `store` and the width of each."""

    store: CellStore
    lines: pd.Index
    offsets: np.ndarray
    widths: np.ndarray

    @classmethod
    def from_rows(cls, rows: Rows) -> Grid:
        """Store rows of Python objects, with no cell parsed."""
        cells = np.array([*chain.from_iterable(rows.values()), ""], dtype=object)
        store = CellStore(np.zeros(len(cells), np.int8), np.zeros(len(cells)), cells.__getitem__)
        return cls.from_store(store, np.array(list(rows)), np.array(list(map(len, rows.values()))))

    @classmethod
    def from_store(cls, store: CellStore, lines: np.ndarray, widths: np.ndarray) -> Grid:
        """Divide `store` into consecutive rows of the given `widths`."""
        widths = widths.astype(np.int64)
        return cls(store, pd.Index(lines, dtype=np.int64), np.cumsum(widths) - widths, widths)

    def __len__(self) -> int:
        return len(self.lines)

    def take_rows(self, rows: np.ndarray | slice) -> Grid:
        """Select rows by position or mask, sharing the store."""
        return Grid(self.store, self.lines[rows], self.offsets[rows], self.widths[rows])

    def insert_empty_rows(self, lines: list[int]) -> Grid:
        """Add a row with no cells on each of `lines`."""
        indices = self.lines.searchsorted(lines)
        all_lines = pd.Index(np.insert(self.lines.to_numpy(), indices, lines))
        offsets, widths = (np.insert(array, indices, 0) for array in (self.offsets, self.widths))
        return Grid(self.store, all_lines, offsets, widths)

    def get_row(self, index: int) -> list[Cell]:
        """Return the cells of the row at position `index`."""
        return self.store.get_cells(self.offsets[index] + np.arange(self.widths[index])).tolist()

    def get_first_rows(self, count: int = HEAD_ROWS) -> Rows:
        """Return up to `count` rows, keyed by line number."""
        return {line: self.get_row(i) for i, line in enumerate(self.lines[:count].tolist())}

    def get_store_indices(self, column: int) -> np.ndarray:
        """Return the indices of a column's cells in the store. A short row gives the empty cell."""
        return np.where(column < self.widths, self.offsets + column, len(self.store.numbers) - 1)

    def get_column(self, column: int) -> np.ndarray:
        """Return the cells of the column at position `column`."""
        return self.store.get_cells(self.get_store_indices(column))

    def match_row(self, row: list[Cell]) -> np.ndarray:
        """Return a mask of the rows that equal `row`."""
        matches = np.flatnonzero(self.widths == len(row))
        # A parsed number cannot equal a word, which excludes most rows without decoding them.
        for j in [j for j, cell in enumerate(row) if str(cell)[:1].isalpha()][:HEAD_ROWS]:
            formats = self.store.formats[self.offsets[matches] + j]
            matches = matches[formats == NumberFormat.UNPARSED]
        for j, cell in enumerate(row):
            if not len(matches):
                break
            matches = matches[self.take_rows(matches).get_column(j) == cell]
        return np.bincount(matches, minlength=len(self)) > 0

    def contains_word(self, word: Cell) -> bool:
        """Return whether any unparsed cell equals `word`."""
        columns = map(self.get_store_indices, range(self.widths.max(initial=0)))
        unparsed = (c[self.store.formats[c] == NumberFormat.UNPARSED] for c in columns)
        return any((self.store.get_cells(indices) == word).any() for indices in unparsed)


class MergedRange(NamedTuple):
    """Cells of one line that are merged, such as A3:B3. `columns` are 0-based."""

    reference: str
    line: int
    columns: range


@dataclass(frozen=True)
class RawSheet:
    """The rows of a file or of one worksheet. Only a text file has a `separator`.

    With `has_fixed_layout`, the first row is the header and every other row is a record.
    `value_labels` has the label of each code, for the labelled columns of a Stata or SPSS file,
    and `missing_codes` the codes that are read as missing. `empty_rows` has the number of stored
    cells on each line that `grid` omits for being empty.
    """

    grid: Grid
    separator: str | None = None
    is_quoted: bool = False
    has_fixed_layout: bool = False
    merged_ranges: list[MergedRange] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)
    value_labels: dict[str, dict[Cell, str]] = field(default_factory=dict)
    missing_codes: dict[str, list[Cell]] = field(default_factory=dict)
    empty_rows: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Records:
    """The data rows of a table, and the position in `grid` of each named column.

    With `has_typed_cells`, the file stores numbers as such, so a string cell such as "042" is text
    by the file's own account. `value_labels` and `missing_codes` are those of the `RawSheet`.
    """

    grid: Grid
    positions: dict[str, int]
    has_typed_cells: bool = False
    value_labels: dict[str, dict[Cell, str]] = field(default_factory=dict)
    missing_codes: dict[str, list[Cell]] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        return list(self.positions)

    def take_rows(self, rows: np.ndarray) -> Records:
        """Select rows by position or mask."""
        return replace(self, grid=self.grid.take_rows(rows))

    def __getitem__(self, name: str) -> pd.Series:
        """Return a column's unconverted cells, indexed by line number."""
        cells = self.grid.get_column(self.positions[name])
        return pd.Series(cells, index=self.grid.lines, name=name, dtype=object)
