"""Genetic operators. Each acts on a whole generation, with one boolean row per individual.

``GeneticSelector`` accepts any callables with these signatures:

- ``crossover(first_parents, second_parents, rng)`` returns the children.
- ``selection(fitness, count, rng)`` returns the indices of ``count`` parents.
- ``mutation(children, rate, rng)`` returns the mutated children.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

Crossover = Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]
Selection = Callable[[np.ndarray, int, Generator], np.ndarray]
Mutation = Callable[[np.ndarray, float, Generator], np.ndarray]


def cross_n_point(
    first: np.ndarray, second: np.ndarray, rng: Generator, n_points: int
) -> np.ndarray:
    """Apply n-point crossover: start with ``first``, and switch parent at ``n_points`` cuts."""
    n_children, n_genes = first.shape
    cuts = rng.random((n_children, n_genes - 1)).argsort(axis=1)[:, :n_points] + 1
    is_cut = np.zeros(first.shape, bool)
    is_cut[np.arange(n_children)[:, None], cuts] = True
    return np.where(np.logical_xor.accumulate(is_cut, axis=1), second, first)


def cross_uniform(first: np.ndarray, second: np.ndarray, rng: Generator) -> np.ndarray:
    """Apply uniform crossover: take each gene from either parent with equal probability."""
    return np.where(rng.random(first.shape) < 0.5, first, second)


def select_by_roulette(fitness: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Draw ``count`` parents in proportion to ``fitness``, shifted to be non-negative."""
    valid = np.isfinite(fitness)
    weights = np.where(valid, fitness - fitness.min(where=valid, initial=0.0), 0.0)
    if not weights.any():
        weights = np.ones(len(fitness))
    return rng.choice(len(fitness), count, p=weights / weights.sum())


def select_by_tournament(fitness: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Draw ``count`` parents by binary tournament: each is the fitter of a random pair."""
    first, second = rng.integers(len(fitness), size=(2, count))
    return np.where(fitness[first] >= fitness[second], first, second)


def select_by_rank(fitness: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Draw ``count`` parents in proportion to rank. The worst has rank 1; ties are averaged."""
    ordered = np.sort(fitness)
    ranks = (ordered.searchsorted(fitness, "left") + ordered.searchsorted(fitness, "right") + 1) / 2
    return select_by_roulette(ranks, count, rng)


def mutate_per_bit(children: np.ndarray, rate: float, rng: Generator) -> np.ndarray:
    """Flip each gene independently with probability ``rate``."""
    return children ^ (rng.random(children.shape) < rate)


def mutate_one_bit(children: np.ndarray, rate: float, rng: Generator) -> np.ndarray:
    """Flip one random gene of each child with probability ``rate``."""
    n_children, n_genes = children.shape
    genes = np.arange(n_genes) == rng.integers(n_genes, size=(n_children, 1))
    return children ^ (genes & (rng.random((n_children, 1)) < rate))


CROSSOVERS: dict[str, Crossover] = {
    "one_point": partial(cross_n_point, n_points=1),
    "two_point": partial(cross_n_point, n_points=2),
    "uniform": cross_uniform,
}
SELECTIONS: dict[str, Selection] = {
    "roulette": select_by_roulette,
    "tournament": select_by_tournament,
    "rank": select_by_rank,
}
MUTATIONS: dict[str, Mutation] = {"per_bit": mutate_per_bit, "one_bit": mutate_one_bit}
