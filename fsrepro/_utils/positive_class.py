"""Determine the positive class of a binary target."""

import re
from typing import Any

import numpy as np
import pandas as pd

_POSITIVE_TOKENS = frozenset(
    "1 + > true t yes y pos positive present case event ja oui si sí sim "  # noqa: SIM905
    "malignant abnormal disease diseased sick ill affected infected cancer tumor tumour "
    "dead died death deceased expired relapse recurrence default fraud spam bad".split()
)
_NEGATIVE_TOKENS = frozenset(
    "0 - < false neg negative absent absence control ctrl censored none nein não "  # noqa: SIM905
    "benign normal healthy well alive living survive survived survivor good".split()
)
_NEGATIONS = frozenset({"no", "not", "non", "never", "without", "free", "un"})


def resolve_positive_class(y: Any, positive: Any = None) -> Any:
    """Return the positive class of `y`, or None if `y` is not binary.

    In order of precedence: `positive`; the larger of two numeric labels, as in scikit-learn and R;
    the label that names a condition, such as "yes", "dead", or "ckd" versus "notckd"; the
    minority class.
    """
    counts = pd.Series(np.asarray(y)).value_counts().sort_index(ascending=False)
    classes = counts.index.tolist()
    if len(classes) != 2:
        if positive is not None:
            raise ValueError(
                f"The positive class {positive!r} requires exactly 2 classes; got {len(classes)}."
            )
        return None
    if positive is not None:
        if positive not in classes:
            raise ValueError(f"The positive class must be one of {classes}; got {positive!r}.")
        return classes[classes.index(positive)]
    polarity = pd.to_numeric(pd.Series(classes), errors="coerce").to_numpy(float)
    if np.isnan(polarity).any():
        first, second = map(str, classes)
        polarity = np.array([_infer_polarity(first, second), _infer_polarity(second, first)])
    return classes[int(np.argmin(counts) if polarity[0] == polarity[1] else np.argmax(polarity))]


def _infer_polarity(label: str, other_label: str) -> int:
    """Return 1 if `label` names the condition, -1 if it names its absence, and otherwise 0."""
    tokens, other_tokens = _tokenize_label(label), _tokenize_label(other_label)
    joined, stem = "".join(tokens), "".join(other_tokens)
    if any(joined in (negation + stem, stem + negation) for negation in _NEGATIONS):
        # "unhealthy" is positive, whereas "notckd" is negative.
        return 1 if _NEGATIVE_TOKENS.intersection(other_tokens) else -1
    unique_tokens = set(tokens) - set(other_tokens)
    polarity = bool(unique_tokens & _POSITIVE_TOKENS) - bool(unique_tokens & _NEGATIVE_TOKENS)
    return -(polarity or 1) if unique_tokens & _NEGATIONS else polarity


def _tokenize_label(label: str) -> list[str]:
    """Split `label` into case-folded words, a leading < or >, and a trailing + or -."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    # Digits are a token only if they are the entire label: the 1 in "type 1" does not mean "yes".
    return [text] if text.isdigit() else re.findall(r"[^\W\d_]+|^[<>]|[+-]$", text)
