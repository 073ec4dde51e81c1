"""Infer the types of a DataFrame's text columns by the rules for a file's columns."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fsrepro._utils.levels import is_numeric_column
from fsrepro.tables.column_types import (
    BOOLEAN_CODES,
    LOW_CARDINALITY,
    MAX_CATEGORIES,
    Column,
    Notation,
    infer_decimal_mark,
)
from fsrepro.tables.readers.cells import MISSING, MISSING_NUMBER, format_cell
from fsrepro.tables.schema import raise_as_frame_error

# Integer strings with more distinct values than this fraction of the rows are numbers. Heuristic.
MAX_DISTINCT_FRACTION = 0.8
_MARKERS = (MISSING | MISSING_NUMBER) - {""}
_CLEAN_WORD = re.compile(r"[A-Za-z][A-Za-z_/&+.-]*( [A-Za-z_/&+.-]+)*")
_SPECIAL_WORDS = {*BOOLEAN_CODES, *_MARKERS, "inf", "infinity"}


def infer_frame_types(X: Any) -> tuple[Any, dict[Any, Notation]]:
    """Return a frame or array with its text converted, and the notation of the parsed numbers.

    Input without text is returned as it is.
    """
    if isinstance(X, np.ndarray):
        if X.dtype.kind not in "OUT":
            return X, {}
        frame, notations = infer_frame_types(pd.DataFrame(X))
        return frame.to_numpy(object), notations
    dtypes = X.dtypes.tolist()
    text_dtypes = {dtype for dtype in set(dtypes) if not is_numeric_dtype(dtype)}
    if not text_dtypes:
        return X, {}
    texts = {j: X.iloc[:, j] for j, dtype in enumerate(dtypes) if dtype in text_dtypes}
    texts = {j: values for j, values in texts.items() if not is_numeric_column(values)}
    columns = {j: Column.from_series(v) for j, v in texts.items() if not _holds_clean_words(v)}
    if not columns:
        return X, {}
    candidates = {j: c for j, c in columns.items() if texts[j].dtype != "category"}
    # If even the measurements are text, as with dtype=str, text does not signal a category.
    is_all_text = len(texts) == len(dtypes) and any(map(_holds_numbers, candidates.values()))
    numeric = {j: c for j, c in candidates.items() if _holds_numbers(c, is_all_text)}
    mark = infer_decimal_mark(numeric.values(), ",")
    X, notations = X.copy(deep=False), {}
    for j, column in columns.items():
        if j in numeric and not column.is_multi_select(mark):
            values, notations[column.name] = _parse_numbers(column, mark)
        else:
            # A frame has NaN for a missing value, so that the string "NA" is a level.
            values = replace(column, literals=_AnyText()).to_text()
            values = values.astype("category") if j not in candidates else values
        X.isetitem(j, values.array)
    return X, notations


def parse_text_column(values: pd.Series) -> tuple[pd.Series, Notation] | None:
    """Return the numbers and notation of a non-numeric column, or None if it holds categories."""
    if values.dtype == "category":
        return None
    column = Column.from_series(values)
    if not _holds_numbers(column) or column.is_multi_select("."):
        return None
    return _parse_numbers(column, ".")


class _AnyText:
    def __contains__(self, text: object) -> bool:
        return True


def _holds_clean_words(values: pd.Series) -> bool:
    """Return whether conversion would change nothing, at a tenth of the conversion's cost."""
    try:
        cells = [cell for cell in pd.unique(np.asarray(values)) if cell == cell]
        keys = {cell.casefold() for cell in cells if _CLEAN_WORD.fullmatch(cell)}
    except TypeError:  # cells other than strings
        return False
    return 0 < len(keys) == len(cells) and keys.isdisjoint(_SPECIAL_WORDS)


def _holds_numbers(column: Column, parse_codes: bool = False) -> bool:
    """Return whether to parse a text column. Integer codes need `parse_codes`."""
    if not column.is_numeric:
        return False
    if column.has_text:  # stages such as 3a, and ticket numbers, are categories
        text_count = len(column.text_cells)
        return text_count <= LOW_CARDINALITY < len(column.cells) - text_count
    # Users convert integer codes to strings to mark them as categories.
    texts = [text for text in map(format_cell, column.cells) if text not in MISSING_NUMBER]
    if parse_codes or not all(text.lstrip("-").removesuffix(".0").isdecimal() for text in texts):
        return True
    # Otherwise a marker such as "?" left them as text, or they repeat too little to be codes.
    has_marker = any(isinstance(c, str) and c.casefold() in _MARKERS for c in column.source_cells)
    is_mostly_unique = len(texts) > MAX_DISTINCT_FRACTION * column.cell_counts.sum()
    return len(texts) > MAX_CATEGORIES and (has_marker or is_mostly_unique)


def _parse_numbers(column: Column, mark: str | None) -> tuple[pd.Series, Notation]:
    with raise_as_frame_error():
        if column.has_text:
            raise column.build_cell_error("text_among_numbers")
        numbers = column.to_numbers(mark, [])
    return numbers, column.get_notation(numbers, mark)
