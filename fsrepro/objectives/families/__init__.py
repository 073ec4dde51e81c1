"""One `Family` class for each type of outcome."""

import numpy as np

from fsrepro.objectives.families.base import Family
from fsrepro.objectives.families.binomial import BinomialFamily
from fsrepro.objectives.families.gaussian import GaussianFamily
from fsrepro.objectives.families.multinomial import MultinomialFamily

__all__ = ["BinomialFamily", "Family", "GaussianFamily", "MultinomialFamily", "infer_family"]

GAUSSIAN, BINOMIAL, MULTINOMIAL = GaussianFamily(), BinomialFamily(), MultinomialFamily()


def infer_family(classes: np.ndarray | None) -> Family:
    """Return the default family for a target.

    Parameters
    ----------
    classes : ndarray or None
        The class labels, or None for a numeric target.

    Returns
    -------
    Family
        Gaussian for a numeric target, binomial for two classes, and otherwise multinomial.
    """
    if classes is None:
        return GAUSSIAN
    return BINOMIAL if len(classes) == 2 else MULTINOMIAL
