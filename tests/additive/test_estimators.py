"""SubsetClassifier and SubsetRegressor, on synthetic data with known effects."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsrepro import SubsetClassifier, SubsetRegressor, assess
from fsrepro.additive import estimators


def make_noise(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x"), rng


def make_raw_table(n_rows, seed):
    """Generate a table with a U-shaped, a skewed, a categorical and a missingness effect."""
    X, rng = make_noise(n_rows, 12, seed)
    ward, is_missing = rng.choice(["a", "b", "c"], n_rows), rng.random(n_rows) < 0.3
    logit = 1.5 * np.abs(X["x0"]) + X["x1"] + 1.5 * (ward == "b") - 2 * is_missing - 2
    X = X.assign(x1=np.exp(3 * X["x1"]), ward=ward, lab=np.where(is_missing, np.nan, X["x2"]))
    return X.assign(name=[f"p{i}" for i in range(n_rows)], same=1.0), logit.to_numpy(), rng


def get_selected(model):
    return set(model.get_feature_names_out())


def test_classifier_selects_true_columns_and_is_calibrated():
    X, logit, rng = make_raw_table(1500, 0)
    y = np.where(rng.random(1500) < expit(logit), "ill", "well")
    model = SubsetClassifier().fit(X, y)
    assert get_selected(model) == {"x0", "x1", "ward", "lab"}
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "ill").mean(), abs=1e-8)
    X_test, truth, _ = make_raw_table(3000, 1)
    risks = model.predict_proba(X_test)[:, 0]
    assert np.abs(risks - expit(truth)).mean() < 0.05
    assert np.polyfit(risks, expit(truth), 1)[0] == pytest.approx(1, abs=0.08)


def test_regressor_fit_is_scale_invariant():
    X, signal, rng = make_raw_table(600, 0)
    y = signal + rng.normal(size=600) / 2
    model = SubsetRegressor().fit(X, y)
    X_test, truth, _ = make_raw_table(2000, 1)
    assert get_selected(model) == {"x0", "x1", "ward", "lab"} and model.score(X_test, truth) > 0.96
    rescaled = SubsetRegressor().fit(X.assign(x0=X["x0"] * 1e-9 + 1), y * 1e12 - 5e12)
    actual = rescaled.predict(X_test.assign(x0=X_test["x0"] * 1e-9 + 1))
    np.testing.assert_allclose(actual / 1e12 + 5, model.predict(X_test), atol=1e-4)


@pytest.mark.parametrize("n_classes", [3, 12])
def test_classifier_recovers_multiclass_probabilities(n_classes):
    X, rng = make_noise(3000, 8)
    truth = softmax(X.to_numpy()[:, :3] @ rng.normal(size=(3, n_classes)) * 1.5, axis=1)
    y = (truth.cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    model = SubsetClassifier().fit(X[:1000], y[:1000])
    assert get_selected(model) == {"x0", "x1", "x2"}
    assert (
        log_loss(y[1000:], model.predict_proba(X[1000:])) < log_loss(y[1000:], truth[1000:]) + 0.06
    )
    prevalences = np.bincount(y[:1000]) / 1000
    np.testing.assert_allclose(model.predict_proba(X[:1000]).mean(axis=0), prevalences, atol=1e-5)


def test_coef_is_in_column_units():
    X, rng = make_noise(2000, 6)
    X = X.assign(x1=X["x1"] * 1000 + 5000)
    y = 3 * X["x0"] - 0.002 * X["x1"] + 7 + rng.normal(size=2000) / 5
    model = SubsetRegressor(curves=False).fit(X, y)
    np.testing.assert_allclose(model.coef_, [3, -0.002, 0, 0, 0, 0], rtol=0.01)
    np.testing.assert_allclose(X @ model.coef_ + model.intercept_, model.predict(X))
    classifier = SubsetClassifier(curves=False).fit(X, rng.random(2000) < expit(y / 2))
    np.testing.assert_allclose(classifier.coef_[0, :2], [1.5, -0.001], rtol=0.15)
    assert not hasattr(SubsetRegressor().fit(X, y), "coef_")


def test_regressor_is_robust_to_outliers():
    X, rng = make_noise(400, 3)
    y = X["x0"] + rng.normal(size=400) / 5
    with_outliers = X.assign(x0=np.r_[1e15, np.inf, -np.inf, X["x0"][3:]])
    model = SubsetRegressor().fit(with_outliers, y)
    assert model.score(X[3:], y[3:]) > 0.9
    extremes = model.predict(X[:4].assign(x0=[-np.inf, 1e300, np.nan, 0]))
    assert (np.abs(extremes) < 5).all() and extremes[2] == pytest.approx(y.mean(), abs=0.1)


def test_classifier_scores_at_chance_on_noise():
    X, rng = make_noise(200, 60)
    y = rng.random(200) < 0.3
    result = assess(SubsetClassifier(), X, y, scoring="roc_auc")
    assert result.interval[0] < 0.5 < result.interval[1] and np.isfinite(result.difference.value)
    X_test, _ = make_noise(2000, 60, 1)
    assert result.model.predict_proba(X_test)[:, 1].std() < 0.1


def test_path_scores_repeat_selection_in_each_fold():
    X, rng = make_noise(150, 300)
    y = np.arange(150) % 2
    model = SubsetClassifier(max_features=8, min_features=8).fit(X, y)
    assert roc_auc_score(y, model.decision_function(X)) > 0.8
    assert model.path_["size"].tolist() == [8] and model.path_["score"].item() < 0.62


def test_path_reports_cost_score_and_loss_per_step():
    X, rng = make_noise(1000, 10)
    y = 3 * X["x4"] + 2 * X["x7"] + X["x1"] + rng.normal(size=1000)
    path = SubsetRegressor(max_features=5, costs=np.full(10, 2.5)).fit(X, y).path_
    assert path["added"][:3].tolist() == [("x4",), ("x7",), ("x1",)]
    assert path["cost"].tolist() == [2.5, 5, 7.5, 10, 12.5] and path["chosen"].idxmax() == 2
    np.testing.assert_allclose(path["score"], np.array([9, 13, 14, 14, 14]) / 15, atol=0.04)
    np.testing.assert_allclose(path["loss"], [6, 2, 1, 1, 1], rtol=0.15)


@given(st.integers(0, 10**6))
def test_path_satisfies_constraints_at_every_step(seed):
    X, rng = make_noise(60, 7, seed)
    costs, min_size = rng.integers(1, 9, 7), int(rng.integers(1, 5))
    limits = {"keep": ["x6"] * (seed % 2), "feature_groups": [["x1", "x4"]], "costs": costs}
    limits |= {"min_features": min_size, "max_features": min_size + int(rng.integers(0, 3))}
    model = SubsetRegressor(max_cost=int(rng.integers(8, 30)), **limits)
    try:
        model.fit(X, X @ rng.normal(size=7))
    except ValueError as error:
        assert "cannot hold" in str(error)
        return
    for row in model.path_.itertuples():
        assert min_size <= row.size <= model.max_features and row.cost <= model.max_cost
        assert row.cost == costs[X.columns.get_indexer(row.features)].sum()
        assert ("x1" in row.features) == ("x4" in row.features) and set(model.keep) <= {
            *row.features
        }
    assert get_selected(model) == set(model.path_.query("chosen")["features"].item())


def test_costs_only_break_ties_between_equivalent_subsets():
    n_cheap = 0
    for seed in range(20):
        X, rng = make_noise(500, 6, seed)
        y = X["x0"] + X["x1"] + rng.normal(size=500)
        X = X.assign(x2=X["x0"] + rng.normal(size=500) / 50, x3=X["x0"] + X["x1"])
        assert get_selected(SubsetRegressor().fit(X, y)) >= {"x3"}
        model = SubsetRegressor(costs=[9, 1, 1, 50, 1, 1]).fit(X, y)
        n_cheap += get_selected(model) - {"x4", "x5"} == {"x1", "x2"}
        model = SubsetRegressor(costs=[90, 1, 1, 1]).fit(X[["x0", "x1", "x4", "x5"]], y)
        assert "x0" in get_selected(model)
    # x3 has half the parameters of x1 and x2, so it is sometimes significantly better.
    assert n_cheap >= 14


def test_max_cost_prefers_several_cheap_columns():
    X, rng = make_noise(800, 5)
    y = X @ [1.2, 1, 1, 1, 0] + rng.normal(size=800)
    assert get_selected(SubsetRegressor(costs=[9, 3, 3, 3, 1], max_cost=9).fit(X, y)) == {
        "x1",
        "x2",
        "x3",
    }


def test_groups_prevent_leakage_between_replicates():
    X, rng = make_noise(40, 10)
    rows = np.repeat(np.arange(40), 10)
    X, y = X.iloc[rows] + rng.normal(size=(400, 10)) / 50, rows % 2
    ungrouped, grouped = (
        SubsetClassifier().fit(X, y, g).path_["score"].max() for g in (None, rows)
    )
    assert ungrouped > 0.95 and grouped < 0.8


def test_survey_weights_are_scale_invariant():
    X, rng = make_noise(400, 4)
    y, weights = rng.random(400) < expit(X["x0"]), rng.uniform(0.2, 2, 400)
    first, second = (SubsetClassifier().fit(X, y, sample_weight=weights * k) for k in (1, 3000))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-8)
    assert np.average(first.predict_proba(X)[:, 1] - y, weights=weights) == pytest.approx(
        0, abs=1e-8
    )


def test_row_sampling_preserves_prevalence(monkeypatch):
    monkeypatch.setattr(estimators, "MAX_SELECTION_ROWS", 1000)
    monkeypatch.setattr(estimators, "MAX_FIT_ROWS", 3000)
    X, rng = make_noise(20_000, 5)
    y = rng.random(20_000) < expit(1.5 * X["x3"] - 5)
    model = SubsetClassifier().fit(X, y)
    assert "x3" in get_selected(model) and "of the 20,000 rows chose" in " ".join(model.steps_)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)


def test_stand_ins_lists_only_effective_substitutes():
    X, rng = make_noise(600, 8)
    y = 2 * X["x0"] + X["x1"] + rng.normal(size=600)
    X = X.assign(proxy=np.exp(X["x0"] + rng.normal(size=600) / 5), weak_proxy=X["x1"] + 2 * X["x2"])
    X = X.drop(columns="x2")
    actual = SubsetRegressor(max_features=2).fit(X, y).stand_ins(X, y)
    assert actual[["column", "stand_in"]].values.tolist() == [["x0", "proxy"]]
    assert actual["recovered"].item() == pytest.approx(0.96, abs=0.04)
    assert SubsetRegressor().fit(X[["x0"]], y).stand_ins(X[["x0"]], y).empty


def test_model_table_reproduces_decision_function():
    X, logit, rng = make_raw_table(500, 0)
    model = pickle.loads(pickle.dumps(SubsetClassifier().fit(X, rng.random(500) < expit(logit))))
    table, row = model.model_.table(), X.iloc[7]
    total = table["effect"].iloc[0]
    for column, part in table[1:].groupby("column"):
        if isinstance(row[column], str) or np.isnan(row[column]):
            total += part.set_index("value")["effect"][row.fillna("(missing)")[column]]
        else:
            total += np.interp(row[column], part["value"][:-1].astype(float), part["effect"][:-1])
    assert total == pytest.approx(model.decision_function(X)[7], abs=1e-12)
    np.testing.assert_array_equal(
        model.model_.predict(X[sorted(get_selected(model))]), model.predict(X)
    )


def test_regressor_supports_pipeline_grid_search_and_threads():
    X, rng = make_noise(200, 6)
    y = X["x2"] ** 2 + rng.normal(size=200) / 3
    grid = {"subsetregressor__curves": [False, True]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SubsetRegressor()), grid).fit(X, y)
    assert search.best_params_ == {"subsetregressor__curves": True}
    for cv in (None, TimeSeriesSplit(3), list(KFold(3).split(X))):
        serial, threaded = (SubsetRegressor(cv=cv, n_jobs=n).fit(X, y) for n in (1, 2))
        pd.testing.assert_frame_equal(serial.path_, threaded.path_, check_exact=True)


@pytest.mark.parametrize(
    "y",
    [[0] * 29 + [1], [0] * 14 + [1] * 15 + [2], [0] * 15 + [1] * 15, np.ones(30), np.arange(30.0)],
)
def test_fit_on_degenerate_table_gives_finite_predictions(y):
    X = pd.DataFrame({"line": np.arange(30.0), "same": 1, "blank": np.nan, "word": "a"})
    estimator_type = SubsetRegressor if np.asarray(y).dtype.kind == "f" else SubsetClassifier
    for model in (
        estimator_type().fit(X, y),
        estimator_type(keep=list(X)).fit(X, y),
        estimator_type().fit(X[["blank"]], y),
    ):
        assert np.isfinite(model.model_.compute_linear_predictor(X)).all()
    assert estimator_type().fit(X, y).score(X, y) > 0.9


def test_fit_rejects_date_column():
    with pytest.raises(ValueError, match="'seen' holds dates"):
        SubsetRegressor().fit(pd.DataFrame({"seen": pd.date_range("2020", periods=9)}), range(9))


def test_plots_show_model_effects_and_path_scores():
    X, logit, _ = make_raw_table(300, 0)
    model = SubsetRegressor(max_features=4).fit(X.rename(columns={"x0": "$x^$"}), logit)
    curves, path = model.plot_curves(), model.plot_path()
    for figure in (curves, path):
        figure.draw_without_rendering()  # raises if the label is parsed as mathtext
    for axes, term in zip(curves.axes, model.model_.terms, strict=True):
        assert axes.get_xlabel() == term.column
        assert sorted(axes.lines[0].get_ydata()) == sorted(term.effects[:, 0])
    assert path.axes[0].lines[0].get_xdata().tolist() == model.path_["score"].tolist()
