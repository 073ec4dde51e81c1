"""Detect a right-censored follow-up time among the features or as the target."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fsrepro.tables.checks.censoring_shape import has_censoring_shape
from fsrepro.tables.checks.dates import is_year
from fsrepro.tables.column_name_patterns import (
    DURATION,
    EVENT,
    EVENT_STATE,
    FOLLOW_UP,
    matches_name,
    separate_words,
)
from fsrepro.tables.column_types import LOW_CARDINALITY, count_distinct, is_numeric
from fsrepro.tables.messages import build_error

# All are heuristics.
MIN_RANK_DIFFERENCE = 0.2  # between the classes' mean percentile ranks of a time: an AUROC of 0.7
MAX_EVENT_STATES = 4  # censored, and up to three competing events
MAX_MODE_FRACTION = 0.25  # of the events, that one follow-up time can have


def check_censoring(features: pd.DataFrame, frame: pd.DataFrame, target: pd.Series) -> None:
    """Reject a follow-up time that is in `features` or is `target`.

    `frame` includes the excluded columns, since a dropped event still censors its time.
    """
    times = {str(name): column for name, column in features.items() if _may_be_time(column)}
    if _has_few_states(target):
        # A follow-up time belongs to some event, which is the target if no other column is one.
        is_only_event = target.nunique() == 2 and not any(matches_name(n, EVENT) for n in frame)
        is_event = _is_event(target)
        if names := [
            name
            for name, time in times.items()
            if _is_survival_pair(time, target, features, is_event, is_only_event)
        ]:
            raise build_error("follow_up_feature", *names, target=target.name)
    if _may_be_time(target) and (
        names := [
            str(name)
            for name, event in frame.items()
            if _has_few_states(event)
            and _is_survival_pair(target, event, features, _is_event(event))
        ]
    ):
        raise build_error("censored_target", *names, target=target.name)
    if pairs := dict(_iter_feature_pairs(times, features, frame)):
        raise build_error("follow_up_covariate", *pairs, events=sorted(set(pairs.values())))


def _iter_feature_pairs(
    times: dict[str, pd.Series], features: pd.DataFrame, frame: pd.DataFrame
) -> Iterator[tuple[str, str]]:
    """Yield the names of each follow-up time and its event, where neither is the target.

    Only adjacent columns are tested, unless both names are explicit, since testing every pair of
    a wide table would raise false alarms.
    """
    events = {str(name): column for name, column in frame.items() if _has_few_states(column)}
    named_events = [name for name in events if matches_name(name, EVENT)]
    names = list(frame)
    for index, name in enumerate(names):
        if name in times:
            candidates = [n for n in names[max(index - 1, 0) : index + 2] if n in events]
            candidates += named_events if matches_name(name, FOLLOW_UP) else []
            for event in candidates:
                if _is_survival_pair(
                    times[name], events[event], features, _is_event(events[event])
                ):
                    yield name, event
                    break


def _has_few_states(column: pd.Series) -> bool:
    return 2 <= count_distinct(column, MAX_EVENT_STATES + 1) <= MAX_EVENT_STATES


def _may_be_time(column: pd.Series) -> bool:
    return (
        is_numeric(column)
        and not (column.to_numpy() < 0).any()
        and count_distinct(column, MAX_EVENT_STATES + 1) > MAX_EVENT_STATES
    )


def _is_survival_pair(
    time: pd.Series,
    event: pd.Series,
    features: pd.DataFrame,
    is_event: bool,
    is_only_event: bool = False,
) -> bool:
    """Return whether names or values suggest that `time` is the follow-up time of `event`."""
    # Among many pairs of features, names often match by chance, as in `smoke` and `smoke days`.
    is_target_pair = time.name not in features or event.name not in features
    has_event = is_event or (is_target_pair and _is_named_after(time, event))
    if matches_name(time.name, FOLLOW_UP) and (has_event or is_only_event):
        return True
    if count_distinct(time, LOW_CARDINALITY + 1) <= LOW_CARDINALITY or is_year(time):
        return False
    if is_only_event and separate_words(time.name) == "time":
        has_event |= np.ptp(time.rank(pct=True).groupby(event).mean()) > MIN_RANK_DIFFERENCE
    is_duration = matches_name(time.name, DURATION)
    if is_duration and has_event:
        return not _is_agreed_term(time, event)
    # Three or four states are ordinary categories, unless a name suggests competing events.
    may_be_event = has_event or is_duration or count_distinct(event, 3) == 2
    is_explicit = is_duration and len(str(time.name)) > 2  # T3 is also a hormone
    has_time_name = (is_explicit and is_target_pair) or _shares_stem(time, event)
    return may_be_event and has_censoring_shape(time, event, features, has_time_name=has_time_name)


def _is_agreed_term(time: pd.Series, event: pd.Series) -> bool:
    """Return whether the times are heaped on one value in every state, as a loan's term is."""
    fractions = time.groupby(event).value_counts(normalize=True)
    is_heaped = fractions.groupby(level=0).max() > MAX_MODE_FRACTION
    return bool(is_heaped.all() and fractions.unstack().idxmax(axis=1).nunique() == 1)


def _shares_stem(time: pd.Series, event: pd.Series) -> bool:
    """Return whether the time's name contains the event's, as `edrel` contains `rel`."""
    stem = separate_words(event.name)
    return len(stem) > 2 and stem.isalpha() and stem in separate_words(time.name)


def _is_event(column: pd.Series) -> bool:
    states = () if is_numeric(column) else column.dropna().unique()
    return matches_name(column.name, EVENT) or any(matches_name(s, EVENT_STATE) for s in states)


def _is_named_after(time: pd.Series, event: pd.Series) -> bool:
    """Return whether the time's name extends the event's, as `pgtime` extends `pgstat`."""
    event_words = re.sub(r"(stat(us)?|event)\b", "", separate_words(event.name)).split()
    return set(event_words) <= set(re.sub(r"time\b", "", separate_words(time.name)).split())
