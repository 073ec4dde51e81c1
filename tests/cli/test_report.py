from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from fsrepro import load_model


def read_report(stem):
    return BeautifulSoup(Path(f"{stem}.html").read_bytes(), "html.parser")


def parse_effects(row):
    return np.array([float(td.text) for td in row.select("td:not(.ratio)") if td.text])


def compute_total(page, case):
    """Compute the linear predictor of `case` from the tables of `page` alone."""
    total = parse_effects(page.select_one("#intercept"))
    for section in page.select(".term"):
        value = case[section.h3.text]
        rows = {row.th.text: parse_effects(row) for row in section.select("tbody tr")}
        if pd.isna(value):
            total += rows.get("(missing)", rows.get("(any other)"))
        elif section.select(".levels"):
            total += rows.get(value, rows["(any other)"])
        else:
            del rows["(missing)"]
            knots, effects = list(map(float, rows)), np.array(list(rows.values()))
            total += [np.interp(float(value), knots, line) for line in effects.T]
    return total


@pytest.mark.parametrize("arguments", ["relapse", "relapse --no-curves", "stay", "grade"])
def test_report_tables_reproduce_model_predictions(train_model, draw_cohort, arguments):
    stem = train_model(*arguments.split())
    page, model = read_report(stem), load_model(f"{stem}.json")
    new_rows = draw_cohort(20, 2).replace(-999, np.nan).astype({"stage": str})
    new_rows.loc[0, ["age", "smoking"]] = 150, "pipe"
    example = {row.span.text: row.b.text for row in page.select("#example .step")}
    totals = np.array(
        [compute_total(page, case) for case in [*new_rows.to_dict("records"), example]]
    )
    displayed = [float(td.text.rstrip("%")) for td in page.select("#example .main td")]
    if model.classes_ is None:
        np.testing.assert_allclose(totals[:-1, 0], model.predict(new_rows), atol=0.25)
        np.testing.assert_allclose(totals[-1], displayed, atol=0.25)
    else:
        probabilities = expit(totals) if len(model.classes_) == 2 else softmax(totals, axis=1)
        expected = model.predict_proba(new_rows)[:, -probabilities.shape[1] :]
        np.testing.assert_allclose(probabilities[:-1], expected, atol=1e-4)
        np.testing.assert_allclose(100 * probabilities[-1], displayed, atol=0.06)


def test_report_leads_with_subset_and_score_and_has_all_sections(train_model):
    page = read_report(train_model())
    top = page.text.split("Would another model")[0]
    assert top.index("smoking") < top.index("Held-out AUROC") < top.index("Sensitivity")
    assert all(row.th.small.text for row in page.select(".measures tbody tr"))
    titles = [image["alt"] for image in page.select("figure img")]
    assert titles == ["ROC curve", "Calibration", "Decision curve"]
    assert len(page.select("#yardsticks tbody tr")) == 3 and page.select("#path .main")
    missing_counts = {row.th.text: row.td.text for row in page.select("#candidates tbody tr")}
    assert missing_counts["age"] == "0" and missing_counts["crp"].endswith("%)")
    assert not any("interval" in term.text for term in page.select(".term"))
    assert [i["alt"] for i in read_report(train_model("stay")).select("figure img")][
        -1
    ] == "Residuals"


def test_report_gives_odds_ratios_for_linear_terms(train_model):
    stem = train_model("relapse", "--no-curves")
    cases = pd.DataFrame({"age": [50, 60], "crp": 1.0, "smoking": "never", "stage": "1"})
    ratio = np.exp(
        np.diff(load_model(f"{stem}.json").additive.compute_linear_predictor(cases)[0])[0]
    )
    assert f"Odds ratio {ratio:.3f} for each rise of 10." in read_report(stem).text


def test_exported_predictions_reproduce_held_out_score(train_model, draw_cohort):
    rows, table = pd.read_csv(f"{train_model()}.csv", dtype={"record_id": str}), draw_cohort(150, 0)
    assert rows["record_id"].equals(table["record_id"]) and rows["observed"].equals(
        table["relapse"]
    )
    assert rows.groupby("patient")["fold"].nunique().max() == 1
    aurocs = [
        roc_auc_score(f["observed"] == "ill", f["probability"]) for _, f in rows.groupby("fold")
    ]
    assert load_model(f"{train_model()}.json").held_out["score"] == pytest.approx(np.mean(aurocs))


@pytest.mark.parametrize("target", ["relapse", "stay", "grade"])
def test_validation_report_compares_populations(run_command, train_model, draw_cohort, target):
    new_rows = draw_cohort(60, 1)
    new_rows.assign(age=new_rows["age"] + 30).to_csv("new.csv", index=False)
    summary = run_command(
        "validate", f"{train_model(target)}.json", "new.csv", "--json", "--report", "v.html"
    )
    page = read_report("v")
    assert f"{summary['score']:.3f}" in page.select_one(".lead").text
    assert page.select_one("#population .main").text.startswith("age")
    assert len(page.select("figure img")) >= 2 and len(page.select(".term")) == 4
