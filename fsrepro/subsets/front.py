"""The Pareto front of score against cost, for each subset size."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsrepro.subsets.order import make_sort_key, round_scores


class ScoredSubset(NamedTuple):
    """A subset and its score. Instances sort from best to worst.

    Attributes
    ----------
    sort_key : tuple
        The result of ``make_sort_key``.
    score, rounded_score : float
        The score before and after ``round_scores``.
    price : int
        The total cost, scaled by ``SearchSpace.price_scale``.
    features : tuple of int
        The column indices, ascending.
    """

    sort_key: tuple[Any, ...]
    score: float
    rounded_score: float
    price: int
    features: tuple[int, ...]

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.features)


class ParetoFront:
    """For each size, the subsets that score higher than every cheaper subset of that size.

    Parameters
    ----------
    feature_prices : ndarray of int, shape (n_features,)

    Attributes
    ----------
    best : ScoredSubset or None
        The best subset of any size. None until a score above -inf has been added.
    """

    def __init__(self, feature_prices: np.ndarray) -> None:
        self.best: ScoredSubset | None = None
        self._feature_prices = feature_prices
        self._by_size: dict[int, list[ScoredSubset]] = {}
        # The best entry of each size, as arrays, for a vectorised rejection of most of a batch.
        self._best_scores = np.full(len(feature_prices) + 1, -np.inf)
        self._best_prices = np.zeros(len(feature_prices) + 1, np.int64)

    def __iter__(self) -> Iterator[ScoredSubset]:
        """Yield the entries in ascending order of size, then price."""
        for size in sorted(self._by_size):
            yield from reversed(self._by_size[size])

    def to_masks(self, entries: list[ScoredSubset]) -> np.ndarray:
        """Convert entries to masks.

        Parameters
        ----------
        entries : list of ScoredSubset

        Returns
        -------
        ndarray of bool, shape (n_entries, n_features)
        """
        masks = np.zeros((len(entries), len(self._feature_prices)), bool)
        for mask, entry in zip(masks, entries, strict=True):
            mask[list(entry.features)] = True
        return masks

    def add_subsets(
        self,
        masks: np.ndarray,
        scores: np.ndarray,
        rounded: np.ndarray | None = None,
        in_order: bool = False,
    ) -> list[int]:
        """Insert the non-dominated subsets.

        Parameters
        ----------
        masks : ndarray of bool, shape (n_masks, n_features)
        scores : ndarray of shape (n_masks,)
        rounded : ndarray or None, default=None
            ``round_scores(scores)``, if the caller has already computed it.
        in_order : bool, default=False
            Process the rows in the given order, which makes the result independent of batch
            boundaries. Otherwise the best are processed first, which is faster.

        Returns
        -------
        list of int
            The indices of the inserted rows.
        """
        rounded = round_scores(scores) if rounded is None else rounded
        sizes, prices = masks.sum(axis=1), masks @ self._feature_prices
        is_candidate = (rounded >= self._best_scores[sizes]) | (prices < self._best_prices[sizes])
        rows = np.flatnonzero(is_candidate & (rounded > -np.inf))
        if not in_order:
            rows = rows[np.lexsort((prices[rows], -rounded[rows]))]
        inserted_rows = []
        for row in rows.tolist():
            score, price, size = float(rounded[row]), int(prices[row]), int(sizes[row])
            incumbents = [entry for entry in self._by_size.get(size, ()) if entry.price <= price]
            if incumbents and incumbents[0].rounded_score > score:
                continue
            features = tuple(masks[row].nonzero()[0].tolist())
            key = make_sort_key(-score, price, size, features)
            if not incumbents or key < incumbents[0].sort_key:
                self._insert_entry(ScoredSubset(key, float(scores[row]), score, price, features))
                inserted_rows.append(row)
        return inserted_rows

    def _insert_entry(self, entry: ScoredSubset) -> None:
        """Insert ``entry``, and remove the entries of its size that it dominates."""
        others = self._by_size.get(entry.size, ())
        non_dominated = [other for other in others if other < entry or other.price < entry.price]
        self._by_size[entry.size] = entries = sorted([*non_dominated, entry])
        self._best_scores[entry.size] = entries[0].rounded_score
        self._best_prices[entry.size] = entries[0].price
        self.best = entry if self.best is None else min(self.best, entry)
