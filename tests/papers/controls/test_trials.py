from dataclasses import replace

import numpy as np
import pytest

from fsrepro.datasets import load
from fsrepro.papers.aco import protocol as aco
from fsrepro.papers.controls import trials
from fsrepro.papers.controls.experiments import control_aco_runs, control_ga_runs
from fsrepro.selectors import AntColonySelector


def test_split_aco_rows_is_a_partition_with_the_paper_test_set():
    rows, held_out = trials.split_aco_rows("wpbc", 1)
    assert sorted([*rows.train, *rows.test, *held_out]) == list(range(198))
    assert len(held_out) == len(rows.test)
    assert np.array_equal(rows.test, aco.split_dataset(load("wpbc"), 1).test)


def test_split_aco_rows_scales_without_held_out_rows(monkeypatch):
    before, held_out = trials.split_aco_rows("wpbc", 0)
    data = load("wpbc")
    data.X.iloc[held_out] = 1e6
    monkeypatch.setattr(trials, "load", lambda name: data)
    after, _ = trials.split_aco_rows("wpbc", 0)
    search_indices = np.r_[before.train, before.test]
    assert np.array_equal(before.X[search_indices], after.X[search_indices])


@pytest.mark.parametrize(
    "make_trial",
    [
        lambda: trials.build_aco_trial(*trials.split_aco_rows("wpbc", 0), 0, "LDA"),
        lambda: trials.build_ga_trial("heart", 0, 0),
    ],
)
def test_trial_held_out_labels_affect_only_held_out_score(make_trial):
    trial = make_trial()
    before = trial.evaluate_selector(trial.fit_selector(AntColonySelector))
    first, second = np.unique(trial.y)
    trial.y[trial.held_out_indices] = np.where(
        trial.y[trial.held_out_indices] == first, second, first
    )
    after = trial.evaluate_selector(trial.fit_selector(AntColonySelector))
    assert np.array_equal(before["subset"], after["subset"])
    assert (before["search_score"], before["protocol"]) == (
        after["search_score"],
        after["protocol"],
    )
    assert after["untouched"] == pytest.approx(1 - before["untouched"], abs=1e-5)


def test_aco_trial_search_matches_paper_protocol():
    rows = aco.split_dataset(load("wpbc"), 0)
    rows, settings = replace(rows, X=rows.X[:, :8]), {"n_generations": 2}
    selector = trials.build_aco_trial(rows, np.empty(0, int), 0, "network").fit_selector(
        AntColonySelector, **settings
    )
    assert selector.history_.equals(aco.run_search(rows, 0, **settings).history_)


def test_control_runs_give_baselines_the_same_budget():
    for rows in (
        control_aco_runs("wpbc", 0, model="CHAT", rivals=True),
        control_ga_runs("heart", 0, rivals=True),
    ):
        counts = {row["search"]: row["evaluations"] for row in rows}
        assert counts.pop("forward") <= rows[0]["evaluations"]
        assert set(counts.values()) == {rows[0]["evaluations"]}


def test_control_ga_runs_score_at_chance_with_shuffled_labels():
    rows = [control_ga_runs("breast", seed, shuffled=True)[0] for seed in range(8)]
    assert np.mean([row["untouched_balanced"] for row in rows]) == pytest.approx(0.5, abs=0.05)
    assert {row["majority_balanced"] for row in rows} == {0.5}
    assert control_ga_runs("breast", 0)[0]["untouched_balanced"] > 0.9


def test_control_ga_runs_same_rows_fixes_split():
    def collect_all_features_scores(**settings):
        return {control_ga_runs("breast", seed, **settings)[0]["all_features"] for seed in range(4)}

    assert (
        len(collect_all_features_scores(same_rows=True)) == 1 < len(collect_all_features_scores())
    )


def test_control_aco_runs_rejects_unknown_model():
    with pytest.raises(ValueError, match="model.*'forest'"):
        control_aco_runs("wpbc", 0, model="forest")
