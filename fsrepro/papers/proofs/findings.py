"""Tables and sentences that compare the searches with the proved optima."""

from decimal import Decimal

import pandas as pd

from fsrepro._utils.plot_style import estimate_group_means
from fsrepro.papers.study.prose import describe_seed_shortage

PROBLEM_KEYS = ["dataset", "model"]
RUN_KEYS = [*PROBLEM_KEYS, "seed"]
OPTIMUM = "proved optimum"
PAPER_METHODS = ("GA", "ant colony")
# Gap in percentage points below which a search has reached the optimum. It absorbs rounding error.
GAP_TOLERANCE = 1e-6


def compute_optimality_gaps(optima: pd.DataFrame, searches: pd.DataFrame) -> pd.DataFrame:
    """Return every method's rows for the proved runs, with gaps in percentage points.

    `gap` is measured on the search's folds and `held_out_gap` on the held-out set.
    """
    proved = optima[optima["proved"]]
    rows = pd.concat([proved.assign(method=OPTIMUM), searches])
    optimal_scores = proved[[*RUN_KEYS, "search_score", "held_out"]]
    rows = optimal_scores.merge(rows, on=RUN_KEYS, suffixes=("_best", ""))
    return rows.assign(
        gap=100 * (rows["search_score_best"] - rows["search_score"]),
        held_out_gap=100 * (rows["held_out_best"] - rows["held_out"]),
        optimism=100 * (rows["search_score"] - rows["held_out"]),
    )


def summarize_proofs(optima: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the number of proved runs and their node counts, by data set and model."""
    table = optima.groupby(PROBLEM_KEYS, sort=False).agg(
        features=("features", "first"),
        runs=("seed", "size"),
        proved=("proved", "sum"),
        median_branches=("nodes", "median"),
        most_branches=("nodes", "max"),
    )
    return table.assign(subsets=[f"{Decimal(2 ** int(n) - 1):.3g}" for n in table["features"]])


def summarize_gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each search's optimality gap and the number of runs that reached the optimum."""
    rows = rows[rows["method"].isin(PAPER_METHODS)]
    rows = rows.assign(reached=rows["gap"] < GAP_TOLERANCE)
    return rows.groupby([*PROBLEM_KEYS, "method"], sort=False).agg(
        runs=("seed", "size"),
        reached_optimum=("reached", "sum"),
        mean_gap=("gap", "mean"),
        worst_gap=("gap", "max"),
        subsets_scored=("evaluations", "mean"),
    )


def summarize_scores(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each method's mean subset size, search score and held-out accuracy."""
    groups = rows.groupby([*PROBLEM_KEYS, "method"], sort=False)
    return groups[["size", "search_score", "held_out"]].mean()


def describe_proofs(optima: pd.DataFrame) -> str:
    """Describe how many runs proved an optimum, and the largest node and feature counts."""
    proved = optima[optima["proved"]]
    if proved.empty:
        return "**No run ended in a proof**, so there is no optimum to compare the searches with."
    nodes = proved["nodes"].max()
    cost = f"The longest took {nodes:,} branches" if nodes else "All were small enough to enumerate"
    text = (
        f"**{len(proved)} of {len(optima)} runs ended in a proof.** {cost}, and the widest covered "
        f"all $2^{{{proved['features'].max()}}} - 1$ subsets."
    )
    if len(proved) < len(optima):
        text += (
            " The others ran out of branches. They have no known optimum and are left out below,"
            " which favours the easier problems."
        )
    return text


def describe_gaps(rows: pd.DataFrame) -> str:
    """Describe the distribution of optimality gaps for each of `PAPER_METHODS`."""
    lines = []
    for method in PAPER_METHODS:
        optimality_gaps = rows.loc[rows["method"] == method, "gap"]
        optimal_count = (optimality_gaps < GAP_TOLERANCE).sum()
        near_optimal_fraction = (optimality_gaps <= 3 + GAP_TOLERANCE).mean()
        lines.append(
            f"- The **{method}** reached the optimum in {optimal_count} of {len(optimality_gaps)} "
            f"runs. It fell short by {optimality_gaps.mean():.1f} points on average and by "
            f"{optimality_gaps.max():.1f} at worst, and was within three points in "
            f"{near_optimal_fraction:.0%} of runs."
        )
    return "\n".join(lines)


def describe_held_out_gaps(rows: pd.DataFrame) -> str:
    """Describe the optimal subset's optimism, and its held-out advantage over each method."""
    optimism = rows.loc[rows["method"] == OPTIMUM, "optimism"].mean()
    lines = [
        f"The proved subset scored {abs(optimism):.1f} points "
        f"{'lower' if optimism > 0 else 'higher'} on held-out rows than on the folds that chose "
        "it."
    ]
    if shortage := describe_seed_shortage(rows["seed"].nunique()):
        return f"{lines[0]} Is it better than the searches' subsets there? {shortage}"
    lines[0] += " Averaged over the problems, with a 95% interval over seeds:\n"
    searches = rows[rows["method"] != OPTIMUM]
    by_seed = searches.groupby(["method", "seed"], sort=False)["held_out_gap"].mean().reset_index()
    for summary in estimate_group_means(by_seed, "method", "held_out_gap").to_dict("records"):
        method, mean, low, high = (summary[key] for key in ("method", "mean", "low", "high"))
        verdict = "neither is clearly better"
        if low > 0 or high < 0:
            verdict = f"the proved subset is {'better' if mean > 0 else 'worse'}"
        search_gap = searches.loc[searches["method"] == method, "gap"].mean()
        lines.append(
            f"- **Against {'the ' * (method in PAPER_METHODS)}{method}**, a lead of "
            f"{search_gap:.1f} points on the folds became {mean:+.1f} ({low:+.1f} to {high:+.1f}) "
            f"on held-out rows: {verdict}."
        )
    return "\n".join(lines)
