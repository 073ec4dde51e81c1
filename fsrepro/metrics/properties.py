"""The range and aggregation of scikit-learn's metrics, available without importing it."""

from fnmatch import fnmatch
from typing import Any

_UNIT_RANGE = {"low": 0.0, "high": 1.0}
# Metric fields for scikit-learn's scorers, keyed by glob patterns. The first match applies.
_FIELDS_BY_PATTERN: dict[str, dict[str, Any]] = {
    "accuracy top_k_accuracy *_micro *_samples recall_weighted": _UNIT_RANGE
    | {"folds": "mean", "share_of": "rows"},
    "balanced_accuracy recall_macro roc_auc*": _UNIT_RANGE | {"share_of": "classes"},
    "recall": _UNIT_RANGE | {"share_of": "positives"},
    "f1 precision jaccard average_precision": _UNIT_RANGE
    | {"folds": "pool", "share_of": "positives"},
    "*_macro": _UNIT_RANGE | {"folds": "pool", "share_of": "classes"},
    "*_weighted": _UNIT_RANGE | {"folds": "pool", "share_of": "rows"},
    "matthews_corrcoef": {"low": -1.0, "high": 1.0, "folds": "pool"},
    "r2 explained_variance d2_absolute_error_score": {
        "high": 1.0,
        "folds": "pool",
        "against_spread": True,
    },
    "d2_* adjusted_*": {"high": 1.0, "folds": "pool"},
    # scikit-learn infers the labels from the test rows, so these need every class in each fold.
    "neg_log_loss": {"high": 0.0},
    "neg_brier_score": {"low": -2.0, "high": 0.0},
    "neg_mean_*": {"high": 0.0, "folds": "mean"},
    "neg_*": {"high": 0.0, "folds": "pool"},
    "positive_likelihood_ratio mutual_info_score": {"low": 0.0, "folds": "pool"},
    "completeness_score fowlkes_* homogeneity_* normalized_* rand_score v_measure_*": _UNIT_RANGE
    | {"folds": "pool"},
}


def get_metric_fields(name: str) -> dict[str, Any]:
    """Return the ``Metric`` fields of the first pattern that matches ``name``."""
    for patterns, fields in _FIELDS_BY_PATTERN.items():
        if any(fnmatch(name, pattern) for pattern in patterns.split()):
            return fields
    return {}
