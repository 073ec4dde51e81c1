"""Metric descriptions, and their lookup from a name, a scorer object or an estimator."""

# Lazy, so that `fsrepro validate` can label its measures without importing scikit-learn.
from fsrepro.metrics.metric import Metric
lazy from fsrepro.metrics.catalogue import METRICS, register_metric
lazy from fsrepro.metrics.recognition import find_metric

__all__ = ["METRICS", "Metric", "find_metric", "register_metric"]
