"""Exhaustive enumeration of the allowed subsets, in constant memory."""

from collections.abc import Iterator
from itertools import chain, combinations, islice

import numpy as np

from fsrepro.search.block_enumeration import MAX_UNITS, enumerate_blocks
from fsrepro.subsets import Margins, SearchSpace, SubsetEvaluator

# A larger enumeration stores in its history only the subsets that enter the Pareto front, to bound
# memory use. Heuristic.
MAX_LOGGED_SUBSETS = 2**12
# Number of booleans in a batch of choices, which bounds memory use. Heuristic.
CELLS_PER_BATCH = 2**20
# Block enumeration also visits the subsets outside the limits, at low cost. It is used only if
# there are at most this many subsets per allowed subset. Heuristic.
MAX_VISITED_RATIO = 256


def can_enumerate_blocks(
    space: SearchSpace, margins: Margins | None, max_evaluations: float
) -> bool:
    """Return whether ``enumerate_blocks`` is applicable and faster than scoring each subset."""
    if margins is None or space.n_units > MAX_UNITS:
        return False
    n_subsets = space.count_subsets()
    return (
        MAX_LOGGED_SUBSETS < n_subsets <= max_evaluations
        and 2**space.n_units <= MAX_VISITED_RATIO * n_subsets
    )


def enumerate_subsets(
    evaluator: SubsetEvaluator, margins: Margins | None, n_jobs: int | None
) -> str:
    """Evaluate every allowed subset, by block enumeration if ``margins`` permits it."""
    space = evaluator.space
    if margins is not None and can_enumerate_blocks(
        space, margins, evaluator.budget.max_evaluations
    ):
        enumerate_blocks(evaluator, margins, n_jobs)
    elif space.count_subsets() <= MAX_LOGGED_SUBSETS:
        evaluator.load_resume_state(None)
        for choices in _iter_allowed_choices(space):
            evaluator(choices)
    else:
        evaluator.load_resume_state("enumerating")
        n_generated = 0
        for choices in _iter_allowed_choices(space):
            masks = space.to_masks(choices[max(0, evaluator.n_evaluations - n_generated) :])
            n_generated += len(choices)
            for rows in evaluator.iter_chunks(len(masks)):
                evaluator.score_uncached(masks[rows], n_covered=len(masks[rows]), enumerating=1)
    return "finished"


def _iter_allowed_choices(space: SearchSpace) -> Iterator[np.ndarray]:
    """Yield batches of choices in order of unit count, then in lexicographic order."""
    batch_size = max(1, CELLS_PER_BATCH // max(1, space.n_units))
    min_size, _, _ = space.limits
    min_units = int(np.searchsorted(np.cumsum(np.sort(space.sizes)[::-1]), min_size)) + (
        min_size > 0
    )
    iter_units = _iter_feasible_combinations if space.has_cost_limit else _iter_combinations
    for n_selected in range(min_units, space.max_units + 1):
        for units in iter_units(space, n_selected, batch_size):
            choices = np.zeros((len(units), space.n_units), bool)
            np.put_along_axis(choices, units, True, axis=1)
            yield choices[space.is_allowed(choices)]


def _iter_combinations(
    space: SearchSpace, n_selected: int, batch_size: int
) -> Iterator[np.ndarray]:
    """Yield batches of all combinations of ``n_selected`` unit indices, in lexicographic order."""
    subsets = combinations(range(space.n_units), n_selected)
    while batch := list(islice(subsets, batch_size)):
        yield np.fromiter(chain.from_iterable(batch), np.int64).reshape(len(batch), n_selected)


def _iter_feasible_combinations(
    space: SearchSpace, n_selected: int, batch_size: int
) -> Iterator[np.ndarray]:
    """Yield like ``_iter_combinations``, but prune prefixes that must exceed a limit."""
    _, max_size, max_price = space.limits
    # completion_prices[k][u] is the minimum price of unit u plus k units of higher index.
    completion_prices = [space.prices]
    for _ in range(n_selected - 1):
        suffix_minima = np.minimum.accumulate(completion_prices[-1][::-1])[::-1]
        completion_prices.append(space.prices + np.append(suffix_minima[1:], max_price + 1))
    stack = [np.empty((1, 0), np.int32)]
    while stack:
        units = stack.pop()
        if not (n_remaining := n_selected - units.shape[1]):
            yield units
            continue
        is_feasible = np.arange(space.n_units) > units.max(axis=1, initial=-1)[:, None]
        is_feasible &= (
            completion_prices[n_remaining - 1]
            <= max_price - space.prices[units].sum(axis=1)[:, None]
        )
        is_feasible &= (
            space.sizes + n_remaining - 1 <= max_size - space.sizes[units].sum(axis=1)[:, None]
        )
        rows, added = is_feasible.nonzero()
        extended = np.column_stack([units[rows], added.astype(np.int32)])
        stack += [
            extended[start : start + batch_size] for start in range(0, len(extended), batch_size)
        ][::-1]
