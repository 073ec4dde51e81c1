"""The result of a nested cross-validation, and its text and HTML representations."""

import math
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from fsrepro._utils.validation import get_column_labels
from fsrepro.assessment.design import FoldDesign
from fsrepro.assessment.intervals import NO_DIFFERENCE, UNDEFINED, Estimate, estimate_stability
from fsrepro.assessment.measures import describe_measure
from fsrepro.assessment.predictions import Predictions
from fsrepro.metrics import Metric
from fsrepro.metrics.recognition import ESTIMATOR_SCORE_NAME
from fsrepro.splitters import Split
lazy from fsrepro.assessment.plots import plot_convergence, plot_frequencies, plot_front

_BINARY_MEASURES = ("sensitivity", "specificity", "auroc")


class FoldOutcome(NamedTuple):
    """One outer fold's scores, subset and held-out predictions."""

    record: dict[str, Any]
    support: np.ndarray
    predictions: dict[str, Predictions]


class Comparison(NamedTuple):
    """A baseline model's held-out score, and the assessed score minus it, paired by fold."""

    score: Estimate
    difference: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The subset selected on all rows, and held-out estimates for the selection procedure.

    Attributes
    ----------
    selector : selector
        Fitted on all rows.
    selected : list
        Its subset, as column labels or indices.
    model : estimator
        Fitted on all rows: on the subset's columns, unless its selection is embedded.
    metric : str
    score, interval : float, (float, float)
        The held-out score and its 95% confidence interval.
    all_features, difference : Estimate
        The same model on every feature, and `score` minus that, paired by fold. NaN for a model
        whose selection cannot be disabled.
    yardsticks : dict of Comparison
        For each baseline model passed as `yardsticks`, its `score` and the paired `difference`.
    optimism : Estimate
        The mean of the search score minus the held-out score, which is the selection bias.
    frequencies : Series
        The fraction of outer folds that selected each feature, in descending order.
    stability, stability_interval : float, (float, float)
        The measure of Nogueira, Sechidis and Brown (2018). NaN if all folds selected all features.
        The interval is always NaN, because the folds are not independent samples.
    positive : label or None
    sensitivity, specificity, auroc : Estimate or None
        For a binary target. `auroc` requires `decision_function` or `predict_proba`.
    folds : DataFrame
        One row for each outer fold.
    predictions : DataFrame
        Each tested row's fold, observed value and held-out prediction.
    notes : list of str
        The adjustments that were made to prevent leakage between folds.
    """

    selector: Any
    selected: list[Any]
    model: Any
    metric: str
    score: float
    interval: tuple[float, float]
    all_features: Estimate
    difference: Estimate
    optimism: Estimate
    frequencies: pd.Series
    stability: float
    stability_interval: tuple[float, float]
    folds: pd.DataFrame
    predictions: pd.DataFrame
    _design: FoldDesign
    _fold_values: np.ndarray
    notes: list[str] = field(default_factory=list)
    yardsticks: dict[str, Comparison] = field(default_factory=dict)
    positive: Any = None
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    auroc: Estimate | None = None

    @classmethod
    def from_folds(
        cls,
        X: Any,
        selector: Any,
        model: Any,
        support: np.ndarray,
        metric: Metric,
        positive: Any,
        design: FoldDesign,
        outcomes: list[FoldOutcome],
    ) -> Self:
        """Aggregate the `outcomes` of the outer folds. Only `assess` calls this constructor."""
        labels = pd.Index(get_column_labels(X), tupleize_cols=False)
        supports = np.array([outcome.support for outcome in outcomes])
        records = pd.DataFrame([outcome.record for outcome in outcomes]).assign(
            size=supports.sum(axis=1), features=[tuple(labels[mask]) for mask in supports]
        )
        held_out = {
            name: Predictions.from_folds([outcome.predictions[name] for outcome in outcomes])
            for name in outcomes[0].predictions
        }
        fold_values = {
            name: design.compute_fold_values(metric, records[name], held_out[name])
            for name in held_out
        }
        score_values = fold_values.pop("score")
        score = design.estimate_metric(metric, score_values)
        interval = score.low, score.high
        comparisons = {
            name: Comparison(
                design.estimate_metric(metric, values),
                design.estimate_difference(score_values - values, interval),
            )
            for name, values in fold_values.items()
        }
        all_features, difference = comparisons.pop("all_features", (UNDEFINED, UNDEFINED))
        if difference.value == 0 and support.all() and supports.all():
            difference = NO_DIFFERENCE
        frequencies = pd.Series(supports.mean(axis=0), index=labels, name="frequency")
        predictions = held_out["score"].to_frame(positive)
        predictions.insert(0, "observed", design.y[design.test_rows].tolist())
        predictions.insert(0, "fold", design.fold_numbers)
        predictions.index = X.index[design.test_rows] if hasattr(X, "index") else design.test_rows
        return cls(
            selector=selector,
            selected=labels[support].tolist(),
            model=model,
            metric=metric.name,
            score=score.value,
            interval=interval,
            all_features=all_features,
            difference=difference,
            optimism=design.estimate_optimism(records["search_score"] - score_values, score),
            frequencies=frequencies.sort_values(ascending=False, kind="stable"),
            stability=estimate_stability(supports).value,
            stability_interval=(math.nan, math.nan),
            folds=records.set_axis(pd.RangeIndex(1, len(records) + 1, name="fold")),
            predictions=predictions.iloc[np.argsort(design.test_rows, kind="stable")],
            _design=design,
            _fold_values=score_values,
            yardsticks=comparisons,
            positive=positive,
            **_estimate_binary_fold_measures(design, records, positive),
        )

    @property
    def splits(self) -> list[Split]:
        """The outer folds' indices. Pass them as `cv` to assess another method on these folds."""
        return self._design.folds

    def compare(self, other: Assessment) -> Estimate:
        """Estimate this score minus that of `other`, paired by fold.

        Parameters
        ----------
        other : Assessment

        Returns
        -------
        Estimate

        Raises
        ------
        ValueError
            If the two differ in metric, folds, targets or weights.
        """
        if self.metric != other.metric:
            raise ValueError(
                f"The assessments use different metrics, {self.metric} and {other.metric}. Pass "
                "the same scoring to both calls of assess."
            )
        if not self._design.is_paired_with(other._design):
            raise ValueError(
                "The assessments have different folds, targets or weights. Pass cv=first.splits "
                "to the second call of assess."
            )
        differences = self._fold_values - other._fold_values
        is_same_subset = self.selected == other.selected
        if is_same_subset and not differences.any() and self.predictions.equals(other.predictions):
            return NO_DIFFERENCE
        widest = max(self.interval, other.interval, key=np.ptp)
        return self._design.estimate_difference(differences, widest)

    def collect_estimates(self) -> dict[str, Estimate]:
        """Collect every applicable estimate.

        Returns
        -------
        dict of Estimate
            Keyed by display label.
        """
        name = self.metric.replace("_", " ")
        others = {
            **{describe_measure(key).label: getattr(self, key) for key in _BINARY_MEASURES},
            f"With all {len(self.frequencies)} features": self.all_features,
            "Selected minus all": self.difference,
        }
        for label, (score, difference) in self.yardsticks.items():
            others |= {f"Yardstick: {label}": score, f"Selected minus {label}": difference}
        others["Optimism of the search score"] = self.optimism
        if self.metric == "roc_auc":
            name = describe_measure(self.metric).label
            del others[name]
        heading = (
            f"Held-out score ({name})"
            if self.metric == ESTIMATOR_SCORE_NAME
            else f"Held-out {name}"
        )
        return {
            heading: Estimate(self.score, *self.interval),
            **{k: v for k, v in others.items() if v is not None and not math.isnan(v.value)},
            "Stability of the selection": Estimate(self.stability, *self.stability_interval),
        }

    def summary(self) -> pd.DataFrame:
        """Return the estimates as a table.

        Returns
        -------
        DataFrame
            The columns `value`, `low` and `high`, indexed by label.
        """
        estimates = self.collect_estimates()
        return pd.DataFrame(estimates.values(), index=list(estimates))

    def plot_front(self) -> Figure:
        """Plot the Pareto front of search score against cost, or size if there are no costs.

        Returns
        -------
        Figure

        Raises
        ------
        ValueError
            If the selector has no `front_`.
        """
        front = self._get_search_table("front_")
        by = "size" if self.selector.costs is None else "cost"
        return plot_front(front, self.selected, by=by, metric=self.metric)

    def plot_frequencies(self) -> Figure:
        """Plot the fraction of outer folds that selected each feature.

        Returns
        -------
        Figure
        """
        return plot_frequencies(self.frequencies, self.selected)

    def plot_convergence(self) -> Figure:
        """Plot the best search score against the number of subsets evaluated.

        Returns
        -------
        Figure

        Raises
        ------
        ValueError
            If the selector has no `history_`.
        """
        return plot_convergence(self._get_search_table("history_"), metric=self.metric)

    def _get_search_table(self, attribute: str) -> pd.DataFrame:
        if not hasattr(self.selector, attribute):
            raise ValueError(f"{type(self.selector).__name__} has no {attribute} to plot.")
        return getattr(self.selector, attribute)

    def __repr__(self) -> str:
        estimates = self.collect_estimates()
        width = max(map(len, estimates))
        rows = [f"{label:<{width}}  {estimate}" for label, estimate in estimates.items()]
        return "\n".join([self._format_headline(), *rows, self._format_footnote()])

    def _repr_html_(self) -> str:
        table = self.summary().set_axis(["estimate", "95% low", "95% high"], axis="columns")
        return (
            # These CSS classes stop MathJax from parsing dollar signs in feature names.
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self._format_headline())}</b></p>"
            f"{table.to_html(float_format='{:.3f}'.format, na_rep='undefined', border=0)}"
            f"<p>{escape(self._format_footnote())}</p></div>"
        )

    def _format_headline(self) -> str:
        names = ", ".join(map(str, self.selected))
        return f"Selected {len(self.selected)} of {len(self.frequencies)} features: {names}"

    def _format_footnote(self) -> str:
        text = f"The whole selection was repeated in each of {len(self.folds)} outer folds."
        positive = [] if self.positive is None else [f"Positive class: {self.positive}."]
        return " ".join([text, *positive, *self.notes])


def _estimate_binary_fold_measures(
    design: FoldDesign, records: pd.DataFrame, positive: Any
) -> dict[str, Any]:
    """Estimate each of sensitivity, specificity and AUROC that has a value in `records`."""
    if "sensitivity" not in records:
        return {}
    actual = design.y == positive
    strata = [actual], [~actual], [actual, ~actual]
    return {
        name: design.estimate_proportion(records[name], masks)
        for name, masks in zip(_BINARY_MEASURES, strata, strict=True)
        if records[name].notna().any()
    }
