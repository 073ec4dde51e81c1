"""Tables and sentences that summarise the runs on high-dimensional data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from fsrepro._utils.plot_style import estimate_group_means
from fsrepro.papers.study import Study
from fsrepro.papers.study.prose import MIN_SEEDS, describe_seed_shortage, join_phrases
from fsrepro.papers.wide import data
from fsrepro.papers.wide.experiments import TRUE_SUBSET, wide_runs
from fsrepro.papers.wide.methods import METHODS

REFERENCE_METHOD = "BestSubsetSelector"
# Above this column count the unscreened GA takes longer than all other methods together, so its
# seed count is capped.
SLOW_GA_COLUMNS, SLOW_GA_SEEDS = 10_000, 2
VERDICT_PREFIXES = (
    "It beats",
    "It trails",
    "It cannot be told apart from",
    "There are too few runs to compare it with",
)
DATASET_DESCRIPTIONS = {
    "madelon": (
        "**madelon** (2,000 × 500) is the training part of Isabelle Guyon's synthetic set for the "
        "NIPS 2003 feature selection challenge, from the UCI Machine Learning Repository. Twenty "
        "columns matter, mostly in combination. Its classes are clusters that no straight boundary "
        "separates, so CHAT and GaussianNB can use little of even the right columns, and a search "
        "wrapped around them has little reason to keep those. The network has no such limit."
    ),
    "colon": (
        "**colon** (62 × 2,000) is gene expression in tumour and normal tissue, from Alon and "
        "colleagues (1999, *PNAS* 96, 6745–6750), in a version reduced to three levels. It holds "
        "out only 19 rows, each worth over five points, so small differences there mean nothing."
    ),
}
METHOD_LABELS = {
    "all features": "keeping all features",
    "screen + GA": "the screened GA",
    "screen + ant colony": "the screened colony",
    "L1 selection": "the lasso",
    REFERENCE_METHOD: f"`{REFERENCE_METHOD}`",
}


def compute_f_statistics(n_columns: int, seed: int) -> pd.DataFrame:
    """Return each generated column's ANOVA F statistic on the training set, and its relevance."""
    split = data.split_dataset(f"wide_{n_columns}", seed)
    is_relevant = np.isin(np.arange(n_columns), np.asarray(split.relevant))
    return pd.DataFrame({"f": f_classif(split.X, split.y)[0], "relevant": is_relevant})


def run_generated_datasets(study: Study, widths: Sequence[int], seeds: int) -> pd.DataFrame:
    """Run every method and the true subset on a generated data set of each of `widths`."""
    fast_methods = [name for name in [*METHODS, TRUE_SUBSET] if name != "GA"]
    parts = []
    for width in widths:
        ga_seeds = min(seeds, SLOW_GA_SEEDS) if width > SLOW_GA_COLUMNS else seeds
        parts.append(study.run(wide_runs, f"wide_{width}", ga_seeds, method="GA"))
        parts.append(study.run(wide_runs, f"wide_{width}", seeds, method=fast_methods))
    return pd.concat(parts, ignore_index=True)


