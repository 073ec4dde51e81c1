"""The results directory: one CSV file of runs per experiment, and a manifest of the requests."""

import csv
import io
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

lazy import pooch

from fsrepro._utils.files import write_file_atomically
from fsrepro.papers.study.experiments import Row, Runs, expand_grid, make_run_key, parse_run_key
from fsrepro.papers.study.fingerprint import get_versions

FORMAT_VERSION = 1
# Name of the manifest entry for runs and files that were not made by `fsrepro reproduce`.
INTERACTIVE = "interactive"


def get_project_root() -> Path:
    """Return the directory that contains notebooks/ and results/.

    It is `FSREPRO_HOME` if set, else the enclosing checkout, else the installed package's copy.
    """
    if configured := os.environ.get("FSREPRO_HOME"):
        return Path(configured).resolve()
    for directory in (Path.cwd(), *Path.cwd().parents):
        if is_checkout(directory):
            return directory
    package = Path(__file__).resolve().parents[2]
    return package / "_shipped" if (package / "_shipped").is_dir() else package.parent


def is_checkout(directory: Path) -> bool:
    """Return whether `directory` is a copy of this repository, whose notebooks are source files."""
    markers = ("pyproject.toml", "notebooks", "fsrepro/papers")
    return all(os.path.exists(directory / marker) for marker in markers)


def get_user_cache_directory() -> Path:
    """Return the run cache directory of a notebook that has no output directory."""
    return Path(os.environ.get("FSREPRO_CACHE") or pooch.os_cache("fsrepro") / "runs")


