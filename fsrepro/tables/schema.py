"""The schema of a training table, and the conversion of any later table under it.

`ColumnSchema.convert_cells` is the one conversion, for the columns of files and of DataFrames. Its
result is a fixed point: converting it again changes nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic, DiagnosticError
from fsrepro._utils.levels import MISSING, Levels, is_numeric_column, to_numbers
from fsrepro.tables.checks.identifiers import MIN_ROWS_PER_CATEGORY, has_sparse_remarks
from fsrepro.tables.column_name_patterns import UNIT, is_id_name, matches_name
from fsrepro.tables.column_types import (
    BOOLEAN_CODES,
    DURATION_UNIT,
    LOW_CARDINALITY,
    ZERO_PADDED,
    Column,
    Notation,
    infer_decimal_mark,
    parse_with_either_mark,
)
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import format_cell
from fsrepro.tables.readers.grid import Records
from fsrepro.tables.readers.numbers import is_number

MAX_DECIMAL_MARK_COLUMNS = 100  # other columns searched for the decimal mark; bounds the time
MAX_SAMPLE_ROWS = 1000  # evenly spaced rows that give an order of magnitude; bounds the time
# Levels count as renamed if one is absent, and new ones fill this fraction of the rows and this
# many rows. Heuristics: a rare new level, or a few rows, should be predicted with a caution.
MIN_RECODED_FRACTION, MIN_RECODED_ROWS = 0.25, 10
_BINARY_CODES = {-1.0, 0.0, 1.0, 2.0}  # the numbers in which two categories are usually coded
_PANDAS_NA_LEVELS = {"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan"}
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
_UNIT_IN_NAME = re.compile(r"[\s_(\[]([^\s_()\[\]%]+)[)\]]?$")
_NUMERIC_LEVEL = re.compile(r"[+-]?\d*[.,]?\d+")


class FrameError(DiagnosticError):
    """An error about a DataFrame's column. Its message omits the options for reading files."""

    def __str__(self) -> str:
        return self.diagnostic.render(None)


@contextmanager
def raise_as_frame_error() -> Iterator[None]:
    """Convert a `DiagnosticError` in the block to a `FrameError`."""
    try:
        yield
    except DiagnosticError as error:
        raise FrameError(error.diagnostic) from None


