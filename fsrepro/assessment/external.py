"""External validation: evaluate a fitted model on rows that were not used to develop it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro._utils.levels import UNSEEN, to_numbers
from fsrepro._utils.name_matching import format_list
from fsrepro.additive import AdditiveModel
from fsrepro.assessment import messages, performance  # noqa: F401 (messages registers its codes)
from fsrepro.assessment.intervals import Estimate
from fsrepro.assessment.jackknife import Jackknife
from fsrepro.assessment.measures import METRIC_NAMES, describe_measure
from fsrepro.assessment.population import (
    MIN_NOTABLE_DIFFERENCE,
    Population,
    build_class_levels,
    compare_populations,
    flag_out_of_domain,
)

# The recommended size of each class in a validation (Collins, Ogundimu and Altman, 2016).
RECOMMENDED_CLASS_SIZE = 100


class ValidatableModel(Protocol):
    """The attributes of a saved model that `validate_model` reads."""

    @property
    def additive(self) -> AdditiveModel: ...
    @property
    def target(self) -> str | None: ...
    @property
    def classes_(self) -> np.ndarray | None: ...
    @property
    def positive(self) -> Any: ...
    @property
    def population(self) -> Population | None: ...
    @property
    def held_out(self) -> dict[str, Any] | None: ...
    def predictions(self, X: Any) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """The performance of a fitted model on external rows.

    Attributes
    ----------
    metric : str
    score, interval : float, (float, float)
        The AUROC, or R² for regression, and its 95% confidence interval.
    measures : dict of Estimate
        That measure and all others, by name.
    predictions : DataFrame
        Each row's `observed` value and its prediction.
    population : DataFrame or None
        Means and proportions beside those of the training rows, if the model stores them.
    out_of_domain : DataFrame
        Masks of the cells that are missing, unseen levels, or outside the training range.
    diagnostics : list of Diagnostic
        Reasons to distrust the model or the validation.
    cautions : list of str
        The messages of `diagnostics`.
    """

    metric: str
    score: float
    interval: tuple[float, float]
    measures: dict[str, Estimate]
    predictions: pd.DataFrame
    population: pd.DataFrame | None
    out_of_domain: pd.DataFrame
    diagnostics: list[Diagnostic]

    @property
    def cautions(self) -> list[str]:
        """The messages of `diagnostics`."""
        return [diagnostic.render() for diagnostic in self.diagnostics]

    def summary(self) -> pd.DataFrame:
        """Return the measures as a table.

        Returns
        -------
        DataFrame
            The columns `value`, `low` and `high`, indexed by label.
        """
        labels = [describe_measure(name).label for name in self.measures]
        return pd.DataFrame(self.measures.values(), labels)

    def __repr__(self) -> str:
        lines = (
            f"{describe_measure(name).label:<26} {estimate}"
            for name, estimate in self.measures.items()
        )
        return "\n".join([*lines, *(f"Caution: {caution}" for caution in self.cautions)])


def validate_model(model: ValidatableModel, X: Any, y: Any, groups: Any = None) -> Validation:
    """Predict `X`, and estimate every applicable measure of the predictions against `y`."""
    predictions = model.predictions(X)
    observed = _check_observed(model, pd.Series(np.asarray(y), name=model.target), len(predictions))
    predictions.insert(0, "observed", observed)
    codes = np.arange(len(observed)) if groups is None else pd.factorize(np.asarray(groups))[0]
    if len(codes) != len(observed) or codes.min() < 0:
        raise ValueError(f"groups must have a non-missing value for each of {len(observed)} rows.")
    if codes.max() == 0:
        raise ValueError("groups must have at least 2 distinct values for an interval; got 1.")
    measures = measure_predictions(Jackknife(codes), predictions, model.positive)
    name, (score, low, high) = next(iter(measures.items()))

    comparison = None
    if model.population is not None:
        comparison = compare_populations(
            model.additive, model.target or "target", model.population, X, observed, codes
        )
    flags = flag_out_of_domain(model.additive, model.population, X).set_axis(predictions.index)
    diagnostics = [
        *_diagnose_population(flags, comparison),
        *_diagnose_measures(measures, model.held_out),
        *_diagnose_class_sizes(model.classes_, observed, codes),
    ]
    if math.isnan(low):
        diagnostics.append(Diagnostic("validation_interval_undefined"))
    metric = METRIC_NAMES.get(name, name)
    return Validation(
        metric, score, (low, high), measures, predictions, comparison, flags, diagnostics
    )


@np.errstate(all="ignore")  # a replicate is NaN if its block contains a whole stratum
def measure_predictions(
    jackknife: Jackknife, predictions: pd.DataFrame, positive: Any
) -> dict[str, Estimate]:
    """Estimate every measure that the columns of `predictions` allow, the primary one first."""
    observed, predicted = predictions["observed"].to_numpy(), predictions["prediction"].to_numpy()
    if positive is not None:
        actual, flagged = observed == positive, predicted == positive
        risk = np.asarray(predictions.get("probability", predictions.get("decision", flagged)))
        measures = performance.estimate_binary_measures(jackknife, actual, flagged, risk)
        if "probability" in predictions:
            measures |= performance.estimate_calibration(jackknife, actual, risk)
        return measures
    probabilities = predictions.filter(regex="^probability_")
    if probabilities.columns.empty:
        if observed.dtype.kind != "f":
            return {}
        return performance.estimate_regression_measures(jackknife, observed, predicted)
    classes = probabilities.columns.str.removeprefix("probability_")
    observed, predicted = (
        classes.get_indexer(pd.Series(labels).map(str)) for labels in (observed, predicted)
    )
    return performance.estimate_multiclass_measures(
        jackknife, observed, predicted, probabilities.to_numpy()
    )


def _check_observed(model: ValidatableModel, y: pd.Series, n_rows: int) -> np.ndarray:
    """Validate `y`, and return it as floats or as the model's class labels."""
    subject = "The target" if model.target is None else f"The target {model.target!r}"
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(y):,}.")
    if y.hasnans:
        raise ValueError(f"{subject} is missing in {y.isna().sum():,} rows.")
    if model.classes_ is None:
        observed = to_numbers(y)
    else:
        indices = build_class_levels(model.classes_).find_indices(
            y.astype(str) if y.dtype.kind in "iuf" else y
        )
        if (is_unseen := indices == UNSEEN).any():
            raise ValueError(
                f"{subject} holds {format_list(y[is_unseen].unique().tolist())}, but the model's "
                f"classes are {format_list(model.classes_.tolist(), 20)}. Use the training labels."
            )
        observed = model.classes_[indices]
    if len(pd.unique(observed)) < 2:
        raise ValueError(f"{subject} has only one class or value; validation requires at least 2.")
    return observed


