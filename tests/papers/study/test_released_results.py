"""Compatibility with a results directory from release 0.1.0: notebook 01 and interactive runs."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from fsrepro.papers.aco.experiments import aco_runs
from fsrepro.papers.ga.experiments import ga_runs
from fsrepro.papers.overview import dataset_facts
from fsrepro.papers.study import Study
from fsrepro.papers.study.experiments import expand_grid
from fsrepro.papers.study.ownership import check_replaceable
from fsrepro.papers.study.session import CONTEXT_VARIABLE
from fsrepro.papers.study.store import ResultStore

RELEASED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize(
    ("experiment", "datasets", "seeds", "settings"),
    [
        (dataset_facts, ["heart", "wpbc"], 1, {}),
        (ga_runs, "breast", 2, {"crossover": ["one_point", "uniform"], "offspring_share": 0.4}),
    ],
)
def test_released_runs_are_read_and_pass_check(
    experiment, datasets, seeds, settings, monkeypatch, tmp_path
):
    monkeypatch.setenv("FSREPRO_HOME", str(RELEASED))
    monkeypatch.setenv(CONTEXT_VARIABLE, '{"n_jobs": 1}')
    monkeypatch.setenv("FSREPRO_CACHE", str(tmp_path / "cache"))
    rows = Study(tmp_path / "out").run(experiment, datasets, seeds, **settings)
    (request,) = ResultStore(tmp_path / "out").list_requests()
    assert request["stored"] == request["grid"]["dataset"]
    written = pd.read_csv(RELEASED / f"results/runs/{experiment.name}.csv")
    assert set(written) <= set(rows)
    numbers = written.select_dtypes("number")
    pd.testing.assert_frame_equal(rows[numbers.columns], numbers)


def test_released_network_run_is_read_under_present_arguments():
    """It has no probes, so a notebook reuses it only on a machine where it repeats exactly."""
    (key,) = expand_grid(aco_runs.build_grid("wpbc", 1, {"ants": 2, "generations": 1}))
    (row,) = aco_runs.fill_defaults(ResultStore(RELEASED).read_runs("aco_runs"))[key]
    assert (row["accuracy"], row["subset"]) == (0.58, [1, 2, 5, 7, 16, 18, 25, 28])


def test_released_directory_accepts_new_runs_and_keeps_existing_ones(tmp_path):
    output_directory = shutil.copytree(RELEASED, tmp_path / "output_directory")
    check_replaceable(
        output_directory, ResultStore(output_directory).manifest, ["results/datasets_summary.csv"]
    )
    Study(output_directory).run(ga_runs, "breast", [10_000])
    assert sum(map(len, ResultStore(output_directory).read_runs("ga_runs").values())) == 5
    assert ResultStore(output_directory).read_runs("aco_runs") == ResultStore(RELEASED).read_runs(
        "aco_runs"
    )
