"""The behaviour that the binomial and multinomial families share."""

from abc import abstractmethod

import numpy as np

from fsrepro.objectives.families.base import Family
from fsrepro.objectives.outcome import Outcome

# Label smoothing: the weight, in rows, that is divided equally among the classes. It keeps the fit
# finite when a fold lacks a class. Heuristic.
SMOOTHING_WEIGHT = 0.2


class ClassificationFamily(Family):
    """A family whose targets are class indicators, scored by the AUROC."""

    score_label = "AUROC"

    @abstractmethod
    def compute_aurocs(
        self, outcome: Outcome, linear: np.ndarray, folds: list[slice]
    ) -> np.ndarray:
        """Return AUROCs of shape (n_models, n_folds), omitting folds with a single class."""

    def encode_target(
        self, y: np.ndarray, classes: np.ndarray | None, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, float, float]:
        return (np.asarray(classes)[:, None] == y).astype(np.float64), 0.0, 1.0

    def compute_variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def smooth_targets(self, targets: np.ndarray, total_weight: float) -> np.ndarray:
        class_weight = SMOOTHING_WEIGHT / max(2, len(targets))
        return (total_weight * targets + class_weight) / (total_weight + SMOOTHING_WEIGHT)

    def compute_scores(
        self,
        outcome: Outcome,
        linear: np.ndarray,
        folds: list[slice],
        losses: np.ndarray,
        loss_errors: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        aurocs = self.compute_aurocs(outcome, linear, folds)
        if (n_folds := aurocs.shape[1]) < 2:
            return np.full(len(aurocs), np.nan), np.full(len(aurocs), np.nan)
        return aurocs.mean(axis=1), aurocs.std(axis=1, ddof=1) / n_folds**0.5
