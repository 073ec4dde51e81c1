"""The set of subsets that satisfy the constraints."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fsrepro.compiled import kernel

# Sentinel price of an unreachable size in the knapsack table. It exceeds every total price, and
# adding a price to it cannot overflow int64.
INFINITE_PRICE = 2**62
# Decimal digits of the total price. It then stays below 2^53, where float64 integers are exact.
PRICE_DIGITS = 13
# Counting under max_cost rounds prices to a grid of at most COST_STEPS steps, and updates at most
# MAX_COUNTING_CELLS table cells, which bounds its run time. Heuristics.
COST_STEPS, MAX_COUNTING_CELLS = 2**10, 2**24


class SearchSpace:
    """The subsets allowed by size limits, kept features, feature groups and a cost limit.

    A *price* is a cost scaled to an integer, so that sums are exact and equal costs compare equal.

    Parameters
    ----------
    n_features : int
    min_features, max_features : int, default=1 and None
        Inclusive bounds on the subset size.
    keep : sequence of int, default=()
        Indices of the features that every subset contains.
    feature_groups : sequence of sequences of int, default=()
        Disjoint groups of features, each of which forms one unit.
    costs : ndarray of shape (n_features,) or None, default=None
        None gives each feature a cost of 1.
    max_cost : float or None, default=None
        Upper bound on a subset's total cost.

    Attributes
    ----------
    n_units : int
        Number of features and groups that are not kept.
    feature_to_unit : ndarray of int, shape (n_features,)
        The unit index of each feature, or ``n_units`` for a kept feature.
    sizes, prices, first_features : ndarray of int, shape (n_units,)
        The feature count, price and lowest feature index of each unit.
    kept_mask : ndarray of bool, shape (n_features,)
    kept_size, kept_price : int
        The count and total price of the kept features.
    feature_prices : ndarray of int, shape (n_features,)
        ``costs * price_scale``, rounded.
    cheapest_choice : ndarray of bool, shape (n_units,)
        An allowed choice of minimum price.

    Raises
    ------
    ValueError
        If no subset satisfies all constraints.
    """

    def __init__(
        self,
        n_features: int,
        *,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Sequence[int] = (),
        feature_groups: Sequence[Sequence[int]] = (),
        costs: np.ndarray | None = None,
        max_cost: float | None = None,
    ) -> None:
        self.n_features = n_features
        self.min_size = min_features
        self.max_size = n_features if max_features is None else min(max_features, n_features)

        first_feature = np.arange(n_features)
        for group in feature_groups:
            first_feature[list(group)] = min(group)
        self.kept_mask = np.isin(first_feature, first_feature[list(keep)])
        self.first_features = np.unique(first_feature[~self.kept_mask])
        self.n_units = len(self.first_features)
        self.feature_to_unit = np.where(
            self.kept_mask, self.n_units, np.searchsorted(self.first_features, first_feature)
        )

        costs = np.ones(n_features) if costs is None else costs
        self._costs, self._max_cost = costs, max_cost
        self.price_scale = 10.0 ** (PRICE_DIGITS - math.floor(math.log10(costs.sum() or 1.0)))
        self.feature_prices = np.rint(costs * self.price_scale).astype(np.int64)
        sizes = np.bincount(self.feature_to_unit, minlength=self.n_units + 1)
        prices = np.bincount(self.feature_to_unit, self.feature_prices, self.n_units + 1).astype(
            np.int64
        )
        self.sizes, self.kept_size = sizes[:-1], int(sizes[-1])
        self.prices, self.kept_price = prices[:-1], int(prices[-1])
        self.max_price = int(prices.sum())
        if max_cost is not None and max_cost < costs.sum():
            # Each price may have been rounded up by 0.5.
            self.max_price = round(max_cost * self.price_scale) + n_features // 2

        self._check_sizes()
        self.cheapest_choice = self._find_cheapest_choice(max_cost)

    @cached_property
    def limits(self) -> tuple[int, int, int]:
        """The minimum size, maximum size and maximum price of a choice, without kept features."""
        return (
            self.min_size - self.kept_size,
            self.max_size - self.kept_size,
            self.max_price - self.kept_price,
        )

    @property
    def max_units(self) -> int:
        """An upper bound on the number of units in an allowed choice."""
        _, max_size, max_price = self.limits
        sizes, prices = np.cumsum(np.sort(self.sizes)), np.cumsum(np.sort(self.prices))
        return int(((sizes <= max_size) & (prices <= max_price)).sum())

    def to_masks(self, choices: np.ndarray) -> np.ndarray:
        """Convert choices of units to masks of features.

        Parameters
        ----------
        choices : ndarray of bool, shape (n_choices, n_units)

        Returns
        -------
        ndarray of bool, shape (n_choices, n_features)
        """
        if self.n_units == self.n_features:
            return choices
        return np.column_stack([choices, np.ones(len(choices), bool)]).take(
            self.feature_to_unit, axis=1
        )

    def expand_to_features(self, rows: list[np.ndarray], kept_value: float) -> np.ndarray:
        """Give each feature the value of its unit.

        Parameters
        ----------
        rows : list of ndarray of shape (n_units,)
        kept_value : float
            The value for kept features.

        Returns
        -------
        ndarray of shape (len(rows), n_features)
        """
        values = np.full((len(rows), self.n_units + 1), kept_value)
        values[:, :-1] = np.reshape(rows, (len(rows), self.n_units))
        return values[:, self.feature_to_unit]

    def restrict_to_units(self, units: np.ndarray) -> tuple[SearchSpace, np.ndarray]:
        """Build the subspace that consists of ``units`` and the kept features.

        Parameters
        ----------
        units : ndarray of int

        Returns
        -------
        space : SearchSpace
        columns : ndarray of int
            The indices of the subspace's features in this space.

        Raises
        ------
        ValueError
            If no subset of the subspace satisfies the constraints.
        """
        columns = np.flatnonzero(self.kept_mask | np.isin(self.feature_to_unit, units))
        column_units = self.feature_to_unit[columns]
        space = SearchSpace(
            len(columns),
            min_features=self.min_size,
            max_features=self.max_size,
            keep=np.flatnonzero(self.kept_mask[columns]).tolist(),
            feature_groups=[np.flatnonzero(column_units == unit).tolist() for unit in units],
            costs=self._costs[columns],
            max_cost=self._max_cost,
        )
        return space, columns

    def is_allowed(self, choices: np.ndarray) -> np.ndarray:
        """Test which choices satisfy all constraints.

        Parameters
        ----------
        choices : ndarray of bool, shape (n_choices, n_units)

        Returns
        -------
        ndarray of bool, shape (n_choices,)
        """
        min_size, max_size, max_price = self.limits
        sizes = choices @ self.sizes
        return (min_size <= sizes) & (sizes <= max_size) & (choices @ self.prices <= max_price)

    def repair(self, choices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Remove or add random units, in place, until every choice is allowed.

        Parameters
        ----------
        choices : ndarray of bool, shape (n_choices, n_units)
        rng : Generator

        Returns
        -------
        ndarray
            ``choices`` itself.
        """
        for row in (~self.is_allowed(choices)).nonzero()[0]:
            order = rng.permutation(self.n_units)
            _repair_choice(
                choices[row], order, self.sizes, self.prices, *self.limits, self.cheapest_choice
            )
        return choices

    def random(
        self, n_choices: int, rng: np.random.Generator, density: float | np.ndarray = 0.5
    ) -> np.ndarray:
        """Sample allowed choices.

        Parameters
        ----------
        n_choices : int
        rng : Generator
        density : float or ndarray, default=0.5
            The probability of each unit before repair. Broadcast to (n_choices, n_units).

        Returns
        -------
        ndarray of bool, shape (n_choices, n_units)
        """
        return self.repair(rng.random((n_choices, self.n_units)) < density, rng)

    def count_subsets(self, limit: float = math.inf) -> int:
        """Count the allowed subsets.

        Parameters
        ----------
        limit : float, default=inf
            If the count exceeds it, any number above it may be returned.

        Returns
        -------
        int
            The exact count, or an upper bound under ``max_cost``.
        """
        return int(min(self._count_by_size(limit), self._count_by_cost))

    @property
    def has_cost_limit(self) -> bool:
        """Whether ``max_cost`` is less than the total cost of all features."""
        return bool(self.prices.sum() > self.limits[2])

    @cached_property
    def _max_feasible_size(self) -> int:
        """An upper bound on the size of an allowed choice, without kept features."""
        return min(self.limits[1], int(np.sort(self.sizes)[::-1][: self.max_units].sum()))

    @cached_property
    def _count_by_cost(self) -> float:
        """An upper bound on the subset count, from prices rounded down to a grid."""
        (min_size, _, max_price), max_size = self.limits, self._max_feasible_size
        if not self.has_cost_limit:
            return math.inf
        is_feasible = (self.sizes <= max_size) & (self.prices <= max_price)
        n_steps = min(
            COST_STEPS, MAX_COUNTING_CELLS // (1 + int(is_feasible.sum()) * (max_size + 1))
        )
        if not n_steps:
            return math.inf
        step = max_price // n_steps + 1
        counts = np.zeros((max_size + 1, max_price // step + 1))
        counts[0, 0] = 1
        with np.errstate(over="ignore"):
            for size, price in zip(
                self.sizes[is_feasible], self.prices[is_feasible] // step, strict=True
            ):
                counts[size:, price:] += counts[: max_size + 1 - size, : counts.shape[1] - price]
            return float(counts[max(min_size, 0) :].sum())

    def _count_by_size(self, limit: float) -> int:
        """Count the subsets within the size limits, stopping early above ``limit``."""
        min_size, max_size = self.limits[0], self._max_feasible_size
        counts = {0: 1}
        for size, n_units in Counter(self.sizes.tolist()).items():
            new_counts: Counter[int] = Counter()
            for total_size, n_subsets in counts.items():
                for n_selected in range(min(n_units, (max_size - total_size) // size) + 1):
                    if n_subsets > limit and total_size + n_selected * size >= min_size:
                        return n_subsets
                    new_counts[total_size + n_selected * size] += n_subsets
                    n_subsets = n_subsets * (n_units - n_selected) // (n_selected + 1)
            counts = new_counts
        return sum(n_subsets for size, n_subsets in counts.items() if size >= min_size)

    def _check_sizes(self) -> None:
        """Raise ValueError if ``min_features``, ``max_features`` and ``keep`` conflict."""
        if self.min_size > self.n_features:
            raise ValueError(
                f"min_features={self.min_size} exceeds the {self.n_features} feature(s) of X."
            )
        if self.min_size > self.max_size:
            raise ValueError(f"min_features={self.min_size} exceeds max_features={self.max_size}.")
        if self.kept_size > self.max_size:
            raise ValueError(
                f"keep contains {self.kept_size} features, including their feature_groups, "
                f"but max_features={self.max_size}."
            )

    def _find_cheapest_choice(self, max_cost: float | None) -> np.ndarray:
        """Return an allowed choice of minimum price, or raise ValueError if there is none."""
        min_size, max_size, max_price = self.limits
        choice = np.zeros(self.n_units, bool)
        if min_size > 0 and (self.sizes == 1).all():
            choice[np.argsort(self.prices, kind="stable")[:min_size]] = True
        elif min_size > 0:
            self._fill_knapsack(choice, min_size, min(max_size, min_size + int(self.sizes.max())))
        if choice @ self.prices > max_price:
            min_cost = (choice @ self.prices + self.kept_price) / self.price_scale
            raise ValueError(
                f"max_cost={max_cost:g} cannot hold: the cheapest subset that meets "
                f"min_features={self.min_size} and keep costs {min_cost:g}."
            )
        return choice

    def _fill_knapsack(self, choice: np.ndarray, min_size: int, max_size: int) -> None:
        """Set ``choice`` to the cheapest units within the size bounds (0-1 knapsack)."""
        min_prices = np.full(max_size + 1, INFINITE_PRICE)
        min_prices[0] = 0
        is_selected = np.zeros((self.n_units, max_size + 1), bool)
        for unit in np.flatnonzero(self.sizes <= max_size).tolist():
            size = self.sizes[unit]
            with_unit = min_prices[:-size] + self.prices[unit]
            is_selected[unit, size:] = with_unit < min_prices[size:]
            min_prices[size:] = np.minimum(with_unit, min_prices[size:])
        total_size = min_size + int(min_prices[min_size:].argmin())
        if min_prices[total_size] == INFINITE_PRICE:
            raise ValueError(
                f"No union of feature_groups and keep has between min_features={self.min_size} "
                f"and max_features={self.max_size} features."
            )
        for unit in reversed(range(self.n_units)):
            if is_selected[unit, total_size]:
                choice[unit] = True
                total_size -= self.sizes[unit]


@kernel
def _repair_choice(
    choice: np.ndarray,
    order: np.ndarray,
    sizes: np.ndarray,
    prices: np.ndarray,
    min_size: int,
    max_size: int,
    max_price: int,
    cheapest_choice: np.ndarray,
) -> None:
    """Make ``choice`` allowed in place, by keeping and then adding units in ``order``."""
    requested = choice.copy()
    size = price = 0
    choice[:] = False
    for is_filling in (False, True):
        for unit in order:
            is_needed = size < min_size and not choice[unit] if is_filling else requested[unit]
            if is_needed and size + sizes[unit] <= max_size and price + prices[unit] <= max_price:
                choice[unit] = True
                size, price = size + sizes[unit], price + prices[unit]
    if size >= min_size:
        return
    # The greedy pass failed: start from cheapest_choice and swap the requested units into it.
    size = price = 0
    for unit in order:
        choice[unit] = cheapest_choice[unit]
        size, price = size + choice[unit] * sizes[unit], price + choice[unit] * prices[unit]
    for unit in order:
        if requested[unit] and not choice[unit]:
            for other in order:
                new_size = size + sizes[unit] - sizes[other]
                new_price = price + prices[unit] - prices[other]
                is_feasible = min_size <= new_size <= max_size and new_price <= max_price
                if choice[other] and not requested[other] and is_feasible:
                    choice[unit], choice[other] = True, False
                    size, price = new_size, new_price
                    break
