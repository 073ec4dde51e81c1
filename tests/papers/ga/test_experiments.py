import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

from fsrepro.papers.ga import protocol
from fsrepro.papers.ga.experiments import ga_curves, ga_landscape, ga_optima, ga_runs


@given(
    dataset=st.sampled_from(["breast", "heart"]),
    seed=st.integers(0, 1000),
    crossover=st.sampled_from([*protocol.CROSSOVERS, 3]),
    selection=st.sampled_from([*protocol.SELECTIONS, "rank"]),
    tenths=st.sampled_from([4, 9]),
    knows_optimum=st.booleans(),
)
def test_ga_runs_row_is_consistent(dataset, seed, crossover, selection, tenths, knows_optimum):
    row = ga_runs(
        dataset,
        seed,
        crossover=crossover,
        selection=selection,
        offspring_share=tenths / 10,
        knows_optimum=knows_optimum,
    )
    model, X, y, folds = protocol.build_task(dataset, seed)
    refitted = cross_val_score(model, X[:, row["subset"]], y, cv=folds).mean()
    population = protocol.POPULATION[dataset]
    assert row["fitness"] == pytest.approx(refitted, abs=1e-6)
    assert max(row["fitness"], row["all_features"]) <= row["optimum"]
    assert row["size"] == len(row["subset"])
    assert row["generated"] == population + population * tenths // 10 * row["generations"]
    assert row["distinct"] <= row["generated"]
    assert row["generations"] <= 50
    assert (row["stop"] == "target_score") == (knows_optimum and row["fitness"] == row["optimum"])


@pytest.mark.parametrize(
    "setting",
    [
        {"crossover": 3},
        {"selection": "rank"},
        {"mutation": "one_bit"},
        {"mutation_rate": 0.02},
        {"imputation": "median"},
        {"standardise": True},
    ],
    ids=str,
)
def test_ga_runs_passes_each_setting_to_search(setting):
    assert ga_runs("hepatitis", 0) == ga_runs("hepatitis", 0) != ga_runs("hepatitis", 0, **setting)


@pytest.mark.parametrize("seed", range(3))
def test_ga_curves_extends_ga_runs(seed):
    run, curve = ga_runs("heart", seed), ga_curves("heart", seed)
    step_index = np.searchsorted(curve["gain_generations"], run["generations"], side="right") - 1
    assert curve["gain_fitness"][step_index] == run["fitness"]


def test_ga_landscape_counts_all_subsets_and_includes_optimum():
    landscape, best = ga_landscape("heart", 2), ga_optima("heart", 2)
    assert sum(landscape["counts"]) == 2**13 - 1
    assert landscape["levels"][-1] == landscape["best_by_size"][best["size"] - 1] == best["optimum"]
    assert landscape["best_by_size"][-1] == best["all_features"]
    assert best["majority"] == pytest.approx(150 / 270, abs=1e-6)


@pytest.mark.parametrize(
    ("dataset", "setting", "parameter_name"),
    [
        ("heart", {"ties": "middle"}, "ties must be"),
        ("heart", {"imputation": "zero"}, "imputation"),
        ("heart", {"offspring_share": 0}, "offspring_share"),
        ("heart", {"mutation_rate": 2}, "mutation_rate"),
    ],
)
def test_ga_runs_rejects_invalid_setting(dataset, setting, parameter_name):
    with pytest.raises(ValueError, match=parameter_name):
        ga_runs(dataset, 0, **setting)


def test_ga_runs_has_no_optimum_above_enumeration_limit():
    row = ga_runs("wdbc", 0, population_size=12, n_offspring=5, n_generations=3)
    assert np.isnan(row["optimum"])
    assert (row["generated"], row["stop"]) == (12 + 3 * 5, "n_generations")


def test_ga_runs_offspring_count_matches_published_tables():
    row = ga_runs("heart", 0, knows_optimum=False)
    assert row["generated"] == 100 + 90 * row["generations"]
