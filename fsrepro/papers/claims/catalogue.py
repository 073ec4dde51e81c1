"""The sixteen claims: the per-seed statistic of each, and the decision rule that judges it.

The claims use these tables of runs. Each has the columns `dataset` and `seed`, and:

- ants, q0, kappa, generations: `value` of the setting, and the final networks' mean `accuracy`
- networks: `all_accuracy`, `accuracy` and `size`
- epochs: `loss`, the accuracy lost by choosing a subset after 25 epochs instead of 700
- genetic, a row for each operator pair: `n_features`, `optimum`, `all_accuracy`, `accuracy`,
  `size`, and `share`, the number of subsets generated divided by the number of possible subsets
- classes: `n_classes`, and `shortfall`, LDA's accuracy minus CHAT's
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fsrepro.papers.claims import rules
from fsrepro.papers.claims.rules import MARGIN

# Tolerance for published accuracies, some of which are truncated at the fourth decimal.
PRINT_TOLERANCE = 0.0002
# "Every run" is interpreted as a success rate of 19 in 20.
EVERY_RUN_RATE = 0.95
# Claim 14 concerns the GA paper's larger data sets, of which Heart has the fewest features.
LARGE_DATASET_MIN_FEATURES = 13

Measure = Callable[[pd.DataFrame], pd.Series | pd.DataFrame]


@dataclass(frozen=True)
class Claim:
    """A published claim, the table of runs (`evidence`) that tests it, and its decision rule."""

    number: int
    paper: str
    text: str
    evidence: str
    quantity: str
    measure: Measure
    rule: Callable[..., rules.Finding]
    threshold: float
    """The rule's `margin`, `tolerance` or `min_rate`."""
    per_dataset: bool = True
    min_features: int = 0


def make_mean_measure(expression: str) -> Measure:
    """Return a measure that averages the pandas `expression` over each seed's runs."""
    return lambda rows: rows.eval(expression).groupby(rows["seed"]).mean()


def make_success_measure(condition: str) -> Measure:
    """Return a measure of whether each run meets `condition`, with one row per seed."""

    def evaluate_condition(rows: pd.DataFrame) -> pd.DataFrame:
        """Return a Boolean table with one row per seed and one column per run."""
        runs = rows.assign(met=rows.eval(condition), run=rows.groupby("seed").cumcount())
        return runs.pivot(index="seed", columns="run", values="met")

    return evaluate_condition


def make_difference_measure(*claimed_values: float) -> Measure:
    """Return a measure of the mean accuracy at `claimed_values` minus that at each other value."""

    def compute_differences(rows: pd.DataFrame) -> pd.DataFrame:
        """Return the paired differences, with one row per seed and one column per other value."""
        accuracy = rows.pivot_table("accuracy", "seed", "value")
        is_claimed = accuracy.columns.isin(claimed_values)
        return accuracy.loc[:, ~is_claimed].rsub(accuracy.loc[:, is_claimed].mean(axis=1), axis=0)

    return compute_differences


def compute_added_ant_error(rows: pd.DataFrame) -> pd.Series:
    """Return each seed's mean error with more than 5 ants minus its error with 5."""
    return make_difference_measure(5)(rows[rows["value"] >= 5]).mean(axis=1)


def compute_halvings_per_feature(rows: pd.DataFrame) -> pd.Series:
    """Return each seed's least-squares slope of -log2(`share`) on the feature count."""
    halvings = -np.log2(rows.pivot_table("share", "seed", "n_features"))
    centred = halvings.columns.to_numpy(float) - np.mean(halvings.columns)
    return halvings @ centred / (centred @ centred or np.nan)


def compute_shortfall_increase(rows: pd.DataFrame) -> pd.Series:
    """Return each seed's `shortfall` with all classes minus that with two classes."""
    shortfall = rows.pivot_table("shortfall", "seed", "n_classes")
    return shortfall.diff(axis=1).sum(axis=1, min_count=1)


DIFFERENCE_LABEL = "accuracy lead over the strongest rival"
GAIN_LABEL = "accuracy gained over all features"

# fmt: off
CLAIMS = (
    Claim(1, "ACO", "5 ants are best", "ants",
          DIFFERENCE_LABEL, make_difference_measure(5), rules.judge_best_setting, MARGIN),
    Claim(2, "ACO", "More ants raise the error", "ants",
          "error added by more than 5 ants", compute_added_ant_error,
          rules.judge_superiority, MARGIN),
    Claim(3, "ACO", "q0 = 0.8 is best", "q0",
          DIFFERENCE_LABEL, make_difference_measure(0.8), rules.judge_best_setting, MARGIN),
    Claim(4, "ACO", "κ of 0.8 to 0.9 is best", "kappa",
          DIFFERENCE_LABEL, make_difference_measure(0.8, 0.9), rules.judge_best_setting, MARGIN),
    Claim(5, "ACO", "5 generations are best", "generations",
          DIFFERENCE_LABEL, make_difference_measure(5), rules.judge_best_setting, MARGIN),
    Claim(6, "ACO", "Table 3's accuracy with all features", "networks",
          "accuracy", make_mean_measure("all_accuracy"),
          rules.judge_published_value, PRINT_TOLERANCE),
    Claim(7, "ACO", "Table 3's accuracy with the subset", "networks",
          "accuracy", make_mean_measure("accuracy"), rules.judge_published_value, PRINT_TOLERANCE),
    Claim(8, "ACO", "Table 3's subset size", "networks",
          "features", make_mean_measure("size"), rules.judge_published_value, 0),
    Claim(9, "ACO", "Selection improves accuracy", "networks",
          GAIN_LABEL, make_mean_measure("accuracy - all_accuracy"),
          rules.judge_superiority, MARGIN),
    Claim(10, "ACO", "25 epochs are enough to rank subsets", "epochs",
          "accuracy lost by short training", make_mean_measure("loss"),
          rules.judge_noninferiority, MARGIN),
    Claim(11, "GA", "Table 1's optimum", "genetic",
          "accuracy", make_mean_measure("optimum"), rules.judge_published_value, PRINT_TOLERANCE),
    Claim(12, "GA", "Every run comes within 3% of the optimum", "genetic",
          "share of runs that do", make_success_measure("accuracy >= 0.97 * optimum"),
          rules.judge_success_rate, EVERY_RUN_RATE),
    Claim(13, "GA", "The share of subsets evaluated", "genetic",
          "share, mean of six runs", make_mean_measure("share"), rules.judge_published_value, 0),
    Claim(13, "GA", "The share evaluated falls as features grow", "genetic",
          "halvings for each added feature", compute_halvings_per_feature,
          rules.judge_superiority, 0, per_dataset=False),
    Claim(14, "GA", "Half or more of the features go", "genetic",
          "share of runs that do", make_success_measure("2 * size <= n_features"),
          rules.judge_success_rate, EVERY_RUN_RATE, min_features=LARGE_DATASET_MIN_FEATURES),
    Claim(15, "GA", "Selection improves accuracy", "genetic",
          GAIN_LABEL, make_mean_measure("accuracy - all_accuracy"),
          rules.judge_superiority, MARGIN),
    Claim(16, "GA", "CHAT does worse with many classes", "classes",
          "growth of its shortfall against LDA", compute_shortfall_increase,
          rules.judge_superiority, MARGIN),
)
# fmt: on
