"""Measure whether shuffled folds would inflate a score, before a check stops on related rows.

Related rows inflate it only through the part of the target that the features do not explain
(Bergmeir, Hyndman and Koo, 2018). A ridge regression is therefore cross-fitted with related rows
held out together. The covariance of its residuals between related rows is the R² that a model
could gain by memorising them.
"""

import numpy as np
import pandas as pd

from fsrepro.tables.checks.similarity import RowSimilarity, iter_column_blocks

FOLD_COUNT = 5  # a convention
MAX_TRAINING_ROWS = 5000  # evenly spaced rows, which bound the time of the ridge regression
# A gain in R², or else a fraction of the residual variance, from which the inflation matters. Both
# were chosen on the development list of benchmarks/ordinary_tables.csv.
MIN_R2_GAIN, MIN_RESIDUAL_CORRELATION = 0.1, 0.5


def compute_residuals(
    scores: np.ndarray, similarity: RowSimilarity, folds: np.ndarray, excluded_name: object = None
) -> np.ndarray:
    """Return the held-out residuals of the target's `scores`, regressed on the other columns."""
    is_predictor = ~similarity.is_target & (similarity.names != str(excluded_name))
    step = len(scores) // MAX_TRAINING_ROWS + 1
    sample = np.nan_to_num(scores[::step])
    residuals = scores[:, similarity.is_target].copy()
    for fold in range(FOLD_COUNT):
        train, is_test = sample[folds[::step] != fold], folds == fold
        if not len(train):
            continue
        means = train.mean(axis=0)
        X, y = (train - means) * is_predictor, (train - means)[:, similarity.is_target]
        # A penalty of one for each predictor is the Bayes estimate for an R² of 0.5.
        weights = np.linalg.solve(
            X.T @ X + max(is_predictor.sum(), 1) * np.eye(len(means)), X.T @ y
        )
        residuals[is_test] -= means[similarity.is_target] - means @ weights
        for block in iter_column_blocks(scores):
            residuals[is_test] -= np.nan_to_num(scores[is_test, block]) @ weights[block]
    return residuals


def is_inflating(residuals: np.ndarray, correlations: np.ndarray) -> bool:
    """Return whether these `correlations` of `residuals` between related rows matter."""
    gains = correlations * np.nanvar(residuals, axis=0)
    return bool(((gains > MIN_R2_GAIN) | (correlations > MIN_RESIDUAL_CORRELATION)).any())


def can_groups_inflate(similarity: RowSimilarity, labels: pd.Series | np.ndarray) -> bool:
    """Return whether splitting the groups in `labels` across folds would inflate the score."""
    folds = pd.factorize(labels)[0] % FOLD_COUNT
    name = getattr(labels, "name", None)
    residuals = compute_residuals(similarity.scores, similarity, folds, name)
    return is_inflating(residuals, similarity.compute_icc(residuals, labels))
