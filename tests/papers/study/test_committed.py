"""Checks of the committed notebooks and results that nbval does not cover."""

import ast
import json
import random
import re
from pkgutil import resolve_name

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from fsrepro.datasets import DatasetUnavailable
from fsrepro.papers.study import experiment
from fsrepro.papers.study.experiments import expand_grid
from fsrepro.papers.study.parameters import read_defaults, read_quick_values
from fsrepro.papers.study.store import ResultStore, get_project_root

STORED = ResultStore(get_project_root())
NOTEBOOKS = sorted((get_project_root() / "notebooks").glob("*.ipynb"))
# Runs recomputed per experiment. A heuristic limit on the test time.
SAMPLE_SIZE = 2

MACHINE_PATH = re.compile(r"(?<![\w.:/<])/(home|Users|tmp|work|root|opt|var|usr|mnt)/|\b[A-Z]:\\\\")
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
EXEMPT_TEXT = re.compile(
    r"\$\$.*?\$\$|\$[^$]*\$|```.*?```|`[^`]*`|<cite>.*?</cite>|https?://[^\s)]+|\]\([^)]*\)"
    r"|(?:[Ss]ections?|§|CC BY|Python)\s*\d+(?:\.\d+)+|95%\s+(?:confidence|interval|band)",
    re.DOTALL,
)
NUMBER = re.compile(r"\d+\.\d+%?|\d+\s?(?:%|per ?cent\b)")

parametrize_notebooks = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def find_hardcoded_numbers(notebook):
    """Find decimals and percentages in Markdown cells and in the literal text of `study.say`."""
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(func=ast.Attribute(attr="say"), args=[text]):
                parts = text.values if isinstance(text, ast.JoinedStr) else [text]
                prose.append(
                    "".join(p.value if isinstance(p, ast.Constant) else "x" for p in parts)
                )
    return [number for text in prose for number in NUMBER.findall(EXEMPT_TEXT.sub(" ", text))]


def get_displayed_outputs(notebook, kind):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return {o.metadata[kind]: o.data for o in outputs if kind in o.get("metadata", {})}


def find_modified_tables(notebook, directory):
    """Find saved tables that differ from the notebook's outputs, which nbval verifies."""
    return [
        name
        for name, data in get_displayed_outputs(notebook, "table").items()
        if (directory / f"{name}.csv").read_text(encoding="utf-8") != data["text/plain"]
    ]


def is_close(stored, recomputed, tolerance):
    if isinstance(stored, list) and isinstance(recomputed, list):
        return len(stored) == len(recomputed) and all(
            is_close(a, b, tolerance) for a, b in zip(stored, recomputed, strict=True)
        )
    if isinstance(stored, int | float) and isinstance(recomputed, int | float):
        return np.isclose(stored, recomputed, rtol=1e-9, atol=tolerance, equal_nan=True)
    return stored == recomputed


def find_mismatches(definition, stored, recomputed):
    tolerances = dict(definition.chaotic) | dict.fromkeys(definition.timings)
    return [
        (column, old.get(column), new.get(column))
        for old, new in zip(stored, recomputed, strict=True)
        for column in sorted(old.keys() | new.keys())
        if (tolerance := tolerances.get(column, 1e-12)) is not None
        and not is_close(old.get(column), new.get(column), tolerance)
    ]


