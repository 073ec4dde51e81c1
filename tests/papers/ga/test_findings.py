"""Tests of the GA tables and their generated sentences, on synthetic runs."""

import pandas as pd
import pytest

from fsrepro.papers.ga import findings, protocol, published, tables


def make_runs(dataset="heart", seeds=3, **changes):
    """Return annotated synthetic runs for each seed and operator pair, with `changes` applied."""
    row = {"dataset": dataset, "features": published.FEATURES[dataset], "size": 4, "fitness": 0.8}
    row |= {"optimum": 0.8, "all_features": 0.6, "generations": 10, "generated": 500}
    row |= {"distinct": 400, "stop": "target_score", "n_generations": 50}
    rows = pd.DataFrame(
        row | {"seed": seed, "crossover": crossover, "selection": selection}
        for seed in range(seeds)
        for crossover, selection in protocol.OPERATORS.values()
    )
    return tables.annotate_runs(rows.assign(**changes))


def test_results_table_lists_quantiles_after_published_row():
    runs = make_runs(fitness=lambda rows: rows["seed"].map({0: 0.8, 1: 0.4, 2: 0.6}))
    table = tables.build_results_table(runs, "heart").query("Operators == 'uniform, roulette'")
    assert table["Fitness"].tolist() == [0.82963, 0.6, 0.4, 0.8]
    assert table["% Optimal"].iloc[1] == pytest.approx(75)
    assert tables.summarize_search_effort(runs).loc["heart", "% at optimum"] == pytest.approx(
        100 / 3
    )
    assert "% Optimal in runs 4 and 5" in findings.describe_dataset_runs(runs, "heart")


def test_results_table_omits_paper_for_other_settings():
    runs = make_runs(crossover=3, selection="rank")
    assert "paper" not in set(tables.build_results_table(runs, "heart")["Source"])
    assert "paper" not in set(
        tables.build_results_table(make_runs(), "heart", with_paper=False)["Source"]
    )
    assert "paper" not in findings.describe_dataset_runs(runs, "heart", with_paper=False)


def test_annotate_runs_substitutes_best_fitness_for_missing_optimum():
    runs = make_runs(optimum=float("nan"), fitness=[0.4, 0.8, 0.6, 0.4, 0.4, 0.4] * 3)
    assert runs["percent_optimal"].head(3).tolist() == pytest.approx([50, 100, 75])


def test_expand_curves_fills_generations_between_change_points():
    run = make_runs().head(1).assign(gain_generations=[[0, 2]], gain_fitness=[[0.4, 0.8]])
    assert tables.expand_curves(run)["percent_optimal"].tolist() == [50, 50] + [100] * 49


@pytest.mark.parametrize(
    ("roulette", "expected"),
    [(0.6, "Tournament beats"), (0.8, "Roulette beats"), (0.7, "do not separate")],
)
def test_describe_selection_effect_names_better_selection(roulette, expected):
    fitness = {"roulette": roulette, "tournament": 0.7}
    runs = make_runs(seeds=10, fitness=lambda rows: rows["selection"].map(fitness))
    assert expected in findings.describe_selection_effect(tables.compute_selection_effect(runs))
    assert "too few" in findings.describe_selection_effect(
        tables.compute_selection_effect(runs.query("seed < 3"))
    )


@pytest.mark.parametrize(("n_poor_subsets", "expected"), [(2, "says little"), (998, "work to do")])
def test_near_optimal_count_gives_initial_population_probability(n_poor_subsets, expected):
    row = {"dataset": "breast", "levels": [0.5, 0.98, 1.0], "counts": [n_poor_subsets, 1, 1]}
    table = tables.count_near_optimal_subsets(pd.DataFrame([row]))
    assert table.iloc[0, -1] == pytest.approx(
        100 * (1 - (n_poor_subsets / (n_poor_subsets + 2)) ** 10)
    )
    assert expected in findings.describe_near_optimal_subsets(table)


@pytest.mark.parametrize(
    ("best_pair_fitness", "expected"), [(0.96, "Breast run 6"), (0.99, "is matched")]
)
def test_describe_unattainable_runs_compares_fitness_at_same_size(best_pair_fitness, expected):
    row = {"dataset": "breast", "best_by_size": [0.9, best_pair_fitness] + [0.99] * 7}
    assert expected in findings.describe_unattainable_runs(pd.DataFrame([row]))


def test_describe_paper_inconsistencies_lists_known_errata():
    text = findings.describe_paper_inconsistencies()
    for expected in ("24 of the 24", "runs 3, 4, 5 and 6 took 56 to 65", "of Credit run 3 cannot"):
        assert expected in text
    assert "Credit run 6 drops 42.86%" in text
