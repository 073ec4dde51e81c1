"""Fast paths for CHAT and NearestCentroid, whose class votes are sums of per-column terms."""

from abc import abstractmethod
from typing import Any

import numpy as np

from fsrepro.classifiers.chat import compute_tie_tolerances, fit_memory
from fsrepro.compiled import kernel
from fsrepro.scoring.fast_path import FastPath, Outputs
from fsrepro.scoring.preprocessing import Fold
from fsrepro.subsets import Cost


class AdditivePath(FastPath):
    """Base class for models whose class vote is an intercept plus one term per column."""

    route, cost, masks_per_task = "additive", Cost(speedup=128), 50_000
    intercepts: np.ndarray
    smoothing: np.ndarray | None = None
    """Per-column smoothing. If set, the terms depend on its maximum over the selected columns."""
    variances: np.ndarray
    """The variances to which the smoothing is added, of shape (n_columns, n_classes)."""

    @abstractmethod
    def compute_terms(self, smoothing: float, span: float) -> Outputs:
        """Return terms of shape (n_columns, n_classes, n_rows), and their error bounds.

        The bounds include the error of interpolating the terms linearly between ``smoothing``
        and ``smoothing + span``.
        """


class FixedTermsPath(AdditivePath):
    """An additive path with precomputed terms, and one error bound per column and test row."""

    def outputs(self, columns: np.ndarray) -> Outputs:
        return _sum_terms(columns, self.terms, self.errors)

    def compute_terms(self, smoothing: float, span: float) -> Outputs:
        return self.terms, np.broadcast_to(self.errors[:, None], self.terms.shape)

    def _store_terms(self, terms: np.ndarray, errors: np.ndarray) -> None:
        self.terms, self.errors = np.ascontiguousarray(terms), np.ascontiguousarray(errors)
        self.intercepts = np.zeros(terms.shape[1])


class CHATPath(FixedTermsPath):
    """CHATClassifier: a term is the class's memory entry times the mean-centred value."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        mean, memory = fit_memory(fold.train, fold.train_target, fold.n_classes)
        centred, column_errors = (fold.test - mean).T, fold.column_errors[:, None]
        memory_errors = 4 * len(fold.train) * column_errors
        tolerances = compute_tie_tolerances(fold.train)[:, None]
        max_memory = np.abs(memory).max(axis=0)[:, None] + memory_errors
        # A value that is certainly within the tie tolerance of the mean contributes exactly 0. For
        # one within rounding error of that threshold, the tolerance is added to the error bound.
        excess = np.abs(centred) - tolerances
        value_errors = column_errors + tolerances * (np.abs(excess) <= 4 * column_errors)
        errors = memory_errors * np.abs(centred) + 2 * max_memory * value_errors
        terms = memory.T[:, :, None] * (centred * (excess > 0))[:, None]
        self._store_terms(terms, errors * (excess >= -4 * column_errors))


class CentroidPath(FixedTermsPath):
    """NearestCentroid: a term is the negated squared difference from the class centroid."""

    covers = {"metric": ("euclidean",), "shrink_threshold": (None,), "priors": ("uniform",)}

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        centroids = np.array([rows.mean(axis=0) for rows in fold.split_by_class()])
        # NearestCentroid uses raw distances in predict, and standardised ones in decision_function.
        scale, rounding = np.ones(fold.n_columns), np.full(fold.n_columns, fold.rounding)
        if not fold.labels_only:
            squares = ((fold.train - centroids[fold.train_target]) ** 2).sum(axis=0)
            pooled_std = np.sqrt(squares / (len(fold.train) - fold.n_classes))
            scale = np.where(pooled_std > 0, pooled_std, 1.0)
            rounding += 4 * fold.column_errors / np.maximum(pooled_std, 1e-300)
        distances = ((fold.test.T[:, None] - centroids.T[:, :, None]) / scale[:, None, None]) ** 2
        # scikit-learn expands (x - c)**2, so cancellation makes its error proportional to the
        # squared magnitude of the values rather than to the squared difference.
        magnitude = (np.abs(fold.test) + fold.magnitude) / scale
        errors = 4 * fold.rounding * magnitude.T**2 + rounding[:, None] * distances.max(axis=1)
        self._store_terms(-distances, errors + (not fold.labels_only) * fold.rounding)

    def _compute_reference_votes(self, model: Any, X_test: Any) -> np.ndarray:
        if not self.labels_only:
            return model.decision_function(X_test)
        return -((np.asarray(X_test, dtype=float)[:, None] - model.centroids_) ** 2).sum(axis=2)


@kernel
def _sum_terms(columns: np.ndarray, terms: np.ndarray, term_errors: np.ndarray) -> Outputs:
    """Sum the terms and the error bounds of each mask's columns."""
    n_columns, n_classes, n_rows = terms.shape
    flat_terms = terms.reshape(n_columns, -1)
    votes = np.zeros((len(columns), n_classes * n_rows))
    errors = np.zeros((len(columns), 1, n_rows))
    for m in range(len(columns)):
        for j in range(n_columns):
            if columns[m, j]:
                for n in range(n_classes * n_rows):
                    votes[m, n] += flat_terms[j, n]
                for n in range(n_rows):
                    errors[m, 0, n] += term_errors[j, n]
    return votes.reshape(len(columns), n_classes, n_rows), errors
