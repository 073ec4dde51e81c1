"""Decision rules. Each maps per-seed values to an estimate, an interval and a verdict.

`n_comparisons` is the number of tests that could support a claim. The Bonferroni correction divides
the family-wise error rate, `ERROR_RATE`, among them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fsrepro.papers.study.prose import MIN_SEEDS

HOLDS = "holds"
NO_EFFECT = "no effect above one point"
UNDER_MARGIN = "not by as much as one point"
DEPENDS = "depends on the reading"
FAILS_AS_INTERPRETED = "fails as we read it"
FAILS = "fails"
INCONCLUSIVE = "inconclusive"
NO_VERDICT = "no verdict"
VERDICTS = (
    HOLDS, DEPENDS, NO_EFFECT, UNDER_MARGIN, FAILS_AS_INTERPRETED, FAILS, INCONCLUSIVE, NO_VERDICT
)  # fmt: skip
RULED_OUT = (NO_EFFECT, UNDER_MARGIN, FAILS)

# Equivalence margin: the smallest effect that counts for or against a claim. One percentage point
# of accuracy, by convention.
MARGIN = 0.01
# Two-sided significance level, by convention.
ERROR_RATE = 0.05
# The mean of equal floats can differ from them by a rounding error, which must not count as an
# effect. A heuristic: far above rounding error, and far below the accuracy of one row.
ROUNDING_TOLERANCE = 1e-9


class Finding(NamedTuple):
    """A point estimate (`ours`), its interval and a verdict. The fields are column names."""

    ours: float
    low: float
    high: float
    verdict: str


def compute_mean_interval(values: ArrayLike, n_comparisons: int = 1) -> tuple[float, float, float]:
    """Return the mean and its Student's t confidence bounds, which are NaN for too few seeds."""
    sample = np.asarray(values, float)
    if len(sample) < MIN_SEEDS:
        return sample.mean(), np.nan, np.nan
    quantile = stats.t.isf(ERROR_RATE / n_comparisons / 2, len(sample) - 1)
    mean, half_width = sample.mean(), quantile * sample.std(ddof=1) / np.sqrt(len(sample))
    return mean, mean - half_width, mean + half_width


def judge_superiority(
    effects: ArrayLike, margin: float = MARGIN, n_comparisons: int = 1
) -> Finding:
    """Judge the claim that the mean of `effects` is above zero."""
    mean, low, high = compute_mean_interval(effects, n_comparisons)
    return Finding(mean, low, high, judge_effect(low, high, margin))


def judge_noninferiority(
    losses: ArrayLike, margin: float = MARGIN, n_comparisons: int = 1
) -> Finding:
    """Judge the claim of no loss. It fails exactly where the claim of a loss would hold."""
    loss = judge_superiority(losses, margin, n_comparisons)
    opposite = {HOLDS: FAILS} | dict.fromkeys(RULED_OUT, HOLDS)
    return loss._replace(verdict=opposite.get(loss.verdict, loss.verdict))


def judge_best_setting(
    differences: ArrayLike, margin: float = MARGIN, n_comparisons: int = 1
) -> Finding:
    """Judge the claim that a setting is best, by its difference from the strongest alternative.

    `differences` has one row per seed and one column per alternative. The verdict is `NO_EFFECT`
    only if every interval lies within `margin`. Each alternative adds a comparison that can fail by
    chance, so `FAILS` also requires a negative sign from `compute_significant_signs`.
    """
    columns = np.asarray(differences, float).T
    if not columns.size:
        return Finding(np.nan, np.nan, np.nan, NO_VERDICT)
    means, lows, highs = np.transpose(
        [compute_mean_interval(column, n_comparisons) for column in columns]
    )
    verdict = judge_effect(lows.min(), highs.min(), margin)
    if verdict == NO_EFFECT and highs.max() >= margin:
        verdict = UNDER_MARGIN
    if verdict == FAILS and -1 not in compute_significant_signs(differences):
        verdict = UNDER_MARGIN
    return Finding(means.min(), lows.min(), highs.min(), verdict)


