"""Read a Stata or SPSS file, with its value labels, declared missing values and dates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro._utils.name_matching import normalize_name
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import Cell, format_cell, normalize_cell
from fsrepro.tables.readers.decoding import Decoder, describe_encoding
from fsrepro.tables.readers.grid import RawSheet
from fsrepro.tables.readers.limits import (
    HEAD_ROWS,
    MAX_BYTES,
    MAX_CELLS,
    MAX_ROWS,
    check_limit,
    check_shape,
)
from fsrepro.tables.readers.typed import build_typed_sheet, widen_float32
from fsrepro.tables.readers.value_labels import apply_labels

# For each display format of a date: its epoch, a NumPy unit, and the units in one step.
_DATE_FORMATS = {
    r"%-?t[cC].*": ("1960", "ms", 1),
    r"%-?t?d.*": ("1960", "D", 1),
    r"%-?tm.*": ("1960", "M", 1),
    r"%-?tq.*": ("1960", "M", 3),
    r"%-?th.*": ("1960", "M", 6),
    r"%-?tw.*": ("1960", "D", 365.25 / 52),
    r"([AEJS]?DATE|DATETIME|YMDHMS|[QW]K?YR|MOYR)[\d.]*": ("1582-10-14", "s", 1),
}
_MAX_TIME_SECONDS = 1e13  # 300,000 years; a value beyond it is no date or duration
# Stata 14 introduced format 118, the first that prescribes an encoding.
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")
_NOTE_ORDER = ("declared_missing", "nonresponse_codes", "value_labels_used", "value_labels_ignored")


def read_stata_or_spss(
    path: Path, file_format: str, use_codes: Mapping[str, bool], decoder: Decoder
) -> RawSheet:
    """Read a file whose `file_format` is "Stata" or "SPSS". `read_sheet` describes `use_codes`."""
    columns, metadata, notes = _load_file(path, file_format, decoder)
    use_codes = {normalize_name(name): choice for name, choice in use_codes.items()}
    columns_by_note: dict[str, list[str]] = {code: [] for code in _NOTE_ORDER}
    value_labels: dict[str, dict[Cell, str]] = {}
    missing_codes: dict[str, list[Cell]] = {}

    def convert_column(name: str) -> np.ndarray:
        note_codes: list[str] = []
        values, codes = _mask_declared_missing(columns.pop(name), name, metadata, note_codes)
        labels = _get_labels(name, metadata)
        dates = _convert_dates(values, metadata.original_variable_types.get(name) or "")
        if dates is not None:
            values = dates
        elif labels:
            choice = use_codes.get(normalize_name(name))
            values, nonresponses = apply_labels(values, labels, choice, note_codes)
            codes += nonresponses
        for code in note_codes:
            columns_by_note[code].append(name)
        key = format_cell(normalize_cell(name))
        if labels:
            value_labels[key] = {normalize_cell(code): text for code, text in labels.items()}
        if codes:
            missing_codes[key] = sorted(set(map(normalize_cell, codes)))
        return values

    header, n_rows = list(columns), max(map(len, columns.values()), default=0)
    sheet = build_typed_sheet(header, map(convert_column, header), n_rows, notes)
    notes += [build_diagnostic(code, *names) for code, names in columns_by_note.items() if names]
    return replace(sheet, value_labels=value_labels, missing_codes=missing_codes)


def _load_file(
    path: Path, file_format: str, decoder: Decoder
) -> tuple[dict[str, Any], Any, list[Diagnostic]]:
    """Return the columns by name, pyreadstat's metadata, and any note on the encoding."""
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        declares_encoding = file_format == "SPSS" or _UNICODE_STATA.match(file.read(512))
    if (encoding := decoder.encoding) is None and declares_encoding:
        # Both programs copy bytes from older files unconverted, so the declaration may be wrong.
        with suppress(UnicodeError):
            columns, metadata = _call_readstat(path, file_format, None)
            return columns, metadata, describe_encoding(metadata.file_encoding or "utf-8")
    try:
        if encoding is None:
            columns, metadata = _call_readstat(path, file_format, "iso8859-1")  # keeps every byte
            types, labels = metadata.readstat_variable_types, metadata.value_labels.values()
            texts = [columns[name] for name in columns if types[name] == "string"]
            strings = dict.fromkeys(chain(columns, *texts, *(table.values() for table in labels)))
            if (text := "\n".join(filter(None, strings))).isascii():
                return columns, metadata, []
            encoding = decoder.decode_bytes(text.encode("iso8859-1", "ignore"))[1]
        return *_call_readstat(path, file_format, encoding), describe_encoding(encoding)
    except UnicodeError:
        raise build_error(
            "undecodable_file", file=path.name, encoding=encoding or "utf-8"
        ) from None


