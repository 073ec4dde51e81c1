import numpy as np
import pytest

from fsrepro.search import operators
from fsrepro.search.genetic import GeneticAlgorithm
from fsrepro.subsets import SearchSpace, SubsetEvaluator

FIRST, SECOND = np.zeros((4000, 4), bool), np.ones((4000, 4), bool)


def collect_children(name):
    children = operators.CROSSOVERS[name](FIRST, SECOND, np.random.default_rng(0))
    return {"".join(map(str, child * 1)) for child in children}


def test_crossover_produces_exactly_the_possible_children():
    assert collect_children("one_point") == {"0111", "0011", "0001"}
    assert collect_children("two_point") == {"0100", "0110", "0010"}
    assert len(collect_children("uniform")) == 16


@pytest.mark.parametrize(
    ("name", "fitness", "expected"),
    [
        ("roulette", [0.1, 0.3, 0.6], [0.1, 0.3, 0.6]),
        ("roulette", [-4, -3, -1, -np.inf], [0, 0.25, 0.75, 0]),
        ("roulette", [0, 0], [0.5, 0.5]),
        ("tournament", [0.1, 0.3, 0.6], [1 / 9, 3 / 9, 5 / 9]),
        ("rank", [7, 0.3, 0.3], [0.5, 0.25, 0.25]),
    ],
)
def test_selection_frequencies_match_theory(name, fitness, expected):
    drawn = operators.SELECTIONS[name](np.array(fitness, float), 40_000, np.random.default_rng(0))
    np.testing.assert_allclose(
        np.bincount(drawn, minlength=len(expected)) / 40_000, expected, atol=0.01
    )


def test_mutation_frequency_matches_rate():
    rng = np.random.default_rng(0)
    assert operators.mutate_per_bit(FIRST, 0.15, rng).mean() == pytest.approx(0.15, abs=0.01)
    flips = operators.mutate_one_bit(FIRST, 0.15, rng).sum(axis=1)
    assert (flips.max(), flips.mean()) == (1, pytest.approx(0.15, abs=0.02))


def run_algorithm(scorer, **stopping_rules):
    operator_functions = (
        operators.cross_uniform,
        operators.select_by_tournament,
        operators.mutate_per_bit,
    )
    stopping_rules = {"n_generations": 50, "patience": None, "target_score": None} | stopping_rules
    algorithm = GeneticAlgorithm(10, 4, *operator_functions, 0.15, **stopping_rules)
    evaluator = SubsetEvaluator(scorer, SearchSpace(6))
    return algorithm.run_search(evaluator, np.random.default_rng(1)), algorithm, evaluator


def test_genetic_algorithm_applies_stopping_rules_and_counts_individuals():
    reason, algorithm, evaluator = run_algorithm(lambda masks: masks.mean(axis=1))
    assert (reason, algorithm.n_generated) == ("n_generations", 10 + 50 * 4)
    assert evaluator.n_evaluations <= 63
    reason, algorithm, _ = run_algorithm(lambda masks: masks.mean(axis=1), target_score=1.0)
    assert (reason, algorithm.generation_log[-1][1]) == ("target_score", 1.0)
    assert all(row[1] < 1 for row in algorithm.generation_log[:-1])
    reason, algorithm, _ = run_algorithm(lambda masks: np.ones(len(masks)), patience=25)
    assert (reason, algorithm.generation_log[-1][0]) == ("patience", 25)


def test_genetic_algorithm_replaces_least_fit_individuals():
    _, algorithm, evaluator = run_algorithm(lambda masks: masks.mean(axis=1), n_generations=0)
    fitness = np.array([5, 0, 6, 1, 7, 2, 8, 3, 9, 4]) + 10.0
    algorithm._replace_worst(np.ones((10, 6), bool), fitness, evaluator, np.random.default_rng(0))
    assert np.flatnonzero(fitness <= 1).tolist() == [1, 3, 5, 7]
