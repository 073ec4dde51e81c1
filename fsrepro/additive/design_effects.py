"""The factor by which correlation within groups inflates the variance of each unit's effects."""

import numpy as np
from scipy import sparse

from fsrepro.objectives import Outcome


def estimate_design_effects(
    design: np.ndarray, function_starts: np.ndarray, outcome: Outcome, groups: np.ndarray
) -> np.ndarray:
    """Return each unit's Moulton (1986) factor: 1 + (m - 1) * ICC(unit) * ICC(target).

    m is the size of the average row's group. A column that is constant within groups thus counts
    once for each group, and one that varies freely within them counts once for each row.
    ``design`` has the centred basis functions, and unit u has those from ``function_starts[u]``.
    """
    weights, n_rows = outcome.weights, len(groups)
    membership = sparse.csr_array((weights, (groups, np.arange(n_rows))))
    mean_size = (membership.sum(axis=1) ** 2).sum() / weights.sum()
    if mean_size <= 1:
        return np.ones(len(function_starts) - 1)

    def estimate_correlations(centred: np.ndarray, starts: np.ndarray) -> np.ndarray:
        between = np.add.reduceat(((membership @ centred.T) ** 2).sum(axis=0), starts)
        total = np.add.reduceat(np.einsum("sn,sn,n->s", centred, centred, weights), starts)
        return np.clip((between / np.maximum(total, 1e-300) - 1) / (mean_size - 1), 0, 1)

    residuals = outcome.targets - outcome.average_rows(outcome.targets)[:, None]
    target_correlation = estimate_correlations(residuals, np.zeros(1, int))
    unit_correlations = estimate_correlations(design[:-1, :n_rows], function_starts[:-1])
    return 1 + (mean_size - 1) * unit_correlations * target_correlation
