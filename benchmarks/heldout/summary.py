"""Means over splits, and paired differences with their standard errors over tables."""

from collections.abc import Iterable

import pandas as pd

from benchmarks.heldout.tables import EVALUATION_TABLES, REGRESSION, TABLES
from benchmarks.heldout.trial import HEADLINE_SIZES

AUROC, R2 = METRICS = ("AUROC", "R²")
LABELS = {
    "ours": "fsrepro",
    "lasso": "Lasso's columns, refitted",
    "abess": "abess",
    "mrmr": "mRMR",
    "elimination": "Elimination, with a forest",
    "boruta": "Boruta, with a forest",
    "sparse_gam": "fastSparseGAMs",
    "ours_straight": "fsrepro, `curves=False`",
    "ours_on_lasso": "Lasso's columns, fsrepro's curves",
}
BASELINES = ("lasso", "abess", "mrmr", "elimination", "boruta", "sparse_gam")


def compute_table_means(rows: pd.DataFrame) -> pd.DataFrame:
    """Average each table over its splits. Scores are in points: AUROC or R² times 100."""
    keys = ["scale", "table", "method", "size"]
    means = rows.groupby(keys, as_index=False)[["score", "log loss", "columns"]].mean()
    return means.assign(
        score=100 * means["score"],
        metric=[R2 if TABLES[name].kind == REGRESSION else AUROC for name in means["table"]],
        is_evaluation=means["table"].isin(EVALUATION_TABLES),
    )


def average_over_sizes(
    means: pd.DataFrame, method: str, sizes: int | Iterable[int], column: str = "score"
) -> pd.Series:
    """Return the mean of `column` over `sizes` for each table. `means` must have a single scale."""
    sizes = [sizes] if isinstance(sizes, int) else sizes
    selected_rows = means[(means["method"] == method) & means["size"].isin(sizes)]
    return selected_rows.groupby("table")[column].mean()


def compute_paired_differences(
    means: pd.DataFrame,
    method: str,
    baseline: str,
    sizes: int | Iterable[int] = HEADLINE_SIZES,
    column: str = "score",
) -> pd.Series:
    """Return `method` minus `baseline` on each table that both support."""
    return (
        average_over_sizes(means, method, sizes, column)
        - average_over_sizes(means, baseline, sizes, column)
    ).dropna()


def format_mean_and_sem(differences: pd.Series, digits: int = 1) -> str:
    """Format the mean of `differences`, with its standard error in parentheses."""
    if differences.empty:
        return ""
    mean = round(differences.mean(), digits) + 0.0
    return f"{mean:+.{digits}f} ({differences.sem():.{digits}f})".replace("-", "−")