def _call_readstat(path: Path, file_format: str, encoding: str | None) -> tuple[Any, Any]:
    """Return the columns and the metadata. Raise UnicodeError if the text is not in `encoding`."""
    details = {"file": path.name, "format": file_format}
    try:
        pyreadstat = import_module("pyreadstat")  # an optional dependency
    except ImportError:
        raise build_error("missing_extra", extra=file_format.lower(), **details) from None
    read_file = partial(
        pyreadstat.read_dta if file_format == "Stata" else pyreadstat.read_sav,
        path,
        # iconv spells these names differently from Python.
        encoding=encoding and re.sub("mac.?roman", "macintosh", encoding).replace("_", "-"),
        user_missing=True,
        disable_datetime_conversion=True,
        output_format="dict",
    )
    try:
        metadata = read_file(metadataonly=True)[1]
        check_shape(metadata.number_rows or 0, metadata.number_columns)
        # An SPSS file need not declare its row count.
        row_limit = min(MAX_ROWS, MAX_CELLS // max(metadata.number_columns, 1)) + 2 * HEAD_ROWS
        return read_file(row_limit=0 if metadata.number_rows else row_limit)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        if re.search("encoding|character set", str(error)):
            raise UnicodeError(error) from None
        raise build_error("damaged_file", cause=str(error), **details) from None


def _get_labels(name: str, metadata: Any) -> dict[Any, str]:
    """Return a column's value labels, keyed by codes of the same precision as its values."""
    dtype = metadata.readstat_variable_types[name]
    # A letter among numeric codes is one of Stata's missing values.
    labels = {
        code: format_cell(normalize_cell(text))
        for code, text in metadata.variable_value_labels.get(name, {}).items()
        if isinstance(code, str) == (dtype == "string")
    }
    if dtype != "float" or not labels:
        return labels
    return dict(zip(widen_float32(np.array(list(labels))).tolist(), labels.values(), strict=True))


def _mask_declared_missing(
    cells: Any, name: str, metadata: Any, note_codes: list[str]
) -> tuple[np.ndarray, list[Any]]:
    """Replace Stata's .a to .z, and SPSS's user-missing values and ranges, with NaN.

    Also return SPSS's codes: those that it lists, and those of a range that occur.
    """
    dtype = metadata.readstat_variable_types[name]
    values = np.array(cells, dtype=object)
    is_missing = np.zeros(len(values), bool)
    for letter in metadata.missing_user_values.get(name, ()):
        is_missing |= values == letter
    values[is_missing] = None
    if dtype != "string":
        values = widen_float32(values.astype(float)) if dtype == "float" else values.astype(float)
    codes: list[Any] = []
    for bounds in metadata.missing_ranges.get(name, ()):
        low, high = bounds["lo"], bounds["hi"]
        is_declared = values == low if low == high else (values >= low) & (values <= high)
        codes += [low] if low == high else np.unique(values[is_declared]).tolist()
        is_missing |= is_declared
    if is_missing.any():
        note_codes.append("declared_missing")
    return np.where(is_missing, np.nan, values), codes


def _convert_dates(values: np.ndarray, display_format: str) -> np.ndarray | None:
    """Convert numbers to ISO dates or timedeltas, or return None for any other `display_format`."""
    if values.dtype.kind != "f":
        return None
    if re.fullmatch(r"[DM]?TIME[\d.]*", display_format):  # seconds, which SPSS shows as 8:30:00
        if (np.abs(values) > _MAX_TIME_SECONDS).any():
            return None
        return np.array([timedelta(seconds=v) if np.isfinite(v) else None for v in values], object)
    for pattern, (epoch, unit, step) in _DATE_FORMATS.items():
        if re.fullmatch(pattern, display_format):
            max_count = np.timedelta64(int(_MAX_TIME_SECONDS), "s").astype(f"timedelta64[{unit}]")
            if (np.abs(values) > max_count.astype(float) / step).any():
                return None
            is_present = np.isfinite(values)
            counts = np.where(is_present, values * step, 0).astype(np.int64)
            times = np.datetime64(epoch) + counts.astype(f"timedelta64[{unit}]")
            texts = pd.DatetimeIndex(times.astype("datetime64[ms]")).astype(str)
            return np.where(is_present, texts.to_numpy(object), np.nan)
    return None
