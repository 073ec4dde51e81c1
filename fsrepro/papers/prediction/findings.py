"""Paired comparisons of the methods, and the sentences that report them."""

import pandas as pd

from fsrepro.papers.controls import summaries
from fsrepro.papers.prediction.experiments import GA, OPTIMUM, SEARCHES_BY_STRENGTH
from fsrepro.papers.study.prose import describe_seed_shortage, escape_markdown, join_phrases

OVERALL_LABEL = "mean of the sets"
METRIC_LABELS = {"accuracy": "accuracy", "common_auroc": "AUROC"}


def tabulate_means(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Tabulate mean `metric` by data set and method. Several data sets also get an overall row."""
    table = runs.pivot_table(metric, "dataset", "method", sort=False).rename_axis(columns=None)
    if len(table) > 1:
        table.loc[OVERALL_LABEL] = table.mean()
    return table


def average_over_datasets(runs: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Average `metrics` over the data sets, leaving one row per method and seed."""
    return runs.groupby(["method", "seed"], sort=False, as_index=False)[metrics].mean()


def _compare_methods(runs: pd.DataFrame, reference: str, metric: str) -> pd.DataFrame:
    """Summarise each method's `metric` minus that of `reference`, with one difference per seed."""
    by_seed = average_over_datasets(runs, [metric])
    table = summaries.compare_with_reference(by_seed, "method", reference, metric, by=())
    return table.set_index("method")


def _format_difference(row: pd.Series) -> str:
    mean, low, high = 100 * row[["mean", "low", "high"]].astype(float)
    return f"{mean:+.1f} points (interval {low:+.1f} to {high:+.1f})"


def describe_optimum_gain(searches: pd.DataFrame) -> str:
    """Describe the optimum's search and held-out gains over the weakest search and the GA."""
    if shortage := describe_seed_shortage(searches["seed"].nunique()):
        return shortage
    lines = []
    baselines = {SEARCHES_BY_STRENGTH[0]: "the best of ten random subsets", GA: "the GA"}
    for baseline, label in baselines.items():
        pair = searches[searches["method"].isin([baseline, OPTIMUM])]
        search_gain = _compare_methods(pair, baseline, "search_score").loc[OPTIMUM]
        held_out_gain = _compare_methods(pair, baseline, "accuracy").loc[OPTIMUM]
        verdict = {
            summaries.SIGNIFICANT_POSITIVE: "the better search gives a better model",
            summaries.SIGNIFICANT_NEGATIVE: "the better search gives a worse model",
        }.get(held_out_gain["result"], "the better search gives no clearly better model")
        lines.append(
            f"- Against {label}, the optimum gains {100 * search_gain['mean']:.1f} points on the "
            "search's folds. On untouched rows the difference is "
            f"{_format_difference(held_out_gain)}, so **{verdict}**."
        )
    proved = searches.loc[searches["method"] == OPTIMUM, "proved"]
    if proved.all():
        return "\n".join([*lines, f"\nThe optimum was proved in all {len(proved)} runs."])
    note = f"The optimum was proved in {proved.sum()} of {len(proved)} runs. In the others it is"
    return "\n".join([*lines, f"\n{note} the best subset that was found."])


def describe_best_method(runs: pd.DataFrame, metric: str) -> str:
    """Name the method with the highest mean `metric`, and those that are significantly worse."""
    if shortage := describe_seed_shortage(runs["seed"].nunique()):
        return shortage
    table = tabulate_means(runs, metric)
    best = str(table.iloc[-1].idxmax())
    sizes = tabulate_means(runs, "size").iloc[-1]
    lines = [
        f"The highest mean {METRIC_LABELS[metric]} belongs to **{best}**: "
        f"{table.iloc[-1][best]:.3f}, with {sizes[best]:.1f} columns. Against it:\n"
    ]
    differences = _compare_methods(runs, best, metric).sort_values("mean", ascending=False)
    for method, row in differences.iterrows():
        verdict = (
            "clearly behind"
            if row["result"] == summaries.SIGNIFICANT_NEGATIVE
            else "not clearly behind"
        )
        lines.append(
            f"- {method}, with {sizes[method]:.1f} columns, is {verdict}: "
            f"{_format_difference(row)}."
        )
    if len(table) > 1:
        best_by_dataset = table.drop(index=OVERALL_LABEL).idxmax(axis=1)
        clauses = [
            f"{method} on {join_phrases(map(escape_markdown, group.index))}"
            for method, group in best_by_dataset.groupby(best_by_dataset)
        ]
        lines.append(f"\nSet by set, the highest mean goes to {'; '.join(clauses)}.")
    return "\n".join(lines)
