"""The README's figure: held-out score against subset size."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.heldout.splits import MAX_TRAINING_ROWS, SMALL
from benchmarks.heldout.summary import AUROC, BASELINES, LABELS, R2, compute_table_means
from benchmarks.heldout.tables import BINARY, MULTICLASS, REGRESSION, TABLES
from benchmarks.heldout.trial import AUTO_SIZE, SIZES
from fsrepro._utils.plot_style import COLOURS, MARKERS, add_legend_below, create_subplots


def plot_scores_by_size(rows: pd.DataFrame) -> Figure:
    """Plot the mean scores on the evaluation tables, with one panel per kind of target."""
    means = compute_table_means(rows)
    means = means[means["is_evaluation"] & (means["scale"] == SMALL) & (means["size"] != AUTO_SIZE)]
    kinds = means["table"].map(lambda name: TABLES[name].kind)
    figure, panels = create_subplots(1, 3, size=(11, 4.4))
    for axes, kind in zip(panels, (BINARY, MULTICLASS, REGRESSION), strict=True):
        kind_means = means[kinds == kind]
        for method, colour, marker in zip(("ours", *BASELINES), COLOURS, MARKERS, strict=False):
            curve = kind_means[kind_means["method"] == method].groupby("size")["score"].mean() / 100
            line_style = (
                {"lw": 2.6, "ms": 6, "zorder": 3} if method == "ours" else {"lw": 1, "ms": 3.5}
            )
            axes.plot(curve, color=colour, marker=marker, label=LABELS[method], **line_style)
        axes.set(
            title=f"{kind.capitalize()} ({kind_means['table'].nunique()} tables)",
            xlabel="Columns",
            ylabel=f"Mean {R2 if kind == REGRESSION else AUROC}",
            xticks=SIZES,
        )
    figure.suptitle(
        "Scores on untouched rows of tables that no tuning saw, "
        f"from at most {MAX_TRAINING_ROWS[SMALL]} training rows"
    )
    add_legend_below(figure, panels[0])
    return figure
