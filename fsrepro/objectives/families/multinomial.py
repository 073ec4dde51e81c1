"""The family of outcomes with more than two classes."""

import numpy as np

from fsrepro.objectives.families.base import add_offset
from fsrepro.objectives.families.classification import ClassificationFamily
from fsrepro.objectives.outcome import Outcome
lazy from fsrepro.objectives.auroc import compute_fold_aurocs


class MultinomialFamily(ClassificationFamily):
    """Log loss with the softmax inverse link. Each class has one output, and they sum to 0."""

    kernel_loss = "softmax"
    default_metric, selection_criterion = "roc_auc_ovr", "log loss"
    n_redundant_outputs = 1  # adding a constant to every logit changes no probability
    # Selection bias is small when a column has an effect for each class, and a factor above 1
    # did better in tuning.
    pooled_variance_factor = 2.0
    intercept_damping = 0.5  # two competing classes that each took a full step would overshoot
    lasso_tolerance = 1e-4  # steps converge more slowly than for two classes

    def apply_link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean) - np.log(mean).mean()

    def apply_inverse_link(self, linear: np.ndarray) -> np.ndarray:
        odds = np.exp(linear - linear.max(axis=0))
        return odds / odds.sum(axis=0)

    def compute_unit_losses(self, targets: np.ndarray, linear: np.ndarray) -> np.ndarray:
        shifted = linear - linear.max(axis=-2, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=-2)) - (targets * shifted).sum(axis=-2)

    def supports_outputs(self, n_outputs: int) -> bool:
        return n_outputs > 1

    def predict(self, linear: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
        return self.apply_inverse_link(add_offset(linear, offset)).T

    def compute_directional_curvature(self, mean: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return (mean * direction**2).sum(axis=0) - (mean * direction).sum(axis=0) ** 2

    def compute_selection_errors(
        self, outcome: Outcome, linear: np.ndarray, folds: list[slice], losses: np.ndarray
    ) -> tuple[np.ndarray, float]:
        # Once the classes are separated, each further column would still lower the loss.
        predicted = add_offset(linear, outcome.offset).argmax(axis=1)
        if (is_perfect := (predicted == outcome.targets.argmax(axis=0)).all(axis=1)).any():
            first = is_perfect.argmax()
            losses = np.append(losses[:first], np.maximum(losses[first:], losses[first]))
        return super().compute_selection_errors(outcome, linear, folds, losses)

    def compute_aurocs(
        self, outcome: Outcome, linear: np.ndarray, folds: list[slice]
    ) -> np.ndarray:
        probabilities = map(self.apply_inverse_link, add_offset(linear, outcome.offset))
        return compute_fold_aurocs(outcome, np.array(list(probabilities)), folds)
