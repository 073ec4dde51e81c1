"""Model file format 1, which has no schema. Its models keep the rules by which they read files."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro._utils.levels import Levels
from fsrepro.tables.column_types import Column
from fsrepro.tables.messages import build_error
from fsrepro.tables.readers.grid import Records
from fsrepro.tables.readers.numbers import is_number
from fsrepro.tables.schema import find_decimal_mark
from fsrepro.workflow.saved_model import SavedModel


def upgrade_document(document: dict[str, Any]) -> dict[str, Any]:
    """Return the equivalent format 2 document. Neither has been validated."""
    classes, terms = document.get("classes"), document.get("terms")
    family, link = "gaussian", "identity"
    if isinstance(classes, list):
        family, link = ("binomial", "logit") if len(classes) == 2 else ("multinomial", "softmax")
    added: dict[str, Any] = {"family": family, "link": link, "schema": None, "row_sketches": []}
    upgraded = added | document | {"format_version": 2}
    if isinstance(terms, list) and all(isinstance(term, dict) for term in terms):
        upgraded["terms"] = [{"type": "levels" if "levels" in t else "curve"} | t for t in terms]
    return upgraded


def choose_codes(model: SavedModel) -> dict[str, bool]:
    """Return the `use_codes` of `read_sheet`: codes, unless a column's levels are words."""
    return {
        str(label): levels is None or _has_numeric_levels(levels)
        for label, levels in model.additive.column_levels.items()
    }


def read_columns(
    model: SavedModel,
    records: Records,
    names: Sequence[str],
    notes: list[Diagnostic],
    missing: Sequence[str],
    decimal: str | None,
    separator: str | None,
) -> pd.DataFrame:
    """Convert the columns `names`, which correspond to `model.columns`."""
    markers = [*model.read_options.missing, *missing]
    mark = decimal or find_decimal_mark(records, names, markers, separator)
    converted = {}
    for name, levels in zip(names, model.additive.column_levels.values(), strict=True):
        column = Column(records, name, markers)
        if levels is not None:
            converted[name] = _match_levels(column.to_categories(notes), levels)
        elif column.has_text:
            raise column.build_cell_error("numeric_column_changed")
        else:
            converted[name] = column.to_numbers(mark, notes)
    return pd.DataFrame(converted)


def _match_levels(labels: pd.Series, levels: Levels) -> pd.Series:
    values = labels.dropna().unique()
    has_codes = all(map(is_number, values))
    is_retyped = not any(map(is_number, levels.names)) if has_codes else _has_numeric_levels(levels)
    if len(values) and is_retyped and (levels.find_indices(labels.dropna()) < 0).all():
        expected, kind = [*filter(None, levels.names)][:3], "text" if has_codes else "codes"
        raise build_error(
            "levels_recoded", labels.name, kind=kind, expected=expected, actual=list(values[:3])
        )
    if len(values) and has_codes:  # a code such as 2.5 may have been saved as 2,5
        return labels.where(labels.isin(levels.names), labels.str.replace(",", "."))
    return labels


def _has_numeric_levels(levels: Levels) -> bool:
    return all(map(is_number, filter(None, levels.names)))
