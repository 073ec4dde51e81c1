"""Effects of skewed, sparse, discontinuous and many-level columns, and outliers of the target."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import r2_score

from fsrepro import SubsetClassifier, SubsetRegressor


def make_noise(n_rows, n_columns=3, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("noise"), rng


def make_labels(codes):
    return pd.Series(codes).map("level {}".format)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("sigma", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_regressor_follows_line_through_heavy_tail(sign, sigma, seed):
    X, rng = make_noise(2000, seed=seed)
    X["x"] = sign * rng.lognormal(0, sigma, 2000)
    y = 3 * X["x"] + rng.normal(size=2000)
    assert SubsetRegressor().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("mode", ["lowest", "highest", "central"])
def test_regressor_fits_curve_beside_dominant_value(mode):
    X, rng = make_noise(8000)
    signs = {"lowest": 1, "highest": -1, "central": rng.choice([-1, 1], 8000)}[mode]
    logs, is_nonzero = rng.normal(0, 2, 8000), rng.random(8000) < 0.05
    X["x"], truth = signs * np.exp(5 + logs) * is_nonzero, logs * is_nonzero
    model = SubsetRegressor().fit(X[:5000], truth[:5000] + rng.normal(0, 0.2, 5000))
    assert model.score(X[5000:], truth[5000:]) > 0.9


@pytest.mark.parametrize("code", [-999, -9, -1, 101, 999])
def test_classifier_gives_missing_value_code_its_own_effect(code):
    rng = np.random.default_rng(0)
    marker, is_code = rng.integers(0, 101, 3000), rng.random(3000) < 0.1
    code_logit = 2.5 if code < 0 else -2.5
    y = rng.random(3000) < expit(np.where(is_code, code_logit, marker / 25 - 3))
    model = SubsetClassifier().fit(np.where(is_code, code, marker)[:, None], y)
    risks = model.predict_proba([[0], [2], [98], [100], [code]])[:, 1]
    np.testing.assert_allclose(risks, expit([-3, -2.92, 0.92, 1, code_logit]), atol=0.08)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 4.0 * (x > 37),
        lambda x: 2 * np.sin(x / 2),
        lambda x: x / 50 + 8.0 * (x == 60),
        lambda x: np.random.default_rng(1).normal(0, 2, 100)[x],
    ],
    ids=["step", "oscillation", "spike", "numeric_codes"],
)
def test_regressor_refines_curve_with_fine_structure(function):
    X, rng = make_noise(3000)
    X["x"] = rng.integers(0, 100, 3000)
    truth = function(X["x"].to_numpy())
    model = SubsetRegressor().fit(X[:2000], truth[:2000] + rng.normal(size=2000))
    assert model.score(X[2000:], truth[2000:]) > 0.93


@pytest.mark.parametrize("seed", range(4))
def test_regressor_does_not_refine_curve_for_unequal_noise(seed):
    rng = np.random.default_rng(seed)
    x = rng.exponential(40, 2000).round()
    model = SubsetRegressor().fit(x[:, None], x + x / 3 * rng.standard_t(4, 2000))
    assert len(model.model_.terms[0].knots) <= 22


@pytest.mark.parametrize(("n_levels", "min_score"), [(50, 0.98), (400, 0.95), (1500, 0.7)])
def test_regressor_fits_each_of_many_levels(n_levels, min_score):
    X, rng = make_noise(5000)
    codes, effects = rng.integers(0, n_levels, 5000), rng.normal(size=n_levels)
    X["product"], truth = make_labels(codes), effects[codes]
    model = SubsetRegressor().fit(X[:3000], truth[:3000] + rng.normal(0, 0.3, 3000))
    assert model.score(X[3000:], truth[3000:]) > min_score
    assert model.path_.query("chosen")["score"].item() > min_score - 0.15
    assert abs(model.predict(X[:1].assign(product="unseen")).item() - truth.mean()) < 0.3


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classifier_fits_each_of_many_levels(n_classes):
    X, rng = make_noise(6000)
    codes = rng.integers(0, 150, 6000)
    X["site"], truth = make_labels(codes), softmax(rng.normal(size=(150, n_classes)), axis=1)[codes]
    y = (truth.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)
    probabilities = SubsetClassifier().fit(X, y).predict_proba(X)
    assert r2_score(truth, probabilities) > 0.8
    np.testing.assert_allclose(probabilities.mean(axis=0), np.bincount(y) / 6000, atol=1e-6)


def test_regressor_selects_column_whose_effects_are_in_rare_levels():
    X, rng = make_noise(4000, 30)
    codes = np.where(rng.random(4000) < 0.6, rng.integers(0, 30, 4000), rng.integers(30, 330, 4000))
    effects = np.r_[np.zeros(30), np.tile([-1, 1], 150)]
    X["code"], X["record"] = make_labels(codes), make_labels(rng.integers(0, 2000, 4000))
    model = SubsetRegressor().fit(X, effects[codes] + X["noise0"] + rng.normal(size=4000))
    assert set(model.get_feature_names_out()) == {"code", "noise0"}


@pytest.mark.parametrize("name", ["LassoBaseline", "BoostingBaseline"])
def test_baseline_fits_each_of_many_levels(name):
    from fsrepro.assessment import baselines

    X, rng = make_noise(4000)
    codes = rng.integers(0, 120, 4000)
    X["product"], truth = make_labels(codes), rng.normal(size=120)[codes]
    model = getattr(baselines, name)(has_classes=False)
    model.fit(X[:3000], truth[:3000] + rng.normal(0, 0.3, 3000))
    assert r2_score(truth[3000:], model.predict(X[3000:])) > 0.95 and model.n_columns_used_ <= 4


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("start", [0, 100_000])
def test_row_sample_keeps_rare_predictor(start, as_text):
    X, rng = make_noise(300_000, 2)
    flag = np.roll(np.arange(300_000) < 12, start)
    y = X["noise0"] + 120 * flag + rng.normal(size=300_000)
    X["flag"] = np.where(flag, "yes", "no") if as_text else flag * 1.0
    model = SubsetRegressor().fit(X, y)
    assert set(model.get_feature_names_out()) == {"noise0", "flag"}
    assert model.score(X, y) == pytest.approx(1 - 1 / y.var(), abs=0.02)


@pytest.mark.parametrize(
    "outliers", [[1000], [-999], [1e12], [100], [9999] * 5, [500, -800, 40_000]], ids=str
)
def test_regressor_excludes_unexplained_target_outliers(outliers):
    X, rng = make_noise(2500, 10)
    y = 10 + 2 * X["noise0"] + X["noise1"] + rng.normal(size=2500)
    model = SubsetRegressor().fit(X[:500], np.r_[outliers, y[len(outliers) : 500]])
    assert model.score(X[500:], y[500:]) > 0.8
    assert model.outlier_rows_.tolist() == list(range(len(outliers)))


def test_regressor_keeps_subpopulation_of_large_targets():
    X, rng = make_noise(3000)
    y = rng.gamma(4, 25, 3000) + (rng.random(3000) < 0.01) * rng.uniform(5000, 10_000, 3000)
    assert SubsetRegressor().fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.01)


def test_regressor_excludes_many_targets_in_wrong_unit():
    X, rng = make_noise(3000)
    y = (70 + 10 * X["noise0"] + rng.normal(size=3000)) * np.repeat([1000, 1], [30, 2970])
    assert SubsetRegressor().fit(X, y).outlier_rows_.tolist() == list(range(30))


def test_regressor_keeps_largest_value_of_heavy_tail():
    for seed in range(20):
        X, rng = make_noise(1000, seed=seed)
        y = rng.lognormal(0, 2.5, 1000) * (rng.random(1000) < 0.03)
        assert not len(SubsetRegressor().fit(X, y).outlier_rows_)


def test_regressor_keeps_mean_of_skewed_target():
    X, rng = make_noise(3000)
    y = np.exp(X["noise0"] + rng.normal(size=3000)) * (rng.random(3000) < 0.1)
    assert SubsetRegressor().fit(X, y).predict(X).mean() == pytest.approx(y.mean())


@given(st.integers(0, 10**6))
def test_design_interpolates_centred_functions(seed):
    from fsrepro.additive.basis import Basis

    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(2, 400))
    x = np.round(rng.standard_t(rng.uniform(0.5, 5), n_rows), rng.integers(0, 4))
    x[rng.random(n_rows) < rng.random() ** 2] = rng.choice([0, -999, np.nan, 1e15])
    x[0], weights = 1, rng.integers(1, 4, n_rows).astype(float)
    basis = Basis.from_values(x[None], np.zeros(1, np.int64), weights, 5)
    knots = basis.knots[0, : basis.n_knots[0]]
    assert (np.diff(knots) > 0).all() and [*knots[[0, -1]]] == [np.nanmin(x), np.nanmax(x)]
    design = basis.build_design(x[None], np.arange(1))[:-1, :n_rows]
    expected = [
        np.where(np.isnan(x), function[-1], np.interp(x, knots, function[: len(knots)]))
        for function in basis.functions
    ]
    np.testing.assert_allclose(design, expected, atol=1e-9)
    np.testing.assert_allclose(design @ weights, 0, atol=1e-7)


@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_random_effects_match_dense_gaussian_model(correlation):
    from fsrepro.additive import random_effects

    rng = np.random.default_rng(0)
    precisions, means = rng.uniform(1, 9, 12), rng.normal(size=12)
    covariance = 0.7 * correlation ** np.abs(np.subtract.outer(range(12), range(12)))
    fit, log_ratio = random_effects._eliminate_nodes(
        precisions * means, precisions, 0.7, correlation, np.empty(12), np.empty(12)
    )
    noise = np.diag(1 / precisions)
    null, alternative = (
        multivariate_normal.logpdf(means, cov=cov) for cov in (noise, noise + covariance)
    )
    assert (fit - log_ratio) / 2 == pytest.approx(alternative - null)


def test_classifier_fits_class_that_month_determines():
    months = np.arange(1200)[:, None] % 12
    y = np.isin(months[:, 0], [1, 5, 6, 10])
    assert SubsetClassifier().fit(months, y).score(months, y) == 1


def test_classifier_stops_adding_columns_once_classes_are_separated():
    rng = np.random.default_rng(0)
    y = rng.integers(8, size=400)
    X = rng.normal(0, 6, (8, 30))[y] + rng.normal(size=(400, 30))
    model = SubsetClassifier().fit(X[:300], y[:300])
    assert model.support_.sum() <= 8 and model.score(X[300:], y[300:]) > 0.97


@pytest.mark.parametrize("n_levels", [12, 25, 80])
def test_regressor_fits_target_that_levels_determine(n_levels):
    rng = np.random.default_rng(0)
    codes, sizes = rng.integers(0, n_levels, 3000), rng.integers(0, 2, 3000)
    X = pd.DataFrame({"product": make_labels(codes), "size": np.array(["S", "L"])[sizes]})
    for columns, y in (
        (["product"], rng.normal(size=n_levels)[codes]),
        (["product", "size"], rng.normal(size=n_levels)[codes] + sizes),
    ):
        assert SubsetRegressor().fit(X[columns], y).score(X[columns], y) > 0.99