def summarize_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the means over seeds, with the 95% confidence interval of the held-out accuracy."""
    keys = ["dataset", "method"]
    held_out = estimate_group_means(rows, keys, "accuracy").set_index(keys)
    held_out.loc[held_out["runs"] < MIN_SEEDS, ["low", "high"]] = np.nan
    search_columns = [name for name in ("size", "true_found", "search_score") if name in rows]
    groups = rows.groupby(keys)
    table = pd.concat(
        [
            held_out["runs"],
            groups[search_columns].mean(),
            held_out[["mean", "low", "high"]].clip(0, 1).rename(columns={"mean": "held_out"}),
            groups[["gaussian", "neighbours"]].mean(),
        ],
        axis=1,
    )
    order = pd.MultiIndex.from_product([rows["dataset"].unique(), [*METHODS, TRUE_SUBSET]])
    return table.reindex([key for key in order if key in table.index])


def describe_comparisons(rows: pd.DataFrame) -> str:
    """Compare `REFERENCE_METHOD` with every other method on each data set, paired by seed."""
    lines = []
    for dataset, group in rows.groupby("dataset", sort=False):
        reference = group[group["method"] == REFERENCE_METHOD].set_index("seed")["accuracy"]
        others = group[~group["method"].isin([REFERENCE_METHOD, TRUE_SUBSET])]
        paired = others.assign(gain=100 * (others["seed"].map(reference) - others["accuracy"]))
        text = describe_seed_shortage(len(reference)) or _format_verdicts(
            estimate_group_means(paired, "method", "gain")
        )
        lines.append(
            f"- On **{dataset}**, `{REFERENCE_METHOD}` scores {reference.mean():.1%}. {text}"
        )
    return "\n".join(lines)


def _format_verdicts(gains: pd.DataFrame) -> str:
    """Group the methods into sentences by the sign and significance of the reference's gain."""
    better, worse, unclear, untested = VERDICT_PREFIXES
    labels: dict[str, list[str]] = {prefix: [] for prefix in VERDICT_PREFIXES}
    for gain in gains.to_dict("records"):
        label = _format_method(gain["method"])
        if gain["runs"] < MIN_SEEDS:
            labels[untested].append(label)
        elif gain["low"] > 0 or gain["high"] < 0:
            effect = f"{label} by {abs(gain['mean']):.1f} points"
            labels[better if gain["mean"] > 0 else worse].append(effect)
        else:
            labels[unclear].append(label)
    return " ".join(f"{prefix} {join_phrases(names)}." for prefix, names in labels.items() if names)


def _format_method(method: str) -> str:
    return METHOD_LABELS.get(method, f"the {method}")


def describe_support_recovery(rows: pd.DataFrame) -> str:
    """Compare the three searches' subsets with the true subset on each generated data set."""
    lines = []
    for dataset, group in rows.groupby("dataset", sort=False):
        means = group.groupby("method")[["accuracy", "size", "true_found", "search_score"]].mean()
        accuracy = means["accuracy"].to_dict()
        lines.append(f"\nOn **{dataset}** the true subset scores {accuracy[TRUE_SUBSET]:.1%}.\n")
        for method, row in means.loc[["GA", "ant colony", REFERENCE_METHOD]].iterrows():
            gain = 100 * (row["accuracy"] - accuracy[TRUE_SUBSET])
            lines.append(
                f"- The {method} keeps {row['size']:,.0f} columns, {row['true_found']:.1f} of them "
                f"true. Its search reports {row['search_score']:.1%}, and held-out rows give "
                f"{row['accuracy']:.1%}: {abs(gain):.1f} points {'above' if gain > 0 else 'below'} "
                "the true subset."
            )
        lines.append(
            f"- The screen takes the GA from {accuracy['GA']:.1%} to {accuracy['screen + GA']:.1%} "
            f"and the colony from {accuracy['ant colony']:.1%} to "
            f"{accuracy['screen + ant colony']:.1%}."
        )
    return "\n".join(lines)


def describe_best_by_classifier(rows: pd.DataFrame) -> str:
    """Report each data set's majority-class accuracy and best method under GaussianNB and 5-NN."""
    lines = []
    for dataset, group in rows.groupby("dataset", sort=False):
        means = group.groupby("method")[["gaussian", "neighbours"]].mean().round(9)
        gaussian, neighbours = (_format_method(means[column].idxmax()) for column in means)
        verdict = describe_seed_shortage(group["seed"].nunique()) or (
            f"With GaussianNB the highest mean, {means['gaussian'].max():.1%}, comes from "
            f"{gaussian}. With five neighbours it is {means['neighbours'].max():.1%}, from "
            f"{neighbours}."
        )
        lines.append(
            f"- On **{dataset}**, guessing the commonest class gives "
            f"{group['majority'].mean():.1%}. {verdict}"
        )
    return "\n".join(lines)
