"""Encoded targets with their family, row weights and offset."""

from dataclasses import dataclass

import numpy as np

lazy from fsrepro.objectives.families.base import Family

# A mean loss, or a difference of two, below this counts as 0. The target has variance 1, so it is
# a conventional allowance for rounding error.
LOSS_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Outcome:
    """The response of a set of rows. Every ``linear`` argument excludes the offset.

    Parameters
    ----------
    family : Family
    targets : ndarray of shape (n_outputs, n_rows)
        As returned by ``family.encode_target``.
    weights : ndarray of shape (n_rows,)
        Frequency weights: their sum counts as the number of rows.
    offset : ndarray of shape (n_outputs, n_rows), optional
        A fixed addition to the linear predictor, on the scale of the encoded targets.
    """

    family: Family
    targets: np.ndarray
    weights: np.ndarray
    offset: np.ndarray | None = None

    def take_rows(self, rows: np.ndarray) -> Outcome:
        """Return the outcome of the rows with these indices."""
        offset = None if self.offset is None else self.offset.take(rows, axis=1)
        return Outcome(self.family, self.targets.take(rows, axis=1), self.weights[rows], offset)

    def average_rows(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean of ``values`` along the last axis."""
        return values @ self.weights / self.weights.sum()

    def compute_standard_error(self, values: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """Return the standard error of `average_rows`, cluster-robust if ``groups`` is given."""
        deviations = np.atleast_2d(values - self.average_rows(values)[..., None])
        if groups is None:
            squares = deviations**2 @ self.weights
        else:
            squares = np.array(
                [(np.bincount(groups, row * self.weights) ** 2).sum() for row in deviations]
            )
        return np.sqrt(squares).reshape(values.shape[:-1]) / self.weights.sum()

    def smooth_targets(self) -> np.ndarray:
        """Return the targets that the solver fits. See `Family.smooth_targets`."""
        return self.family.smooth_targets(self.targets, self.weights.sum())

    def fit_null_intercept(self) -> np.ndarray:
        """Return the intercept of the model with no columns, of shape (n_outputs,)."""
        intercept = self.family.apply_link(self.average_rows(self.smooth_targets()))
        if self.offset is None:
            return intercept
        return self.family.fit_intercept(self, np.zeros_like(self.offset), intercept)

    def compute_losses(self, linear: np.ndarray) -> np.ndarray:
        """Return each row's loss, for ``linear`` of shape (..., n_outputs, n_rows)."""
        return self.family.compute_losses(self.targets, linear, self.offset)

    def compute_null_loss(self) -> float:
        """Return the mean loss of the model with no columns."""
        return float(self.average_rows(self.compute_losses(self.fit_null_intercept()[:, None])))
