"""Figures of the CHAT and GA tutorial, including the paper's Fig. 1."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fsrepro._utils.plot_style import (
    BLACK,
    BLUE,
    COLOUR_MAP,
    COLOURS,
    GREEN,
    GREY,
    MARKERS,
    ORANGE,
    PURPLE,
    SKY,
    create_subplots,
)
from fsrepro.papers.diagrams import create_canvas, draw_arrow, draw_box, draw_diamond, draw_label


def draw_method_diagram() -> Figure:
    """Draw the paper's Fig. 1: the search on the left, and the fitness function on the right."""
    figure, axes = create_canvas(9.2, 6.1)
    draw_label(axes, (2.3, 5.9), "The genetic algorithm", bold=True)
    start = draw_box(axes, (2.3, 5.3), "Draw a random population\nof feature masks")
    score = draw_box(axes, (2.3, 4.4), "Score each new mask")
    stop = draw_diamond(axes, (2.3, 3.3), "Optimum, limit\nor no gain?", size=(2.6, 1.0))
    select = draw_box(axes, (2.3, 2.1), "Select parents\n(roulette or tournament)")
    breed = draw_box(axes, (2.3, 1.25), "Cross them, then\nmutate the children")
    replace = draw_box(axes, (2.3, 0.4), "The children replace\nthe worst masks")
    result = draw_box(axes, (4.9, 3.3), "Return the\nbest mask", size=(1.3, 0.6), colour=PURPLE)
    for above, below in ((start, score), (score, stop), (select, breed), (breed, replace)):
        draw_arrow(axes, above.bottom, below.top)
    draw_arrow(axes, stop.bottom, select.top, text="no")
    draw_arrow(axes, stop.right, result.left, text="yes")
    draw_arrow(axes, replace.left, (0.4, 0.4), (0.4, 4.4), score.left)

    draw_label(axes, (7.6, 5.9), "The fitness of one mask", bold=True)
    keep = draw_box(axes, (7.6, 4.55), "Keep the mask's columns", colour=GREEN)
    train = draw_box(axes, (7.6, 3.55), "Train CHAT on nine folds", colour=GREEN)
    test = draw_box(axes, (7.6, 2.55), "Classify the tenth;\nrepeat for each fold", colour=GREEN)
    mean = draw_box(axes, (7.6, 1.55), "Average the ten accuracies", colour=GREEN)
    for above, below in ((keep, train), (train, test), (test, mean)):
        draw_arrow(axes, above.bottom, below.top)
    draw_arrow(axes, (score.right[0], 4.55), keep.left, text="mask")
    draw_arrow(axes, mean.left, (5.9, 1.55), (5.9, 4.25), (score.right[0], 4.25))
    axes.text(4.95, 4.2, "fitness", ha="center", va="top", fontsize=9, style="italic")
    return figure


