"""Parsing of a notebook's parameters cell, and of command-line values for its parameters."""

import ast
import json
import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

lazy from nbformat import NotebookNode

from fsrepro._utils.name_matching import format_suggestion


def read_defaults(notebook: NotebookNode) -> dict[str, Any]:
    """Return the values assigned in the cell tagged `parameters`, without executing it."""
    values: dict[str, Any] = {}
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            values |= read_assignments(ast.parse(cell.source))
    return values


def read_assignments(cell: ast.Module) -> dict[str, Any]:
    """Map each name that `cell` assigns to its value, or to None if that is not a literal."""
    values = {}
    for statement in cell.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                values[name] = _evaluate_literal(ast.unparse(value), fallback=None)
    return values


def read_quick_values(notebook: NotebookNode) -> dict[str, Any]:
    """Return the parameter values for `--quick` from the notebook's metadata."""
    values = dict(notebook.metadata.get("fsrepro", {}).get("quick", {}))
    for name in values.keys() - read_defaults(notebook).keys():
        raise make_unknown_name_error("quick parameter", name, read_defaults(notebook))
    return values


def parse_value(name: str, text: str, default: Any) -> Any:
    """Parse `text` as a value of the type of `default`. It is never executed as code."""
    if isinstance(default, list | tuple):
        items = split_list(text)
        if not items and default:
            raise ValueError(f"The parameter {name} needs at least one value.")
        is_uniform = len({isinstance(item, str) for item in default}) == 1 and None not in default
        return [parse_value(name, item, default[0] if is_uniform else None) for item in items]
    if isinstance(default, str):
        return text
    value = {"true": True, "false": False}.get(text.lower(), parse_literal(text))
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise ValueError(f"The parameter {name} takes true or false, not {text!r}.")
    elif isinstance(default, int | float):
        is_number = type(value) is int or type(value) is float and math.isfinite(value)
        if not is_number or re.match(r"0\d", text):  # "1,000" is not the list [1, 0].
            raise ValueError(f"The parameter {name} takes a number, not {text!r}.")
    elif isinstance(default, dict) and not isinstance(value, dict):
        raise ValueError(f"The parameter {name} takes a dictionary, not {text!r}.")
    return _convert_for_papermill(name, value)


def _convert_for_papermill(name: str, value: Any) -> Any:
    """Convert tuples and sets to lists. papermill passes any type that JSON lacks as a string."""
    if isinstance(value, list | tuple | set):
        items = sorted(value, key=repr) if isinstance(value, set) else value
        return [_convert_for_papermill(name, item) for item in items]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _convert_for_papermill(name, item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"The parameter {name} cannot contain {value!r}: papermill cannot pass it.")


def split_list(text: str) -> list[str]:
    """Split `[3, 5]`, `(3, 5)`, `3,5` or `[heart, "a,b"]` into the items as they were typed.

    The path of an existing file is one item, even if it contains a comma.
    """
    if os.path.isfile(text):
        return [text]
    text = text.strip()
    with suppress(SyntaxError, ValueError):
        match ast.parse(text, mode="eval").body:
            case ast.List(elts=nodes) | ast.Tuple(elts=nodes) | ast.Set(elts=nodes):
                return [
                    node.value
                    if isinstance(node, ast.Constant) and isinstance(node.value, str)
                    else str(ast.get_source_segment(text, node))
                    for node in nodes
                ]
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
    return [item.strip() for item in text.split(",") if item.strip()]


def parse_literal(value: Any) -> Any:
    """Parse a string that contains a Python literal, and return any other `value` unchanged."""
    return _evaluate_literal(value, fallback=value) if isinstance(value, str) else value


def make_unknown_name_error(kind: str, name: str, known_names: Iterable[str]) -> ValueError:
    """Build the error for an unknown `name`, suggesting the closest of `known_names`."""
    return ValueError(f"Unknown {kind} {name!r}. {format_suggestion(name, sorted(known_names))}")


def _evaluate_literal(text: str, fallback: Any) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except ValueError, SyntaxError, TypeError:
        # A dictionary is often typed as JSON, with true, false or null.
        with suppress(ValueError):
            return json.loads(text) if text.startswith("{") else fallback
        return fallback
