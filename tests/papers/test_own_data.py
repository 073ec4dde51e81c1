"""The cells of notebook 12, run on a regression table unlike its default data set."""

import nbformat
import numpy as np
import pandas as pd
import pytest

from fsrepro import load_model
from fsrepro.papers import own_data
from fsrepro.papers.study import ParameterError
from fsrepro.papers.study.store import get_project_root


@pytest.fixture
def run_notebook(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 3)).round(3), columns=["dear", "cheap", "noise"])
    table["ward"] = rng.choice(["east", "west"], 60)
    table["stay"] = (3 * table["dear"] + 2 * table["cheap"] + rng.normal(0, 0.1, 60)).round(3)
    table.to_csv(tmp_path / "stays.csv", index=False)
    (tmp_path / "prices.csv").write_text("name,price\ndear,50\ncheap,2\nnoise,1\nward,0\n")
    notebook = nbformat.read(get_project_root() / "notebooks/12_your_own_data.ipynb", as_version=4)
    defaults, *cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    monkeypatch.chdir(tmp_path)

    def run_notebook(**parameters):
        namespace = {}
        exec(defaults, namespace)
        namespace |= {"dataset": "stays.csv", "target": "stay"} | parameters
        exec("\n".join(cells), namespace)
        return namespace

    return run_notebook


def test_budget_without_prices_counts_columns(run_notebook):
    namespace = run_notebook(budgets="[1]", max_cost=2)
    assert namespace["result"].selected == ["dear", "cheap"]
    assert namespace["compared"]["columns"].tolist() == ["dear"]


def test_budget_with_prices_limits_cost(run_notebook):
    assert run_notebook(prices="prices.csv", max_cost=10, budgets=[])["result"].selected == [
        "cheap"
    ]


def test_saved_model_is_validated_on_external_file(run_notebook, tmp_path):
    table = pd.read_csv(tmp_path / "stays.csv")
    table.assign(stay=table["stay"] + 5).to_csv(tmp_path / "other.csv", index=False)
    namespace = run_notebook(budgets=[], max_features=2, external="other.csv", model_file="m.json")
    assert namespace["validation"].measures["mean_error"].value == pytest.approx(5, abs=0.01)
    assert load_model(tmp_path / "m.json").columns == ["dear", "cheap"]


def test_split_sample_validation_holds_out_last_period(run_notebook):
    namespace = run_notebook(budgets=[], read_options={"time_by_line": True})
    _, test = namespace["result"].assessment.splits[-1]
    assert namespace["validation"].predictions.index.equals(namespace["table"].X.index[test])


@pytest.mark.parametrize(
    ("parameters", "offending_value"),
    [
        ({"max_cost": 0.5}, r"budget.*0\.5"),
        ({"prices": "absent.csv"}, "no file absent.csv"),
        ({"scoring": "accuracy"}, "metric.*'accuracy'"),
    ],
)
def test_invalid_parameter_raises_parameter_error(run_notebook, parameters, offending_value):
    with pytest.raises(ParameterError, match=offending_value):
        run_notebook(**parameters)


def test_resolve_metric_rejects_regression_metric_for_classes():
    table, _ = own_data.load_table_and_costs("heart", None, {}, None, [])
    assert own_data.resolve_metric(table, None) == "roc_auc"
    with pytest.raises(ValueError, match="'r2'"):
        own_data.resolve_metric(table, "r2")
