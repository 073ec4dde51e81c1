"""The representation of cells and rows that all formats share, and the missing-value markers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta

from fsrepro.tables.readers.limits import HEAD_ROWS, check_shape

# A workbook's numbers stay floats, so that their decimal mark is never ambiguous.
type Cell = str | float
type Rows = dict[int, list[Cell]]  # keyed by the 1-based line number
type TablePredicate = Callable[[Rows], bool]  # whether these first rows start the requested table

UNCALCULATED = "=?"  # sentinel for a formula whose value the workbook does not store
WHITESPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\ufeff]+")
MAX_EXACT_INTEGER = 2**53  # larger IDs would collide as float64

FORMULA_ERRORS = frozenset(
    {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!", "#error!"}
    | {"#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#python!", "#getting_data"}
)
MISSING = FORMULA_ERRORS | {"", "?", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "\\n"}
# Missing only in a numeric column: as a category, "-" is a negative test result.
MISSING_NUMBER = frozenset(
    {"-", "--", "–", "—", ".", "missing", "unknown", "pending"}
    | {"not done", "not measured", "not recorded", "not available", "not applicable"}
    | {"missing_value"}  # the fill value of scikit-learn's SimpleImputer
)


def format_cell(cell: Cell) -> str:
    """Return a cell as text, with no decimal part on an integer."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def drop_empty(cells: list[Cell]) -> list[Cell]:
    """Return the non-empty cells."""
    return [cell for cell in cells if cell != ""]


def collect_rows(numbered_rows: Iterable[tuple[int, Sequence[object]]]) -> Rows:
    """Normalise the cells of (line number, values) pairs, and skip the empty rows."""
    # The size is checked before normalising, so that an oversized table is rejected early.
    raw_rows = {}
    max_width = 0
    for line, values in numbered_rows:
        width = len(values)
        while width and values[width - 1] in (None, ""):
            width -= 1
        if width:
            max_width = max(max_width, width)
            raw_rows[line] = values[: max_width + HEAD_ROWS]
            check_shape(len(raw_rows), max_width)
    rows = {line: list(map(normalize_cell, values)) for line, values in raw_rows.items()}
    return {line: cells for line, cells in rows.items() if any(cell != "" for cell in cells)}


def normalize_cell(value: object) -> Cell:
    """Convert a value to a float, or to NFC text with collapsed whitespace."""
    if isinstance(value, str):
        if value.isascii() and value.isprintable() and " " not in value:
            return value
        return unicodedata.normalize("NFC", WHITESPACE.sub(" ", value).strip())
    if isinstance(value, float) or (type(value) is int and abs(value) <= MAX_EXACT_INTEGER):
        return float(value)
    if isinstance(value, timedelta):  # h:mm:ss, as a spreadsheet displays it and exports it to CSV
        minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
        sign = "-" if value < timedelta(0) else ""
        duration = f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        return duration.removesuffix(".000")
    return "" if value is None else str(value)
