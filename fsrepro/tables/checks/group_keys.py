"""Find the group key: the column that assigns several rows to one patient, school or firm."""

import re

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.checks.dates import is_date
from fsrepro.tables.checks.identifiers import find_exclusion_reason, may_be_key
from fsrepro.tables.checks.inflation import can_groups_inflate
from fsrepro.tables.checks.similarity import LEAKAGE_ICC, SIGNIFICANCE_LEVEL, RowSimilarity
from fsrepro.tables.column_name_patterns import (
    AMOUNT,
    CALENDAR,
    NAME_PART,
    OCCASION,
    PERSON,
    TIME_STEP,
    UNIT,
    YEAR,
    is_key_name,
    matches_name,
    separate_words,
)
from fsrepro.tables.column_types import (
    LOW_CARDINALITY,
    MAX_CATEGORIES,
    count_distinct,
    is_discrete,
    is_numeric,
)
from fsrepro.tables.messages import build_diagnostic, build_error

# Heuristics, whose false alarms benchmarks/alarms.py counts.
CONSTANT_ICC = 0.97  # above this a column is constant within groups, apart from entry errors
HIGH_ICC = 0.5  # above this the groups explain most of a column's variance
MAX_GROUP_FRACTION = 0.25  # a more frequent value, such as a count's zero, is not a group label
# Evidence of repeated measures by design. Any other leads to a stop only if the score is inflated.
_DESIGN_EVIDENCE = ("key_name", "key_unit_name", "key_numbering", "key_panel")


def find_group_key(frame: pd.DataFrame, similarity: RowSimilarity) -> str | None:
    """Return the name of the group key, or None. Raise `AmbiguousTableError` if it is uncertain."""
    columns = {str(n): c for n, c in frame.items() if count_distinct(c, 3) > 2 and not is_date(c)}
    person_ids = [
        name for name, c in columns.items() if matches_name(name, PERSON) and is_discrete(c)
    ]
    person_ids = [name for name in person_ids if not frame[name].hasnans] or person_ids
    # An ID with missing values may be written only on each patient's first row.
    candidates = {
        name: build_diagnostic("key_name", name)
        for name in person_ids
        if frame[name].nunique() < len(frame)
    }
    is_certain = True
    if not candidates:
        if any(not re.search("case|study", separate_words(name)) for name in person_ids):
            return None  # one row for each patient, who may have several cases or studies
        occasions = {
            name: pd.factorize(frame[name])[0]
            for name in frame
            if matches_name(name, YEAR, TIME_STEP, OCCASION)
        }
        candidates = {
            name: evidence
            for name, column in columns.items()
            if not _is_measurement(column, occasions)
            and (evidence := _find_key_evidence(column, occasions, similarity))
        }
        candidates = _drop_group_attributes(candidates, frame)
        # Grouping by a column that looks like an ID loses no feature.
        is_certain = all(
            separate_words(name) == "id" or may_be_key(frame[name]) for name in candidates
        )
        if not is_certain and not any(
            evidence.code in _DESIGN_EVIDENCE or can_groups_inflate(similarity, frame[name])
            for name, evidence in candidates.items()
        ):
            # No stop is needed, and a key that is no feature can still define the groups.
            candidates = {n: e for n, e in candidates.items() if may_be_key(frame[n])}
            is_certain = True
    if not candidates:
        return None
    for name in candidates if is_certain else ():
        # Keeping the coarsest groups intact keeps all nested groups intact.
        if all(_is_determined_by(frame, name, other) for other in candidates):
            return name
    raise build_error("ambiguous_group_key", *candidates, evidence=next(iter(candidates.values())))


def _is_determined_by(frame: pd.DataFrame, name: str, key: str) -> bool:
    """Return whether the column `name` is constant within each value of the column `key`."""
    return frame.groupby(key)[name].nunique().max() <= 1


def _drop_group_attributes(
    candidates: dict[str, Diagnostic], frame: pd.DataFrame
) -> dict[str, Diagnostic]:
    """Drop numeric candidates that another one determines, as a patient ID determines a height."""

    def is_nominal(name: str) -> bool:
        return is_key_name(name) or matches_name(name, UNIT) or not is_numeric(frame[name])

    kept: list[str] = []
    for name in sorted(
        candidates,
        key=lambda n: (not is_nominal(n), not is_discrete(frame[n]), -frame[n].nunique()),
    ):
        if is_nominal(name) or not any(_is_determined_by(frame, name, key) for key in kept):
            kept.append(name)
    return {name: candidates[name] for name in kept}


def _is_measurement(column: pd.Series, occasions: dict[str, np.ndarray]) -> bool:
    """Return whether cheap tests rule out a numeric column as a key, as they do for most."""
    if not is_numeric(column):
        return False
    if is_discrete(column):
        if is_key_name(column.name) or matches_name(column.name, UNIT):
            return False
        if count_distinct(column, LOW_CARDINALITY) < LOW_CARDINALITY:
            return True
        if any(_is_panel_key(column, times) for times in occasions.values()):
            return False
    values = column.to_numpy()
    values = values[~np.isnan(values)]
    return not (values[1:] >= values[:-1]).all() and not _has_regular_repeats(values)


