"""Nested cross-validation: repeat the entire feature selection within each outer fold."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils.metadata_routing import get_routing_for_object

from fsrepro._utils.positive_class import resolve_positive_class
from fsrepro._utils.progress import Progress
from fsrepro._utils.tasks import Task, check_target
from fsrepro._utils.validation import check_groups, check_table, check_weights
from fsrepro.assessment.design import FoldDesign
from fsrepro.assessment.fold_checkpoint import FoldCheckpoint
from fsrepro.assessment.identification import identify_metric
from fsrepro.assessment.intervals import UNDEFINED
from fsrepro.assessment.performance import score_binary_classifier
from fsrepro.assessment.predictions import Predictions
from fsrepro.assessment.procedure import FittedModel, Procedure, Rows
from fsrepro.assessment.result import Assessment, FoldOutcome
from fsrepro.metrics import Metric, find_metric
from fsrepro.parallel import Workers
from fsrepro.splitters import (
    Split,
    encode_groups,
    is_fold_count,
    make_outer_folds,
    preserves_row_order,
)
from fsrepro.splitters.copies import group_copies
from fsrepro.splitters.routing import clone_with_seed, fit_model, get_inner_splitters
from fsrepro.subsets.checkpoint import CheckpointError


class AssessmentInterrupted(KeyboardInterrupt):
    """`assess` was interrupted before all outer folds completed, so there is no estimate.

    Parameters
    ----------
    selector : selector

    Attributes
    ----------
    selector : selector
        Fitted on all rows, with the best subset that it had found.
    """

    def __init__(self, selector: Any) -> None:
        super().__init__("The assessment was interrupted, so there is no held-out estimate.")
        self.selector = selector


def assess(
    selector: Any,
    X: Any,
    y: Any,
    *,
    estimator: Any = None,
    scoring: Any = None,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    yardsticks: Mapping[str, Any] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: int = 0,
) -> Assessment:
    """Select features, and estimate their performance on new data by nested cross-validation.

    The selector runs once on all rows, which gives the subset to use, and again on the training
    rows of each outer fold, which gives scores on rows held out from both search and model.

    Parameters
    ----------
    selector : selector or estimator
        Any scikit-learn selector, or an estimator or pipeline with embedded selection, such as
        `LassoCV`. It is cloned. If it has a `checkpoint`, each outer fold writes a separate file in
        the same directory.
    X : DataFrame or array of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    estimator : estimator, optional
        The model to fit to the selected columns. The default is the selector's own `estimator`.
    scoring : str or callable, optional
        The metric. The default is the selector's `scoring`, or else the model's own score.
    cv : int, splitter or iterable of splits, optional
        The outer folds. An integer gives shuffled, grouped folds, stratified for a classifier. If
        the selector's splitter preserves row order, so do these folds. The default is 10, or fewer
        if the table or a class has too few rows.
    groups : array of shape (n_samples,), optional
        Each row's group, such as a patient ID. It also applies to the inner folds.
    sample_weight : array of shape (n_samples,), optional
        Each row's weight in fitting, searching and scoring.
    positive : label, optional
        The class that sensitivity refers to. By default it is the metric's positive class, or else
        the one with a label such as 1, True or "yes".
    yardsticks : dict of estimators, optional
        Baseline models, by name, to fit to every column on the same outer folds.
    checkpoint : path, optional
        Each completed outer fold is saved to this file, from which an identical call resumes.
    n_jobs : int, optional
        The number of outer folds to run in parallel. The result does not depend on it.
    random_state : int, default=0
        Seeds the outer folds, and the selector and estimator if they have no seed.
    verbose : int, default=0
        If nonzero, show the progress and remaining time on standard error.

    Returns
    -------
    Assessment

    Raises
    ------
    TypeError
        If `selector` is not an estimator, or the arguments provide no model to predict with.
    ValueError
        If the data or the folds are invalid, or a checkpoint belongs to a different run.
    AssessmentInterrupted
        On Ctrl-C.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fsrepro import BestSubsetSelector, assess
    >>> from fsrepro.datasets import load
    >>> heart = load("heart")
    >>> result = assess(BestSubsetSelector(GaussianNB(), max_features=4), heart.X, heart.y)
    >>> low, high = result.interval
    >>> low < result.score < high
    True
    """
    procedure = Procedure.from_arguments(selector, estimator, random_state)
    X = check_table(X)
    target = check_target(procedure.predictor, X, y)
    if target.ndim > 1:
        raise ValueError(f"y must have 1 column; got {target.shape[1]}.")
    y = pd.Series(target, y.index, name=y.name) if isinstance(y, pd.Series) else target
    rows = Rows(X, y, check_groups(groups, X), check_weights(sample_weight, X))
    task = Task.from_estimator(procedure.predictor, target)
    search_scoring = None
    if procedure.estimator is not None:
        search_scoring = getattr(procedure.selector, "scoring", None)
    metric = find_metric(procedure.predictor, search_scoring if scoring is None else scoring)
    positive = _resolve_positive(positive, metric, target, task)
    rows, design, notes = _make_design(procedure, rows, task, cv, random_state)
    if task.has_classes:
        _check_classes(design, "training", "the model")
        if metric.is_known and metric.folds == "mean if whole":
            _check_classes(design, "test", metric.name)
    _check_checkpoints(procedure, rows, design.folds)

    baselines = {
        name: clone_with_seed(model, random_state) for name, model in (yardsticks or {}).items()
    }
    if reserved := {"score", "all_features"} & set(baselines):
        raise ValueError(f"yardsticks must not use the reserved key {reserved.pop()!r}.")
    context = OuterFoldContext(procedure, rows, metric, positive, baselines)
    fold_checkpoint = None
    if checkpoint is not None:
        settings = context.get_settings(design.folds)
        fold_checkpoint = FoldCheckpoint(Path(checkpoint), random_state, settings)

    n_rounds = len(design.folds) / min(effective_n_jobs(n_jobs), len(design.folds))
    with Progress(1 + n_rounds, bool(verbose)).display_status() as progress:
        progress.label = "Selecting on all rows"
        final_selector, support = procedure.select_features(rows)
        if _is_interrupted(final_selector):
            raise AssessmentInterrupted(final_selector)
        progress.add_steps(1)
        try:
            fitted = procedure.fit_selected_features(final_selector, support, rows)
            metric = identify_metric(metric, fitted.model, fitted.take_inputs(X), y)
            if task.has_classes and metric.folds == "mean if whole":
                _check_classes(design, "test", metric.name)
            classes = getattr(fitted.model, "classes_", None)
            context = replace(context, metric=metric)
            outcomes = _run_folds(context, design.folds, n_jobs, progress, fold_checkpoint, classes)
        except KeyboardInterrupt:
            raise AssessmentInterrupted(final_selector) from None

    result = Assessment.from_folds(
        X, final_selector, fitted.model, support, metric, positive, design, outcomes
    )
    # Optimism is defined only if the search and the outer folds use the same model and metric.
    if procedure.estimator is None:
        search_scoring = getattr(final_selector, "search_metric_", None)
    is_comparable = estimator is None and (scoring is None or scoring == search_scoring)
    return replace(result, notes=notes, optimism=result.optimism if is_comparable else UNDEFINED)


def _resolve_positive(positive: Any, metric: Metric, y: np.ndarray, task: Task) -> Any:
    """Return `positive`, or else the positive class of `metric`, or else the inferred one."""
    if not task.has_classes:
        if positive is not None:
            raise ValueError(f"positive={positive!r} requires a classifier.")
        return None
    classes = pd.unique(y).tolist()
    is_binary_metric = metric.share_of == "positives" and len(classes) == 2
    if positive is None and is_binary_metric and metric.positive in classes:
        positive = metric.positive
    return resolve_positive_class(y, positive)


def _make_design(
    procedure: Procedure, rows: Rows, task: Task, cv: Any, seed: int
) -> tuple[Rows, FoldDesign, list[str]]:
    """Make outer folds that leak neither duplicated rows nor temporal neighbours.

    Also return `rows`, regrouped if it contains duplicates, and a note on each adjustment.
    """
    y, splitters = np.asarray(rows.y), get_inner_splitters(procedure.selector)
    ordered_cv = next(filter(preserves_row_order, splitters), None)
    merged_groups = rows.groups if task is Task.OTHER else group_copies(rows.X, y, rows.groups)
    is_automatic = cv is None or is_fold_count(cv)
    groups = merged_groups if is_automatic and ordered_cv is None else rows.groups
    folds = make_outer_folds(cv, procedure.predictor, rows.X, y, groups, seed, ordered_cv)
    codes, notes = encode_groups(merged_groups, len(y)), []
    if is_automatic and ordered_cv is not None:
        notes.append(f"The outer folds keep the rows' order, as {type(ordered_cv).__name__} does.")
    if merged_groups is not rows.groups:
        folds = [(train[~np.isin(codes[train], codes[test])], test) for train, test in folds]
        notes.append("Some rows are copies of others. No model was tested on a row it had seen.")
        if all(map(_supports_groups, splitters)):
            rows = replace(rows, groups=merged_groups)
    return rows, FoldDesign(folds, y, codes, rows.weights), notes


def _supports_groups(cv: Any) -> bool:
    if cv is None or is_fold_count(cv):
        return True
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _check_classes(design: FoldDesign, side: str, required_by: str) -> None:
    """Raise ValueError if the `side` ("training" or "test") of any fold lacks a class."""
    classes = set(design.y.tolist())
    for fold_number, fold in enumerate(design.folds, start=1):
        if absent := classes - set(design.y[fold[side == "test"]].tolist()):
            raise ValueError(
                f"The {side} rows of outer fold {fold_number} have no class {min(absent)!r}, which "
                f"{required_by} requires. With cv=None, every fold contains every class."
            )


def _check_checkpoints(procedure: Procedure, rows: Rows, folds: list[Split]) -> None:
    """Raise an error that names every incompatible checkpoint, before any search runs."""
    if procedure.checkpoint is None:
        return
    conflicts = []
    runs = [(procedure.clone_for_fold(n), train) for n, (train, _) in enumerate(folds, start=1)]
    for run, train in [(procedure, np.arange(len(rows.y))), *runs]:
        if (path := run.checkpoint) is not None and path.exists():
            try:
                run.check_checkpoint(rows.take_rows(train))
            except CheckpointError as error:
                conflicts.append((path.name, error))
    if conflicts:
        other_names = ", ".join(name for name, _ in conflicts[1:])
        suffix = f" Other incompatible checkpoints: {other_names}." if other_names else ""
        first_error = conflicts[0][1]
        raise CheckpointError(f"{first_error}{suffix}", first_error.differing)


@dataclass(frozen=True)
class OuterFoldContext:
    """The inputs that all outer folds share."""

    procedure: Procedure
    rows: Rows
    metric: Metric
    positive: Any
    baselines: dict[str, Any]

    def get_settings(self, folds: list[Split]) -> dict[str, Any]:
        """Return every input that the fold outcomes depend on, to identify their checkpoint."""
        return {
            "data": self.rows,
            "settings": [self.procedure, self.baselines],
            "metric": [self.metric.name, self.positive],
            "outer folds": folds,
        }


def _run_folds(
    context: OuterFoldContext,
    folds: list[Split],
    n_jobs: int | None,
    progress: Progress,
    checkpoint: FoldCheckpoint | None,
    classes: np.ndarray | None,
) -> list[FoldOutcome]:
    """Return the outcome of each fold, running only those that `checkpoint` does not contain."""
    splits = dict(enumerate(folds, start=1))
    outcomes = {}
    if checkpoint is not None:
        checkpoint.verify_folds(lambda n: _run_fold(context, (n, splits[n])))
        outcomes = {n: stored for n in splits if (stored := checkpoint.read_fold(n, classes))}
    steps_per_fold = (progress.total - 1) / len(folds)
    progress.total -= steps_per_fold * len(outcomes)

    def update_label() -> None:
        progress.label = f"Outer fold {min(len(outcomes) + 1, len(folds))} of {len(folds)}"

    def record_outcome(task: tuple[int, Split], outcome: FoldOutcome) -> None:
        outcomes[task[0]] = outcome
        if checkpoint is not None:
            checkpoint.write_fold(task[0], outcome)
        progress.add_steps(steps_per_fold)
        update_label()

    update_label()
    tasks = [(n, split) for n, split in splits.items() if n not in outcomes]
    Workers(context, n_jobs).map_tasks(_run_fold, tasks, on_result=record_outcome)
    return [outcomes[n] for n in splits]


def _run_fold(context: OuterFoldContext, task: tuple[int, Split]) -> FoldOutcome:
    """Select features and fit all models on a fold's training rows, and score its test rows."""
    fold_number, split = task
    procedure, metric = context.procedure.clone_for_fold(fold_number), context.metric
    train, test = map(context.rows.take_rows, split)
    selector, support = procedure.select_features(train)
    if _is_interrupted(selector):
        raise KeyboardInterrupt  # The selector handled the signal, but the other folds must stop.

    record: dict[str, Any] = {"all_features": np.nan}
    predictions, indices = {}, np.arange(len(test.y))
    models = {
        "all_features": procedure.fit_all_features(train),
        "score": procedure.fit_selected_features(selector, support, train),
    }
    for name, model in context.baselines.items():
        model = fit_model(clone(model), train.X, train.y, **train.get_fit_params(model))
        models[name] = FittedModel(model, slice(None))
        record[f"{name} size"] = getattr(model, "n_columns_used_", np.nan)
    for name, fitted in models.items():
        if fitted is None:
            continue
        model, inputs = fitted.model, fitted.take_inputs(test.X)
        predictions[name] = Predictions.from_model(model, inputs)
        if metric.uses_only_predictions:
            model, inputs = predictions[name], indices
        # A pooled metric may be undefined on a small fold, which does not affect its estimate.
        is_pooled = metric.folds == "pool"
        with warnings.catch_warnings(action="ignore" if is_pooled else None):
            record[name] = metric(model, inputs, test.y, **test.score_params)
        if not (is_pooled or np.isfinite(record[name])):
            raise ValueError(
                f"The score on outer fold {fold_number}, which has {len(test.y)} test rows, is "
                f"{record[name]}. Use fewer folds or another metric."
            )
    if context.positive is not None and predictions["score"].classes is not None:
        record |= score_binary_classifier(
            predictions["score"], indices, test.y, context.positive, test.weights
        )
    record["search_score"] = getattr(selector, "search_score_", np.nan)
    record["stop_reason"] = getattr(selector, "stop_reason_", "finished")
    return FoldOutcome(record, support, predictions)


def _is_interrupted(selector: Any) -> bool:
    return getattr(selector, "stop_reason_", None) == "interrupted"
