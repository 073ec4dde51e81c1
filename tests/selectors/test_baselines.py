"""Compare each baseline selector with its definition."""

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from fsrepro.selectors import DistributionSelector, ForwardSelector, RandomSelector

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 30))
y = X[:, :8] @ np.linspace(1, 3, 8) + rng.normal(size=120)


def test_forward_selector_matches_sequential_feature_selector():
    selector = ForwardSelector(Ridge(), cv=3, max_features=4).fit(X[:, :10], y)
    assert selector.n_evaluations_ == 10 + 9 + 8 + 7
    for size, features in zip(selector.front_["size"], selector.front_["features"], strict=True):
        reference = SequentialFeatureSelector(Ridge(), n_features_to_select=size, cv=3).fit(
            X[:, :10], y
        )
        assert features == tuple(reference.get_support(indices=True))


@pytest.mark.parametrize(
    ("density", "mean", "std"), [(0.2, 6, 2.2), (0.5, 15, 2.7), (None, 15, 8.5)]
)
def test_random_selector_sizes_follow_density(density, mean, std):
    selector = RandomSelector(Ridge(), cv=2, density=density, random_state=0).fit(X, y)
    sizes = selector.history_["size"]
    assert selector.history_["features"].nunique() == selector.n_evaluations_ == 1000
    assert (sizes.mean(), sizes.std()) == pytest.approx((mean, std), rel=0.12)


@pytest.mark.parametrize("seed", range(3))
def test_distribution_selector_learns_only_with_positive_learning_rate(seed):
    def measure_final_recall(rate):
        selector = DistributionSelector(Ridge(), cv=2, learning_rate=rate, random_state=seed)
        return np.mean(
            [np.isin(range(8), f) for f in selector.fit(X, y).history_["features"][-200:]]
        )

    assert measure_final_recall(0.2) > 0.85 and measure_final_recall(0) == pytest.approx(
        0.5, abs=0.06
    )


@pytest.mark.parametrize("selector_class", [RandomSelector, ForwardSelector, DistributionSelector])
def test_baseline_satisfies_constraints_and_finishes_in_small_space(selector_class):
    limits = {"min_features": 2, "max_features": 4, "keep": [5], "feature_groups": [[0, 1]]}
    selector = selector_class(
        Ridge(), cv=3, costs=[1, 1, 9, 2, 2, 1], max_cost=6, random_state=0, **limits
    )
    history = selector.fit(X[:, :6], y).history_
    assert selector.stop_reason_ == "finished" and history["size"].between(2, 4).all()
    assert all(5 in f and 2 not in f and (0 in f) == (1 in f) for f in history["features"])
    assert selector.search_score_ == history["score"].max()
    expected = cross_val_score(Ridge(), selector.transform(X[:, :6]), y, cv=3).mean()
    assert selector.search_score_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("selector_class", "settings"),
    [
        (RandomSelector, {"density": 2}),
        (RandomSelector, {"max_evaluations": None}),
        (DistributionSelector, {"population_size": 1}),
        (DistributionSelector, {"learning_rate": -1}),
    ],
)
def test_baseline_error_names_invalid_parameter(selector_class, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        selector_class(Ridge(), **settings).fit(X, y)
