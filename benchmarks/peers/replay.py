"""Run a peer's search code, with its cross-validation calls served by `SubsetScorer`."""

import warnings
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.naive_bayes import GaussianNB

from benchmarks.peers.searches import N_FOLDS, PEERS, make_splitter
from fsrepro import SubsetScorer

# The distinct subsets (counted from 1) that are also scored by the peer's original call, on the
# peer's folds, as a spot check.
VERIFIED_SUBSET_NUMBERS = (1, 150)


# These derive from BaseException, because evo-gafs catches Exception and scores the subset as 0.
class BudgetExhaustedError(BaseException):
    """The peer requested more distinct subsets than `budget`."""


class ScoreMismatchError(BaseException):
    """The scores of `SubsetScorer` differ from those of the peer's original call."""


class Replay:
    """One peer search, with its distinct subsets in `masks` and `scores`, in request order.

    `support` is the subset that the peer returned, or None if `budget` was exhausted first.
    """

    def __init__(
        self,
        peer: str,
        X: np.ndarray,
        y: np.ndarray,
        seed: int,
        generation_count: int,
        budget: float,
    ) -> None:
        self._column_indices = {column.tobytes(): index for index, column in enumerate(X.T)}
        if len(self._column_indices) < X.shape[1]:
            raise ValueError("X has duplicate columns, so a peer's subsets cannot be identified.")
        self._scorer = SubsetScorer(GaussianNB(), X, y, cv=make_splitter(seed))
        self._fold_scores: dict[bytes, np.ndarray] = {}
        self._budget, target = budget, PEERS[peer].patch_target
        self._original_function, self.support = resolve_name(target), None
        with (
            patch(target, self._intercept_cross_validation),
            suppress(BudgetExhaustedError),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            self.support = PEERS[peer].search(X, y, seed, generation_count)
        self.masks = np.array([np.frombuffer(key, bool) for key in self._fold_scores])
        self.scores = self._scorer.average_fold_scores(np.array(list(self._fold_scores.values())))

    def _intercept_cross_validation(
        self, estimator: Any, X: np.ndarray, *args: Any, **options: Any
    ) -> Any:
        mask = np.zeros(len(self._column_indices), bool)
        mask[[self._column_indices[column.tobytes()] for column in X.T]] = True
        returns_dict = self._original_function.__name__ == "cross_validate"
        if (key := mask.tobytes()) not in self._fold_scores:
            if len(self._fold_scores) >= self._budget:
                raise BudgetExhaustedError
            self._fold_scores[key] = self._scorer.fold_scores(mask)[0]
            if len(self._fold_scores) in VERIFIED_SUBSET_NUMBERS:
                expected = self._original_function(estimator, X, *args, **options)
                if not np.array_equal(
                    expected["test_score"] if returns_dict else expected, self._fold_scores[key]
                ):
                    raise ScoreMismatchError(
                        f"Columns {mask.nonzero()[0]}: {expected}, {self._fold_scores[key]}"
                    )
        scores, times = self._fold_scores[key].copy(), np.zeros(N_FOLDS)
        cv_results = {"test_score": scores, "fit_time": times, "score_time": times}
        return cv_results if returns_dict else scores
