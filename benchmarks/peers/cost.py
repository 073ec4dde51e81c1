"""Cost of a complete `fit` with GaussianNB, each in a new single-threaded process.

A peer's timed fit is not instrumented. Its distinct subsets are counted afterwards, by a replay of
the same search that must select the same subset. fsrepro's selectors use their defaults.
"""

from collections.abc import Sequence
from importlib import import_module
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB

from benchmarks.peers import environment
from benchmarks.peers.searches import PEERS, make_splitter

# These import fsrepro. They are lazy so that numba is excluded from the peers' peak memory.
lazy from benchmarks.peers.replay import Replay
lazy from benchmarks.sets import DataDirectory, load_dataset

DATASET_NAMES = ("wdbc", "friedman")
# Seeds per selector and data set. A convention that limits the run time.
N_SEEDS = 3
FSREPRO_SELECTORS = (
    "BestSubsetSelector",
    "GeneticSelector",
    "AntColonySelector",
    "ExhaustiveSelector",
)
# Columns passed to ExhaustiveSelector, which limits it to about 10^6 subsets. A convention.
EXHAUSTIVE_COLUMN_COUNT = 20

Row = dict[str, Any]


def measure_fit_costs(data_dir: DataDirectory) -> list[Row]:
    """Return a row per data set, seed and selector.

    `compile_seconds` is measured once per selector.
    """
    data = {name: arrays for name in DATASET_NAMES if (arrays := load_dataset(name, data_dir))}
    rows: list[Row] = []
    runs = [(name, seed) for name in data for seed in range(N_SEEDS)]
    for peer in environment.install_peers():
        env = environment.get_peer_env(peer)
        jobs = [(*data[name], seed) for name, seed in runs]
        timings = [environment.call_in_subprocess(_time_peer, peer, *job, env=env) for job in jobs]
        supports = [row.pop("support") for row in timings]
        counts = environment.call_in_subprocess(_count_subsets, peer, jobs, supports, env=env)
        for (name, seed), row, count in zip(runs, timings, counts, strict=True):
            rows.append({"set": name, "seed": seed, "selector": peer, "subsets": count} | row)
    for selector in FSREPRO_SELECTORS:
        with TemporaryDirectory() as cache_dir:
            # The peers' environment without `OVERRIDES`, and an empty numba cache.
            call_options: Row = {
                "peers": bool(environment.install_peers()),
                "env": {"NUMBA_CACHE_DIR": cache_dir},
            }
            cold = environment.call_in_subprocess(
                _time_fsrepro, selector, *data[runs[0][0]], 0, **call_options
            )
            for name, seed in runs:
                row = environment.call_in_subprocess(
                    _time_fsrepro, selector, *data[name], seed, **call_options
                )
                row["compile_seconds"] = cold["first_seconds"] - cold["seconds"]
                rows.append({"set": name, "seed": seed, "selector": selector} | row)
    return rows


def _time_peer(peer: str, X: np.ndarray, y: np.ndarray, seed: int) -> Row:
    import_module(PEERS[peer].module)
    start = perf_counter()
    support = PEERS[peer].search(X, y, seed, PEERS[peer].timing_generations)
    seconds = perf_counter() - start
    return {"seconds": seconds, "megabytes": environment.get_peak_megabytes(), "support": support}


def _count_subsets(peer: str, jobs: Sequence[Any], supports: Sequence[np.ndarray]) -> list[int]:
    replays = [
        Replay(peer, X, y, seed, PEERS[peer].timing_generations, np.inf) for X, y, seed in jobs
    ]
    if not all(
        np.all(replay.support == support) for replay, support in zip(replays, supports, strict=True)
    ):
        raise RuntimeError(f"The replay of {peer} selected a different subset than its timed fit.")
    return [len(replay.masks) for replay in replays]


def _time_fsrepro(name: str, X: np.ndarray, y: np.ndarray, seed: int) -> Row:
    selector = getattr(import_module("fsrepro"), name)
    X = X[:, :EXHAUSTIVE_COLUMN_COUNT] if name == "ExhaustiveSelector" else X
    row = {}
    for column in ("first_seconds", "seconds"):
        start = perf_counter()
        fitted = selector(GaussianNB(), cv=make_splitter(seed), random_state=seed).fit(X, y)
        row[column] = perf_counter() - start
    return row | {"subsets": fitted.n_evaluations_, "megabytes": environment.get_peak_megabytes()}
