"""Convert the columns of a typed format to the sheet that their CSV export would give."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import polars as pl

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.readers.cells import Cell, normalize_cell
from fsrepro.tables.readers.grid import CellStore, Grid, NumberFormat, RawSheet


def build_typed_sheet(
    names: Sequence[str], columns: Iterable[np.ndarray], n_rows: int, notes: list[Diagnostic]
) -> RawSheet:
    """Build a sheet with `names` on line 1. Columns are floats or objects, NaN if missing."""
    shape = (n_rows + 1, len(names))
    # For an unparsed cell, `numbers` holds its index in `strings`.
    numbers, formats = np.zeros(np.prod(shape) + 1), np.zeros(np.prod(shape) + 1, np.int8)
    strings: list[Cell] = ["", *map(normalize_cell, names)]
    number_matrix, format_matrix = numbers[:-1].reshape(shape), formats[:-1].reshape(shape)
    number_matrix[0] = 1 + np.arange(len(names))
    is_nonempty = np.arange(n_rows + 1) == 0
    for j, values in enumerate(columns):
        is_number = np.isfinite(values) if values.dtype.kind == "f" else np.zeros(n_rows, bool)
        cells = np.where(is_number, values, 0.0).astype(float)
        if not is_number.all():
            codes, unique = pd.factorize(values[~is_number])
            texts = [
                normalize_cell(str(v) if v in (np.inf, -np.inf) else v) for v in unique.tolist()
            ]
            indices = [len(strings) + k if text != "" else 0 for k, text in enumerate(texts)]
            cells[~is_number] = np.array([*indices, 0])[codes]
            strings += texts
        number_matrix[1:, j], format_matrix[1:, j] = cells, is_number * NumberFormat.NO_MARK
        is_nonempty[1:] |= is_number | (cells != 0)
    string_table = np.array(strings, dtype=object)

    def get_cells(indices: np.ndarray) -> np.ndarray:
        cells, is_text = numbers[indices].astype(object), formats[indices] == NumberFormat.UNPARSED
        cells[is_text] = string_table[numbers[indices[is_text]].astype(int)]
        return cells

    store = CellStore(formats, numbers, get_cells)
    grid = Grid.from_store(store, 1 + np.arange(n_rows + 1), np.full(n_rows + 1, len(names)))
    empty_rows = dict.fromkeys(grid.lines[~is_nonempty].tolist(), len(names))
    return RawSheet(
        grid.take_rows(is_nonempty), has_fixed_layout=True, notes=notes, empty_rows=empty_rows
    )


def widen_float32(values: np.ndarray) -> np.ndarray:
    """Convert to float64 through the shortest decimal, so that 0.1 is not 0.10000000149."""
    return pl.Series(values.astype(np.float32)).cast(pl.String).cast(pl.Float64).to_numpy()
