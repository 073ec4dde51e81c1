"""Univariate screening of the columns of wide data."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import fdtrc
from scipy.stats import false_discovery_control
from sklearn.feature_selection import f_classif, f_regression

from fsrepro._utils.validation import take_columns
from fsrepro.additive.basis import Basis
from fsrepro.additive.table import EncodedTable
from fsrepro.subsets import SearchSpace

# Level of the Benjamini-Hochberg (1995) procedure. A conventional value.
FALSE_DISCOVERY_RATE = 0.1
# Bounds on the number of units that automatic screening keeps. Heuristics.
MIN_UNITS, MAX_UNITS = 5, 60
# A numeric column is tested with a linear term and N_COSINES cosine terms. The linear term gets
# this fraction of the significance level (weighted Bonferroni), so that little power is lost for
# linear effects. Heuristics.
N_COSINES, LINEAR_ALPHA_FRACTION = 4, 0.8
# Number of cells of X that are tested at once, which bounds memory use. Heuristic.
CELLS_PER_BLOCK = 2**19


def screen_units(
    X: Any, y: np.ndarray, classify: bool, space: SearchSpace, n_units: int | None
) -> np.ndarray:
    """Return the ``n_units`` units with the smallest p-values in univariate F-tests.

    With ``n_units=None``, the count follows from ``FALSE_DISCOVERY_RATE``. A search on the same
    rows cannot distinguish false discoveries from signal, so a larger pool increases overfitting.
    """
    if sparse.issparse(X):
        with warnings.catch_warnings(action="ignore"):
            statistics, p_values = (f_classif if classify else f_regression)(X, y)
    else:
        width = max(1, CELLS_PER_BLOCK // len(y))
        blocks = (
            take_columns(X, slice(start, start + width)) for start in range(0, X.shape[1], width)
        )
        statistics, p_values = np.hstack([_compute_f_tests(block, y, classify) for block in blocks])
    min_p_values, max_statistics = np.ones(space.n_units + 1), np.zeros(space.n_units + 1)
    np.fmin.at(min_p_values, space.feature_to_unit, p_values)
    np.fmax.at(max_statistics, space.feature_to_unit, statistics)
    # Bonferroni correction within each unit, so that large groups are not favoured.
    unit_p_values = np.minimum(1, min_p_values[:-1] * space.sizes)
    if n_units is None:
        n_discoveries = int((false_discovery_control(unit_p_values) <= FALSE_DISCOVERY_RATE).sum())
        n_units = max(min(max(n_discoveries, MIN_UNITS), MAX_UNITS), 2 * space.min_size)
    order = np.lexsort((-max_statistics[:-1], unit_p_values))
    _, max_size, max_price = space.limits
    pool = order[(space.sizes[order] <= max_size) & (space.prices[order] <= max_price)][:n_units]
    try:
        space.restrict_to_units(pool)
    except ValueError:
        # The constraints cannot be met from the pool alone.
        return np.union1d(pool, np.flatnonzero(space.cheapest_choice))
    return pool


def _compute_f_tests(X: Any, y: np.ndarray, classify: bool) -> np.ndarray:
    """Return each column's maximum F statistic and minimum Bonferroni-adjusted p-value."""
    weights = np.ones(len(y))
    table = EncodedTable.from_data(X, weights)
    basis = Basis.from_values(table.values, table.n_levels, weights, N_COSINES)
    basis_functions = basis.build_design(table.values, np.arange(X.shape[1]))[:-1, : len(y)]
    # The basis functions are centred, so R² follows from their projections on these directions.
    directions = (y[:, None] == np.unique(y) if classify else (y - y.mean())[:, None]) * 1.0
    effect_df = max(1, directions.shape[1] - 1)
    residual_df = max(1, len(y) - effect_df - 1)
    with np.errstate(all="ignore"):
        explained_squares = ((basis_functions @ directions) ** 2 / (directions**2).sum(axis=0)).sum(
            axis=1
        )
        r_squared = np.nan_to_num(
            explained_squares / np.einsum("sn,sn->s", basis_functions, basis_functions)
        ).clip(0, 1 - 1e-15)
    statistics = r_squared / (1 - r_squared) * residual_df / effect_df

    offsets, widths = basis.starts[:-1], np.diff(basis.starts)
    has_linear_term = (table.n_levels == 0) & (widths > 1)
    alpha_fractions = np.where(
        has_linear_term, (1 - LINEAR_ALPHA_FRACTION) / np.maximum(widths - 1, 1), 1 / widths
    )
    alpha_fractions = alpha_fractions.repeat(widths)
    alpha_fractions[offsets[has_linear_term]] = LINEAR_ALPHA_FRACTION
    p_values = fdtrc(effect_df, residual_df, statistics) / alpha_fractions
    return np.array(
        [np.maximum.reduceat(statistics, offsets), np.minimum.reduceat(p_values, offsets)]
    )
