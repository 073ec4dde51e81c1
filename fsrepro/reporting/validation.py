"""The JSON and text output of an external validation."""

from typing import Any

import pandas as pd

from fsrepro._utils.diagnostics import OptionFormatter, format_keyword
from fsrepro._utils.version import __version__
from fsrepro.reporting.estimates import (
    FORMAT_VERSION,
    LabelledEstimate,
    Summary,
    describe_rows,
    format_estimates,
    format_metric_inline,
    serialize_estimate,
)
from fsrepro.reporting.prediction import count_out_of_domain, describe_out_of_domain
from fsrepro.workflow import ValidationResult


def summarize_validation(
    result: ValidationResult, format_option: OptionFormatter | None = format_keyword
) -> Summary:
    """Build the object that ``fsrepro validate --json`` prints.

    Parameters
    ----------
    result : ValidationResult
    format_option : callable or None, default=format_keyword
        Formats each option that a note recommends. None omits that advice.

    Returns
    -------
    dict
    """
    model, table, validation = result.model, result.table, result.validation
    notes = [
        *dict.fromkeys(note.render(format_option) for note in result.notes),
        *describe_out_of_domain(validation.out_of_domain),
    ]
    steps = [*notes]
    if n_merged := result.n_merged:
        steps.append(f"{n_merged:,} rows or groups were copies of others, and counted with them.")
    unit = "groups" if table.groups is not None or n_merged else "rows"
    steps += [
        "The saved model was applied as it is, with nothing refitted or recalibrated.",
        f"The 95% confidence intervals come from the jackknife over {unit}.",
    ]
    counts, observed = (
        count_out_of_domain(validation.out_of_domain),
        validation.predictions["observed"],
    )
    cautions = list(map(str, validation.cautions))
    return {
        "format_version": FORMAT_VERSION,
        "selected": model.columns,
        "metric": validation.metric,
        "score": validation.score,
        "interval": [None if pd.isna(bound) else bound for bound in validation.interval],
        **dict.fromkeys(["sensitivity", "specificity", "auroc"]),
        **{name: serialize_estimate(estimate) for name, estimate in validation.measures.items()},
        "development": model.held_out,
        "table": result.table_name,
        "target": table.y.name,
        "classes": None if model.classes_ is None else observed.value_counts().to_dict(),
        "positive": model.positive,
        "threshold": model.threshold,
        "rows": len(table.y),
        "groups": None if table.groups is None else table.groups.name,
        "n_groups": None if table.groups is None else table.groups.nunique(),
        "copies": n_merged,
        "missing_cells": sum(counts["missing"].values()),
        **counts,
        "training_rows": model.population and model.population["rows"],
        "population": _serialize_population(validation.population),
        "notes": notes + cautions,
        "cautions": cautions,
        "steps": steps,
        "model": result.model_name,
        "version": __version__,
    }


def format_validation(
    result: ValidationResult, format_option: OptionFormatter = format_keyword
) -> str:
    """Format the text that ``fsrepro validate`` prints.

    Parameters
    ----------
    result : ValidationResult
    format_option : callable, default=format_keyword
        Formats each option that a note recommends.

    Returns
    -------
    str
    """
    summary = summarize_validation(result, format_option)
    lines = [
        f"Validated {summary['model']} on {summary['table']}",
        *format_estimates(label_validation_measures(result), summary["cautions"]),
        "",
        describe_rows(summary),
    ]
    if (development := summary["development"]) is not None:
        lines.append(
            f"In development, the held-out {format_metric_inline(development['metric'])} was "
            f"{development['score']:.3f}."
        )
    if summary["population"] is None:
        lines.append("The model was saved without its training rows' summary, to compare these to.")
    else:
        rows = [("", "Training", "Here", ""), *map(format_population_row, summary["population"])]
        width = max(len(row[0]) for row in rows)
        lines.append("")
        for name, training, external, flag in rows:
            lines.append(f"{name:<{width}}  {training:>14}  {external:>14}  {flag}".rstrip())
    return "\n".join([*lines, "", *summary["steps"]])


def label_validation_measures(result: ValidationResult) -> list[LabelledEstimate]:
    """Return each measure with its label, the primary one first."""
    return [LabelledEstimate.from_measure(*item) for item in result.validation.measures.items()]


def format_population_row(row: dict[str, Any]) -> tuple[str, str, str, str]:
    """Format a mean or proportion as its name, training value, external value and flag."""
    name, samples = str(row["column"]), ("training", "here")
    if row["statistic"] == "mean":
        name += ", mean (SD)"
        training, external = (
            f"{_format_number(row[key], 4)} ({_format_number(row[f'{key}_sd'], 3)})"
            for key in samples
        )
    else:
        name += " missing" if row["statistic"] == "missing" else f" = {row['level']}"
        training, external = (f"{row[key]:.1%}" for key in samples)
    return name, training, external, "differs" * row["notable"]


def _format_number(number: float, digits: int) -> str:
    """Format `number` to `digits` significant digits, or as an integer if it is large."""
    return f"{number:.{digits}g}" if abs(number) < 10 ** (digits - 1) else f"{number:,.0f}"


def _serialize_population(population: pd.DataFrame | None) -> list[dict[str, Any]] | None:
    if population is None:
        return None
    return population.astype(object).where(population.notna(), None).to_dict("records")
