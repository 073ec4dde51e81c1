import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from fsrepro import BestSubsetSelector
from fsrepro._utils.diagnostics import format_flag
from fsrepro.reporting import (
    format_selection,
    summarize_selection,
    write_model,
    write_selection_csv,
    write_selection_report,
)
from fsrepro.reporting.selection import find_alternatives
from fsrepro.tables import read_study
from fsrepro.workflow import SelectionConfig, run_selection
from fsrepro.workflow.plan import build_plan

RELEASED = Path(__file__).parents[1] / "released/command"
INJECTION_NAME = "<script>alert(1)</script> $^$"


@pytest.fixture
def table():
    """Three visits for each of 100 patients, 12 of whom relapse."""
    rng = np.random.default_rng(0)
    patient = np.arange(300) // 3
    ill = patient < 12
    return pd.DataFrame(
        {
            "row": np.arange(300),
            "Patient": [f"P{p}" for p in patient],
            INJECTION_NAME: np.where(
                rng.random(300) < 0.05, np.nan, rng.normal(1.5 * ill).round(2)
            ),
            "smoking": np.where(rng.random(300) < 0.1 + 0.6 * ill, "täglich", "never"),
            "scan": rng.normal(2.0 * ill).round(2),
            "noise": rng.normal(size=100).round(2)[patient],
            "relapse": np.where(ill, "yes", "no"),
        }
    )


@pytest.fixture
def run_select(table, run_command):
    table.to_csv("t.csv", index=False)

    def run_select(*options, file="t.csv", **expected):
        argv = ["select", file, "--target", "relapse", "--folds", "3", *options]
        return run_command(*argv, **expected)

    return run_select


@pytest.mark.parametrize("search", [None, "best"])
def test_select_matches_run_selection(run_select, search):
    options = [
        "--max-features",
        "1",
        "--keep",
        "noise",
        *(["--search", search] if search else []),
    ]
    outputs = [
        "--report",
        "a.html",
        "--predictions",
        "a.csv",
        *([] if search else ["--save", "a.json"]),
    ]
    config = SelectionConfig(
        table="t.csv", target="relapse", folds=3, max_features=1, keep=["noise"], search=search
    )
    result = run_selection(config)
    assert result.cautions
    summary = json.loads(json.dumps(summarize_selection(result, format_flag)))
    assert run_select("--json", *options, *outputs) == summary
    assert run_select(*options) == format_selection(result, format_flag) + "\n"
    assert "--" not in format_selection(result)

    write_selection_report(result, "b.html", format_flag)
    write_selection_csv(result, "b.csv")
    if search is None:
        write_model(result, "b.json")
    for path in map(Path, outputs[1::2]):
        assert path.read_bytes() == path.with_stem("b").read_bytes()


def test_select_defaults_detect_rare_class_and_groups(run_select):
    summary = run_select("--json")
    assert (
        {*summary["path"][2]["columns"]}
        == {"scan", "smoking", INJECTION_NAME}
        <= {*summary["selected"]}
    )
    assert (summary["metric"], summary["positive"]) == ("roc_auc", "yes")
    assert (summary["groups"], summary["n_groups"]) == ("Patient", 100)
    assert summary["sensitivity"]["value"] > 0.7
    lines = run_select().splitlines()
    assert lines[0].endswith(", ".join(summary["selected"]))
    assert f"{summary['score']:.3f}" in lines[1]
    assert "Left out 'row': it is a row ID." in lines


def test_select_is_invariant_to_file_format_and_column_order(run_select, table):
    table.to_csv("a.csv", sep=";", decimal=",", na_rep="?", encoding="cp1252", index=False)
    table.to_csv("b.tsv", sep="\t", lineterminator="\r\n", encoding="utf-16", index=False)
    table.iloc[:, ::-1].to_excel("c.xlsx", startrow=2, index=False)
    results = [run_select("--json", file=file) for file in ("t.csv", "a.csv", "b.tsv", "c.xlsx")]
    assert len({(frozenset(summary["selected"]), *summary["interval"]) for summary in results}) == 1
    assert run_select("--json", "--seed", "1")["interval"] != results[0]["interval"]


