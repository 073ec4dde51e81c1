"""Plots of predictions against observed values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from fsrepro._utils.plot_style import BLACK, BLUE, GREY, RED, create_subplots, truncate_label

FIGURE_SIZE = (3.6, 3.4)  # inches, narrow enough for a phone
MAX_POINTS = 2_000  # per curve or scatter plot, which bounds the size of the SVG; a heuristic
# Quantile bins hold about ROWS_PER_BIN rows, up to the conventional deciles. A heuristic.
BIN_COUNT_RANGE, ROWS_PER_BIN = (3, 10), 25
type ClassRisks = Mapping[Any, tuple[np.ndarray, np.ndarray]]
"""For each class, its boolean membership mask and each row's predicted risk."""


def plot_roc(risks: ClassRisks, operating_point: tuple[float, float] | None = None) -> Figure:
    """Plot each class's ROC curve, and mark `operating_point`: (specificity, sensitivity)."""
    figure, axes = create_subplots(size=FIGURE_SIZE)
    for label, (is_member, risk) in risks.items():
        fpr, tpr, _ = roc_curve(is_member, risk)
        indices = np.unique(np.linspace(0, len(tpr) - 1, MAX_POINTS).astype(int))
        axes.plot(fpr[indices], tpr[indices], label=_format_legend_label(label, risks))
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    if operating_point is not None:
        specificity, sensitivity = operating_point
        axes.plot(1 - specificity, sensitivity, "o", color=RED, label="The model's cut-off")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
    _add_legend(axes, "lower right")
    return figure


def plot_calibration(risks: ClassRisks) -> Figure:
    """Plot a reliability diagram: the observed proportion against the mean risk, by quantile."""
    figure, axes = create_subplots(size=FIGURE_SIZE)
    limit = 0.0
    for label, (is_member, risk) in risks.items():
        means = _compute_bin_means(risk, is_member)
        axes.plot(
            means["x"], means["y"], "o-", markersize=4, label=_format_legend_label(label, risks)
        )
        limit = max(limit, means["x"].max(), means["y"].max())
    limit = min(1.0, 1.15 * limit)
    if len(risks) == 1:
        weights = np.full(len(risk), limit / len(risk))
        axes.hist(risk, 40, range=(0, limit), weights=weights, color=GREY, alpha=0.35)
    axes.plot([0, limit], [0, limit], "--", color=GREY, linewidth=1, label="Ideal")
    axes.set(xlabel="Predicted risk", ylabel="Observed proportion")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0 if limit > 0.1 else None))
    _add_legend(axes, "upper left")
    return figure


def plot_decision_curve(benefit: pd.DataFrame) -> Figure:
    """Plot the net benefit (Vickers and Elkin, 2006) of the columns `model` and `all`."""
    figure, axes = create_subplots(size=FIGURE_SIZE)
    axes.plot(100 * benefit["model"], color=BLUE, label="Act by the model")
    axes.plot(100 * benefit["all"], "--", color=GREY, label="Act on all")
    axes.axhline(0, color=BLACK, linewidth=1, label="Act on none")
    max_benefit = 100 * benefit.to_numpy().max()
    axes.set(xlabel="Risk at which you would act", ylabel="Net benefit per 100")
    axes.set(xlim=(0, benefit.index[-1]), ylim=(-0.15 * max_benefit, 1.3 * max_benefit))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if max_benefit > 2 else None))
    _add_legend(axes, "upper right")
    return figure


def plot_agreement(observed: np.ndarray, predicted: np.ndarray, residuals: bool) -> Figure:
    """Plot `observed`, or the residuals if `residuals` is true, against `predicted`."""
    figure, axes = create_subplots(size=FIGURE_SIZE)
    y = observed - predicted if residuals else observed
    sample = np.random.default_rng(0).permutation(len(y))[:MAX_POINTS]
    axes.plot(predicted[sample], y[sample], ".", color=BLUE, alpha=0.35, markeredgewidth=0)
    means, bounds = _compute_bin_means(predicted, y), np.array([predicted.min(), predicted.max()])
    axes.plot(means["x"], means["y"], "o-", color=RED, markersize=4, label="Mean")
    axes.plot(bounds, bounds * (not residuals), "--", color=BLACK, linewidth=1, label="Ideal")
    axes.set(xlabel="Predicted", ylabel="Observed minus predicted" if residuals else "Observed")
    axes.locator_params(nbins=5)
    _add_legend(axes, "upper left")
    return figure


def _compute_bin_means(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """Return the means of `x` and `y` within quantile bins of `x`."""
    n_bins = int(np.clip(len(x) // ROWS_PER_BIN, *BIN_COUNT_RANGE))
    edges = np.quantile(x, np.arange(1, n_bins) / n_bins)
    return pd.DataFrame({"x": x, "y": y}).groupby(np.searchsorted(edges, x)).mean()


def _format_legend_label(label: Any, risks: ClassRisks) -> str | None:
    # The leading space stops matplotlib from hiding a label that starts with an underscore.
    return f" {truncate_label(label, 14)}" if 1 < len(risks) <= 8 else None


def _add_legend(axes: Axes, location: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        for text in axes.legend(frameon=False, loc=location, fontsize="small").get_texts():
            text.set_parse_math(False)
