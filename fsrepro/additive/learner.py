"""Fit additive models to one set of training rows, and score the candidates for addition."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsrepro.additive.basis import Basis
from fsrepro.additive.design_effects import estimate_design_effects
from fsrepro.additive.random_effects import Grid, RandomEffects
from fsrepro.additive.table import N_FREQUENT_LEVELS
from fsrepro.objectives import Objective, Outcome
from fsrepro.objectives.objective import MAX_NEWTON_COEFFICIENTS

# The statistical constants here were tuned as described in docs/accuracy.md.
# The number of cosines in a curve, and the row count from which it has one more.
N_COSINES, MIN_ROWS_FOR_EXTRA_COSINE = 4, 1_000
# Empirical Bayes pseudo-counts, in degrees of freedom: the weight of the pooled variance in each
# unit's variance, and the weight of the prior variance in the pooled one.
POOLED_PSEUDO_COUNT, PRIOR_PSEUDO_COUNT = 1.0, 3.0
# The fraction of the log Occam factor that is subtracted from a gain, so that having many levels
# is no advantage.
OCCAM_WEIGHT = 0.3
# Ranking bonus in nats: MAX_BONUS * sqrt(min(marginal_gain / SATURATION_GAIN, 1)). Of candidates
# with similar gains, one that also has a marginal effect is more likely to be relevant.
MAX_BONUS, SATURATION_GAIN = 2.0, 16.0
# The remaining constants are heuristics that trade precision for speed.
# The number of candidates, ranked by approximate gain, that get a full score test.
MAX_SCORE_TESTS = 16
# The solver's tolerance along the path.
PATH_TOLERANCE = 1e-2
# With more rows, updated penalties change the fit too little to justify a refit at each step.
MAX_ROWS_TO_REFIT = 1_000
# The priors are updated again, up to this many times, while a variance grows by more than this
# factor, as that of a rare level with a very large effect does.
MAX_PRIOR_UPDATES, MAX_VARIANCE_GROWTH = 5, 10.0
# The backfitting sweeps of a model with random effects, along the path.
PATH_SWEEPS = 2
# A sweep refits a large model's coefficients only if that is expected to gain this many nats.
MIN_REFIT_GAIN = 2.0
# The limit on one step of a random effect, as a multiple of the family's linear scale.
MAX_RANDOM_EFFECT_STEP = 2.0


class UnitModel(NamedTuple):
    """A fit on some units. A unit is a column, or a group of columns that enter together."""

    units: tuple[int, ...]
    functions: np.ndarray
    """The indices of the units' basis functions, in the order of the units."""
    coefficients: np.ndarray
    """Of shape (n_outputs, n_functions + 1). The last is the intercept."""
    variances: np.ndarray
    """The prior variance of each function's coefficient."""
    pooled_variance: float
    """The prior variance for a unit that has not been fitted yet."""
    dispersion: float
    random_effects: dict[int, RandomEffects]
    """By column index, for the columns that have a grid in `Learner.grids`."""


