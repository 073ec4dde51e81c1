"""Select a fast path, verify it against the real estimator, and score batches of masks with it."""

from itertools import chain
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from fsrepro._utils.tasks import Task
from fsrepro.classifiers import CHATClassifier
from fsrepro.scoring.additive import AdditivePath, CentroidPath, CHATPath
from fsrepro.scoring.count_metrics import ERROR_RATE_METRICS, score_votes
from fsrepro.scoring.fast_path import FastPath, Outputs
from fsrepro.scoring.gaussian import GaussianPath
from fsrepro.scoring.gram import DiscriminantPath, RidgePath
from fsrepro.scoring.logistic import LogisticPath
from fsrepro.scoring.margins import MIN_MASKS_TO_COUNT, MarginTables
from fsrepro.scoring.neighbours import NeighboursPath
from fsrepro.scoring.preprocessing import Fold, flatten_pipeline, prepare_folds
from fsrepro.scoring.probability_metrics import LOSSES, bound_decision_values, compute_roc_auc
from fsrepro.scoring.problem import FastPathUnsupportedError, ScoringProblem
from fsrepro.scoring.refit import FoldFitter
from fsrepro.scoring.regression_metrics import R2, REGRESSION_METRICS, score_predictions
from fsrepro.scoring.regressors import LeastSquaresPath, RidgeRegressionPath
from fsrepro.scoring.verification import FastPathVerifier

PATHS: dict[type, type[FastPath]] = {
    CHATClassifier: CHATPath,
    NearestCentroid: CentroidPath,
    GaussianNB: GaussianPath,
    LinearDiscriminantAnalysis: DiscriminantPath,
    RidgeClassifier: RidgePath,
    Ridge: RidgeRegressionPath,
    LinearRegression: LeastSquaresPath,
    KNeighborsClassifier: NeighboursPath,
    LogisticRegression: LogisticPath,
}
MAX_BYTES = 2**30  # memory limit of a fast path over all folds; a convention
OUTPUTS_PER_BLOCK = 2**15  # output values per block of masks: few enough to stay in the CPU cache


