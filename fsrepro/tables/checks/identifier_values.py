"""Recognise identifiers from their values: counters, assigned numbers and contact details."""

import re

import numpy as np
import pandas as pd
from scipy.special import ndtri, pdtr

from fsrepro.tables.checks.similarity import SIGNIFICANCE_LEVEL
from fsrepro.tables.column_name_patterns import AMOUNT, MAGNITUDE, NUMBERED, matches_name
from fsrepro.tables.column_types import LOW_CARDINALITY, is_numeric

# All are heuristics.
SAMPLE_SIZE = 2000  # evenly spaced cells represent a longer column
COUNTER_P_VALUE = 2e-9  # integers are a counter if they repeat this improbably seldom
# The digits of an assigned number: with a name that suggests one, with no relation to the target,
# and regardless of both. Telephone and social-security numbers have at least 9.
MIN_NAMED_DIGITS, MIN_UNRELATED_DIGITS, MIN_CERTAIN_DIGITS = 5, 7, 9
MIN_FIXED_WIDTH_FRACTION = 0.8  # below 1, since a tenth of the numbers lose a leading zero
MIN_PROBABILITY_PLOT_CORRELATION = 0.95  # above this a measurement's distribution fits

_ADDRESS = re.compile(
    r"(.*<)?[^@\s]+@[^@\s]+\.[a-z]{2,}>?"  # e-mail
    r"|(\d{1,3}\.){3}\d{1,3}([:/]\d+)?"  # IPv4
    r"|(?=.*(::|(:.*){5}))[\da-f:]{3,39}|([\da-f]{2}-){5}[\da-f]{2}"  # IPv6 and MAC
    r"|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"  # UUID
    r"|\d{3}-\d\d-\d{4}|(\+?\d{1,3}[-. ]?)?(\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}",  # SSN, phone
    re.I,
)
# Six or more digits with separators and a few letters, unless they are a range such as 1000-1999.
_NUMBER_CODE = re.compile(
    r"(?![\d .]+[05][09]+ ?- ?[\d .]+[09]$)[a-z+(]{0,4}([-./() ]{0,3}\d){6,} ?[a-z]{0,2}", re.I
)


def is_counter(values: np.ndarray, distinct_count: int) -> bool:
    """Return whether integers are too dense, for how seldom they repeat, to be measurements."""
    if values.dtype.kind != "f" or distinct_count < LOW_CARDINALITY:
        return False
    row_count, span = len(values), np.ptp(values) + 1
    # Birthday problem: uniform draws repeat least, and their repeats are about Poisson.
    expected_repeats = row_count + span * np.expm1(-row_count / span)
    is_improbable = pdtr(row_count - distinct_count, expected_repeats) < COUNTER_P_VALUE
    return bool(span == distinct_count == row_count or is_improbable)


def has_identifier_values(column: pd.Series, target: pd.Series | None) -> bool:
    """Return whether a column of strings or integers holds addresses or assigned numbers."""
    if is_numeric(column) and np.nanmax(column.to_numpy()) < 10 ** (MIN_NAMED_DIGITS - 1):
        return False
    values = column.dropna()
    values = values.iloc[:: len(values) // SAMPLE_SIZE + 1]
    unique = values.unique()  # a placeholder such as 0 or "none" then counts once
    has_many_values = len(unique) > LOW_CARDINALITY
    if is_numeric(column):
        return has_many_values and _is_assigned_number(values, np.sort(unique), target)
    patterns = (_ADDRESS, _NUMBER_CODE) if has_many_values else (_ADDRESS,)
    return 2 * sum(any(p.fullmatch(text) for p in patterns) for text in unique) > len(unique)


def _is_assigned_number(values: pd.Series, unique: np.ndarray, target: pd.Series | None) -> bool:
    """Return whether integers have a fixed width, and are neither rounded nor bell-shaped."""
    if matches_name(values.name, AMOUNT, MAGNITUDE):
        return False
    widths = np.floor(np.log10(unique.clip(min=1))).astype(int) + 1
    width = np.bincount(widths).argmax()
    # A trunk or country code makes some telephone numbers longer than the others.
    numbers = unique[abs(widths - width) <= (width > MIN_CERTAIN_DIGITS)]
    has_fixed_width = len(numbers) >= MIN_FIXED_WIDTH_FRACTION * len(unique)
    if width < MIN_NAMED_DIGITS or not has_fixed_width or 2 * np.mean(numbers % 100 == 0) > 1:
        return False
    if matches_name(values.name, NUMBERED):
        return True
    if width < MIN_UNRELATED_DIGITS or _has_measurement_distribution(numbers):
        return False
    if width >= MIN_CERTAIN_DIGITS:
        return True
    return 2 * len(unique) > len(values) and not is_related(values, target)


def _has_measurement_distribution(ordered: np.ndarray) -> bool:
    """Return whether a normal, log-normal, log-uniform or Pareto law fits better than a uniform."""
    uniform = (np.arange(len(ordered)) + 0.5) / len(ordered)
    normal, logarithms = ndtri(uniform), np.log(ordered)
    plots = [(normal, ordered), *((q, logarithms) for q in (normal, uniform, -np.log1p(-uniform)))]
    # The laws are alike over a narrow range, so another must halve the uniform law's misfit.
    uniform_fit = (1 + np.corrcoef(uniform, ordered)[0, 1]) / 2
    best_fit = max(np.corrcoef(*plot)[0, 1] for plot in plots)
    return bool(best_fit > max(uniform_fit, MIN_PROBABILITY_PLOT_CORRELATION))


def is_related(values: pd.Series, target: pd.Series | None) -> bool:
    """Return whether `values` have a significant rank correlation with the target or a class."""
    if target is None:
        return False
    values = values.dropna()
    target = target.loc[values.index]
    outcomes = (
        target.rank().to_frame() if is_numeric(target) else pd.get_dummies(target, dtype=float)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = outcomes.corrwith(values.rank()).abs().max()
    return bool(correlation * np.sqrt(len(values)) > -ndtri(SIGNIFICANCE_LEVEL))
