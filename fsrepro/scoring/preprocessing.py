"""Fit a pipeline's column-wise steps once per fold, on all columns, and bound their rounding."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from fsrepro._utils.validation import take_rows
from fsrepro.classifiers import TableEncoder
from fsrepro.scoring.problem import FastPathUnsupportedError, ScoringProblem

SCALERS = StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler
# Heuristic allowance for the rounded operations that the steps and the model apply to one value,
# other than those of sums over rows or columns.
EXTRA_ROUNDINGS = 32


@dataclass
class Fold:
    """One fold after preprocessing, as the final model receives it.

    Attributes
    ----------
    train, test : float64 ndarray of shape (n_rows, n_columns)
    train_target, test_target : ndarray of shape (n_rows,)
        Indices into ``classes`` for a classifier, and target values for a regressor.
    classes : ndarray
        Empty for a regressor.
    labels_only : bool
        Whether the metric depends only on the predicted labels.
    source_features : ndarray of shape (n_columns,)
        The index of the input feature from which each column is derived.
    dtype : dtype
        The lowest precision in which the real estimator may compute.
    upstream_magnitude : ndarray of shape (n_columns,)
        The magnitude, in each column's current units, at which a step may have rounded it.
    rounding : float
        Relative forward error bound of a sum over the rows.
    column_errors : ndarray of shape (n_columns,)
        Absolute forward error bound of each column's values and means.
    """

    train: np.ndarray
    test: np.ndarray
    train_target: np.ndarray
    test_target: np.ndarray
    classes: np.ndarray
    labels_only: bool
    source_features: np.ndarray
    dtype: np.dtype
    upstream_magnitude: np.ndarray

    def __post_init__(self) -> None:
        self.n_classes, self.n_columns = len(self.classes), len(self.source_features)
        self.is_float32 = self.dtype == np.float32
        self.is_varying = (self.train != self.train[0]).any(axis=0)
        self.magnitude = self.upstream_magnitude + np.abs(self.train).max(axis=0)
        # The real estimator sums the same terms in another order. In any order, a sum of n terms
        # has a forward error of at most about n * u times the sum of their magnitudes, where the
        # unit roundoff u is epsilon / 2 (Higham 2002, chapter 4).
        epsilon = float(np.finfo(self.dtype).eps)
        self.rounding = epsilon * (EXTRA_ROUNDINGS + len(self.train) + self.n_columns)
        self.column_errors = self.rounding * self.magnitude
        if self.is_float32:
            # The worst-case bound would force a refit of every fold. Use twice the measured error.
            measured = [_measure_moment_errors(x) for x in (self.train, *self.split_by_class())]
            mean_errors, variance_errors = np.max(measured, 0)
            mean_magnitude = self.upstream_magnitude + np.abs(self.train).mean(axis=0)
            self.column_errors = 2 * (mean_errors + epsilon * mean_magnitude)
            relative_errors = np.append(variance_errors, self.column_errors / self.magnitude)
            max_error = relative_errors[np.tile(self.is_varying, 2)].max(initial=0)
            self.rounding = 2 * max_error + epsilon * np.sqrt(self.n_columns)

    def split_by_class(self) -> list[np.ndarray]:
        """Return the training rows of each class."""
        return [self.train[self.train_target == k] for k in range(self.n_classes)]

    def compute_weights(self, class_weight: Any) -> np.ndarray:
        """Return the sample weights that ``class_weight`` assigns to the training rows."""
        if not class_weight:
            return np.ones(len(self.train))
        return compute_sample_weight(class_weight, self.classes[self.train_target])


def measure_mean_errors(rows: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """Measure the absolute error of each column's mean under recursive float32 summation."""
    weights = np.broadcast_to(weights, len(rows))[:, None]
    terms = rows.astype(np.float32) * weights.astype(np.float32)
    return np.abs(np.cumsum(terms, axis=0)[-1] - (rows * weights).sum(axis=0)) / weights.sum()


