"""Random effects on a column's rare levels, or on a fine grid of its values.

They add what the few basis functions cannot fit, at a cost that is linear in the number of nodes.
Their prior is a Gaussian AR(1) process over the nodes, chosen by marginal likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsrepro.additive.table import N_FREQUENT_LEVELS
from fsrepro.compiled import kernel

# All constants are heuristics, checked on the tuning tables of docs/accuracy.md.
# Candidate prior variances, per unit of dispersion, and the mean and standard deviation of the
# normal hyperprior on their logarithm. It decides where few nodes have several rows.
VARIANCES = np.geomspace(1e-3, 1e3, 16)
LOG_VARIANCE_MEAN, LOG_VARIANCE_SD = -2.5, 2.5
# The noise variance at a node is estimated over this fraction of the nodes on each side, at least
# this many, and is at least this fraction of the dispersion.
WINDOW_FRACTION, MIN_WINDOW_SIZE, MIN_RELATIVE_VARIANCE = 1 / 12, 4, 0.05
# A node counts for less if its squared residuals, in units of that variance, sum to more than the
# first number for each row plus the second. Outliers are then no evidence for an effect.
MAX_MEAN_SQUARE, MAX_EXCESS_SQUARE = 2.0, 9.0
# Candidate correlations of adjacent nodes. Levels are independent.
LEVEL_CORRELATIONS, CURVE_CORRELATIONS = np.zeros(1), np.array([0.0, 0.7, 0.95])
# With this many rows, the noise at a node is measured around its own mean.
MIN_ROWS_FOR_OWN_MEAN = 3
# A curve has a node for this many rows, within these bounds.
ROWS_PER_NODE, NODE_COUNT_RANGE = 6, (16, 256)


class RandomEffects(NamedTuple):
    """The posterior mode at the nodes of a `Grid`."""

    effects: np.ndarray
    """Of shape (n_outputs, n_nodes)."""
    dof: float
    """The effective degrees of freedom of each output."""
    log_evidence: float
    """The log Bayes factor against no effects."""


@dataclass(frozen=True)
class Grid:
    """The nodes of one column, and the position of each row among them.

    The nodes of a categorical column are the codes of its rare levels.
    """

    nodes: np.ndarray
    is_categorical: bool
    indices: np.ndarray
    """The node at or below each row's value, or ``len(nodes)`` if the row has no effect."""
    positions: np.ndarray
    """Each row's relative position between its node and the next."""

    @classmethod
    def from_codes(cls, codes: np.ndarray, n_levels: int) -> Grid:
        """Build the grid of a categorical column's rare levels."""
        return cls._from_nodes(np.arange(N_FREQUENT_LEVELS, n_levels, dtype=float), True, codes)

    @classmethod
    def from_numbers(cls, numbers: np.ndarray, weights: np.ndarray, knots: np.ndarray) -> Grid:
        """Build a grid that refines ``knots``, evenly in tempered rank."""
        is_finite = np.isfinite(numbers)
        nodes, inverse = np.unique(numbers[is_finite], return_inverse=True)
        n_nodes = np.clip(weights.sum() // ROWS_PER_NODE, *NODE_COUNT_RANGE)
        if len(nodes) > n_nodes:
            ranks = np.sqrt(np.bincount(inverse, weights[is_finite])).cumsum()
            # A node on each side of a bin's edge isolates a frequent value from its neighbours.
            is_edge = np.diff(np.floor(ranks * (n_nodes / ranks[-1]) + 1e-9), prepend=-1) > 0
            is_frequent = np.diff(ranks, prepend=0) * n_nodes > ranks[-1]
            is_edge[1:] |= is_frequent[:-1]
            is_edge[:-1] |= is_frequent[1:]
            nodes = np.union1d(nodes[is_edge], knots)
        return cls._from_nodes(nodes, False, numbers)

    @classmethod
    def _from_nodes(cls, nodes: np.ndarray, is_categorical: bool, values: np.ndarray) -> Grid:
        if is_categorical:
            coordinates = np.where(values < nodes[0], len(nodes), values - nodes[0])
        else:
            coordinates = np.interp(values, nodes, np.arange(len(nodes)))
            coordinates[np.isnan(coordinates)] = len(nodes)
        indices = coordinates.astype(np.int64)
        return cls(nodes, is_categorical, indices, coordinates - indices)

    def locate_rows(self, values: np.ndarray) -> Grid:
        """Return the grid with the same nodes, for other rows."""
        return self._from_nodes(self.nodes, self.is_categorical, values)

    def evaluate(self, effects: np.ndarray) -> np.ndarray:
        """Interpolate ``effects`` at the rows, giving shape (n_outputs, n_rows)."""
        padded = np.hstack([effects, np.zeros((len(effects), 2))])
        lower = padded.take(self.indices, axis=1)
        if self.is_categorical:
            return lower
        return lower + self.positions * (padded.take(self.indices + 1, axis=1) - lower)

    def sum_by_node(self, values: np.ndarray) -> np.ndarray:
        """Distribute each row's value between its two nodes."""
        n_nodes, upper = len(self.nodes), values * self.positions
        lower_sums = np.bincount(self.indices, values - upper, n_nodes + 2)
        return (lower_sums + np.bincount(self.indices + 1, upper, n_nodes + 2))[:n_nodes]

    def fit_effects(
        self,
        effects: np.ndarray,
        derivatives: np.ndarray,
        weights: np.ndarray,
        dispersion: float | None,
    ) -> RandomEffects:
        """Take a Newton step from ``effects``, under the prior with the most evidence.

        ``derivatives`` has the weighted loss's first and second derivatives at each row.
        ``dispersion`` is None if it is fixed at 1. Otherwise the evidence is maximised over it,
        since a level with one row cannot tell its effect from noise.
        """
        correlations = LEVEL_CORRELATIONS if self.is_categorical else CURVE_CORRELATIONS
        rows = self.indices, self.positions, derivatives[0], derivatives[1], weights
        updated = np.empty_like(effects)
        scale = dispersion or 1.0, dispersion is not None
        dof, log_evidence = _fit_effects(*rows, effects, *scale, correlations, updated)
        return RandomEffects(updated, dof, log_evidence)


@kernel(error_model="numpy")
def _fit_effects(
    indices: np.ndarray,
    positions: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    effects: np.ndarray,
    dispersion: float,
    is_dispersion_free: bool,
    correlations: np.ndarray,
    out: np.ndarray,
) -> tuple[float, float]:
    """Write the new effects to ``out``, and return their degrees of freedom and log evidence."""
    n_outputs, n_nodes = effects.shape
    # The quadratic approximation of the loss is sum(precisions * out**2 / 2 - responses * out).
    responses, precisions = np.zeros((n_outputs, n_nodes + 2)), np.zeros((n_outputs, n_nodes + 2))
    total_square = total_weight = 0.0
    is_local = is_dispersion_free and correlations[-1] > 0  # levels have no neighbours
    for k in range(n_outputs):
        squares, masses = np.zeros(n_nodes + 2), np.zeros(n_nodes + 2)
        for n in range(len(indices)):
            square = first[k, n] ** 2 / (weights[n] + 1e-300)
            for side in range(1 + (positions[n] > 0)):
                i, share = indices[n] + side, positions[n] if side else 1 - positions[n]
                responses[k, i] -= share * first[k, n]
                precisions[k, i] += share * second[k, n]
                squares[i] += share * square
                masses[i] += share * weights[n]
        noise = squares[:n_nodes].copy()
        for i in range(n_nodes):
            if masses[i] >= MIN_ROWS_FOR_OWN_MEAN and precisions[k, i] > 0:
                within = max(squares[i] - responses[k, i] ** 2 / precisions[k, i], 0.0)
                noise[i] = within * masses[i] / (masses[i] - 1)
        variances = _estimate_local_variances(noise, precisions[k], dispersion)
        for i in range(n_nodes):
            if precisions[k, i] > 0:
                limit = precisions[k, i] * (MAX_MEAN_SQUARE + MAX_EXCESS_SQUARE / masses[i])
                variance = max(variances[i] if is_local else dispersion, noise[i] / limit)
                inflation, effect = variance / dispersion, effects[k, i]
                response = responses[k, i] + precisions[k, i] * effect
                total_square += (squares[i] + effect * (responses[k, i] + response)) / inflation
                total_weight += masses[i]
                responses[k, i], precisions[k, i] = (
                    response / inflation,
                    precisions[k, i] / inflation,
                )
    pivots, best, best_variance, best_correlation = np.empty(n_nodes), 0.0, 0.0, 0.0
    for correlation in correlations:
        for variance in VARIANCES:
            fit = log_ratio = 0.0
            for k in range(n_outputs):
                terms = _eliminate_nodes(
                    responses[k], precisions[k], variance, correlation, pivots, out[k]
                )
                fit, log_ratio = fit + terms[0], log_ratio + terms[1]
            if is_dispersion_free:
                fit = -total_weight * np.log(max(1 - fit / (total_square + 1e-300), 1e-12))
            deviation = (np.log(variance) - LOG_VARIANCE_MEAN) / LOG_VARIANCE_SD
            log_evidence = (fit - log_ratio - deviation**2) / 2
            if log_evidence > best:
                best, best_variance, best_correlation = log_evidence, variance, correlation
    dof = 0.0
    for k in range(n_outputs):
        if best == 0:
            out[k, :] = 0.0
            continue
        _eliminate_nodes(
            responses[k], precisions[k], best_variance, best_correlation, pivots, out[k]
        )
        coupling = best_correlation / (best_variance * (1 - best_correlation**2))
        following = posterior_variance = 0.0
        for i in range(n_nodes - 1, -1, -1):
            following = out[k, i] = (out[k, i] + coupling * following) / pivots[i]
            posterior_variance = (1 + coupling**2 / pivots[i] * posterior_variance) / pivots[i]
            dof += precisions[k, i] * posterior_variance / n_outputs
    return dof, best


@kernel(error_model="numpy")
def _estimate_local_variances(
    squares: np.ndarray, precisions: np.ndarray, dispersion: float
) -> np.ndarray:
    """Return the mean squared residual around each node, to allow for heteroscedasticity."""
    n_nodes, variances = len(squares), np.empty(len(squares))
    radius = max(MIN_WINDOW_SIZE, int(WINDOW_FRACTION * n_nodes))
    square_sums, precision_sums = np.zeros(n_nodes + 1), np.zeros(n_nodes + 1)
    for i in range(n_nodes):
        square_sums[i + 1] = square_sums[i] + squares[i]
        precision_sums[i + 1] = precision_sums[i] + precisions[i]
    for i in range(n_nodes):
        low, high = max(0, i - radius), min(n_nodes, i + radius + 1)
        precision = precision_sums[high] - precision_sums[low] + 1e-300
        variance = (square_sums[high] - square_sums[low]) / precision
        variances[i] = max(variance, MIN_RELATIVE_VARIANCE * dispersion)
    return variances


@kernel(error_model="numpy")
def _eliminate_nodes(
    responses: np.ndarray,
    precisions: np.ndarray,
    variance: float,
    correlation: float,
    pivots: np.ndarray,
    out: np.ndarray,
) -> tuple[float, float]:
    """Run the forward pass of the Thomas algorithm.

    Return twice the decrease in the penalised loss, and the log of the ratio of the determinants of
    the posterior and prior precisions.
    """
    innovation = variance * (1 - correlation**2)
    coupling, inverse_pivot, carried = correlation / innovation, 0.0, 0.0
    fit, log_ratio, ratio = 0.0, 0.0, 1 / (1 - correlation**2)
    for i in range(len(pivots)):
        n_neighbours = (i > 0) + (i < len(pivots) - 1)
        diagonal = (1 + (n_neighbours - 1) * correlation**2) / innovation
        pivots[i] = precisions[i] + diagonal - coupling**2 * inverse_pivot
        carried = out[i] = responses[i] + coupling * inverse_pivot * carried
        inverse_pivot = 1 / pivots[i]
        fit, ratio = fit + carried**2 * inverse_pivot, ratio * pivots[i] * innovation
        if ratio > 1e200:  # a running product saves a logarithm for each node
            log_ratio, ratio = log_ratio + np.log(ratio), 1.0
    return fit, log_ratio + np.log(ratio)
