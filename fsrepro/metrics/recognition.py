"""Resolve a name, a scorer object or an estimator's ``score`` method to a ``Metric``."""

import inspect
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline

from fsrepro.metrics.catalogue import METRICS
from fsrepro.metrics.metric import Metric

ESTIMATOR_SCORE_NAME = "the estimator's own score"
_SCORE_METHODS = {
    ClassifierMixin.score: "accuracy",
    DummyClassifier.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RadiusNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "r2",
    DummyRegressor.score: "r2",
}


def find_metric(estimator: Any, scoring: Any) -> Metric:
    """Resolve ``scoring`` to a ``Metric``.

    Parameters
    ----------
    estimator : scikit-learn estimator
    scoring : str, callable, Metric or None
        None selects the metric of the estimator's ``score`` method.

    Returns
    -------
    Metric
        An unrecognised callable gets the conservative default fields.

    Raises
    ------
    ValueError
        If ``scoring`` is a collection of metrics, an unknown name or not a scorer.
    TypeError
        If ``scoring`` is None and ``estimator`` has no ``score`` method.
    """
    if isinstance(scoring, Metric):
        return scoring
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError(f"scoring must be one metric to rank subsets by; got {scoring!r}.")
    if isinstance(scoring, str) and scoring in METRICS:
        return METRICS[scoring]
    scorer = check_scoring(estimator, scoring)  # raises a descriptive error for an invalid value
    if scoring is None:
        metric = _find_default_metric(estimator)
        return replace(metric, scorer=None) if metric.is_standard else metric
    return _identify_scorer(scorer)


def _find_default_metric(model: Any) -> Metric:
    """Return the metric that ``model.score`` computes, unwrapping meta-estimators."""
    method = getattr(type(model), "score", None)
    if method in _SCORE_METHODS:
        return METRICS[_SCORE_METHODS[method]]
    if _inherits_score(model, Pipeline):
        return _find_default_metric(model.steps[-1][1])
    if _inherits_score(model, RFE):
        return _find_default_metric(model.estimator)
    if _inherits_score(model, GridSearchCV):
        scoring = model.scoring
        if isinstance(scoring, list | tuple | set | dict):
            scoring = scoring[model.refit] if isinstance(scoring, dict) else model.refit
        if not isinstance(model.refit, str) or isinstance(scoring, str):
            return find_metric(model.estimator, scoring)
    return Metric(ESTIMATOR_SCORE_NAME, None)


def _inherits_score(model: Any, base_class: type) -> bool:
    """Return whether ``model`` inherits ``base_class.score`` without overriding it."""
    method = inspect.getattr_static(type(model), "score", None)
    return method is inspect.getattr_static(base_class, "score")


class _ScorerSpec(NamedTuple):
    """The arguments of ``make_scorer``, including the defaults of the score function."""

    function: Any
    sign: int
    options: dict[str, str]


def _inspect_scorer(scorer: Any) -> _ScorerSpec | None:
    """Return the ``make_scorer`` arguments of ``scorer``, or None if they are unavailable."""
    # scikit-learn has no public API for this. If its private attributes change, scorers are
    # treated as user-defined callables.
    if type(scorer) is not type(METRICS["accuracy"].scorer):
        return None
    try:
        function, sign, options = scorer._score_func, scorer._sign, dict(scorer._kwargs)
        responses = scorer._response_method
        parameters = inspect.signature(function).parameters
    except AttributeError, ValueError:
        return None
    options = {k: p.default for k, p in parameters.items() if p.default is not p.empty} | options
    if options.get("average", "binary") != "binary":
        options.pop("pos_label", None)  # ignored by the score function
    options["response"] = responses if isinstance(responses, str) else " or ".join(responses)
    return _ScorerSpec(function, sign, {name: repr(value) for name, value in options.items()})


def _identify_scorer(scorer: Any) -> Metric:
    """Derive a ``Metric`` for ``scorer`` from the closest registered one with the same function."""
    if (spec := _inspect_scorer(scorer)) is None:
        name = getattr(scorer, "__name__", "")
        return Metric(name if name.isidentifier() else "score", scorer)
    candidates = [
        (metric, {k: v for k, v in spec.options.items() if registered.options.get(k) != v})
        for metric in METRICS.values()
        if getattr(metric.scorer, "_score_func", None) is spec.function
        and (registered := _inspect_scorer(metric.scorer))
        and registered.sign == spec.sign
    ]
    if not candidates:
        name = _identify_scorer(spec.function).name
        return Metric(f"neg_{name}" if spec.sign < 0 else name, scorer)
    closest, overrides = min(candidates, key=lambda pair: ("average" in pair[1], len(pair[1])))
    if not overrides:
        return replace(closest, scorer=scorer)
    name = f"{closest.name}({', '.join(f'{k}={v}' for k, v in overrides.items())})"
    if overrides.keys() & {"normalize", "adjusted"}:  # these options change the range
        return Metric(name, scorer)
    positive = scorer._kwargs.get("pos_label", closest.positive)
    return replace(closest, name=name, scorer=scorer, positive=positive, is_standard=False)
