"""Simulated populations with known performance, for the coverage benchmarks.

A population is a large, finite table, and a sample is a random set of its groups. So the value of a
measure on the whole table is its exact true value, however heavy the tails are.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

# Fraction of the variance of each feature, and of the noise, that the rows of a group share.
INTRACLASS_CORRELATION = 0.7
# The coefficients of the features, with unit norm. Two features are irrelevant.
COEFFICIENTS = np.array([0.8, -0.48, 0.36, 0.0, 0.0])
# A sample is redrawn unless each class has this many groups, which `select` requires.
MIN_CLASS_GROUPS = 5
NOISE_DISTRIBUTIONS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda rng, size: rng.normal(size=size),
    "t3": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
    "lognormal": lambda rng, size: (rng.lognormal(size=size) - 1.65) / 2.16,
}


class Scenario(NamedTuple):
    """A latent outcome of `signal` times a unit-variance score plus unit-variance noise."""

    n_groups: int
    signal: float
    class_fractions: tuple[float, ...] = ()
    """The prevalence of each class. If empty, the latent outcome is the target."""
    mean_group_size: int = 1
    noise: str = "normal"
    undetectable_fraction: float = 0.0
    """The fraction of the positive rows that are drawn regardless of their features."""


class Sample(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray


def build_population(scenario: Scenario, n_rows: int, seed: int) -> Sample:
    """Generate about `n_rows` rows, in groups of unequal size."""
    rng, n_groups = np.random.default_rng(seed), n_rows // scenario.mean_group_size
    groups = np.arange(n_groups).repeat(1 + rng.poisson(scenario.mean_group_size - 1, n_groups))
    correlation = INTRACLASS_CORRELATION * (scenario.mean_group_size > 1)

    def draw_column(distribution: str) -> np.ndarray:
        draw = NOISE_DISTRIBUTIONS[distribution]
        shared, individual = draw(rng, n_groups)[groups], draw(rng, len(groups))
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * individual

    X = pd.DataFrame({f"x{index}": draw_column("normal") for index in range(len(COEFFICIENTS))})
    y = scenario.signal * X.to_numpy() @ COEFFICIENTS + draw_column(scenario.noise)
    if scenario.class_fractions:
        y = np.digitize(y, np.quantile(y, np.cumsum(scenario.class_fractions)[:-1]))
        if fraction := scenario.undetectable_fraction:
            y |= rng.random(len(y)) < y.mean() * fraction / (1 - fraction)
    return Sample(X, y, groups)


def draw_rows(scenario: Scenario, population: Sample, rng: np.random.Generator) -> np.ndarray:
    """Return the row indices of `scenario.n_groups` random groups of `population`."""
    while True:
        chosen = rng.choice(population.groups[-1] + 1, scenario.n_groups, replace=False)
        starts, stops = np.searchsorted(population.groups, [chosen, chosen + 1])
        rows = np.concatenate(list(map(np.arange, starts, stops, strict=True)))
        y, groups = population.y[rows], population.groups[rows]
        labels = range(len(scenario.class_fractions))
        if all(len(set(groups[y == label])) >= MIN_CLASS_GROUPS for label in labels):
            return rows


def compute_true_measures(
    y: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray | None
) -> dict[str, float]:
    """Compute each measure independently of the implementation under test."""
    if probabilities is None:
        return {
            "r2": metrics.r2_score(y, predicted),
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "mae": metrics.mean_absolute_error(y, predicted),
            "calibration_slope": np.polyfit(predicted, y, 1)[0],
            "mean_error": np.mean(y - predicted),
        }
    if probabilities.shape[1] > 2:
        return {
            "roc_auc_ovr": metrics.roc_auc_score(y, probabilities, multi_class="ovr"),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
            "accuracy": np.mean(y == predicted),
        }
    risk, is_correct = probabilities[:, 1], y == predicted
    log_odds = logit(risk.clip(1e-12, 1 - 1e-12))
    recalibration = LogisticRegression(alpha=1e-12, tol=1e-8, solver="newton-cholesky")
    return {
        "auroc": metrics.roc_auc_score(y, risk),
        "sensitivity": is_correct[y == 1].mean(),
        "specificity": is_correct[y == 0].mean(),
        "ppv": is_correct[predicted == 1].mean(),
        "npv": is_correct[predicted == 0].mean(),
        "calibration_slope": recalibration.fit(log_odds[:, None], y).coef_[0, 0],
        "calibration_intercept": brentq(lambda a: expit(log_odds + a).mean() - y.mean(), -30, 30),
        "brier": np.mean((risk - y) ** 2),
    }


def summarize_coverage(trials: Iterable[tuple[Any, ...]]) -> list[dict]:
    """Summarise (scenario, measure, true value, low, high) records, with one row per measure.

    Coverage is among the intervals that were given. `given` is the fraction of trials with one.
    """
    table = pd.DataFrame(trials, columns=["scenario", "measure", "truth", "low", "high"])
    table["width"] = table["high"] - table["low"]
    is_covered = table["truth"].between(table["low"] - 1e-12, table["high"] + 1e-12)
    table["covered"] = is_covered.astype(float).where(table["width"].notna())
    rows = []
    for measure, records in table.groupby("measure", sort=False):
        if len(coverage := records.groupby("scenario")["covered"].mean().dropna()):
            rows.append(
                {
                    "measure": measure,
                    "worst scenario": coverage.idxmin(),
                    "lowest coverage": coverage.min(),
                    "mean coverage": coverage.mean(),
                    "median width": records["width"].median(),
                    "given": records["width"].notna().mean(),
                }
            )
    return rows
