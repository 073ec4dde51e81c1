"""Validation of the options for reading a file."""

from typing import Any

from fsrepro._utils.parameters import check_option


def check_read_options(decimal: Any, **string_lists: Any) -> None:
    """Raise ValueError unless `decimal` is a decimal mark or None, and the others list strings."""
    if decimal is not None:
        check_option("decimal", decimal, (".", ","))
    for name, values in string_lists.items():
        # A string is iterable too, and would be read as one entry for each character.
        if isinstance(values, str) or not all(isinstance(value, str) for value in values):
            raise ValueError(f"{name} must be a list of strings; got {values!r}.")


def check_column_option(name: str, value: Any, alternative: str, uses_alternative: bool) -> None:
    """Raise ValueError unless `value` is a bool, or a column name without its `alternative`."""
    if not isinstance(value, str | bool):
        raise ValueError(f"{name} must be a column name, True or False; got {value!r}.")
    if isinstance(value, str) and uses_alternative:
        raise ValueError(f"{name}={value!r} cannot be combined with {alternative}=True.")
