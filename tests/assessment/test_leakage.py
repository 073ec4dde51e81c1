"""Duplicated rows, temporal neighbours and small folds must not bias a held-out estimate."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LassoCV, LinearRegression, Ridge
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier

from fsrepro import BestSubsetSelector, assess


@pytest.mark.parametrize("outer", [None, StratifiedKFold(5, shuffle=True, random_state=0)])
@pytest.mark.parametrize("inner", [3, KFold(3, shuffle=True)])
def test_assess_keeps_duplicated_rows_in_one_fold(inner, outer):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(100), 3))
    X, y = rng.normal(size=(100, 4))[rows], (np.arange(100) % 2)[rows]
    result = assess(BestSubsetSelector(KNeighborsClassifier(1), cv=inner), X, y, cv=outer)
    assert result.interval[0] < 0.5 < result.interval[1] < 0.75
    assert all(set(rows[train]).isdisjoint(rows[test]) for train, test in result.splits)
    assert "copies" in repr(result)


def make_random_walks(seed):
    series = np.random.default_rng(seed).normal(size=(300, 6)).cumsum(axis=0)
    return series[:, 1:], series[:, 0]


@pytest.mark.parametrize("cv", [None, 4])
@pytest.mark.parametrize(
    "method",
    [
        BestSubsetSelector(Ridge(), cv=TimeSeriesSplit(3, gap=2)),
        LassoCV(cv=TimeSeriesSplit(3, gap=2)),
    ],
)
def test_assess_outer_folds_inherit_forward_chaining(method, cv):
    result = assess(method, *make_random_walks(0), cv=cv)
    assert len(result.splits) == (cv or 3) and result.score < 0
    assert all(train.max() + 2 < test.min() for train, test in result.splits)


def test_assess_outer_folds_are_contiguous_for_unshuffled_inner_cv():
    result = assess(BestSubsetSelector(Ridge(), cv=KFold(3)), *make_random_walks(1))
    assert [np.ptp(test) + 1 for _, test in result.splits] == [30] * 10


def make_lognormal_data(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, np.exp(0.5 * X[:, 0] + 0.5 * rng.normal(size=n_rows))


@pytest.mark.parametrize(
    ("scoring", "reference_metric"),
    [(None, r2_score), ("neg_root_mean_squared_error", lambda *a: -root_mean_squared_error(*a))],
)
@pytest.mark.parametrize("cv", [None, LeaveOneOut()])
def test_assess_pools_metrics_that_are_biased_on_small_folds(scoring, reference_metric, cv):
    X, y = make_lognormal_data(40, 0)
    result = assess(BestSubsetSelector(Ridge(), cv=2, scoring=scoring), X, y, cv=cv)
    assert result.score == pytest.approx(reference_metric(y, result.predictions["prediction"]))
    assert result.interval[0] < result.score < result.interval[1]


def test_assess_pooled_r2_is_unbiased_for_new_rows():
    new_data, errors, fold_mean_errors, is_covered = make_lognormal_data(20_000, 99), [], [], []
    for seed in range(30):
        result = assess(LinearRegression(), *make_lognormal_data(120, seed))
        truth = result.model.score(*new_data)
        errors.append(result.score - truth)
        fold_mean_errors.append(result.folds["score"].mean() - truth)
        is_covered.append(result.interval[0] <= truth <= result.interval[1])
    assert np.mean(fold_mean_errors) < -0.1 and abs(np.mean(errors)) < 0.03
    assert np.mean(is_covered) >= 0.9


def test_assess_preserves_integer_column_labels():
    X, y = make_lognormal_data(40, 0)
    table = pd.DataFrame(np.c_[X[:, 1], X[:, 0]], columns=[1, 2], index=np.arange(40)[::-1] * 10)
    result = assess(BestSubsetSelector(Ridge(), cv=2, max_features=1), table, y)
    assert result.selected == [2] and result.frequencies.index.tolist() == [2, 1]
    assert set(result.folds["features"]) == {(2,)}
    assert result.predictions.index.equals(table.index)
