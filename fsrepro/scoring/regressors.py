"""Fast paths for Ridge and LinearRegression: RidgeClassifier's system with a numeric target."""

from typing import Any

import numpy as np

from fsrepro.scoring.cholesky import MIN_EIGENVALUE
from fsrepro.scoring.fast_path import ANY, Outputs
from fsrepro.scoring.gram import RidgePath, deduplicate_columns
from fsrepro.scoring.preprocessing import Fold
from fsrepro.scoring.probability_metrics import EPSILON
from fsrepro.scoring.problem import FastPathUnsupportedError

# The entry errors are worst-case bounds, which assume that all rounding errors have the same sign.
# A loss need only be close, so they are scaled by these heuristic factors, which leave them several
# times the observed errors. Most of the error shifts a whole column, which collinearity does not
# amplify; only the second fraction is multiplied by the condition number.
SHIFT_ERROR_FACTOR, AMPLIFIED_ERROR_FACTOR = 2e-2, 1e-3
# Heuristic relative error of an SVD solution per unit of condition number.
SVD_ERROR_FACTOR = EPSILON / 8
# Heuristic safety factor: a singular value this close to the cutoff might be truncated.
CUTOFF_SAFETY_FACTOR = 0.9


class RidgeRegressionPath(RidgePath):
    """Ridge: the single output is the prediction, whose error bounds hold in mean square."""

    refinement_threshold = 1e-2  # a loss needs nine correct digits, not only a correct sign

    def __init__(self, estimator: Any, fold: Fold) -> None:
        if fold.is_float32:
            raise FastPathUnsupportedError(
                "a regressor on float32 data rounds too coarsely; use float64"
            )
        if np.ptp(fold.train_target) == 0:
            raise FastPathUnsupportedError("the target is constant in a fold's training rows")
        super().__init__(estimator, fold)
        # The full matrix's variance inflation factors (the diagonal of its inverse) and the mean
        # leverage of the test rows are upper bounds on those of every subset.
        self.inflation_factors, self.leverage = np.full(fold.n_columns, np.inf), np.inf
        if self.min_eigenvalue > MIN_EIGENVALUE:
            inverse = np.linalg.inv(self.system.matrix[np.ix_(self.active, self.active)])
            test = self.system.test[self.active]
            self.inflation_factors[self.active] = np.diag(inverse)
            self.leverage = 1 + (test * (inverse @ test)).sum(axis=0).mean()
        # Adding the intercept rounds a prediction at the magnitude of the target's mean.
        self.intercept_error = 4 * np.spacing(np.abs(fold.train_target).max())

    def _encode_targets(self, fold: Fold) -> np.ndarray:
        # The error bounds of solve_subsets assume targets of order 1.
        return fold.train_target[None] / self.target_std

    def _bound_weight_errors(
        self, columns: np.ndarray, entry_errors: np.ndarray, eigenvalues: np.ndarray
    ) -> np.ndarray:
        # The error at a test row of low leverage grows only as the square root of the condition
        # number.
        eigenvalues = np.maximum(eigenvalues, np.sqrt(eigenvalues / self.leverage))
        amplified_errors = 2 * EPSILON + AMPLIFIED_ERROR_FACTOR * entry_errors
        errors = super()._bound_weight_errors(columns, amplified_errors, eigenvalues)
        return SHIFT_ERROR_FACTOR * entry_errors + errors

    def outputs(self, columns: np.ndarray) -> Outputs:
        values, errors = super().outputs(columns)
        return values * self.target_std, errors * self.target_std + self.intercept_error


class LeastSquaresPath(RidgeRegressionPath):
    """LinearRegression, which solves by a truncated SVD of the unscaled columns."""

    covers = {"fit_intercept": (True,), "positive": (False,), "tol": (1e-6,)}
    covers |= {"copy_X": ANY, "n_jobs": ANY}

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self.cutoff, representatives = estimator.tol, self.system.representatives
        self.precisions = self.inflation_factors[representatives] / self.norms**2
        self.precisions[representatives < 0] = 0

    def _find_representatives(self, fold: Fold) -> np.ndarray:
        return deduplicate_columns(fold)

    def _bound_weight_errors(
        self, columns: np.ndarray, entry_errors: np.ndarray, eigenvalues: np.ndarray
    ) -> np.ndarray:
        # Two upper bounds on the condition number of the unscaled columns: one from the subset's
        # smallest eigenvalue, and one from traces of the full matrix and its inverse.
        bound = self._compute_norm_ratios(columns) * np.sqrt(columns.sum(axis=1) / eigenvalues)
        inverse_trace = np.where(columns, self.precisions, 0).sum(axis=1)
        trace_bound = np.sqrt(inverse_trace * (columns * self.norms**2).sum(axis=1))
        condition = np.minimum(bound, trace_bound)
        # The backward error of an SVD is normwise: every column gets that of the largest column.
        errors = super()._bound_weight_errors(columns, entry_errors, eigenvalues)
        errors = errors + SVD_ERROR_FACTOR * condition
        return np.where(condition * self.cutoff < CUTOFF_SAFETY_FACTOR, errors, np.nan)
