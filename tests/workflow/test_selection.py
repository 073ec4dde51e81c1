"""`run_selection` from Python: configuration, loaded tables and caution codes."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fsrepro import reporting
from fsrepro._utils.diagnostics import DiagnosticError, format_flag
from fsrepro.tables import Table, read_study
from fsrepro.workflow import (
    SelectionConfig,
    SelectionInterrupted,
    predict_file,
    run_selection,
    validate_file,
)
from fsrepro.workflow.messages import build_diagnostic


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8)).round(3)).add_prefix("x")


def select_columns(X, y, **options):
    table = Table(X, y.rename("y"), None, {}, [])
    return run_selection(SelectionConfig(table=table, folds=3, **options))


def test_loaded_table_matches_file(X, tmp_path):
    X.assign(y=np.where(X["x3"] + X["x1"] > 0, "ill", "well")).to_csv(path := tmp_path / "t.csv")
    options = {"folds": 3, "yardsticks": False}
    from_file = run_selection(SelectionConfig(table=path, target="y", **options))
    loaded = run_selection(SelectionConfig(table=read_study(path, "y"), **options))
    expected = reporting.summarize_selection(from_file) | {"table": loaded.table_name}
    assert reporting.summarize_selection(pickle.loads(pickle.dumps(loaded))) == expected
    assert loaded.selected == ["x1", "x3"] and loaded.assessment.positive == "ill"
    reporting.write_selection_csv(loaded, tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["observed"].tolist() == loaded.table.y.tolist()


def test_cost_series_is_completed_with_default_cost(X):
    y, options = X["x0"] + X["x1"], {"costs": pd.Series({"x0": 9.0}), "max_cost": 1.5}
    result = select_columns(X, y, default_cost=1.5, **options)
    assert (result.selected, result.cost) == (["x1"], 1.5)
    with pytest.raises(ValueError, match="cost"):
        select_columns(X, y, **options)


def test_better_baselines_yield_cautions(X):
    result = select_columns(X, X.sum(axis="columns"), max_features=1)
    cautions = {caution.code: caution for caution in result.cautions}
    assert cautions.keys() >= {"all_columns_better", "lasso_better"}
    assert cautions["lasso_better"].values["limits"] == ["choose", "max_features", "min_features"]


def test_uninformative_columns_yield_caution(X):
    assert select_columns(X, X.pop("x0")).cautions[0].code == "score_below_chance"


def test_search_result_cannot_be_saved(X, tmp_path):
    result = select_columns(X, X["x0"] + X["x1"], search="best", yardsticks=False)
    with pytest.raises(ValueError, match=r"result\.model"):
        reporting.write_model(result, tmp_path / "m.json")


def test_small_regression_table_is_rejected(X):
    with pytest.raises(DiagnosticError) as raised:
        select_columns(X[:19], X["x0"][:19])
    assert raised.value.diagnostic.code == "too_few_regression_rows"


@pytest.mark.parametrize(
    "options",
    [
        {"model": "svm"},
        {"search": "random"},
        {"task": "ranking"},
        {"folds": 1},
        {"max_features": 0},
        {"threshold": 1.5},
        {"jobs": 0},
        {"seed": -1},
        {"drop": "age"},
        {"together": ["crp", "esr"]},
        {"target": None},
    ],
)
def test_invalid_option_is_named_in_error(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} "):
        run_selection(SelectionConfig(**{"table": "t.csv", "target": "y"} | options))


@pytest.mark.parametrize(
    ("code", "values", "keywords", "flags"),
    [
        ("search_timed_out", {}, "max_time cut", "--max-time cut"),
        (
            "atypical_subset_size",
            {},
            "min_features and max_features",
            "--min-features and --max-features the",
        ),
        (
            "all_columns_better",
            {"limits": ["choose", "max_cost"]},
            "choose='best' or a higher max_cost.",
            "--choose best or a higher --max-cost.",
        ),
        ("lasso_better", {}, "model='ridge'", "--model ridge"),
        ("lasso_better", {"model": "knn"}, "model='additive'", "--model additive"),
        ("boosting_better", {"curves": False}, "without curves=False", "without --no-curves"),
        ("boosting_better", {"model": "knn"}, "'additive' or model=", "additive or --model"),
    ],
)
def test_caution_renders_options_for_each_interface(code, values, keywords, flags):
    defaults = {"score": "0.9", "size": 9, "median_size": 2, "n_columns": 9, "limits": []}
    caution = build_diagnostic(code, **defaults | {"model": "additive"} | values)
    assert keywords in str(caution) and flags in caution.render(format_flag)
    assert "--" not in caution.render(None)


@pytest.fixture
def csv_path(X, tmp_path):
    ids = [f"S{i}" for i in np.random.default_rng(0).permutation(len(X))]
    X.assign(id=ids, y=X["x0"] + X["x1"]).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def select_from_file(table, **options):
    return run_selection(
        SelectionConfig(table=table, target="y", folds=3, yardsticks=False, **options)
    )


def test_loaded_table_passes_missing_markers_to_model(csv_path):
    result = select_from_file(read_study(csv_path, "y", missing=["-99"]))
    assert result.model.read_options.missing == ["-99"]


def test_cost_mapping_matches_names_like_price_list(X):
    y, options = X["x0"] + X["x1"], {"default_cost": 1.5, "max_cost": 1.5}
    assert select_columns(X, y, costs={"X 0": 9}, **options).selected == ["x1"]
    with pytest.raises(ValueError, match="'weight'"):
        select_columns(X, y, costs={"weight": 9}, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"groups": None},
        {"groups": ["id"]},
        {"groups": "id", "group_alike": True},
        {"time": ["x2"]},
        {"time": "x2", "time_by_line": True},
        {"decimal": "comma"},
        {"missing": [-99]},
    ],
    ids=str,
)
def test_run_selection_rejects_invalid_read_option(csv_path, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        select_from_file(csv_path, **options)


def test_config_rejects_data_frame(X):
    with pytest.raises(ValueError, match="DataFrame"):
        SelectionConfig(table=X, target="x0")


@pytest.mark.parametrize("apply_model", [predict_file, validate_file])
def test_applying_model_rejects_string_for_marker_list(csv_path, apply_model):
    with pytest.raises(ValueError, match=r"^missing"):
        apply_model(select_from_file(csv_path).model, csv_path, missing="-99")


def test_selection_csv_has_ids_of_rows_as_read(csv_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, source = select_from_file("t.csv"), pd.read_csv(csv_path)
    monkeypatch.chdir(tmp_path.parent)
    source[::-1].to_csv(csv_path, index=False)
    reporting.write_selection_csv(result, tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["id"].tolist() == source["id"].tolist()


def test_errors_survive_pickling_to_another_process(csv_path):
    csv_path.write_text("x,y\n1,\n2,3\n")
    with pytest.raises(DiagnosticError) as error:
        select_from_file(csv_path)
    errors = [error.value, SelectionInterrupted("Stopped.", ["x"], None)]
    code = (
        "import pickle, sys; from fsrepro.workflow import run_selection; "
        "print(*pickle.load(sys.stdin.buffer))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(errors))
    assert output.decode().strip() == f"{error.value} Stopped."
