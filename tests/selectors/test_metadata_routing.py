"""`sample_weight` is requested automatically, as by scikit-learn's own estimators."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fsrepro import (
    CHATClassifier,
    ExhaustiveSelector,
    LMNetworkClassifier,
    SubsetClassifier,
    SubsetRegressor,
)

X, y = make_classification(80, 4, flip_y=0.3, random_state=0)
METADATA = {"sample_weight": np.arange(80) % 3 + 1, "groups": np.arange(80) // 2}


@pytest.fixture(autouse=True)
def enable_routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(
    "model",
    [
        SubsetClassifier(cv=2),
        SubsetRegressor(cv=2),
        CHATClassifier(),
        LMNetworkClassifier(2, 2, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_routed_scores_equal_explicit_weighted_fits(model):
    expected = []
    for train, test in GroupKFold(2).split(X, y, METADATA["groups"]):
        params = {k: v[train] for k, v in METADATA.items() if has_fit_parameter(model, k)}
        fitted = clone(model).fit(X[train], y[train], **params)
        expected.append(fitted.score(X[test], y[test], METADATA["sample_weight"][test]))
    scores = cross_validate(model, X, y, cv=GroupKFold(2), params=METADATA)["test_score"]
    search = GridSearchCV(make_pipeline(model), {}, cv=GroupKFold(2)).fit(X, y, **METADATA)
    assert scores == pytest.approx(expected)
    assert search.best_score_ == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    "model", [LogisticRegression(), SubsetClassifier(cv=2, random_state=0), CHATClassifier()]
)
def test_selector_routes_weights_as_cross_validate_does(model):
    selector = ExhaustiveSelector(model, cv=GroupKFold(2), min_features=4)
    make_pipeline(selector, LogisticRegression()).fit(X, y, **METADATA)
    scores = cross_validate(model, X, y, cv=GroupKFold(2), params=METADATA)["test_score"]
    assert selector.search_score_ == pytest.approx(scores.mean())


def test_auto_request_follows_sklearn_config():
    with (
        config_context(enable_metadata_auto_requests=False),
        pytest.raises(UnsetMetadataPassedError),
    ):
        make_pipeline(SubsetClassifier()).fit(X, y, **METADATA)
