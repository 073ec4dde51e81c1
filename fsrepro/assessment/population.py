"""Summarise a model's training rows, and compare other rows with that summary."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fsrepro._utils.levels import UNSEEN, Levels, flag_missing, to_numbers
from fsrepro.additive import AdditiveModel
from fsrepro.assessment.intervals import compute_stratum_size

Summary = dict[str, Any]
"""The count of `missing` cells, with `counts` by level or else `mean`, `sd`, `min` and `max`."""
Population = dict[str, Any]
"""The count of `rows`, a Summary of the `target`, and one for each of the model's `columns`.

It may also have the effective number of independent `groups`.
"""

UNSEEN_LEVELS = "(unseen)"
# The number of a column's most frequent levels that are compared. Chosen to keep the table short.
MAX_COMPARED_LEVELS = 8
# A standardised difference is notable from this size, if it is also significant at this family-wise
# error rate over the whole comparison. Conventions.
MIN_NOTABLE_DIFFERENCE, FAMILY_WISE_ERROR_RATE = 0.25, 0.005


def summarise_population(model: AdditiveModel, X: Any, y: Any, groups: Any = None) -> Population:
    """Return marginal counts and moments. Nothing in the result links the values of one row."""
    summaries = [_summarise_column(*column) for column in _list_columns(model, X, y)]
    population = {"rows": len(y), "target": summaries[0], "columns": summaries[1:]}
    if groups is not None:
        codes = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
        population["groups"] = compute_stratum_size(codes, np.ones(len(codes)))[1]
    return population


def build_class_levels(classes: np.ndarray) -> Levels:
    """Return ``classes`` as `Levels` in the same order, to match labels in other formats."""
    names = [Levels.from_column(pd.Series([label])).names[0] for label in classes.tolist()]
    return Levels(names, np.ones(len(names)))


def flag_out_of_domain(model: AdditiveModel, training: Population | None, X: Any) -> pd.DataFrame:
    """Flag the cells that are `missing`, `unseen` levels, or `outside` the training range.

    The result's columns are pairs of a column label and one of those three words.
    """
    summaries = dict(zip(model.columns, training["columns"], strict=True)) if training else {}
    frame, flags = model.to_frame(X), dict[tuple[Any, str], np.ndarray]()
    for term in model.terms:
        flags |= term.flag_out_of_domain(frame, summaries)
    return pd.DataFrame(flags)


def compare_populations(
    model: AdditiveModel, target: str, training: Population, X: Any, y: Any, groups: np.ndarray
) -> pd.DataFrame:
    """Return a row for each mean and proportion, with its standardised `difference`.

    `groups` are the group codes of the rows of `X` and `y`, from 0 without omissions.
    """
    rows: list[tuple[Any, ...]] = []
    n_old, n_new = training["rows"], len(groups)
    summaries, columns = [training["target"], *training["columns"]], _list_columns(model, X, y)
    for name, old, (cells, levels) in zip(
        [target, *model.columns], summaries, columns, strict=True
    ):
        new = _summarise_column(cells, levels)
        if "mean" in old and "mean" in new:
            sd = math.sqrt((old["sd"] ** 2 + new["sd"] ** 2) / 2)
            error = _compute_standard_error(to_numbers(cells), groups, training, old["missing"])
            moments = old["mean"], new["mean"], sd, old["sd"], new["sd"]
            rows.append((name, "mean", None, *moments, *error))
        is_missing = np.isnan(to_numbers(cells)) if levels is None else flag_missing(cells)
        indicators = []
        if levels is not None:
            counts, indices = old.get("counts", {}), levels.find_indices(cells)
            codes = {level: code for code, level in enumerate(levels.names)} | {
                UNSEEN_LEVELS: UNSEEN
            }
            for level in dict.fromkeys(
                [*list(counts)[:MAX_COMPARED_LEVELS], *{UNSEEN_LEVELS} & set(new["counts"])]
            ):
                mask = (indices == codes.get(level)) & ~is_missing
                indicators.append(("share", level, counts.get(level, 0), mask))
        if old["missing"] or new["missing"]:
            indicators.append(("missing", None, old["missing"], is_missing))
        for statistic, level, old_count, mask in indicators:
            p, q = old_count / n_old, mask.sum() / n_new
            sd = math.sqrt((p * (1 - p) + q * (1 - q)) / 2)
            error = _compute_standard_error(np.asarray(mask, float), groups, training, 0)
            rows.append((name, statistic, level, p, q, sd, np.nan, np.nan, *error))
    names = ["column", "statistic", "level", "training", "here", "sd", "training_sd", "here_sd"]
    table = pd.DataFrame(rows, columns=[*names, "standard_error", "degrees_of_freedom"])
    change, pooled_sd = table["here"] - table["training"], table.pop("sd")
    table["difference"] = (change / pooled_sd.where(pooled_sd > 0)).where(change != 0, 0.0)
    t = stdtrit(table.pop("degrees_of_freedom"), 1 - FAMILY_WISE_ERROR_RATE / 2 / len(table))
    threshold = np.maximum(MIN_NOTABLE_DIFFERENCE, t * table.pop("standard_error"))
    return table.assign(notable=~(table["difference"].abs() < threshold))


def _compute_standard_error(
    values: np.ndarray, groups: np.ndarray, training: Population, n_training_missing: int
) -> tuple[float, int]:
    """Return the standard error of a standardised difference in means, and its degrees of freedom.

    Each sample's variance is multiplied by its design effect (Kish, 1965). If `training` has no
    count of groups, its design effect is taken to equal that of `values`.
    """
    is_known = np.isfinite(values)
    x, codes = values[is_known] - values[is_known].mean(), groups[is_known]
    n_groups = int(np.count_nonzero(np.bincount(codes)))
    # The rows of a group are taken as identical, unless `values` show otherwise.
    design_effect = group_size = len(x) / compute_stratum_size(codes, np.ones(len(x)))[1]
    correlation = 1.0
    if n_groups > 1 and group_size > 1 and np.ptp(x):
        sums = np.bincount(codes, x)
        design_effect = max(1.0, sums @ sums / (x @ x) * n_groups / (n_groups - 1))
        correlation = min(1.0, (design_effect - 1) / (group_size - 1))
    training_effect = design_effect
    if "groups" in training:
        training_effect = 1 + correlation * (training["rows"] / training["groups"] - 1)
    variance = design_effect / len(x) + training_effect / (training["rows"] - n_training_missing)
    return math.sqrt(variance), max(1, n_groups - 1)


def _list_columns(model: AdditiveModel, X: Any, y: Any) -> list[tuple[pd.Series, Levels | None]]:
    """Return the target and each of the model's columns, with its levels if it is categorical."""
    target, frame = pd.Series(np.asarray(y)), model.to_frame(X)
    if len(target) != len(frame):
        raise ValueError(f"X has {len(frame):,} rows, but y has {len(target):,}.")
    classes = None if model.classes is None else build_class_levels(model.classes)
    return [(target, classes), *((frame[c], levels) for c, levels in model.column_levels.items())]


def _summarise_column(column: pd.Series, levels: Levels | None) -> Summary:
    if levels is not None:
        is_missing = flag_missing(column)
        indices = levels.find_indices(column)[~is_missing]
        n_unseen, *counts = np.bincount(indices + 1, minlength=len(levels.names) + 1)
        pairs = [*zip(levels.names, counts, strict=True), (UNSEEN_LEVELS, n_unseen)]
        return {"missing": int(is_missing.sum()), "counts": {k: int(n) for k, n in pairs if n}}
    numbers = to_numbers(column)
    summary: Summary = {"missing": int(np.isnan(numbers).sum())}
    if len(x := numbers[np.isfinite(numbers)]):
        moments = {"mean": x.mean(), "sd": x.std(), "min": x.min(), "max": x.max()}
        summary |= {name: float(value) for name, value in moments.items()}
    return summary
