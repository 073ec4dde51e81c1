"""The scored subsets in evaluation order, in bounded memory."""

import numpy as np

# Size above which only subsets that enter the Pareto front are stored. Heuristic (64 MB).
MAX_BYTES = 2**26
# Number of batches above which they are concatenated, to bound per-array overhead. Heuristic.
MAX_BATCHES = 10_000


class History:
    """Evaluation numbers, scores and bit-packed masks, in evaluation order."""

    def __init__(self, n_features: int) -> None:
        self.n_features, self.n_rows = n_features, 0
        self._row_bytes = (n_features + 7) // 8
        packed = np.empty((0, self._row_bytes), np.uint8)
        self._batches = [(np.empty(0, np.int64), np.empty(0), packed)]

    @property
    def is_full(self) -> bool:
        """Whether the stored arrays exceed ``MAX_BYTES``."""
        return self.n_rows * (self._row_bytes + 16) > MAX_BYTES

    def append_batch(self, numbers: np.ndarray, scores: np.ndarray, masks: np.ndarray) -> None:
        """Append ``masks`` with their evaluation ``numbers`` and ``scores``."""
        if len(numbers):
            self._batches.append((numbers, scores, np.packbits(masks, axis=1)))
            self.n_rows += len(numbers)
        if len(self._batches) > MAX_BATCHES:
            self.to_arrays()

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Concatenate the batches, and return the evaluation numbers, scores and packed masks."""
        numbers, scores, packed = map(np.concatenate, zip(*self._batches, strict=True))
        self._batches = [(numbers, scores, packed)]
        return numbers, scores, packed

    def unpack_masks(self, packed: np.ndarray) -> np.ndarray:
        """Convert bit-packed masks to boolean masks."""
        return np.unpackbits(packed, axis=-1, count=self.n_features).view(bool)
