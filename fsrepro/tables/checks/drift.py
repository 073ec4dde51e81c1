"""Detect autocorrelation between rows that are adjacent in time, and rank the time column."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro.tables.checks.dates import is_date, is_year, list_time_rankings
from fsrepro.tables.checks.inflation import FOLD_COUNT, compute_residuals, is_inflating
from fsrepro.tables.checks.similarity import (
    SIGNIFICANCE_LEVEL,
    RowSimilarity,
    build_membership_matrix,
    iter_column_blocks,
    subtract_group_means,
)
from fsrepro.tables.column_name_patterns import BIRTH, TIME_STEP, matches_name
from fsrepro.tables.column_types import LOW_CARDINALITY, count_distinct, is_numeric
from fsrepro.tables.messages import build_error

# Heuristic thresholds on the lag-1 autocorrelation. The line order is weaker evidence than a date,
# since files are also sorted by region or by size.
MIN_DATE_AUTOCORRELATION, MIN_LINE_AUTOCORRELATION = 0.2, 0.5
STRONG_AUTOCORRELATION = 0.8  # a few such columns suffice, however many others are noise
# |increases - decreases| / changes in a sorted column. It is below 1, since a sort may restart.
MIN_SORTED_FRACTION = 0.8


def rank_time_column(column: pd.Series) -> pd.Series:
    """Rank the rows by the user's time column, which must order them all unambiguously."""
    rankings = list_time_rankings(column)
    if len(rankings) != 1:
        raise build_error("ambiguous_date_order", column.name)
    if lines := column.index[rankings[0].isna()].tolist():
        raise build_error("missing_time", column.name, lines=lines)
    return rankings[0]


def detect_drift(
    frame: pd.DataFrame, groups: pd.Series | None, similarity: RowSimilarity, *, by_line: bool
) -> DiagnosticError | None:
    """Return an error if shuffled folds would let a model interpolate between adjacent rows."""
    is_target = similarity.is_target
    for name, times in _iter_time_candidates(frame, groups):
        correlations = _compute_autocorrelations(times, groups, similarity.scores)
        is_correlated = correlations > MIN_DATE_AUTOCORRELATION
        is_drifting = is_correlated[is_target].any() and is_correlated[~is_target].any()
        if is_drifting and _can_drift_inflate(times, groups, similarity.scores, similarity):
            return build_error("drift_by_time", name, correlation=correlations[is_target].max())
    if not by_line or groups is not None:
        return None
    scores = _remove_sorting_effects(frame, similarity)
    lines = pd.Series(np.arange(len(frame)))
    correlations = _compute_autocorrelations(lines, None, scores)
    continuous = correlations[similarity.is_continuous & ~is_target]
    is_majority = (continuous > MIN_LINE_AUTOCORRELATION).sum() > max(1, len(continuous) / 2)
    has_drifting_features = is_majority or (continuous > STRONG_AUTOCORRELATION).sum() > 2
    is_drifting = has_drifting_features and correlations[is_target].max() > MIN_LINE_AUTOCORRELATION
    if is_drifting and _can_drift_inflate(lines, None, scores, similarity):
        return build_error("drift_by_line", correlation=correlations[is_target].max())
    return None


def _can_drift_inflate(
    times: pd.Series, groups: pd.Series | None, scores: np.ndarray, similarity: RowSimilarity
) -> bool:
    """Return whether the residuals of held-out periods are still autocorrelated."""
    periods = np.ceil(FOLD_COUNT * times.rank(pct=True).to_numpy()) - 1
    residuals = compute_residuals(scores, similarity, periods, times.name)
    standardized = residuals / np.nanstd(residuals, axis=0).clip(min=1e-6)
    return is_inflating(residuals, _compute_autocorrelations(times, groups, standardized))


