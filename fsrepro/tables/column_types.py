"""Infer the type of each column, and convert its cells to numbers or categories.

`Column` performs the conversions. `convert_feature` and `convert_target` infer which one applies
to a training table. `schema` applies the result to a later table.
"""

import math
import re
from collections.abc import Collection, Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic, DiagnosticError
from fsrepro.tables.checks.integer_targets import infer_integer_task
from fsrepro.tables.column_name_patterns import AMOUNT, CLASS, UNIT, is_id_name, matches_name
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import (
    FORMULA_ERRORS,
    MISSING,
    MISSING_NUMBER,
    UNCALCULATED,
    Cell,
    format_cell,
    normalize_cell,
)
from fsrepro.tables.readers.grid import CellStore, Grid, NumberFormat, Records
from fsrepro.tables.readers.numbers import (
    is_ambiguous_power,
    is_annotated_number,
    is_duration,
    parse_number,
)

# All are heuristics.
LOW_CARDINALITY = 10  # up to this many distinct numbers may be category codes
MAX_CATEGORIES = 50  # more distinct values are free text, IDs or quantities
MAX_OPTION_LISTS = 100  # the ordered choices of one or two of 10 options

DURATION_UNIT = "h:mm:ss"
BOOLEAN_CODES = {"false": "0", "true": "1"}
ZERO_PADDED = re.compile(r"0\d+")

