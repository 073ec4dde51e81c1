"""Read a file into features, a target, groups and times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro._utils.name_matching import match_name, match_names
from fsrepro.tables.checks.censoring import check_censoring
from fsrepro.tables.checks.drift import detect_drift, rank_time_column
from fsrepro.tables.checks.groups import (
    check_replicate_clusters,
    extract_row_ids,
    group_by_cluster,
    group_by_column,
    infer_groups,
)
from fsrepro.tables.checks.identifiers import find_exclusion_reason
from fsrepro.tables.checks.similarity import RowSimilarity
from fsrepro.tables.column_types import (
    Column,
    Notation,
    convert_feature,
    convert_leniently,
    convert_target,
    infer_decimal_mark,
    is_numeric,
)
from fsrepro.tables.messages import ID_CODES, build_diagnostic, build_error
from fsrepro.tables.options import check_column_option, check_read_options
from fsrepro.tables.readers.cells import format_cell
from fsrepro.tables.readers.formats import read_sheet
from fsrepro.tables.readers.grid import RawSheet, Records
from fsrepro.tables.readers.layout import extract_records, has_column
from fsrepro.tables.schema import Schema

LINE_ORDER_NAME = "the order of the lines"  # `Table.times.name` under time_by_line=True


@dataclass(frozen=True)
class Table:
    """A table ready for selection. Rows are indexed by their line number in the file.

    Attributes
    ----------
    X : DataFrame
        The candidate features: floats or strings, with NaN for missing values. Strings that look
        like numbers have the dtype "category", so that no estimator parses them.
    y : Series
        Strings for classification, floats for regression.
    groups : Series or None
        The group label of each row, such as its patient.
    left_out : dict of str to Diagnostic
        The reason that each other column is not a candidate.
    notes : list of Diagnostic
        Every other decision made while reading.
    times : Series or None
        The rank of each row in time, if folds are to run forward.
    missing_markers : tuple of str
        The additional missing-value markers with which the file was read.
    notations : dict of str to Notation
        The unit, decimal mark, markers and value labels of the target and of each column of `X`.
    id_cells : DataFrame or None
        The cells of the ID, group and time columns. `format_ids` gives them as text.
    encoding : str or None
        The encoding that was given.
    is_regression : bool
        Whether `y` is numeric.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    left_out: dict[str, Diagnostic]
    notes: list[Diagnostic]
    times: pd.Series | None = None
    missing_markers: tuple[str, ...] = ()
    notations: dict[str, Notation] = field(default_factory=dict)
    id_cells: pd.DataFrame | None = None
    encoding: str | None = None

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    def take_rows(self, rows: np.ndarray) -> Table:
        """Return the table of some of the rows.

        Parameters
        ----------
        rows : ndarray of int
            Positions, not line numbers.

        Returns
        -------
        Table
        """
        fields: dict[str, Any] = {
            name: values.take(rows)
            for name, values in vars(self).items()
            if isinstance(values, pd.DataFrame | pd.Series)
        }
        return replace(self, **fields)

    def format_ids(self) -> pd.DataFrame:
        """Return the ID, group and time columns as the file has them.

        Returns
        -------
        DataFrame
            Strings, indexed by line. It has no columns if the table was not read from a file.
        """
        if self.id_cells is None:
            return pd.DataFrame(index=self.X.index)
        return self.id_cells.map(lambda cell: format_cell(cell) if cell == cell else "")


