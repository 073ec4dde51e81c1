"""Compare two models of a column and a binary outcome: censored survival, and logistic risk."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import betainc, expit, logit
lazy from scipy.optimize import least_squares

# All were chosen on simulated cohorts and predictors, and the tables of benchmarks/alarms.py.
BIN_COUNT = 16  # quantile bins of the time, to whose counts both models are fitted
# The logistic model's misfit must exceed this multiple of the survival model's, plus the margin.
MISFIT_RATIO, MISFIT_MARGIN = 1.3, 4


def fits_survival_model(times: np.ndarray, is_censored: np.ndarray) -> bool:
    """Return whether censored survival explains `times` clearly better than a logistic risk."""
    times = times / times.max()
    unique = np.unique(times)
    indices = unique.searchsorted(np.quantile(times, np.arange(1, BIN_COUNT) / BIN_COUNT))
    # Edges lie midway between distinct values, which allows for rounding.
    edges = np.unique([0, *(unique[indices] + unique[(indices - 1).clip(0)]) / 2, 1])
    counts = np.array([np.histogram(times[rows], edges)[0] for rows in (~is_censored, is_censored)])
    # Censoring may start at once, or at the earliest censored times.
    delays = logit(np.clip([0, np.quantile(times[is_censored], 0.05)], 0.001, 0.9))
    survival_misfit = min(
        _minimize_misfit(partial(_predict_survival, edges), counts, [1, 0, 0, 0, 0, delay])
        for delay in delays
    )
    logistic_misfit = _minimize_misfit(partial(_predict_logistic, edges), counts, [0, 1, 1, 1, -3])
    return MISFIT_RATIO * survival_misfit + MISFIT_MARGIN < logistic_misfit


def _predict_survival(edges: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Predict bin probabilities for log-logistic events with a cure rate, and beta censoring."""
    (rate, shape, alpha, beta), (cured, delay) = np.exp(parameters[:4]), expit(parameters[4:])
    with np.errstate(over="ignore"):
        event_free = cured + (1 - cured) / (1 + (rate * edges) ** shape)
    uncensored = 1 - betainc(alpha, beta, ((edges - delay) / (1 - delay)).clip(0, 1))
    curves = np.array([event_free, uncensored])
    return -np.diff(curves) * (curves[::-1, 1:] + curves[::-1, :-1]) / 2


def _predict_logistic(edges: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Predict bin probabilities for a beta-distributed predictor with a logistic risk."""
    (alpha, beta), extent = np.exp(parameters[:2]), expit(parameters[2])
    masses = np.diff(betainc(alpha, beta, extent * edges[:-1]), append=1)
    risks = expit(parameters[3] + parameters[4] * (edges[1:] + edges[:-1]) / 2)
    return masses * np.array([risks, 1 - risks])


def _minimize_misfit(
    predict: Callable[[np.ndarray], np.ndarray], counts: np.ndarray, start: list[float]
) -> float:
    """Minimise the squared Anscombe residuals, whose sum is distributed like the deviance."""

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        expected = counts.sum() * predict(parameters)
        return 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 3 / 8)).ravel()

    return 2 * least_squares(compute_residuals, start, bounds=(-30, 30), ftol=1e-4).cost
