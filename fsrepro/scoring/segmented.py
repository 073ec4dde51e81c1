"""A scorer that uses a different estimator for each range of subset sizes."""

from collections.abc import Callable

import numpy as np

from fsrepro.scoring.scorer import SubsetScorer
from fsrepro.subsets import SearchSpace


class SegmentedScorer:
    """Dispatches each mask by its size. ``scorers`` is keyed by ascending maximum subset size."""

    def __init__(self, scorers: dict[int, SubsetScorer]) -> None:
        self._max_sizes, self._scorers = list(scorers), list(scorers.values())
        first = self._scorers[0]
        self.n_features, self.folds = first.n_features, first.folds
        self.route, self.reason, self.cost = first.route, first.reason, first.cost
        self.exact, self.margins = all(scorer.exact for scorer in self._scorers), None

    @property
    def first_error(self) -> Exception | None:
        """The first exception that caused a NaN score."""
        return next(filter(None, (scorer.first_error for scorer in self._scorers)), None)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        """Return the mean score of each mask."""
        return SubsetScorer.average_fold_scores(self.fold_scores(masks))

    def fold_scores(self, masks: np.ndarray) -> np.ndarray:
        """Return scores of shape (n_masks, n_folds)."""
        return self._dispatch_masks(SubsetScorer.fold_scores, masks)

    def refitted(self, masks: np.ndarray) -> np.ndarray:
        """Return fold scores computed by refitting the real estimators."""
        return self._dispatch_masks(SubsetScorer.refitted, masks)

    def estimate_refit_fraction(self, space: SearchSpace) -> float:
        """Return the largest estimated fraction of refitted folds among the scorers."""
        return max(scorer.estimate_refit_fraction(space) for scorer in self._scorers)

    def _dispatch_masks(self, method: Callable[..., np.ndarray], masks: np.ndarray) -> np.ndarray:
        """Call ``method`` on each scorer with the masks in its size range."""
        masks = np.atleast_2d(masks)
        segments = np.searchsorted(self._max_sizes[:-1], masks.sum(axis=1))
        scores = np.empty((len(masks), len(self.folds)))
        for segment in np.unique(segments):
            rows = segments == segment
            scores[rows] = method(self._scorers[segment], masks[rows])
        return scores
