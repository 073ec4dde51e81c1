"""Verify a fast path against the real estimator on a few subsets of the first fold."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fsrepro._utils.validation import take_columns, take_rows
from fsrepro.scoring.fast_path import VERIFICATION_RTOL, FastPath
from fsrepro.scoring.preprocessing import Fold, flatten_pipeline, starts_with_encoder
from fsrepro.scoring.problem import FastPathUnsupportedError, ScoringProblem
from fsrepro.scoring.refit import FoldFitter

# Heuristic size of a verification subset: enough features for the columns to interact, and few
# enough for a fast, well-conditioned fit.
FEATURES_PER_SUBSET = 6


class FastPathVerifier:
    """Fits the real estimator on one subset per column dtype, since it may treat each differently.

    Attributes
    ----------
    fits : list of (mask, model, X_test)
        The fitted final model and the preprocessed test rows of each subset.
    is_rejected : bool ndarray of shape (n_features,)
        Marks the features of each dtype on which, without other dtypes, the estimator fails.
    has_identical_inputs : bool
        Whether preprocessing a subset equals slicing the prepared fold, bitwise and in memory
        layout.
    """

    def __init__(
        self,
        problem: ScoringProblem,
        fitter: FoldFitter,
        steps: list[Any],
        fold: Fold,
        column_subsets: list[np.ndarray],
    ) -> None:
        self.problem, self.fitter, X, sources = problem, fitter, problem.X, fold.source_features
        varying, dtype_codes = np.unique(sources[fold.is_varying]), np.zeros(X.shape[1], int)
        if isinstance(X, pd.DataFrame) and not starts_with_encoder(steps):
            dtype_codes = pd.factorize(X.dtypes.map(str))[0]
        subsets = [sources[columns] for columns in column_subsets if len(columns)]
        if dtype_codes.any() or not subsets:
            for code in np.unique(dtype_codes[varying]):
                features = varying[dtype_codes[varying] == code]
                subsets.append(features[:: -(-len(features) // FEATURES_PER_SUBSET)])

        self.is_rejected, self.fits = np.zeros(X.shape[1], bool), []
        # On a DataFrame, the summation order of a step may depend on the dtypes in the subset.
        is_numeric_array = isinstance(X, np.ndarray) and X.dtype.kind in "iuf"
        is_reproducible = (is_numeric_array and not fold.is_float32) or starts_with_encoder(steps)
        self.has_identical_inputs = len(fold.test) > 1 and is_reproducible
        for features in subsets:
            mask = np.bincount(features, minlength=X.shape[1]) > 0
            try:
                model, X_test = self._fit_subset(mask)
            except Exception:
                self.is_rejected |= np.isin(dtype_codes, dtype_codes[mask])
                continue
            self.fits.append((mask, model, X_test))
            inputs = np.asarray(X_test)
            self.has_identical_inputs &= inputs.flags.c_contiguous
            self.has_identical_inputs &= np.array_equal(inputs, fold.test[:, mask[sources]])
        if self.is_rejected[varying].all():
            fitter.check_full_set()
            raise FastPathUnsupportedError(
                "the estimator fails on some subsets, or no column varies"
            )

    def _fit_subset(self, mask: np.ndarray) -> tuple[Any, Any]:
        """Fit the estimator on ``mask``; return its final model and the preprocessed test rows."""
        (train, test), X = self.problem.splits[0], take_columns(self.problem.X, mask)
        with warnings.catch_warnings(action="ignore"):
            fitted = clone(self.problem.estimator).fit(take_rows(X, train), self.problem.y[train])
            (*steps, model), X_test = flatten_pipeline(fitted), take_rows(X, test)
            for step in steps:
                X_test = step.transform(X_test)
        return model, X_test

    @np.errstate(all="ignore")
    def verify_path(self, path: FastPath, score_outputs: Callable[..., np.ndarray]) -> bool:
        """Return whether the first fold's ``path`` reproduces the estimator's outputs and score."""
        (mask, model, X_test), sources = self.fits[0], path.source_features
        try:
            with warnings.catch_warnings(action="ignore"):
                is_match = all(path.matches_model(fit, X, m[sources]) for m, fit, X in self.fits)
                expected = self.fitter.score_model(model, X_test, self.problem.splits[0][1])
        except (ValueError, TypeError) as error:
            raise FastPathUnsupportedError(
                f"the estimator or its metric failed: {error}"
            ) from error
        actual = score_outputs(path, path.outputs(mask[None, sources]))[0]
        tolerance = VERIFICATION_RTOL * (abs(expected) + path.target_std**2)
        return is_match and not (path.exact and abs(actual - expected) > tolerance)
