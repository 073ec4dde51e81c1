"""Expand each column into basis functions, whose weighted sum is the column's effect.

Every basis function is piecewise linear between the column's knots, so a fitted curve is a short
table. A numeric column has a linear function and a few cosines of its rank, which are insensitive
to skew and outliers. The linear function is constant beyond the inliers, so that a data entry error
cannot flatten it. A column with outliers has a second one over its whole range, and a point mass
has an indicator. A categorical column has an indicator for each frequent level, and one for all
its rare levels. Each function has mean 0 over the training rows, and is scaled by the prior
standard deviation of its effect.
"""

from dataclasses import dataclass

import numpy as np

from fsrepro.additive.knots import select_knots
from fsrepro.additive.table import N_FREQUENT_LEVELS
from fsrepro.compiled import kernel
from fsrepro.objectives import allocate_design

# Prior standard deviations, in logits, of a slope per standard deviation, of the first cosine, and
# of a level, a point mass or a missing value. The k-th cosine's is k times smaller, which keeps
# curves smooth. Tuned as described in docs/accuracy.md.
LINEAR_PRIOR_SD, COSINE_PRIOR_SD, LEVEL_PRIOR_SD = 0.5, 0.45, 0.8
# Besides its cosines, a numeric column has at most two lines and three indicators.
MAX_OTHER_FUNCTIONS = 5


