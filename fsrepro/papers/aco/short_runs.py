"""Short, numerically stable searches that link the stored runs to the colony and trainer code.

Long training amplifies rounding errors, so its result depends on the processor. After a few epochs
the difference is far too small to change a prediction, so a whole search is reproducible on any
machine.
"""

import hashlib
import os
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from scipy.linalg import cholesky

from fsrepro.datasets import DOWNLOADED
from fsrepro.papers.aco import protocol
from fsrepro.papers.study import experiment

# Training epochs per network. A heuristic: few enough that rounding changes no prediction.
EPOCHS = 3


@experiment(
    timings=["arithmetic"],  # Like a timing, it describes the machine and is never compared.
    chaotic={"losses": 1e-6},
    cheap=lambda run: run["dataset"] not in DOWNLOADED,
)
def aco_short_runs(dataset: str, seed: int) -> dict[str, Any]:
    """Run a whole search with `EPOCHS` epochs per network, and record two training loss curves."""
    sample = protocol.load_split(dataset, seed, "enriched", True)
    colony = protocol.run_search(sample, seed, EPOCHS)
    network = protocol.build_search_network(sample.design, EPOCHS).set_params(random_state=seed)
    X, y = sample.X[sample.train], sample.y[sample.train]
    return {
        "errors": np.rint((1 - colony.generations_["score"]) * len(sample.test)).astype(int),
        "evaluations": colony.n_evaluations_,
        "subset": colony.get_support(indices=True),
        "trails": colony.pheromone_.mean(axis=0).round(6),
        # Covers both solvers: one equation per weight for few columns, one per row for many.
        "losses": [network.fit(X_subset, y).loss_curve_ for X_subset in (X[:, :4], X)],
        "arithmetic": compute_arithmetic_fingerprint(),
    }


def compute_arithmetic_fingerprint() -> str:
    """Hash this machine's floating-point behaviour, independently of any fsrepro code."""
    matrix = np.tanh(np.random.default_rng(0).normal(size=(150, 200)))
    factor = cholesky(matrix @ matrix.T)
    processor = f"{get_host_cpu_name()} {os.environ.get('NUMBA_CPU_NAME')}"
    platform = f"{processor} {numba.__version__} {np.__version__}"
    return "m" + hashlib.sha256(factor.tobytes() + platform.encode()).hexdigest()[:12]
