"""Formatting of estimates that selection and validation share."""

import json
import math
from typing import Any, NamedTuple, Self

from fsrepro._utils.name_matching import format_list
from fsrepro.assessment.intervals import Estimate
from fsrepro.assessment.measures import describe_measure

FORMAT_VERSION = 1
type Summary = dict[str, Any]
"""A result as the JSON object that the command prints."""


class LabelledEstimate(NamedTuple):
    """An estimate with its display label and a one-line explanation."""

    label: str
    estimate: Estimate
    description: str

    @classmethod
    def from_measure(cls, name: str, estimate: Estimate) -> Self:
        """Label `estimate` as the measure called `name`."""
        return cls(describe_measure(name).label, estimate, describe_measure(name).description)


def format_metric_inline(metric: str) -> str:
    """Return the label of `metric`, in lower case unless it is an acronym."""
    label = describe_measure(metric).label
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def serialize_number(value: float) -> float | None:
    """Convert `value` for JSON, which has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None


def serialize_estimate(estimate: Estimate | None) -> dict[str, float | None] | None:
    """Convert `estimate` for JSON, or return None if its value is undefined."""
    if estimate is None or not math.isfinite(estimate.value):
        return None
    return {key: serialize_number(value) for key, value in estimate._asdict().items()}


def format_json(summary: Summary) -> str:
    """Format `summary` as indented, strict JSON."""
    return json.dumps(summary, indent=2, allow_nan=False)


def format_estimates(estimates: list[LabelledEstimate], cautions: list[str]) -> list[str]:
    """Format `estimates` as aligned lines, with `cautions` directly below the first."""
    width = max(len(row.label) for row in estimates)
    first, *others = (f"{row.label:<{width}}  {row.estimate}" for row in estimates)
    return [first, *(f"  Caution: {caution}" for caution in cautions), *others]


def describe_rows(summary: Summary) -> str:
    """Describe the row count, the groups and the target."""
    text = f"{summary['rows']:,} rows"
    if summary["groups"] is not None:
        text += f" in {summary['n_groups']:,} groups by {summary['groups']!r}, each kept whole"
    if (positive := summary["positive"]) is not None:
        text += f". Positive class: {positive!r} ({summary['classes'][positive]:,} rows)"
        if (threshold := summary["threshold"]) is not None:
            text += f", flagged where its probability is above {threshold:.3g}"
    elif summary["classes"] is not None:
        text += f". The classes are {format_list(summary['classes'], 10)}"
    else:
        text += ". The target is a measurement (regression)"
    return f"{text}."
