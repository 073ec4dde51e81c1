"""Figures that compare our GA runs with the published runs."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fsrepro._utils.plot_style import (
    BLACK,
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    RED,
    SKY,
    create_subplots,
    plot_mean,
)
from fsrepro.papers.ga.tables import format_operator_pair

LINE_STYLES = {"roulette": "--", "tournament": "-", "rank": ":"}


def plot_run_distributions(runs: pd.DataFrame, paper: pd.DataFrame) -> Figure:
    """Draw box plots of `runs` for each operator pair, overlaid with the runs in `paper`."""
    measures = {
        "percent_optimal": "Fitness (% of optimum)",
        "percent_evaluated": "Generated (% of subsets)",
        "size": "Features kept",
    }
    datasets = runs["dataset"].unique()
    size = (max(6.5, 1.5 + 2.4 * len(datasets)), 8.5)
    figure, panels = create_subplots(3, len(datasets), size=size, sharex=True, squeeze=False)
    for column, dataset in zip(panels.T, datasets, strict=True):
        groups = runs[runs["dataset"] == dataset].groupby("operators", sort=False)
        positions = {name: position for position, (name, _) in enumerate(groups, start=1)}
        published_runs = paper[
            (paper["dataset"] == dataset) & paper["operators"].isin(list(positions))
        ]
        for axes, measure in zip(column, measures, strict=True):
            axes.boxplot(
                [values.to_numpy() for _, values in groups[measure]],
                whis=(5, 95),
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": to_rgba(SKY, 0.5), "edgecolor": BLUE},
                medianprops={"color": BLUE, "linewidth": 2},
                flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY},
                label="our runs (whiskers: 5th to 95th percentile)",
            )
            if len(published_runs):
                x_positions, label = published_runs["operators"].map(positions), "the paper's run"
                axes.scatter(
                    x_positions, published_runs[measure], 22, RED, marker="D", zorder=3, label=label
                )
        column[0].set_title(dataset)
        column[0].ticklabel_format(axis="y", useOffset=False)
        column[-1].set_xticks(list(positions.values()), list(positions), rotation=60, ha="right")
        column[-1].yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes, title in zip(panels[:, 0], measures.values(), strict=True):
        axes.set_ylabel(title)
    figure.align_ylabels()
    _add_combined_legend(figure, n_columns=2)
    return figure


def plot_convergence(curves: pd.DataFrame) -> Figure:
    """Plot each operator pair's mean best fitness by generation, with a 95% confidence band."""
    figure, panels = _create_dataset_panels(curves["dataset"].unique())
    colours = dict(zip(curves["crossover"].unique(), cycle(COLOURS)))
    for (dataset, crossover, selection), rows in curves.groupby(
        ["dataset", "crossover", "selection"], sort=False
    ):
        axes = panels[str(dataset)]
        style = {"color": colours[crossover], "linestyle": LINE_STYLES[str(selection)]}
        name = format_operator_pair(*rows[["crossover", "selection"]].iloc[0])
        plot_mean(axes, rows, "generation", "percent_optimal", label=name, **style)
    for axes in panels.values():
        # Six confidence bands overlap, and the true mean cannot exceed the optimum.
        for band in axes.collections:
            band.set_alpha(0.07)
        axes.set_ylim(top=100 + 0.04 * (100 - axes.get_ylim()[0]))
        axes.axhline(100, color=GREY, linewidth=0.8)
        axes.set(xlabel="Generation", ylabel="Best fitness (% of optimum)")
    _add_combined_legend(figure, n_columns=3)
    return figure


def plot_fitness_histograms(landscapes: pd.DataFrame, optima: pd.DataFrame) -> Figure:
    """Plot a histogram of the fitness of all subsets, with the baselines on the same folds."""
    figure, panels = _create_dataset_panels(landscapes["dataset"])
    for row in landscapes.merge(optima, on=["dataset", "seed"]).to_dict("records"):
        axes = panels[row["dataset"]]
        axes.hist(row["levels"], 60, weights=row["counts"], color=SKY, log=True)
        near_optimal_range = (0.97 * row["optimum"], row["optimum"])
        axes.axvspan(
            *near_optimal_range,
            color=ORANGE,
            alpha=0.25,
            lw=0,
            zorder=0,
            label="within 3% of the optimum",
        )
        axes.axvline(row["optimum"], color=RED, label="optimum")
        axes.axvline(row["all_features"], color=BLACK, linestyle="--", label="all features")
        axes.axvline(row["majority"], color=GREY, linestyle=":", label="commonest class")
        axes.set(xlabel="Fitness (search score)", ylabel="Subsets", ylim=(0.6, None))
    _add_combined_legend(figure, n_columns=4)
    return figure


def _create_dataset_panels(datasets: Any) -> tuple[Figure, dict[str, Any]]:
    """Create a figure with one titled panel per data set, in at most two columns."""
    n_columns = min(2, len(datasets))
    n_rows = -(-len(datasets) // n_columns)
    figure, grid = create_subplots(n_rows, n_columns, size=(9.5, 0.7 + 3 * n_rows), squeeze=False)
    for unused_axes in grid.flat[len(datasets) :]:
        unused_axes.remove()
    panels = dict(zip(datasets, grid.flat, strict=False))
    for dataset, axes in panels.items():
        axes.set_title(dataset)
    return figure, panels


def _add_combined_legend(figure: Figure, n_columns: int) -> None:
    """Add one legend above `figure`, with the distinct entries of all its axes."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries, loc="outside upper center", ncols=n_columns, frameon=False
    )
