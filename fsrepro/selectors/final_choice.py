"""Selection of the final subset from the results of a search."""

from time import monotonic

import numpy as np

from fsrepro.subsets import ParetoFront, ScoredSubset, Scorer, SearchSpace
from fsrepro.subsets.order import round_scores
from fsrepro.subsets.record import SearchRecord

# Approximate number of test rows that an estimator predicts differently from the fully converged
# model. Heuristic.
MAX_DIFFERING_ROWS = 2
# Number of near-best subsets that are refitted in addition to the Pareto front. Heuristic.
MAX_NEAR_BEST_REFITS = 16
# The maximum of n equally good subsets' scores exceeds their mean by about this factor times
# sqrt(log n) standard errors. It is √2 for independent scores, and is set lower because subsets
# that share columns have correlated errors.
NOISE_MARGIN_FACTOR = 1.0


def refit_front(
    record: SearchRecord, scorer: Scorer, space: SearchSpace, deadline: float, refit_all: bool
) -> tuple[ParetoFront, bool]:
    """Rescore the Pareto front by refitting the estimator, best first, until ``deadline``.

    Subsets close enough to overtake the best are refitted too: all of them if ``refit_all``, and
    otherwise ``MAX_NEAR_BEST_REFITS``. Return the new front, and whether none of those was omitted.
    """
    _, scores, packed = record.history.to_arrays()
    entries = sorted(record.front)
    masks = record.front.to_masks(entries)
    n_test_rows = sum(len(test) for _, test in scorer.folds)
    close_rows = np.flatnonzero(scores >= entries[0].score - MAX_DIFFERING_ROWS / n_test_rows)
    close_rows = close_rows[np.argsort(-scores[close_rows], kind="stable")]
    refit_rows = close_rows if refit_all else close_rows[:MAX_NEAR_BEST_REFITS]
    masks = np.vstack([masks[:1], record.history.unpack_masks(packed[refit_rows]), masks[1:]])
    masks = masks[np.sort(np.unique(masks, axis=0, return_index=True)[1])]

    front = ParetoFront(space.feature_prices)
    for batch in [masks] if deadline == np.inf else masks[:, None]:
        front.add_subsets(batch, scorer.refitted(batch).mean(axis=1))
        if front.best is not None and monotonic() > deadline:
            return front, False
    return front, len(refit_rows) == len(close_rows) and len(scores) == record.n_evaluations


def filter_by_noise_margin(
    front: ParetoFront,
    initial_front: ParetoFront,
    n_evaluations: int,
    scorer: Scorer,
    space: SearchSpace,
) -> ParetoFront:
    """Return ``initial_front`` plus the entries of ``front`` that exceed it by the noise margin."""
    assert initial_front.best is not None
    fold_scores = scorer.fold_scores(initial_front.to_masks([initial_front.best]))[0]
    standard_error = (
        fold_scores.std(ddof=1) / np.sqrt(len(fold_scores)) if len(fold_scores) > 1 else 0.0
    )
    margin = NOISE_MARGIN_FACTOR * np.sqrt(np.log(n_evaluations)) * standard_error
    eligible = list(initial_front)
    for entry in front:
        baselines = [e for e in initial_front if e.size <= entry.size and e.price <= entry.price]
        baseline = max((e.score for e in baselines), default=next(iter(initial_front)).score)
        if entry.score > baseline + margin:
            eligible.append(entry)
    filtered = ParetoFront(space.feature_prices)
    filtered.add_subsets(filtered.to_masks(eligible), np.array([entry.score for entry in eligible]))
    return filtered


def apply_one_se_rule(front: ParetoFront, best: ScoredSubset, scorer: Scorer) -> ScoredSubset:
    """Return the cheapest entry within one standard error of ``best`` (Breiman et al., 1984)."""
    score_folds = scorer.fold_scores if scorer.exact else scorer.refitted
    fold_scores = score_folds(front.to_masks([best]))[0]
    threshold = round_scores(best.score - fold_scores.std(ddof=1) / np.sqrt(len(fold_scores)))
    candidates = [entry for entry in front if entry.rounded_score >= threshold]
    return min(candidates, key=lambda entry: (entry.price, entry.size, entry))
