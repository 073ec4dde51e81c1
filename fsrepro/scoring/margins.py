"""Tables of bounds on the classification margins of an additive model, across all folds."""

from collections.abc import Sequence

import numpy as np

from fsrepro.scoring.additive import AdditivePath
from fsrepro.scoring.count_metrics import BALANCED_ACCURACY, score_counts
from fsrepro.scoring.partial_sums import count_errors
from fsrepro.subsets import Region

# Heuristic limits on the size of one table, of all cached tables, and on a table's feature count.
MAX_TABLE_BYTES, MAX_CACHE_BYTES, MAX_FEATURES = 2**27, 2**29, 1024
# Heuristic: regions share a table if their smoothing differs by less than this fraction of the
# smallest variance.
SMOOTHING_RTOL = 1e-5
# A float32 sum of MAX_FEATURES terms below MAX_TERM cannot overflow, and MIN_TERM exceeds the
# error of any underflow.
MAX_TERM, MIN_TERM = 1e30, 1e-37
# Heuristic break-even batch sizes for partial sums: with a cached table, and with one to build.
MIN_MASKS_TO_COUNT, MIN_MASKS_TO_BUILD = 24, 200
MASKS_PER_CHUNK = 2**13  # heuristic limit on the masks, and so the memory, per count_errors call


