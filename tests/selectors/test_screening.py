import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fsrepro import BestSubsetSelector, TableEncoder

y = np.arange(80) % 2
X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 150))).add_prefix("x")
X[["x40", "x90", "x140"]] += 1.5 * y[:, None]


def fit_selector(table=X, model=None, **settings):
    return BestSubsetSelector(model or GaussianNB(), cv=3, random_state=0, **settings).fit(table, y)


def test_screening_keeps_informative_columns_and_disables_proof():
    selector = fit_selector()
    assert selector.screened_[[40, 90, 140]].all() and selector.screened_.sum() < 10
    assert not selector.proved_ and selector.upper_bound_ == np.inf
    expected = cross_val_score(GaussianNB(), selector.transform(X), y, cv=3).mean()
    assert selector.search_score_ == pytest.approx(expected)


def test_screening_preserves_constraints():
    costs = pd.Series(1 + np.arange(150) / 100, X.columns)
    costs["x140"] = 50
    selector = fit_selector(
        keep="x7", feature_groups=[["x3", "x90"]], costs=costs, max_cost=7, screen=6
    )
    assert selector.screened_[[3, 7, 40, 90]].all() and not selector.screened_[140]
    for row in selector.history_.itertuples():
        assert "x7" in row.features and ("x3" in row.features) == ("x90" in row.features)
        assert row.cost == pytest.approx(costs[list(row.features)].sum()) and row.cost <= 7


def test_screening_adds_columns_to_satisfy_min_features():
    assert fit_selector(screen=2, min_features=4).support_.sum() >= 4


def test_screening_supports_text_and_missing_values():
    table = X.assign(word=np.array(["low", "high"])[y], x40=X["x40"].mask(X.index < 5))
    selector = fit_selector(table, make_pipeline(TableEncoder(), GaussianNB()))
    assert selector.screened_[40] and selector.get_feature_names_out().tolist() == ["word"]
