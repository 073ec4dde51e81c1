"""The interfaces through which a search uses a scorer."""

from typing import NamedTuple, Protocol

import numpy as np

from fsrepro.subsets.space import SearchSpace


class Cost(NamedTuple):
    """The cost of scoring one subset. It is nominal, so that plans are machine-independent.

    Attributes
    ----------
    speedup : float, default=1
        Approximate number of subsets scored in the time that refitting takes for one.
    pairwise : bool, default=False
        Whether the cost is quadratic, rather than linear, in the number of rows.
    """

    speedup: float = 1
    pairwise: bool = False


class Region(NamedTuple):
    """A set of subsets for which one table of margin bounds is valid.

    Attributes
    ----------
    required : int or None
        Index of a feature that each subset contains.
    excluded : ndarray
        The features that no subset contains.
    table : int
        The argument of ``Margins.get_bounds`` for these subsets.
    """

    required: int | None
    excluded: np.ndarray
    table: int


class Margins(Protocol):
    """Bounds on an additive model's margins, for block enumeration and branch and bound.

    A margin is a test row's decision value for its true class minus that for one other class. It
    is the sum of a constant and one term per selected feature. A row is misclassified if any of
    its margins is negative.

    Attributes
    ----------
    denominators : ndarray of int, shape (n_rows,)
        The score is 1 minus the sum of ``1 / denominators`` over the misclassified rows.
    regions : list of Region
        A partition of the non-empty subsets.
    """

    denominators: np.ndarray
    regions: list[Region]

    def get_bounds(self, table: int) -> np.ndarray:
        """Return bounds on the terms that remain valid under float32 summation in any order.

        Parameters
        ----------
        table : int
            The ``table`` of a region.

        Returns
        -------
        ndarray of float32, shape (2, n_features + 1, n_classes - 1, n_rows)
            Lower bounds, then upper bounds. The last feature is the constant.
        """


class Scorer(Protocol):
    """Map boolean masks of shape (n_masks, n_features) to scores on fixed folds. Higher is better.

    Attributes
    ----------
    n_features : int
    folds : list of (train indices, test indices)
    route, reason : str
        The scoring method, and why it was selected.
    cost : Cost
    exact : bool
        False if scores are those of the fully converged model, while the estimator stops earlier.
    margins : Margins or None
        None unless the model is additive and the metric is a weighted error count.
    """

    n_features: int
    folds: list[tuple[np.ndarray, np.ndarray]]
    route: str
    reason: str
    cost: Cost
    exact: bool
    margins: Margins | None

    @property
    def first_error(self) -> Exception | None:
        """The first exception that caused a NaN score."""

    def __call__(self, masks: np.ndarray, /) -> np.ndarray:
        """Return each mask's mean score over the folds.

        Parameters
        ----------
        masks : ndarray of bool, shape (n_masks, n_features)

        Returns
        -------
        ndarray of shape (n_masks,)
        """

    def fold_scores(self, masks: np.ndarray, /) -> np.ndarray:
        """Return each mask's score on each fold.

        Parameters
        ----------
        masks : ndarray of bool, shape (n_masks, n_features)

        Returns
        -------
        ndarray of shape (n_masks, n_folds)
        """

    def refitted(self, masks: np.ndarray, /) -> np.ndarray:
        """Return the fold scores from refitting the estimator, regardless of ``route``.

        Parameters
        ----------
        masks : ndarray of bool, shape (n_masks, n_features)

        Returns
        -------
        ndarray of shape (n_masks, n_folds)
        """

    def estimate_refit_fraction(self, space: SearchSpace, /) -> float:
        """Estimate the fraction of folds that need a refit.

        Parameters
        ----------
        space : SearchSpace
            The subsets over which the fraction is averaged.

        Returns
        -------
        float
            Between 0 and 1.
        """