@parametrize_notebooks
def test_notebook_is_executed_with_defaults_and_has_no_run_specific_output(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    tags = [tag for cell in code for tag in cell.metadata.get("tags", [])]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert tags.count("parameters") == 1
    assert "injected-parameters" not in tags
    assert read_quick_values(notebook).keys() <= read_defaults(notebook).keys()
    assert notebook.metadata.kernelspec.name == "python3"
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error"
        output.get("data", {}).pop("image/png", None)
    text = nbformat.writes(notebook)
    assert not TIMESTAMP.search(text)
    assert not MACHINE_PATH.search(text)
    assert not re.search(r"(?i)nbval[-_](skip|ignore)", text)


@parametrize_notebooks
def test_notebook_prose_has_no_hardcoded_results(path):
    assert find_hardcoded_numbers(nbformat.read(path, as_version=4)) == []


@parametrize_notebooks
def test_notebook_saved_files_match_displayed_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    assert find_modified_tables(notebook, STORED.directory) == []
    files = [f"figures/{name}.png" for name in get_displayed_outputs(notebook, "figure")]
    files += [f"results/{name}.csv" for name in get_displayed_outputs(notebook, "table")]
    assert sorted(files) == STORED.manifest["notebooks"][path.name]["files"]
    assert all((get_project_root() / file).is_file() for file in files)


def test_manifest_assigns_each_table_to_one_notebook():
    entries = STORED.manifest["notebooks"]
    assert sorted(entries) == [path.name for path in NOTEBOOKS]
    tables = [file for entry in entries.values() for file in entry["files"] if ".csv" in file]
    assert sorted(tables) == sorted(f"results/{p.name}" for p in STORED.directory.glob("*.csv"))


@pytest.mark.parametrize("name", STORED.manifest["experiments"])
def test_stored_runs_equal_requested_runs(name):
    entries = STORED.manifest["notebooks"].values()
    requests = [r for entry in entries for r in entry["requests"] if r["experiment"] == name]
    assert not any(request["stored"] for request in requests)
    assert STORED.read_runs(name).keys() == {
        key for r in requests for key in expand_grid(r["grid"])
    }


@pytest.mark.parametrize("name", STORED.manifest["experiments"])
def test_stored_runs_match_recomputed_sample(name):
    definition = resolve_name(STORED.manifest["experiments"][name]["function"])
    stored = STORED.read_runs(name)
    cheap = [key for key in stored if definition.cheap(json.loads(key))]
    assert cheap, f"{name} has no stored run with cheap=True, so stale rows would go undetected."
    random.Random(0).shuffle(cheap)
    checked_count = 0
    for key in cheap:
        run = json.loads(key)
        try:
            data_hash = definition.data_hash(run["dataset"])
        except DatasetUnavailable:
            continue
        assert data_hash == STORED.manifest["data"][run["dataset"]]
        assert find_mismatches(definition, stored[key], definition.compute_rows(run)) == [], key
        if (checked_count := checked_count + 1) == SAMPLE_SIZE:
            break
    if not checked_count:
        pytest.skip("Every cheap run needs a data set that is unavailable.")


@experiment(timings=["seconds"], chaotic={"accuracy": 0.1, "subset": None})
def example_runs(dataset, seed):
    return {"accuracy": 0.9, "subset": [1], "seconds": 1.0, "curve": [0.5, 0.7], "stop": "limit"}


@pytest.mark.parametrize(
    ("change", "expected_columns"),
    [
        ({"seconds": 9.0, "subset": [2, 3], "accuracy": 0.85}, []),
        ({"accuracy": 0.7}, ["accuracy"]),
        ({"curve": [0.5, 0.7001]}, ["curve"]),
        ({"curve": [0.5], "stop": "stall", "extra": 1}, ["curve", "extra", "stop"]),
    ],
)
def test_find_mismatches_applies_declared_tolerances(change, expected_columns):
    row = example_runs("toy", 0)
    assert [
        mismatch[0] for mismatch in find_mismatches(example_runs, [row], [row | change])
    ] == expected_columns


def test_find_hardcoded_numbers_detects_decimals_and_percentages():
    cells = [
        new_markdown_cell("With `q0 = 0.8`, $x = 0.5$ and <cite>98.2%</cite> (Section 5.3)."),
        new_markdown_cell("The 95% interval of 20 seeds holds 0.93, or 93%."),
        new_code_cell('study.say(f"We reach {best:.1%}, not 12.5%.")'),
    ]
    assert find_hardcoded_numbers(new_notebook(cells=cells)) == ["0.93", "93%", "12.5%"]


def test_find_modified_tables_detects_changed_file(tmp_path):
    output = new_output("display_data", {"text/plain": "a\n1\n"}, metadata={"table": "t"})
    notebook = new_notebook(cells=[new_code_cell(outputs=[output])])
    (tmp_path / "t.csv").write_text("a\n1\n")
    assert find_modified_tables(notebook, tmp_path) == []
    (tmp_path / "t.csv").write_text("a\n2\n")
    assert find_modified_tables(notebook, tmp_path) == ["t"]
