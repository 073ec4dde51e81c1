"""The result of a selection, in the table's own column order and class labels."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.assessment import Assessment, Estimate
from fsrepro.assessment.external import measure_predictions
from fsrepro.assessment.jackknife import Jackknife
from fsrepro.assessment.measures import describe_measure
from fsrepro.assessment.population import summarise_population
from fsrepro.classifiers import TableEncoder
from fsrepro.splitters import encode_groups
from fsrepro.tables import ID_CODES, Table
from fsrepro.workflow.cautions import find_cautions
from fsrepro.workflow.config import SelectionConfig
from fsrepro.workflow.plan import SelectionPlan
from fsrepro.workflow.saved_model import ReadOptions, SavedModel


@dataclass(frozen=True, eq=False, repr=False)
class SelectionResult:
    """The return value of `run_selection`. `fsrepro.reporting` formats it.

    Attributes
    ----------
    selected : list of str
        The selected columns, in the table's order.
    cost : float or None
        Their total cost.
    assessment : Assessment
        The held-out estimates and predictions, and the selector fitted on all rows. With two
        classes, that selector was fitted to a target of 1 for the positive class and 0 otherwise.
    measures : dict of Estimate
        Each performance measure of the held-out predictions, by name.
    cautions : list of Diagnostic
        The checks that qualify the estimate.
    model : SavedModel or None
        The additive model fitted on all rows, or None after a wrapper search.
    config : SelectionConfig
    table : Table
    costs : Series or None
        The cost of each candidate column.
    plan : SelectionPlan
        The unfitted selector, the folds and the baselines. Its fields are internal.
    """

    selected: list[str]
    cost: float | None
    assessment: Assessment
    measures: dict[str, Estimate]
    cautions: list[Diagnostic]
    model: SavedModel | None
    config: SelectionConfig
    table: Table
    costs: pd.Series | None
    plan: SelectionPlan

    @property
    def table_name(self) -> str:
        """The file name of the table, or "a loaded table"."""
        source = self.config.table
        return "a loaded table" if isinstance(source, Table) else Path(source).name

    @cached_property
    def stand_ins(self) -> pd.DataFrame | None:
        """The columns that could replace a selected one, or None after a wrapper search."""
        if self.model is None:
            return None
        return self.assessment.selector.stand_ins(self.plan.X, self.plan.y, self.plan.splits.groups)

    @cached_property
    def pooled_levels(self) -> dict[str, list[str]]:
        """The rare levels of each categorical column that a search's model pools, on all rows."""
        if self.model is not None:
            return {}
        categorical = self.plan.X.select_dtypes(exclude="number")
        pooled = {} if categorical.empty else TableEncoder().fit(categorical).pooled_
        return {name: list(map(str, levels)) for name, levels in pooled.items()}


def get_subset(
    selector: Any, table: Table, costs: pd.Series | None
) -> tuple[list[str], float | None]:
    """Return the columns that `selector` chose, in the table's order, and their total cost."""
    names = set(selector.get_feature_names_out())
    selected = [name for name in table.X.columns if name in names]
    return selected, None if costs is None else round(math.fsum(costs[selected]), 10)


def build_result(
    config: SelectionConfig,
    table: Table,
    costs: pd.Series | None,
    plan: SelectionPlan,
    assessment: Assessment,
) -> SelectionResult:
    """Restore the class labels, measure the held-out predictions, and find the cautions."""
    additive = None if config.is_search else assessment.selector.model_
    if plan.positive is not None:
        classes = np.array([table.y[table.y != plan.positive].iloc[0], plan.positive], object)
        labels = {
            name: classes[assessment.predictions[name]] for name in ("observed", "prediction")
        }
        predictions = assessment.predictions.assign(**labels)
        assessment = replace(assessment, positive=plan.positive, predictions=predictions)
        additive = None if additive is None else replace(additive, classes=classes)
    model = None
    if additive is not None:
        interval = list(assessment.interval)
        held_out = {"metric": assessment.metric, "score": assessment.score, "interval": interval}
        model = SavedModel(
            additive,
            str(table.y.name),
            plan.positive,
            getattr(assessment.selector, "cutoffs_", None),
            _build_read_options(table),
            summarise_population(additive, table.X, table.y, plan.splits.groups),
            list(assessment.selector.steps_),
            held_out if np.isfinite(interval).all() else None,
        )
    selected, cost = get_subset(assessment.selector, table, costs)
    measures = _measure_held_out(table, plan, assessment)
    cautions = list(find_cautions(plan, assessment, measures))
    return SelectionResult(
        selected, cost, assessment, measures, cautions, model, config, table, costs, plan
    )


def _measure_held_out(
    table: Table, plan: SelectionPlan, assessment: Assessment
) -> dict[str, Estimate]:
    """Compute the measures of the pooled held-out predictions, with jackknife intervals."""
    predictions = assessment.predictions
    tested_rows = plan.X.index.get_indexer(predictions.index)
    groups = encode_groups(plan.splits.groups, len(plan.y))[tested_rows]
    test_train_ratio = len(predictions) / sum(len(train) for train, _ in assessment.splits)
    # The folds miss the variance that stratification removes from them, and the groups miss that
    # between periods. So each interval spans both, with the same correction for refitting.
    n_groups, n_folds = len(np.unique(groups)), len(assessment.splits)
    by_fold, by_group = (
        measure_predictions(jackknife, predictions, plan.positive)
        for jackknife in (
            Jackknife(groups, predictions["fold"].to_numpy(), test_train_ratio),
            Jackknife(groups, None, test_train_ratio * n_folds / n_groups),
        )
    )
    measures = {
        name: estimate._replace(
            low=float(np.minimum(estimate.low, by_group[name].low)),
            high=float(np.maximum(estimate.high, by_group[name].high)),
        )
        for name, estimate in by_fold.items()
    }
    # A slope below 0 is the bias of cross-validation: removing rows moves a fit away from them.
    if (slope := measures.get("calibration_slope")) and slope.value <= 0:
        measures["calibration_slope"] = Estimate(slope.value, math.nan, math.nan)
    if table.times is not None:
        measures.pop("r2", None)  # pooled over several periods, it would count drift as skill
    # The assessment's estimates take precedence, so that each measure has one reported value.
    for name in ("auroc", "sensitivity", "specificity"):
        if getattr(assessment, name) is None:
            measures.pop(name, None)
        else:
            measures[name] = getattr(assessment, name)
    score = Estimate(assessment.score, *assessment.interval)
    return measures | {
        n: score for n in measures if describe_measure(n) == describe_measure(assessment.metric)
    }


def _build_read_options(table: Table) -> ReadOptions:
    """Return the properties of the training file that are needed to read a later file."""
    names = [getattr(column, "name", None) for column in (table.groups, table.times)]
    groups, time = (name if name in table.left_out else None for name in names)
    ids = [
        name for name, reason in table.left_out.items() if reason.code in ID_CODES or name == time
    ]
    return ReadOptions(list(table.missing_markers), ids, groups, table.encoding)
