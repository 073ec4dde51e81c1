"""A metric is identified and treated identically as a name, a scorer or a callable."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fsrepro import BestSubsetSelector, assess

X, y = make_classification(45, 3, n_redundant=0, weights=[0.6], flip_y=0.2, random_state=0)


def run_assessment(scoring, model=None, cv=None, data=(X, y), inner=2):
    selector = BestSubsetSelector(model or GaussianNB(), scoring=scoring, cv=inner, max_features=1)
    return assess(selector, *data, cv=cv)


@pytest.mark.parametrize("cv", [3, LeaveOneOut()])
def test_assess_treats_f1_name_scorer_and_callable_identically(cv):
    def compute_f1(model, X, y):
        return metrics.f1_score(y, model.predict(X))

    forms = ["f1", metrics.make_scorer(metrics.f1_score), metrics.get_scorer("f1"), compute_f1]
    named, *others = (run_assessment(form, cv=cv) for form in forms)
    assert named.score == pytest.approx(metrics.f1_score(y, named.predictions["prediction"]))
    assert [other.metric for other in others] == ["f1", "f1", "compute_f1"]
    for other in others:
        assert (other.score, *other.interval) == pytest.approx((named.score, *named.interval))


@pytest.mark.parametrize(
    "scoring",
    [
        "balanced_accuracy",
        metrics.make_scorer(metrics.balanced_accuracy_score),
        metrics.make_scorer(metrics.recall_score, pos_label=0),
        lambda model, X, y: metrics.balanced_accuracy_score(y, model.predict(X)),
    ],
)
def test_assess_rejects_single_row_folds_for_per_class_metric(scoring):
    with pytest.raises(ValueError, match="test rows .* no class"):
        run_assessment(scoring, cv=LeaveOneOut())


@pytest.mark.parametrize("scoring", ["f1", metrics.make_scorer(metrics.f1_score)])
def test_selector_rejects_folds_on_which_metric_is_undefined(scoring):
    with pytest.raises(ValueError, match="single class, on which f1"):
        BestSubsetSelector(GaussianNB(), scoring=scoring, cv=LeaveOneOut()).fit(X, y)


@pytest.mark.parametrize(
    "options",
    [{"scoring": "neg_log_loss"}, {"scoring": ["f1", "neg_log_loss"], "refit": "neg_log_loss"}],
)
def test_assess_uses_scoring_of_grid_search(options):
    tuned = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=2, **options)
    result = run_assessment(None, make_pipeline(tuned), cv=3)
    assert result.metric == "neg_log_loss"
    assert result.interval[0] < result.score < result.interval[1] <= 0


class RankScoredRidge(Ridge):
    def score(self, X, y):
        return float(np.mean(np.sign(np.diff(self.predict(X))) == np.sign(np.diff(y))))


class CustomR2Ridge(Ridge):
    def score(self, X, y):
        return 1 - np.sum((y - self.predict(X)) ** 2) / np.sum((y - np.mean(y)) ** 2)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (RankScoredRidge(), "the estimator's own score"),
        (CustomR2Ridge(), "r2"),
        (TransformedTargetRegressor(Ridge()), "r2"),
    ],
)
def test_assess_labels_estimator_score_r2_only_if_equal(model, name):
    result = run_assessment(
        None, model, cv=3, data=make_regression(40, 2, noise=30, random_state=0)
    )
    assert result.metric == name and name in repr(result)


def test_assess_takes_positive_class_from_scorer():
    labels = np.array(["common", "rare"])[y]
    scoring = metrics.make_scorer(metrics.recall_score, pos_label="common")
    result = run_assessment(scoring, cv=3, data=(X, labels))
    assert result.positive == "common" and result.metric == "recall(pos_label='common')"
    assert (result.score, *result.interval) == pytest.approx(result.sensitivity)
