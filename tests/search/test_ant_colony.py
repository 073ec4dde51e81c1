import numpy as np
import pytest

from fsrepro.search.ant_colony import Colony, apply_global_update, apply_local_update, select_unit
from fsrepro.subsets import SearchSpace, SubsetEvaluator

DRAWS = (np.arange(1000) + 0.5) / 1000


def test_select_unit_exploits_best_available_unit_and_splits_ties():
    desirability, is_available = np.array([9.0, 3.0, 1.0, 3.0]), np.array([False, True, True, True])
    units = [select_unit(desirability, is_available, True, draw) for draw in DRAWS]
    assert np.bincount(units).tolist() == [0, 500, 0, 500]


def test_select_unit_explores_in_proportion_to_desirability():
    desirability, is_available = np.array([9.0, 1.0, 3.0, 4.0]), np.array([False, True, True, True])
    units = [select_unit(desirability, is_available, False, draw) for draw in DRAWS]
    assert np.bincount(units).tolist() == [0, 125, 375, 500]


@pytest.mark.parametrize(
    ("error_count", "expected"), [(4, 0.1 * 0.02 + 0.9 / 4), (0, 0.1 * 0.02 + 1.8)]
)
def test_global_update_matches_equation_2(error_count, expected):
    pheromone = np.array([0.02, 0.5])
    apply_global_update(pheromone, np.array([True, False]), error_count, kappa=0.9)
    np.testing.assert_allclose(pheromone, [expected, 0.5])


def test_local_update_matches_equation_3():
    pheromone = np.array([0.5, 0.5])
    apply_local_update(pheromone, np.array([True, False]), initial=0.02, alpha=0.9)
    np.testing.assert_allclose(pheromone, [0.068, 0.5])


@pytest.mark.parametrize("decay", ["generation", "ant"])
def test_colony_pheromone_matches_reference_updates(decay):
    weights, generations = np.array([1, 5, 2, 7, 3, 4, 6, 8]) / 50, []

    class RecordingEvaluator(SubsetEvaluator):
        def __call__(self, choices):
            generations.append(choices.copy())
            return super().__call__(choices)

    colony = Colony(4, 3, 0.5, 0.7, 0.6, False, "generation", decay, np.ones(8), n_test_rows=50)
    colony.run_search(
        RecordingEvaluator(lambda m: m @ weights, SearchSpace(8)), np.random.default_rng(0), [2, 4]
    )
    assert [set(ants.sum(axis=1)) for ants in generations] == [{2}] * 3 + [{4}] * 3
    expected = np.full(8, 1 / 50)
    for ants, pheromone in zip(generations, colony.pheromone_log, strict=True):
        best_ant = ants[np.round(ants @ weights, 9).argmax()]
        error_count = 50 * (1 - best_ant @ weights)
        for feature in range(8):
            n_decays = ants[:, feature].sum() if decay == "ant" else ants[:, feature].any()
            if best_ant[feature]:
                expected[feature] = 0.3 * expected[feature] + 0.7 / error_count
            else:
                expected[feature] = 1 / 50 + (expected[feature] - 1 / 50) * 0.4**n_decays
        np.testing.assert_allclose(pheromone, expected)
