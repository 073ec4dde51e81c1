"""The ant colony with real feature costs.

Naive Bayes replaces the network, since an exact Pareto front requires scoring every subset.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from fsrepro.datasets import DOWNLOADED, Dataset, load
from fsrepro.papers.aco import protocol as aco
from fsrepro.papers.controls.trials import build_aco_trial, split_aco_rows
from fsrepro.papers.future.fronts import compute_pareto_front
from fsrepro.papers.future.heuristic import compute_diagnostic_heuristic
from fsrepro.papers.study import experiment
from fsrepro.selectors import AntColonySelector, ExhaustiveSelector

HEURISTICS = ("none", "cost", "value", "value and cost", "value, cost and risk")
# Feature limit for an exact Pareto front. It admits thyroid_ann, which has two million subsets.
MAX_FRONT_FEATURES = 21


def _uses_bundled_dataset(run: dict[str, Any]) -> bool:
    return run["dataset"] not in DOWNLOADED


def _load_with_costs(dataset: str) -> tuple[Dataset, pd.Series]:
    data = load(dataset)
    if data.costs is None:
        raise ValueError(f"dataset {dataset!r} has no feature costs.")
    return data, data.costs


def _fit_on_fixed_split(
    dataset: str, make_selector: Any, seed: int, **settings: Any
) -> tuple[Any, Any]:
    """Fit a selector on the split of seed 0, so that all runs share one exact Pareto front."""
    data, costs = _load_with_costs(dataset)
    trial = build_aco_trial(aco.split_dataset(data, 0), np.empty(0, int), seed, "naive Bayes")
    return trial.fit_selector(make_selector, costs=costs.to_numpy(), **settings), costs


@experiment(cheap=lambda run: run["dataset"] == "heart")
def future_cost_fronts(dataset: str, seed: int) -> pd.DataFrame:
    """Compute the exact Pareto front of score and cost, over the colony's subset sizes."""
    selector, _ = _fit_on_fixed_split(dataset, ExhaustiveSelector, seed)
    return compute_pareto_front(selector.front_)[["cost", "score"]].round(6)


@experiment(cheap=_uses_bundled_dataset)
def future_cost_runs(dataset: str, seed: int, *, beta: float = 1.0) -> dict[str, Any]:
    """Run one ant colony with cost exponent `beta` on the problem of `future_cost_fronts`."""
    selector, costs = _fit_on_fixed_split(dataset, AntColonySelector, seed, beta=beta)
    return {
        "subset": selector.get_support(indices=True),
        "cost": round(costs[selector.support_].sum(), 2),
        "score": round(selector.search_score_, 6),
        "mean_cost_tried": round(selector.history_["cost"].mean(), 2),
    }


@experiment(cheap=_uses_bundled_dataset)
def future_heuristic_runs(
    dataset: str, seed: int, *, heuristic: str = "cost", avoid: str = "", penalty: float = 0.0
) -> dict[str, Any]:
    """Run an ant colony with one of `HEURISTICS`, and score it on a held-out set.

    A feature's value is its ANOVA F statistic on the training rows. The only risk is hypothetical:
    `penalty`, on the feature `avoid`.
    """
    if heuristic not in HEURISTICS:
        raise ValueError(f"heuristic must be one of {HEURISTICS}, not {heuristic!r}.")
    _, costs = _load_with_costs(dataset)
    sample, held_out = split_aco_rows(dataset, seed)
    X, y = sample.X[sample.train], sample.y[sample.train]
    f_statistics, is_nonconstant = np.zeros(len(costs)), np.ptp(X, axis=0) > 0
    f_statistics[is_nonconstant] = f_classif(X[:, is_nonconstant], y)[0].clip(0)
    ones = pd.Series(1.0, costs.index)
    desirability = compute_diagnostic_heuristic(
        pd.Series(f_statistics, costs.index) if "value" in heuristic else ones,
        # As in the selector, a zero cost is replaced by 1/1000 of the smallest positive cost.
        costs.clip(lower=costs[costs > 0].min() / 1000) if "cost" in heuristic else ones,
        pd.Series({avoid: penalty}) if "risk" in heuristic else None,
    )
    trial = build_aco_trial(sample, held_out, seed, "naive Bayes")
    selector = trial.fit_selector(AntColonySelector, heuristic=desirability.to_numpy())
    selected_costs = costs[selector.support_]
    cost_columns = {"cost": round(selected_costs.sum(), 2), "uses_avoided": avoid in selected_costs}
    return trial.evaluate_selector(selector) | cost_columns
