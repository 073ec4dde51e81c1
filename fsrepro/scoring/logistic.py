"""Fast path for LogisticRegression: Newton's method, warm-started from the previous folds."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from fsrepro.objectives import BINOMIAL, MULTINOMIAL, Fits, Objective
from fsrepro.scoring.fast_path import ANY, FastPath, Outputs
from fsrepro.scoring.preprocessing import Fold
from fsrepro.scoring.probability_metrics import Bounds, bound_logistic
from fsrepro.scoring.problem import FastPathUnsupportedError
from fsrepro.subsets import Cost

# Heuristic stopping tolerances, in logits. The coarse one leaves an error several times smaller
# than itself. The fine one applies if the metric needs more than labels, or a label is ambiguous.
COARSE_TOL, FINE_TOL = 1e-2, 1e-8
# A Newton step is cubic in the coefficient count. Above this heuristic limit a refit is faster.
MAX_COEFFICIENTS = 400
# Heuristic limits on the real estimator's difference from the converged model: the mean absolute
# difference in probability, and the difference in logits relative to their standard deviation.
MAX_PROBABILITY_ERROR, MAX_RELATIVE_LOGIT_ERROR = 0.005, 0.05


class LogisticPath(FastPath):
    """LogisticRegression: the outputs are the logits of the converged model."""

    route, cost, exact, masks_per_task = "newton", Cost(speedup=8), False, 25
    covers = {
        "l1_ratio": (0,),
        "dual": (False, "deprecated"),
        "solver": (
            "auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky", "sag",
            "saga",
        ),
        **dict.fromkeys(["C", "class_weight", "fit_intercept", "intercept_scaling"], ANY),
        **dict.fromkeys(["alpha", "max_iter", "random_state", "tol", "verbose", "warm_start"], ANY),
    }  # fmt: skip

    @staticmethod
    def count_floats(n_train: int, n_test: int, n_columns: int, n_classes: int) -> int:
        return (n_train + n_test) * (n_columns + n_classes)

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        # The test rows are prepended with weight 0.
        weights = np.append(np.zeros(len(fold.test)), fold.compute_weights(estimator.class_weight))
        self.centre = fold.train.mean(axis=0) * estimator.fit_intercept
        X = np.vstack([fold.test, fold.train]) - self.centre
        targets = np.eye(fold.n_classes)[np.append(fold.test_target, fold.train_target)]
        family, targets = (
            (BINOMIAL, targets[:, 1]) if fold.n_classes == 2 else (MULTINOMIAL, targets)
        )
        # If the deprecated parameter C is set, scikit-learn uses it and ignores alpha.
        inverse_penalty: Any = getattr(estimator, "C", "deprecated")
        penalty = estimator.alpha if inverse_penalty == "deprecated" else 1 / inverse_penalty
        self.objective = Objective(family, X, targets, weights, penalty, estimator.fit_intercept)
        self.max_columns = _compute_max_columns(fold)

    @classmethod
    def iter_fold_outputs(cls, paths: Sequence[Self], masks: np.ndarray) -> Iterator[Outputs]:
        # The mean of the previous folds' coefficients is a closer warm start than any one of them.
        warm_start: Any = 0.0
        n_folds, layout = 0, b""
        for path in paths:
            if path.source_features.tobytes() != layout:
                warm_start, n_folds, layout = 0.0, 0, path.source_features.tobytes()
                columns = masks.take(path.source_features, axis=1)
            fits, n_folds = path._fit_subsets(columns, warm_start), n_folds + 1
            warm_start = warm_start + (fits.coefficients - warm_start) / n_folds
            yield fits.predictions, np.zeros((len(masks), 1, len(path.y_true)))

    def outputs(self, columns: np.ndarray) -> Outputs:
        logits = self._fit_subsets(columns, 0.0).predictions
        return logits, np.zeros((len(columns), 1, len(self.y_true)))

    def _fit_subsets(self, columns: np.ndarray, warm_start: Any) -> Fits:
        """Fit each mask. Its logits are NaN if it exceeds ``max_columns`` or does not converge."""
        is_supported: Any = True
        if columns.shape[1] > self.max_columns:
            is_supported = columns.sum(axis=1) <= self.max_columns
            columns = columns & np.c_[is_supported]
        n_test = len(self.y_true)
        tol = COARSE_TOL if self.labels_only else FINE_TOL
        fits = self.objective.fit(columns, warm_start, tol, n_test)
        if self.labels_only and (near_tie := _find_min_margins(fits.predictions) < 2 * tol).any():
            refined = self.objective.fit(columns[near_tie], fits[0][near_tie], FINE_TOL, n_test)
            refined.converged[_find_min_margins(refined.predictions) < FINE_TOL] = False
            for field, refined_field in zip(fits, refined, strict=True):
                field[near_tie] = refined_field
        if not (is_valid := fits.converged & is_supported).all():
            fits.predictions[~is_valid], fits.coefficients[~is_valid] = np.nan, 0.0
        return fits

    def bound_probabilities(self, votes: np.ndarray, errors: np.ndarray) -> Bounds:
        if votes.shape[1] == 1:
            return bound_logistic(votes, errors, np.dtype(np.float64))
        return (probabilities := softmax(votes, axis=1)), probabilities

    @staticmethod
    def list_verification_subsets(fold: Fold) -> list[np.ndarray]:
        """List subsets on which solvers converge slowly: many columns, or badly scaled ones."""
        varying = np.flatnonzero(fold.is_varying)
        by_std = varying[np.argsort(fold.train.std(axis=0)[varying], kind="stable")]
        by_magnitude = varying[np.argsort(-fold.magnitude[varying], kind="stable")]
        interleaved = dict.fromkeys(np.column_stack([by_std, by_magnitude]).flat)
        widest = np.array(list(interleaved), int)[: _compute_max_columns(fold)]
        return [widest, widest[: -(-len(widest) // 2)], widest[:2], by_std[:1], by_magnitude[:1]]

    def matches_model(self, model: Any, X_test: Any, columns: np.ndarray) -> bool:
        """Return True if ``model`` is near the optimum; raise FastPathUnsupportedError if not."""
        if model.n_iter_.max() >= model.max_iter:
            raise FastPathUnsupportedError(
                "LogisticRegression runs out of iterations here; scale the columns"
            )
        if columns.sum() > 2 * self.max_columns:
            return True  # a few high-cardinality features, whose subsets are refitted anyway
        fits = self.objective.fit(columns[None])
        if not fits.converged[0]:
            raise FastPathUnsupportedError(
                "the classes are separable, so LogisticRegression has no optimum"
            )
        X = self.objective.X[:-1, : self.objective.n_rows][columns].T + self.centre[columns]
        actual, optimal = (X @ model.coef_.T + model.intercept_).T, fits.predictions[0]
        if len(actual) == 1:
            actual, optimal = np.vstack([-actual, actual]) / 2, np.vstack([-optimal, optimal]) / 2
        differences = np.abs(softmax(actual, axis=0) - softmax(optimal, axis=0))
        logit_error, logit_std = (
            (x - x.mean(axis=0)).std(axis=1).max() for x in (actual - optimal, optimal)
        )
        if differences.max(axis=0).mean() > MAX_PROBABILITY_ERROR or (
            logit_error > MAX_RELATIVE_LOGIT_ERROR * logit_std and self._has_signal(X)
        ):
            raise FastPathUnsupportedError(
                "LogisticRegression stops well short of its optimum here"
            )
        return True

    def _has_signal(self, X: np.ndarray) -> bool:
        """Return whether any column's correlation with a class exceeds one standard error.

        If none does, the logits are noise, and their relative error is meaningless.
        """
        targets = self.objective.targets[:, : len(X)]
        correlations = np.corrcoef(targets, X.T)[: len(targets), len(targets) :]
        return bool((correlations**2 * len(X) > 1).any())


def _compute_max_columns(fold: Fold) -> int:
    """Return the largest column count whose model stays within ``MAX_COEFFICIENTS``."""
    return max(1, MAX_COEFFICIENTS // (1 if fold.n_classes == 2 else fold.n_classes))


def _find_min_margins(logits: np.ndarray) -> np.ndarray:
    """Return each mask's smallest difference between the top two logits of a test row."""
    if logits.shape[1] == 1:
        return np.abs(logits).min(axis=(1, 2))
    sorted_logits = np.sort(logits, axis=1)
    return (sorted_logits[:, -1] - sorted_logits[:, -2]).min(axis=1)
