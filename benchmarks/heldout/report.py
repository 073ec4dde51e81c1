"""The generated blocks of docs/accuracy.md and the README, from the stored rows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from benchmarks.heldout.splits import FULL, MAX_TRAINING_ROWS, SCALES, SMALL
from benchmarks.heldout.summary import (
    AUROC,
    BASELINES,
    LABELS,
    METRICS,
    average_over_sizes,
    compute_paired_differences,
    compute_table_means,
    format_mean_and_sem,
)
from benchmarks.heldout.tables import EVALUATION_TABLES, TABLES
from benchmarks.heldout.trial import AUTO_SIZE, HEADLINE_SIZES
from benchmarks.peers.report import RESULTS_DIR, to_markdown

SCALE_LABELS = {scale: f"≤ {count:,}" for scale, count in MAX_TRAINING_ROWS.items()}
# A table is listed as a loss if a peer scores at least this many points more. It is a convention.
LOSS_THRESHOLD = 0.5
# A fit is listed if it is more than this many points behind boosted stumps. It is a convention.
MAX_STUMP_DEFICIT = 2


def _read_results(root: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(root / RESULTS_DIR / f"{name}.csv")


def _iterate_groups(
    root: Path, is_evaluation: bool = True
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield (metric, scale, per-table means) for the evaluation tables or the tuning tables."""
    means = compute_table_means(_read_results(root, "heldout"))
    for metric in METRICS:
        for scale in SCALES:
            mask = (means["is_evaluation"] == is_evaluation) & (means["metric"] == metric)
            if len(group_means := means[mask & (means["scale"] == scale)]):
                yield metric, scale, group_means


def _format_title(metric: str, scale: str, means: pd.DataFrame) -> str:
    return f"{metric}, {SCALE_LABELS[scale]} rows, {means['table'].nunique()} tables"


def _format_columns(columns: dict[str, dict[str, str]], index_title: str) -> str:
    return to_markdown(pd.DataFrame(columns).rename_axis(index_title))


def format_headline(root: Path) -> str:
    """Format the mean scores on the evaluation tables, for the methods that support all of them."""
    columns = {}
    for metric, scale, means in _iterate_groups(root):
        if scale == SMALL:
            columns[f"{metric} ({means['table'].nunique()} tables)"] = {
                LABELS[method]: " / ".join(
                    f"{average_over_sizes(means, method, size).mean():.1f}"
                    for size in HEADLINE_SIZES
                )
                for method in ("ours", *BASELINES)
                if method != "sparse_gam"
            }
    return _format_columns(columns, "With 3 / 5 / 10 columns, × 100")


def format_differences(root: Path, is_evaluation: bool) -> str:
    """Format fsrepro's mean score at each size, and its paired difference from each baseline."""
    blocks = []
    for metric, scale, means in _iterate_groups(root, is_evaluation):
        columns = {
            f"{size} columns": {
                "fsrepro's score": f"{average_over_sizes(means, 'ours', size).mean():.1f}"
            }
            | {
                LABELS[baseline]: format_mean_and_sem(
                    compute_paired_differences(means, "ours", baseline, size)
                )
                for baseline in BASELINES
            }
            for size in HEADLINE_SIZES
        }
        mean_differences = {
            LABELS[baseline]: compute_paired_differences(means, "ours", baseline)
            for baseline in BASELINES
        }
        columns["Mean lead"] = {
            name: format_mean_and_sem(difference) for name, difference in mean_differences.items()
        }
        columns["Ahead on"] = {
            name: _format_win_count(difference) for name, difference in mean_differences.items()
        }
        blocks.append(_format_columns(columns, _format_title(metric, scale, means)))
    return "\n\n".join(blocks)


def _format_win_count(differences: pd.Series) -> str:
    return f"{(differences > 0).sum()} of {len(differences)}"


