"""Fast paths for LDA and ridge, whose weights solve a submatrix of the fold's Gram matrix."""

from typing import Any

import numpy as np

from fsrepro.scoring.cholesky import GramSystem, solve_subsets
from fsrepro.scoring.fast_path import ANY, FastPath, Outputs
from fsrepro.scoring.gaussian import compute_log_priors
from fsrepro.scoring.preprocessing import Fold, measure_mean_errors
from fsrepro.scoring.probability_metrics import Bounds, bound_logistic, bound_softmax
from fsrepro.scoring.problem import FastPathUnsupportedError
from fsrepro.subsets import Cost

# Heuristic column counts above which the eigenvalues of the full Gram matrix, or that matrix itself
# if there are few rows, cost more to compute than they save.
MAX_COLUMNS_TO_DIAGONALISE, MAX_COLUMNS_TO_MULTIPLY = 300, 1_000
# Heuristic: a subset with more columns than this and than the rows is faster to refit.
MAX_WIDE_SUBSET_SIZE = 400
# An integer constant below this magnitude sums exactly over any column, so it centres to exactly 0.
MAX_EXACT_CONSTANT = 1e3
# Heuristic mean number of encoded columns per feature above which solving dominates a search. A
# solve is cubic in the columns and a refit is linear, so the speedup then falls quadratically.
MAX_COLUMNS_PER_FEATURE = 8


class GramPath(FastPath):
    """Base class for outputs ``test @ w + intercepts - quadratic_factor * rhs @ w``.

    The weights solve ``gram @ w = rhs`` on the subset's columns.
    """

    route, cost = "gram", Cost(speedup=64)
    quadratic_factor = 0.0
    drops_dependent = False
    """Whether the estimator ignores the null space of the standardised columns."""
    refinement_threshold = 1e-5
    """Heuristic: a smaller lower bound on the eigenvalues is recomputed for each subset."""

    @staticmethod
    def count_floats(n_train: int, n_test: int, n_columns: int, n_classes: int) -> int:
        width = n_train if _is_wide(n_train, n_columns) else n_columns
        return n_columns * (width + n_test + n_classes)

    def _build_system(
        self,
        fold: Fold,
        rows: np.ndarray,
        ridge: float,
        rhs: np.ndarray,
        centre: np.ndarray,
        intercepts: np.ndarray,
    ) -> None:
        """Store the system with matrix ``rows.T @ rows + ridge * I``, scaled to a unit diagonal."""
        self.n_train, self.intercepts = len(rows), intercepts
        expansion = fold.n_columns / len(np.unique(fold.source_features))
        self.cost = Cost(self.cost.speedup * min(1, MAX_COLUMNS_PER_FEATURE / expansion) ** 2)
        self.norms = np.sqrt(np.einsum("nj,nj->j", rows, rows) + ridge)
        scale = 1 / np.where(self.norms > 0, self.norms, 1.0)
        columns, is_wide = np.ascontiguousarray((rows * scale).T), _is_wide(*rows.shape)
        matrix = np.empty((0, 0)) if is_wide else columns @ columns.T + np.diag(ridge * scale**2)
        # The rounding errors of an inner product of length n grow as sqrt(n), like a random walk;
        # the bound allows 4 times that. float32 errors were measured rather than worst-case, and
        # their bound has a safety factor of only 8.
        cancellation = np.clip(4 / np.sqrt(len(rows)), fold.is_float32 / 8, 1)
        entry_errors = cancellation * (fold.rounding + 4 * fold.column_errors * scale)
        # The real estimator may standardise a constant column's rounding error to unit variance.
        entry_errors[self.norms == 0] = np.inf
        representatives = self._find_representatives(fold)
        self.active = active = np.flatnonzero(representatives == np.arange(fold.n_columns))
        # By Cauchy interlacing, no principal submatrix has a smaller eigenvalue than the full
        # matrix, which often saves computing a bound per subset.
        self.min_eigenvalue = 0.0
        if not is_wide and 0 < len(active) <= MAX_COLUMNS_TO_DIAGONALISE:
            self.min_eigenvalue = float(np.linalg.eigvalsh(matrix[np.ix_(active, active)])[0])
        self.system = GramSystem(
            matrix=matrix,
            columns=columns if is_wide else np.empty((0, 0)),
            rhs=np.ascontiguousarray(rhs * scale),
            test=np.ascontiguousarray(((fold.test - centre) * scale).T),
            representatives=representatives,
            entry_errors=entry_errors,
            eigenvalue_bounds=np.maximum(self.min_eigenvalue, ridge * scale**2),
        )

    def outputs(self, columns: np.ndarray) -> Outputs:
        max_size = max(self.n_train, MAX_WIDE_SUBSET_SIZE)
        values, errors, entry_errors, eigenvalues = solve_subsets(
            columns, *self.system, self.intercepts, self.quadratic_factor, max_size,
            self.refinement_threshold, self.drops_dependent, self.dtype == np.float32,
        )  # fmt: skip
        errors *= self._bound_weight_errors(columns, entry_errors, eigenvalues)[:, None, None]
        return values, errors

    def _bound_weight_errors(
        self, columns: np.ndarray, entry_errors: np.ndarray, eigenvalues: np.ndarray
    ) -> np.ndarray:
        """Bound the relative forward error of each subset's weights.

        The subset's largest entry error is amplified by the condition number, which is estimated
        from ``eigenvalues``, the lower bound on its smallest eigenvalue.
        """
        return entry_errors * (1 + 1 / eigenvalues)

    def _find_representatives(self, fold: Fold) -> np.ndarray:
        """Map each column to the column that represents it, or to -1 if it has no effect."""
        return np.arange(fold.n_columns)


