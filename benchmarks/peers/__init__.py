"""Comparison with peer libraries: search quality at a fixed budget, and the cost of a fit.

Imports are lazy, because every timed process imports this package.
"""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

lazy import pandas as pd

lazy from benchmarks.peers.cost import measure_fit_costs
lazy from benchmarks.peers.plot import plot_quality_and_speed
lazy from benchmarks.peers.quality import PART_FUNCTIONS, generate_trials
lazy from benchmarks.peers.report import RESULTS_DIR, read_cost, read_quality

PARTS = ("quality", "cost", "plot")
QUALITY_PARTS = ("quality-optima", "quality-peers", "quality-ours")


def run_parts(
    parts: Iterable[str], data_dir: str | PathLike[str] | None, out_dir: str | PathLike[str]
) -> None:
    """Write ``results/benchmarks/*.csv`` and ``figures/search_benchmark.png`` in `out_dir`.

    `parts` are from `PARTS`, or from `QUALITY_PARTS` to recompute one of the three quality files.
    """
    parts = set(parts)
    if unknown := parts - {*PARTS, *QUALITY_PARTS}:
        raise ValueError(f"parts must be among {PARTS + QUALITY_PARTS}; got {sorted(unknown)}.")
    results_directory, figure_path = (
        Path(out_dir, RESULTS_DIR),
        Path(out_dir, "figures", "search_benchmark.png"),
    )

    def write_rows(name: str, rows: pd.DataFrame) -> None:
        if len(rows):
            results_directory.mkdir(parents=True, exist_ok=True)
            rows.to_csv(results_directory / f"{name}.csv", index=False)

    if quality_parts := [part for part in QUALITY_PARTS if {part, "quality"} & parts]:
        trials = list(generate_trials(data_dir))
        for part in quality_parts:
            write_rows(part.replace("-", "_"), PART_FUNCTIONS[part](trials))
    if "cost" in parts:
        write_rows("cost", pd.DataFrame(measure_fit_costs(data_dir)).round(5))
    if "plot" in parts:
        figure = plot_quality_and_speed(read_quality(out_dir), read_cost(out_dir))
        figure_path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(figure_path, dpi=150)
