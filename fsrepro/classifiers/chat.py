"""The hybrid associative classifier with translation (CHAT)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metadata_routing import AutoRequestMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def fit_memory(
    X: np.ndarray, y_encoded: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the column means and, for each class, the sum of its mean-centred rows."""
    mean = X.mean(axis=0)
    membership = y_encoded == np.arange(n_classes)[:, None]
    return mean, membership.astype(np.float64) @ (X - mean)


def compute_tie_tolerances(X: np.ndarray) -> np.ndarray:
    """Return, per column, the distance from the mean within which a value is centred to 0.

    A mean-imputed value differs from the mean only by rounding error, which must not break a tie.
    The tolerance is the forward error bound of the mean times a heuristic safety factor of 64.
    """
    return 64 * np.finfo(np.float64).eps * (32 + len(X)) * np.abs(X).max(axis=0)


class CHATClassifier(ClassifierMixin, AutoRequestMixin, BaseEstimator):
    """Hybrid associative classifier with translation: a linear associator on mean-centred rows.

    The vote for class ``k`` is ``memory_[k] @ (x - mean_)``. The class with the largest vote is
    predicted, and a tie selects the first class. Features are not scaled, so high-variance
    features dominate.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    mean_ : ndarray of shape (n_features,)
        The column means of the training rows.
    memory_ : ndarray of shape (n_classes, n_features)
        The sum of each class's mean-centred training rows.

    Examples
    --------
    >>> CHATClassifier().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"]).predict([[2], [3]])
    array(['a', 'b'], dtype='<U1')
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Compute the training mean and one memory row per class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Class labels.

        Returns
        -------
        self
        """
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, y_encoded = np.unique(labels, return_inverse=True)
        self.mean_, self.memory_ = fit_memory(rows, y_encoded, len(self.classes_))
        self._tie_tolerances = compute_tie_tolerances(rows)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the vote for each class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes) or (n_rows,)
            For two classes, the vote for ``classes_[1]`` minus that for ``classes_[0]``.
        """
        votes = self._compute_votes(X)
        return votes[:, 1] - votes[:, 0] if len(self.classes_) == 2 else votes

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the largest vote.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        class_indices = self._compute_votes(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _compute_votes(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        centred = rows - self.mean_
        return (centred * (np.abs(centred) > self._tie_tolerances)) @ self.memory_.T