def test_select_satisfies_constraints_and_report_is_self_contained(run_select, tmp_path):
    (tmp_path / "prices.csv").write_text("test,price\nScan,300\nnoise,2.5\n")
    options = "--costs prices.csv --default-cost 1 --max-cost 10 --keep noise --report out/r.html"
    summary = run_select("--json", *options.split(), "--together", "smoking", INJECTION_NAME)
    assert (summary["selected"], summary["cost"]) == ([INJECTION_NAME, "smoking", "noise"], 4.5)

    page = BeautifulSoup((tmp_path / "out/r.html").read_bytes(), "html.parser")
    assert not page.select("script, link, [href]")
    assert {image["src"][:5] for image in page.select("[src]")} == {"data:"}
    assert page.select_one("#selected tbody th").text == INJECTION_NAME
    assert "costing at most 10.00" in page.select_one("#methods").text


def test_select_writes_report_after_broken_pipe(run_select, tmp_path, monkeypatch):
    def raise_broken_pipe(text):
        raise BrokenPipeError

    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "write", raise_broken_pipe)
        run_select("--report", "r.html", status=1)
    assert "Methods" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_select_infers_regression(run_select, table):
    table = table[["scan", "noise"]].assign(relapse=2 * table["scan"] + table["row"] % 2)
    table.to_csv("t.csv", index=False)
    summary = run_select("--json", "--report", "r.html")
    assert (summary["selected"], summary["metric"], summary["auroc"]) == (["scan"], "r2", None)


def test_plan_stays_fast_with_collinear_total(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 18)).round(2)).add_prefix("item")
    table["grade"] = rng.choice(list("abc"), 90)

    table["total"] = (table["item0"] + table["item1"]).round(2)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    plan = build_plan(SelectionConfig(table=path, search="best"), read_study(path, "grade"), None)
    assert plan.selector.max_evaluations == 10_000 and not plan.is_slow


def test_select_does_not_mask_middle_class(run_select, table):
    grade = pd.qcut(table["scan"], 3, labels=["low", "mid", "high"])
    table[["scan"]].assign(relapse=grade).to_csv("t.csv", index=False)
    summary = run_select("--json", "--report", "r.html")
    assert summary["score"] > 0.85 and summary["stability"] is None


@pytest.mark.parametrize(
    "options",
    [
        "--model lda --search genetic --metric neg_log_loss",
        "--model naive-bayes --search exhaustive --metric f1",
        "--model centroid --search ant-colony --positive no",
        "--model chat",
        "--model boosting --max-evaluations 2",
        "--model knn --metric roc_auc",
        "--model logistic --checkpoint c.npz",
    ],
)
def test_select_finds_signal_with_each_model_and_search(run_select, options):
    dropped = "--drop", INJECTION_NAME, "smoking"
    summary = run_select("--json", *dropped, "--max-features", "1", *options.split())
    assert summary["selected"] == ["scan"]


@pytest.mark.parametrize(
    ("options", "code", "expected"),
    [
        ("--target relaps", None, "'relapse'?"),
        ("--keep scam", None, "'scan'?"),
        ("--metric acuracy", None, "'accuracy'?"),
        ("--metric neg_log_loss --model ridge", "incompatible_metric", "model ridge"),
        ("--positive maybe", None, "no class 'maybe'"),
        ("--folds 13", None, "class 'yes' has only 12 groups"),
        ("--keep scan --drop scan", "feature_role_conflict", "'scan'"),
        ("--together row scan", "column_not_a_feature", "'row'"),
        ("--max-cost 5", "costs_required", "--costs"),
        ("--report r.csv", None, "must end in .html"),
        (
            "--model forest --save m.json",
            "additive_model_required",
            "--save m.json cannot be used with --model forest",
        ),
        (
            "--search genetic --threshold 0.2",
            "additive_model_required",
            "--threshold 0.2 cannot be used with --search genetic",
        ),
        ("--model knn --no-curves", "additive_model_required", "--no-curves"),
        ("--model additive --search best", "additive_model_with_search", "--search"),
        ("--target scan --threshold 0.2", "threshold_requires_two_classes", "0.2"),
        ("--target scan --positive 1", "positive_requires_classes", "'scan'"),
        ("--save t.csv", None, "t.csv is also the table"),
        ("--target scan --model lda", "model_requires_classes", "lda"),
        ("--jobs 0", "invalid_option_value", "--jobs must"),
        (f"--seed {2**32}", "invalid_option_value", "--seed must"),
    ],
)
def test_select_reports_invalid_option_in_one_line(run_select, options, code, expected):
    error = run_select(*options.split(), status=1, code=code)
    assert expected in error and error.count("\n") == 1


