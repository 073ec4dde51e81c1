"""Figures that describe the data sets. `facts` holds the rows of `dataset_facts`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fsrepro._utils.plot_style import BLUE, GREY, ORANGE, SKY, create_subplots


def plot_class_distribution(facts: pd.DataFrame) -> Figure:
    """Plot one stacked bar per data set, with its classes in descending order of frequency."""
    figure, axes = create_subplots(size=(8.5, 1.2 + 0.32 * len(facts)))
    for dataset, counts in zip(facts["dataset"], facts["class_rows"], strict=True):
        percentages = 100 * np.sort(counts)[::-1] / sum(counts)
        starts = percentages.cumsum() - percentages
        majority_bar = axes.barh(dataset, percentages[0], color=BLUE, edgecolor="white")
        minority_bars = axes.barh(
            dataset, percentages[1:], left=starts[1:], color=ORANGE, edgecolor="white"
        )
        axes.bar_label(majority_bar, fmt="%.1f%%", label_type="center", color="white")
    axes.set(xlabel="Share of rows (%)", xlim=(0, 100))
    axes.invert_yaxis()
    names = ["commonest class", "each other class"]
    figure.legend(
        [majority_bar, minority_bars], names, loc="outside upper right", ncols=2, frameon=False
    )
    return figure


def plot_missing_values(facts: pd.DataFrame) -> Figure:
    """Plot the percentage of missing values in each feature."""
    percentages = [
        100 * np.array(missing_counts) / n_rows
        for missing_counts, n_rows in zip(facts["missing"], facts["rows"], strict=True)
    ]
    figure = _plot_feature_values(
        facts, percentages, "Missing cells (%); one dot for each feature with gaps"
    )
    figure.axes[0].set_xlim(left=-1)
    return figure


def plot_feature_scales(facts: pd.DataFrame) -> Figure:
    """Plot each feature's standard deviation, in its original unit, on a logarithmic axis."""
    values = [np.array(deviations) for deviations in facts["deviations"]]
    figure = _plot_feature_values(
        facts, values, "Standard deviation; one dot for each feature that varies"
    )
    figure.axes[0].set_xscale("log")
    return figure


def plot_feature_costs(facts: pd.DataFrame) -> Figure:
    """Plot the cost of each feature. Every data set in `facts` must have costs."""
    figure, panels = create_subplots(1, len(facts), size=(1 + 3.6 * len(facts), 4.8), squeeze=False)
    for axes, row in zip(panels[0], facts.to_dict("records"), strict=True):
        costs = pd.Series(row["costs"], row["names"]).sort_values(kind="stable")
        axes.barh(costs.index, costs, color=SKY)
        axes.tick_params(axis="y", labelsize=8)
        axes.set(title=row["dataset"], xlabel="Price (Canadian dollars)")
    return figure


def _plot_feature_values(facts: pd.DataFrame, values: list[np.ndarray], x_label: str) -> Figure:
    """Draw a strip plot of each data set's nonzero `values`, and label the largest."""
    figure, axes = create_subplots(size=(8.5, 1.0 + 0.34 * len(facts)))
    for line_index, (names, feature_values) in enumerate(zip(facts["names"], values, strict=True)):
        if len(nonzero_values := feature_values[feature_values > 0]):
            axes.scatter(
                nonzero_values,
                np.full(len(nonzero_values), line_index),
                color=BLUE,
                alpha=0.55,
                linewidths=0,
            )
            name, position = names[feature_values.argmax()], (feature_values.max(), line_index)
            axes.annotate(name, position, (7, -3), textcoords="offset points", color=GREY, size=9)
    axes.set_yticks(range(len(facts)), facts["dataset"])
    axes.set(xlabel=x_label, ylim=(len(facts) - 0.5, -0.5))
    axes.margins(x=0.22)
    return figure
