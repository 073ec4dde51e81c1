"""Ordinal encoding of a raw table, shared by the additive models and the baselines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fsrepro._utils.levels import UNSEEN, Levels, is_numeric_column, to_numbers
from fsrepro._utils.validation import get_column_labels

# This many of a column's most frequent levels get a column each in a dense design matrix. The
# rare levels' effects are fitted by methods whose cost is linear in their number. Heuristic.
N_FREQUENT_LEVELS = 30


@dataclass(frozen=True)
class EncodedTable:
    """A table as floats: numbers with NaN for missing values, and level codes for text."""

    values: np.ndarray
    """Of shape (n_columns, n_rows)."""
    n_levels: np.ndarray
    """Each column's number of levels, or 0 if it is numeric."""
    levels: dict[int, Levels]
    labels: list[Any]

    @classmethod
    def from_data(cls, X: Any, weights: np.ndarray) -> EncodedTable:
        """Encode a validated DataFrame or array, numeric columns as one block for speed."""
        n_levels, levels = np.zeros(X.shape[1], np.int64), dict[int, Levels]()
        if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
            values = np.ascontiguousarray(X.T, dtype=np.float64)
            return cls(values, n_levels, levels, get_column_labels(X))
        frame = pd.DataFrame(X)
        dtypes = frame.dtypes.tolist()
        is_numeric = {dtype: is_numeric_dtype(dtype) for dtype in set(dtypes)}
        numeric_mask = np.array([is_numeric[dtype] for dtype in dtypes])
        values = _encode_numeric_columns(frame, numeric_mask)
        for index in np.flatnonzero(~numeric_mask).tolist():
            column = frame.iloc[:, index]
            if column.dtype.kind in "mM":
                values[index] = (column - column.min()).dt.total_seconds()
            elif is_numeric_column(column):
                values[index] = to_numbers(column)
            else:
                levels[index], values[index] = Levels.encode_column(column, weights)
                n_levels[index] = len(levels[index].names)
        return cls(values, n_levels, levels, get_column_labels(X))

    def encode_rows(self, X: pd.DataFrame) -> np.ndarray:
        """Encode new rows with this table's levels, as an array of shape (n_columns, n_rows)."""
        values = _encode_numeric_columns(X, self.n_levels == 0)
        for index, levels in self.levels.items():
            values[index] = _encode_levels(X.iloc[:, index], levels)
        return values

    def take_rows(self, rows: np.ndarray) -> EncodedTable:
        """Return the table of the rows with these indices."""
        return replace(self, values=self.values.take(rows, axis=1))


def _encode_numeric_columns(frame: pd.DataFrame, mask: np.ndarray) -> np.ndarray:
    """Return an array of shape (n_columns, n_rows) in which only the masked columns are set."""
    values, block = np.empty(frame.shape[::-1]), frame if mask.all() else frame.iloc[:, mask]
    values[mask] = block.to_numpy(np.float64, na_value=np.nan).T
    return values


def _encode_levels(column: pd.Series, levels: Levels) -> np.ndarray:
    """Return each row's level index, or the number of levels for an unseen level."""
    indices = levels.find_indices(column)
    return np.where(indices == UNSEEN, len(levels.names), indices)
