"""Intraclass correlations of a table's columns, on which the checks for dependent rows rely."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from fsrepro.tables.column_types import LOW_CARDINALITY, count_distinct, is_numeric
lazy from fsrepro.splitters.copies import group_copies

# All are heuristics.
SIGNIFICANCE_LEVEL = 1e-4  # strict, because a wide table undergoes many tests
LEAKAGE_ICC = 0.2  # the intraclass correlation from which replicates noticeably inflate a score
MAX_SAMPLED_COLUMNS = 200  # evenly spaced columns represent a wider table
MAX_INDICATORS = 3  # the most frequent levels represent a text column
BLOCK_CELLS = 1_000_000  # cells processed at once, which bounds the temporary memory
# Half the von Neumann ratio (mean squared successive difference over variance) is 1 for values in
# random order, and near 0 for a smooth trend.
MIN_UNORDERED_RATIO = 0.5


class GroupStatistics(NamedTuple):
    """One-way ANOVA results for each column of `RowSimilarity.scores`.

    `icc` is the intraclass correlation ICC(1), or 0 if it is not significant. `is_unordered` means
    that adjacent groups are no more similar than distant ones, as for nominal labels.
    """

    icc: np.ndarray
    is_unordered: np.ndarray


class RowSimilarity:
    """A table as standardised ranks and indicators, which are robust to outliers and units.

    Exact copies of a row are NaN in `scores`: they are kept together in any case, and would make
    every column look like a group key.
    """

    def __init__(self, features: pd.DataFrame, target: pd.Series) -> None:
        self.target = target
        sampled = features.iloc[:, :: features.shape[1] // MAX_SAMPLED_COLUMNS + 1]
        columns = [target, *(column for _, column in sampled.items())]
        blocks = [_standardize_column(column) for column in columns]
        widths = [block.shape[1] for block in blocks]
        self.scores = self.scores_with_copies = np.vstack([block.T for block in blocks]).T
        del blocks
        has_duplicates = sampled.shape[1] and _has_duplicate_rows(sampled)
        if has_duplicates and (copies := group_copies(features, target)) is not None:
            self.scores = self.scores.copy(order="F")
            self.scores[pd.Index(copies).duplicated()] = np.nan
        self.names = np.repeat([str(column.name) for column in columns], widths)
        self.is_target = self.names == target.name
        is_continuous = [
            is_numeric(column) and count_distinct(column, LOW_CARDINALITY + 1) > LOW_CARDINALITY
            for column in columns
        ]
        self.is_continuous = np.repeat(is_continuous, widths)

    @cached_property
    def n_classes(self) -> int:
        return 0 if is_numeric(self.target) else self.target.nunique()

    def analyze_groups(self, labels: Any, *, with_copies: bool = False) -> GroupStatistics:
        """Run a one-way ANOVA of each column on the groups that `labels` define."""
        return self._run_anova(self.scores_with_copies if with_copies else self.scores, labels)

    def compute_icc(self, residuals: np.ndarray, labels: Any) -> np.ndarray:
        """Compute the ICC(1) of each column of the target's `residuals`, or 0 if insignificant."""
        return self._run_anova(residuals, labels).icc

    def can_leak_target(self, labels: Any) -> bool:
        """Return whether a model could identify these groups and memorise their targets."""
        if self.analyze_groups(labels).icc[self.is_target].max() <= LEAKAGE_ICC:
            return False
        # Similarity that the classes explain is signal, not leakage.
        classes = self.target.to_numpy() if self.n_classes else np.zeros(len(self.target))
        residuals = subtract_group_means(self.scores, pd.factorize(classes)[0])
        return bool((self._run_anova(residuals, labels).icc[~self.is_target] > LEAKAGE_ICC).any())

    def _run_anova(self, scores: np.ndarray, labels: Any) -> GroupStatistics:
        codes = pd.factorize(labels, sort=True)[0]
        rows = codes >= 0
        membership = build_membership_matrix(codes[rows])
        match_probability = self._match_probability[: scores.shape[1]]  # the target comes first
        results = [
            _run_block_anova(scores[:, block][rows], membership, match_probability[block])
            for block in iter_column_blocks(scores)
        ]
        return GroupStatistics(*map(np.concatenate, zip(*results, strict=True)))

    @cached_property
    def _match_probability(self) -> np.ndarray:
        """For each column, the probability that two random rows have the same value."""
        counts = (np.unique(c[~np.isnan(c)], return_counts=True)[1] for c in self.scores.T)
        return np.array([((count / count.sum()) ** 2).sum() for count in counts])


