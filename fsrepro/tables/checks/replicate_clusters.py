"""Detect replicates that have no ID, as many small, well-separated clusters of rows."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from fsrepro.tables.checks.similarity import RowSimilarity, build_membership_matrix

MAX_POINTS = 3000  # their distance matrix takes 72 MB
# The rest are heuristics.
MIN_CLUSTERS = 6  # fewer are not treated as replicates
MIN_CONTINUOUS_COLUMNS = 3  # with fewer, the check is skipped
CANDIDATE_CUT_COUNT = 3  # cuts of the dendrogram that are tested
# Most rows must lie in isolated clusters, and clearly more than under the Gaussian null model.
MIN_ISOLATED_FRACTION, NULL_MARGIN = 0.5, 0.25
NULL_POINT_COUNT = 1000  # in total, so that a short table, whose null varies more, gets more draws


def find_replicate_clusters(similarity: RowSimilarity) -> np.ndarray | None:
    """Return each row's cluster label if the clusters could leak the target, and otherwise None.

    Only MAX_POINTS distinct rows are clustered. The others get NaN.
    """
    columns = np.flatnonzero(similarity.is_continuous & ~similarity.is_target)
    if len(columns) < MIN_CONTINUOUS_COLUMNS:
        return None
    points, point_indices = _select_points(similarity.scores_with_copies, columns)
    # One or two clusters per class are signal, not replication.
    counts = np.arange(max(MIN_CLUSTERS, 2 * similarity.n_classes + 1), len(points) * 2 // 3)
    if not len(counts):
        return None
    dendrogram = _Dendrogram(points)
    cuts = dendrogram.select_cuts(counts)
    for count in sorted(cuts, key=dendrogram.compute_isolated_fraction, reverse=True):
        fraction = dendrogram.compute_isolated_fraction(count)
        labels = np.append(dendrogram.assign_clusters(count), np.nan)[point_indices]
        is_candidate = fraction > MIN_ISOLATED_FRACTION and similarity.can_leak_target(labels)
        if is_candidate and fraction > _simulate_null_fraction(points, count) + NULL_MARGIN:
            return labels
    return None


def _select_points(scores: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Select the first distinct rows in sorted order, which keeps most clusters complete.

    Also return each row's index among these points, or their count if it was not selected.
    """
    sort_key = np.nan_to_num(scores[:, columns[0]])
    sorted_keys, count = np.sort(sort_key), MAX_POINTS
    while True:  # sort no more rows than are needed
        rows = np.flatnonzero(sort_key <= sorted_keys[min(count, len(sort_key)) - 1])
        subset = np.nan_to_num(scores[np.ix_(rows, columns)])
        points, inverse = np.unique(subset, axis=0, return_inverse=True)
        if len(points) >= MAX_POINTS or len(rows) == len(sort_key):
            break
        count *= 4
    point_indices = np.full(len(sort_key), len(points := points[:MAX_POINTS]))
    point_indices[rows] = inverse.ravel().clip(max=len(points))
    return points, point_indices


class _Dendrogram:
    """Agglomerative clustering by Ward's minimum-variance method (Ward, 1963)."""

    def __init__(self, points: np.ndarray) -> None:
        distances = pdist(points)
        self.merges, self.distances = linkage(distances, "ward"), squareform(distances)

    def select_cuts(self, counts: np.ndarray) -> np.ndarray:
        """Return the cluster `counts` at which the next merge height increases by the most."""
        heights = self.merges[::-1, 2]
        return counts[np.argsort(heights[counts - 1] / heights[counts - 2])[:CANDIDATE_CUT_COUNT]]

    def assign_clusters(self, count: int) -> np.ndarray:
        """Return 0-based labels for at most `count` clusters."""
        return fcluster(self.merges, count, "maxclust") - 1

    def compute_isolated_fraction(self, count: int) -> float:
        """Compute the fraction of points nearer to their cluster, on average, than to any other."""
        labels = self.assign_clusters(count)
        neighbor_counts = np.bincount(labels)[labels] - 1
        sums = (build_membership_matrix(labels) @ self.distances)[labels, np.arange(len(labels))]
        nearest = self.distances.min(axis=1, where=labels[:, None] != labels, initial=np.inf)
        return float(np.mean(sums < neighbor_counts * nearest))


def _simulate_null_fraction(points: np.ndarray, count: int) -> float:
    """Return the highest isolated fraction in Gaussian samples of the same size and covariance."""
    _, scales, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    n_samples = NULL_POINT_COUNT // len(points) + 1
    samples = np.random.default_rng(0).normal(size=(n_samples, len(points), len(scales))) * scales
    return max(_Dendrogram(sample).compute_isolated_fraction(count) for sample in samples)