class ResultStore:
    """The runs and manifest in `root`/results."""

    def __init__(self, root: Path) -> None:
        self.directory = root / "results"
        path = self.directory / "manifest.json"
        self.manifest: dict[str, Any] = {"data": {}, "experiments": {}, "notebooks": {}}
        if path.exists():
            try:
                self.manifest = json.loads(path.read_bytes())
                version = self.manifest["format_version"]
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path} is not a manifest of fsrepro results.") from error
            if version != FORMAT_VERSION:
                raise ValueError(
                    f"{path} has format_version {version}, which needs a newer fsrepro."
                )

    def read_runs(self, name: str) -> Runs:
        """Read the stored runs of the experiment `name`."""
        if name not in self.manifest["experiments"] or not self._get_runs_path(name).exists():
            return {}
        arguments = self.manifest["experiments"][name]["arguments"]
        runs: Runs = {}
        csv.field_size_limit(2**31 - 1)  # One cell may contain an entire curve.
        with self._get_runs_path(name).open(encoding="utf-8", newline="") as file:
            for record in csv.DictReader(file):
                row = {column: _decode_cell(text) for column, text in record.items() if text}
                run = {argument: row.pop(argument, None) for argument in arguments}
                runs.setdefault(make_run_key(run), []).append(row)
        return runs

    def list_requests(self) -> list[Row]:
        """Return the requests of every notebook."""
        return _list_requests(self.manifest["notebooks"])

    def read_checks(self) -> dict[str, Row]:
        """Read checks.json: by experiment and origin, the probes and the last verified code."""
        path = self.directory / "checks.json"
        return json.loads(path.read_bytes()) if path.exists() else {}

    def write_checks(self, checks: dict[str, Row]) -> None:
        """Write checks.json, with one line for each probe."""
        text = json.dumps(checks, indent=1, sort_keys=True)
        text = re.sub(r"\n {6,}|\n {5}(?=\])", "", text)
        write_file_atomically(self.directory / "checks.json", f"{text}\n".encode())

    def update_entries(self, entries: dict[str, Row | None], runs: dict[str, Runs]) -> None:
        """Replace notebook entries (None deletes one), add `runs`, and drop unrequested runs."""
        notebooks = dict(sorted((self.manifest["notebooks"] | entries).items()))
        notebooks = {name: entry for name, entry in notebooks.items() if entry}
        requests = _list_requests(notebooks)
        new_requests = _list_requests(entries)
        latest = {request["experiment"]: request for request in requests + new_requests}
        for request in requests:
            _check_name_collision(request["function"], latest[request["experiment"]]["function"])
        replaced = {name: self.manifest["notebooks"].get(name) for name in entries}
        affected = {request["experiment"] for request in _list_requests(replaced)} | runs.keys()

        experiments = dict(self.manifest["experiments"])
        for name in affected - experiments.keys():
            if (path := self._get_runs_path(name)).exists():
                raise ValueError(f"Cannot overwrite {path}, which fsrepro did not write. Move it.")
        for name in affected & latest.keys():
            active = [request for request in requests if request["experiment"] == name]
            # Runs that predate a change of the arguments are kept, with those cells empty.
            grids = [request["grid"] for request in [latest[name], *active]]
            arguments = list(dict.fromkeys(argument for grid in grids for argument in grid))
            self._write_runs(name, arguments, active, runs.get(name, {}))
            experiments[name] = {
                "function": latest[name]["function"],
                "arguments": arguments,
                "code": sorted({code for request in active for code in request["code"]}),
            }
        for name in affected - latest.keys():
            experiments.pop(name, None)
            self._get_runs_path(name).unlink(missing_ok=True)

        data_hashes = {}
        for request in requests + new_requests:
            data_hashes.update(request["data"])
        self.manifest = {
            "format_version": FORMAT_VERSION,
            "versions": get_versions(),
            "data": dict(sorted(data_hashes.items())),
            "experiments": dict(sorted(experiments.items())),
            "notebooks": notebooks,
        }
        self._write_manifest()

    def add_request(self, request: Row, runs: Runs) -> None:
        """Append `request` to the `INTERACTIVE` entry, and store its `runs`."""
        entry = self.manifest["notebooks"].get(INTERACTIVE, {"requests": []})
        requests = [*(earlier for earlier in entry["requests"] if earlier != request), request]
        entry = entry | {"versions": get_versions(), "requests": requests}
        self.update_entries({INTERACTIVE: entry}, {request["experiment"]: runs})

    def register_file(self, file: str, signature: str) -> None:
        """Add a saved table or figure to the `INTERACTIVE` entry."""
        entry = self.manifest["notebooks"].setdefault(INTERACTIVE, {"requests": []})
        entry.setdefault("signatures", {})[file] = signature
        entry["files"] = sorted(entry["signatures"])
        self._write_manifest()

    def _write_runs(
        self, name: str, arguments: list[str], requests: list[Row], new_runs: Runs
    ) -> None:
        """Rewrite an experiment's file with the stored and new runs that `requests` refer to."""
        unset = dict.fromkeys(arguments)
        requested = {
            make_run_key(unset | run): unset | run
            for request in requests
            for run in expand_grid(request["grid"]).values()
        }
        available = {
            make_run_key(unset | parse_run_key(key)): rows
            for key, rows in [*self.read_runs(name).items(), *new_runs.items()]
        }
        rows = [run | row for key, run in requested.items() for row in available.get(key, [])]
        write_file_atomically(self._get_runs_path(name), _to_csv(rows, arguments))

    def _write_manifest(self) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION} | self.manifest, indent=1)
        # Collapse lists of scalars: a hundred seeds are more readable on one line.
        text = re.sub(r"\[\n[^][{}]*\]", lambda match: re.sub(r"\n *", "", match[0]), text)
        write_file_atomically(self.directory / "manifest.json", f"{text}\n".encode())

    def _get_runs_path(self, name: str) -> Path:
        if not name.isidentifier():
            raise ValueError(f"{name!r} in {self.directory} is not a valid experiment name.")
        return self.directory / "runs" / f"{name}.csv"


def _list_requests(entries: dict[str, Any]) -> list[Row]:
    return [request for entry in entries.values() if entry for request in entry["requests"]]


def _check_name_collision(old_address: str, new_address: str) -> None:
    """Reject two experiments that would share a file name. A moved experiment is accepted."""
    with suppress(ImportError, AttributeError):
        if old_address != new_address and (
            resolve_name(old_address) is not resolve_name(new_address)
        ):
            raise ValueError(
                f"Experiments {old_address} and {new_address} map to the same file name. "
                "Rename one of them."
            )


def _to_csv(rows: list[Row], arguments: list[str]) -> bytes:
    outputs = sorted({column for row in rows for column in row}.difference(arguments))
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, arguments + outputs, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _encode_cell(value) for column, value in row.items()} for row in rows)
    return buffer.getvalue().encode()


def _encode_cell(value: Any) -> str:
    """Encode `value` as JSON. A string is unquoted if it cannot be read as JSON or a formula."""
    is_plain_text = isinstance(value, str) and value[:1].isalpha() and value.isprintable()
    if is_plain_text and _decode_cell(value) == value:
        return value
    return json.dumps(value, separators=(",", ":"))


def _decode_cell(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