def _format_by_group(format_cells: Callable[[pd.DataFrame], dict[str, str]], root: Path) -> str:
    """Format one column per metric and scale of the evaluation tables."""
    columns = {
        _format_title(metric, scale, means): format_cells(means)
        for metric, scale, means in _iterate_groups(root)
    }
    return _format_columns(columns, "Set aside")


def _compare_at_half_size(means: pd.DataFrame) -> dict[str, str]:
    differences = average_over_sizes(means, "ours", 5) - average_over_sizes(means, "lasso", 10)
    return {"fsrepro with 5 columns, less the lasso with 10": format_mean_and_sem(differences)}


def _compare_at_auto_size(means: pd.DataFrame) -> dict[str, str]:
    pair = ("ours_default", "lasso_cv")

    def format_pair(value: str, digits: int) -> str:
        averages = (average_over_sizes(means, method, AUTO_SIZE, value).mean() for method in pair)
        return " / ".join(f"{average:.{digits}f}" for average in averages)

    fsrepro_sizes, lasso_sizes = (
        average_over_sizes(means, method, AUTO_SIZE, "columns") for method in pair
    )
    differences = compute_paired_differences(means, *pair, AUTO_SIZE)
    cells = {
        "Score, fsrepro / lasso": format_pair("score", 1),
        "Lead": format_mean_and_sem(differences),
        "Median lead": f"{differences.median():+.1f}".replace("-", "−"),
        "Ahead on": _format_win_count(differences),
        "Columns, fsrepro / lasso": format_pair("columns", 1),
        "Median ratio of columns": f"{(fsrepro_sizes / lasso_sizes).median():.2f}",
    }
    if (means["metric"] == AUROC).all():
        cells["Log loss, fsrepro / lasso"] = format_pair("log loss", 3)
        cells["Difference in log loss"] = format_mean_and_sem(
            compute_paired_differences(means, *pair, AUTO_SIZE, "log loss"), 3
        )
    return cells


def format_noise_summary(root: Path) -> str:
    rows = _read_results(root, "heldout_noise")
    covered_count = ((rows["low"] <= 0.5) & (rows["high"] >= 0.5)).sum()
    return (
        f"On {len(rows)} tables of pure noise, `assess` gives `SubsetClassifier` a mean AUROC of "
        f"{rows['score'].mean():.3f} ({rows['score'].sem():.3f}).\n"
        f"Its interval includes chance on {covered_count} of them."
    )


def _decompose_improvement(means: pd.DataFrame) -> dict[str, str]:
    pairs = {
        "The model: fsrepro's curves on the lasso's columns": ("ours_on_lasso", "lasso"),
        "The choice: fsrepro's own columns in place of those": ("ours", "ours_on_lasso"),
        "Both": ("ours", "lasso"),
        "`curves=False`, with its own columns": ("ours_straight", "lasso"),
    }
    return {
        label: format_mean_and_sem(compute_paired_differences(means, *pair))
        for label, pair in pairs.items()
    }


def format_wrapper_comparison(root: Path) -> str:
    pair = ("wrapper", "small_elimination")
    columns = {
        _format_title(metric, scale, means): {
            "`BestSubsetSelector`": f"{average_over_sizes(means, pair[0], 5).mean():.1f}",
            "Elimination": f"{average_over_sizes(means, pair[1], 5).mean():.1f}",
            "Lead": format_mean_and_sem(compute_paired_differences(means, *pair)),
            "Ahead on": _format_win_count(compute_paired_differences(means, *pair)),
        }
        for metric, scale, means in _iterate_groups(root)
        if scale == SMALL
    }
    return _format_columns(columns, "Five columns for a forest")


