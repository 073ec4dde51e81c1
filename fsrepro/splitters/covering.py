"""Grouped k-fold cross-validation in which every fold contains every class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

Split = tuple[np.ndarray, np.ndarray]
"""The indices of a fold's training rows and of its test rows."""


class CoveringKFold(BaseCrossValidator):
    """Shuffled, grouped k-fold with the largest k at which every fold contains every class.

    `StratifiedGroupKFold` can omit a rare class from a fold, on which sensitivity and balanced
    accuracy are then undefined. Here groups are assigned round-robin, rarest class first.

    Parameters
    ----------
    max_splits : int, default=10
        The upper bound on k.
    stratify : bool, default=True
        False for regression.
    random_state : int, default=0
    """

    __metadata_request__split = {"groups": True}

    def __init__(self, max_splits: int = 10, *, stratify: bool = True, random_state: int = 0):
        self.max_splits = max_splits
        self.stratify = stratify
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Generate the training and test indices of each fold.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), optional
            Required if `stratify` is True.
        groups : array-like of shape (n_samples,), optional

        Yields
        ------
        train, test : ndarray

        Raises
        ------
        ValueError
            If 2 folds cannot each contain every class.
        """
        fold_indices = self._assign_folds(X, y, groups)
        for fold in range(fold_indices.max() + 1):
            yield np.flatnonzero(fold_indices != fold), np.flatnonzero(fold_indices == fold)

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
        return self.max_splits if X is None else int(self._assign_folds(X, y, groups).max()) + 1

    def _assign_folds(self, X: Any, y: Any, groups: Any) -> np.ndarray:
        """Return the index of each row's test fold."""
        n_rows = np.shape(X)[0]
        group_codes = encode_groups(groups, n_rows)
        class_codes = pd.factorize(np.asarray(y))[0] if self.stratify else np.zeros(n_rows, int)
        has_class = np.zeros((group_codes.max() + 1, class_codes.max() + 1), dtype=bool)
        has_class[group_codes, class_codes] = True
        has_class = has_class[:, np.argsort(has_class.sum(axis=0), kind="stable")]
        shuffled = np.random.default_rng(self.random_state).permutation(len(has_class))
        # Groups with the same classes are adjacent in this order, so round-robin spreads them.
        order = shuffled[np.lexsort(~has_class[shuffled].T[::-1])]
        for n_splits in range(min(self.max_splits, has_class[:, 0].sum()), 1, -1):
            if all(has_class[order[fold::n_splits]].any(axis=0).all() for fold in range(n_splits)):
                return (np.argsort(order) % n_splits)[group_codes]
        _, reason = count_minority_groups(y if self.stratify else None, groups, n_rows)
        raise ValueError(f"Cannot make 2 folds: {reason}.")


def encode_groups(groups: Any, n_rows: int) -> np.ndarray:
    """Encode group labels as integers from 0, in order of first appearance.

    Parameters
    ----------
    groups : array-like of shape (n_rows,) or None
        If None, each row is a separate group.
    n_rows : int

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    return np.arange(n_rows) if groups is None else pd.factorize(np.asarray(groups))[0]


def count_minority_groups(y: Any, groups: Any, n_rows: int) -> tuple[int, str]:
    """Count the groups of the class that occurs in the fewest groups.

    Parameters
    ----------
    y : array-like of shape (n_rows,) or None
        If None, all groups are counted.
    groups : array-like of shape (n_rows,) or None
        If None, each row is a separate group.
    n_rows : int

    Returns
    -------
    count : int
    description : str
        A clause for an error message, such as "class 'yes' has only 4 groups".
    """
    codes = pd.Series(encode_groups(groups, n_rows))
    if y is None:
        count, subject = codes.nunique(), "the table has"
    else:
        counts = codes.groupby(np.asarray(y)).nunique()
        count, subject = counts.min(), f"class {str(counts.idxmin())!r} has"
    unit = "row" if groups is None else "group"
    return int(count), f"{subject} only {count} {unit}{'' if count == 1 else 's'}"