@dataclass(frozen=True, kw_only=True)
class ColumnSchema(Notation):
    """The type and the `Notation` of one column of a training table.

    Attributes
    ----------
    type : {"number", "category"}
    levels : tuple of str
        A category's levels, with "" for a missing value, or the codes of a binary number.
    magnitude : int
        The rounded base-10 logarithm of a typical non-zero number.
    is_identifier : bool
        Whether the values look like IDs or free text. It is not stored in a model file.
    may_be_codes : bool
        Whether the numbers were parsed from so few distinct strings that one more word, as in
        another fold, would have made them categories. It is not stored in a model file.
    """

    type: str
    levels: tuple[str, ...] = ()
    magnitude: int = 0
    is_identifier: bool = field(default=False, compare=False)
    may_be_codes: bool = field(default=False, compare=False)

    @classmethod
    def from_values(
        cls, values: pd.Series, notation: Notation | None, is_categorical: bool
    ) -> Self:
        """Describe a converted training column. `notation` is None if it was not parsed."""
        is_parsed, notation = notation is not None, notation or Notation()
        has_id_name = is_id_name(values.name) and not matches_name(values.name, UNIT)
        if is_categorical:
            levels = tuple(Levels.from_column(values).names)
            is_free_text = values.dtype != "category" and (
                values.count() < MIN_ROWS_PER_CATEGORY * len(levels)
            )
            is_identifier = len(levels) > LOW_CARDINALITY and (has_id_name or is_free_text)
            is_identifier |= values.dtype != "category" and has_sparse_remarks(values)
            return cls(
                type="category", levels=levels, is_identifier=is_identifier, **vars(notation)
            )
        numbers = to_numbers(values)
        numbers = numbers[np.isfinite(numbers)]
        codes = [code for code in sorted(_BINARY_CODES) if (numbers == code).any()]
        is_binary = len(codes) <= 2 and np.isin(numbers, codes).all()
        return cls(
            type="number",
            levels=tuple(map(format_cell, codes)) if is_binary else (),
            magnitude=round(_measure_magnitude(numbers)),
            is_identifier=has_id_name and len(pd.unique(numbers)) > LOW_CARDINALITY,
            may_be_codes=is_parsed and len(pd.unique(numbers)) <= LOW_CARDINALITY,
            **vars(notation),
        )

    @property
    def is_categorical(self) -> bool:
        """Whether `type` is "category"."""
        return self.type == "category"

    def convert_series(self, values: pd.Series, check_recoding: bool = False) -> pd.Series:
        """Convert a DataFrame's column. A numeric dtype is taken to be in the training `unit`."""
        with raise_as_frame_error():
            if not self.is_categorical and is_numeric_column(values):
                return self._check_numbers(values, {}, check_recoding)
            if self.is_categorical and check_recoding:
                self._check_pandas_missing(values)
            column = Column.from_series(values, **self.get_column_options(()))
            if self.may_be_codes and not check_recoding and column.has_text:
                column = Column.from_series(values, **self.get_column_options(column.text_cells))
            converted = self.convert_cells(column, [], None, ".", check_recoding)
        return converted.set_axis(values.index)

    def convert_cells(
        self,
        column: Column,
        notes: list[Diagnostic],
        decimal_mark: str | None,
        default_mark: str | None,
        check_recoding: bool,
    ) -> pd.Series:
        """Convert cells to floats or to training levels, or raise an error that names the cause.

        `column` has the options of `get_column_options`. `decimal_mark` is the one that the table
        shows, and `default_mark` the usual one of its format.
        """
        if self.is_categorical:
            column.check_formulas(notes)
            return self._match_levels(column, check_recoding)
        if column.has_text:
            raise column.build_cell_error("numeric_column_changed")
        self._check_units(column, notes)
        numbers = column.to_numbers(decimal_mark or self._choose_mark(column, default_mark), notes)
        return self._check_numbers(numbers, column.value_labels, check_recoding, column.units)

    def get_column_options(self, missing: Sequence[str]) -> dict[str, Any]:
        """Return the keywords of `Column`, with `missing` added to the stored markers."""
        options = {"missing": (*self.missing, *missing)}
        if self.is_categorical:
            return options | {"literals": self._level_set, "reparse": True}
        codes = {label: code for code, label in self.value_labels.items() if not is_number(label)}
        if self.levels and set(self.levels) <= set(BOOLEAN_CODES.values()):
            cases = (str.lower, str.upper, str.title)
            codes |= {case(word): code for word, code in BOOLEAN_CODES.items() for case in cases}
        return options | {"substitutes": codes, "any_unit": True}

    def _check_units(self, column: Column, notes: list[Diagnostic]) -> None:
        # The name "weight (kg)" gives the unit, but "fat (%)" may hold a workbook's fractions.
        known_units = [self.unit] if self.unit else ["", *_UNIT_IN_NAME.findall(str(column.name))]
        for unit in sorted(column.units, reverse=True):
            if _normalize_unit(unit) in map(_normalize_unit, known_units):
                continue
            # Without their units, a percentage may be a fraction, and a duration any time unit.
            is_bare_duration = self.unit == DURATION_UNIT and self.unit not in column.units
            if unit or self.unit == "%" or is_bare_duration:
                actual, expected = (
                    f"the unit {u!r}" if u else "no unit" for u in (unit, self.unit)
                )
                hint = " A workbook stores 5% as 0.05." if {unit, self.unit} == {"", "%"} else ""
                values = {"actual": actual, "expected": expected, "hint": hint}
                raise column.build_cell_error("unit_changed", column.mask_unit(unit), **values)
            notes.append(build_diagnostic("unit_assumed", column.name, unit=self.unit))

    def _choose_mark(self, column: Column, default_mark: str | None) -> str | None:
        """Return the mark for cells such as 1,234 in a table that shows none, or None if unsure."""
        readings = column.find_ambiguous_numbers()
        if not len(readings["."]):
            return None
        has_points = (abs(readings["."]) < abs(readings[","])).all()
        if has_points and default_mark == "." and self.decimal != ",":
            return "."
        # The two readings differ by a factor of 1000, so at most one resembles the training values.
        mark = min(readings, key=lambda m: abs(_measure_magnitude(readings[m]) - self.magnitude))
        return mark if mark in (self.decimal, default_mark) else None

    def _check_numbers(
        self,
        values: pd.Series,
        value_labels: Mapping[str, str],
        check_recoding: bool,
        units: Iterable[str] = (),
    ) -> pd.Series:
        """Apply the markers and the labels that are numbers, and reject another coding."""
        if markers := [n for n in map(parse_with_either_mark, self.missing) if n == n]:
            numbers = to_numbers(values)
            values = _copy_with(values, np.where(np.isin(numbers, markers), np.nan, numbers))
        if not self.uses_codes and (value_labels or self.value_labels):
            values = self._apply_numeric_labels(values, value_labels)
        may_be_fractions = self.unit == "%" and self.magnitude > 0 and "%" not in units
        if may_be_fractions or (check_recoding and len(self.levels) == 2):
            distinct = pd.unique(to_numbers(values))
            distinct = np.sort(distinct[~np.isnan(distinct)])
            if may_be_fractions and len(distinct) > LOW_CARDINALITY and abs(distinct).max() <= 1:
                raise build_error("fraction_for_percentage", values.name)
            is_binary = len(self.levels) == len(distinct) == 2 and set(distinct) <= _BINARY_CODES
            if is_binary and (actual := tuple(map(format_cell, distinct.tolist()))) != self.levels:
                raise self._build_recoding_error(values.name, actual)
        return values

    def _apply_numeric_labels(self, values: pd.Series, labels: Mapping[str, str]) -> pd.Series:
        """Replace codes whose labels are numbers, such as doses. `labels` are the table's."""
        numbers_by_code = {
            parse_with_either_mark(code): parse_with_either_mark(label)
            for code, label in (labels or self.value_labels).items()
            if is_number(label) and is_number(code)
        }
        if not numbers_by_code:
            return values
        values = _copy_with(values, to_numbers(values))
        # A table with no labels of its own holds codes only if its values cannot be the labels.
        observed = set(values.dropna().unique())
        if labels or (observed <= set(numbers_by_code) and observed - {*numbers_by_code.values()}):
            return values.map(numbers_by_code).fillna(values)
        return values

    @cached_property
    def _level_set(self) -> frozenset[str]:
        return frozenset(self.levels)

    @cached_property
    def _levels_by_key(self) -> dict[str | Decimal, list[str]]:
        levels = defaultdict(list)
        for level in self.levels:
            levels[normalize_level(level)].append(level)
        return dict(levels)

    def _find_level(self, text: str) -> str | None:
        """Return the level that `text` spells, ignoring case and number format, if there is one."""
        if text in self._level_set:
            return text
        levels = self._levels_by_key.get(normalize_level(text), [])
        if len(levels) != 1 or (ZERO_PADDED.fullmatch(text) and ZERO_PADDED.fullmatch(levels[0])):
            return None
        return levels[0]

    def _match_levels(self, column: Column, check_recoding: bool) -> pd.Series:
        texts, counts = list(map(format_cell, column.cells)), column.cell_counts
        # The cells may be codes where training had labels, or the reverse. Ties keep the cells.
        translations: list[dict[str, str]] = [{}]
        for labels in filter(None, (column.value_labels, self.value_labels)):
            translations += [{label: code for code, label in labels.items()}, labels]
        matches = max(
            ([self._find_level(t.get(text, text)) for text in texts] for t in translations),
            key=lambda levels: counts @ np.array([level is not None for level in levels], int),
        )
        for index, (cell, text) in enumerate(zip(column.cells, texts, strict=True)):
            is_stored_number = isinstance(cell, float)
            if is_stored_number or (check_recoding and matches[index] is None):
                key = normalize_level(text)
                levels = self._levels_by_key.get(key, []) if isinstance(key, Decimal) else []
                if len(levels) > 1 and not ZERO_PADDED.fullmatch(text):
                    mask = np.arange(len(texts)) == index
                    raise column.build_cell_error("ambiguous_level", mask, levels=levels)
        if None in matches and self._is_recoded(column, matches, check_recoding):
            unseen = [text for text, level in zip(texts, matches, strict=True) if level is None]
            raise self._build_recoding_error(column.name, unseen)
        # The suffix keeps `Levels` from matching 0042 to 042.
        names = [
            level or text + " (unseen)" * (normalize_level(text) in self._levels_by_key)
            for text, level in zip(texts, matches, strict=True)
        ]
        codes, categories = pd.factorize(np.array(names, object))
        values = pd.Categorical.from_codes(np.append(codes, -1)[column.cell_indices], categories)
        return pd.Series(values, column.records.grid.lines, name=column.name)

    def _is_recoded(self, column: Column, matches: list[str | None], check_recoding: bool) -> bool:
        """Return whether the unmatched cells are the training levels under other names."""
        cells, counts = column.cells, column.cell_counts
        if not (levels := [level for level in self.levels if level != MISSING]):
            return False
        unseen = [format_cell(c) for c, level in zip(cells, matches, strict=True) if level is None]
        # Another year, quarter or date in the training format is a new level.
        formats = {_mask_digits(level) for level in levels if _YEAR.search(level)}
        if all(_YEAR.search(text) and _mask_digits(text) in formats for text in unseen):
            return False
        if not any(matches):
            if all(map(is_number, cells)) and not any(map(is_number, levels)):
                return check_recoding or all(isinstance(cell, float) for cell in cells)
            if all(map(is_number, levels)) and not any(map(is_number, cells)):
                return check_recoding
            if all(map(_DATE.match, levels)):  # a date in another format
                return check_recoding
        # New values are expected in a column that names sites.
        if matches_name(column.name, UNIT):
            return False
        if not check_recoding:  # a grouped fold may hold only new levels, but hardly as many
            return not any(matches) and 1 < len(cells) == len(levels) <= LOW_CARDINALITY
        if len(cells) < 2:  # one new value is no evidence by itself
            is_few = len(levels) <= LOW_CARDINALITY
            return is_few and any(_is_abbreviation(unseen[0], level) for level in levels)
        unseen_count = counts[[level is None for level in matches]].sum()
        is_frequent = unseen_count >= max(MIN_RECODED_ROWS, MIN_RECODED_FRACTION * counts.sum())
        if len(levels) > LOW_CARDINALITY:
            return is_frequent and not any(matches)
        # If far more levels are absent than new, the table is a subset that has a new level.
        is_replaced = len(levels) == 1 or 0 < len(set(levels) - set(matches)) <= 2 * len(unseen)
        return not any(matches) or (is_frequent and is_replaced)

    def _build_recoding_error(self, name: Any, actual: Sequence[str]) -> DiagnosticError:
        expected = [level for level in self.levels if level != MISSING]
        kind = "codes" if all(map(is_number, expected)) else "text"
        return build_error(
            "levels_recoded", name, kind=kind, expected=expected[:3], actual=list(actual[:3])
        )

    def _check_pandas_missing(self, values: pd.Series) -> None:
        """Reject NaN that is probably a level such as "None", which `pandas.read_csv` discards."""
        for level in sorted(_PANDAS_NA_LEVELS & self._level_set):
            if MISSING not in self._level_set and values.hasnans and not values.isin([level]).any():
                raise build_error("level_read_as_missing", values.name, level=level)


