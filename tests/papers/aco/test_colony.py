"""Tests of the `PaperColony` options and the variance reduction in the sweeps."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import config_context

from fsrepro.classifiers.network import LMNetworkClassifier
from fsrepro.papers.aco import protocol
from fsrepro.papers.aco.experiments import aco_runs
from fsrepro.papers.aco.illustrations import generate_planted_data

FAST_SETTINGS = {"ants": 2, "generations": 2, "size_step": 9, "epochs": 3}


def test_stop_when_perfect_keeps_subset_with_fewer_evaluations():
    n_saved_evaluations = 0
    for seed in range(4):
        data = generate_planted_data(seed)
        data.X["x2"] += 3 * (data.y == "yes")
        sample = protocol.split_dataset(data, seed)
        full_search, stopped_search = (
            protocol.run_search(sample, seed, 4, stop_when_perfect=stop) for stop in (False, True)
        )
        assert stopped_search.support_.tolist() == full_search.support_.tolist()
        assert stopped_search.search_score_ == full_search.search_score_
        n_saved_evaluations += full_search.n_evaluations_ - stopped_search.n_evaluations_
    assert n_saved_evaluations > 100


def test_retrain_initializes_new_weights_for_each_ant(monkeypatch):
    first_losses, fit = [], LMNetworkClassifier.fit

    def record_first_loss(self, X, y):
        """Fit the network and record its initial loss."""
        first_losses.append(fit(self, X, y).loss_curve_[0])
        return self

    monkeypatch.setattr(LMNetworkClassifier, "fit", record_first_loss)
    sample = protocol.split_dataset(generate_planted_data(0), 0)
    # With q0=1 the ants always exploit, so they build the same subsets repeatedly.
    colony = protocol.run_search(sample, 0, 1, retrain=True, q0=1, size_step=4)
    assert colony.n_evaluations_ == len(set(first_losses)) == 3 * 5 * 5
    assert colony.history_["features"].nunique() < 40
    assert colony.search_score_ == colony.history_["score"].max()


def test_final_networks_changes_only_mean_accuracy():
    one, six = (aco_runs("wpbc", 0, final_networks=count, **FAST_SETTINGS) for count in (1, 6))
    assert six["subset"].tolist() == one["subset"].tolist()
    assert one["mean_accuracy"] == one["accuracy"] == six["accuracy"] != six["mean_accuracy"]


def test_repeat_changes_search_seed():
    subsets = {
        tuple(aco_runs("wpbc", 0, repeat=repeat, **FAST_SETTINGS)["subset"]) for repeat in range(3)
    }
    assert len(subsets) == 3


def test_aco_runs_compiles_kernels_before_timing():
    program = """
from numba.core.dispatcher import Dispatcher
from fsrepro.papers.aco import experiments

loaded, counts, compile = [], [], Dispatcher.compile
Dispatcher.compile = lambda self, types: loaded.append(self) or compile(self, types)
experiments.thread_time = lambda: counts.append(len(loaded)) or 0.0
experiments.aco_runs("wpbc", 0, ants=2, generations=2, epochs=2)
print(*counts)
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    n_compiled_before, n_compiled_after = map(int, output.split())
    assert 0 < n_compiled_before == n_compiled_after


@pytest.mark.parametrize("order", "CF")
def test_network_outputs_are_independent_of_assume_finite(order):
    sample = protocol.split_dataset(generate_planted_data(0), 0)
    X, outputs = np.array(sample.X, order=order), []
    for assume_finite in (False, True):
        with config_context(assume_finite=assume_finite):
            network = LMNetworkClassifier(3, 5, random_state=0).fit(X, sample.y)
            outputs.append(network.compute_outputs(X).tolist())
            with pytest.raises(ValueError, match="features"):
                network.compute_outputs(X[:, :3])
    assert outputs[0] == outputs[1]
