"""Determine the groups of rows that no train/test split may separate."""

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables.checks.dates import is_date
from fsrepro.tables.checks.group_keys import HIGH_ICC, find_group_key
from fsrepro.tables.checks.identifiers import find_exclusion_reason
from fsrepro.tables.checks.inflation import can_groups_inflate
from fsrepro.tables.checks.replicate_clusters import MAX_POINTS, find_replicate_clusters
from fsrepro.tables.checks.replicate_ids import find_replicate_stems, strip_visit_suffix
from fsrepro.tables.checks.similarity import RowSimilarity
from fsrepro.tables.column_name_patterns import (
    PERSON,
    PERSONAL,
    UNIT,
    is_key_name,
    matches_name,
    separate_words,
)
from fsrepro.tables.column_types import LOW_CARDINALITY
from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import format_cell
from fsrepro.tables.readers.grid import Records

CLUSTER_GROUPS_NAME = "near-identical rows"  # `Table.groups.name` under group_alike=True
# A heuristic below 1, since row IDs may collide: as numbers, 307.1 and 307.10 are equal.
MIN_ROW_ID_UNIQUENESS = 0.9


def extract_row_ids(frame: pd.DataFrame, records: Records) -> list[pd.Series]:
    """Return the source text of each column that may identify rows."""
    names = (str(name) for name, column in frame.items() if _is_row_id(column))
    return [records[name].map(format_cell) for name in names]


def infer_groups(
    frame: pd.DataFrame,
    row_ids: list[pd.Series],
    similarity: RowSimilarity,
    notes: list[Diagnostic],
) -> pd.Series | None:
    """Infer group labels from a key column, or else from the stems of `row_ids`."""
    if (key := find_group_key(frame, similarity)) is not None:
        ids = _normalize_labels(_fill_missing_keys(frame[key], notes))
        # Samples 307_1 and 307_2 may each be measured several times.
        stems = None if frame[key].hasnans else find_replicate_stems(ids, similarity)
        if _identifies_subjects(stems, similarity):
            return _group_by_stem(stems, ids, notes)
        notes.append(build_diagnostic("grouped_by_key", key))
        return ids
    for ids in row_ids:
        stems = find_replicate_stems(ids, similarity)
        if _identifies_subjects(stems, similarity):
            return _group_by_stem(stems, ids, notes)
        if stems is not None and not can_groups_inflate(similarity, stems):
            stems = None
        if stems is None and is_key_name(ids.name):
            stems = strip_visit_suffix(ids)
        if stems is not None:
            raise build_error("replicate_ids", ids.name, **_find_stem_example(stems, ids))
    return None


def group_by_column(
    column: pd.Series, similarity: RowSimilarity, notes: list[Diagnostic]
) -> pd.Series:
    """Group by the user's column, or by its stems if each replicate has a unique ID."""
    labels = _normalize_labels(column)
    if labels.nunique() > MIN_ROW_ID_UNIQUENESS * len(labels):
        ids = column.map(format_cell)
        for stems in (find_replicate_stems(ids, similarity), strip_visit_suffix(ids)):
            if stems is not None:
                return _group_by_stem(stems, ids, notes)
    return labels


def group_by_cluster(similarity: RowSimilarity) -> pd.Series:
    """Group the rows of each cluster of near-identical measurements."""
    clusters = find_replicate_clusters(similarity)
    if clusters is None or np.isnan(clusters).any():
        raise build_error("no_replicate_clusters", limit=MAX_POINTS)
    return pd.Series(clusters, similarity.target.index, name=CLUSTER_GROUPS_NAME).map(format_cell)


def check_replicate_clusters(similarity: RowSimilarity) -> None:
    """Raise `AmbiguousTableError` if the measurements form clusters of replicates."""
    clusters = find_replicate_clusters(similarity)
    if clusters is not None and can_groups_inflate(similarity, clusters):
        lines = similarity.target.index[clusters == pd.Series(clusters).mode()[0]].tolist()
        raise build_error("replicate_clusters", count=int(np.nanmax(clusters)) + 1, lines=lines)


def _fill_missing_keys(column: pd.Series, notes: list[Diagnostic]) -> pd.Series:
    """Make a singleton group of each missing key, except a patient ID: it may mean "as above"."""
    is_patient_id = matches_name(column.name, PERSON) or "id" in separate_words(column.name).split()
    if is_patient_id or not column.hasnans:
        return column
    notes.append(build_diagnostic("singleton_groups", column.name, count=int(column.isna().sum())))
    return column.astype(object).fillna(column.index.to_series().map("line {}".format))


def _identifies_subjects(stems: pd.Series | None, similarity: RowSimilarity) -> bool:
    """Return whether `stems` are numerous and have a high target ICC. Others may be sites."""
    if stems is None or stems.nunique() < LOW_CARDINALITY:
        return False
    return similarity.analyze_groups(stems).icc[similarity.is_target].max() > HIGH_ICC


def _is_row_id(column: pd.Series) -> bool:
    name = str(column.name)
    if matches_name(name, PERSONAL):  # a shared area code or town is no replicate marker
        return False
    if not (is_key_name(name) or matches_name(name, UNIT) or find_exclusion_reason(column)):
        return False
    return not (column.hasnans or is_date(column)) and 2 * column.nunique() > len(column)


def _group_by_stem(stems: pd.Series, ids: pd.Series, notes: list[Diagnostic]) -> pd.Series:
    """Return `stems` as the group labels, and add a note with an example."""
    notes.append(build_diagnostic("grouped_by_stem", ids.name, **_find_stem_example(stems, ids)))
    return stems


def _find_stem_example(stems: pd.Series, ids: pd.Series) -> dict[str, str]:
    """Return the first repeated stem and two IDs that share it, as message arguments."""
    stem = stems[stems.duplicated()].iloc[0]
    first, second = ids[stems == stem].iloc[:2]
    return {"first": first, "second": second, "stem": stem}


def _normalize_labels(column: pd.Series) -> pd.Series:
    """Convert group labels to strings without leading zeros. A missing label is an error."""
    if lines := column.index[column.isna()].tolist():
        raise build_error("missing_group", column.name, lines=lines)
    # A spreadsheet converts 007 to 7 in some rows and not in others.
    codes, unique = pd.factorize(column.to_numpy())
    labels = np.array([format_cell(value).lstrip("0") or "0" for value in unique.tolist()], object)
    return pd.Series(labels[codes], column.index, object, column.name)
