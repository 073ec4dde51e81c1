import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fsrepro import BestSubsetSelector, ExhaustiveSelector, GeneticSelector, assess
from fsrepro.assessment import AssessmentInterrupted

SELECTOR = BestSubsetSelector(GaussianNB(), cv=3)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3 == 0
    X = pd.DataFrame(rng.normal(size=(90, 4)), columns=["<b>$x^$</b>", "b", "c", "d"])
    return X + np.outer(y, [2, 1, 0, 0]), y.astype(int)


def test_assess_matches_cross_validate_of_pipeline(data):
    cv = StratifiedKFold(4, shuffle=True, random_state=1)
    result = assess(SELECTOR, *data, cv=cv)
    metrics = ["accuracy", "recall", "roc_auc", "balanced_accuracy"]
    nested = cross_validate(make_pipeline(SELECTOR, GaussianNB()), *data, cv=cv, scoring=metrics)
    all_feature_scores = cross_validate(GaussianNB(), *data, cv=cv)["test_score"]
    np.testing.assert_allclose(result.folds["score"], nested["test_accuracy"])
    assert result.sensitivity.value == pytest.approx(nested["test_recall"].mean())
    assert result.auroc.value == pytest.approx(nested["test_roc_auc"].mean())
    assert (result.sensitivity.value + result.specificity.value) / 2 == pytest.approx(
        nested["test_balanced_accuracy"].mean()
    )
    assert result.difference.value == pytest.approx(result.score - all_feature_scores.mean())
    assert result.selected == list(clone(SELECTOR).fit(*data).get_feature_names_out())


def test_assess_scores_noise_at_chance_level_despite_search_optimism():
    X, y = np.random.default_rng(0).normal(size=(100, 30)), np.arange(100) % 2
    result = assess(GeneticSelector(GaussianNB(), cv=5, max_evaluations=500), X, y)
    assert result.interval[0] < 0.5 < result.interval[1]
    assert result.selector.search_score_ > result.score + 0.1
    assert result.optimism.low > 0


def test_assess_keeps_groups_disjoint_in_inner_and_outer_folds():
    class GroupRecordingClassifier(DummyClassifier):
        def fit(self, X, y):
            self.training_groups_ = set(X[:, 0])
            return super().fit(X, y)

    def score_group_disjointness(model, X, y):
        return float(model.training_groups_.isdisjoint(X[:, 0]))

    groups = np.tile(np.arange(20), 3)
    X, y = np.c_[groups, np.arange(60)], groups % 2
    selector = BestSubsetSelector(
        GroupRecordingClassifier(), cv=3, scoring=score_group_disjointness, keep=[0]
    )
    for cv in (3, GroupKFold(3)):
        folds = assess(selector, X, y, cv=cv, groups=groups).folds
        assert (folds[["score", "search_score", "all_features"]] == 1).all(axis=None)
    assert assess(selector, X, y, cv=3).score < 1
    with pytest.raises(ValueError, match="both sides"), pytest.warns(match="ignored by KFold"):
        assess(selector, X, y, cv=KFold(3), groups=groups)


def test_assess_reports_zero_sensitivity_for_majority_classifier():
    X, y = np.arange(100.0)[:, None], np.where(np.arange(100) < 4, "ill", "well")
    result = assess(BestSubsetSelector(DummyClassifier(), cv=2), X, y)
    assert (len(result.folds), result.positive) == (4, "ill")
    assert (result.score, result.sensitivity.value, result.specificity.value) == (0.96, 0, 1)


def test_assess_positive_swaps_sensitivity_and_specificity(data):
    default, swapped = (assess(SELECTOR, *data, cv=3, positive=label) for label in (None, 0))
    assert default.sensitivity == swapped.specificity
    assert default.auroc == pytest.approx(swapped.auroc)


def test_assess_regression_uses_r2_and_omits_sensitivity(data):
    X = data[0].to_numpy()
    result = assess(BestSubsetSelector(Ridge(), cv=2, max_features=1), X, 3 * X[:, 2], cv=3)
    assert (result.selected, result.metric, result.sensitivity) == ([2], "r2", None)
    assert result.score > 0.99 and result.stability == 1