def deduplicate_columns(fold: Fold) -> np.ndarray:
    """Map duplicate columns to the first and constants to -1, as a pseudoinverse treats them."""
    first_index: dict[bytes, int] = {}
    columns = np.vstack([fold.train, fold.test]).T
    indices = np.array([first_index.setdefault(x.tobytes(), j) for j, x in enumerate(columns)])
    is_integer = np.rint(fold.train[0]) == fold.train[0]
    indices[~fold.is_varying & is_integer & (np.abs(fold.train[0]) < MAX_EXACT_CONSTANT)] = -1
    return indices


def _is_wide(n_rows: int, n_columns: int) -> bool:
    """Return whether Gram entries should be computed per subset instead of stored."""
    return n_columns > max(MAX_COLUMNS_TO_MULTIPLY, 2 * n_rows)


class RidgePath(GramPath):
    """RidgeClassifier: L2-penalised least squares on targets of -1 and 1."""

    covers = dict.fromkeys(["alpha", "class_weight", "copy_X", "max_iter", "random_state"], ANY) | {
        "tol": ANY,
        "solver": ("auto", "cholesky"),
        "fit_intercept": (True,),
        "positive": (False,),
    }

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        if np.ndim(alpha := getattr(estimator, "alpha", 0)):
            raise FastPathUnsupportedError("an array of alphas has no fast path")
        targets = self._encode_targets(fold)
        weights = fold.compute_weights(getattr(estimator, "class_weight", None))
        fractions = weights / weights.sum()
        centre, intercepts = fractions @ fold.train, targets @ fractions
        centred = fold.train - centre
        rhs = ((targets - intercepts[:, None]) * fractions) @ centred
        rows = centred * np.sqrt(fractions)[:, None]
        self._build_system(fold, rows, alpha / weights.sum(), rhs, centre, intercepts)
        if fold.is_float32 and np.ptp(weights):
            # A weighted mean adds a few distinct terms many times, so its rounding errors are
            # correlated and do not cancel.
            target_error = measure_mean_errors(targets.T, weights).max()
            centre_errors = measure_mean_errors(fold.train, weights) / self.norms
            self.system.entry_errors[:] += 2 * (target_error + centre_errors)

    def _encode_targets(self, fold: Fold) -> np.ndarray:
        """Return the least-squares targets, of shape (n_outputs, n_train)."""
        classes = np.arange(1 if fold.n_classes == 2 else 0, fold.n_classes)
        return np.where(fold.train_target == classes[:, None], 1.0, -1.0)

    def _bound_weight_errors(
        self, columns: np.ndarray, entry_errors: np.ndarray, eigenvalues: np.ndarray
    ) -> np.ndarray:
        errors = super()._bound_weight_errors(columns, entry_errors, eigenvalues)
        if columns.shape[1] > self.n_train:
            # With more columns than rows scikit-learn solves the dual system X @ X.T, in which the
            # rounding error of the largest column perturbs all the others.
            is_dual = columns.sum(axis=1) > self.n_train
            errors[is_dual] *= self._compute_norm_ratios(columns[is_dual]) ** 2
            errors[is_dual & (self.dtype == np.float32)] = np.nan
        return errors

    def _compute_norm_ratios(self, columns: np.ndarray) -> np.ndarray:
        """Return the ratio of the largest to the smallest nonzero column norm in each subset."""
        min_norms = np.where(columns & (self.norms > 0), self.norms, np.inf).min(axis=1)
        return (columns * self.norms).max(axis=1) / min_norms


class DiscriminantPath(GramPath):
    """LDA: the matrix is the pooled within-class covariance, and ``rhs`` the class means."""

    covers = {
        **dict.fromkeys(["priors", "store_covariance"], ANY),
        **dict.fromkeys(["shrinkage", "covariance_estimator", "n_components"], (None,)),
        "solver": ("svd",),
        "tol": (1e-4,),
    }
    drops_dependent = True

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        means = np.array([rows.mean(axis=0) for rows in fold.split_by_class()])
        rows = (fold.train - means[fold.train_target]) / np.sqrt(len(fold.train))
        intercepts = compute_log_priors(estimator, fold)
        if fold.n_classes == 2:
            centre, rhs = means.mean(axis=0), np.diff(means, axis=0)
            intercepts = np.diff(intercepts)
        else:
            centre, self.quadratic_factor = np.exp(intercepts) @ means, 0.5
            rhs = means - centre
        self._build_system(fold, rows, 0.0, rhs, centre, intercepts)

    def _find_representatives(self, fold: Fold) -> np.ndarray:
        return deduplicate_columns(fold)

    def bound_probabilities(self, votes: np.ndarray, errors: np.ndarray) -> Bounds:
        bound_link = bound_logistic if votes.shape[1] == 1 else bound_softmax
        return bound_link(votes, errors, self.dtype)
