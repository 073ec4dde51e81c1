"""Plot the Pareto front, selection frequencies and convergence of one selection."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fsrepro._utils.plot_style import BLUE, GREY, RED, create_subplots, truncate_label

LIGHT_GREY = "#BBBBBB"
# Limits that keep the frequency plot legible. Heuristics.
MAX_BARS = 30
MAX_LABEL_LENGTH = 40


def plot_front(
    front: pd.DataFrame, selected: Collection[Any], *, by: str = "size", metric: str = "score"
) -> Figure:
    """Plot the Pareto front `front`: the best search score at each `by`, "size" or "cost"."""
    figure, axes = create_subplots()
    ordered = front.sort_values([by, "score"], ascending=[True, False])
    best = ordered.drop_duplicates(by)
    if by == "cost":
        axes.scatter(front[by], front["score"], s=9, color=GREY, alpha=0.4, label="Others")
        best = best[best["score"] > best["score"].cummax().shift(fill_value=float("-inf"))]
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    style = "steps-post" if by == "cost" else "default"
    axes.plot(best[by], best["score"], "o-", markersize=4, drawstyle=style, label="Best found")
    point = front[[set(features) == set(selected) for features in front["features"]]]
    axes.plot(point[by], point["score"], "*", markersize=14, color=RED, label="Selected")
    xlabel = "Cost" if by == "cost" else "Number of features"
    axes.set(xlabel=xlabel, ylabel=_format_score_label(metric))
    axes.legend(frameon=False)
    return figure


def plot_frequencies(frequencies: pd.Series, selected: Collection[Any]) -> Figure:
    """Plot the selection frequencies of the `MAX_BARS` most frequent features and `selected`."""
    ranked = frequencies.sort_values(ascending=False, kind="stable")
    shown = ranked[ranked.index.isin([*ranked.index[:MAX_BARS], *selected])]
    figure, axes = create_subplots(size=(6.0, 1.3 + 0.24 * len(shown)))
    colours = [BLUE if name in selected else LIGHT_GREY for name in shown.index]
    axes.barh(range(len(shown)), shown, color=colours)
    labels = [truncate_label(name, MAX_LABEL_LENGTH) for name in shown.index]
    # Dollar signs in a feature name must not be parsed as mathtext.
    axes.set_yticks(range(len(shown)), labels, parse_math=False)
    for label, name in zip(axes.get_yticklabels(), shown.index, strict=True):
        label.set_fontweight("bold" if name in selected else "normal")
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Outer folds that chose it")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", visible=False)
    handles = [
        Patch(color=BLUE, label="Selected on all rows"),
        Patch(color=LIGHT_GREY, label="Left out"),
    ]
    figure.legend(handles=handles, loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_convergence(history: pd.DataFrame, *, metric: str = "score") -> Figure:
    """Plot a selector's `history_`: the best search score against the number of evaluations."""
    figure, axes = create_subplots()
    is_step = history["best_score"].diff() != 0
    is_step.iloc[-1] = True
    steps = history[is_step]
    axes.plot(steps["evaluation"], steps["best_score"], "o-", markersize=3, drawstyle="steps-post")
    axes.set(xscale="log", xlabel="Subsets scored", ylabel=_format_score_label(metric))
    return figure


def _format_score_label(metric: str) -> str:
    return f"{metric.replace('_', ' ').capitalize()} in the search (not held out)"
