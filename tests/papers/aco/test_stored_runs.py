"""Check, on any processor, that the current colony and trainer produce the stored ACO runs."""

import json

import numpy as np
import pytest
from scipy import stats

from fsrepro.classifiers import levenberg_marquardt, network
from fsrepro.datasets import DatasetUnavailable
from fsrepro.papers.aco import protocol
from fsrepro.papers.aco.experiments import aco_runs
from fsrepro.papers.aco.short_runs import aco_short_runs, compute_arithmetic_fingerprint
from fsrepro.papers.study.store import ResultStore, get_project_root
from fsrepro.search import ant_colony

STORED = ResultStore(get_project_root())


def load_stored_runs(experiment, dataset):
    """Return the stored (arguments, first row) pairs of `experiment` on `dataset`."""
    runs = ((json.loads(key), rows[0]) for key, rows in STORED.read_runs(experiment.name).items())
    return [(run, row) for run, row in runs if run["dataset"] == dataset]


def find_changed_columns(old, new):
    """Return the columns that differ between two rows of `aco_short_runs`."""
    changed = [name for name in ("errors", "evaluations", "subset") if old[name] != new[name]]
    is_close = {name: np.allclose(old[name], new[name], 0, 2e-6) for name in ("trails", "losses")}
    return changed + [name for name in is_close if not is_close[name]]


@pytest.mark.parametrize("dataset", ["thyroid_sick", "dermatology", "wpbc"])
def test_short_run_reproduces_stored_row(dataset):
    ((run, row),) = load_stored_runs(aco_short_runs, dataset)
    try:
        assert find_changed_columns(row, aco_short_runs.compute_rows(run)[0]) == []
    except DatasetUnavailable:
        pytest.skip(f"{dataset} is unavailable.")


def test_full_run_reproduces_stored_row_with_same_arithmetic():
    ((_, short_run),) = load_stored_runs(aco_short_runs, "wpbc")
    if short_run["arithmetic"] != compute_arithmetic_fingerprint():
        pytest.skip("The stored runs were made with another processor, BLAS or NumPy.")
    run, row = load_stored_runs(aco_runs, "wpbc")[0]
    assert aco_runs.compute_rows(run)[0] | {"seconds": 0} == row | {"seconds": 0}


def test_stored_subsets_reproduce_mean_accuracy():
    differences = []
    for run, row in load_stored_runs(aco_runs, "wpbc"):
        sample = protocol.load_split("wpbc", run["seed"], run["sampling"], run["scaled"])
        recomputed = protocol.score_final_network(sample, np.array(row["subset"]), run["seed"])
        differences.append(recomputed["accuracy"] - row["accuracy"])
    assert len(differences) >= 30
    assert abs(np.mean(differences)) <= 4.5 * stats.sem(differences)


@pytest.fixture(scope="module")
def baseline_row():
    """The row of a short run with unmodified code."""
    return aco_short_runs.compute_rows({"dataset": "wpbc", "seed": 0})[0]


@pytest.mark.parametrize(
    ("module", "name", "perturb"),
    [
        (ant_colony, "apply_local_update", lambda f: lambda *args: f(*args[:-1], 0.8)),
        (ant_colony, "apply_global_update", lambda f: lambda *args: f(*args[:-1], 0.8)),
        (ant_colony, "build_subsets", lambda f: lambda weights, *args: f(weights**2, *args)),
        (levenberg_marquardt, "INITIAL_DAMPING", lambda damping: 1.1 * damping),
        (network, "draw_nguyen_widrow_weights", lambda f: lambda *args: 1.01 * f(*args)),
    ],
)
def test_short_run_detects_small_colony_or_trainer_change(
    baseline_row, monkeypatch, module, name, perturb
):
    monkeypatch.setattr(module, name, perturb(getattr(module, name)))
    assert find_changed_columns(
        baseline_row, aco_short_runs.compute_rows({"dataset": "wpbc", "seed": 0})[0]
    )