@dataclass(frozen=True)
class Schema:
    """How the columns of a training table were read, so that later tables are read the same way.

    Attributes
    ----------
    columns : dict of label to ColumnSchema
    """

    columns: dict[Any, ColumnSchema]

    @classmethod
    def from_values(
        cls, frame: pd.DataFrame, levels: Mapping[Any, Any], notations: Mapping[Any, Notation]
    ) -> Self:
        """Describe the converted columns that are keys of `levels`, which is None for a number."""
        return cls(
            {
                label: ColumnSchema.from_values(
                    frame[label], notations.get(label), column_levels is not None
                )
                for label, column_levels in levels.items()
            }
        )

    @classmethod
    def from_list(cls, entries: Iterable[Mapping[str, Any]]) -> Self:
        """Invert `to_list`."""
        columns = {}
        for entry in entries:
            values = {key: tuple(v) if isinstance(v, list) else v for key, v in entry.items()}
            label = values.pop("column")
            columns[label] = ColumnSchema(**values)  # type: ignore[arg-type]
        return cls(columns)

    def to_list(self) -> list[dict[str, Any]]:
        """Return the entries of a model file."""
        stored = [entry.name for entry in fields(ColumnSchema) if entry.compare]
        return [
            {"column": label, "type": c.type} | {name: getattr(c, name) for name in stored}
            for label, c in self.columns.items()
        ]

    @property
    def use_codes(self) -> dict[str, bool]:
        """For `read_sheet`: numbers are read from a file's codes, and categories from labels."""
        return {str(label): not column.is_categorical for label, column in self.columns.items()}

    def set_notations(self, notations: Mapping[Any, Notation]) -> Schema:
        """Return the schema with the notation of each column that is a key of `notations`."""
        return Schema(
            {
                label: replace(column, **vars(notations[label])) if label in notations else column
                for label, column in self.columns.items()
            }
        )

    def rename_columns(self, names: Mapping[Any, str]) -> Schema:
        """Return the schema of the keys of `names`, under the corresponding values."""
        return Schema({new: self.columns[old] for old, new in names.items() if old in self.columns})

    def convert_frame(
        self, frame: pd.DataFrame, labels: Iterable[Any], check_recoding: bool = False
    ) -> pd.DataFrame:
        """Return `frame` with the columns `labels` converted. The input is not modified."""
        result = frame
        for label in labels:
            values = frame[label]
            converted = self.columns[label].convert_series(values, check_recoding)
            if converted is not values:
                result = frame.copy(deep=False) if result is frame else result
                result[label] = converted.array
        return result

    def read_columns(
        self,
        records: Records,
        notes: list[Diagnostic],
        missing: Sequence[str],
        decimal: str | None,
        separator: str | None,
        target: str | None = None,
    ) -> pd.DataFrame:
        """Convert the schema's columns of a file. The classes of `target` are checked elsewhere."""
        columns = {
            name: Column(records, name, **schema.get_column_options(missing))
            for name, schema in self.columns.items()
        }
        numeric = [name for name, column in self.columns.items() if not column.is_categorical]
        if decimal is None and any(len(columns[n].find_ambiguous_numbers()["."]) for n in numeric):
            decimal = find_decimal_mark(records, numeric, missing, None)
        default_mark = infer_decimal_mark([], separator)
        return pd.DataFrame(
            {
                name: schema.convert_cells(
                    columns.pop(name), notes, decimal, default_mark, name != target
                )
                for name, schema in self.columns.items()
            }
        )


