"""The procedure under assessment: select features and fit a model on any subset of the rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline

from fsrepro._utils.validation import take_columns, take_rows
from fsrepro.assessment.usage import find_used_columns
from fsrepro.scoring import restrict
from fsrepro.selectors.base import SubsetSelector
from fsrepro.selectors.job import prepare_job
from fsrepro.splitters.routing import (
    clone_with_seed,
    fit_model,
    get_inner_splitters,
    get_weight_keyword,
    uses_groups,
)


@dataclass(frozen=True)
class Rows:
    """A feature matrix with its target, groups and sample weights."""

    X: Any
    y: Any
    groups: np.ndarray | None
    weights: np.ndarray | None

    def take_rows(self, indices: np.ndarray) -> Rows:
        """Return the rows at `indices`."""
        fields = vars(self).values()
        return Rows(*(None if field is None else take_rows(field, indices) for field in fields))

    @property
    def score_params(self) -> dict[str, Any]:
        """The keyword arguments that pass the sample weights to a metric."""
        return {} if self.weights is None else {"sample_weight": self.weights}

    def get_fit_params(self, estimator: Any) -> dict[str, Any]:
        """Return the ``fit`` keyword arguments that pass the weights and groups to `estimator`."""
        params = {} if self.weights is None else {get_weight_keyword(estimator): self.weights}
        if self.groups is not None and uses_groups(estimator):
            params["groups"] = self.groups
        return params


@dataclass(frozen=True)
class FittedModel:
    """A fitted model, and the index of its input columns."""

    model: Any
    columns: Any

    def take_inputs(self, X: Any) -> Any:
        """Return the columns of `X` that the model was fitted on."""
        return take_columns(X, self.columns)


@dataclass(frozen=True)
class Procedure:
    """A selector and the estimator to fit to its columns, or None if the selector predicts."""

    selector: Any
    estimator: Any | None

    @classmethod
    def from_arguments(cls, selector: Any, estimator: Any, seed: int) -> Procedure:
        """Validate, clone and seed the `selector` and `estimator` arguments of `assess`."""
        if not (hasattr(selector, "fit") and hasattr(selector, "get_params")):
            raise TypeError(
                "selector must be a feature selector, such as BestSubsetSelector(estimator), or an "
                f"estimator with embedded selection; got {type(selector).__name__}."
            )
        if any(isinstance(cv, Iterable | PredefinedSplit) for cv in get_inner_splitters(selector)):
            raise ValueError(
                "selector.cv contains row indices of the full table, which are invalid within an "
                "outer fold. Set it to an integer or a splitter."
            )
        if not hasattr(selector, "get_support") and estimator is not None:
            raise TypeError(
                f"estimator requires a selector with get_support; got {type(selector).__name__}."
            )
        if estimator is None and hasattr(selector, "get_support"):
            estimator = getattr(selector, "estimator", None)
        if estimator is None and not hasattr(selector, "predict"):
            raise TypeError(
                f"{type(selector).__name__} has no predict method or estimator. Pass one, as in "
                "assess(selector, X, y, estimator=LogisticRegression())."
            )
        if not isinstance(selector, SubsetSelector):
            selector = clone_with_seed(selector, seed)
        else:
            selector = clone(selector)  # It seeds its own components.
            if selector.random_state is None:
                selector.set_params(random_state=seed)
            if selector.checkpoint is not None:
                # A reused worker process may have a different working directory.
                selector.set_params(checkpoint=Path(selector.checkpoint).absolute())
        return cls(selector, None if estimator is None else clone_with_seed(estimator, seed))

    @property
    def predictor(self) -> Any:
        """The unfitted estimator that makes the predictions."""
        return self.selector if self.estimator is None else self.estimator

    @property
    def is_search(self) -> bool:
        """Whether the selector is one of fsrepro's searches."""
        return isinstance(self.selector, SubsetSelector)

    @property
    def checkpoint(self) -> Path | None:
        """The file in which the search saves its progress."""
        return self.selector.checkpoint if self.is_search else None

    def clone_for_fold(self, fold_number: int) -> Procedure:
        """Return a copy with ``verbose=0`` and a separate checkpoint path for this fold."""
        selector = clone(self.selector)
        if selector.get_params(deep=False).get("verbose"):
            selector.set_params(verbose=0)
        if (path := self.checkpoint) is not None:
            selector.set_params(checkpoint=path.with_stem(f"{path.stem}.fold{fold_number}"))
        return replace(self, selector=selector)

    def check_checkpoint(self, rows: Rows) -> None:
        """Raise the CheckpointError that `select_features` would raise, without searching."""
        prepare_job(self.selector, rows.X, rows.y, **self._get_search_params(rows))

    def select_features(self, rows: Rows) -> tuple[Any, np.ndarray]:
        """Return a clone of the selector fitted on `rows`, and its support mask."""
        selector = clone(self.selector)
        if self.is_search:
            selector.fit(rows.X, rows.y, **self._get_search_params(rows))
        else:
            # A filter such as SelectKBest accepts no weights, so they apply only to the model.
            is_filter = self.estimator is not None and not hasattr(selector, "estimator")
            fit_rows = replace(rows, weights=None) if is_filter else rows
            fit_model(selector, rows.X, rows.y, **fit_rows.get_fit_params(selector))
        if self.estimator is None:
            return selector, find_used_columns(selector, rows.X)
        return selector, np.asarray(selector.get_support())

    def fit_selected_features(self, selector: Any, support: np.ndarray, rows: Rows) -> FittedModel:
        """Fit the estimator to the columns in `support`, or wrap `selector` if it predicts."""
        if self.estimator is None:
            return FittedModel(selector, slice(None))
        return _fit_columns(self.estimator, support, rows)

    def fit_all_features(self, rows: Rows) -> FittedModel | None:
        """Fit the same model to all columns, or return None if selection cannot be disabled."""
        estimator = self.estimator
        if estimator is None and hasattr(self.selector, "clone_with_all_columns"):
            estimator = self.selector.clone_with_all_columns(rows.X)
        elif isinstance(self.selector, Pipeline):
            steps = self.selector.steps[:-1]
            params = {name: "passthrough" for name, step in steps if hasattr(step, "get_support")}
            if params:
                estimator = clone(self.selector).set_params(**params)
        if estimator is None:
            return None
        return _fit_columns(estimator, np.ones(rows.X.shape[1], bool), rows)

    def _get_search_params(self, rows: Rows) -> dict[str, Any]:
        params = replace(rows, groups=None).get_fit_params(self.selector.estimator)
        if rows.weights is not None:
            params["score_params"] = rows.score_params
        return params | {"groups": rows.groups}


def _fit_columns(estimator: Any, columns: np.ndarray, rows: Rows) -> FittedModel:
    """Fit `estimator` to the mask `columns`, or a dummy model if the mask is empty."""
    if not columns.any():
        estimator = DummyClassifier() if is_classifier(estimator) else DummyRegressor()
    model, params = restrict(estimator, rows.X, columns, rows.get_fit_params(estimator))
    fit_model(model, take_columns(rows.X, columns), rows.y, **params)
    return FittedModel(model, columns)