def _has_regular_repeats(values: np.ndarray) -> bool:
    """Return whether numbers mostly repeat, either about equally often or in contiguous runs."""
    counts = np.unique(values, return_counts=True)[1]
    if len(values) < 2 * len(counts):
        return False
    is_contiguous = (values[1:] != values[:-1]).sum() + 1 == len(counts)
    return bool(is_contiguous or counts.max() <= 2 * np.median(counts))


def _find_key_evidence(
    column: pd.Series, occasions: dict[str, np.ndarray], similarity: RowSimilarity
) -> Diagnostic | None:
    """Return the evidence that a column is a group key, or None."""
    name, values = str(column.name), column.dropna()
    counts = values.value_counts()
    if separate_words(name) == "id" and is_discrete(values):
        return build_diagnostic("key_name", name) if len(counts) < len(column) else None
    if values.is_unique or 2 * len(values) < len(column):
        return None
    has_key_name = is_discrete(values) and (is_key_name(name) or matches_name(name, UNIT))
    if len(counts) < (LOW_CARDINALITY // 2 if has_key_name else LOW_CARDINALITY):
        return None
    # Unrelated people also share a first or a last name.
    is_id = has_key_name and is_key_name(name) and not matches_name(name, NAME_PART)
    if is_id and len(counts) >= LOW_CARDINALITY:
        return build_diagnostic("key_name", name)
    if matches_name(name, YEAR, TIME_STEP, CALENDAR, OCCASION, AMOUNT):
        return None
    if counts.iloc[0] > MAX_GROUP_FRACTION * len(values):
        return None
    if _is_serial_code(values) or _is_consecutive_numbering(values):
        return build_diagnostic("key_numbering", name)

    icc, is_unordered = similarity.analyze_groups(column, with_copies=has_key_name)
    is_contiguous = (values != values.shift()).sum() == len(counts)
    # Otherwise "school" may be years of schooling.
    is_nominal = not is_numeric(values) or len(counts) > MAX_CATEGORIES or is_contiguous
    # An age determines its age band and its square, but adjacent ages then have similar values.
    is_evidence = (similarity.names != name) & (is_unordered | (has_key_name and is_nominal))
    icc = np.where(is_evidence, icc, 0)
    if is_discrete(values) and len(counts) >= LOW_CARDINALITY and (is_contiguous or icc.any()):
        for occasion, times in occasions.items():
            if _is_panel_key(column, times):
                return build_diagnostic("key_panel", name, occasion=occasion)

    target_icc = icc[similarity.is_target].max()
    determined = list(dict.fromkeys(similarity.names[icc > CONSTANT_ICC].tolist()))
    if has_key_name and len(counts) < LOW_CARDINALITY:
        return (
            build_diagnostic("key_determines_target", name) if target_icc > CONSTANT_ICC else None
        )
    if has_key_name:
        return build_diagnostic("key_unit_name", name) if target_icc > 0 or determined else None
    # An effect on the target alone is what a category is for, so it is evidence only in free text,
    # or where the rows are stored by level.
    is_related = target_icc > LEAKAGE_ICC and (is_contiguous or find_exclusion_reason(column))
    if not is_numeric(values) and (determined or is_related) and may_be_key(column):
        return build_diagnostic("key_text", name)
    if 2 * counts[counts > 1].sum() < len(values):
        return None
    # Numbers are measurements, unless they repeat as in a designed study.
    if is_numeric(values) and not _has_regular_repeats(values.to_numpy()):
        return None
    is_regular = is_contiguous or counts.nunique() == 1
    correlated = set(similarity.names[(icc > HIGH_ICC) & ~similarity.is_target])
    can_leak = target_icc > (HIGH_ICC if is_numeric(values) else 0) and len(correlated) > 1
    if determined and (can_leak or is_regular):
        return build_diagnostic("key_determines_columns", name, determined=determined)
    if target_icc > HIGH_ICC and len(correlated) > (0 if is_regular else 2):
        return build_diagnostic("key_correlation", name, count=len(correlated))
    return None


def _is_panel_key(column: pd.Series, times: np.ndarray) -> bool:
    """Return whether all (value, time) pairs are unique, though collisions would be expected."""
    codes = pd.factorize(column.to_numpy())[0]
    counts, time_counts = np.bincount(codes[codes >= 0]), np.bincount(times[times >= 0])
    n_pairs = (counts * (counts - 1) / 2).sum()
    expected_collisions = n_pairs * ((time_counts / time_counts.sum()) ** 2).sum()
    pairs = (codes * (len(time_counts) + 1) + times + 1)[codes >= 0]
    return np.exp(-expected_collisions) < SIGNIFICANCE_LEVEL and len(pd.unique(pairs)) == len(pairs)


def _is_serial_code(values: pd.Series) -> bool:
    """Return whether all values are one prefix and a number, as in P001."""
    if is_numeric(values):
        return False
    patterns = {re.sub(r"\d+", "0", value) for value in values.unique()}
    return len(patterns) == 1 and bool(re.fullmatch(r"[^\W\d]+[-_ 0]*0", patterns.pop()))


def _is_consecutive_numbering(values: pd.Series) -> bool:
    """Return whether the values run like 1, 1, 2, 3, 3, starting from 1, 101, 1001 or similar."""
    if not (is_numeric(values) and values.is_monotonic_increasing):
        return False
    return values.min() % 100 == 1 and np.ptp(values) + 1 == values.nunique()
