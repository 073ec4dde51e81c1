"""The baseline estimators. Each reports the approximations that bound its running time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fsrepro._utils.cutoffs import Threshold, apply_cutoffs, compute_class_cutoffs
from fsrepro.additive.target_outliers import find_inlier_rows
from fsrepro.assessment.baselines.boosting import build_boosted_trees, describe_trees
from fsrepro.assessment.baselines.design import LinearDesign
from fsrepro.assessment.baselines.encoding import BaselineEncoder
from fsrepro.assessment.baselines.lasso import fit_lasso_cv
from fsrepro.objectives import Outcome, infer_family
from fsrepro.splitters import Split, make_shuffled_splits

MAX_ROWS = 200_000  # the sample size for larger tables, equal to the additive model's
# Heuristic limits on running time. With more rows, one fold is enough to choose the lasso's
# penalty. With more columns, boosting is preceded by univariate screening.
MAX_ROWS_FOR_ALL_FOLDS, MAX_BOOSTING_COLUMNS = 20_000, 1_000
N_FOLDS = 5  # for the lasso's penalty; the conventional number


@dataclass(repr=False, eq=False, kw_only=True)
class Baseline(BaseEstimator, ABC):
    """The base class of models that use all columns of a DataFrame.

    Parameters
    ----------
    has_classes : bool, default=True
        Whether the task is classification.
    threshold : float, "prevalence" or "likeliest", default="prevalence"
        The rule that converts probabilities to classes.
    random_state : int, default=0

    Attributes
    ----------
    classes_, cutoffs_ : ndarray
        For classification, the labels and their probability cut-offs.
    n_columns_used_ : int
    """

    has_classes: bool = True
    threshold: Threshold = "prevalence"
    random_state: int = 0

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """Fit the model, on a random sample if there are more than `MAX_ROWS` rows.

        Gross outliers of a numeric target are excluded, as in `SubsetRegressor`.

        Parameters
        ----------
        X : DataFrame
        y : array of shape (n_rows,)
        groups : array of shape (n_rows,), optional
            Rows of one group stay in the same inner fold.

        Returns
        -------
        self
        """
        y = np.asarray(y)
        if self.has_classes:
            self.cutoffs_ = compute_class_cutoffs(y, self.threshold)
            self.classes_, y = np.unique(y, return_inverse=True)
        rows = np.arange(len(y)) if self.has_classes else find_inlier_rows(X, y.astype(float))
        if len(rows) > MAX_ROWS:
            rows = rows[self._sample_rows(y[rows])]
        if len(rows) < len(y):
            X, y, groups = X.take(rows), y[rows], None if groups is None else groups[rows]
        self._encoding = BaselineEncoder(self.has_classes, self.random_state)
        self._fit_encoded(self._encoding.fit_transform(X, y, groups), X, y, groups)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Predict the numeric target, or the class under ``cutoffs_``.

        Parameters
        ----------
        X : DataFrame of shape (n_rows, n_columns)
            Has the columns passed to `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        outputs = self._predict_encoded(self._encoding.transform(X))
        return self.classes_[apply_cutoffs(outputs, self.cutoffs_)] if self.has_classes else outputs

    @available_if(lambda self: self.has_classes)
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Return the class probabilities for ``X``, of shape (n_rows, n_classes)."""
        return self._predict_encoded(self._encoding.transform(X))

    def describe_steps(self, n_rows: int, n_columns: int) -> list[str]:
        """Return the report's sentences on how a training table of this shape is fitted."""
        sampled = f"That baseline was fitted to a random {MAX_ROWS:,} of the training rows."
        steps = self._describe_fit(min(n_rows, MAX_ROWS), n_columns)
        return steps + [sampled] * (n_rows > MAX_ROWS)

    def _sample_rows(self, y: np.ndarray) -> np.ndarray:
        rows = np.random.default_rng(self.random_state).choice(len(y), MAX_ROWS, replace=False)
        first_row_per_class = np.unique(y, return_index=True)[1] if self.has_classes else rows[:0]
        return np.union1d(rows, first_row_per_class)

    def _encode_outcome(self, y: np.ndarray) -> tuple[Outcome, float, float]:
        classes = np.arange(len(self.classes_)) if self.has_classes else None
        family = infer_family(classes)
        targets, centre, scale = family.encode_target(y, classes)
        return Outcome(family, targets, np.ones(len(y))), centre, scale

    @abstractmethod
    def _fit_encoded(
        self, values: np.ndarray, X: pd.DataFrame, y: np.ndarray, groups: Any
    ) -> None: ...

    @abstractmethod
    def _predict_encoded(self, values: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _describe_fit(self, n_rows: int, n_columns: int) -> list[str]: ...

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.has_classes else "regressor"
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class LassoBaseline(Baseline):
    """The lasso (Tibshirani, 1996) at the penalty with the lowest cross-validated loss.

    Parameters
    ----------
    cv : splitter, optional
        A splitter that runs forward in time. Later rows may then follow a trend beyond the training
        range, so the model extrapolates. By default, 5 shuffled folds and no extrapolation.
    has_classes, threshold, random_state
        See `Baseline`.
    """

    cv: Any = None

    def _fit_encoded(self, values: np.ndarray, X: pd.DataFrame, y: np.ndarray, groups: Any) -> None:
        self._design = LinearDesign(values, self._encoding.n_levels, self.cv is not None)
        outcome, self._centre, self._scale = self._encode_outcome(y)
        self._family, folds = outcome.family, self._make_folds(X, y, groups)
        self._coefficients = fit_lasso_cv(self._design.transform(values), outcome, folds)
        used = self._design.source_columns[self._coefficients[:, :-1].any(axis=0)]
        self.n_columns_used_ = self._encoding.count_source_columns(used)

    def _make_folds(self, X: pd.DataFrame, y: np.ndarray, groups: Any) -> list[Split]:
        if self.cv is None:
            folds = make_shuffled_splits(N_FOLDS, self.has_classes, y, groups, self.random_state)
        else:
            folds = list(self.cv.split(X, y, groups))
        return folds[-1:] if len(y) > MAX_ROWS_FOR_ALL_FOLDS else folds

    def _predict_encoded(self, values: np.ndarray) -> np.ndarray:
        linear = self._coefficients @ self._design.transform(values)
        return self._family.predict(self._centre + self._scale * linear)

    def _describe_fit(self, n_rows: int, n_columns: int) -> list[str]:
        folds = "one inner fold" if n_rows > MAX_ROWS_FOR_ALL_FOLDS else "the inner folds"
        return [
            f"As a baseline, the lasso was offered all {n_columns:,} columns on the same outer "
            f"folds, standardised, with its penalty chosen by the loss on {folds}."
        ]


@dataclass(repr=False, eq=False, kw_only=True)
class BoostingBaseline(Baseline):
    """Gradient-boosted trees (Friedman, 2001), which capture nonlinearity and interactions.

    Parameters
    ----------
    has_classes, threshold, random_state
        See `Baseline`.
    """

    def _fit_encoded(self, values: np.ndarray, X: pd.DataFrame, y: np.ndarray, groups: Any) -> None:
        self._used_columns = np.flatnonzero(~np.isnan(values).all(axis=1))
        if len(self._used_columns) > MAX_BOOSTING_COLUMNS:
            self._used_columns = self._screen_columns(values, y)
        self.n_columns_used_ = self._encoding.count_source_columns(self._used_columns)
        is_categorical = self._encoding.n_levels[self._used_columns] > 0
        self._trees = build_boosted_trees(
            self.has_classes, len(y), self.random_state, categorical_features=is_categorical
        ).fit(values[self._used_columns].T, y)

    def _screen_columns(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the columns whose value or absolute deviation is most correlated with y."""
        design = LinearDesign(values, self._encoding.n_levels)
        targets = self._encode_outcome(y)[0].targets
        features = design.transform(values)[:-1]
        centred = targets - targets.mean(axis=1, keepdims=True)
        deviations = np.abs(features) / np.maximum(np.abs(features).std(axis=1, keepdims=True), 0.1)
        strengths = np.zeros(len(values))
        for block in (features, deviations):
            norms = np.linalg.norm(centred @ block.T, axis=0)
            np.maximum.at(strengths, design.source_columns, norms)
        return np.sort(np.argsort(-strengths, kind="stable")[:MAX_BOOSTING_COLUMNS])

    def _predict_encoded(self, values: np.ndarray) -> np.ndarray:
        predict = self._trees.predict_proba if self.has_classes else self._trees.predict
        return predict(values[self._used_columns].T)

    def _describe_fit(self, n_rows: int, n_columns: int) -> list[str]:
        trees = describe_trees(build_boosted_trees(self.has_classes, n_rows, self.random_state))
        columns = f"all {n_columns:,} columns"
        if n_columns > MAX_BOOSTING_COLUMNS:
            columns = (
                f"the {MAX_BOOSTING_COLUMNS:,} of {columns} that went most with the target in "
                "each fold's training rows"
            )
        return [f"As a baseline, {trees} were fitted on the same outer folds, to {columns}."]
