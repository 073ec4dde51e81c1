import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fsrepro.papers.aco import findings, tables
from fsrepro.papers.claims.verdicts import judge_claims

SPLIT_ACCURACIES = np.tile([0.7, 0.8, 0.9, 0.75, 0.85, 0.8], 2)
NOISE = np.tile([1, -1, 2, -2, 0, 0], 2) / 1000


def make_sweep_runs(gain_at_3, gain_at_8):
    """Return synthetic runs in which 3 and 8 ants gain the given accuracy over 5 ants."""
    effects = {3: gain_at_3 + NOISE, 5: 0, 8: gain_at_8 - NOISE}
    return pd.concat(
        pd.DataFrame({"value": ants, "seed": range(12), "accuracy": SPLIT_ACCURACIES + effect})
        for ants, effect in effects.items()
    ).assign(evaluations=10, size=4, search_score=0.9)


def test_summarize_sweep_reports_judged_paired_interval():
    rows = make_sweep_runs(-0.02, -0.05).iloc[::-1].assign(dataset="toy")
    reported = tables.summarize_sweep(rows, rows, [5]).loc[3, ["change", "low", "high"]].tolist()
    interval = stats.ttest_1samp(2 - 100 * NOISE, 0).confidence_interval()
    assert reported == pytest.approx([2, *interval])
    judged = judge_claims({"ants": rows}, {}).loc[0, ["ours", "low", "high"]]
    assert reported == pytest.approx((100 * judged).tolist())


@pytest.mark.parametrize(
    ("gain_at_3", "gain_at_8", "expected"),
    [
        (-0.02, -0.02, "higher than at `5` with `3` and `8`. Together"),
        (-0.02, 0.02, "lower than at `5` with `8`"),
        (-0.005, 0, "with `3`. **There is no effect above one point"),
        (0, 0, "No value differs clearly from `5`. **There is no effect"),
    ],
)
def test_describe_sweep_reflects_differences(gain_at_3, gain_at_8, expected):
    rows = make_sweep_runs(gain_at_3, gain_at_8)
    assert expected in findings.describe_sweep(tables.summarize_sweep(rows, rows, [5]), [5], 12)


def test_findings_give_no_verdict_for_too_few_seeds():
    rows = make_sweep_runs(0.1, 0.1).query("seed < 9").assign(dataset="wdbc", all_accuracy=0.5)
    table = tables.summarize_sweep(rows, rows, [5])
    assert table["low"].isna().all()
    assert "too few" in findings.describe_sweep(table, [5], 9)
    assert "too few" in findings.describe_gains(
        tables.compute_accuracy_gains(rows.query("value == 5"))
    )


def test_single_run_votes_are_split_between_ties():
    rows = pd.DataFrame({"seed": [0, 0, 1, 1], "value": [3, 5] * 2, "repeat": 0})
    sweeps = {"ants": rows.assign(single_accuracy=[1, 1, 1, 0])}
    assert tables.compute_single_run_votes(sweeps, {"ants": [5]}).loc["ants"].tolist() == [25, 50]


@pytest.mark.parametrize(
    ("gain", "expected"),
    [(0.05, "subset beats"), (-0.05, "All features beat"), (0, "no effect above")],
)
def test_describe_gains_reflects_gain(gain, expected):
    rows = pd.DataFrame(
        {
            "dataset": "wdbc",
            "all_accuracy": SPLIT_ACCURACIES,
            "accuracy": SPLIT_ACCURACIES + gain + NOISE,
        }
    )
    assert expected in findings.describe_gains(tables.compute_accuracy_gains(rows))
    assert "published" in tables.compute_accuracy_gains(rows)
    assert "published" not in tables.compute_accuracy_gains(rows.assign(dataset="heart"))


def test_find_misprints_returns_three_reductions_and_four_accuracies():
    table = tables.find_misprints()
    is_reduction = table["quantity"].str.startswith("reduction")
    assert table[is_reduction]["nearest possible"].round(2).tolist() == [33.33, 79.41, 53.33]
    assert table[~is_reduction]["published"].round(2).tolist() == [94.5, 95.57, 64.29, 77.5]
