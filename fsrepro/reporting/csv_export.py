"""CSV export of predictions, protected against formula injection."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fsrepro._utils.files import write_output_file
from fsrepro._utils.spreadsheet import escape_formula
from fsrepro.reporting.outputs import PREDICTIONS
lazy from fsrepro.workflow import PredictionResult, SelectionResult, ValidationResult

_ROW_CAUTIONS = {
    "missing": "is missing",
    "outside": "is outside the training range",
    "unseen": "has a level unseen in training",
}


def format_prediction_csv(result: PredictionResult) -> str:
    """Format each row's identifiers, line, prediction and cautions as CSV.

    Parameters
    ----------
    result : PredictionResult

    Returns
    -------
    str
    """
    return _format_csv(result.ids, result.predictions, result.out_of_domain)


def write_prediction_csv(result: PredictionResult, path: str | PathLike[str]) -> None:
    """Write the output of `format_prediction_csv` to a file.

    Parameters
    ----------
    result : PredictionResult
    path : path

    Raises
    ------
    ValueError
        If `path` exists and is not an unedited table of predictions that fsrepro wrote.
    """
    write_output_file(Path(path), format_prediction_csv(result).encode(), PREDICTIONS)


def write_selection_csv(result: SelectionResult, path: str | PathLike[str]) -> None:
    """Write each row's identifiers, line, fold, observed value and held-out prediction.

    Parameters
    ----------
    result : SelectionResult
    path : path

    Raises
    ------
    ValueError
        If `path` exists and is not an unedited table of predictions that fsrepro wrote.
    """
    text = _format_csv(result.table.format_ids(), result.assessment.predictions, pd.DataFrame())
    write_output_file(Path(path), text.encode(), PREDICTIONS)


def write_validation_csv(result: ValidationResult, path: str | PathLike[str]) -> None:
    """Write each row's identifiers, line, observed value, prediction and cautions.

    Parameters
    ----------
    result : ValidationResult
    path : path

    Raises
    ------
    ValueError
        If `path` exists and is not an unedited table of predictions that fsrepro wrote.
    """
    text = _format_csv(result.ids, result.validation.predictions, result.validation.out_of_domain)
    write_output_file(Path(path), text.encode(), PREDICTIONS)


def _format_csv(ids: pd.DataFrame, predictions: pd.DataFrame, out_of_domain: pd.DataFrame) -> str:
    output = predictions.assign(caution=_format_row_cautions(out_of_domain, len(predictions)))
    output.insert(0, "line", output.index)
    ids = ids.loc[output.index].rename(columns=lambda n: f"{n} (input)" if n in output else n)
    table = pd.concat([ids, output], axis="columns")
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map({v: escape_formula(v) for v in table[name].unique()})
    return table.rename(columns=escape_formula).to_csv(index=False, lineterminator="\n")


def _format_row_cautions(out_of_domain: pd.DataFrame, n_rows: int) -> np.ndarray:
    """Return, for each row, its out-of-domain cells as a semicolon-separated string."""
    cautions = np.full(n_rows, "", object)
    for (column, kind), flags in out_of_domain.items():
        mask = flags.to_numpy()
        separators = np.where(cautions[mask] == "", "", "; ").astype(object)
        cautions[mask] += separators + f"{column} {_ROW_CAUTIONS[kind]}"
    return cautions
