"""Fast path for KNeighborsClassifier, whose squared distances are sums over the columns."""

from typing import Any

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.scoring.fast_path import ANY, FastPath, Outputs
from fsrepro.scoring.preprocessing import Fold
from fsrepro.scoring.probability_metrics import Bounds
from fsrepro.scoring.problem import FastPathUnsupportedError
from fsrepro.subsets import Cost

# Test rows per block: enough to fill several SIMD registers, and few enough to stay in cache.
BLOCK_SIZE = 64
MAX_DISTANCE = np.finfo(np.float64).max  # fastmath assumes that no value is infinite


class NeighboursPath(FastPath):
    """KNeighborsClassifier: votes are neighbour counts, with bounds that cover every tie-break."""

    route, cost, masks_per_task = "neighbours", Cost(speedup=8, pairwise=True), 50
    covers = dict.fromkeys(["n_neighbors", "algorithm", "leaf_size", "n_jobs"], ANY) | {
        "metric": ("minkowski", "euclidean"),
        "p": (2,),
        "metric_params": (None,),
        "weights": ("uniform",),
    }
    loss_error_factor = 1.0

    @staticmethod
    def count_floats(n_train: int, n_test: int, n_columns: int, n_classes: int) -> int:
        return (n_train + n_test) * n_columns

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self.k = estimator.n_neighbors
        if self.k is None or self.k > len(fold.train):
            raise FastPathUnsupportedError("n_neighbors exceeds a fold's training rows")
        self.train = np.ascontiguousarray(np.vstack(fold.split_by_class()).T)
        self.test = np.ascontiguousarray(fold.test.T)
        self.class_ends = np.cumsum(np.bincount(fold.train_target))
        # Brute-force search expands (x - y)**2, so its rounding error is proportional to the
        # squared magnitude of the values rather than to the squared difference.
        self.magnitude = fold.magnitude

    def outputs(self, columns: np.ndarray) -> Outputs:
        lower, upper = _bound_neighbour_counts(
            columns, self.train, self.test, self.class_ends, self.k, self.magnitude, self.rounding
        )
        return (upper + lower) / 2, (upper - lower) / 2

    def bound_probabilities(self, votes: np.ndarray, errors: np.ndarray) -> Bounds:
        return (votes - errors) / self.k, (votes + errors) / self.k


@kernel(fastmath=True)
def _insert_distances(nearest: np.ndarray, distances: np.ndarray) -> None:
    """Insert one distance into each sorted column of ``nearest``, without branching."""
    for rank in range(len(nearest)):
        for n in range(BLOCK_SIZE):
            stored, distance = nearest[rank, n], distances[n]
            nearest[rank, n], distances[n] = min(stored, distance), max(stored, distance)


@kernel(fastmath=True)
def _bound_neighbour_counts(
    columns: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    class_ends: np.ndarray,
    k: int,
    magnitude: np.ndarray,
    rounding: float,
) -> Bounds:
    """Bound the count of each class among the ``k`` nearest neighbours of each test row."""
    n_classes, n_train, n_test = len(class_ends), train.shape[1], test.shape[1]
    lower = np.zeros((len(columns), n_classes, n_test), np.int32)
    upper = np.zeros_like(lower)
    nearest = np.empty((n_classes, k, BLOCK_SIZE))
    merged = np.empty((k + 1, BLOCK_SIZE))
    for m in range(len(columns)):
        selected = np.flatnonzero(columns[m])
        # `queries` ends with a row of ones, so its product with `points` is half the squared
        # distance minus a constant per test row.
        points = np.zeros((len(selected) + 1, n_train))
        for i, j in enumerate(selected):
            for t in range(n_train):
                points[i, t] = train[j, t]
                points[-1, t] += 0.5 * train[j, t] ** 2
        for start in range(0, n_test, BLOCK_SIZE):
            width = min(BLOCK_SIZE, n_test - start)
            queries, errors = np.ones((len(points), BLOCK_SIZE)), np.zeros(width)
            for i, j in enumerate(selected):
                for n in range(width):
                    queries[i, n] = -test[j, start + n]
                    errors[n] += 4 * rounding * (abs(test[j, start + n]) + magnitude[j]) ** 2
            distances = np.dot(points.T, queries)
            nearest[:] = merged[:] = MAX_DISTANCE
            row = 0
            for c in range(n_classes):
                while row < class_ends[c]:
                    _insert_distances(nearest[c], distances[row])
                    row += 1
                for rank in range(k):
                    _insert_distances(merged, nearest[c, rank].copy())
            for n in range(width):
                lower_sum = upper_sum = 0
                for c in range(n_classes):
                    for rank in range(k):
                        distance = nearest[c, rank, n]
                        lower[m, c, start + n] += distance < merged[k, n] - errors[n]
                        upper[m, c, start + n] += distance <= merged[k - 1, n] + errors[n]
                    lower_sum += lower[m, c, start + n]
                    upper_sum += upper[m, c, start + n]
                # The counts sum to k, so the bounds of the other classes tighten each class's.
                for c in range(n_classes):
                    low, high = lower[m, c, start + n], upper[m, c, start + n]
                    lower[m, c, start + n] = max(low, k - (upper_sum - high))
                    upper[m, c, start + n] = min(high, k - (lower_sum - low))
    return lower, upper