class MarginTables:
    """Implementation of ``Margins`` for an additive path. Rows are ordered by fold, then class.

    GaussianNB's terms depend on the largest variance in the subset. Features are therefore ranked
    by variance, and a subset's region is determined by its highest-ranked feature.
    """

    def __init__(self, paths: Sequence[AdditivePath], n_features: int, metric: int) -> None:
        self.paths, self.n_features, self.metric = paths, n_features, metric
        self.support = np.array([path.support for path in paths])
        divisors = self.support.sum(axis=1, keepdims=True) + 0 * self.support
        if metric == BALANCED_ACCURACY:
            divisors = self.support * (self.support > 0).sum(axis=1, keepdims=True)
        self.denominators = np.repeat(len(paths) * divisors.ravel(), self.support.ravel())
        self._cache: dict[int, np.ndarray] = {}
        self._ranges = [np.zeros((2, len(paths)))]  # each table's min and max smoothing per fold
        self._order = np.arange(n_features)
        self.regions = [Region(None, self._order[:0], 0)]
        if paths[0].smoothing is not None:
            self._partition_by_smoothing()

    @staticmethod
    def is_within_limits(paths: Sequence[AdditivePath], n_features: int) -> bool:
        """Return whether a table satisfies ``MAX_FEATURES`` and ``MAX_TABLE_BYTES``."""
        n_margins = sum(len(path.y_true) * (len(path.support) - 1) for path in paths)
        return n_features <= MAX_FEATURES and 8 * n_margins * (n_features + 1) <= MAX_TABLE_BYTES

    def fill_scores(self, masks: np.ndarray, scores: np.ndarray) -> None:
        """Write to ``scores``, of shape (n_folds, n_masks), the scores that the tables determine.

        Masks are skipped if too few of them share a table to amortise its partial sums.
        """
        batches = {0: np.arange(len(masks))}
        if len(self.regions) > 1:
            tables = np.array([region.table for region in self.regions])
            tables = tables[masks[:, self._order].argmax(axis=1)]
            used_tables = np.flatnonzero(np.bincount(tables)).tolist()
            batches = {table: np.flatnonzero(tables == table) for table in used_tables}
        for table, batch in batches.items():
            if len(batch) < (MIN_MASKS_TO_COUNT if table in self._cache else MIN_MASKS_TO_BUILD):
                continue
            for indices in np.array_split(batch, -(-len(batch) // MASKS_PER_CHUNK)):
                chunk = masks.take(indices, 0)
                n_errors, is_ambiguous = count_errors(chunk, self.get_bounds(table), self.support)
                for fold, support in enumerate(self.support):
                    n_correct = support.astype(np.int32)[:, None] - n_errors[fold]
                    n_predicted = n_correct + n_errors[fold, ::-1]  # only binary F1 reads this
                    values = score_counts(self.metric, n_correct, n_predicted, support)
                    values[is_ambiguous[fold]] = np.nan
                    scores[fold, indices] = values

    def get_bounds(self, table: int) -> np.ndarray:
        """Return the cached or newly built table at index ``table``; see ``Margins.get_bounds``."""
        if (bounds := self._cache.get(table)) is None:
            with np.errstate(all="ignore"):
                folds = zip(self.paths, *self._ranges[table], strict=True)
                bounds = np.concatenate([self._bound_fold(*fold) for fold in folds], axis=-1)
            if (len(self._cache) + 1) * bounds.nbytes > MAX_CACHE_BYTES:
                self._cache.clear()
            self._cache[table] = bounds
        return bounds

    def _bound_fold(
        self, path: AdditivePath, min_smoothing: float, max_smoothing: float
    ) -> np.ndarray:
        """Bound one fold's margin terms for every smoothing in the given range."""
        rows = np.argsort(path.y_true, kind="stable")
        y_true, n_classes = path.y_true[rows], len(path.support)
        other_classes = (y_true + np.arange(1, n_classes)[:, None]) % n_classes

        terms, errors = path.compute_terms(min_smoothing, max_smoothing - min_smoothing)
        low = high = terms[:, None, y_true, rows] - terms[:, other_classes, rows]
        if max_smoothing > min_smoothing:
            terms = path.compute_terms(max_smoothing, 0.0)[0]
            endpoint = terms[:, None, y_true, rows] - terms[:, other_classes, rows]
            low, high = np.minimum(low, endpoint), np.maximum(high, endpoint)
        radius = errors[:, None, y_true, rows] + errors[:, other_classes, rows]

        bounds = np.zeros((2, self.n_features + 1, *other_classes.shape))
        if np.array_equal(path.source_features, np.arange(self.n_features)):
            bounds[0, :-1], bounds[1, :-1] = low - radius, high + radius
        else:
            np.add.at(bounds[0], path.source_features, low - radius)
            np.add.at(bounds[1], path.source_features, high + radius)
        bounds[:, -1] = path.intercepts[y_true] - path.intercepts[other_classes]
        # Widen by the forward error bound of float32 summation in any order.
        magnitudes = np.abs(bounds)
        padding = (self.n_features + 3) * float(np.finfo(np.float32).eps) * magnitudes + MIN_TERM
        padding[:, -1] += 2 * path.rounding * np.abs(path.intercepts).max()
        bounds[0] -= padding[0]
        bounds[1] += padding[1]
        # If float32 cannot represent a term, the sign of that margin must remain undetermined.
        unbounded = ~(magnitudes.max(axis=(0, 1)) < MAX_TERM)
        unbounded |= path.smoothing is not None and min_smoothing == 0
        if unbounded.any():
            bounds[:, :, unbounded] = 0.0
            bounds[0, -1, unbounded], bounds[1, -1, unbounded] = -1.0, 1.0
        return bounds.astype(np.float32)

    def _partition_by_smoothing(self) -> None:
        """Create one region per feature, sharing a table between those of similar smoothing."""
        smoothings = np.zeros((len(self.paths), self.n_features))
        variances = np.full_like(smoothings, np.inf)
        for fold, path in enumerate(self.paths):
            assert path.smoothing is not None
            np.maximum.at(smoothings[fold], path.source_features, path.smoothing)
            min_variances = np.where(path.is_varying, path.variances.min(axis=1), np.inf)
            np.minimum.at(variances[fold], path.source_features, min_variances)
        self._order = np.argsort(-smoothings.min(axis=0), kind="stable")
        smoothings, variances = smoothings[:, self._order], variances[:, self._order]
        self.regions, self._ranges = [], []
        for rank, feature in enumerate(self._order.tolist()):
            smoothing = smoothings[:, rank]
            if self._ranges:
                low, high = np.minimum(self._ranges[-1][0], smoothing), self._ranges[-1][1]
                tolerance = SMOOTHING_RTOL * (variances.min(axis=1) + low)
            if self._ranges and (high - low <= tolerance).all() and low.all():
                self._ranges[-1][0] = low
            else:
                self._ranges.append(np.array([smoothing, smoothings[:, rank:].max(axis=1)]))
            self.regions.append(Region(feature, self._order[:rank], len(self._ranges) - 1))
        if len(self._ranges) == 1:
            self.regions = [Region(None, self._order[:0], 0)]
