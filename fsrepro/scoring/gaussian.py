"""Fast path for GaussianNB: additive, except that the smoothing depends on the subset."""

from typing import Any

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.scoring.additive import AdditivePath
from fsrepro.scoring.fast_path import ANY, Outputs
from fsrepro.scoring.preprocessing import Fold
from fsrepro.scoring.problem import FastPathUnsupportedError

# A running product of variances is restarted once it leaves [1 / MAX_PRODUCT, MAX_PRODUCT], a
# range chosen to be far from float64 overflow and underflow.
MAX_PRODUCT = 1e100


def compute_log_priors(estimator: Any, fold: Fold) -> np.ndarray:
    """Return the logarithm of ``estimator.priors``, or of the class frequencies if it is None."""
    if estimator.priors is None:
        return np.log(np.bincount(fold.train_target) / len(fold.train_target))
    priors = np.asarray(estimator.priors, dtype=np.float64)
    if priors.shape != (fold.n_classes,) or priors.min() <= 0 or abs(priors.sum() - 1) > 1e-12:
        raise FastPathUnsupportedError("priors are not one positive share for each class")
    return np.log(priors)


class GaussianPath(AdditivePath):
    """GaussianNB: a term is the log density of the value under the class's normal distribution."""

    covers = {"priors": ANY, "var_smoothing": ANY}
    smoothing: np.ndarray

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        class_rows = fold.split_by_class()
        means = np.column_stack([rows.mean(axis=0) for rows in class_rows])
        self.variances = np.column_stack([rows.var(axis=0) for rows in class_rows])
        self.squares = np.ascontiguousarray((fold.test.T[:, None] - means[:, :, None]) ** 2)
        # A deviation x - mean has the errors of both operands. In float32 without upstream
        # rounding, x is bitwise equal to the real estimator's, so only the mean contributes.
        has_exact_values = fold.is_float32 and not fold.upstream_magnitude.any()
        self.deviation_errors = errors = fold.column_errors * (1 if has_exact_values else 2)
        self.intercepts = compute_log_priors(estimator, fold)
        self.variance_errors = errors[:, None] * (2 * np.sqrt(self.variances) + errors[:, None])
        variances = fold.train.var(axis=0) * self.is_varying
        self.smoothing = estimator.var_smoothing * variances
        self.smoothing_errors = estimator.var_smoothing * errors * (2 * np.sqrt(variances) + errors)
        relative_errors = self.smoothing_errors / self.smoothing
        self.relative_smoothing_error = relative_errors.max(where=self.is_varying, initial=0)

    def outputs(self, columns: np.ndarray) -> Outputs:
        errors = self.deviation_errors, self.variance_errors, self.smoothing_errors, self.rounding
        return _compute_log_likelihoods(
            columns, self.squares, self.variances, self.intercepts, self.smoothing, *errors
        )

    def compute_terms(self, smoothing: float, span: float) -> Outputs:
        variances = self.variances + smoothing
        smoothing_error = (smoothing + span) * self.relative_smoothing_error
        relative = (
            self.rounding
            + (self.variance_errors + smoothing_error) / variances
            + (span / variances) ** 2 / 4
        )
        quadratic = self.squares * (0.5 / variances)[:, :, None]
        log_normaliser = 0.5 * np.log(2 * np.pi * variances)
        shift = self.deviation_errors[:, None] ** 2 / variances
        base_error = relative + shift + self.rounding * np.abs(log_normaliser)
        errors = relative[:, :, None] * quadratic + np.sqrt(2 * shift[:, :, None] * quadratic)
        return -quadratic - log_normaliser[:, :, None], errors + base_error[:, :, None]


@kernel(error_model="numpy", fastmath={"contract"})
def _compute_log_likelihoods(
    columns: np.ndarray,
    squares: np.ndarray,
    variances: np.ndarray,
    log_priors: np.ndarray,
    smoothings: np.ndarray,
    deviation_errors: np.ndarray,
    variance_errors: np.ndarray,
    smoothing_errors: np.ndarray,
    rounding: float,
) -> Outputs:
    """Return each mask's joint log-likelihoods and their forward error bounds.

    ``squares`` holds (x - mean)**2. ``relative`` bounds the relative error of the precisions, and
    ``shift`` the squared Mahalanobis norm of the error in x - mean.
    """
    n_columns, n_classes, n_rows = squares.shape
    votes = np.zeros((len(columns), n_classes, n_rows))
    errors = np.empty_like(votes)
    selected = np.empty(n_columns + 1, np.uint64)
    for m in range(len(columns)):
        size = 0
        for j in range(n_columns):
            selected[size] = j
            size += columns[m, j]
        smoothing = smoothing_error = 0.0
        for j in selected[:size]:
            smoothing = max(smoothing, smoothings[j])
            smoothing_error = max(smoothing_error, smoothing_errors[j])
        for k in range(n_classes):
            log_normaliser = magnitude = relative = shift = 0.0
            product = 1.0
            for i, j in enumerate(selected[:size]):
                variance = variances[j, k] + smoothing
                precision = 1 / variance
                relative = max(relative, (variance_errors[j, k] + smoothing_error) * precision)
                shift += deviation_errors[j] ** 2 * precision
                for n in range(n_rows):
                    votes[m, k, n] += precision * squares[j, k, n]
                # Take one logarithm of many variances, as long as their product stays in range.
                product *= 2 * np.pi * variance
                if i == size - 1 or not 1 / MAX_PRODUCT < product < MAX_PRODUCT:
                    log_normaliser, product = log_normaliser + 0.5 * np.log(product), 1.0
                magnitude = max(magnitude, max(variance, precision))
            relative += rounding
            base_error = (
                shift
                + size * (relative + rounding * (1 + np.log(magnitude))) / 2
                - rounding * log_priors[k]
            )
            for n in range(n_rows):
                # By Cauchy-Schwarz, the error in x - mean adds at most sqrt(shift * distance).
                distance = votes[m, k, n]
                errors[m, k, n] = relative * distance / 2 + np.sqrt(shift * distance) + base_error
                votes[m, k, n] = log_priors[k] - log_normaliser - 0.5 * distance
    return votes, errors
