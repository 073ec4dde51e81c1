"""The control experiments. Baseline searches get the evaluation budget of the paper's search."""

from functools import partial
from typing import Any

import numpy as np

from fsrepro.datasets import DOWNLOADED
from fsrepro.papers.controls.trials import Trial, build_aco_trial, build_ga_trial, split_aco_rows
from fsrepro.papers.ga import protocol as ga
from fsrepro.papers.study import experiment
from fsrepro.selectors import (
    AntColonySelector,
    DistributionSelector,
    ForwardSelector,
    GeneticSelector,
    RandomSelector,
)

# The network trains fastest on these data sets, so they get the controls that need many searches.
SMALL_DATASETS = ("thyroid_sick", "thyroid_ann", "wpbc")
# A baseline GA stops only when its budget is spent or it generates no new subsets.
NO_EARLY_STOPPING: dict[str, Any] = {"n_generations": 1000, "patience": None}
# The GA paper's population size for budgets of a few hundred subsets, which a colony also uses.
SMALL_POPULATION = ga.POPULATION["breast"]
# Heuristic absolute tolerances for the columns that network training makes machine-dependent.
NETWORK_TOLERANCES = {
    **dict.fromkeys(("protocol", "untouched", "all_features"), 0.3),
    **dict.fromkeys(("untouched_balanced", "all_features_balanced"), 0.35),
    **{"search_score": 0.12, "evaluations": 120, "subset": None, "size": None},
}


def _skip_crossover(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return first


def _compare_searches(
    trial: Trial, searches: dict[str, Any], include_baselines: bool
) -> list[dict[str, Any]]:
    """Evaluate the first of `searches` and, if `include_baselines`, the rest on the same budget."""
    (reference, make_reference), *baselines = searches.items()
    fitted = {reference: trial.fit_selector(make_reference)}
    budget = fitted[reference].n_evaluations_
    if include_baselines:
        for name, make_selector in baselines:
            fitted[name] = trial.fit_selector(make_selector, max_evaluations=budget)
    baseline_scores = trial.score_baselines()
    return [
        {"search": name} | trial.evaluate_selector(selector) | baseline_scores
        for name, selector in fitted.items()
    ]


@experiment(
    chaotic=NETWORK_TOLERANCES,
    cheap=lambda run: run["dataset"] == "wpbc" and (run["model"] == "CHAT" or run["same_rows"]),
)
def control_aco_runs(
    dataset: str,
    seed: int,
    *,
    model: str = "network",
    rivals: bool = False,
    shuffled: bool = False,
    same_rows: bool = False,
) -> list[dict[str, Any]]:
    """Run the ant colony under the ACO paper's protocol, and score it on a held-out set.

    `rivals` adds the baseline searches, `shuffled` permutes the labels, and `same_rows` uses the
    split of seed 0 for every seed.
    """
    sample, held_out = split_aco_rows(dataset, 0 if same_rows else seed, shuffled)
    searches = {
        "colony": AntColonySelector,
        "random": partial(RandomSelector, density=None),
        "forward": ForwardSelector,
        "genetic": partial(GeneticSelector, population_size=SMALL_POPULATION, **NO_EARLY_STOPPING),
    }
    return _compare_searches(build_aco_trial(sample, held_out, seed, model), searches, rivals)


@experiment(cheap=lambda run: run["dataset"] not in DOWNLOADED)
def control_ga_runs(
    dataset: str,
    seed: int,
    *,
    rivals: bool = False,
    shuffled: bool = False,
    same_rows: bool = False,
) -> list[dict[str, Any]]:
    """Run the GA under its paper's protocol, and score it on a held-out set.

    The settings are those of `control_aco_runs`. The GA does not stop at the known optimum, since
    that would end every comparison while the GA leads.
    """
    make_genetic = partial(ga.build_selector, dataset)
    searches = {
        "genetic": make_genetic,
        "no crossover": partial(make_genetic, crossover=_skip_crossover, **NO_EARLY_STOPPING),
        "random": RandomSelector,
        "forward": ForwardSelector,
        "distribution": DistributionSelector,
    }
    trial = build_ga_trial(dataset, 0 if same_rows else seed, seed, shuffled)
    return _compare_searches(trial, searches, rivals)
