"""Read new rows from a file, under the schema of a saved model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro._utils.name_matching import match_name, match_names
from fsrepro.tables.column_name_patterns import UNIT, is_id_name, matches_name
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.options import check_read_options
from fsrepro.tables.readers.cells import Rows, format_cell
from fsrepro.tables.readers.formats import read_sheet
from fsrepro.tables.readers.grid import RawSheet, Records
from fsrepro.tables.readers.layout import UNNAMED_PREFIX, extract_records, has_column
from fsrepro.workflow import format_1
from fsrepro.workflow.saved_model import ReadOptions, SavedModel


@dataclass(frozen=True)
class PredictionInput:
    """Rows indexed by line number. `X` has the model's column names, `source_names` the file's."""

    X: pd.DataFrame
    ids: pd.DataFrame
    source_names: list[str]
    records: Records
    notes: list[Diagnostic]


def read_model_sheet(
    path: Path,
    model: SavedModel,
    sheet_name: str | None,
    encoding: str | None,
    use_codes: Mapping[str, bool],
) -> RawSheet:
    """Read the sheet that has the model's columns. `use_codes` applies to its other columns."""
    schema = model.additive.schema
    use_codes = {**use_codes, **(schema.use_codes if schema else format_1.choose_codes(model))}

    def has_model_column(head: Rows) -> bool:
        return any(has_column(head, str(label)) for label in model.columns)

    encodings = {"encoding": encoding, "legacy_encoding": model.read_options.encoding}
    return read_sheet(path, sheet_name, has_model_column, use_codes, **encodings)


def build_prediction_input(
    sheet: RawSheet,
    file_name: str,
    model: SavedModel,
    ids: Sequence[str],
    missing: Sequence[str],
    decimal: str | None,
) -> PredictionInput:
    """Convert the model's columns of `sheet` to the types that they had in training."""
    check_read_options(decimal, ids=ids, missing=missing)
    notes = list(sheet.notes)
    records = extract_records(sheet, str(model.columns[0]), notes, is_unlabelled=True)
    header = records.header
    names = _match_model_columns(model, header, file_name)
    if (schema := model.additive.schema) is None:
        X = format_1.read_columns(model, records, names, notes, missing, decimal, sheet.separator)
    else:
        schema = schema.rename_columns(dict(zip(model.columns, names, strict=True)))
        X = schema.read_columns(records, notes, missing, decimal, sheet.separator)
    X = X.set_axis(model.columns, axis="columns")
    row_ids = _select_ids(
        records, model.read_options, match_names(ids, header), [*names, model.target]
    )
    if row_ids.columns.empty and X.index[-1] - X.index[0] >= len(X):
        notes.append(build_diagnostic("lines_without_rows"))
    return PredictionInput(X, row_ids, names, records, notes)


def _match_model_columns(model: SavedModel, header: list[str], file_name: str) -> list[str]:
    """Return the entry of `header` that matches each of the model's columns."""
    names, absent = [], []
    for label in model.columns:
        try:
            names.append(match_name(str(label), header))
        except ValueError:
            absent.append(label)
    # If the model has both "a b" and "a_b", one column of the file must not match both.
    absent += [
        label
        for label, name in zip(model.columns, names, strict=False)
        if not absent and names.count(name) > 1 and name != label
    ]
    if absent:
        noun = "columns" if len(absent) > 1 else "column"
        raise build_error(
            "missing_model_columns", *absent, noun=noun, file=file_name, header=header
        )
    return names


def _select_ids(
    records: Records, read_options: ReadOptions, requested: list[str], excluded: list[Any]
) -> pd.DataFrame:
    """Return the `requested` columns, and those outside `excluded` that identify rows."""
    known, first = {*read_options.ids, read_options.groups}, records[records.header[0]]
    # The first column identifies rows if it is unnamed, or unique with no fractional number.
    if first.name.startswith(UNNAMED_PREFIX) or (
        first.is_unique and not first.map(format_cell).str.fullmatch(r"-?\d*[.,]\d+").any()
    ):
        known.add(first.name)
    names = [
        name
        for name in records.header
        if name in requested
        or (
            name not in excluded and (name in known or is_id_name(name) or matches_name(name, UNIT))
        )
    ]
    return _extract_text(records, names)


def _extract_text(records: Records, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: records[name].map(format_cell) for name in names}, records.grid.lines
    )
