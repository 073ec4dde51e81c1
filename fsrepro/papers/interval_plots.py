"""Forest plots: point estimates with confidence intervals, one labelled line per data set."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fsrepro._utils.plot_style import COLOURS, GREY, MARKERS, create_subplots


def draw_intervals(
    axes: Axes,
    table: pd.DataFrame,
    row_column: str,
    series_column: str,
    value_column: str,
    lower_limit: float = 0,
) -> None:
    """Plot `value_column` with a bar from `low` to `high`, on one line per `row_column` value.

    Each value of `series_column` has its own colour. Bars are clipped to the feasible range,
    `lower_limit` to 1, because confidence intervals from few seeds can exceed it.
    """
    line_indices = {name: index for index, name in enumerate(table[row_column].unique())}
    groups = table.groupby(series_column, sort=False)
    for index, (name, group) in enumerate(groups):
        y_positions = (
            group[row_column].map(line_indices) + 0.8 * (index + 0.5) / groups.ngroups - 0.4
        )
        axes.hlines(
            y_positions, group["low"].clip(lower_limit), group["high"].clip(upper=1), COLOURS[index]
        )
        axes.plot(
            group[value_column], y_positions, MARKERS[index], color=COLOURS[index], ms=5, label=name
        )
    axes.set_yticks(range(len(line_indices)), list(map(str, line_indices)))
    axes.set_ylim(len(line_indices) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)
    for separator in np.arange(len(line_indices) - 1) + 0.5:
        axes.axhline(separator, color="#E6E6E6", linewidth=0.7)


def add_legend(figure: Figure, axes: Axes, n_columns: int = 5) -> None:
    """Add the legend entries of `axes` above `figure`, in `n_columns` columns."""
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=n_columns,
        frameon=False,
    )


def plot_differences(
    tables: Mapping[str, pd.DataFrame], x_label: str, series_column: str | None = None
) -> Figure:
    """Plot one panel per table of paired differences. The keys of `tables` are the titles."""
    height = 1.4 + 0.17 * max(map(len, tables.values()))
    size = (2 + 3.6 * len(tables), max(3.0, height))
    figure, panels = create_subplots(1, len(tables), size=size, sharey=True, squeeze=False)
    for axes, (title, table) in zip(panels[0], tables.items(), strict=True):
        axes.axvline(0, color=GREY, linewidth=1)
        draw_intervals(axes, table.assign(one=""), "dataset", series_column or "one", "mean", -1)
        axes.set(title=title, xlabel=x_label)
        axes.locator_params(axis="x", nbins=6)
    if series_column:
        add_legend(figure, panels[0, 0])
    return figure
