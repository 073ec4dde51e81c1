"""The AUROC of each fold, for many models at once."""

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.objectives.outcome import Outcome

# Predictions closer than this are tied. BLAS rounds a matrix product differently by position and
# by processor, so identical rows differ by a few ulps, which must not decide the subset's size.
TIE_TOLERANCE = 1e-12


def compute_fold_aurocs(outcome: Outcome, scores: np.ndarray, folds: list[slice]) -> np.ndarray:
    """Return one-vs-rest AUROCs of shape (n_models, n_folds), omitting single-class folds.

    ``scores`` has shape (n_models, n_outputs, n_rows).
    """
    by_fold = []
    for rows in folds:
        fold_scores, targets = scores[..., rows].copy(), outcome.targets[:, rows].copy()
        order = fold_scores.argsort()
        by_fold.append(_compute_macro_aurocs(fold_scores, order, targets, outcome.weights[rows]))
    aurocs = np.array(by_fold).T
    return aurocs[:, ~np.isnan(aurocs[0])]


@kernel(error_model="numpy")
def _compute_macro_aurocs(
    scores: np.ndarray, order: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Average each model's AUROC over the outputs. scikit-learn would take longer than the fit."""
    aurocs = np.empty(len(scores))
    for model in range(len(scores)):
        total = count = 0.0
        for k in range(len(targets)):
            score, rows = scores[model, k], order[model, k]
            concordant = cases = controls = tied_cases = tied_controls = 0.0
            for i in range(len(rows)):
                tied_cases += weights[rows[i]] * targets[k, rows[i]]
                tied_controls += weights[rows[i]] * (1 - targets[k, rows[i]])
                if i + 1 == len(rows) or score[rows[i + 1]] - score[rows[i]] > TIE_TOLERANCE:
                    concordant += tied_cases * (controls + tied_controls / 2)
                    cases, controls = cases + tied_cases, controls + tied_controls
                    tied_cases = tied_controls = 0.0
            if cases and controls:
                total, count = total + concordant / (cases * controls), count + 1
        aurocs[model] = total / count
    return aurocs
