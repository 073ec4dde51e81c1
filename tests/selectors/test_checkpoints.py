import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from fsrepro import (
    AntColonySelector,
    BestSubsetSelector,
    CHATClassifier,
    ExhaustiveSelector,
    GeneticSelector,
    SubsetScorer,
)
from fsrepro.subsets import SubsetEvaluator
from fsrepro.subsets.checkpoint import Checkpoint, CheckpointError

X, y = make_classification(90, 28, n_informative=8, flip_y=0.2, random_state=0)
SEARCHES = {
    "colony": (AntColonySelector, GaussianNB(), 12, {}),
    "genetic": (GeneticSelector, GaussianNB(), 12, {}),
    "enumeration": (ExhaustiveSelector, LinearDiscriminantAnalysis(), 13, {}),
    "block_enumeration": (ExhaustiveSelector, CHATClassifier(), 24, {}),
    "guided": (BestSubsetSelector, LinearDiscriminantAnalysis(), 28, {"max_evaluations": 300}),
    "proof": (BestSubsetSelector, GaussianNB(), 28, {}),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_checkpoint_resumes_from_any_save_to_uninterrupted_result(name, tmp_path, monkeypatch):
    selector_class, model, n_features, settings = SEARCHES[name]
    path, saves, write = tmp_path / "search.npz", [], Checkpoint.write_arrays

    def fit_selector():
        selector = selector_class(model, cv=KFold(3, shuffle=True), checkpoint=path, **settings)
        return selector.fit(X[:, :n_features], y)

    def record_write(self, arrays):
        write(self, arrays)
        saves.append(path.read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "write_arrays", record_write)
        patch.setattr(SubsetEvaluator, "_report_progress", SubsetEvaluator.save_checkpoint)
        uninterrupted = fit_selector()
    assert len(saves) > 3
    for saved in (saves[0], saves[len(saves) // 2], saves[-3], saves[-1]):
        path.write_bytes(saved)
        resumed = fit_selector()
        assert resumed.n_evaluations_ == uninterrupted.n_evaluations_
        assert resumed.stop_reason_ == uninterrupted.stop_reason_
        pd.testing.assert_frame_equal(resumed.history_, uninterrupted.history_)
        pd.testing.assert_frame_equal(resumed.front_, uninterrupted.front_)


def test_checkpoint_resumes_with_larger_budget_without_rescoring(tmp_path, monkeypatch):
    selector = GeneticSelector(GaussianNB(), checkpoint=tmp_path / "c", random_state=0)
    selector.set_params(max_evaluations=150).fit(X, y)
    scored, score_masks = [], SubsetScorer.__call__
    monkeypatch.setattr(
        SubsetScorer, "__call__", lambda s, m: scored.extend(m) or score_masks(s, m)
    )
    selector.set_params(max_evaluations=20).fit(X, y)
    assert selector.set_params(max_evaluations=200).fit(X, y).n_evaluations_ == 200
    assert len(scored) == 50


@pytest.mark.parametrize(
    ("settings", "data", "differing"),
    [
        ({}, (X + 1e-9, y), ["data (X)"]),
        ({}, (X, 1 - y), ["data (y)"]),
        ({"cv": 4}, (X, y), ["folds"]),
        ({"estimator__var_smoothing": 0.1}, (X, y), ["estimator"]),
        ({"scoring": lambda model, X, y: 2.0}, (X, y), ["scoring"]),
        ({"q0": 0.1, "random_state": 1}, (X, y), ["q0", "random_state"]),
    ],
)
def test_checkpoint_with_other_settings_is_rejected(tmp_path, settings, data, differing):
    path = tmp_path / "c"
    selector = AntColonySelector(
        GaussianNB(), scoring=lambda model, X, y: 1.0, max_evaluations=1, checkpoint=path
    )
    selector.set_params(random_state=0).fit(X, y)
    before = path.read_bytes()
    with pytest.raises(CheckpointError) as raised:
        selector.set_params(**settings).fit(*data)
    assert set(differing) <= set(raised.value.differing)
    assert all(name in str(raised.value) for name in differing)
    assert path.read_bytes() == before


def test_checkpoint_error_keeps_differing_when_pickled():
    error = pickle.loads(pickle.dumps(CheckpointError("message", {"q0", "folds"})))
    assert (str(error), error.differing) == ("message", ("folds", "q0"))


def test_checkpoint_name_that_is_too_long_is_refused_before_the_search(tmp_path):
    with pytest.raises(CheckpointError):
        Checkpoint(tmp_path / ("c" * 300), seed=0)


class TouchOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_checkpoint_rejects_unknown_files_without_modifying_or_unpickling(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    np.savez(tmp_path / "pickled.npz", header=np.array([TouchOnUnpickle(tmp_path / "ran")]))
    np.savez(tmp_path / "newer.npz", header=json.dumps({"format_version": 99}))
    for name, message in [
        ("notes", "notes is not"),
        ("pickled.npz", "pickled.npz is not"),
        ("newer.npz", "version 99"),
    ]:
        with pytest.raises(CheckpointError, match=message):
            GeneticSelector(GaussianNB(), checkpoint=tmp_path / name).fit(X, y)
    assert (tmp_path / "notes").read_text() == "my notes"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("settings", [{"max_features": 4}, {"keep": range(14)}])
@pytest.mark.parametrize("selector_class", [BestSubsetSelector, ExhaustiveSelector])
def test_checkpoint_skips_no_subset_when_budget_changes_method(selector_class, settings, tmp_path):
    selector = selector_class(
        CHATClassifier(), cv=3, random_state=0, max_evaluations=30_000, **settings
    )
    uninterrupted = clone(selector).fit(X, y)
    selector.set_params(checkpoint=tmp_path / "c", max_evaluations=3_000).fit(X, y)
    resumed = selector.set_params(max_evaluations=30_000).fit(X, y)
    assert resumed.n_evaluations_ == uninterrupted.n_evaluations_
    pd.testing.assert_frame_equal(resumed.history_, uninterrupted.history_)


def test_checkpoint_of_format_1_resumes(tmp_path, monkeypatch):
    """Resume from a stored file with 40 subsets. Like users' files, it is never regenerated."""
    wine = load_wine(return_X_y=True, as_frame=True)
    selector = GeneticSelector(GaussianNB(), cv=3, random_state=0, max_evaluations=60)
    uninterrupted = clone(selector).fit(*wine)
    path = shutil.copy(Path(__file__).with_name("checkpoint_format_1.npz"), tmp_path)
    scored, score_masks = [], SubsetScorer.__call__
    monkeypatch.setattr(
        SubsetScorer, "__call__", lambda s, m: scored.extend(m) or score_masks(s, m)
    )
    resumed = selector.set_params(checkpoint=path).fit(*wine)
    assert len(scored) == 20
    pd.testing.assert_frame_equal(resumed.history_, uninterrupted.history_)
