import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.subsets import SearchSpace


@given(st.integers(0, 10**6))
def test_search_space_matches_brute_force_constraint_check(seed):
    rng = np.random.default_rng(seed)
    min_size, max_size = np.sort(rng.integers(1, 8, 2))
    keep, group = rng.permutation(7)[: rng.integers(3)], rng.permutation(7)[: rng.integers(1, 5)]
    cents, budget = rng.integers(0, 6, 7) * 10, rng.integers(0, 20) * 10
    masks = np.array(list(itertools.product([False, True], repeat=7)))
    allowed = {
        tuple(mask)
        for mask in masks
        if min_size <= mask.sum() <= max_size
        and mask[keep].all()
        and len(set(mask[group])) == 1
        and mask @ cents <= budget
    }
    try:
        space = SearchSpace(
            7,
            min_features=min_size,
            max_features=max_size,
            keep=keep,
            feature_groups=[group],
            costs=cents / 100,
            max_cost=budget / 100,
        )
    except ValueError:
        assert not allowed
        return
    choices = np.array(list(itertools.product([False, True], repeat=space.n_units)), bool)
    assert set(map(tuple, space.to_masks(choices[space.is_allowed(choices)]))) == allowed
    assert set(map(tuple, space.to_masks(space.repair(choices, rng)))) == allowed
    assert space.count_subsets() >= len(allowed)


def test_count_subsets_is_exact_without_costs():
    assert SearchSpace(76).count_subsets() == 2**76 - 1
    assert SearchSpace(200, max_features=2).count_subsets() == 200 + 19_900
    assert SearchSpace(4, keep=[0], feature_groups=[[1, 2]], max_features=3).count_subsets() == 3
