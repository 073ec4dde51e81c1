"""``python -m benchmarks.leaks``: measure how `fsrepro select` handles data leakage.

No column of these tables predicts the target of a new subject or a later date, so the true AUROC is
0.5 and the true R² is at most 0. Unrecognised arguments are passed to the command.
"""

import io
import json
import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fsrepro.cli import main as run_cli

# Seed of each scenario's first table; further tables use consecutive seeds. A convention.
FIRST_SEED = 1000
ID_FORMATS = ("{m}_{r}", "M{m}-R{r}", "{m}.{r}", "rep{r} {m}", "{m}{r:02}", "mouse {m} ({r})")


def _build_feature_table(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values.round(3)).add_prefix("x")


def generate_replicates(rng: np.random.Generator, has_ids: bool = True) -> pd.DataFrame:
    """Generate 16 to 40 mice with 3 to 15 replicates each, in shuffled rows."""
    n_mice, n_replicates = rng.integers(16, 41), rng.integers(3, 16)
    mouse = np.repeat(np.arange(n_mice), n_replicates)
    values = rng.normal(size=(n_mice, 10))[mouse]
    table = _build_feature_table(values + rng.uniform(0.1, 0.5) * rng.normal(size=values.shape))
    table["y"] = (rng.permutation(n_mice) % 2)[mouse]
    if has_ids:
        id_format, mouse_numbers = (
            rng.choice(ID_FORMATS),
            rng.choice(np.arange(100, 999), n_mice, False),
        )
        ids = [
            id_format.format(m=mouse_numbers[m], r=row % n_replicates + 1)
            for row, m in enumerate(mouse)
        ]
        table.insert(0, "MouseID", ids)
    return table.sample(frac=1, random_state=rng)


def generate_duplicate_rows(rng: np.random.Generator) -> pd.DataFrame:
    """Generate 100 rows of noise, each repeated three times."""
    table = _build_feature_table(rng.normal(size=(100, 8))).assign(y=rng.permutation(100) % 2)
    return pd.concat([table] * 3).sample(frac=1, random_state=rng)


def generate_random_walks(rng: np.random.Generator, has_dates: bool = True) -> pd.DataFrame:
    """Generate 500 days of independent random walks, shuffled if `has_dates`."""
    table = _build_feature_table(rng.normal(size=(500, 9)).cumsum(axis=0)).rename(
        columns={"x0": "y"}
    )
    if not has_dates:
        return table
    table.insert(0, "day", pd.date_range("2020-01-01", periods=len(table)))
    return table.sample(frac=1, random_state=rng)


TableGenerator = Callable[[np.random.Generator], pd.DataFrame]
SCENARIOS: dict[str, tuple[TableGenerator, list[str]]] = {
    "replicates with IDs": (generate_replicates, []),
    "replicates without IDs": (partial(generate_replicates, has_ids=False), []),
    "copied rows": (generate_duplicate_rows, []),
    "drift with dates": (generate_random_walks, []),
    "drift without dates": (partial(generate_random_walks, has_dates=False), []),
    "drift with --time": (generate_random_walks, ["--time", "day"]),
}


def classify_outcome(table: pd.DataFrame, options: list[str]) -> str:
    """Run the command, and report whether it stopped or its interval covered the true score."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        tempfile.TemporaryDirectory() as directory,
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        table.to_csv(path := Path(directory, "table.csv"), index=False)
        exit_code = run_cli(
            ["select", str(path), "--target", "y", "--json", "--jobs", "1", *options]
        )
    if exit_code:
        has_cause = any(cause in stderr.getvalue() for cause in ("replicate", "in time"))
        return "stopped with the cause" if has_cause else f"failed: {stderr.getvalue()}"
    result = json.loads(stdout.getvalue())
    low, high = result["interval"]
    is_covered = low <= 0 if result["classes"] is None else low <= 0.5 <= high
    return "held the truth" if is_covered else "missed the truth"


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.leaks")
    parser.add_argument("--tables", type=int, default=100, help="of each shape (default: 100)")
    args, extra_options = parser.parse_known_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.tables)
    for name, (generate_table, options) in SCENARIOS.items():
        tables = (generate_table(np.random.default_rng(seed)) for seed in seeds)
        outcomes = Counter(classify_outcome(table, [*options, *extra_options]) for table in tables)
        print(f"{name}: {dict(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
