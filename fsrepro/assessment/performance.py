"""Measures of discrimination, calibration and error, computed from held-out predictions."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit
lazy from sklearn.metrics import roc_auc_score

from fsrepro.assessment.intervals import Estimate, TargetScaleEstimate
from fsrepro.assessment.jackknife import Jackknife

# Probabilities are clipped to this distance from 0 and 1, where the log odds are infinite.
PROBABILITY_EPSILON = 1e-12
# Iteration limit of the calibration regressions, past which a fit is undefined. A heuristic.
MAX_NEWTON_ITERATIONS = 50
# Predictions are miscalibrated if a confidence interval lies wholly outside its range here. No
# model is exactly calibrated, so a test of the ideal value would fail on any large table. The mean
# error is a fraction of the RMSE. Conventions.
CALIBRATED_RANGES = {
    "calibration_slope": (0.8, 1.25),
    "calibration_intercept": (-0.15, 0.15),
    "mean_error": (-0.1, 0.1),
}


def score_binary_classifier(
    model: Any, X: Any, y: Any, positive: Any, weights: Any = None
) -> dict[str, float]:
    """Return sensitivity, specificity and AUROC, each NaN if `y` lacks a class that it requires."""
    is_positive = np.asarray(y) == positive
    weights = np.ones(len(is_positive)) if weights is None else weights
    is_correct = (np.asarray(model.predict(X)) == positive) == is_positive
    scores = {
        name: np.average(is_correct[mask], weights=weights[mask]) if weights[mask].any() else np.nan
        for name, mask in (("sensitivity", is_positive), ("specificity", ~is_positive))
    }
    risk = None if np.isnan([*scores.values()]).any() else _predict_risk(model, X, positive)
    auroc = np.nan if risk is None else roc_auc_score(is_positive, risk, sample_weight=weights)
    return scores | {"auroc": auroc}


def estimate_binary_measures(
    jackknife: Jackknife, actual: np.ndarray, predicted: np.ndarray, risk: np.ndarray
) -> dict[str, Estimate]:
    """Estimate AUROC, sensitivity, specificity, PPV and NPV from masks of the positive class."""
    is_correct = actual == predicted
    strata = {"sensitivity": actual, "specificity": ~actual, "ppv": predicted, "npv": ~predicted}
    auroc = _replicate_auroc(jackknife, actual, risk)
    return {"auroc": jackknife.estimate_proportion(auroc, actual, ~actual)} | {
        name: jackknife.estimate_proportion(jackknife.replicate_mean(is_correct, stratum), stratum)
        for name, stratum in strata.items()
    }


def estimate_multiclass_measures(
    jackknife: Jackknife, actual: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Estimate]:
    """Estimate macro-averaged AUROC and recall over the classes in `actual`, and accuracy.

    `actual` and `predicted` are column indices of `probabilities`.
    """
    class_masks = {k: actual == k for k in np.unique(actual)}
    strata, is_correct = list(class_masks.values()), predicted == actual
    aurocs = (_replicate_auroc(jackknife, m, probabilities[:, k]) for k, m in class_masks.items())
    recalls = (jackknife.replicate_mean(is_correct, mask) for mask in strata)
    accuracy, all_rows = jackknife.replicate_mean(is_correct), np.ones(len(actual), bool)
    return {
        "roc_auc_ovr": jackknife.estimate_proportion(reduce(np.add, aurocs) / len(strata), *strata),
        "balanced_accuracy": jackknife.estimate_proportion(
            reduce(np.add, recalls) / len(strata), *strata
        ),
        "accuracy": jackknife.estimate_proportion(accuracy, all_rows),
    }


def estimate_calibration(
    jackknife: Jackknife, actual: np.ndarray, risk: np.ndarray
) -> dict[str, Estimate]:
    """Estimate the calibration slope (Cox, 1958), the intercept at slope 1, and the Brier score."""
    log_odds = logit(risk.clip(PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON))
    design = np.column_stack([log_odds, np.ones(len(log_odds))])
    brier, all_rows = jackknife.replicate_mean((risk - actual) ** 2), np.ones(len(actual), bool)
    # Both fits are replicated by one Newton step from their solution on all rows.
    coefficients = _fit_logistic(actual, design, 0 * log_odds, [1.0, 0.0])
    if np.isnan(coefficients).any():
        coefficients = _fit_logistic(actual, design, 0 * log_odds, [0.0, 0.0])
    p = expit(design @ coefficients)
    slope = coefficients[0] + _replicate_slope(jackknife, log_odds, actual - p, p * (1 - p))
    intercept = _fit_logistic(actual, design[:, 1:], log_odds, [0.0])
    p = expit(log_odds + intercept)
    information = jackknife.replicate_sum(p * (1 - p))
    intercepts = intercept + jackknife.replicate_sum(actual - p) / information
    return {
        "calibration_slope": jackknife.estimate_unbounded(slope),
        "calibration_intercept": jackknife.estimate_unbounded(intercepts, 1 / information[0]),
        "brier": jackknife.estimate_proportion(brier, all_rows, is_binomial=False),
    }


def estimate_regression_measures(
    jackknife: Jackknife, actual: np.ndarray, predicted: np.ndarray
) -> dict[str, Estimate]:
    """Estimate R², RMSE, MAE, the calibration slope and the mean error."""
    errors = actual - predicted
    mse, centred = jackknife.replicate_mean(errors**2), actual - actual.mean()
    variance = jackknife.replicate_mean(centred**2) - jackknife.replicate_mean(centred) ** 2
    unexplained, rmse = map(jackknife.estimate_error, (mse / variance, np.sqrt(mse)))
    explained = max(0.0, variance[0] - mse[0])
    # An unobserved large error would add as much to the variance of the target as to the MSE.
    max_unexplained = np.maximum(unexplained.high, 1 - explained / np.add(rmse.high**2, explained))
    mae, mean_error = jackknife.replicate_mean(np.abs(errors)), jackknife.replicate_mean(errors)
    slope = _replicate_slope(jackknife, predicted, centred, np.ones(len(actual)))
    return {
        "r2": Estimate(1 - unexplained.value, float(1 - max_unexplained), 1 - unexplained.low),
        "rmse": TargetScaleEstimate(*rmse),
        "mae": TargetScaleEstimate(*jackknife.estimate_error(mae)),
        "calibration_slope": jackknife.estimate_unbounded(slope),
        "mean_error": TargetScaleEstimate(*jackknife.estimate_unbounded(mean_error)),
    }


def find_miscalibration(measures: dict[str, Estimate]) -> list[str]:
    """Return the names of the `measures` that are significantly outside `CALIBRATED_RANGES`."""
    names = []
    for name, (low, high) in CALIBRATED_RANGES.items():
        scale = measures["rmse"].value if name == "mean_error" and name in measures else 1.0
        if name in measures and (
            measures[name].high < low * scale or measures[name].low > high * scale
        ):
            names.append(name)
    return names


def compute_net_benefit(
    actual: np.ndarray, risk: np.ndarray, thresholds: np.ndarray
) -> pd.DataFrame:
    """Compute the decision curves of the model and of treating all (Vickers and Elkin, 2006).

    The net benefit at threshold t is (true positives - false positives * t / (1 - t)) / n_rows.
    """
    odds = thresholds / (1 - thresholds)
    true_positives, false_positives = (
        (mask.sum() - np.searchsorted(np.sort(risk[mask]), thresholds)) / len(risk)
        for mask in (actual, ~actual)
    )
    treat_all = actual.mean() - odds * (1 - actual.mean())
    curves = {"model": true_positives - odds * false_positives, "all": treat_all}
    return pd.DataFrame(curves, index=thresholds)


def _predict_risk(model: Any, X: Any, positive: Any) -> np.ndarray | None:
    """Return the decision values or probabilities of class `positive`, or None if unavailable."""
    index = list(model.classes_).index(positive)
    if hasattr(model, "decision_function"):
        return model.decision_function(X) * (1 if index else -1)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)[:, index]
    return None


def _replicate_auroc(jackknife: Jackknife, actual: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Return the AUROC's replicates, linearised by placement values (DeLong et al., 1988)."""
    ranks = np.unique(risk, return_inverse=True)[1]
    # For each row, the fraction of cases, and of controls, with a lower risk. A tie counts as 0.5.
    cases_below, controls_below = (
        (counts.cumsum() - counts / 2)[ranks] / counts.sum()
        for counts in (np.bincount(ranks, actual), np.bincount(ranks, ~actual))
    )
    by_cases = jackknife.replicate_mean(controls_below, actual)
    by_controls = jackknife.replicate_mean(1 - cases_below, ~actual)
    return by_cases + (by_controls - by_controls[0])


