import nbformat
import numpy as np
import pandas as pd
import pytest

from fsrepro import load_model
from fsrepro.cli import main


def test_notebook_and_command_use_same_threshold(tmp_path, monkeypatch, pytestconfig):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 2)).round(2), columns=["glucose", "mass"])
    table["ill"] = np.where(table["glucose"] + rng.normal(size=80) > 0.8, "yes", "no")
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    notebook = nbformat.read(pytestconfig.rootpath / "notebooks/12_your_own_data.ipynb", 4)
    defaults, *cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    exec(defaults, namespace := {})
    namespace |= {"dataset": "t.csv", "target": "ill", "budgets": [], "model_file": "a.json"}
    exec("\n".join(cells), namespace)
    assert main(["select", "t.csv", "--target", "ill", "--save", "b.json", "--no-yardsticks"]) == 0

    from_notebook, from_command = load_model("a.json"), load_model("b.json")
    prevalence = (table["ill"] == "yes").mean()
    assert from_notebook.threshold == from_command.threshold == pytest.approx(prevalence)
    assert from_notebook.predictions(table).equals(from_command.predictions(table))
