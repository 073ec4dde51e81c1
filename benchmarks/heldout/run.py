"""Evaluate methods on tables. Results are cached, so an interrupted run can resume."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from time import process_time
from typing import Any

import joblib
import pandas as pd

import fsrepro
from benchmarks.heldout import forests, linear, sparse_gam, subset_models
from benchmarks.heldout.sources import MissingTableError
from benchmarks.heldout.splits import SCALES, SMALL, make_splits
from benchmarks.heldout.summary import BASELINES
from benchmarks.heldout.tables import EVALUATION_TABLES, TABLES, TUNING_TABLES, load_table
from benchmarks.heldout.trial import SelectionResult, Trial, compute_scores
from benchmarks.sets import DataDirectory

Method = Callable[[Trial], Iterator[SelectionResult]]

PEER_METHODS: dict[str, Method] = {
    "lasso": linear.run_lasso,
    "lasso_cv": linear.run_lasso_cv,
    "abess": linear.run_abess,
    "mrmr": linear.run_mrmr,
    "elimination": forests.run_elimination,
    "boruta": forests.run_boruta,
    "sparse_gam": sparse_gam.run_sparse_gam,
    "small_elimination": forests.run_small_elimination,
}
FSREPRO_METHODS: dict[str, Method] = {
    "ours": subset_models.run_nonlinear,
    "ours_default": subset_models.run_with_defaults,
    "ours_straight": subset_models.run_linear,
    "ours_on_lasso": subset_models.run_on_lasso_columns,
    "wrapper": forests.run_wrapper,
}
METHODS = PEER_METHODS | FSREPRO_METHODS
SMALL_SCALE_METHODS = ("small_elimination", "wrapper")
CACHE_DIR = ".cache/heldout"


def _get_cpu_seconds() -> float:
    """Return the CPU time of this process and of its terminated subprocesses."""
    times = os.times()
    return process_time() + times.children_user + times.children_system


def _evaluate_method(method: str, trial: Trial, y_test: Any) -> list[dict[str, Any]]:
    start = _get_cpu_seconds()
    with warnings.catch_warnings(action="ignore"):
        outcomes = list(METHODS[method](trial))
    seconds = _get_cpu_seconds() - start
    return [
        {
            "size": size,
            "columns": len(columns),
            **compute_scores(y_test, predicted),
            "seconds": seconds,
        }
        for size, columns, predicted in outcomes
    ]


def evaluate_methods(
    table_names: Iterable[str],
    methods: Iterable[str],
    data_dir: DataDirectory,
    cache_dir: Path,
    scales: Iterable[str] = SCALES,
    n_splits: int | None = None,
) -> pd.DataFrame:
    """Return a row per table, split, method and size.

    `seconds` is the total over a method's sizes; for abess and sparse_gam it includes subprocess
    start-up. A change to fsrepro's source invalidates the cached results of `FSREPRO_METHODS`.
    Delete `cache_dir` to rerun the peers.
    """
    source_hash = joblib.hash(
        [path.read_bytes() for path in sorted(Path(fsrepro.__path__[0]).rglob("*.py"))]
    )
    rows = []
    for name in table_names:
        try:
            X, y = load_table(name, data_dir)
        except MissingTableError as error:
            print(f"Skipping {name}: {error}.", file=sys.stderr)
            continue
        kind = TABLES[name].kind
        for scale in scales:
            for seed, (train, test) in enumerate(make_splits(y, kind, scale)[:n_splits]):
                trial = Trial(X.iloc[train], y[train], X.iloc[test], kind, seed)
                for method in methods:
                    if method in SMALL_SCALE_METHODS and scale != SMALL:
                        continue
                    version = source_hash if method in FSREPRO_METHODS else "peers"
                    path = cache_dir / version / f"{name}-{scale}-{seed}-{method}.json"
                    if not path.is_file():
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_text(json.dumps(_evaluate_method(method, trial, y[test])))
                    labels = {"table": name, "scale": scale, "split": seed, "method": method}
                    rows += [labels | row for row in json.loads(path.read_text())]
    return pd.DataFrame(rows)


def run_benchmark(data_dir: DataDirectory, cache_dir: Path) -> pd.DataFrame:
    """Run every method on the evaluation tables, and the fixed-size ones on the tuning tables.

    The tuning tables use the small scale only.
    """
    evaluation_rows = evaluate_methods(EVALUATION_TABLES, METHODS, data_dir, cache_dir)
    return pd.concat(
        [
            evaluation_rows,
            evaluate_methods(TUNING_TABLES, ["ours", *BASELINES], data_dir, cache_dir, [SMALL]),
        ]
    )