def plot_decision_regions(
    X: pd.DataFrame, y: pd.Series, models: Sequence[Any], row: Mapping[str, float]
) -> Figure:
    """Plot the decision regions of `models`, each fitted on one or both columns of `X`."""
    figure, panels = create_subplots(1, len(models), size=(9, 3.8), sharey=True, squeeze=False)
    first, second = X.columns
    spans = [np.linspace(c.min() - c.std() / 2, c.max() + c.std() / 2, 300) for _, c in X.items()]
    x_grid, y_grid = np.meshgrid(*spans)
    grid = pd.DataFrame({first: x_grid.ravel(), second: y_grid.ravel()})
    for axes, model in zip(panels[0], models, strict=True):
        decision_values = model.decision_function(grid[model.feature_names_in_]).reshape(
            x_grid.shape
        )
        axes.contourf(
            x_grid, y_grid, decision_values, [-np.inf, 0, np.inf], colors=[BLUE, ORANGE], alpha=0.15
        )
        for name, colour, marker in zip(model.classes_, COLOURS, MARKERS, strict=False):
            axes.scatter(*X[y == name].to_numpy().T, color=colour, marker=marker, label=name)
        axes.scatter(*X.mean(), color=BLACK, marker="+", s=90, label="training mean")
        axes.scatter(row[first], row[second], color=BLACK, marker="*", s=130, label="new patient")
        axes.set(xlabel=first.capitalize(), title="With " + " and ".join(model.feature_names_in_))
    panels[0, 0].set_ylabel(second.capitalize())
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def plot_feature_contributions(row: pd.Series) -> Figure:
    """Plot each feature's fraction of CHAT's term magnitude and its single-feature fitness."""
    order = np.argsort(row["shares"], kind="stable")
    names, fractions, single_feature_scores = (
        np.array(row[key])[order] for key in ("names", "shares", "alone")
    )
    figure, (left, right) = create_subplots(1, 2, size=(9, 1.3 + 0.22 * len(names)), sharey=True)
    positions = np.arange(len(names))
    left.barh(positions, 100 * fractions, color=BLUE)
    left.set_yticks(positions, names, parse_math=False)
    left.set_xlabel("Share of the size of CHAT's terms (%)")
    right.scatter(single_feature_scores, positions, color=ORANGE, label="this feature alone")
    right.axvline(row["all_features"], color=BLACK, linestyle="--", label="all features")
    right.set_xlabel("Fitness (search score)")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_chromosomes(chromosomes: pd.DataFrame) -> Figure:
    """Plot `chromosomes` as rows of bits, coloured by the origin of each bit."""
    colours = [to_rgba(colour, 0.55) for colour in (SKY, ORANGE)] + [to_rgba(BLACK, 0.85)]
    bits, sources = (
        np.array(chromosomes["bits"].tolist()),
        np.array(chromosomes["sources"].tolist()),
    )
    figure, axes = create_subplots(size=(9, 3.4))
    axes.grid(False)
    axes.pcolormesh(sources, cmap=ListedColormap(colours), vmin=0, vmax=2, ec="white", lw=4)
    for (row_index, gene), bit in np.ndenumerate(bits):
        text_colour = "white" if sources[row_index, gene] == 2 else BLACK
        axes.text(
            gene + 0.5, row_index + 0.5, str(int(bit)), ha="center", va="center", color=text_colour
        )
    genes = np.arange(bits.shape[1])
    axes.set_xticks(genes + 0.5, genes + 1)
    axes.set_yticks(np.arange(len(bits)) + 0.5, chromosomes["name"])
    axes.set(xlabel="Feature", ylim=(len(bits), 0), frame_on=False)
    axes.tick_params(length=0)
    names = ["from parent A", "from parent B", "flipped by mutation"]
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours, names, strict=True)]
    figure.legend(handles=handles, loc="outside upper right", ncols=3, frameon=False)
    return figure


def plot_selection_probabilities(probabilities: pd.DataFrame) -> Figure:
    """Plot each individual's probability of becoming a parent under each selection operator."""
    figure, axes = create_subplots(size=(7, 3.3))
    for (name, column), marker in zip(probabilities.items(), MARKERS, strict=False):
        axes.plot(100 * column, marker=marker, label=name)
    axes.axhline(100 / len(probabilities), color=GREY, linestyle="--", label="no selection")
    axes.set(xlabel="The individual's fitness", ylabel="Share of parents (%)", ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def plot_population_trace(trace: pd.Series, names: Sequence[str]) -> Figure:
    """Plot one run's fitness by generation, above each feature's frequency in the population."""
    heights = (2.2, 0.21 * len(names))
    figure, (top, bottom) = create_subplots(
        2, size=(9, 1 + sum(heights)), sharex=True, height_ratios=heights
    )
    top.plot(trace["best"], drawstyle="steps-post", label="best")
    top.plot(trace["average"], linestyle="-.", label="population mean")
    if "optimum" in trace:
        top.axhline(trace["optimum"], color=BLACK, linestyle=":", label="exhaustive optimum")
    top.set_ylabel("Fitness (search score)")
    top.legend(frameon=False, loc="lower right", ncols=3)
    gene_frequencies = 100 * np.array(trace["gene_shares"]).T
    image = bottom.imshow(gene_frequencies, cmap=COLOUR_MAP, vmin=0, vmax=100, aspect="auto")
    bottom.grid(False)
    ticks = [f"★ {name}" if i in trace["subset"] else name for i, name in enumerate(names)]
    bottom.set_yticks(range(len(names)), ticks, parse_math=False)
    bottom.set_xlabel("Generation")
    figure.colorbar(image, ax=bottom, label="Population with the feature (%)")
    return figure
