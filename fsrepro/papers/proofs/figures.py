"""Figures of the margin bound, the pruned search tree and the searches' optimality gaps."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fsrepro._utils.plot_style import BLUE, COLOURS, GREEN, GREY, MARKERS, RED, create_subplots

STATUS_COLOURS = {"split": "#DDDDDD", "pruned": "#F3B98D", "new record": "#7FD1B9"}


def plot_margin_terms(terms: pd.Series, branches: dict[str, str]) -> Figure:
    """Plot a waterfall chart of one row's margin bound for each of `branches`, keyed by title."""
    figure, panels = create_subplots(
        1, len(branches), size=(2.5 + 4 * len(branches), 3.4), sharex=True, sharey=True,
        squeeze=False,
    )  # fmt: skip
    for axes, (title, branch) in zip(panels[0], branches.items(), strict=True):
        total, states = 0.0, branch.ljust(len(terms), "?")
        for index, (term, state) in enumerate(zip(terms, states, strict=True)):
            is_used = state == "1" or (state == "?" and term > 0)
            colour = BLUE if term > 0 else RED
            fill = colour if is_used else "none"
            axes.barh(index, term, left=total, color=fill, edgecolor=colour)
            label = {"1": "in", "0": "out", "?": "open: take" if is_used else "open: skip"}[state]
            axes.text(1, index, label, transform=axes.get_yaxis_transform(), va="center")
            total += term * is_used
        axes.barh(len(terms), total, color=GREY)
        axes.text(1, len(terms), f"{total:+.2f}", transform=axes.get_yaxis_transform(), va="center")
        axes.axvline(0, color="black", linewidth=1)
        axes.use_sticky_edges = False
        axes.set(title=title, xlabel="Running margin (right of 0 is correct)")
    panels[0, 0].set_yticks(range(len(terms) + 1), [*terms.index, "margin"])
    panels[0, 0].invert_yaxis()
    return figure


def plot_search_tree(tree: pd.DataFrame, features: list[str]) -> Figure:
    """Plot the visited nodes from left to right in search order, with their error lower bounds."""
    leaves = tree.loc[tree["fate"] != "split", "branch"].tolist()
    x = {
        branch: float(np.mean([i for i, leaf in enumerate(leaves) if leaf.startswith(branch)]))
        for branch in tree["branch"]
    }
    figure, axes = create_subplots(size=(10, 4.8))
    for branch, errors, status in tree[["branch", "errors", "fate"]].to_numpy():
        depth = len(branch)
        if branch:
            line_style = "-" if branch[-1] == "1" else ":"
            axes.plot([x[branch[:-1]], x[branch]], [depth - 1, depth], line_style, color=GREY)
        axes.scatter(x[branch], depth, s=420, color=STATUS_COLOURS[status], zorder=3)
        axes.text(x[branch], depth, errors, ha="center", va="center")
    axes.set_yticks(np.arange(len(features)) + 0.5, [f"{name}?" for name in features])
    axes.set(xticks=[], ylim=(len(features) + 0.4, -0.4))
    axes.set_title("Rows surely wrong in each branch (solid line: feature in; dotted: out)")
    axes.spines[:].set_visible(False)
    axes.grid(False)
    handles = [Patch(color=colour, label=status) for status, colour in STATUS_COLOURS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def plot_optimality_gaps(rows: pd.DataFrame) -> Figure:
    """Plot each method's gap to the optimal subset, in search score and in held-out accuracy."""
    models, datasets = rows["model"].unique(), rows["dataset"].unique().tolist()
    titles = {"gap": "on the search's folds", "held_out_gap": "on held-out rows"}
    figure, panels = create_subplots(
        len(models), 2, size=(10, 1.2 + len(models) * (0.6 + 0.4 * len(datasets))), sharex=True,
        sharey=True, squeeze=False,
    )  # fmt: skip
    for panel_row, model in zip(panels, models, strict=True):
        for axes, (column, title) in zip(panel_row, titles.items(), strict=True):
            methods = rows[rows["model"] == model].groupby("method", sort=False)
            for index, (method, group) in enumerate(methods):
                positions = group["dataset"].map(datasets.index) + 0.34 * index - 0.17
                means, colour = group[column].groupby(positions).mean(), COLOURS[index]
                axes.plot(group[column], positions, ".", color=colour, alpha=0.4)
                axes.plot(means, means.index, MARKERS[index], color=colour, label=method)
            axes.axvline(0, color=GREEN, label="proved optimum")
            axes.set_title(f"{model}, {title}")
    panels[0, 0].set_yticks(range(len(datasets)), datasets)
    panels[0, 0].set_ylim(len(datasets) - 0.5, -0.5)
    for axes in panels[-1]:
        axes.set_xlabel("Points behind the proved subset (runs and their mean)")
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure
