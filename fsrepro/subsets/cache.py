"""A cache of scores keyed by subset, so that each subset is scored once."""

from hashlib import blake2b

import numpy as np

# Number of entries above which the cache is cleared, to bound memory use. Heuristic.
MAX_CACHE_SIZE = 2_000_000
# Longer packed masks are hashed to this length, at which the collision probability is negligible.
KEY_BYTES = 16


class ScoreCache:
    """The scores returned to a search, and the checkpointed scores that it has yet to request."""

    def __init__(self) -> None:
        self.scores: dict[bytes, float] = {}
        self.checkpoint_scores: dict[bytes, float] = {}
        self.follows_checkpoint = True
        """Whether every subset requested so far was in the checkpoint."""

    @property
    def is_replaying(self) -> bool:
        """Whether requests are still served from the checkpoint, at no scoring cost."""
        return self.follows_checkpoint and bool(self.checkpoint_scores)

    def find_unscored(self, keys: list[bytes]) -> dict[bytes, int]:
        """Map each distinct key without a cached score to its first index in ``keys``."""
        first_rows: dict[bytes, int] = {}
        for row, key in enumerate(keys):
            if key not in self.scores:
                first_rows.setdefault(key, row)
        return first_rows

    def clear_if_full(self) -> None:
        """Clear ``scores`` if it has more than ``MAX_CACHE_SIZE`` entries."""
        if len(self.scores) > MAX_CACHE_SIZE:
            self.scores.clear()


def compute_keys(masks: np.ndarray) -> list[bytes]:
    """Return a cache key of at most ``KEY_BYTES`` bytes for each row of ``masks``."""
    return compute_packed_keys(np.packbits(masks, axis=1))


def compute_packed_keys(packed: np.ndarray) -> list[bytes]:
    """Return the cache key of each bit-packed mask in ``packed``."""
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel().tolist()
    if packed.shape[1] <= KEY_BYTES:
        return keys
    return [blake2b(key, digest_size=KEY_BYTES).digest() for key in keys]
