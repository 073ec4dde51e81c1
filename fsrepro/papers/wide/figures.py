"""Figures of the columns' F statistics and of the methods' held-out accuracy."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fsrepro._utils.plot_style import BLUE, GREY, ORANGE, RED, create_subplots


def plot_f_statistics(columns: pd.DataFrame) -> Figure:
    """Plot every column's F statistic, highlighting the relevant columns."""
    figure, axes = create_subplots(size=(9, 3.4))
    noise, signal = columns[~columns["relevant"]], columns[columns["relevant"]]
    axes.scatter(noise.index, noise["f"], s=5, color=GREY, label="noise")
    axes.scatter(signal.index, signal["f"], s=45, color=BLUE, marker="D", label="relevant")
    axes.axhline(noise["f"].max(), color=RED, linestyle="--", label="luckiest noise column")
    axes.set(xlabel="Column", ylabel="F statistic on the training rows")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def plot_accuracies(summary: pd.DataFrame) -> Figure:
    """Plot held-out accuracy, its confidence interval and the search score, for each data set."""
    groups = summary.groupby(level="dataset", sort=False)
    size = (2.5 + 4 * groups.ngroups, 4.2)
    figure, panels = create_subplots(
        1, groups.ngroups, size=size, sharex=True, sharey=True, squeeze=False
    )
    xlim = (min(0.4, summary["held_out"].min() - 0.05), 1.02)
    for axes, (dataset, group) in zip(panels[0], groups, strict=True):
        y = np.arange(len(group))
        axes.hlines(y, group["low"], group["high"], color=BLUE)
        axes.plot(group["held_out"], y, "o", color=BLUE, label="held-out rows (95% interval)")
        axes.plot(group["search_score"], y, "x", color=ORANGE, label="the search's own score")
        axes.set_yticks(y, group.index.get_level_values("method"))
        axes.set(title=dataset, xlabel="Accuracy", xlim=xlim, ylim=(len(group) - 0.5, -0.5))
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
    return figure