def _iter_time_candidates(
    frame: pd.DataFrame, groups: pd.Series | None
) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name and the ranks of each column that may give the time of its row."""
    for name, column in frame.items():
        if count_distinct(column, LOW_CARDINALITY) < LOW_CARDINALITY or matches_name(name, BIRTH):
            continue
        # With groups, "week" is relative to each patient. If unsorted, it may be a duration.
        is_step = is_numeric(column) and matches_name(name, TIME_STEP) and groups is None
        is_step = is_step and (column.is_monotonic_increasing or _is_evenly_spaced(column))
        if is_year(column) or is_step or is_date(column):
            yield from ((str(name), times) for times in list_time_rankings(column))


def _is_evenly_spaced(column: pd.Series) -> bool:
    counts = column.value_counts().sort_index()
    return counts.nunique() == 1 and bool(np.allclose(np.diff(counts.index, n=2), 0))


def _remove_sorting_effects(frame: pd.DataFrame, similarity: RowSimilarity) -> np.ndarray:
    """Return standardised residuals after regressing out the columns that the file is sorted by."""
    scores = subtract_group_means(similarity.scores, _label_sorted_runs(frame, similarity.target))
    scores[np.isnan(scores)] = 0
    signs = (np.sign(np.diff(column)) for column in scores.T)
    is_sorted = np.array([abs(s.sum()) > MIN_SORTED_FRACTION * np.abs(s).sum() for s in signs])
    sort_keys = scores[:, is_sorted & similarity.is_continuous]
    for block in iter_column_blocks(scores):
        view = scores[:, block]
        if sort_keys.size:
            view -= sort_keys @ np.linalg.lstsq(sort_keys, view)[0]
        view /= view.std(axis=0).clip(min=1e-6)
    return scores


def _label_sorted_runs(frame: pd.DataFrame, target: pd.Series) -> np.ndarray:
    """Label the runs of lines that are constant in every sorted low-cardinality column."""
    is_run_start = np.zeros(len(frame), bool)
    for column in (target, *(column for _, column in frame.items())):
        if (distinct_count := count_distinct(column, LOW_CARDINALITY + 1)) <= LOW_CARDINALITY:
            is_change = np.diff(pd.factorize(column.to_numpy())[0], prepend=0) != 0
            if is_change.sum() < distinct_count:
                is_run_start |= is_change
    return np.cumsum(is_run_start)


def _compute_autocorrelations(
    times: pd.Series, groups: pd.Series | None, scores: np.ndarray
) -> np.ndarray:
    """Compute each column's correlation between rows at successive times, or 0 if insignificant.

    Pairs of rows from one group are excluded, since no split separates them.
    """
    has_time = times.notna().to_numpy()
    if has_time.sum() < LOW_CARDINALITY:
        return np.zeros(scores.shape[1])
    time = pd.factorize(times[has_time], sort=True)[0]
    # Each term is a sign, a membership matrix, and a mask of the sets that the next one succeeds.
    terms = [(1, build_membership_matrix(time), np.ones(time.max(), bool))]
    if groups is not None:
        group_time = pd.factorize(groups[has_time])[0] * (time.max() + 2) + time
        unique, codes = np.unique(group_time, return_inverse=True)
        terms.append((-1, build_membership_matrix(codes), np.diff(unique) == 1))

    def sum_pair_products(values: np.ndarray) -> np.ndarray:
        totals = np.zeros(values.shape[1])
        for sign, membership, has_successor in terms:
            sums = membership @ values
            totals += sign * (has_successor @ (sums[:-1] * sums[1:]))
        return totals

    blocks = (scores[:, block][has_time] for block in iter_column_blocks(scores))
    filled = (np.where(np.isnan(block), 0, block) for block in blocks)
    products = np.concatenate([sum_pair_products(block - block.mean(axis=0)) for block in filled])
    n_pairs = max(sum_pair_products(np.ones((len(time), 1)))[0], 1)
    correlations = products / n_pairs
    is_significant = correlations * np.sqrt(n_pairs) > -ndtri(SIGNIFICANCE_LEVEL)
    return np.where(is_significant, correlations.clip(max=1), 0)
