"""The grammar of numbers. Parsing is strict: a malformed number must never yield another value.

`parse_number` is the definition. `packed_text` precomputes its result for the plain numbers of a
large file, with patterns built here from the same fragments. Both exist because a Python call per
cell is too slow for a large file, and importing Polars takes longer than reading a small one.
"""

import math
import re

from fsrepro.tables.readers.cells import Cell

_LEADING_GROUP = r"[1-9]\d{0,2}"  # the digits before the first thousands separator
_EXPONENT = r"([eE][+-]?\d+)?"
_NUMBER_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(({_LEADING_GROUP}([{thousands} '’]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        + _EXPONENT
    )
    for mark, thousands in (".,", ",.")
}
# Subsets of that grammar, for Polars, where (?-u) restricts \d to ASCII.
PLAIN_NUMBER = rf"(?-u)^-?(0|[1-9]\d*)([.,]\d+)?{_EXPONENT}$"  # 042 may be a code
AMBIGUOUS_NUMBER = rf"(?-u)^-?{_LEADING_GROUP}[.,]\d{{3}}{_EXPONENT}$"

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# NFKC normalisation would also flatten superscripts, and turn 10³ into 103.
_HOMOGLYPHS = str.maketrans("−–‐‑－＋．，٫ʼ", "-----+.,.’")
_EXPONENT_TO_ASCII = str.maketrans(f"{_SUPERSCRIPTS}⁺⁻", "0123456789+-", "^")
_TO_FLOAT_SYNTAX = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_POWER_OF_TEN = re.compile(rf"(?:(.+?) ?[×x*·] ?)?10([⁺⁻]?[{_SUPERSCRIPTS}]+|\^[+-]?\d+)")
_DURATION = re.compile(r"(-?)(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_ANNOTATIONS = f"{_SUPERSCRIPTS}⁺⁻⁽⁾₀-₉¼-¾⅐-⅞⁄①-⒛ᵃ-ᵛᶜ*†‡§^"
_ANNOTATED_NUMBER = re.compile(
    rf"(?=.*[{_ANNOTATIONS}])(?=.*[\d¼-¾⅐-⅞①-⒛])[-+<>\d.,×x· {_ANNOTATIONS}]+"
)


def parse_number(cell: Cell, decimal_mark: str) -> float:
    """Parse a cell with the given decimal mark, or return NaN. A duration gives hours."""
    if not isinstance(cell, str):
        return cell
    if not cell.isascii():
        cell = cell.translate(_HOMOGLYPHS)
    if power := _POWER_OF_TEN.fullmatch(cell):
        cell = f"{power[1] or 1}e{power[2].translate(_EXPONENT_TO_ASCII)}"
    if _NUMBER_BY_MARK[decimal_mark].fullmatch(cell):
        number = float(cell.translate(_TO_FLOAT_SYNTAX[decimal_mark]))
        return number if math.isfinite(number) else math.nan
    if duration := _DURATION.fullmatch(cell):
        hours = float(duration[2]) + float(duration[3]) / 60 + float(duration[4]) / 3600
        return -hours if duration[1] else hours
    return math.nan


def is_number(cell: Cell) -> bool:
    """Return whether a cell parses with either decimal mark."""
    return any(not math.isnan(parse_number(cell, mark)) for mark in ".,")


def is_annotated_number(cell: Cell) -> bool:
    """Return whether a cell is digits with a superscript, a fraction or a footnote mark."""
    return isinstance(cell, str) and bool(_ANNOTATED_NUMBER.fullmatch(cell))


def is_ambiguous_power(cell: Cell) -> bool:
    """Return whether a cell is 10 and one superscript digit, which may also be a footnote mark."""
    return isinstance(cell, str) and cell[:-1] == "10" and cell[-1] in _SUPERSCRIPTS


def is_duration(cell: Cell) -> bool:
    """Return whether a cell has the form h:mm:ss."""
    return isinstance(cell, str) and bool(_DURATION.fullmatch(cell))
