"""Baseline searches, for comparison with the papers' methods."""

import numpy as np

from fsrepro.subsets import SubsetEvaluator

# Subsets per batch of the random search, which amortises the call overhead. Heuristic.
BATCH_SIZE = 64
# The space counts as exhausted after this many consecutive batches with no new subset. Heuristic.
MAX_IDLE_BATCHES = 50


def run_random_search(
    evaluator: SubsetEvaluator, rng: np.random.Generator, density: float | None
) -> str:
    """Score random subsets. With ``density=None``, each has its own uniform density."""
    n_idle_batches = 0
    while n_idle_batches < MAX_IDLE_BATCHES:
        previous_count = evaluator.n_evaluations
        densities = rng.random((BATCH_SIZE, 1)) if density is None else density
        evaluator(evaluator.space.random(BATCH_SIZE, rng, densities))
        n_idle_batches = n_idle_batches + 1 if evaluator.n_evaluations == previous_count else 0
    return "finished"


def run_forward_selection(evaluator: SubsetEvaluator, rng: np.random.Generator) -> str:
    """Run sequential forward selection until no further unit satisfies the limits."""
    space = evaluator.space
    _, max_size, max_price = space.limits
    current = np.zeros(space.n_units, bool)
    if space.is_allowed(current):
        evaluator(current[None])
    while True:
        is_feasible = (current @ space.sizes + space.sizes <= max_size) & ~current
        units = np.flatnonzero(is_feasible & (current @ space.prices + space.prices <= max_price))
        if not len(units):
            return "finished"
        candidates = np.tile(current, (len(units), 1))
        candidates[np.arange(len(units)), units] = True
        # A candidate below the minimum size is scored with random units added to it.
        current[units[evaluator(space.repair(candidates, rng)).argmax()]] = True


def run_incremental_learning(
    evaluator: SubsetEvaluator, rng: np.random.Generator, population_size: int, learning_rate: float
) -> str:
    """Run population-based incremental learning (Baluja, 1994), with the top 20% as the elite."""
    n_units = evaluator.space.n_units
    probabilities, min_probability = np.full(n_units, 0.5), 1 / max(n_units, 4)
    n_idle_batches = 0
    while n_idle_batches < MAX_IDLE_BATCHES:
        previous_count = evaluator.n_evaluations
        population = evaluator.space.random(population_size, rng, probabilities)
        elite = np.argsort(-evaluator(population), kind="stable")[: max(1, population_size // 5)]
        probabilities += learning_rate * (population[elite].mean(axis=0) - probabilities)
        probabilities = probabilities.clip(min_probability, 1 - min_probability)
        n_idle_batches = n_idle_batches + 1 if evaluator.n_evaluations == previous_count else 0
    return "finished"
