"""Route seeds, groups and sample weights to the components of a composite estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fsrepro.splitters.policy import list_splits

# The number of folds that cv=None means to most scikit-learn estimators.
SKLEARN_DEFAULT_FOLDS = 5


def clone_with_seed(estimator: Any, seed: int) -> Any:
    """Clone `estimator`, and set every nested ``random_state`` that is None to `seed`."""
    model = clone(estimator)
    for component in _iter_components(model):
        if not hasattr(component, "get_params"):
            is_unseeded = getattr(component, "random_state", 0) is None
            if is_unseeded and getattr(component, "shuffle", True):
                component.random_state = seed
        elif component.get_params(deep=False).get("random_state", 0) is None:
            component.set_params(random_state=seed)
    return model


def get_inner_splitters(estimator: Any) -> list[Any]:
    """Return the ``cv`` of each component that cross-validates, outermost first."""
    return [component.cv for component in _iter_components(estimator) if _has_cv(component)]


def fit_model(model: Any, X: Any, y: Any, **params: Any) -> Any:
    """Fit `model`, making its internal cross-validation respect ``params["groups"]``."""
    if "groups" in params and not _accepts_groups(model):
        groups = params.pop("groups")
        # Every estimator with a cv accepts a list of folds, but few accept groups without routing.
        for component in _iter_components(model, stop_at_cv=True):
            if _has_cv(component) and not isinstance(cv := component.cv, list | tuple):
                if cv is None:
                    cv = min(SKLEARN_DEFAULT_FOLDS, len(set(np.asarray(groups).tolist())))
                seed = getattr(component, "random_state", None)
                seed = int(seed) if isinstance(seed, int | np.integer) else 0
                component.cv = list_splits(cv, model, X, np.asarray(y), groups, seed)
    return model.fit(X, y, **params)


def uses_groups(estimator: Any) -> bool:
    """Return whether `fit_model` would use ``groups`` when fitting `estimator`."""
    return bool(get_inner_splitters(estimator)) or _accepts_groups(estimator)


def get_weight_keyword(estimator: Any) -> str:
    """Return the ``fit`` keyword that routes sample weights to the final estimator."""
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, final_estimator = estimator.steps[-1]
        return f"{name}__{get_weight_keyword(final_estimator)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if (inner_estimator := getattr(estimator, "estimator", None)) is not None:
        return get_weight_keyword(inner_estimator)
    raise ValueError(f"{type(estimator).__name__}.fit does not accept sample_weight.")


def _accepts_groups(estimator: Any) -> bool:
    if get_config()["enable_metadata_routing"]:
        return bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    return has_fit_parameter(estimator, "groups")


def _has_cv(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "cv") and not isinstance(value.cv, str)


def _iter_components(value: Any, stop_at_cv: bool = False) -> Iterator[Any]:
    """Yield an estimator, and the estimators and splitters in its parameters and their grids."""
    if isinstance(value, type | FrozenEstimator):
        return
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _iter_components(item, stop_at_cv)
    elif hasattr(value, "get_n_splits"):
        yield value
    elif hasattr(value, "get_params"):
        yield value
        if not (stop_at_cv and _has_cv(value)):
            yield from _iter_components(value.get_params(deep=False), stop_at_cv)
