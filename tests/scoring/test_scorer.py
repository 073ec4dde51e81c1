import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsrepro import BestSubsetSelector, CHATClassifier, SubsetScorer
from fsrepro.scoring import ANY, PATHS, FastPath, fast_route
from fsrepro.subsets import Cost

X, y = load_wine(return_X_y=True)
MASKS = np.random.default_rng(0).random((3, 13)) < 0.5
FAST_CLASSIFIERS = [
    CHATClassifier(),
    NearestCentroid(),
    GaussianNB(),
    LinearDiscriminantAnalysis(),
    RidgeClassifier(),
    KNeighborsClassifier(),
]


class Subclass(GaussianNB):
    pass


def cross_validate_subsets(estimator, X, y, masks, **options):
    return [cross_val_score(estimator, X[:, mask], y, **options).mean() for mask in masks]


@pytest.mark.parametrize(
    ("estimator", "scoring", "reason"),
    [
        (Subclass(), None, "Subclass"),
        (KNeighborsClassifier(weights="distance"), None, "weights='distance'"),
        (NearestCentroid(shrink_threshold=0.1), "f1_macro", "shrink_threshold"),
        (LinearDiscriminantAnalysis(solver="lsqr"), "balanced_accuracy", "solver"),
        (make_pipeline(PCA(), GaussianNB()), None, "PCA"),
        (make_pipeline(SimpleImputer(add_indicator=True), GaussianNB()), None, "indicator"),
        (
            make_pipeline(StandardScaler(), LogisticRegression()),
            "precision_macro",
            "precision_macro",
        ),
        (GaussianNB(), "matthews_corrcoef", "matthews_corrcoef"),
        (Ridge(fit_intercept=False), None, "fit_intercept"),
        (LinearRegression(positive=True), None, "positive"),
        (Ridge(), "neg_median_absolute_error", "neg_median_absolute_error"),
        (Ridge(), "r2", "constant in a test fold"),
    ],
)
def test_scorer_refits_unsupported_configuration_and_reports_reason(estimator, scoring, reason):
    scorer = SubsetScorer(estimator, X, y, cv=3, scoring=scoring)
    assert scorer.route == "refit" and reason in scorer.reason
    expected = cross_validate_subsets(estimator, X, y, MASKS, cv=3, scoring=scoring)
    np.testing.assert_allclose(scorer([*MASKS, *MASKS]), 2 * expected, rtol=0, atol=1e-12)
    assert scorer.n_refits == 9


