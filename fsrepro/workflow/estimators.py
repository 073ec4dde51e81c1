"""The additive estimators that a selection assesses. Checkpoints hash their class names."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fsrepro._utils.cutoffs import Threshold, apply_cutoffs, compute_class_cutoffs
from fsrepro.additive.estimators import SubsetClassifier, SubsetModel, SubsetRegressor
from fsrepro.splitters import CoveringKFold

# The widest table for which the all-columns baseline is fitted. Beyond this width, a curve for
# each column would take longer than the rest of the analysis.
MAX_BASELINE_COLUMNS = 200


class _AssessedModel(SubsetModel):
    """Exposes the path's cross-validated score, from which `assess` estimates the optimism."""

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        super().fit(X, y, groups, sample_weight)
        self.search_metric_ = self.model_.family.default_metric
        self.search_score_ = float(self.path_["score"][self.path_["chosen"].astype(bool)].mean())
        return self

    def _uses_default_folds(self) -> bool:
        # A plan's shuffled splitter is for searches. Here it only identifies the run's checkpoint.
        return isinstance(self.cv, CoveringKFold | None)

    def clone_with_all_columns(self, X: Any) -> Any:
        return super().clone_with_all_columns(X) if X.shape[1] <= MAX_BASELINE_COLUMNS else None


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(_AssessedModel, SubsetClassifier):
    """A `SubsetClassifier` that predicts by probability cut-offs learnt from its training rows."""

    threshold: Threshold = "prevalence"

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        self.cutoffs_ = compute_class_cutoffs(y, self.threshold)
        return super().fit(X, y, groups, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[apply_cutoffs(self.predict_proba(X), self.cutoffs_)]


class Regressor(_AssessedModel, SubsetRegressor):
    """A `SubsetRegressor` that exposes its search score."""
