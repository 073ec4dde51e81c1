"""Compare the LogisticRegression fast path with scikit-learn at a tight tolerance."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale

from fsrepro import BestSubsetSelector, SubsetScorer

# Users may still pass the deprecated C and liblinear, so both are tested.
pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning",
    "ignore::RuntimeWarning",
    "ignore:('C'|The solver 'liblinear') was deprecated:FutureWarning",
)

DATA_KINDS = [
    "plain",
    "separable",
    "duplicates",
    "no penalty",
    "duplicates and no penalty",
    "missing",
    "float32",
]
NO_PENALTY = [{"C": np.inf}, {"alpha": 0.0}]
REFERENCE_SOLVER = {"solver": "newton-cg", "tol": 1e-11, "max_iter": 1_000}


def make_random_problem(kind, rng):
    n_rows, n_classes = rng.integers(150, 240), rng.choice([2, 2, 3, 4])
    y = rng.permutation(np.arange(n_rows) % (n_classes + 1) % n_classes)
    separation = 6 if kind == "separable" else 0.4
    X = rng.normal(size=(n_rows, 7)) + separation * rng.normal(size=(n_classes, 7))[y]
    labels = rng.choice([0, 1]) + np.arange(n_classes) * (1 if n_classes == 2 else 5)
    weights = [None, "balanced", dict(zip(labels.tolist(), rng.uniform(0.5, 3, 4), strict=False))]
    params = {"alpha": 10.0 ** -rng.integers(-2, 2), "class_weight": weights[rng.integers(3)]}
    params["fit_intercept"] = bool(rng.random() < 0.8)
    steps = [rng.choice(["passthrough", StandardScaler(), MinMaxScaler()])]
    if "duplicates" in kind:
        X[:, 1], X[:, 2] = X[:, 0], X[:, 0] - X[:, 3]
    if "no penalty" in kind:
        del params["alpha"]
        params |= NO_PENALTY[rng.integers(len(NO_PENALTY))]
    if kind == "missing":
        X[rng.random(X.shape) < 0.1] = np.nan
        steps.insert(0, SimpleImputer())
    if kind == "float32":
        X, steps = X.astype(np.float32), ["passthrough"]
    return X, labels[y], steps, LogisticRegression(tol=1e-6, max_iter=500, **params)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", DATA_KINDS)
def test_logistic_path_equals_converged_model(kind, seed):
    rng = np.random.default_rng([seed, DATA_KINDS.index(kind)])
    X, y, steps, model = make_random_problem(kind, rng)
    metrics = ["accuracy", "balanced_accuracy", "f1_macro", "f1_weighted", "roc_auc_ovr"]
    metrics += ["neg_log_loss", "neg_brier_score", *["roc_auc"] * (len(set(y)) == 2)]
    metrics += ["f1"] * (set(y) == {0, 1})
    masks, folds = rng.random((3, 7)) < [[0.3], [0.6], [1]], StratifiedKFold(3)
    masks[:, 0] = True
    reference = make_pipeline(*steps, clone(model).set_params(**REFERENCE_SOLVER))
    results = [
        cross_validate(reference, X[:, mask].astype(float), y, cv=folds, scoring=metrics)
        for mask in masks
    ]
    for metric in metrics:
        scorer = SubsetScorer(make_pipeline(*steps, model), X, y, cv=folds, scoring=metric)
        expected = [result[f"test_{metric}"] for result in results]
        np.testing.assert_allclose(scorer.fold_scores(masks), expected, rtol=0, atol=1e-7)
        assert (scorer.route, scorer.exact, scorer.n_refits) == ("newton", False, 0), scorer


CANCER, WINE = load_breast_cancer(return_X_y=True), load_wine(return_X_y=True)
SCALED = scale(CANCER[0]), CANCER[1]


@pytest.mark.parametrize(
    ("params", "data", "reason"),
    [
        ({}, CANCER, "iterations"),
        ({"max_iter": 5}, SCALED, "iterations"),
        ({"tol": 0.05}, SCALED, "short of its optimum"),
        ({"C": 1e7, "max_iter": 5_000}, SCALED, "short of its optimum"),
        ({}, (SCALED[0] * 1e-6, CANCER[1]), "short of its optimum"),
        ({"solver": "liblinear"}, SCALED, "solver"),
        ({"solver": "saga", "l1_ratio": 0.5}, SCALED, "l1_ratio"),
        *[(params, (scale(WINE[0]), WINE[1]), "separable") for params in NO_PENALTY],
    ],
)
def test_scorer_refits_unconverged_or_unsupported_estimator(params, data, reason):
    scorer = SubsetScorer(LogisticRegression(**params), *data, cv=3)
    assert (scorer.route, scorer.exact) == ("refit", True) and reason in scorer.reason


def test_logistic_path_treats_deprecated_c_as_inverse_alpha():
    masks = np.random.default_rng(0).random((4, 30)) < 0.3
    by_c, by_alpha, by_default = (
        SubsetScorer(LogisticRegression(**params), *SCALED, scoring="neg_log_loss")(masks)
        for params in ({"C": 0.1}, {"alpha": 10.0}, {})
    )
    np.testing.assert_allclose(by_c, by_alpha)
    assert not np.allclose(by_c, by_default)


def test_logistic_path_score_is_independent_of_batch():
    masks = np.random.default_rng(0).random((40, 30)) < 0.5
    for metric in ("accuracy", "neg_log_loss", "neg_brier_score"):
        scorer = SubsetScorer(LogisticRegression(), *SCALED, scoring=metric)
        assert scorer.route == "newton"
        np.testing.assert_array_equal(scorer(masks), [scorer(mask)[0] for mask in masks])


def test_selector_reports_refitted_score():
    model, options = LogisticRegression(), {"cv": 3, "scoring": "neg_log_loss"}
    selector = BestSubsetSelector(model, max_features=2, **options).fit(*SCALED)
    expected = cross_val_score(model, SCALED[0][:, selector.support_], SCALED[1], **options).mean()
    assert selector.route_.startswith("newton")
    assert selector.search_score_ == pytest.approx(expected, abs=1e-12)
