"""Figures of the ACO tutorial, including the paper's Figs. 1 and 2."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fsrepro._utils.plot_style import (
    BLACK,
    BLUE,
    COLOUR_MAP,
    GREEN,
    GREY,
    ORANGE,
    RED,
    SKY,
    add_legend_below,
    create_subplots,
)
from fsrepro.papers.diagrams import create_canvas, draw_arrow, draw_box, draw_diamond


def draw_hybrid_diagram() -> Figure:
    """Draw Fig. 1: the colony proposes subsets, and the network returns their errors."""
    figure, axes = create_canvas(8.6, 3.5)
    size = (2.5, 0.85)
    data = draw_box(axes, (1.4, 2.8), "Data set\n$N$ features", size=size, colour=GREY)
    best = draw_box(axes, (1.4, 0.55), "Best subset\nof any size", size=size, colour=GREY)
    colony = draw_box(axes, (1.4, 1.68), "Ant colony\npheromone and cost", size=(2.5, 0.8))
    text = "Search network, 25 epochs\nlearns from the training rows"
    network = draw_box(axes, (7.1, 1.68), text, size=(2.7, 0.8), colour=GREEN)
    text = "Final network, 700 epochs\ngives the reported accuracy"
    final = draw_box(axes, (7.1, 0.55), text, size=(2.7, 0.85), colour=GREEN)
    (start, y), end = colony.right, network.left[0]
    draw_arrow(axes, data.bottom, colony.top)
    draw_arrow(axes, data.right, (7.1, 2.8), network.top, text="training rows and test rows")
    draw_arrow(axes, (start, y + 0.2), (end, y + 0.2), text="one subset for each ant")
    draw_arrow(axes, (end, y - 0.25), (start, y - 0.25), text="its errors on the test rows")
    draw_arrow(axes, colony.bottom, best.top)
    draw_arrow(axes, best.right, final.left, text="scored on the same test rows")
    return figure


def draw_flow_chart() -> Figure:
    """Draw Fig. 2: the loop over generations, nested in the loop over subset sizes."""
    figure, axes = create_canvas(7.4, 8.1)
    x, size = 3.7, (3.9, 0.55)
    steps = [
        ("Give every feature the trail $\\tau_0$\nSet $n$ to the smallest size", GREY),
        ("Each ant picks $n$ features (Eq. 1)\nThe very first ants pick at random", BLUE),
        ("Train a network on each ant's subset\nCount its errors on the test rows", GREEN),
        ("Reinforce the winner's features (Eq. 2)\nRemember the best subset so far", BLUE),
        ("Fade the features that only losers took (Eq. 3)", BLUE),
    ]
    shapes = [
        draw_box(axes, (x, 7.7 - 0.87 * index), text, size=size, colour=colour)
        for index, (text, colour) in enumerate(steps)
    ]
    generations = draw_diamond(axes, (x, 3.15), "Last generation\nof this size?", size=(2.8, 1.0))
    sizes = draw_diamond(axes, (x, 1.75), "Largest size?", size=(2.8, 1.0))
    text = "Train the final network on the best subset"
    final = draw_box(axes, (x, 0.5), text, size=size, colour=GREEN)
    for upper, lower in zip(shapes, [*shapes[1:], generations], strict=True):
        draw_arrow(axes, upper.bottom, lower.top)
    draw_arrow(axes, generations.bottom, sizes.top, text="yes")
    draw_arrow(axes, sizes.bottom, final.top, text="yes")
    construction = shapes[1]
    draw_arrow(
        axes,
        generations.left,
        (0.9, 3.15),
        (0.9, construction.left[1]),
        construction.left,
        text="no",
    )
    increment = draw_box(axes, (6.6, 4.2), "Raise $n$\nKeep the trails", size=(1.3, 0.6))
    draw_arrow(axes, sizes.right, (6.6, 1.75), increment.bottom, text="no")
    draw_arrow(axes, increment.top, (6.6, construction.right[1]), construction.right)
    return figure


def plot_generation(ants: pd.DataFrame, trails: pd.DataFrame) -> Figure:
    """Plot one generation's subsets (one row per ant), and the trails before and after it."""
    figure, (left, right) = create_subplots(1, 2, size=(9.2, 3.0))
    ant, feature = ants.to_numpy().nonzero()
    left.scatter(feature, ant, s=420, marker="s", color=BLUE)
    left.set_xticks(range(ants.shape[1]), ants.columns)
    left.set_yticks(range(len(ants)), ants.index)
    left.set(xlabel="Feature", ylim=(len(ants) - 0.5, -0.5), title="What the ants chose")
    left.set_xlim(-0.5, ants.shape[1] - 0.5)
    _draw_grouped_bars(right, trails, [GREY, BLUE])
    right.set(xlabel="Feature", ylabel=r"Pheromone $\tau$", title="What the colony remembers")
    return figure


