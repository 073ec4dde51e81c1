"""Detect date columns, and rank rows chronologically."""

import re
import warnings

import pandas as pd

from fsrepro.tables.column_name_patterns import DATE, TIMESTAMP, YEAR, matches_name
from fsrepro.tables.column_types import is_numeric

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR, _DAY = r"(1[6-9]|2[01])\d\d", r"([0-2]?\d|3[01])"
_DAY_AND_MONTH = re.compile(rf"{_DAY}([-/.]) ?{_DAY}[-/.] ?({_YEAR}|\d\d)\b")
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({_DAY_AND_MONTH.pattern}|{_YEAR}[-/.]\d\d?[-/.]{_DAY}"
    rf"|{_DAY}\.?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} {_DAY},? {_YEAR})([ T,].*)?"
    rf"|{_YEAR}([-/m](0[1-9]|1[0-2])|[- ]?q[1-4]|[- ]?w\d\d|[- ]{_MONTH})"
    rf"|({_MONTH}[- ]|q[1-4][- ]|(0[1-9]|1[0-2])[-/]){_YEAR}",
    re.I,
)
_MIN_SERIAL_DATE = 3000  # above any year; as a spreadsheet's serial number, a day in 1908
# 1970 to 2050 as a serial number and as YYYYMMDD, and 1990 to 2050 in Unix seconds.
_TIMESTAMP_RANGES = ((25_569, 54_789), (1970_01_01, 2050_01_01), (631e6, 2525e6))
_YEAR_RANGE = (1700, 2200)  # plausible calendar years; a heuristic
_SAMPLE_SIZE = 200  # evenly spaced cells that are matched against _DATE; a heuristic


def is_date(column: pd.Series) -> bool:
    """Return whether a column is mostly date strings, or numbers that encode dates."""
    if is_numeric(column) and not matches_name(column.name, DATE, TIMESTAMP):
        return False
    values = column.dropna()
    if is_numeric(values):  # a spreadsheet's serial number, or 20240131
        if matches_name(column.name, DATE):
            return values.min() > _MIN_SERIAL_DATE
        return any(values.between(*bounds).all() for bounds in _TIMESTAMP_RANGES)
    sample = values.iloc[:: len(values) // _SAMPLE_SIZE + 1]
    return 2 * sum(bool(_DATE.fullmatch(value)) for value in sample) > len(sample)


def is_year(column: pd.Series) -> bool:
    """Return whether a column's name and values both suggest calendar years."""
    has_year_name = is_numeric(column) and matches_name(column.name, YEAR)
    return has_year_name and bool(column.dropna().between(*_YEAR_RANGE).all())


def list_time_rankings(column: pd.Series) -> list[pd.Series]:
    """Return each possible chronological ranking of the rows, with NaN for a missing time.

    There are two if 01/02/2024 may be day-first or month-first, and none if the cells conflict.
    """
    if is_numeric(column):
        return [column.rank(method="dense")]
    texts = pd.Series(column.dropna().unique())
    fields = texts.str.extract(f"^{_DAY_AND_MONTH.pattern}")[[0, 2]].astype(float)
    first_is_day, second_is_day = (fields > 12).any()
    if first_is_day and second_is_day:
        return []
    normalized = texts.str.replace(rf"(?i)^({_YEAR})[- ]?(q\d)$", r"\1\3", regex=True)
    normalized = normalized.str.replace(r"(?i)^(q\d)[- ](\d{4})$", r"\2\1", regex=True)
    normalized = normalized.str.replace(r"(?i)^(\d{4})m", r"\1-", regex=True)
    is_week = texts.str.fullmatch(r"(?i)\d{4}[- ]?w\d\d").all()
    rankings: list[pd.Series] = []
    for day_first in {first_is_day, bool(fields[0].notna().any() and not second_is_day)}:
        with warnings.catch_warnings(action="ignore"):  # about the names of time zones
            times = texts if is_week else _parse_dates(normalized, day_first)
        ranks = column.map(dict(zip(texts, times.rank(method="dense"), strict=True))).astype(float)
        if not any(ranks.equals(other) for other in rankings):
            rankings.append(ranks)
    monotonic = [r for r in rankings if r.is_monotonic_increasing or r.is_monotonic_decreasing]
    return monotonic if len(monotonic) == 1 else rankings


def _parse_dates(texts: pd.Series, day_first: bool) -> pd.Series:
    # Rewrite as month-first, since pandas would apply `dayfirst` to 2024-01-02 as well.
    replacement = r"\3/\1/\4" if day_first else r"\1/\3/\4"
    texts = texts.str.replace(f"^{_DAY_AND_MONTH.pattern}", replacement, regex=True)
    return pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