class Learner:
    """The training rows' basis and objective. Unit u starts at column ``column_starts[u]``."""

    def __init__(
        self,
        values: np.ndarray,
        n_levels: np.ndarray,
        column_starts: np.ndarray,
        outcome: Outcome,
        groups: np.ndarray | None,
        curves: bool,
    ) -> None:
        self.outcome, self.family = outcome, outcome.family
        self.column_starts, self.n_rows = column_starts, outcome.weights.sum()
        n_cosines = curves * (N_COSINES + bool(self.n_rows >= MIN_ROWS_FOR_EXTRA_COSINE))
        self.basis = Basis.from_values(values, n_levels, outcome.weights, n_cosines)
        self.function_starts = self.basis.starts[column_starts]
        design = self.basis.build_design(values, np.arange(len(values)))
        self.objective = Objective.from_design(
            self.family, design, outcome.smooth_targets(), outcome.weights, outcome.offset
        )
        self.column_units = np.arange(len(column_starts) - 1).repeat(np.diff(column_starts))
        self.grids = {
            column: Grid.from_codes(values[column], n_levels[column])
            for column in np.flatnonzero(n_levels > N_FREQUENT_LEVELS).tolist()
        }
        self.design_effects = np.ones(len(column_starts) - 1)
        self._function_design_effects = None
        if groups is not None:
            self.design_effects = estimate_design_effects(
                design, self.function_starts, outcome, groups
            )
            self._function_design_effects = self.design_effects.repeat(
                np.diff(self.function_starts)
            )

    @cached_property
    def marginal_gains(self) -> np.ndarray:
        """Each unit's approximate gain over the null model."""
        model = self.fit_null_model()
        objective, linear = self._set_penalties(model), self.predict(model)
        gains = self._approximate_gains(*objective.compute_gradient(linear))
        return gains + self._compute_rare_level_gains(model, linear, np.ones(len(gains), bool))

    @cached_property
    def marginal_gain_bonuses(self) -> np.ndarray:
        """The amount that is added to each unit's gain when units are ranked."""
        return MAX_BONUS * np.sqrt(np.minimum(self.marginal_gains / SATURATION_GAIN, 1))

    def fit_null_model(self) -> UnitModel:
        """Return the model with only an intercept."""
        intercept, variance = self.outcome.fit_null_intercept()[:, None], self.family.prior_variance
        return UnitModel((), np.empty(0, np.int64), intercept, np.empty(0), variance, 1.0, {})

    def predict(self, model: UnitModel) -> np.ndarray:
        """Return the linear predictor of the training rows."""
        design = self.objective.X[np.concatenate((model.functions, [-1])), : self.objective.n_rows]
        return model.coefficients @ design + self._sum_random_effects(model)

    def predict_rows(self, models: list[UnitModel], values: np.ndarray) -> list[np.ndarray]:
        """Return nested models' linear predictors at ``values``, the last model's columns."""
        ranges = _expand_ranges(self.column_starts, models[-1].units)
        columns = np.concatenate([np.empty(0, np.int64), *ranges])
        design = self.basis.build_design(values, columns)[:, : values.shape[1]]
        grids = {
            column: self.grids[column].locate_rows(values[columns.tolist().index(column)])
            for column in models[-1].random_effects
        }
        return [
            model.coefficients[:, :-1] @ design[: len(model.functions)]
            + (model.coefficients[:, -1:] + self._sum_random_effects(model, grids))
            for model in models
        ]

    def compute_gains(
        self, model: UnitModel, linear: np.ndarray, candidate_mask: np.ndarray
    ) -> np.ndarray:
        """Return the gain, in nats, from adding each unit to ``model``.

        At most `MAX_SCORE_TESTS` units of ``candidate_mask`` are tested. All others get -inf.
        """
        objective = self._set_penalties(model)
        gradient, curvature = objective.compute_gradient(linear)
        candidates = np.flatnonzero(candidate_mask)
        rare_level_gains = self._compute_rare_level_gains(model, linear, candidate_mask)
        if len(candidates) > MAX_SCORE_TESTS:
            estimates = self._approximate_gains(gradient, curvature) / model.dispersion
            estimates = (estimates + rare_level_gains)[candidates]
            if len(estimates) > 4 * MAX_SCORE_TESTS:
                is_top = estimates >= np.partition(estimates, -MAX_SCORE_TESTS)[-MAX_SCORE_TESTS]
                candidates, estimates = candidates[is_top], estimates[is_top]
            candidates = candidates[np.argsort(-estimates, kind="stable")[:MAX_SCORE_TESTS]]
        ranges = self.function_starts[candidates], self.function_starts[candidates + 1]
        decreases, log_occam = objective.compute_gains(
            model.functions, gradient, curvature, *ranges
        )
        gains = np.full(len(candidate_mask), -np.inf)
        # A constant column has no Occam penalty, and must not outrank a weak column for that.
        decreases /= model.dispersion * self.design_effects[candidates]
        gains[candidates] = np.where(log_occam > 1e-9, decreases - OCCAM_WEIGHT * log_occam, -1e9)
        return gains + rare_level_gains

    def add_units(self, model: UnitModel, *units: int) -> tuple[UnitModel, np.ndarray]:
        """Add ``units``, fit, update the priors and refit. Also return the linear predictor."""
        functions = np.concatenate([model.functions, *_expand_ranges(self.function_starts, units)])
        n_fitted = len(model.functions)
        start = np.zeros((len(model.coefficients), len(functions) + 1))
        start[:, :n_fitted], start[:, -1] = model.coefficients[:, :-1], model.coefficients[:, -1]
        variances = np.full(len(functions), model.pooled_variance)
        variances[:n_fitted] = model.variances
        extended = UnitModel(
            model.units + units,
            functions,
            start,
            variances,
            model.pooled_variance,
            model.dispersion,
            model.random_effects
            | {c: self.make_zero_effects(c) for c in self.grids if self.column_units[c] in units},
        )
        for _ in range(MAX_PRIOR_UPDATES):
            fitted, linear = self.fit(extended)
            extended = self.update_priors(fitted, linear)
            if (extended.variances <= MAX_VARIANCE_GROWTH * fitted.variances).all():
                break
        return self.fit(extended) if self.n_rows <= MAX_ROWS_TO_REFIT else (extended, linear)

    def remove_unit(self, model: UnitModel, unit: int) -> UnitModel:
        """Return ``model`` without ``unit``, as the starting point of a fit."""
        start, stop = self.function_starts[unit : unit + 2]
        is_retained = (model.functions < start) | (model.functions >= stop)
        return model._replace(
            units=tuple(other for other in model.units if other != unit),
            functions=model.functions[is_retained],
            coefficients=model.coefficients[:, np.append(is_retained, True)],
            variances=model.variances[is_retained],
            random_effects={
                c: fit for c, fit in model.random_effects.items() if self.column_units[c] != unit
            },
        )

    def fit(
        self, model: UnitModel, tolerance: float = PATH_TOLERANCE, n_sweeps: int = PATH_SWEEPS
    ) -> tuple[UnitModel, np.ndarray]:
        """Refit the coefficients under the model's priors. Also return the linear predictor.

        Random effects are fitted in turn with the coefficients, ``n_sweeps`` times (backfitting).
        """
        objective, coefficients = self._set_penalties(model), model.coefficients
        if not model.random_effects:
            coefficients, linear = objective.fit_columns(model.functions, coefficients, tolerance)
            return model._replace(coefficients=coefficients), linear
        fits = dict(model.random_effects)
        max_step = MAX_RANDOM_EFFECT_STEP * self.family.compute_linear_scale(self.outcome.targets)
        for _ in range(n_sweeps):
            shift = np.asarray(self._sum_random_effects(model._replace(random_effects=fits)))
            linear = self.predict(model._replace(coefficients=coefficients, random_effects=fits))
            if not self._is_near_optimum(model._replace(coefficients=coefficients), linear):
                coefficients, linear = objective.shift_offset(shift).fit_columns(
                    model.functions, coefficients, tolerance
                )
                linear = linear + shift
            for column, fit in fits.items():
                updated = self.fit_random_effects(column, fit, linear, model.dispersion)
                step = (updated.effects - fit.effects).clip(-max_step, max_step)
                step *= self.family.intercept_damping
                fits[column] = updated._replace(effects=fit.effects + step)
                linear += self.grids[column].evaluate(step)
            if not (shift.any() or any(fit.effects.any() for fit in fits.values())):
                break
        return model._replace(coefficients=coefficients, random_effects=fits), linear

    def make_zero_effects(self, column: int) -> RandomEffects:
        """Return the starting point of a column's random effects."""
        shape = len(self.outcome.targets), len(self.grids[column].nodes)
        return RandomEffects(np.zeros(shape), 0.0, 0.0)

    def fit_random_effects(
        self,
        column: int,
        start: RandomEffects,
        linear: np.ndarray,
        dispersion: float,
        rows: np.ndarray | None = None,
    ) -> RandomEffects:
        """Take a Newton step for one column's random effects, which ``linear`` includes.

        It uses the training rows with the indices ``rows``, or all of them.
        """
        derivatives, weights = self.objective.compute_derivatives(linear), self.outcome.weights
        design_effect = self.design_effects[self.column_units[column]]
        if design_effect > 1 or rows is not None:
            factors = np.zeros(derivatives.shape[-1])
            factors[slice(None) if rows is None else rows] = 1 / design_effect
            derivatives, weights = derivatives * factors, weights * factors[: len(weights)]
        free_dispersion = dispersion if self.family.has_dispersion else None
        return self.grids[column].fit_effects(start.effects, derivatives, weights, free_dispersion)

    def update_priors(self, model: UnitModel, linear: np.ndarray) -> UnitModel:
        """Take one empirical Bayes step (MacKay, 1992), which shrinks strong units less."""
        if not model.units:
            return model
        curvature = self.objective.compute_curvature(linear).sum()
        information = curvature * self.basis.variances[model.functions]
        if self._function_design_effects is not None:
            information /= self._function_design_effects[model.functions]
        function_dof = 1 - 1 / (1 + information * model.variances / model.dispersion)
        units = np.array(model.units)
        widths = self.function_starts[units + 1] - self.function_starts[units]
        starts = widths.cumsum() - widths
        n_free = len(model.coefficients) - self.family.n_redundant_outputs
        squares = np.add.reduceat((model.coefficients[:, :-1] ** 2).sum(axis=0) / n_free, starts)
        dof = np.add.reduceat(function_dof, starts)
        n_effects = 1 + dof @ self.design_effects[units]
        n_effects += sum(fit.dof for fit in model.random_effects.values())
        dispersion = self.family.estimate_dispersion(self.outcome, linear, n_effects)
        prior = self.family.prior_variance * dispersion
        pooled = (squares.sum() + PRIOR_PSEUDO_COUNT * prior) / (dof.sum() + PRIOR_PSEUDO_COUNT)
        pooled *= self.family.pooled_variance_factor
        variances = (squares + POOLED_PSEUDO_COUNT * pooled) / (dof + POOLED_PSEUDO_COUNT)
        return model._replace(
            variances=variances.repeat(widths), pooled_variance=pooled, dispersion=dispersion
        )

    def _approximate_gains(self, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Estimate every unit's gain from the diagonal of the Hessian."""
        hessian_diagonal = curvature.sum() * self.basis.variances + self.objective.penalties[:-1]
        gains = np.einsum("sk,sk->s", gradient, gradient)[:-1] / (2 * hessian_diagonal)
        return np.add.reduceat(gains, self.function_starts[:-1]) / self.design_effects

    def _is_near_optimum(self, model: UnitModel, linear: np.ndarray) -> bool:
        """Return whether a large model would gain too little from a refit to justify its cost."""
        if model.coefficients.size <= MAX_NEWTON_COEFFICIENTS:
            return False
        first, second, _ = self.objective.compute_derivatives(linear)
        penalties = self.objective.penalties[model.functions]
        gradient = (first @ self.objective.X.T)[:, model.functions]
        gradient += penalties * model.coefficients[:, :-1]
        curvature = second.sum(axis=1, keepdims=True) * self.basis.variances[model.functions]
        gain = (gradient**2 / (curvature + penalties)).sum() / (2 * model.dispersion)
        return bool(gain < MIN_REFIT_GAIN)

    def _compute_rare_level_gains(
        self, model: UnitModel, linear: np.ndarray, candidate_mask: np.ndarray
    ) -> np.ndarray:
        """Return the log evidence for the random effects of each unit in ``candidate_mask``."""
        gains = np.zeros(len(candidate_mask))
        for column in self.grids:
            if candidate_mask[unit := self.column_units[column]]:
                start = self.make_zero_effects(column)
                fit = self.fit_random_effects(column, start, linear, model.dispersion)
                gains[unit] += fit.log_evidence
        return gains

    def _sum_random_effects(
        self, model: UnitModel, grids: dict[int, Grid] | None = None
    ) -> np.ndarray | int:
        """Return the sum of the random effects at the rows of ``grids``, by default in training."""
        grids = self.grids if grids is None else grids
        return sum(grids[c].evaluate(fit.effects) for c, fit in model.random_effects.items())

    def _set_penalties(self, model: UnitModel) -> Objective:
        """Write the model's priors into the shared objective, and return the objective."""
        penalties = self.objective.penalties
        penalties[:-1] = model.dispersion / model.pooled_variance
        penalties[model.functions] = model.dispersion / model.variances
        if self._function_design_effects is not None:
            penalties[:-1] *= self._function_design_effects
        return self.objective


def _expand_ranges(starts: np.ndarray, units: tuple[int, ...]) -> list[np.ndarray]:
    return [np.arange(starts[unit], starts[unit + 1]) for unit in units]
