"""The validated inputs of a scorer: estimator, data, splits and metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fsrepro._utils.tasks import Task
from fsrepro.metrics import Metric
from fsrepro.scoring.count_metrics import get_count_metric_code
from fsrepro.splitters import Split


class FastPathUnsupportedError(Exception):
    """Raised while a fast path is built if it does not support the estimator, data or metric.

    ``SubsetScorer`` catches it, takes the refit route and stores the message as its ``reason``.
    """


@dataclass
class ScoringProblem:
    """An estimator with its data and fixed splits. ``original_y`` retains a pandas index."""

    estimator: Any
    X: Any
    y: np.ndarray
    original_y: Any
    splits: list[Split]
    metric: Metric
    fit_params: dict[str, Any]
    score_params: dict[str, Any]

    def __post_init__(self) -> None:
        self.task = Task.from_estimator(self.estimator, self.y)
        # Class labels are encoded as indices into `classes`, which is empty for other tasks.
        self.classes, self.encoded_y = np.empty(0), self.y
        if self.task.has_classes:
            self.classes, self.encoded_y = np.unique(self.y, return_inverse=True)
        # The name is empty unless the metric may be computed without calling its scorer.
        is_standard = self.metric.is_standard and not self.score_params
        self.metric_name = self.metric.name if is_standard else ""
        self.count_metric = get_count_metric_code(self.metric_name, self.classes)
