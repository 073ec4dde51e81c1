"""Interpret a column consistently at fit and predict time, even if its dtype has changed.

One missing value converts integers to floats, and a CSV round trip can convert them to strings.
"""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

MISSING = ""
UNSEEN = -1
_NUMERIC_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}


def is_numeric_column(column: pd.Series) -> bool:
    """Return whether the values are numbers, in any dtype but categorical. Strings never are."""
    return is_numeric_dtype(column) or (
        column.dtype == object and infer_dtype(column) in _NUMERIC_TYPES
    )


def to_numbers(column: pd.Series) -> np.ndarray:
    """Convert ``column`` to floats. Raise ValueError if a value cannot be parsed as a number."""
    if is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    codes, values = pd.factorize(column)
    numbers = [_parse_number(value) for value in values]
    if None in numbers:
        raise ValueError(
            f"The column {column.name!r} held numbers when the model was fitted, but now holds "
            f"{values[numbers.index(None)]!r}."
        )
    return np.array([*numbers, np.nan], np.float64)[codes]


def flag_missing(column: pd.Series) -> np.ndarray:
    """Return a mask of the values that are null or the empty string."""
    return column.isna().to_numpy() | column.isin([MISSING]).to_numpy()


@dataclass(frozen=True)
class Levels:
    """A categorical column's levels as strings, most frequent first. MISSING can be a level."""

    names: list[str]
    counts: np.ndarray

    @classmethod
    def from_column(cls, column: pd.Series, weights: np.ndarray | None = None) -> Levels:
        """Count the levels of ``column``. Ties in frequency are sorted alphabetically."""
        return cls.encode_column(column, weights)[0]

    @classmethod
    def encode_column(
        cls, column: pd.Series, weights: np.ndarray | None = None
    ) -> tuple[Levels, np.ndarray]:
        """Return the levels of ``column``, and each row's index in them."""
        codes, names = _factorize_column(column)
        counts: defaultdict[str, float] = defaultdict(int)
        for name, count in zip(names, np.bincount(codes, weights).tolist(), strict=True):
            counts[name] += count
        ordered = sorted(counts, key=lambda name: (-counts[name], name))
        index_by_name = {name: index for index, name in enumerate(ordered)}
        indices = np.array([index_by_name[name] for name in names], int)[codes]
        return cls(ordered, np.array([counts[name] for name in ordered])), indices

    def find_indices(self, column: pd.Series) -> np.ndarray:
        """Return each row's index in ``names``, or UNSEEN."""
        codes, names = _factorize_column(column)
        index_by_name = {name: index for index, name in enumerate(self.names)}
        indices = [index_by_name.get(name, UNSEEN) for name in names]
        if any(
            index == UNSEEN and name != MISSING for index, name in zip(indices, names, strict=True)
        ):
            indices = self._match_normalised(column, names, indices)
        return np.array(indices)[codes]

    def _match_normalised(
        self, column: pd.Series, names: list[str], indices: list[int]
    ) -> list[int]:
        """Match ignoring case, padding and number format, unless that would merge two levels."""
        keys = [_normalise_level(name) for name in self.names]
        if is_numeric_column(column) and not any(isinstance(key, float) for key in keys):
            raise ValueError(
                f"The column {column.name!r} held text such as {max(self.names[:2])!r} when the "
                "model was fitted, but now holds numbers."
            )
        index_by_key = {key: index for index, key in enumerate(keys)}
        if len(index_by_key) < len(keys):
            # Some levels differ only in format, such as the genotypes Aa and AA, or 1.1 and 1.10.
            if is_numeric_column(column):
                raise ValueError(
                    f"Column {column.name!r} has a numeric dtype, but its training levels are "
                    "strings that differ only in format. Read it with dtype=str."
                )
            return indices
        return [index_by_key.get(_normalise_level(name), UNSEEN) for name in names]


def _factorize_column(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    try:
        codes, values = pd.factorize(column.array, use_na_sentinel=False)
    except TypeError:  # unhashable values, such as lists
        codes, values = pd.factorize(column.map(_format_level))
    return codes, [_format_level(value) for value in values.tolist()]


def _format_level(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if pd.isna(value) is True:
        return MISSING
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _normalise_level(name: str) -> str | float:
    number = _parse_number(name)
    return name.strip().casefold() if number is None or np.isnan(number) else number


def _parse_number(value: Any) -> float | None:
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if not isinstance(value, str) or "_" in value:  # float("1_2") is 12
        return None
    try:
        return float(_BOOLEAN_VALUES.get(text := value.strip().casefold(), text or "nan"))
    except ValueError:
        return None
