"""A short guided search that provides a fallback if a limit stops an enumeration."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from fsrepro.search.guided import run_guided_search
from fsrepro.subsets import Budget, SearchStopped, SubsetEvaluator

# Limits on the preliminary search: enough to find the strongest columns, and a small part of any
# long enumeration. Heuristics.
MAX_EVALUATIONS, MAX_SPACE_FRACTION = 1_000, 0.25


@contextmanager
def run_preliminary_search(
    evaluator: SubsetEvaluator,
    rng: np.random.Generator,
    exceeds_budget: bool = False,
    get_initial_choices: Callable[[], np.ndarray | None] = lambda: None,
) -> Iterator[None]:
    """Run a separate guided search, and merge its subsets only if the ``with`` block is stopped.

    It runs if there is a deadline or the block ``exceeds_budget`` in evaluations, and uses up to
    half of either limit. A block that finishes gives the same result as without limits.
    """
    budget, has_deadline = evaluator.budget, math.isfinite(evaluator.budget.deadline)
    n_subsets = evaluator.space.count_subsets(limit=MAX_EVALUATIONS / MAX_SPACE_FRACTION)
    n_evaluations = int(
        min(MAX_EVALUATIONS, MAX_SPACE_FRACTION * min(n_subsets, 2**62), budget.max_evaluations / 2)
    )
    if not (n_evaluations and (has_deadline or exceeds_budget)):
        yield
        return
    deadline = budget.deadline - budget.remaining_seconds / 2 if has_deadline else math.inf
    child = evaluator.create_child(Budget(n_evaluations, deadline, budget.n_workers))
    try:
        with suppress(SearchStopped):
            run_guided_search(
                child, rng.spawn(1)[0], n_evaluations, initial_choices=get_initial_choices()
            )
        if exceeds_budget:
            budget.max_evaluations -= child.n_evaluations
        yield
    except SearchStopped, KeyboardInterrupt:
        evaluator.merge_child(child)
        raise