def read_study(
    path: str | Path | RawSheet,
    target: str,
    *,
    groups: str | bool = True,
    drop: Sequence[str] = (),
    offer: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    task: str | None = None,
    drop_unlabelled: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    group_alike: bool = False,
    time: str | bool = True,
    time_by_line: bool = False,
    follow_up: bool = True,
    encoding: str | None = None,
    schema: Schema | None = None,
) -> Table:
    """Read a text, xlsx, Parquet, Stata or SPSS table, and exclude IDs, dates and free text.

    Parameters
    ----------
    path : str, Path or RawSheet
        The file, or a sheet that has already been read from it.
    target : str
        The column to predict.
    groups : str or bool, default=True
        The column of group labels, True to detect one, or False for independent rows.
    drop, offer, categorical : sequence of str
        Columns to exclude, to keep as candidates regardless of the checks, and to read as
        categories.
    missing : sequence of str
        Additional missing-value markers.
    task : {"classification", "regression"}, optional
        Required for a target of 3 to 10 distinct integers, unless its name implies the task.
    drop_unlabelled : bool, default=False
        Drop rows with a missing target, which are otherwise an error.
    sheet : str, optional
        The worksheet. By default, the one that contains `target`.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers are ambiguous.
    group_alike : bool, default=False
        Group rows whose measurements are near-identical, for replicates that have no ID.
    time : str or bool, default=True
        The column of times, True to raise an error if the rows drift, or False to ignore drift.
    time_by_line : bool, default=False
        Treat the line order as the chronological order.
    follow_up : bool, default=True
        Raise an error if the target is part of a censored time and event pair.
    encoding : str, optional
        The encoding of a text, Stata or SPSS file, such as "cp1251". By default, text that is
        not Unicode is read as Windows-1252.
    schema : Schema, optional
        The columns that it lists are read under it, and their types are not inferred.

    Returns
    -------
    Table

    Raises
    ------
    AmbiguousTableError
        If the table can be analysed in several ways. The message names the parameters to set.
    ValueError
        If an option is invalid, the file is malformed, or a named column does not exist.
    """
    check_read_options(decimal, drop=drop, offer=offer, categorical=categorical, missing=missing)
    check_column_option("groups", groups, "group_alike", group_alike)
    check_column_option("time", time, "time_by_line", time_by_line)
    # Quantities and times are read as codes, since value labels would lose their order.
    use_codes = {target: True} if task == "regression" else {}
    use_codes |= {time: True} if isinstance(time, str) else {}
    if isinstance(path, RawSheet):
        raw_sheet = path
    else:
        use_codes |= schema.use_codes if schema else {}
        raw_sheet = read_sheet(
            Path(path), sheet, lambda head: has_column(head, target), use_codes, encoding=encoding
        )
    notes = list(raw_sheet.notes)
    records = extract_records(raw_sheet, target, notes)
    header = records.header
    if len(header) < 2:
        raise build_error("single_column")
    target = match_name(target, header)
    group_name = match_name(groups, header) if isinstance(groups, str) else None
    time_name = match_name(time, header) if isinstance(time, str) else None
    drop, offer, categorical = (match_names(names, header) for names in (drop, offer, categorical))
    _check_roles(target, group_name, time_name, drop, offer)

    records = _select_labelled_rows(records, target, missing, drop_unlabelled, notes)
    columns = {name: Column(records, name, missing) for name in header}
    if missing:
        notes.append(build_diagnostic("missing_markers", markers=list(missing)))
    mark = decimal or infer_decimal_mark(columns.values(), raw_sheet.separator)
    known = pd.DataFrame()
    if schema is not None:
        known = schema.read_columns(records, notes, missing, decimal, raw_sheet.separator, target)
    dropped, notations, source_cells = set(drop), {}, {}
    coded_names = set()

    def convert_column(column: Column) -> pd.Series:
        name = column.name
        if name in known:
            values = known[name] if is_numeric(known[name]) else known[name].astype(object)
        elif name == target:
            is_categorical = name in categorical
            values = convert_target(column, mark, notes, is_categorical=is_categorical, task=task)
        elif name in dropped:
            values = convert_leniently(column, mark)
        else:
            is_categorical = name in (group_name, *categorical)
            may_be_id = name not in (*offer, time_name)
            values = convert_feature(
                column, mark, notes, is_categorical=is_categorical, may_be_id=may_be_id
            )
        notations[name] = column.get_notation(values, mark)
        if not is_numeric(values) or column.has_zero_padding:
            source_cells[name] = column.map_cells(column.cells)
        if not is_numeric(values) and column.is_numeric:
            coded_names.add(name)
        return values

    y = convert_column(columns.pop(target))
    if y.nunique() == 1:
        raise build_error("constant_target", target, value=format_cell(y.tolist()[0]))
    frame = pd.DataFrame({name: convert_column(columns.pop(name)) for name in list(columns)})
    # A dropped ID still defines groups.
    key_candidates = frame.drop(columns=[*offer, *filter(None, [time_name])])
    row_ids = extract_row_ids(key_candidates, records) if groups is True and not group_alike else []
    del raw_sheet, records  # a large file's text takes more memory than its values
    reasons = {
        name: build_diagnostic("dropped", name)
        if name in dropped
        else find_exclusion_reason(column, y)
        for name, column in frame.items()
        if name not in (*offer, *categorical) or name in dropped
    }
    if time_name is not None and time_name not in offer:
        reasons[time_name] = build_diagnostic("time_column", time_name)
    features = frame.drop(columns=[name for name, reason in reasons.items() if reason])
    if follow_up:
        check_censoring(features, frame, y)

    similarity = RowSimilarity(features, y)
    group_labels = None
    if group_name is not None:
        group_labels = group_by_column(frame[group_name], similarity, notes)
    elif group_alike:
        group_labels = group_by_cluster(similarity)
    elif groups:
        group_labels = infer_groups(key_candidates, row_ids, similarity, notes)
    if group_labels is not None and group_labels.name in frame:
        reasons[group_labels.name] = build_diagnostic("group_column", group_labels.name)

    times = None
    if time_name is not None:
        times = rank_time_column(frame[time_name])
    elif time_by_line:
        times = frame.index.to_series(name=LINE_ORDER_NAME)
    elif drift_error := detect_drift(frame, group_labels, similarity, by_line=bool(groups)):
        if time:
            raise drift_error
        notes.append(build_diagnostic("drift_ignored"))
    elif groups and group_labels is None:  # after drift, since a drifting series also has clusters
        check_replicate_clusters(similarity)

    left_out = {name: reason for name in frame if (reason := reasons.get(name))}
    X = frame.drop(columns=list(left_out))
    if X.columns.empty:
        summary = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:10])
        raise build_error("no_features", reasons=summary)
    if coded_features := coded_names.intersection(X.columns):
        X = X.astype(dict.fromkeys(coded_features, "category"))
    id_codes = {*ID_CODES, "group_column", "time_column"}
    id_names = [name for name, reason in left_out.items() if reason.code in id_codes]
    id_cells = pd.DataFrame({n: source_cells.get(n, frame[n]) for n in id_names}, frame.index)
    notations = {name: notations[name] for name in (target, *X.columns)}
    return Table(
        X, y, group_labels, left_out, notes, times, tuple(missing), notations, id_cells, encoding
    )


def _check_roles(
    target: str, groups: str | None, time: str | None, drop: list[str], offer: list[str]
) -> None:
    """Reject a column that is given two incompatible roles."""
    if time is not None and time in (target, groups):
        raise build_error("time_role_conflict", time)
    if target in (groups, *drop, *offer):
        raise build_error("target_role_conflict", target)
    if conflicts := [name for name in offer if name in (groups, *drop)]:
        raise build_error("feature_role_conflict", *conflicts)


def _select_labelled_rows(
    records: Records, target: str, missing: Sequence[str], may_drop: bool, notes: list[Diagnostic]
) -> Records:
    """Return the rows that have a target value. Any other row is an error unless `may_drop`."""
    is_missing = convert_leniently(Column(records, target, missing), ".").isna()
    if is_missing.all():
        raise build_error("empty_target", target)
    if lines := is_missing.index[is_missing].tolist():
        details = {"count": len(lines), "row_count": len(is_missing), "lines": lines}
        if not may_drop:
            raise build_error("unlabelled_rows", target, **details)
        notes.append(build_diagnostic("unlabelled_rows_dropped", target, **details))
    return records.take_rows(~is_missing.to_numpy())
