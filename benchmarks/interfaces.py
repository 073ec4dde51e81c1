"""Latency of each interface in a new process, with a cold and a warm numba cache."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from sklearn.naive_bayes import GaussianNB
lazy from mlxtend.feature_selection import SequentialFeatureSelector

from benchmarks.peers.environment import ROOT, call_in_subprocess, get_peer_env
from benchmarks.sets import load_dataset
from benchmarks.timing import FOLDS, time_function, time_process
from fsrepro import BestSubsetSelector, assess

CLI_ARGUMENTS = ["-c", "import sys; from fsrepro.cli import main; sys.exit(main())"]
SCRIPT_TEMPLATE = """
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from fsrepro import {name}
X, y = load_breast_cancer(return_X_y=True)
masks = np.random.default_rng(0).random((300, 30)) < 0.5
{call}
"""
CALLS = [
    "CHATClassifier().fit(X, y)",
    "LMNetworkClassifier().fit(X[:, :12], y)",
    "SubsetScorer(GaussianNB(), X, y)(masks)",
    "SubsetScorer(LDA(), X, y)(masks)",
    "SubsetScorer(Ridge(), X, y)(masks)",
    "SubsetScorer(KNeighborsClassifier(), X, y)(masks)",
    "AntColonySelector(GaussianNB()).fit(X, y)",
    "GeneticSelector(GaussianNB()).fit(X, y)",
    "ExhaustiveSelector(GaussianNB()).fit(X[:, :20], y)",
    "BestSubsetSelector(GaussianNB()).fit(X, y)",
    "SubsetClassifier().fit(X, y)",
]


def _time_cold_and_warm(title: str, arguments: list[str]) -> dict:
    cold_seconds, _ = time_process(arguments, cold=True)
    warm_seconds, peak_megabytes = min(time_process(arguments) for _ in range(2))
    return {
        "call": f"`{title}`",
        "cold seconds": cold_seconds,
        "warm seconds": warm_seconds,
        "peak MB": peak_megabytes,
    }


def measure_first_calls(data_dir: Path | None) -> Iterator[dict]:
    """Yield the timings of each statement in `CALLS`, and of `fsrepro --help`."""
    for statement in CALLS:
        yield _time_cold_and_warm(
            statement,
            ["-c", SCRIPT_TEMPLATE.format(name=statement.partition("(")[0], call=statement)],
        )
    yield _time_cold_and_warm("fsrepro --help", [*CLI_ARGUMENTS, "--help"])


def measure_notebooks(data_dir: Path | None) -> Iterator[dict]:
    """Yield each notebook's run time from stored results and with `--quick`."""
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        with tempfile.TemporaryDirectory() as directory:
            quick_arguments = [*CLI_ARGUMENTS, "reproduce", path.stem, "--quick", "--out"]
            cold_seconds, _ = time_process([*quick_arguments, f"{directory}/cold"], cold=True)
            warm_seconds, peak_megabytes = time_process([*quick_arguments, f"{directory}/warm"])
            stored_seconds, _ = time_process(
                ["-m", "papermill", str(path), f"{directory}/{path.name}"]
            )
        yield {
            "notebook": path.stem,
            "from stored rows": stored_seconds,
            "quick, cold": cold_seconds,
            "quick, warm": warm_seconds,
            "peak MB": peak_megabytes,
        }


def time_floating_search(X, y) -> float:
    """Time mlxtend's sequential floating search. Requires the peer environment."""
    peer = SequentialFeatureSelector(GaussianNB(), "best", floating=True, cv=FOLDS)
    return time_function(lambda: peer.fit(X, y), 1, warm_up=False)


def measure_nested_cv(data_dir: Path | None) -> Iterator[dict]:
    """Yield the run times of nested cross-validation and of one mlxtend search."""
    X, y = load_dataset("wdbc", data_dir)
    selector = BestSubsetSelector(GaussianNB(), cv=FOLDS)
    fsrepro_seconds = time_function(lambda: assess(selector, X, y, cv=10), 1)
    yield {"work": "`assess`: 10 outer folds and the final search", "seconds": fsrepro_seconds}
    peer_seconds = call_in_subprocess(time_floating_search, X, y, env=get_peer_env("mlxtend"))
    yield {"work": "mlxtend: one floating search", "seconds": peer_seconds}
