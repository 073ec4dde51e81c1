"""The refit route: fit the real estimator on each fold of each subset."""

import warnings
from contextlib import nullcontext
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import RidgeClassifier

from fsrepro._utils.validation import find_unsupported_columns, take_columns, take_rows
from fsrepro.parallel import Workers
from fsrepro.scoring.column_parameters import has_column_parameters, restrict, slice_row_parameters
from fsrepro.scoring.count_metrics import score_counts
from fsrepro.scoring.preprocessing import Fold, flatten_pipeline
from fsrepro.scoring.probability_metrics import compute_roc_auc
from fsrepro.scoring.problem import ScoringProblem
from fsrepro.scoring.ridge_replica import RidgeReplica
from fsrepro.splitters.routing import fit_model

TASKS_PER_WORKER = 2  # heuristic trade-off between load balancing and dispatch overhead


class FoldFitter:
    """Fits and scores single folds. This object is pickled and sent to the workers."""

    def __init__(self, problem: ScoringProblem) -> None:
        self.problem, self.estimator = problem, clone(problem.estimator)
        self.final_model = flatten_pipeline(self.estimator)[-1]
        self.needs_remap = has_column_parameters(self.estimator, problem.X, problem.fit_params)
        self.y = problem.original_y if np.ndim(problem.original_y) == problem.y.ndim else problem.y
        self.cached_folds: list[Fold] = []
        self.replicas: list[RidgeReplica] = []
        self.is_fallback = self.assume_finite = self.is_validated = False

    def configure_fallback(self, folds: list[Fold], reference: tuple[np.ndarray, Any, Any]) -> None:
        """Prepare to refit the folds that a fast path leaves undetermined.

        With preprocessed ``folds``, only the final model is refitted. ``reference`` is one of the
        verifier's fits, against which a ``RidgeReplica`` is checked.
        """
        self.is_fallback = self.is_validated = True
        self.cached_folds, self.y = folds, self.problem.y
        mask, model, X_test = reference
        if folds and self.problem.metric_name == "roc_auc" and type(model) is RidgeClassifier:
            replicas = [RidgeReplica(model, fold) for fold in folds]
            values = replicas[0].compute_decision_values(mask[folds[0].source_features])
            if np.array_equal(values, model.decision_function(X_test)):
                self.replicas = replicas

    def check_full_set(self) -> None:
        """Fit all features on the first fold, to raise errors that do not depend on the subset."""
        self.score_fold(np.ones(self.problem.X.shape[1], bool), 0)

    def check_columns(self) -> None:
        """Raise the estimator's error early if it rejects non-numeric or non-finite columns."""
        problems = {
            kind: names for kind, names in find_unsupported_columns(self.problem.X).items() if names
        }
        is_nested = any(hasattr(value, "fit") for value in self.estimator.get_params().values())
        # An inner step could produce non-finite values, and a metric may rely on the check.
        self.assume_finite = not (problems or is_nested) and self.problem.count_metric is not None
        for kind, names in list(problems.items())[:1]:
            try:
                self.check_full_set()
            except (ValueError, TypeError) as error:
                labels = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
                raise (TypeError if isinstance(error, TypeError) else ValueError)(
                    f"X contains {kind} in column(s) {labels}, and the estimator failed. Add "
                    "fsrepro.TableEncoder() or an imputer before it in a Pipeline. "
                    f"Original error: {error}"
                ) from error

    def score_fold(self, mask: np.ndarray, fold_index: int, X_subset: Any = None) -> float:
        """Fit and score one fold of a subset. ``X_subset`` optionally supplies ``X[:, mask]``."""
        problem, (train, test) = self.problem, self.problem.splits[fold_index]
        model, params = self.estimator, problem.fit_params
        if self.needs_remap:
            model, params = restrict(model, problem.X, mask, params)
        fold = self.cached_folds[fold_index] if self.cached_folds else None
        # NumPy sums a single column in a different order, so that case is preprocessed again.
        if fold is not None and (columns := mask[fold.source_features]).sum() > 1:
            if self.replicas and columns.sum() < len(train):
                values = self.replicas[fold_index].compute_decision_values(columns)[None]
                return compute_roc_auc(values, values, fold.test_target == 1)[0]
            model = self.final_model
            X_train, X_test = (X.compress(columns, axis=1) for X in (fold.train, fold.test))
        else:
            X_subset = take_columns(problem.X, mask) if X_subset is None else X_subset
            X_train, X_test = take_rows(X_subset, train), take_rows(X_subset, test)
        # Equivalent to another clone, without inspecting every constructor signature again.
        model, params = deepcopy(model), slice_row_parameters(params, train, len(self.y))
        fit_model(model, X_train, take_rows(self.y, train), **params)
        self.is_validated = True
        return self.score_model(model, X_test, test)

    def score_model(self, model: Any, X_test: Any, test: np.ndarray) -> float:
        """Score a fitted ``model`` on ``X_test``, whose row indices are ``test``."""
        # scikit-learn's metrics spend longer validating labels than small models spend fitting.
        problem = self.problem
        if problem.count_metric is not None:
            predicted = problem.classes[:, None] == np.ravel(model.predict(X_test))
            actual = np.arange(len(problem.classes))[:, None] == problem.encoded_y[test]
            n_correct = (predicted & actual).sum(axis=1, dtype=np.int32)[:, None]
            n_predicted = predicted.sum(axis=1, dtype=np.int32)[:, None]
            return score_counts(problem.count_metric, n_correct, n_predicted, actual.sum(axis=1))[0]
        if self.is_fallback and problem.metric_name == "roc_auc":
            if hasattr(model, "decision_function"):
                values = model.decision_function(X_test).astype(np.float64)[None]
            else:
                values = model.predict_proba(X_test)[:, 1].astype(np.float64)[None]
            return compute_roc_auc(values, values, problem.encoded_y[test] == 1)[0]
        params = slice_row_parameters(problem.score_params, test, len(self.y))
        return problem.metric(model, X_test, take_rows(problem.original_y, test), **params)

    def score_task(self, task: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, list[Exception]]:
        """Score the requested folds of each mask; return NaN for failures, and the first error."""
        masks, requested = task
        scores, errors = np.full(requested.shape, np.nan), list[Exception]()
        # The folds that a fast path leaves undetermined are degenerate, and many emit warnings.
        with warnings.catch_warnings(action="ignore") if self.is_fallback else nullcontext():
            for row, mask in enumerate(masks):
                X_subset = None if self.cached_folds else take_columns(self.problem.X, mask)
                # Parameters are validated until one fit has succeeded. None keeps the setting.
                with config_context(
                    skip_parameter_validation=self.is_validated or None,
                    assume_finite=self.assume_finite or None,
                ):
                    for fold_index in np.flatnonzero(requested[row]).tolist():
                        try:
                            scores[row, fold_index] = self.score_fold(mask, fold_index, X_subset)
                        except Exception as error:
                            errors = errors or [error]
        return scores[requested], errors


