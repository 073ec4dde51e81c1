import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.splitters.forward import ForwardKFold


@given(st.integers(0, 999), st.integers(12, 400), st.sampled_from([None, 20, 100]))
def test_forward_kfold_trains_on_past_and_keeps_groups_disjoint(seed, n_dates, n_groups):
    rng = np.random.default_rng(seed)
    times = pd.Series(rng.integers(n_dates, size=400), index=rng.permutation(400))
    X = times.iloc[100:].to_frame()
    y, time = rng.random(300) < 0.3, X[0].to_numpy()
    groups = n_groups and rng.integers(n_groups, size=300)
    folds = list(ForwardKFold(times=times, stratify=True).split(X, y, groups))
    assert 2 <= len(folds) <= 5
    for train, test in folds:
        assert time[train].max() < time[test].min()
        assert set(y[train]) == set(y[test]) == {False, True}
        assert groups is None or set(groups[train]).isdisjoint(groups[test])
    test_rows = np.concatenate([test for _, test in folds])
    assert len(set(test_rows)) == len(test_rows)


def test_forward_kfold_defaults_to_row_order():
    folds = ForwardKFold(2).split(np.zeros((8, 1)))
    assert [(len(train), list(test)) for train, test in folds] == [(4, [4, 5]), (6, [6, 7])]


def test_forward_kfold_rejects_class_absent_from_later_periods():
    with pytest.raises(ValueError, match="every class"):
        ForwardKFold(stratify=True).split(np.zeros((40, 1)), np.arange(40) < 10)
