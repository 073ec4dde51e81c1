"""Figures for the papers' future work: costs, hyperparameters and search-model combinations."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from fsrepro._utils.plot_style import (
    BLACK,
    BLUE,
    MARKERS,
    create_subplots,
    estimate_group_means,
    plot_mean,
)
from fsrepro.papers.interval_plots import add_legend, draw_intervals
from fsrepro.papers.study.prose import MIN_SEEDS


def plot_pareto_fronts(runs: pd.DataFrame, fronts: pd.DataFrame) -> Figure:
    """Plot the selected subsets and the exact Pareto front, in a grid of data sets by β."""
    groups, betas = runs.groupby("dataset", sort=False), sorted(runs["beta"].unique())
    size = (1.2 + 2 * max(len(betas), 2), 1 + 2.1 * groups.ngroups)
    figure, panels = create_subplots(
        groups.ngroups, len(betas), size=size, sharex="row", sharey="row", squeeze=False
    )
    for panel_row, (dataset, rows) in zip(panels, groups, strict=True):
        front = fronts[fronts["dataset"] == dataset]
        costs = [*front["cost"], 1.1 * max(rows["cost"].max(), front["cost"].max())]
        scores = [*front["score"], front["score"].max()]
        for axes, beta in zip(panel_row, betas, strict=True):
            axes.step(costs, scores, where="post", color=BLACK, linewidth=1, label="Exact front")
            counts = rows[rows["beta"] == beta].groupby(["cost", "score"], as_index=False).size()
            label = "The colony's subsets (area: the number of runs)"
            style = {"color": BLUE, "alpha": 0.5, "linewidths": 0}
            axes.scatter(counts["cost"], counts["score"], 18 * counts["size"], label=label, **style)
            if min(costs) > 0:
                axes.set_xscale("log")
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
            axes.margins(0.05, 0.1)
        panel_row[0].set_ylabel(f"{dataset}\nSearch's score")
    for axes, beta in zip(panels[0], betas, strict=True):
        axes.set_title(f"β = {beta:g}")
    figure.supxlabel("Cost of the subset", fontsize="medium")
    add_legend(figure, panels[0, 0])
    return figure


def plot_sweep(rows: pd.DataFrame, x: str, xlabel: str, metrics: Mapping[str, str]) -> Figure:
    """Plot each of `metrics` against the hyperparameter `x`, with one line per data set."""
    figure, panels = create_subplots(1, len(metrics), size=(3.6 * len(metrics), 3.3), squeeze=False)
    for axes, (metric, ylabel) in zip(panels[0], metrics.items(), strict=True):
        for marker, (dataset, group) in zip(
            cycle(MARKERS), rows.groupby("dataset", sort=False), strict=False
        ):
            if group["seed"].nunique() < MIN_SEEDS:
                # With one value per x, plot_mean draws no confidence band.
                group = group.groupby(x, as_index=False)[metric].mean()
            plot_mean(axes, group, x, metric, marker=marker, label=dataset)
        bottom, top = axes.get_ylim()
        # A confidence band can exceed the valid range of a count or a proportion.
        top = min(top, 1.02) if rows[metric].max() <= 1 else top
        axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(max(bottom, -0.02), top))
    add_legend(figure, panels[0, 0])
    return figure


def plot_q0_kappa_grid(rows: pd.DataFrame, metrics: Mapping[str, str]) -> Figure:
    """Plot the mean and 95% confidence interval of each of `metrics` against κ, for each q0."""
    figure, panels = create_subplots(1, len(metrics), size=(3.6 * len(metrics), 3.5), squeeze=False)
    kappas = sorted(rows["kappa"].unique())
    for axes, (metric, ylabel) in zip(panels[0], metrics.items(), strict=True):
        by_q0 = estimate_group_means(rows, ["q0", "kappa"], metric).groupby("q0")
        for index, (q0, group) in enumerate(by_q0):
            positions = group["kappa"].map(kappas.index) + 0.45 * ((index + 0.5) / len(by_q0) - 0.5)
            half_width = (group["high"] - group["mean"]).where(group["runs"] >= MIN_SEEDS)
            marker = MARKERS[index % len(MARKERS)]
            axes.errorbar(positions, group["mean"], half_width, fmt=marker, label=f"$q_0$ = {q0:g}")
        axes.set_xticks(range(len(kappas)), [f"{kappa:g}" for kappa in kappas])
        axes.set(xlabel="κ", ylabel=ylabel, xlim=(-0.5, len(kappas) - 0.5))
        axes.grid(axis="x", visible=False)
    add_legend(figure, panels[0, 0])
    return figure


def plot_means_by_dataset(rows: pd.DataFrame, y: str, hue: str, metric: str, xlabel: str) -> Figure:
    """Plot the mean and 95% confidence interval of `metric` by `y` and `hue`, for each data set."""
    groups = rows.groupby("dataset", sort=False)
    size = (1.5 + 3.2 * groups.ngroups, 1.4 + 0.5 * rows[y].nunique())
    figure, panels = create_subplots(1, groups.ngroups, size=size, sharey=True, squeeze=False)
    for axes, (dataset, group) in zip(panels[0], groups, strict=True):
        means = estimate_group_means(group, [y, hue], metric)
        means.loc[means["runs"] < MIN_SEEDS, ["low", "high"]] = float("nan")
        draw_intervals(axes, means, y, hue, "mean")
        axes.set(title=dataset, xlabel=xlabel)
        axes.locator_params(axis="x", nbins=5)
    add_legend(figure, panels[0, 0])
    return figure
