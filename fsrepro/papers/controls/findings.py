"""Sentences that report the significant results of the controls, by data set."""

import pandas as pd

from fsrepro.papers.controls.summaries import (
    SIGNIFICANT_NEGATIVE,
    SIGNIFICANT_POSITIVE,
    summarize_differences,
)
from fsrepro.papers.study.prose import describe_seed_shortage, join_phrases

BIAS = "protocol - untouched"
GAIN = "untouched - all_features"
BALANCED_GAIN = "untouched_balanced - all_features_balanced"


def describe_bias(rows: pd.DataFrame) -> str:
    """Describe the selection bias: the paper's reported accuracy minus the held-out accuracy."""
    return _describe_difference(
        rows,
        BIAS,
        "The reported accuracy is clearly higher than the untouched one on",
        "It is the untouched accuracy that is clearly higher on",
        "The reported accuracy cannot be told from the untouched one.",
    )


def describe_gain(rows: pd.DataFrame) -> str:
    """Describe the subset's gain over all features in held-out balanced accuracy.

    Predicting the majority class more often cannot raise balanced accuracy.
    """
    return _describe_difference(
        rows,
        BALANCED_GAIN,
        "In balanced accuracy on untouched rows, the subset clearly beats all features on",
        "In balanced accuracy, all features clearly beat the subset on",
        "In balanced accuracy on untouched rows, the subset cannot be told from all features.",
    )


def describe_permuted_gain(rows: pd.DataFrame) -> str:
    """Describe the subset's gain over all features in accuracy, for runs with permuted labels."""
    return _describe_difference(
        rows,
        GAIN,
        "With nothing to learn, the subset still beats all features in plain accuracy on",
        "With nothing to learn, all features beat the subset in plain accuracy on",
        "With nothing to learn, the subset's plain accuracy cannot be told from all features'.",
    )


def _describe_difference(
    rows: pd.DataFrame, expression: str, positive_prefix: str, negative_prefix: str, fallback: str
) -> str:
    """List the data sets on which `expression` differs significantly from zero."""
    table = summarize_differences(rows, ["dataset"], expression)
    if shortage := describe_seed_shortage(table["runs"].min()):
        return shortage
    sentences = [
        f"{prefix} {join_phrases(_format_effects(significant))}."
        for result, prefix in (
            (SIGNIFICANT_POSITIVE, positive_prefix),
            (SIGNIFICANT_NEGATIVE, negative_prefix),
        )
        if len(significant := table[table["result"] == result])
    ]
    return " ".join(sentences) or fallback


def _format_effects(table: pd.DataFrame) -> list[str]:
    """Format each data set with its absolute mean difference in percentage points."""
    return [
        f"`{name}` (by {100 * abs(mean):.1f}{' points' * (index == 0)})"
        for index, (name, mean) in enumerate(zip(table["dataset"], table["mean"], strict=True))
    ]
