"""``python -m benchmarks.heldout METHOD ...``: compare methods on the tuning tables.

It runs in the current environment, and never loads the evaluation tables.
"""

import os
from argparse import ArgumentParser
from pathlib import Path

import pandas as pd

from benchmarks.heldout import run, summary
from benchmarks.heldout.splits import SCALES, SMALL
from benchmarks.heldout.tables import TUNING_TABLES
from benchmarks.heldout.trial import AUTO_SIZE, HEADLINE_SIZES


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.heldout", description=__doc__)
    parser.add_argument("methods", nargs="+", choices=run.METHODS)
    parser.add_argument("--against", choices=run.METHODS, default="lasso")
    parser.add_argument(
        "--tables", nargs="+", choices=TUNING_TABLES, default=TUNING_TABLES, metavar="TABLE"
    )
    parser.add_argument("--scale", choices=SCALES, default=SMALL)
    parser.add_argument("--splits", type=int, help="use only the first few")
    parser.add_argument("--data", type=Path, default=os.environ.get("FSREPRO_BENCHMARK_DATA"))
    parser.add_argument("--cache", type=Path, default=Path("out", run.CACHE_DIR))
    options = parser.parse_args()
    methods = list(dict.fromkeys([*options.methods, options.against]))
    rows = run.evaluate_methods(
        options.tables, methods, options.data, options.cache, [options.scale], options.splits
    )
    means = summary.compute_table_means(rows)
    means = means[means["size"].isin([AUTO_SIZE, *HEADLINE_SIZES])]
    for metric, metric_means in means.groupby("metric"):
        scores = metric_means.pivot(index="table", columns=["method", "size"], values="score")
        print(f"\n{pd.concat([scores, scores.mean().to_frame('mean').T]).round(1).to_string()}")
        for method, size in scores.drop(columns=options.against):
            difference = summary.format_mean_and_sem(
                summary.compute_paired_differences(metric_means, method, options.against, size), 2
            )
            print(f"{metric}, {method} less {options.against}, size {size}: {difference}")


if __name__ == "__main__":
    main()
