"""The arguments that several subcommands share."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

COLUMN_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}


def build_number_parser(minimum: float, number_type: type) -> Callable[[str], Any]:
    """Return an argparse type that accepts a finite `number_type` of at least `minimum`."""

    def parse_number(text: str) -> Any:
        value = number_type(text)
        if not minimum <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, not {text}")
        return value

    parse_number.__name__ = number_type.__name__  # argparse reports "invalid NAME value"
    return parse_number


def parse_probability(text: str) -> float:
    """Parse a number strictly between 0 and 1."""
    with suppress(ValueError):
        if 0 < (value := float(text)) < 1:
            return value
    raise argparse.ArgumentTypeError(f"must lie between 0 and 1, not {text}")


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the positional arguments for a model file and a table."""
    parser.add_argument("model", type=Path, metavar="MODEL.json", help="from `select --save`")
    parser.add_argument("table", type=Path, metavar="TABLE", help="needs the model's columns")


def add_read_options(add: Callable[..., Any]) -> None:
    """Add --missing, --sheet, --decimal and --encoding through the method `add`."""
    add("--missing", **COLUMN_LIST | {"metavar": "VALUE"}, help="further marks for a missing value")
    add("--sheet", metavar="NAME", help="default: the sheet that has the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , where the file is ambiguous")
    add("--encoding", metavar="NAME", help="such as cp1251 (default: Unicode, or else cp1252)")


def add_row_options(section: Any) -> None:
    """Add the grouping options and --drop-unlabelled to the argument group `section`."""
    add = section.add_mutually_exclusive_group().add_argument
    add("--groups", metavar="COLUMN", help="the patient's ID (default: looked for)")
    add("--group-alike", action="store_true", help="keep near-identical rows together")
    add("--no-groups", action="store_true", help="treat every row as independent")
    section.add_argument(
        "--drop-unlabelled", action="store_true", help="leave out rows with no target"
    )


def add_output_options(add: Callable[..., Any]) -> None:
    """Add --json, --report and --predictions through the `add_argument` method `add`."""
    add("--json", action="store_true", help="print one JSON object in place of the text")
    add("--report", type=Path, metavar="FILE.html", help="write a page with plots and methods")
    add(
        "--predictions",
        type=Path,
        metavar="FILE.csv",
        help="write the predictions that were scored",
    )
