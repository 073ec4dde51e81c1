"""Read and write model files. They are human-readable JSON, and loading one runs no code."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import fastjsonschema
import numpy as np

from fsrepro._utils.files import MODEL_FILE, MODEL_SIGNATURE, write_output_file
from fsrepro._utils.version import __version__
from fsrepro.additive import AdditiveModel
from fsrepro.additive.terms import TERM_TYPES
from fsrepro.objectives import Family, infer_family
from fsrepro.objectives.families import BINOMIAL, GAUSSIAN, MULTINOMIAL
from fsrepro.tables.messages import build_error
from fsrepro.tables.schema import Schema
from fsrepro.workflow import format_1
from fsrepro.workflow.row_sketch import RowSketch
from fsrepro.workflow.saved_model import ReadOptions, SavedModel

FORMAT, FORMAT_VERSION = "fsrepro model", 2
# Each family that a file can store, by its `family` and `link`.
FAMILIES: dict[tuple[str, str], Family] = {
    ("gaussian", "identity"): GAUSSIAN,
    ("binomial", "logit"): BINOMIAL,
    ("multinomial", "softmax"): MULTINOMIAL,
}
MAX_FILE_BYTES = 50_000_000  # bounds the read of an unrelated file; far above any model's size
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+\d.e,\s]+\]")  # no JSON string holds a line break
Document = dict[str, Any]


def save_model(
    model: Any, path: str | PathLike[str], X: Any = None, y: Any = None, *, positive: Any = None
) -> None:
    """Write a fitted `SubsetClassifier` or `SubsetRegressor`, or a loaded model, as JSON.

    Parameters
    ----------
    model : estimator or SavedModel
    path : path
        An existing file is replaced only if it is an unedited model file. One of format 1 has no
        digest to show that, so it is first copied to ``path`` + ".bak".
    X, y : optional
        The training rows. The file then includes their summary, for comparison in validation, and
        a sketch with which validation detects them.
    positive : label, optional
        The positive class of a binary target. By default, the label such as 1, True or "yes".

    Raises
    ------
    TypeError
        If ``model`` is not a fitted additive estimator or a `SavedModel`.
    ValueError
        If the arguments conflict, the format cannot represent the model, a selected column is an
        identifier or free text, or ``path`` is an existing file that is not replaceable.
    """
    if isinstance(model, SavedModel):
        if not (X is None and y is None and positive is None):
            raise ValueError("X, y and positive must be None when model is a SavedModel.")
    else:
        model = SavedModel.from_estimator(model, X, y, positive)
        columns = model.additive.schema.columns if model.additive.schema else {}
        if identifiers := [label for label, column in columns.items() if column.is_identifier]:
            raise build_error("identifier_in_model", *identifiers)
    if (family := model.additive.family) != infer_family(model.classes_):
        raise ValueError(f"Model file format {FORMAT_VERSION} cannot store the family {family!r}.")
    try:
        text = json.dumps(_build_document(model), indent=1, ensure_ascii=False, allow_nan=False)
        _parse_document(json.loads(text))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The model cannot be saved: {error}. Column labels must be strings or integers, "
            "and class labels must be strings, numbers or booleans."
        ) from None
    text = _LIST_OF_NUMBERS.sub(lambda match: json.dumps(json.loads(match[0])), text)
    write_output_file(Path(path), text.removesuffix("\n}").encode(), MODEL_FILE)


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Read a file that `save_model` or ``fsrepro select --save`` wrote.

    Parameters
    ----------
    path : path

    Returns
    -------
    SavedModel

    Raises
    ------
    ValueError
        If the file is not a model file, is corrupt, or has a newer format version.
    """
    with Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES)
    wrong_format_message = (
        f"{path} is not an fsrepro model. Create one with `fsrepro select --save`."
    )
    try:
        document = json.loads(data, parse_constant=_parse_finite, parse_float=_parse_finite)
    except (ValueError, RecursionError) as error:
        if not re.match(MODEL_SIGNATURE, data):
            raise ValueError(wrong_format_message) from None
        raise ValueError(f"The model file {path} is truncated or corrupt: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(wrong_format_message)
    if isinstance(version := document.get("format_version"), int) and version > FORMAT_VERSION:
        raise ValueError(
            f"The model file {path} has format version {version}, and this fsrepro reads up to "
            f"version {FORMAT_VERSION}. Upgrade fsrepro."
        )
    try:
        return _parse_document(format_1.upgrade_document(document) if version == 1 else document)
    except (ValueError, OverflowError) as error:
        message = f"The model file {path} is invalid: {error}."
        if getattr(error, "rule", None) in ("additionalProperties", "enum"):
            message += " If a later release wrote it, upgrade fsrepro."
        raise ValueError(message) from None


def _parse_finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _build_document(model: SavedModel) -> Document:
    schema = model.additive.schema
    family, link = next(key for key, value in FAMILIES.items() if value == model.additive.family)
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "target": model.target,
        "classes": None if model.classes_ is None else list(map(_to_builtin, model.classes_)),
        "positive": _to_builtin(model.positive),
        "cutoffs": None if model.cutoffs is None else model.cutoffs.tolist(),
        "held_out": model.held_out,
        "family": family,
        "link": link,
        "intercept": model.additive.intercept.tolist(),
        "terms": [
            {"type": term.kind} | {key: _to_builtin(v) for key, v in term.to_dict().items()}
            for term in model.additive.terms
        ],
        "schema": schema and schema.to_list(),
        "reading": asdict(model.read_options),
        "population": model.population,
        "steps": model.steps,
        "row_sketches": [sketch.to_dict() for sketch in model.row_sketches],
    }