def test_select_rejects_class_with_too_few_groups(run_select, table):
    table[24:].to_csv("t.csv", index=False)
    assert "class 'yes' has only 4 groups" in run_select(code="class_too_rare")


def test_select_prints_subset_without_estimate_on_interrupt(run_select, monkeypatch):
    expected, fit = run_select("--json", "--search", "best")["selected"], BestSubsetSelector.fit

    def fit_all_rows_only(self, X, y, groups):
        if len(X) < 300:
            raise KeyboardInterrupt
        return fit(self, X, y, groups)

    monkeypatch.setattr(BestSubsetSelector, "fit", fit_all_rows_only)
    summary = run_select("--json", "--search", "best", status=130)
    assert summary["selected"] == expected and summary["interrupted"] and "score" not in summary


def test_select_on_dask_cluster_matches_local_run(run_select):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(2, threads_per_worker=1, processes=False, **loopback) as cluster:
        assert run_select("--json", "--scheduler", cluster.scheduler_address) == run_select(
            "--json"
        )


def test_select_module_does_not_import_numpy():
    code = "import sys, fsrepro.cli.select; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def draw_noise(n_rows, n_columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("x")


def read_methods(path):
    page = BeautifulSoup(path.read_bytes(), "html.parser")
    return " ".join(page.select_one("#methods").text.split())


@pytest.mark.parametrize("model", ["ridge", "knn"])
def test_select_prevents_leakage_from_duplicate_rows(run_select, model):
    table = draw_noise(100, 6).assign(relapse=np.arange(100) % 2)
    pd.concat([table] * 3).reset_index(drop=True).to_csv("t.csv")
    summary = run_select("--json", "--model", model)
    assert summary["copies"] == 200 and summary["interval"][0] < 0.5 and summary["score"] < 0.6
    assert "200 rows were copies" in " ".join(summary["steps"])


def test_select_time_column_makes_folds_run_forward(run_select, tmp_path):
    table = draw_noise(300, 6).cumsum().rename(columns={"x0": "relapse"})
    table["day"] = pd.date_range("2020", periods=100).repeat(3).strftime("%d/%m/%Y")
    table.sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    assert "--time COLUMN" in run_select(code="drift_by_time")
    assert run_select("--json", "--no-time")["score"] > 0.3
    summary = run_select("--json", "--time", "day", "--report", "r.html")
    assert summary["score"] < 0 and summary["time"] == "day"
    assert "forward in time, by 'day'" in read_methods(tmp_path / "r.html")

    loaded = read_study("t.csv", "relapse", time="day")
    plan = build_plan(SelectionConfig(table=loaded), loaded, None)
    for train, test in plan.splits.outer:
        assert loaded.times.iloc[train].max() < loaded.times.iloc[test].min()
        past = loaded.times.iloc[train]
        for before, after in plan.selector.cv.split(plan.X.iloc[train]):
            assert past.iloc[before].max() < past.iloc[after].min()


def test_select_outputs_state_screening_and_pooling(run_select, tmp_path):
    table = draw_noise(140, 120).assign(town=[f"{chr(65 + n % 26)}ville" for n in range(140)])
    table.loc[:3, "x1"] = np.nan
    table.assign(relapse=table["x0"] > 0, note="same").to_csv("t.csv", index=False)
    summary = run_select("--json", "--report", "r.html", "--search", "best")
    assert len(summary["pooled"]["town"]) == 5 and summary["search"]["columns"] < 121
    for text in (
        " ".join(summary["steps"]),
        run_select("--search", "best"),
        read_methods(tmp_path / "r.html"),
    ):
        assert f"narrowed the 121 columns to {summary['search']['columns']}" in text
        assert "In 'town', rare values were pooled" in text and "Left out 'note'" in text
        assert "Missing numbers (4, in 'x1')" in text
    assert "little loss" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_select_report_omits_steps_that_did_not_run(run_select, table, tmp_path):
    table.drop(columns=INJECTION_NAME).assign(
        smoking=table["smoking"].mask(table.index < 9)
    ).to_csv("t.csv")
    run_select("--report", "r.html", "--search", "best")
    text = read_methods(tmp_path / "r.html")
    assert "missing as a category" in text
    assert not any(word in text for word in ("median", "F-test", "pooled", "copies", "--"))


