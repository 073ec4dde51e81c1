import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.assessment import CoveringKFold


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 2)), max_size=80), st.integers(0, 9))
def test_covering_kfold_keeps_groups_disjoint_and_covers_every_class(rows, seed):
    groups, y = np.array([*itertools.product([30, 31], range(3)), *rows]).T
    X = np.zeros((len(y), 1))
    folds = list(CoveringKFold(random_state=seed).split(X, y, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in folds:
        assert set(groups[train]).isdisjoint(groups[test])
        assert set(y[test]) == {0, 1, 2}
