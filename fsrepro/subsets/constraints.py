"""Validation of a selector's constraints, and resolution of column labels to indices."""

from collections import Counter
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.name_matching import format_suggestion
from fsrepro._utils.parameters import check_number
from fsrepro._utils.validation import get_column_labels
from fsrepro.subsets.space import SearchSpace


class ColumnResolver:
    """Resolve references to the columns of X, by label first and then by index."""

    def __init__(self, X: Any) -> None:
        self.has_labels = isinstance(X, pd.DataFrame)
        self.labels = get_column_labels(X)
        self._indices = {label: index for index, label in enumerate(self.labels)}
        if len(self._indices) < len(self.labels):
            repeated = [label for label, count in Counter(self.labels).items() if count > 1]
            raise ValueError(f"X has duplicate column names: {repeated}.")

    def resolve_indices(self, keys: Any, parameter: str) -> list[int]:
        """Return the sorted indices of one or more ``keys``. Errors name ``parameter``."""
        keys = [keys] if isinstance(keys, str | Integral) else list(keys)
        return sorted({self._resolve_index(key, parameter) for key in keys})

    def resolve_values(self, raw_values: Any, parameter: str) -> np.ndarray:
        """Return one non-negative float per column, from a sequence, mapping or Series."""
        if isinstance(raw_values, Mapping) or (
            isinstance(raw_values, pd.Series) and self.has_labels
        ):
            by_index = {
                self._resolve_index(key, parameter): value for key, value in raw_values.items()
            }
            if missing := [label for i, label in enumerate(self.labels) if i not in by_index]:
                raise ValueError(f"{parameter} has no value for {missing[:20]}.")
            raw_values = [by_index[index] for index in range(len(self.labels))]
        try:
            values = np.asarray(raw_values, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{parameter} must be numeric: {error}") from error
        if values.shape != (len(self.labels),):
            raise ValueError(
                f"{parameter} has {values.size} values for {len(self.labels)} features."
            )
        if len(invalid := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
            label, value = self.labels[invalid[0]], values[invalid[0]]
            raise ValueError(
                f"{parameter} must be finite and not negative, but {label!r} has {value}."
            )
        return values

    def _resolve_index(self, key: Any, parameter: str) -> int:
        """Return the index of the column ``key``, or raise a ValueError naming ``parameter``."""
        if isinstance(key, bool | np.bool_):
            raise ValueError(f"{parameter} takes column labels or indices, not booleans.")
        if key in self._indices:
            return self._indices[key]
        # With numeric labels, an index would be ambiguous.
        has_numeric_labels = self.labels != list(range(len(self.labels))) and any(
            isinstance(label, Real) for label in self.labels
        )
        is_index = isinstance(key, Integral) and not has_numeric_labels
        if is_index and -len(self.labels) <= int(key) < len(self.labels):
            return int(key) % len(self.labels)
        if self.has_labels and not is_index:
            hint = format_suggestion(key, self.labels)
        else:
            hint = (
                f"X has {len(self.labels)} columns{' and no column names' * (not self.has_labels)}."
            )
        raise ValueError(f"{parameter} refers to column {key!r}, which is not in X. {hint}")


def build_space(selector: Any, columns: ColumnResolver) -> SearchSpace:
    """Validate the constraint parameters of ``selector``, and return their SearchSpace."""
    check_number("min_features", selector.min_features, 1, integer=True)
    check_number("max_features", selector.max_features, 1, integer=True, optional=True)
    check_number("max_cost", selector.max_cost, 0, optional=True)
    if selector.max_cost is not None and selector.costs is None:
        raise ValueError(f"max_cost={selector.max_cost} requires costs; got costs=None.")
    raw_groups = () if selector.feature_groups is None else selector.feature_groups
    if isinstance(raw_groups, Mapping):
        raw_groups = raw_groups.values()
    elif (raw_groups := list(raw_groups)) and all(
        isinstance(group, str | Integral) for group in raw_groups
    ):
        raise ValueError(
            f"feature_groups must be a list of lists of columns, such as [['a', 'b']]; "
            f"got {raw_groups}."
        )
    groups = [columns.resolve_indices(group, "feature_groups") for group in raw_groups]
    for index, count in Counter(index for group in groups for index in group).items():
        if count > 1:
            raise ValueError(f"feature_groups puts {columns.labels[index]!r} in {count} groups.")
    return SearchSpace(
        len(columns.labels),
        min_features=int(selector.min_features),
        max_features=selector.max_features,
        keep=() if selector.keep is None else columns.resolve_indices(selector.keep, "keep"),
        feature_groups=[group for group in groups if group],
        costs=None if selector.costs is None else columns.resolve_values(selector.costs, "costs"),
        max_cost=selector.max_cost,
    )
