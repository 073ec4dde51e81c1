"""Figures of held-out performance against search strength and subset size."""

import pandas as pd
from matplotlib.figure import Figure

from fsrepro._utils.plot_style import (
    COLOURS,
    MARKERS,
    create_subplots,
    estimate_group_means,
    plot_mean,
)
from fsrepro.papers.interval_plots import add_legend
from fsrepro.papers.prediction.experiments import SEARCHES_BY_STRENGTH
from fsrepro.papers.prediction.findings import average_over_datasets


def plot_search_strength(searches: pd.DataFrame) -> Figure:
    """Plot the search score and the held-out accuracy for each of `SEARCHES_BY_STRENGTH`."""
    labels = {"search_score": "The search's own folds", "accuracy": "Untouched rows"}
    rows = average_over_datasets(searches, list(labels))
    rows["step"] = rows["method"].map(SEARCHES_BY_STRENGTH.index)
    figure, axes = create_subplots(size=(6.5, 4))
    for (metric, label), marker in zip(labels.items(), MARKERS, strict=False):
        plot_mean(axes, rows, "step", metric, label=label, marker=marker)
    axes.set_xticks(range(len(SEARCHES_BY_STRENGTH)), SEARCHES_BY_STRENGTH)
    axes.set(xlabel="Search, from the weakest to the strongest", ylabel="CHAT's mean accuracy")
    axes.legend(frameon=False)
    return figure


def plot_score_by_size(runs: pd.DataFrame) -> Figure:
    """Plot each method's mean held-out score and confidence interval against its mean size."""
    titles = {
        "accuracy": ("Each method's own model", "Accuracy"),
        "common_auroc": ("Its columns in a logistic regression", "AUROC"),
    }
    rows = average_over_datasets(runs, [*titles, "size"])
    sizes = rows.groupby("method")["size"].mean()
    figure, panels = create_subplots(1, 2, size=(9.5, 4), sharex=True)
    for axes, (metric, (title, label)) in zip(panels, titles.items(), strict=True):
        summary = estimate_group_means(rows, "method", metric).to_dict("records")
        for row, colour, marker in zip(summary, COLOURS, MARKERS, strict=False):
            size = sizes[row["method"]]
            axes.vlines(size, row["low"], min(row["high"], 1), colour)
            axes.plot(size, row["mean"], marker, color=colour, label=row["method"])
        axes.set(title=title, xlabel="Mean number of columns", ylabel=f"{label} on untouched rows")
    panels[0].set_xlim(0, 1.1 * sizes.max())
    add_legend(figure, panels[0])
    return figure
