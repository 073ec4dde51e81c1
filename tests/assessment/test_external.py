import numpy as np
import pandas as pd
import pytest

from benchmarks.populations import (
    Scenario,
    build_population,
    compute_true_measures,
    summarize_coverage,
)
from benchmarks.validation import simulate_scenario
from fsrepro import SubsetClassifier, SubsetRegressor
from fsrepro.assessment.intervals import TargetScaleEstimate
from fsrepro.assessment.performance import compute_net_benefit
from fsrepro.workflow import SavedModel


def make_model_and_data(class_fractions=(0.7, 0.3), group_size=1, n_patients=300):
    scenario = Scenario(n_patients, 1.0, class_fractions, group_size)
    X, y, groups = build_population(scenario, 300, seed=0)
    fitted = (SubsetClassifier if class_fractions else SubsetRegressor)(keep=["x0", "x1", "x2"])
    model = SavedModel.from_estimator(fitted.fit(X, y, groups), X, y)
    return model, *build_population(scenario, n_patients, seed=1)


def index_diagnostics(validation):
    return {diagnostic.code: diagnostic for diagnostic in validation.diagnostics}


@pytest.mark.parametrize("design", [((0.7, 0.3), 1), ((0.3, 0.4, 0.3), 3), ((), 1)])
def test_validate_measures_match_reference_implementations(design):
    model, X, y, groups = make_model_and_data(*design)
    probabilities = None if model.classes_ is None else model.predict_proba(X)
    actual = {key: value for key, (value, *_) in model.validate(X, y, groups).measures.items()}
    assert actual == pytest.approx(
        compute_true_measures(y, model.predict(X), probabilities), abs=1e-5
    )


def test_validate_interval_is_not_narrowed_by_repeats_within_groups():
    model, X, y, _ = make_model_and_data(n_patients=80)
    rows = np.arange(80).repeat(6)
    original, grouped = model.validate(X, y), model.validate(X.take(rows), y[rows], rows)
    assert np.ptp(grouped.interval) == pytest.approx(np.ptp(original.interval), rel=0.2)
    assert np.ptp(model.validate(X.take(rows), y[rows]).interval) < 0.6 * np.ptp(original.interval)


def test_validate_intervals_have_nominal_coverage_with_few_groups():
    rows = summarize_coverage(simulate_scenario("regression, 8 groups of 20", 300, 0, 40_000))
    assert 0.92 < np.mean([row["mean coverage"] for row in rows]) < 0.99


def test_validate_reports_covariate_shift_and_miscalibration():
    model, X, y, _ = make_model_and_data()
    result = model.validate(X.assign(x1=X["x1"] + 2, x2=X["x2"].mask(X.index < 90)), y)
    notable = result.population.query("notable")
    assert set(zip(notable["column"], notable["statistic"], strict=True)) == {
        ("x1", "mean"),
        ("x2", "missing"),
    }
    miscalibration = index_diagnostics(result)["validation_miscalibrated"]
    assert "calibration_intercept" in miscalibration.values["measures"]
    assert str(miscalibration) in result.cautions
    assert "validation_miscalibrated" not in index_diagnostics(model.validate(X, y))


def test_target_scale_estimate_keeps_significant_digits():
    assert str(TargetScaleEstimate(2.5e-6, 1.234e-6, 5e-6)).startswith(
        "0.00000250 (95% interval 0.00000123"
    )


def test_validate_gives_no_interval_for_single_positive_row():
    model, X, _, _ = make_model_and_data(n_patients=20)
    result = model.validate(X, np.arange(20) == X["x0"].argmax())
    assert result.score > 0.5 and np.isnan(result.interval).all()
    assert "validation_interval_undefined" in index_diagnostics(result)


def test_net_benefit_matches_manual_calculation():
    actual, risk = np.array([True, True, False, False]), np.array([0.9, 0.1, 0.3, 0.1])
    expected = pd.DataFrame({"model": [1 / 4 - 1 / 16], "all": [1 / 2 - 1 / 8]}, index=[0.2])
    pd.testing.assert_frame_equal(compute_net_benefit(actual, risk, np.array([0.2])), expected)
