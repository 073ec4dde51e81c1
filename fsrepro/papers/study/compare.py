"""Compare a new full run with the stored results: `python -m fsrepro.papers.study.compare DIR`.

Most columns must be equal run by run. Network training amplifies rounding differences, so on
another processor its columns agree only in distribution. Their means are compared with a paired
t test over the seeds.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy.stats import ttest_1samp

from fsrepro.papers.study.experiments import Experiment, Runs
from fsrepro.papers.study.prose import MIN_SEEDS
from fsrepro.papers.study.store import ResultStore, get_project_root

# Significance level of each t test. A full run compares several hundred means, so the family-wise
# error rate is about 1% (Bonferroni).
ALPHA_PER_MEAN = 2e-5
# Values are rounded to six decimals, and a rounding error in a sum can change the sixth.
ROUNDING_TOLERANCE = 1.5e-6


def find_differences(
    stored: ResultStore, recomputed: ResultStore, excluded_datasets: Collection[str] = ()
) -> list[str]:
    """Return one message for each difference between `stored` and `recomputed`."""
    if not stored.manifest["experiments"]:
        return [f"There are no stored results in {stored.directory}."]
    messages = [
        f"The data set {name} has changed."
        for name, digest in stored.manifest["data"].items()
        if recomputed.manifest["data"].get(name, digest) != digest
    ]
    entries = recomputed.manifest["notebooks"].values()
    requests = [request for entry in entries for request in entry["requests"]]
    if copied := sorted({name for request in requests for name in request["stored"]}):
        messages.append(f"The runs of {', '.join(copied)} were copied, not recomputed.")
    for name, metadata in stored.manifest["experiments"].items():
        expected = {
            key: rows
            for key, rows in stored.read_runs(name).items()
            if json.loads(key)["dataset"] not in excluded_datasets
        }
        experiment = resolve_name(metadata["function"])
        lines = _compare_runs(experiment, expected, recomputed.read_runs(name))
        messages += [f"{name}: {line}" for line in lines]
    return messages


def _compare_runs(experiment: Experiment, stored: Runs, recomputed: Runs) -> Iterator[str]:
    if missing := [key for key in stored if len(recomputed.get(key, [])) != len(stored[key])]:
        yield f"{len(missing)} runs are absent or have other rows, such as {missing[0]}."
    unequal: dict[str, list[str]] = defaultdict(list)
    changes: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for key in sorted(stored.keys() - missing):
        run = json.loads(key)
        for old, new in zip(stored[key], recomputed[key], strict=True):
            for column in sorted((old.keys() | new.keys()) - set(experiment.timings)):
                before, after = old.get(column), new.get(column)
                if column not in experiment.chaotic:
                    if not is_close(before, after):
                        unequal[column].append(key)
                elif _is_finite_number(before) and _is_finite_number(after):
                    changes[run["dataset"], column][run["seed"]].append(new[column] - old[column])
    for column, keys in unequal.items():
        yield f"{column} differs in {len(keys)} rows, such as that of {keys[0]}."
    for (dataset, column), by_seed in changes.items():
        # Runs with the same seed share a split, so each seed is one observation.
        seed_changes = np.array([np.mean(values) for values in by_seed.values()])
        if _has_mean_shift(seed_changes, experiment.chaotic[column]):
            yield f"the mean of {column} on {dataset} moved by {seed_changes.mean():+.4g}."


def _has_mean_shift(changes: np.ndarray, tolerance: float | None) -> bool:
    if len(changes) < MIN_SEEDS:
        return tolerance is not None and abs(changes.mean()) > tolerance
    if np.allclose(changes, changes[0]):
        return not np.isclose(changes[0], 0)
    return ttest_1samp(changes, 0).pvalue < ALPHA_PER_MEAN


def is_close(before: Any, after: Any, tolerance: float = ROUNDING_TOLERANCE) -> bool:
    """Return whether two JSON values are equal, apart from `tolerance` in each float."""
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        before, after = list(before.values()), [after[name] for name in before]
    if isinstance(before, list) and isinstance(after, list):
        pairs = zip(before, after, strict=False)
        return len(before) == len(after) and all(is_close(*pair, tolerance) for pair in pairs)
    if before != after and isinstance(before, float) and isinstance(after, float):
        return bool(np.isclose(before, after, rtol=1e-9, atol=tolerance, equal_nan=True))
    return before == after


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, int | float) and bool(np.isfinite(value))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Compare a full run with the stored results.")
    parser.add_argument("directory", type=Path, help="the --out of the full run")
    parser.add_argument("--without", nargs="+", default=[], metavar="SET", help="sets to skip")
    args = parser.parse_args(argv)
    root = get_project_root()
    if args.directory.resolve() == root:
        parser.error(f"{args.directory} contains the stored results; pass the new run's --out.")
    messages = find_differences(ResultStore(root), ResultStore(args.directory), args.without)
    print("\n".join(messages) or "The run agrees with the stored results.")
    return 1 if messages else 0


if __name__ == "__main__":
    sys.exit(main())
