"""A one-hidden-layer network as a scikit-learn classifier."""

from numbers import Integral
from typing import Literal, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.metadata_routing import AutoRequestMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fsrepro.classifiers.levenberg_marquardt import (
    Weights,
    append_bias,
    propagate_forward,
    train_network,
)


def draw_nguyen_widrow_weights(
    X: np.ndarray, n_hidden: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw hidden weights, with the bias last, by the method of Nguyen and Widrow (1990).

    The units' non-saturated regions are distributed evenly over the range of ``X``.
    """
    norm = 0.7 * n_hidden ** (1 / X.shape[1])
    weights = rng.uniform(-1, 1, (n_hidden, X.shape[1]))
    weights *= norm / np.linalg.norm(weights, axis=1, keepdims=True)
    offsets = np.linspace(-1, 1, n_hidden) if n_hidden > 1 else 0.0
    bias = norm * offsets * np.sign(weights[:, 0])
    low, high = X.min(axis=0), X.max(axis=0)
    weights /= np.where(high > low, (high - low) / 2, 1.0)
    return np.column_stack([weights, bias - weights @ ((high + low) / 2)])


def _can_skip_validation(X: object) -> TypeGuard[np.ndarray]:
    """Return whether validating ``X``, which takes a tenth of a short fit's time, is a no-op."""
    is_float_matrix = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
    return is_float_matrix and bool(get_config()["assume_finite"])


class LMNetworkClassifier(ClassifierMixin, AutoRequestMixin, BaseEstimator):
    """A network with one tanh hidden layer, trained by Levenberg-Marquardt on squared error.

    A binary target uses one output unit with targets 0 and 1; a multiclass target uses one unit
    per class. There is no early stopping or weight decay. The inputs should be scaled.

    Parameters
    ----------
    n_hidden : int, default=10
        The number of hidden units.
    max_iter : int, default=25
        The maximum number of epochs. An epoch evaluates one Jacobian, for any number of damping
        values.
    output : {"linear", "logistic"}, default="linear"
        The activation function of the output units.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the initial weights.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    weights_ : tuple of two ndarrays
        The hidden and output weights, with one row per unit and the bias last.
    n_iter_ : int
        The number of epochs run.
    loss_ : float
        The final mean squared error on the training rows.
    loss_curve_ : list of float
        The mean squared error before training and after each accepted step.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> LMNetworkClassifier(n_hidden=4, random_state=0).fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    def __init__(
        self,
        n_hidden: int = 10,
        max_iter: int = 25,
        output: Literal["linear", "logistic"] = "linear",
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.max_iter = max_iter
        self.output = output
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the network from a new Nguyen-Widrow initialisation.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Class labels.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If a parameter is invalid, or the damped normal equations would exceed 2 GiB.
        """
        check_scalar(self.n_hidden, "n_hidden", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        if self.output not in ("linear", "logistic"):
            raise ValueError(f"output must be 'linear' or 'logistic'; got {self.output!r}.")
        if _can_skip_validation(X) and isinstance(y, np.ndarray) and y.shape == X.shape[:1]:
            rows, labels, self.n_features_in_ = X, y, X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            rows, labels = validate_data(self, X, y, dtype=np.float64)
        if labels.dtype.kind not in "biu":
            check_classification_targets(labels)
        self.classes_, y_encoded = np.unique(labels, return_inverse=True)
        units = np.array([1]) if len(self.classes_) == 2 else np.arange(len(self.classes_))
        targets = (y_encoded == units[:, None]).astype(np.float64)

        rng = np.random.default_rng(self.random_state)
        initial_weights = Weights(
            draw_nguyen_widrow_weights(rows, self.n_hidden, rng),
            rng.uniform(-0.5, 0.5, (len(units), self.n_hidden + 1)),
        )
        self.weights_, self.loss_curve_, self.n_iter_ = train_network(
            initial_weights, append_bias(rows), targets, self.output == "logistic", self.max_iter
        )
        self.loss_ = self.loss_curve_[-1]
        return self

    def compute_outputs(self, X: ArrayLike) -> np.ndarray:
        """Compute the activations of the output units.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_units)
        """
        check_is_fitted(self)
        if _can_skip_validation(X) and X.shape[1] == self.n_features_in_:
            rows = X
        else:
            rows = validate_data(self, X, dtype=np.float64, reset=False)
        return propagate_forward(self.weights_, append_bias(rows), self.output == "logistic")[1].T

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the decision value of each class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes) or (n_rows,)
            The output activations; for two classes, the single activation minus 0.5.
        """
        outputs = self.compute_outputs(X)
        return outputs[:, 0] - 0.5 if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class whose target vector is nearest to the outputs.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        decision = self.decision_function(X)
        return self.classes_[(decision > 0) * 1 if decision.ndim == 1 else decision.argmax(axis=1)]
