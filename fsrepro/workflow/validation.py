"""External validation of a saved model on the rows of a file."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.assessment.external import Validation
from fsrepro.tables import Table
from fsrepro.tables.messages import redact_cells
from fsrepro.workflow.model_file import load_model
from fsrepro.workflow.saved_model import SavedModel
from fsrepro.workflow.validation_input import read_validation_input


@dataclass(frozen=True, eq=False, repr=False)
class ValidationResult:
    """The return value of `validate_file`.

    Attributes
    ----------
    validation : Validation
        The measures, predictions, population comparison and cautions.
    table : Table
        The rows that have a target.
    ids : DataFrame
        The identifier columns, as they are written in the file.
    n_merged : int
        The number of rows or groups that were merged with another because of a duplicate row.
    notes : list of Diagnostic
        The decisions that were made while reading the file. One may occur twice.
    model : SavedModel
    model_name, table_name : str
        The file names. `model_name` is "the model" if it was already loaded.
    """

    validation: Validation
    table: Table
    ids: pd.DataFrame
    n_merged: int
    notes: list[Diagnostic]
    model: SavedModel
    model_name: str
    table_name: str


def validate_file(
    model: SavedModel | str | PathLike[str], table: str | PathLike[str], **read_options: Any
) -> ValidationResult:
    """Score a model on a file that was not used to develop it, as ``fsrepro validate`` does.

    Parameters
    ----------
    model : SavedModel or path
    table : path
        A file that has the model's columns and the target.
    **read_options : dict
        `target`, `groups`, `group_alike`, `drop_unlabelled`, `missing`, `sheet`, `decimal` and
        `encoding`, as in `fsrepro.tables.read_study`. The target and groups default to those of
        training.

    Returns
    -------
    ValidationResult

    Raises
    ------
    ValueError
        If the model file is invalid, the columns or classes do not match the model's, or the file
        contains training rows.
    OSError
        If a file cannot be read.
    """
    model_name = "the model"
    if not isinstance(model, SavedModel):
        model_name, model = Path(model).name, load_model(model)
    external = read_validation_input(Path(table), model, **read_options)
    y = external.table.y
    n_before, n_after = (
        len(y) if groups is None else len(pd.unique(groups))
        for groups in (external.table.groups, external.groups)
    )
    public_columns = {*external.cases.source_names, y.name}
    return ValidationResult(
        validation=model.validate(external.X, y, external.groups),
        table=external.table,
        ids=external.cases.ids,
        n_merged=n_before - n_after,
        notes=redact_cells([*external.cases.notes, *external.table.notes], public_columns),
        model=model,
        model_name=model_name,
        table_name=Path(table).name,
    )
