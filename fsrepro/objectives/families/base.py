"""The interface of an outcome family, and the calibration that all families share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

lazy from fsrepro.objectives.outcome import Outcome

# The calibration slope has a normal prior with mean 1 and this standard deviation, and is clipped
# to these bounds. Heuristics, which limit the effect of a small held-out set.
SLOPE_PRIOR_SD, SLOPE_BOUNDS = 0.3, (0.1, 2.0)
# Iteration limit and step tolerances of the calibration fits. Conventional values.
MAX_ITERATIONS, SLOPE_TOLERANCE, INTERCEPT_TOLERANCE = 200, 1e-4, 1e-9


@dataclass(frozen=True)
class Family(ABC):
    """An outcome distribution with its canonical link (McCullagh and Nelder, 1989).

    A family is stateless. Its methods share these arguments:

    - ``targets``, as returned by `encode_target`;
    - ``linear``, the linear predictor, without the offset unless stated;
    - ``offset``, None or a fixed addition to ``linear``;
    - ``outcome``, an `Outcome` that holds the targets, row weights and offset.

    Attributes
    ----------
    kernel_loss : str
        The key in ``newton.LOSS_CODES`` of the compiled loss that the solver minimises.
    default_metric, score_label : str
        The scikit-learn name and the display name of the metric of `compute_scores`.
    selection_criterion : str
        The display name of the error of `compute_selection_errors`.
    has_dispersion : bool
        Whether the dispersion is estimated, and not fixed at 1.
    loss_factor : float
        The ratio of `compute_unit_losses` to the negative log-likelihood.
    n_redundant_outputs : int
        The number of directions in output space along which the loss is constant.
    prior_variance : float
        The prior variance of a basis coefficient, per unit of dispersion.
    pooled_variance_factor : float
        Multiplies the coefficient variance that empirical Bayes pools over the selected columns.
    intercept_damping : float
        Multiplies each Newton step of the intercept during calibration.
    lasso_tolerance : float
        The lasso baseline stops when a step lowers the loss by less than this fraction.
    """

    kernel_loss: ClassVar[str]
    default_metric: ClassVar[str]
    score_label: ClassVar[str]
    selection_criterion: ClassVar[str]
    has_dispersion: ClassVar[bool] = False
    loss_factor: ClassVar[float] = 1
    n_redundant_outputs: ClassVar[int] = 0
    prior_variance: ClassVar[float] = 1.0
    # Below 1, as the selected columns are the strongest. Tuned as described in docs/accuracy.md.
    pooled_variance_factor: ClassVar[float] = 0.5
    intercept_damping: ClassVar[float] = 1
    lasso_tolerance: ClassVar[float] = 1e-3  # heuristic

    @abstractmethod
    def encode_target(
        self, y: np.ndarray, classes: np.ndarray | None, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, float, float]:
        """Encode ``y`` as one row of targets per output.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
        classes : ndarray of shape (n_classes,) or None
            The class labels, or None for a numeric target.
        weights : ndarray of shape (n_rows,), optional

        Returns
        -------
        targets : ndarray of shape (n_outputs, n_rows)
        centre, scale : float
            ``centre + scale * linear`` is in the units of a numeric ``y``. Otherwise 0 and 1.
        """

    @abstractmethod
    def apply_link(self, mean: np.ndarray) -> np.ndarray:
        """Map the mean of each output to the linear scale.

        Parameters
        ----------
        mean : ndarray of shape (n_outputs,)

        Returns
        -------
        ndarray of shape (n_outputs,)
        """

    @abstractmethod
    def apply_inverse_link(self, linear: np.ndarray) -> np.ndarray:
        """Map a linear predictor that includes any offset to the mean.

        Parameters
        ----------
        linear : ndarray of shape (n_outputs, n_rows)

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
        """

    @abstractmethod
    def compute_variance(self, mean: np.ndarray) -> np.ndarray:
        """Evaluate the variance function at ``mean``.

        Parameters
        ----------
        mean : ndarray of shape (n_outputs, n_rows)

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
        """

    @abstractmethod
    def compute_unit_losses(self, targets: np.ndarray, linear: np.ndarray) -> np.ndarray:
        """Return each row's loss, for a ``linear`` that includes any offset.

        Parameters
        ----------
        targets : ndarray of shape (n_outputs, n_rows)
        linear : ndarray of shape (..., n_outputs, n_rows)

        Returns
        -------
        ndarray of shape (..., n_rows)
        """

    def supports_outputs(self, n_outputs: int) -> bool:
        """Return whether ``targets`` may have ``n_outputs`` rows.

        Parameters
        ----------
        n_outputs : int

        Returns
        -------
        bool
            By default, True only for 1.
        """
        return n_outputs == 1

    def smooth_targets(self, targets: np.ndarray, total_weight: float) -> np.ndarray:
        """Return targets for which the unpenalised intercept is finite.

        Parameters
        ----------
        targets : ndarray of shape (n_outputs, n_rows)
        total_weight : float
            The sum of the row weights.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
            By default, ``targets`` itself.
        """
        return targets

    def compute_linear_scale(self, targets: np.ndarray) -> float:
        """Return the scale of the linear predictor, by which solver tolerances are multiplied.

        Parameters
        ----------
        targets : ndarray of shape (n_outputs, n_rows)

        Returns
        -------
        float
            By default, 1.
        """
        return 1.0

    def estimate_dispersion(self, outcome: Outcome, linear: np.ndarray, n_effects: float) -> float:
        """Estimate the dispersion parameter of a fit.

        Parameters
        ----------
        outcome : Outcome
        linear : ndarray of shape (n_outputs, n_rows)
        n_effects : float
            The fit's effective degrees of freedom.

        Returns
        -------
        float
            By default, 1.
        """
        return 1.0

    def predict(self, linear: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
        """Return the predicted means or class probabilities.

        Parameters
        ----------
        linear : ndarray of shape (n_outputs, n_rows)
        offset : ndarray of shape (n_outputs, n_rows), optional

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
        """
        return self.apply_inverse_link(add_offset(linear, offset))[0]

    def compute_losses(
        self, targets: np.ndarray, linear: np.ndarray, offset: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each row's unweighted loss.

        Parameters
        ----------
        targets : ndarray of shape (n_outputs, n_rows)
        linear : ndarray of shape (..., n_outputs, n_rows)
        offset : ndarray of shape (n_outputs, n_rows), optional

        Returns
        -------
        ndarray of shape (..., n_rows)
        """
        return self.compute_unit_losses(targets, add_offset(linear, offset))

    def compute_derivatives(
        self, targets: np.ndarray, linear: np.ndarray, offset: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Differentiate each row's negative log-likelihood with respect to ``linear``.

        Parameters
        ----------
        targets, linear : ndarray of shape (n_outputs, n_rows)
        offset : ndarray of shape (n_outputs, n_rows), optional

        Returns
        -------
        gradient, hessian_diagonal : ndarray of shape (n_outputs, n_rows)
        """
        mean = self.apply_inverse_link(add_offset(linear, offset))
        return mean - targets, self.compute_variance(mean)

    def compute_directional_curvature(self, mean: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Return the second derivative of each row's loss along ``direction``.

        Parameters
        ----------
        mean, direction : ndarray of shape (n_outputs, n_rows)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return (self.compute_variance(mean) * direction**2).sum(axis=0)

    def compute_scores(
        self,
        outcome: Outcome,
        linear: np.ndarray,
        folds: list[slice],
        losses: np.ndarray,
        loss_errors: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's `default_metric` and its standard error.

        The default is the fraction of the null model's loss that is explained.

        Parameters
        ----------
        outcome : Outcome
        linear : ndarray of shape (n_models, n_outputs, n_rows)
            Out-of-fold linear predictors.
        folds : list of slice
            The rows of each fold.
        losses, loss_errors : ndarray of shape (n_models,)
            The mean losses and their standard errors.

        Returns
        -------
        scores, standard_errors : ndarray of shape (n_models,)
        """
        null_loss = outcome.compute_null_loss() or np.nan
        return 1 - losses / null_loss, loss_errors / null_loss

    def compute_selection_errors(
        self, outcome: Outcome, linear: np.ndarray, folds: list[slice], losses: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the error by which models are compared. The default is the loss.

        Parameters
        ----------
        outcome : Outcome
        linear : ndarray of shape (n_models, n_outputs, n_rows)
            Out-of-fold linear predictors.
        folds : list of slice
            The rows of each fold.
        losses : ndarray of shape (n_models,)
            The mean losses.

        Returns
        -------
        errors : ndarray of shape (n_models,)
        null_error : float
            The null model's error.
        """
        return losses, outcome.compute_null_loss()

    def fit_calibration_slope(self, outcome: Outcome, linear: np.ndarray) -> float:
        """Return the factor on all effects that best fits held-out predictions (Cox, 1958).

        It corrects for selection bias: selected columns look stronger than they are.

        Parameters
        ----------
        outcome : Outcome
        linear : ndarray of shape (n_outputs, n_rows)
            Out-of-fold linear predictor.

        Returns
        -------
        float
            Within `SLOPE_BOUNDS`.
        """
        intercept = outcome.average_rows(linear)[:, None]
        effects, slope = linear - intercept, 1.0
        dispersion = self.estimate_dispersion(outcome, linear, 0) / outcome.weights.sum()
        penalty = dispersion / SLOPE_PRIOR_SD**2
        for _ in range(MAX_ITERATIONS):
            mean = self.apply_inverse_link(add_offset(intercept + slope * effects, outcome.offset))
            gradient = outcome.average_rows(((mean - outcome.targets) * effects).sum(axis=0))
            curvature = outcome.average_rows(self.compute_directional_curvature(mean, effects))
            step = (gradient + penalty * (slope - 1)) / (curvature + penalty)
            slope, previous_slope = float(np.clip(slope - step, *SLOPE_BOUNDS)), slope
            intercept -= self._compute_intercept_step(outcome, intercept + slope * effects)
            if abs(slope - previous_slope) < SLOPE_TOLERANCE:
                break
        return slope

    def fit_intercept(self, outcome: Outcome, effects: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Return the intercept at which the mean prediction equals the mean target.

        Parameters
        ----------
        outcome : Outcome
        effects : ndarray of shape (n_outputs, n_rows)
            The linear predictor without the intercept.
        start : ndarray of shape (n_outputs,)
            The initial intercept.

        Returns
        -------
        ndarray of shape (n_outputs,)
        """
        intercept = start[:, None]
        for _ in range(MAX_ITERATIONS):
            step = self._compute_intercept_step(outcome, intercept + effects)
            intercept = intercept - step
            if np.abs(step).max() < INTERCEPT_TOLERANCE:
                break
        return intercept[:, 0]

    def _compute_intercept_step(self, outcome: Outcome, linear: np.ndarray) -> np.ndarray:
        gradient, hessian = self.compute_derivatives(outcome.targets, linear, outcome.offset)
        step = outcome.average_rows(gradient) / np.maximum(outcome.average_rows(hessian), 1e-12)
        return step.clip(-1, 1)[:, None] * self.intercept_damping


def add_offset(linear: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    """Return ``linear + offset``, or ``linear`` itself if ``offset`` is None."""
    return linear if offset is None else linear + offset
