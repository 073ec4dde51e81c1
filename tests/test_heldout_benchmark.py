"""Tests of the held-out benchmark: fair treatment of the peers, and fixed evaluation tables."""

import ast
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegressionCV


@pytest.fixture
def heldout(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return lambda name: import_module(f"benchmarks.heldout.{name}")


def make_mixed_trial(heldout, kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 14))).add_prefix("x")
    X.insert(2, "text", rng.choice(list("abcd"), 300))
    y = 2 * X["x5"] + 4 * (X["text"] == "a") - 4 * (X["text"] == "b") + rng.normal(size=300)
    X.loc[::7, "x0"] = np.nan
    y = y.to_numpy() if kind == "regression" else (y > 0).to_numpy(int)
    return heldout("trial").Trial(X[:200], y[:200], X[200:], kind, 0), y[200:]


def test_evaluation_tables_match_original_sample(heldout):
    assert " ".join(heldout("tables").EVALUATION_TABLES) == (
        "ada alcohol bfi caravan college compactiv help icu ionosphere saratoga segment sylva "
        "texture tissue wages"
    )


@pytest.mark.parametrize(("scale", "n_train"), [("small", 300), ("full", 2000)])
def test_make_splits_returns_disjoint_rows(heldout, scale, n_train):
    splits = heldout("splits").make_splits(np.arange(4000) % 2, "two classes", scale)
    assert {(len(train), len(set(train) & set(test))) for train, test in splits} == {(n_train, 0)}


def test_trial_terms_are_fitted_on_training_rows_only(heldout):
    trial, _ = make_mixed_trial(heldout, "regression")
    outlier_trial = type(trial)(trial.X, trial.y, trial.X_test.assign(x0=1e6), trial.kind, 0)
    assert np.array_equal(trial.terms.train, outlier_trial.terms.train)
    assert (outlier_trial.terms.test <= outlier_trial.terms.train.max(axis=0)).all()
    assert np.bincount(trial.terms.source_columns)[:3].tolist() == [2, 1, 4]


@pytest.mark.parametrize("kind", ["two classes", "regression"])
def test_run_lasso_counts_text_column_once(heldout, kind):
    trial, y_test = make_mixed_trial(heldout, kind)
    outcomes = list(heldout("linear").run_lasso(trial))
    assert [len(outcome.columns) for outcome in outcomes] == list(range(1, 11))
    assert list(trial.X.columns[outcomes[1].columns]) == ["text", "x5"]
    assert heldout("trial").compute_scores(y_test, outcomes[1].predicted)["score"] > 0.85


def test_logistic_lasso_falls_back_to_saga_when_default_solver_raises(heldout, monkeypatch):
    def fit_unless_default_solver(model, Z, y):
        if model.solver == "auto":
            raise ConvergenceWarning
        return model

    monkeypatch.setattr(LogisticRegressionCV, "fit", fit_unless_default_solver)
    trial, _ = make_mixed_trial(heldout, "two classes")
    assert heldout("linear").fit_logistic_lasso(trial.terms.train, trial.y, 0).solver == "saga"


def test_legacy_script_parses_on_python_312_and_imports_no_project_module():
    source = (Path(__file__).parents[1] / "benchmarks/peers/legacy.py").read_text()
    nodes = list(ast.walk(ast.parse(source, feature_version=(3, 12))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    ]
    packages = {module.partition(".")[0] for module in modules}
    assert packages - sys.stdlib_module_names == {"abess", "fastsparsegams", "numpy"}


def test_paired_differences_use_only_shared_tables(heldout):
    summary = heldout("summary")
    rows = pd.DataFrame(
        [("ada", "ours", 0.9), ("ada", "ours", 0.8), ("ada", "lasso", 0.8), ("gss", "ours", 0.1)],
        columns=["table", "method", "score"],
    ).assign(scale="small", size=3, columns=3, **{"log loss": 0.0})
    differences = summary.compute_paired_differences(
        summary.compute_table_means(rows), "ours", "lasso"
    )
    assert differences.to_dict() == {"ada": pytest.approx(5)}
