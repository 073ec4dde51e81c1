"""Build the selector, folds and baselines of a selection from its configuration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

import fsrepro.selectors
from fsrepro._utils.cutoffs import Threshold
from fsrepro._utils.name_matching import match_name, match_names, normalize_name
from fsrepro._utils.positive_class import resolve_positive_class
from fsrepro._utils.tasks import Task
from fsrepro.assessment.baselines import Baseline, BoostingBaseline, LassoBaseline
from fsrepro.metrics import METRICS, Metric
from fsrepro.objectives import infer_family
from fsrepro.scoring import SubsetScorer
from fsrepro.selectors.plan import plan_search
from fsrepro.subsets import SearchSpace
from fsrepro.tables import Table
from fsrepro.workflow.config import (
    ADDITIVE,
    DEFAULT_MAX_FEATURES,
    SELECTOR_CLASS_NAMES,
    SelectionConfig,
)
from fsrepro.workflow.estimators import Classifier, Regressor
from fsrepro.workflow.messages import build_error
from fsrepro.workflow.search_models import SearchModel, build_search_model, check_metric
from fsrepro.workflow.splits import NestedSplits, build_splits

# If more than this fraction of folds needs a refit, refits dominate the run time. A heuristic.
SLOW_REFIT_FRACTION = 0.02
# Above LARGE_TABLE_ROWS the default is LARGE_TABLE_FOLDS outer folds: the extra tenth of the rows
# that 10 folds train on no longer changes the estimate.
LARGE_TABLE_ROWS, LARGE_TABLE_FOLDS = 100_000, 5


@dataclass(frozen=True)
class SelectionPlan:
    """The arguments of `assess`. With two classes, `y` is 1 for `positive` and 0 otherwise.

    `search_model` is None for the additive model. `is_slow` is true if refits dominate the search.
    """

    selector: Any
    X: pd.DataFrame
    y: np.ndarray
    splits: NestedSplits
    n_inner_folds: int
    positive: str | None
    search_model: SearchModel | None
    metric: Metric
    baselines: dict[str, Baseline]
    is_slow: bool


def build_plan(config: SelectionConfig, table: Table, costs: pd.Series | None) -> SelectionPlan:
    """Resolve the defaults of `config` for `table`, and build an unfitted selector."""
    task = Task.REGRESSION if table.is_regression else Task.CLASSIFICATION
    positive = _resolve_positive_class(table, config.positive)
    # Metrics such as f1 treat 1 as the positive class.
    y = (table.y if positive is None else (table.y == positive).astype(int)).to_numpy()
    # Ties favour earlier columns, so sorting makes the result independent of the file's order.
    X = table.X[sorted(table.X.columns, key=normalize_name)]
    # The dtype fixes the type, so that no fold parses the codes of a category as numbers.
    if categorical := X.select_dtypes(exclude=["number", "bool"]).columns.tolist():
        X[categorical] = X[categorical].astype("category")
    # The family's metric is independent of the cut-off and the prevalence.
    family = infer_family(pd.unique(y) if task.has_classes else None)
    default_metric = str(task.default_metric) if config.is_search else family.default_metric
    metric = METRICS[match_name(config.metric or default_metric, METRICS, "metric")]
    threshold = _resolve_threshold(config.threshold, metric, positive)
    model = None
    if config.is_search:
        model = build_search_model(config.model, y, task, metric, config.seed)
    # A dummy has the same prediction methods as the additive model, and fits instantly.
    dummy = DummyClassifier() if task.has_classes else DummyRegressor()
    check_metric(*((model.name, model.pipeline) if model else (ADDITIVE, dummy)), y, task, metric)
    is_large = model is None and len(y) > LARGE_TABLE_ROWS and table.times is None
    n_folds = config.folds or (LARGE_TABLE_FOLDS if is_large else None)
    splits = build_splits(table, dummy, n_folds, config.seed)

    parameters = _resolve_constraints(config, table, None if costs is None else costs[X.columns])
    parameters |= {"cv": splits.inner, "choose": config.choose, "max_time": config.max_time}
    if model is None:
        selector, is_slow = _build_additive_selector(config, task, threshold, parameters), False
    else:
        selector, is_slow = _build_search(config, model, X, y, splits.groups, metric, parameters)
    shared: dict[str, Any] = {
        "has_classes": task.has_classes,
        "threshold": threshold,
        "random_state": config.seed,
    }
    baselines = {
        "lasso": LassoBaseline(cv=None if table.times is None else splits.inner, **shared),
        "boosting": BoostingBaseline(**shared),
    }
    return SelectionPlan(
        selector=selector,
        X=X,
        y=y,
        splits=splits,
        n_inner_folds=splits.inner.get_n_splits(X, y, splits.groups),
        positive=positive,
        search_model=model,
        metric=metric,
        baselines=baselines if config.yardsticks else {},
        is_slow=is_slow,
    )


def _resolve_constraints(
    config: SelectionConfig, table: Table, costs: pd.Series | None
) -> dict[str, Any]:
    """Return the selector parameters that constrain the subset."""
    keep = _resolve_features(config.keep, table)
    together = [_resolve_features(names, table) for names in config.together]
    required_size = max(config.min_features, len(keep) + sum(map(len, together)))
    return {
        "min_features": config.min_features,
        "max_features": config.max_features or max(DEFAULT_MAX_FEATURES, required_size),
        "keep": keep or None,
        "feature_groups": together or None,
        "costs": costs,
        "max_cost": config.max_cost,
        "random_state": config.seed,
    }


def _build_additive_selector(
    config: SelectionConfig, task: Task, threshold: Threshold, parameters: dict[str, Any]
) -> Classifier | Regressor:
    if config.max_evaluations:
        # The path scores one subset of each size, starting from the smallest allowed size.
        min_size = max(config.min_features, len(parameters["keep"] or ()))
        max_size = min_size + config.max_evaluations - 1
        parameters["max_features"] = min(parameters["max_features"], max_size)
    if task.has_classes:
        return Classifier(curves=config.curves, threshold=threshold, **parameters)
    return Regressor(curves=config.curves, **parameters)


def _build_search(
    config: SelectionConfig,
    model: SearchModel,
    X: pd.DataFrame,
    y: np.ndarray,
    groups: Any,
    metric: Metric,
    parameters: dict[str, Any],
) -> tuple[Any, bool]:
    """Return the wrapper selector, and whether refitting `model` will dominate its run time."""
    scorer = SubsetScorer(
        model.pipeline, X, y, cv=parameters["cv"], scoring=metric.name, groups=groups
    )
    space = SearchSpace(X.shape[1], max_features=parameters["max_features"])
    max_evaluations = config.max_evaluations
    if not (max_evaluations or config.max_time or config.search == "exhaustive"):
        max_evaluations = plan_search(scorer, space, nested=True, fit_cost=model.fit_cost).n_guided
    selector = getattr(fsrepro.selectors, SELECTOR_CLASS_NAMES[config.search or "best"])(
        model.pipeline,
        scoring=metric.name,
        max_evaluations=max_evaluations,
        checkpoint=config.checkpoint,
        **parameters,
    )
    return selector, scorer.estimate_refit_fraction(space) > SLOW_REFIT_FRACTION


def _resolve_threshold(threshold: float | None, metric: Metric, positive: str | None) -> Threshold:
    if threshold is None:
        # A proportion of all rows rewards predicting the most probable class. The other metrics
        # reward recall of rare classes.
        return "likeliest" if metric.share_of == "rows" else "prevalence"
    if positive is None:
        raise build_error("threshold_requires_two_classes", threshold=threshold)
    return threshold


def _resolve_positive_class(table: Table, positive: str | None) -> str | None:
    if table.is_regression:
        if positive is not None:
            raise build_error("positive_requires_classes", table.y.name, positive=positive)
        return None
    label = None if positive is None else match_name(str(positive), table.y.unique(), "class")
    return resolve_positive_class(table.y, label)


def _resolve_features(requested: Sequence[str], table: Table) -> list[str]:
    """Match `requested` to column names, and reject any column that was left out."""
    names = match_names(requested, [*table.X.columns, *table.left_out])
    for name in names:
        if name in table.left_out:
            raise build_error("column_not_a_feature", name, reason=table.left_out[name])
    return names
