"""The ACO paper's Figs. 3 to 8, and our runs compared with its Table 3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fsrepro._utils.plot_style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    add_legend_below,
    create_subplots,
)
from fsrepro.papers.claims import rules

SETTING_LABELS = {
    "ants": "Number of ants",
    "q0": "Exploitation probability $q_0$",
    "kappa": r"Pheromone decay parameter $\kappa$",
    "generations": "Generations for each subset size",
}

# Plotted outputs are clipped to this range, because linear output units are unbounded.
OUTPUT_LIMITS = (-0.5, 1.5)


def plot_sweep(
    setting: str,
    rows: pd.DataFrame,
    table: pd.DataFrame,
    timed_runs: pd.DataFrame | None = None,
    published_best: Sequence[float] = (),
) -> Figure:
    """Plot Figs. 3 to 6: error against `setting`, paired differences, and optionally CPU time."""
    n_panels = 2 if timed_runs is None else 3
    figure, axes = create_subplots(1, n_panels, size=(4.5 + 2.5 * n_panels, 4.1), sharex=True)
    for column, label, style in [
        ("accuracy", "Final networks", {"color": BLUE, "marker": "o"}),
        ("search_score", "Best error during the search", {"color": ORANGE, "marker": "s"}),
    ]:
        _plot_means(axes[0], rows.assign(y=100 * (1 - rows[column])), label=label, **style)
    axes[0].set(ylabel="Error on the rows that\nchose the subset (%)", title="Mean error")
    axes[0].set_ylim(bottom=0)
    margin, references = 100 * rules.MARGIN, table.index[table["change"].isna()]
    axes[1].axhspan(-margin, margin, color=GREY, alpha=0.15, lw=0, label="Within one point")
    axes[1].axhline(0, color=BLACK, linewidth=0.8)
    half_width = table["high"] - table["change"]
    axes[1].errorbar(table.index, table["change"], half_width, fmt="o", color=BLUE, capsize=3)
    title = "Against " + " and ".join(f"{value:g}" for value in references)
    axes[1].set(ylabel="Change in final error (points)", title=title)
    if timed_runs is not None:
        _plot_means(axes[2], timed_runs.assign(y=timed_runs["seconds"]), color=GREEN, marker="D")
        title = f"Time for one search (mean of {timed_runs['seed'].nunique()})"
        axes[2].set(ylabel="CPU seconds", title=title)
        axes[2].set_ylim(bottom=0)
    for panel in axes:
        panel.set(xlabel=SETTING_LABELS[setting], xticks=table.index)
    if len(published_best):
        transform, label = axes[0].get_xaxis_transform(), "Best in the paper"
        axes[0].vlines(published_best, 0, 1, BLACK, "--", lw=0.9, transform=transform, label=label)
    interval_note = "with 95% intervals" if table["high"].notna().any() else "no intervals"
    n_seeds = rows["seed"].nunique()
    title = f"{rows['dataset'].iloc[0]}: {n_seeds} seed{'s' * (n_seeds > 1)}, {interval_note}"
    figure.suptitle(title, fontsize=11)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def plot_accuracies(rows: pd.DataFrame, published: pd.DataFrame) -> Figure:
    """Plot every run's accuracies and subset size, with the `published` values."""
    datasets = list(rows["dataset"].unique())
    figure, axes = create_subplots(1, 3, size=(11.5, 1.5 + 0.5 * len(datasets)), sharey=True)
    axes[1].sharex(axes[0])
    # Ties are common, so each seed gets its own vertical offset within its data set's band.
    offsets = 0.5 * ((rows["seed"].rank(method="dense") - 0.5) / rows["seed"].nunique() - 0.5)
    y_positions = rows["dataset"].map(datasets.index) + offsets
    majority = 100 * rows.groupby("dataset", sort=False)["majority_accuracy"].mean()
    tick_positions = np.arange(len(datasets))
    for panel, (column, factor, title, label) in zip(
        axes,
        [
            ("all_accuracy", 100, "All features", "Test accuracy (%)"),
            ("accuracy", 100, "Chosen subset", "Accuracy on the rows that chose it (%)"),
            ("size", 1, "Size of the subset", "Features"),
        ],
        strict=True,
    ):
        panel.scatter(
            factor * rows[column], y_positions, 14, BLUE, alpha=0.7, label="One of our runs"
        )
        paper = factor * published[column].reindex(datasets)
        if paper.notna().any():
            marker_style: dict[str, Any] = {
                "marker": "*",
                "ec": BLACK,
                "lw": 0.6,
                "label": "Published",
            }
            panel.scatter(paper, tick_positions, 130, ORANGE, **marker_style)
        if column != "size":
            panel.vlines(
                majority,
                tick_positions - 0.35,
                tick_positions + 0.35,
                BLACK,
                label="Majority class",
            )
        panel.set(title=title, xlabel=label)
    axes[0].set_yticks(tick_positions, datasets)
    axes[0].set_ylim(len(datasets) - 0.5, -0.5)
    axes[2].xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend_below(figure, axes[0])
    return figure


def plot_network_outputs(rows: pd.DataFrame) -> Figure:
    """Plot Figs. 7 and 8: target and predicted outputs, with one row of panels per output unit."""
    n_units = rows["unit"].nunique()
    figure, axes = create_subplots(
        n_units, 2, size=(10.5, 1.9 + 1.6 * n_units), sharex=True, sharey=True, squeeze=False
    )
    for column, (subset, network) in zip(axes.T, rows.groupby("subset", sort=False), strict=True):
        for panel, unit in zip(column, network.to_dict("records"), strict=True):
            output = np.clip(unit["output"], *OUTPUT_LIMITS)
            row_numbers = np.arange(1, len(output) + 1)
            is_misclassified = np.isin(row_numbers - 1, unit["wrong"])
            panel.step(row_numbers, unit["target"], where="mid", color=GREY, label="Actual output")
            label = "Predicted, row classified correctly"
            panel.plot(
                row_numbers[~is_misclassified],
                output[~is_misclassified],
                "o",
                ms=3.5,
                color=BLUE,
                label=label,
            )
            label = "Predicted, row misclassified"
            panel.plot(
                row_numbers[is_misclassified], output[is_misclassified], "X", color=RED, label=label
            )
            if panel is column[0]:
                size = unit["size"]
                name = f"All {size} features" if subset == "all" else f"Subset of {size}"
                panel.set_title(f"{name}: {unit['accuracy']:.1%} correct")
        column[-1].set_xlabel("Test row, sorted by class")
    for panel, name in zip(axes[:, 0], rows["unit"].unique(), strict=True):
        panel.set_ylabel(f"Output for\n{name}", parse_math=False)
    first_row = rows.iloc[0]
    title = f"{first_row['dataset']}, seed {first_row['seed']}, on the rows that chose the subset"
    figure.suptitle(title, fontsize=11)
    add_legend_below(figure, axes[0, 0])
    return figure


def _plot_means(axes: Axes, rows: pd.DataFrame, **line_options: Any) -> None:
    """Plot the mean of `y` over seeds at each `value`, with a confidence band if one exists."""
    by_seed = rows.pivot_table("y", "seed", "value")
    means, lows, highs = np.transpose(
        [rules.compute_mean_interval(column) for _, column in by_seed.items()]
    )
    axes.plot(by_seed.columns, means, **line_options)
    axes.fill_between(by_seed.columns, lows, highs, color=line_options["color"], alpha=0.2, lw=0)
