"""Combine the scores of the outer folds into an estimate and its confidence interval."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fsrepro.assessment import intervals
from fsrepro.assessment.intervals import Estimate
from fsrepro.assessment.jackknife import compute_influence
from fsrepro.assessment.predictions import Predictions
from fsrepro.metrics import Metric
from fsrepro.splitters import Split, is_forward_chaining

# Fold values show the error of testing, but little of the error of fitting: the model on all rows
# is not the mean of the folds' models. These constants add that as a standard error. They were
# chosen on simulated tables with little or no signal, where it matters most.
# For a loss: a multiple of the loss divided by the number of groups.
LOSS_ERROR_FACTOR = 2.0
# For a difference between two models, and for the optimism: a fraction of the width of the score's
# interval.
DIFFERENCE_ERROR_FRACTION, OPTIMISM_ERROR_FRACTION = 0.06, 0.15


@dataclass(frozen=True, eq=False)
class FoldDesign:
    """The outer folds, and each row's target, group code and sample weight."""

    folds: list[Split]
    y: np.ndarray
    groups: np.ndarray
    weights: np.ndarray | None

    @cached_property
    def test_rows(self) -> np.ndarray:
        """The concatenated test indices of all folds."""
        return np.concatenate([test for _, test in self.folds])

    @cached_property
    def fold_numbers(self) -> np.ndarray:
        """The 1-based fold number of each entry in `test_rows`."""
        sizes = [len(test) for _, test in self.folds]
        return np.repeat(np.arange(1, len(sizes) + 1), sizes)

    @property
    def _test_train_ratio(self) -> float:
        return len(self.test_rows) / sum(len(train) for train, _ in self.folds)

    def is_paired_with(self, other: FoldDesign) -> bool:
        """Return whether `other` has the same test folds, targets and weights."""
        fields = ("test_rows", "fold_numbers", "y", "weights")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in fields)

    def compute_fold_values(
        self, metric: Metric, scores: ArrayLike, predictions: Predictions
    ) -> np.ndarray:
        """Return one value per fold, with the estimate as their mean and its error as their spread.

        For most metrics these are `scores`. A metric that is biased on small folds is computed on
        the pooled `predictions`, and the values are its jackknife pseudo-values.
        """
        if metric.folds != "pool":
            return np.asarray(scores, dtype=float)
        y = self.y[self.test_rows]
        if metric.against_spread and is_forward_chaining(self.folds):
            # Centre each period on its mean, or a trend in y would count as explained variance.
            fold_means = pd.Series(y).groupby(self.fold_numbers).transform("mean").to_numpy()
            centred = predictions.outputs["predict"] - fold_means
            predictions, y = Predictions({"predict": centred}, None), y - fold_means

        def score_rows(mask: np.ndarray) -> float:
            rows = np.flatnonzero(mask)
            if self.weights is None:
                return metric(predictions, rows, y[rows])
            weights = self.weights[self.test_rows[rows]]
            return metric(predictions, rows, y[rows], sample_weight=weights)

        value = score_rows(np.ones(len(y), bool))
        with warnings.catch_warnings(action="ignore"):
            replicates = [score_rows(self.fold_numbers != n + 1) for n in range(len(self.folds))]
            return value + np.nan_to_num(compute_influence(np.array([value, *replicates])))

    def estimate_difference(
        self,
        values: ArrayLike,
        interval: tuple[float, float],
        error_fraction: float = DIFFERENCE_ERROR_FRACTION,
    ) -> Estimate:
        """Estimate the mean of fold differences from a score whose interval is `interval`."""
        min_error = error_fraction * (interval[1] - interval[0])
        return intervals.estimate_mean(values, self._test_train_ratio, min_error)

    def estimate_optimism(self, values: ArrayLike, score: Estimate) -> Estimate:
        """Estimate the search score minus the true score, from the folds' differences `values`.

        An error in `score` is also one in the optimism, so the interval spans its reflection.
        """
        value, low, high = self.estimate_difference(values, score[1:], OPTIMISM_ERROR_FRACTION)
        total = value + score.value
        return Estimate(value, min(low, total - score.high), max(high, total - score.low))

    def estimate_metric(self, metric: Metric, values: ArrayLike) -> Estimate:
        """Estimate `metric` from its fold values, with an interval within its range."""
        values = np.asarray(values, dtype=float)
        if metric.name == "neg_max_error":  # No sample bounds the maximum of a population.
            return Estimate(float(np.mean(values)), np.nan, np.nan)
        if metric.share_of is None or self.y.dtype.names:
            loss = np.nan_to_num(metric.high - np.mean(values), posinf=0.0)
            min_error = LOSS_ERROR_FACTOR * loss / len(np.unique(self.groups[self.test_rows]))
            if metric.name in ("neg_brier_score", "neg_log_loss"):
                # These depend on the prevalence, whose sampling error stratified folds do not show.
                counts = pd.Series(self.groups).groupby(self.y).nunique()
                min_error += loss * np.sqrt(max(0.0, 1 / counts.min() - 1 / counts.mean())) / 2
            value, low, high = intervals.estimate_mean(values, self._test_train_ratio, min_error)
            if loss > 0:  # A loss is skewed, so its far limit is curved like that of a logarithm.
                low -= (value - low) * min(1.0, (value - low) / loss) / 2
            return Estimate(value, *np.clip([low, high], metric.low, metric.high).tolist())
        strata = {
            "rows": [np.ones(len(self.y), bool)],
            "classes": [self.y == label for label in pd.unique(self.y)],
            "positives": [self.y == metric.positive],
        }
        return self.estimate_proportion(values, strata[metric.share_of])

    def estimate_proportion(self, values: ArrayLike, strata: list[np.ndarray]) -> Estimate:
        """Estimate a mean of one proportion per row mask in `strata` from its fold values."""
        is_tested = np.isin(np.arange(len(self.y)), self.test_rows)
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        sizes = [
            intervals.compute_stratum_size(self.groups, weights * is_tested * s) for s in strata
        ]
        return intervals.estimate_proportion(values, self._test_train_ratio, sizes)
