"""Build a `Problem` from validated arguments."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fsrepro._utils.validation import take_rows
from fsrepro.additive.observations import DistinctRows, encode_sorted_groups, split_observations
from fsrepro.additive.problem import Problem, restrict_folds
from fsrepro.additive.table import EncodedTable
from fsrepro.additive.target_outliers import flag_target_outliers
from fsrepro.objectives import Family, Outcome, infer_family
from fsrepro.splitters import Split
from fsrepro.subsets import SearchSpace


class ShuffledFolds(NamedTuple):
    """A request for shuffled folds, which are drawn once equal rows have been merged."""

    n_folds: int
    seed: int


@dataclass(frozen=True)
class PreparedProblem:
    """A problem, with the classes, centre and scale that decode its targets."""

    problem: Problem
    classes: np.ndarray | None
    centre: float
    scale: float
    outlier_rows: np.ndarray
    """The indices in X of the rows that were excluded for their target."""


def prepare_problem(
    X: Any,
    y: np.ndarray,
    has_classes: bool,
    space: SearchSpace,
    folds: list[Split] | ShuffledFolds,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    curves: bool = True,
    family: Family | None = None,
) -> PreparedProblem:
    """Encode the rows, without those of weight 0 or with an outlier as their target.

    Equal rows are merged, unless ``folds`` lists row indices. ``family=None`` infers it from y.
    """
    weights = np.ones(len(y)) if weights is None else weights
    classes, codes = np.unique(y, return_inverse=True) if has_classes else (None, y)
    input_rows = np.flatnonzero(has_weight := weights > 0)
    if not has_weight.all():
        X, y, codes, weights = (
            take_rows(X, input_rows),
            y[has_weight],
            codes[has_weight],
            weights[has_weight],
        )
        groups = None if groups is None else groups[has_weight]
    if has_classes and (codes == codes[0]).all():
        raise ValueError("y must contain at least 2 classes with sample_weight > 0; got 1 class.")
    table, groups = EncodedTable.from_data(X, weights), encode_sorted_groups(groups)
    codes = np.asarray(codes, dtype=np.float64)
    distinct = DistinctRows.from_table(table.values, table.n_levels, codes, groups, weights)
    is_inlier = np.ones(len(distinct.rows), bool)
    if not has_classes:
        is_inlier = ~flag_target_outliers(
            codes[distinct.rows], distinct.weights, table.values, table.n_levels, distinct.rows
        )
    row_mask = is_inlier[distinct.inverse]
    if isinstance(folds, list) and folds:
        rows, weights = np.flatnonzero(row_mask), weights[row_mask]
        folds = restrict_folds(restrict_folds(folds, has_weight), row_mask)
    else:
        rows, weights = distinct.rows[is_inlier], distinct.weights[is_inlier]
    if isinstance(folds, ShuffledFolds):
        parts, fractions, folds = split_observations(
            distinct.n_observations[is_inlier],
            y[rows],
            None if groups is None else groups[rows],
            folds.n_folds,
            has_classes,
            folds.seed,
        )
        rows, weights = rows[parts], weights[parts] * fractions
    weights = weights * distinct.compute_weight_scale(is_inlier)
    family = family or infer_family(classes)
    targets, centre, scale = family.encode_target(y[rows], classes, weights)
    problem = Problem(
        table.take_rows(rows),
        Outcome(family, targets, weights),
        None if groups is None else groups[rows],
        folds,
        space,
        curves,
    )
    return PreparedProblem(problem, classes, centre, scale, input_rows[~row_mask])
