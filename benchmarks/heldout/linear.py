"""Peers whose final model is linear: the lasso, abess and mRMR."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, lasso_path
from sklearn.model_selection import KFold
lazy from mrmr import mrmr_classif, mrmr_regression

from benchmarks.heldout.tables import BINARY, MULTICLASS, REGRESSION
from benchmarks.heldout.trial import AUTO_SIZE, SIZES, SelectionResult, Trial
from benchmarks.peers import environment, legacy
from fsrepro.papers.prediction.lasso import compute_alpha_grid, fit_logistic_lasso

# The estimator in `abess.linear` for each kind of target.
ABESS_CLASS_NAMES = {
    BINARY: "LogisticRegression",
    MULTICLASS: "MultinomialRegression",
    REGRESSION: "LinearRegression",
}


def _build_linear_model(trial: Trial) -> Any:
    return LogisticRegression(max_iter=1000) if trial.has_classes else LinearRegression()


def _iterate_lasso_path(trial: Trial) -> Iterator[np.ndarray]:
    """Yield the terms' coefficient magnitudes along the path of decreasing penalties."""
    Z, y = trial.terms.train, trial.y
    if not trial.has_classes:
        yield from np.abs(lasso_path(Z, y - y.mean(), eps=1e-4, alphas=200)[1].T)
        return
    model = LogisticRegression(l1_ratio=1, warm_start=True)
    for alpha in compute_alpha_grid(Z, y, 1e4, 100)[1:]:
        yield np.linalg.norm(model.set_params(alpha=alpha).fit(Z, y).coef_, axis=0)


def select_lasso_terms(trial: Trial) -> dict[int, np.ndarray]:
    """Return, for each size, the active terms at the smallest penalty with that many columns.

    If the path skips a size, use the columns with the largest coefficients at the next penalty.
    """
    term_masks: dict[int, np.ndarray] = {}
    for magnitudes in _iterate_lasso_path(trial):
        weights = np.bincount(trial.terms.source_columns, magnitudes**2)
        column_count = np.count_nonzero(weights)
        for size in SIZES:
            if size == column_count or (size < column_count and size not in term_masks):
                term_masks[size] = (magnitudes > 0) & trial.get_term_mask(
                    np.argsort(-weights)[:size]
                )
        if column_count > max(SIZES):
            break
    # With perfectly separable classes, the path may never reach the larger sizes.
    return {size: term_masks.get(size, magnitudes > 0) for size in SIZES}


def run_lasso(trial: Trial) -> Iterator[SelectionResult]:
    for size, term_mask in select_lasso_terms(trial).items():
        yield trial.refit_model(size, _build_linear_model(trial), term_mask)


def build_lasso_cv(seed: int) -> LassoCV:
    return LassoCV(cv=KFold(5, shuffle=True, random_state=seed))


def run_lasso_cv(trial: Trial) -> Iterator[SelectionResult]:
    Z, Z_test, source_columns = trial.terms
    if trial.has_classes:
        model = fit_logistic_lasso(Z, trial.y, trial.seed)
    else:
        model = build_lasso_cv(trial.seed).fit(Z, trial.y)
    active = np.atleast_2d(model.coef_).any(axis=0)
    yield SelectionResult(
        AUTO_SIZE, np.unique(source_columns[active]), trial.predict(model, Z_test)
    )


def run_abess(trial: Trial) -> Iterator[SelectionResult]:
    Z, _, source_columns = trial.terms
    group = np.unique(source_columns, return_inverse=True)[1]
    class_name = ABESS_CLASS_NAMES[trial.kind]
    masks = environment.call_legacy(legacy.select_abess_terms, class_name, Z, trial.y, group, SIZES)
    for size, active in masks.items():
        yield trial.refit_model(
            size, _build_linear_model(trial), trial.get_term_mask(source_columns[active])
        )


def run_mrmr(trial: Trial) -> Iterator[SelectionResult]:
    """Rank the terms by mRMR, and take the longest prefix that uses at most `size` columns."""
    Z, _, source_columns = trial.terms
    rank_terms = mrmr_classif if trial.has_classes else mrmr_regression
    term_count = max(SIZES) + min(len(source_columns) - len(set(source_columns)), 2 * max(SIZES))
    ranked_terms = np.array(
        rank_terms(pd.DataFrame(Z), pd.Series(trial.y), term_count, n_jobs=1, show_progress=False)
    )
    n_columns = np.cumsum(~pd.Index(source_columns[ranked_terms]).duplicated())
    for size in SIZES:
        term_mask = np.isin(np.arange(len(source_columns)), ranked_terms[n_columns <= size])
        yield trial.refit_model(size, _build_linear_model(trial), term_mask)
