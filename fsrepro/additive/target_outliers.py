"""Find gross outliers of a numeric target that no column accounts for, such as typing errors."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fsrepro.additive.table import EncodedTable

# All constants are heuristics, set so that the tail of a skewed target is not affected.
# Outliers are this many times as far from the median as every other row, times their number of
# distinct values: many different values are a subpopulation, such as large insurance claims.
MIN_DISTANCE_RATIO = 5.0
# That ratio is also significant at this level, under a Pareto tail fitted to this many other rows.
TAIL_SIGNIFICANCE_LEVEL, N_TAIL_ROWS = 0.1, 20
# They are one row or at most this fraction of the weight, in a table with this many rows.
MAX_OUTLIER_FRACTION, MIN_ROWS = 0.02, 20
# A column accounts for outliers that are concentrated in it at this family-wise level.
SIGNIFICANCE_LEVEL = 1e-3
# It also accounts for an outlier whose value in the column is this many times as far from the
# median as that of any row with an ordinary target.
MIN_LEVERAGE_RATIO = 2.0


def find_inlier_rows(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Return the indices of the rows whose target is not an unexplained outlier."""
    rows, weights = np.arange(len(y)), np.ones(len(y))
    if not _flag_isolated_values(y, weights).any():  # the usual case needs no encoding
        return rows
    table = EncodedTable.from_data(X, weights)
    return rows[~flag_target_outliers(y, weights, table.values, table.n_levels, rows)]


def flag_target_outliers(
    y: np.ndarray, weights: np.ndarray, values: np.ndarray, n_levels: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return a mask over the distinct ``rows`` of ``values``, whose targets are ``y``."""
    mask = _flag_isolated_values(y, weights)
    unexplained, level = mask.copy(), SIGNIFICANCE_LEVEL / (3 * len(values))
    for column, is_numeric in zip(values, n_levels == 0, strict=True):
        if not unexplained.any():
            break
        unexplained[mask] &= ~_flag_explained(column[rows], is_numeric, mask, level)
    return unexplained


def _flag_isolated_values(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Flag the values beyond the innermost wide interval in the distances from the median."""
    mask = np.zeros(len(y), bool)
    if len(y) < MIN_ROWS:
        return mask
    distances = np.abs(y - np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
    order = np.argsort(-distances)
    n_candidates = (weights[order].cumsum() <= MAX_OUTLIER_FRACTION * weights.sum()).sum()
    descending = distances[order[: max(1, n_candidates) + min(N_TAIL_ROWS, len(y) // 2) + 1]]
    log_ratios = -np.diff(np.log(descending[descending > 0]))
    n_distinct = np.maximum((log_ratios > 0).cumsum(), 1)
    is_boundary = log_ratios >= np.log(MIN_DISTANCE_RATIO * n_distinct)
    # In a Pareto tail, these are independent exponential variables with one mean (Hill, 1975).
    spacings = log_ratios * np.arange(1, len(log_ratios) + 1)
    for index in np.flatnonzero(is_boundary[: max(1, n_candidates)])[::-1]:
        tail = spacings[index + 1 :][:N_TAIL_ROWS].sum()
        n_spacings = min(N_TAIL_ROWS, len(spacings) - index - 1)
        if (tail / (tail + spacings[index])) ** n_spacings < TAIL_SIGNIFICANCE_LEVEL:
            mask[order[: index + 1]] = True
            break
    return mask


def _flag_explained(x: np.ndarray, is_numeric: bool, mask: np.ndarray, level: float) -> np.ndarray:
    """Flag the rows in ``mask`` that share a value or a tail of ``x``, or are extreme in it."""
    codes = np.unique(x, return_inverse=True)[1]
    counts = np.array([np.bincount(codes[mask], minlength=codes.max() + 1), np.bincount(codes)])
    regions = [counts]
    if is_numeric:
        regions += [counts.cumsum(axis=1), counts[:, ::-1].cumsum(axis=1)[:, ::-1]]
    n_outliers, n_rows = np.stack(regions, axis=1)[:, :, codes[mask]]
    is_concentrated = (n_outliers > 1) & (bdtrc(n_outliers - 1, n_rows, mask.mean()) < level)
    is_explained = is_concentrated.any(axis=0)
    if is_numeric and len(ordinary := x[~mask & np.isfinite(x)]):
        median = np.median(ordinary)
        max_distance = np.abs(ordinary - median).max()
        is_explained |= np.abs(x[mask] - median) > MIN_LEVERAGE_RATIO * max_distance
    return is_explained
