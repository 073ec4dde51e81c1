"""Plots of an additive model's selection path and terms."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fsrepro._utils.plot_style import BLUE, GREY, RED, create_subplots, truncate_label
from fsrepro.additive.model import AdditiveModel
from fsrepro.additive.terms import MAX_LABEL_LENGTH, Term

PANELS_PER_ROW = 3  # fits the width of a page


def plot_path(path: pd.DataFrame, score_label: str) -> Figure:
    """Plot the score ± one standard error, with one row for each step of ``path``."""
    figure, axes = create_subplots(size=(6.0, 1.5 + 0.28 * len(path)))
    rows = np.arange(len(path))
    axes.errorbar(path["score"], rows, xerr=path["score_se"], fmt="o-", color=BLUE, ecolor=GREY)
    is_chosen = path["chosen"].to_numpy(bool)
    axes.plot(
        path["score"][is_chosen],
        rows[is_chosen],
        "*",
        color=RED,
        markersize=16,
        label="Chosen",
        zorder=3,
    )
    steps = zip(path["size"], path["added"], strict=True)
    labels = [f"{truncate_label(', '.join(map(str, added)))} ({size})" for size, added in steps]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel(
        f"{score_label} ± one standard error", loc="right"
    )  # long names leave little room
    axes.set_ylabel("Column added (size)")
    figure.legend(frameon=False, loc="outside upper right")
    return figure


def plot_curves(model: AdditiveModel) -> Figure:
    """Plot each term in its own panel, with a shared y-axis."""
    n_columns = min(PANELS_PER_ROW, len(model.terms))
    n_rows = -(-len(model.terms) // n_columns)
    size = 0.8 + 2.9 * n_columns, 0.5 + 2.5 * n_rows
    figure, grid = create_subplots(n_rows, n_columns, size=size, sharey=True, squeeze=False)
    for axes, term in zip(grid.flat, model.terms, strict=False):
        _draw_term(axes, term)
    for axes in grid.flat[len(model.terms) :]:
        axes.remove()
    figure.supylabel(_format_effect_label(model), fontsize="medium", parse_math=False)
    _add_class_legend(figure, model, 5)
    return figure


def plot_term(model: AdditiveModel, term: Term) -> Figure:
    """Plot one term, with y-limits that cover all terms of ``model``."""
    legend_rows = (len(model.intercept) + 2) // 3 if len(model.intercept) > 1 else 0
    figure, axes = create_subplots(size=(3.6, 2.6 + 0.3 * legend_rows))
    _draw_term(axes, term)
    effects = np.vstack([other.to_table() for other in model.terms])
    axes.update_datalim([(0, effects.min()), (0, effects.max())], updatex=False)
    axes.autoscale_view(scalex=False)
    axes.set_ylabel("Effect")
    _add_class_legend(figure, model, 3)
    return figure


def _add_class_legend(figure: Figure, model: AdditiveModel, n_columns: int) -> None:
    if model.classes is not None and len(model.intercept) > 1:
        lines = figure.axes[0].lines[: len(model.classes)]
        names = [f" {truncate_label(label, MAX_LABEL_LENGTH)}" for label in model.classes]
        options: dict[str, Any] = {"ncols": n_columns, "frameon": False, "columnspacing": 0.8}
        legend = figure.legend(lines, names, loc="outside lower center", handlelength=1, **options)
        for text in legend.get_texts():
            text.set_parse_math(False)


def _format_effect_label(model: AdditiveModel) -> str:
    """Return the y-axis label, which names the scale of the effects."""
    if model.classes is None:
        return "Effect on the prediction"
    if len(model.classes) == 2:
        return f"Effect on the log odds of {truncate_label(model.classes[1])}"
    return "Effect on each class's logit"


def _draw_term(axes: Axes, term: Term) -> None:
    label = term.draw_effects(axes)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel(label, parse_math=False)
