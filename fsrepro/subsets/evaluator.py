"""A search's only access to a scorer, with caching, budget checks and checkpointing."""

from collections.abc import Callable, Iterator
from time import monotonic

import numpy as np

from fsrepro.subsets.budget import Budget, SearchConverged, SearchStopped
from fsrepro.subsets.cache import ScoreCache, compute_keys, compute_packed_keys
from fsrepro.subsets.checkpoint import Checkpoint
from fsrepro.subsets.front import ParetoFront
from fsrepro.subsets.order import round_scores
from fsrepro.subsets.record import SearchRecord
from fsrepro.subsets.space import SearchSpace

# A search has converged after this many consecutive requests without a new subset. The minimum is
# 10 times the longest run of the papers' studies (1,000 generations). The factor is a heuristic
# that lets a search read every cached score several times.
MIN_IDLE_REQUESTS, IDLE_REQUESTS_PER_EVALUATION = 10_000, 10


class SubsetEvaluator:
    """Score choices for a search, evaluating each distinct subset once.

    A resumed search restarts from its seed and is served from the checkpoint, so it repeats the
    same requests. A search whose run time is spent outside the scorer sets a resume state instead.

    Parameters
    ----------
    scorer : callable
        Maps masks of shape (n_masks, n_features) to scores. Higher is better.
    space : SearchSpace
        The allowed subsets.
    budget : Budget or None, default=None
        None means no limits.
    checkpoint : Checkpoint or None, default=None
        Progress is restored from and saved to it.

    Attributes
    ----------
    record : SearchRecord
        The evaluation count, history, Pareto front and resume state.
    on_progress : callable
        Called without arguments after each chunk.
    """

    def __init__(
        self,
        scorer: Callable[[np.ndarray], np.ndarray],
        space: SearchSpace,
        budget: Budget | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.space, self.budget, self.checkpoint = space, budget or Budget(), checkpoint
        self.record, self._cache, self._scorer = SearchRecord(space), ScoreCache(), scorer
        self.on_progress: Callable[[], None] = lambda: None
        self._idle_request_count = self._idle_evaluation_count = 0
        if checkpoint is not None and (arrays := checkpoint.arrays):
            n_restored = self.record.restore_state(arrays, self.budget.max_evaluations)
            keys, scores = compute_packed_keys(arrays["masks"]), arrays["scores"]
            restored, pending = round_scores(scores[:n_restored]), scores[n_restored:]
            self._cache.scores.update(zip(keys, restored.tolist(), strict=False))
            self._cache.checkpoint_scores.update(
                zip(keys[n_restored:], pending.tolist(), strict=True)
            )

    @property
    def n_evaluations(self) -> int:
        """The number of distinct subsets scored."""
        return self.record.n_evaluations

    @property
    def front(self) -> ParetoFront:
        """The Pareto front of the subsets scored so far."""
        return self.record.front

    def __call__(self, choices: np.ndarray) -> np.ndarray:
        """Score a batch of choices.

        Parameters
        ----------
        choices : ndarray of bool, shape (n_choices, n_units)

        Returns
        -------
        ndarray of shape (n_choices,)
            Scores, rounded so that ties compare equal, with NaN replaced by -inf.

        Raises
        ------
        SearchStopped
            If the budget is exhausted, or the search has converged.
        """
        self._cache.clear_if_full()
        masks = self.space.to_masks(choices)
        keys = compute_keys(masks)
        if not (unscored := self._cache.find_unscored(keys)):
            self._check_deadline()
            self._count_idle_request()
        new_keys, new_masks = list(unscored), masks[list(unscored.values())]
        for rows in self.iter_chunks(len(unscored)):
            scores = self._score_masks(new_keys[rows], new_masks[rows])
            rounded = self.record.add_subsets(new_masks[rows], scores, count=len(scores))
            self._cache.scores.update(zip(new_keys[rows], rounded.tolist(), strict=True))
            self._report_progress()
        return np.array([self._cache.scores[key] for key in keys])

    def score_uncached(self, masks: np.ndarray, *, n_covered: int, **resume_state: int) -> None:
        """Score part of an enumeration, which repeats no subset and therefore needs no cache.

        Parameters
        ----------
        masks : ndarray of bool, shape (n_masks, n_features)
            The subsets that may be on the Pareto front.
        n_covered : int
            Number of evaluations to count: ``masks`` and the subsets that bounds ruled out.
        **resume_state : int
            The position from which the enumeration resumes.
        """
        self.record.add_subsets(masks, self._scorer(masks), count=n_covered, keep_all=False)
        self.set_resume_state(**resume_state)

    def find_unscored(self, choices: np.ndarray) -> np.ndarray:
        """Find the distinct choices that have no cached score.

        Parameters
        ----------
        choices : ndarray of bool, shape (n_choices, n_units)

        Returns
        -------
        ndarray of int
            The index of the first occurrence of each.

        Raises
        ------
        SearchStopped
            If the search has converged.
        """
        first_rows = self._cache.find_unscored(compute_keys(self.space.to_masks(choices)))
        if not first_rows:
            self._count_idle_request()
        return np.fromiter(first_rows.values(), np.int64, len(first_rows))

    def build_front(self, choices: np.ndarray) -> ParetoFront:
        """Build the Pareto front of those of ``choices`` that are in the history.

        Parameters
        ----------
        choices : ndarray of bool, shape (n_choices, n_units)

        Returns
        -------
        ParetoFront
        """
        _, scores, packed = self.record.history.to_arrays()
        requested = set(compute_keys(self.space.to_masks(choices)))
        rows = [row for row, key in enumerate(compute_packed_keys(packed)) if key in requested]
        front = ParetoFront(self.space.feature_prices)
        front.add_subsets(self.record.history.unpack_masks(packed[rows]), scores[rows])
        return front

    def create_child(self, budget: Budget) -> SubsetEvaluator:
        """Create an evaluator for an auxiliary search, which shares only the scorer and space.

        Parameters
        ----------
        budget : Budget
            The limits of the auxiliary search.

        Returns
        -------
        SubsetEvaluator
        """
        return SubsetEvaluator(self._scorer, self.space, budget)

    def merge_child(self, child: SubsetEvaluator) -> None:
        """Add an auxiliary search's subsets, and stop checkpointing so that the file omits them.

        Parameters
        ----------
        child : SubsetEvaluator
            The result of ``create_child``.
        """
        self.save_checkpoint()
        self.checkpoint = None
        _, scores, packed = child.record.history.to_arrays()
        masks = child.record.history.unpack_masks(packed)
        rows = list(self._cache.find_unscored(compute_packed_keys(packed)).values())
        self.record.add_subsets(masks[rows], scores[rows], count=len(rows))

    def iter_chunks(self, n_items: int) -> Iterator[slice]:
        """Split work into chunks, so that limits, interrupts and saves take effect promptly.

        Parameters
        ----------
        n_items : int

        Yields
        ------
        slice
            Consecutive parts of ``range(n_items)``.

        Raises
        ------
        SearchStopped
            If the budget is exhausted before a chunk.
        """
        start = 0
        while start < n_items:
            self.check_budget()
            remaining = self.budget.max_evaluations - self.n_evaluations
            size = int(min(self.budget.chunk_size, n_items - start, remaining))
            start_time, is_replaying = monotonic(), self._cache.is_replaying
            yield slice(start, start + size)
            start += size
            # A chunk served from the checkpoint does not measure the scorer's throughput.
            self.budget.resize_chunk(0 if is_replaying else size, monotonic() - start_time)

    def check_budget(self) -> None:
        """Check the evaluation and time limits. The first subset is always allowed.

        Raises
        ------
        SearchStopped
            With the argument "max_evaluations" or "max_time".
        """
        if self.n_evaluations >= self.budget.max_evaluations:
            raise SearchStopped("max_evaluations")
        self._check_deadline()

    def set_resume_state(self, **state: np.ndarray | int) -> None:
        """Set the state from which a resumed search continues.

        Parameters
        ----------
        **state : ndarray or int
            Stored in the checkpoint, and returned by ``load_resume_state``.
        """
        self._cache.follows_checkpoint = False
        self.record.set_resume_state(**state)
        self._report_progress()

    def load_resume_state(self, key: str | None) -> dict[str, np.ndarray]:
        """Return the resume state, first discarding all progress if another method set it.

        A different budget can select a different method, for which the stored state is invalid.

        Parameters
        ----------
        key : str or None
            A key of the calling method's state, or None if it sets no state.

        Returns
        -------
        dict of ndarray
            Empty if there is no state to resume from.
        """
        if self.record.resume_state and key not in self.record.resume_state:
            self.record, self._cache = SearchRecord(self.space), ScoreCache()
            if self.checkpoint is not None:
                self.checkpoint.discard_arrays()
        return self.record.resume_state

    def save_checkpoint(self) -> None:
        """Write the checkpoint, unless the history is empty or shorter than the stored one.

        An empty checkpoint would only reject the corrected settings after a failed fit.
        """
        if self.checkpoint is None:
            return
        if self.record.history.n_rows >= max(1, len(self.checkpoint.arrays.get("scores", ()))):
            self.checkpoint.write_arrays(self.record.to_arrays())

    def _report_progress(self) -> None:
        """Call ``on_progress``, and save the checkpoint if a save is due."""
        self.on_progress()
        if self.checkpoint is not None and self.checkpoint.is_due:
            self.save_checkpoint()

    def _count_idle_request(self) -> None:
        """Count a request without a new subset, and raise SearchConverged after too many."""
        if self._idle_evaluation_count != self.n_evaluations:
            self._idle_request_count, self._idle_evaluation_count = 0, self.n_evaluations
        self._idle_request_count += 1
        limit = max(MIN_IDLE_REQUESTS, IDLE_REQUESTS_PER_EVALUATION * self.n_evaluations)
        if self._idle_request_count > limit:
            self._idle_request_count = 0
            self.check_budget()
            raise SearchConverged("finished")

    def _check_deadline(self) -> None:
        """Raise SearchStopped after the deadline, except before the first score or in a replay."""
        cache, budget = self._cache, self.budget
        if self.n_evaluations and not cache.is_replaying and not budget.remaining_seconds:
            raise SearchStopped("max_time")

    def _score_masks(self, keys: list[bytes], masks: np.ndarray) -> np.ndarray:
        """Return unrounded scores, from the checkpoint if stored and otherwise from the scorer."""
        if not (stored := self._cache.checkpoint_scores):
            return np.asarray(self._scorer(masks), np.float64)
        is_missing = np.array([key not in stored for key in keys])
        scores = np.array([stored.pop(key, np.nan) for key in keys])
        if is_missing.any():
            self._cache.follows_checkpoint = False
            scores[is_missing] = self._scorer(masks[is_missing])
        return scores
