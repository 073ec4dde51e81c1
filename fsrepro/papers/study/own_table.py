"""Read a user's table for a notebook, and convert it to a dataset for the papers' protocols."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from fsrepro import datasets, tables
from fsrepro._utils.diagnostics import DiagnosticError, format_keyword
from fsrepro.papers.study import rules
from fsrepro.papers.study.checks import raise_as_parameter_error
from fsrepro.papers.study.parameters import make_unknown_name_error, parse_literal, split_list
from fsrepro.splitters.copies import group_copies

MIN_CLASS_SIZE = 10  # each of the GA paper's ten stratified folds needs a row of every class


def open_table(
    dataset: str,
    target: str | None,
    read_options: Mapping[str, Any],
    parameter: str = "dataset",
    **default_options: Any,
) -> tables.Table:
    """Load a built-in dataset by name, or read a file with `read_options`, as a `Table`.

    `parameter` is the notebook parameter that contains `dataset`, for error messages.
    """
    if dataset in datasets.NAMES:
        data = datasets.load(dataset)
        return tables.Table(X=data.X, y=data.y, groups=None, left_out={}, notes=[])
    with raise_as_parameter_error(parameter):
        if dataset.isidentifier() and not Path(dataset).is_file():
            error = make_unknown_name_error("data set", dataset, datasets.NAMES)
            raise ValueError(f"{error} A path is also accepted.")
        path = resolve_file(dataset)
    if target is None:
        raise ValueError(f"Set the parameter target to the column of {path.name} to predict.")
    try:
        with render_errors_for_notebook():
            return tables.read_study(path, target, **{**default_options, **read_options})
    except ValueError as error:
        # `match_name` does not say which argument named the column.
        if not str(error).startswith("There is no column"):
            raise
        is_target = str(error).startswith(f"There is no column {target!r}")
        with raise_as_parameter_error("target" if is_target else "read_options"):
            raise


def read_prices(prices: str, table: tables.Table) -> pd.Series:
    """Read the price of each of the table's features from the file `prices`."""
    with raise_as_parameter_error("prices"):
        try:
            return tables.read_costs(resolve_file(prices), table)
        except DiagnosticError as error:
            # A notebook has no options for its price list, such as a default price.
            raise ValueError(error.diagnostic.render(None)) from None


def resolve_file(file: str) -> Path:
    """Return the path of `file`, or raise ValueError if it is not a file."""
    if not (path := Path(file).expanduser()).is_file():
        raise ValueError(f"There is no file {file}. A relative path starts at {Path.cwd()}.")
    return path


def parse_read_options(value: Any) -> dict[str, Any]:
    """Return keywords of `read_study`, each converted to the type of its annotation."""
    keywords = dict(list(inspect.signature(tables.read_study).parameters.items())[2:])
    options = {}
    for name, entry in rules.parse_mapping(value).items():
        if name not in keywords:
            raise make_unknown_name_error("entry of read_options", name, keywords)
        try:
            options[name] = _parse_read_option(keywords[name], entry)
        except rules.ParameterTypeError as expected:
            raise ValueError(
                f"The entry {name} of read_options takes {expected}, not {entry!r}."
            ) from None
    return options


def _parse_read_option(keyword: inspect.Parameter, value: Any) -> Any:
    if keyword.default == ():
        # papermill passes a nested tuple as its repr. Any other string is a single item.
        if isinstance(value, str):
            is_list = isinstance(parse_literal(value), tuple | list | set) and value[0] in "([{"
            value = split_list(value) if is_list else [value]
        items = value if isinstance(value, list | tuple | set) else [value]
        # A missing-value marker may be any number, or empty.
        is_marker = keyword.name == "missing"
        return [
            str(item) if is_marker and type(item) in (str, float) else rules.parse_text(item)
            for item in items
        ]
    types = get_args(keyword.annotation) or (keyword.annotation,)
    if isinstance(value, types):
        return value
    if str not in types:
        raise rules.ParameterTypeError("True or False" if bool in types else "no typed value")
    return rules.parse_text(value)


