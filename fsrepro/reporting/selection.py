"""The JSON, text and model-file output of a selection."""

import json
import math
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from fsrepro._utils.diagnostics import OptionFormatter, format_keyword
from fsrepro._utils.version import __version__
from fsrepro.assessment import Estimate
from fsrepro.assessment.measures import describe_measure
from fsrepro.reporting.estimates import (
    FORMAT_VERSION,
    LabelledEstimate,
    Summary,
    describe_rows,
    format_estimates,
    format_metric_inline,
    serialize_estimate,
    serialize_number,
)
from fsrepro.reporting.steps import describe_steps
from fsrepro.workflow import SelectionInterrupted, SelectionResult, save_model
from fsrepro.workflow.config import ADDITIVE

# An unselected column is always listed if this fraction of the outer folds selected it. The text
# lists less frequent ones up to a total of MAX_LISTED_ALTERNATIVES. Both are display conventions.
HIGH_FREQUENCY = 0.5
MAX_LISTED_ALTERNATIVES = 10
_BASELINE_LABELS = {
    "lasso": ("The lasso", "An L1-penalised linear model, offered every column."),
    "boosting": ("Boosted trees", "A nonlinear model with interactions, offered every column."),
}


class SelectionEstimates(NamedTuple):
    """The model's measures, each baseline with its paired difference, and the selection checks."""

    measures: list[LabelledEstimate]
    comparisons: list[tuple[LabelledEstimate, Estimate]]
    checks: list[LabelledEstimate]


def summarize_selection(
    result: SelectionResult, format_option: OptionFormatter = format_keyword
) -> Summary:
    """Build the object that ``fsrepro select --json`` prints.

    Parameters
    ----------
    result : SelectionResult
    format_option : callable, default=format_keyword
        Formats each option that a note or caution recommends.

    Returns
    -------
    dict
    """
    assessment, table, plan = result.assessment, result.table, result.plan
    cautions = [caution.render(format_option) for caution in result.cautions]
    cutoffs = getattr(assessment.selector, "cutoffs_", np.empty(0))
    names = ("sensitivity", "specificity", "auroc", "all_features", "difference", "optimism")
    estimates = {name: getattr(assessment, name) for name in names}
    estimates["stability"] = Estimate(assessment.stability, *assessment.stability_interval)
    missing_counts = table.X.isna().sum()
    return {
        "format_version": FORMAT_VERSION,
        "selected": result.selected,
        "cost": result.cost,
        "metric": assessment.metric,
        "score": assessment.score,
        "interval": list(map(serialize_number, assessment.interval)),
        **{name: serialize_estimate(estimate) for name, estimate in result.measures.items()},
        **{name: serialize_estimate(estimate) for name, estimate in estimates.items()},
        "yardsticks": {
            name: {
                "score": serialize_estimate(score),
                "difference": serialize_estimate(difference),
                "columns": float(assessment.folds[f"{name} size"].mean()),
            }
            for name, (score, difference) in assessment.yardsticks.items()
        },
        "path": _summarize_path(result),
        "stand_ins": None if result.stand_ins is None else result.stand_ins.to_dict("records"),
        "frequencies": assessment.frequencies.to_dict(),
        "costs": None if result.costs is None else result.costs.to_dict(),
        "table": result.table_name,
        "target": table.y.name,
        "classes": None if table.is_regression else table.y.value_counts().to_dict(),
        "positive": plan.positive,
        "threshold": float(cutoffs[1]) if len(cutoffs) == 2 else None,
        "rows": len(table.y),
        "groups": None if table.groups is None else table.groups.name,
        "n_groups": None if table.groups is None else table.groups.nunique(),
        "missing_cells": int(missing_counts.sum()),
        "missing": {name: int(count) for name, count in missing_counts.items() if count},
        "left_out": {name: reason.render(format_option) for name, reason in table.left_out.items()},
        "time": None if table.times is None else table.times.name,
        "copies": plan.splits.n_merged,
        "pooled": result.pooled_levels,
        "notes": [note.render(format_option) for note in table.notes] + cautions,
        "cautions": cautions,
        "steps": describe_steps(result, format_option),
        "model": ADDITIVE if plan.search_model is None else plan.search_model.name,
        "search": _summarize_search(result),
        "outer_folds": len(plan.splits.outer),
        "inner_folds": plan.n_inner_folds,
        "seed": result.config.seed,
        "version": __version__,
    }


def format_selection(
    result: SelectionResult, format_option: OptionFormatter = format_keyword
) -> str:
    """Format the text that ``fsrepro select`` prints.

    Parameters
    ----------
    result : SelectionResult
    format_option : callable, default=format_keyword
        Formats each option that a note or caution recommends.

    Returns
    -------
    str
    """
    summary = summarize_selection(result, format_option)
    (score, *measures), comparisons, checks = label_selection_estimates(result)
    estimates = [score]
    for baseline, difference in comparisons:
        estimates += [baseline, LabelledEstimate("  Selected minus that", difference, "")]
    substitutes = [
        f"{format_unit(row['stand_in'])} could stand in for {format_unit(row['column'])}."
        for row in summary["stand_ins"] or ()
    ]
    return "\n".join(
        [
            f"{format_headline(summary)}: {', '.join(summary['selected'])}",
            *format_estimates([*estimates, *measures, *checks], summary["cautions"]),
            "",
            describe_rows(summary),
            _describe_frequencies(summary),
            *substitutes,
            "",
            *summary["steps"],
        ]
    )