def plot_choice_probabilities(probabilities: pd.DataFrame) -> Figure:
    """Plot each feature's probability of being chosen first, with one bar per column."""
    figure, axes = create_subplots(size=(6.5, 3.0))
    _draw_grouped_bars(axes, probabilities, [SKY, BLUE, BLACK])
    axes.set(xlabel="Feature", ylabel="Chance of being picked first")
    return figure


def plot_decision_surfaces(
    surfaces: Mapping[str, np.ndarray], grid: np.ndarray, points: pd.DataFrame, labels: pd.Series
) -> Figure:
    """Plot a network's output over two features at several epochs, with the training points."""
    figure, axes = create_subplots(1, len(surfaces), size=(11, 3.5), sharey=True, squeeze=False)
    colour_map = LinearSegmentedColormap.from_list("classes", [SKY, "white", ORANGE])
    for panel, (title, surface) in zip(axes[0], surfaces.items(), strict=True):
        panel.pcolormesh(grid, grid, surface, cmap=colour_map, vmin=0, vmax=1, alpha=0.55)
        panel.contour(grid, grid, surface, [0.5], colors=BLACK, linewidths=1.2)
        for name, colour, marker in zip(sorted(set(labels)), (BLUE, RED), "o^", strict=True):
            panel.scatter(
                *points[labels == name].T.to_numpy(), 7, colour, marker=marker, label=name
            )
        panel.set(xlabel=f"{points.columns[0]} (scaled)")
        panel.set_title(title, fontsize=10)
        panel.grid(False)
    axes[0, 0].set_ylabel(f"{points.columns[1]} (scaled)")
    add_legend_below(figure, axes[0, 0])
    return figure


def plot_trails(run: Any, title: str) -> Figure:
    """Plot each feature's pheromone after each generation, above the best ant's error count."""
    pheromone, sizes, n_features = np.array(run.pheromone).T, np.array(run.sizes), len(run.features)
    heights = [0.17 * n_features + 0.4, 1.3]
    figure, (top, bottom) = create_subplots(
        2, size=(9.5, sum(heights) + 1.2), sharex=True, height_ratios=heights
    )
    image = top.imshow(pheromone, COLOUR_MAP, LogNorm(), aspect="auto", interpolation="nearest")
    figure.colorbar(image, ax=top, label=r"Pheromone $\tau$", pad=0.01)
    names = [f"★ {name}" if name in run.subset else name for name in run.features]
    top.set_yticks(range(n_features), names, fontsize=8, parse_math=False)
    top.set_title(f"{title} (★ marks the subset returned)", fontsize=11)
    top.grid(False)
    bottom.plot(run.errors, ".", color=BLUE, label="The generation's best ant")
    best_errors = np.minimum.accumulate(run.errors)
    bottom.plot(best_errors, color=RED, drawstyle="steps-post", label="Best so far")
    unique_sizes, starts = np.unique(sizes, return_index=True)
    bottom.set_xticks(starts, unique_sizes)
    bottom.set(xlabel="Generations, labelled by subset size", ylabel=f"Errors in {run.test_rows}")
    bottom.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    add_legend_below(figure, bottom)
    return figure


def _draw_grouped_bars(axes: Axes, table: pd.DataFrame, colours: Sequence[str]) -> None:
    """Draw a group of bars for each row of `table`, with one colour per column."""
    positions, width = np.arange(len(table)), 0.8 / table.shape[1]
    for index, (name, colour) in enumerate(zip(table, colours, strict=True)):
        axes.bar(
            positions - 0.4 + (index + 0.5) * width, table[name], width, color=colour, label=name
        )
    axes.set_xticks(positions, table.index)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
