"""Read an external validation file: its features, outcomes and groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fsrepro._utils.name_matching import match_name, normalize_name
from fsrepro.tables import Table, read_study
from fsrepro.tables.column_types import Column, convert_leniently
from fsrepro.tables.messages import build_error
from fsrepro.tables.schema import find_decimal_mark
from fsrepro.workflow.prediction_input import (
    PredictionInput,
    build_prediction_input,
    read_model_sheet,
)
from fsrepro.workflow.saved_model import SavedModel
lazy from fsrepro.splitters.copies import group_copies


@dataclass(frozen=True)
class ValidationInput:
    """`X` holds the `cases` with an outcome, and any other columns of the model's row sketches.

    `groups` merges the table's groups where rows are copies.
    """

    cases: PredictionInput
    table: Table
    X: pd.DataFrame
    groups: Any


def read_validation_input(
    path: Path,
    model: SavedModel,
    *,
    target: str | None = None,
    groups: str | bool = True,
    group_alike: bool = False,
    drop_unlabelled: bool = False,
    missing: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> ValidationInput:
    """Read a file once, with the options of `read_study`, preferring the model's group column."""
    if (target := target or model.target) is None:
        raise build_error("unnamed_target")
    is_regression = model.classes_ is None
    use_codes = {target: True} if is_regression else {}
    raw_sheet = read_model_sheet(path, model, sheet, encoding, use_codes)
    cases = build_prediction_input(raw_sheet, path.name, model, (), missing, decimal)
    header, features = cases.records.header, cases.source_names
    target = match_name(target, header)
    if (
        groups is True
        and not group_alike
        and (training_key := model.read_options.groups) is not None
    ):
        groups = next(
            (name for name in header if normalize_name(name) == normalize_name(training_key)), True
        )
    key = match_name(groups, header) if isinstance(groups, str) else None
    feature_levels = zip(features, model.additive.column_levels.values(), strict=True)
    markers = [*model.read_options.missing, *missing]
    if (schema := model.additive.schema) is not None:
        names = dict(zip([*model.columns, model.target], [*features, target], strict=True))
        schema = schema.rename_columns(names)
    table = read_study(
        raw_sheet,
        target,
        groups=groups,
        group_alike=group_alike,
        drop=[name for name in header if name not in (*features, target, key)],
        offer=[name for name in features if name != key],
        categorical=[name for name, levels in feature_levels if levels is not None],
        missing=markers,
        task="regression" if is_regression else "classification",
        drop_unlabelled=drop_unlabelled,
        decimal=decimal,
        time=False,
        follow_up=False,
        schema=schema,
    )
    X, merged_groups = cases.X.loc[table.y.index], table.groups
    X = X.astype(dict.fromkeys(X.select_dtypes("category"), object))
    if X.duplicated().any():
        merged_groups = group_copies(X, table.y, table.groups)
    sketched = {label for sketch in model.row_sketches for label in sketch.columns}
    if others := [name for name in header if name in sketched and name not in X]:
        mark = decimal or find_decimal_mark(cases.records, others, markers, raw_sheet.separator)
        for name in others:
            X[name] = convert_leniently(Column(cases.records, name, markers), mark)
    return ValidationInput(cases, table, X, merged_groups)