def _replicate_slope(
    jackknife: Jackknife, x: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the replicates of the weighted least-squares slope of residuals / weights on `x`."""
    x = x - np.median(x)
    total, first, second = (jackknife.replicate_sum(weights * x**power) for power in range(3))
    spread = second - first**2 / total
    mean_residual = jackknife.replicate_sum(residuals) / total
    covariance = jackknife.replicate_sum(x * residuals) - first * mean_residual
    # Below this bound, `x` is constant and `spread` is rounding error.
    return covariance / np.where(spread > 1e-12 * second[0], spread, np.nan)


def _fit_logistic(
    y: np.ndarray, X: np.ndarray, offset: np.ndarray, initial_coefficients: list[float]
) -> np.ndarray:
    """Return the coefficients of a logistic regression, which are NaN if it diverges."""
    w = np.array(initial_coefficients)
    for _ in range(MAX_NEWTON_ITERATIONS):
        p = expit(X @ w + offset)
        hessian = (X.T * (p * (1 - p))) @ X
        if not np.isfinite(hessian).all() or np.linalg.cond(hessian) > 1e12:
            break
        step = np.linalg.solve(hessian, X.T @ (y - p))
        # Damped, because a full Newton step overshoots far from the optimum.
        w = w + step / max(1.0, float(np.sqrt(np.mean((X @ step) ** 2))) / 2)
        if np.abs(step).max() < 1e-5:
            return w
    return np.full(len(w), np.nan)
