"""A search ends when it requests no new subsets, whatever its limits."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

from fsrepro import AntColonySelector, ExhaustiveSelector, GeneticSelector
from fsrepro.selectors import DistributionSelector
from fsrepro.selectors.base import SubsetSelector

X, y = load_iris(return_X_y=True)
# Stands for an endless loop, so that a failing test still ends.
MAX_REQUESTS = 30_000


class RepeatingSelector(SubsetSelector):
    def _search(self, evaluator, scorer, job):
        for _ in range(MAX_REQUESTS):
            evaluator(np.eye(4, dtype=bool))
        return "endless"


class FilteringSelector(SubsetSelector):
    def _search(self, evaluator, scorer, job):
        choices = np.eye(4, dtype=bool)
        for _ in range(MAX_REQUESTS):
            if len(indices := evaluator.find_unscored(choices)):
                evaluator(choices[indices])
        return "endless"


class StallingSelector(SubsetSelector):
    def _search(self, evaluator, scorer, job):
        for choice in np.eye(4, dtype=bool):
            for _ in range(4_000):
                evaluator(choice[None])
        return "complete"


@pytest.mark.parametrize(
    ("selector_class", "limits", "expected"),
    [
        (FilteringSelector, {}, "finished"),
        (RepeatingSelector, {"max_evaluations": 100}, "finished"),
        (RepeatingSelector, {"max_time": 3600}, "finished"),
        (RepeatingSelector, {"max_evaluations": 4}, "max_evaluations"),
    ],
)
def test_custom_search_ends_after_convergence(selector_class, limits, expected):
    selector = selector_class(GaussianNB(), **limits).fit(X, y)
    assert (selector.stop_reason_, selector.n_evaluations_) == (expected, 4)
    best = ExhaustiveSelector(GaussianNB(), max_features=1).fit(X, y)
    np.testing.assert_array_equal(selector.support_, best.support_)


def test_custom_search_continues_while_it_finds_new_subsets():
    assert StallingSelector(GaussianNB()).fit(X, y).stop_reason_ == "complete"


def test_genetic_search_ends_in_exhausted_space():
    selector = GeneticSelector(
        GaussianNB(), n_generations=MAX_REQUESTS, patience=None, random_state=0
    ).fit(X, y)
    assert selector.stop_reason_ == "finished"
    assert selector.search_score_ == ExhaustiveSelector(GaussianNB()).fit(X, y).search_score_


def test_ant_colony_continues_with_next_size_after_convergence():
    selector = AntColonySelector(GaussianNB(), n_generations=MAX_REQUESTS, random_state=0)
    generations = selector.fit(X[:, :2], y).generations_.groupby("size")["generation"].max()
    assert generations.index.tolist() == [1, 2] and generations.max() < MAX_REQUESTS


def test_distribution_search_ends_when_every_column_is_kept():
    selector = DistributionSelector(GaussianNB(), keep=[0, 1, 2, 3]).fit(X, y)
    assert (selector.stop_reason_, selector.n_evaluations_) == ("finished", 1)
