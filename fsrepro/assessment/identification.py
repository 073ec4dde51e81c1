"""Identify the registered metric that a custom scorer computes, by comparing their values."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from fsrepro._utils.validation import take_rows
from fsrepro.assessment.predictions import Predictions
from fsrepro.metrics import METRICS, Metric
from fsrepro.metrics.recognition import ESTIMATOR_SCORE_NAME

# The number and size of the random samples on which two metrics must agree. Heuristics.
N_TRIALS, ROWS_PER_TRIAL = 3, 101


def identify_metric(metric: Metric, model: Any, X: Any, y: Any) -> Metric:
    """Return the registered metric that equals `metric` on random samples, or else `metric`."""
    if metric.is_known:
        return METRICS[metric.name] if metric.scorer is None else metric
    candidates, rng, scores = list(METRICS.values()), np.random.default_rng(0), set()
    with warnings.catch_warnings(action="ignore"):
        for _ in range(N_TRIALS):
            # Half the rows get another row's target, so that even a perfect model makes errors.
            rows, other_rows = rng.integers(len(y), size=(2, ROWS_PER_TRIAL))
            X_trial = take_rows(X, rows)
            y_trial = take_rows(y, np.where(rng.random(len(rows)) < 0.5, rows, other_rows))
            scores.add(score := _try_metric(metric, model, X_trial, y_trial))
            try:
                arguments = Predictions.from_model(model, X_trial), np.arange(len(rows)), y_trial
            except ValueError:
                return metric
            candidates = [
                candidate
                for candidate in candidates
                if np.isclose(_try_metric(candidate, *arguments), score, 1e-9, 0)
            ]
    if not candidates or len(scores) == 1:
        return metric
    is_unnamed = metric.name in (ESTIMATOR_SCORE_NAME, "score")
    return candidates[0] if is_unnamed else replace(candidates[0], name=metric.name)


def _try_metric(metric: Metric, *arguments: Any) -> float:
    """Return ``metric(*arguments)``, or NaN if it raises."""
    try:
        return metric(*arguments)
    except Exception:  # Most metrics do not apply to a given model and target.
        return np.nan