def _measure_moment_errors(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measure the float32 error of each column's mean (absolute) and variance (relative)."""
    squares = (rows - rows.mean(axis=0)) ** 2
    relative_errors = measure_mean_errors(squares) / squares.mean(axis=0)
    return measure_mean_errors(rows), np.where(np.ptp(rows, axis=0) > 0, relative_errors, 0)


def flatten_pipeline(estimator: Any) -> list[Any]:
    """List the steps of ``estimator`` and of its nested pipelines, with the final model last."""
    if type(estimator) is not Pipeline:
        return [estimator]
    steps = [step for _, step in estimator.steps if step is not None and step != "passthrough"]
    return [inner_step for step in steps for inner_step in flatten_pipeline(step)]


def starts_with_encoder(steps: list[Any]) -> bool:
    """Return whether the first step casts each column to float64, independently of the others."""
    return bool(steps) and type(steps[0]) is TableEncoder


def prepare_folds(problem: ScoringProblem, steps: list[Any]) -> Iterator[Fold]:
    """Yield the preprocessed folds lazily, so that only one training matrix need be in memory."""
    for step in steps:
        if type(step) not in (*SCALERS, SimpleImputer, TableEncoder):
            raise FastPathUnsupportedError(
                f"the step {type(step).__name__} is not known to be column-wise"
            )
        if type(step) is SimpleImputer and (step.add_indicator or callable(step.strategy)):
            raise FastPathUnsupportedError(
                "SimpleImputer with an indicator or its own strategy has no fast path"
            )
    X, n_classes, has_encoder = problem.X, len(problem.classes), starts_with_encoder(steps)
    y: np.ndarray = problem.encoded_y if n_classes else problem.y.astype(np.float64)
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else {X.dtype}
    if any(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
        raise FastPathUnsupportedError("sparse columns have no fast path")
    value_dtypes = [t.categories.dtype if isinstance(t, pd.CategoricalDtype) else t for t in dtypes]
    float_sizes = {t.itemsize for t in value_dtypes if t.kind == "f" and not has_encoder}
    if float_sizes - {4, 8}:
        raise FastPathUnsupportedError("floats other than float32 and float64 have no fast path")
    dtype = np.dtype(np.float32 if 4 in float_sizes else np.float64)
    # With mixed dtypes, whether the steps promote a float32 column depends on the subset.
    is_mixed = bool(4 in float_sizes and len(dtypes) > 1 and steps)
    is_numeric = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in dtypes)
    X = np.asarray(X) if is_numeric and (len(dtypes) == 1 or not has_encoder) else X
    labels_only = problem.count_metric is not None
    for train, test in problem.splits:
        if len(train) <= n_classes or len(test) == 0:
            raise FastPathUnsupportedError("a fold has too few rows")
        if n_classes and not np.bincount(y[train], minlength=n_classes).all():
            raise FastPathUnsupportedError("a fold has too few rows of some class")
        with warnings.catch_warnings(action="ignore"):
            try:
                rows = take_rows(X, train), take_rows(X, test)
                X_train, X_test, sources, magnitude = _apply_steps(steps, *rows, is_mixed)
            except (ValueError, TypeError) as error:
                raise FastPathUnsupportedError(
                    "the data does not reach the model as numbers"
                ) from error
            if not (np.isfinite(X_train).all() and np.isfinite(X_test).all()):
                raise FastPathUnsupportedError("NaN or infinity reaches the model")
            targets = y[train], y[test], problem.classes
            fold = Fold(X_train, X_test, *targets, labels_only, sources, dtype, magnitude)
        yield fold


def _apply_steps(steps: list[Any], train: Any, test: Any, is_mixed: bool) -> tuple[np.ndarray, ...]:
    """Return the transformed ``train`` and ``test``, source features and upstream magnitudes."""
    sources = np.arange(train.shape[1])
    magnitude = np.zeros(len(sources))
    if is_mixed:
        magnitude = np.nan_to_num(pd.DataFrame(train).astype(float).abs().max().to_numpy())
    for step in map(clone, steps):
        train, test = step.fit_transform(train), step.transform(test)
        if type(step) is TableEncoder:
            sources, magnitude = sources[step.source_columns_], magnitude[step.source_columns_]
        elif type(step) is SimpleImputer:
            if np.asarray(train).dtype.kind not in "iuf":
                raise FastPathUnsupportedError(
                    "beside text, an imputer treats numbers and gaps differently"
                )
            retained = ~pd.isna(step.statistics_) | (train.shape[1] == len(sources))
            sources, magnitude = sources[retained], magnitude[retained]
            if step.strategy == "mean":
                # An imputed mean keeps a rounding error proportional to the column's offset, even
                # after a scaler subtracts that offset.
                magnitude = magnitude + np.abs(np.asarray(train)).max(axis=0)
        elif step.scale_ is not None:
            magnitude = magnitude * step.scale_ ** (1 if type(step) is MinMaxScaler else -1)
    return *(np.ascontiguousarray(X, dtype=np.float64) for X in (train, test)), sources, magnitude
