"""The input of forward selection: an encoded table, an outcome, folds and constraints."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fsrepro.additive.learner import Learner
from fsrepro.additive.table import EncodedTable
from fsrepro.objectives.outcome import LOSS_TOLERANCE, Outcome
from fsrepro.splitters import Split
from fsrepro.subsets import SearchSpace


@dataclass(frozen=True)
class Problem:
    """The data and constraints of a selection. The ``keep`` columns, if any, are the last unit."""

    table: EncodedTable
    outcome: Outcome
    groups: np.ndarray | None
    """Each row's group index."""
    folds: list[Split]
    space: SearchSpace
    curves: bool

    @cached_property
    def units(self) -> list[np.ndarray]:
        """The column indices of each unit."""
        order, sizes = self._sort_columns_by_unit()
        stops = sizes.cumsum().tolist()
        return [order[stop - size : stop] for size, stop in zip(sizes.tolist(), stops, strict=True)]

    @cached_property
    def has_costs(self) -> bool:
        """Whether the columns differ in cost."""
        return bool(np.ptp(self.space.feature_prices))

    @cached_property
    def is_unconstrained(self) -> bool:
        """Whether only the size limits the selection, and each unit is one selectable column."""
        space = self.space
        is_affordable = bool(space.prices.sum() <= space.limits[2])
        return is_affordable and space.n_units == len(space.feature_to_unit)

    @property
    def kept_units(self) -> tuple[int, ...]:
        """The unit of the ``keep`` columns, or an empty tuple."""
        return (self.space.n_units,) * bool(self.space.kept_size)

    def get_columns(self, units: tuple[int, ...]) -> np.ndarray:
        """Return the column indices of ``units``, in order."""
        return np.concatenate([np.empty(0, np.int64), *(self.units[unit] for unit in units)])

    def get_labels(self, units: tuple[int, ...]) -> tuple[object, ...]:
        """Return the column labels of ``units``, in order."""
        return tuple([self.table.labels[column] for column in self.get_columns(units).tolist()])

    def get_values(self, columns: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """Return a block of the table, of shape (n_columns, n_rows). None selects all rows."""
        block = self.table.values
        if not np.array_equal(columns, np.arange(len(block))):
            block = block[columns]
        return block if rows is None else block.take(rows, axis=1)

    def concatenate_test_rows(self) -> tuple[Outcome, np.ndarray | None]:
        """Return the outcome and groups of all folds' test rows, in fold order."""
        rows = np.concatenate([test for _, test in self.folds])
        return self.outcome.take_rows(rows), None if self.groups is None else self.groups[rows]

    def build_learner(
        self, rows: np.ndarray | None, units: tuple[int, ...] | None = None
    ) -> Learner:
        """Build a learner on ``rows`` and ``units`` (None for all), renumbering units from 0."""
        if units is None:
            columns, sizes = self._sort_columns_by_unit()
        else:
            columns, sizes = self.get_columns(units), np.array([len(self.units[u]) for u in units])
        outcome = self.outcome if rows is None else self.outcome.take_rows(rows)
        n_levels, starts = self.table.n_levels[columns], np.append(0, sizes.cumsum())
        groups = self.groups if self.groups is None or rows is None else self.groups[rows]
        values = self.get_values(columns, rows)
        return Learner(values, n_levels, starts, outcome, groups, self.curves)

    def sample_rows(self, max_rows: int, rng: np.random.Generator) -> Problem:
        """Draw an importance sample of about ``max_rows`` rows, and reweight it.

        Half of the sample follows the rows' weights, and half their squared Pearson residuals under
        the null model. So rare classes and extreme targets are kept, with any rare value of a
        column that accounts for them.
        """
        outcome = self.outcome
        if (n_rows := len(outcome.weights)) <= max_rows:
            return self
        gradient, curvature = outcome.family.compute_derivatives(
            outcome.targets, np.tile(outcome.fit_null_intercept()[:, None], n_rows), outcome.offset
        )
        squares = (gradient**2 / curvature).sum(axis=0) + LOSS_TOLERANCE
        importances = outcome.weights * (1 + squares / outcome.average_rows(squares))
        # The factor at which the probabilities, capped at 1, sum to max_rows.
        tail_sums = np.sort(importances).cumsum()[::-1][:max_rows]
        probabilities = np.minimum(importances * (np.arange(max_rows, 0, -1) / tail_sums).max(), 1)
        row_mask = rng.random(n_rows) < probabilities
        rows = np.flatnonzero(row_mask)
        # Sampling inflates the variance of a score by this factor.
        design_effect = outcome.average_rows(squares / probabilities) / outcome.average_rows(
            squares
        )
        weights = outcome.weights[rows] / probabilities[rows] / design_effect
        return replace(
            self,
            table=self.table.take_rows(rows),
            outcome=replace(outcome.take_rows(rows), weights=weights),
            groups=None if self.groups is None else self.groups[rows],
            folds=restrict_folds(self.folds, row_mask),
        )

    def _sort_columns_by_unit(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the column indices in unit order, and the size of each unit."""
        return np.argsort(self.space.feature_to_unit, kind="stable"), np.bincount(
            self.space.feature_to_unit
        )


def restrict_folds(folds: list[Split], row_mask: np.ndarray) -> list[Split]:
    """Renumber ``folds`` for the rows in ``row_mask``, dropping folds with an empty side."""
    if not row_mask.all():
        new_index = row_mask.cumsum() - 1
        folds = [
            (new_index[train[row_mask[train]]], new_index[test[row_mask[test]]])
            for train, test in folds
        ]
    return [(train, test) for train, test in folds if len(train) and len(test)]
