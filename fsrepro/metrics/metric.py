"""``Metric``: a scorer with its name, its range and its rule for aggregating folds."""

import math
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Metric:
    """A scoring metric, for which higher values are better.

    Parameters
    ----------
    name : str
    scorer : callable or None
        Called as ``scorer(model, X, y)``. None uses the model's ``score`` method.
    low, high : float, default=-inf, inf
        The range of the metric. Confidence intervals are clipped to it.
    folds : {"mean", "mean if whole", "pool"}, default="mean if whole"
        How folds are aggregated. "mean": the metric is a mean over rows, so any folds may be
        averaged. "mean if whole": folds may be averaged if each contains every class. "pool": the
        metric is biased on a small fold, as R² is, and is computed from the pooled predictions.
    share_of : {"rows", "classes", "positives", None}, default=None
        The denominator of a proportion, which sets the minimum width of its confidence interval.
    against_spread : bool, default=False
        Whether errors are normalised by the dispersion of the target, as in R².
    positive : label, default=1
        The positive class of a metric such as recall.
    is_standard : bool, default=False
        Whether this is exactly the registered metric of this name, so that a fast path may compute
        it without calling ``scorer``.
    """

    name: str
    scorer: Any
    low: float = -math.inf
    high: float = math.inf
    folds: Literal["mean", "mean if whole", "pool"] = "mean if whole"
    share_of: Literal["rows", "classes", "positives"] | None = None
    against_spread: bool = False
    positive: Any = 1
    is_standard: bool = False

    def __call__(self, model: Any, X: Any, y: Any, **params: Any) -> float:
        """Score a fitted model.

        Parameters
        ----------
        model : fitted estimator
        X, y : array-like
            The test rows and their targets.
        **params
            Passed to the scorer, for example ``sample_weight``.

        Returns
        -------
        float
        """
        if self.scorer is None:
            return float(model.score(X, y, **params))
        return float(self.scorer(model, X, y, **params))

    @property
    def is_known(self) -> bool:
        """Whether the fields are specified, rather than the conservative defaults."""
        return self.is_standard or self.folds != "mean if whole" or math.isfinite(self.high)

    @property
    def uses_only_predictions(self) -> bool:
        """Whether the scorer is known to call only the model's prediction methods."""
        return type(self.scorer).__module__.startswith("sklearn.metrics")

    @property
    def label(self) -> str:
        """The display name: ``name`` with spaces for underscores."""
        return self.name.replace("_", " ")
