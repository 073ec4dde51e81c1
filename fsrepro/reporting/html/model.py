"""The model section of an HTML report: a table and figure per term, and a worked example."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsrepro.additive.plots import plot_term
from fsrepro.additive.terms import MISSING_LABEL, Term
from fsrepro.reporting.html.figures import encode_figure
from fsrepro.workflow import SavedModel

# Decimal places of a logit, or digits after the first of the largest regression effect. Convention.
DECIMALS = 4


class TermSection(NamedTuple):
    """A term's figure and table. Each row is a value, its effects, and an odds ratio or ""."""

    column: Any
    is_curve: bool
    image: str
    rows: list[tuple[str, list[str], str]]
    per_unit: str


class ModelPage(NamedTuple):
    """The template's values. `example` has each term's name, example value and effects."""

    classes: list[Any]
    intercept: list[str]
    terms: list[TermSection]
    example: list[tuple[Any, str, list[str]]]
    total: list[str]
    answer: list[str]


def describe_model(saved: SavedModel) -> ModelPage:
    """Format the model's terms and a worked example for the template."""
    model = saved.additive
    classes = [] if model.classes is None else model.classes.tolist()
    # The last row of a term's table is the default for missing or unseen values.
    max_effect = max(np.abs(term.to_table().to_numpy()[:-1]).max() for term in model.terms) or 1.0
    decimals = DECIMALS if classes else max(0, DECIMALS - math.floor(math.log10(max_effect)))
    values = {column: v for term in model.terms for column, v in term.make_example().items()}
    case = pd.DataFrame({column: [value] for column, value in values.items()})

    def format_effects(effects: np.ndarray) -> list[str]:
        return [f"{effect:z.{decimals}f}" for effect in effects]

    sections, example = [], []
    for term in model.terms:
        rows = [
            (value, format_effects(row), _format_odds_ratio(row[0]) if len(classes) == 2 else "")
            for value, row in term.format_rows()
        ]
        image, slope = encode_figure(plot_term(model, term)), _describe_slope(term, len(classes))
        sections.append(TermSection(term.name, term.kind == "curve", image, rows, slope))
        inputs = (str(values[c]).removesuffix(".0") or MISSING_LABEL for c in term.columns)
        example.append((term.name, ", ".join(inputs), format_effects(term.evaluate(case)[:, 0])))
    total = format_effects(model.compute_linear_predictor(case)[:, 0])
    answer = [f"{p:.1%}" for p in model.predict_proba(case)[0]] if classes else total
    return ModelPage(classes, format_effects(model.intercept), sections, example, total, answer)


def _format_odds_ratio(effect: float, decimals: int = 2) -> str:
    ratio = math.exp(min(effect, 700))
    return f"{ratio:.{decimals}f}" if 0.1 <= ratio < 1000 else f"{ratio:.2g}"


def _describe_slope(term: Term, n_classes: int) -> str:
    """Describe a linear term's effect per round unit of its column, or return "" for others."""
    if (line := term.to_line()) is None or not line.span or n_classes > 2:
        return ""
    unit = 10.0 ** math.floor(math.log10(line.span / 3)) if line.span != 1 else 1.0
    slope = line.slopes[0] * unit
    text = f"Odds ratio {_format_odds_ratio(slope, 3)}" if n_classes else f"Change of {slope:+.4g}"
    return f"{text} for each rise of {unit:g}."
