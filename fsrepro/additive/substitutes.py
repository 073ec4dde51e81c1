"""Test which unselected columns can substitute for each selected one."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from fsrepro.additive.problem import Problem

# The number of candidates that are cross-validated for each selected unit. A heuristic cost limit.
N_CANDIDATES = 3
# A substitute must recover this fraction of the loss increase from dropping the unit, and more than
# half of it in a one-sided test at this level. Conventions.
MIN_RECOVERED_FRACTION, SIGNIFICANCE_LEVEL = 0.75, 0.05


def find_substitutes(problem: Problem, selected: tuple[int, ...]) -> pd.DataFrame:
    """Replace each selected unit by its candidates, and compare the held-out losses."""
    candidates = _find_candidates(problem, selected)
    subsets = [selected]
    for unit, others in candidates.items():
        remaining = tuple(other for other in selected if other != unit)
        subsets += [remaining, *((*remaining, other) for other in others)]
    outcome, groups = problem.concatenate_test_rows()
    subset_losses = iter(outcome.compute_losses(_predict_held_out(problem, subsets)))

    rows, full_losses = [], next(subset_losses)
    for unit, others in candidates.items():
        dropped_losses = next(subset_losses)
        increase = outcome.average_rows(dropped_losses - full_losses)
        for other in others:
            swapped_losses = next(subset_losses)
            margins = (dropped_losses + full_losses) / 2 - swapped_losses
            standard_error = max(float(outcome.compute_standard_error(margins, groups)), 1e-300)
            p_value = float(ndtr(-outcome.average_rows(margins) / standard_error))
            decrease = outcome.average_rows(dropped_losses - swapped_losses)
            recovered = float(decrease / increase) if increase > 0 else 0.0
            if recovered >= MIN_RECOVERED_FRACTION and p_value < SIGNIFICANCE_LEVEL:
                labels = _get_unit_label(problem, unit), _get_unit_label(problem, other)
                rows.append((*labels, recovered, p_value))
    return pd.DataFrame(rows, columns=["column", "stand_in", "recovered", "p_value"])


def _find_candidates(problem: Problem, selected: tuple[int, ...]) -> dict[int, list[int]]:
    """Map each selected unit to the feasible units with the largest gains once it is removed."""
    learner, space, candidates = problem.build_learner(None), problem.space, {}
    full_model = learner.add_units(learner.fit_null_model(), *selected)[0]
    for unit in (unit for unit in selected if unit not in problem.kept_units):
        remaining = np.isin(np.arange(space.n_units), selected) & (np.arange(space.n_units) != unit)
        feasible = space.sizes <= space.limits[1] - space.sizes @ remaining
        feasible &= space.prices <= space.limits[2] - space.prices @ remaining
        mask = np.append(feasible, [False] * len(problem.kept_units)).astype(bool)
        mask[list(selected)] = False
        if mask.any():
            gains = learner.compute_gains(*learner.fit(learner.remove_unit(full_model, unit)), mask)
            best = np.argsort(-gains, kind="stable")[:N_CANDIDATES]
            if others := best[gains[best] > 0].tolist():
                candidates[unit] = others
    return candidates


def _predict_held_out(problem: Problem, subsets: list[tuple[int, ...]]) -> np.ndarray:
    """Cross-validate each subset, warm-starting from the fit of ``subsets[0]``."""
    units = tuple(dict.fromkeys(unit for subset in subsets for unit in subset))
    by_fold = []
    for train, test in problem.folds:
        learner, predictions = problem.build_learner(train, units), []
        full_model = learner.add_units(learner.fit_null_model(), *range(len(subsets[0])))[0]
        for subset in subsets:
            model = full_model
            for removed in set(subsets[0]) - set(subset):
                model = learner.remove_unit(model, units.index(removed))
            added = (units.index(unit) for unit in subset if unit not in subsets[0])
            model = learner.add_units(model, *added)[0]
            columns = problem.get_columns(tuple(units[index] for index in model.units))
            predictions += learner.predict_rows([model], problem.get_values(columns, test))
        by_fold.append(np.array(predictions))
    return np.concatenate(by_fold, axis=2)


def _get_unit_label(problem: Problem, unit: int) -> object:
    labels = problem.get_labels((unit,))
    return labels[0] if len(labels) == 1 else labels
