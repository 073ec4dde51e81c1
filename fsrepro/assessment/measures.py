"""Display labels and descriptions of measures. Names and ranges come from `fsrepro.metrics`."""

from typing import NamedTuple

from fsrepro.metrics import Metric
from fsrepro.metrics.properties import get_metric_fields

# Measures that are a registered metric under another name.
METRIC_NAMES = {"auroc": "roc_auc"}
# Only the labels that differ from the capitalised `Metric.label`.
_LABELS = {
    "roc_auc": "AUROC",
    "roc_auc_ovr": "Mean AUROC",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "brier": "Brier score",
    "r2": "R²",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
}
# Format strings, in which `high` is `Metric.high`.
_DESCRIPTIONS = {
    "roc_auc": "The probability that a positive case gets a higher risk than a negative one. "
    "Guessing gives 0.5, and the best is {high:g}.",
    "roc_auc_ovr": "The probability that a member of a class is ranked above a non-member, "
    "averaged over the classes. Guessing gives 0.5, and the best is {high:g}.",
    "balanced_accuracy": "The proportion of each class that is predicted correctly, averaged.",
    "accuracy": "The proportion of all rows that are predicted correctly.",
    "f1": "The harmonic mean of sensitivity and positive predictive value. The best is {high:g}.",
    "sensitivity": "The proportion of positive cases that the model flags.",
    "specificity": "The proportion of negative cases that it does not flag.",
    "ppv": "The proportion of those flagged who are positive.",
    "npv": "The proportion of those not flagged who are negative.",
    "calibration_slope": "1 is ideal. Below 1 the predictions are too extreme, and above 1 too "
    "moderate.",
    "calibration_intercept": "0 is ideal. Above 0 the risks are too low on average, and below 0 "
    "too high.",
    "brier": "The mean squared error of the risks. Lower is better.",
    "r2": "The proportion of the outcome's variance that the model accounts for. Always predicting "
    "the mean gives 0, and the best is {high:g}.",
    "rmse": "The size of an error in the outcome's own units, with large ones counting most.",
    "mae": "The average size of an error, in the same units.",
    "mean_error": "Observed minus predicted. Above 0 the predictions are too low on average.",
}
_DEFAULT_DESCRIPTION = "The scorer {name}. Higher is better."


class Measure(NamedTuple):
    """The display label and the one-line description of a measure."""

    label: str
    description: str


def describe_measure(name: str) -> Measure:
    """Return the label and description of `name`, treating an unlisted one as a scorer name."""
    name = METRIC_NAMES.get(name, name)
    metric = Metric(name, None, **get_metric_fields(name))
    description = _DESCRIPTIONS.get(name, _DEFAULT_DESCRIPTION).format(name=name, high=metric.high)
    return Measure(_LABELS.get(name, metric.label.capitalize()), description)
