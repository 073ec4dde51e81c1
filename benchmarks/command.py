"""Run time and peak memory of default `fsrepro select` runs on two cores."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
import psutil

from fsrepro import datasets

# CPU cores available to the timed command. A convention.
CORE_COUNT = 2
# Row count, column count and target run time in seconds of each generated table.
SHAPES = ((5_000, 85, 20), (200, 20_000, 120), (1_000_000, 20, 120))
# Target run time on the Heart data set. A convention.
HEART_TARGET_SECONDS = 3
CLI_SCRIPT = "import sys; from fsrepro.cli import main; sys.exit(main())"


def generate_cohort(n_rows: int, n_columns: int) -> pl.DataFrame:
    """Generate a table with IDs, text, missing values, 3 linear and 2 nonlinear effects."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns - 1)).round(4)
    smoking = rng.choice(["never", "former", "current"], n_rows)
    log_odds = X[:, :3] @ [1.5, -1, 0.5] + (X[:, 3] ** 2 - 1) + np.sin(2 * X[:, 4])
    log_odds += 0.5 * (smoking == "current")
    X[:, 1::4][rng.random(X[:, 1::4].shape) < 0.03] = np.nan
    return pl.DataFrame(
        {"sample_id": [f"S{row:07}" for row in rng.permutation(n_rows)], "smoking": smoking}
        | {f"x{index}": column for index, column in enumerate(X.T)}
        | {"outcome": np.where(log_odds > rng.logistic(size=n_rows), "yes", "no")},
        nan_to_null=True,
    )


def time_command(table_path: Path, numba_cache_dir: Path) -> tuple[float, float]:
    """Run the command, and return its seconds and the peak gigabytes of its process tree."""
    # Remove the thread limits, so that the command uses its default thread counts.
    environment = {
        name: value for name, value in os.environ.items() if not name.endswith("_THREADS")
    }
    environment |= {"NUMBA_CACHE_DIR": str(numba_cache_dir), "LOKY_MAX_CPU_COUNT": str(CORE_COUNT)}
    command = [sys.executable, "-c", CLI_SCRIPT, "select", str(table_path), "--target", "outcome"]
    with tempfile.TemporaryFile("w+") as output:
        start, peak_bytes = perf_counter(), 0
        process = psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
        if hasattr(process, "cpu_affinity"):
            process.cpu_affinity(process.cpu_affinity()[:CORE_COUNT])
        while True:
            try:
                exit_code = process.wait(0.05)
                break
            except psutil.TimeoutExpired:
                peak_bytes = max(peak_bytes, _sum_resident_bytes(process))
        seconds = perf_counter() - start
        if exit_code:
            output.seek(0)
            raise RuntimeError(output.read())
    return seconds, peak_bytes / 1e9


def _sum_resident_bytes(process: psutil.Process) -> int:
    """Sum the resident set sizes of `process` and its descendants.

    Shared pages count once per process, so the sum is an upper bound.
    """
    total_bytes = 0
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total_bytes += member.memory_info().rss
    return total_bytes


def _measure_table(name: str, table_path: Path, target_seconds: float) -> dict:
    # The first run starts with an empty numba cache, and populates it for the second.
    with tempfile.TemporaryDirectory() as numba_cache_dir:
        cold, warm = (
            time_command(table_path, Path(numba_cache_dir)),
            time_command(table_path, Path(numba_cache_dir)),
        )
    return {
        "table": name,
        "file, MB": table_path.stat().st_size / 1e6,
        "target, seconds": target_seconds,
        "seconds": warm[0],
        "peak GB": warm[1],
        "seconds, cold": cold[0],
        "peak GB, cold": cold[1],
    }


def measure_command(data_dir: Path | None) -> Iterator[dict]:
    """Yield cold and warm timings for the Heart data set and for each of `SHAPES`."""
    with tempfile.TemporaryDirectory() as directory:
        table_path, heart = Path(directory) / "table.csv", datasets.load("heart")
        heart.X.assign(outcome=heart.y).to_csv(table_path, index=False)
        yield _measure_table("Heart", table_path, HEART_TARGET_SECONDS)
        for n_rows, n_columns, target_seconds in SHAPES:
            generate_cohort(n_rows, n_columns).write_csv(table_path)
            yield _measure_table(f"{n_rows:,} × {n_columns:,}", table_path, target_seconds)
