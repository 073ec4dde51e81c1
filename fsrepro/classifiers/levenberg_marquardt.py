"""Levenberg-Marquardt training of a tanh network (Hagan and Menhaj 1994).

Arrays have one column per training row. J is the Jacobian, e the residuals and mu the damping.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.special import expit

from fsrepro.classifiers import jacobian
from fsrepro.compiled import kernel

# The initial and the maximum damping are the defaults of MATLAB's trainer. The minimum is a
# convention that keeps repeated decreases from underflowing to 0.
INITIAL_DAMPING, MIN_DAMPING, MAX_DAMPING = 1e-3, 1e-20, 1e10
MIN_GRADIENT = 1e-10  # training stops below this gradient norm; a convention
# Heuristic memory limits: for the system with its factor, and for one block of input products.
MAX_BYTES, MAX_PAIR_BYTES = 2**31, 2**26


class Weights(NamedTuple):
    """The weight matrices of both layers, with one row per unit and the bias last."""

    hidden: np.ndarray
    output: np.ndarray

    def add_step(self, step: np.ndarray) -> Weights:
        """Return the weights plus the flat vector ``step``, in which hidden weights come first."""
        return Weights(*_add_flat_step(self.hidden, self.output, step))


def append_bias(X: np.ndarray) -> np.ndarray:
    """Return ``X.T`` with a row of ones appended as the bias input."""
    inputs = np.ones((X.shape[1] + 1, len(X)))
    inputs[:-1] = X.T
    return inputs


def propagate_forward(
    weights: Weights, inputs: np.ndarray, logistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the hidden activations, with a last row of ones, and the outputs."""
    activations = compute_activations(weights.hidden.dot(inputs))
    outputs = weights.output.dot(activations)
    return activations, expit(outputs) if logistic else outputs


class Linearisation(NamedTuple):
    """The factors of the Jacobian J at one point."""

    inputs: np.ndarray
    activations: np.ndarray
    hidden_derivatives: np.ndarray
    output_derivatives: np.ndarray
    output_weights: np.ndarray


class DampedSystem:
    """A symmetric system, stored as its upper triangle, that is solved for several dampings."""

    def __init__(self, size: int) -> None:
        self.matrix, self._factor = np.zeros((size, size)), np.zeros((size + 1, size + 1))

    def solve_damped(self, damping: float, rhs: np.ndarray) -> np.ndarray | None:
        """Solve by Cholesky factorisation; return None if rounding makes the matrix indefinite."""
        # With rhs appended as a last column, the factorisation also does the forward substitution.
        _augment_matrix(self._factor, self.matrix, damping, rhs)
        failed = dpotrf(self._factor.T, 1, 0, 1)[1]
        return None if failed else _back_substitute(self._factor)


