"""Checkpoints written under Python 3.11 and scikit-learn 1.9. Never regenerate these files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fsrepro
from fsrepro import GeneticSelector, SubsetClassifier, SubsetScorer, assess
from fsrepro.subsets.checkpoint import CheckpointError

DIRECTORY = Path(__file__).parent
X, y = load_wine(return_X_y=True, as_frame=True)
SHARED = {"cv": 3, "random_state": 0, "max_evaluations": 12}


def score_accuracy(model, X, y):
    return (model.predict(X) == y).mean()


SELECTORS = {
    # Its bytecode has changed.
    "function": GeneticSelector(GaussianNB(), scoring=score_accuracy, **SHARED),
    # C=0.1 is now written alpha=10, and several defaults have changed.
    "logistic": GeneticSelector(
        make_pipeline(StandardScaler(), LogisticRegression(alpha=10)), **SHARED
    ),
    # It has gained a parameter.
    "tree": GeneticSelector(DecisionTreeClassifier(max_depth=3), **SHARED),
}


@pytest.mark.parametrize("name", SELECTORS)
def test_search_resumes_after_upgrade(name, tmp_path, monkeypatch):
    selector = clone(SELECTORS[name]).set_params(max_evaluations=20)
    expected = clone(selector).fit(X, y)
    scored, score = [], SubsetScorer.__call__
    monkeypatch.setattr(SubsetScorer, "__call__", lambda s, m: scored.extend(m) or score(s, m))
    selector.set_params(checkpoint=shutil.copy(DIRECTORY / f"{name}.npz", tmp_path)).fit(X, y)
    assert len(scored) == 8
    pd.testing.assert_frame_equal(selector.history_, expected.history_)


@pytest.mark.parametrize(
    ("name", "settings", "data", "differing"),
    [
        ("function", {"scoring": lambda model, X, y: 0.5}, (X, y), "scoring"),
        ("function", {"scoring": "accuracy"}, (X, y), "scoring"),
        ("logistic", {"estimator__logisticregression__alpha": 1.0}, (X, y), "estimator"),
        ("tree", {"estimator__max_depth": 2}, (X, y), "estimator"),
        ("tree", {"estimator": GaussianNB()}, (X, y), "estimator"),
        ("tree", {"population_size": 7}, (X, y), "population_size"),
        ("tree", {}, (X + 1e-9, y), "data (X)"),
    ],
)
def test_other_search_is_refused_after_upgrade(name, settings, data, differing, tmp_path):
    path = Path(shutil.copy(DIRECTORY / f"{name}.npz", tmp_path))
    with pytest.raises(CheckpointError) as raised:
        clone(SELECTORS[name]).set_params(checkpoint=path, **settings).fit(*data)
    assert differing in raised.value.differing
    assert path.read_bytes() == (DIRECTORY / f"{name}.npz").read_bytes()


def test_digest_is_strict_until_a_recorded_version_changes(tmp_path, monkeypatch):
    selector = clone(SELECTORS["tree"]).set_params(checkpoint=tmp_path / "search.npz").fit(X, y)
    # This limit is never reached, so it changes the digest and no score.
    selector.set_params(estimator__min_impurity_decrease=1e-300)
    with pytest.raises(CheckpointError):
        selector.fit(X, y)
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    assert selector.fit(X, y).n_evaluations_ == 12


def test_assess_resumes_after_upgrade(tmp_path, monkeypatch):
    path = shutil.copy(DIRECTORY / "outer_folds.npz", tmp_path)
    row_counts, fit = [], GeneticSelector.fit

    def record_fit(selector, X, y, **params):
        row_counts.append(len(X))
        return fit(selector, X, y, **params)

    monkeypatch.setattr(GeneticSelector, "fit", record_fit)
    result = assess(SELECTORS["tree"], X, y, cv=3, checkpoint=path)
    assert result.score == pytest.approx(0.8873822975517891)
    assert len(row_counts) == 4, "all rows, and each stored fold to verify it"
    assert assess(SELECTORS["tree"], X, y, cv=3, checkpoint=path).score == result.score
    assert len(row_counts) == 5, "the verified file needs only the fit on all rows"


def test_assess_refuses_other_settings_of_fsrepro_estimators_after_upgrade(tmp_path, monkeypatch):
    options = {"cv": 3, "checkpoint": tmp_path / "folds.npz"}
    assess(SubsetClassifier(), X, y, **options)
    monkeypatch.setattr(fsrepro, "__version__", "99.0")
    with pytest.raises(CheckpointError):
        assess(SubsetClassifier(max_features=12), X, y, **options)


def test_results_that_an_upgrade_changed_are_recomputed(tmp_path, monkeypatch):
    selector = clone(SELECTORS["tree"]).set_params(checkpoint=tmp_path / "search.npz")
    before = assess(selector, X, y, cv=3, checkpoint=tmp_path / "folds.npz")
    fit = DecisionTreeClassifier.fit
    monkeypatch.setattr(DecisionTreeClassifier, "fit", lambda s, X, y: fit(s, X[::2], y[::2]))
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    resumed = assess(selector, X, y, cv=3, checkpoint=tmp_path / "folds.npz")
    expected = assess(SELECTORS["tree"], X, y, cv=3)
    assert resumed.score == expected.score != before.score
    pd.testing.assert_frame_equal(resumed.selector.history_, expected.selector.history_)


@pytest.mark.parametrize(
    ("settings", "data", "differing"),
    [({"estimator__max_depth": 1}, (X, y), "settings"), ({}, (X + 1e-9, y), "data")],
)
def test_other_assessment_is_refused_after_upgrade(settings, data, differing, tmp_path):
    path = shutil.copy(DIRECTORY / "outer_folds.npz", tmp_path)
    with pytest.raises(CheckpointError, match=f"differs in {differing}"):
        assess(clone(SELECTORS["tree"]).set_params(**settings), *data, cv=3, checkpoint=path)
