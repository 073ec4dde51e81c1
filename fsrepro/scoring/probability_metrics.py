"""ROC AUC, log loss and Brier score by interval arithmetic on a model's outputs.

A score is NaN if the intervals are too wide to determine it.
"""

import numpy as np
from scipy.special import expit

from fsrepro.compiled import kernel

EPSILON = np.finfo(np.float64).eps  # machine epsilon: twice the unit roundoff
# Largest width of the interval of a loss: the documented agreement with cross_val_score.
LOSS_TOLERANCE = 1e-9
# exp underflows to exactly 0 below this argument.
LOG_UNDERFLOW = np.log(np.finfo(np.float64).smallest_subnormal) - 1
# The rounding error of an addition is at most its smaller operand. This heuristic factor extends
# that bound to the many additions of a softmax denominator.
MAX_SOFTMAX_ROUNDINGS = 1e3
Bounds = tuple[np.ndarray, np.ndarray]


def bound_softmax(votes: np.ndarray, errors: np.ndarray, dtype: np.dtype) -> Bounds:
    """Bound the probabilities that scikit-learn computes in ``dtype`` from log-likelihoods."""
    low, high = votes - errors, votes + errors
    # The probability of a class is 1 / (1 + odds), where odds are those against that class.
    odds_high, odds_low = np.zeros_like(votes), np.zeros_like(votes)
    for shift in range(1, votes.shape[1]):
        odds_high += np.exp(np.roll(high, shift, axis=1) - low)
        odds_low += np.exp(np.roll(low, shift, axis=1) - high)
    # The rounding error of log-sum-exp is proportional to the largest vote, but only while the
    # odds are not negligible: beyond that the result is exactly 1, or underflows to exactly 0.
    epsilon, tiny = float(np.finfo(dtype).eps), float(np.finfo(dtype).tiny)
    rounding = 4 * epsilon * (1 + np.abs(votes.max(axis=1, keepdims=True)))
    rounding = np.minimum(rounding, MAX_SOFTMAX_ROUNDINGS * odds_high)
    lower, upper = (1 - rounding) / (1 + odds_high), (1 + rounding) / (1 + odds_low)
    underflows = high - low.max(axis=1, keepdims=True) < LOG_UNDERFLOW
    return lower * (lower > tiny), np.where(underflows, 0.0, np.clip(upper, tiny, 1.0))


def bound_logistic(votes: np.ndarray, errors: np.ndarray, dtype: np.dtype) -> Bounds:
    """Bound ``1 - expit`` and ``expit`` of the decision values, including rounding in ``dtype``."""
    decisions = bound_decision_values(votes, errors)
    low, high = map(expit, decisions)
    if dtype != np.float64:
        low = np.minimum(low, expit(decisions[0].astype(dtype)))
        high = np.maximum(high, expit(decisions[1].astype(dtype)))
    return np.stack([1 - high, low], axis=1), np.stack([1 - low, high], axis=1)


def bound_decision_values(votes: np.ndarray, errors: np.ndarray) -> Bounds:
    """Bound the binary decision value: the vote of class 1 minus that of class 0."""
    decision, radius = votes[:, 0], errors[:, 0]
    if votes.shape[1] > 1:
        decision, radius = votes[:, 1] - decision, errors[:, -1] + radius
    return decision - radius, decision + radius


def compute_neg_log_loss(bounds: Bounds, y_true: np.ndarray) -> np.ndarray:
    """Return each mask's mean log probability of the true class, clipped as in scikit-learn."""
    low, high = (bound[:, y_true, np.arange(len(y_true))] for bound in bounds)
    if bounds[0].shape[1] == 2:
        # A binary scorer receives only P(class 1), so P(class 0) inherits its rounding error.
        low = np.where(y_true, low, 1 - bounds[1][:, 1])
        high = np.where(y_true, high, 1 - bounds[0][:, 1])
    return _average_bounds(*(np.log(np.clip(p, EPSILON, 1 - EPSILON)) for p in (low, high)))


def compute_neg_brier_score(bounds: Bounds, y_true: np.ndarray) -> np.ndarray:
    """Return each mask's negated Brier score, which for a binary target uses only class 1."""
    one_hot = y_true == np.arange(bounds[0].shape[1])[:, None]
    scored = slice(int(len(one_hot) == 2), None)
    endpoints = [-((bound[:, scored] - one_hot[scored]) ** 2) for bound in bounds]
    return _average_bounds(np.minimum(*endpoints).sum(axis=1), np.maximum(*endpoints).sum(axis=1))


LOSSES = {"neg_log_loss": compute_neg_log_loss, "neg_brier_score": compute_neg_brier_score}


def _average_bounds(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the midpoint of each mask's mean interval, or NaN if it exceeds the tolerance."""
    # C order fixes the summation order, so that a score does not depend on its batch.
    low, high = (np.ascontiguousarray(bound).mean(axis=1) for bound in (low, high))
    return np.where(high - low < LOSS_TOLERANCE, (low + high) / 2, np.nan)


def compute_roc_auc(low: np.ndarray, high: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Return each mask's ROC AUC, or NaN unless the bounds order every positive-negative pair."""
    min_count, max_count = (
        _count_concordant_pairs(np.sort(a.compress(positive, 1)), np.sort(b.compress(~positive, 1)))
        for a, b in ((low, high), (high, low))
    )
    is_determined = (min_count == max_count) & np.isfinite(high - low).all(axis=1)
    return np.where(is_determined, min_count / (2 * positive.sum() * (~positive).sum()), np.nan)


@kernel
def _count_concordant_pairs(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Merge sorted rows to count 2 per concordant pair and 1 per tie: twice the Mann-Whitney U."""
    counts = np.zeros(len(positives), np.int64)
    for m in range(len(positives)):
        n_less = n_less_equal = 0
        for value in positives[m]:
            while n_less < negatives.shape[1] and negatives[m, n_less] < value:
                n_less += 1
            n_less_equal = max(n_less_equal, n_less)
            while n_less_equal < negatives.shape[1] and negatives[m, n_less_equal] <= value:
                n_less_equal += 1
            counts[m] += n_less + n_less_equal
    return counts
