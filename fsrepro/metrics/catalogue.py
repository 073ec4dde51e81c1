"""The registry of metrics that ``scoring`` accepts by name."""

from dataclasses import replace

from sklearn.metrics import get_scorer, get_scorer_names

from fsrepro.metrics.metric import Metric
from fsrepro.metrics.properties import get_metric_fields

METRICS: dict[str, Metric] = {}


def register_metric(metric: Metric) -> None:
    """Register a metric, so that any ``scoring`` parameter accepts its name.

    Parameters
    ----------
    metric : Metric

    Raises
    ------
    ValueError
        If ``metric.name`` is already registered.
    """
    if metric.name in METRICS:
        raise ValueError(f"A metric named {metric.name!r} is already registered.")
    METRICS[metric.name] = replace(metric, is_standard=True)


for _name in get_scorer_names():
    register_metric(Metric(_name, get_scorer(_name), **get_metric_fields(_name)))
