"""The figure of search quality and speed."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.peers.report import HEADLINE_BUDGET
from fsrepro._utils.plot_style import BLUE, GREY, create_subplots, estimate_group_means


def plot_quality_and_speed(quality: pd.DataFrame, cost: pd.DataFrame) -> Figure:
    """Plot each selector's optimality gap and speed, from `read_quality` and `read_cost` rows."""
    quality = quality[quality["budget"] == HEADLINE_BUDGET]
    by_seed = quality.groupby(["selector", "seed"], as_index=False)["gap"].mean()
    optimality_gaps = (
        estimate_group_means(by_seed, "selector", "gap").set_index("selector").sort_values("mean")
    )
    rates = cost.groupby("selector")["rate"].median().sort_values(ascending=False)
    fsrepro_selectors = {
        name for rows in (quality, cost) for name in rows.loc[rows["ours"], "selector"]
    }

    figure, (left, right) = create_subplots(1, 2, size=(11, 4))
    for axes, values, errors, label in (
        (
            left,
            optimality_gaps["mean"],
            optimality_gaps["high"] - optimality_gaps["mean"],
            "{:.2f}",
        ),
        (right, rates, None, "{:,.0f}"),
    ):
        colours = [BLUE if name in fsrepro_selectors else GREY for name in values.index]
        bars = axes.barh(values.index, values, xerr=errors, color=colours, log=axes is right)
        axes.bar_label(bars, [label.format(value) for value in values], padding=4)
        axes.invert_yaxis()
        axes.grid(False, axis="y")
    left.margins(x=0.12)
    left.set_title(f"Gap to the proved optimum after {HEADLINE_BUDGET:,} subsets")
    left.set_xlabel(
        "Points of cross-validated accuracy; lower is better\n"
        f"Mean of {quality['set'].nunique()} sets, with its 95% interval over seeds"
    )
    right.set(title="Speed of a whole fit", xlim=(10, rates.max() * 100))
    right.set_xlabel("Distinct subsets a second; higher is better\nMedian, on one thread")
    figure.suptitle("fsrepro (blue) and its peers (grey), selecting for GaussianNB")
    return figure