def test_select_shows_cautions_below_estimate(run_select, tmp_path):
    table = draw_noise(200, 8)
    table.assign(relapse=table.sum(axis="columns")).to_csv("t.csv", index=False)
    lines = run_select("--max-features", "1", "--report", "r.html").splitlines()
    assert any(
        "Caution: The subset does significantly worse than all 8" in line for line in lines[2:4]
    )
    assert (
        "significantly worse"
        in (tmp_path / "r.html").read_text(encoding="utf-8").split("Estimate")[0]
    )
    table.assign(relapse=draw_noise(200, 1, seed=1)["x0"]).to_csv("t.csv", index=False)
    assert "Caution: The score is below the 0.000" in run_select().splitlines()[2]


def test_select_cautions_about_better_baseline(run_select):
    table = draw_noise(400, 3)
    table.assign(relapse=table["x0"] + 2 * table["x0"] * table["x1"] > 0).to_csv("t.csv")
    assert "Boosted trees do significantly better" in (text := run_select().split("lasso")[0])
    assert "Try --model boosting" in text
    table = draw_noise(200, 8)
    table.assign(relapse=table.sum(axis="columns")).to_csv("t.csv", index=False)
    summary = run_select("--json", "--max-features", "2")
    lasso = summary["yardsticks"]["lasso"]
    assert lasso["difference"]["value"] == pytest.approx(summary["score"] - lasso["score"]["value"])
    assert any(
        "lasso does significantly" in c and "--max-features" in c for c in summary["cautions"]
    )


def test_select_cautions_about_extrapolated_trend(run_select):
    table = draw_noise(200, 2).assign(x0=lambda t: t["x0"] + t.index / 5)
    table.assign(relapse=table["x0"] + 0.1 * table.pop("x1")).to_csv("t.csv", index=False)
    summary = run_select("--json", "--time-by-line")
    assert summary["yardsticks"]["lasso"]["score"]["value"] > 0.9
    assert any("'x0' left the training range" in caution for caution in summary["cautions"])


def test_select_threshold_follows_metric_or_option(run_select):
    default, strict = run_select("--json"), run_select("--json", "--threshold", "0.8")
    assert (default["threshold"], strict["threshold"]) == (0.12, 0.8)
    assert strict["sensitivity"]["value"] < default["sensitivity"]["value"]
    summary = run_select("--json", "--metric", "accuracy")
    assert (summary["threshold"], summary["optimism"]) == (0.5, None) and summary["score"] > 0.88


def test_select_search_limits_apply_to_additive_model(run_select):
    table = draw_noise(200, 16)
    table.assign(relapse=table @ 0.8 ** np.arange(16)).to_csv("t.csv", index=False)
    default, best = (run_select("--json", "--choose", rule) for rule in ("one_se", "best"))
    assert len(default["selected"]) <= len(best["selected"]) and len(default["path"]) > 10
    assert best["search"]["score"] == max(step["score"] for step in best["path"])
    assert run_select("--json", "--max-evaluations", "3")["search"]["evaluations"] == 3


def test_select_prefers_cheap_column_and_lists_substitute(run_select, tmp_path):
    table = draw_noise(150, 3)
    table["twin"] = table["x0"] + 0.05 * table["x1"]
    table.assign(relapse=table["x0"] + 0.3 * draw_noise(150, 1, seed=1)["x0"]).to_csv("t.csv")
    (tmp_path / "prices.csv").write_text("x0,100\n")
    text = run_select("--costs", "prices.csv", "--default-cost", "1", "--report", "r.html")
    assert "x0 could stand in for twin." in text
    assert (
        "x0"
        in BeautifulSoup((tmp_path / "r.html").read_bytes(), "html.parser")
        .find(id="stand-ins")
        .text
    )


