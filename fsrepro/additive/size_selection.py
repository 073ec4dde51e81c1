"""Choose the subset size by repeating forward selection in each cross-validation fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from time import monotonic

import numpy as np

from fsrepro.additive.path import ForwardPath
from fsrepro.additive.problem import Problem
from fsrepro.objectives.outcome import LOSS_TOLERANCE, Outcome
from fsrepro.parallel import Workers

# Paths first grow to INITIAL_SIZE columns. They then grow past the size that would be selected, by
# the larger of this many columns and this factor. Heuristics.
INITIAL_SIZE, LOOKAHEAD_COLUMNS, LOOKAHEAD_FACTOR = 10, 4, 1.3
# A subset is equivalent to the best if its excess error is at most this fraction of the best's
# improvement on the null model, and at most twice this fraction of the best's error. Tuned as
# described in docs/accuracy.md.
EQUIVALENCE_MARGIN = 0.01
# The standard errors by which a costlier subset must beat a cheaper one: a one-sided 5% test.
CRITICAL_Z = 1.645


@dataclass(frozen=True)
class ValidatedPath:
    """The path on all rows, with the folds' held-out predictions at each feasible size."""

    units: list[tuple[int, ...]]
    costs: np.ndarray
    linear: np.ndarray
    """Of shape (n_sizes, n_outputs, n_test_rows), with the folds' test rows concatenated."""
    losses: np.ndarray
    """Of shape (n_sizes, n_test_rows)."""


@dataclass(frozen=True)
class SizeSelection:
    """The selected step of a validated path, with the outcome and groups of the test rows."""

    path: ValidatedPath
    step: int
    outcome: Outcome
    groups: np.ndarray | None
    folds: list[slice]
    """Each fold's range among the concatenated test rows."""
    timed_out: bool = False

    @property
    def units(self) -> tuple[int, ...]:
        """The selected units, in the order in which they were added."""
        return self.path.units[self.step]


def select_size(
    problem: Problem,
    n_jobs: int | None,
    on_size: Callable[[int], None],
    choose_best: bool = False,
    deadline: float = np.inf,
) -> SizeSelection:
    """Extend the paths until the cross-validated error stops decreasing, and select a step.

    The selected step is the cheapest whose error is within the equivalence margin of the lowest.
    ``choose_best`` sets the equivalence margin to 0. No round starts after ``deadline``.
    """
    space, (outcome, groups) = problem.space, problem.concatenate_test_rows()
    bounds = np.cumsum([0, *(len(test) for _, test in problem.folds)]).tolist()
    folds = [slice(*pair) for pair in pairwise(bounds)]
    workers = Workers(problem, n_jobs, threads=True)
    splits, rankings = [None, *problem.folds], (False, True) if problem.has_costs else (False,)
    paths = [ForwardPath(split, rank_by_cost) for rank_by_cost in rankings for split in splits]
    min_size = max(space.min_size, space.kept_size)
    size = min(max(INITIAL_SIZE, min_size + LOOKAHEAD_COLUMNS), space.max_size)
    while True:
        paths = workers.map_tasks(_extend_path, [(path, size) for path in paths])
        on_size(size)
        validated = [
            _validate_path(problem, outcome, *paths[start : start + len(splits)])
            for start in range(0, len(paths), len(splits))
        ]
        steps = [(path, _select_step(path, outcome, folds, choose_best)) for path in validated]
        selection = SizeSelection(*_select_cheapest(steps, outcome, groups), outcome, groups, folds)
        n_selected = len(problem.get_columns(selection.units))
        lookahead_size = max(n_selected + LOOKAHEAD_COLUMNS, round(n_selected * LOOKAHEAD_FACTOR))
        if (next_size := min(lookahead_size, space.max_size)) <= size:
            return selection
        if monotonic() > deadline:
            return replace(selection, timed_out=True)
        size = next_size


def fit_calibration_slope(problem: Problem, selection: SizeSelection) -> float:
    """Return the factor on all effects that best fits the selected size's held-out predictions.

    A fold's training mean moves against its test mean, most of all with few groups. That says
    nothing about the effects, so the fraction of it that they do not explain is removed first.
    """
    outcome, linear = selection.outcome, selection.path.linear[selection.step].copy()
    loss = outcome.average_rows(selection.path.losses[selection.step])
    unexplained = min(loss / (outcome.compute_null_loss() + LOSS_TOLERANCE), 1.0)
    for (train, _), rows in zip(problem.folds, selection.folds, strict=True):
        shift = problem.outcome.take_rows(train).fit_null_intercept() - outcome.fit_null_intercept()
        linear[:, rows] -= unexplained * shift[:, None]
    return outcome.family.fit_calibration_slope(outcome, linear)


def _extend_path(problem: Problem, task: tuple[ForwardPath, int]) -> ForwardPath:
    return task[0].extend_to_size(problem, task[1])


def _validate_path(
    problem: Problem, outcome: Outcome, full_path: ForwardPath, *fold_paths: ForwardPath
) -> ValidatedPath:
    steps = [step for step, size in enumerate(full_path.sizes) if size >= problem.space.min_size]
    units = [full_path.models[step].units for step in steps]
    costs = np.array([problem.space.feature_prices[problem.get_columns(u)].sum() for u in units])
    sizes = [full_path.sizes[step] for step in steps]
    by_fold = [[path.held_out[path.find_step(size)] for size in sizes] for path in fold_paths]
    linear = np.concatenate(by_fold, axis=2)
    return ValidatedPath(units, costs, linear, outcome.compute_losses(linear))


def _select_cheapest(
    steps: list[tuple[ValidatedPath, int]], outcome: Outcome, groups: np.ndarray | None
) -> tuple[ValidatedPath, int]:
    """Return the cheapest of ``steps`` whose loss is not significantly above the lowest."""
    # The last step of a cost-ranked path may add a costly column that is barely needed, so its
    # preceding step is a candidate too.
    reference_cost = steps[0][0].costs[steps[0][1]]
    for path, step in steps[1:]:
        if step and path.costs[step] >= reference_cost:
            steps.append((path, step - 1))
    losses = np.array([path.losses[step] for path, step in steps])
    excess = losses - losses[outcome.average_rows(losses).argmin()]
    limits = CRITICAL_Z * outcome.compute_standard_error(excess, groups)
    accepted = np.flatnonzero(outcome.average_rows(excess) <= limits)
    return min((steps[index] for index in accepted), key=lambda pair: pair[0].costs[pair[1]])


def _select_step(
    path: ValidatedPath, outcome: Outcome, folds: list[slice], choose_best: bool
) -> int:
    """Return the first step whose error is within the equivalence margin of the lowest."""
    errors, null_error = outcome.family.compute_selection_errors(
        outcome, path.linear, folds, outcome.average_rows(path.losses)
    )
    min_error = errors.min()
    improvement = np.clip(null_error - min_error, 0, 2 * min_error)
    margin = 0.0 if choose_best else EQUIVALENCE_MARGIN * improvement
    return int((errors <= min_error + margin + LOSS_TOLERANCE).argmax())