def _to_builtin(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@cache
def _compile_schema() -> Callable[[Document], object]:
    # jsonschema would take a second to import wherever Jupyter is installed.
    schema = files("fsrepro.workflow").joinpath("model.schema.json").read_bytes()
    return fastjsonschema.compile(json.loads(schema))


def _parse_document(document: Document) -> SavedModel:
    _compile_schema()(document)  # raises a ValueError
    classes, cutoffs, population = (document[k] for k in ("classes", "cutoffs", "population"))
    n_classes, positive = len(classes or ()), document["positive"]
    n_outputs = n_classes if n_classes > 2 else 1
    terms = [TERM_TYPES[entry["type"]].from_dict(entry, n_outputs) for entry in document["terms"]]
    labels = classes and np.array(classes, object if isinstance(classes[0], str) else None)
    intercept = np.array(document["intercept"], float)
    family = infer_family(labels)
    schema = None if document["schema"] is None else Schema.from_list(document["schema"])
    additive = AdditiveModel(terms, intercept, labels, family, schema)
    n_columns, allowed_positives = len(additive.columns), classes if n_classes == 2 else [None]
    label_kinds = {isinstance(label, str) for label in classes or ()}
    rules = {
        f"intercept must have length {n_outputs}": len(intercept) == n_outputs,
        f"cutoffs must have length {n_classes}": len(cutoffs or ()) == n_classes,
        f"family and link must suit {n_classes} classes": family
        == FAMILIES.get((document["family"], document["link"])),
        "schema must give the type of each term's columns": schema is None
        or all(
            label in schema.columns and schema.columns[label].is_categorical == (levels is not None)
            for label, levels in additive.column_levels.items()
        ),
        "classes must not mix strings and numbers": len(label_kinds) < 2,
        f"positive must be in {allowed_positives}": positive in allowed_positives,
        "terms must have distinct columns": len({term.columns for term in terms}) == len(terms),
        f"population.columns must have length {n_columns}": not population
        or len(population["columns"]) == n_columns,
    }
    if violations := [rule for rule, is_satisfied in rules.items() if not is_satisfied]:
        raise ValueError(violations[0])
    return SavedModel(
        additive,
        document["target"],
        positive,
        np.array(cutoffs, float) if cutoffs else None,
        ReadOptions(**document["reading"]),
        population,
        document["steps"],
        document["held_out"],
        list(map(RowSketch.from_dict, document["row_sketches"])),
    )
