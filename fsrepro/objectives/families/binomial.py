"""The family of outcomes with two classes."""

import numpy as np
from scipy.special import expit

from fsrepro.objectives.families.base import add_offset
from fsrepro.objectives.families.classification import ClassificationFamily
from fsrepro.objectives.outcome import Outcome
lazy from fsrepro.objectives.auroc import compute_fold_aurocs


class BinomialFamily(ClassificationFamily):
    """Log loss with the logit link. The one output is the log odds of the second class."""

    kernel_loss = "logistic"
    default_metric, selection_criterion = "roc_auc", "AUROC"

    def encode_target(
        self, y: np.ndarray, classes: np.ndarray | None, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, float, float]:
        indicators, centre, scale = super().encode_target(y, classes)
        return indicators[1:], centre, scale

    def apply_link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean / (1 - mean))

    def apply_inverse_link(self, linear: np.ndarray) -> np.ndarray:
        return expit(linear)

    def compute_unit_losses(self, targets: np.ndarray, linear: np.ndarray) -> np.ndarray:
        softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        return (softplus - targets * linear)[..., 0, :]

    def predict(self, linear: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
        logits = add_offset(linear, offset)
        return expit(np.vstack([-logits, logits])).T

    def compute_aurocs(
        self, outcome: Outcome, linear: np.ndarray, folds: list[slice]
    ) -> np.ndarray:
        return compute_fold_aurocs(outcome, add_offset(linear, outcome.offset), folds)

    def compute_selection_errors(
        self, outcome: Outcome, linear: np.ndarray, folds: list[slice], losses: np.ndarray
    ) -> tuple[np.ndarray, float]:
        # With a weak signal, the log loss depends more on overconfidence, which calibration
        # corrects, than on the columns. So use the AUROC, if every fold has both classes.
        aurocs = self.compute_aurocs(outcome, linear, folds)
        if aurocs.shape[1] == len(folds):
            return 1 - aurocs.mean(axis=1), 0.5
        return super().compute_selection_errors(outcome, linear, folds, losses)
