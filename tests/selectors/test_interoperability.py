"""Third-party frames, targets and models, and estimators with internal cross-validation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import ExtraTreeClassifier

from fsrepro import BestSubsetSelector, TableEncoder, assess

X, y = make_classification(60, 3, n_redundant=0, random_state=0)
TABLE = pd.DataFrame(X, columns=list("abc"))


def test_selector_treats_polars_like_pandas():
    table = TABLE.assign(c=np.where(X[:, 2] > 0, "up", "down"), d=np.arange(60) % 4)
    frame = pl.DataFrame({name: table[name].tolist() for name in table})
    frame = frame.with_columns(pl.col("d").cast(str).cast(pl.Categorical))
    selector = BestSubsetSelector(make_pipeline(TableEncoder(), GaussianNB()), cv=3, keep=["a"])
    expected = assess(selector, table.astype({"d": "category"}), y, cv=3)
    actual = assess(selector, frame, pl.Series(y), cv=3)
    pd.testing.assert_frame_equal(actual.selector.history_, expected.selector.history_)
    pd.testing.assert_frame_equal(actual.folds, expected.folds)
    assert (
        actual.selector.set_output(transform="polars").transform(frame).columns == actual.selected
    )


def test_selector_never_treats_numeric_labels_as_indices():
    table = TABLE.set_axis([1, 2, 3], axis="columns")
    selector = BestSubsetSelector(GaussianNB(), cv=2, keep=[2], max_features=1).fit(table, y)
    assert selector.get_feature_names_out().tolist() == [2]
    pd.testing.assert_frame_equal(
        selector.set_output(transform="pandas").transform(table), table[[2]]
    )
    with pytest.raises(ValueError, match="column 3 where it had 1"):
        selector.transform(table[[3, 1, 2]])
    with pytest.raises(ValueError, match="keep.*column 0"):
        selector.set_params(keep=[0]).fit(table, y)


class GroupLeakageDetector(GaussianNB):
    """A classifier that fails if a group (column 0) occurs in both training and prediction."""

    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return super().fit(X, y)

    def predict_proba(self, X):
        assert self.seen_.isdisjoint(X[:, 0])
        return super().predict_proba(X)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [None, 2, GroupKFold(2)])
@pytest.mark.parametrize(
    "wrap_estimator",
    [
        lambda cv: GridSearchCV(
            GroupLeakageDetector(), {}, cv=cv, scoring="neg_log_loss", error_score="raise"
        ),
        lambda cv: make_pipeline(CalibratedClassifierCV(GroupLeakageDetector(), cv=cv)),
    ],
)
def test_selector_passes_groups_to_nested_splitter(wrap_estimator, cv, routing):
    groups = np.arange(60) % 20
    table, labels = np.c_[groups, X[:, 0]], np.arange(60) // 20 % 2
    selector = BestSubsetSelector(wrap_estimator(cv), cv=2, keep=[0], scoring="accuracy")
    with sklearn.config_context(enable_metadata_routing=routing):
        assert selector.fit(table, labels, groups=groups).proved_


def test_selector_seeds_nested_splitters_and_grids():
    grid = {"model": [ExtraTreeClassifier(max_depth=depth) for depth in (1, 2, 3, 4)]}
    tuned = GridSearchCV(Pipeline([("model", GaussianNB())]), grid, cv=KFold(2, shuffle=True))
    first, second = (BestSubsetSelector(tuned, cv=2, random_state=0).fit(X, y) for _ in range(2))
    pd.testing.assert_frame_equal(first.history_, second.history_)
    assert tuned.cv.random_state is None and grid["model"][0].random_state is None


class MultiColumnClassifier(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] == 1:
            raise ValueError("too few columns")
        return super().fit(X, y)


def test_selector_proves_nothing_if_any_subset_fails():
    with pytest.warns(match="too few columns"):
        selector = BestSubsetSelector(MultiColumnClassifier(), cv=2).fit(X, y)
    assert not selector.proved_ and selector.upper_bound_ == np.inf
    assert "could not be scored on 3" in " ".join(selector.steps_)


class UntaggedNaNEstimator(BaseEstimator):
    """An estimator that accepts any target, and accepts NaN without declaring it in its tags."""

    def fit(self, X, y):
        return self

    def score(self, X, y):
        outcome = y["time"] if y.dtype.names else y
        return abs(np.corrcoef(np.nan_to_num(X).sum(axis=1), outcome)[0, 1])


def test_transform_accepts_nan_if_fit_did():
    X_missing = np.where(np.eye(60, 3, dtype=bool), np.nan, X)
    selector = BestSubsetSelector(UntaggedNaNEstimator(), cv=2).fit(X_missing, y)
    np.testing.assert_array_equal(selector.transform(X_missing), X_missing[:, selector.support_])


def test_selector_supports_survival_target_on_wide_data():
    wide = np.random.default_rng(0).normal(size=(60, 120))
    target = np.rec.fromarrays([y > 0, wide[:, 7]], names="event,time")
    selector = BestSubsetSelector(UntaggedNaNEstimator(), cv=2, max_evaluations=150, random_state=0)
    result = assess(selector, wide, target, cv=2)
    assert result.metric == "the estimator's own score" and 0 < result.score <= 1


def test_scorer_receives_target_index():
    prices = pd.Series(np.arange(60.0), index=np.arange(100, 160))

    def score_cost(model, X, y):
        return -prices[y.index][model.predict(X) != y].mean()

    selector = BestSubsetSelector(GaussianNB(), cv=2, scoring=score_cost, max_features=1)
    assert assess(selector, X, pd.Series(np.arange(60) % 2, prices.index), cv=2).score < 0


def test_choose_one_se_prefers_cheaper_subset():
    table = pd.DataFrame({"sum": X[:, 0] + X[:, 1], "a": X[:, 0], "b": X[:, 1]})
    model = LinearRegression()
    target = table["sum"] + np.random.default_rng(0).normal(size=60)
    assert BestSubsetSelector(model, choose="one_se").fit(table, target).support_.tolist() == [
        1,
        0,
        0,
    ]
    with_costs = BestSubsetSelector(model, choose="one_se", costs=[9, 1, 1]).fit(table, target)
    assert with_costs.support_.tolist() == [0, 1, 1]
