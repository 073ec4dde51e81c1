"""The total order on subsets, shared by the Pareto front, enumeration and branch and bound."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

# Mantissa bits to which scores are compared: about 12 decimal digits, a margin over float64 error.
SIGNIFICANT_BITS = 40


def round_scores(scores: np.ndarray) -> np.ndarray:
    """Round ``scores`` so that floating-point error breaks no tie, and map NaN to -inf."""
    mantissa, exponent = np.frexp(np.fmax(scores, -np.inf))
    return np.ldexp(np.rint(mantissa * 2.0**SIGNIFICANT_BITS), exponent - SIGNIFICANT_BITS)


# Compiled into the cached kernels in search/. After changing it, delete search/__pycache__.
@register_jitable
def make_sort_key(loss: Any, price: Any, size: Any, columns: Any) -> tuple[Any, Any, Any, Any]:
    """Return a key that is smaller for the better subset.

    Ties in ``loss`` are broken by lower ``price``, then smaller ``size``, then ``columns``, which
    is any value that is smaller for the subset with the lower column indices.
    """
    return loss, price, size, columns
