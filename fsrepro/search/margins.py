"""An additive model's margins in the form that the kernels need: per unit, with integer losses."""

import math
from collections.abc import Iterator

import numpy as np

from fsrepro.subsets import Margins, SearchSpace

OUT, IN, OPEN = 0, 1, 2
# Upper bound on the total loss, so that sums fit in 32-bit integers.
MAX_TOTAL_LOSS = 2**30


class IntegerLoss:
    """The loss of each misclassified row, as an integer multiple of ``1 / total``.

    The weights are exact if the least common multiple of the denominators is small enough.
    Otherwise they are rounded down, and a loss may be underestimated by up to ``tolerance``.
    """

    def __init__(self, margins: Margins) -> None:
        common_multiple = math.lcm(*np.unique(margins.denominators).tolist())
        self.total = min(common_multiple, MAX_TOTAL_LOSS)
        self.weights = (self.total // margins.denominators).astype(np.int32)
        self.tolerance = 0 if common_multiple <= MAX_TOTAL_LOSS else len(self.weights)

    def from_score(self, score: float) -> int:
        """Return an upper bound on the loss of a subset with this ``score``."""
        return math.ceil((1 - score) * self.total - 1e-4) + (self.tolerance > 0)

    def to_score(self, loss: int) -> float:
        """Return an upper bound on the score of a subset with this ``loss``."""
        return 1 - loss / self.total


def iter_region_states(margins: Margins, space: SearchSpace) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the table index and the unit states of each region that intersects ``space``."""
    for region in margins.regions:
        # The last element represents the kept features.
        state = np.append(np.full(space.n_units, OPEN, np.int8), np.int8(IN))
        state[space.feature_to_unit[region.excluded]] = OUT
        required = (
            space.n_units if region.required is None else space.feature_to_unit[region.required]
        )
        if state[-1] == IN and state[required] != OUT:
            state[required] = IN
            yield region.table, state[:-1]


def compute_unit_bounds(margins: Margins, table: int, space: SearchSpace) -> np.ndarray:
    """Sum the bounds of ``table`` per unit. The last unit is the constant plus kept features."""
    bounds = margins.get_bounds(table)
    if space.n_units == space.n_features:
        return bounds
    summed = np.zeros((2, space.n_units + 1, *bounds.shape[2:]), np.float32)
    np.add.at(
        summed.swapaxes(0, 1),
        np.append(space.feature_to_unit, space.n_units),
        bounds.swapaxes(0, 1),
    )
    return summed
