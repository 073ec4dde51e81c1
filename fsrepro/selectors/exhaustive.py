"""Exhaustive enumeration as a selector."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from fsrepro.search.exhaustive import enumerate_subsets
from fsrepro.search.preliminary_search import run_preliminary_search
from fsrepro.selectors.base import SubsetSelector
from fsrepro.selectors.job import SearchJob
from fsrepro.selectors.plan import MAX_BLOCK_ENUMERATION, compute_enumeration_limit
from fsrepro.subsets import Scorer, SearchSpace, SubsetEvaluator


@dataclass(repr=False, eq=False, kw_only=True)
class ExhaustiveSelector(SubsetSelector):
    """Score every allowed subset.

    ``fit`` raises ValueError if the enumeration would take hours: above about 2^20 subsets when
    refitting, a few hundred times that on a fast path, and 2^36 for an additive model under
    accuracy or balanced accuracy. Above 4,096 subsets, ``history_`` contains only those that
    entered the Pareto front. If a limit may stop the enumeration, a short guided search runs first.

    Attributes
    ----------

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> ExhaustiveSelector(GaussianNB()).fit(*load_iris(return_X_y=True)).n_evaluations_
    15
    """

    _method_label = "An enumeration"

    def _prepare_space(self, job: SearchJob) -> tuple[SearchSpace, np.ndarray]:
        """Reject a space that is too large for any scorer, before a scorer is built."""
        _check_subset_count(MAX_BLOCK_ENUMERATION, job.space)
        return super()._prepare_space(job)

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        """Check the subset count against the limit for ``scorer``, and enumerate."""
        _check_subset_count(compute_enumeration_limit(scorer, evaluator.space), evaluator.space)
        exceeds_budget = evaluator.space.count_subsets() > evaluator.budget.max_evaluations
        with run_preliminary_search(evaluator, job.rng, exceeds_budget):
            return enumerate_subsets(evaluator, scorer.margins, self.n_jobs)


def _check_subset_count(limit: int, space: SearchSpace) -> None:
    """Raise ValueError if ``space`` has more than ``limit`` subsets."""
    if (count := space.count_subsets()) > limit:
        count_text = f"{count:,}" if count < 10**30 else f"{Decimal(count):.2e}"
        count_text = "up to " * space.has_cost_limit + count_text
        raise ValueError(
            f"{space.n_features} features give {count_text} subsets, above ExhaustiveSelector's "
            f"limit of {limit:,} for this estimator. Use BestSubsetSelector, or lower max_features."
        )