@contextmanager
def render_errors_for_notebook() -> Iterator[None]:
    """Re-raise a DiagnosticError as a ValueError that names a notebook's parameters."""
    try:
        yield
    except DiagnosticError as error:
        raise ValueError(error.diagnostic.render(_format_notebook_option)) from None


def _format_notebook_option(name: str, value: Any) -> str:
    """Format an option as a notebook parameter, or as an entry of its `read_options`."""
    if name not in inspect.signature(tables.read_study).parameters:
        return format_keyword("scoring" if name == "metric" else name, value)
    literal = value if isinstance(value, bool) else f'"{value}"'
    return f'read_options={{"{name}": {literal}}}'


def render_table_notes(table: tables.Table) -> list[str]:
    """Render the table's notes and excluded columns, with options in a notebook's syntax."""
    left_out = (f"Left out {name!r}: {reason}." for name, reason in table.left_out.items())
    return [*(note.render(_format_notebook_option) for note in table.notes), *left_out]


def build_dataset(
    table: tables.Table, title: str, prices: str | None
) -> tuple[datasets.Dataset, list[str]]:
    """Return a numeric dataset of independent rows, and notes on how the table was converted."""
    X, y, notes = table.X, table.y, render_table_notes(table)
    # Both protocols split rows at random, so related rows would be on both sides of a split.
    if table.times is not None:
        raise ValueError(
            "The papers' protocols do not support time-ordered folds. Use notebook 12."
        )
    if (groups := group_copies(X, y, table.groups)) is not None:
        shuffled = pd.Series(np.asarray(groups), X.index).sample(frac=1, random_state=0)
        kept = shuffled.drop_duplicates().index.sort_values()
        unit = "set of copied rows" if table.groups is None else repr(table.groups.name)
        notes.append(
            f"The papers' protocols need independent rows, so one row was drawn at random for "
            f"each {unit}. That leaves {len(kept):,} of {len(y):,} rows."
        )
        X, y = X.loc[kept], y.loc[kept]
    _check_classes(y, is_grouped=groups is not None)
    if text_columns := list(X.select_dtypes(exclude="number")):
        notes.append(
            "As in the papers, a text column became one column of codes, 0, 1, 2 and so on in "
            f"alphabetical order: {', '.join(map(repr, text_columns))}."
        )
        X = X.assign(**{name: _encode_ordinal(X[name]) for name in text_columns})
    if missing_count := int(X.isna().sum().sum()):
        notes.append(
            f"Each run fills the {missing_count:,} empty cells from its own training rows."
        )
    data = datasets.Dataset(
        name="",
        title=title,
        X=X.astype(np.float64).reset_index(drop=True),
        y=y.astype(str).rename("class").reset_index(drop=True),
        costs=read_prices(prices, table) if prices else None,
        credit=f"Your own table, {title}.",
    )
    return replace(data, name=_derive_name(data)), notes


def _check_classes(y: pd.Series, is_grouped: bool) -> None:
    counts = y.value_counts()
    if len(counts) < 2 or counts.min() < MIN_CLASS_SIZE:
        raise ValueError(
            f"The papers' methods need at least two classes of {MIN_CLASS_SIZE} or more "
            f"{'independent ' if is_grouped else ''}rows. The target {y.name!r} has "
            f"{len(counts):,} distinct values, and {counts.idxmin()!r} occurs in {counts.min()}. "
            "Notebook 12 supports regression and smaller classes."
        )


def _encode_ordinal(column: pd.Series) -> np.ndarray:
    codes, _ = pd.factorize(column, sort=True)
    return np.where(codes < 0, np.nan, codes)


def _derive_name(data: datasets.Dataset) -> str:
    """Derive a name from the file name and a content hash, since runs are cached by name."""
    costs = None if data.costs is None else data.costs.tolist()
    content = json.dumps([data.sha256, list(data.X.columns), costs])
    stem = re.sub(r"\W+", "_", Path(data.title).stem)[:20].strip("_") or "table"
    return f"{stem}-{hashlib.sha256(content.encode()).hexdigest()[:8]}"
