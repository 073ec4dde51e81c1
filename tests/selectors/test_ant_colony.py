import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from fsrepro import AntColonySelector

X, y = make_classification(60, 10, random_state=0)


def fit_colony(**settings):
    return AntColonySelector(GaussianNB(), cv=3, random_state=0, **settings).fit(X, y)


def test_colony_size_step_skips_sizes():
    assert set(fit_colony(min_features=2, size_step=3).history_["size"]) == {2, 5, 8}


def test_colony_scores_each_segment_with_its_parameters():
    skewed = {"priors": [0.999, 0.001]}
    selector = fit_colony(segments=[(1, 2, {}), (5, 6, skewed)])
    assert set(selector.history_["size"]) == {1, 2, 5, 6}
    for row in selector.front_.itertuples():
        model = GaussianNB(**(skewed if row.size > 2 else {}))
        expected = cross_val_score(model, X[:, row.features], y, cv=3).mean()
        assert row.score == pytest.approx(expected)


@pytest.mark.parametrize(("setting", "value"), [("heuristic", 1e6), ("costs", 1e-6)])
def test_colony_prefers_high_heuristic_and_low_cost_columns(setting, value):
    values = np.where(np.arange(10) == 7, value, 1)
    selector = fit_colony(min_features=3, q0=1, **{setting: values})
    later = selector.history_.query("size > 3")["features"]
    assert len(later) > 5 and all(7 in features for features in later)


def test_colony_respects_max_cost():
    selector = fit_colony(costs=np.arange(1, 11), max_cost=12)
    assert selector.history_["cost"].max() <= 12 and selector.history_["size"].max() == 4
