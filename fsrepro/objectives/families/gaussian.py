"""The family of numeric outcomes."""

import numpy as np

from fsrepro.objectives.families.base import Family
from fsrepro.objectives.outcome import LOSS_TOLERANCE, Outcome


class GaussianFamily(Family):
    """Squared error with the identity link. The target is standardised."""

    kernel_loss = "squared_error"
    default_metric, score_label, selection_criterion = "r2", "R²", "squared error"
    has_dispersion, loss_factor = True, 2
    # Effects in units of the noise's standard deviation are expected to be half as large as
    # effects in logits. Tuned as described in docs/accuracy.md.
    prior_variance = 0.5**2
    lasso_tolerance = np.inf  # the loss is quadratic, so one Newton step is exact

    def encode_target(
        self, y: np.ndarray, classes: np.ndarray | None, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, float, float]:
        centre = float(np.average(y, weights=weights))
        scale = float(np.sqrt(np.average((y - centre) ** 2, weights=weights))) or 1.0
        return ((y - centre) / scale)[None], centre, scale

    def apply_link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def apply_inverse_link(self, linear: np.ndarray) -> np.ndarray:
        return linear

    def compute_variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def compute_unit_losses(self, targets: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return (linear - targets)[..., 0, :] ** 2

    def supports_outputs(self, n_outputs: int) -> bool:
        return True

    def compute_linear_scale(self, targets: np.ndarray) -> float:
        return float(np.abs(targets).max())

    def estimate_dispersion(self, outcome: Outcome, linear: np.ndarray, n_effects: float) -> float:
        residual_fraction = max(1 - n_effects / outcome.weights.sum(), 0.5)
        mean_loss = float(outcome.average_rows(outcome.compute_losses(linear)))
        return max(mean_loss / residual_fraction, LOSS_TOLERANCE)
