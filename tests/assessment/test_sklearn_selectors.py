"""Nested cross-validation of scikit-learn's selectors and embedded methods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFE, RFECV, SelectKBest, f_regression
from sklearn.linear_model import Lasso, LassoCV, Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fsrepro import BestSubsetSelector, TableEncoder, assess

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 5)), columns=list("abcde"))
y = 3 * X["b"] - 2 * X["d"] + rng.normal(size=80) / 2
FILTER = SelectKBest(f_regression, k=2)


@pytest.mark.parametrize(
    ("method", "estimator", "reference", "has_all_features"),
    [
        (FILTER, Ridge(), make_pipeline(FILTER, Ridge()), True),
        (make_pipeline(StandardScaler(), FILTER, Ridge()), None, None, True),
        (RFE(Ridge(), n_features_to_select=2), None, None, True),
        (Lasso(0.4), None, None, False),
        (
            GridSearchCV(make_pipeline(StandardScaler(), Lasso()), {"lasso__alpha": [0.4, 9]}),
            None,
            None,
            False,
        ),
    ],
)
def test_assess_matches_sklearn_support_and_predictions(
    method, estimator, reference, has_all_features
):
    result = assess(method, X, y, estimator=estimator, cv=4)
    expected = cross_val_predict(method if reference is None else reference, X, y, cv=result.splits)
    assert result.selected == ["b", "d"] and result.stability == 1
    np.testing.assert_allclose(result.predictions["prediction"], expected)
    np.testing.assert_array_equal(result.predictions["observed"], y)
    assert ("Selected minus all" in repr(result)) == has_all_features
    assert "Optimism" not in repr(result)


@pytest.mark.parametrize(
    "encoder",
    [TableEncoder(), make_column_transformer((OneHotEncoder(), ["e"]), remainder="passthrough")],
)
def test_assess_traces_selected_columns_through_encoder(encoder):
    table = X.assign(e=np.array(["x", "y", "z"])[np.arange(80) % 3])
    target = 3 * X["b"] + 9 * (table["e"] == "y")
    assert assess(make_pipeline(encoder, Lasso(0.5)), table, target, cv=2).selected == ["b", "e"]


def test_compare_pairs_differences_by_fold():
    best_subset = assess(BestSubsetSelector(Ridge(), cv=3, max_features=1), X, y)
    lasso = assess(LassoCV(), X, y)
    difference = lasso.compare(best_subset)
    assert difference.value == pytest.approx(lasso.score - best_subset.score) and difference.low > 0
    value, low, high = best_subset.compare(best_subset)
    assert value == 0 and low == -high
    with pytest.raises(ValueError, match="cv=first.splits"):
        best_subset.compare(assess(Lasso(), X, y, random_state=1))
    with pytest.raises(ValueError, match="r2 and neg_mean_squared_error"):
        best_subset.compare(assess(Lasso(), X, y, scoring="neg_mean_squared_error"))


@pytest.mark.parametrize(
    "wrap_model", [lambda model: BestSubsetSelector(model, cv=3), lambda model: model]
)
def test_assess_ignores_rows_with_zero_weight(wrap_model):
    weights = (np.arange(80) % 2) * 1.0
    corrupted = y.where(weights > 0, 100 * X["a"])
    method = wrap_model(make_pipeline(StandardScaler(), Lasso(0.3)))
    result = assess(method, X, corrupted, sample_weight=weights, cv=4)
    assert result.score > 0.9 and "a" not in result.frequencies.head(2)


def test_assess_weights_pooled_estimate():
    weights = rng.uniform(0.2, 3, 80)
    result = assess(Ridge(), X, y, sample_weight=weights, scoring="neg_root_mean_squared_error")
    expected = mean_squared_error(y, result.predictions["prediction"], sample_weight=weights)
    assert result.score == pytest.approx(-(expected**0.5))
    with pytest.raises(ValueError, match="sample_weight.*non-negative"):
        assess(Ridge(), X, y, sample_weight=-weights)


@pytest.mark.parametrize(
    "method", [LassoCV(), make_pipeline(StandardScaler(), RFECV(Ridge(), cv=3), Ridge())]
)
def test_assess_routes_groups_to_inner_cv_of_sklearn_estimator(method):
    groups = np.arange(80) % 16
    fitted = assess(method, X, y, groups=groups, cv=2).selector
    folds = fitted.cv if isinstance(fitted, LassoCV) else fitted[1].cv
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)


def test_assess_filter_requires_estimator_and_plot_requires_search():
    with pytest.raises(TypeError, match="estimator="):
        assess(FILTER, X, y)
    with pytest.raises(ValueError, match="no front_ to plot"):
        assess(Lasso(), X, y, cv=2).plot_front()


def test_assess_reports_all_incompatible_checkpoints_before_searching(tmp_path):
    selector = BestSubsetSelector(Ridge(), cv=2, checkpoint=tmp_path / "run.npz")
    assess(selector, X, y, cv=3)
    (tmp_path / "run.npz").unlink()
    with pytest.raises(ValueError, match=r"fold1.npz is from another.*fold2.npz, run.fold3.npz"):
        assess(selector, X, -y, cv=3)
    assert not (tmp_path / "run.npz").exists()
