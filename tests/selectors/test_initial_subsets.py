"""BestSubsetSelector's initial subsets, and the noise margin for selecting another subset."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from fsrepro import BestSubsetSelector, SubsetScorer

INFORMATIVE = (3, 11, 20, 28, 37)


def make_data(seed=0, n_rows=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 40))
    return X, X[:, INFORMATIVE].sum(axis=1) + rng.normal(size=n_rows) > 0


@pytest.mark.parametrize(
    "model", [RidgeClassifier(), GaussianNB(), DecisionTreeClassifier(max_depth=4)]
)
def test_initial_subsets_give_good_front_at_every_size(model):
    X, y = make_data()
    selector = BestSubsetSelector(model, cv=3, max_evaluations=150, random_state=0).fit(X, y)
    front = selector.front_.set_index("size")["score"]
    reference_scores = SubsetScorer(model, X, y, cv=3)(
        [np.isin(range(40), INFORMATIVE[:k]) for k in range(1, 6)]
    )
    assert front.index.tolist() == list(range(1, 41))
    assert (front[:5] > reference_scores - 0.04).all()


def test_final_choice_ignores_gain_within_noise_margin():
    X, y = make_data()
    settings = {"cv": 5, "max_evaluations": 3000, "random_state": 0}
    selector = BestSubsetSelector(RidgeClassifier(), **settings).fit(X, y)
    without_starts = BestSubsetSelector(RidgeClassifier(), starts=False, **settings).fit(X, y)
    assert selector.search_score_ < selector.front_["score"].max() and "noise" in " ".join(
        selector.steps_
    )
    assert without_starts.search_score_ == pytest.approx(without_starts.front_["score"].max())
    assert (
        selector.support_[list(INFORMATIVE)].all()
        and selector.support_.sum() < without_starts.support_.sum()
    )


def test_final_choice_accepts_gain_above_noise_margin():
    X = np.random.default_rng(0).normal(size=(200, 14))
    selector = BestSubsetSelector(KNeighborsClassifier(), cv=3, max_features=3, random_state=0)
    selector = selector.set_params(max_evaluations=400).fit(X, X[:, 2] * X[:, 9] > 0)
    assert not selector.proved_ and selector.get_support(indices=True).tolist() == [2, 9]


def test_initial_subsets_from_importances_find_interaction():
    X = np.random.default_rng(0).normal(size=(600, 12))
    selector = BestSubsetSelector(DecisionTreeClassifier(), cv=2, min_features=2, max_features=2)
    selector = selector.set_params(max_evaluations=3, random_state=0).fit(X, X[:, 2] * X[:, 9] > 0)
    assert selector.get_support(indices=True).tolist() == [2, 9]


def test_initial_subsets_support_sparse_and_datetime_input():
    X, y = make_data()
    selector = BestSubsetSelector(DecisionTreeClassifier(max_depth=3), cv=2, max_evaluations=4)
    assert set(selector.fit(sparse.csr_array(X), y).get_support(indices=True)) & set(INFORMATIVE)

    class DatetimeGaussianNB(GaussianNB):
        def fit(self, X, y):
            return super().fit(X.astype("int64"), y)

        def predict(self, X):
            return super().predict(X.astype("int64"))

    table = (
        pd.DataFrame(X * 9).add_prefix("x").assign(day=pd.to_datetime(y * 9 + X[:, 0], unit="D"))
    )
    selector.set_params(estimator=DatetimeGaussianNB()).fit(table, y)
    assert "day" in selector.get_feature_names_out()


@pytest.mark.parametrize("effect", [lambda x: np.abs(x) > 0.674, lambda x: np.sin(3 * x) > 0])
def test_screening_detects_nonlinear_effects(effect):
    X = np.random.default_rng(0).normal(size=(300, 300))
    selector = BestSubsetSelector(GaussianNB(), cv=3, random_state=0).fit(X, effect(X[:, 77]))
    assert selector.screened_[77] and selector.screened_.sum() < 10