_DECIMAL_CODE = re.compile(r"\d+\.\d+")
_OPTION_LIST = re.compile(r"[1-9]\d?(,[1-9]\d?)*")
_BOUND_PREFIX = re.compile(r"^[<>≤≥]=? ?")
_UNIT_AFFIX = re.compile(r"^[$€£¥] ?|(?<=\d) ?[%$€£¥]$|(?<=\d) [A-Za-zµμ°][A-Za-zµμ/]*$")
_INTEGRAL_DECIMAL = re.compile(r"^(\d+)\.0+$")
# Case distinguishes genotypes (Aa, AA) and antigens (C, c).
_CASE_SENSITIVE = re.compile(r"(([a-z])\2)+|[^fmyn]")
_REPRESENTATIVES: dict[int, str] = {
    NumberFormat.NO_MARK: "1",
    NumberFormat.POINT: "0.5",
    NumberFormat.COMMA: "0,5",
}


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How a column's values were written, which the converted values no longer show.

    Attributes
    ----------
    unit : str
        The unit in the cells, such as "kg", "%", "$" or "h:mm:ss". Empty if they had none.
    decimal : {".", ","} or None
        The decimal mark, if the table showed one.
    missing : tuple of str
        The missing-value markers, besides the built-in ones.
    value_labels : dict of str to str
        The label of each code, from a Stata or SPSS file.
    uses_codes : bool
        Whether the values are those codes, and not their labels.
    """

    unit: str = ""
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    value_labels: dict[str, str] = field(default_factory=dict)
    uses_codes: bool = False


@dataclass(eq=False)
class Column:
    """One column's cells, indexed by line number. Each distinct cell is parsed once.

    Numbers that the reader has parsed are not parsed again, unless `reparse` is set. One cell
    represents all those of each `NumberFormat`, so that the same inference rules apply to them.

    `missing` adds markers, and `literals` exempts cells from the built-in ones. `substitutes`
    replaces cells before parsing. Units are stripped if all cells share one, or with `any_unit`.
    """

    records: Records
    name: Any
    missing: Collection[str] = ()
    literals: Container[str] = ()
    substitutes: Mapping[str, str] = field(default_factory=dict)
    any_unit: bool = False
    reparse: bool = False
    is_in_file: bool = True

    @classmethod
    def from_series(cls, values: pd.Series, **options: Any) -> Self:
        """Wrap a column of a DataFrame. Its rows are numbered by position."""
        try:
            codes, unique = pd.factorize(values)
        except TypeError:  # unhashable values, such as lists
            codes, unique = pd.factorize(values.map(str, na_action="ignore"))
        cells = np.array([*map(normalize_cell, unique.tolist()), ""], dtype=object)
        store = CellStore(np.zeros(len(cells), np.int8), np.zeros(len(cells)), cells.__getitem__)
        grid = Grid(store, pd.RangeIndex(len(codes)), codes % len(cells), np.ones(len(codes), int))
        return cls(Records(grid, {values.name: 0}), values.name, is_in_file=False, **options)

    def __post_init__(self) -> None:
        missing, reparse = self.missing, self.reparse
        self._lines, store = self.records.grid.lines, self.records.grid.store
        indices = self._get_store_indices()
        formats = store.formats[indices] * (not reparse)
        numeric_markers = {
            number for number in map(parse_with_either_mark, missing) if number == number
        }
        if missing:
            formats[_mask_possible_markers(store.numbers[indices], missing)] = NumberFormat.UNPARSED
        self._is_parsed = formats != NumberFormat.UNPARSED
        self._has_parsed_cells = bool(self._is_parsed.any())

        codes = np.empty(len(indices), np.int32)
        unique: list[Cell] = []
        if not self._is_parsed.all():
            is_unparsed = ~self._is_parsed
            codes[is_unparsed], unparsed = pd.factorize(store.get_cells(indices[is_unparsed]))
            unique = unparsed.tolist()
        if self.substitutes:
            unique = [self.substitutes.get(format_cell(cell), cell) for cell in unique]
        folded = [format_cell(cell).casefold() for cell in unique]
        self._formula_errors = list(compress(unique, (text in FORMULA_ERRORS for text in folded)))
        markers = {marker.casefold() for marker in missing}
        is_present = [
            (text not in MISSING or (cell != "" and cell in self.literals))
            and text not in markers
            and not (numeric_markers and parse_with_either_mark(cell) in numeric_markers)
            for cell, text in zip(unique, folded, strict=True)
        ]
        for number_format in (1 + np.flatnonzero(np.bincount(formats)[1:])).tolist():
            rows = formats == number_format
            codes[rows] = len(unique)
            # An error may quote an ambiguous cell, so the first real one represents its format.
            unique.append(
                _REPRESENTATIVES.get(number_format) or store.get_cells(indices[[rows.argmax()]])[0]
            )
            is_present.append(True)
        present = np.array(is_present)
        self._unique: list[Cell] = list(compress(unique, is_present))
        self._codes = np.where(present, present.cumsum() - 1, -1).astype(np.int32)[codes]
        self._counts = np.bincount(codes)[present]

    def _get_store_indices(self) -> np.ndarray:
        return self.records.grid.get_store_indices(self.records.positions[self.name])

    @cached_property
    def _reparsed(self) -> Column:
        """The column without representatives, for rules that depend on each cell's text."""
        return replace(self, reparse=True) if self._has_parsed_cells else self

    @property
    def cells(self) -> list[Cell]:
        """The distinct non-missing cells."""
        return self._reparsed._unique

    @property
    def source_cells(self) -> list[Cell]:
        """The distinct cells, including the markers of missing values."""
        return self.records.grid.store.get_cells(pd.unique(self._get_store_indices())).tolist()

    @property
    def cell_counts(self) -> np.ndarray:
        """The number of rows of each of `cells`."""
        return self._reparsed._counts

    @property
    def value_labels(self) -> dict[str, str]:
        """The label that the file gives to each code."""
        labels = self.records.value_labels.get(self.name, {})
        return {format_cell(code): label for code, label in labels.items()}

    @property
    def cell_indices(self) -> np.ndarray:
        """Each row's index in `cells`, or -1 if it is missing."""
        return self._reparsed._codes

    def map_cells(self, values: Iterable[Any]) -> pd.Series:
        """Give each row the entry of `values` that corresponds to its entry of `cells`."""
        return self._build_series(np.array([*values, np.nan], object)[self.cell_indices])

    @cached_property
    def _numbers_and_units(self) -> tuple[np.ndarray, list[str]]:
        """The value of each distinct cell, or NaN, under each decimal mark, and its unit."""
        numbers = np.full((2, len(self._unique)), np.nan)
        # No number starts with a letter, which skips a million IDs quickly.
        is_candidate = [not (isinstance(c, str) and c[0].isalpha()) for c in self._unique]
        candidates = compress(self._unique, is_candidate)
        stripped = [_BOUND_PREFIX.sub("", c) if isinstance(c, str) else c for c in candidates]
        units = [""] * len(stripped)
        if self.any_unit or any(_UNIT_AFFIX.search(format_cell(cell)) for cell in stripped[:2]):
            texts = [format_cell(cell) for cell in stripped]
            affixes = ["".join(_UNIT_AFFIX.findall(text)).strip() for text in texts]
            others = compress(self._unique, (not flag for flag in is_candidate))
            distinct = {a for a, t in zip(affixes, texts, strict=True) if t not in MISSING_NUMBER}
            if self.any_unit or (
                len(distinct) == 1 and all(str(c).casefold() in MISSING_NUMBER for c in others)
            ):
                units = affixes
                pairs = zip(stripped, affixes, strict=True)
                stripped = [_UNIT_AFFIX.sub("", str(c)) if unit else c for c, unit in pairs]
        numbers[:, is_candidate] = [[parse_number(c, mark) for c in stripped] for mark in ".,"]
        all_units = np.full(len(self._unique), "", object)
        pairs = zip(stripped, units, strict=True)
        all_units[is_candidate] = [DURATION_UNIT if is_duration(c) else unit for c, unit in pairs]
        return numbers, all_units.tolist()

    @cached_property
    def _numbers_by_mark(self) -> dict[str, np.ndarray]:
        return dict(zip(".,", self._numbers_and_units[0], strict=True))

    @cached_property
    def units(self) -> set[str]:
        """The units of the numbers, with "" for a number that has none."""
        return set(compress(self._numbers_and_units[1], self._is_number.tolist()))

    def mask_unit(self, unit: str) -> np.ndarray:
        """Return the mask, for `build_cell_error`, of the numbers in `unit`."""
        return self._is_number & (np.array(self._numbers_and_units[1], object) == unit)

    @cached_property
    def _is_number(self) -> np.ndarray:
        return ~np.isnan(self._numbers_by_mark["."]) | ~np.isnan(self._numbers_by_mark[","])

    @cached_property
    def _is_text(self) -> np.ndarray:
        is_text = ~self._is_number
        cells = compress(self._unique, is_text.tolist())
        is_text[is_text] = [format_cell(cell).casefold() not in MISSING_NUMBER for cell in cells]
        return is_text

    @property
    def has_text(self) -> bool:
        """Whether any cell is neither a number nor a missing-value marker."""
        return bool(self._is_text.any())

    @property
    def text_cells(self) -> list[str]:
        """The distinct cells that are neither numbers nor missing-value markers."""
        return list(map(format_cell, compress(self._unique, self._is_text)))

    @cached_property
    def is_boolean(self) -> bool:
        """Whether the cells are TRUE or FALSE, possibly with some of them written as 1 or 0."""
        words = {*BOOLEAN_CODES, *BOOLEAN_CODES.values()}
        if not all(str(cell).casefold() in words for cell in compress(self._unique, self._is_text)):
            return False
        return self.has_text and all(_format_level(c).casefold() in words for c in self.cells)

    @cached_property
    def has_zero_padding(self) -> bool:
        """Whether any cell is an integer with a leading zero."""
        return any(isinstance(c, str) and ZERO_PADDED.fullmatch(c) for c in self._unique)

    @cached_property
    def _has_padded_codes(self) -> bool:
        """Whether leading zeros are significant: no one width explains them, as in 042 and 0042."""
        if not self.has_zero_padding:
            return False
        texts = [text for text in map(format_cell, self.cells) if text.isdecimal()]
        width = max(len(text) for text in texts if ZERO_PADDED.fullmatch(text))
        has_duplicates = len({text.lstrip("0") for text in texts}) < len(texts)
        if not has_duplicates and self.find_decimal_marks():
            return False
        # Among many values, 07 beside 7 is an inconsistently typed number.
        return min(map(len, texts)) < width and (width > 2 or len(texts) <= LOW_CARDINALITY)

    @cached_property
    def _has_decimal_codes(self) -> bool:
        """Whether trailing zeros are significant: 1.1 and 1.10 occur, and are stored as text."""
        is_typed = self.records.has_typed_cells or not self.is_in_file
        if not is_typed or self._has_parsed_cells or len(self._unique) > MAX_CATEGORIES:
            return False
        texts = {_format_level(cell) for cell in self._unique if isinstance(cell, str)}
        return any(_DECIMAL_CODE.fullmatch(text) and f"{text}0" in texts for text in texts)

    def is_multi_select(self, decimal_mark: str | None) -> bool:
        """Return whether cells such as 1,3 list options, in a file with `decimal_mark`."""
        if decimal_mark == "," or self.find_decimal_marks() != {","}:
            return False
        # Counting the parsed numbers first avoids decoding each cell of a large column.
        parsed = self.records.grid.store.numbers[self._get_store_indices()[self._is_parsed]]
        if len(pd.unique(parsed)) > MAX_OPTION_LISTS or len(self.cells) > MAX_OPTION_LISTS:
            return False
        if not all(_OPTION_LIST.fullmatch(format_cell(cell)) for cell in self.cells):
            return False
        lists = [list(map(int, format_cell(cell).split(","))) for cell in self.cells]
        later_options = {option for options in lists for option in options[1:]}
        return (
            later_options != {5}  # half steps
            and not later_options.isdisjoint(options[0] for options in lists)
            and all(len(set(options)) == len(options) for options in lists)
            and (decimal_mark == "." or all(options == sorted(options) for options in lists))
        )

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column is intended as numeric, even if some cells do not parse."""
        if self.is_boolean or not self._is_mostly_numbers:
            return False
        return not (self._has_padded_codes or self._has_decimal_codes)

    @property
    def _is_mostly_numbers(self) -> bool:
        if self._has_parsed_cells:
            return not self.has_text or self._reparsed._is_mostly_numbers
        is_annotated = self._is_text.copy()
        cells = compress(self._unique, is_annotated.tolist())
        is_annotated[is_annotated] = list(map(is_annotated_number, cells))
        number_counts = self._counts[self._is_number | is_annotated]
        text_counts = self._counts[self._is_text & ~is_annotated]
        if len(number_counts) > LOW_CARDINALITY:
            return number_counts.sum() > text_counts.sum() or len(number_counts) > len(text_counts)
        if all(_BOUND_PREFIX.match(format_cell(cell)) for cell in self._unique):
            return False
        # Stages 1, 2, 3a and bands <40, 40-60, >60 are categories. A single text cell is a typo.
        return number_counts.sum() > text_counts.sum() and text_counts.sum() <= 1

    def find_decimal_marks(self) -> set[str]:
        """Return each decimal mark that is the only valid one for some cell."""
        point, comma = (~np.isnan(self._numbers_by_mark[mark]) for mark in ".,")
        return {mark for mark, mask in ((".", point > comma), (",", comma > point)) if mask.any()}

    def find_ambiguous_numbers(self) -> dict[str, np.ndarray]:
        """Return, under each decimal mark, the values of the cells such as 1,234."""
        point, comma = self._numbers_by_mark.values()
        is_ambiguous = (point != comma) & ~np.isnan(point + comma)
        return {mark: numbers[is_ambiguous] for mark, numbers in self._numbers_by_mark.items()}

    def get_notation(self, values: pd.Series, default_mark: str | None) -> Notation:
        """Return the notation of the cells that were converted to `values`."""
        labels, missing = self.value_labels, list(self.missing)
        for code in map(format_cell, self.records.missing_codes.get(self.name, ())):
            missing += [code, labels.pop(code)] if code in labels else [code]
        notation = Notation(missing=tuple(dict.fromkeys(missing)))
        if labels:
            uses_codes = set(labels.values()).isdisjoint(self._unique)
            notation = replace(notation, value_labels=labels, uses_codes=uses_codes)
        if not is_numeric(values):
            return notation
        marks = self.find_decimal_marks()
        mark = marks.pop() if len(marks) == 1 else default_mark
        return replace(notation, unit=max(self.units, default=""), decimal=mark)

    def to_numbers(self, default_mark: str | None, notes: list[Diagnostic]) -> pd.Series:
        """Convert to floats. `default_mark` resolves cells such as 1,234 if no other cell does."""
        if self._has_parsed_cells and any(map(is_ambiguous_power, self._unique)):
            return self._reparsed.to_numbers(default_mark, notes)
        self.check_formulas(notes)
        if self.has_text:
            is_annotated = is_annotated_number(self._unique[np.argmax(self._is_text)])
            raise self.build_cell_error("annotated_number" if is_annotated else "not_a_number")
        self._check_powers()
        point, comma = self._numbers_by_mark["."], self._numbers_by_mark[","]
        marks = self.find_decimal_marks()
        is_ambiguous = self._is_number & (point != comma) & ~np.isnan(point + comma)
        if len(marks) == 2 and is_ambiguous.any():
            raise self.build_cell_error("mixed_decimal_marks", is_ambiguous)
        mark = next(iter(marks)) if len(marks) == 1 else default_mark
        if mark is None and is_ambiguous.any():
            raise self.build_cell_error("ambiguous_decimal_mark", is_ambiguous)
        if bounds := [cell for cell in self._unique if _BOUND_PREFIX.match(format_cell(cell))]:
            notes.append(build_diagnostic("bounds_as_values", self.name, cells=bounds))
        if DURATION_UNIT in self.units:
            notes.append(build_diagnostic("durations_as_hours", self.name))
        if markers := [self._unique[i] for i in np.flatnonzero(~self._is_number)]:
            notes.append(build_diagnostic("text_as_missing", self.name, cells=markers))
        preferred, fallback = (comma, point) if mark == "," else (point, comma)
        numbers = np.where(np.isnan(preferred), fallback, preferred)
        values = np.append(numbers, np.nan)[self._codes]
        if self._has_parsed_cells:
            parsed = self.records.grid.store.numbers[self._get_store_indices()]
            if is_ambiguous.any():  # the larger value reads the mark as a thousands separator
                is_thousands = is_ambiguous & (abs(numbers) > np.minimum(abs(point), abs(comma)))
                rows = is_thousands[self._codes] & self._is_parsed
                parsed[rows] = np.round(1000 * parsed[rows])
            values = np.where(self._is_parsed, parsed, values)
        return self._build_series(values)

    def to_categories(self, notes: list[Diagnostic]) -> pd.Series:
        """Convert as `to_text` does, but reject uncalculated formulas."""
        self.check_formulas(notes)
        return self.to_text(notes)

    def to_text(self, notes: list[Diagnostic] | None = None) -> pd.Series:
        """Convert to strings. Values that differ only in case take their most frequent spelling."""
        if self._has_parsed_cells:
            return self._reparsed.to_text(notes)
        texts = list(map(_format_level, self._unique))
        keys = [t if _CASE_SENSITIVE.fullmatch(t.casefold()) else t.casefold() for t in texts]
        if set(keys) <= {*BOOLEAN_CODES, *BOOLEAN_CODES.values()}:
            keys = [BOOLEAN_CODES.get(key, key) for key in keys]
        canonical: dict[str, str] = {}
        for i in np.argsort(-self._counts, kind="stable").tolist():
            canonical.setdefault(keys[i], texts[i])
        merged = [text for text, key in zip(texts, keys, strict=True) if canonical[key] != text]
        if merged and notes is not None:
            code = "booleans_merged" if self.is_boolean and set(merged) & {"0", "1"} else None
            notes.append(build_diagnostic(code or "case_ignored", self.name, cells=merged))
        return self.map_cells(map(canonical.get, keys))

    def build_cell_error(
        self, code: str, mask: np.ndarray | None = None, **values: Any
    ) -> DiagnosticError:
        """Build an error that quotes the first cell in `mask`, by default the first text cell."""
        row = np.argmax(np.append(self._is_text if mask is None else mask, False)[self._codes])
        cell = self.records.grid.store.get_cells(self._get_store_indices()[[row]])[0]
        values |= {"row_noun": "Line" if self.is_in_file else "Row", "line": int(self._lines[row])}
        return build_error(code, self.name, cell=format_cell(cell)[:40], **values)

    def check_formulas(self, notes: list[Diagnostic]) -> None:
        """Reject an uncalculated formula, and add a note for formula errors such as #DIV/0!."""
        if UNCALCULATED in self._unique:
            line = self._lines[np.argmax(self._codes == self._unique.index(UNCALCULATED))]
            raise build_error("uncalculated_formula", self.name, line=int(line))
        if errors := self._formula_errors:
            notes.append(build_diagnostic("formula_errors_as_missing", self.name, cells=errors))

    def _check_powers(self) -> None:
        """Reject 10² among numbers that are not powers of ten: it may be 10 with a footnote."""
        is_power = np.array([is_ambiguous_power(cell) for cell in self._unique])
        if not is_power.any():
            return
        for cell, value in zip(self._unique, self._numbers_by_mark["."], strict=True):
            has_power_notation = "10" in format_cell(cell) and not format_cell(cell).isascii()
            if value > 0 and math.log10(value) % 1 > 1e-9 and not has_power_notation:
                raise self.build_cell_error("ambiguous_power", is_power)

    def _build_series(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, self._lines, values.dtype, self.name, copy=False)


