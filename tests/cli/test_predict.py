import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsrepro import SubsetClassifier, load_model
from fsrepro.reporting import format_prediction_csv
from fsrepro.tables import read_study
from fsrepro.workflow import predict_file

MODEL_COLUMNS = ["age", "crp", "smoking", "stage"]


@pytest.fixture
def new_rows(draw_cohort):
    return draw_cohort(20, 1)


@pytest.fixture
def run_predict(run_command, train_model):
    def run_predict(table, *options, target="relapse", **expected):
        if isinstance(table, pd.DataFrame):
            table.to_csv("new.csv", index=False)
            table = "new.csv"
        out = run_command("predict", f"{train_model(target)}.json", table, *options, **expected)
        if expected or "--out" in options:
            return out
        return pd.read_csv(io.StringIO(out), dtype={"record_id": str})

    return run_predict


def test_predict_matches_library(run_predict, train_model):
    path = train_model().with_name("train.csv")
    table = read_study(path, "relapse", missing=["-999"], categorical=["stage"])
    X, y = table.X[MODEL_COLUMNS], table.y == "ill"
    model = SubsetClassifier(keep=MODEL_COLUMNS).fit(X, y, table.groups)
    saved = load_model(f"{train_model()}.json")
    actual = run_predict(path)
    np.testing.assert_allclose(actual["probability"], saved.predict_proba(X)[:, 1], atol=1e-12)
    np.testing.assert_allclose(actual["probability"], model.predict_proba(X)[:, 1], atol=0.05)
    assert (actual["prediction"] == "ill").equals(actual["probability"] > y.mean())
    assert "P17" not in Path(f"{train_model()}.json").read_text(encoding="utf-8")


def test_predict_is_invariant_to_column_order_and_format(run_predict, new_rows):
    expected, features = (
        run_predict(new_rows),
        new_rows[MODEL_COLUMNS[::-1]].rename(columns={"crp": "CRP "}),
    )
    assert expected[["record_id", "patient"]].equals(new_rows[["record_id", "patient"]])
    features.to_csv("a.csv", sep=";", decimal=",", na_rep="?", encoding="cp1252", index=False)
    features.assign(stage=features["stage"] * 1.0).to_csv("b.tsv", sep="\t", encoding="utf-16")
    features.assign(smoking=features["smoking"].str.upper(), junk="1,2.3").to_csv(
        "c.csv", index=False
    )
    features.replace("=former", None).to_excel("d.xlsx", startrow=2, index=False)
    for file in ("a.csv", "b.tsv", "c.csv"):
        assert run_predict(file)["probability"].equals(expected["probability"]), file
    is_unchanged = new_rows["smoking"] != "=former"
    assert run_predict("d.xlsx")["probability"][is_unchanged].equals(
        expected["probability"][is_unchanged]
    )


@pytest.mark.parametrize("target", ["relapse", "stay", "grade"])
def test_predict_single_row_matches_batch(run_predict, new_rows, target):
    new_rows.loc[1, ["crp", "smoking"]] = None
    new_rows.loc[2, MODEL_COLUMNS] = None
    expected = run_predict(new_rows, target=target).filter(regex="^pr")
    assert len(expected) == len(new_rows)
    for row in range(3):
        actual = run_predict(
            new_rows.loc[[row], ["patient", *MODEL_COLUMNS]], target=target
        ).filter(regex="^pr")
        assert actual.iloc[0].tolist() == expected.iloc[row].tolist()


def test_predict_reads_single_column_file(run_command, draw_cohort):
    draw_cohort(100, 0)[["crp", "stay"]].query("crp > 0").to_csv("t.csv", index=False)
    run_command("select", "t.csv", "--target", "stay", "--save", "m.json", "--no-yardsticks")
    Path("new.csv").write_text("crp\n0.5\n2\n")
    actual = pd.read_csv(io.StringIO(run_command("predict", "m.json", "new.csv")))
    assert actual["line"].tolist() == [2, 3] and actual["prediction"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("change", "code", "expected"),
    [
        (
            lambda t: t.drop(columns=["age", "stage"]),
            "missing_model_columns",
            "'age', 'stage', which new.csv",
        ),
        (lambda t: t.assign(age="old"), "numeric_column_changed", "'age'"),
        (
            lambda t: t.assign(crp=["<0.5", "unknown", 1, "high"] * 10),
            "numeric_column_changed",
            "Line 5, column 'crp'",
        ),
        (lambda t: t.assign(smoking=t["stage"]), "levels_recoded", "'smoking' held text"),
        (lambda t: t.assign(stage="II"), "levels_recoded", "'stage' held codes"),
    ],
)
def test_predict_rejects_absent_or_retyped_column(run_predict, new_rows, change, code, expected):
    assert expected in run_predict(change(new_rows), "--out", "p.csv", code=code)
    assert not Path("p.csv").exists()


def test_predict_counts_and_flags_out_of_domain_cells(run_predict, new_rows):
    new_rows = new_rows.assign(
        age=[150, 5, *[50] * 38], crp=1.0, smoking=["never"] * 37 + ["pipe"] * 3
    )
    summary = run_predict(new_rows, "--out", "p.csv")
    assert "nearest end: 2 in 'age'." in summary and "level: 3 in 'smoking'." in summary
    cautions = pd.read_csv("p.csv")["caution"].dropna()
    assert cautions.index.tolist() == [0, 1, 37, 38, 39] and "age is outside" in cautions[0]


def test_predict_escapes_formulas(run_predict, new_rows):
    ids = ["=1+1", "+A1", "-A1", "@SUM(1)", "007", "-5", "12345678901234567890", 'a,"b"']
    run_predict(
        new_rows[:8].assign(record_id=ids, **{"=note": "x"}), "--out", "p.csv", "--id", "=note"
    )
    actual = pd.read_csv("p.csv", dtype=str)
    assert actual["record_id"].tolist() == [f"'{text}" for text in ids[:4]] + ids[4:]
    assert "'=note" in actual


@pytest.mark.parametrize("target", ["relapse", "stay", "grade"])
def test_predict_overwrites_only_fsrepro_predictions(run_predict, new_rows, target):
    for _ in range(2):
        run_predict(new_rows, "--out", "p.csv", target=target)
    assert "is also the table" in run_predict(new_rows, "--out", "new.csv", status=1)
    pd.read_csv("p.csv").assign(mine=1).to_csv("p.csv", index=False)
    assert "p.csv exists and is not" in run_predict(new_rows, "--out", "p.csv", status=1)
    assert "mine" in pd.read_csv("p.csv")


@pytest.mark.parametrize("name", ["predict", "validate"])
def test_command_imports_no_fitting_library(train_model, new_rows, tmp_path, name):
    new_rows.to_csv(tmp_path / "new.csv", index=False)
    argv = [name, f"{train_model()}.json", str(tmp_path / "new.csv")]
    code = f"import sys, fsrepro.cli as c; c.main({argv}); print(*sys.modules, file=sys.stderr)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert process.stdout and not {b"sklearn", b"numba", b"matplotlib"} & set(
        process.stderr.split()
    )


def test_predict_matches_predict_file(run_command, train_model, new_rows):
    new_rows.to_csv("new.csv", index=False)
    path = f"{train_model()}.json"
    result = predict_file(load_model(path), "new.csv", ids=["noise"])
    assert format_prediction_csv(result) == run_command("predict", path, "new.csv", "--id", "noise")
