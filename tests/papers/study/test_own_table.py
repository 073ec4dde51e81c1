"""Validation of notebook parameters, and a user's table in place of a built-in dataset."""

import re
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from fsrepro.datasets import is_registered, load
from fsrepro.papers.study import ParameterError, Study, rules

PARAMETERS = (
    'dataset = "heart"\ntarget = None\nread_options = {}\nseeds = 2\nq0 = [0.4]\nout = None'
)


@pytest.fixture
def clinic(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 3)).round(3), columns=["a", "b", "c"])
    table["ward"] = rng.choice(["west", "east", "north"], 60)
    table.loc[3, "a"] = table.loc[4, "ward"] = None
    table["ill"] = np.repeat(["no", "yes"], 30)
    table.to_csv(tmp_path / "my, clinic.csv", index=False)
    return table, str(tmp_path / "my, clinic.csv")


def run_parameter_cells(**changes):
    """Run the parameter cell, papermill's injected cell and the validation; return the globals."""
    injected = "# Parameters\n" + "".join(f"{name} = {v!r}\n" for name, v in changes.items())
    namespace = {"In": ["", PARAMETERS, injected]}
    exec(f"{PARAMETERS}\n{injected}", namespace)
    Study.from_parameters(
        namespace, "dataset", "seeds", q0=rules.list_of(rules.require_number(0, 1))
    )
    return namespace


@pytest.mark.parametrize("value", ["[0.5, 1]", "0.5,1", (0.5, 1, 1)])
def test_list_parameter_accepts_string_and_tuple(value):
    assert run_parameter_cells(q0=value)["q0"] == [0.5, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"q0": "[0.4, 2]"}, "q0 takes a list, each entry a number from 0 to 1, not"),
        ({"q0": []}, "at least one value"),
        ({"seeds": 2.5}, "seeds takes a whole number"),
        ({"sedes": 3}, "Did you mean '?seeds"),
        ({"datasets": "wdbc"}, "Did you mean '?dataset"),
        ({"dataset": "haert"}, "Did you mean '?heart"),
        ({"dataset": "absent.csv"}, "There is no file absent.csv"),
    ],
)
def test_invalid_parameter_raises_one_line_error(changes, message):
    with pytest.raises(ParameterError, match=message) as caught:
        run_parameter_cells(**changes)
    assert "\n" not in "\n".join(caught.value._render_traceback_())


def test_renamed_parameter_does_not_keep_stale_value():
    namespace = run_parameter_cells()
    namespace["In"].append(PARAMETERS.replace("seeds", "seed"))
    exec(namespace["In"][-1], namespace)
    with pytest.raises(ParameterError, match="Unknown parameter 'seed'. Did you mean 'seeds'"):
        Study.from_parameters(namespace, "dataset", "seeds", q0=list)


def test_user_table_encodes_text_and_keeps_missing_values(clinic):
    table, path = clinic
    data = load(run_parameter_cells(dataset=path, target="ill")["dataset"])
    assert is_registered(data.name) and not is_registered("heart")
    expected = table.drop(columns="ill")
    expected["ward"] = table["ward"].map({"east": 0, "north": 1, "west": 2})
    np.testing.assert_array_equal(data.X, expected.astype(float))
    assert data.y.tolist() == table["ill"].tolist()


def test_dataset_name_changes_with_content(clinic):
    table, path = clinic
    before = run_parameter_cells(dataset=path, target="ill")["dataset"]
    assert run_parameter_cells(dataset=path, target="ill")["dataset"] == before
    table.assign(b=-table["b"]).to_csv(path, index=False)
    assert run_parameter_cells(dataset=path, target="ill")["dataset"] != before


def test_grouped_table_keeps_one_row_per_group(clinic):
    table, path = clinic
    table.assign(patient=np.arange(60) // 2).to_csv(path, index=False)
    name = run_parameter_cells(dataset=path, target="ill", read_options='{"groups": "patient"}')[
        "dataset"
    ]
    rows = [table["c"].tolist().index(value) for value in load(name).X["c"]]
    assert [row // 2 for row in rows] == list(range(30))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "parameter target"),
        ({"target": "b"}, "distinct values|classes"),
        ({"target": "ill", "read_options": {"dorp": "a"}}, "Did you mean '?drop"),
    ],
)
def test_unsupported_table_raises_parameter_error(clinic, changes, message):
    with pytest.raises(ParameterError, match=message):
        run_parameter_cells(dataset=clinic[1], **changes)


def test_table_error_recommends_read_options(clinic):
    table, path = clinic
    table.assign(ill=table["ill"].mask(table.index == 5)).to_csv(path, index=False)
    with pytest.raises(ParameterError, match=re.escape('read_options={"drop_unlabelled": True}')):
        run_parameter_cells(dataset=path, target="ill")


def test_second_study_reuses_cached_runs(toy):
    for expected in (["heart 0 5"], []):
        Study().run(toy.runs, "heart", 1)
        assert toy.pop_calls() == expected


def test_papermill_passes_lists_and_user_table_to_workers(clinic, tmp_path):
    source = (
        "from fsrepro.papers.overview import dataset_facts\n"
        "from fsrepro.papers.study import Study, rules\n"
        "study = Study.from_parameters(globals(), q0=rules.list_of(rules.require_number(0, 1)))\n"
        "print(q0, study.run(dataset_facts, dataset, seeds)['rows'].tolist())"
    )
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), new_code_cell(source)]
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), tmp_path / "a.ipynb")

    def run_papermill(*options):
        command = [sys.executable, "-m", "papermill", "a.ipynb", "b.ipynb", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    completed = run_papermill(
        "-p", "q0", "[0.5, 1]", "-p", "dataset", clinic[1], "-p", "target", "ill"
    )
    assert completed.returncode == 0, completed.stderr
    assert "[0.5, 1] [60, 60]" in (tmp_path / "b.ipynb").read_text()
    failed = run_papermill("-p", "sedes", "3")
    assert failed.returncode == 1
    assert "Did you mean" in failed.stderr.strip().splitlines()[-1]
