"""The notebook runner. A notebook's files are written together, and only after it succeeds."""

import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbformat
from joblib import cpu_count
from nbclient.exceptions import DeadKernelError
from papermill import PapermillExecutionError

from fsrepro._utils.files import write_file_atomically
from fsrepro.papers.study.checks import ParameterError
from fsrepro.papers.study.kernel import execute_notebook
from fsrepro.papers.study.ownership import check_replaceable, compute_signature
from fsrepro.papers.study.parameters import (
    make_unknown_name_error,
    parse_value,
    read_defaults,
    read_quick_values,
)
from fsrepro.papers.study.publish import publish_notebook, remove_notebook_outputs
from fsrepro.papers.study.run_cache import RunCache
from fsrepro.papers.study.session import CommandContext
from fsrepro.papers.study.store import ResultStore, get_project_root, is_checkout


def reproduce_notebooks(
    names: Sequence[str],
    output_directory: Path,
    *,
    parameters: dict[str, str],
    quick: bool,
    strict: bool,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Run the notebooks in `names`, or all if it is empty. This implements `fsrepro reproduce`."""
    paths = find_notebooks(names)
    values = {path: _resolve_parameters(_read_notebook(path), parameters, quick) for path in paths}
    if "out" in parameters:
        raise ValueError("Set the output directory with --out, not with -p out.")
    known_names = {name for path in paths for name in read_defaults(_read_notebook(path))}
    for name in parameters.keys() - known_names:
        raise make_unknown_name_error("parameter", name, known_names)
    if jobs < 1 and jobs != -1:
        raise ValueError(f"--jobs must be at least 1, or -1 for every core, not {jobs}.")
    if scheduler and not find_spec("distributed"):
        raise ValueError("--scheduler needs Dask: pip install 'fsrepro[dask]'.")
    in_place = output_directory.resolve() == get_project_root()
    _check_output_directory(output_directory, paths, in_place, quick or bool(parameters))

    cache_directory = output_directory.resolve() / ".cache"
    cache_directory.mkdir(parents=True, exist_ok=True)
    RunCache(cache_directory)  # The constructor writes the directory's .gitignore.
    context = CommandContext(
        cache_directory=str(cache_directory),
        strict=strict or in_place,
        n_jobs=min(jobs, cpu_count()),
        scheduler=scheduler,
        is_terminal=sys.stderr.isatty(),
        in_place=in_place,
    )
    written_files: list[str] = []
    failures: list[str] = []
    for position, path in enumerate(paths, 1):
        if failures and _must_run_last(path):
            continue
        print(f"[{position}/{len(paths)}] {path}", file=sys.stderr, flush=True)
        # The notebooks are independent, so a failure does not stop the remaining ones.
        # A default of None does not say whether 1.10 is a number or a name, but the rule does.
        defaults = read_defaults(_read_notebook(path))
        context.typed_values = {
            name: text
            for name, text in parameters.items()
            if defaults.get(name, "") is None and not isinstance(values[path][name], str | None)
        }
        try:
            entry = _run_notebook(path, values[path], context, output_directory)
        except ValueError as error:
            failures.append(str(error))
            if position < len(paths):
                print(f"  {error}", file=sys.stderr, flush=True)
            continue
        written_files += entry["files"]
        not_recomputed = {name for request in entry["requests"] for name in request["stored"]}
        context.unavailable_datasets = sorted(not_recomputed.union(context.unavailable_datasets))
    if failures:
        raise ValueError(" ".join(failures))
    if in_place:
        existing = {path.name for path in find_notebooks([])}
        for name in ResultStore(output_directory).manifest["notebooks"].keys() - existing:
            remove_notebook_outputs(name, output_directory)
    _print_summary(output_directory, len(paths), written_files, context.unavailable_datasets)


def _check_output_directory(
    directory: Path, paths: list[Path], in_place: bool, has_overrides: bool
) -> None:
    """Raise ValueError, before any computation, if the run would overwrite protected files."""
    if directory.exists() and not directory.is_dir():
        raise ValueError(f"--out {directory} is a file, not a directory.")
    manifest = ResultStore(directory).manifest
    overwrites_source = [path.parent == (directory / "notebooks").resolve() for path in paths]
    if len({path.name for path in paths}) < len(paths):
        raise ValueError("Two notebooks have the same file name, so their outputs would collide.")
    if in_place:
        if has_overrides or not all(overwrites_source):
            raise ValueError(
                f"--out {directory} contains the stored results, which only a full run of its "
                "notebooks with the default parameters may replace. Choose another directory."
            )
    elif is_checkout(directory):
        raise ValueError(f"--out {directory} is a checkout. To refresh it, run from inside it.")
    elif any(overwrites_source):
        raise ValueError(
            f"--out {directory} would overwrite the source notebook. Choose another directory."
        )
    else:
        check_replaceable(directory, manifest, [f"notebooks/{path.name}" for path in paths])


def _run_notebook(
    path: Path, values: dict[str, Any], context: CommandContext, output_directory: Path
) -> dict[str, Any]:
    """Execute one notebook, publish its files and return its manifest entry."""
    initial_signature = compute_signature(path.name, path.read_bytes())
    with tempfile.TemporaryDirectory(dir=context.cache_directory) as staging_directory:
        context = replace(context, staging_directory=staging_directory)
        try:
            executed = execute_notebook(_read_notebook(path), values, context)
        except PapermillExecutionError as error:
            if error.ename == ParameterError.__name__:
                raise ValueError(f"{path.name}: {error.evalue}") from error
            log_path = Path(context.cache_directory, f"{path.stem}.error.log")
            write_file_atomically(log_path, re.sub(r"\x1b\[[\d;]*m", "", str(error)).encode())
            raise ValueError(
                f"{path.name} failed in cell [{error.exec_count}] with {error.ename}: "
                f"{error.evalue} (traceback in {log_path})"
            ) from error
        except DeadKernelError as error:
            raise ValueError(f"The kernel died while running {path.name}.") from error
        if not context.in_place:
            manifest = ResultStore(output_directory).manifest
            check_replaceable(output_directory, manifest, [f"notebooks/{path.name}"])
        elif compute_signature(path.name, path.read_bytes()) != initial_signature:
            raise ValueError(f"{path.name} was modified during execution. Repeat the command.")
        content = f"{nbformat.writes(executed)}\n".encode()
        return publish_notebook(
            path.name, content, values, Path(staging_directory), output_directory
        )


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """Resolve `names` to paths in execution order.

    `03`, `sweeps`, `03_sweeps` and the file's path all match `03_sweeps.ipynb`.
    """
    directory = get_project_root() / "notebooks"
    all_paths = sorted(directory.glob("*.ipynb"))
    if not names and not all_paths:
        raise ValueError(f"There are no notebooks in {directory}.")
    selected = set() if names else set(all_paths)
    for name in names:
        if name.endswith(".ipynb") and Path(name).is_file():
            selected.add(Path(name).resolve())
        elif matches := [
            path for path in all_paths if name in (path.name, path.stem, *path.stem.split("_", 1))
        ]:
            selected.update(matches)
        else:
            raise make_unknown_name_error("notebook", name, (path.stem for path in all_paths))
    return sorted(selected, key=lambda path: (_must_run_last(path), path.name))


def _read_notebook(path: Path) -> nbformat.NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4)
        read_defaults(notebook)
    except (ValueError, SyntaxError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a valid notebook: {error}") from error
    return notebook


def _resolve_parameters(
    notebook: nbformat.NotebookNode, raw_values: dict[str, str], quick: bool
) -> dict[str, Any]:
    """Parse the `raw_values` that `notebook` declares. They override its `--quick` values."""
    defaults = read_defaults(notebook)
    overrides = {
        name: parse_value(name, text, defaults[name])
        for name, text in raw_values.items()
        if name in defaults
    }
    return (read_quick_values(notebook) if quick else {}) | overrides


def _must_run_last(path: Path) -> bool:
    """Return whether the notebook reports the other notebooks' results, as the index does."""
    return bool(_read_notebook(path).metadata.get("fsrepro", {}).get("last"))


def _print_summary(
    directory: Path, notebook_count: int, files: list[str], unavailable_datasets: list[str]
) -> None:
    figure_count = sum(name.startswith("figures/") for name in files)
    table_count = len(files) - figure_count
    if unavailable_datasets:
        print(
            f"Not recomputed: {', '.join(unavailable_datasets)}. The data could not be had, so "
            "those parts come from the stored results and are marked so."
        )
    print("Done. Look in:")
    print(f"  {directory / 'notebooks'}  executed notebooks: {notebook_count}")
    print(f"  {directory / 'figures'}    figures: {figure_count}")
    print(f"  {directory / 'results'}    tables: {table_count}, and each run's rows in runs/")
