"""Outer and inner folds that prevent leakage between groups, duplicate rows and time periods."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fsrepro.splitters import (
    CoveringKFold,
    Split,
    count_minority_groups,
    encode_groups,
    make_outer_folds,
)
from fsrepro.splitters.copies import group_copies
from fsrepro.splitters.forward import ForwardKFold
from fsrepro.tables import Table
from fsrepro.workflow.config import DEFAULT_FORWARD_FOLDS
from fsrepro.workflow.messages import build_error

INNER_FOLDS = 5  # the number of folds that guide each selection; a convention
# The smallest table that nested cross-validation accepts: independent groups (per class, for
# classification), and rows for regression. Both are heuristics.
MIN_GROUPS = 5
MIN_REGRESSION_ROWS = 20


@dataclass(frozen=True)
class NestedSplits:
    """The outer folds and the inner splitter.

    `groups` are the table's groups, merged wherever they share a duplicate row, and `n_merged`
    counts those merges.
    """

    outer: list[Split]
    inner: Any
    groups: Any
    n_merged: int


def build_splits(table: Table, estimator: Any, n_folds: int | None, seed: int) -> NestedSplits:
    """Build forward-chaining folds if `table.times` is set, and shuffled folds otherwise."""
    X, y, stratify = table.X, table.y, not table.is_regression
    groups = group_copies(X, y, table.groups)
    n_merged = int(encode_groups(table.groups, len(y)).max() - encode_groups(groups, len(y)).max())
    _check_sample_size(table, groups, n_merged)
    if table.times is None:
        inner: Any = CoveringKFold(INNER_FOLDS, stratify=stratify, random_state=seed)
        outer = make_outer_folds(n_folds, estimator, X, y, groups, seed)
        return NestedSplits(outer, inner, groups, n_merged)

    inner = ForwardKFold(INNER_FOLDS, times=table.times, stratify=stratify)
    splitter = ForwardKFold(n_folds or DEFAULT_FORWARD_FOLDS, times=table.times, stratify=stratify)
    outer = []
    for train, test in splitter.split(X, y, groups):
        with suppress(ValueError):  # an early period may have too few past rows for inner folds
            inner.split(
                X.take(train), y.take(train), None if groups is None else groups.take(train)
            )
            outer.append((train, test))
    if len(outer) < 2:
        raise build_error("too_few_forward_folds", table.times.name)
    return NestedSplits(outer, inner, groups, n_merged)


def _check_sample_size(table: Table, groups: Any, n_merged: int) -> None:
    """Raise DiagnosticError if the table has too few rows or groups for nested folds."""
    count, reason = count_minority_groups(
        None if table.is_regression else table.y, groups, len(table.y)
    )
    reason += " once duplicate rows count as one" * bool(n_merged)
    values = {"reason": reason, "min_groups": MIN_GROUPS}
    if table.is_regression:
        if len(table.y) < MIN_REGRESSION_ROWS or count < MIN_GROUPS:
            raise build_error("too_few_regression_rows", min_rows=MIN_REGRESSION_ROWS, **values)
    elif count < MIN_GROUPS:
        classes = table.y.value_counts().index.tolist()
        raise build_error("class_too_rare", table.y.name, classes=classes, **values)