def test_assess_result_depends_on_random_state_and_not_n_jobs(data):
    selector = GeneticSelector(GaussianNB(), cv=KFold(3, shuffle=True), max_evaluations=5)
    first, other = (assess(selector, *data, cv=4, random_state=seed) for seed in (0, 1))
    with parallel_config("threading"):
        pd.testing.assert_frame_equal(first.folds, assess(selector, *data, cv=4, n_jobs=2).folds)
    assert not first.folds.equals(other.folds)


def test_assess_raises_on_interrupt_and_resumes_from_checkpoint(data, tmp_path, monkeypatch):
    fit_calls, fit = [], DummyClassifier.fit

    def fit_with_interrupt(self, *args):
        fit_calls.append(1)
        if len(fit_calls) == interrupt_call:
            raise KeyboardInterrupt
        return fit(self, *args)

    monkeypatch.setattr(DummyClassifier, "fit", fit_with_interrupt)
    selector = BestSubsetSelector(DummyClassifier(strategy="stratified"), cv=2)
    interrupt_call = None
    expected, fit_count = assess(selector, *data, cv=3), len(fit_calls)

    selector.set_params(checkpoint=tmp_path / "search.npz")
    fit_calls.clear()
    interrupt_call = fit_count * 2 // 3
    with pytest.raises(AssessmentInterrupted) as caught, pytest.warns(match="cut short"):
        assess(selector, *data, cv=3)
    assert list(caught.value.selector.get_feature_names_out()) == expected.selected
    pd.testing.assert_frame_equal(assess(selector, *data, cv=3).folds, expected.folds)
    assert len(fit_calls) < fit_count * 1.25
    assert len(list(tmp_path.iterdir())) == 4


def test_assess_resolves_relative_checkpoint_in_caller_directory(tmp_path, monkeypatch):
    selector = ExhaustiveSelector(GaussianNB(), checkpoint="c.npz")
    for name in ("first", "second"):  # The second call reuses the workers of the first.
        (directory := tmp_path / name).mkdir()
        monkeypatch.chdir(directory)
        assess(selector, *load_iris(return_X_y=True), cv=2, n_jobs=2)
        file_names = {path.name for path in directory.iterdir()}
        assert file_names == {"c.npz", "c.fold1.npz", "c.fold2.npz"}


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({}, {"cv": 31}, "class '1' .* 30 rows"),
        ({}, {"cv": 1}, "cv .* got 1"),
        ({}, {"positive": "yes"}, r"\[1, 0\].*'yes'"),
        ({}, {"groups": [None] + [1] * 89}, "groups has missing"),
        ({}, {"cv": [([0, 1, 2], [2, 3])] * 2}, "row on both sides"),
        ({"cv": [([0, 1], [2, 3])]}, {}, r"selector\.cv"),
        ({"scoring": "balanced_accuracy"}, {"cv": LeaveOneOut()}, "test rows .* balanced_accuracy"),
    ],
)
def test_assess_rejects_invalid_arguments(data, settings, options, message):
    with pytest.raises(ValueError, match=message):
        assess(clone(SELECTOR).set_params(**settings), *data, **options)


def test_assessment_escapes_feature_names_in_html_and_plots(data):
    result = assess(clone(SELECTOR).set_params(costs=[5, 1, 1, 1]), *data, cv=3)
    assert "&lt;b&gt;$x^$&lt;/b&gt;" in result._repr_html_()
    assert f"{result.score:.3f}" in repr(result)

    bars = result.plot_frequencies()
    bars.draw_without_rendering()  # Raises if the name is parsed as mathtext.
    assert [bar.get_width() for bar in bars.axes[0].patches] == result.frequencies.tolist()
    steps, star = result.plot_front().axes[0].lines
    assert (np.diff(steps.get_xydata(), axis=0) > 0).all()
    assert star.get_ydata() == [result.selector.search_score_]
    (curve,) = result.plot_convergence().axes[0].lines
    assert curve.get_ydata()[-1] == result.selector.search_score_
