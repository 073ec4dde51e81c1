"""Checkpoints and examples of release 0.1.0. They represent users' files: never regenerate them."""

import runpy
import shutil
from pathlib import Path

import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import fsrepro
from fsrepro.datasets import load

DIRECTORY = Path(__file__).parent
X, y = load_breast_cancer(return_X_y=True, as_frame=True)
heart = load("heart")
SHARED = {"cv": 3, "random_state": 0}
ENCODED = make_pipeline(fsrepro.TableEncoder(), GaussianNB())
# The selector, its data, the subset count in its checkpoint, and the final result under 0.1.0.
SEARCHES = {
    "colony": (
        fsrepro.AntColonySelector(ENCODED, costs=heart.costs, max_cost=150, **SHARED),
        (heart.X, heart.y),
        20,
        ([0, 1, 2, 3, 4, 5, 6, 12], 27),
    ),
    "enumeration": (
        fsrepro.ExhaustiveSelector(LinearDiscriminantAnalysis(), **SHARED),
        (X.iloc[:, :13], y),
        3000,
        ([0, 1, 2, 3, 4, 5, 6, 8, 11, 12], 8191),
    ),
    "proof": (
        fsrepro.BestSubsetSelector(GaussianNB(), max_evaluations=400, starts=False, **SHARED),
        (X, y),
        377,
        ([1, 4, 9, 11, 15, 23, 24, 27], 400),
    ),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_checkpoint_resumes_to_released_result(name, tmp_path, monkeypatch):
    selector, data, n_stored, (columns, n_evaluations) = SEARCHES[name]
    scored, score_masks = [], fsrepro.SubsetScorer.__call__
    monkeypatch.setattr(
        fsrepro.SubsetScorer, "__call__", lambda s, m: scored.extend(m) or score_masks(s, m)
    )
    path = shutil.copy(DIRECTORY / f"{name}.npz", tmp_path)
    resumed = clone(selector).set_params(checkpoint=path).fit(*data)
    assert resumed.get_support(indices=True).tolist() == columns
    assert resumed.n_evaluations_ == n_evaluations == n_stored + len(scored)


def test_checkpoint_with_stale_scores_is_discarded(tmp_path, monkeypatch):
    selector, data, *_ = SEARCHES["colony"]
    transform = fsrepro.TableEncoder.transform
    monkeypatch.setattr(fsrepro.TableEncoder, "transform", lambda s, X: transform(s, X) % 7)
    resumed = clone(selector).set_params(checkpoint=shutil.copy(DIRECTORY / "colony.npz", tmp_path))
    assert resumed.fit(*data).history_.equals(clone(selector).fit(*data).history_)


def test_released_examples_run(capsys):
    namespace = runpy.run_path(str(DIRECTORY / "programs.py"))
    assert (
        namespace["result"].interval[0]
        < namespace["result"].score
        < namespace["result"].interval[1]
    )
    assert capsys.readouterr().out.count("] True") == 2