class PrimalSystem(DampedSystem):
    """The primal system (J'J + mu I) step = J'e, with one equation per weight."""

    def __init__(self, inputs: np.ndarray, n_weights: int, logistic: bool) -> None:
        self.logistic = logistic
        super().__init__(n_weights)
        pair_bytes = 4 * len(inputs) * (len(inputs) + 1)
        width = max(256, MAX_PAIR_BYTES // pair_bytes)
        self.blocks = [slice(start, start + width) for start in range(0, inputs.shape[1], width)]
        # The products of input pairs are constant, so they are cached if they fit in one block.
        self.input_pairs = jacobian.multiply_row_pairs(inputs) if len(self.blocks) == 1 else None

    def update_matrix(
        self, point: Linearisation, residuals: np.ndarray, gradient: np.ndarray
    ) -> None:
        """Fill the upper triangle of J'J."""
        self.gradient = gradient
        # Linear outputs all have derivative 1, so one pass over the rows suffices for all of them.
        squared = point.output_derivatives[: None if self.logistic else 1] ** 2
        self.matrix.fill(0.0)
        if self.input_pairs is not None:
            jacobian.add_gauss_newton_matrix(
                self.matrix, self.input_pairs, *point[:3], squared, point.output_weights
            )
            return
        for block in self.blocks:
            x, a, d, s2 = (np.ascontiguousarray(f[:, block]) for f in (*point[:3], squared))
            jacobian.add_gauss_newton_matrix(
                self.matrix, jacobian.multiply_row_pairs(x), x, a, d, s2, point.output_weights
            )

    def compute_step(self, damping: float) -> np.ndarray | None:
        """Return the step for ``damping``, or None if the factorisation fails."""
        return self.solve_damped(damping, self.gradient)


class DualSystem(DampedSystem):
    """The dual system, step = J'(JJ' + mu I)^-1 e, with one equation per output and row."""

    def __init__(self, inputs: np.ndarray, n_residuals: int) -> None:
        self.input_gram = inputs.T @ inputs
        super().__init__(n_residuals)

    def update_matrix(
        self, point: Linearisation, residuals: np.ndarray, gradient: np.ndarray
    ) -> None:
        """Fill the upper triangle of JJ'."""
        self.point, self.residuals = point, residuals
        jacobian.fill_row_gram(self.matrix, self.input_gram, *point[1:])

    def compute_step(self, damping: float) -> np.ndarray | None:
        """Return the step for ``damping``, or None if the factorisation fails."""
        solution = self.solve_damped(damping, self.residuals.ravel())
        if solution is None:
            return None
        return jacobian.back_propagate(*self.point, solution.reshape(self.residuals.shape))


def train_network(
    weights: Weights, inputs: np.ndarray, targets: np.ndarray, logistic: bool, max_epochs: int
) -> tuple[Weights, list[float], int]:
    """Train from ``weights``; return the final weights, the loss curve and the epoch count."""
    system = _create_system(weights, inputs, targets.size, logistic)
    activations, outputs = propagate_forward(weights, inputs, logistic)
    residuals = targets - outputs
    losses = [float(np.vdot(residuals, residuals)) / residuals.size]
    damping = INITIAL_DAMPING
    for epoch in range(1, max_epochs + 1):
        factors = jacobian.compute_factors(activations, outputs, logistic, weights.output)
        point = Linearisation(inputs, activations, *factors)
        gradient = jacobian.back_propagate(*point, residuals)
        if gradient.dot(gradient) < MIN_GRADIENT**2:
            return weights, losses, epoch
        system.update_matrix(point, residuals, gradient)
        while True:
            if (step := system.compute_step(damping)) is not None:
                candidate = weights.add_step(step)
                activations, outputs = propagate_forward(candidate, inputs, logistic)
                residuals = targets - outputs
                if (loss := float(np.vdot(residuals, residuals)) / residuals.size) < losses[-1]:
                    break
            damping *= 10.0
            if damping > MAX_DAMPING:
                return weights, losses, epoch
        weights, damping = candidate, max(damping * 0.1, MIN_DAMPING)
        losses.append(loss)
    return weights, losses, max_epochs


def _create_system(
    weights: Weights, inputs: np.ndarray, n_residuals: int, logistic: bool
) -> PrimalSystem | DualSystem:
    """Create the primal or the dual system, whichever has fewer equations."""
    n_weights = weights.hidden.size + weights.output.size
    if 16 * min(n_weights, n_residuals) ** 2 > MAX_BYTES:
        raise ValueError(
            f"{n_weights:,} weights and {n_residuals:,} residuals require matrices of more than "
            f"{MAX_BYTES // 2**30} GiB. Reduce n_hidden or the number of features or rows."
        )
    if n_residuals < n_weights:
        return DualSystem(inputs, n_residuals)
    return PrimalSystem(inputs, n_weights, logistic)


@kernel(fastmath={"contract"}, error_model="numpy")
def compute_activations(sums: np.ndarray) -> np.ndarray:
    """Return ``tanh(sums)`` to within a few ulps, with a last row of ones for the bias.

    The [7/6] Pade approximant gives tanh(x / 8) = p / q, and the double-angle formula is applied
    three times. This vectorises, and is several times faster than ``np.tanh`` without AVX-512.
    """
    activations = np.empty((len(sums) + 1, sums.shape[1]))
    for h in range(len(sums)):
        for n in range(sums.shape[1]):
            x = sums[h, n] / 8
            square = x * x
            p = x * (135135 + square * (17325 + square * (378 + square)))
            q = 135135 + square * (62370 + square * (3150 + square * 28))
            for _ in range(3):
                p, q = 2 * p * q, p * p + q * q
            # In float64, tanh(8 * 2.4) rounds to 1.
            activations[h, n] = np.copysign(1.0, x) if abs(x) > 2.4 else p / q
    activations[-1] = 1.0
    return activations


@kernel
def _add_flat_step(
    hidden: np.ndarray, output: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``hidden`` and ``output`` plus their slices of the flat vector ``step``."""
    total = step.copy()
    for i, weight in enumerate(hidden.ravel()):
        total[i] += weight
    for i, weight in enumerate(output.ravel()):
        total[hidden.size + i] += weight
    return total[: hidden.size].reshape(hidden.shape), total[hidden.size :].reshape(output.shape)


@kernel
def _augment_matrix(target: np.ndarray, upper: np.ndarray, damping: float, rhs: np.ndarray) -> None:
    """Write the upper triangle of ``upper + damping * I``, bordered by ``rhs``, to ``target``."""
    for i in range(len(upper)):
        row, source = target[i, i:], upper[i, i:]
        for j in range(len(source)):
            row[j] = source[j]
        row[0], row[-1] = row[0] + damping, rhs[i]
    target[-1, -1] = 1e300  # keeps the bordered matrix positive definite


@kernel(fastmath={"reassoc", "contract"})
def _back_substitute(factor: np.ndarray) -> np.ndarray:
    """Back-substitute the last column of the bordered upper-triangular ``factor``."""
    solution = np.empty(len(factor) - 1)
    for i in range(len(solution) - 1, -1, -1):
        row, solved, total = factor[i, i + 1 :], solution[i + 1 :], factor[i, -1]
        for j in range(len(solved)):
            total -= row[j] * solved[j]
        solution[i] = total / factor[i, i]
    return solution
