"""Transfer of an executed notebook's files from the staging directory to the output directory."""

from pathlib import Path
from typing import Any

from fsrepro._utils.files import write_file_atomically
from fsrepro.papers.study.fingerprint import get_versions
from fsrepro.papers.study.ownership import (
    check_replaceable,
    compute_signature,
    is_unmodified_output,
)
from fsrepro.papers.study.store import INTERACTIVE, ResultStore


def publish_notebook(
    name: str,
    executed: bytes,
    parameters: dict[str, Any],
    staging_directory: Path,
    output_directory: Path,
) -> dict[str, Any]:
    """Write a notebook with its runs, tables and figures, and return its manifest entry."""
    staged, store = ResultStore(staging_directory), ResultStore(output_directory)
    files = _list_artifacts(staging_directory)
    contents = {file: (staging_directory / file).read_bytes() for file in files}
    check_replaceable(output_directory, store.manifest, files)
    contents[f"notebooks/{name}"] = executed
    entry = {
        "parameters": parameters,
        "versions": get_versions(),
        "files": files,
        "signatures": {file: compute_signature(file, data) for file, data in contents.items()},
        "requests": staged.manifest["notebooks"].get(INTERACTIVE, {}).get("requests", []),
    }
    runs = {
        experiment: staged.read_runs(experiment) for experiment in staged.manifest["experiments"]
    }
    stale_paths = _find_stale_artifacts(store, name, files)
    store.update_entries({name: entry}, runs)
    for file, data in contents.items():
        write_file_atomically(output_directory / file, data)
    for path in stale_paths:
        path.unlink()
    return entry


def remove_notebook_outputs(name: str, output_directory: Path) -> None:
    """Remove the runs, tables and figures of a notebook that no longer exists."""
    store = ResultStore(output_directory)
    stale_paths = _find_stale_artifacts(store, name, [])
    store.update_entries({name: None}, {})
    for path in stale_paths:
        path.unlink()


def _list_artifacts(root: Path) -> list[str]:
    """Return the sorted relative paths of the figures and tables under `root`."""
    paths = sorted([*root.glob("figures/*.png"), *root.glob("results/*.csv")])
    return [path.relative_to(root).as_posix() for path in paths]


def _find_stale_artifacts(store: ResultStore, name: str, current_files: list[str]) -> list[Path]:
    """Return the unmodified earlier files of notebook `name` that no notebook still produces."""
    root, entries = store.directory.parent, store.manifest["notebooks"]
    in_use = {file for other in entries.keys() - {name} for file in entries[other].get("files", [])}
    stale = set(entries.get(name, {}).get("files", [])) - in_use - set(current_files)
    return [
        root / file
        for file in _list_artifacts(root)
        if file in stale and is_unmodified_output(root, store.manifest, file)
    ]
