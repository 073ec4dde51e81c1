"""The delete-a-block jackknife, which nested and external validation share.

A statistic is passed as its *replicates*: its value on all rows, followed by its value without each
block. They are computed from block sums, so the cost does not depend on the number of blocks.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from fsrepro.assessment import intervals
from fsrepro.assessment.intervals import UNDEFINED, UPPER_QUANTILE, Estimate

# A few groups seldom show how skewed the errors are, so the upper limit of an error statistic is
# raised by the fraction ERROR_MARGIN / n_groups. Chosen on 30 to 40 groups with heavy tails.
ERROR_MARGIN = 3.0


@dataclass(frozen=True)
class Jackknife:
    """Confidence intervals from omitting each block of rows in turn.

    `groups` are each row's non-negative group code. The blocks are the `folds`, given as each row's
    fold number, or else the groups. `test_train_ratio` adds the variance of fitting, as it does in
    `intervals.estimate_mean`.
    """

    groups: np.ndarray
    folds: np.ndarray | None = None
    test_train_ratio: float = 0.0

    @cached_property
    def _block_indices(self) -> np.ndarray:
        blocks = self.groups if self.folds is None else self.folds
        return (np.bincount(blocks) > 0).cumsum()[blocks] - 1

    def replicate_sum(self, values: np.ndarray) -> np.ndarray:
        """Return the replicates of the sum of `values`."""
        sums = np.bincount(self._block_indices, values)
        return sums.sum() - np.append(0.0, sums)

    def replicate_mean(self, values: np.ndarray, stratum: np.ndarray | None = None) -> np.ndarray:
        """Return the replicates of the mean of `values` in the mask `stratum`, or in all rows."""
        weights = np.ones(len(values)) if stratum is None else stratum
        return self.replicate_sum(values * weights) / self.replicate_sum(weights)

    def estimate_unbounded(self, replicates: np.ndarray, min_error: float = 0.0) -> Estimate:
        """Estimate a statistic whose range is unbounded, with a t interval."""
        values = self._compute_pseudo_values(replicates)
        return intervals.estimate_mean(values, self.test_train_ratio, min_error)

    def estimate_error(self, replicates: np.ndarray) -> Estimate:
        """Estimate a non-negative error statistic on the log scale, where it is less skewed."""
        if replicates[0] == 0:
            return Estimate(0.0, math.nan, math.nan)
        # Linearised, because the logarithm would magnify the influence of one large error.
        log_estimate = self.estimate_unbounded(
            np.log(replicates[0]) + replicates / replicates[0] - 1
        )
        value, low, high = np.exp(log_estimate).tolist()
        return Estimate(
            value, low, high * (1 + ERROR_MARGIN / np.count_nonzero(np.bincount(self.groups)))
        )

    def estimate_proportion(
        self, replicates: np.ndarray, *strata: np.ndarray, is_binomial: bool = True
    ) -> Estimate:
        """Estimate the average, over the masks `strata`, of a mean of numbers between 0 and 1."""
        if not all(stratum.any() for stratum in strata):
            return UNDEFINED
        sizes = [intervals.compute_stratum_size(self.groups, mask) for mask in strata]
        values = self._compute_pseudo_values(replicates)
        return intervals.estimate_proportion(values, self.test_train_ratio, sizes, is_binomial)

    def _compute_pseudo_values(self, replicates: np.ndarray) -> np.ndarray:
        """Return values whose mean is the statistic and whose variance gives its standard error."""
        # No interval if a replicate is undefined, as when one group contains all rows of a class.
        if not np.isfinite(replicates).all():
            return np.where(np.isfinite(replicates[:1]), replicates[:1], np.nan)
        influence = compute_influence(replicates)
        if self.folds is None:
            influence *= _compute_inflation_factor(influence)
        return replicates[0] + influence


def compute_influence(replicates: np.ndarray) -> np.ndarray:
    """Return each block's jackknife influence, which is NaN where its replicate is."""
    return (len(replicates) - 2) * (np.nanmean(replicates[1:]) - replicates[1:])


def _compute_inflation_factor(influence: np.ndarray) -> float:
    """Return the factor that widens an interval whose variance a few blocks dominate.

    That occurs with large groups or a rare class. The degrees of freedom are approximated from the
    kurtosis of `influence` (Satterthwaite, 1946). A few blocks understate the kurtosis, so the
    result is at most half the nominal degrees of freedom.
    """
    if not (squares := influence**2).any():
        return 1.0
    degrees_of_freedom = 2 * len(influence) / max(squares.var() / squares.mean() ** 2, 1e-9)
    degrees_of_freedom = max(1.0, min(degrees_of_freedom, (len(influence) - 1) / 2))
    nominal_quantile = stdtrit(len(influence) - 1, UPPER_QUANTILE)
    return float(max(1.0, stdtrit(degrees_of_freedom, UPPER_QUANTILE) / nominal_quantile))