def _format_level(cell: Cell) -> str:
    text = format_cell(cell)
    return _INTEGRAL_DECIMAL.sub(r"\1", text) if ".0" in text else text


def parse_with_either_mark(cell: Cell) -> float:
    """Parse with a decimal point or, if that fails, as for -999,0, with a decimal comma."""
    number = parse_number(cell, ".")
    return parse_number(cell, ",") if math.isnan(number) else number


def _mask_possible_markers(numbers: np.ndarray, missing: Collection[str]) -> np.ndarray:
    """Return a mask of the parsed numbers that equal one of `missing` under either decimal mark."""
    markers = np.array([parse_number(marker, mark) for marker in missing for mark in ".,"])
    return np.isin(numbers, [*markers, *(markers / 1000)])


def infer_decimal_mark(columns: Iterable[Column], separator: str | None) -> str | None:
    """Return the decimal mark of the unambiguous numbers if they agree, or "." for a CSV file."""
    numeric = [column for column in columns if column.is_numeric]
    has_points = any("." in column.find_decimal_marks() for column in numeric)
    has_commas = any(
        "," in column.find_decimal_marks()
        and not column.is_multi_select("." if has_points else None)
        for column in numeric
    )
    if has_points != has_commas:
        return "." if has_points else ","
    return "." if separator == "," else None


