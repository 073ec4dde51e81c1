"""Methods whose final model is a random forest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
lazy from boruta import BorutaPy

from benchmarks.heldout.tables import BINARY, MULTICLASS, REGRESSION
from benchmarks.heldout.trial import HEADLINE_SIZES, SIZES, SelectionResult, Trial
from fsrepro import BestSubsetSelector

# The wrapper fits its forest 60 times, so it and its baseline use fewer trees.
WRAPPER_TREE_COUNT, WRAPPER_SIZE, MAX_EVALUATIONS, INNER_FOLDS = 30, 5, 20, 3
SCORING = {BINARY: "roc_auc", MULTICLASS: "roc_auc_ovr", REGRESSION: "r2"}


def build_forest(trial: Trial, n_trees: int = 100, **settings: Any) -> Any:
    """Build a forest with `min_samples_leaf=3`, since 1 overfits on few columns."""
    settings |= {"min_samples_leaf": 3, "random_state": trial.seed}
    if trial.has_classes:
        return RandomForestClassifier(n_trees, **settings)
    return RandomForestRegressor(n_trees, max_features=1 / 3, **settings)


def _eliminate_columns(
    trial: Trial, model: Any, sizes: tuple[int, ...]
) -> Iterator[SelectionResult]:
    """Yield the outcomes of recursive feature elimination at each of `sizes`.

    Each step drops the least important columns: half above 60, a fifth above 10, and then one.
    """
    source_columns = trial.terms.source_columns
    columns = np.unique(source_columns)
    while (column_count := len(columns)) >= min(sizes):
        term_mask = trial.get_term_mask(columns)
        if column_count in sizes:
            yield trial.refit_model(column_count, model, term_mask)
        else:
            model.fit(trial.terms.train[:, term_mask], trial.y)
        importance = np.bincount(source_columns[term_mask], model.feature_importances_)[columns]
        next_count = (
            column_count // 2
            if column_count > 60
            else max(10, column_count * 4 // 5)
            if column_count > 10
            else column_count - 1
        )
        columns = columns[np.argsort(-importance, kind="stable")[:next_count]]


def run_elimination(trial: Trial) -> Iterator[SelectionResult]:
    return _eliminate_columns(trial, build_forest(trial), SIZES)


def run_boruta(trial: Trial) -> Iterator[SelectionResult]:
    """Select by Boruta rank, breaking ties among confirmed terms by mean importance."""
    Z, _, source_columns = trial.terms
    search = BorutaPy(build_forest(trial, max_depth=5), 50, max_iter=20, random_state=trial.seed)
    search.fit(Z, trial.y)
    importance = np.nanmean(search.importance_history_[1:], axis=0)
    ranked_columns = list(dict.fromkeys(source_columns[np.lexsort((-importance, search.ranking_))]))
    for size in HEADLINE_SIZES:
        yield trial.refit_model(
            size, build_forest(trial), trial.get_term_mask(ranked_columns[:size])
        )


def _encode_ordinally(trial: Trial) -> Trial:
    """Encode each column as one numeric term, because a selector's size limit counts terms."""
    text_columns = trial.X.select_dtypes(exclude="number")
    codes = {
        name: {level: i for i, level in enumerate(sorted(text_columns[name].dropna().unique()))}
        for name in text_columns
    }
    X, X_test = (
        rows.assign(**{name: rows[name].map(codes[name]).astype(float) for name in text_columns})
        for rows in (trial.X, trial.X_test)
    )
    medians = X.median()
    return replace(trial, X=X.fillna(medians), X_test=X_test.fillna(medians))


def run_small_elimination(trial: Trial) -> Iterator[SelectionResult]:
    return _eliminate_columns(
        _encode_ordinally(trial), build_forest(trial, WRAPPER_TREE_COUNT), (WRAPPER_SIZE,)
    )


def run_wrapper(trial: Trial) -> Iterator[SelectionResult]:
    trial = _encode_ordinally(trial)
    selector = BestSubsetSelector(
        build_forest(trial, WRAPPER_TREE_COUNT),
        scoring=SCORING[trial.kind],
        cv=INNER_FOLDS,
        min_features=WRAPPER_SIZE,
        max_features=WRAPPER_SIZE,
        max_evaluations=MAX_EVALUATIONS,
        random_state=trial.seed,
    )
    term_mask = selector.fit(trial.terms.train, trial.y).get_support()
    yield trial.refit_model(WRAPPER_SIZE, build_forest(trial, WRAPPER_TREE_COUNT), term_mask)
