"""Methods that fit `SubsetClassifier` or `SubsetRegressor` to the unprocessed table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import fsrepro
from benchmarks.heldout.linear import select_lasso_terms
from benchmarks.heldout.tables import REGRESSION
from benchmarks.heldout.trial import AUTO_SIZE, HEADLINE_SIZES, SIZES, SelectionResult, Trial


def build_subset_model(kind: str, **settings: Any) -> Any:
    return (fsrepro.SubsetRegressor if kind == REGRESSION else fsrepro.SubsetClassifier)(**settings)


def _fit_subset_model(trial: Trial, size: int, **settings: Any) -> SelectionResult:
    model = build_subset_model(trial.kind, random_state=trial.seed, **settings).fit(
        trial.X, trial.y
    )
    return SelectionResult(size, np.flatnonzero(model.support_), trial.predict(model, trial.X_test))


def run_nonlinear(trial: Trial) -> Iterator[SelectionResult]:
    for size in SIZES:
        yield _fit_subset_model(trial, size, min_features=size, max_features=size)


def run_linear(trial: Trial) -> Iterator[SelectionResult]:
    for size in HEADLINE_SIZES:
        yield _fit_subset_model(trial, size, min_features=size, max_features=size, curves=False)


def run_on_lasso_columns(trial: Trial) -> Iterator[SelectionResult]:
    term_masks = select_lasso_terms(trial)
    for size in HEADLINE_SIZES:
        columns = list(trial.X.columns[np.unique(trial.terms.source_columns[term_masks[size]])])
        yield _fit_subset_model(trial, size, keep=columns, max_features=len(columns))


def run_with_defaults(trial: Trial) -> Iterator[SelectionResult]:
    yield _fit_subset_model(trial, AUTO_SIZE)


def assess_noise_tables(n_tables: int = 20) -> pd.DataFrame:
    """Return the AUROC and confidence interval from `assess` on tables of pure noise."""
    rows = []
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(200, 50)), rng.integers(2, size=200)
        assessment = fsrepro.assess(
            fsrepro.SubsetClassifier(random_state=seed), X, y, scoring="roc_auc"
        )
        low, high = assessment.interval
        rows.append({"seed": seed, "score": assessment.score, "low": low, "high": high})
    return pd.DataFrame(rows)
