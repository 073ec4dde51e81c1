"""Markdown sentences about the ACO results, generated from the result tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from fsrepro.papers.aco import tables
from fsrepro.papers.claims import rules
from fsrepro.papers.study.prose import describe_seed_shortage, join_phrases

# Training MSE above which a network counts as stalled. It lies just below the 0.25 of a logistic
# output that is saturated at the majority class.
STALLED_ERROR_THRESHOLD = 0.2


def format_code_list(items: Iterable[Any]) -> str:
    """Format `items` as an English list of Markdown code spans, or "" if there are none."""
    code_spans = [f"`{item}`" if isinstance(item, str) else f"`{item:g}`" for item in items]
    return join_phrases(code_spans) if code_spans else ""


def describe_sweep(table: pd.DataFrame, claimed_values: Sequence[float], n_seeds: int) -> str:
    """State which values in `tables.summarize_sweep` are better or worse than `claimed_values`."""
    final_error, others = table["final error"].round(9), table.dropna(subset="change")
    reference = format_code_list(value for value in claimed_values if value in table.index)
    text = (
        f"The final networks' mean error runs from {final_error.min():.1f}%, at "
        f"{format_code_list(final_error.index[final_error == final_error.min()])}, to "
        f"{final_error.max():.1f}%. "
    )
    if others.empty:
        return f"Give a value other than {reference} to compare with it."
    if seed_warning := describe_seed_shortage(n_seeds):
        return text + seed_warning
    margin = 100 * rules.MARGIN
    better, worse = (
        others.index[others["clearly"] == direction] for direction in ("lower", "higher")
    )
    text += (
        _join_sentences(
            (f"It is clearly lower than at {reference} with", format_code_list(better)),
            (f"It is clearly higher than at {reference} with", format_code_list(worse)),
        )
        or f"No value differs clearly from {reference}."
    )
    excludes_zero = (others["low"] > 0) | (others["high"] < 0)
    if excludes_zero.sum() > len(better) + len(worse):
        text += " That allows for how many values are compared, which a single interval does not."
    low, high = others["low"].min(), others["high"].max()
    span = f"the intervals span {low:+.2f} to {high:+.2f} points"
    if -margin < low and high < margin:
        return f"{text} **There is no effect above one point**: {span}."
    return f"{text} Together {span}."


def describe_search_effort(table: pd.DataFrame) -> str:
    """State the evaluation count and search error at the first and last value of a sweep."""
    if len(table) == 1:
        return ""
    first, last = table.iloc[0], table.iloc[-1]
    return (
        f"As {format_code_list([table.index.name])} rises from {format_code_list(table.index[:1])} "
        f"to {format_code_list(table.index[-1:])}, the number of distinct "
        f"subsets scored goes from {first['subsets scored']:.0f} to {last['subsets scored']:.0f}, "
        f"and the search's own error from {first['search error']:.1f}% to "
        f"{last['search error']:.1f}%."
    )


def describe_votes(table: pd.DataFrame, n_seeds: int) -> str:
    """State how reliable tuning on one run is, from `tables.compute_single_run_votes`."""
    vote_percentages = table.iloc[:, 0].round(9)
    return describe_seed_shortage(n_seeds) or _join_sentences(
        (
            "Most seeds name the reference value for",
            format_code_list(table.index[vote_percentages > 50]),
        ),
        (
            "A single run would **name another value at least half the time** for",
            format_code_list(table.index[vote_percentages <= 50]),
        ),
    )


def describe_gains(table: pd.DataFrame) -> str:
    """State the verdict on each row of `tables.compute_accuracy_gains`, by the claim's rule."""
    verdicts = pd.Series(
        [
            rules.judge_effect(low, high, 100 * rules.MARGIN)
            for low, high in zip(table["low"], table["high"], strict=True)
        ],
        table.index,
    )
    openings = {
        rules.HOLDS: "The subset beats all features on",
        rules.FAILS: "All features beat the subset on",
        rules.NO_EFFECT: "Selection has no effect above one point on",
        rules.UNDER_MARGIN: "The subset gains less than one point, if anything, on",
        rules.INCONCLUSIVE: "These seeds cannot tell which is better on",
    }
    return describe_seed_shortage(table["runs"].min()) or _join_sentences(
        *(
            (opening, format_code_list(table.index[verdicts == verdict]))
            for verdict, opening in openings.items()
        )
    )


def describe_baselines(rows: pd.DataFrame) -> str:
    """Compare the subset's accuracy with the search score and the majority baseline."""
    table = tables.build_baseline_table(rows)
    optimism = table["search's score"] - table["subset"]
    below_baseline = table.index[table["subset"] <= table["majority class"]]
    span = join_phrases(
        dict.fromkeys(f"{bound:+.1f}" for bound in (optimism.min(), optimism.max())), "to"
    )
    text = f"The search's score less the final network's accuracy is {span} points. "
    if seed_warning := describe_seed_shortage(rows["seed"].nunique()):
        return text + seed_warning
    if len(below_baseline):
        return text + (
            f"On {format_code_list(below_baseline)}, the final network with its subset is on "
            "average **no more accurate than always naming the commonest class**."
        )
    return text + "The subset's mean accuracy is always above the majority class's."


def describe_stalled_networks(rows: pd.DataFrame) -> str:
    """State how many final networks have a training error above `STALLED_ERROR_THRESHOLD`."""
    all_stalled, subset_stalled = (
        rows[name] > STALLED_ERROR_THRESHOLD for name in ("all_training_error", "training_error")
    )
    text = (
        f"Of {len(rows)} final networks of each kind, {all_stalled.sum()} with all features and "
        f"{subset_stalled.sum()} with the subset ended with a training error above "
        f"`{STALLED_ERROR_THRESHOLD}`."
    )
    if len(datasets := rows.loc[all_stalled | subset_stalled, "dataset"].unique()):
        text += f" That happened on {format_code_list(datasets)}, and they stay in every mean here."
    return text


def describe_reduction(rows: pd.DataFrame) -> str:
    """State the mean fraction of features removed, and the mean accuracy before and after."""
    dropped_fraction = (1 - rows["size"] / rows["n_features"]).mean()
    return (
        f"On average the colony drops {dropped_fraction:.0%} of the features, and the final "
        f"network's accuracy goes from {rows['all_accuracy'].mean():.1%} to "
        f"{rows['accuracy'].mean():.1%}."
    )


def _join_sentences(*cases: tuple[str, str]) -> str:
    """Join (opening, items) pairs into sentences, skipping those with empty items."""
    return " ".join(f"{opening} {items}." for opening, items in cases if items)
