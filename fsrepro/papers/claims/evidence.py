"""Collect the tables of runs that the claims use, from the papers' experiments."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from fsrepro.papers.aco import published as aco_paper
from fsrepro.papers.aco.experiments import run_sweep, run_with_baselines
from fsrepro.papers.claims import plan
from fsrepro.papers.claims.experiments import claim_class_runs, claim_epoch_runs
from fsrepro.papers.ga import protocol as ga
from fsrepro.papers.ga import published as ga_paper
from fsrepro.papers.ga.experiments import ga_runs
from fsrepro.papers.study import Study

# On the other data sets, 700 epochs per candidate would take longer than the searches themselves.
EPOCH_DATASETS = ("thyroid_sick", "thyroid_discordant", "wpbc")
MULTICLASS_DATASETS = ("dermatology", "digits")

Tables = dict[str, pd.DataFrame]


def collect_sweeps(
    study: Study,
    seeds: Sequence[int],
    values: Mapping[str, Sequence[float]] = aco_paper.SWEEPS,
    dataset: str = aco_paper.SWEEP_DATASET,
    repeats: int = plan.REPEATS,
    **settings: Any,
) -> Tables:
    """Collect the runs for claims 1 to 5, varying one setting at a time.

    `accuracy` is the mean over the final networks, and `single_accuracy` that of the first.
    """
    settings |= {"final_networks": plan.FINAL_NETWORKS, "stop_when_perfect": True}
    column_names = {"accuracy": "single_accuracy", "mean_accuracy": "accuracy"}
    return {
        name: run_sweep(study, dataset, seeds, name, setting_values, repeats, **settings).rename(
            columns=column_names
        )
        for name, setting_values in values.items()
    }


def collect_network_runs(
    study: Study, datasets: Iterable[str], seeds: Sequence[int], **settings: Any
) -> Tables:
    """Collect the runs for claims 6 to 9: ACO searches with their all-feature baselines."""
    return {
        "networks": run_with_baselines(study, datasets, seeds, stop_when_perfect=True, **settings)
    }


def collect_epoch_runs(
    study: Study, datasets: Iterable[str], seeds: Sequence[int], **settings: Any
) -> Tables:
    """Collect the runs for claim 10: subset rankings after short and long training."""
    return {"epochs": study.run(claim_epoch_runs, datasets, seeds, **settings)}


def collect_ga_runs(
    study: Study, datasets: Iterable[str], seeds: Sequence[int], **settings: Any
) -> Tables:
    """Collect the runs for claims 11 to 15: the GA with each operator pair."""
    operators = {"crossover": ga.CROSSOVERS, "selection": ga.SELECTIONS}
    return {"genetic": convert_ga_runs(study.run(ga_runs, datasets, seeds, **operators | settings))}


def collect_class_runs(
    study: Study, datasets: Iterable[str], seeds: Sequence[int], **settings: Any
) -> Tables:
    """Collect the runs for claim 16: CHAT and LDA on two classes and on all classes."""
    rows = study.run(claim_class_runs, datasets, seeds, **settings)
    return {"classes": rows.assign(shortfall=rows["lda"] - rows["chat"])}


def build_published_tables() -> Tables:
    """Return the papers' tables as evidence tables. The GA paper has no all-feature accuracy."""
    runs = ga_paper.build_run_table().assign(seed=0, all_features=float("nan"))
    runs["optimum"] = runs["dataset"].map(ga_paper.OPTIMUM)
    return {
        "networks": aco_paper.TABLE_3.reset_index().assign(seed=0),
        "genetic": convert_ga_runs(runs),
    }


def convert_ga_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Rename the columns of `ga_runs` to those that the claims use, and add `share`."""
    column_names = {"features": "n_features", "fitness": "accuracy", "all_features": "all_accuracy"}
    return rows.assign(share=rows["generated"] / (2.0 ** rows["features"] - 1)).rename(
        columns=column_names
    )
