"""Experiments for the ACO paper's hyperparameter sweeps and tables."""

from collections.abc import Iterable
from functools import cache
from time import thread_time
from typing import Any

import numpy as np
import pandas as pd

from fsrepro.datasets import load
from fsrepro.papers.aco import protocol
from fsrepro.papers.study import Study, experiment

# Absolute tolerances for comparing a final network's scores between machines. They are wide
# heuristics, because long training amplifies rounding errors.
FINAL_TOLERANCES = {"training_error": 0.05, "accuracy": 0.25, "balanced_accuracy": 0.3}


@experiment(
    timings=["seconds"],
    chaotic=FINAL_TOLERANCES
    | {"mean_accuracy": FINAL_TOLERANCES["accuracy"], "search_score": 0.1}
    | {"evaluations": 120, "subset": None, "size": None, "cost": None},
    cheap=lambda run: run["dataset"] == "wpbc",
)
def aco_runs(
    dataset: str,
    seed: int,
    *,
    ants: int = 5,
    generations: int = 5,
    q0: float = 0.8,
    kappa: float = 0.9,
    alpha: float = 0.9,
    beta: float = 1.0,
    size_step: int = 1,
    epochs: int = protocol.SEARCH_EPOCHS,
    priced: bool = False,
    reset_pheromone: bool = False,
    deposit: str = "generation",
    decay: str = "generation",
    sampling: str = "enriched",
    scaled: bool = True,
    retrain: bool = False,
    repeat: int = 0,
    final_networks: int = 1,
    stop_when_perfect: bool = False,
) -> dict[str, Any]:
    """Run one search and score its final network.

    The defaults are the paper's settings, or our interpretation of them. Every score is measured on
    the rows that selected the subset. `seconds` is the CPU time of the search. With `priced`, the
    colony uses the data set's feature costs; otherwise each feature costs 1.

    Each `repeat` uses the same split with a different seed for the ants and the weights.
    `mean_accuracy` averages `final_networks` networks; the other scores are those of the first.
    `stop_when_perfect` changes only `evaluations` and `seconds`.
    """
    sample = protocol.load_split(dataset, seed, sampling, scaled)
    costs = _load_costs(dataset) if priced else np.ones(sample.X.shape[1])
    _compile_kernels(dataset, sampling)
    search_seed, start_time = _derive_seed(seed, repeat, 0), thread_time()
    selector = protocol.run_search(
        sample, search_seed, epochs, n_ants=ants, n_generations=generations, q0=q0,
        kappa=kappa, alpha=alpha, beta=beta, size_step=size_step, costs=costs,
        reset_pheromone=reset_pheromone, deposit=deposit, decay=decay, retrain=retrain,
        stop_when_perfect=stop_when_perfect and not priced,
    )  # fmt: skip
    seconds = thread_time() - start_time
    subset = selector.get_support(indices=True)
    final_scores = [
        protocol.score_final_network(sample, subset, _derive_seed(seed, repeat, network_index))
        for network_index in range(final_networks)
    ]
    return {
        "subset": subset,
        "size": len(subset),
        "cost": round(costs[subset].sum(), 2),
        "search_score": round(selector.search_score_, 6),
        "evaluations": selector.n_evaluations_,
        "seconds": seconds,
        "mean_accuracy": round(float(np.mean([scores["accuracy"] for scores in final_scores])), 6),
        **final_scores[0],
    }


def _load_costs(dataset: str) -> np.ndarray:
    """Return the feature costs of `dataset`, or raise ValueError if it has none."""
    if (costs := load(dataset).costs) is None:
        raise ValueError(f"priced=True requires costs, but dataset {dataset!r} has no known costs.")
    return np.asarray(costs)


def _derive_seed(seed: int, repeat: int, network_index: int) -> int:
    """Return `seed` if `repeat` and `network_index` are 0, and otherwise an independent seed."""
    if not (repeat or network_index):
        return seed
    return int(np.random.SeedSequence([seed, repeat, network_index]).generate_state(1)[0])


@cache
def _compile_kernels(dataset: str, sampling: str) -> None:
    """Search the smallest and largest subset size once, since each uses its own trainer kernels."""
    sample = protocol.load_split(dataset, 0, sampling, True)
    step = max(1, sample.X.shape[1] - protocol.MIN_FEATURE_COUNT)
    protocol.run_search(sample, 0, epochs=2, n_ants=2, n_generations=2, size_step=step)


@experiment(
    chaotic={f"all_{name}": tolerance for name, tolerance in FINAL_TOLERANCES.items()},
    cheap=lambda run: run["dataset"] == "wpbc",
)
def aco_all_features(
    dataset: str, seed: int, *, sampling: str = "enriched", scaled: bool = True
) -> dict[str, Any]:
    """Score the two baselines: the final network on all features, and the majority class."""
    sample = protocol.load_split(dataset, seed, sampling, scaled)
    scores = protocol.score_final_network(sample, np.arange(sample.X.shape[1]), seed)
    return {f"all_{name}": score for name, score in scores.items()} | {
        "majority_accuracy": round(protocol.compute_majority_accuracy(sample), 6),
        "n_features": sample.X.shape[1],
        "train_rows": len(sample.train),
        "test_rows": len(sample.test),
    }


def run_with_baselines(study: Study, datasets: Any, seeds: Any, **settings: Any) -> pd.DataFrame:
    """Return the rows of `aco_runs`, joined with those of `aco_all_features` on the same split."""
    split_settings = {name: settings[name] for name in ("sampling", "scaled") if name in settings}
    searches = study.run(aco_runs, datasets, seeds, **settings)
    baselines = study.run(aco_all_features, datasets, seeds, **split_settings)
    return searches.merge(baselines, on=["dataset", "seed", "sampling", "scaled"], how="left")


def run_sweep(
    study: Study,
    dataset: str,
    seeds: Any,
    setting: str,
    values: Iterable[float],
    repeats: int = 1,
    **settings: Any,
) -> pd.DataFrame:
    """Return the rows of `aco_runs` for each of the `values` of `setting`, others held fixed.

    The fixed value of `setting` is always included, `repeats` times, because it is the control in
    every comparison. The column `value` holds each row's value of `setting`.
    """
    fixed_value = (protocol.PAPER_SETTINGS | settings)[setting]
    grid = {setting: sorted({*values, fixed_value})}
    parts = [study.run(aco_runs, dataset, seeds, **settings | grid)]
    if repeats > 1:
        parts.append(study.run(aco_runs, dataset, seeds, repeat=range(1, repeats), **settings))
    rows = pd.concat(parts, ignore_index=True)
    return rows.assign(value=rows[setting])
