"""Hashes of the code, library versions and data on which an experiment's rows depend."""

import hashlib
import os
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import psutil

from fsrepro._utils.version import __version__
from fsrepro.papers.study.code_hash import hash_reachable_code
from fsrepro.papers.study.experiments import Experiment

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")

# The hash of the code and data behind the results that each memoized function currently holds.
_memoized_hashes: dict[Any, str] = {}
# Each function that has passed `check_loaded_code`, with the hash of the files modified by then.
# A later difference from those files is a deliberate replacement in this process.
_checked_functions: set[tuple[Any, str]] = set()


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python, fsrepro and `LIBRARIES`."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"python": python, "fsrepro": __version__} | {
        library: version(library) for library in LIBRARIES
    }


def compute_fingerprint(function: Any, *arguments: Any) -> str:
    """Hash the loaded code that `function` can reach, the library versions and the bundled data.

    Results that changed code or data have left in a `functools.cache` are discarded.
    """
    function = function.function if isinstance(function, Experiment) else function
    code = hash_reachable_code(function, *arguments)
    data_files = sorted((files("fsrepro") / "datasets" / "data").iterdir(), key=str)
    # Text mode, because Git may convert the line endings.
    data = [file.read_text("utf-8") for file in data_files if file.name.endswith(".csv")]
    environment = _hash_repr([[get_versions()[name] for name in LIBRARIES], data])
    fingerprint = _hash_repr([code.digest, environment])
    # Each memoized function is hashed only when the fingerprint is not that of the previous call.
    if _memoized_hashes.get(get_data_hash) != fingerprint:
        hashes = {f: hash_reachable_code(f).digest + environment for f in code.memoized_functions}
        for memoized, digest in (hashes | {get_data_hash: fingerprint}).items():
            if _memoized_hashes.get(memoized) != digest:
                memoized.cache_clear()
                _memoized_hashes[memoized] = digest
    return fingerprint


def check_loaded_code(function: Any) -> None:
    """Raise ValueError if an edit to a file has changed `function` since it was imported.

    If a source file is newer than this process, the fingerprint is compared with that of a new one.
    """
    packages = {"fsrepro", function.__module__.partition(".")[0]} - {"__main__"}
    # The start time is truncated to seconds on Linux, and the imports take longer than that.
    start_time = psutil.Process().create_time() + 1
    paths = (
        vars(module).get("__file__")
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] in packages
    )
    files_on_disk = sorted(Path(path) for path in paths if path and os.path.exists(path))
    # A file that was moved into place keeps its modification time, but not its change time.
    modified = [
        path
        for path in files_on_disk
        if max(path.stat().st_mtime, path.stat().st_ctime) > start_time
    ]
    sources = _hash_repr([(path, path.read_bytes()) for path in modified])
    if (
        not modified
        or (function, sources) in _checked_functions
        or function.__module__ == "__main__"
    ):
        return
    address = f"{function.__module__}:{function.__qualname__}"
    if _compute_in_new_process(address, sources) != [compute_fingerprint(function)]:
        raise ValueError(
            f"This kernel has outdated code: {', '.join(path.name for path in modified)} changed "
            "after it started. Restart the kernel and run all cells."
        )
    _checked_functions.add((function, sources))


@cache
def _compute_in_new_process(address: str, sources: str) -> list[str]:
    """Return the files' fingerprint, or [] if they fail to import. `sources` is the cache key."""
    new_process = subprocess.run(
        [sys.executable, "-P", "-m", __name__, address],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        capture_output=True,
        text=True,
    )
    return new_process.stdout.split()[-1:]


@cache
def get_data_hash(experiment: Experiment, dataset: str) -> str:
    """Return `experiment.data_hash(dataset)`, memoised."""
    return experiment.data_hash(dataset)


def hash_provenance(experiment: Experiment, fingerprint: str, dataset: str) -> str:
    """Hash the code, library versions and data. Cached rows are reused only if it is unchanged."""
    return _hash_repr([experiment.address, fingerprint, get_data_hash(experiment, dataset)])


def _hash_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


if __name__ == "__main__":
    print(compute_fingerprint(resolve_name(sys.argv[1])))
