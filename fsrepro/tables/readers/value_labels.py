"""Decide whether a column with value labels holds categories, or numbers and non-response codes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fsrepro.tables.readers.cells import MISSING, MISSING_NUMBER, format_cell

_NONRESPONSE = re.compile(
    r"missing|unknown|refus(ed|al)|declined|inapplicable|(do(es)? not|don.?t|doesn.?t) know"
    r"|no (answer|data)|prefers? not|not in universe"
    r"|not (known|asked|answered|stated|ascertained|assessed|applicable|reported)"
)
_NONRESPONSE_CLAUSE = re.compile(
    rf"((respondent|participant|patient|item|data|value) )?({_NONRESPONSE.pattern})"
    r"( to (answer|say|respond|state)| (data|values?|answer|response|by design))?"
)
_CLAUSE_SEPARATOR = re.compile(r"\s*(?:[/,;:()]| - | or )\s*")
_CODE_PREFIX = re.compile(r"^(\[-?\d+\]|\(-?\d+\)|-?\d+ ?[.:=)](?!\d)) ?")  # as numlabel adds
_CONVENTIONAL_MISSING_CODE = re.compile(r"-\d+|9+[6-9]|99+\d|9+\.9*[6-9]|88+|77+")


def apply_labels(
    values: np.ndarray, labels: dict[Any, str], use_codes: bool | None, note_codes: list[str]
) -> tuple[np.ndarray, list[float]]:
    """Replace categorical codes with labels. A partly labelled measurement keeps its numbers.

    Also return the non-response codes of a measurement, which are replaced with NaN.
    """
    if values.dtype.kind == "f":
        observed = np.unique(values[np.isfinite(values)])
        nonresponses = [code for code, text in labels.items() if _is_nonresponse(code, text)]
        responses = sorted(set(labels) - set(nonresponses))
        unlabelled = observed[~np.isin(observed, list(labels))]
        if use_codes or (use_codes is None and not _is_categorical(responses, unlabelled)):
            if np.isin(observed, responses).any():
                note_codes.append("value_labels_ignored")
            if np.isin(observed, nonresponses).any():
                note_codes.append("nonresponse_codes")
            values = np.where(np.isin(values, nonresponses), np.nan, values)
            # As text in a numeric column, such a label raises an error that quotes it.
            labels = {c: labels[c] for c in responses if _is_sentinel(c, labels[c], unlabelled)}
            return _replace_codes(values, labels), nonresponses
    note_codes.append("value_labels_used")
    return _replace_codes(values, labels), []


def _replace_codes(values: np.ndarray, labels: dict[Any, str]) -> np.ndarray:
    if not labels:
        return values
    codes, unique = pd.factorize(values)
    return np.array([*(labels.get(v) or v for v in unique.tolist()), None], dtype=object)[codes]


def _is_categorical(labelled: list[float], unlabelled: np.ndarray) -> bool:
    """Return whether most codes are labelled, with no unlabelled code between, as on a scale."""
    if len(labelled) < 2 or len(unlabelled) >= len(labelled):
        return False
    return not ((unlabelled > labelled[0]) & (unlabelled < labelled[-1])).any()


def _is_nonresponse(code: float, label: str) -> bool:
    text = _CODE_PREFIX.sub("", label).casefold()
    clauses = list(filter(None, _CLAUSE_SEPARATOR.split(text)))
    markers = MISSING | MISSING_NUMBER
    if clauses and (text in markers or clauses[0] in markers):
        return True
    if clauses and _NONRESPONSE_CLAUSE.fullmatch(clauses[0]):
        return True
    # A partial match needs a conventional code, since 0 for "no missing teeth" is a response.
    is_conventional = _CONVENTIONAL_MISSING_CODE.fullmatch(format_cell(code))
    return bool(is_conventional and _NONRESPONSE.search(text))


def _is_sentinel(code: float, label: str, unlabelled: np.ndarray) -> bool:
    """Return whether a code such as 999 or -1 is out of range, and no top code ("99 or older")."""
    digits = format_cell(code)
    if not len(unlabelled) or digits in re.sub(r"[,.' ](?=\d{3})", "", _CODE_PREFIX.sub("", label)):
        return False
    if not _CONVENTIONAL_MISSING_CODE.fullmatch(digits):
        return False
    return code > unlabelled.max() + 1 or code < 0 <= unlabelled.min()