def _diagnose_population(
    flags: pd.DataFrame, comparison: pd.DataFrame | None
) -> Iterator[Diagnostic]:
    """Report columns that are mostly out of domain, and rows that match the training summary."""
    fractions = flags.mean()
    # A column that was missing about as often in training is not reported.
    expected = set()
    if comparison is not None:
        is_similar = comparison["difference"].abs() < MIN_NOTABLE_DIFFERENCE
        similar = comparison[is_similar & (comparison["statistic"] == "missing")]
        expected = {(column, "missing") for column in similar["column"]}
    for kind in ("missing", "unseen", "outside"):
        if columns := tuple(
            column
            for (column, flag_kind), fraction in fractions.items()
            if flag_kind == kind and fraction > 0.5 and (column, kind) not in expected
        ):
            yield Diagnostic("mostly_out_of_domain", columns, {"kind": kind})
    if comparison is not None and np.allclose(comparison["here"], comparison["training"], 1e-9, 0):
        yield Diagnostic("same_as_training_rows")


def _diagnose_measures(
    measures: dict[str, Estimate], development: dict[str, Any] | None
) -> Iterator[Diagnostic]:
    """Report a primary measure at chance level or below `development`, and miscalibration."""
    name, primary = next(iter(measures.items()))
    chance_level = 0.0 if name == "r2" else 0.5
    if primary.low <= chance_level or primary.value <= chance_level:
        values = {"measure": name, "chance_level": chance_level}
        yield Diagnostic("validation_not_above_chance", values=values)
    if (
        development is not None
        and describe_measure(development["metric"]).label == describe_measure(name).label
        and primary.high < development["interval"][0]
    ):
        values = {"measure": name, "score": development["score"]}
        yield Diagnostic("below_development_score", values=values)
    if miscalibrated := performance.find_miscalibration(measures):
        yield Diagnostic("validation_miscalibrated", values={"measures": miscalibrated})


def _diagnose_class_sizes(
    classes: np.ndarray | None, observed: np.ndarray, group_codes: np.ndarray
) -> Iterator[Diagnostic]:
    """Report absent classes, and a class with fewer than `RECOMMENDED_CLASS_SIZE` groups."""
    if classes is None:
        return
    counts = pd.Series(group_codes).groupby(observed).nunique()
    if absent := [label for label in classes.tolist() if label not in counts.index]:
        yield Diagnostic("validation_class_absent", values={"classes": absent})
    if counts.min() < RECOMMENDED_CLASS_SIZE:
        values = {
            "label": counts.index.tolist()[counts.argmin()],
            "count": int(counts.min()),
            "unit": "rows" if group_codes.max() + 1 == len(group_codes) else "groups",
            "recommended": RECOMMENDED_CLASS_SIZE,
        }
        yield Diagnostic("validation_class_small", values=values)
