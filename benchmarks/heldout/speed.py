"""Time to choose among ten subset sizes with five folds, for fsrepro, the lasso and abess."""

import tracemalloc
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from benchmarks.heldout.linear import ABESS_CLASS_NAMES, build_lasso_cv
from benchmarks.heldout.sources import MissingTableError
from benchmarks.heldout.subset_models import build_subset_model
from benchmarks.heldout.tables import BINARY, REGRESSION, TABLES, load_table
from benchmarks.heldout.trial import SIZES, Trial
from benchmarks.peers import environment, legacy
from benchmarks.sets import DataDirectory
from fsrepro.papers.prediction.lasso import fit_logistic_lasso

Row = dict[str, Any]
# Maximum row count and term count taken from each table.
SHAPES = {
    "wdbc": (569, 30),
    "spambase": (2000, 56),
    "hiva": (452, 262),
    "colon": (62, 2000),
    "vehicle": (846, 18),
    "body": (507, 24),
    "communities": (1994, 100),
}
SCALING_SHAPES = ((2000, 50), (20_000, 50), (2000, 500))
SETTINGS = {"max_features": max(SIZES), "cv": 5, "random_state": 0}


def _load_numeric_table(name: str, data_dir: DataDirectory) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the imputed, standardised X that every method receives, y and the kind of target."""
    if name == "wdbc":
        X, y = load_breast_cancer(return_X_y=True)
        return scale(X), y, BINARY
    (X, y), kind = load_table(name, data_dir), TABLES[name].kind
    n_rows, n_terms = SHAPES[name]
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
    Z = Trial(X.iloc[rows], y[rows], X.iloc[:1], kind, 0).terms.train
    return np.ascontiguousarray(Z[:, :n_terms]), y[rows], kind


def compare_fit_times(data_dir: DataDirectory) -> list[Row]:
    rows = []
    for name in SHAPES:
        try:
            X, y, kind = _load_numeric_table(name, data_dir)
        except MissingTableError:
            continue
        models = {
            "fsrepro": build_subset_model(kind, **SETTINGS),
            # The untimed fit selects the solver, so a failed attempt is never timed.
            "lasso": build_lasso_cv(0) if kind == REGRESSION else fit_logistic_lasso(X, y, 0),
            "curves=False": build_subset_model(kind, curves=False, **SETTINGS),
        }
        shape = {"table": name, "kind": kind, "shape": f"{len(X):,} × {X.shape[1]:,}"}
        timings = {label: legacy.time_fit(model, X, y) for label, model in models.items()}
        timings["abess"] = environment.call_legacy(
            legacy.time_abess, ABESS_CLASS_NAMES[kind], X, y, SIZES, SETTINGS["cv"]
        )
        rows.append(shape | timings)
    return rows


def _generate_table(kind: str, n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate a table with three linear and two nonlinear effects."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, :3].sum(axis=1) + np.abs(X[:, 3]) + np.sin(2 * X[:, 4]) + rng.normal(size=n_rows)
    return X, y if kind == REGRESSION else y > np.median(y)


def _measure_shape(kind: str, n_rows: int, n_columns: int) -> Row:
    """Return the fit time, and the larger of the tracemalloc peak and the increase in peak RSS."""
    model = build_subset_model(kind, **SETTINGS).fit(*_generate_table(kind, 100, 12))
    X, y = _generate_table(kind, n_rows, n_columns)
    initial_peak = environment.get_peak_megabytes()
    elapsed = legacy.time_fit(model, X, y)
    peak_increase = environment.get_peak_megabytes() - initial_peak
    tracemalloc.start()
    model.fit(X, y)
    return {
        "seconds": elapsed,
        "MB": max(peak_increase, tracemalloc.get_traced_memory()[1] / 2**20),
    }


def measure_scaling() -> list[Row]:
    """Measure each of `SCALING_SHAPES` in a new process, so that peak memory is independent."""
    rows = []
    for kind in (BINARY, REGRESSION):
        points = [
            environment.call_in_subprocess(_measure_shape, kind, *shape, peers=False)
            for shape in SCALING_SHAPES
        ]
        for (n_rows, n_columns), point in zip(SCALING_SHAPES, points, strict=True):
            ratios = {f"{key}, × first": value / points[0][key] for key, value in point.items()}
            rows.append({"kind": kind, "shape": f"{n_rows:,} × {n_columns}"} | point | ratios)
    return rows
