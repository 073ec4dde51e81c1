"""Detect columns that are not usable as features: IDs, dates, constants and free text."""

import re

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.checks.dates import is_date
from fsrepro.tables.checks.identifier_values import has_identifier_values, is_counter, is_related
from fsrepro.tables.column_name_patterns import is_id_name
from fsrepro.tables.column_types import (
    LOW_CARDINALITY,
    MAX_CATEGORIES,
    count_distinct,
    is_discrete,
    is_numeric,
)
from fsrepro.tables.messages import build_diagnostic
from fsrepro.tables.readers.layout import UNNAMED_PREFIX

MIN_ROWS_PER_CATEGORY = 4  # with fewer, most levels are unseen in a training fold; a heuristic
# Remarks fill at most this fraction of the rows, and at least this fraction differ. Heuristics.
MAX_REMARK_FRACTION, MIN_DISTINCT_REMARK_FRACTION = 0.25, 0.75
# Two capitalised words, as in "Ann Lee" and "LEE, ANN", or five words of any kind.
_NAME_OR_SENTENCE = re.compile(r"[^\W\d_a-z]\S*\s(.*\s)?[^\W\d_a-z]\S*|(\S+\s+){4}.*")


def may_be_key(column: pd.Series) -> bool:
    """Return whether a column is no feature, or is text with enough levels to be an ID."""
    is_wide = not is_numeric(column) and count_distinct(column, MAX_CATEGORIES + 1) > MAX_CATEGORIES
    return is_wide or find_exclusion_reason(column) is not None


def find_exclusion_reason(column: pd.Series, target: pd.Series | None = None) -> Diagnostic | None:
    """Return the reason to exclude a column from the candidate features, or None.

    Integers that may be either IDs or measurements are kept if they correlate with `target`.
    """
    name, distinct_count = str(column.name), count_distinct(column, 2)
    if distinct_count == 0:
        return build_diagnostic("empty", name)
    if distinct_count == 1 and not column.hasnans:
        return build_diagnostic("constant", name)
    if is_date(column):
        return build_diagnostic("date", name)
    values = column.to_numpy()
    if is_discrete(column):
        values = values[pd.notna(values)]
        distinct_count = len(pd.unique(values))
        is_unique = distinct_count == len(values)
        is_named_id = is_id_name(name) and (is_unique or distinct_count > LOW_CARDINALITY)
        # A counter with repeats may be a rank with ties.
        if is_named_id or (
            is_counter(values, distinct_count) and (is_unique or not is_related(column, target))
        ):
            return build_diagnostic("row_id" if is_unique else "id", name)
    if name.startswith(UNNAMED_PREFIX):
        return build_diagnostic("unnamed", name)
    if not is_numeric(column) and (
        distinct_count > max(len(values) // MIN_ROWS_PER_CATEGORY, LOW_CARDINALITY)
        or (distinct_count > MAX_CATEGORIES and _has_names_or_sentences(pd.unique(values)))
        or has_sparse_remarks(column)
    ):
        return build_diagnostic("free_text", name, count=distinct_count)
    if is_discrete(column) and has_identifier_values(column, target):
        return build_diagnostic("id", name)
    return None


def _has_names_or_sentences(levels: np.ndarray) -> bool:
    sample = levels[:MAX_CATEGORIES]
    return sum(bool(_NAME_OR_SENTENCE.fullmatch(str(level))) for level in sample) > len(sample) / 2


def has_sparse_remarks(column: pd.Series) -> bool:
    """Return whether a text column is mostly missing, and holds phrases that hardly repeat."""
    if (cell_count := column.count()) > MAX_REMARK_FRACTION * len(column):
        return False
    cells = set(map(str, column.dropna()))
    return len(cells) >= MIN_DISTINCT_REMARK_FRACTION * cell_count and any(" " in c for c in cells)
