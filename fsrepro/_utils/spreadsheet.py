"""Escaping of CSV cells against formula injection."""

import re

_NUMBER = r"(\d*\.?\d+([eE][-+]?\d+)?|inf)%?"
_RANGE = rf"{_NUMBER}( (to|±) [-+]?{_NUMBER})?"
# A leading sign is safe alone (a class label), or in a number or range with an optional standard
# error or interval, such as "-0.5 (0.1)" and "+0.2 (-0.1 to +0.5)".
_SAFE_SIGNED_CELL = re.compile(rf"[-+]({_RANGE}( \([-+]?{_RANGE}\))?)?")
_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")


def escape_formula(value: object) -> str:
    """Return `value` as text, with a leading apostrophe if a spreadsheet would evaluate it."""
    text = str(value)
    is_formula = _FORMULA_START.match(text) and not _SAFE_SIGNED_CELL.fullmatch(text)
    return f"'{text}" if is_formula else text