def convert_feature(
    column: Column,
    decimal_mark: str | None,
    notes: list[Diagnostic],
    *,
    is_categorical: bool,
    may_be_id: bool,
) -> pd.Series:
    """Infer the type of a column other than the target, and convert it to floats or strings."""
    if is_categorical or not column.is_numeric:
        return column.to_categories(notes)
    if column.is_multi_select(decimal_mark):
        notes.append(build_diagnostic("multi_select_as_categories", column.name))
        return column.to_categories(notes)
    if may_be_id and is_id_name(column.name):
        # Long IDs would collide as floats.
        text = column.to_text()
        if not text.dropna().str.contains(r"^-?\d*[.,]\d+$").any():
            return text
    if matches_name(column.name, UNIT) and column.has_text:  # families 135, 136 and 136A
        return column.to_categories(notes)
    numbers = column.to_numbers(decimal_mark, notes)
    # A column of ones and blanks is a checkbox, which imputation would make constant.
    return column.to_categories(notes) if count_distinct(numbers, 2) == 1 else numbers


def convert_leniently(column: Column, decimal_mark: str | None) -> pd.Series:
    """Convert to floats if possible and otherwise to strings, with no errors or notes."""
    with suppress(ValueError):
        if column.is_numeric:
            return column.to_numbers(decimal_mark, [])
    return column.to_text()


