"""Refit the selected columns on all rows, and convert the fit to an `AdditiveModel`."""

import numpy as np

from fsrepro.additive.learner import Learner, UnitModel
from fsrepro.additive.model import AdditiveModel
from fsrepro.additive.preparation import PreparedProblem
from fsrepro.additive.problem import Problem
from fsrepro.additive.random_effects import Grid
from fsrepro.additive.table import N_FREQUENT_LEVELS
from fsrepro.additive.terms import CurveTerm, FactorTerm, Term

# The solver's tolerance for the final fit, far below the statistical error. Conventional.
TOLERANCE = 1e-6
# The remaining constants are heuristics, checked on the tuning tables of docs/accuracy.md.
# The backfitting sweeps after each of two updates of the priors.
N_SWEEPS = 4
# A curve is refined if the log evidence for that exceeds this many nats, and if the held-out
# loss falls by this fraction of the null model's. Other curves stay short and smooth.
MIN_LOG_EVIDENCE, MIN_LOSS_DECREASE = 4.0, 1e-3
# A refined curve keeps the fewest knots that lose at most this fraction of the refinement.
MAX_SIMPLIFICATION_ERROR = 0.02


def fit_final_model(
    prepared: PreparedProblem, problem: Problem, units: tuple[int, ...], slope: float
) -> tuple[AdditiveModel, float]:
    """Fit ``units`` on ``problem``, calibrate the effects by ``slope`` and restore y's units.

    Also return the slope that was applied. A slope above 1 can only undo shrinkage, so it is
    limited to that which fits the training rows.
    """
    learner, columns = problem.build_learner(None, units), problem.get_columns(units)
    model, linear = learner.add_units(learner.fit_null_model(), *range(len(units)))
    model, linear = learner.fit(learner.update_priors(model, linear), TOLERANCE)
    if problem.curves:
        model = _add_refinements(learner, model, linear, problem, columns)
    for _ in range(2 if model.random_effects else 0):
        model, linear = learner.fit(learner.update_priors(model, linear), TOLERANCE, N_SWEEPS)
    family, outcome, start = learner.family, problem.outcome, model.coefficients[:, -1]
    if slope > 1:
        slope = float(np.clip(family.fit_calibration_slope(outcome, linear), 1, slope))
    intercept = family.fit_intercept(outcome, slope * (linear - start[:, None]), start)

    terms = []
    for index, column in enumerate(columns.tolist()):
        term, mean = _build_term(learner, model, index, problem, column, prepared.scale * slope)
        terms.append(term)
        intercept = intercept + mean / prepared.scale
    intercept = prepared.centre + prepared.scale * intercept
    return AdditiveModel(terms, intercept, prepared.classes, family), slope


def _add_refinements(
    learner: Learner, model: UnitModel, linear: np.ndarray, problem: Problem, columns: np.ndarray
) -> UnitModel:
    """Give random effects to the curves whose residuals show steps, spikes or oscillations."""
    outcome, basis, table, added = learner.outcome, learner.basis, problem.table, {}
    for index in np.flatnonzero((table.n_levels[columns] == 0) & (basis.n_knots > 2)).tolist():
        knots = basis.knots[index, : basis.n_knots[index]]
        grid = Grid.from_numbers(table.values[columns[index]], outcome.weights, knots)
        learner.grids[index] = grid
        start = learner.make_zero_effects(index)
        fit = learner.fit_random_effects(index, start, linear, model.dispersion)
        if fit.log_evidence <= MIN_LOG_EVIDENCE:
            continue
        decrease = total_weight = 0.0
        for train, test in problem.folds or [(np.arange(len(outcome.weights)),) * 2]:
            fit = learner.fit_random_effects(index, start, linear, model.dispersion, train)
            refined = linear + learner.family.intercept_damping * grid.evaluate(fit.effects)
            before, after = outcome.take_rows(test).compute_losses(
                np.array([linear, refined])[..., test]
            )
            decrease += (before - after) @ outcome.weights[test]
            total_weight += outcome.weights[test].sum()
        if decrease / total_weight > MIN_LOSS_DECREASE * outcome.compute_null_loss():
            added[index] = start
    return model._replace(random_effects=model.random_effects | added)


def _build_term(
    learner: Learner, model: UnitModel, index: int, problem: Problem, column: int, scale: float
) -> tuple[Term, np.ndarray]:
    """Return the centred term of the learner's column ``index``, and the mean that was removed."""
    basis, label = learner.basis, problem.table.labels[column]
    functions, n_knots = slice(*basis.starts[index : index + 2]), max(1, basis.n_knots[index])
    effects = scale * (model.coefficients[:, functions] @ basis.functions[functions]).T
    knots, effects, default = basis.knots[index, :n_knots].copy(), effects[:n_knots], effects[-1]
    levels, mean = problem.table.levels.get(column), np.zeros_like(default)
    if levels is not None:
        default = effects[-1] if len(levels.names) > N_FREQUENT_LEVELS else default
        effects = effects[np.minimum(np.arange(len(levels.names)), n_knots - 1)]
    if (fit := model.random_effects.get(index)) is not None:
        grid, deviations = learner.grids[index], scale * fit.effects.T
        masses = grid.sum_by_node(problem.outcome.weights / problem.outcome.weights.sum())
        if levels is None:
            is_knot = _simplify_curve(grid.nodes, deviations, masses, np.isin(grid.nodes, knots))
            effects = _interpolate_rows(grid.nodes[is_knot], knots, effects) + deviations[is_knot]
            knots = grid.nodes[is_knot]
            mean = masses @ _interpolate_rows(grid.nodes, knots, deviations[is_knot])
        else:
            effects[N_FREQUENT_LEVELS:] += deviations
            mean = masses @ deviations
        effects = effects - mean
        default = default - mean if default.any() else default  # 0 stands for the average
    if levels is None:
        return CurveTerm(label, knots, effects, default), mean
    return FactorTerm(label, levels, effects, default), mean


def _simplify_curve(
    nodes: np.ndarray, effects: np.ndarray, masses: np.ndarray, is_knot: np.ndarray
) -> np.ndarray:
    """Add the worst-fitted node to ``is_knot`` until interpolation is close (Ramer, 1972)."""
    max_error = MAX_SIMPLIFICATION_ERROR * masses @ (effects**2).sum(axis=1)
    while True:
        residuals = effects - _interpolate_rows(nodes, nodes[is_knot], effects[is_knot])
        errors = masses * (residuals**2).sum(axis=1)
        if errors.sum() <= max_error:
            return is_knot
        is_knot[errors.argmax()] = True


def _interpolate_rows(values: np.ndarray, knots: np.ndarray, effects: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(values, knots, output) for output in effects.T])
