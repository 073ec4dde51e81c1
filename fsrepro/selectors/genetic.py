"""The genetic algorithm as a selector."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.parameters import check_number, check_option
from fsrepro.search import operators
from fsrepro.search.genetic import GeneticAlgorithm
from fsrepro.selectors.base import SubsetSelector
from fsrepro.selectors.job import SearchJob
from fsrepro.subsets import Scorer, SubsetEvaluator


@dataclass(repr=False, eq=False, kw_only=True)
class GeneticSelector(SubsetSelector):
    """Select features with the genetic algorithm of Ferreira Santiago et al. (2014).

    In each generation, selection draws two parents per child, crossover and mutation produce the
    children, and the children replace the least fit individuals. For the signatures of callable
    operators, see ``fsrepro.search.operators``.

    Parameters
    ----------
    population_size : int, default=100
    n_offspring : int, default=None
        Number of children per generation. None gives 40% of ``population_size``.
    crossover : {"one_point", "two_point", "uniform"}, int or callable, default="uniform"
        An integer gives n-point crossover with that many cuts.
    selection : {"roulette", "tournament", "rank"} or callable, default="tournament"
    mutation : {"per_bit", "one_bit"} or callable, default="per_bit"
    mutation_rate : float, default=0.15
        Mutation probability per gene ("per_bit") or per child ("one_bit").
    n_generations : int, default=50
        Maximum number of generations.
    patience : int or None, default=25
        Stop after this many generations without improvement.
    target_score : float, default=None
        Stop on reaching this score, such as a known optimum.

    Attributes
    ----------
    n_generations_ : int
        Number of generations completed.
    n_generated_ : int
        Number of individuals generated, including duplicates, as the paper counts them.
    generations_ : DataFrame
        One row per generation, starting at 0.
    gene_frequencies_ : ndarray of shape (n_generations_ + 1, n_features)
        The fraction of the population that has each feature, in each generation.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> GeneticSelector(GaussianNB(), random_state=0).fit(*load_iris(return_X_y=True)).support_
    array([False,  True,  True,  True])
    """

    population_size: int = 100
    n_offspring: int | None = None
    crossover: str | int | operators.Crossover = "uniform"
    selection: str | operators.Selection = "tournament"
    mutation: str | operators.Mutation = "per_bit"
    mutation_rate: float = 0.15
    n_generations: int = 50
    patience: int | None = 25
    target_score: float | None = None

    _method_label = "A genetic algorithm"

    def _check_settings(self) -> None:
        """Validate the algorithm's parameters by building it."""
        super()._check_settings()
        self._build_algorithm()

    def _build_algorithm(self) -> GeneticAlgorithm:
        """Validate the parameters, and return a GeneticAlgorithm with resolved operators."""
        size = self.population_size
        check_number("population_size", size, 2, integer=True)
        check_number("n_offspring", self.n_offspring, 1, size, integer=True, optional=True)
        check_number("mutation_rate", self.mutation_rate, 0, 1)
        check_number("n_generations", self.n_generations, 0, integer=True)
        check_number("patience", self.patience, 1, integer=True, optional=True)
        check_number("target_score", self.target_score, optional=True)
        crossover = self.crossover
        if isinstance(crossover, int | np.integer):
            check_number("crossover", crossover, 1, integer=True)
            crossover = partial(operators.cross_n_point, n_points=crossover)
        return GeneticAlgorithm(
            size,
            self.n_offspring or round(0.4 * size),
            _resolve_operator("crossover", crossover, operators.CROSSOVERS),
            _resolve_operator("selection", self.selection, operators.SELECTIONS),
            _resolve_operator("mutation", self.mutation, operators.MUTATIONS),
            self.mutation_rate,
            self.n_generations,
            self.patience,
            self.target_score,
        )

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        """Run the algorithm, and store its logs even if it is stopped."""
        algorithm = self._build_algorithm()
        try:
            return algorithm.run_search(evaluator, job.rng)
        finally:
            names = ["generation", "best_score", "mean_score", "n_generated", "n_evaluations"]
            self.generations_ = pd.DataFrame(algorithm.generation_log, columns=names)
            self.gene_frequencies_ = evaluator.space.expand_to_features(
                algorithm.gene_frequencies, kept_value=1.0
            )
            self.n_generations_ = max(0, len(algorithm.generation_log) - 1)
            self.n_generated_ = algorithm.n_generated


def _resolve_operator(name: str, value: Any, registry: dict[str, Any]) -> Any:
    """Return ``value`` if it is callable, and otherwise its entry in ``registry``."""
    if callable(value):
        return value
    check_option(name, value, registry)
    return registry[value]
