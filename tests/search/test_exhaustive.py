from itertools import product

import numpy as np
import pytest

from fsrepro.search import exhaustive
from fsrepro.subsets import SearchSpace, SubsetEvaluator


@pytest.mark.parametrize("seed", range(30))
def test_enumeration_under_max_cost_is_complete_ordered_and_counted(seed, monkeypatch):
    monkeypatch.setattr(exhaustive, "CELLS_PER_BATCH", 50)
    rng, scored = np.random.default_rng(seed), []
    costs = rng.integers(0, 9, 10) / 10
    space = SearchSpace(
        10,
        min_features=seed % 3 + 1,
        max_features=int(rng.integers(4, 11)),
        keep=[4] * (seed % 2),
        feature_groups=[[0, 7, 8]],
        costs=costs,
        max_cost=costs[2:5].sum() + rng.integers(0, 15) / 10,
    )
    evaluator = SubsetEvaluator(lambda masks: scored.extend(masks) or np.zeros(len(masks)), space)
    exhaustive.enumerate_subsets(evaluator, None, None)
    all_choices = np.array(sorted(product([True, False], repeat=space.n_units), key=sum))
    np.testing.assert_array_equal(
        scored, space.to_masks(all_choices[space.is_allowed(all_choices)])
    )
    assert space.count_subsets() == len(scored)
