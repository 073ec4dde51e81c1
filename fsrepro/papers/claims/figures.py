"""Forest plots of the claims: each interval against its published value or its margin."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from fsrepro._utils.plot_style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    create_subplots,
)
from fsrepro.papers.claims import rules

VERDICT_STYLES = {
    rules.HOLDS: (BLUE, "o"),
    rules.DEPENDS: (PURPLE, "P"),
    rules.NO_EFFECT: (GREEN, "s"),
    rules.UNDER_MARGIN: (SKY, "<"),
    rules.FAILS_AS_INTERPRETED: (ORANGE, "X"),
    rules.FAILS: (RED, "X"),
    rules.INCONCLUSIVE: (GREY, "^"),
    rules.NO_VERDICT: (GREY, "v"),
}
PUBLISHED_STYLE = {"marker": "D", "color": BLACK, "markerfacecolor": "none", "linestyle": "none"}
MARGIN_COLOUR = "#DDDDDD"
# Panels per row of a figure. A layout convention.
N_COLUMNS = 3


def plot_verdicts(judged: pd.DataFrame) -> Figure:
    """Plot one panel per claim and one interval per data set. Best-setting claims share a panel."""
    panels = _group_by_panel(judged)
    n_rows = -(-len(panels) // N_COLUMNS)
    figure, grid = create_subplots(
        n_rows, N_COLUMNS, size=(4.2 * N_COLUMNS, 0.6 + 2.5 * n_rows), squeeze=False
    )
    for axes, (title, table) in zip(grid.flat, panels.items(), strict=False):
        _draw_panel(axes, table)
        axes.set_title(title, fontsize=10, loc="right")
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    handles: list[Line2D | Patch] = [
        Line2D([], [], color=colour, marker=marker, label=verdict.capitalize())
        for verdict, (colour, marker) in VERDICT_STYLES.items()
        if verdict in set(judged["verdict"])
    ]
    handles.append(Line2D([], [], label="Published", **PUBLISHED_STYLE))  # type: ignore[arg-type]
    if (judged["rule"] != "plausible").any():
        handles.append(Patch(color=MARGIN_COLOUR, label="Within one point of zero"))
    figure.legend(handles=handles, loc="outside upper center", ncols=5, frameon=False)
    return figure


def _group_by_panel(judged: pd.DataFrame) -> Mapping[str, pd.DataFrame]:
    """Group the rows of `judged` by panel title, and add each row's tick `label`."""
    is_setting = judged["rule"] == "best"
    names = "(" + judged["number"].astype(str) + ") " + judged["text"]
    rows = judged.assign(label=names.where(is_setting, judged["dataset"]))
    titles = names.mask(is_setting, "The best settings")
    return {str(title): group for title, group in rows.groupby(titles, sort=False)}


def _draw_panel(axes: Axes, table: pd.DataFrame) -> None:
    """Draw the intervals, published values and decision threshold of the rows in `table`."""
    rule, threshold, quantity = table[["rule", "threshold", "quantity"]].iloc[0]
    has_margin = rule in ("best", "positive", "negligible") and threshold > 0
    is_count = quantity.startswith(("features", "halvings"))
    scale = 1 if is_count else 100
    for line_index, row in enumerate(table.to_dict("records")):
        colour, marker = VERDICT_STYLES[row["verdict"]]
        axes.hlines(line_index, scale * row["low"], scale * row["high"], colour, linewidth=2)
        axes.plot(scale * row["ours"], line_index, marker, color=colour, markersize=5)
    axes.plot(scale * table["published"], range(len(table)), markersize=8, **PUBLISHED_STYLE)  # type: ignore[arg-type]
    if has_margin:
        axes.axvspan(-scale * threshold, scale * threshold, color=MARGIN_COLOUR, zorder=0)
    if rule != "plausible":
        axes.axvline(0 if has_margin else scale * threshold, color=GREY, linewidth=1, zorder=1)
    axes.set_yticks(range(len(table)), table["label"])
    unit = "" if is_count else " (points)" if has_margin else " (%)"
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.set_xlabel(quantity + unit, fontsize=9, loc="right")
    if rule == "plausible" and quantity.startswith("share"):
        # The fractions span a factor of 40 between the data sets with the fewest and most features.
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=4)
