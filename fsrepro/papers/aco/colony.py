"""`AntColonySelector` with two options that only the reproduction needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fsrepro.selectors.ant_colony import AntColonySelector
from fsrepro.subsets import SearchStopped, SubsetEvaluator


@dataclass(repr=False, eq=False, kw_only=True)
class PaperColony(AntColonySelector):
    """The ACO paper's selector. With both options unset, it equals `AntColonySelector`."""

    stop_when_perfect: bool = False
    """Skip larger sizes once a subset has no errors. At equal costs they cannot be selected."""
    uncached_scorer: Callable[[np.ndarray], float] | None = None
    """Function that scores every ant's mask, repeats included, instead of the cached estimator."""

    def _search(self, evaluator: SubsetEvaluator, scorer: Any, job: Any) -> str:
        """Run the search with `evaluator` wrapped in a proxy that applies the two options."""
        return super()._search(cast(SubsetEvaluator, _EvaluatorProxy(evaluator, self)), scorer, job)


@dataclass
class _EvaluatorProxy:
    """A subset evaluator that applies the options of `colony` and delegates everything else."""

    evaluator: SubsetEvaluator
    colony: PaperColony

    def __getattr__(self, name: str) -> Any:
        return getattr(self.evaluator, name)

    def __call__(self, ants: np.ndarray) -> np.ndarray:
        masks, best = self.evaluator.space.to_masks(ants), self.evaluator.front.best
        is_dominated = best is not None and best.score == 1 and best.size < masks[0].sum()
        if self.colony.stop_when_perfect and is_dominated:
            raise SearchStopped("perfect")
        if self.colony.uncached_scorer is None:
            return self.evaluator(ants)
        scores = np.array([self.colony.uncached_scorer(mask) for mask in masks])
        self.evaluator.record.add_subsets(masks, scores, count=len(scores))
        return scores
