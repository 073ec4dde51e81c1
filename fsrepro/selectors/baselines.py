"""Baseline selectors: random search, forward selection and an estimation of distribution."""

from dataclasses import dataclass

from fsrepro._utils.parameters import check_number
from fsrepro.search.baselines import (
    run_forward_selection,
    run_incremental_learning,
    run_random_search,
)
from fsrepro.selectors.base import SubsetSelector
from fsrepro.selectors.job import SearchJob
from fsrepro.subsets import Scorer, SubsetEvaluator


@dataclass(repr=False, eq=False, kw_only=True)
class RandomSelector(SubsetSelector):
    """Select the best of ``max_evaluations`` random subsets.

    Parameters
    ----------
    max_evaluations : int, default=1000
        Number of distinct subsets to score.
    density : float or None, default=0.5
        Probability of selecting each feature. None makes the subset size uniformly distributed.

    See Also
    --------
    BestSubsetSelector : Documents the shared parameters and attributes.
    """

    max_evaluations: int | None = 1000
    density: float | None = 0.5

    _method_label = "A random search"

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("max_evaluations", self.max_evaluations, 1, integer=True)
        check_number("density", self.density, 0, 1, optional=True)

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        return run_random_search(evaluator, job.rng, self.density)


@dataclass(repr=False, eq=False, kw_only=True)
class ForwardSelector(SubsetSelector):
    """Run sequential forward selection, and select the best subset of any step.

    Each step adds the feature or group that gives the highest score, until no addition satisfies
    ``max_features`` and ``max_cost``.

    Parameters
    ----------
    max_evaluations : int or None, default=None
        Maximum number of distinct subsets to score. None sets no limit.

    See Also
    --------
    BestSubsetSelector : Documents the shared parameters and attributes.
    """

    _method_label = "Forward selection"

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        return run_forward_selection(evaluator, job.rng)


@dataclass(repr=False, eq=False, kw_only=True)
class DistributionSelector(SubsetSelector):
    """Select features by population-based incremental learning (Baluja, 1994).

    Each generation is sampled from one probability per feature, without crossover. The
    probabilities then move towards the feature frequencies in the best 20% of the generation.

    Parameters
    ----------
    max_evaluations : int, default=1000
        Number of distinct subsets to score.
    population_size : int, default=50
        Number of subsets per generation.
    learning_rate : float, default=0.2
        Step size of the probability update, between 0 and 1.

    See Also
    --------
    BestSubsetSelector : Documents the shared parameters and attributes.
    """

    max_evaluations: int | None = 1000
    population_size: int = 50
    learning_rate: float = 0.2

    _method_label = "Population-based incremental learning"

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("max_evaluations", self.max_evaluations, 1, integer=True)
        check_number("population_size", self.population_size, 2, integer=True)
        check_number("learning_rate", self.learning_rate, 0, 1)

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        return run_incremental_learning(
            evaluator, job.rng, self.population_size, self.learning_rate
        )
