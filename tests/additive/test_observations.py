"""The fit's treatment of weights, repeated rows, groups, row order and the seed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

from fsrepro import SubsetClassifier, SubsetRegressor


def make_table(rng, n_rows, is_discrete):
    X = pd.DataFrame(rng.normal(size=(n_rows, 4))).add_prefix("x")
    X = X.round().clip(-1, 1) if is_discrete else X.mask(rng.random(X.shape) < 0.05)
    X["site"] = rng.choice(list("abc"), n_rows)
    return X, (X["x0"].fillna(0) + X["x1"].fillna(0) / 2 + (X["site"] == "b")).to_numpy()


def compute_effects(model, X):
    return model.model_.compute_linear_predictor(X)[0]


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from([2, 21, 22, 300]))
def test_weights_equal_shuffled_copies(seed, is_discrete, has_classes, max_weight):
    rng = np.random.default_rng(seed)
    X, signal = make_table(rng, 120, is_discrete)
    y, weights = signal + rng.logistic(size=120), rng.integers(0, max_weight, 120)
    estimator_type, y = (SubsetClassifier, y > 0) if has_classes else (SubsetRegressor, y)
    groups = rng.integers(0, 30, 120) if seed % 2 else None
    rows = rng.permutation(np.arange(120).repeat(weights))
    weighted = estimator_type().fit(X, y, groups, weights)
    copied = estimator_type().fit(X.iloc[rows], y[rows], None if groups is None else groups[rows])
    np.testing.assert_allclose(compute_effects(weighted, X), compute_effects(copied, X), atol=1e-8)


@pytest.mark.parametrize("total", [20, 21, 5000, 10**9])
def test_table_of_counts_recovers_effects(total):
    levels = [range(5), list("abc"), [0, 1], [0, 1]]
    X = pd.MultiIndex.from_product(levels, names=["dose", "site", "sex", "y"]).to_frame(index=False)
    y = X.pop("y")
    risk = expit(0.6 * X["dose"] + X["site"].map({"a": -3, "b": -2.5, "c": -2}) + 0.7 * X["sex"])
    counts = np.rint(total * np.where(y, risk, 1 - risk))
    model = SubsetClassifier().fit(X, y, sample_weight=counts)
    assert model.support_.all()
    assert np.abs(model.predict_proba(X)[:, 1] - risk).max() < (0.1 if total < 100 else 0.01)


@pytest.mark.parametrize("scale", [1e-3, 7, 20, 21, 4000])
def test_uniform_weights_do_not_change_fit(scale):
    rng = np.random.default_rng(0)
    X, signal = make_table(rng, 200, is_discrete=False)
    y = signal + rng.logistic(size=200) > 0
    weighted = SubsetClassifier().fit(X, y, sample_weight=np.full(200, scale))
    expected = compute_effects(SubsetClassifier().fit(X, y), X)
    np.testing.assert_allclose(compute_effects(weighted, X), expected, atol=1e-8)


def test_integer_survey_weights_do_not_leak_between_folds():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 30)), rng.integers(0, 2, 200)
    model = SubsetClassifier().fit(X, y, sample_weight=rng.integers(100, 3000, 200))
    assert model.path_["score"].max() < 0.65


@pytest.mark.parametrize(("n_rows", "is_discrete"), [(18, False), (600, True)])
def test_survey_weights_do_not_overfit_small_or_discrete_table(n_rows, is_discrete):
    rng, shape, deviations = np.random.default_rng(0), (n_rows, 5), []
    for _ in range(5):
        X = rng.integers(0, 4, shape) if is_discrete else rng.normal(size=shape)
        y, weights = rng.random(n_rows) < 0.3, rng.integers(500, 3000, n_rows)
        model = SubsetClassifier().fit(X, y, sample_weight=weights)
        deviations.append(model.predict_proba(X)[:, 1].std())
    assert np.mean(deviations) < (0.04 if is_discrete else 0.2)


def test_default_record_does_not_shrink_other_rows():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(400, 4)), np.full((300, 4), np.nan)])
    y = np.r_[X[:400, 0] + X[:400, 1] + rng.normal(0, 0.5, 400), np.zeros(300)]
    assert SubsetRegressor().fit(X, y).score(X[:400], X[:400, :2].sum(axis=1)) > 0.98


@pytest.mark.parametrize("has_visit_column", [False, True])
@pytest.mark.parametrize("decimals", [1, 9])
def test_repeated_visits_do_not_undersmooth_curve(has_visit_column, decimals):
    grid, errors = pd.DataFrame({"age": np.linspace(-1.5, 1.5, 50), "pulse": 0.0}), {1: [], 8: []}
    for seed in range(6):
        rng = np.random.default_rng(seed)
        age = rng.normal(size=200).round(decimals)
        y = rng.random(200) < expit(age)
        for n_visits, values in errors.items():
            groups = np.arange(200).repeat(n_visits)
            pulse = rng.normal(size=len(groups)) * has_visit_column
            X = pd.DataFrame({"age": age[groups], "pulse": pulse})
            model = SubsetClassifier().fit(X, y[groups], groups)
            values.append(np.sqrt(np.mean((model.decision_function(grid) - grid["age"]) ** 2)))
    assert np.mean(errors[8]) < 1.1 * np.mean(errors[1])


def test_groups_do_not_shrink_effect_that_varies_within_them():
    rng = np.random.default_rng(0)
    groups, X = np.arange(10).repeat(300), rng.normal(size=(3000, 3))
    y = np.abs(X[:, 0]) + rng.normal(size=10)[groups] + rng.normal(size=3000)
    slope = np.polyfit(np.abs(X[:, 0]), SubsetRegressor().fit(X, y, groups).predict(X), 1)[0]
    assert slope == pytest.approx(1, abs=0.15)


def test_default_fit_ignores_seed_and_order_of_rows_and_columns():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    expected = SubsetClassifier().fit(X, y).decision_function(X)
    for seed in range(4):
        shuffled = X.sample(frac=1, random_state=seed).sample(frac=1, random_state=seed, axis=1)
        model = SubsetClassifier(random_state=seed).fit(shuffled, y[shuffled.index])
        np.testing.assert_allclose(
            model.decision_function(X[shuffled.columns]), expected, atol=1e-4
        )


def test_integer_cv_shuffles_by_seed():
    X, y = load_breast_cancer(return_X_y=True)
    first, second = (SubsetClassifier(cv=5, random_state=s).fit(X, y).path_ for s in (1, 2))
    assert first["score"][0] != second["score"][0]
