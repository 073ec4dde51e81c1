"""Test whether two columns are distributed like a follow-up time and its event indicator.

No test can prove censoring, since any joint distribution is compatible with it (Tsiatis, 1975).
These are the properties that cohorts share and that most measurements lack.
"""

import numpy as np
import pandas as pd

from fsrepro.tables.checks.similarity import MAX_SAMPLED_COLUMNS
from fsrepro.tables.checks.survival_fit import fits_survival_model
from fsrepro.tables.column_types import LOW_CARDINALITY, is_numeric

# All were chosen on the survival tables and the other tables of benchmarks/alarms.py.
MAX_SAMPLED_ROWS = 5000  # evenly spaced rows represent a longer table
MIN_AUROC, MIN_Z_SCORE = 0.75, 4.5  # of the time for the event; a weaker one leaks little
MAX_MEAN_RATIO = 0.75  # mean event time over mean censored time
MAX_EARLY_EVENT_RATIO = 0.2  # 5th percentile of the event times over the median censored time
MAX_ZERO_FRACTION = 0.05  # of the event times; counts and concentrations are often 0
MIN_CENSORED_FRACTION = 0.15  # of the rows; a smaller class may be the top of any scale
MIN_OUTLASTING_FRACTION = 0.05  # of the censored times, above 99% of the event times
# (99th - 75th percentile) / IQR of the censored times: 0.5 if uniform, 1.2 if normal, 2.9 if
# exponential.
MAX_TAIL_RATIO = 1.6
MAX_MEDIAN_RATIO = 0.2  # event over censored times; a lower one needs no comparison of models
# Among censored rows, the time may exceed this rank correlation with only this fraction of the
# other columns, such as the year of entry and other follow-up times.
MAX_CORRELATION, MAX_CORRELATED_FRACTION = 0.3, 0.4
# Under type I censoring, the fraction of rows that have the maximum time is high among censored
# rows and low among the others.
MIN_CENSORED_AT_END, MAX_EVENTS_AT_END = 0.8, 0.1


def has_censoring_shape(
    time: pd.Series, event: pd.Series, frame: pd.DataFrame, *, has_time_name: bool
) -> bool:
    """Return whether `time` behaves as the minimum of an event time and a censoring time.

    With `has_time_name`, the tests that exclude other measurements are skipped.
    """
    step = len(time) // MAX_SAMPLED_ROWS + 1
    times, states = time.to_numpy()[::step], pd.factorize(event.to_numpy()[::step])[0]
    rows = np.flatnonzero((states >= 0) & ~np.isnan(times))
    times, states = times[rows], states[rows]
    if len(sizes := np.bincount(states)) < 2 or not sizes.all():
        return False
    is_censored = states == np.argmax(np.bincount(states, times) / sizes)
    event_times, censored_times = times[~is_censored], times[is_censored]
    if _has_fixed_end(event_times, censored_times):
        return True
    if not _has_early_events(event_times, censored_times):
        return False
    return has_time_name or (
        is_censored.mean() > MIN_CENSORED_FRACTION
        and _has_staggered_end(event_times, censored_times)
        and _is_independent(time, frame, step * rows[is_censored])
        and (
            np.median(event_times) < MAX_MEDIAN_RATIO * np.median(censored_times)
            or fits_survival_model(times, is_censored)
        )
    )


def _has_fixed_end(event_times: np.ndarray, censored_times: np.ndarray) -> bool:
    """Return whether the censored rows, and few others, have the maximum time."""
    end = max(event_times.max(), censored_times.max())
    censored_count = (censored_times == end).sum()
    return bool(
        censored_count >= max(LOW_CARDINALITY, MIN_CENSORED_AT_END * len(censored_times))
        and np.mean(event_times == end) < MAX_EVENTS_AT_END
    )


def _has_early_events(event_times: np.ndarray, censored_times: np.ndarray) -> bool:
    """Return whether events start just after time 0, and precede censoring (Mann-Whitney test)."""
    if event_times.mean() >= MAX_MEAN_RATIO * censored_times.mean():
        return False
    ordered, sizes = np.sort(event_times), np.array([len(event_times), len(censored_times)])
    ranks = ordered.searchsorted(censored_times) + ordered.searchsorted(censored_times, "right")
    auroc = ranks.sum() / (2 * sizes.prod())
    return bool(
        auroc > max(MIN_AUROC, 0.5 + MIN_Z_SCORE * np.sqrt(sizes.sum() / (12 * sizes.prod())))
        and np.quantile(ordered, 0.05) < MAX_EARLY_EVENT_RATIO * np.median(censored_times)
        and np.mean(ordered == 0) < MAX_ZERO_FRACTION
    )


def _has_staggered_end(event_times: np.ndarray, censored_times: np.ndarray) -> bool:
    """Return whether censoring starts before the last event, outlasts it, and ends abruptly."""
    lower, upper, end = np.quantile(censored_times, [0.25, 0.75, 0.99])
    return bool(
        end > 1  # otherwise it is a proportion
        and censored_times.min() < event_times.max()  # otherwise the event is a band of the time
        and np.mean(censored_times > np.quantile(event_times, 0.99)) > MIN_OUTLASTING_FRACTION
        and end - upper <= MAX_TAIL_RATIO * (upper - lower)
    )


def _is_independent(time: pd.Series, frame: pd.DataFrame, censored_rows: np.ndarray) -> bool:
    """Return whether the censored times are uncorrelated with most of the other columns."""
    sampled = frame.iloc[censored_rows, :: frame.shape[1] // MAX_SAMPLED_COLUMNS + 1]
    names = [n for n, c in sampled.items() if n != time.name and is_numeric(c) and c.nunique() > 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = sampled[names].rank().corrwith(time.iloc[censored_rows].rank()).abs()
    threshold = max(MAX_CORRELATION, 3 / np.sqrt(len(censored_rows)))  # 3 standard errors
    return bool((correlations > threshold).sum() <= 1 + MAX_CORRELATED_FRACTION * len(names))
