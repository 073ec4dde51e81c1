"""Check all four selectors for defects that occur in other wrapper selection libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from fsrepro import AntColonySelector, BestSubsetSelector, ExhaustiveSelector, GeneticSelector
from fsrepro.selectors import SearchCutShort

X, y = make_classification(60, 5, n_informative=3, random_state=0)
TABLE = pd.DataFrame(X, columns=list("abcde"))


@pytest.fixture(params=[AntColonySelector, GeneticSelector, ExhaustiveSelector, BestSubsetSelector])
def make_selector(request):
    def build_selector(estimator=None, **settings):
        defaults = {"cv": 3, "random_state": 0}
        if request.param is AntColonySelector:
            defaults |= {"n_ants": 12, "q0": 0.0, "kappa": 0.05}
        return request.param(
            GaussianNB() if estimator is None else estimator, **defaults | settings
        )

    return build_selector


def score_constant(estimator, X, y):
    return 0.5


def test_selector_never_scores_empty_subset(make_selector):
    assert make_selector().fit(X[:, :2], y).history_["size"].min() == 1


def test_selector_respects_max_features_on_wide_data(make_selector):
    wide = np.random.default_rng(0).normal(size=(60, 200))
    selector = make_selector(max_features=3, max_evaluations=500).fit(wide, y)
    assert selector.history_["size"].max() <= 3
    assert selector.n_evaluations_ <= 500


def test_selector_scores_only_allowed_subsets(make_selector):
    costs = {"a": 1, "b": 2, "c": 0.1, "d": 0.2, "e": 4}
    settings = {"keep": "a", "feature_groups": [["c", 3]], "costs": costs, "max_cost": 5.3}
    history = make_selector(min_features=2, **settings).fit(TABLE, y).history_
    assert {"".join(names) for names in history["features"]} == {"ab", "ae", "acd", "abcd", "acde"}
    assert sorted(history["cost"]) == [1.3, 3, 3.3, 5, 5.3]


def test_selector_supports_fixed_size_and_keeping_all_features(make_selector):
    assert set(make_selector(min_features=3, max_features=3).fit(X, y).history_["size"]) == {3}
    assert make_selector(keep=range(5)).fit(X, y).support_.all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_features": 4, "max_features": 3}, "min_features=4.*max_features=3"),
        ({"min_features": 6}, "min_features=6.* 5 "),
        ({"keep": ["a", "b"], "max_features": 1}, "keep.* 2 .*max_features=1"),
        ({"keep": ["a"], "costs": [5, 1, 1, 1, 1], "max_cost": 4}, "max_cost=4 "),
        ({"feature_groups": [range(5)], "max_features": 4}, "feature_groups"),
        ({"feature_groups": [["a", "b"], ["b"]]}, "feature_groups.*'b'.* 2 "),
        ({"keep": ["aa"]}, "keep.*'aa'.*'a'"),
        ({"keep": [5]}, "keep.*5 columns"),
        ({"costs": {"a": 1}}, r"costs.*\['b', 'c', 'd', 'e'\]"),
        ({"costs": [1, 1, -1, 1, 1]}, "costs.*'c'.*-1"),
        ({"max_cost": 3}, "max_cost=3.*costs=None"),
        ({"choose": "worst"}, "choose"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"scoring": "acuracy"}, "acuracy"),
    ],
)
def test_selector_error_names_invalid_constraint(make_selector, settings, message):
    with pytest.raises(ValueError, match=message):
        make_selector(**settings).fit(TABLE, y)


def test_selector_can_select_all_features(make_selector):
    xor_inputs = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (9, 1))
    assert (
        make_selector(DecisionTreeClassifier())
        .fit(xor_inputs, xor_inputs.sum(axis=1) % 2)
        .support_.all()
    )


def test_selector_breaks_ties_by_cost_then_size_then_index(make_selector):
    def select_indices(data, **settings):
        return make_selector(**settings).fit(data, y).get_support(indices=True).tolist()

    assert select_indices(X[:, :3], scoring=score_constant) == [0]
    assert select_indices(X[:, :3], scoring=score_constant, costs=[3, 2, 2]) == [1]
    assert select_indices(X[:, :3], scoring=score_constant, costs=[0, 0, 0]) == [0]
    assert select_indices(np.column_stack([y + X[:, 0] / 99] * 3)) == [0]


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
def test_selector_supports_negative_and_perfect_scores(make_selector, scoring):
    data = np.column_stack([X[:, :3], y + X[:, 3] / 12])
    selector = make_selector(scoring=scoring)
    if isinstance(selector, GeneticSelector):
        selector.set_params(selection="roulette")
    best = ExhaustiveSelector(GaussianNB(), cv=3, scoring=scoring).fit(data, y)
    assert selector.fit(data, y).search_score_ == best.search_score_
    assert (getattr(selector, "pheromone_", np.ones(1)) > 0).all()


def test_selector_is_independent_of_global_random_state(make_selector):
    histories = []
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        selector = make_selector(ExtraTreeClassifier(), cv=KFold(3, shuffle=True)).fit(X[:, :4], y)
        assert np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
        histories.append(selector.history_)
    pd.testing.assert_frame_equal(*histories)
    scores = dict(zip(histories[0]["features"], histories[0]["score"], strict=True))
    assert scores[tuple(selector.get_support(indices=True))] == selector.search_score_


def test_selector_accepts_generator_of_folds(make_selector):
    selector = make_selector(cv=KFold(4).split(X)).fit(X, y)
    expected = cross_val_score(GaussianNB(), X[:, selector.support_], y, cv=KFold(4)).mean()
    assert selector.search_score_ == pytest.approx(expected, abs=1e-12)


class LeakageDetector(ClassifierMixin, BaseEstimator):
    """A classifier that scores 0 if a test value occurred in training, and 1 otherwise."""

    def fit(self, X, y):
        self.seen_ = np.unique(X)
        return self

    def score(self, X, y):
        return float(not np.isin(X, self.seen_).any())


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_selector_keeps_groups_on_one_side_of_splits(make_selector, cv):
    groups = np.arange(60) % 12
    data = np.column_stack([groups, groups])
    assert (
        make_selector(LeakageDetector(), cv=cv).fit(data, y, groups).history_["score"] == 1
    ).all()
    with pytest.raises(ValueError, match="both sides"), pytest.warns(UserWarning, match="groups"):
        make_selector(cv=KFold(3)).fit(data, y, groups)


def test_selector_accepts_nan_only_with_imputer(make_selector):
    incomplete_table = TABLE.assign(c=TABLE["c"].where(TABLE.index % 7 > 0))
    model = make_pipeline(SimpleImputer(), GaussianNB())
    selector = make_selector(model, keep=["c"]).fit(incomplete_table, y)
    expected = cross_val_score(model, selector.transform(incomplete_table), y, cv=3).mean()
    assert selector.search_score_ == pytest.approx(expected, abs=1e-12)
    with pytest.raises(ValueError, match=r"NaN or infinity in column\(s\) 'c'"):
        make_selector().fit(incomplete_table, y)


def test_selector_passes_text_columns_in_dataframe(make_selector):
    table = TABLE[["a"]].assign(ward=np.where(y, "east", "west"))
    text = make_column_selector(dtype_exclude="number")
    encode = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    selector = make_selector(make_pipeline(encode, LogisticRegression())).set_output(
        transform="pandas"
    )
    pd.testing.assert_frame_equal(selector.fit_transform(table, y), table[["ward"]])
    # The error keeps the estimator's type, which depends on scikit-learn's and pandas' versions.
    with pytest.raises((ValueError, TypeError)) as estimator_error:
        GaussianNB().fit(table, y)
    with pytest.raises(estimator_error.type, match=r"text or categories in column\(s\) 'ward'"):
        make_selector().fit(table, y)


class FailingClassifier(GaussianNB):
    def fit(self, X, y):
        raise RuntimeError("fit failed")


def test_selector_propagates_estimator_error_and_never_selects_nan(make_selector):
    with pytest.raises(RuntimeError, match="fit failed"):
        make_selector(FailingClassifier()).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        make_selector(scoring=lambda *_: np.nan).fit(X[:, :2], y)
    only_pairs = make_selector(scoring=lambda _, X, y: -5.0 if X.shape[1] == 2 else np.nan)
    assert only_pairs.fit(X[:, :3], y).support_.sum() == 2


def test_selector_supports_lambda_scorer_in_parallel(make_selector):
    scoring = lambda model, X, y: model.predict_proba(X)[np.arange(len(y)), y].mean()  # noqa: E731
    serial, parallel = (make_selector(scoring=scoring, n_jobs=n).fit(X[:, :4], y) for n in (1, 2))
    pd.testing.assert_frame_equal(serial.history_, parallel.history_)


def test_selector_supports_pickling_and_nesting(make_selector):
    inner = make_pipeline(ExhaustiveSelector(GaussianNB(), cv=2), GaussianNB())
    selector = make_selector(inner, cv=2).fit(TABLE[["a", "b"]], y)
    copy = pickle.loads(pickle.dumps(selector))
    np.testing.assert_array_equal(*(s.transform(TABLE[["a", "b"]]) for s in (selector, copy)))
    pd.testing.assert_frame_equal(copy.history_, selector.history_)


def test_selector_supports_regression_on_sparse_input(make_selector):
    data, target, weights = make_regression(
        50, 4, n_informative=2, noise=1, coef=True, random_state=0
    )
    selector = make_selector(LinearRegression(), scoring="neg_mean_squared_error", choose="one_se")
    assert selector.fit(sparse.csr_array(data), target).support_.tolist() == (weights > 0).tolist()


def test_selector_routes_metadata_inside_grid_search(make_selector):
    groups, weights = np.arange(60) % 12, np.where(np.arange(60) % 3, 1.0, 20.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            GaussianNB().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        )
        selector = make_selector(model, cv=GroupKFold(2))
        selector.fit(X[:, :2], y, groups=groups, sample_weight=weights)
        params = {"groups": groups, "sample_weight": weights}
        columns = X[:, :2][:, selector.support_]
        expected = cross_val_score(model, columns, y, cv=GroupKFold(2), params=params).mean()
        assert selector.search_score_ == pytest.approx(expected, abs=1e-12)

        pipeline = make_pipeline(make_selector(cv=GroupKFold(2)), GaussianNB())
        grid = {f"{pipeline.steps[0][0]}__max_features": [1, 2]}
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(2), error_score="raise")
        assert search.fit(X, y, groups=groups).best_estimator_[0].support_.sum() <= 2


def test_selector_keeps_best_subset_on_keyboard_interrupt(make_selector):
    calls = []

    def score_until_interrupt(model, X, y):
        if len(calls) > 12:
            raise KeyboardInterrupt
        calls.append(None)
        return model.score(X, y)

    with pytest.warns(SearchCutShort):
        selector = make_selector(scoring=score_until_interrupt).fit(X, y)
    assert selector.stop_reason_ == "interrupted"
    assert selector.search_score_ == selector.history_["score"].max()


def test_choose_one_se_selects_smallest_subset_within_standard_error(make_selector):
    best, one_se = (make_selector(choose=choose).fit(X, y) for choose in ("best", "one_se"))
    fold_scores = cross_val_score(GaussianNB(), X[:, best.support_], y, cv=3)
    candidates = best.history_.query(
        f"score >= {fold_scores.mean() - fold_scores.std(ddof=1) / 3**0.5}"
    )
    assert one_se.support_.sum() == candidates["size"].min()


def test_selector_shows_progress_only_if_verbose(make_selector, capsys):
    make_selector().fit(X, y)
    assert not capsys.readouterr().err
    make_selector(verbose=True).fit(X, y)
    assert "search score" in capsys.readouterr().err


def test_exhaustive_selector_rejects_too_many_subsets():
    wide = np.random.default_rng(0).normal(size=(60, 76))
    with pytest.raises(ValueError, match=f"{2**76 - 1:,} subsets.*BestSubsetSelector"):
        ExhaustiveSelector(GaussianNB()).fit(wide, y)
    with pytest.raises(ValueError, match="BestSubsetSelector"):
        ExhaustiveSelector(DecisionTreeClassifier()).fit(wide[:, :21], y)