@dataclass(frozen=True)
class Basis:
    """The basis functions of a table. Column j has those from ``starts[j]`` to ``starts[j+1]``."""

    knots: np.ndarray
    n_knots: np.ndarray
    starts: np.ndarray
    functions: np.ndarray
    """Each function's values at its column's knots. The last entry is for a missing value."""
    variances: np.ndarray
    """Each function's approximate variance over the training rows."""

    @classmethod
    def from_values(
        cls, values: np.ndarray, n_levels: np.ndarray, weights: np.ndarray, n_cosines: int
    ) -> Basis:
        """Fit the knots and functions to training ``values`` of shape (n_columns, n_rows)."""
        total_weight, n_levels = weights.sum(), np.minimum(n_levels, N_FREQUENT_LEVELS + 1)
        if np.ptp(weights) > 0:
            order = np.argsort(values, axis=1)
            ordered, weights = np.take_along_axis(values, order, axis=1), weights[order]
        else:
            ordered, weights = np.sort(values, axis=1), weights[None]
        knots = select_knots(ordered, weights, n_levels, n_cosines > 0)
        max_functions = np.where(n_levels > 0, n_levels, n_cosines + MAX_OTHER_FUNCTIONS).sum()
        functions = np.empty((max_functions, knots.values.shape[1] + 1))
        starts, variances = np.zeros(len(values) + 1, np.int64), np.zeros(max_functions)
        outputs = starts, functions, variances
        _fit_basis(ordered, weights / total_weight, n_levels, n_cosines, *knots, *outputs)
        n_functions = starts[-1]
        return cls(
            knots.values, knots.counts, starts, functions[:n_functions], variances[:n_functions]
        )

    def build_design(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Evaluate the functions of ``columns`` at ``values``, in `allocate_design`'s layout."""
        design = allocate_design(int(np.diff(self.starts)[columns].sum()), values.shape[1])
        _fill_design(values, columns, self.knots, self.n_knots, self.starts, self.functions, design)
        return design


@kernel(inline="always")
def _clamp_position(position: float) -> float:
    """Clamp a relative position in a segment to [0, 1]. NaN, a missing value, becomes 0."""
    position = position if position > 0 else 0.0
    return position if position < 1 else 1.0


@kernel(error_model="numpy")
def _fit_basis(
    ordered: np.ndarray,
    weights: np.ndarray,
    n_levels: np.ndarray,
    n_cosines: int,
    knots: np.ndarray,
    n_knots: np.ndarray,
    ranks: np.ndarray,
    inliers: np.ndarray,
    point_masses: np.ndarray,
    starts: np.ndarray,
    functions: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Write the last three arguments, given each column's sorted values and normalised weights."""
    masses, overlaps = np.empty(functions.shape[1]), np.empty(functions.shape[1])
    for j in range(len(ordered)):
        start, count, column_knots = starts[j], n_knots[j], knots[j]
        column_weights = weights[min(j, len(weights) - 1)]
        _compute_knot_masses(ordered[j], column_weights, column_knots, count, masses, overlaps)
        for s in range(start, start + (count if n_levels[j] else n_cosines + MAX_OTHER_FUNCTIONS)):
            for k in range(functions.shape[1]):
                functions[s, k] = 0.0
        if n_levels[j]:
            for k in range(count):
                functions[start + k, k] = LEVEL_PRIOR_SD
            stop = start + count
        else:
            first, last = inliers[j, 0], inliers[j, 1]
            _fill_line(functions[start], column_knots[:count], first, last, masses, overlaps)
            stop = start + 1 + (min(n_cosines, count - 1) if count > 2 else 0)
            for k in range(count if count > 2 else 0):
                # The recurrence of the Chebyshev polynomials gives each cosine from the last two.
                lowest = np.cos(np.pi * ranks[j, k])
                previous, cosine = 1.0, lowest
                for frequency in range(1, stop - start):
                    functions[start + frequency, k] = COSINE_PRIOR_SD / frequency * 2**0.5 * cosine
                    previous, cosine = cosine, 2 * lowest * cosine - previous
            for side in range(2):
                if point_masses[j, side]:
                    functions[stop, side * (count - 1)] = LEVEL_PRIOR_SD
                    stop += 1
            low, high = int(point_masses[j, 0]), count - 1 - int(point_masses[j, 1])
            if first > low or last < high:
                _fill_line(functions[stop], column_knots[:count], low, high, masses, overlaps)
                stop += 1
        missing_rate = masses[-1]
        for s in range(start, stop):
            mean = 0.0
            for k in range(count):
                mean += masses[k] * functions[s, k]
            for k in range(count):
                functions[s, k] -= mean / (1 - missing_rate)
                variances[s] += masses[k] * functions[s, k] ** 2
        if missing_rate > 0 and count:
            for k in range(count):
                functions[stop, k] = -LEVEL_PRIOR_SD * missing_rate
            functions[stop, -1] = LEVEL_PRIOR_SD * (1 - missing_rate)
            variances[stop] = LEVEL_PRIOR_SD**2 * missing_rate * (1 - missing_rate)
            stop += 1
        starts[j + 1] = stop


@kernel(error_model="numpy")
def _fill_line(
    function: np.ndarray,
    knots: np.ndarray,
    first: int,
    last: int,
    masses: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Write the standardised function that is linear from knot ``first`` to knot ``last``."""
    if first == last:
        return
    mean = variance = 0.0
    for k in range(len(knots)):
        # Halving keeps the difference of two finite floats finite.
        distance, span = knots[k] / 2 - knots[first] / 2, knots[last] / 2 - knots[first] / 2
        function[k] = _clamp_position(distance / span)
        mean += masses[k] * function[k] / (1 - masses[-1])
    for k in range(len(knots)):
        variance += masses[k] * (function[k] - mean) ** 2
        if k:
            variance -= overlaps[k - 1] * (function[k] - function[k - 1]) ** 2
    scale = LINEAR_PRIOR_SD / np.sqrt(variance / (1 - masses[-1])) if variance > 0 else 0.0
    for k in range(len(knots)):
        function[k] *= scale


@kernel(error_model="numpy")
def _compute_knot_masses(
    ordered: np.ndarray,
    weights: np.ndarray,
    knots: np.ndarray,
    count: int,
    masses: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Distribute each row's weight between its two knots, or to ``masses[-1]`` if it is missing.

    ``overlaps[k]`` gets the weighted sum of p(1 - p) over the positions p in segment k.
    """
    masses[:] = 0.0
    n = 0
    for k in range(count - 1):
        low, inverse_width, is_last = knots[k], 1 / (knots[k + 1] - knots[k]), k == count - 2
        total = first = second = 0.0
        while n < len(ordered) and (ordered[n] <= knots[k + 1] or (is_last and ordered[n] > low)):
            position = _clamp_position((ordered[n] - low) * inverse_width)
            total, first = total + weights[n], first + weights[n] * position
            second, n = second + weights[n] * position * position, n + 1
        masses[k], masses[k + 1], overlaps[k] = masses[k] + total - first, first, first - second
    for row in range(n, len(ordered)):
        masses[-1 if np.isnan(ordered[row]) else 0] += weights[row]


@kernel(error_model="numpy", fastmath={"contract"})
def _fill_design(
    values: np.ndarray,
    columns: np.ndarray,
    knots: np.ndarray,
    n_knots: np.ndarray,
    starts: np.ndarray,
    functions: np.ndarray,
    design: np.ndarray,
) -> None:
    """Fill ``design`` by interpolation. Counting the knots below a value vectorises its search."""
    n_rows, first, missing = values.shape[1], 0, functions.shape[1] - 1
    segments, positions = np.empty(n_rows, np.uint64), np.empty(n_rows)
    lows, inverse_widths = np.zeros(missing + 1), np.zeros(missing + 1)
    increments = np.zeros(missing + 1)
    for i in range(len(columns)):
        j, x = columns[i], values[i]
        n_segments = n_knots[j] - 1
        lows[0] = inverse_widths[0] = increments[0] = 0.0
        for k in range(n_segments):
            lows[k], inverse_widths[k] = knots[j, k], 1 / (knots[j, k + 1] - knots[j, k])
        for n in range(n_rows):
            segments[n] = 0 if x[n] == x[n] else missing
        for k in range(1, n_segments):
            low = lows[k]
            for n in range(n_rows):
                segments[n] += np.uint64(x[n] >= low)
        for n in range(n_rows):
            positions[n] = _clamp_position((x[n] - lows[segments[n]]) * inverse_widths[segments[n]])
        for s in range(starts[j], starts[j + 1]):
            function, out = functions[s], design[first]
            for k in range(n_segments):
                increments[k] = function[k + 1] - function[k]
            for n in range(n_rows):
                out[n] = function[segments[n]] + increments[segments[n]] * positions[n]
            first += 1
