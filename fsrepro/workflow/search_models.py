"""The models that a wrapper search can use."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fsrepro._utils.tasks import Task
from fsrepro.assessment.baselines.boosting import build_boosted_trees
from fsrepro.classifiers import CHATClassifier, TableEncoder
from fsrepro.metrics import Metric
from fsrepro.workflow.messages import build_error

N_TREES = 50  # the size of the random forest, which is refitted for each subset; a heuristic
# The approximate time of one fit, relative to a linear model and its preprocessing. It scales down
# the default evaluation budget.
FIT_COSTS = {"forest": 5, "boosting": 5}
# The ridge penalty is n_rows / ROWS_PER_PENALTY, a heuristic. A fixed penalty becomes negligible
# as rows are added, and collinear columns then make the fit unstable.
ROWS_PER_PENALTY = 100
PROBE_ROWS = 20  # rows per class on which a metric is tested for compatibility; a heuristic
UNWEIGHTED_MODELS = ("centroid", "chat", "knn")


@dataclass(frozen=True)
class SearchModel:
    """A named pipeline. `is_balanced` is true if it weights the classes equally."""

    name: str
    pipeline: Pipeline
    is_balanced: bool
    fit_cost: float


def build_search_model(
    name: str | None, y: np.ndarray, task: Task, metric: Metric, seed: int
) -> SearchModel:
    """Build the model called `name`, or the default for this target and metric."""
    n_classes = len(set(y)) if task.has_classes else 0
    needs_probabilities = (
        task.has_classes and _probe_metric(RidgeClassifier(), y, task, metric) is not None
    )
    # Ridge tolerates collinear columns, but can mask a middle class and has no probabilities.
    name = name or ("lda" if n_classes > 2 or needs_probabilities else "ridge")
    # A mean over rows, or a score of probabilities, rewards predicting each class at its
    # prevalence. The other metrics reward recall of rare classes.
    is_balanced = task.has_classes and not (
        metric.folds == "mean" or (needs_probabilities and metric.share_of is None)
    )
    models = (
        _build_classifiers(n_classes, is_balanced, seed) if n_classes else _build_regressors(seed)
    )
    weights = {"class_weight": "balanced"} if is_balanced else {}
    models["boosting"] = build_boosted_trees(task.has_classes, len(y), seed, **weights)
    if name not in models:
        raise build_error("model_requires_classes", model=name, regressors=list(models))
    if name == "ridge":
        models[name].set_params(alpha=max(1.0, len(y) / ROWS_PER_PENALTY))
    pipeline = make_pipeline(TableEncoder(), StandardScaler(), models[name])
    is_balanced = is_balanced and name not in UNWEIGHTED_MODELS
    return SearchModel(name, pipeline, is_balanced, FIT_COSTS.get(name, 1))


def check_metric(name: str, estimator: Any, y: np.ndarray, task: Task, metric: Metric) -> None:
    """Raise DiagnosticError before the search if `metric` cannot score `estimator` on `y`."""
    if (error := _probe_metric(estimator, y, task, metric)) is not None:
        raise build_error("incompatible_metric", metric=metric.name, model=name, cause=str(error))


def _probe_metric(estimator: Any, y: np.ndarray, task: Task, metric: Metric) -> Exception | None:
    """Evaluate `metric` on a few rows, and return the exception that it raises, if any."""
    target = pd.Series(y)
    rows = (target.groupby(y) if task.has_classes else target).head(PROBE_ROWS).index
    sample = pd.DataFrame({"x": np.arange(len(rows), dtype=float)}), y[rows]
    try:
        with warnings.catch_warnings(action="ignore"):
            metric(clone(estimator).fit(*sample), *sample)
    except (ValueError, AttributeError) as error:
        return error
    return None


def _build_regressors(seed: int) -> dict[str, Any]:
    return {
        "ridge": Ridge(),
        "knn": KNeighborsRegressor(),
        "forest": RandomForestRegressor(N_TREES, random_state=seed),
    }


def _build_classifiers(n_classes: int, is_balanced: bool, seed: int) -> dict[str, Any]:
    class_weight = "balanced" if is_balanced else None
    priors = [1 / n_classes] * n_classes if is_balanced else None
    return {
        "ridge": RidgeClassifier(class_weight=class_weight),
        "lda": LinearDiscriminantAnalysis(priors=priors),
        "naive-bayes": GaussianNB(priors=priors),
        "centroid": NearestCentroid(),
        "chat": CHATClassifier(),
        "knn": KNeighborsClassifier(),
        "logistic": LogisticRegression(class_weight=class_weight, max_iter=1000),
        # With min_samples_leaf=1, class weights would not change any tree's vote.
        "forest": RandomForestClassifier(
            N_TREES, min_samples_leaf=5, class_weight=class_weight, random_state=seed
        ),
    }
