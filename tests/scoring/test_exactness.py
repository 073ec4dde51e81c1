"""Compare every fast path with cross_validate on data with ties and large rounding errors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from fsrepro import CHATClassifier, SubsetScorer, TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

CLASSIFIERS = {
    "chat": lambda rng: CHATClassifier(),
    "centroid": lambda rng: NearestCentroid(),
    "bayes": lambda rng: GaussianNB(var_smoothing=rng.choice([1e-9, 1e-9, 1e-2])),
    "lda": lambda rng: LinearDiscriminantAnalysis(),
    "ridge": lambda rng: RidgeClassifier(
        rng.choice([1, 30]), class_weight=rng.choice([None, "balanced"])
    ),
    "knn": lambda rng: KNeighborsClassifier(int(rng.choice([1, 4, 5]))),
}
DATA_KINDS = [
    "normal",
    "binary",
    "integer",
    "scales",
    "offset",
    "degenerate",
    "missing",
    "text",
    "float32",
]
DATA_KINDS += ["wide", "wide and unscaled", "collinear", "dependent", "mixed dtypes", "encoded"]
LOSSES = ["neg_log_loss", "neg_brier_score"]


def select_columns(X, mask):
    return X.loc[:, mask] if isinstance(X, pd.DataFrame) else X[:, mask]


def make_degenerate_problem(kind, rng):
    n_rows, n_features, n_classes = (
        rng.integers(40, 90),
        rng.integers(5, 9),
        rng.choice([2, 2, 3, 4]),
    )
    if kind.startswith("wide"):
        n_features = 2 * n_rows
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y]
    steps = [rng.choice([None, None, StandardScaler(), MinMaxScaler(), RobustScaler()])]
    if kind == "binary":
        X = (X > 0.5) * 1.0
    elif kind == "integer":
        X = np.rint(X).astype(int)
    elif kind == "scales":
        X *= 10.0 ** rng.integers(-3, 4, n_features)
    elif kind == "offset":
        X += 10.0 ** rng.integers(0, 7, n_features)
    elif kind == "degenerate":
        X[:, 1], X[:, 2], X[:, 3] = X[:, 0], rng.choice([0, 0.1, 7]), (y == 0) * (X[:, 3] > 0)
        X[:, 4] = X[:, 0] + X[:, -1]
    elif kind == "missing":
        X = np.round(X, 1)
        X[rng.random(X.shape) < 0.2] = X[1:, 0] = np.nan
        steps.insert(0, SimpleImputer(strategy=rng.choice(["mean", "median", "most_frequent"])))
    elif kind == "text":
        X = pd.DataFrame(X).rename(columns=str)
        X["0"], X["1"] = np.rint(X["0"]).astype(str), X["1"].where(rng.random(n_rows) < 0.8)
        steps.insert(0, TableEncoder())
    elif kind == "float32":
        X = (X * rng.choice([1, 1, 8]) + rng.choice([0, 0, 100], n_features)).astype(np.float32)
    elif kind == "dependent":
        X[:, :2] = X[:, 2:4] @ rng.normal(size=(2, 2))
        X[0, 0] += rng.choice([0, 0, 1])  # in one fold, a test row violates the dependency
    elif kind == "mixed dtypes":
        dtypes = ["float32", "float32", "float64", "int8", "uint8", "Float32", "Int64", "category"]
        X = pd.DataFrame(np.abs(9 * X)).rename(columns=str)
        for name, dtype in zip(X, rng.permutation(dtypes), strict=False):
            X[name] = (X[name] if "loat" in dtype else X[name].round()).astype(dtype)
    elif kind == "encoded":
        X = pd.DataFrame(X > 0.5).rename(columns=str).astype({"0": str, "1": int})
        steps.insert(0, TableEncoder())
    elif kind == "collinear":
        X[:, 1:4] = X[:, :1] + X[:, 1:4] * 10.0 ** rng.uniform(-4, -1, 3)
        X[0, 1] += rng.choice([0, 1])  # one row that is not collinear with the others
        X = (X + rng.choice([0, 1e3])) * 10.0 ** rng.uniform(-1, 2, n_features)
    elif kind == "wide and unscaled":
        X, steps = rng.normal(size=X.shape), []  # no signal, so that the margins are small
        X[:, :2] *= 10.0 ** rng.uniform(7.5, 8)
    return X, y, [step for step in steps if step is not None]


def list_metrics(model, n_classes):
    names = ["accuracy", "balanced_accuracy", "f1_macro", "f1_weighted"]
    if n_classes == 2:
        names += ["f1", "roc_auc"]
    return names + [*LOSSES, "roc_auc_ovr"] * hasattr(model, "predict_proba")


def draw_masks(rng, n_features):
    masks = rng.random((300, n_features)) < rng.uniform(0.1, 0.9, (300, 1))
    masks[np.arange(300), rng.integers(n_features, size=300)] = True
    return masks


def assert_classifier_matches_refit(name, kind, seed, n_masks=4):
    rng = np.random.default_rng([seed, DATA_KINDS.index(kind)])
    X, y, steps = make_degenerate_problem(kind, rng)
    model = CLASSIFIERS[name](rng)
    estimator = make_pipeline(*steps, model) if steps else model
    folds = list(StratifiedKFold(3).split(X, y))
    masks = draw_masks(rng, X.shape[1])
    metrics = list_metrics(model, len(set(y)))
    results = []
    for mask in masks[:n_masks]:
        columns = select_columns(X, mask)
        try:
            results.append(cross_validate(estimator, columns, y, cv=folds, scoring=metrics))
        except ValueError:
            results.append({f"test_{metric}": np.full(3, np.nan) for metric in metrics})
    for metric in metrics:
        scorer = SubsetScorer(estimator, X, y, cv=folds, scoring=metric)
        is_float32_loss = metric in LOSSES and "float32" in scorer.reason
        # NearestCentroid.decision_function itself fails on some DataFrames.
        assert scorer.route != "refit" or is_float32_loss or "read-only" in scorer.reason
        expected = np.array([result[f"test_{metric}"] for result in results])
        tolerance = 1e-9 if metric.startswith(("roc", "neg")) else 1e-12
        # If one metric fails, cross_validate returns NaN for every metric of that fold.
        is_comparable = ~np.isnan(expected) | np.isnan(scorer.fold_scores(masks[:n_masks]))
        assert is_comparable.all() or name in ("bayes", "centroid")
        batches = [masks[:n_masks]]
        if scorer.margins is not None or metric == "f1" and scorer.route == "additive":
            # Large batches use the lookup tables of partial sums.
            batches.append(np.tile(masks[:n_masks], (200, 1)))
        for batch in batches:
            actual = scorer.fold_scores(batch)[:n_masks]
            np.testing.assert_allclose(
                actual[is_comparable], expected[is_comparable], rtol=0, atol=tolerance
            )


@pytest.mark.parametrize("kind", DATA_KINDS)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_fast_path_equals_cross_validation(name, kind):
    for seed in range(2):
        assert_classifier_matches_refit(name, kind, seed)


REGRESSORS = {
    "ridge": lambda rng: Ridge(rng.choice([1e-3, 1, 30])),
    "least squares": lambda rng: LinearRegression(),
}
# Maps each metric to the exponent of the target's unit in its value.
REGRESSION_METRICS = {
    "r2": 0,
    "neg_mean_squared_error": 2,
    "neg_root_mean_squared_error": 1,
    "neg_mean_absolute_error": 1,
}


def assert_regressor_matches_refit(name, kind, seed, n_masks=6):
    rng = np.random.default_rng([seed, DATA_KINDS.index(kind)])
    X, classes, steps = make_degenerate_problem(kind, rng)
    last_column = np.nan_to_num(np.asarray(X)[:, -1].astype(float))
    y = rng.choice([classes, last_column]) + rng.choice([0, 0.3, 3]) * rng.normal(size=len(X))
    y = (y + rng.choice([0, 0, 1e4, 1e8])) * 10.0 ** rng.integers(-4, 5)
    estimator = make_pipeline(*steps, REGRESSORS[name](rng))
    masks, folds = draw_masks(rng, X.shape[1])[:n_masks], KFold(3)
    subsets = [select_columns(X, mask) for mask in masks]
    try:
        results = [
            cross_validate(estimator, x, y, cv=folds, scoring=[*REGRESSION_METRICS])
            for x in subsets
        ]
    except ValueError:
        assert kind == "missing"  # the subset's only column has no observed value
        return
    for metric, power in REGRESSION_METRICS.items():
        scorer = SubsetScorer(estimator, X, y, cv=folds, scoring=metric)
        assert scorer.route == "gram" or "float32" in scorer.reason or "constant" in scorer.reason
        expected = [result[f"test_{metric}"] for result in results]
        tolerance = 1e-9 * y.std() ** power
        np.testing.assert_allclose(scorer.fold_scores(masks), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", DATA_KINDS)
@pytest.mark.parametrize("name", REGRESSORS)
def test_regressor_fast_path_equals_cross_validation(name, kind):
    for seed in range(3):
        assert_regressor_matches_refit(name, kind, seed)


def measure_refit_fraction(estimator, X, y, scoring=None, n_masks=30, density=0.5):
    """Return the fraction of refitted folds.

    The equality tests would also pass if every fold were refitted, so other tests bound this.
    """
    masks = np.random.default_rng(0).random((n_masks, X.shape[1])) < density
    masks[:, 0] = True
    scorer = SubsetScorer(estimator, X, y, cv=4, scoring=scoring)
    assert np.isfinite(scores := scorer.fold_scores(masks)).all()
    return scorer.n_refits / scores.size


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", [*CLASSIFIERS, "logistic"])
def test_classifier_fast_path_rarely_refits_for_any_metric(name, n_classes):
    X, y = make_classification(
        160, 8, n_informative=4, n_redundant=0, n_classes=n_classes, class_sep=0.5, random_state=0
    )
    model = CLASSIFIERS.get(name, lambda rng: LogisticRegression())(np.random.default_rng(0))
    for metric in [*list_metrics(model, n_classes), "f1_micro"]:
        assert measure_refit_fraction(model, X, y, metric) < 0.03, metric


@pytest.mark.parametrize("metric", REGRESSION_METRICS)
@pytest.mark.parametrize("model", [Ridge(), LinearRegression()], ids=str)
def test_regressor_fast_path_rarely_refits_for_any_metric(model, metric):
    assert (
        measure_refit_fraction(model, *make_regression(160, 8, noise=30, random_state=0), metric)
        < 0.03
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["lda", "ridge", "bayes"])
def test_fast_path_rarely_refits_dependent_or_float32_columns(name, dtype):
    X, y = make_classification(600, 8, n_informative=3, n_redundant=2, random_state=0)
    model = CLASSIFIERS[name](np.random.default_rng(0))
    assert measure_refit_fraction(model, X.astype(dtype), y, density=0.9) < 0.1


def test_lda_path_rarely_refits_with_many_classes():
    shape = {"n_informative": 10, "n_redundant": 0, "n_classes": 20, "n_clusters_per_class": 1}
    X, y = make_classification(800, 24, **shape, random_state=0)
    assert measure_refit_fraction(LinearDiscriminantAnalysis(), X, y, density=0.75) < 0.05


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_ridge_replica_breaks_ties_like_scikit_learn(monkeypatch, class_weight):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((201, 20)) < 0.15).astype(int)
    y = 2 * X[0] + X[1] + rng.logistic(size=201) > 1
    ridge = RidgeClassifier(class_weight=class_weight)
    model, masks = make_pipeline(TableEncoder(), StandardScaler(), ridge), rng.random((8, 20)) < 0.6
    options = {"cv": 3, "scoring": "roc_auc"}
    expected = [cross_validate(model, X.loc[:, m], y, **options)["test_score"] for m in masks]
    scorer = SubsetScorer(model, X, y, **options)
    monkeypatch.delattr(RidgeClassifier, "fit")
    np.testing.assert_allclose(scorer.fold_scores(masks), expected, rtol=0, atol=1e-12)
    assert scorer.n_refits > 12


@pytest.mark.parametrize("n_columns", [2, 5])
@pytest.mark.parametrize("deviation", [0, 1e-5, 1e-4, 1e-3, 1e-2])
def test_lda_path_refits_nearly_collinear_class_means(deviation, n_columns):
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = rng.normal(size=(90, n_columns))
    X[:60] -= np.array([X[:60][y[:60] == k].mean(axis=0) for k in range(3)])[y[:60]]
    X[:, 0] += y
    X[:, 1] += deviation * (y == 1)
    options = {"cv": [(np.arange(60), np.arange(60, 90))], "scoring": "neg_log_loss"}
    scorer = SubsetScorer(LinearDiscriminantAnalysis(), X, y, **options)
    expected = cross_validate(LinearDiscriminantAnalysis(), X, y, **options)["test_score"]
    assert scorer.route == "gram"
    np.testing.assert_allclose(scorer(np.ones(n_columns)), expected, rtol=0, atol=1e-9)
    assert scorer.n_refits == (deviation < 1e-3)
