"""Validation of a running notebook's parameters, in the cell after the parameters cell."""

import ast
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fsrepro.papers.study import rules
from fsrepro.papers.study.experiments import MAX_RUNS
from fsrepro.papers.study.parameters import make_unknown_name_error, read_assignments
lazy from fsrepro.datasets import NAMES
lazy from fsrepro.papers.study import own_table

# These parameters have the same meaning in every notebook that declares them.
COMMON_RULES: dict[str, rules.Rule] = {
    "dataset": rules.parse_text,
    "datasets": rules.list_of(rules.parse_text),
    "target": rules.allow_none(rules.parse_text),
    "read_options": lambda value: own_table.parse_read_options(value) if value != {} else {},
    "prices": rules.allow_none(rules.parse_text),
    "seeds": rules.whole(1, MAX_RUNS),
    "seed": rules.whole(0, 2**32 - 1),
    "out": rules.allow_none(rules.parse_output_path),
}
# A notebook that requires one of a singular/plural pair rejects the other as a misspelling.
CONFUSABLE_NAMES = {"dataset": "datasets", "datasets": "dataset", "seed": "seeds", "seeds": "seed"}
PAPERMILL_HEADING = "# Parameters\n"


class ParameterError(ValueError):
    """An invalid notebook parameter. Jupyter displays it as one line, without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [f"ParameterError: {self}"]


@contextmanager
def raise_as_parameter_error(parameter: str = "") -> Iterator[None]:
    """Convert a ValueError or OSError caused by user input to a one-line `ParameterError`.

    If the error is that of one `parameter`, the message starts with its name.
    """
    try:
        yield
    except (ValueError, OSError) as error:
        prefix = f"The parameter {parameter} is invalid. " if parameter else ""
        raise ParameterError(prefix + " ".join(str(error).split())) from None


def validate_parameters(
    namespace: Mapping[str, Any],
    required_names: Collection[str],
    notebook_rules: Mapping[str, rules.Rule],
) -> dict[str, Any]:
    """Return the validated value of each parameter in `namespace`, or raise ValueError."""
    required = [*required_names, *notebook_rules]
    excluded = {CONFUSABLE_NAMES.get(name) for name in required} - set(required)
    active_rules = {name: rule for name, rule in COMMON_RULES.items() if name not in excluded}
    active_rules |= notebook_rules
    declared, injected = _find_parameter_names(namespace.get("In", []), active_rules)
    for names, known_names in ((declared, active_rules), (injected, declared or active_rules)):
        for name in names:
            if name not in known_names:
                raise make_unknown_name_error("parameter", name, known_names)
    # A stale value that an earlier execution left in the kernel does not count as set.
    assigned = declared or namespace
    values = {}
    for name, rule in active_rules.items():
        if name in assigned and name in namespace:
            try:
                values[name] = rule(namespace[name])
            except rules.ParameterTypeError as expected:
                advice = f" {expected.advice}" if expected.advice else ""
                raise ValueError(
                    f"The parameter {name} takes {expected}, not {namespace[name]!r}.{advice}"
                ) from None
        elif name in required or name in declared:
            raise ValueError(
                f"The parameter {name} is not set. Set it in the cell above, and run that cell."
            )
    return values


def list_parameter_names(
    namespace: Mapping[str, Any], notebook_rules: Mapping[str, rules.Rule]
) -> list[str]:
    """Return the names that the parameters cell assigns. `out` is one in every notebook."""
    known_names = COMMON_RULES.keys() | notebook_rules.keys()
    return ["out", *_find_parameter_names(namespace.get("In", []), known_names)[0]]


def check_table_parameters(values: Mapping[str, Any]) -> None:
    """Raise ValueError if `target` or `read_options` would be ignored, as no file is named."""
    names = [values.get("dataset"), *values.get("datasets", [])]
    if all(name is None or name in NAMES for name in names):
        for parameter in ["target"] if values.get("external") else ["target", "read_options"]:
            if values.get(parameter):
                raise ValueError(
                    f"The parameter {parameter} applies only to your own table. Give that table's "
                    f"path as the data set, or remove the value {values[parameter]!r}."
                )


def check_output_directory(out: str | None) -> None:
    """Raise ValueError unless `out` is None, a writable directory, or one that can be created."""
    if out:
        path = Path(out).expanduser().absolute()
        existing = next(parent for parent in (path, *path.parents) if os.path.lexists(parent))
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise ValueError(
                f"The parameter out is {out!r}, but {existing} is no writable directory."
            )


def _find_parameter_names(
    history: list[str], known_names: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the names in the last executed parameters cell, and those injected by papermill.

    A kernel cannot read cell tags, and papermill only warns about a misspelt name. The parameters
    cell is therefore identified as the last one that assigns `out` and another known parameter.
    """
    injected: list[str] = []
    for source in reversed(history):
        with suppress(SyntaxError):
            names = list(read_assignments(ast.parse(source)))
            if source.startswith(PAPERMILL_HEADING):
                injected = injected or names
            elif "out" in names and sum(name in known_names for name in names) > 1:
                return names, injected
    return [], injected
