"""Sentences that report which variants differ significantly from a reference, paired by seed."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from fsrepro.papers.controls import summaries
from fsrepro.papers.study.prose import describe_seed_shortage, join_phrases


def compare_variants(rows: pd.DataFrame, factor: str, reference: Any, metric: str) -> pd.DataFrame:
    """Compare each level of `factor` with `reference`, averaging other settings within a seed."""
    by_seed = rows.groupby(["dataset", "seed", factor], sort=False)[metric].mean().reset_index()
    return summaries.compare_with_reference(by_seed, factor, reference, metric)


def describe_variants(
    rows: pd.DataFrame,
    factor: str,
    reference: Any,
    metric: str,
    *,
    label: Callable[[Any], str] = str,
    verbs: tuple[str, str] = ("beats", "trails"),
) -> str:
    """Describe the significant differences from `reference` in `metric`, which is a proportion.

    `label` formats a level of `factor`. `verbs` describe a positive and a negative difference.
    """
    if rows[factor].nunique() < 2:
        return f"There is nothing to compare with {label(reference)}."
    if shortage := describe_seed_shortage(rows["seed"].nunique()):
        return shortage
    table = compare_variants(rows, factor, reference, metric)
    if (table[["low", "high"]].abs() < 1e-12).all(axis=None):
        return f"In every seed, each variant ties with {label(reference)}."
    has_several_datasets = table["dataset"].nunique() > 1
    sentences = []
    for result, verb in zip(
        (summaries.SIGNIFICANT_POSITIVE, summaries.SIGNIFICANT_NEGATIVE), verbs, strict=True
    ):
        for variant, significant in table[table["result"] == result].groupby(factor, sort=False):
            effects = join_phrases(
                f"by {100 * abs(mean):.1f}{' points' * (index == 0)}"
                + f" on {dataset}" * has_several_datasets
                for index, (dataset, mean) in enumerate(significant[["dataset", "mean"]].to_numpy())
            )
            sentences.append(f"{label(variant)} {verb} {label(reference)} {effects}.")
    unclear = table[
        ~table["result"].isin([summaries.SIGNIFICANT_POSITIVE, summaries.SIGNIFICANT_NEGATIVE])
    ]
    if len(unclear):
        bounds = f"{100 * unclear['low'].min():+z.1f} and {100 * unclear['high'].max():+z.1f}"
        variants = [label(variant) for variant in unclear[factor].unique()]
        if sentences:
            sentences.append(f"No other difference is clear; each lies between {bounds} points.")
        else:
            subject = f"{variants[0]} cannot" if len(variants) == 1 else "Nothing can"
            sentences.append(
                f"{subject} be told apart from {label(reference)}: any difference lies between "
                f"{bounds} points."
            )
    return " ".join(map(_capitalize_sentence, sentences))


def _capitalize_sentence(sentence: str) -> str:
    """Capitalise `sentence`, unless it starts with a symbol such as α or a name such as k-NN."""
    token = sentence.split()[0]
    is_word = token.isascii() and token.islower() and not token.startswith("k-")
    return sentence[0].upper() + sentence[1:] if is_word else sentence
