"""The results of a search so far, convertible to and from checkpoint arrays."""

import numpy as np

from fsrepro.subsets.front import ParetoFront
from fsrepro.subsets.history import History
from fsrepro.subsets.order import round_scores
from fsrepro.subsets.space import SearchSpace

# Part of the checkpoint format.
RESUME_STATE_PREFIX = "bookmark_"


class SearchRecord:
    """The evaluation count, history, Pareto front and resume state of a search."""

    def __init__(self, space: SearchSpace) -> None:
        self.n_evaluations = 0
        self.n_failures = 0
        """The number of subsets that scored NaN. A proof of optimality requires 0."""
        self.front, self.history = ParetoFront(space.feature_prices), History(space.n_features)
        self.resume_state: dict[str, np.ndarray] = {}

    def add_subsets(
        self, masks: np.ndarray, scores: np.ndarray, *, count: int, keep_all: bool = True
    ) -> np.ndarray:
        """Record ``masks`` as ``count`` evaluations, and return the rounded ``scores``.

        With ``keep_all=False``, the history stores only the subsets that enter the Pareto front.
        """
        numbers = self.n_evaluations + count - np.arange(len(masks))[::-1]
        keep_all, rounded = keep_all and not self.history.is_full, round_scores(scores)
        inserted_rows = self.front.add_subsets(masks, scores, rounded, in_order=not keep_all)
        rows = slice(None) if keep_all else inserted_rows
        self.history.append_batch(numbers[rows], scores[rows], masks[rows])
        self.n_evaluations += count
        self.n_failures += int(np.isnan(scores).sum())
        return rounded

    def set_resume_state(self, **state: np.ndarray | int) -> None:
        """Store ``state`` with the current counts, so that ``restore_state`` recovers both."""
        state |= {
            "n_rows": self.history.n_rows,
            "n_evaluations": self.n_evaluations,
            "n_failures": self.n_failures,
        }
        self.resume_state = {name: np.asarray(value) for name, value in state.items()}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the history and the resume state under their checkpoint keys."""
        arrays = dict(zip(("numbers", "scores", "masks"), self.history.to_arrays(), strict=True))
        return arrays | {RESUME_STATE_PREFIX + k: v for k, v in self.resume_state.items()}

    def restore_state(self, arrays: dict[str, np.ndarray], max_evaluations: float) -> int:
        """Restore a resume state within ``max_evaluations``, and return its history row count."""
        prefix = RESUME_STATE_PREFIX
        state = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        if not state or state["n_evaluations"] > max_evaluations:
            return 0
        n_rows = int(state["n_rows"])
        masks = self.history.unpack_masks(arrays["masks"][:n_rows])
        scores = arrays["scores"][:n_rows]
        self.front.add_subsets(masks, scores)
        self.history.append_batch(arrays["numbers"][:n_rows], scores, masks)
        self.resume_state, self.n_evaluations = state, int(state["n_evaluations"])
        self.n_failures = int(state.get("n_failures", np.isnan(scores).sum()))
        return n_rows
