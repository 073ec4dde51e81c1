import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fsrepro.assessment.intervals import estimate_mean, estimate_proportion, estimate_stability


def test_estimate_mean_widens_interval_for_shared_training_rows():
    scores = np.array([0.7, 0.8, 0.75, 0.9, 0.6])
    uncorrected = stats.ttest_1samp(scores, 0).confidence_interval()
    value, low, high = estimate_mean(scores, test_train_ratio=1 / 4)
    assert value == pytest.approx(0.75)
    assert high - low == pytest.approx((uncorrected.high - uncorrected.low) * math.sqrt(1 + 5 / 4))


def test_estimate_proportion_uses_group_count_at_zero_variance():
    estimate = estimate_proportion([1.0] * 10, 1 / 9, stratum_sizes=[(60, 20)])
    assert estimate == pytest.approx((1, 0.025 ** (1 / 20), 1))


@given(st.lists(st.integers(0, 8), min_size=2, max_size=10))
def test_estimate_proportion_is_never_narrower_than_binomial(correct):
    n = 8 * len(correct)
    value, low, high = estimate_proportion(np.array(correct) / 8, 1 / 9, [(n, n)])
    binomial = stats.binomtest(sum(correct), n).proportion_ci()
    assert 0 <= low <= value <= high <= 1
    assert low <= binomial.low + 1e-9 and high >= binomial.high - 1e-9


def test_stability_equals_kuncheva_index_for_equal_sizes():
    subsets = [{0, 1, 2}, {0, 1, 3}, {0, 4, 5}, {0, 1, 2}]
    pairs = itertools.combinations(subsets, 2)
    kuncheva = np.mean([(len(a & b) * 8 - 9) / (3 * 5) for a, b in pairs])
    assert estimate_stability([[f in s for f in range(8)] for s in subsets]).value == pytest.approx(
        kuncheva
    )


def test_stability_interval_matches_jackknife():
    z = np.random.default_rng(0).random((400, 6)) < [0.9, 0.8, 0.5, 0.2, 0.1, 0.1]
    replicates = [estimate_stability(np.delete(z, row, axis=0)).value for row in range(400)]
    value, low, _ = estimate_stability(z)
    assert (value - low) / 1.96 == pytest.approx(np.std(replicates) * math.sqrt(399), rel=0.02)


def test_stability_is_one_for_identical_subsets_and_nan_for_full_sets():
    assert estimate_stability([[1, 0], [1, 0]]) == (1, 1, 1)
    assert math.isnan(estimate_stability([[1, 1], [1, 1]]).value)
