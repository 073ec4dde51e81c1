"""95% confidence intervals for the mean of fold scores or of jackknife pseudo-values.

A variance estimate is too small whenever the sample lacks the rare rows that dominate the variance:
the one missed case, or the one large error. So each limit allows for one such unobserved row.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

# The upper quantile of a two-sided 95% confidence interval.
UPPER_QUANTILE = 0.975
# The unobserved value on the long side of a skewed sample is TAIL_FACTOR times the amount by which
# that side is longer, and shifts the mean by at most MAX_TAIL_ERRORS standard errors. Chosen on
# simulated lognormal and Student errors: higher values add width and little coverage.
TAIL_FACTOR, MAX_TAIL_ERRORS = 3.0, 1.5
# The maximum for cross-validated values, whose corrected variance already allows for most of it.
MAX_CORRECTED_TAIL_ERRORS = 0.5


class Estimate(NamedTuple):
    """A point estimate and its 95% confidence interval.

    Attributes
    ----------
    value : float
    low, high : float
        The bounds of the interval, or NaN if it is undefined.
    """

    value: float
    low: float
    high: float

    def format_parts(self) -> tuple[str, str]:
        """Format the value and the interval for display.

        Returns
        -------
        value, interval : str
            `interval` is empty if it is undefined.
        """
        value, low, high = (f"{x:z.3f}" if abs(x) < 1e3 else f"{x:,.0f}" for x in self)
        interval = "" if math.isnan(self.low) else f"{low} to {high}"
        return "undefined" if math.isnan(self.value) else value, interval

    def __str__(self) -> str:
        value, interval = self.format_parts()
        return f"{value} (95% interval {interval})" if interval else value


class TargetScaleEstimate(Estimate):
    """An estimate in the units of the target, which may have any order of magnitude."""

    def format_parts(self) -> tuple[str, str]:
        """Format the value and the interval to 3 significant digits of the largest magnitude."""
        if not 0 < (magnitude := np.nanmax(np.abs([*self, 0.0]))) < math.inf:
            return super().format_parts()
        decimals = max(0, 2 - math.floor(math.log10(magnitude)))
        value, low, high = (f"{number:z,.{decimals}f}" for number in self)
        return value, "" if math.isnan(self.low) else f"{low} to {high}"


UNDEFINED = Estimate(math.nan, math.nan, math.nan)
# The difference between a model and itself.
NO_DIFFERENCE = Estimate(0.0, 0.0, 0.0)


def estimate_mean(values: ArrayLike, test_train_ratio: float, min_error: float = 0.0) -> Estimate:
    """Estimate a mean with the corrected t interval (Nadeau and Bengio, 2003).

    If `values` are skewed, the limit on the long side includes one value beyond their range.
    `min_error` is a standard error that `values` cannot show, and is added in quadrature.
    """
    x = _drop_missing(values)
    mean, variance, t = _compute_moments(x, test_train_ratio)
    if math.isnan(variance):
        return Estimate(mean, math.nan, math.nan)
    shift = TAIL_FACTOR * float(x.max() + x.min() - 2 * mean) / len(x)
    max_errors = MAX_CORRECTED_TAIL_ERRORS if test_train_ratio else MAX_TAIL_ERRORS
    below, above = (
        side + t * math.sqrt(variance + min_error**2 + side**2)
        for side in np.clip([-shift, shift], 0, max_errors * math.sqrt(variance)).tolist()
    )
    return Estimate(mean, mean - below, mean + above)


def estimate_proportion(
    values: ArrayLike, test_train_ratio: float, stratum_sizes: ArrayLike, is_binomial: bool = True
) -> Estimate:
    """Estimate the average over strata of a mean of numbers between 0 and 1.

    `stratum_sizes` has a (row count, group count) pair for each stratum. Each limit is a quantile
    of the beta distribution with the mean and variance that result from adding one row, at that end
    of the range, to the smallest stratum. For one proportion of independent rows, this is the
    interval of Clopper and Pearson (1934).

    If `is_binomial`, the variance is at least the binomial one, so folds that agree by chance
    cannot narrow the interval.
    """
    x = _drop_missing(values)
    p, variance, t = _compute_moments(x, test_train_ratio)
    if math.isnan(variance):
        return Estimate(p, math.nan, math.nan)
    p, sizes = min(1.0, max(0.0, p)), np.asarray(stratum_sizes, dtype=float)
    # The variance is highest if the rows of a group, and the strata, are perfectly correlated.
    max_variance = p * (1 - p) / sizes[:, 1].min() * (1 + len(x) * test_train_ratio)
    variance = min(max_variance, variance * (t / ndtri(UPPER_QUANTILE)) ** 2)
    if is_binomial:
        variance = max(variance, p * (1 - p) * np.mean(1 / sizes[:, 0]) / len(sizes))
    # The added row has the weight 1 / (n + 1). Rows of a group tend to fail together, so a
    # stratum's size is taken as the geometric mean of its row count and its group count.
    if variance > 1e-20:
        n = min(len(sizes) * math.sqrt(sizes.prod(axis=1).min()), p * (1 - p) / variance)
    else:  # Zero variance gives no information on the correlation within groups.
        n = len(sizes) * sizes[:, 1].min()

    def compute_lower_limit(mean: float) -> float:
        if mean < 1e-12:
            return 0.0
        shifted_mean = mean * n / (n + 1)
        spread = (n * min(n * variance, mean * (1 - mean)) + shifted_mean * mean) / (n + 1)
        size = (n + 2) * shifted_mean * (1 - shifted_mean) / spread - 1
        return float(betaincinv(shifted_mean * size, (1 - shifted_mean) * size, 1 - UPPER_QUANTILE))

    return Estimate(p, min(p, compute_lower_limit(p)), max(p, 1 - compute_lower_limit(1 - p)))


def compute_stratum_size(groups: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the effective numbers of rows and of groups (Kish, 1965), or 1 if there are none."""
    if not weights.any():
        return 1.0, 1.0
    rows, by_group = (w.sum() ** 2 / (w @ w) for w in (1.0 * weights, np.bincount(groups, weights)))
    return float(rows), float(by_group)


