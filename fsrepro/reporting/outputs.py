"""Check a command's output paths before it does any work, and write the outputs afterwards."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fsrepro._utils.files import (
    MODEL_FILE,
    STDOUT_DESCRIPTOR,
    FileKind,
    check_regular_file,
    find_standard_descriptor,
    is_stream,
)
from fsrepro.workflow.config import DEFAULT_FOLDS
lazy from fsrepro.subsets.checkpoint import Checkpoint

REPORT = FileKind(
    "report",
    b"\n<!-- sha256: %b -->\n",
    r'.*<p class="aside">[^\n]* · fsrepro \S+ · (seed \d+|validation)</p>'.encode(),
)
PREDICTIONS = FileKind("table of predictions")
_SUFFIXES = {REPORT: (".html", ".htm"), PREDICTIONS: (".csv",), MODEL_FILE: (".json",)}


class Output(NamedTuple):
    """An output path, and a check that raises if an existing file there must not be replaced."""

    role: str
    path: Path
    check_path: Callable[[Path], object]


def list_outputs(
    *requests: tuple[FileKind, Path | None], check_contents: bool = True
) -> Iterator[Output]:
    """Yield an `Output` for each (kind, path) whose path is not None.

    With `check_contents` False, only the writer checks an existing file. It knows the new contents,
    so it also accepts an identical file that has no digest.
    """
    for kind, path in requests:
        if path is not None:
            yield Output(f"the {kind.name}", path, partial(_check_kind, kind, check_contents))


def list_checkpoint_outputs(path: Path | None, n_folds: int | None) -> Iterator[Output]:
    """Yield the checkpoint `path`, and each existing per-fold checkpoint beside it."""
    if path is None:
        return
    yield Output("the checkpoint", path, _check_checkpoint)
    for fold in range(1, (n_folds or DEFAULT_FOLDS) + 1) if path.name else ():
        # If `path` is writable, so is a sibling that does not exist yet.
        if (sibling := path.with_stem(f"{path.stem}.fold{fold}")).is_file() or sibling.is_dir():
            yield Output("the checkpoint", sibling, _check_checkpoint)


def check_outputs(inputs: Mapping[str, Path | None], outputs: Iterable[Output]) -> None:
    """Raise one ValueError that names every output that cannot be written."""
    errors = []
    used_paths = {role: path for role, path in inputs.items() if path is not None}
    for role, path, check_path in outputs:
        try:
            _check_writable(path, used_paths)
            check_path(path)
        except ValueError as error:
            errors.append(str(error))
        except OSError as error:
            errors.append(f"{path} cannot be written ({error.strerror}).")
        used_paths[f"{role} {path}"] = path
    if errors:
        raise ValueError(" ".join(errors))


def write_outputs(text: str, *writers: tuple[Path | None, Callable[[Path], None]]) -> None:
    """Print `text` and call each writer, even if a broken pipe or a full disk fails another.

    If a writer's path is standard output, `text` goes to standard error.
    """
    descriptors = [find_standard_descriptor(path) for path, _ in writers if path is not None]
    with ExitStack() as stack:
        for path, write_file in reversed(writers):
            if path is not None:
                stack.callback(_write_output, path, write_file)
        print(text, file=sys.stderr if STDOUT_DESCRIPTOR in descriptors else sys.stdout, flush=True)


def _write_output(path: Path, write_file: Callable[[Path], None]) -> None:
    write_file(path)
    print(f"Wrote {path}", file=sys.stderr)


def _check_kind(kind: FileKind, check_contents: bool, path: Path) -> None:
    if is_stream(path):
        return
    if path.suffix.lower() not in _SUFFIXES[kind]:
        raise ValueError(f"The {kind.name} {path.name} must end in {_SUFFIXES[kind][0]}.")
    if check_contents:
        kind.check_replaceable(path)


def _check_checkpoint(path: Path) -> None:
    """Raise CheckpointError if `path` exists and is not a checkpoint."""
    if path.exists():
        Checkpoint(path, seed=0)


def _check_writable(path: Path, used_paths: dict[str, Path]) -> None:
    """Raise if `path` collides with one of `used_paths`, or is no stream or writable file."""
    if is_stream(path) and not path.is_file():
        return
    target = path.resolve()
    for role, other in used_paths.items():
        if target == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise ValueError(f"{path} is also {role}. Give another path.")
        if target in other.resolve().parents or other.resolve() in target.parents:
            raise ValueError(f"{path} cannot be written: it is a parent or child path of {role}.")
    if not is_stream(path):
        check_regular_file(path)
        directory = next(parent for parent in target.parents if parent.exists())
        tempfile.TemporaryFile(dir=directory).close()
