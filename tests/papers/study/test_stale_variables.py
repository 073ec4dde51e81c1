"""A kernel that has already run a notebook, and then runs every cell despite a failure."""

import re
import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from fsrepro.papers.study import ParameterError
from fsrepro.papers.study.store import get_project_root

NOTEBOOKS = sorted((get_project_root() / "notebooks").glob("*.ipynb"))
CELLS = [
    "seeds = 2\nseed = 0\nout = None",
    "from pathlib import Path\n"
    "from fsrepro.papers.study import Study\n"
    "study = Study.from_parameters(globals())\n"
    "assert seeds != 13",
    "result = 10 * seeds\nassert seeds != 7",
    "summary = [result]",
    "Path('saved').write_text(str(summary))",
]


@pytest.fixture
def run_cells(tmp_path, monkeypatch):
    """A function that runs cells in one IPython shell, and returns each cell's error or None."""
    monkeypatch.setenv("FSREPRO_HOME", str(get_project_root()))
    monkeypatch.setenv("FSREPRO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.chdir(tmp_path)
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.showtraceback = lambda *args, **kwargs: None

    def run_cells(*cells):
        results = [shell.run_cell(cell, store_history=True) for cell in cells]
        return [result.error_before_exec or result.error_in_exec for result in results]

    yield run_cells
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    "cells",
    [
        ["seeds = 0\nseed = 0\nout = None", *CELLS[1:]],
        ["seeds = 2\nsede = 0\nout = None", *CELLS[1:]],
        ["seeds = many\nseed = 0\nout = None", *CELLS[1:]],
        ["seeds = 'open\nseed = 0\nout = None", *CELLS[1:]],
        ["seeds = 13\nseed = 0\nout = None", *CELLS[1:]],
        ["seeds = 7\nseed = 0\nout = None", *CELLS[1:]],
        ["seeds = 3\nseed = 0\nout = None", CELLS[-1]],
        ["seeds = 0", *CELLS[1:]],
        [f"import absent_module\n{CELLS[1]}", *CELLS[2:]],
        [*CELLS[:2], "result = seeds / 0", CELLS[-1]],
        ["seeds = 3\nseed = 0\nout = None", CELLS[1], *CELLS[3:]],
    ],
    ids=[
        "invalid value",
        "misspelt name",
        "parameters cell raises",
        "syntax error",
        "later check fails",
        "middle cell fails",
        "check is skipped",
        "value set in another cell",
        "import fails",
        "edited middle cell fails",
        "middle cell is skipped",
    ],
)
def test_later_cell_saves_nothing_after_failure(run_cells, tmp_path, cells):
    assert not any(run_cells(*CELLS))
    (tmp_path / "saved").unlink()
    assert isinstance(run_cells(*cells)[-1], NameError)
    assert not (tmp_path / "saved").exists()
    assert not any(run_cells("seeds = 4\nseed = 0\nout = None", *CELLS[1:]))
    assert (tmp_path / "saved").read_text() == "[40]"


def test_unrelated_failure_and_users_variables_are_left_alone(run_cells, tmp_path):
    run_cells(
        "mine = 5", *CELLS, "original = Path.cwd\nprint(seeds)", "print(sumary)", "mine = 1 / 0"
    )
    assert not any(run_cells(CELLS[-1], *CELLS, "assert mine == 5 and original()"))


@pytest.mark.parametrize(
    "cells",
    [
        ["result = result.bit_lenght()"],
        ["result = seeds +"],
        ["raise KeyboardInterrupt\nresult = seeds"],
        ["for seed in range(sedes): pass"],
        ["out = result + 1"],
        [f"import math\n{CELLS[1]}"],
        CELLS[:2],
    ],
    ids=["typo", "syntax error", "interrupt", "parameter name", "out", "import", "same parameters"],
)
def test_interactive_use_keeps_variables(run_cells, cells):
    run_cells(*CELLS, *cells)
    assert not any(run_cells("assert (seed, result, summary) == (0, 20, [20])"))


def test_users_copy_survives_failed_check_and_new_parameters(run_cells):
    run_cells(*CELLS, "before = result", "seeds = 0\nseed = 0\nout = None", *CELLS[1:])
    cells = ["seeds = 3\nseed = 0\nout = None", *CELLS[1:], "assert (before, result) == (20, 30)"]
    assert not any(run_cells(*cells))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_discards_old_study_after_failed_check(run_cells, path):
    notebook = nbformat.read(path, as_version=4)
    parameters, check, *_ = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    # The cell's later statements would read stored runs, which this test does not need.
    check = re.match(r"(?s).*?from_parameters\((?:[^\n]*\)\n|\n.*?\n\)\n)", f"{check}\n")[0]
    assert not any(run_cells(parameters, check, "rows = [study]"))
    errors = run_cells(f"{parameters}\nout = 1.5", check, "rows", "study.say('text')")
    assert list(map(type, errors[1:])) == [ParameterError, NameError, NameError]
