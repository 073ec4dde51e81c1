"""The seeds that judge the claims. The sample sizes were fixed before those seeds were run.

A pilot study on seeds below `FIRST_SEED` estimated the variance components, and the rules were
revised after it. The verdicts therefore use different seeds.
"""

import math

from scipy import stats

from fsrepro.papers.claims.rules import ERROR_RATE, MARGIN
from fsrepro.papers.study import rules

# The first seed of the confirmatory runs. A round number above the pilot study's seeds.
FIRST_SEED = 1000
# Validation rules for notebook parameters. `seeds=None` selects the planned number of seeds.
SEED_RULES = {
    "seeds": rules.allow_none(rules.whole(1, 10_000)),
    "first_seed": rules.whole(0, 2**31),
}

# Standard deviations of the final accuracy on one split, from 40 pilot seeds of 17 settings.
SUBSET_DEVIATION = 0.0196
NETWORK_DEVIATION = 0.0337
# Final networks averaged per subset. One takes a twentieth of the time of a search and causes most
# of the variance.
FINAL_NETWORKS = 6
# Runs of the control setting per seed. It is shared by 16 comparisons, so the optimal allocation is
# sqrt(16) (Dunnett, 1955).
REPEATS = 4
# Multiplies the pilot's standard deviation, which 40 seeds estimate only roughly. A heuristic.
SAFETY_FACTOR = 1.2

# Seed counts for claims 6 to 9 and 16, for claim 10, for claims 11 to 15, and for each alternative
# interpretation of the GA paper. They are heuristics.
TABLE_SEEDS = 40
EPOCH_SEEDS = 100
GA_SEEDS = 200
GA_INTERPRETATION_SEEDS = 100


def compute_paired_deviation() -> float:
    """Return the expected standard deviation, over seeds, of one paired accuracy difference."""
    search_variance = SUBSET_DEVIATION**2 + NETWORK_DEVIATION**2 / FINAL_NETWORKS
    return math.sqrt(search_variance * (1 + 1 / REPEATS))


def compute_sample_size(deviation: float, half_width: float) -> int:
    """Return the seed count for a confidence interval of `half_width`, rounded up to tens."""
    return 10 * math.ceil((stats.norm.isf(ERROR_RATE / 2) * deviation / half_width) ** 2 / 10)


# An interval no wider than MARGIN cannot contain both 0 and MARGIN, so it is never inconclusive.
SWEEP_SEEDS = compute_sample_size(SAFETY_FACTOR * compute_paired_deviation(), MARGIN / 2)


def get_seed_range(count: int, first_seed: int = FIRST_SEED) -> range:
    """Return `count` consecutive seeds from `first_seed`."""
    return range(first_seed, first_seed + count)