def convert_target(
    column: Column,
    decimal_mark: str | None,
    notes: list[Diagnostic],
    *,
    is_categorical: bool,
    task: str | None,
) -> pd.Series:
    """Convert the target to strings for classification, or to floats for regression."""
    if column.is_numeric and not is_categorical:
        y = column.to_numbers(decimal_mark, notes)
        if (task or _infer_task(y, notes)) == "classification":
            y = y.map(lambda number: format_cell(float(number))).astype(object)
    elif task == "regression":
        raise build_error("text_regression_target", column.name)
    else:
        y = column.to_categories(notes)
    return y


def _infer_task(y: pd.Series, notes: list[Diagnostic]) -> str:
    """Infer "classification" or "regression" from a numeric target's values and name."""
    distinct_count = y.nunique()
    if distinct_count <= 2:
        return "classification"
    if not is_discrete(y) or distinct_count > MAX_CATEGORIES:
        return "regression"
    is_amount = matches_name(y.name, AMOUNT)
    if matches_name(y.name, CLASS) and not is_amount:
        notes.append(build_diagnostic("classification_inferred", y.name))
        return "classification"
    if distinct_count > LOW_CARDINALITY:
        return "regression"
    if is_amount:
        notes.append(build_diagnostic("regression_inferred", y.name))
        return "regression"
    if task := infer_integer_task(y):
        notes.append(build_diagnostic("integer_task_inferred", y.name, task=task))
        return task
    raise build_error("ambiguous_task", y.name, levels=sorted(map(int, y.unique())))


def is_numeric(values: pd.Series) -> bool:
    """Return whether a converted column holds floats."""
    return values.dtype.kind == "f"


def is_discrete(values: pd.Series) -> bool:
    """Return whether a converted column holds strings or integers."""
    return not is_numeric(values) or not (np.floor(numbers := values.to_numpy()) < numbers).any()


def count_distinct(values: pd.Series, limit: int) -> int:
    """Count the distinct non-missing values up to `limit`, which the first rows often reach."""
    cells = values.to_numpy()
    if len({cell for cell in cells[: 4 * limit].tolist() if cell == cell}) >= limit:
        return limit
    return min(limit, int(pd.notna(pd.unique(cells)).sum()))
