"""Epoch time of `LMNetworkClassifier.fit`, SciPy's MINPACK and a NumPy reference trainer."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import least_squares
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.preprocessing import minmax_scale

from benchmarks.timing import time_function
from fsrepro import LMNetworkClassifier
from fsrepro.classifiers.network import draw_nguyen_widrow_weights

# Row count, input count, hidden units, class count and output activation (ACO paper, Table 2).
SHAPES = {
    "WDBC subset": (469, 12, 10, 2, "linear"),
    "thyroid, searching": (150, 28, 7, 2, "logistic"),
    "thyroid, final": (150, 28, 9, 2, "logistic"),
    "thyroid subset": (150, 12, 7, 2, "logistic"),
    "WPBC": (148, 32, 12, 2, "linear"),
    "dermatology": (266, 34, 10, 6, "linear"),
    "dermatology subset": (266, 7, 10, 6, "linear"),
    # The trainer was not tuned on these.
    "held out, small": (300, 8, 5, 2, "linear"),
    "held out, logistic": (400, 20, 8, 2, "logistic"),
    "held out, wide": (700, 30, 10, 2, "linear"),
    "held out, long": (2000, 10, 12, 2, "linear"),
}
# Timing rounds per trainer, of which the median is reported. A convention.
N_ROUNDS = 9


class ReferenceNetwork:
    """The same network, trained by Levenberg-Marquardt with an explicit Jacobian."""

    def __init__(self, X: np.ndarray, y: np.ndarray, n_hidden: int, output: str) -> None:
        self.inputs, self.is_logistic = np.column_stack([X, np.ones(len(X))]), output == "logistic"
        self.targets = y[:, None] * 1.0 if y.max() == 1 else np.eye(y.max() + 1)[y]
        rng = np.random.default_rng(0)
        self.hidden_weights = draw_nguyen_widrow_weights(X, n_hidden, rng)
        output_weights = rng.uniform(-0.5, 0.5, (self.targets.shape[1], n_hidden + 1))
        self.initial_weights = np.append(self.hidden_weights, output_weights)

    def _run_forward_pass(self, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        output_weights = weights[self.hidden_weights.size :].reshape(self.targets.shape[1], -1)
        activations = np.tanh(
            self.inputs @ weights[: self.hidden_weights.size].reshape(self.hidden_weights.shape).T
        )
        outputs = activations @ output_weights[:, :-1].T + output_weights[:, -1]
        return activations, output_weights, expit(outputs) if self.is_logistic else outputs

    def compute_residuals(self, weights: np.ndarray) -> np.ndarray:
        return (self._run_forward_pass(weights)[2] - self.targets).ravel()

    def compute_jacobian(self, weights: np.ndarray) -> np.ndarray:
        activations, output_weights, outputs = self._run_forward_pass(weights)
        J = np.zeros((*outputs.shape, len(weights)))
        hidden_deltas = (1 - activations**2)[:, None] * output_weights[:, :-1]
        J[..., : self.hidden_weights.size] = (
            hidden_deltas[..., None] * self.inputs[:, None, None]
        ).reshape(*outputs.shape, -1)
        for k in range(len(output_weights)):
            offset = self.hidden_weights.size + k * output_weights.shape[1]
            (
                J[:, k, offset : offset + activations.shape[1]],
                J[:, k, offset + activations.shape[1]],
            ) = activations, 1.0
        if self.is_logistic:
            J *= (outputs * (1 - outputs))[..., None]
        return J.reshape(-1, len(weights))

    def train_epochs(self, epoch_count: int) -> None:
        weights, damping = self.initial_weights, 1e-3
        residuals = self.compute_residuals(weights)
        for _ in range(epoch_count):
            J = self.compute_jacobian(weights)
            hessian, gradient = J.T @ J, J.T @ residuals
            while damping <= 1e10:
                factor = cho_factor(hessian + damping * np.eye(len(weights)), check_finite=False)
                candidate = weights - cho_solve(factor, gradient, check_finite=False)
                if (
                    candidate_residuals := self.compute_residuals(candidate)
                ) @ candidate_residuals < residuals @ residuals:
                    weights, residuals, damping = candidate, candidate_residuals, damping / 10
                    break
                damping *= 10


def _compare_trainers(
    n_rows: int, n_inputs: int, n_hidden: int, n_classes: int, output: Any
) -> dict:
    X, y = make_classification(
        n_rows, n_inputs, n_informative=5, n_classes=n_classes, flip_y=0.05, random_state=0
    )
    X = minmax_scale(X, (-1, 1))
    model, reference = (
        LMNetworkClassifier(n_hidden, 25, output, 0),
        ReferenceNetwork(X, y, n_hidden, output),
    )
    epoch_count = model.fit(X, y).n_iter_
    trainers = {"fsrepro": (lambda: model.fit(X, y), epoch_count)}
    trainers["plain NumPy"] = lambda: reference.train_epochs(epoch_count), epoch_count
    if n_classes == 2 and n_rows > len(reference.initial_weights):
        run_minpack = partial(
            least_squares,
            reference.compute_residuals,
            reference.initial_weights,
            reference.compute_jacobian,
            method="lm",
            max_nfev=35,
        )
        trainers["SciPy"] = run_minpack, run_minpack().njev
    # Interleave the trainers, so that drift in machine speed affects them equally.
    rounds = [
        [time_function(train, 1) / count for train, count in trainers.values()]
        for _ in range(N_ROUNDS)
    ]
    epoch_seconds = dict(zip(trainers, np.median(rounds, axis=0), strict=True))
    fsrepro_seconds = epoch_seconds.pop("fsrepro")
    return {
        "network": f"{n_inputs}-{n_hidden}-{reference.targets.shape[1]} on {n_rows} rows",
        "µs an epoch": 1e6 * fsrepro_seconds,
    } | {f"× {name}": value / fsrepro_seconds for name, value in epoch_seconds.items()}


def measure_epoch_times(data_dir: Path | None) -> Iterator[dict]:
    """Yield the epoch time and the speed-ups for each of `SHAPES`."""
    for name, shape in SHAPES.items():
        yield {"shape": name} | _compare_trainers(*shape)