def find_decimal_mark(
    records: Records, names: Sequence[str], missing: Sequence[str], separator: str | None
) -> str | None:
    """Return the decimal mark of the columns `names`, or else of the file's first columns."""
    columns = [Column(records, name, missing) for name in names]
    if mark := infer_decimal_mark(columns, None):
        return mark
    others = (
        name for name in islice(records.header, MAX_DECIMAL_MARK_COLUMNS) if name not in names
    )
    columns += [Column(records, name, missing) for name in others]
    return infer_decimal_mark(columns, separator)


def normalize_level(text: str) -> str | Decimal:
    """Return a key that ignores letter case and number format, and equates TRUE with 1."""
    text = BOOLEAN_CODES.get(folded := text.casefold(), folded)
    return Decimal(text.replace(",", ".")) if _NUMERIC_LEVEL.fullmatch(text) else text


def _normalize_unit(unit: str) -> str:
    """Ignore a plural, and letter case except in the prefixes for milli and mega."""
    singular = re.sub(r"(?<=[a-z]{2})s$", "", unit.casefold())
    return ("M" if unit.startswith("M") and not unit.isupper() else "") + singular


def _mask_digits(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _is_abbreviation(text: str, level: str) -> bool:
    """Return whether one is a word that the other starts with, as for F and female."""
    shorter, longer = sorted((text.casefold(), level.casefold()), key=len)
    return shorter.isalpha() and longer.isalpha() and longer.startswith(shorter)


def _measure_magnitude(numbers: np.ndarray) -> float:
    """Return the median base-10 logarithm of the non-zero absolute values, or else 0."""
    sizes = abs(numbers[numbers != 0])
    return (
        float(np.median(np.log10(sizes[:: 1 + len(sizes) // MAX_SAMPLE_ROWS])))
        if len(sizes)
        else 0.0
    )


def _copy_with(series: pd.Series, values: Any) -> pd.Series:
    return pd.Series(values, series.index, name=series.name)
