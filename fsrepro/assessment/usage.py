"""Find the input columns that a fitted model uses, tracing them through any pipeline."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import Pipeline


def find_used_columns(model: Any, X: Any) -> np.ndarray:
    """Return the mask of the columns of `X`, the training data, that `model` uses."""
    if hasattr(model, "best_estimator_"):
        return find_used_columns(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        *steps, last = (step for _, step in model.steps if step not in (None, "passthrough"))
        inputs = [X]
        for step in steps:
            inputs.append(step.transform(inputs[-1]))
        used = find_used_columns(last, inputs.pop())
        for step, table in zip(reversed(steps), reversed(inputs), strict=True):
            used = _find_source_columns(step, table, used)
        return used
    if hasattr(model, "get_support"):
        return np.asarray(model.get_support())
    for name in ("coef_", "feature_importances_"):
        if (weights := getattr(model, name, None)) is not None:
            return (np.atleast_2d(_to_dense(weights)) != 0).any(axis=0)
    return np.ones(X.shape[1], bool)


def _find_source_columns(step: Any, X: Any, used: np.ndarray) -> np.ndarray:
    """Return the mask of the inputs of transformer `step` that affect its `used` outputs."""
    if isinstance(step, OneToOneFeatureMixin):
        return used
    if hasattr(step, "get_support"):
        return np.isin(np.arange(X.shape[1]), np.flatnonzero(step.get_support())[used])
    if hasattr(step, "source_columns_"):
        return np.isin(np.arange(X.shape[1]), step.source_columns_[used])
    # For any other step, test whether permuting an input column changes a used output.
    expected = pd.DataFrame(_to_dense(step.transform(X))[:, used])
    outputs = (step.transform(_roll_column(X, column)) for column in range(X.shape[1]))
    return np.array([not expected.equals(pd.DataFrame(_to_dense(out)[:, used])) for out in outputs])


def _roll_column(X: Any, column: int) -> Any:
    """Return a copy of `X` with the values of `column` rotated by one row."""
    rows = np.roll(np.arange(X.shape[0]), 1)
    if isinstance(X, pd.DataFrame):
        table = X.copy()
        table.isetitem(column, X.iloc[:, column].array[rows])
        return table
    table = X.tolil() if sparse.issparse(X) else X.copy()
    table[:, [column]] = table[:, [column]][rows]
    return table


def _to_dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)
