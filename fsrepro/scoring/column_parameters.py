"""Remap estimator parameters and fit parameters that refer to columns onto a column subset."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline

from fsrepro._utils.validation import get_column_labels, take_columns, take_rows


def restrict(
    estimator: Any, X: Any, columns: Any, fit_params: dict[str, Any] | None = None
) -> tuple[Any, dict[str, Any]]:
    """Clone an estimator for ``X[:, columns]``, remapping the parameters that refer to columns.

    Examples of such parameters are ``categorical_features``, ``monotonic_cst``, ``eval_set`` and
    the columns of a ``ColumnTransformer``.

    Parameters
    ----------
    estimator : scikit-learn estimator or Pipeline
        Configured for all columns of ``X``.
    X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
    columns : array-like
        A boolean mask or sorted column indices.
    fit_params : dict, default=None
        Keyword arguments of ``fit``, for all columns of ``X``.

    Returns
    -------
    model : estimator
        An unfitted clone, configured for the subset.
    fit_params : dict
        The remapped keyword arguments of ``fit``.

    Raises
    ------
    ValueError
        If a parameter cannot be remapped. The message names the parameter.
    """
    model, mask = clone(estimator), np.zeros(X.shape[1], bool)
    mask[columns] = True
    return model, _Remapper(get_column_labels(X), mask).remap_model(model, fit_params or {})


def has_column_parameters(estimator: Any, X: Any, fit_params: dict[str, Any]) -> bool:
    """Return whether ``restrict`` would remap any parameter. Raise the errors that it would."""
    remapper = _Remapper(get_column_labels(X), np.ones(X.shape[1], bool))
    remapper.remap_model(clone(estimator), fit_params)
    return bool(remapper.remapped_names)


def slice_row_parameters(params: dict[str, Any], rows: np.ndarray, n_rows: int) -> dict[str, Any]:
    """Return ``params`` with each per-row value, of length ``n_rows``, indexed by ``rows``."""
    sliced = dict(params)
    for name, value in params.items():
        base_name = name.rpartition("__")[2]
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        if shape[:1] == (n_rows,) and not (base_name in _HANDLERS or base_name.endswith("_val")):
            sliced[name] = take_rows(value if hasattr(value, "shape") else np.array(value), rows)
    return sliced


class _Remapper:
    """A visitor that remaps parameters from the input columns ``labels`` to the subset ``mask``."""

    def __init__(self, labels: list[Any], mask: np.ndarray) -> None:
        self.labels, self.mask, self.new_indices = labels, mask, np.cumsum(mask) - 1
        self.remapped_names: list[str] = []
        self.opaque_step: str | None = None
        """The name of an upstream step whose output columns cannot be traced to its input."""

    def remap_model(self, model: Any, fit_params: dict[str, Any]) -> dict[str, Any]:
        """Remap the parameters of ``model`` in place, and return the remapped ``fit_params``."""
        self.opaque_step = self._visit_node(model)
        return {name: self._remap_value(name, value, model) for name, value in fit_params.items()}

    def _visit_node(self, node: Any) -> str | None:
        """Remap ``node`` recursively. For a pipeline, return the opaque step before its last."""
        if isinstance(node, list | tuple):
            for item in node:
                self._visit_node(item)
        elif isinstance(node, Pipeline):
            return self._visit_steps([step for _, step in node.steps])
        elif isinstance(node, ColumnTransformer):
            self._visit_branches(node)
        elif hasattr(node, "get_params") and not isinstance(node, type | FrozenEstimator):
            for name, value in node.get_params(deep=False).items():
                if (remapped := self._remap_value(name, value, node)) is not value:
                    node.set_params(**{name: remapped})
                elif name == "final_estimator" and getattr(node, "passthrough", False):
                    self._visit_branch(value, np.arange(0), type(node).__name__)
                elif name not in _ESTIMATORS_WITHOUT_X:
                    self._visit_node(value)
        return None

    def _visit_steps(self, steps: list[Any]) -> str | None:
        """Remap a pipeline's ``steps``, and return the opaque step upstream of the last one."""
        saved = opaque = self.opaque_step
        for step in steps:
            self.opaque_step = opaque
            upstream = self._visit_node(step) or opaque
            if isinstance(getattr(step, "n_components", None), int):
                upstream = None
                break  # later steps receive the same number of components for any subset
            opaque = upstream or (None if _preserves_columns(step) else type(step).__name__)
        self.opaque_step = saved
        return upstream

    def _visit_branches(self, transformer: ColumnTransformer) -> None:
        """Remap the column specification and the estimator of each branch of ``transformer``."""
        branches, is_remainder, opaque_step = [], np.ones(len(self.mask), bool), None
        for name, step, columns in transformer.transformers:
            if callable(columns):
                opaque_step = "ColumnTransformer"  # the callable is re-evaluated on each subset
                self._visit_branch(step, np.arange(0), opaque_step)
            else:
                self._record_parameter("transformers", transformer)
                self._visit_branch(step, indices := self._resolve_indices(columns))
                is_remainder[indices], remapped = False, self.remap_columns(columns)
                columns = remapped[0] if remapped and np.isscalar(columns) else remapped
            branches.append((name, step, columns))
        transformer.transformers = branches
        self._visit_branch(transformer.remainder, np.flatnonzero(is_remainder), opaque_step)

    def _visit_branch(self, node: Any, indices: np.ndarray, opaque_step: str | None = None) -> None:
        """Remap ``node``, which receives only the columns at ``indices``."""
        child = _Remapper([self.labels[i] for i in indices], self.mask[indices])
        child.remapped_names = self.remapped_names
        child.opaque_step = self.opaque_step or opaque_step
        child._visit_node(node)

    def _remap_value(self, name: str, value: Any, owner: Any) -> Any:
        """Remap parameter ``name``; return ``value`` itself if it refers to no column."""
        base_name = name.rpartition("__")[2]
        if base_name == "alpha" and type(owner).__name__.endswith("NB"):
            base_name = "feature_weights"
        handler = _HANDLERS.get(base_name)
        if isinstance(value, partial):
            handler = _Remapper.remap_keywords
            if all(self._remap_value(k, v, owner) is v for k, v in value.keywords.items()):
                return value
        elif isinstance(value, str):
            # Options such as "auto" refer to no column, but boosting libraries also accept lists
            # serialised as strings.
            if not (handler and any(char in value for char in "([,:") or value == "precomputed"):
                return value
            handler = _Remapper.reject_value
        elif handler is None or not (hasattr(value, "__len__") or isinstance(value, slice)):
            return value
        if handler not in (_Remapper.remap_keywords, _Remapper.check_grid):
            self._record_parameter(name, owner)
        try:
            return handler(self, value)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"{type(owner).__name__}'s {name} cannot be remapped to a column subset: {error}"
            ) from None

    def _record_parameter(self, name: str, owner: Any) -> None:
        """Record that ``name`` refers to columns; raise ValueError after an opaque step."""
        self.remapped_names.append(name)
        if self.opaque_step:
            raise ValueError(
                f"{type(owner).__name__}'s {name} refers to the output columns of "
                f"{self.opaque_step}, which depend on the subset. Move it before that step, "
                "or select the columns by dtype."
            )

    def _resolve_indices(self, columns: Any) -> np.ndarray:
        """Convert column names, indices, a slice or a mask to non-negative indices."""
        indices = np.arange(len(self.labels))
        if isinstance(columns, slice):
            if isinstance(columns.start, str) or isinstance(columns.stop, str):
                columns = pd.Index(self.labels).slice_indexer(columns.start, columns.stop)
            return indices[columns]
        items: list[Any] = [columns] if np.isscalar(columns) else list(columns)
        if items and isinstance(items[0], bool | np.bool_):
            return indices[items]
        return indices[[self.labels.index(c) if isinstance(c, str) else c for c in items]]

    def remap_columns(self, columns: Any) -> Any:
        """Remap a column specification: names, indices, a slice or a mask."""
        items = [columns] if np.isscalar(columns) or isinstance(columns, slice) else list(columns)
        indices = [i for i in self._resolve_indices(columns) if self.mask[i]]
        by_name = bool(items) and isinstance(items[0], str)
        remapped = [self.labels[i] if by_name else int(self.new_indices[i]) for i in indices]
        # A CatBoost estimator can be cloned if this parameter is a tuple, but not if it is a list.
        return tuple(remapped) if isinstance(columns, tuple) else remapped

    def remap_column_sets(self, column_sets: Any) -> list[Any]:
        """Remap several column specifications, and drop those that become empty."""
        return [remapped for columns in column_sets if (remapped := self.remap_columns(columns))]

    def remap_column_values(self, values: Any) -> Any:
        """Remap a sequence with one value per column, or a dict keyed by column."""
        if isinstance(values, dict):
            return {key: v for name, v in values.items() for key in self.remap_columns(name)}
        is_list = isinstance(values, list | tuple)
        if (length := len(values) if is_list else np.shape(values)[-1]) != len(self.mask):
            if length == 1:
                return values
            raise ValueError(f"expected {len(self.mask)} values, one per column; got {length}.")
        if is_list:
            return type(values)(compress(values, self.mask))
        return np.asarray(values)[..., self.mask]

    def remap_datasets(self, value: Any) -> Any:
        """Select the subset's columns in a validation matrix, an (X, y) pair or a list of them."""
        if isinstance(value, list):
            return [self.remap_datasets(pair) for pair in value]
        if isinstance(value, tuple):
            return (self.remap_datasets(value[0]), *value[1:])
        if np.shape(value)[1:] != self.mask.shape:
            raise ValueError(f"expected shape (n, {len(self.mask)}); got {np.shape(value)}.")
        return take_columns(value.tocsr() if sparse.issparse(value) else value, self.mask)

    def remap_keywords(self, value: Any) -> Any:
        """Remap the entries of a keyword dict, or the keywords of a ``functools.partial``."""
        if isinstance(value, partial):
            return partial(value.func, *value.args, **self.remap_keywords(value.keywords))
        return {name: self._remap_value(name, item, value) for name, item in value.items()}

    def check_grid(self, grid: Any) -> Any:
        """Return ``grid`` unchanged, or raise ValueError if a candidate refers to columns.

        A candidate may be set anywhere in the estimator, so its input columns are unknown.
        """
        for options in [grid] if isinstance(grid, dict) else grid:
            for name, candidates in options.items():
                remapper = _Remapper(self.labels, self.mask)
                for candidate in candidates if isinstance(candidates, list | tuple) else ():
                    remapper._visit_node(remapper._remap_value(name, deepcopy(candidate), None))
                if remapper.remapped_names:
                    raise ValueError(f"the candidates for {name} refer to columns.")
        return grid

    def reject_value(self, value: Any) -> None:
        """Raise ValueError for a value that is valid only for the full set of columns."""
        raise ValueError("its value is valid only for all columns. Omit it, or pass it as a list.")


def _preserves_columns(step: Any) -> bool:
    """Return whether each input column of ``step`` keeps its index in the output."""
    if isinstance(step, Pipeline):
        return all(_preserves_columns(inner_step) for _, inner_step in step.steps)
    # An imputer appends its indicators after the other columns, and a sampler changes only rows.
    return (
        step is None
        or isinstance(step, str | OneToOneFeatureMixin | SimpleImputer | KNNImputer)
        or hasattr(step, "fit_resample")
    )


# The parameter names of scikit-learn, imbalanced-learn, XGBoost, LightGBM and CatBoost.
_PARAMETER_NAMES: dict[Callable[..., Any], str] = {
    _Remapper.remap_columns: """categorical_features categorical_feature categorical_column
        cat_feature cat_features text_features embedding_features ignored_features
        discrete_features cols variables""",
    _Remapper.remap_column_sets: "interaction_cst interaction_constraints",
    _Remapper.remap_column_values: """monotonic_cst monotone_constraints feature_types
        feature_weights feature_name feature_contri max_bin_by_feature first_feature_use_penalties
        per_object_feature_penalties penalty_factor categories min_categories n_bins knots
        min_value max_value length_scale coef_init w""",
    _Remapper.remap_datasets: "eval_set eval_X X_val validation_data",
    _Remapper.remap_keywords: "metric_params",
    _Remapper.check_grid: "param_grid param_distributions",
    _Remapper.reject_value: "V VI Xy precompute means_init precisions_init dictionary dict_init",
}
_HANDLERS = {name: method for method, names in _PARAMETER_NAMES.items() for name in names.split()}
# The estimators in these parameters receive predictions or the target, not the columns of X.
_ESTIMATORS_WITHOUT_X = "final_estimator", "transformer"