def format_losses(root: Path) -> str:
    """List every table on which a peer leads by at least `LOSS_THRESHOLD`, at either scale."""
    means, cells = compute_table_means(_read_results(root, "heldout")), {}
    for scale in (SMALL, FULL):
        group_means = means[means["scale"] == scale]
        differences = pd.DataFrame(
            {
                LABELS[baseline]: compute_paired_differences(group_means, "ours", baseline)
                for baseline in BASELINES
            }
        )
        cells[f"Ahead of fsrepro, {SCALE_LABELS[scale]} rows"] = {
            name: "; ".join(
                f"{baseline.partition(',')[0]} {-difference:.1f}"
                for baseline, difference in row[row <= -LOSS_THRESHOLD].sort_values().items()
            )
            for name, row in differences[differences.min(axis=1) <= -LOSS_THRESHOLD].iterrows()
        }
    loss_table = (
        pd.DataFrame({title: cell for title, cell in cells.items() if cell})
        .sort_index()
        .rename(index=_format_table_name)
    )
    return to_markdown(loss_table.rename_axis("Table")).replace("---:", "---")


def _format_table_name(name: str) -> str:
    return f"**{name}**" if name in EVALUATION_TABLES else name


def format_table_list(root: Path) -> str:
    shapes = _read_results(root, "heldout_tables").set_index("table")
    labels = [(_format_table_name(name), TABLES[name].credit) for name in shapes.index]
    formatted = shapes.map(lambda count: f"{count:,}" if count else "").rename(
        columns=str.capitalize
    )
    return to_markdown(
        formatted.set_axis(pd.MultiIndex.from_tuples(labels, names=["Table", "Source"]))
    )


def format_speed(root: Path) -> str:
    times = _read_results(root, "heldout_speed").set_index(["table", "kind", "shape"])
    ratios = pd.DataFrame(
        {
            "lasso ÷ fsrepro": times["lasso"] / times["fsrepro"],
            "abess ÷ `curves=False`": times["abess"] / times["curves=False"],
        }
    )
    formatted = times.map("{:.3f}".format).join(ratios.map("{:.1f}".format))
    means = " and ".join(f"{gmean(ratio):.1f} for {name}" for name, ratio in ratios.items())
    return f"{to_markdown(formatted)}\n\nThe geometric means are {means}."


def format_scaling(root: Path) -> str:
    return to_markdown(
        _read_results(root, "heldout_growth").set_index(["kind", "shape"]).map("{:.3g}".format)
    )


def format_stump_comparison(root: Path) -> str:
    rows = _read_results(root, "heldout_stumps")
    rows["lead"], cells = rows["fsrepro"] - rows["stumps"], {}
    for label, is_evaluation in (("Set aside", True), ("Tuning", False)):
        fits = rows[rows["set aside"] == is_evaluation]
        deficits = fits[fits["lead"] < -MAX_STUMP_DEFICIT]
        names = (f"{r.table} at {r.rows:,} rows ({-r.lead:.1f})" for r in deficits.itertuples())
        cells[label] = {
            "Tables": fits["table"].nunique(),
            "Fits": len(fits),
            "Median lead": f"{fits['lead'].median():+.1f}",
            f"More than {MAX_STUMP_DEFICIT} points behind": "; ".join(names) or "none",
        }
    return to_markdown(pd.DataFrame(cells).T.rename_axis(""))


# For each part, the formatter of each generated block that uses its results.
BLOCKS: dict[str, dict[str, Callable[[Path], str]]] = {
    "heldout": {
        "accuracy": format_headline,
        "heldout_aside": partial(format_differences, is_evaluation=True),
        "heldout_half": partial(_format_by_group, _compare_at_half_size),
        "heldout_own_size": partial(_format_by_group, _compare_at_auto_size),
        "heldout_noise": format_noise_summary,
        "heldout_gain": partial(_format_by_group, _decompose_improvement),
        "heldout_wrapper": format_wrapper_comparison,
        "heldout_losses": format_losses,
        "heldout_tuning": partial(format_differences, is_evaluation=False),
        "heldout_tables": format_table_list,
    },
    "heldout-stumps": {"heldout_stumps": format_stump_comparison},
    "heldout-speed": {"heldout_speed": format_speed, "heldout_growth": format_scaling},
}
