"""Ant colony optimisation as a selector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fsrepro._utils.parameters import check_number, check_option
from fsrepro.scoring import SubsetScorer
from fsrepro.scoring.segmented import SegmentedScorer
from fsrepro.search.ant_colony import Colony
from fsrepro.selectors.base import SubsetSelector
from fsrepro.selectors.job import SearchJob
from fsrepro.subsets import Scorer, SearchSpace, SubsetEvaluator


@dataclass(repr=False, eq=False, kw_only=True)
class AntColonySelector(SubsetSelector):
    """Select features with the ant colony of Sivagaminathan and Ramakrishnan (2007).

    For each size from ``min_features`` to ``max_features``, generations of ants build subsets
    from pheromone and a heuristic value (Eq. 1). The pheromone of the best ant's features is
    reinforced (Eq. 2), and that of the other ants' features decays (Eq. 3). The paper searches
    sizes 4 to N - 2.

    Parameters
    ----------
    n_ants : int, default=5
        Number of subsets built per generation.
    n_generations : int, default=5
        Number of generations per subset size.
    size_step : int, default=1
        Increment between subset sizes.
    q0 : float, default=0.8
        Probability that an ant selects the most desirable feature rather than sampling one.
    beta : float, default=1.0
        Exponent of the heuristic value in Eq. 1.
    kappa, alpha : float, default=0.9
        Update rates of Eq. 2 and Eq. 3.
    heuristic : sequence, dict or Series, default=None
        The heuristic value of each column. None uses 1 / cost.
    reset_pheromone : bool, default=False
        Whether each size starts from uniform pheromone.
    deposit : {"generation", "best"}, default="generation"
        Whether Eq. 2 reinforces the generation's best ant or the best ant so far.
    decay : {"generation", "ant"}, default="generation"
        Whether Eq. 3 is applied once per generation or once per ant.
    segments : list of (first size, last size, estimator parameters), default=None
        Run a new colony on each range of sizes, with those parameters set on the estimator:
        ``[(4, 20, {"n_hidden": 7}), (21, 60, {"n_hidden": 12})]``.

    Attributes
    ----------
    generations_ : DataFrame
        One row per generation.
    pheromone_ : ndarray of shape (n_generations_run, n_features)
        The pheromone after each generation. NaN for kept features.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> AntColonySelector(GaussianNB(), random_state=0).fit(*load_iris(return_X_y=True)).support_
    array([ True, False,  True,  True])
    """

    n_ants: int = 5
    n_generations: int = 5
    size_step: int = 1
    q0: float = 0.8
    beta: float = 1.0
    kappa: float = 0.9
    alpha: float = 0.9
    heuristic: Any = None
    reset_pheromone: bool = False
    deposit: str = "generation"
    decay: str = "generation"
    segments: Sequence[tuple[int, int, dict[str, Any]]] | None = None

    _method_label = "An ant colony"

    def _check_settings(self) -> None:
        """Validate the colony's parameters and ``segments``."""
        super()._check_settings()
        for name in ("n_ants", "n_generations", "size_step"):
            check_number(name, getattr(self, name), 1, integer=True)
        for name in ("q0", "kappa", "alpha"):
            check_number(name, getattr(self, name), 0, 1)
        check_number("beta", self.beta, 0)
        check_option("deposit", self.deposit, ("generation", "best"))
        check_option("decay", self.decay, ("generation", "ant"))
        for segment in self.segments or ():
            match segment:
                case (min_size, max_size, Mapping()):
                    check_number("The first size in segments", min_size, 1, integer=True)
                    check_number("The last size in segments", max_size, 1, integer=True)
                case _:
                    raise ValueError(
                        f"segments must contain (first size, last size, dict); got {segment!r}."
                    )
        boundaries = [
            end
            for min_size, max_size, _ in self.segments or ()
            for end in (min_size - 0.5, max_size)
        ]
        if any(before > after for before, after in pairwise(boundaries)):
            raise ValueError(f"segments must be ascending and disjoint; got {self.segments!r}.")

    def _prepare_space(self, job: SearchJob) -> tuple[SearchSpace, np.ndarray]:
        """Compute each unit's heuristic weight, and return the full space."""
        space = job.space
        if self.heuristic is None:
            # A price of 0 is replaced by 1/1000 of the minimum positive price.
            min_price = space.prices.min(where=space.prices > 0, initial=space.max_price + 1)
            values = 1 / np.maximum(space.prices, min_price / 1000)
        else:
            by_feature = job.columns.resolve_values(self.heuristic, "heuristic")
            values = np.bincount(space.feature_to_unit, by_feature)[: space.n_units] / space.sizes
        self._heuristic_weights = np.maximum(
            (values / values.max(initial=1e-300)) ** self.beta, 1e-200
        )
        return super()._prepare_space(job)

    def _build_scorer(self, estimator: Any, *data: Any, **options: Any) -> Any:
        """Build the scorer, with one estimator per segment if ``segments`` is set."""
        if not self.segments:
            return super()._build_scorer(estimator, *data, **options)
        return SegmentedScorer(
            {
                max_size: SubsetScorer(clone(estimator).set_params(**params), *data, **options)
                for _, max_size, params in self.segments
            }
        )

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        """Run the colony on each segment, and store its logs even if it is stopped."""
        space = evaluator.space
        ranges = [
            range(max(min_size, space.min_size, space.kept_size), min(max_size, space.max_size) + 1)
            for min_size, max_size, _ in self.segments or [(1, space.n_features, {})]
        ]
        if not any(ranges):
            raise ValueError("segments contains no size between min_features and max_features.")
        colony = Colony(
            self.n_ants, self.n_generations, float(self.q0), self.kappa, self.alpha,
            self.reset_pheromone, self.deposit, self.decay, self._heuristic_weights,
            n_test_rows=sum(len(test) for _, test in scorer.folds),
        )  # fmt: skip
        try:
            for sizes in ranges:
                colony.run_search(evaluator, job.rng, sizes[:: self.size_step])
            return "finished"
        finally:
            names = ["size", "generation", "score", "best_score", "n_evaluations"]
            self.generations_ = pd.DataFrame(colony.generation_log, columns=names)
            self.pheromone_ = space.expand_to_features(colony.pheromone_log, kept_value=np.nan)
