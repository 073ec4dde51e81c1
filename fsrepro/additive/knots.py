"""Choose the knots of each numeric column.

Knots are spaced evenly in tempered rank, in which tied rows count by the square root of their
weight. A column that is mostly zeros thus keeps most of its knots for its other values.
"""

from typing import NamedTuple

import numpy as np

from fsrepro.compiled import kernel

# All constants are heuristics, checked on the tuning tables of docs/accuracy.md.
# The knots divide the tempered ranks into about this many equal parts.
N_SEGMENTS = 12
# The outer segments are halved up to this many times, while a half keeps this many rows.
N_TAIL_KNOTS, MIN_TAIL_ROWS = 3, 10
# A value further beyond the inner knots than this multiple of their range is an outlier.
OUTLIER_RANGE_FACTOR = 10.0
# An extreme value, such as 0 or a missing-value code, is a point mass if it has this many rows, and
# either this multiple of its neighbours' mean weight or this fraction of the range to itself.
MIN_POINT_MASS_ROWS, POINT_MASS_RATIO, POINT_MASS_DISTANCE = 5, 4.0, 0.25
# With fewer distinct values, the cosines can fit each value, and there are no special cases.
MIN_DISTINCT_VALUES = 7
# The quantiles and the tails, and the extremes with their neighbours.
MAX_KNOTS = N_SEGMENTS + 2 * N_TAIL_KNOTS + 4


class Knots(NamedTuple):
    """The knots of each column, in arrays whose first axis is the column."""

    values: np.ndarray
    counts: np.ndarray
    ranks: np.ndarray
    """The tempered rank of each knot, between 0 and 1."""
    inliers: np.ndarray
    """The indices of the outer knots that are neither outliers nor point masses."""
    point_masses: np.ndarray
    """Whether the first knot and the last are point masses."""


def select_knots(
    ordered: np.ndarray, weights: np.ndarray, n_levels: np.ndarray, curved: bool
) -> Knots:
    """Choose knots from each column's sorted values. A categorical column has one for each level.

    ``weights`` has a row for each column, or one row for all.
    """
    n_columns, width = len(ordered), max(MAX_KNOTS, n_levels.max())
    knots = Knots(
        np.zeros((n_columns, width)),
        n_levels.copy(),
        np.zeros((n_columns, width)),
        np.zeros((n_columns, 2), np.int64),
        np.zeros((n_columns, 2), bool),
    )
    knots.values[n_levels > 0] = np.arange(width)
    _fill_knots(ordered, weights, curved, *knots)
    return knots


@kernel(error_model="numpy")
def _fill_knots(
    ordered: np.ndarray,
    weights: np.ndarray,
    curved: bool,
    knots: np.ndarray,
    counts: np.ndarray,
    knot_ranks: np.ndarray,
    inliers: np.ndarray,
    point_masses: np.ndarray,
) -> None:
    """Write the last five arguments, for the columns whose ``counts`` are 0."""
    n_rows = ordered.shape[1]
    values, masses, ranks = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    for j in range(len(ordered)):
        if counts[j]:
            continue
        size, total = _merge_ties(ordered[j], weights[min(j, len(weights) - 1)], values, masses)
        if not curved or size < 2:
            counts[j] = min(size, 2)
            if size:
                knots[j, 0], knots[j, 1], inliers[j, 1] = values[0], values[size - 1], counts[j] - 1
            continue
        _compute_tempered_ranks(masses[:size], ranks)
        first, last = 0, size - 1
        if size >= MIN_DISTINCT_VALUES:
            point_masses[j, 0] = _is_point_mass(values, masses, 0, 1, size - 1)
            point_masses[j, 1] = _is_point_mass(values, masses, size - 1, -1, 0)
            first, last = _find_inliers(values[:size], ranks[:size])
            first, last = max(first, point_masses[j, 0]), min(last, size - 1 - point_masses[j, 1])
        min_step = max(0.5**N_TAIL_KNOTS / N_SEGMENTS, min(MIN_TAIL_ROWS / total, 1 / N_SEGMENTS))
        count, previous = 0, -1.0
        for i in range(size):
            # In a tail, the step is the distance to the end, which halves the segments.
            step = min(1 / N_SEGMENTS, max(min(previous, 1 - ranks[i]), min_step))
            is_due = ranks[i] - previous > step - 1e-9 and count < MAX_KNOTS - 3
            if is_due or i in (first, last, size - 1):
                if i == first:
                    inliers[j, 0] = count
                if i == last:
                    inliers[j, 1] = count
                knots[j, count], knot_ranks[j, count] = values[i], ranks[i]
                count, previous = count + 1, ranks[i]
        counts[j] = count


@kernel(error_model="numpy")
def _merge_ties(
    ordered: np.ndarray, weights: np.ndarray, values: np.ndarray, masses: np.ndarray
) -> tuple[int, float]:
    """Write the distinct finite values and their weights. Return their count and total weight."""
    size, total, previous = 0, 0.0, np.nan
    for n in range(len(ordered)):
        if np.isfinite(ordered[n]):
            if ordered[n] != previous:
                values[size], masses[size], previous = ordered[n], 0.0, ordered[n]
                size += 1
            masses[size - 1] += weights[n]
            total += weights[n]
    return size, total


@kernel(error_model="numpy")
def _compute_tempered_ranks(masses: np.ndarray, ranks: np.ndarray) -> None:
    """Write the mid-rank of each distinct value, counting it by the square root of its weight."""
    for i in range(len(masses)):
        ranks[i] = np.sqrt(masses[i])
    total = 0.0
    for i in range(len(masses)):
        ranks[i], total = total + ranks[i] / 2, total + ranks[i]
    for i in range(len(masses)):
        ranks[i] *= 1 / total


@kernel(error_model="numpy")
def _is_point_mass(
    values: np.ndarray, masses: np.ndarray, end: int, direction: int, other_end: int
) -> bool:
    """Test the extreme value at index ``end``, whose neighbours lie in ``direction``."""
    neighbour_mass = 0.0
    for distance in range(1, 4):
        neighbour_mass += masses[end + direction * distance] / 3
    relative_gap = (values[end + direction] - values[end]) / (values[other_end] - values[end])
    return masses[end] >= MIN_POINT_MASS_ROWS and (
        masses[end] >= POINT_MASS_RATIO * neighbour_mass or relative_gap >= POINT_MASS_DISTANCE
    )


@kernel(error_model="numpy")
def _find_inliers(values: np.ndarray, ranks: np.ndarray) -> tuple[int, int]:
    """Return the indices of the lowest and highest values that are not outliers."""
    low, high, first, last = 1, len(values) - 2, 0, len(values) - 1
    while ranks[low] < 1 / N_SEGMENTS and low < high - 1:
        low += 1
    while ranks[high] > 1 - 1 / N_SEGMENTS and low < high - 1:
        high -= 1
    margin = OUTLIER_RANGE_FACTOR * (values[high] - values[low])
    while values[first] < values[low] - margin:
        first += 1
    while values[last] > values[high] + margin:
        last -= 1
    return first, last
