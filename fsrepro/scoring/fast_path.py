"""The interface of a fast path: model outputs for any subset, with forward error bounds.

A fast path and the real estimator evaluate the same formula in different orders, so their results
differ by rounding. Throughout this package, ``errors`` bounds that difference. The terminology
follows Higham (2002), Accuracy and Stability of Numerical Algorithms.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from fsrepro.scoring.preprocessing import Fold
from fsrepro.scoring.probability_metrics import Bounds, bound_decision_values, bound_softmax
from fsrepro.scoring.problem import FastPathUnsupportedError
from fsrepro.subsets import Cost

ANY = object()
Outputs = tuple[np.ndarray, np.ndarray]
# Relative tolerance for comparisons with the real estimator. It is a heuristic: larger than
# rounding error, and smaller than the effect of a changed algorithm.
VERIFICATION_RTOL = 1e-6


class FastPath(ABC):
    """Base class for computing any subset's outputs on one fold without fitting the estimator.

    A subclass sets ``route``, ``cost`` and ``covers``, precomputes its statistics in ``__init__``,
    and implements ``outputs``.

    Parameters
    ----------
    estimator : scikit-learn estimator
        The unfitted final model.
    fold : Fold
        The preprocessed training and test rows.

    Attributes
    ----------
    route : str
        The name that ``SubsetScorer.route`` reports.
    cost : Cost
        The nominal cost of one subset.
    covers : dict
        Maps each parameter of the estimator to its supported values, or to ``ANY``.
    exact : bool
        False if the outputs are those of the converged model rather than of the estimator.
    masks_per_task : int
        Minimum size of a parallel task: a few milliseconds of work, to amortise its dispatch.
    loss_error_factor : float
        Scales the error bounds for log loss and Brier score. A worst-case bound assumes that all
        rounding errors have the same sign. A loss need only be close, and the scaled bound is
        still far above the observed errors.
    rounding : float
        Relative forward error bound of a sum over the fold's rows.
    """

    route: ClassVar[str]
    cost: Cost
    covers: ClassVar[dict[str, Any]] = {}
    exact: ClassVar[bool] = True
    masks_per_task: ClassVar[int] = 1_000
    loss_error_factor: ClassVar[float] = 1e-3

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.source_features, self.is_varying = fold.source_features, fold.is_varying
        self.rounding, self.dtype, self.labels_only = fold.rounding, fold.dtype, fold.labels_only
        self.y_true = fold.test_target
        self.target_std = 1.0 if fold.n_classes else fold.train_target.std()
        self.support = (self.y_true == np.arange(fold.n_classes)[:, None]).sum(axis=1)

    @abstractmethod
    def outputs(self, columns: np.ndarray) -> Outputs:
        """Compute the model's outputs on the test rows for a batch of subsets.

        Parameters
        ----------
        columns : bool ndarray of shape (n_masks, n_columns)
            Masks over the preprocessed columns.

        Returns
        -------
        values : ndarray of shape (n_masks, n_outputs, n_rows)
            One vote (discriminant score) per class, or a single binary decision value or
            regression prediction. NaN requests a refit of the real estimator.
        errors : ndarray of shape (n_masks, n_outputs or 1, n_rows)
            Absolute forward error bounds of ``values``.
        """

    @classmethod
    def iter_fold_outputs(cls, paths: Sequence[Self], masks: np.ndarray) -> Iterator[Outputs]:
        """Yield the outputs of each fold. Override it to share work between folds.

        Parameters
        ----------
        paths : sequence of FastPath
            One instance per fold.
        masks : bool ndarray of shape (n_masks, n_features)
            Masks over the input features.

        Yields
        ------
        values, errors : ndarray
            As returned by ``outputs``.
        """
        return (path.outputs(masks.take(path.source_features, axis=1)) for path in paths)

    def bound_probabilities(self, votes: np.ndarray, errors: np.ndarray) -> Bounds:
        """Bound the result of ``predict_proba``. The default link is the softmax.

        Parameters
        ----------
        votes, errors : ndarray
            As returned by ``outputs``.

        Returns
        -------
        lower, upper : ndarray of shape (n_masks, n_classes, n_rows)
        """
        return bound_softmax(votes, errors, self.dtype)

    @staticmethod
    def count_floats(n_train: int, n_test: int, n_columns: int, n_classes: int) -> int:
        """Count the float64 values that one fold stores, to enforce the memory limit.

        Parameters
        ----------
        n_train, n_test, n_columns, n_classes : int
            The dimensions of the preprocessed fold.

        Returns
        -------
        int
        """
        return n_test * n_columns * n_classes

    @classmethod
    def check_parameters(cls, estimator: Any) -> None:
        """Check the estimator's parameters against ``covers``.

        An unlisted parameter, such as one from a later release, must have its default value.
        ``matches_model`` then verifies that default.

        Parameters
        ----------
        estimator : scikit-learn estimator

        Raises
        ------
        FastPathUnsupportedError
            If a parameter has an unsupported value.
        """
        defaults = type(estimator)().get_params()
        for name, value in estimator.get_params().items():
            supported = cls.covers.get(name, (defaults[name],))
            if supported is not ANY and (np.ndim(value) or value not in supported):
                raise FastPathUnsupportedError(
                    f"{type(estimator).__name__}({name}={value!r}) has no fast path"
                )

    @staticmethod
    def list_verification_subsets(fold: Fold) -> list[np.ndarray]:
        """List the subsets on which the path must be verified before it is used.

        Parameters
        ----------
        fold : Fold

        Returns
        -------
        list of ndarray
            The column indices of each subset. If it is empty, the verifier chooses the subsets.
        """
        return []

    def matches_model(self, model: Any, X_test: Any, columns: np.ndarray) -> bool:
        """Test whether a fitted model's outputs lie within this path's error bounds.

        Parameters
        ----------
        model : scikit-learn estimator
            The real final model, fitted on ``columns``.
        X_test : array-like of shape (n_rows, n_selected)
            The preprocessed test rows.
        columns : bool ndarray of shape (n_columns,)

        Returns
        -------
        bool
        """
        values, errors = self.outputs(columns[None])
        errors = errors + VERIFICATION_RTOL * np.abs(values).max()
        if not len(self.support):
            return not (np.abs(model.predict(X_test) - values) > errors).any()
        if hasattr(model, "decision_function"):
            reference = self._compute_reference_votes(model, X_test).T
            low, high = bound_decision_values(values, errors)
            if reference.ndim > 1:  # votes are defined only up to a constant per row
                high = 2 * errors.max(axis=1)
                reference, low = np.ptp(reference - values, axis=1), -high
        else:
            reference = model.predict_proba(X_test).T
            low, high = self.bound_probabilities(values, errors)
        return not ((reference < low) | (reference > high)).any()

    def _compute_reference_votes(self, model: Any, X_test: Any) -> np.ndarray:
        """Compute the equivalent of ``outputs`` from a fitted model with a decision function."""
        return model.decision_function(X_test)
