"""Load the table and the column costs of a selection."""

from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from fsrepro._utils.name_matching import match_name
from fsrepro.tables import AmbiguousTableError, Table, read_costs, read_study
from fsrepro.tables.costs import align_costs
from fsrepro.workflow.config import CLASSIFICATION_ONLY_MODELS, SelectionConfig
lazy from fsrepro.metrics import METRICS


def load_table(config: SelectionConfig) -> Table:
    """Return `config.table`, reading it first if it is a path."""
    if isinstance(config.table, Table):
        return config.table
    if config.target is None:
        raise ValueError(f"target is required when table is a path; got table={config.table!r}.")
    read_table = partial(
        read_study,
        Path(config.table),
        config.target,
        groups=config.groups,
        group_alike=config.group_alike,
        time=config.time,
        time_by_line=config.time_by_line,
        follow_up=config.follow_up,
        drop=config.drop,
        offer=config.keep,
        categorical=config.categorical,
        missing=config.missing,
        drop_unlabelled=config.drop_unlabelled,
        sheet=config.sheet,
        decimal=config.decimal,
        encoding=config.encoding,
    )
    try:
        return read_table(task=config.task)
    except AmbiguousTableError as error:
        if error.kind != "task" or (task := _infer_task(config)) is None:
            raise
        return read_table(task=task)


def load_costs(config: SelectionConfig, table: Table) -> pd.Series | None:
    """Return the cost of each column of `table.X`, or None if `config.costs` is unset."""
    if config.costs is None:
        return None
    if not isinstance(config.costs, str | PathLike):
        return align_costs(config.costs, table, config.default_cost)
    return read_costs(
        Path(config.costs),
        table,
        default_cost=config.default_cost,
        sheet=config.costs_sheet,
        decimal=config.decimal,
        encoding=config.encoding,
    )


def _infer_task(config: SelectionConfig) -> str | None:
    """Return the task that `config.model` or `config.metric` requires, if either requires one."""
    if config.model in CLASSIFICATION_ONLY_MODELS:
        return "classification"
    if config.metric is None:
        return None
    metric = METRICS[match_name(config.metric, METRICS, "metric")]
    return "classification" if metric.share_of else "regression" if metric.against_spread else None
