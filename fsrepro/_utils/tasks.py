"""The type of prediction task, which determines target validation, splitting and metrics."""

from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets


class Task(Enum):
    """Single-output classification, single-output regression, or any other task."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"
    OTHER = "other"
    """A multi-output target, or a structured one such as a survival time with its event."""

    @classmethod
    def from_estimator(cls, estimator: Any, y: np.ndarray) -> Task:
        """Infer the task from `estimator` and the validated target `y`."""
        if y.ndim > 1 or y.dtype.names:
            return cls.OTHER
        if is_classifier(estimator):
            return cls.CLASSIFICATION
        return cls.REGRESSION if y.dtype.kind in "biuf" else cls.OTHER

    @property
    def has_classes(self) -> bool:
        """Whether folds should be stratified, and a metric may require every class."""
        return self is Task.CLASSIFICATION

    @property
    def default_metric(self) -> str | None:
        """The metric to use when neither the user nor the estimator specifies one."""
        return {Task.CLASSIFICATION: "balanced_accuracy", Task.REGRESSION: "r2"}.get(self)


def check_target(estimator: Any, X: Any, y: Any) -> np.ndarray:
    """Validate `y`, and return it as an array with one non-missing entry for each row of `X`."""
    if y is None:
        raise ValueError("Scoring subsets requires y to be passed, but the target y is None.")
    target = np.asarray(y)
    check_consistent_length(X, target)
    fields = [target[name] for name in target.dtype.names] if target.dtype.names else [target]
    if n_missing := sum(int(pd.isna(field).sum()) for field in fields):
        raise ValueError(f"Input y contains NaN: {n_missing} label(s) are missing.")
    if target.ndim == 2 and target.shape[1] == 1:
        target = target.ravel()
    if target.dtype == object and target.ndim == 1:
        # A numeric or boolean column keeps dtype object after its missing labels are dropped.
        target = pd.Series(target, dtype=object).infer_objects().to_numpy()
    if is_classifier(estimator):
        check_classification_targets(target)
        if len(pd.unique(target.ravel())) < 2:
            raise ValueError(
                f"y must contain at least 2 classes; got only one class, {target.flat[0]!s}."
            )
    return target