def _run_block_anova(
    scores: np.ndarray, membership: Any, match_probability: np.ndarray
) -> GroupStatistics:
    """Estimate ICC(1) from the mean squares between and within groups of unequal sizes."""
    present = ~np.isnan(scores)
    filled = np.where(present, scores, 0)
    sizes, sums = membership @ present.astype(float), membership @ filled
    n_rows, n_groups = sizes.sum(axis=0), (sizes > 0).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = sums / sizes
        explained = np.nansum(sums * means, axis=0)
        between = (explained - sums.sum(axis=0) ** 2 / n_rows) / (n_groups - 1)
        within = ((filled**2).sum(axis=0) - explained).clip(0) / (n_rows - n_groups)
        effective_size = (n_rows - (sizes**2).sum(axis=0) / n_rows) / (n_groups - 1)
        icc = (between - within) / (between + (effective_size - 1) * within)
        p_values = fdtrc(n_groups - 1, n_rows - n_groups, between / within)
        # A few repeated rows can match by chance on a column that is mostly one value.
        p_values = np.maximum(p_values, match_probability ** (n_rows - n_groups))
        is_significant = (p_values < SIGNIFICANCE_LEVEL) & (between > 1e-9)
        # Weighted, so that the sampling noise in the means of small groups is not roughness.
        weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        squared_steps = np.nansum(weights * np.diff(means, axis=0) ** 2, axis=0)
        roughness = (squared_steps / (weights > 0).sum(axis=0) - within) / (between - within)
    return GroupStatistics(np.where(is_significant, icc, 0), roughness > MIN_UNORDERED_RATIO)


def iter_column_blocks(scores: np.ndarray) -> Iterator[slice]:
    """Yield slices of columns that each cover about BLOCK_CELLS cells."""
    width = max(1, BLOCK_CELLS // len(scores))
    return (slice(start, start + width) for start in range(0, scores.shape[1], width))


def subtract_group_means(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Subtract from each score the mean of the rows that have the same code."""
    membership, residuals = build_membership_matrix(codes), np.empty_like(scores)
    for block in iter_column_blocks(scores):
        values = scores[:, block]
        present = ~np.isnan(values)
        sums, sizes = membership @ np.where(present, values, 0), membership @ present.astype(float)
        residuals[:, block] = values - (sums / sizes.clip(1))[codes]
    return residuals


def build_membership_matrix(codes: np.ndarray) -> Any:
    """Build the sparse (n_groups, n_rows) indicator matrix, which sums the rows of each code."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _has_duplicate_rows(frame: pd.DataFrame) -> bool:
    # A few columns usually distinguish all the rows, so refine the partition column by column.
    rows, codes = np.arange(len(frame)), np.zeros(len(frame), np.int64)
    for _, column in frame.items():
        column_codes = pd.factorize(column.to_numpy()[rows], use_na_sentinel=False)[0]
        codes = pd.factorize(codes * len(frame) + column_codes)[0]
        is_repeated = np.bincount(codes)[codes] > 1
        if not is_repeated.any():
            return False
        rows, codes = rows[is_repeated], codes[is_repeated]
    return True


def _standardize_column(column: pd.Series) -> np.ndarray:
    """Return z-scores of the midranks of numbers, or of the indicators of frequent levels."""
    if is_numeric(column):
        codes, unique = pd.factorize(column.to_numpy())
        counts, order = np.bincount(codes[codes >= 0]), np.argsort(unique)
        ranks = np.full(len(unique) + 1, np.nan)
        ranks[order] = np.cumsum(counts[order]) - (counts[order] - 1) / 2
        values = ranks[codes, None]
    else:
        codes = pd.factorize(column)[0]
        counts = np.bincount(codes[codes >= 0])
        levels = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MAX_INDICATORS]
        values = np.where(codes[:, None] < 0, np.nan, codes[:, None] == levels)
    if not len(present := values[codes >= 0]):
        return values
    std = present.std(axis=0)
    return (values - present.mean(axis=0)) / np.where(std > 0, std, 1)