def write_model(result: SelectionResult, path: str | PathLike[str]) -> None:
    """Save `result.model` with every step of the analysis, as ``fsrepro select --save`` does.

    Parameters
    ----------
    result : SelectionResult
    path : path

    Raises
    ------
    ValueError
        If `result.model` is None, or `path` exists and is not a model file.
    """
    if result.model is None:
        raise ValueError("result.model is None: only the additive model can be saved.")
    save_model(replace(result.model, steps=describe_steps(result, None)), path)


def format_interruption(interrupt: SelectionInterrupted, as_json: bool) -> str:
    """Format the best subset that an interrupted selection had found."""
    if not as_json:
        return f"{interrupt} Best subset so far: {', '.join(interrupt.selected)}"
    subset = {"selected": interrupt.selected, "cost": interrupt.cost}
    return json.dumps({"format_version": FORMAT_VERSION, **subset, "interrupted": True})


def label_selection_estimates(result: SelectionResult) -> SelectionEstimates:
    """Label every defined estimate of `result`, in display order."""
    assessment, primary = result.assessment, describe_measure(result.assessment.metric)
    score = Estimate(assessment.score, *assessment.interval)
    measures = [
        LabelledEstimate(
            f"Held-out {format_metric_inline(assessment.metric)}", score, primary.description
        ),
        *(
            LabelledEstimate.from_measure(name, estimate)
            for name, estimate in result.measures.items()
            if describe_measure(name) != primary
        ),
    ]
    comparisons = [
        (LabelledEstimate(_BASELINE_LABELS[name][0], value, _BASELINE_LABELS[name][1]), difference)
        for name, (value, difference) in assessment.yardsticks.items()
    ]
    if not math.isnan(assessment.all_features.value):
        baseline = LabelledEstimate(
            f"With all {result.table.X.shape[1]:,} columns",
            assessment.all_features,
            "The same model, with no selection.",
        )
        comparisons.append((baseline, assessment.difference))
    checks = [
        LabelledEstimate(
            "Optimism of the search score",
            assessment.optimism,
            "How far the score that guided the selection overstates the held-out one.",
        ),
        LabelledEstimate(
            "Stability of the selection",
            Estimate(assessment.stability, *assessment.stability_interval),
            "1 if every fold chooses the same columns, and about 0 if they agree no more than "
            "random subsets of their sizes would. It can be low for subsets of nearly all columns.",
        ),
    ]
    return SelectionEstimates(_drop_undefined(measures), comparisons, _drop_undefined(checks))


def format_unit(unit: str | tuple[str, ...]) -> str:
    """Format a column name, or the names of a feature group."""
    return unit if isinstance(unit, str) else " + ".join(unit)


def format_headline(summary: Summary) -> str:
    """Format the size and cost of the subset."""
    text = f"Selected {len(summary['selected'])} of {len(summary['frequencies'])} columns"
    if summary["costs"] is not None:
        text += f", costing {summary['cost']:,.2f} of {sum(summary['costs'].values()):,.2f}"
    return text


def find_alternatives(summary: Summary) -> list[str]:
    """Return the unselected columns whose frequency reaches HIGH_FREQUENCY or a selected one's."""
    frequencies, selected = summary["frequencies"], summary["selected"]
    min_frequency = min(HIGH_FREQUENCY, *(frequencies[name] for name in selected))
    return [
        name
        for name, frequency in frequencies.items()
        if name not in selected and frequency >= min_frequency and frequency
    ]


def _drop_undefined(estimates: list[LabelledEstimate]) -> list[LabelledEstimate]:
    return [row for row in estimates if not math.isnan(row.estimate.value)]


def _describe_frequencies(summary: Summary) -> str:
    frequencies = summary["frequencies"]

    def format_frequencies(names: list[str]) -> str:
        return ", ".join(f"{name} {frequencies[name]:.0%}" for name in names)

    text = f"Share of the outer folds that chose each: {format_frequencies(summary['selected'])}."
    if alternatives := find_alternatives(summary):
        listed = [
            name
            for index, name in enumerate(alternatives)
            if index < MAX_LISTED_ALTERNATIVES or frequencies[name] >= HIGH_FREQUENCY
        ]
        n_omitted = len(alternatives) - len(listed)
        suffix = f" and {n_omitted:,} more" if n_omitted else ""
        text += f" Not in the subset: {format_frequencies(listed)}{suffix}."
    return text


def _summarize_search(result: SelectionResult) -> Summary:
    selector, is_additive = result.assessment.selector, not result.config.is_search
    return {
        "choose": result.config.choose,
        "name": "forward" if is_additive else result.config.search or "best",
        "metric": selector.search_metric_ if is_additive else result.plan.metric.name,
        "score": serialize_number(selector.search_score_),
        "evaluations": len(selector.path_) if is_additive else int(selector.n_evaluations_),
        "stop_reason": selector.stop_reason_,
        "proved": bool(getattr(selector, "proved_", False)),
        "route": "likelihood: one column at a time" if is_additive else selector.route_,
        "columns": int(np.sum(getattr(selector, "screened_", result.table.X.shape[1]))),
    }


def _summarize_path(result: SelectionResult) -> list[Summary]:
    """Return the best subset of each size, with the search score that guided the selection."""
    selector = result.assessment.selector
    if result.config.is_search:
        ranked = selector.front_.sort_values(["size", "score"], ascending=[True, False])
        path = ranked.drop_duplicates("size")
    else:
        path = selector.path_
    return [
        {
            "size": int(size),
            "columns": list(features),
            "cost": float(cost),
            "score": serialize_number(score),
        }
        for size, features, cost, score in path[["size", "features", "cost", "score"]].to_numpy()
    ]
