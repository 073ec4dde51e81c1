"""Selection of a search method and its budget, from the scoring cost and the user's limits.

A budget is a subset count and never a duration, so that results are machine-independent.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fsrepro.search.exhaustive import can_enumerate_blocks
from fsrepro.subsets import Scorer, SearchSpace

# Default number of refitted subsets for an enumeration, and for a guided search. Heuristics.
ENUMERATION_REFITS, GUIDED_REFITS = 2**10, 1_000
# Guided evaluations per unit of a fast path's speedup, and their maximum. Above it, the surrogate
# costs more than scoring and yields little improvement.
GUIDED_PER_SPEEDUP, MAX_GUIDED_EVALUATIONS = 625, 20_000
# Default limit for block enumeration, which covers this many subsets in about a second.
DEFAULT_BLOCK_ENUMERATION = 2**24
# Guided evaluations before branch and bound, up to SHORT_PROOF_UNITS units and above. A better
# incumbent saves more time on larger problems. Heuristics.
SHORT_PROOF_UNITS, SHORT_PROOF_EVALUATIONS, LONG_PROOF_EVALUATIONS = 36, 8_000, 40_000

# Nested cross-validation repeats the search in every outer fold, so each search has a smaller
# budget, which decreases with the row count. All heuristics.
# The work per search: subsets times rows, times row pairs, and times rows when refitting.
NESTED_ROWS_SCORED, NESTED_PAIRS_SCORED, NESTED_ROWS_REFITTED = 2 * 10**7, 10**9, 600_000
# The (minimum, maximum) subset count in each of those three cases.
NESTED_SUBSETS, NESTED_PAIRWISE_SUBSETS, NESTED_REFITS = (1_000, 10_000), (100, 10_000), (60, 300)
# The minimum subset count per column, unless the cost is pairwise.
NESTED_SUBSETS_PER_COLUMN = 10

# ExhaustiveSelector's limits, above which an enumeration would take hours.
MAX_REFIT_ENUMERATION, MAX_BLOCK_ENUMERATION = 2**20, 2**36


@dataclass(frozen=True)
class SearchPlan:
    """A search method, and the number of evaluations for its guided search."""

    method: Literal["enumeration", "proof", "guided search"]
    n_guided: int


def plan_search(
    scorer: Scorer,
    space: SearchSpace,
    *,
    max_evaluations: int | None = None,
    has_deadline: bool = False,
    prove: bool = True,
    nested: bool = False,
    fit_cost: float = 1,
) -> SearchPlan:
    """Select the method and the budget for searching ``space`` with ``scorer``.

    With ``has_deadline``, a time limit bounds the work, so the refit fraction is not sampled.
    ``nested`` selects the smaller budget for nested cross-validation, which is reduced further by
    ``fit_cost``, the estimator's fit time relative to that of a linear model.
    """
    is_provable = prove and scorer.margins is not None
    if max_evaluations:
        max_enumerated = n_guided = max_evaluations
    elif nested:
        max_enumerated = n_guided = _compute_nested_budget(scorer, space, fit_cost)
    else:
        is_small = 2**space.n_units <= ENUMERATION_REFITS
        refit_fraction = (
            0.0
            if is_provable or is_small or has_deadline
            else scorer.estimate_refit_fraction(space)
        )
        speedup = scorer.cost.speedup
        max_enumerated = _limit_by_refits(
            ENUMERATION_REFITS * speedup, ENUMERATION_REFITS, refit_fraction
        )
        n_guided = int(np.clip(GUIDED_PER_SPEEDUP * speedup, GUIDED_REFITS, MAX_GUIDED_EVALUATIONS))
        n_guided = _limit_by_refits(n_guided, GUIDED_REFITS, refit_fraction)
        if is_provable and 2**space.n_units <= DEFAULT_BLOCK_ENUMERATION:
            max_enumerated = DEFAULT_BLOCK_ENUMERATION
    if space.count_subsets(limit=max_enumerated) <= max_enumerated:
        return SearchPlan("enumeration", n_guided)
    if is_provable and not nested:
        is_short = space.n_units <= SHORT_PROOF_UNITS
        n_initial = SHORT_PROOF_EVALUATIONS if is_short else LONG_PROOF_EVALUATIONS
        # Reserve 10% of max_evaluations for the leaves of the branch and bound.
        return SearchPlan("proof", int(min(n_initial, 0.9 * (max_evaluations or np.inf) + 1)))
    return SearchPlan("guided search", n_guided)


def compute_enumeration_limit(scorer: Scorer, space: SearchSpace) -> int:
    """Return the maximum number of subsets that ExhaustiveSelector accepts with ``scorer``."""
    if can_enumerate_blocks(space, scorer.margins, np.inf):
        return MAX_BLOCK_ENUMERATION
    if space.count_subsets() <= MAX_REFIT_ENUMERATION:
        return MAX_REFIT_ENUMERATION
    max_subsets = 2 * MAX_REFIT_ENUMERATION * scorer.cost.speedup
    return _limit_by_refits(
        max_subsets, MAX_REFIT_ENUMERATION, scorer.estimate_refit_fraction(space)
    )


def _compute_nested_budget(scorer: Scorer, space: SearchSpace, fit_cost: float) -> int:
    """Return the number of evaluations for one search of a nested cross-validation."""
    n_rows = 1 + max(int(rows.max()) for fold in scorer.folds for rows in fold)
    max_refits = int(np.clip(NESTED_ROWS_REFITTED // n_rows, *NESTED_REFITS) / fit_cost)
    if scorer.cost.pairwise:
        count = int(np.clip(NESTED_PAIRS_SCORED // n_rows**2, *NESTED_PAIRWISE_SUBSETS))
    else:
        count = int(np.clip(NESTED_ROWS_SCORED // n_rows, *NESTED_SUBSETS))
        count = min(count, int(max_refits * scorer.cost.speedup))
        count = max(count, NESTED_SUBSETS_PER_COLUMN * space.n_features)
        # Enumeration is faster than a guided search that scores at least half of the subsets.
        count = 2**space.n_features if count < 2**space.n_features <= 2 * count else count
    return _limit_by_refits(count, max_refits, scorer.estimate_refit_fraction(space))


def _limit_by_refits(count: float, max_refits: int, refit_fraction: float) -> int:
    """Reduce ``count`` so that ``count * refit_fraction`` is at most ``max_refits``."""
    return int(count if count * refit_fraction <= max_refits else max_refits / refit_fraction)
