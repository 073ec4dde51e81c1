"""Timings of complete fits on corner cases that can disable a fast path.

``python benchmarks/corners.py [--folds N] [NAME ...]`` imports nothing from `benchmarks`, so
PYTHONPATH can select another checkout of fsrepro. Times are single-threaded CPU seconds, after a
warm-up fit that loads the compiled kernels.
"""

import io
import sys
import tempfile
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits

from fsrepro import BestSubsetSelector
from fsrepro.cli import build_parser
from fsrepro.cli import main as run_cli

# Fixed, because the default evaluation budget shrinks when scoring is slow.
MAX_EVALUATIONS = 3_000
# Default number of outer folds: the minimum for cross-validation, which limits the run time.
OUTER_FOLDS = 2


def _measure_cpu_seconds(function: Callable[[], Any]) -> float:
    start = process_time()
    function()
    return process_time() - start


def _time_selector(
    model: Any, X: np.ndarray, y: np.ndarray, max_evaluations: int = MAX_EVALUATIONS
) -> dict:
    selector = BestSubsetSelector(model, prove=False, max_evaluations=300, random_state=0)
    selector.fit(X[:200], y[:200])
    selector.set_params(max_evaluations=max_evaluations)
    elapsed = _measure_cpu_seconds(lambda: selector.fit(X, y))
    subsets = selector.history_["features"].sample(10, random_state=0)
    baseline_seconds = (
        _measure_cpu_seconds(
            lambda: [cross_val_score(model, X[:, subset], y, cv=10) for subset in subsets]
        )
        / 10
    )
    return {
        "seconds": elapsed,
        "× plain loop": baseline_seconds * selector.n_evaluations_ / elapsed,
    }


def time_lda(n_redundant: int, fold_count: int) -> dict:
    X, y = make_classification(600, 28, n_informative=8, n_redundant=n_redundant, random_state=0)
    return _time_selector(LinearDiscriminantAnalysis(), X, y, 20_000)


def time_dtype(model: Any, dtype: type, fold_count: int) -> dict:
    X, y = make_classification(2_000, 30, n_informative=10, n_redundant=0, random_state=0)
    return _time_selector(model, X.astype(dtype), y)


def _time_command(X: Any, y: np.ndarray, fold_count: int, *options: str) -> dict:
    table = pd.DataFrame(X).add_prefix("x").assign(outcome=[f"class {label}" for label in y])
    with tempfile.TemporaryDirectory() as directory:
        table.to_csv(path := Path(directory, "table.csv"), index=False)
        arguments = ["select", str(path), "--target", "outcome", "--no-groups", "--jobs", "1"]
        # Pass --model, so that checkouts with different defaults do the same work.
        arguments += ["--model", "lda" if y.max() > 1 else "ridge"]
        arguments += ["--search", "best", "--folds", str(fold_count), *options]
        if not build_parser().parse_known_args([*arguments, "--no-yardsticks"])[1]:
            arguments.append("--no-yardsticks")  # older checkouts lack this option

        def run_select(*extra_options: str) -> None:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
                if run_cli([*arguments, *extra_options]):
                    raise RuntimeError(errors.getvalue())

        run_select("--folds", "2", "--max-evaluations", "2")
        return {"seconds": _measure_cpu_seconds(run_select)}


def time_binary_columns(fold_count: int) -> dict:
    rng = np.random.default_rng(0)
    X = (rng.random((500, 60)) < 0.2) * 1
    y = 2 * X[:, :3].sum(axis=1) + rng.logistic(size=500) > 1
    return _time_command(X, y * 1, fold_count, "--metric", "roc_auc", "--positive", "class 1")


def time_many_classes(fold_count: int) -> dict:
    settings = {"n_informative": 10, "n_classes": 20, "n_clusters_per_class": 1}
    return _time_command(*make_classification(2_000, 30, **settings, random_state=0), fold_count)


def time_text_columns(fold_count: int) -> dict:
    rng = np.random.default_rng(0)
    codes = rng.integers(45, size=(2_000, 30))
    y = rng.normal(size=45)[codes[:, :4]].sum(axis=1) + rng.logistic(size=2_000) > 0
    return _time_command(
        np.char.add("value ", codes.astype(str)), y * 1, fold_count, "--positive", "class 1"
    )


CORNER_CASES: dict[str, tuple[str, Callable[[int], dict]]] = {
    "lda": ("LDA, 600 × 28", partial(time_lda, 0)),
    "lda-sums": ("LDA, where two columns are sums of others", partial(time_lda, 2)),
    "ridge64": ("RidgeClassifier, 2,000 × 30", partial(time_dtype, RidgeClassifier(), np.float64)),
    "ridge32": ("RidgeClassifier, as float32", partial(time_dtype, RidgeClassifier(), np.float32)),
    "bayes64": ("GaussianNB, 2,000 × 30", partial(time_dtype, GaussianNB(), np.float64)),
    "bayes32": ("GaussianNB, as float32", partial(time_dtype, GaussianNB(), np.float32)),
    "binary": ("The command, ROC AUC on 500 × 60 binary columns", time_binary_columns),
    "classes": ("The command, 2,000 rows in 20 classes", time_many_classes),
    "text": ("The command, 2,000 × 30 text columns of 45 values", time_text_columns),
}


def measure_corner_cases(
    data_dir: Path | None = None, names: Any = CORNER_CASES, fold_count: int = OUTER_FOLDS
) -> Iterator[dict]:
    """Yield a timing row for each key of `CORNER_CASES` in `names`."""
    for title, time_case in map(CORNER_CASES.__getitem__, names):
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            row = time_case(fold_count)
        yield {"input": title, **row}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"{', '.join(CORNER_CASES)} (default: all)")
    parser.add_argument("--folds", type=int, default=OUTER_FOLDS, help="the command's outer folds")
    options = parser.parse_args()
    print(sys.modules["fsrepro"].__file__)
    for row in measure_corner_cases(None, options.names or CORNER_CASES, options.folds):
        print(
            *(f"{key}: {value:.4g}" if key != "input" else value for key, value in row.items()),
            sep="; ",
            flush=True,
        )
