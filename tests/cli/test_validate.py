from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from fsrepro._utils.diagnostics import format_flag
from fsrepro.reporting import format_validation, summarize_validation
from fsrepro.workflow import validate_file


@pytest.fixture
def new_rows(draw_cohort):
    return draw_cohort(100, 1)


@pytest.fixture
def run_validate(run_command, train_model):
    def run_validate(table, *options, target="relapse", **expected):
        table.to_csv("new.csv", index=False)
        return run_command(
            "validate", f"{train_model(target)}.json", "new.csv", *options, **expected
        )

    return run_validate


def test_validate_estimates_match_exported_predictions(run_validate, new_rows):
    summary = run_validate(new_rows, "--json", "--predictions", "p.csv")
    rows = pd.read_csv("p.csv")
    assert rows["observed"].equals(new_rows["relapse"]) and rows["patient"].equals(
        new_rows["patient"]
    )
    auroc = roc_auc_score(rows["observed"] == "ill", rows["probability"])
    assert summary["score"] == summary["auroc"]["value"] == pytest.approx(auroc) and auroc > 0.85
    flagged = (rows["prediction"] == "ill")[rows["observed"] == "ill"]
    assert summary["sensitivity"]["value"] == pytest.approx(flagged.mean())
    assert (summary["groups"], summary["n_groups"], summary["positive"]) == ("patient", 100, "ill")
    assert summary["missing"]["crp"] == (new_rows["crp"] == -999).sum()

    summary = run_validate(new_rows, "--json", "--predictions", "p.csv", target="stay")
    assert summary["score"] == pytest.approx(
        r2_score(new_rows["stay"], pd.read_csv("p.csv")["prediction"])
    )
    assert (summary["metric"], summary["auroc"]) == ("r2", None)
    assert run_validate(new_rows, "--json", target="grade")["metric"] == "roc_auc_ovr"


def test_validate_detects_renamed_groups_and_merges_duplicates(run_validate, new_rows):
    single_visits = new_rows[::2].drop(columns=["record_id", "patient"])
    width = np.ptp(run_validate(single_visits, "--json")["interval"])
    duplicated = run_validate(pd.concat([single_visits] * 4), "--json")
    assert duplicated["copies"] == 300 and np.ptp(duplicated["interval"]) > 0.7 * width
    assert run_validate(new_rows.rename(columns={"patient": "MRN"}), "--json")["groups"] == "MRN"
    assert run_validate(new_rows, "--json", "--no-groups")["groups"] is None


def test_validate_flags_population_shift(run_validate, new_rows):
    lines = run_validate(new_rows.assign(age=new_rows["age"] + 25, junk="a")).splitlines()
    assert [line.split(",")[0] for line in lines if line.endswith("differs")] == ["age"]
    assert "Caution: The predictions are not calibrated" in lines[2]


def test_validate_cautions_about_missing_column(run_validate, new_rows):
    assert (
        "Most values of 'crp' are missing."
        in run_validate(new_rows.assign(crp=None)).splitlines()[2]
    )


def test_validate_stops_on_training_file(run_validate, draw_cohort):
    assert run_validate(draw_cohort(150, 0), code="training_rows_in_validation")


@pytest.mark.parametrize(
    ("change", "code", "expected"),
    [
        (lambda t: t.drop(columns="relapse"), None, "no column 'relapse'"),
        (lambda t: t.replace({"ill": "yes"}), None, "'yes', but the model's classes"),
        (lambda t: t.assign(relapse=(t["relapse"] == "ill") * 1), None, "the model's classes"),
        (lambda t: t.assign(relapse="well"), "constant_target", "'well'"),
        (
            lambda t: t.assign(relapse=t["relapse"].mask(t.index == 3)),
            "unlabelled_rows",
            "--drop-unlabelled",
        ),
    ],
)
def test_validate_rejects_invalid_target(run_validate, new_rows, change, code, expected):
    assert expected in run_validate(change(new_rows), status=1, code=code)


def test_validate_accepts_renamed_and_incomplete_target(run_validate, new_rows):
    expected = run_validate(new_rows[1:], "--json")["score"]
    new_rows["Outcome"] = new_rows.pop("relapse").str.upper().mask(new_rows.index == 0)
    summary = run_validate(new_rows, "--json", "--target", "outcome", "--drop-unlabelled")
    assert (summary["score"], summary["rows"]) == (expected, 199)


def test_validate_overwrites_only_fsrepro_report(run_validate, new_rows):
    for _ in range(2):
        run_validate(new_rows, "--report", "v.html")
    Path("mine.html").write_text("mine")
    assert "mine.html exists and is not" in run_validate(
        new_rows, "--report", "mine.html", status=1
    )
    assert Path("mine.html").read_text() == "mine"


def test_validate_matches_validate_file(run_validate, train_model, new_rows):
    summary, text = run_validate(new_rows, "--json"), run_validate(new_rows)
    result = validate_file(f"{train_model()}.json", "new.csv")
    assert summarize_validation(result, format_flag) == summary
    assert format_validation(result, format_flag) + "\n" == text