def test_additive_checkpoint_resumes(run_select):
    first = run_select("--json", "--checkpoint", "c.npz")
    assert run_select("--json", "--checkpoint", "c.npz") == first and first["model"] == "additive"
    error = run_select("--checkpoint", "c.npz", "--no-curves", status=1)
    assert "c.npz" in error and "differs in settings" in error and "--search" not in error


def test_released_search_checkpoint_resumes_with_search_option(run_select, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    summary = run_select("--json", "--search", "best", "--checkpoint", "run.npz", file="table.csv")
    expected = json.loads((RELEASED / "result.json").read_bytes())
    assert (
        summary.keys() >= expected.keys() and summary["search"].keys() >= expected["search"].keys()
    )
    assert all(summary[key] == expected[key] for key in ("selected", "model", "metric", "score"))


def test_released_search_checkpoint_is_rejected_without_search_option(run_select, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    error = run_select(
        "--checkpoint", "run.npz", file="table.csv", code="unusable_additive_checkpoint"
    )
    assert "--search best" in error
    for path in RELEASED.glob("run*.npz"):
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


def test_released_additive_checkpoint_gives_result_of_present_model(run_select, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    result = run_select("--json", "--checkpoint", "additive.npz", file="table.csv")
    expected = json.loads((RELEASED / "additive.json").read_bytes())
    assert result["selected"] == expected["selected"]
    assert result["interval"] == pytest.approx(run_select("--json", file="table.csv")["interval"])


def test_select_names_target_outlier_and_fits_other_rows(run_select):
    table = draw_noise(200, 3)
    table["relapse"] = 10 + 2 * table.iloc[:, 0] + np.random.default_rng(1).normal(size=200)
    table.loc[3, "relapse"] = 1000
    table.to_csv("t.csv", index=False)
    result = run_select("--json", "--predictions", "p.csv", "--report", "r.html")
    assert "line 5 " in result["cautions"][0] and result["interval"][0] > 0.6
    assert len(pd.read_csv("p.csv")) == 199


def test_find_alternatives_lists_frequent_unselected_column():
    frequencies = {"a": 1.0, "b": 0.8, "c": 0.2, "d": 0.1}
    assert find_alternatives({"frequencies": frequencies, "selected": ["a", "c"]}) == ["b"]


@pytest.mark.parametrize(("option", "is_regression"), [("--model=lda", 0), ("--metric=r2", 1)])
def test_select_infers_task_from_model_or_metric(run_select, option, is_regression):
    draw_noise(90, 2).assign(relapse=np.arange(90) % 3).to_csv("t.csv", index=False)
    assert "--task regression" in run_select(code="ambiguous_task")
    assert (run_select("--json", option)["classes"] is None) == is_regression


def test_select_overwrites_only_fsrepro_report(run_select, tmp_path):
    run_select("--report", "r.html")
    run_select("--report", "r.html", "--seed", "7")
    assert "seed 7" in read_methods(tmp_path / "r.html")
    (tmp_path / "index.html").write_text("<p>My page</p>")
    assert "index.html exists and is not" in run_select("--report", "index.html", status=1)
    assert (tmp_path / "index.html").read_text() == "<p>My page</p>"


@pytest.mark.parametrize(
    ("options", "messages"),
    [
        ("--report t.html", ["t.html is also the table"]),
        ("--checkpoint directory.html/../t.html", ["is also the table"]),
        ("--costs t.csv --checkpoint t.csv", ["is also the price list"]),
        ("--report r.html --checkpoint r.html", ["is also the report"]),
        ("--report out/r.html --checkpoint out", ["parent or child path"]),
        ("--report directory.html", ["is a directory"]),
        (f"--report {'r' * 300}.html", ["cannot be written"]),
        ("--report t.csv/r.html --checkpoint c.npz", ["r.html cannot be", "fold1", "fold3"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_select_reports_all_output_conflicts_before_running(
    run_select, tmp_path, options, messages
):
    (tmp_path / "directory.html").mkdir()
    for name in ("t.html", "c.fold1.npz", "c.fold3.npz"):
        (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    error = run_select(*options.split(), file="t.html", status=1)
    assert all(message in error for message in messages)
    assert sorted(tmp_path.rglob("*")) == before and (tmp_path / "t.html").read_text() == "mine"