def compute_significant_signs(differences: ArrayLike) -> list[int]:
    """Return the sign of each column's mean, or 0 if not significant (Bonferroni-corrected)."""
    columns = np.asarray(differences, float).T
    bounds = (compute_mean_interval(column, len(columns))[1:] for column in columns)
    return [int(low > ROUNDING_TOLERANCE) - int(high < -ROUNDING_TOLERANCE) for low, high in bounds]


def judge_published_value(runs: ArrayLike, published: float, tolerance: float) -> Finding:
    """Judge whether `published`, within `tolerance`, could come from the distribution of `runs`.

    The claim holds if the value lies between the 2.5th and 97.5th percentiles of `runs`, which is
    the interval returned. It fails if the value lies outside both the range of `runs` and Student's
    t prediction interval.
    """
    values = np.asarray(runs, float)
    mean, _, mean_high = compute_mean_interval(values)
    if np.isnan(mean_high):
        return Finding(mean, np.nan, np.nan, NO_VERDICT)
    low, high = np.quantile(values, [ERROR_RATE / 2, 1 - ERROR_RATE / 2])
    prediction_half_width = (mean_high - mean) * np.sqrt(len(values) + 1)
    lower_limit, upper_limit = (
        min(values.min(), mean - prediction_half_width),
        max(values.max(), mean + prediction_half_width),
    )
    is_inside = low - tolerance <= published <= high + tolerance
    is_outside = published < lower_limit - tolerance or published > upper_limit + tolerance
    verdict = NO_VERDICT if np.isnan(published) else _choose_verdict(is_inside, is_outside)
    return Finding(mean, low, high, verdict)


def judge_success_rate(successes: ArrayLike, min_rate: float, n_comparisons: int = 1) -> Finding:
    """Judge the claim that the success rate exceeds `min_rate`.

    `successes` has one row per seed. A seed's runs share folds and an initial population, so they
    are correlated. The Clopper-Pearson interval therefore uses the effective sample size (Korn and
    Graubard, 1998).
    """
    runs = np.asarray(successes, float)
    mean, by_seed = runs.mean(), runs.mean(axis=1)
    if len(runs) < MIN_SEEDS:
        return Finding(mean, np.nan, np.nan, NO_VERDICT)
    variance = by_seed.var(ddof=1) / len(runs)
    effective_size = (
        min(mean * (1 - mean) / variance, runs.size) if variance > ROUNDING_TOLERANCE else len(runs)
    )
    n_successes, n_failures, tail = (
        effective_size * mean,
        effective_size * (1 - mean),
        ERROR_RATE / n_comparisons / 2,
    )
    low = stats.beta.ppf(tail, n_successes, n_failures + 1) if n_successes else 0.0
    high = stats.beta.isf(tail, n_successes + 1, n_failures) if n_failures else 1.0
    return Finding(mean, low, high, _choose_verdict(low > min_rate, high < min_rate))


def judge_effect(low: float, high: float, margin: float) -> str:
    """Return the verdict on a claimed positive effect with the interval from `low` to `high`.

    An interval inside (-margin, margin) gives `NO_EFFECT`, even if it excludes zero.
    """
    if np.isnan(low):
        return NO_VERDICT
    if -margin < low and high < margin:
        return NO_EFFECT
    if low > ROUNDING_TOLERANCE or high < -ROUNDING_TOLERANCE:
        return HOLDS if low > 0 else FAILS
    return UNDER_MARGIN if high < margin else INCONCLUSIVE


def _choose_verdict(holds: bool, fails: bool) -> str:
    """Return `HOLDS` if `holds`, else `FAILS` if `fails`, else `INCONCLUSIVE`."""
    return HOLDS if holds else FAILS if fails else INCONCLUSIVE


# Each rule's value in the `rule` column of a table of verdicts.
RULE_NAMES: dict[Callable[..., Finding], str] = {
    judge_superiority: "positive",
    judge_noninferiority: "negligible",
    judge_best_setting: "best",
    judge_published_value: "plausible",
    judge_success_rate: "usual",
}
