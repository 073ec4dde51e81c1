"""Infer the task for a target of a few distinct integers, where its values settle it."""

import numpy as np
import pandas as pd

from fsrepro.tables.column_name_patterns import separate_words

# With fewer values, class frequencies too often rise and fall in order by chance. A heuristic.
MIN_QUANTITY_VALUES = 6
MAX_TAIL_FREQUENCY_RATIO = 0.25  # of a count's largest value to its mode; a heuristic


def infer_integer_task(y: pd.Series) -> str | None:
    """Return "classification", "regression", or None if the integers in `y` may be either."""
    values, counts = np.unique(y.to_numpy(), return_counts=True)
    is_consecutive, first = np.ptp(values) + 1 == len(values), values[0]
    if len(values) >= MIN_QUANTITY_VALUES:
        # Class codes start at 0 or 1, or at 11, 100, 101 and the like.
        if is_consecutive and first > 1 and first % 10 > 1:
            return "regression"
        if first == 0 and _has_decaying_tail(counts):
            return "regression"
    # scikit-learn and OpenML export class codes under this name.
    is_encoded = is_consecutive and first in (0, 1) and separate_words(y.name) == "target"
    return "classification" if is_encoded else None


def _has_decaying_tail(counts: np.ndarray) -> bool:
    """Return whether frequencies rise to one early mode and then fall, within sampling error."""
    mode = counts.argmax()
    # The difference between two square roots of Poisson counts has a standard error of 0.7.
    steps = np.diff(np.sqrt(counts)) * np.where(np.arange(len(counts) - 1) < mode, -1, 1)
    # The last value may stand for "or more".
    is_unimodal = 2 * mode < len(counts) and steps[:-1].max() < 1.4
    return bool(is_unimodal and counts[-1] < MAX_TAIL_FREQUENCY_RATIO * counts[mode])
