"""Selection of the stored runs that the loaded code would give.

A run's *origin* is the fingerprint of the code that computed it. If the fingerprint has changed, a
sample of the origin's runs is recomputed, and any difference disqualifies all of them.
"""

import inspect
import json
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from fsrepro.papers.study.experiments import Experiment, Row, Runs, expand_grid, make_run_key
from fsrepro.papers.study.fingerprint import get_data_hash
from fsrepro.papers.study.store import ResultStore
lazy from fsrepro import datasets
lazy from fsrepro.papers.study import probes
lazy from fsrepro.papers.study.compare import is_close

# The sample has one run of each combination of data set and settings. If there are few, further
# `cheap` runs fill it to this size, which detects 90% of the edits that change one run in five.
MIN_SAMPLE_SIZE = 12


@dataclass
class Verdict:
    """The result of checking the runs of one origin."""

    difference: str = ""
    """The first difference, or empty if the loaded code gives the stored runs."""
    unavailable_datasets: list[str] = field(default_factory=list)
    probes: Row = field(default_factory=dict)
    """The results of the probes, if any run trains a network."""


@dataclass
class StoredRuns:
    """One experiment's runs in `store`, checked against the code that has `fingerprint`."""

    store: ResultStore
    experiment: Experiment
    fingerprint: str
    compute_runs: Callable[..., Runs]
    """`compute_runs(runs, probe=...)` returns the rows of `runs`, from a cache if possible."""

    def __post_init__(self) -> None:
        name = self.experiment.name
        self.metadata = self.store.manifest["experiments"].get(name, {"code": []})
        self.rows = self.store.read_runs(name)
        self.records = self.store.read_checks().get(name, {})
        self._requests = [r for r in self.store.list_requests() if r["experiment"] == name]
        self._completed_rows = self.experiment.fill_defaults(self.rows)
        self._current_rows: Runs | None = None

    def select_runs(self, requested: dict[str, Row]) -> Runs:
        """Return those of the `requested` runs that are stored and that the loaded code gives."""
        keys = [key for key in requested if key in self._completed_rows]
        if not keys:
            return {}
        if self._current_rows is None:
            self._current_rows = self._read_current_rows()
        changed = set(filter(self.has_data_changed, {requested[key]["dataset"] for key in keys}))
        return {
            key: self._current_rows[key]
            for key in keys
            if key in self._current_rows and requested[key]["dataset"] not in changed
        }

    def is_recorded(self, origin: str) -> bool:
        """Return whether the loaded code is that of `origin`, or is recorded as equivalent."""
        return self.fingerprint in (origin, self.records.get(origin, {}).get("verified_code"))

    def has_data_changed(self, dataset: str) -> bool:
        """Return whether `dataset` is available and differs from that of the stored runs."""
        # The code pins the hash of a download, so with unchanged code nothing need be downloaded.
        if dataset in datasets.DOWNLOADED and all(map(self.is_recorded, self.metadata["code"])):
            return False
        data_hash = self._find_data_hash(dataset)
        hashes = (request["data"].get(dataset, data_hash) for request in self._requests)
        return data_hash is not None and any(stored != data_hash for stored in hashes)

    def check_origin(self, origin: str) -> Verdict:
        """Recompute a sample of the runs of `origin`, and compare it with the stored rows."""
        sample = self._draw_sample(origin)
        names = sorted({run["dataset"] for run in sample.values()})
        verdict = Verdict(unavailable_datasets=[n for n in names if not self._find_data_hash(n)])
        skipped = {*verdict.unavailable_datasets, *filter(self.has_data_changed, names)}
        sample = {key: run for key, run in sample.items() if run["dataset"] not in skipped}
        try:
            computed = self.compute_runs(sample, probe=True)
            runs = {key: rows for key, rows in computed.items() if probes.SUBSTITUTED_ROW in rows}
            if runs:
                runs = {key: self._drop_timings(rows) for key, rows in runs.items()}
                verdict.probes = {"training": probes.compute_training_probe(), "runs": runs}
            if origin != self.fingerprint:
                verdict.difference = self._find_difference(origin, sample, computed)
        except ValueError as error:  # The code no longer accepts a stored setting.
            verdict.difference = str(error)
        return verdict

    def _find_difference(self, origin: str, sample: dict[str, Row], computed: Runs) -> str:
        old_probes = self.records.get(origin, {}).get("probes", {})
        if old_probes and not is_close(
            old_probes["training"], probes.compute_training_probe(), probes.LOG_LOSS_TOLERANCE
        ):
            return "The network's training differs."
        for key, run in sample.items():
            expected, actual = self.rows[key], computed[key]
            if key in old_probes.get("runs", {}):
                expected = old_probes["runs"][key]
            elif probes.SUBSTITUTED_ROW in actual:
                # With no recorded probe, only the run itself can show that the code is equivalent.
                actual = self.compute_runs({key: run}, probe=False)[key]
            if not is_close(self._drop_timings(expected), self._drop_timings(actual)):
                return f"The run {key} differs."
        return ""

    def _read_current_rows(self) -> Runs:
        outdated_keys: set[str] = set()
        for origin in self.metadata["code"]:
            if self.is_recorded(origin):
                continue
            verdict = self.check_origin(origin)
            if verdict.difference:
                outdated_keys |= self._list_runs(origin).keys()
                note = f"the stored runs are not those of this code. {verdict.difference}"
            elif names := ", ".join(verdict.unavailable_datasets):
                note = f"the code has changed, and the stored runs of {names} could not be checked."
            else:
                continue
            print(f"  {self.experiment.name}: {note}", file=sys.stderr)
        if not outdated_keys:
            return self._completed_rows
        current = {key: rows for key, rows in self.rows.items() if key not in outdated_keys}
        return self.experiment.fill_defaults(current)

    def _list_runs(self, origin: str, *, invert: bool = False) -> dict[str, Row]:
        """Return the arguments of the stored runs of `origin` or, if `invert`, of the others."""
        unset = dict.fromkeys(self.metadata["arguments"])
        grids = (
            request["grid"] for request in self._requests if (origin in request["code"]) != invert
        )
        runs = (run for grid in grids for run in expand_grid(grid).values())
        return {key: run for run in runs if (key := make_run_key(unset | run)) in self.rows}

    def _draw_sample(self, origin: str) -> dict[str, Row]:
        """Draw the same runs of `origin` on every machine, with seeds that vary by setting."""
        runs = self._list_runs(origin)
        # Another origin may have overwritten a shared run, so those are drawn last.
        shared = self._list_runs(origin, invert=True)
        recorded = self.records.get(origin, {}).get("probes", {}).get("runs", {})
        parameters = inspect.signature(self.experiment.function).parameters.keys()
        keys = sorted(key for key, run in runs.items() if run.keys() <= parameters)
        random.Random(0).shuffle(keys)
        keys_by_setting = defaultdict(list)
        for key in sorted(keys, key=lambda key: (key not in recorded, key in shared)):
            keys_by_setting[json.dumps(runs[key] | {"seed": 0}, sort_keys=True)].append(key)
        interleaved = list(filter(None, chain(*zip_longest(*keys_by_setting.values()))))
        first, rest = interleaved[: len(keys_by_setting)], interleaved[len(keys_by_setting) :]
        cheap = [key for key in rest if self.experiment.cheap(runs[key])]
        return {key: runs[key] for key in first + cheap[: max(0, MIN_SAMPLE_SIZE - len(first))]}

    def _find_data_hash(self, dataset: str) -> str | None:
        try:
            return get_data_hash(self.experiment, dataset)
        except datasets.DatasetUnavailable:
            return None

    def _drop_timings(self, rows: list[Row]) -> list[Row]:
        timings = self.experiment.timings
        return [{name: value for name, value in row.items() if name not in timings} for row in rows]
