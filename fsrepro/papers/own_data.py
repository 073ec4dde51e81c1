"""Input handling and helpers for notebook 12, which analyses a user's own table."""

import filecmp
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from fsrepro import datasets
from fsrepro._utils.files import MODEL_FILE
from fsrepro._utils.name_matching import match_name
from fsrepro.assessment.external import Validation
from fsrepro.papers.study import own_table
from fsrepro.papers.study.checks import raise_as_parameter_error
from fsrepro.papers.study.prose import escape_markdown, format_code
from fsrepro.reporting.outputs import check_outputs, list_outputs
from fsrepro.splitters import CoveringKFold
from fsrepro.tables import Table
from fsrepro.tables.readers.formats import read_sheet
from fsrepro.tables.readers.layout import extract_records, has_column
from fsrepro.workflow import SavedModel, SelectionResult, validate_file

# The default budgets, as fractions of the total cost. They are spaced roughly geometrically,
# since the first columns usually give the largest gain.
BUDGET_FRACTIONS = (0.01, 0.05, 0.25, 0.5)
CLASSIFICATION_METRICS = (
    "neg_log_loss",
    "balanced_accuracy",
    "accuracy",
    "f1_macro",
    "matthews_corrcoef",
)
REGRESSION_METRICS = ("r2", "neg_mean_absolute_error", "neg_root_mean_squared_error")
# The entries of `read_options` that also apply to an external file.
EXTERNAL_READ_OPTIONS = (
    "groups",
    "group_alike",
    "drop_unlabelled",
    "missing",
    "decimal",
    "encoding",
)


def load_table_and_costs(
    dataset: str,
    target: str | None,
    read_options: Mapping[str, Any],
    prices: str | None,
    budgets: list[float | None],
) -> tuple[Table, pd.Series | None]:
    """Load the table and any column costs, and check that each budget affords some column."""
    with raise_as_parameter_error():
        table = own_table.open_table(dataset, target, read_options)
        costs = datasets.load(dataset).costs if dataset in datasets.NAMES else None
        if prices:
            costs = own_table.read_prices(prices, table)
        min_cost = 1 if costs is None else costs.min()
        for budget in budgets:
            if budget is not None and budget < min_cost:
                raise ValueError(
                    f"Each budget must be at least the lowest column cost, {min_cost:g}; "
                    f"got {budget:g}."
                )
    return table, costs


def resolve_metric(table: Table, scoring: str | None) -> str:
    """Return the metric that `scoring` names, or the default. It must suit the target."""
    auroc = "roc_auc" if table.y.nunique() == 2 else "roc_auc_ovr"
    supported = REGRESSION_METRICS if table.is_regression else (auroc, *CLASSIFICATION_METRICS)
    with raise_as_parameter_error("scoring"):
        return match_name(scoring or supported[0], supported, "metric for this target called")


def check_files(
    table: Table,
    dataset: str,
    prices: str | None,
    external: str | None,
    model_file: str | None,
    read_options: Mapping[str, Any],
) -> None:
    """Check that `external` is another table with the target, and that `model_file` is writable."""
    files = {"dataset": dataset, "prices": prices, "external": external}
    inputs = {
        f"the parameter {name}": Path(file).expanduser() for name, file in files.items() if file
    }
    if external:
        with raise_as_parameter_error("external"), own_table.render_errors_for_notebook():
            path, target = own_table.resolve_file(external), str(table.y.name)
            training_path = inputs["the parameter dataset"]
            if training_path.is_file() and filecmp.cmp(path, training_path, shallow=False):
                raise ValueError(f"{external} is the training table.")
            options = {name: read_options[name] for name in read_options.keys() & {"encoding"}}
            sheet = read_sheet(path, None, lambda head: has_column(head, target), **options)
            match_name(target, extract_records(sheet, target, []).header)
    if model_file:
        with raise_as_parameter_error("model_file"):
            check_outputs(inputs, list_outputs((MODEL_FILE, Path(model_file).expanduser())))


def describe_table(table: Table) -> str:
    """Describe in Markdown the table's size, its target and each decision made in reading it."""
    n_rows, n_columns = table.X.shape
    kind = "a measurement" if table.is_regression else f"one of {table.y.nunique()} classes"
    groups = "" if table.groups is None else f" from {table.groups.nunique():,} patients"
    return (
        f"The table has {n_rows:,} rows{groups}, and {n_columns:,} columns to choose from. "
        f"The target, {format_code(table.y.name)}, is {kind}.\n"
    ) + "".join(f"\n- {escape_markdown(note)}" for note in own_table.render_table_notes(table))


def suggest_budgets(costs: pd.Series) -> list[float]:
    """Return BUDGET_FRACTIONS of the total cost, to one significant digit, and the total."""
    total = float(costs.sum())
    rounded = {float(f"{fraction * total:.1g}") for fraction in BUDGET_FRACTIONS}
    return [*sorted(budget for budget in rounded if costs.min() <= budget < total), total]


def validate_external(file: str, model: SavedModel, read_options: Mapping[str, Any]) -> Validation:
    """Validate `model` on `file`, which is read with the EXTERNAL_READ_OPTIONS that are set."""
    options = {name: read_options[name] for name in EXTERNAL_READ_OPTIONS if name in read_options}
    with raise_as_parameter_error("external"), own_table.render_errors_for_notebook():
        return validate_file(model, Path(file).expanduser(), **options).validation


def validate_split_sample(result: SelectionResult) -> tuple[Validation, int]:
    """Refit the selector on part of the table; return its validation and its training row count.

    The held-out set is a third of the rows, or the last period if the rows are ordered in time.
    """
    table, groups = result.table, result.plan.splits.groups
    X, y = table.X, table.y
    if table.times is None:
        thirds = CoveringKFold(3, stratify=not table.is_regression, random_state=result.config.seed)
        train, test = next(thirds.split(X, y, groups))
    else:
        train, test = result.assessment.splits[-1]
    train_groups, test_groups = (None if groups is None else groups.take(i) for i in (train, test))
    selector = clone(result.plan.selector).fit(X.iloc[train], y.iloc[train], groups=train_groups)
    model = SavedModel.from_estimator(selector, X.iloc[train], y.iloc[train])
    return model.validate(X.iloc[test], y.iloc[test], test_groups), len(train)
