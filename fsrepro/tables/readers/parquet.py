"""Read a Parquet file."""

import io
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import MAX_EXACT_INTEGER
from fsrepro.tables.readers.grid import RawSheet
from fsrepro.tables.readers.limits import MAX_BYTES, check_limit, check_shape
from fsrepro.tables.readers.typed import build_typed_sheet, widen_float32

MAX_METADATA_BYTES = 100_000_000  # the footer is loaded before the shape is known; a round number

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_UUID_BYTES = 16


def read_parquet(path: Path) -> RawSheet:
    """Read the scalar columns of a Parquet file, with any pandas index first."""
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    details = {"file": path.name, "format": "Parquet"}
    with path.open("rb") as file:
        file.seek(-min(8, path.stat().st_size), io.SEEK_END)
        if not (trailer := file.read()).endswith(b"PAR1"):
            raise build_error("damaged_file", cause="it has no footer", **details)
        check_limit(int.from_bytes(trailer[:4], "little"), MAX_METADATA_BYTES, "bytes of metadata")
    # Arrow allows a time zone such as +05:30, on which Polars otherwise panics.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    try:
        # Pass a file object, since Polars would interpret * or [ in a path as a glob.
        with path.open("rb") as file:
            levels, dtypes = _parse_pandas_metadata(pl.read_parquet_metadata(file).get("pandas"))
            file.seek(0)
            scan = pl.scan_parquet(file)
            schema = scan.collect_schema()
            check_shape(row_count := scan.select(pl.len()).collect().item(), len(schema))
            # Select by position, since Polars would interpret a name such as ^a$ as a pattern.
            indices = [j for j, dtype in enumerate(schema.values()) if _is_scalar(dtype)]
            frame = scan.select(pl.nth(indices)).collect()
    except _POLARS_ERRORS as error:
        raise build_error("damaged_file", cause=str(error), **details) from None
    columns = {column.name: _unwrap_column(column.alias("")) for column in frame.get_columns()}
    # With dictionary encoding, a long string that is stored once may fill every row.
    texts = (c.cast(pl.Binary) for c in columns.values() if c.dtype in (pl.String, pl.Binary))
    check_limit(int(sum(t.bin.size().cast(pl.Int64).sum() for t in texts)), MAX_BYTES, "bytes")
    columns = {name: _decode_binary(column) for name, column in columns.items()}
    columns = {name: column for name, column in columns.items() if column.dtype != pl.Binary}
    skipped = [name for name in schema if name not in columns]
    notes = [build_diagnostic("nested_columns_skipped", *skipped)] if skipped else []
    if index := _build_index(levels, columns, row_count):
        notes.append(build_diagnostic("pandas_index"))
    columns = index | columns
    names = ["" if name.startswith("__index_level_") else name for name in columns]

    def convert_column(name: str) -> np.ndarray:
        try:
            return _convert_column(columns[name], dtypes.get(name, ""))
        except (*_POLARS_ERRORS, OverflowError, ValueError) as error:
            dtype, cause = str(columns[name].dtype), str(error)
            raise build_error("unreadable_column", name, dtype=dtype, cause=cause) from None

    return build_typed_sheet(names, map(convert_column, columns), row_count, notes)


def _parse_pandas_metadata(text: str | None) -> tuple[list[Any], dict[str, str]]:
    """Return the index levels and each column's pandas dtype, or none if `text` is malformed."""
    try:
        metadata = json.loads(text or "{}")
        dtypes = {c["field_name"]: str(c["numpy_type"]) for c in metadata.get("columns", [])}
        return list(metadata.get("index_columns", [])), dtypes
    except ValueError, TypeError, KeyError, AttributeError:
        return [], {}


def _is_scalar(dtype: pl.DataType) -> bool:
    return not (dtype.ext_storage() if isinstance(dtype, pl.BaseExtension) else dtype).is_nested()


def _unwrap_column(column: pl.Series) -> pl.Series:
    """Replace an Arrow extension type with its storage type, and a dictionary with its strings."""
    if isinstance(dtype := column.dtype, pl.BaseExtension):
        column = column.ext.storage()
        column = column != 0 if dtype.ext_name() == "arrow.bool8" else column
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _decode_binary(column: pl.Series) -> pl.Series:
    """Convert UUIDs, and the strings that Hive and Impala store as bytes. Keep any other column."""
    if column.dtype != pl.Binary:
        return column
    with suppress(pl.exceptions.PolarsError):
        if not (text := column.cast(pl.String)).str.contains(r"[\x00-\x08]").any():
            return text
    if (column.bin.size() == _UUID_BYTES).all():
        groups = r"(.{8})(.{4})(.{4})(.{4})"
        return column.bin.encode("hex").str.replace(groups, "${1}-${2}-${3}-${4}-")
    return column


def _build_index(
    levels: list[Any], columns: dict[str, pl.Series], row_count: int
) -> dict[str, pl.Series]:
    """Return the columns of the pandas index `levels`. A RangeIndex is stored only as metadata."""
    index = {}
    for level in levels:
        match level:
            case str() if level in columns:
                index[level] = columns[level]
            case {"name": str() | int() as name, "start": int(start), "step": int(step)}:
                if str(name) not in columns:
                    index[str(name)] = pl.Series(start + step * np.arange(row_count))
    return index


def _convert_column(column: pl.Series, pandas_dtype: str) -> np.ndarray:
    """Convert a column to float64, or to objects if it is not numeric."""
    if pandas_dtype.startswith("period["):
        ordinals = pl.Series(column.to_list(), dtype=pl.Int64).fill_null(pd.NaT.value).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=pandas_dtype[len("period[") : -1])
        return periods.start_time.astype(str).to_numpy(object)
    dtype = column.dtype
    if dtype == pl.Float16:  # through the shortest decimal, as for float32
        unique, codes = np.unique(column.to_numpy().astype(np.float16), return_inverse=True)
        return unique.astype(str).astype(float)[codes]
    if dtype == pl.Float32:
        return widen_float32(column.to_numpy())
    if dtype.is_numeric():
        numbers = (column.cast(pl.String) if dtype.is_decimal() else column).cast(pl.Float64)
        # Long integer IDs would collide as floats.
        if dtype.is_float() or not (np.abs(numbers.to_numpy()) >= MAX_EXACT_INTEGER).any():
            return numbers.to_numpy()
    if dtype in (pl.Boolean, pl.Duration):
        return np.array(column.to_list(), dtype=object)
    if dtype == pl.Time:  # a cast would drop the fraction of a second
        return column.dt.to_string("%T%.f").to_numpy()
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        column = column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    if dtype in (pl.Date, pl.Datetime):
        # Databases store an open-ended date as the largest integer, which has no calendar year.
        column = column.set(column.dt.year().is_null(), None)
    return column.cast(pl.String).to_numpy()
