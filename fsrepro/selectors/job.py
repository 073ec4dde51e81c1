"""Validation and setup of the inputs of a search."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from fsrepro._utils.parameters import draw_seed
from fsrepro._utils.tasks import Task, check_target
from fsrepro._utils.validation import check_table, take_columns
from fsrepro.metrics import Metric, find_metric
from fsrepro.scoring import restrict
from fsrepro.splitters import Split, list_splits
from fsrepro.splitters.routing import clone_with_seed, uses_groups
from fsrepro.subsets import SearchSpace
from fsrepro.subsets.checkpoint import Checkpoint
from fsrepro.subsets.constraints import ColumnResolver, build_space

# These do not affect the sequence of subsets, so they may change when a checkpoint is resumed.
UNHASHED_PARAMETERS = {
    "checkpoint",
    "choose",
    "max_evaluations",
    "max_nodes",
    "max_time",
    "n_jobs",
    "verbose",
}


@dataclass(frozen=True)
class SearchJob:
    """The validated data, constraints, folds and random generator of one ``fit`` call."""

    estimator: Any
    X: Any
    y: np.ndarray
    task: Task
    columns: ColumnResolver
    space: SearchSpace
    folds: list[Split]
    rng: np.random.Generator
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    checkpoint: Checkpoint | None

    def restrict_to_columns(self, space: SearchSpace, columns: np.ndarray) -> SearchJob:
        """Return a copy restricted to the screened ``columns`` and their ``space``."""
        if len(columns) == self.X.shape[1]:
            return replace(self, space=space)
        estimator, fit_params = restrict(self.estimator, self.X, columns, self.fit_params)
        X = take_columns(self.X, columns)
        return replace(self, estimator=estimator, X=X, space=space, fit_params=fit_params)


def prepare_job(
    selector: Any, X: Any, y: Any, groups: Any, score_params: Any = None, **params: Any
) -> SearchJob:
    """Validate the arguments of ``selector.fit`` and its checkpoint, and return a SearchJob."""
    X = check_table(X)
    y = check_target(selector.estimator, X, y)
    task, columns = Task.from_estimator(selector.estimator, y), ColumnResolver(X)
    space = build_space(selector, columns)

    seed = draw_seed(selector.random_state)
    checkpoint = None if selector.checkpoint is None else Checkpoint(selector.checkpoint, seed)
    if checkpoint is not None and selector.random_state is None:
        seed = checkpoint.seed
    fold_seed, model_seed, search_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    fit_kwargs, score_kwargs, split_kwargs = _route_params(selector, params)
    score_kwargs |= score_params or {}
    folds = list_splits(selector.cv, selector.estimator, X, y, groups, fold_seed, **split_kwargs)
    _check_folds(folds, y, task, find_metric(selector.estimator, selector.scoring), selector.choose)
    estimator = clone_with_seed(selector.estimator, model_seed)
    if groups is not None and uses_groups(estimator):
        fit_kwargs = fit_kwargs | {"groups": np.asarray(groups)}

    if checkpoint is not None:
        settings = selector.get_params(deep=False) | {"random_state": seed}
        settings = {k: v for k, v in settings.items() if k not in {*UNHASHED_PARAMETERS, "cv"}}
        settings |= {"data (X)": X, "data (y)": y, "folds": folds, "selector": type(selector)}
        settings["fit parameters"] = params | ({"score": score_params} if score_params else {})
        checkpoint.bind_settings(settings)
    rng = np.random.default_rng(search_seed)
    return SearchJob(
        estimator, X, y, task, columns, space, folds, rng, fit_kwargs, score_kwargs, checkpoint
    )


def _route_params(selector: Any, params: dict[str, Any]) -> tuple[dict[str, Any], ...]:
    """Split ``params`` into the keyword arguments of the estimator, scorer and splitter."""
    if not (params and get_config()["enable_metadata_routing"]):
        return params, {}, {}
    routed = process_routing(selector, "fit", **params)
    split_params = routed.splitter.split if "splitter" in routed else {}
    return dict(routed.estimator.fit), dict(routed.scorer.score), dict(split_params)


def _check_folds(
    folds: list[Split], y: np.ndarray, task: Task, metric: Metric, choose: str
) -> None:
    """Raise ValueError if ``folds`` are too few for ``choose`` or too small for ``metric``."""
    if choose == "one_se" and len(folds) < 2:
        raise ValueError(f"choose='one_se' requires at least 2 folds; cv gives {len(folds)}.")
    if not metric.is_known or metric.folds == "mean":
        return
    if all(len(set(y[test].tolist()) if task.has_classes else test) < 2 for _, test in folds):
        raise ValueError(
            f"Each test fold of cv contains a single {'class' if task.has_classes else 'row'}, on "
            f"which {metric.name} is degenerate. Use larger folds or another scoring metric."
        )
