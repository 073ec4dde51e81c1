"""Forward selection by penalised likelihood on one set of training rows."""

from dataclasses import dataclass, field

import numpy as np

from fsrepro.additive.learner import Learner, UnitModel
from fsrepro.additive.problem import Problem
from fsrepro.splitters import Split

# A path caches its learner between rounds only if the design is smaller than this (32 MB).
MAX_CACHED_CELLS = 2**22
# A cheaper unit is fitted as an alternative if it has this fraction of the best gain, up to this
# many per step. Heuristics that bound the cost of a step.
MIN_GAIN_FRACTION, MAX_CHEAPER_CANDIDATES = 0.5, 3


@dataclass
class ForwardPath:
    """A sequence of nested models, and their linear predictors for the test rows of ``split``.

    With ``split=None`` it trains on all rows. ``rank_by_cost`` ranks units by gain per cost.
    """

    split: Split | None
    rank_by_cost: bool = False
    models: list[UnitModel] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    held_out: list[np.ndarray] = field(default_factory=list)
    ended: bool = False
    n_significant_steps: int = 0
    """The number of steps up to the last whose gain exceeded that expected from noise."""
    _learner: Learner | None = None

    def extend_to_size(self, problem: Problem, size: int) -> ForwardPath:
        """Add units until the model has at least ``size`` columns, or no unit is feasible."""
        if self.ended or (self.sizes and self.sizes[-1] >= size):
            return self
        learner = self._get_learner(problem)
        self._add_steps(problem, learner, problem.kept_units, size)
        if not self.sizes or self.ended and self.sizes[-1] < problem.space.min_size:
            # The best units made min_size infeasible, so restart from the cheapest feasible set.
            self.models, self.sizes, self.held_out, self.ended = [], [], [], False
            cheapest = tuple(np.flatnonzero(problem.space.cheapest_choice).tolist())
            self._add_steps(problem, learner, problem.kept_units + cheapest, size)
        if self.split is not None:
            values = problem.get_values(problem.get_columns(self.models[-1].units), self.split[1])
            if new_models := self.models[len(self.held_out) :]:
                self.held_out += learner.predict_rows(new_models, values)
        self._learner = learner if learner.objective.X.size < MAX_CACHED_CELLS else None
        return self

    def rank_units(self, problem: Problem) -> np.ndarray:
        """Return all selectable units: those on the path, then the rest by marginal gain."""
        gains = self._get_learner(problem).marginal_gains[: problem.space.n_units]
        selected = [unit for unit in self.models[-1].units if unit not in problem.kept_units]
        order = np.argsort(-gains, kind="stable")
        return np.array([*selected, *order[~np.isin(order, selected)]])

    def find_step(self, size: int) -> int:
        """Return the index of the last step with at most ``size`` columns, or else 0."""
        return max(0, int(np.searchsorted(self.sizes, size, side="right")) - 1)

    def _get_learner(self, problem: Problem) -> Learner:
        return self._learner or problem.build_learner(self.split and self.split[0])

    def _add_steps(
        self, problem: Problem, learner: Learner, initial_units: tuple[int, ...], size: int
    ) -> None:
        model = self.models[-1] if self.models else learner.fit_null_model()
        linear = learner.predict(model)
        if initial_units and not self.models:
            model, linear = learner.add_units(model, *initial_units)
            self._append_model(problem, model)
        while not self.sizes or self.sizes[-1] < size:
            candidate_mask = _find_feasible_units(problem, model)
            if not candidate_mask.any():
                self.ended = True
                return
            gains = learner.compute_gains(model, linear, candidate_mask)
            model, linear = self._add_best_unit(problem, learner, model, gains)
            self._append_model(problem, model)

    def _append_model(self, problem: Problem, model: UnitModel) -> None:
        self.models.append(model)
        self.sizes.append(sum(len(problem.units[unit]) for unit in model.units))

    def _add_best_unit(
        self, problem: Problem, learner: Learner, model: UnitModel, gains: np.ndarray
    ) -> tuple[UnitModel, np.ndarray]:
        """Add the best unit, or a cheaper one whose loss is within one standard error of it."""
        costs, best = problem.space.prices, int((gains + learner.marginal_gain_bonuses).argmax())
        gains = gains[: len(costs)]
        # The largest gain among n irrelevant units is about log(n).
        excess_gains = gains - np.log(len(gains))
        if is_significant := excess_gains[best] > 0:
            self.n_significant_steps = len(self.models) + 1
        if self.rank_by_cost and is_significant:
            return learner.add_units(model, int((excess_gains / np.maximum(costs, 1)).argmax()))
        best_fit, outcome = learner.add_units(model, best), learner.outcome
        if is_significant and problem.has_costs:
            units = np.flatnonzero(
                (costs < costs[best]) & (gains > MIN_GAIN_FRACTION * gains[best])
            )
            units = units[np.argsort(costs[units], kind="stable")][:MAX_CHEAPER_CANDIDATES]
            best_losses = outcome.compute_losses(best_fit[1])
            for unit in units.tolist():
                cheaper_fit = learner.add_units(model, unit)
                excess = outcome.compute_losses(cheaper_fit[1]) - best_losses
                standard_error = outcome.compute_standard_error(excess, None)
                if outcome.average_rows(excess) <= standard_error + 1e-12:
                    return cheaper_fit
        return best_fit


def _find_feasible_units(problem: Problem, model: UnitModel) -> np.ndarray:
    """Return a mask of the units that may be added, reserving the budget to reach min_size."""
    space, (min_size, max_size, budget) = problem.space, problem.space.limits
    mask = np.ones(len(problem.units), bool)
    mask[list(model.units)] = False
    if problem.is_unconstrained:
        return mask & (len(model.units) < max_size)
    selected, feasible = ~mask[: space.n_units], mask[: space.n_units]  # feasible is a view
    size = space.sizes @ selected
    if problem.has_costs and (n_required := min_size - size - 1) > 0:
        budget -= np.sort((space.prices // space.sizes)[feasible])[:n_required].sum()
    feasible &= space.sizes <= max_size - size
    feasible &= space.prices <= budget - space.prices @ selected
    return mask
