"""Default budgets stay bounded when a fast path often falls back to refitting."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge

from fsrepro import BestSubsetSelector, ExhaustiveSelector
from fsrepro.selectors import plan


def make_collinear_data(n_columns):
    """Return X and y, where every third column of X is the sum of the previous two."""
    X = np.random.default_rng(0).normal(size=(60, n_columns))
    X[:, 2::3] = X[:, 0::3] + X[:, 1::3]
    return X, X[:, 0] + np.random.default_rng(1).normal(size=60)


def test_plan_lowers_default_budget_for_collinear_columns(monkeypatch):
    monkeypatch.setattr(plan, "MAX_GUIDED_EVALUATIONS", 600)
    monkeypatch.setattr(plan, "GUIDED_REFITS", 30)
    X, y = make_collinear_data(18)
    assert BestSubsetSelector(Ridge(), cv=2).fit(X, y).n_evaluations_ == 600
    assert 30 < BestSubsetSelector(LinearRegression(), cv=2).fit(X, y).n_evaluations_ < 200
    explicit = BestSubsetSelector(LinearRegression(), cv=2, max_evaluations=150)
    assert explicit.fit(X, y).n_evaluations_ == 150


def test_plan_lowers_enumeration_limit_for_collinear_columns(monkeypatch):
    monkeypatch.setattr(plan, "MAX_GUIDED_EVALUATIONS", 600)
    monkeypatch.setattr(plan, "GUIDED_REFITS", 30)
    X, y = make_collinear_data(15)
    assert BestSubsetSelector(Ridge(), cv=2).fit(X, y).proved_
    assert not BestSubsetSelector(LinearRegression(), cv=2).fit(X, y).proved_
    with pytest.raises(ValueError, match="BestSubsetSelector"):
        ExhaustiveSelector(LinearRegression(), cv=2).fit(*make_collinear_data(24))
