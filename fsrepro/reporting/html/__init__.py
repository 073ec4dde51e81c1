"""Self-contained HTML reports, ordered for a clinician first and a reviewer second."""

from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fsrepro._utils.diagnostics import OptionFormatter, format_keyword
from fsrepro._utils.files import write_output_file
from fsrepro.assessment.measures import describe_measure
from fsrepro.reporting.estimates import Summary, describe_rows, format_metric_inline
from fsrepro.reporting.html.figures import build_performance_figures, encode_figure
from fsrepro.reporting.html.model import describe_model
from fsrepro.reporting.outputs import REPORT
lazy from fsrepro.reporting.selection import (
    find_alternatives,
    format_headline,
    format_unit,
    label_selection_estimates,
    summarize_selection,
)
lazy from fsrepro.reporting.steps import describe_steps
lazy from fsrepro.reporting.validation import (
    format_population_row,
    label_validation_measures,
    summarize_validation,
)
lazy from fsrepro.workflow import SavedModel, SelectionResult, ValidationResult

# The most unselected columns, and candidate columns, that a report lists. Display conventions.
MAX_LISTED_ALTERNATIVES, MAX_LISTED_CANDIDATES = 30, 300


def write_selection_report(
    result: SelectionResult,
    path: str | PathLike[str],
    format_option: OptionFormatter = format_keyword,
) -> None:
    """Write the HTML report of a selection.

    Parameters
    ----------
    result : SelectionResult
    path : path
    format_option : callable, default=format_keyword
        Formats each option that a caution recommends.

    Raises
    ------
    ValueError
        If `path` exists and is not an fsrepro report.
    """
    summary, assessment = summarize_selection(result, format_option), result.assessment
    if result.model is None:
        plots = {"front": assessment.plot_front(), "convergence": assessment.plot_convergence()}
    else:
        plots = {"path": assessment.selector.plot_path()} if summary["path"] else {}
    frequencies, missing = summary["frequencies"], summary["missing"]
    candidates = sorted(frequencies, key=lambda name: (-frequencies[name], -missing.get(name, 0)))
    _write_page(
        Path(path),
        "selection.html",
        summary,
        result.model,
        steps=describe_steps(result, None),
        headline=format_headline(summary),
        estimates=label_selection_estimates(result),
        figures=build_performance_figures(
            assessment.predictions, summary["positive"], result.measures
        ),
        plots={name: encode_figure(figure, narrow=True) for name, figure in plots.items()},
        format_unit=format_unit,
        alternatives=find_alternatives(summary)[:MAX_LISTED_ALTERNATIVES],
        listed=candidates[:MAX_LISTED_CANDIDATES],
        n_unlisted_missing=sum(missing.get(name, 0) for name in candidates[MAX_LISTED_CANDIDATES:]),
    )


def write_validation_report(result: ValidationResult, path: str | PathLike[str]) -> None:
    """Write the HTML report of an external validation.

    Parameters
    ----------
    result : ValidationResult
    path : path

    Raises
    ------
    ValueError
        If `path` exists and is not an fsrepro report.
    """
    summary, validation = summarize_validation(result, None), result.validation
    _write_page(
        Path(path),
        "validation.html",
        summary,
        result.model,
        estimates=label_validation_measures(result),
        figures=build_performance_figures(
            validation.predictions, result.model.positive, validation.measures
        ),
        population=[format_population_row(row) for row in summary["population"] or ()],
        development_steps=result.model.steps,
    )


def _write_page(
    path: Path, template: str, summary: Summary, model: SavedModel | None, **context: Any
) -> None:
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "format_count": "{:,}".format,
        "format_percent": "{:.0%}".format,
        "format_cost": "{:,.2f}".format,
        "format_estimate": lambda estimate: estimate.format_parts(),
        "format_metric": lambda metric: describe_measure(metric).label,
        "format_metric_inline": format_metric_inline,
    }
    page = environment.get_template(template).render(
        summary=summary,
        row_description=describe_rows(summary),
        model=model and describe_model(model),
        **context,
    )
    write_output_file(path, page.encode(), REPORT)
