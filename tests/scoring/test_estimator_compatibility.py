"""Dtypes, pipelines and parameters for which a score could differ from the real estimator's."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeClassifier, SGDClassifier
from sklearn.metrics import accuracy_score, get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fsrepro import BestSubsetSelector, SubsetScorer, TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.integers(5, size=(150, 4)), columns=list("abcd")).astype(float)
LABELS = (TABLE["c"] % 2 - TABLE["d"] / 4 + rng.normal(size=150) / 4 > 0).to_numpy() * 1
LAST_THREE = [False, True, True, True]


def assert_equals_cross_validation(estimator, X, y, masks, **options):
    scorer = SubsetScorer(estimator, X, y, cv=3, **options)
    subsets = [X.loc[:, m] if isinstance(X, pd.DataFrame) else X[:, m] for m in np.array(masks)]
    expected = [cross_val_score(estimator, x, y, cv=3, **options) for x in subsets]
    np.testing.assert_allclose(scorer.fold_scores(masks), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("scoring", ["roc_auc", "roc_auc_ovr", "neg_log_loss"])
@pytest.mark.parametrize("model", [GaussianNB(), LinearDiscriminantAnalysis()], ids=str)
def test_scorer_probabilities_saturate_at_input_precision(model, scoring, dtype):
    X, y = load_breast_cancer(return_X_y=True)
    X, y = (X / X.std(axis=0)).astype(dtype), y ^ (np.arange(len(y)) % 40 == 0)
    masks = np.random.default_rng(0).random((4, 30)) < 0.6
    assert_equals_cross_validation(model, X, y, masks, scoring=scoring)


def test_roc_auc_counts_saturated_float32_probabilities_as_ties():
    X = np.random.default_rng(0).normal(size=(90, 1)) + 7 * (y := np.arange(90) % 2)[:, None]
    X[0] = 6.2  # a class-0 test row within the range of class 1
    assert_equals_cross_validation(
        GaussianNB(), X.astype(np.float32), y, [[True]], scoring="roc_auc"
    )


def test_scorer_respects_changed_parameter_default(monkeypatch):
    defaults = NearestCentroid.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "priors", "empirical")
    assert_equals_cross_validation(NearestCentroid(), *load_iris(return_X_y=True), np.eye(4) > 0)


@pytest.mark.parametrize(
    ("model_class", "attribute"),
    [
        (GaussianNB, "var_"),
        (NearestCentroid, "centroids_"),
        (RidgeClassifier, "coef_"),
        (Ridge, "coef_"),
    ],
)
def test_verifier_detects_changed_algorithm(monkeypatch, model_class, attribute):
    def fit(self, X, y, original_fit=model_class.fit):
        getattr(original_fit(self, X, y), attribute)[...] *= 1.01
        return self

    monkeypatch.setattr(model_class, "fit", fit)
    assert "does not give" in SubsetScorer(model_class(), TABLE, LABELS, cv=3).reason


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("strategy", ["most_frequent", "constant"])
def test_imputer_before_encoder_matches_cross_validation(output, strategy):
    measured = (LABELS + np.linspace(0, 1.5, 150) % 0.37 * 4) * np.where(TABLE["a"], 1, np.nan)
    table = TABLE.assign(c=TABLE["c"].astype(int).astype(str), d=measured)
    model = make_pipeline(SimpleImputer(strategy=strategy), TableEncoder(), GaussianNB())
    with config_context(transform_output=output):
        assert_equals_cross_validation(model, table, LABELS, [*(np.eye(4) > 0), LAST_THREE])


def test_fast_path_supports_pandas_output():
    model = make_pipeline(TableEncoder(), StandardScaler(), RidgeClassifier())
    table = TABLE.astype({"c": str, "d": object})
    with config_context(transform_output="pandas"):
        assert SubsetScorer(model, table, LABELS).route == "gram"
        assert_equals_cross_validation(model, table, LABELS, [*(np.eye(4) > 0), LAST_THREE])


@pytest.mark.parametrize(
    ("model", "dtype"),
    [
        (NearestCentroid(), bool),
        (make_pipeline(SimpleImputer(strategy="constant", fill_value=0.5), GaussianNB()), int),
    ],
)
def test_selector_avoids_subsets_that_estimator_rejects(model, dtype):
    table = TABLE.assign(a=(LABELS ^ (TABLE["a"] == 0) & (TABLE["b"] == 0)).astype(dtype))
    with pytest.raises((TypeError, ValueError)):
        model.fit(table[["a"]], LABELS)
    assert np.isnan(SubsetScorer(model, table, LABELS)([True, False, False, False]))
    selector = BestSubsetSelector(model, cv=3).fit(table, LABELS)
    model.fit(table.loc[:, selector.support_], LABELS)


def make_booster(**params):
    return HistGradientBoostingClassifier(max_iter=3, max_depth=2, learning_rate=1, **params)


def make_column_pipeline(columns, step=None, **options):
    transformers = [("chosen", step or OneHotEncoder(), columns)]
    return make_pipeline(
        ColumnTransformer(transformers, sparse_threshold=0, **options), RidgeClassifier()
    )


def make_tree(constraints):
    return DecisionTreeClassifier(monotonic_cst=constraints, random_state=0)


def make_weighted_knn(w):
    return KNeighborsClassifier(metric="minkowski", p=3, metric_params={"w": np.array(w)})


# Each case is an estimator factory, its argument for all columns, and that for the last three.
REMAPPING_CASES = {
    "indices": (lambda c: make_booster(categorical_features=c), [0, 2], [1]),
    "excluded column": (lambda c: make_booster(categorical_features=c), ["a"], None),
    "names": (lambda c: make_booster(categorical_features=c), ["a", "c"], ["c"]),
    "mask": (lambda c: make_booster(categorical_features=c), [True, False, True, False], [1]),
    "monotonic": (make_tree, [0, 0, 0, 1], [0, 0, 1]),
    "monotonic by name": (lambda c: make_booster(monotonic_cst=c), {"a": 1, "d": 1}, {"d": 1}),
    "interactions": (lambda c: make_booster(interaction_cst=c), [[0, 3], [1, 2]], [[2], [0, 1]]),
    "after a scaler": (
        lambda c: make_pipeline(StandardScaler(), make_tree(c)),
        [0, 0, 0, 1],
        [0, 0, 1],
    ),
    "after PCA": (lambda c: make_pipeline(PCA(2), make_tree(c)), [0, 1], [0, 1]),
    "in a grid search": (
        lambda c: GridSearchCV(make_tree(c), {"max_depth": [2]}, cv=2),
        [1] * 4,
        [1] * 3,
    ),
    "bins": (
        lambda c: make_pipeline(KBinsDiscretizer(c), MultinomialNB()),
        [2, 2, 5, 3],
        [2, 5, 3],
    ),
    "smoothing": (lambda c: MultinomialNB(alpha=np.array(c)), [1, 1, 500, 1], [1, 500, 1]),
    "distances": (make_weighted_knn, [1, 0.1, 9, 1], [0.1, 9, 1]),
    "branch by name": (make_column_pipeline, ["a", "c"], ["c"]),
    "branch by index": (lambda c: make_column_pipeline(c, remainder="passthrough"), [0, 2], [1]),
    "branch by slice": (make_column_pipeline, slice(0, 3), slice(0, 2)),
    "inside a branch": (
        lambda c: make_column_pipeline(c, OneHotEncoder(categories=[list(range(5))] * len(c))),
        ["c", "a"],
        ["c"],
    ),
    "branch by callable": (make_column_pipeline, make_column_selector("[ac]"), ["c"]),
}


@pytest.mark.parametrize("case", REMAPPING_CASES)
def test_scorer_remaps_column_parameters(case):
    make_estimator, full_value, subset_value = REMAPPING_CASES[case]
    expected = cross_val_score(make_estimator(subset_value), TABLE.loc[:, LAST_THREE], LABELS, cv=3)
    actual = SubsetScorer(make_estimator(full_value), TABLE, LABELS, cv=3).fold_scores(LAST_THREE)
    np.testing.assert_allclose(actual[0], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (
            make_pipeline(TableEncoder(), make_booster(categorical_features=[0])),
            "categorical_features",
        ),
        (
            GridSearchCV(make_booster(), {"categorical_features": [[0], [1]]}),
            "categorical_features",
        ),
        (make_booster(categorical_features=["unknown"]), "categorical_features"),
        (make_tree([1, 0]), "monotonic_cst"),
        (KNeighborsClassifier(metric="mahalanobis", metric_params={"VI": np.eye(4)}), "VI"),
        (KNeighborsClassifier(metric="precomputed"), "metric"),
    ],
)
def test_scorer_error_names_unmappable_parameter(estimator, name):
    with pytest.raises(ValueError, match=name):
        SubsetScorer(estimator, TABLE, LABELS)


class StubBooster(ClassifierMixin, BaseEstimator):
    """A stub with boosting-style fit parameters, which scores 1 if they match its input."""

    def fit(self, X, y, cat_features, eval_set, sample_weight):
        (X_eval, _), names = eval_set[0], X.columns[cat_features].tolist()
        self.is_consistent_ = names == ["c"] and X_eval.equals(TABLE[X.columns][:40])
        self.is_consistent_ &= np.array_equal(sample_weight, X.index)
        return self

    def score(self, X, y):
        return float(self.is_consistent_)


def test_scorer_subsets_fit_parameters_by_column_and_row():
    params = {"cat_features": [0, 2], "eval_set": [(TABLE[:40], LABELS[:40])]}
    params["sample_weight"] = list(range(150))
    assert SubsetScorer(StubBooster(), TABLE, LABELS, cv=3, fit_params=params)(LAST_THREE) == 1


def test_scorer_remaps_coef_init():
    model, coef_init = SGDClassifier(max_iter=1, random_state=0), np.array([[9.0, 0, 30, -30]])
    scorer = SubsetScorer(model, TABLE, LABELS, cv=3, fit_params={"coef_init": coef_init})
    assert np.isfinite(scorer.fold_scores(LAST_THREE)).all()


def test_scorer_passes_sample_weight_to_fit_and_metric():
    weights = pd.Series(np.where(LABELS, 1.0, 9.0), index=np.arange(150)[::-1])
    params = {"sample_weight": weights}
    scorer = SubsetScorer(GaussianNB(), TABLE, LABELS, cv=3, fit_params=params, score_params=params)
    X, w = TABLE.to_numpy()[:, 1:], weights.to_numpy()
    for (train, test), actual in zip(scorer.folds, scorer.fold_scores(LAST_THREE)[0], strict=True):
        predicted = GaussianNB().fit(X[train], LABELS[train], w[train]).predict(X[test])
        assert actual == pytest.approx(
            accuracy_score(LABELS[test], predicted, sample_weight=w[test])
        )


def test_scorer_passes_target_index_to_metric():
    target = pd.Series(LABELS, index=[f"patient {i}" for i in range(150)])
    row_values = pd.Series(np.arange(150), index=target.index)

    def score_with_index(model, X, y):
        return get_scorer("accuracy")(model, X, y) + row_values[y.index].mean()

    assert_equals_cross_validation(
        GaussianNB(), TABLE, target, [LAST_THREE], scoring=score_with_index
    )


class StubSurvivalModel(BaseEstimator):
    def fit(self, X, y):
        self.model_ = Ridge().fit(X, y["time"], sample_weight=1 + y["event"])
        return self

    def score(self, X, y):
        return self.model_.score(X, y["time"])


def test_scorer_passes_structured_target_to_estimator():
    target = np.rec.fromarrays([LABELS > 0, TABLE["d"] + TABLE["a"]], names=["event", "time"])
    assert_equals_cross_validation(StubSurvivalModel(), TABLE, np.asarray(target), [LAST_THREE])


def test_scorer_passes_groups_to_nested_splitter():
    model = GridSearchCV(RidgeClassifier(), {"alpha": [1, 1e4]}, cv=GroupKFold(2))
    params, folds = {"groups": np.arange(150) // 10}, KFold(3)
    expected = cross_val_score(model, TABLE.loc[:, LAST_THREE], LABELS, cv=folds, params=params)
    scorer = SubsetScorer(model, TABLE, LABELS, cv=folds, fit_params=params)
    np.testing.assert_allclose(scorer.fold_scores(LAST_THREE)[0], expected)
