"""Figures that compare a search's score with its controls."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fsrepro._utils.plot_style import GREY, create_subplots, estimate_group_means
from fsrepro.papers.controls import summaries
from fsrepro.papers.interval_plots import add_legend, draw_intervals, plot_differences
from fsrepro.papers.study.prose import MIN_SEEDS

SCORE_LABELS = {
    "search_score": "Search's score",
    "protocol": "Paper's protocol",
    "untouched": "Subset, untouched rows",
    "all_features": "All features, untouched rows",
    "majority": "Majority class",
}
# The order determines the colours, so the baselines that appear in every comparison come first.
BASELINE_LABELS = {
    "random": "random search",
    "forward": "forward search",
    "no crossover": "no crossover",
}


def plot_scores(rows: pd.DataFrame) -> Figure:
    """Plot the mean and 95% confidence interval of each of `SCORE_LABELS`, by data set."""
    melted = rows.melt(["dataset"], list(SCORE_LABELS), "score", "accuracy")
    labelled = melted.assign(score=melted["score"].map(SCORE_LABELS))
    table = estimate_group_means(labelled, ["score", "dataset"], "accuracy")
    table.loc[table["runs"] < MIN_SEEDS, ["low", "high"]] = np.nan
    figure, axes = create_subplots(size=(8, 1.3 + 0.62 * rows["dataset"].nunique()))
    draw_intervals(axes, table, "dataset", "score", "mean")
    axes.set_xlabel("Accuracy (mean and 95% interval)")
    add_legend(figure, axes, 3)
    return figure


def plot_baseline_differences(rows: pd.DataFrame, search: str, title: str) -> Figure:
    """Plot each baseline's search score and held-out accuracy minus those of `search`."""
    panels = {}
    for heading, score in {"Search's score": "search_score", "Untouched rows": "untouched"}.items():
        table = summaries.compare_with_reference(rows, "search", search, score)
        panels[heading] = pd.concat(
            table[table["search"] == baseline].assign(search=name)
            for baseline, name in BASELINE_LABELS.items()
        )
    label = f"Rival's accuracy minus that of\n{title}\n(right of zero: the rival is better)"
    return plot_differences(panels, label, "search")


def plot_stability(table: pd.DataFrame) -> Figure:
    """Plot selection stability by data set and by source of variation (the column `varied`)."""
    figure, axes = create_subplots(size=(7.5, 1.3 + 0.42 * table["dataset"].nunique()))
    axes.axvline(0, color=GREY, linewidth=1)
    draw_intervals(axes, table, "dataset", "varied", "stability", -1)
    axes.set_xlabel("Stability and 95% interval (0: as if drawn at random, 1: always the same)")
    add_legend(figure, axes)
    return figure


def plot_selection_bias(
    n_rows: int, accuracy: float, candidate_counts: np.ndarray, expected_maxima: np.ndarray
) -> Figure:
    """Plot the expected maximum score against the number of candidates of equal `accuracy`."""
    figure, axes = create_subplots(size=(6, 3.2))
    axes.semilogx(candidate_counts, expected_maxima, label=f"Expected best score on {n_rows} rows")
    axes.axhline(accuracy, color=GREY, linestyle="--", label="Every candidate's true accuracy")
    axes.set(xlabel="Candidates tried", ylabel="Accuracy")
    axes.legend(frameon=False, loc="center right")
    return figure
