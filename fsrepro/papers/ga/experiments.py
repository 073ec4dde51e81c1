"""The GA paper's experiments. Every fitness is a search score, not an accuracy on new data."""

from typing import Any

import numpy as np

from fsrepro.datasets import DOWNLOADED
from fsrepro.papers.ga import protocol
from fsrepro.papers.study import experiment

# Decimals stored for a fitness: as many as the paper prints, and enough to distinguish any two
# fitness values on these data sets.
DIGITS = 6


def uses_bundled_dataset(run: dict[str, Any]) -> bool:
    """Return whether the data set of `run` is available without a download."""
    return run["dataset"] not in DOWNLOADED


@experiment(cheap=uses_bundled_dataset)
def ga_runs(
    dataset: str,
    seed: int,
    *,
    crossover: str | int = "uniform",
    selection: str = "tournament",
    mutation: str = "per_bit",
    mutation_rate: float = protocol.MUTATION_RATE,
    offspring_share: float = protocol.OFFSPRING_FRACTION,
    imputation: str = "mean",
    standardise: bool = False,
    knows_optimum: bool = True,
    ties: str = "first",
    population_size: int | None = None,
    n_offspring: int | None = None,
    n_generations: int = protocol.MAX_GENERATIONS,
    patience: int | None = protocol.MAX_STALL_GENERATIONS,
) -> dict[str, Any]:
    """Run the GA once, and report the exhaustive optimum on the same folds.

    The defaults are our interpretation of the paper. `crossover` is a name or a number of cut
    points. `n_offspring` overrides `offspring_share`. `generated` counts repeated subsets;
    `distinct` does not.
    """
    reference = protocol.compute_reference_scores(dataset, seed, imputation, standardise, ties)
    task = protocol.build_task(dataset, seed, imputation, standardise, ties)
    can_stop = knows_optimum and not np.isnan(reference.optimum)
    selector = protocol.build_selector(
        dataset,
        task.estimator,
        cv=task.folds,
        random_state=seed,
        crossover=crossover,
        selection=selection,
        mutation=mutation,
        mutation_rate=mutation_rate,
        offspring_share=offspring_share,
        population_size=population_size,
        n_offspring=n_offspring,
        n_generations=n_generations,
        patience=patience,
        target_score=reference.optimum if can_stop else None,
    ).fit(task.X, task.y)
    return {
        "subset": selector.get_support(indices=True).tolist(),
        "size": int(selector.support_.sum()),
        "features": task.X.shape[1],
        "fitness": round(selector.search_score_, DIGITS),
        "optimum": round(reference.optimum, DIGITS),
        "all_features": round(reference.all_features, DIGITS),
        "generations": selector.n_generations_,
        "generated": selector.n_generated_,
        "distinct": selector.n_evaluations_,
        "stop": selector.stop_reason_,
    }


@experiment(cheap=uses_bundled_dataset)
def ga_optima(
    dataset: str, seed: int, *, imputation: str = "mean", standardise: bool = False
) -> dict[str, Any]:
    """Return the exhaustive optimum and two baselines: all features and the majority class."""
    reference = protocol.compute_reference_scores(dataset, seed, imputation, standardise, "first")
    X, y = protocol.load_rows(dataset)
    return {
        "subset": list(reference.optimal_subset),
        "size": len(reference.optimal_subset),
        "features": X.shape[1],
        "optimum": round(reference.optimum, DIGITS),
        "all_features": round(reference.all_features, DIGITS),
        "majority": round(np.unique(y, return_counts=True)[1].max() / len(y), DIGITS),
    }


@experiment(cheap=uses_bundled_dataset)
def ga_curves(
    dataset: str,
    seed: int,
    *,
    crossover: str | int = "uniform",
    selection: str = "tournament",
    mutation: str = "per_bit",
    mutation_rate: float = protocol.MUTATION_RATE,
    population_size: int | None = None,
    n_offspring: int | None = None,
    n_generations: int = protocol.MAX_GENERATIONS,
) -> dict[str, Any]:
    """Record the best fitness in each generation from 0, for a run without early stopping.

    The run is identical to that of `ga_runs` up to the generation at which that one stops.
    """
    reference = protocol.compute_reference_scores(dataset, seed, "mean", False, "first")
    task = protocol.build_task(dataset, seed)
    selector = protocol.build_selector(
        dataset,
        task.estimator,
        cv=task.folds,
        random_state=seed,
        crossover=crossover,
        selection=selection,
        mutation=mutation,
        mutation_rate=mutation_rate,
        population_size=population_size,
        n_offspring=n_offspring,
        n_generations=n_generations,
        patience=None,
    ).fit(task.X, task.y)
    best_fitness = selector.generations_["best_score"].to_numpy().round(DIGITS)
    # The curve is a step function with few steps, so only its change points are stored.
    change_points = np.flatnonzero(np.diff(best_fitness, prepend=-1))
    return {
        "gain_generations": change_points.tolist(),
        "gain_fitness": best_fitness[change_points].tolist(),
        "optimum": round(reference.optimum, DIGITS),
    }


@experiment(cheap=lambda run: run["dataset"] in ("breast", "heart"))
def ga_landscape(dataset: str, seed: int) -> dict[str, Any]:
    """Score every subset; return the count of each fitness and the best fitness at each size."""
    task = protocol.build_task(dataset, seed)
    n_features = task.X.shape[1]
    if n_features > protocol.MAX_ENUMERATED_FEATURES:
        raise ValueError(
            f"dataset {dataset!r} has {n_features} features; scoring every subset requires "
            f"at most {protocol.MAX_ENUMERATED_FEATURES}."
        )
    mask_bits = np.arange(1, 2**n_features, dtype="<u4").view(np.uint8).reshape(-1, 4)
    masks = np.unpackbits(mask_bits, axis=1, count=n_features, bitorder="little").view(bool)
    fitness = task.build_scorer()(masks).round(DIGITS)
    levels, counts = np.unique(fitness, return_counts=True)
    sizes = masks.sum(axis=1)
    return {
        "levels": levels.tolist(),
        "counts": counts.tolist(),
        "best_by_size": [fitness[sizes == size].max() for size in range(1, n_features + 1)],
    }
