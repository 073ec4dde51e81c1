"""Notes and errors as data, which each interface renders with its own option names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from string import Formatter
from typing import Any

lazy from fsrepro._utils.name_matching import format_list

type OptionFormatter = Callable[[str, Any], str]
"""Formats a keyword and its value in the syntax of one interface, such as ``--no-groups``."""

type Message = Callable[[Diagnostic, OptionFormatter | None], str]

MESSAGES: dict[str, Message] = {}
"""The message of each code. A package adds its own with `register_templates`."""


class Placeholder(str):
    """An option value that the user must supply, such as ``COLUMN``."""


def format_keyword(name: str, value: Any) -> str:
    """Format an option as a Python keyword argument, such as ``groups=False``."""
    return f"{name}={value}" if isinstance(value, Placeholder) else f"{name}={value!r}"


def format_flag(name: str, value: Any) -> str:
    """Format an option as a command-line flag, such as ``--no-groups``."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag} {value}"


@dataclass(frozen=True)
class Diagnostic:
    """A note, a caution or an error, as a code and its arguments. Instances are hashable.

    Parameters
    ----------
    code : str
        A stable identifier, such as ``"drift_by_time"``.
    columns : tuple of str, default=()
        The columns that it concerns.
    values : mapping, optional
        The other arguments of its message.
    """

    code: str
    columns: tuple[str, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def render(self, format_option: OptionFormatter | None = format_keyword) -> str:
        """Return the message.

        Parameters
        ----------
        format_option : callable or None, default=format_keyword
            Formats each option that the message recommends. None omits the advice about options.

        Returns
        -------
        str
        """
        return MESSAGES[self.code](self, format_option)

    def __str__(self) -> str:
        return self.render()


class DiagnosticError(ValueError):
    """An error whose cause is a `Diagnostic`.

    Parameters
    ----------
    diagnostic : Diagnostic
        Stored as the attribute of the same name.
    """

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

    def __str__(self) -> str:
        return self.diagnostic.render()


def register_templates(templates: Mapping[str, str | tuple[str, str]]) -> None:
    """Add a message for each code: a format string, or a pair of a statement and its advice.

    Besides the keys of `Diagnostic.values`, a template may use these fields:

    - ``{column}`` is the first column, and ``{it}`` is "it" for one column and "each" for several.
    - ``{columns:list}`` quotes the first 5 items, ``:list3`` the first 3 and ``:all`` every one.
    - ``{option:groups=False}`` is an option, and belongs in the advice. An upper-case value is a
      `Placeholder`.
    """
    for code, template in templates.items():
        statement, advice = (template, "") if isinstance(template, str) else template
        MESSAGES[code] = partial(_render_template, statement, advice)


def _render_template(
    statement: str, advice: str, diagnostic: Diagnostic, format_option: OptionFormatter | None
) -> str:
    columns = diagnostic.columns
    fields = {
        "column": next(iter(columns), None),
        "columns": columns,
        "it": "each" if len(columns) > 1 else "it",
        "option": None,
        **diagnostic.values,
    }
    template = f"{statement} {advice}" if advice and format_option else statement
    return _TemplateFormatter(format_option).vformat(template, (), fields)


@dataclass
class _TemplateFormatter(Formatter):
    """Implements the format specifications that `register_templates` lists."""

    format_option: OptionFormatter | None

    def format_field(self, value: Any, format_spec: str) -> str:
        name, is_option, text = format_spec.partition("=")
        if is_option and self.format_option:
            setting = Placeholder(text) if text.isupper() else text
            return self.format_option(name, {"True": True, "False": False}.get(text, setting))
        if format_spec == "all":
            return format_list(value, len(value))
        if format_spec.startswith("list"):
            return format_list(value, int(format_spec.removeprefix("list") or 5))
        if isinstance(value, Diagnostic):
            return value.render(self.format_option)
        return format(value, format_spec)
