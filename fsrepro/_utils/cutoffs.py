"""Convert calibrated probabilities to predicted classes.

The most probable class is a poor prediction when one class is rare: a risk of ten times a 2%
prevalence is still below 50%. So each probability is divided by a cut-off for its class.
"""

from typing import Any, Literal

import numpy as np

Threshold = float | Literal["prevalence", "likeliest"]


def compute_class_cutoffs(y: Any, threshold: Threshold) -> np.ndarray:
    """Return each sorted class's cut-off. A float ``threshold`` is that of the second of two.

    Cut-offs at the prevalence maximise balanced accuracy, and equal cut-offs maximise accuracy.
    """
    counts = np.unique(y, return_counts=True)[1]
    if threshold == "prevalence":
        return counts / counts.sum()
    if threshold == "likeliest":
        return np.full(len(counts), 1 / len(counts))
    return np.array([1 - threshold, threshold])


def apply_cutoffs(probabilities: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Return, for each row, the class index with the largest ratio of probability to cut-off."""
    return (probabilities / cutoffs).argmax(axis=1)
