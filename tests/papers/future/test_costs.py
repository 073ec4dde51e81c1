import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsrepro.papers.future import experiments
from fsrepro.papers.future.fronts import compute_excess_costs, compute_pareto_front, is_on_front
from fsrepro.papers.future.heuristic import compute_diagnostic_heuristic

VALUE, COST = pd.Series({"b": 6.0, "a": 2.0}), pd.Series({"a": 1.0, "b": 2.0})


def test_diagnostic_heuristic_aligns_features_by_name():
    assert compute_diagnostic_heuristic(VALUE, COST).to_dict() == {"a": 2, "b": 3}
    assert compute_diagnostic_heuristic(VALUE, COST, pd.Series({"b": 4})).to_dict() == {
        "a": 2,
        "b": 1,
    }


@pytest.mark.parametrize(
    ("cost", "risk", "message"),
    [
        (COST[["a"]], None, r"lack .*\['b'\]"),
        (COST, pd.Series({"c": 1}), r"\['c'\]"),
        (COST, pd.Series({"a": -1}), "^risk must"),
        (COST * np.nan, None, "^cost must"),
        (COST - 1, None, r"zero for \['a'\]"),
    ],
)
def test_diagnostic_heuristic_rejects_invalid_input(cost, risk, message):
    with pytest.raises(ValueError, match=message):
        compute_diagnostic_heuristic(VALUE, cost, risk)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 6)), min_size=1, max_size=12))
def test_pareto_front_contains_exactly_the_non_dominated_points(points):
    front = compute_pareto_front(pd.DataFrame(points, columns=["cost", "score"], dtype=float))
    expected = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)
    }
    assert list(front.itertuples(index=False, name=None)) == sorted(expected)


def test_excess_costs_use_the_front_of_each_dataset():
    fronts = pd.DataFrame({"dataset": list("aab"), "cost": [2, 9, 1], "score": [0.7, 0.9, 1.0]})
    runs = pd.DataFrame({"dataset": "a", "cost": [2, 12, 2], "score": [0.7, 0.8, 0.6]})
    assert compute_excess_costs(runs, fronts) == [0, 3, 0]
    assert is_on_front(runs, fronts).tolist() == [True, False, False]


def test_cost_runs_stay_within_exact_front_and_beta_lowers_evaluated_cost():
    front = experiments.future_cost_fronts("heart", 0).assign(dataset="heart")
    runs = pd.DataFrame(
        experiments.future_cost_runs("heart", seed, beta=beta) | {"dataset": "heart", "beta": beta}
        for seed in range(3)
        for beta in (0, 4)
    )
    assert all(excess > -1e-6 for excess in compute_excess_costs(runs, front))
    assert runs.groupby("beta")["mean_cost_tried"].mean().diff().iloc[-1] < 0


def test_cost_experiments_reject_invalid_settings():
    with pytest.raises(ValueError, match="'wpbc' has no feature costs"):
        experiments.future_cost_runs("wpbc", 0)
    with pytest.raises(ValueError, match="heuristic.*'price'"):
        experiments.future_heuristic_runs("heart", 0, heuristic="price")
