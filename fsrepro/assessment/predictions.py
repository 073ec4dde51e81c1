"""A model's recorded outputs on held-out rows, from which any metric can be computed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

PREDICTION_METHODS = ("predict", "predict_proba", "decision_function")


def _make_output_check(method: str) -> Callable[[Predictions], bool]:
    return lambda self: method in self.outputs


class Predictions(BaseEstimator):
    """A substitute for a fitted model in a scorer call. Its ``X`` indexes the recorded rows."""

    def __init__(self, outputs: dict[str, np.ndarray], classes: np.ndarray | None) -> None:
        self.outputs, self.classes = outputs, classes

    @classmethod
    def from_model(cls, model: Any, X: Any) -> Predictions:
        """Record the output of each prediction method of the fitted `model` on `X`."""
        outputs = {
            method: np.asarray(getattr(model, method)(X))
            for method in PREDICTION_METHODS
            if hasattr(model, method)
        }
        if "predict" in outputs and outputs["predict"].shape[1:] == (1,):
            outputs["predict"] = outputs["predict"].ravel()
        return cls(outputs, getattr(model, "classes_", None) if is_classifier(model) else None)

    @classmethod
    def from_folds(cls, folds: list[Predictions]) -> Predictions:
        """Concatenate the outputs that all `folds` have recorded."""
        outputs = {
            method: np.concatenate([fold.outputs[method] for fold in folds])
            for method in PREDICTION_METHODS
            if all(method in fold.outputs for fold in folds)
        }
        return cls(outputs, folds[0].classes)

    @property
    def classes_(self) -> np.ndarray | None:
        """The class labels, in the column order of `predict_proba`."""
        return self.classes

    @available_if(_make_output_check("predict"))
    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Return the recorded predictions."""
        return self.outputs["predict"][rows]

    @available_if(_make_output_check("predict_proba"))
    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        """Return the recorded probabilities."""
        return self.outputs["predict_proba"][rows]

    @available_if(_make_output_check("decision_function"))
    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        """Return the recorded decision values."""
        return self.outputs["decision_function"][rows]

    def to_frame(self, positive: Any) -> pd.DataFrame:
        """Return the outputs as columns. For a binary target, they refer to class `positive`."""
        columns = {"prediction": self.outputs["predict"]} if "predict" in self.outputs else {}
        classes = [] if self.classes is None else list(self.classes)
        probabilities = self.outputs.get("predict_proba")
        margins = self.outputs.get("decision_function")
        if positive in classes and probabilities is not None:
            columns["probability"] = probabilities[:, classes.index(positive)]
        elif positive in classes and margins is not None:
            columns["decision"] = margins if classes.index(positive) else -margins
        elif probabilities is not None:
            columns |= {
                f"probability_{label}": probabilities[:, k] for k, label in enumerate(classes)
            }
        return pd.DataFrame(columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags
