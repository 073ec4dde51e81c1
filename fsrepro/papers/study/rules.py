"""Validation rules for notebook parameters.

A rule returns the normalised value or raises `ParameterTypeError`. papermill passes everything but
numbers, booleans and None as strings, so the rules also parse strings.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from os import PathLike
from typing import Any

from fsrepro.papers.study.parameters import parse_literal, split_list

Rule = Callable[[Any], Any]


class ParameterTypeError(Exception):
    """A value that a rule rejects. The message completes "The parameter <name> takes ..."."""

    def __init__(self, expected: str, advice: str = "") -> None:
        super().__init__(expected)
        self.advice = advice


def whole(low: int = 1, high: float = math.inf) -> Rule:
    """Build a rule for an integer in a range.

    Parameters
    ----------
    low, high : int
        Inclusive bounds. By default any positive integer is valid.

    Returns
    -------
    callable
        A rule that returns an int.
    """

    def parse_integer(value: Any) -> int:
        value = _parse_number(value)
        is_integer = isinstance(value, Integral) and not isinstance(value, bool)
        if not is_integer or not low <= int(value) <= high:
            raise ParameterTypeError(f"a whole number {_format_range(low, high)}")
        return int(value)

    return parse_integer


def list_of(item: Rule, *, may_be_empty: bool = False) -> Rule:
    """Build a rule for a list.

    Parameters
    ----------
    item : callable
        The rule for each element.
    may_be_empty : bool, default=False
        Whether an empty list is valid.

    Returns
    -------
    callable
        A rule that returns a list without duplicates. A scalar is treated as a list of one.
    """

    def parse_list(value: Any) -> list[Any]:
        if isinstance(value, str):
            value = split_list(value)
        is_list = isinstance(value, Iterable) and not isinstance(value, Mapping | bytes)
        try:
            items = [item(entry) for entry in (value if is_list else [value])]
        except ParameterTypeError as expected:
            raise ParameterTypeError(f"a list, each entry {expected}", expected.advice) from None
        if not items and not may_be_empty:
            raise ParameterTypeError("a list of at least one value")
        return list(dict.fromkeys(items))

    return parse_list


def require_number(low: float = 0, high: float = math.inf) -> Rule:
    """Build a rule for a finite number from `low` to `high`, inclusive."""

    def parse_number(value: Any) -> Any:
        value = _parse_number(value)
        is_finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if not is_finite or not low <= value <= high:
            raise ParameterTypeError(f"a number {_format_range(low, high)}")
        return value

    return parse_number


def require_choice(choices: Iterable[str]) -> Rule:
    """Build a rule for a string that is in `choices`."""
    allowed = list(choices)

    def parse_choice(value: Any) -> str:
        if value not in allowed:
            raise ParameterTypeError(f"one of {', '.join(allowed)}")
        return value

    return parse_choice


def allow_either(first: Rule, second: Rule) -> Rule:
    """Build a rule that applies `first` and, if that rejects the value, `second`."""

    def parse_either(value: Any) -> Any:
        expectations = []
        for rule in (first, second):
            try:
                return rule(value)
            except ParameterTypeError as expected:
                expectations.append(str(expected))
        raise ParameterTypeError(", or ".join(expectations))

    return parse_either


def allow_none(rule: Rule) -> Rule:
    """Build a rule that accepts None, and applies `rule` to any other value."""
    return lambda value: None if parse_literal(value) is None else rule(value)


def parse_text(value: Any) -> str:
    """Return an existing name or path as a string. papermill passes the name 2024 as an integer."""
    return parse_output_path(str(value) if type(value) is int else value)


def parse_output_path(value: Any) -> str:
    """Return a name or path that was passed as text. `-p` turns 01 into 1, and 1.10 into 1.1."""
    if not isinstance(value, str | PathLike) or value == "":
        advice = "Put it in quotes, or pass it with papermill's -r in place of -p."
        raise ParameterTypeError("a name or a path", advice if isinstance(value, Real) else "")
    return str(value)


def parse_mapping(value: Any) -> dict[str, Any]:
    """Return a mapping, or a string that contains a dict literal, as a dict."""
    value = parse_literal(value)
    if not isinstance(value, Mapping):
        raise ParameterTypeError('a dictionary, as in {"name": "value"}')
    return dict(value)


def _parse_number(value: Any) -> Any:
    """Parse a literal, unless it has a leading zero, as the second item of "1,000" does."""
    return None if isinstance(value, str) and re.match(r"0\d", value) else parse_literal(value)


def _format_range(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
