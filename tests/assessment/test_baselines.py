import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold

from fsrepro import SubsetClassifier, assess
from fsrepro.assessment.baselines import BoostingBaseline, LassoBaseline, estimators, lasso
from fsrepro.assessment.baselines.lasso import Lasso, fit_lasso_cv
from fsrepro.objectives import GAUSSIAN, Outcome, infer_family


def make_data(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    return X, X[:, :4] @ [1.5, -1, 0.5, 0.3] + rng.logistic(size=n_rows)


def build_design(X):
    return np.vstack([X.T, np.ones(len(X))])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("shape", [(200, 12), (60, 150)])
def test_logistic_lasso_matches_sklearn(n_classes, shape):
    X, latent = make_data(*shape)
    y, penalty = pd.qcut(latent, n_classes, labels=False), 0.04
    settings = {"alpha": penalty * len(y), "solver": "saga", "tol": 1e-9, "max_iter": 20_000}
    reference = linear_model.LogisticRegression(l1_ratio=1, **settings).fit(X, y)
    targets = (np.arange(n_classes)[:, None] == y).astype(float)[n_classes == 2 :]
    outcome = Outcome(infer_family(np.arange(n_classes)), targets, np.ones(len(y)))
    actual = Lasso(build_design(X), outcome).fit(penalty, tolerance=1e-10)
    np.testing.assert_allclose(
        outcome.family.predict(actual @ build_design(X)), reference.predict_proba(X), atol=2e-3
    )


@pytest.mark.parametrize("shape", [(200, 12), (60, 300)])
def test_lasso_cv_matches_sklearn(shape):
    X, y = make_data(*shape)
    outcome, folds = Outcome(GAUSSIAN, y[None], np.ones(len(y))), list(KFold(5).split(X))
    max_penalty = Lasso(build_design(X), outcome).max_penalty
    penalties = max_penalty * lasso.PENALTY_RATIO ** np.arange(16)
    reference = linear_model.LassoCV(alphas=penalties, cv=folds, max_iter=50_000).fit(X, y)
    actual = fit_lasso_cv(build_design(X), outcome, folds)[0]
    np.testing.assert_allclose(actual, [*reference.coef_, reference.intercept_], atol=2e-3)


@pytest.mark.parametrize("baseline_type", [LassoBaseline, BoostingBaseline])
def test_baseline_handles_text_missing_values_and_outliers(baseline_type):
    rng = np.random.default_rng(0)
    is_missing, town = rng.random(600) < 0.3, rng.choice(list("abcd"), 600)
    dose = rng.normal(size=600)
    X = pd.DataFrame(
        {"lab": np.where(is_missing, np.nan, rng.normal(size=600)), "town": town, "dose": dose}
    )
    X["empty"], y = np.nan, 2.0 * is_missing + 2 * (town == "c") + dose
    X.loc[599, ["town", "dose"]] = "new", 1e9
    model = baseline_type(has_classes=False).fit(X[:400], y[:400])
    assert r2_score(y[400:], model.predict(X[400:])) > 0.9


def test_boosting_screen_keeps_nonlinear_effect_and_reports_sampling(monkeypatch):
    monkeypatch.setattr(estimators, "MAX_BOOSTING_COLUMNS", 10)
    monkeypatch.setattr(estimators, "MAX_ROWS", 300)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 200)))
    y = X[150].abs() > 0.7
    model = BoostingBaseline().fit(X[:400], y[:400])
    assert roc_auc_score(y[400:], model.predict_proba(X[400:])[:, 1]) > 0.95
    steps = " ".join(model.describe_steps(400, 200))
    assert "the 10 of all 200 columns" in steps and "a random 300" in steps


def test_assess_baseline_difference_matches_compare():
    X, latent = make_data(150, 6)
    X, y, options = pd.DataFrame(X), latent > 0, {"scoring": "roc_auc", "cv": 3}
    result = assess(SubsetClassifier(), X, y, yardsticks={"lasso": LassoBaseline()}, **options)
    standalone = assess(LassoBaseline(), X, y, **options)
    assert result.yardsticks["lasso"] == (
        (standalone.score, *standalone.interval),
        result.compare(standalone),
    )
    assert "Selected minus lasso" in result.collect_estimates()


def test_assess_resume_skips_completed_folds(tmp_path, monkeypatch):
    X, latent = make_data(90, 4)
    X, y = pd.DataFrame(X), np.where(latent > 0, "ill", "well").astype(object)
    expected, fit, calls = assess(SubsetClassifier(), X, y, cv=4), SubsetClassifier.fit, []

    def fit_and_count(self, X, y, groups=None):
        if len(calls) == 5:
            calls.append("Ctrl-C")
            raise KeyboardInterrupt
        calls.append(len(X))
        return fit(self, X, y, groups)

    monkeypatch.setattr(SubsetClassifier, "fit", fit_and_count)
    with pytest.raises(KeyboardInterrupt):
        assess(SubsetClassifier(), X, y, cv=4, checkpoint=tmp_path / "c.npz")
    resumed = assess(SubsetClassifier(), X, y, cv=4, checkpoint=tmp_path / "c.npz")
    assert len(calls) == 6 + 1 + 2 * 2  # the model on all rows, then two models in two folds
    assert resumed.summary().equals(expected.summary())
    assert resumed.predictions.equals(expected.predictions)
    with pytest.raises(ValueError, match="differs in settings"):
        assess(SubsetClassifier(curves=False), X, y, cv=4, checkpoint=tmp_path / "c.npz")


@pytest.mark.parametrize("baseline_type", [LassoBaseline, BoostingBaseline])
def test_baseline_excludes_target_outlier(baseline_type):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4)))
    y = 10 + 2 * X[0].to_numpy() + rng.normal(size=600)
    model = baseline_type(has_classes=False).fit(X[:300], np.r_[1000, y[1:300]], np.arange(300))
    assert np.mean((model.predict(X[300:]) - y[300:]) ** 2) < 1.5
