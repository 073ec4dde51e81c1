"""The commands and programs of docs/reproduce.md, executed verbatim."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from fsrepro.cli import main

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/reproduce.md").read_text(encoding="utf-8")
MAKEFILE = (ROOT / "Makefile").read_text(encoding="utf-8")
COMMANDS = [
    shlex.split(line, comments=True)
    for block in re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
    for line in block.splitlines()
]
# The experiment and notebook from the 0.1.0 manual, with the omitted function body filled in.
RELEASED = [
    """from fsrepro.papers.study import experiment

@experiment(timings=["seconds"], chaotic={"accuracy": 0.1}, cheap=lambda run: run["ants"] <= 3)
def colony_runs(dataset: str, seed: int, *, ants: int = 5) -> dict:
    return {"accuracy": ants / 10, "seconds": 1.0}""",
    "out = None",
    """from matplotlib.figure import Figure
from mine import colony_runs
from fsrepro.papers.study import Study
study = Study(out)
rows = study.run(colony_runs, "heart", seeds=20, ants=[3, 5, 8])  # a list is swept
summary, figure = rows.groupby("ants")[["accuracy"]].mean(), Figure()
study.table(summary, "colony_table")
study.figure(figure, "colony_figure")
study.say(f"The best accuracy is {rows['accuracy'].max():.1%}.")""",
]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A working directory that contains the manual's input files and is also `FSREPRO_HOME`."""
    (tmp_path / "notebooks").mkdir()
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 6)).round(2), columns=list("abcdef"))
    table.assign(relapse=rng.choice(["no", "yes"], 60)).to_csv(tmp_path / "clinic.csv", index=False)
    pd.Series(20, list("abcdef"), name="price").to_csv(tmp_path / "prices.csv", index_label="name")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FSREPRO_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path


def write_program(directory, module, parameters, cell):
    (directory / "mine.py").write_text(module)
    cells = [new_code_cell(parameters, metadata={"tags": ["parameters"]}), new_code_cell(cell)]
    nbformat.write(new_notebook(cells=cells), directory / "notebooks/mine.ipynb")


@pytest.mark.parametrize(
    "command", [c for c in COMMANDS if re.search(r"\b\d\d(_|\s)", " ".join(c))], ids=" ".join
)
def test_notebook_accepts_parameters_of_documented_command(checkout, command):
    """Run the real notebook up to the cell that validates its parameters and reads the table."""
    number = re.search(r"\b\d\d(?=_|\s)", " ".join(command))[0]
    (path,) = ROOT.glob(f"notebooks/{number}_*.ipynb")
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"][:2]
    assert "Study.from_parameters(" in notebook.cells[-1].source
    nbformat.write(notebook, checkout / "notebooks" / path.name)
    if command[0] == "fsrepro":
        assert main(command[1:]) == 0
        executed = checkout / "out/notebooks" / path.name
    else:
        process = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        executed = checkout / command[2]
    assert ("60 rows" in executed.read_text(encoding="utf-8")) == ("target" in command)


def test_documented_commands_run_documented_experiment(checkout):
    write_program(checkout, *re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
    assert main(["reproduce", "--jobs", "1", "--out", "."]) == 0
    for command in COMMANDS:
        if command[0] == "fsrepro" and "03" not in command:
            assert main([*command[1:], "--jobs", "1"]) == 0
        elif command[0] == "python":
            assert subprocess.run([sys.executable, *command[1:]]).returncode == 0
    for directory in ("out", "full"):
        assert pd.read_csv(f"{directory}/results/colony_table.csv")["ants"].tolist() == [3, 5]


def test_released_example_experiment_runs(checkout):
    write_program(checkout, *RELEASED)
    assert main(["reproduce", "--jobs", "1"]) == 0
    assert "The best accuracy is 80.0%." in (checkout / "out/notebooks/mine.ipynb").read_text()
    assert (checkout / "out/figures/colony_figure.png").is_file()


def test_documented_make_targets_exist():
    assert set(re.findall(r"[`\n]make (\w+)", MANUAL)) <= set(re.findall(r"\n(\w+):", MAKEFILE))


def test_make_lab_opens_index_and_preserves_notebook_metadata(checkout):
    pytest.importorskip("jupyterlab")
    index = checkout / "notebooks/00_index.ipynb"
    index.write_bytes(before := (ROOT / "notebooks" / index.name).read_bytes())
    recipe = re.search(r"\$\(RUN\) jupyter lab (.*?)\$\(ARGS\)", MAKEFILE, re.DOTALL)[1]
    local = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    command = [sys.executable, "-m", "jupyterlab", *recipe.replace("\\", "").split(), *local]
    directory_kinds = ("RUNTIME", "CONFIG", "DATA")
    env = os.environ | {
        f"JUPYTER_{name}_DIR": str(checkout / "jupyter") for name in directory_kinds
    }
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as lab:
        try:
            while not (pages := list(checkout.glob("jupyter/jpserver-*-open.html"))):
                assert lab.poll() is None
                time.sleep(0.1)
            time.sleep(0.1)
            address, page, token = re.search(
                r'href="(http://127.0.0.1:\d+)(.*?)\?token=(\w+)', pages[0].read_text()
            ).groups()
            assert page == "/lab/tree/notebooks/00_index.ipynb"
            notebook = nbformat.reads(before.decode(), as_version=4)
            notebook.metadata.language_info.version = "3.99.0"
            body = json.dumps({"type": "notebook", "content": notebook}).encode()
            url = f"{address}/api/contents/notebooks/{index.name}?token={token}"
            build_opener(ProxyHandler({})).open(Request(url, body, method="PUT")).close()
        finally:
            lab.terminate()
    assert index.read_bytes() == before
