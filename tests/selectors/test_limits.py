"""A search that is stopped by a limit still returns a good subset."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from fsrepro import BestSubsetSelector, ExhaustiveSelector, SubsetScorer
from fsrepro.selectors import base
from fsrepro.subsets import budget, evaluator

y = np.arange(400) % 2
X = np.random.default_rng(0).normal(size=(400, 16))
X[:, -5:] += 0.8 * y[:, None]


@pytest.fixture
def clock(monkeypatch):
    """Mock the clock, so that it advances only by 1 ms per scored subset."""
    now, score_masks = [0.0], SubsetScorer.__call__

    def score_and_advance_clock(scorer, masks):
        now[0] += len(masks) / 1000
        return score_masks(scorer, masks)

    monkeypatch.setattr(SubsetScorer, "__call__", score_and_advance_clock)
    for module in (base, budget, evaluator):
        monkeypatch.setattr(module, "monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize("selector_class", [BestSubsetSelector, ExhaustiveSelector])
def test_enumeration_stopped_by_max_time_finds_informative_features(selector_class, clock):
    selector = selector_class(
        GaussianNB(), cv=3, scoring="roc_auc", max_time=0.6, random_state=0
    ).fit(X, y)
    assert selector.stop_reason_ == "max_time" and selector.support_[-5:].all()
    assert clock[0] < 0.61 and not getattr(selector, "proved_", False)


def test_enumeration_stopped_by_max_evaluations_finds_informative_features():
    selector = ExhaustiveSelector(
        GaussianNB(), scoring="roc_auc", max_evaluations=600, random_state=0
    )
    assert selector.fit(X, y).support_[-5:].all() and selector.n_evaluations_ == 600


@pytest.mark.parametrize("n_features", [8, 14])
def test_max_time_has_no_effect_unless_reached(n_features):
    unlimited, limited = (
        BestSubsetSelector(GaussianNB(), cv=3, max_time=limit).fit(X[:, -n_features:], y)
        for limit in (None, 1e4)
    )
    assert limited.proved_ and limited.n_evaluations_ == unlimited.n_evaluations_
    pd.testing.assert_frame_equal(limited.history_, unlimited.history_)


def test_max_time_skips_refit_sampling(monkeypatch):
    monkeypatch.setattr(
        SubsetScorer,
        "estimate_refit_fraction",
        lambda *_: pytest.fail("the refit fraction was sampled"),
    )
    wide = np.random.default_rng(0).normal(size=(40, 300))
    selector = BestSubsetSelector(Ridge(), cv=2, screen=None, max_time=0).fit(wide, wide[:, 0])
    assert (selector.stop_reason_, selector.n_evaluations_) == ("max_time", 1)


def test_branch_and_bound_aborts_early_on_slow_progress():
    data = make_classification(400, 100, n_informative=5, random_state=0)
    selector = BestSubsetSelector(GaussianNB(), random_state=0).fit(*data)
    # The default work limit corresponds to 2.7 million nodes here.
    assert selector.stop_reason_ == "max_nodes" and selector.n_nodes_ < 300_000
    assert selector.search_score_ <= selector.upper_bound_ <= 1
