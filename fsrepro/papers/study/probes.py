"""Probes: variants of the runs that train a network, whose results are equal on every machine.

Long training amplifies rounding errors, so such a run does not repeat on another processor. It is
checked in two parts: the run itself with a substitute for the training, and the real training on
small problems that do not amplify rounding errors.
"""

from typing import Any
from unittest.mock import patch

import numpy as np

from fsrepro.classifiers import LMNetworkClassifier
from fsrepro.classifiers.levenberg_marquardt import Weights
from fsrepro.papers.study.code_hash import hash_reachable_code
from fsrepro.papers.study.experiments import Experiment, Row

# The row that `compute_probe_rows` appends if the run would have trained a network.
SUBSTITUTED_ROW = {"training": "substituted"}
# Absolute tolerance of a probe's log10 loss. Perturbing the last bits of the inputs changes it by
# less than 1e-6, and a 10% change of the initial damping changes most losses by more than 1e-2.
LOG_LOSS_TOLERANCE = 1e-4
# (row count, column count, class count, hidden units, output, epochs, input scale, label noise).
TRAINING_PROBLEMS = (
    # Each output activation, with one and three outputs, for the primal and the dual system.
    *(
        (*shape, class_count, 3, output, 6, 1, 1)
        for shape in ((60, 3), (12, 20))
        for class_count in (2, 3)
        for output in ("linear", "logistic")
    ),
    # Longer training, of which the last two end at the minimum gradient norm.
    (60, 2, 2, 1, "linear", 25, 1, 3),
    (200, 1, 2, 1, "linear", 700, 1, 0),
    (60, 2, 2, 1, "logistic", 700, 1, 0),
    # Unscaled inputs.
    (60, 3, 2, 3, "linear", 6, 100, 1),
    # The weights diverge slowly along a smooth path, so training ends at the epoch limit.
    (60, 2, 2, 1, "linear", 700, 1, 3),
)


def compute_probe_rows(experiment: Experiment, run: Row) -> list[Row]:
    """Compute `run`, with `_fit_random_features` in place of the training of every network."""
    is_substituted = False

    def fit_substitute(network: Any, X: Any, y: Any) -> Any:
        nonlocal is_substituted
        is_substituted = True
        return _fit_random_features(network, X, y)

    with patch.object(LMNetworkClassifier, "fit", fit_substitute):
        try:
            rows = experiment.compute_rows(run)
        finally:
            # A memoized result of the substitute must not reach a real run.
            if is_substituted:
                for memoized in hash_reachable_code(experiment.function).memoized_functions:
                    memoized.cache_clear()
    return [*rows, SUBSTITUTED_ROW] if is_substituted else rows


def _fit_random_features(network: Any, X: Any, y: Any) -> Any:
    """Fit only the output layer, by ridge regression. The result depends on every parameter."""
    X = np.asarray(X, float)
    network.classes_, labels = np.unique(y, return_inverse=True)
    targets = np.eye(len(network.classes_))[labels][:, int(len(network.classes_) == 2) :]
    seed = np.random.default_rng(network.random_state).integers(2**32)
    rng = np.random.default_rng([seed, network.max_iter, network.output == "logistic"])
    hidden = rng.uniform(-1, 1, (network.n_hidden, X.shape[1] + 1))
    # Unscaled inputs would saturate the units, and rounding would then decide tied predictions.
    hidden[:, :-1] /= np.maximum(np.abs(X).max(axis=0), 1)
    activations = np.column_stack([np.tanh(X @ hidden[:, :-1].T + hidden[:, -1]), np.ones(len(X))])
    gram = activations.T @ activations + np.eye(network.n_hidden + 1)
    output = np.linalg.solve(gram, activations.T @ targets)
    network.loss_ = float(np.mean((activations @ output - targets) ** 2))
    if network.output == "logistic":
        output[-1] -= 0.5
    network.weights_, network.n_features_in_ = Weights(hidden, output.T.copy()), X.shape[1]
    network.loss_curve_, network.n_iter_ = [network.loss_], 1
    return network


def compute_training_probe() -> list[list[float]]:
    """Return the epoch count and three log10 losses for each of `TRAINING_PROBLEMS`."""
    results = []
    for seed, problem in enumerate(TRAINING_PROBLEMS):
        row_count, column_count, class_count, n_hidden, output, epochs, scale, noise = problem
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (row_count, column_count))
        ranks = np.argsort(np.argsort(X.sum(axis=1) + noise * rng.normal(size=row_count)))
        network = LMNetworkClassifier(n_hidden, epochs, output, seed)  # type: ignore[arg-type]
        losses = network.fit(scale * X, ranks * class_count // row_count).loss_curve_
        sampled = np.log10([losses[0], losses[len(losses) // 2], losses[-1]])
        results.append([network.n_iter_, *sampled.round(6).tolist()])
    return results
