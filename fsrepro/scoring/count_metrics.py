"""Classification metrics computed from per-class confusion counts."""

import numpy as np

from fsrepro.compiled import kernel

ACCURACY, BALANCED_ACCURACY, F1, F1_MACRO, F1_WEIGHTED = range(5)
# These depend only on which rows are misclassified, not on the predicted labels.
ERROR_RATE_METRICS = ACCURACY, BALANCED_ACCURACY
COUNT_METRICS = {
    "accuracy": ACCURACY,
    "f1_micro": ACCURACY,
    "balanced_accuracy": BALANCED_ACCURACY,
    "f1": F1,
    "f1_macro": F1_MACRO,
    "f1_weighted": F1_WEIGHTED,
}


def get_count_metric_code(name: str, classes: np.ndarray) -> int | None:
    """Return the code of metric ``name``, or None if counts cannot give it for ``classes``."""
    # Binary F1 has pos_label=1. Unless that is the second of two classes, scikit-learn computes it.
    if name == "f1" and not (
        len(classes) == 2 and classes.dtype.kind in "biuf" and classes[1] == 1
    ):
        return None
    return COUNT_METRICS.get(name) if len(classes) else None


@kernel(error_model="numpy")
def score_counts(
    metric: int, n_correct: np.ndarray, n_predicted: np.ndarray, support: np.ndarray
) -> np.ndarray:
    """Score one fold from true-positive and prediction counts of shape (n_classes, n_masks)."""
    totals, weights = np.zeros(n_correct.shape[1]), np.zeros(n_correct.shape[1])
    for k in range(1 if metric == F1 else 0, len(support)):
        if metric == ACCURACY:
            for m in range(len(totals)):
                totals[m] += n_correct[k, m]
                weights[m] += support[k]
        elif metric == BALANCED_ACCURACY:
            for m in range(len(totals) if support[k] else 0):
                totals[m] += n_correct[k, m] / support[k]
                weights[m] += 1.0
        else:
            weight = support[k] if metric == F1_WEIGHTED else 1
            for m in range(len(totals)):
                if support[k] + n_predicted[k, m]:
                    totals[m] += weight * (2.0 * n_correct[k, m] / (support[k] + n_predicted[k, m]))
                    weights[m] += weight
    for m in range(len(totals)):
        totals[m] /= max(weights[m], 1.0)
    return totals


@kernel
def score_votes(
    metric: int, votes: np.ndarray, errors: np.ndarray, y_true: np.ndarray, support: np.ndarray
) -> np.ndarray:
    """Score one fold from class votes; return NaN where ``errors`` could change an argmax."""
    n_masks, n_outputs, n_rows = votes.shape
    n_correct = np.zeros((len(support), n_masks), np.int32)
    n_predicted = np.zeros((len(support), n_masks), np.int32)
    is_ambiguous = np.empty(n_masks, np.bool_)
    y_pred, max_vote, max_error = np.empty(n_rows, np.int64), np.empty(n_rows), np.empty(n_rows)
    for m in range(n_masks):
        n_ambiguous = 0
        if n_outputs == 1:
            for n in range(n_rows):
                y_pred[n] = votes[m, 0, n] > 0
                n_ambiguous += not abs(votes[m, 0, n]) > errors[m, 0, n]
        else:
            for n in range(n_rows):
                y_pred[n], max_vote[n], max_error[n] = 0, votes[m, 0, n], errors[m, 0, n]
            for k in range(1, n_outputs):
                error_row = min(k, errors.shape[1] - 1)
                for n in range(n_rows):
                    vote, error = votes[m, k, n], errors[m, error_row, n]
                    is_larger = vote > max_vote[n]  # strict, so a tie selects the first class
                    y_pred[n] = k if is_larger else y_pred[n]
                    max_error[n] = error if is_larger else max_error[n]
                    max_vote[n] = vote if is_larger else max_vote[n]
            for k in range(n_outputs):
                error_row = min(k, errors.shape[1] - 1)
                for n in range(n_rows):
                    margin = max_vote[n] - votes[m, k, n]
                    bound = max_error[n] + errors[m, error_row, n]
                    is_exact_tie = (bound == 0) & (margin == 0)
                    n_ambiguous += not ((y_pred[n] == k) | (margin > bound) | is_exact_tie)
        for k in range(len(support)):
            predicted = correct = 0
            for n in range(n_rows):
                predicted += y_pred[n] == k
                correct += (y_pred[n] == k) & (y_true[n] == k)
            n_correct[k, m], n_predicted[k, m] = correct, predicted
        is_ambiguous[m] = n_ambiguous > 0
    scores = score_counts(metric, n_correct, n_predicted, support)
    for m in range(n_masks):
        scores[m] = np.nan if is_ambiguous[m] else scores[m]
    return scores
