"""Checks of an assessment, whose findings qualify the held-out estimate."""

import math
import warnings
from collections.abc import Iterator
from itertools import combinations

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.assessment import Assessment, Estimate
from fsrepro.assessment.performance import find_miscalibration
from fsrepro.splitters import is_forward_chaining
from fsrepro.workflow.config import ADDITIVE
from fsrepro.workflow.messages import build_diagnostic
from fsrepro.workflow.plan import SelectionPlan

# These thresholds are heuristics.
# A selection is unstable if two subsets typically share less than this fraction of their union (the
# Jaccard index). The chance-corrected `stability` is low for nearly equal subsets of most columns.
MIN_SUBSET_OVERLAP = 0.5
# A score is perfect at this fraction of the distance from chance to the metric's maximum.
PERFECT_FRACTION = 0.999
# On a very large table every difference is significant, so a baseline's lead must also exceed this
# fraction of the distance from chance to its score.
MIN_RELATIVE_DIFFERENCE = 0.01
# Two subset sizes disagree if they differ by at least this ratio and this many columns.
SIZE_MISMATCH_RATIO, SIZE_MISMATCH_COUNT = 1.5, 3
# A column is extrapolated if more than this fraction of test values is outside its training range.
MAX_EXTRAPOLATED_FRACTION = 0.1


def find_cautions(
    plan: SelectionPlan, assessment: Assessment, measures: dict[str, Estimate]
) -> Iterator[Diagnostic]:
    """Yield each caution that applies, in display order."""
    chance_score = _compute_chance_score(plan)
    if assessment.score < chance_score:
        yield build_diagnostic("score_below_chance", chance_score=chance_score)
    elif assessment.interval[0] <= chance_score:
        yield build_diagnostic("interval_includes_chance", chance_score=chance_score)
    elif assessment.auroc is not None and assessment.auroc.low <= 0.5:
        yield build_diagnostic("auroc_interval_includes_chance")
    if columns := _find_extrapolated_columns(plan, assessment):
        yield build_diagnostic("extrapolated_trend", *columns)
    yield from _find_better_baselines(plan, assessment, chance_score)
    if "calibration_slope" in find_miscalibration(measures):
        slope = measures["calibration_slope"]
        code = "predictions_too_extreme" if slope.value < 1 else "predictions_too_moderate"
        yield build_diagnostic(code, slope=slope.value)
    max_gain = plan.metric.high - chance_score
    if math.isfinite(max_gain) and assessment.score - chance_score >= PERFECT_FRACTION * max_gain:
        yield build_diagnostic("perfect_score")
    if _compute_subset_overlap(assessment) < MIN_SUBSET_OVERLAP:
        yield build_diagnostic("unstable_selection")
    size, median_size = len(assessment.selected), assessment.folds["size"].median()
    smaller, larger = sorted((size, median_size))
    if larger >= max(SIZE_MISMATCH_RATIO * smaller, smaller + SIZE_MISMATCH_COUNT):
        yield build_diagnostic("atypical_subset_size", size=size, median_size=median_size)
    if "max_time" in (assessment.selector.stop_reason_, *assessment.folds["stop_reason"]):
        yield build_diagnostic("search_timed_out")


def _compute_chance_score(plan: SelectionPlan) -> float:
    """Score the constant prediction of the mean, or of the most frequent class."""
    dummy = DummyRegressor() if plan.y.dtype.kind == "f" else DummyClassifier()
    with warnings.catch_warnings(action="ignore"):  # about classes that are never predicted
        return plan.metric(dummy.fit(plan.X, plan.y), plan.X, plan.y)


def _compute_subset_overlap(assessment: Assessment) -> float:
    """Return the lower of the Jaccard indices among the folds, and with the final subset."""
    subsets, final = list(map(set, assessment.folds["features"])), set(assessment.selected)
    return min(
        sum(len(a & b) for a, b in pairs) / sum(len(a | b) for a, b in pairs)
        for pairs in (list(combinations(subsets, 2)), [(final, subset) for subset in subsets])
    )


def _find_extrapolated_columns(plan: SelectionPlan, assessment: Assessment) -> list[str]:
    """Return the selected columns that drift outside the training range of their curves."""
    if plan.search_model is not None or not is_forward_chaining(assessment.splits):
        return []
    numeric = plan.X[assessment.selected].select_dtypes("number")
    folds = [(numeric.take(train), numeric.take(test)) for train, test in assessment.splits]
    is_outside = pd.concat([test.lt(train.min()) | test.gt(train.max()) for train, test in folds])
    return is_outside.columns[is_outside.mean() > MAX_EXTRAPOLATED_FRACTION].tolist()


def _find_better_baselines(
    plan: SelectionPlan, assessment: Assessment, chance_score: float
) -> Iterator[Diagnostic]:
    """Yield a caution, with a remedy, for each baseline that is significantly better."""
    baselines = {"all": (assessment.all_features, assessment.difference), **assessment.yardsticks}
    better_scores = {
        name: score.format_parts()[0]
        for name, (score, difference) in baselines.items()
        if difference.high < 0
        and -difference.value > MIN_RELATIVE_DIFFERENCE * abs(score.value - chance_score)
    }
    model = ADDITIVE if plan.search_model is None else plan.search_model.name
    # `limits` are the options that would allow a larger subset. Where they are empty, the remedy
    # is another model.
    limits = _list_binding_limits(plan, assessment)
    if "all" in better_scores:
        values = {"n_columns": plan.X.shape[1], "limits": limits}
        yield build_diagnostic("all_columns_better", score=better_scores["all"], **values)
    if "lasso" in better_scores:
        size = assessment.folds["lasso size"].mean()
        values = {"size": size, "limits": limits if size > len(assessment.selected) else []}
        yield build_diagnostic("lasso_better", score=better_scores["lasso"], model=model, **values)
    if "boosting" in better_scores:
        yield build_diagnostic(
            "boosting_better",
            score=better_scores["boosting"],
            model=model,
            curves=model == ADDITIVE and plan.selector.curves,
            limits=limits if len(better_scores) > 1 or model == "boosting" else [],
        )


def _list_binding_limits(plan: SelectionPlan, assessment: Assessment) -> list[str]:
    """Return the names of the options that could be changed to select more columns."""
    selector = assessment.selector
    # max_features binds only if some selection came close to it.
    is_near_limit = (
        assessment.folds["size"].max() >= selector.max_features - 1 or plan.search_model is not None
    )
    is_binding = {
        "choose": selector.choose != "best",
        "max_features": is_near_limit and selector.max_features < plan.X.shape[1],
        "max_cost": selector.max_cost is not None,
        "min_features": True,
    }
    return [name for name in is_binding if is_binding[name]]
