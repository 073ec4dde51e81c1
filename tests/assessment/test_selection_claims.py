from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fsrepro.assessment.intervals import estimate_stability
from fsrepro.reporting import summarize_selection, write_selection_report
from fsrepro.workflow import SelectionConfig, run_selection
from fsrepro.workflow.cautions import find_cautions
from fsrepro.workflow.selection_result import _measure_held_out


@pytest.fixture(scope="module")
def noise_result(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 2))).add_prefix("x")
    path = tmp_path_factory.mktemp("noise") / "table.csv"
    table.assign(y=rng.integers(2, size=600)).to_csv(path, index=False)
    return run_selection(SelectionConfig(table=path, target="y", yardsticks=False))


def test_select_intercept_interval_includes_error_of_prevalence(noise_result):
    # The fitted intercept errs by the log odds of the sample's prevalence.
    standard_error = 1 / np.sqrt(600 * 0.5 * 0.5)
    value, low, high = noise_result.measures["calibration_intercept"]
    assert 1.96 < min(value - low, high - value) / standard_error < 3.5


def test_select_reports_stability_without_interval(noise_result):
    expected = {"value": noise_result.assessment.stability, "low": None, "high": None}
    assert summarize_selection(noise_result)["stability"] == expected


def test_select_report_claims_no_finding_on_noise(noise_result, tmp_path):
    write_selection_report(noise_result, tmp_path / "report.html")
    assert "finding" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("sign", [1, -1])
def test_select_gives_slope_interval_only_for_positive_slope(noise_result, sign):
    predictions = noise_result.assessment.predictions
    score = (predictions["observed"] == "1") + np.random.default_rng(0).normal(size=600) - 0.5
    predictions = predictions.assign(probability=expit(sign * score))
    assessment = replace(noise_result.assessment, predictions=predictions)
    measures = _measure_held_out(noise_result.table, noise_result.plan, assessment)
    value, low, high = measures["calibration_slope"]
    assert value == pytest.approx(sign, abs=0.3)
    assert low < 1 < high if sign > 0 else np.isnan([low, high]).all()


@pytest.mark.parametrize(
    ("n_columns", "subsets", "selected", "expected"),
    [
        (5, [range(5)] * 3 + [range(4)], range(5), set()),
        (30, [range(8)] * 4, range(15), {"atypical_subset_size"}),
        (30, [range(3)] * 4, range(3, 6), {"unstable_selection"}),
        (900, [[0, 1, k, k + 1] for k in (2, 4, 6, 8)], range(4), {"unstable_selection"}),
    ],
    ids=["near agreement", "larger subset", "other columns", "half shared"],
)
def test_cautions_follow_overlap_of_subsets(noise_result, n_columns, subsets, selected, expected):
    folds = {"features": list(map(tuple, subsets)), "size": list(map(len, subsets))}
    assessment = replace(
        noise_result.assessment,
        selected=list(selected),
        folds=pd.DataFrame(folds).assign(stop_reason="finished"),
        stability=estimate_stability([np.isin(range(n_columns), s) for s in subsets]).value,
    )
    codes = {caution.code for caution in find_cautions(noise_result.plan, assessment, {})}
    assert codes & {"unstable_selection", "atypical_subset_size"} == expected
