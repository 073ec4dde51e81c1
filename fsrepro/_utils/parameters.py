"""Validation of scalar parameters."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_number(
    name: str,
    value: Any,
    minimum: float = -np.inf,
    maximum: float = np.inf,
    *,
    integer: bool = False,
    optional: bool = False,
) -> None:
    """Raise ValueError unless `value` is a number in [`minimum`, `maximum`].

    `integer` requires an integer, and `optional` also accepts None.
    """
    if optional and value is None:
        return
    is_number = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    if not (is_number and minimum <= value <= maximum):
        kind = "an integer" if integer else "a number"
        bounds = f" in [{minimum:g}, {maximum:g}]" if maximum < np.inf else f" >= {minimum:g}"
        raise ValueError(f"{name} must be {kind}{bounds * (minimum > -np.inf)}; got {value!r}.")


def check_option(name: str, value: Any, options: Collection[str]) -> None:
    """Raise ValueError unless `value` is one of the strings in `options`."""
    if not (isinstance(value, str) and value in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def draw_seed(random_state: Any) -> int:
    """Convert a scikit-learn ``random_state`` (integer, generator or None) to an integer seed."""
    if isinstance(random_state, int | np.integer):
        check_number("random_state", random_state, 0)
        return int(random_state)
    return int(np.random.default_rng(random_state).integers(2**63))
