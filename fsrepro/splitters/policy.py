"""Resolve a ``cv`` argument to a list of folds that leak neither rows nor groups."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import model_selection

from fsrepro._utils.tasks import Task
from fsrepro._utils.validation import check_groups
from fsrepro.splitters.covering import CoveringKFold, Split, count_minority_groups, encode_groups

# The conventional number of cross-validation folds.
DEFAULT_FOLDS = 10
# Test rows in each default regression fold. A heuristic: a score on fewer rows has high variance.
MIN_TEST_ROWS = 10
# Passing one of these splitters implies that the order of the rows is irrelevant.
UNORDERED_SPLITTERS = (
    CoveringKFold,
    model_selection.GroupKFold,
    model_selection.GroupShuffleSplit,
    model_selection.LeaveOneGroupOut,
    model_selection.LeaveOneOut,
    model_selection.LeavePGroupsOut,
    model_selection.LeavePOut,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.ShuffleSplit,
    model_selection.StratifiedGroupKFold,
    model_selection.StratifiedShuffleSplit,
)


def list_splits(
    cv: Any,
    estimator: Any,
    X: Any,
    y: np.ndarray,
    groups: Any = None,
    seed: int | None = None,
    **split_params: Any,
) -> list[Split]:
    """Materialise the folds of `cv` once.

    Parameters
    ----------
    cv : int, splitter, iterable of splits or None
        With `groups`, an integer gives grouped folds.
    estimator : estimator
        Folds for a classifier are stratified.
    X, y, groups : array-like
    seed : int, optional
        Seeds a splitter whose `random_state` is None.
    **split_params
        Passed to the splitter's `split`.

    Returns
    -------
    list of Split

    Raises
    ------
    ValueError
        If `cv` yields no folds, or puts a group on both sides of a split.
    """
    stratify = Task.from_estimator(estimator, y).has_classes
    groups = check_groups(groups, X)
    codes = encode_groups(groups, len(y))
    if cv is None:
        max_folds = np.unique(y, return_counts=True)[1].min() if stratify else len(y) // 2
        cv = int(max(2, min(DEFAULT_FOLDS, max_folds, codes.max() + 1)))
    if groups is not None and is_fold_count(cv):
        cv = (model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold)(cv)
    splitter = model_selection.check_cv(cv, y, classifier=stratify)
    if not isinstance(random_state := getattr(splitter, "random_state", 0), int | np.integer):
        splitter = copy.deepcopy(splitter)
        if random_state is None:
            splitter.random_state = np.random.RandomState(seed)
    rows = np.arange(len(y))
    pairs = splitter.split(X, y, **({} if groups is None else {"groups": groups}), **split_params)
    splits = [(rows[train], rows[test]) for train, test in pairs]
    if not splits:
        raise ValueError("cv yielded no folds. A generator of folds is exhausted after one use.")
    if groups is not None and any(np.isin(codes[a], codes[b]).any() for a, b in splits):
        raise ValueError(
            "cv puts rows with the same value of groups on both sides of a split. Pass an integer, "
            "or a group-aware splitter such as StratifiedGroupKFold."
        )
    return splits


def make_shuffled_splits(
    n_folds: int, stratify: bool, y: np.ndarray, groups: Any, seed: int
) -> list[Split]:
    """Make shuffled, grouped folds.

    Parameters
    ----------
    n_folds : int
        There are fewer folds if there are fewer groups.
    stratify : bool
        Ignored if a class is too rare to occur in `n_folds` folds.
    y, groups : array-like
    seed : int

    Returns
    -------
    list of Split

    Raises
    ------
    ValueError
        If there is only one row or group.
    """
    for by_class in (True, False)[not stratify :]:
        splitter = CoveringKFold(n_folds, stratify=by_class, random_state=seed)
        with suppress(ValueError):
            if len(folds := list(splitter.split(y, y, groups))) == n_folds or not by_class:
                return folds
    raise ValueError("Cross-validation requires at least 2 rows or groups; got 1 sample.")


def make_outer_folds(
    cv: Any, estimator: Any, X: Any, y: Any, groups: Any, seed: int, inner_cv: Any = None
) -> list[Split]:
    """Make the outer folds of a nested cross-validation.

    Parameters
    ----------
    cv : int, splitter, iterable of splits or None
    estimator : estimator
        Folds for a classifier are stratified.
    X, y, groups : array-like
    seed : int
    inner_cv : splitter, optional
        If it preserves row order, and `cv` is an integer or None, the folds are of its type.

    Returns
    -------
    list of Split

    Raises
    ------
    ValueError
        If `cv` gives fewer than 2 folds, more than the data allow, or folds that leak.
    """
    y = np.asarray(y)
    if cv is None or is_fold_count(cv):
        if cv is not None and cv < 2:
            raise ValueError(f"cv must specify at least 2 folds; got {cv}.")
        stratify = Task.from_estimator(estimator, y).has_classes
        max_folds = (
            count_minority_groups(y, groups, len(y))[0] if stratify else len(y) // MIN_TEST_ROWS
        )
        default_folds = int(np.clip(max_folds, 2, DEFAULT_FOLDS))
        if not preserves_row_order(inner_cv):
            splitter = CoveringKFold(int(cv or default_folds), stratify=stratify, random_state=seed)
            folds = list(splitter.split(X, y, groups))
            if cv is not None and len(folds) < cv:
                _, reason = count_minority_groups(y if stratify else None, groups, len(y))
                raise ValueError(f"Cannot make {cv} folds: {reason}. Use at most {len(folds)}.")
            return folds
        cv = _resize_splitter(inner_cv, cv, default_folds)
    folds = list_splits(cv, estimator, X, y, groups, seed)
    if len(folds) < 2:
        raise ValueError("cv must yield at least 2 outer folds for a confidence interval; got 1.")
    if any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("cv puts a row on both sides of a split.")
    return folds


def is_forward_chaining(folds: list[Split]) -> bool:
    """Return whether later folds train on earlier folds' test rows, and not the reverse.

    Parameters
    ----------
    folds : list of Split

    Returns
    -------
    bool
    """
    test_rows = np.concatenate([test for _, test in folds])
    (first_train, _), (last_train, _) = folds[0], folds[-1]
    return not np.isin(first_train, test_rows).any() and bool(np.isin(last_train, test_rows).any())


def is_fold_count(cv: Any) -> bool:
    """Return whether `cv` is an integer number of folds.

    Parameters
    ----------
    cv : object

    Returns
    -------
    bool
    """
    return isinstance(cv, int | np.integer)


def preserves_row_order(cv: Any) -> bool:
    """Return whether `cv` is a splitter for which row order may matter, as in a time series.

    Parameters
    ----------
    cv : object

    Returns
    -------
    bool
    """
    is_splitter = hasattr(cv, "get_n_splits")
    return is_splitter and type(cv) not in UNORDERED_SPLITTERS and not getattr(cv, "shuffle", False)


def _resize_splitter(splitter: Any, n_folds: int | None, default_folds: int) -> Any:
    """Return a splitter of the same type as `splitter`, with `n_folds` folds if that is set."""
    if type(splitter) in (model_selection.KFold, model_selection.StratifiedKFold):
        return type(splitter)(n_folds or default_folds)
    if n_folds is None:
        return splitter
    if not hasattr(splitter, "n_splits"):
        raise ValueError(
            f"cv={n_folds} requires outer folds of the inner splitter's type, but "
            f"{type(splitter).__name__} has no n_splits attribute. Pass a splitter as cv."
        )
    splitter = copy.copy(splitter)
    splitter.n_splits = n_folds
    return splitter
