"""``SubsetScorer``: cross-validated scores from a fast path, with refitting as the fallback."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fsrepro._utils.tasks import check_target
from fsrepro._utils.validation import check_table
from fsrepro.metrics import find_metric
from fsrepro.parallel import Workers, limit_native_threads
from fsrepro.scoring.count_metrics import ERROR_RATE_METRICS
from fsrepro.scoring.fast_route import FastRoute
from fsrepro.scoring.problem import FastPathUnsupportedError, ScoringProblem
from fsrepro.scoring.refit import FoldFitter, RefitRoute
from fsrepro.splitters import list_splits
from fsrepro.subsets import Cost, Margins, SearchSpace

# Heuristic sample for estimating the refit fraction: the number of masks, their maximum density,
# and their maximum expected number of units, which limits the density on a wide table.
N_SAMPLE_MASKS, MAX_SAMPLE_DENSITY, MAX_SAMPLE_UNITS = 64, 0.75, 100
# Heuristic batch size below which one cumsum call is faster than one addition per fold.
SMALL_BATCH_SIZE = 64


class SubsetScorer:
    """Cross-validate an estimator on many subsets of the columns, on the same folds.

    Each score equals ``cross_val_score(estimator, X[:, mask], y, cv=folds).mean()``. For common
    models it is computed without refitting; see ``route``.

    Parameters
    ----------
    estimator : scikit-learn estimator or Pipeline
    X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    cv : int, splitter, iterable of (train, test) or None, default=10
        Evaluated once. None gives 10 folds, or the row count of the rarest class if that is less.
    scoring : str, callable or None, default=None
        The metric. None uses the estimator's ``score`` method.
    groups : array-like of shape (n_rows,), default=None
        Group labels. No group appears in both the training and the test rows of a split.
    n_jobs : int, default=None
        The number of parallel workers.
    fit_params, score_params : dict, default=None
        Passed to the estimator's ``fit`` and to the scorer. Per-row values are split by fold,
        and parameters that refer to columns are remapped to each subset.

    Attributes
    ----------
    route : {"additive", "gram", "neighbours", "newton", "refit"}
        The method by which scores are computed.
    reason : str
        Why that route was selected.
    exact : bool
        False for ``LogisticRegression``, whose scores are those of the converged model.
        scikit-learn's solvers stop slightly earlier; ``refitted`` returns their scores.
    cost : Cost
        The nominal cost of one subset on this route, for planning a search.
    folds : list of (train, test)
        The row indices of each split.
    n_features : int
    margins : Margins or None
        Margin bounds for exact searches, if the model is additive and the metric an error rate.

    Raises
    ------
    ValueError, TypeError
        If an argument is invalid, the estimator rejects the data, or a parameter that refers to
        columns cannot be remapped.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> scorer = SubsetScorer(GaussianNB(), *load_iris(return_X_y=True))
    >>> scorer([[True, True, False, False], [False, False, True, True]]).round(3)
    array([0.793, 0.96 ])
    >>> scorer.route
    'additive'
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        cv: Any = 10,
        scoring: Any = None,
        groups: Any = None,
        n_jobs: int | None = None,
        fit_params: dict[str, Any] | None = None,
        score_params: dict[str, Any] | None = None,
    ) -> None:
        X = check_table(X)
        # X and y are copied, so that mutating the caller's data cannot make the routes disagree.
        target = check_target(estimator, X, y).copy()
        y = y.infer_objects().copy() if isinstance(y, pd.Series | pd.DataFrame) else target
        self.n_features = X.shape[1]
        self.folds = list_splits(cv, estimator, X, target, groups)
        metric, params = find_metric(estimator, scoring), (fit_params or {}, score_params or {})
        problem = ScoringProblem(estimator, X.copy(), target, y, self.folds, metric, *params)
        self._refit_route = RefitRoute(fitter := FoldFitter(problem), n_jobs)
        self._fast_workers: Workers | None = None
        self.margins: Margins | None = None
        try:
            with limit_native_threads():
                fast_route = FastRoute(problem, fitter)
        except FastPathUnsupportedError as error:
            self.route, self.reason, self.cost, self.exact = "refit", str(error), Cost(), True
        else:
            path = fast_route.paths[0]
            self.route, self.cost, self.exact = path.route, path.cost, path.exact
            kind = "an exact fast path" if self.exact else "a fast path to the converged model"
            self.reason = f"{fast_route.model_name} has {kind}"
            self._fast_workers = Workers(fast_route, n_jobs, threads=True)
            self._masks_per_task = path.masks_per_task
            if problem.count_metric in ERROR_RATE_METRICS:
                self.margins = fast_route.margins
        if self._fast_workers is None:
            fitter.check_columns()

    @property
    def n_refits(self) -> int:
        """The number of folds on which the real estimator has been fitted."""
        return self._refit_route.n_fits

    @property
    def first_error(self) -> Exception | None:
        """The first exception that caused a NaN score."""
        return self._refit_route.first_error

    def __call__(self, masks: ArrayLike) -> np.ndarray:
        """Compute each subset's mean score over the folds.

        Parameters
        ----------
        masks : bool array-like of shape (n_masks, n_features) or (n_features,)

        Returns
        -------
        ndarray of shape (n_masks,)

        Raises
        ------
        ValueError
            If ``masks`` has the wrong shape, is not boolean, or contains an empty mask.
        """
        return self.average_fold_scores(self.fold_scores(masks))

    @staticmethod
    def average_fold_scores(scores: np.ndarray) -> np.ndarray:
        """Average over the folds in a fixed order, so that a mean does not depend on its batch.

        Parameters
        ----------
        scores : ndarray of shape (n_masks, n_folds)

        Returns
        -------
        ndarray of shape (n_masks,)
        """
        if len(scores) < SMALL_BATCH_SIZE:
            return scores.cumsum(axis=1)[:, -1] / scores.shape[1]
        return sum(scores.T[1:], scores.T[0]) / scores.shape[1]

    def fold_scores(self, masks: ArrayLike) -> np.ndarray:
        """Compute each subset's score on each fold.

        Parameters
        ----------
        masks : bool array-like of shape (n_masks, n_features) or (n_features,)

        Returns
        -------
        ndarray of shape (n_masks, n_folds)
            NaN where the fit fails. The first failure emits a ``FitFailedWarning``.

        Raises
        ------
        ValueError
            If ``masks`` has the wrong shape, is not boolean, or contains an empty mask.
        """
        masks, workers = self._check_masks(masks), self._fast_workers
        if workers is None or not len(masks):
            scores = np.full((len(self.folds), len(masks)), np.nan)
        elif (n_tasks := len(masks) // self._masks_per_task) > 1:
            chunks = np.array_split(masks, min(n_tasks, workers.n_workers))
            scores = np.hstack(workers.map_tasks(FastRoute.__call__, chunks))
        else:
            scores = workers.map_tasks(FastRoute.__call__, [masks])[0]
        pending = np.isnan(scores)
        if pending.any():
            # Duplicate masks within the batch are refitted once.
            indices = np.flatnonzero(pending.any(axis=0))
            first_index: dict[bytes, int] = {}
            origins = [first_index.setdefault(masks[i].tobytes(), i) for i in indices.tolist()]
            pending[:, indices[indices != origins]] = False
            distinct = list(first_index.values())
            scores.T[pending.T] = self._refit_route(masks[distinct], pending.T[distinct])
            scores[:, indices] = scores[:, origins]
        return scores.T

    def refitted(self, masks: ArrayLike) -> np.ndarray:
        """Compute fold scores by refitting the real estimator, regardless of ``route``.

        Parameters
        ----------
        masks : bool array-like of shape (n_masks, n_features) or (n_features,)

        Returns
        -------
        ndarray of shape (n_masks, n_folds)

        Raises
        ------
        ValueError
            If ``masks`` has the wrong shape, is not boolean, or contains an empty mask.
        """
        masks = self._check_masks(masks)
        requested = np.ones((len(masks), len(self.folds)), bool)
        scores = self._refit_route(masks, requested) if len(masks) else np.empty(0)
        return scores.reshape(requested.shape)

    def estimate_refit_fraction(self, space: SearchSpace) -> float:
        """Estimate the fraction of folds that require a refit, from a fixed sample of subsets.

        Parameters
        ----------
        space : SearchSpace
            The subsets to sample from.

        Returns
        -------
        float
            1.0 on the refit route.
        """
        if self._fast_workers is None:
            return 1.0
        # Small subsets have the most ties, and large ones the most linearly dependent columns.
        max_density = min(MAX_SAMPLE_DENSITY, MAX_SAMPLE_UNITS / max(1, space.n_units))
        densities = np.linspace(0, max_density, N_SAMPLE_MASKS)[:, None]
        masks = space.to_masks(space.random(N_SAMPLE_MASKS, np.random.default_rng(0), densities))
        return float(np.isnan(self._fast_workers.map_tasks(FastRoute.__call__, [masks])[0]).mean())

    def __repr__(self) -> str:
        return f"<SubsetScorer on {len(self.folds)} folds, {self.route} route: {self.reason}>"

    def _check_masks(self, masks: ArrayLike) -> np.ndarray:
        """Validate ``masks`` and return them as a C-contiguous 2-D boolean array."""
        array = np.asarray(masks)
        array = array.reshape(0, self.n_features) if array.size == 0 else np.atleast_2d(array)
        if array.ndim != 2 or array.shape[1] != self.n_features:
            raise ValueError(f"masks must have shape (n, {self.n_features}); got {array.shape}.")
        if array.dtype != bool and not np.isin(array, (0, 1)).all():
            raise ValueError(f"masks must be boolean, not indices; got dtype {array.dtype}.")
        array = np.ascontiguousarray(array, dtype=bool)
        # Comparing each row as a byte string is much faster than any(axis=1) on short rows.
        is_empty = array.view(f"S{self.n_features}").ravel() == b""
        if is_empty.any():
            raise ValueError(f"masks[{is_empty.argmax()}] selects no feature.")
        return array
