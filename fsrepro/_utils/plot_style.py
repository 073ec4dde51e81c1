"""The palette, axis style and summary statistics that all figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

# The Okabe-Ito palette, which stays distinguishable under common colour vision deficiencies.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, BLACK = "#CC79A7", "#56B4E9", "#F0E442", "#000000"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK, YELLOW)
GREY = "#767676"
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
COLOUR_MAP = "cividis"


def create_subplots(
    n_rows: int = 1, n_columns: int = 1, *, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Create a styled figure and its axes without pyplot's global state. `size` is in inches."""
    size = size or (2.8 + 3.2 * n_columns, 1.0 + 2.8 * n_rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(n_rows, n_columns, **options)
    for panel in figure.axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#E6E6E6", linewidth=0.7)
        panel.set_axisbelow(True)
    return figure, axes


def estimate_group_means(rows: pd.DataFrame, by: str | Sequence[str], value: str) -> pd.DataFrame:
    """Return each group's mean of column `value`, with a 95% Student's t confidence interval.

    Groups are in order of first appearance. The columns are those in `by`, then mean, low, high
    and runs. The interval of a group with one run is NaN.
    """
    groups = rows.groupby([by] if isinstance(by, str) else list(by), sort=False, dropna=False)
    mean, run_counts = groups[value].mean(), groups[value].count()
    margin = stdtrit(run_counts - 1, 0.975) * groups[value].std() / np.sqrt(run_counts)
    summary = {"mean": mean, "low": mean - margin, "high": mean + margin, "runs": run_counts}
    return pd.DataFrame(summary).reset_index()


def plot_mean(axes: Axes, rows: pd.DataFrame, x: str, y: str, **line_options: Any) -> None:
    """Plot the mean of column `y` against column `x`, with a 95% confidence band."""
    summary = estimate_group_means(rows, x, y).sort_values(x)
    (line,) = axes.plot(summary[x], summary["mean"], **line_options)
    axes.fill_between(
        summary[x], summary["low"], summary["high"], color=line.get_color(), alpha=0.2, linewidth=0
    )


def add_legend_below(figure: Figure, axes: Axes) -> None:
    """Add the legend of `axes` below all subplots of `figure`."""
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )


def truncate_label(label: object, max_length: int = 28) -> str:
    """Elide the middle of a label over `max_length`, since labels often differ at one end only."""
    text, suffix_length = str(label), max_length // 4
    if len(text) <= max_length:
        return text
    return f"{text[: max_length - suffix_length - 1]}…{text[-suffix_length:]}"
