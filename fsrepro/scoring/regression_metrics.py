"""Regression metrics computed from predictions with forward error bounds."""

import numpy as np

from fsrepro.compiled import kernel

R2, MSE, RMSE, MAE = REGRESSION_METRICS = (
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
)
# Largest error of a score, in standard deviations of the target (variances for MSE). It is the
# documented agreement with cross_val_score.
TOLERANCE = 1e-9


def score_predictions(
    metric: str, y_pred: np.ndarray, errors: np.ndarray, y_true: np.ndarray, target_std: float
) -> np.ndarray:
    """Score each row of ``y_pred``; return NaN where ``errors`` exceeds the tolerance.

    ``target_std`` is the standard deviation of the training target.
    """
    mse, mae, bound = _compute_mean_errors(y_pred, errors, y_true)
    rmse = np.sqrt(mse)
    if metric == R2:
        target_std = y_true.std()
        scores = 1 - mse / target_std**2
    else:
        scores = -{MSE: mse, RMSE: rmse, MAE: mae}[metric]
    # RMSE and MAE change by at most `bound`, and MSE by 2 * rmse * bound to first order.
    return np.where(bound * (1 + 2 * rmse / target_std) < TOLERANCE * target_std, scores, np.nan)


@kernel(fastmath={"reassoc", "contract"})
def _compute_mean_errors(
    y_pred: np.ndarray, errors: np.ndarray, y_true: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the MSE, the MAE and the root mean square of ``errors`` for each row of ``y_pred``."""
    means = np.empty((3, len(y_pred)))
    for m in range(len(y_pred)):
        squared_sum = absolute_sum = bound_sum = 0.0
        for n in range(len(y_true)):
            residual = y_pred[m, n] - y_true[n]
            squared_sum += residual**2
            absolute_sum += abs(residual)
            bound_sum += errors[m, n] ** 2
        means[0, m], means[1, m] = squared_sum / len(y_true), absolute_sum / len(y_true)
        means[2, m] = np.sqrt(bound_sum / len(y_true))
    return means[0], means[1], means[2]
