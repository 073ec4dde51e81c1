"""Reduce a table to its distinct rows, and count the independent observations in each.

A weight of w means w copies of a row, and the distinct rows are sorted by their content. So a fit
depends neither on the order of the rows nor on whether they are weighted or repeated.

Copies are independent observations where chance would produce them, as in a table of counts.
Otherwise, as with survey weights or duplicated records, all copies of a row are one observation.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fsrepro.compiled import kernel
from fsrepro.splitters import Split, make_shuffled_splits

# All constants are heuristics.
# With fewer distinct rows, copies always count as independent.
MIN_DISTINCT_ROWS = 10
# If a smaller fraction of the distinct rows has a count of 1, a table of counts has almost every
# possible row (Good, 1953), and so each row's values occur with another target too.
MIN_SINGLETON_FRACTION = 0.05
# Copies of a row are also independent if a column determines the target, as in a price list. Then
# holding a row out hides its value: fewer than the first number of distinct rows have it, in a
# column that is categorical or has at most the second number of values.
MIN_ROWS_PER_VALUE, MAX_DISCRETE_VALUES = 10, 50
# The number of repeated rows that are tested for a neighbour.
N_PROBES = 15
# No observation outweighs this quantile of the rows by a factor of 2. A heavier row is a default
# record, such as all zeros, and counts as several observations.
MAX_WEIGHT_QUANTILE = 0.99
# More observations than about this are assigned to the folds in batches.
MAX_BATCHES = 100_000


@dataclass(frozen=True)
class DistinctRows:
    """The distinct combinations of values, target and group, sorted by their content."""

    rows: np.ndarray
    """The index in the table of one copy of each."""
    inverse: np.ndarray
    """The index in `rows` of each row of the table."""
    weights: np.ndarray
    """The total weight of each."""
    n_observations: np.ndarray

    @classmethod
    def from_table(
        cls,
        values: np.ndarray,
        n_levels: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None,
        weights: np.ndarray,
    ) -> DistinctRows:
        """Merge the equal rows of ``values``, of shape (n_columns, n_rows). ``y`` is numeric."""
        keys = [*([] if groups is None else [groups]), y, _hash_rows(values)]
        order = np.lexsort(keys)
        is_first = np.append(True, np.any([np.diff(key[order]) != 0 for key in keys], axis=0))
        rows, inverse = order[is_first], np.empty_like(order)
        # float32 discards the rounding error, which depends on the order of rows and columns.
        distances = _compute_distances(values, np.bincount(rows, minlength=len(y)) > 0)
        by_distance = np.argsort(distances[rows].astype(np.float32), kind="stable")
        indices = np.empty_like(by_distance)
        indices[by_distance] = np.arange(len(rows))
        rows, inverse[order] = rows[by_distance], indices[is_first.cumsum() - 1]
        totals, counts = np.bincount(inverse, weights), np.bincount(inverse).astype(float)
        # Fractional weights are counts only in a table that lists each row once.
        if len(rows) == len(order) or (weights == np.rint(weights)).all():
            counts = np.maximum(np.rint(totals), 1)
        if counts.max() > 1 and not _are_chance_copies(values, n_levels, y, rows, counts):
            max_weight = np.quantile(totals, MAX_WEIGHT_QUANTILE, method="lower")
            counts = np.clip(np.floor(totals / max_weight + 1e-9), 1, counts)
        return cls(rows, inverse, totals, counts)

    def compute_weight_scale(self, mask: np.ndarray) -> float:
        """Return the factor that makes the weights in ``mask`` sum to the effective sample size.

        The effective sample size is that of Kish (1965), over the observations.
        """
        largest = self.weights[mask].max()
        relative = self.weights[mask] / largest
        return relative.sum() / (relative**2 / self.n_observations[mask]).sum() / largest


def split_observations(
    n_observations: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    n_folds: int,
    stratify: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, list[Split]]:
    """Assign the observations of distinct rows to shuffled folds, keeping each group together.

    A row has one part for each fold in which it has observations. Return each part's row index, its
    fraction of the row's weight, and the folds of the parts.
    """
    rows = np.arange(len(y))
    if groups is not None or n_observations.max() == 1:
        return rows, np.ones(len(y)), make_shuffled_splits(n_folds, stratify, y, groups, seed)
    n_batches = np.ceil(n_observations * min(1, MAX_BATCHES / n_observations.sum())).astype(int)
    batch_rows = rows.repeat(n_batches)
    folds = make_shuffled_splits(n_folds, stratify, y[batch_rows], None, seed)
    counts = np.array([np.bincount(batch_rows[test], minlength=len(y)) for _, test in folds])
    part_folds, rows = np.nonzero(counts)
    return (
        rows,
        counts[part_folds, rows] / n_batches[rows],
        [
            (np.flatnonzero(part_folds != k), np.flatnonzero(part_folds == k))
            for k in range(len(folds))
        ],
    )


def encode_sorted_groups(groups: np.ndarray | None) -> np.ndarray | None:
    """Encode group labels by their sorted order, which does not depend on that of the rows."""
    return None if groups is None else pd.factorize(np.asarray(groups), sort=True)[0]


def _are_chance_copies(
    values: np.ndarray, n_levels: np.ndarray, y: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> bool:
    """Return whether most copies have a neighbour: where rows coincide, others nearly coincide."""
    if len(rows) < MIN_DISTINCT_ROWS:
        return True
    excess = (counts - 1).cumsum()
    probes = np.searchsorted(excess, (np.arange(N_PROBES) + 0.5) / N_PROBES * excess[-1])
    is_complete, sorted_rows = bool(np.mean(counts == 1) < MIN_SINGLETON_FRACTION), np.sort(rows)
    is_rare = np.zeros((N_PROBES, len(values)), bool)
    if is_complete:
        distinct = values[:, rows]
        is_discrete = (n_levels > 0) | [len(pd.unique(x)) <= MAX_DISCRETE_VALUES for x in distinct]
        shared = np.array([(distinct == distinct[:, [probe]]).sum(axis=1) for probe in probes])
        is_rare = is_discrete & (shared < MIN_ROWS_PER_VALUE)
    n_found = sum(
        _has_neighbour(values, n_levels, y, sorted_rows, row, is_complete, mask)
        for row, mask in zip(rows[probes], is_rare, strict=True)
    )
    return n_found > N_PROBES / 2


@kernel
def _has_neighbour(
    values: np.ndarray,
    n_levels: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    row: int,
    target_only: bool,
    is_rare: np.ndarray,
) -> bool:
    """Return whether one of ``rows`` differs from ``row`` in the target or one column alone.

    That column must be discrete: categorical, or with the value of ``row`` in another row too.
    With ``target_only``, no column may differ. A column in the mask ``is_rare`` may differ together
    with the target, in either case.
    """
    is_tested = np.zeros(len(values), np.bool_)
    for other in rows:
        n_differences, column = 0, -1
        for j in range(len(values)):
            a, b = values[j, row], values[j, other]
            if a != b and (a == a or b == b):
                n_differences, column = n_differences + 1, j
                if n_differences > 1:
                    break
        if n_differences == 1 and is_rare[column]:
            return True
        n_differences += y[other] != y[row]
        if n_differences != 1 or (target_only and column >= 0):
            continue
        if column < 0 or n_levels[column]:
            return True
        if not is_tested[column]:
            is_tested[column] = True
            for third in rows:
                if third != row and values[column, third] == values[column, row]:
                    return True
    return False


@kernel(error_model="numpy", fastmath={"reassoc"})
def _compute_distances(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return each row's L1 distance from the mean, standardised over the rows in ``mask``.

    Unlike a hash, it does not depend on the order or the units of the columns.
    """
    n_rows = values.shape[1]
    distances, deviations = np.zeros(n_rows), np.empty(n_rows)
    for j in range(len(values)):
        x, total, count, spread = values[j], 0.0, 0.0, 0.0
        for n in range(n_rows):
            is_counted = mask[n] & (abs(x[n]) < np.inf)
            total, count = total + (x[n] if is_counted else 0.0), count + is_counted
        mean = total / count
        for n in range(n_rows):
            deviations[n] = abs(x[n] - mean) if abs(x[n] - mean) < np.inf else 0.0
            spread += deviations[n] if mask[n] else 0.0
        if spread > 1e-12 * abs(total):  # otherwise it is a constant column's rounding error
            for n in range(n_rows):
                distances[n] += deviations[n] * (1 / spread)
    return distances


@kernel
def _hash_rows(values: np.ndarray) -> np.ndarray:
    """Hash each row's values, with the finaliser of SplitMix64 (Steele et al., 2014)."""
    hashes, column = np.zeros(values.shape[1], np.uint64), np.empty(values.shape[1])
    bits = column.view(np.uint64)
    for j in range(len(values)):
        for n in range(len(column)):  # NaN and 0 each have several bit patterns
            column[n] = np.nan if np.isnan(values[j, n]) else values[j, n] + 0.0
        for n in range(len(column)):
            mixed = hashes[n] + bits[n] + np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[n] = mixed ^ (mixed >> np.uint64(31))
    return hashes