class FastRoute:
    """Computes fold scores with one ``FastPath`` per fold. NaN marks a fold that needs a refit."""

    def __init__(self, problem: ScoringProblem, fitter: FoldFitter) -> None:
        *steps, model = flatten_pipeline(problem.estimator)
        self.model_name = type(model).__name__
        if type(model) not in PATHS:
            raise FastPathUnsupportedError(f"{self.model_name} has no fast path")
        if problem.task is Task.OTHER or sparse.issparse(problem.X) or problem.fit_params:
            raise FastPathUnsupportedError(
                "sparse data, several targets and fit parameters have no fast path"
            )
        self.path_class = path_class = PATHS[type(model)]
        path_class.check_parameters(model)
        self.metric_name, self.count_metric = problem.metric_name, problem.count_metric
        self.has_decision_function = hasattr(model, "decision_function")
        n_folds, n_classes = len(problem.splits), len(problem.classes)
        n_features = problem.X.shape[1]
        folds = prepare_folds(problem, steps)
        self._check_metric(problem, model, first_fold := next(folds))
        subsets = path_class.list_verification_subsets(first_fold)
        verifier = FastPathVerifier(problem, fitter, steps, first_fold, subsets)

        self.paths: list[FastPath] = []
        self.is_usable = np.zeros((n_folds, n_features), bool)
        cached_folds: list[Fold] = []
        should_cache = verifier.has_identical_inputs and (steps or self.metric_name == "roc_auc")
        for index, fold in enumerate(chain([first_fold], folds)):
            shape = len(fold.train), len(fold.test), fold.n_columns, n_classes
            if 8 * path_class.count_floats(*shape) * n_folds > MAX_BYTES:
                raise FastPathUnsupportedError(
                    f"the fast path would need more than {MAX_BYTES // 2**30} GiB"
                )
            with np.errstate(all="ignore"):
                self.paths.append(path := path_class(model, fold))
            if self.count_metric is None and not path.support.all():
                raise FastPathUnsupportedError(
                    f"a test fold lacks a class, which {self.metric_name} needs"
                )
            if self.metric_name == R2 and np.ptp(fold.test_target) == 0:
                raise FastPathUnsupportedError(
                    "the target is constant in a test fold, where r2 is undefined"
                )
            if fold is first_fold and not verifier.verify_path(path, self._score_outputs):
                raise FastPathUnsupportedError(
                    f"this {self.model_name} does not give its fast path's answers"
                )
            self.is_usable[index, fold.source_features[fold.is_varying]] = True
            if should_cache and 4 * fold.train.nbytes * n_folds < MAX_BYTES:
                cached_folds.append(fold)
        self.is_usable &= ~verifier.is_rejected
        cached_folds = cached_folds if len(cached_folds) == n_folds else []
        fitter.configure_fallback(cached_folds, verifier.fits[0])

        max_rows = max(len(path.y_true) for path in self.paths)
        self.block_size = max(1, OUTPUTS_PER_BLOCK // (max_rows * max(2, n_classes)))
        self.margins, additive_paths = None, cast(list[AdditivePath], self.paths)
        # Margins identify the misclassified rows, but not their predicted labels.
        if (
            issubclass(path_class, AdditivePath)
            and self.count_metric is not None
            and (n_classes == 2 or self.count_metric in ERROR_RATE_METRICS)
            and MarginTables.is_within_limits(additive_paths, n_features)
            and not verifier.is_rejected.any()
        ):
            self.margins = MarginTables(additive_paths, n_features, self.count_metric)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        """Return scores of shape (n_folds, n_masks)."""
        scores = np.full((len(self.paths), len(masks)), np.nan)
        pending = np.arange(len(masks))
        if self.margins is not None and len(masks) >= MIN_MASKS_TO_COUNT:
            self.margins.fill_scores(masks, scores)
            pending = np.flatnonzero(np.isnan(scores).any(axis=0))
        with np.errstate(all="ignore"):
            for start in range(0, len(pending), self.block_size):
                block = masks.take(indices := pending[start : start + self.block_size], axis=0)
                outputs = self.path_class.iter_fold_outputs(self.paths, block)
                scores[:, indices] = [
                    self._score_outputs(*pair) for pair in zip(self.paths, outputs, strict=True)
                ]
        if not self.is_usable.all():
            # On constant columns alone, an estimator raises or predicts from its rounding errors.
            scores[self.is_usable.astype(np.float32) @ masks.T.astype(np.float32) == 0] = np.nan
        return scores

    def _score_outputs(self, path: FastPath, outputs: Outputs) -> np.ndarray:
        """Compute each mask's score from the ``outputs`` of one fold."""
        (values, errors), metric, y_true = outputs, self.metric_name, path.y_true
        if self.count_metric is not None:
            return score_votes(self.count_metric, values, errors, y_true, path.support)
        if metric in REGRESSION_METRICS:
            return score_predictions(metric, values[:, 0], errors[:, 0], y_true, path.target_std)
        if metric in LOSSES:
            bounds = path.bound_probabilities(values, errors * path.loss_error_factor)
            return LOSSES[metric](bounds, y_true)
        if metric == "roc_auc" and self.has_decision_function:
            low, high = bound_decision_values(values, errors)
        else:
            low, high = path.bound_probabilities(values, errors)
            if len(classes := range(len(path.support))) > 2:
                aucs = [compute_roc_auc(low[:, k], high[:, k], y_true == k) for k in classes]
                return np.cumsum(aucs, axis=0)[-1] / len(aucs)
            low, high = low[:, 1], high[:, 1]
        return compute_roc_auc(low, high, y_true == 1)

    def _check_metric(self, problem: ScoringProblem, model: Any, fold: Fold) -> None:
        """Raise FastPathUnsupportedError unless the path's outputs determine the metric."""
        metric = self.metric_name
        if not problem.task.has_classes:
            is_supported = metric in REGRESSION_METRICS
            if problem.y.dtype.kind not in "iuf" or not np.isfinite(problem.y).all():
                raise FastPathUnsupportedError("the target is not finite numbers")
        elif metric in (*LOSSES, "roc_auc_ovr"):
            is_supported = hasattr(model, "predict_proba")
        else:
            is_binary_auc = metric == "roc_auc" and fold.n_classes == 2
            is_supported = self.count_metric is not None or is_binary_auc
        if not is_supported:
            raise FastPathUnsupportedError(
                f"{problem.metric.name} has no fast path for this model and target"
            )
        has_rounding_error = self.path_class.exact and self.path_class.loss_error_factor < 1
        if metric in LOSSES and fold.is_float32 and has_rounding_error:
            raise FastPathUnsupportedError(
                "a loss on float32 data rounds too coarsely; use float64"
            )
