"""Parameters mean what the user typed, or the checking cell refuses them by name."""

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook
from papermill.cli import _resolve_type
from papermill.translators import PythonTranslator

from fsrepro.cli import main
from fsrepro.papers.study import ParameterError
from fsrepro.papers.study.parameters import parse_value
from fsrepro.papers.study.store import get_project_root

NOTEBOOK_DIRECTORY = get_project_root() / "notebooks"
OWN_TABLE = {"dataset": "stays.csv", "target": "stay"}


@pytest.fixture
def check_parameters(tmp_path, monkeypatch):
    """A function that runs a notebook's first two cells, with parameters injected by papermill."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)).round(3))
    table.columns = ["dose", "1.1", "1.10", "stay"]
    table.loc[:2, "dose"] = [-999, -1, -999]
    table.to_csv(tmp_path / "stays.csv", index=False)
    table.drop(columns="stay").to_csv(tmp_path / "unlabelled.csv", index=False)
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    monkeypatch.chdir(tmp_path)

    def check_parameters(number, **parameters):
        notebook = nbformat.read(next(NOTEBOOK_DIRECTORY.glob(f"{number}_*")), as_version=4)
        defaults, check, *_ = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        cells = [defaults, PythonTranslator.codify(parameters), check]
        exec("\n".join(cells), namespace := {"In": cells})
        return namespace

    return check_parameters


@pytest.mark.parametrize(
    "read_options",
    [
        '{"missing": ("-999", "-1")}',
        '{"missing": [-999, -1], "drop_unlabelled": false}',
        {"missing": ("-999", "-1")},
        {"missing": {-999, -1}},
        yaml.safe_load("missing: [-999, -1]"),
        yaml.safe_load("missing: (-999, -1)"),
        parse_value("read_options", '{"missing": ("-999", "-1")}', {}),
    ],
    ids=repr,
)
def test_read_options_keep_both_missing_markers(check_parameters, read_options):
    table = check_parameters("12", **OWN_TABLE, read_options=read_options)["table"]
    assert table.X["dose"].isna().sum() == 3


@pytest.mark.parametrize(
    ("number", "parameters", "name"),
    [
        ("12", OWN_TABLE | {"external": "absent.csv"}, "external"),
        ("12", OWN_TABLE | {"external": "."}, "external"),
        ("12", OWN_TABLE | {"external": "unlabelled.csv"}, "external"),
        ("12", OWN_TABLE | {"external": "stays.csv"}, "external"),
        ("12", OWN_TABLE | {"model_file": "stays.csv"}, "model_file"),
        ("12", OWN_TABLE | {"model_file": "notes.json"}, "model_file"),
        ("12", OWN_TABLE | {"model_file": "stays.csv/model.json"}, "model_file"),
        ("12", OWN_TABLE | {"scoring": "accuracy"}, "scoring"),
        ("12", OWN_TABLE | {"prices": "absent.csv"}, "prices"),
        ("12", OWN_TABLE | {"target": _resolve_type("1.10")}, "target"),
        ("12", OWN_TABLE | {"read_options": {"drop_unlabelled": "false"}}, "read_options"),
        ("12", OWN_TABLE | {"read_options": yaml.safe_load("drop: [1.10]")}, "read_options"),
        ("12", OWN_TABLE | {"read_options": yaml.safe_load("missing: [no]")}, "read_options"),
        ("12", {"dataset": "absent.csv", "target": "stay"}, "dataset"),
        ("12", OWN_TABLE | {"target": "absent"}, "target"),
        ("12", OWN_TABLE | {"read_options": {"drop": "absent"}}, "read_options"),
        ("12", {"target": "age"}, "target"),
        ("12", {"budgets": "1,000"}, "budgets"),
        ("12", {"budgets": {5: 1}}, "budgets"),
        ("12", {"out": "stays.csv"}, "out"),
        ("12", {"out": _resolve_type("01")}, "out"),
        ("06", {"landscape_sets": "haert"}, "landscape_sets"),
        ("06", {"read_options": {"drop": "age"}}, "read_options"),
        ("11", {"benchmark_data": "absent"}, "benchmark_data"),
    ],
)
def test_checking_cell_refuses_parameter_by_name(check_parameters, number, parameters, name):
    with pytest.raises(ParameterError, match=rf"(parameter|of) {name}\b") as error:
        check_parameters(number, **parameters)
    assert "--" not in str(error.value)


def test_reproduce_passes_name_that_looks_like_number_as_typed(tmp_path, monkeypatch):
    cells = [
        new_code_cell(
            "target = None\ndataset = None\nout = None", metadata={"tags": ["parameters"]}
        ),
        new_code_cell(
            "from fsrepro.papers.study import Study\n"
            "Study.from_parameters(globals(), passthrough_pattern='.+')\n"
            "assert (target, dataset) == ('1.10', 'true')"
        ),
    ]
    nbformat.write(new_notebook(cells=cells), path := tmp_path / "names.ipynb")
    parameters = ["-p", "target", "1.10", "-p", "dataset", "true"]
    assert main(["reproduce", str(path), "--out", str(tmp_path / "out"), *parameters]) == 0


def convert_tuples(value):
    if isinstance(value, dict):
        return {key: convert_tuples(item) for key, item in value.items()}
    return list(map(convert_tuples, value)) if isinstance(value, list | tuple) else value


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(max_size=5),
        lambda items: st.lists(items, max_size=3).map(tuple) | st.dictionaries(st.text(), items),
        max_leaves=6,
    )
)
def test_parse_value_round_trips_nested_literal_through_papermill(value):
    parsed = parse_value("options", repr({"entry": value}), {})
    exec(PythonTranslator.codify({"options": parsed}), namespace := {})
    assert namespace["options"] == {"entry": convert_tuples(value)}


def test_parse_value_keeps_list_items_as_typed():
    assert parse_value("names", "[1.10, 1e3, heart, 'a,b']", ["a"]) == [
        "1.10",
        "1e3",
        "heart",
        "a,b",
    ]
