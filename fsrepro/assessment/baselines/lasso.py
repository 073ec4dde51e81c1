"""The cross-validated lasso, by proximal Newton steps on an active set (Friedman et al., 2010).

scikit-learn's logistic lasso has no warm start along the penalty path. Repeated in every outer
fold, it would take many times as long as the model for which it is a baseline.
"""

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.objectives import Outcome
from fsrepro.splitters import Split

# The ratio of consecutive penalties, and their number. The last is 1e-4 of the first, as in glmnet.
PENALTY_RATIO, N_PENALTIES = 0.75, 33
# The path stops after this many consecutive penalties that do not lower the held-out loss by this
# fraction. Heuristics.
MAX_STALLED_PENALTIES, MIN_IMPROVEMENT = 6, 1e-5
# Limits on Newton steps per fit, halvings per line search, and new features per step. Heuristics.
MAX_STEPS, MAX_HALVINGS, MAX_ENTERING = 100, 20, 100
# The sweep limit and the tolerance of coordinate descent. Conventional values.
MAX_SWEEPS, SWEEP_TOLERANCE = 1000, 1e-9


class Lasso:
    """A solver for the mean loss plus an L1 penalty. Each fit is warm-started from the last.

    ``design`` has a row for each standardised feature, and then a row of ones for the intercept.
    """

    def __init__(self, design: np.ndarray, outcome: Outcome) -> None:
        self.design, self.outcome = design, outcome
        self.coefficients = np.zeros((len(outcome.targets), len(design)))
        self.coefficients[:, -1] = outcome.fit_null_intercept()
        self._linear = self.coefficients[:, -1:] * design[-1]
        self._loss = self._compute_mean_loss(self._linear)
        self._update_derivatives()

    @property
    def max_penalty(self) -> float:
        """The smallest penalty at which all coefficients are 0. Valid only before the first fit."""
        return float(np.abs(self._gradient[:, :-1]).max(initial=0.0))

    def fit(self, penalty: float, tolerance: float | None = None) -> np.ndarray:
        """Return the coefficients at ``penalty``, of shape (n_outputs, n_features + 1)."""
        tolerance = self.outcome.family.lasso_tolerance if tolerance is None else tolerance
        for _ in range(MAX_STEPS):
            decrease = self._take_step(penalty)
            violates_kkt = (self.coefficients == 0) & (np.abs(self._gradient) > 1.01 * penalty)
            if decrease <= 0 or (decrease < tolerance and not violates_kkt.any()):
                break
        return self.coefficients

    def _take_step(self, penalty: float) -> float:
        """Take one Newton step with a line search, and return the relative decrease."""
        change, linear_change = np.zeros_like(self.coefficients), np.empty_like(self._linear)
        for k, (start, gradient) in enumerate(zip(self.coefficients, self._gradient, strict=True)):
            active = self._find_active_set(start, gradient, penalty)
            design = self.design if len(active) == len(start) else self.design[active]
            weighted = design * self._root_curvature[k]
            optimum = _run_coordinate_descent(
                weighted @ weighted.T, gradient[active], start[active], penalty
            )
            change[k, active] = optimum - start[active]
            linear_change[k] = change[k, active] @ design
        old_value = self._loss + penalty * np.abs(self.coefficients[:, :-1]).sum()
        for length in 0.5 ** np.arange(MAX_HALVINGS):
            coefficients = self.coefficients + length * change
            linear = self._linear + length * linear_change
            loss = self._compute_mean_loss(linear)
            if (new_value := loss + penalty * np.abs(coefficients[:, :-1]).sum()) < old_value:
                self.coefficients, self._linear, self._loss = coefficients, linear, loss
                self._update_derivatives()
                return 1 - new_value / old_value
        return 0.0

    def _find_active_set(
        self, coefficients: np.ndarray, gradient: np.ndarray, penalty: float
    ) -> np.ndarray:
        active = coefficients != 0
        active[-1] = True
        entering = np.flatnonzero(~active & (np.abs(gradient) > penalty))
        active[entering[np.argsort(-np.abs(gradient[entering]))[:MAX_ENTERING]]] = True
        return np.flatnonzero(active)

    def _compute_mean_loss(self, linear: np.ndarray) -> float:
        losses = self.outcome.compute_losses(linear)
        return float(losses.mean()) / self.outcome.family.loss_factor

    def _update_derivatives(self) -> None:
        outcome, n_rows = self.outcome, self._linear.shape[1]
        first, second = outcome.family.compute_derivatives(
            outcome.targets, self._linear, outcome.offset
        )
        self._gradient = first @ self.design.T / n_rows
        self._root_curvature = np.sqrt(np.maximum(second, 1e-6) / n_rows)


def fit_lasso_cv(design: np.ndarray, outcome: Outcome, folds: list[Split]) -> np.ndarray:
    """Return the coefficients at the penalty with the lowest held-out loss."""
    full_solver = Lasso(design, outcome)
    penalties = full_solver.max_penalty * PENALTY_RATIO ** np.arange(N_PENALTIES)
    paths = [
        (
            Lasso(design.take(train, axis=1), outcome.take_rows(train)),
            design.take(test, axis=1),
            outcome.take_rows(test),
        )
        for train, test in folds
    ]
    best_index, best_loss = 0, np.inf
    for index, penalty in enumerate(penalties):
        loss = sum(
            test_outcome.compute_losses(lasso.fit(penalty) @ test_design).sum()
            for lasso, test_design, test_outcome in paths
        )
        if loss < best_loss * (1 - MIN_IMPROVEMENT):
            best_index, best_loss = index, loss
        elif index - best_index >= MAX_STALLED_PENALTIES:
            break
    for penalty in penalties[best_index % 3 : best_index : 3]:  # warm starts
        full_solver.fit(penalty)
    return full_solver.fit(penalties[best_index], tolerance=1e-6)


@kernel
def _run_coordinate_descent(
    gram: np.ndarray, gradient: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """Minimise a quadratic plus the L1 penalty, which does not apply to the last coordinate."""
    w, gradient = start.copy(), gradient.copy()
    for _ in range(MAX_SWEEPS):
        max_change = 0.0
        for j in range(len(w)):
            if gram[j, j] <= 0:
                continue
            correlation = gram[j, j] * w[j] - gradient[j]
            shrunk = max(abs(correlation) - (penalty if j < len(w) - 1 else 0.0), 0.0) / gram[j, j]
            optimum = np.copysign(shrunk, correlation)
            step = optimum - w[j]
            if step != 0:
                w[j] = optimum
                max_change = max(max_change, gram[j, j] * step * step)
                for i in range(len(w)):
                    gradient[i] += step * gram[j, i]
        if max_change < SWEEP_TOLERANCE:
            break
    return w
