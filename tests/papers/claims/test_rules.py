import numpy as np
import pytest
from scipy import stats

from fsrepro.papers.claims import plan, rules

NOISE = np.tile([-1.0, 1.0], 10)


def make_sample(low, high):
    """Return 20 values whose 95% confidence interval is `low` to `high` percentage points."""
    half_width = stats.t.isf(0.025, 19) * stats.sem(NOISE)
    return ((low + high) / 2 + NOISE * (high - low) / 2 / half_width) / 100


def test_mean_interval_matches_bonferroni_t_interval():
    values = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.99)
    assert rules.compute_mean_interval(values, n_comparisons=5)[1:] == pytest.approx(
        tuple(expected)
    )


@pytest.mark.parametrize(
    ("low", "high", "effect", "loss"),
    [
        (0.2, 1.2, "holds", "fails"),
        (-1.2, -0.2, "fails", "holds"),
        (0.3, 0.5, "no effect above one point", "holds"),
        (-0.5, -0.3, "no effect above one point", "holds"),
        (-0.9, 0.9, "no effect above one point", "holds"),
        (-1.5, 0.5, "not by as much as one point", "holds"),
        (-0.5, 1.5, "inconclusive", "inconclusive"),
    ],
)
def test_superiority_and_noninferiority_share_one_margin(low, high, effect, loss):
    assert rules.judge_superiority(make_sample(low, high)).verdict == effect
    assert rules.judge_noninferiority(make_sample(low, high)).verdict == loss


def test_superiority_is_conclusive_for_interval_narrower_than_margin():
    for low in np.linspace(-3, 3, 121):
        assert rules.judge_superiority(make_sample(low, low + 0.999)).verdict != "inconclusive"


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([(0.5, 1.5), (2, 3)], "holds"),
        ([(-1.5, -0.5), (2, 3)], "fails"),
        ([(-0.5, 0.5), (0.1, 0.9)], "no effect above one point"),
        ([(-0.5, 0.5), (2, 3)], "not by as much as one point"),
        ([(-4, -0.1), (2, 3)], "not by as much as one point"),
        ([(-2, 2), (2, 3)], "inconclusive"),
    ],
)
def test_best_setting_is_judged_against_strongest_alternative(intervals, verdict):
    finding = rules.judge_best_setting(
        np.transpose([make_sample(*interval) for interval in intervals])
    )
    assert finding.verdict == verdict
    assert (100 * finding.low, 100 * finding.high) == pytest.approx(intervals[0])


@pytest.mark.parametrize(
    ("published", "verdict"),
    [(20, "holds"), (38, "holds"), (39, "inconclusive"), (42, "inconclusive"), (50, "fails")],
)
def test_published_value_holds_only_within_central_percentiles(published, verdict):
    assert rules.judge_published_value(np.arange(40), published, 0).verdict == verdict


def test_success_rate_uses_effective_sample_size():
    clustered = np.repeat(np.arange(100) >= 4, 6).reshape(100, 6)
    dispersed = clustered.reshape(6, 100).T
    exact = stats.binomtest(96, 100).proportion_ci()
    assert rules.judge_success_rate(clustered, 0.9)[1:3] == pytest.approx(tuple(exact), abs=0.001)
    exact = stats.binomtest(576, 600).proportion_ci()
    assert rules.judge_success_rate(dispersed, 0.9)[1:3] == pytest.approx(tuple(exact))


@pytest.mark.parametrize(("n_seeds", "verdict"), [(20, "inconclusive"), (100, "holds")])
def test_success_rate_needs_many_seeds_without_failures(n_seeds, verdict):
    assert rules.judge_success_rate(np.ones((n_seeds, 6)), 0.95).verdict == verdict


def test_planned_seed_count_makes_sweeps_conclusive():
    assert plan.SWEEP_SEEDS == 160
    rng = np.random.default_rng(0)
    for _ in range(200):
        differences = rng.normal(
            rng.uniform(-0.01, 0.02), plan.compute_paired_deviation(), (160, 4)
        )
        finding = rules.judge_best_setting(differences)
        assert finding.verdict != "inconclusive"
        assert finding.high - finding.low < rules.MARGIN
