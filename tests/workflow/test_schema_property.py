"""For random tables, training on one format and predicting from another matches the estimator."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
lazy import pyreadstat

from fsrepro import SubsetClassifier, SubsetRegressor, load_model, save_model
from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro.workflow import SelectionConfig, predict_file, run_selection

ROW_COUNT = 72
LEVEL_SETS = [
    ["never smoked", "former", "current"],
    ["Zürich", "Genève, GE", "Köln; Süd"],
    ["AA", "Aa", "aa"],
    ["+", "-", "None"],
    ["042", "0042", "414"],
    ["1", "2", "3a"],
    ["<40", "40-60", ">60"],
]
NUMBER_KINDS = ["decimal", "ambiguous", "integer", "unit", "percent", "bound", "duration", "dose"]
KINDS = [*NUMBER_KINDS, "boolean", "text", "labelled"]
FORMATS = ["frame", "text frame", "csv", "semicolon", "quoted comma", "utf-16", "xlsx", "parquet"]
FORMATS += ["dta", "sav"] if find_spec("pyreadstat") else []


def draw_column(kind, rng):
    """Return the true values, the cells that a table stores, and any value labels in code order."""
    codes, labels = rng.permutation(ROW_COUNT) % 3, None
    values = cells = pd.Series(rng.uniform(1, 9, ROW_COUNT).round(3 if kind == "ambiguous" else 2))
    if kind == "integer":
        values = cells = (values * 10 ** rng.integers(0, 5)).round()
    elif kind in ("unit", "percent"):
        cells = values.map(("{}%" if kind == "percent" else "{} mg/dL").format)
    elif kind == "bound":
        values = values.clip(lower=2)
        cells = values.map(lambda value: "<2" if value == 2 else str(value))
    elif kind == "duration":
        values = (2 * values).round() / 2
        cells = values.map(lambda hours: f"{int(hours)}:{int(hours % 1 * 60):02}:00")
    elif kind == "boolean":
        values = cells = pd.Series(codes == 0)
    elif kind == "dose":
        labels = ["2", "1", "20"]
        values = cells = pd.Series(np.array(labels, float)[codes])
    elif kind in ("text", "labelled"):
        levels = LEVEL_SETS[rng.integers(len(LEVEL_SETS))]
        cells, labels = pd.Series(np.array(levels)[codes]), levels if kind == "labelled" else None
        values = cells.astype("category")
    is_present = rng.random(ROW_COUNT) > (0 if kind == "boolean" else rng.choice([0, 0.1]))
    return values.where(is_present), cells.where(is_present), labels


def write_table(table, labels, file_format, path):
    """Return the path of `table` in `file_format`, or a DataFrame."""
    if file_format == "frame":
        return table
    if file_format == "text frame":
        return table.map(str, na_action="ignore")
    if file_format in ("semicolon", "quoted comma"):
        table = table.map(lambda cell: str(cell).replace(".", ","), na_action="ignore")
    if file_format == "xlsx":
        with path.open("wb") as file:
            table.to_excel(file, index=False)
    elif file_format == "parquet":
        cells = table.astype(object).where(table.notna(), None)
        pl.DataFrame(cells.to_dict("list")).write_parquet(path)
    elif file_format in ("dta", "sav"):
        table = table.astype(dict.fromkeys(table.select_dtypes(bool), int))
        for name, names in labels.items():
            codes = {name: code for code, name in enumerate(names, 1)}
            text = table[name].map(lambda cell: str(cell).removesuffix(".0"))
            table[name] = text.map(codes).astype(float)
        table = table.fillna(dict.fromkeys(table.select_dtypes(exclude="number"), ""))
        value_labels = {name: dict(enumerate(names, 1)) for name, names in labels.items()}
        write = pyreadstat.write_dta if file_format == "dta" else pyreadstat.write_sav
        write(table, path, variable_value_labels=value_labels)
    else:
        separator = {"semicolon": ";", "utf-16": "\t"}.get(file_format, ",")
        encoding = "utf-16" if file_format == "utf-16" else "utf-8"
        table.to_csv(path, index=False, sep=separator, encoding=encoding, na_rep="NA")
    return path


def train_model(source, names, is_regression, path):
    """Save a model of all columns, and return its estimator."""
    if isinstance(source, pd.DataFrame):
        estimator = (SubsetRegressor if is_regression else SubsetClassifier)(keep=names)
        y = source["y"].astype(float if is_regression else str)
        save_model(estimator.fit(source[names], y), path)
        return estimator
    options = {"groups": False, "time": False, "yardsticks": False, "folds": 2}
    result = run_selection(SelectionConfig(table=source, target="y", keep=names, **options))
    save_model(result.model, path)
    return result.assessment.selector


@pytest.mark.parametrize(("seed", "training_format"), list(enumerate(FORMATS)))
def test_predictions_match_estimator_across_formats(seed, training_format, tmp_path):
    rng = np.random.default_rng(seed)
    columns = {
        kind: draw_column(kind, rng) for kind in rng.choice(KINDS, 8, replace=False).tolist()
    }
    names = list(columns)
    truth, table = (pd.DataFrame({n: c[i] for n, c in columns.items()}) for i in (0, 1))
    labels = {name: column[2] for name, column in columns.items() if column[2]}
    ranks = truth.apply(lambda values: values.cat.codes if values.dtype == "category" else values)
    latent = ranks.astype(float).rank(pct=True).sum(axis="columns") + rng.normal(0, 0.1, ROW_COUNT)
    is_regression = seed % 2 == 0
    table["y"] = (
        latent.round(4) if is_regression else np.where(latent > latent.median(), "yes", "no")
    )

    source = write_table(table, labels, training_format, tmp_path / "train")
    estimator = train_model(source, names, is_regression, tmp_path / "m.json")
    model = load_model(tmp_path / "m.json")
    # The terms are evaluated on the true values, so that the schema plays no part.
    terms = estimator.model_.terms
    assert {term.column for term in terms if term.kind == "curve"} >= {*names} & {*NUMBER_KINDS}
    linear = estimator.model_.intercept[0] + sum(term.evaluate(truth)[0] for term in terms)
    expected = linear if is_regression else 1 / (1 + np.exp(-linear))
    assert np.ptp(expected) > 0.3

    refusal_count = 0
    for file_format in FORMATS:
        for rows in (np.arange(ROW_COUNT), rng.choice(ROW_COUNT, rng.integers(1, 4))):
            source = write_table(table.iloc[rows], labels, file_format, tmp_path / "new")
            try:
                if isinstance(source, pd.DataFrame):
                    actual = model.predictions(source)
                else:
                    actual = predict_file(model, source).predictions
            except DiagnosticError as error:
                assert error.diagnostic.columns[0] in names and len(rows) < ROW_COUNT, file_format
                refusal_count += 1
                continue
            actual = actual["prediction" if is_regression else "probability"]
            np.testing.assert_allclose(actual, expected[rows], 0, 1e-9, err_msg=file_format)
    assert refusal_count <= 2
