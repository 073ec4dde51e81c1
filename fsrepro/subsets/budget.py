"""Limits on a search's evaluation count and run time."""

import math
from time import monotonic

# Target duration of a chunk. Limits, KeyboardInterrupt and checkpoint writes take effect between
# chunks, so this is their latency. Heuristic.
SECONDS_PER_CHUNK = 0.5
# Maximum ratio of successive chunk sizes, because a single timing is noisy. Heuristic.
MAX_CHUNK_GROWTH = 64
# Maximum number of subsets per chunk, which bounds memory use. Heuristic.
MAX_CHUNK_SIZE = 2**16


class SearchStopped(Exception):
    """Raised when a search reaches a limit. The argument becomes ``stop_reason_``."""


class SearchConverged(SearchStopped):
    """Raised when a search keeps requesting only subsets that it has already scored."""


class Budget:
    """The limits of a search, and the number of subsets to score between checks of them.

    Parameters
    ----------
    max_evaluations : float or None, default=None
        Maximum number of distinct subsets to score. None means no limit.
    deadline : float, default=inf
        Value of ``time.monotonic()`` at which the search stops.
    n_workers : int, default=1
        Number of parallel workers.

    Attributes
    ----------
    chunk_size : int
        Number of subsets in the next chunk, a multiple of ``n_workers``.
    """

    def __init__(
        self, max_evaluations: float | None = None, deadline: float = math.inf, n_workers: int = 1
    ) -> None:
        self.max_evaluations = math.inf if max_evaluations is None else max_evaluations
        self.deadline = deadline
        self.n_workers = self.chunk_size = n_workers

    @property
    def remaining_seconds(self) -> float:
        """The time until ``deadline``, or 0 after it."""
        return max(0.0, self.deadline - monotonic())

    def estimate_chunk_size(self, n_items: int, seconds: float) -> int:
        """Estimate how many items can be processed in the next chunk.

        Parameters
        ----------
        n_items, seconds : int and float
            Size and duration of the previous chunk.

        Returns
        -------
        int
        """
        return int(n_items * min(SECONDS_PER_CHUNK, self.remaining_seconds) / max(seconds, 1e-6))

    def resize_chunk(self, n_items: int, seconds: float) -> None:
        """Set ``chunk_size`` from the measured throughput, divisible among the workers.

        Parameters
        ----------
        n_items, seconds : int and float
            Size and duration of the previous chunk.
        """
        estimate = self.estimate_chunk_size(n_items, seconds)
        size = min(estimate, MAX_CHUNK_GROWTH * self.chunk_size, MAX_CHUNK_SIZE)
        self.chunk_size = max(1, size // self.n_workers) * self.n_workers
