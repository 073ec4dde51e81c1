"""Forward-chaining (expanding-window) cross-validation for rows ordered in time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from fsrepro.splitters.covering import Split, encode_groups

# Fraction of the rows that precede the first test period. A heuristic: a model fitted on much less
# would underestimate the performance of the model fitted on all rows.
INITIAL_TRAINING_FRACTION = 0.5


class ForwardKFold(BaseCrossValidator):
    """Forward-chaining cross-validation over successive periods of the later half of the rows.

    Each fold trains on all earlier rows. Unlike `TimeSeriesSplit`, it accepts rows in any order,
    never separates rows with equal times, and never puts a group on both sides of a split. Of the
    groups with rows both before and within a period, half are used only for training and half only
    for testing.

    Parameters
    ----------
    max_splits : int, default=5
        There are fewer folds if times are tied, or if a period must grow to contain every class.
    times : Series, optional
        The time of each row, aligned on the index of `X`, so that one splitter serves any subset
        of the rows. By default the rows are assumed to be in chronological order.
    stratify : bool, default=False
        Whether both sides of each split must contain every class.

    Examples
    --------
    >>> X = pd.DataFrame({"year": [2024, 2021, 2023, 2022, 2021, 2023, 2022, 2024]})
    >>> [test.tolist() for _, test in ForwardKFold(2, times=X["year"]).split(X)]
    [[2, 5], [0, 7]]
    """

    __metadata_request__split = {"groups": True}

    def __init__(
        self, max_splits: int = 5, *, times: pd.Series | None = None, stratify: bool = False
    ):
        self.max_splits = max_splits
        self.times = times
        self.stratify = stratify

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Return the training and test indices of each fold, in chronological order.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A DataFrame, if `times` is set.
        y : array-like of shape (n_samples,), optional
            Required if `stratify` is True.
        groups : array-like of shape (n_samples,), optional

        Returns
        -------
        iterator of (ndarray, ndarray)

        Raises
        ------
        ValueError
            If `times` cannot be aligned with `X`, or fewer than 2 folds are possible.
        """
        ranks = self._rank_times(X)
        n_rows = len(ranks)
        group_codes = encode_groups(groups, n_rows)
        class_codes = pd.factorize(np.asarray(y))[0] if self.stratify else np.zeros(n_rows, int)

        def has_enough_rows(rows: np.ndarray) -> bool:
            return len(rows) > 1 and len(np.unique(class_codes[rows])) == class_codes.max() + 1

        fractions = np.linspace(INITIAL_TRAINING_FRACTION, 1, self.max_splits + 1)
        rows_before = np.append(0, np.cumsum(np.bincount(ranks)))
        start, *ends = np.unique(np.abs(rows_before - fractions[:, None] * n_rows).argmin(axis=1))
        folds: list[Split] = []
        for end in ends:
            in_period = (start <= ranks) & (ranks < end)
            train, test = _separate_groups(ranks < start, in_period, group_codes, len(folds))
            if not has_enough_rows(train):
                start = end
            elif has_enough_rows(test):
                folds.append((train, test))
                start = end
        if len(folds) < 2:
            requirement = "every class" if self.stratify else "at least 2 rows"
            raise ValueError(
                f"Cannot make 2 folds in time order from {n_rows:,} rows with "
                f"{ranks.max() + 1:,} distinct times: the first half of the rows and 2 later "
                f"test periods must each contain {requirement}."
            )
        return iter(folds)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As in `split`.

        Returns
        -------
        int
            `max_splits` if `X` is None.
        """
        return self.max_splits if X is None else len(list(self.split(X, y, groups)))

    def _rank_times(self, X: Any) -> np.ndarray:
        """Return the dense rank of each row's time, from 0."""
        if self.times is None:
            return np.arange(np.shape(X)[0])
        if not isinstance(X, pd.DataFrame) or not self.times.index.is_unique:
            raise ValueError("times must have a unique index, and requires X to be a DataFrame.")
        ranks = pd.factorize(self.times.reindex(X.index), sort=True)[0]
        if ranks.min() < 0:
            raise ValueError(f"times has no value for the row {X.index[ranks.argmin()]}.")
        return ranks


def _separate_groups(
    is_train: np.ndarray, is_test: np.ndarray, group_codes: np.ndarray, fold_index: int
) -> Split:
    """Assign each group that is in both masks to one side, alternating with `fold_index`."""
    shared = np.intersect1d(group_codes[is_train], group_codes[is_test])
    test_groups, train_groups = shared[fold_index % 2 :: 2], shared[1 - fold_index % 2 :: 2]
    return (
        np.flatnonzero(is_train & ~np.isin(group_codes, test_groups)),
        np.flatnonzero(is_test & ~np.isin(group_codes, train_groups)),
    )
