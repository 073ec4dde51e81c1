"""Apply a saved model to the rows of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.assessment.population import flag_out_of_domain
from fsrepro.workflow.model_file import load_model
from fsrepro.workflow.prediction_input import build_prediction_input, read_model_sheet
from fsrepro.workflow.saved_model import SavedModel


@dataclass(frozen=True, eq=False, repr=False)
class PredictionResult:
    """The return value of `predict_file`. Its frames have one row for each row of the file.

    Attributes
    ----------
    predictions : DataFrame
        The `prediction` and any probabilities, indexed by line.
    ids : DataFrame
        The identifier columns, as they are written in the file.
    out_of_domain : DataFrame
        Boolean columns labelled (column, kind), where kind is "missing", "outside" or "unseen".
    notes : list of Diagnostic
        The decisions that were made while reading the file.
    model : SavedModel
    """

    predictions: pd.DataFrame
    ids: pd.DataFrame
    out_of_domain: pd.DataFrame
    notes: list[Diagnostic]
    model: SavedModel


def predict_file(
    model: SavedModel | str | PathLike[str],
    table: str | PathLike[str],
    *,
    ids: Sequence[str] = (),
    missing: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> PredictionResult:
    """Predict each row of a file, as ``fsrepro predict`` does.

    Parameters
    ----------
    model : SavedModel or path
    table : path
        A file that has the model's columns.
    ids : sequence of str, default=()
        Columns to copy to the result, besides those that are recognised as identifiers.
    missing, sheet, decimal, encoding : optional
        As in `fsrepro.tables.read_study`.

    Returns
    -------
    PredictionResult

    Raises
    ------
    ValueError
        If the model file is invalid, or a column is absent or cannot be read under its schema.
    OSError
        If a file cannot be read.
    """
    model = model if isinstance(model, SavedModel) else load_model(model)
    raw_sheet = read_model_sheet(Path(table), model, sheet, encoding, {})
    rows = build_prediction_input(raw_sheet, Path(table).name, model, ids, missing, decimal)
    out_of_domain = flag_out_of_domain(model.additive, model.population, rows.X)
    return PredictionResult(model.predictions(rows.X), rows.ids, out_of_domain, rows.notes, model)