class RefitRoute:
    """Distributes refits over workers, counts them, and records the first error."""

    def __init__(self, fitter: FoldFitter, n_jobs: int | None) -> None:
        self.fitter, self.workers, self.n_fits = fitter, Workers(fitter, n_jobs), 0
        self.first_error: Exception | None = None

    def __call__(self, masks: np.ndarray, requested: np.ndarray) -> np.ndarray:
        """Return the scores of the ``requested`` (mask, fold) pairs, in row-major order."""
        # A task is a range of pairs, so that even a single subset's folds use every worker.
        flat_indices, n_folds = np.flatnonzero(requested), requested.shape[1]
        n_tasks = 1 if self.workers.n_workers == 1 else TASKS_PER_WORKER * self.workers.n_workers
        tasks = []
        for chunk in np.array_split(flat_indices, min(n_tasks, len(flat_indices))):
            first, last = chunk[[0, -1]] // n_folds
            assigned = np.zeros_like(requested[first : last + 1], order="C")
            assigned.flat[chunk - first * n_folds] = True
            tasks.append((masks[first : last + 1], assigned))
        results = self.workers.map_tasks(FoldFitter.score_task, tasks)
        errors = [error for _, task_errors in results for error in task_errors]
        scores = np.concatenate([scores for scores, _ in results])
        if errors and self.first_error is None:
            if not self.n_fits and np.isnan(scores).all():
                self.fitter.check_full_set()
            self.first_error = errors[0]
            message = f"Subsets on which the estimator fails score NaN. First error: {errors[0]!r}"
            warnings.warn(message, FitFailedWarning, stacklevel=1)
        self.n_fits += len(flat_indices)
        return scores
