"""Compare block enumeration and branch and bound with brute force, under all constraint types."""

import itertools

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

from fsrepro import BestSubsetSelector, CHATClassifier, SubsetScorer
from fsrepro.search import block_enumeration, margins
from fsrepro.search.branch_and_bound import BranchAndBound
from fsrepro.subsets import SearchSpace, SubsetEvaluator

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def make_problem(seed, n_features):
    rng = np.random.default_rng(seed)
    n_rows, n_classes = rng.integers(40, 100), rng.choice([2, 2, 3, 5])
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(size=(n_rows, n_features)) + 0.6 * rng.normal(size=(n_classes, n_features))[y]
    X = [X, np.rint(X), X * 10.0 ** rng.integers(-3, 4, n_features), (X > 0) * 1.0][seed % 4]
    if rng.random() < 0.5:
        X[:, 3], X[:, 1] = X[:, 0], 2.0
    limits = {"min_features": rng.choice([1, 1, 3]), "max_features": rng.choice([None, 3, 5])}
    if rng.random() < 0.4:
        limits |= {"costs": rng.integers(0, 4, n_features) * 0.1, "max_cost": rng.choice([0.9, 9])}
    if rng.random() < 0.4:
        limits |= {"keep": [2], "feature_groups": [[0, n_features - 1]]}
    model = [CHATClassifier(), GaussianNB(), NearestCentroid()][seed % 3]
    folds = list(StratifiedKFold(3, shuffle=True, random_state=seed).split(X, y))
    scoring = rng.choice(["accuracy", "balanced_accuracy"])
    return model, X, y, {"cv": folds, "scoring": scoring}, SearchSpace(n_features, **limits)


def list_allowed_choices(space):
    choices = np.array(list(itertools.product([False, True], repeat=space.n_units)))
    return choices[space.is_allowed(choices)]


def run_branch_and_bound(scorer, space):
    evaluator = SubsetEvaluator(scorer, space)
    branch_and_bound = BranchAndBound(evaluator, scorer.margins)
    assert branch_and_bound.run_search(np.inf, None) == "finished"
    assert branch_and_bound.upper_bound == evaluator.front.best.score
    return evaluator


@pytest.mark.parametrize("seed", range(60))
def test_block_enumeration_and_branch_and_bound_match_brute_force(seed, monkeypatch):
    if seed % 5 == 0:
        # Folds whose sizes have no small common multiple give inexact losses.
        monkeypatch.setattr(margins, "MAX_TOTAL_LOSS", 1000)
    model, X, y, options, space = make_problem(seed, 11)
    scorer = SubsetScorer(model, X, y, **options)
    brute_force, enumerated = SubsetEvaluator(scorer, space), SubsetEvaluator(scorer, space)
    brute_force(list_allowed_choices(space))
    block_enumeration.enumerate_blocks(enumerated, scorer.margins, None)
    assert list(enumerated.front) == list(brute_force.front)
    assert enumerated.n_evaluations == brute_force.n_evaluations
    assert run_branch_and_bound(scorer, space).front.best == brute_force.front.best


@pytest.mark.parametrize("seed", range(100, 124))
def test_branch_and_bound_matches_cross_val_score(seed):
    model, X, y, options, space = make_problem(seed, 6)
    scores = []
    for mask in space.to_masks(list_allowed_choices(space)):
        if np.ptp(X[:, mask], axis=0).any() or not isinstance(model, NearestCentroid):
            scores.append(cross_val_score(model, X[:, mask], y, **options).mean())
    best = run_branch_and_bound(SubsetScorer(model, X, y, **options), space).front.best
    assert best.score == pytest.approx(max(scores), abs=1e-12)


def test_block_enumeration_with_several_tasks_matches_branch_and_bound():
    X, y = make_classification(90, 23, n_informative=6, random_state=0)
    scorer, space = SubsetScorer(CHATClassifier(), X, y, cv=3), SearchSpace(23)
    enumerated = SubsetEvaluator(scorer, space)
    block_enumeration.enumerate_blocks(enumerated, scorer.margins, 2)
    assert enumerated.n_evaluations == 2**23 - 1
    assert enumerated.front.best == run_branch_and_bound(scorer, space).front.best


@pytest.mark.parametrize("budget", [{"max_nodes": 1}, {"max_evaluations": 30}, {"max_time": 0}])
def test_branch_and_bound_stopped_early_gives_valid_upper_bound(budget):
    X, y = load_breast_cancer(return_X_y=True)
    options = {"cv": KFold(5, shuffle=True, random_state=0), "random_state": 0}
    finished = BestSubsetSelector(GaussianNB(), **options).fit(X, y)
    stopped = BestSubsetSelector(GaussianNB(), **options, **budget).fit(X, y)
    assert finished.proved_ and finished.upper_bound_ == finished.search_score_
    assert not stopped.proved_ and stopped.stop_reason_ == next(iter(budget))
    assert stopped.search_score_ <= finished.search_score_ <= stopped.upper_bound_ <= 1