def estimate_stability(supports: ArrayLike) -> Estimate:
    """Estimate the stability of subsets, given as mask rows (Nogueira, Sechidis and Brown, 2018).

    It is 1 for identical subsets and about 0 for random ones. It is undefined if every subset
    contains all features. The interval requires independent subsets, which outer folds are not.
    """
    z = np.asarray(supports, dtype=float)
    m = len(z)
    frequencies, size_fractions = z.mean(axis=0), z.mean(axis=1)
    mean_fraction = size_fractions.mean()
    null_variance = mean_fraction * (1 - mean_fraction)
    if null_variance == 0 or m < 2:
        return UNDEFINED
    phi = float(1 - m / (m - 1) * np.mean(frequencies * (1 - frequencies)) / null_variance)
    influence = (
        (z * frequencies).mean(axis=1)
        - size_fractions * mean_fraction
        + phi / 2 * (2 * size_fractions * mean_fraction - size_fractions - mean_fraction + 1)
    ) / null_variance
    half_width = float(ndtri(UPPER_QUANTILE) * math.sqrt(4 * influence.var() / m))
    return Estimate(phi, phi - half_width, min(1.0, phi + half_width))


def _drop_missing(values: ArrayLike) -> np.ndarray:
    x = np.asarray(values, dtype=float)
    return x[~np.isnan(x)]


def _compute_moments(x: np.ndarray, test_train_ratio: float) -> tuple[float, float, float]:
    """Return the mean of `x`, the corrected variance of that mean, and the t quantile."""
    if (k := len(x)) < 2:
        return (float(x[0]) if k else math.nan), math.nan, math.nan
    # Folds share training rows, so their scores are correlated and the factor 1/k is too small.
    variance = (1 / k + test_train_ratio) * x.var(ddof=1)
    return float(x.mean()), float(variance), float(stdtrit(k - 1, UPPER_QUANTILE))
