import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import accuracy_score, f1_score, get_scorer, make_scorer
from sklearn.model_selection import LeaveOneOut, RepeatedKFold, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from fsrepro import (
    AntColonySelector,
    BestSubsetSelector,
    ExhaustiveSelector,
    GeneticSelector,
    SubsetScorer,
)
from fsrepro.subsets import budget

X, y = make_classification(40, 6, n_informative=3, random_state=0)
TABLE = pd.DataFrame(X, columns=list("abcdef"))
parametrize_selectors = pytest.mark.parametrize(
    "selector_class", [BestSubsetSelector, ExhaustiveSelector, GeneticSelector, AntColonySelector]
)


def fail_if_called(*_):
    pytest.fail("the scorer was called")


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        (X.tolist(), y.tolist()),
        (np.asfortranarray(X), y > 0),
        (np.broadcast_to(X, X.shape), pd.Series(y, dtype=object)),
        (X.astype(object), pd.Series(y > 0, dtype=object)),
        (TABLE.astype("Float64"), pd.Series(y > 0, dtype="boolean")),
        (TABLE, pd.Series(np.array(["no", "yes"])[y], dtype="category")),
    ],
)
def test_selector_scores_are_invariant_to_container_and_dtype(table, labels):
    expected = ExhaustiveSelector(GaussianNB(), cv=3).fit(X, y)
    actual = ExhaustiveSelector(GaussianNB(), cv=3).fit(table, labels)
    np.testing.assert_array_equal(actual.history_["score"], expected.history_["score"])


@pytest.mark.parametrize(
    "cv",
    [LeaveOneOut(), ShuffleSplit(4, random_state=0), RepeatedKFold(n_repeats=2, random_state=0)],
)
def test_selector_supports_single_row_and_overlapping_test_folds(cv):
    selector = BestSubsetSelector(GaussianNB(), cv=cv).fit(X, y)
    expected = cross_val_score(GaussianNB(), selector.transform(X), y, cv=cv).mean()
    assert selector.search_score_ == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("scoring", "route"),
    [
        (make_scorer(accuracy_score), "gram"),
        (make_scorer(f1_score), "gram"),
        (make_scorer(f1_score, average="macro"), "gram"),
        (get_scorer("roc_auc"), "gram"),
        (get_scorer("neg_log_loss"), "gram"),
        (make_scorer(f1_score, pos_label=0), "refit"),
        (make_scorer(f1_score, average="macro", labels=np.array([0, 1])), "refit"),
        (make_scorer(accuracy_score, greater_is_better=False), "refit"),
    ],
)
def test_scorer_uses_fast_path_only_for_default_metric_options(scoring, route):
    model = LinearDiscriminantAnalysis()
    scorer = SubsetScorer(model, X, y, cv=3, scoring=scoring)
    expected = cross_val_score(model, X, y, cv=3, scoring=scoring).mean()
    assert scorer.route == route
    assert scorer(np.ones(6, bool))[0] == pytest.approx(expected, abs=1e-9)


@parametrize_selectors
def test_selector_allows_keeping_all_features(selector_class):
    selector = selector_class(GaussianNB(), cv=3, keep=range(6)).fit(X, y)
    assert selector.support_.all() and selector.n_evaluations_ == 1


@parametrize_selectors
def test_selector_restores_previous_fit_after_failure(selector_class):
    selector = selector_class(GaussianNB(), cv=2, max_evaluations=5).fit(TABLE, y)
    before = vars(selector.set_params(scoring=lambda *_: -np.inf)).copy()
    with pytest.raises(ValueError, match="-inf"):
        selector.fit(X[:, :3], y)
    assert vars(selector).keys() == before.keys()
    assert all(vars(selector)[name] is value for name, value in before.items())
    selector.set_params(scoring=None).fit(X[:, :3], y)
    assert len(selector.support_) == 3 and not hasattr(selector, "feature_names_in_")


def test_selector_rejects_invalid_input_before_search(tmp_path):
    (tmp_path / "file").touch()
    for settings, message in [
        ({"checkpoint": tmp_path}, "checkpoint.*directory"),
        ({"checkpoint": tmp_path / "file" / "search.npz"}, "checkpoint.*search.npz"),
        ({"feature_groups": ["a", "b"]}, r"feature_groups.*\['a', 'b'\]\."),
        ({"segments": [(1, 2)]}, r"segments.*\(1, 2\)"),
        ({"segments": [(1, 2.5, {})]}, "last size.*2.5"),
    ]:
        with pytest.raises(ValueError, match=message):
            AntColonySelector(GaussianNB(), scoring=fail_if_called, **settings).fit(TABLE, y)
    with pytest.raises(TypeError, match="string names"):
        AntColonySelector(GaussianNB(), scoring=fail_if_called).fit(
            TABLE.rename(columns={"a": 0}), y
        )


def test_selector_writes_no_checkpoint_without_scores(tmp_path):
    selector = GeneticSelector(GaussianNB(priors=[1.0]), checkpoint=tmp_path / "c", cv=2)
    with pytest.raises(ValueError, match="priors"):
        selector.set_params(scoring="recall").fit(X, y)
    assert selector.set_params(estimator__priors=None, max_evaluations=2).fit(X, y).support_.any()


def test_max_time_stops_search_of_cached_subsets(monkeypatch):
    monkeypatch.setattr(
        budget, "monotonic", itertools.chain([0] * 50, itertools.repeat(1e99)).__next__
    )
    selector = AntColonySelector(GaussianNB(), n_generations=500, max_time=60).fit(X[:, :1], y)
    assert selector.stop_reason_ == "max_time"


@pytest.mark.parametrize("selector_class", [BestSubsetSelector, ExhaustiveSelector])
def test_selector_enumerates_wide_data_under_low_max_cost(selector_class):
    wide = np.random.default_rng(0).normal(size=(40, 80))
    selector = selector_class(
        GaussianNB(), cv=3, costs=[1] * 8 + [10] * 72, max_cost=10, scoring="f1"
    )
    assert selector.fit(wide, y).n_evaluations_ == 255 + 72
    assert getattr(selector, "proved_", True)


def test_scorer_refits_on_sparse_dataframe():
    table, model = TABLE.astype(pd.SparseDtype(float, 0)), KNeighborsClassifier()
    scorer = SubsetScorer(model, table, y, cv=3)
    assert scorer.route == "refit" and "sparse" in scorer.reason
    assert scorer(np.ones(6, bool))[0] == pytest.approx(cross_val_score(model, X, y, cv=3).mean())
