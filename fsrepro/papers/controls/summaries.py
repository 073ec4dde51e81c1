"""Paired comparisons and selection stability, from the rows of the control experiments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fsrepro.assessment.intervals import estimate_stability
from fsrepro.papers.claims import rules
from fsrepro.papers.study.prose import MIN_SEEDS

SIGNIFICANT_POSITIVE, SIGNIFICANT_NEGATIVE, NOT_SIGNIFICANT = "ahead", "behind", "unclear"


def summarize_differences(rows: pd.DataFrame, by: Sequence[str], expression: str) -> pd.DataFrame:
    """Return each group's mean of `expression`, its Student t interval and its significant sign.

    A group has one row per seed. The intervals are Bonferroni-corrected for the number of groups.
    """
    groups = rows.assign(difference=rows.eval(expression)).groupby(list(by), sort=False)
    records = []
    for key, group in groups:
        mean, low, high = rules.compute_mean_interval(group["difference"], groups.ngroups)
        result = (
            SIGNIFICANT_POSITIVE
            if low > rules.ROUNDING_TOLERANCE
            else SIGNIFICANT_NEGATIVE
            if high < -rules.ROUNDING_TOLERANCE
            else NOT_SIGNIFICANT
        )
        summary = {"mean": mean, "low": low, "high": high, "runs": len(group), "result": result}
        records.append(dict(zip(by, key, strict=True)) | summary)
    return pd.DataFrame(records)


def compare_with_reference(
    rows: pd.DataFrame, factor: str, reference: Any, metric: str, by: Sequence[str] = ("dataset",)
) -> pd.DataFrame:
    """Summarise `metric` at each level of `factor` minus that at `reference`, paired by seed."""
    is_reference, keys = rows[factor] == reference, [*by, "seed"]
    if not is_reference.any() or is_reference.all():
        raise ValueError(f"{factor} must include {reference!r} and at least one other value.")
    reference_rows = rows.loc[is_reference, [*keys, metric]].rename(columns={metric: "reference"})
    paired = rows[~is_reference].merge(reference_rows, on=keys, validate="many_to_one")
    return summarize_differences(paired, [*by, factor], f"{metric} - reference")


def summarize_stability(rows: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Return each group's stability index (Nogueira et al., 2018) with its confidence interval."""
    records = []
    for key, group in rows.groupby(list(by), sort=False):
        features = np.arange(group["n_features"].iloc[0])
        estimate, low, high = estimate_stability(
            [np.isin(features, subset) for subset in group["subset"]]
        )
        if len(group) < MIN_SEEDS:
            low = high = np.nan
        summary = {"stability": estimate, "low": low, "high": high, "runs": len(group)}
        summary["distinct_subsets"] = len(set(map(tuple, group["subset"])))
        records.append(dict(zip(by, key, strict=True)) | summary)
    return pd.DataFrame(records)
