import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from fsrepro import BestSubsetSelector, SubsetClassifier, SubsetRegressor, assess
from fsrepro.workflow import SavedModel


@pytest.fixture(scope="module")
def classifier():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=400)})
    y = (2 * X["a"] + rng.logistic(size=400) > 0).astype(int)
    return SavedModel.from_estimator(SubsetClassifier(curves=False).fit(X, y))


@pytest.fixture(scope="module")
def regressor():
    X = pd.DataFrame({"a": np.linspace(-5, 5, 200)})
    return SavedModel.from_estimator(SubsetRegressor(curves=False).fit(X, X["a"]))


def test_validate_auroc_of_one_allows_for_undetectable_cases(classifier):
    y = (np.arange(300) < 10).astype(int)
    result = classifier.validate(pd.DataFrame({"a": 2.0 * y - 1}), y)
    # If this fraction of cases is ranked at random, all 10 are detected in 2.5% of samples.
    undetectable_fraction = 1 - 0.025 ** (1 / 10)
    assert result.score == 1
    assert result.interval == pytest.approx((1 - undetectable_fraction / 2, 1), abs=0.02)


@given(st.integers(2, 40), st.integers(0, 40))
def test_validate_sensitivity_interval_is_exact_for_independent_rows(classifier, n_cases, n_found):
    n_found, rows = min(n_found, n_cases), np.arange(100)
    X = pd.DataFrame({"a": np.where(rows < n_found, 1.0, -1.0)})
    _, *interval = classifier.validate(X, (rows < n_cases).astype(int)).measures["sensitivity"]
    assert interval == pytest.approx(stats.binomtest(n_found, n_cases).proportion_ci(), abs=1e-6)


def test_validate_brier_interval_allows_for_unobserved_error(classifier):
    y = np.arange(50) % 2
    brier = classifier.validate(pd.DataFrame({"a": 5.0 * y - 2.5 + np.arange(50) / 500}), y)
    # With an error rate of 3%, 22% of samples of 50 have no error.
    assert brier.measures["brier"].value < 0.001 and 0.03 < brier.measures["brier"].high < 0.1


def test_validate_intervals_cover_lognormal_errors(regressor):
    rng, variance = np.random.default_rng(0), (np.e - 1) * np.e
    true_values = {"rmse": np.sqrt(variance), "r2": 1 / (1 + variance), "mean_error": 0.0}
    is_covered = []
    for _ in range(200):
        X = pd.DataFrame({"a": rng.normal(size=150)})
        measures = regressor.validate(X, X["a"] + rng.lognormal(size=150) - np.exp(0.5)).measures
        is_covered.append(
            [measures[k].low <= v <= measures[k].high for k, v in true_values.items()]
        )
    assert np.mean(is_covered, axis=0).min() >= 0.92


@given(st.integers(0, 1000))
def test_validate_intervals_do_not_depend_on_row_order(classifier, seed):
    rng = np.random.default_rng(seed)
    X, y, order = (
        pd.DataFrame({"a": rng.normal(size=250)}),
        np.arange(250) % 2,
        rng.permutation(250),
    )
    expected = classifier.validate(X, y).summary()
    pd.testing.assert_frame_equal(classifier.validate(X.take(order), y[order]).summary(), expected)


def test_validate_rarely_calls_calibrated_model_miscalibrated(classifier):
    rng, codes = np.random.default_rng(0), []
    for _ in range(100):
        X = pd.DataFrame({"a": rng.normal(size=500)})
        y = (rng.random(500) < classifier.predict_proba(X)[:, 1]).astype(int)
        codes += [diagnostic.code for diagnostic in classifier.validate(X, y).diagnostics]
    assert codes.count("validation_miscalibrated") <= 2


def test_assess_difference_has_width_when_all_folds_tie():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 3)) + np.outer(y, [20, 0, 0])
    result = assess(SelectKBest(k=1), X, y, estimator=GaussianNB())
    assert result.difference.low < result.difference.value == 0 < result.difference.high


def test_assess_difference_between_identical_models_is_exactly_zero():
    X = np.random.default_rng(0).normal(size=(60, 3))
    result = assess(SelectKBest(k="all"), X, np.arange(60) % 2, estimator=GaussianNB())
    assert result.difference == result.compare(result) == (0, 0, 0)


def test_assess_interval_stays_informative_with_one_large_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(350, 3))
    y = 3 * X[:, 0] + rng.normal(size=350)
    y[0] += 20
    result = assess(SelectKBest(f_regression, k=1), X, y, estimator=LinearRegression())
    # The population has an R² of 0.81 if one row in 350 has that error.
    assert 0 < result.interval[0] < 0.81 < result.interval[1]


def test_assess_optimism_interval_allows_for_undetectable_cases():
    y = (np.arange(200) < 8).astype(int)
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.outer(y, [20, 0])
    result = assess(BestSubsetSelector(GaussianNB(), scoring="roc_auc"), X, y)
    assert result.selector.search_score_ == result.score == 1
    assert result.optimism.high == pytest.approx(1 - result.interval[0])


def test_assess_gives_no_interval_for_stability_or_maximum_error():
    X = np.random.default_rng(0).normal(size=(60, 4))
    selector, y = SelectKBest(f_regression, k=1), 5 * X[:, 0] + X[:, 1]
    result = assess(selector, X, y, estimator=LinearRegression(), scoring="neg_max_error")
    assert result.stability == 1 and result.score < 0
    assert np.isnan([*result.stability_interval, *result.interval]).all()
