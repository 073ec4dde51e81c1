"""A bitwise reproduction of RidgeClassifier, without the validation that dominates its runtime.

With binary columns many test rows are identical. Their decision values should tie, but BLAS sums
the trailing rows in a different order, so the ROC AUC depends on the last bit of each weight. No
error bound can resolve those ties; only the same operations in the same order can.
"""

from typing import Any

import numpy as np
from scipy import linalg

from fsrepro.scoring.preprocessing import Fold


class RidgeReplica:
    """A binary RidgeClassifier on one fold. Verify it bitwise against the real model before use."""

    def __init__(self, model: Any, fold: Fold) -> None:
        weights = fold.compute_weights(model.class_weight)
        signs, sqrt_weights = 2.0 * fold.train_target[:, None] - 1, np.sqrt(weights)[:, None]
        self.alpha, self.test = model.alpha, fold.test
        self.centre = np.average(fold.train, axis=0, weights=weights)
        self.mean_sign = np.average(signs, axis=0, weights=weights)
        self.X = (fold.train - self.centre) * sqrt_weights
        self.y = (signs - self.mean_sign) * sqrt_weights

    def compute_decision_values(self, columns: np.ndarray) -> np.ndarray:
        """Fit on the mask ``columns`` and return the decision values of the test rows."""
        X = self.X.compress(columns, axis=1)
        gram = X.T @ X
        gram.flat[:: len(gram) + 1] += self.alpha
        coefficients = linalg.solve(gram, X.T @ self.y, assume_a="pos").ravel()
        intercept = self.mean_sign - self.centre[columns] @ coefficients
        return self.test.compress(columns, axis=1) @ coefficients + intercept
