import numpy as np
import pytest

from fsrepro.search.guided import run_guided_search
from fsrepro.subsets import SearchSpace, SubsetEvaluator

WEIGHTS = np.random.default_rng(0).normal(size=30)


def run_search(space, budget, seed):
    scored = []
    evaluator = SubsetEvaluator(lambda masks: scored.extend(masks.copy()) or masks @ WEIGHTS, space)
    run_guided_search(evaluator, np.random.default_rng(seed), budget)
    return evaluator.front.best.score, np.array(scored)


@pytest.mark.parametrize("seed", range(3))
def test_guided_search_regret_is_far_below_random_search(seed):
    space, optimum = SearchSpace(30), WEIGHTS[WEIGHTS > 0].sum()
    random_best = (space.random(400, np.random.default_rng(seed)) @ WEIGHTS).max()
    assert optimum - run_search(space, 400, seed)[0] < (optimum - random_best) / 4


def test_guided_search_spends_budget_on_distinct_allowed_subsets():
    costs = np.arange(1.0, 31)
    limits = {"min_features": 4, "max_features": 8, "costs": costs, "max_cost": 70}
    _, scored = run_search(SearchSpace(30, keep=[5], feature_groups=[[1, 2]], **limits), 200, 0)
    assert len(scored) == len(np.unique(scored, axis=0)) == 200
    assert scored[:, 5].all() and (scored[:, 1] == scored[:, 2]).all()
    assert set(scored.sum(axis=1)) <= {4, 5, 6, 7, 8} and (scored @ costs).max() <= 70
