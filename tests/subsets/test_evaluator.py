import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.subsets import Budget, SearchSpace, SearchStopped, SubsetEvaluator, cache, history


def test_evaluator_scores_each_subset_once_within_budget():
    scored = []
    evaluator = SubsetEvaluator(
        lambda m: scored.extend(m) or m.sum(axis=1), SearchSpace(300), Budget(5)
    )
    choices = np.eye(300, dtype=bool)[[299, 1, 299, 2]]
    assert evaluator(choices).tolist() == [1, 1, 1, 1]
    with pytest.raises(SearchStopped, match="max_evaluations"):
        evaluator(np.eye(300, dtype=bool))
    assert len(scored) == evaluator.n_evaluations == 5


@given(st.integers(0, 10**6))
def test_pareto_front_contains_exactly_the_non_dominated_subsets(seed):
    rng = np.random.default_rng(seed)
    costs, weights = rng.integers(0, 3, 6) * 1.0, rng.integers(0, 3, 6)
    space = SearchSpace(6, costs=costs)
    choices = space.random(40, rng)
    evaluator = SubsetEvaluator(lambda m: m @ weights % 4 * 0.1, space)
    for batch in np.array_split(choices, rng.integers(1, 9)):
        evaluator(batch)
    ranked = sorted(
        {(-(m @ weights % 4), m @ costs, m.sum(), tuple(m.nonzero()[0])) for m in choices}
    )
    expected = {
        row[3]
        for i, row in enumerate(ranked)
        if not any(other[2] == row[2] and other[1] <= row[1] for other in ranked[:i])
    }
    assert {entry.features for entry in evaluator.front} == expected
    assert evaluator.front.best.features == ranked[0][3]


def test_cache_and_history_are_bounded_and_keep_best_subset(monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_SIZE", 100)
    monkeypatch.setattr(history, "MAX_BYTES", 2000)
    rng, weights = np.random.default_rng(0), np.arange(20.0)
    evaluator = SubsetEvaluator(lambda masks: masks @ weights, SearchSpace(20))
    best = max(evaluator(evaluator.space.random(50, rng)).max() for _ in range(100))
    assert len(evaluator._cache.scores) <= 150 and evaluator.record.history.n_rows < 400
    assert evaluator.front.best.score == evaluator.record.history.to_arrays()[1].max() == best
