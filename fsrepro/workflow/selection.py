"""Run a selection: load the table, select by nested cross-validation, and check the result."""

import warnings
from contextlib import nullcontext
from dataclasses import replace

lazy from sklearn.exceptions import FitFailedWarning

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables import Table
from fsrepro.tables.messages import redact_cells
from fsrepro.workflow.config import SelectionConfig
from fsrepro.workflow.messages import build_diagnostic, build_error
from fsrepro.workflow.selection_input import load_costs, load_table

# Lazy, so that an error in the table is reported before scikit-learn is imported.
lazy from fsrepro.additive.target_outliers import find_inlier_rows
lazy from fsrepro.assessment import Assessment, AssessmentInterrupted, assess
lazy from fsrepro.parallel import cluster
lazy from fsrepro.subsets.checkpoint import CheckpointError
lazy from fsrepro.workflow.plan import SelectionPlan, build_plan
lazy from fsrepro.workflow.selection_result import SelectionResult, build_result, get_subset

# The default is to run in parallel above this many cells. Starting a worker takes seconds, which
# a smaller table does not recover. A heuristic.
MIN_PARALLEL_CELLS = 50_000


class SelectionInterrupted(KeyboardInterrupt):
    """A selection was interrupted after it had found a subset, but before it had an estimate.

    Parameters
    ----------
    message : str
    selected : list of str
        The best subset so far. Stored as an attribute, like `cost`.
    cost : float or None
        Its total cost.
    """

    def __init__(self, message: str, selected: list[str], cost: float | None) -> None:
        super().__init__(message, selected, cost)  # pickling rebuilds the exception from args
        self.selected, self.cost = selected, cost

    def __str__(self) -> str:
        return self.args[0]


def run_selection(config: SelectionConfig) -> SelectionResult:
    """Select columns of a table, and estimate their performance by nested cross-validation.

    Parameters
    ----------
    config : SelectionConfig

    Returns
    -------
    SelectionResult

    Raises
    ------
    ValueError
        If the table is invalid or ambiguous, or an option does not suit it. An error that
        recommends an option is a `DiagnosticError`.
    OSError
        If a file cannot be read.
    SelectionInterrupted
        On Ctrl-C, if a subset had been found.
    """
    table = load_table(config)
    if (notes := redact_cells(table.notes, {*table.X.columns, table.y.name})) != table.notes:
        table = replace(table, notes=notes)
    table, cautions = _drop_target_outliers(table)
    costs = load_costs(config, table)
    plan = build_plan(config, table, costs)
    try:
        assessment = _assess_plan(config, plan)
    except AssessmentInterrupted as interrupt:
        subset = get_subset(interrupt.selector, table, costs)
        raise SelectionInterrupted(str(interrupt), *subset) from None
    except CheckpointError as error:
        # Only the checkpoint of a search records a selector.
        if config.is_search or "selector" not in error.differing:
            raise
        raise build_error("unusable_additive_checkpoint", cause=str(error)) from error
    result = build_result(config, table, costs, plan, assessment)
    result = replace(result, cautions=[*cautions, *result.cautions])
    if result.model is None:
        return result
    return replace(result, model=result.model.bind_table(table))


def _drop_target_outliers(table: Table) -> tuple[Table, list[Diagnostic]]:
    """Drop the rows whose target is a gross error, since one would decide every estimate."""
    if table.is_regression:
        rows = find_inlier_rows(table.X, table.y.to_numpy())
        if lines := table.X.index.delete(rows).tolist():
            return table.take_rows(rows), [build_diagnostic("target_outliers", lines=lines)]
    return table, []


def _assess_plan(config: SelectionConfig, plan: SelectionPlan) -> Assessment:
    is_parallel = plan.is_slow or plan.X.size > MIN_PARALLEL_CELLS or config.scheduler
    with (
        cluster(config.scheduler) if config.scheduler else nullcontext(),
        # A subset that is constant in some fold cannot be fitted, and the search skips it.
        warnings.catch_warnings(action="ignore", category=FitFailedWarning),
    ):
        return assess(
            plan.selector,
            plan.X,
            plan.y,
            scoring=plan.metric.name,
            cv=plan.splits.outer,
            groups=plan.splits.groups,
            positive=None if plan.positive is None else 1,
            yardsticks=plan.baselines,
            checkpoint=None if config.is_search else config.checkpoint,  # a search saves its own
            n_jobs=config.jobs or (-1 if is_parallel else 1),
            random_state=config.seed,
            verbose=config.verbose,
        )