@pytest.mark.parametrize("estimator", FAST_CLASSIFIERS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("scaled", [False, True])
def test_classifier_fast_path_rarely_refits_on_real_data(estimator, scaled):
    X, y = load_breast_cancer(return_X_y=True)
    estimator = make_pipeline(StandardScaler(), estimator) if scaled else estimator
    masks = np.random.default_rng(1).random((600, 30)) < 0.5
    scorer = SubsetScorer(estimator, X, y, cv=5)
    scores = scorer(masks)
    assert scorer.n_refits < 15
    np.testing.assert_allclose(
        scores[:3], cross_validate_subsets(estimator, X, y, masks[:3], cv=5), atol=1e-12
    )
    np.testing.assert_array_equal(scores[:40], [scorer(mask)[0] for mask in masks[:40]])


@pytest.mark.parametrize("estimator", [Ridge(), LinearRegression()], ids=str)
@pytest.mark.parametrize(("cv", "scoring"), [(5, None), (LeaveOneOut(), "neg_mean_squared_error")])
def test_regressor_fast_path_never_refits_on_real_data(estimator, cv, scoring):
    X, y = (part[:80] for part in load_diabetes(return_X_y=True, scaled=False))
    masks = np.random.default_rng(1).random((40, 10)) < 0.7
    scorer = SubsetScorer(estimator, X, y, cv=cv, scoring=scoring)
    scores = scorer(masks)
    assert scorer.n_refits == 0
    expected = cross_validate_subsets(estimator, X, y, masks[:2], cv=cv, scoring=scoring)
    np.testing.assert_allclose(scores[:2], expected, rtol=1e-9)
    np.testing.assert_array_equal(scores[:10], [scorer(mask)[0] for mask in masks[:10]])


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1_macro", "f1_weighted"])
def test_scorer_handles_test_folds_with_missing_classes(scoring):
    options = {"cv": KFold(6), "scoring": scoring}
    actual = SubsetScorer(GaussianNB(), X, y, **options)(MASKS)
    np.testing.assert_allclose(
        actual, cross_validate_subsets(GaussianNB(), X, y, MASKS, **options), atol=1e-12
    )


def test_scorer_refits_above_memory_limit(monkeypatch):
    monkeypatch.setattr(fast_route, "MAX_BYTES", 1000)
    assert "GiB" in SubsetScorer(GaussianNB(), X, y).reason


def test_majority_classifier_scores_zero_f1_and_recall():
    is_minority = np.arange(100) < 4
    for scoring in ("f1", "recall"):
        assert (
            SubsetScorer(DummyClassifier(), X[:100], is_minority, cv=4, scoring=scoring)(MASKS[0])
            == 0
        )


def test_scorer_returns_nan_and_warns_when_fit_fails():
    scorer = SubsetScorer(make_pipeline(PCA(2), GaussianNB()), X, y, cv=3)
    with pytest.warns(FitFailedWarning, match="n_components"):
        assert np.isnan(scorer(np.arange(13) == 0))
    assert np.isfinite(scorer(MASKS)).all()


@pytest.mark.parametrize(
    ("masks", "pattern"),
    [
        (np.zeros((1, 13), bool), r"masks\[0\].*no feature"),
        ([[True]], r"\(1, 1\)"),
        ([range(13)], "int64"),
    ],
)
def test_scorer_rejects_invalid_masks(masks, pattern):
    with pytest.raises(ValueError, match=pattern):
        SubsetScorer(GaussianNB(), X, y)(masks)


def test_fast_route_rejects_invalid_estimator_parameters():
    with pytest.raises(ValueError, match="var_smoothing"):
        SubsetScorer(GaussianNB(var_smoothing=-1), X, y)


def test_refit_route_rejects_invalid_estimator_parameters():
    with pytest.raises(ValueError, match="var_smoothing"):
        SubsetScorer(Subclass(var_smoothing=-1), X, y)(MASKS)


def test_ridge_path_does_not_store_gram_matrix_of_wide_table():
    rng = np.random.default_rng(0)
    X_wide = rng.normal(size=(60, 2_400))
    target = X_wide[:, 0] + rng.normal(size=60)
    masks = rng.random((3, 2_400)) < [[0.004], [0.01], [0.5]]
    tracemalloc.start()
    scorer = SubsetScorer(Ridge(), X_wide, target, cv=3)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * 2_400**2
    expected = cross_validate_subsets(Ridge(), X_wide, target, masks, cv=3)
    np.testing.assert_allclose(scorer(masks), expected, rtol=0, atol=1e-9)
    assert scorer.n_refits == 3


class BernoulliPath(FastPath):
    """The example of docs/architecture.md: a vote is a sum of per-column log-likelihoods."""

    route, cost = "bernoulli", Cost(speedup=64)
    covers = {"alpha": ANY, "binarize": (0.0,), "fit_prior": (True,), "class_prior": (None,)}

    def __init__(self, estimator, fold):
        super().__init__(estimator, fold)
        model = clone(estimator).fit(fold.train, fold.train_target)
        probabilities = np.exp(model.feature_log_prob_).T[:, :, None]
        self.terms = np.log(np.where(fold.test.T[:, None] > 0, probabilities, 1 - probabilities))
        self.priors = model.class_log_prior_[:, None]

    def outputs(self, columns):
        votes = np.tensordot(columns, self.terms, axes=1) + self.priors
        return votes, self.rounding * np.abs(votes)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
def test_scorer_uses_registered_custom_fast_path(monkeypatch, scoring):
    monkeypatch.setitem(PATHS, BernoulliNB, BernoulliPath)
    model = make_pipeline(StandardScaler(), BernoulliNB())
    scorer = SubsetScorer(model, X, y, cv=3, scoring=scoring)
    expected = cross_validate_subsets(model, X, y, MASKS, cv=3, scoring=scoring)
    np.testing.assert_allclose(scorer(MASKS), expected, rtol=0, atol=1e-9)
    assert (scorer.route, scorer.cost.speedup, scorer.n_refits) == ("bernoulli", 64, 0)
    selector = BestSubsetSelector(model, cv=3, scoring=scoring, max_features=3).fit(X, y)
    assert selector.proved_ and selector.route_.startswith("bernoulli")
