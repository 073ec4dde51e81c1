"""Check the arithmetic in docs/departures.md against the papers' tables as printed."""

import numpy as np
import pytest

from fsrepro.datasets import DatasetUnavailable, load
from fsrepro.papers.aco.protocol import DESIGNS
from fsrepro.papers.aco.published import TABLE_1, TABLE_3
from fsrepro.papers.ga import protocol, published

RUNS = published.build_run_table()


def is_attainable_accuracy(accuracy, n_rows, tolerance):
    """Return whether `accuracy` is within `tolerance` of a multiple of 1 / `n_rows`."""
    return abs(accuracy - round(accuracy * n_rows) / n_rows) <= tolerance


def test_aco_table_3_has_three_inconsistent_reductions():
    computed = 1 - TABLE_3["size"] / TABLE_3["n_features"]
    inconsistent = computed[(computed - TABLE_3["reduction"]).abs() > 1e-4].round(4)
    assert inconsistent.to_dict() == {"thyroid_ann": 0.3333, "dermatology": 0.7941, "wpbc": 0.5333}


@pytest.mark.parametrize(
    ("feature_count_row", "row"),
    [("thyroid_ann", "dermatology"), ("dermatology", "thyroid_ann"), ("wpbc", "wpbc")],
)
def test_inconsistent_reductions_match_another_feature_count(feature_count_row, row):
    computed = 1 - TABLE_3.loc[row, "size"] / TABLE_1.loc[feature_count_row, "n_features"]
    assert computed == pytest.approx(TABLE_3.loc[row, "reduction"], abs=1e-4)


def test_aco_attribute_counts_differ_for_wpbc_and_wdbc():
    differing = TABLE_1["n_features"] != TABLE_3["n_features"]
    assert differing[differing].index.tolist() == ["wpbc"]
    assert TABLE_1.loc["wdbc", "n_features"] == load("wdbc").X.shape[1] + 2


def test_aco_table_3_has_four_unattainable_accuracies():
    impossible = [
        accuracy
        for name, row in TABLE_3.iterrows()
        for accuracy in row[["all_accuracy", "accuracy"]]
        if not is_attainable_accuracy(accuracy, DESIGNS[name].test_rows, 1e-4)
    ]
    assert impossible == [0.945, 0.9557, 0.6429, 0.775]


def test_aco_table_2_contradicts_paper_text():
    assert sum(d.search_hidden != d.final_hidden for d in DESIGNS.values()) == 5
    train_percentages = [
        round(100 * d.train_rows / (d.train_rows + d.test_rows)) for d in DESIGNS.values()
    ]
    assert (min(train_percentages), max(train_percentages)) == (73, 82)


@pytest.mark.parametrize(("name", "fraction"), [("wpbc", 0.763), ("thyroid_discordant", 0.985)])
def test_majority_class_fractions_match_documentation(name, fraction):
    try:
        labels = load(name).y
    except DatasetUnavailable:
        pytest.skip(f"{name} is unavailable.")
    assert round(labels.value_counts(normalize=True).max(), 3) == fraction


def test_ga_counts_imply_offspring_fraction_of_nine_tenths():
    population = RUNS["dataset"].map(protocol.POPULATION)
    assert len(RUNS) == 24
    assert np.allclose(RUNS["generated"], population * (2 + 0.9 * RUNS["generations"]))


def test_ga_generation_limit_is_exceeded_by_four_runs():
    over_limit = RUNS[RUNS["generations"] > protocol.MAX_GENERATIONS]
    assert set(over_limit["dataset"]) == {"hepatitis"}
    assert sorted(over_limit["generations"]) == [56, 60, 64, 65]


def test_unattainable_credit_fitness_is_a_hepatitis_value():
    credit, hepatitis = (RUNS[RUNS["dataset"] == name] for name in ("credit", "hepatitis"))
    (unattainable,) = [
        value for value in credit["fitness"] if not is_attainable_accuracy(value, 690, 1e-6)
    ]
    assert (unattainable, (hepatitis["fitness"] == unattainable).sum()) == (0.83875, 3)


def test_ga_table_1_optima_contradict_result_tables():
    assert (RUNS.query("dataset == 'credit'")["fitness"] > published.OPTIMUM["credit"]).sum() == 2
    rows = [row for row in published.PRINTED["hepatitis"] if row[5] is not None]
    lower_bound = max(100 * row[2] / (row[5] + 0.005) for row in rows)
    upper_bound = min(100 * row[2] / (row[5] - 0.005) for row in rows)
    assert (
        round(lower_bound, 4) == round(upper_bound, 4) == 0.8508 != published.OPTIMUM["hepatitis"]
    )


def test_credit_run_6_keeps_more_than_half_of_features():
    retained = RUNS.query("dataset != 'breast' and 2 * size > features")
    assert retained[["dataset", "experiment"]].to_numpy().tolist() == [["credit", 6]]


@pytest.mark.parametrize("seed", range(3))
def test_breast_feature_pairs_score_below_published_fitness(seed):
    first, second = np.triu_indices(9, 1)
    pairs = np.eye(9, dtype=bool)[first] | np.eye(9, dtype=bool)[second]
    assert round(protocol.build_task("breast", seed).build_scorer()(pairs).max(), 2) == 0.96
