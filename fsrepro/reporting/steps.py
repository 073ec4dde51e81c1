"""Describe every processing step of a selection, from the objects that performed it.

The text, the JSON, the model file and the report's methods paragraph all use this one list.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fsrepro._utils.diagnostics import OptionFormatter
from fsrepro._utils.name_matching import format_list
from fsrepro.assessment.baselines.boosting import describe_trees
from fsrepro.tables import Table
from fsrepro.workflow import SelectionResult
from fsrepro.workflow.plan import SelectionPlan
from fsrepro.workflow.search_models import N_TREES, SearchModel

MAX_LISTED_COLUMNS = 20  # for each reason to leave columns out; a display convention
_REGRESSOR_DESCRIPTIONS = {
    "ridge": "ridge regression",
    "knn": "five-nearest-neighbour regression",
    "forest": f"a random forest of {N_TREES} trees",
}
_CLASSIFIER_DESCRIPTIONS = {
    "ridge": "a ridge classifier",
    "lda": "linear discriminants",
    "naive-bayes": "Gaussian naive Bayes",
    "centroid": "a nearest-centroid classifier",
    "chat": "the CHAT associative classifier",
    "knn": "a five-nearest-neighbour classifier",
    "logistic": "L2-penalised logistic regression",
    "forest": _REGRESSOR_DESCRIPTIONS["forest"],
}


def describe_steps(result: SelectionResult, format_option: OptionFormatter | None) -> list[str]:
    """Return one sentence for each step, in order. `format_option=None` omits option advice."""
    table, plan, selector = result.table, result.plan, result.assessment.selector
    training_shape = max(len(train) for train, _ in plan.splits.outer), plan.X.shape[1]
    return [
        *_describe_left_out(table, format_option),
        *(note.render(format_option) for note in table.notes),
        *(_describe_pipeline(result, plan.search_model) if plan.search_model else ()),
        *_describe_constraints(selector, plan.X.shape[1]),
        *selector.steps_,
        *_describe_threshold(plan),
        *_describe_assessment(table, plan),
        *(
            step
            for model in plan.baselines.values()
            for step in model.describe_steps(*training_shape)
        ),
        *map(str, result.assessment.notes),
    ]


def _describe_left_out(table: Table, format_option: OptionFormatter | None) -> Iterator[str]:
    """Yield one sentence for each distinct reason that a column was left out."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        names_by_reason.setdefault(reason.render(format_option), []).append(name)
    for names in names_by_reason.values():
        reason = replace(table.left_out[names[0]], columns=tuple(names))
        yield f"Left out {format_list(names, MAX_LISTED_COLUMNS)}: {reason.render(format_option)}."


def _describe_pipeline(result: SelectionResult, model: SearchModel) -> Iterator[str]:
    """Yield the imputation, the encoding and the estimator of a wrapper search."""
    X = result.plan.X
    numeric = X.select_dtypes("number")
    if (missing_counts := numeric.isna().sum()).any():
        columns = format_list(missing_counts.index[missing_counts > 0])
        n_missing = missing_counts.sum()
        yield f"Missing numbers ({n_missing:,}, in {columns}) were replaced by the median."
    if not (categorical := X.drop(columns=numeric.columns)).empty:
        missing = ", with missing as a category," if categorical.isna().any(axis=None) else ""
        yield (
            f"Categories (in {format_list(categorical.columns)}) were one-hot encoded{missing} and "
            "each column was selected whole."
        )
    for name, levels in result.pooled_levels.items():
        yield f"In {name!r}, rare values were pooled into one category ({format_list(levels, 3)})."
    estimator = model.pipeline[-1]
    names = _REGRESSOR_DESCRIPTIONS if result.table.is_regression else _CLASSIFIER_DESCRIPTIONS
    description = describe_trees(estimator) if model.name == "boosting" else names[model.name]
    if model.is_balanced:
        description += " with the classes weighted equally"
    if model.name == "ridge":
        description += f" (penalty {estimator.alpha:g})"
    yield f"The model was {description}, on standardised columns."
    yield "The model and all preparation were fitted on training rows only."


def _describe_constraints(selector: Any, n_columns: int) -> Iterator[str]:
    min_size = max(selector.min_features, len(selector.keep or ()))
    max_size = min(selector.max_features, n_columns)
    sizes = max_size if min_size == max_size else f"{min_size} to {max_size}"
    text = f"Subsets had {sizes} of the {n_columns:,} columns"
    if selector.keep:
        text += f", including {format_list(selector.keep, n_columns)}"
    if selector.max_cost is not None:
        text += f", costing at most {selector.max_cost:,.2f}"
    yield f"{text}."
    for names in selector.feature_groups or []:
        yield f"{format_list(names, n_columns)} entered together."
    limits = []
    if getattr(selector, "max_evaluations", None):
        limits.append(f"{selector.max_evaluations:,} subsets")
    if selector.max_time:
        limits.append(f"{selector.max_time:g} seconds")
    if limits:
        yield f"Each search was limited to {' and '.join(limits)}."


def _describe_threshold(plan: SelectionPlan) -> Iterator[str]:
    if (threshold := getattr(plan.selector, "threshold", None)) is None:
        return
    if threshold == "likeliest":
        yield "The predicted class was the likeliest one."
    elif plan.positive is None:
        yield "The predicted class was the one with the highest ratio of probability to prevalence."
    else:
        is_default = threshold == "prevalence"
        limit = "the prevalence in the training rows" if is_default else f"{threshold:g}"
        yield f"A row was flagged as {plan.positive!r} if its probability was above {limit}."


def _describe_assessment(table: Table, plan: SelectionPlan) -> Iterator[str]:
    folds = plan.splits.outer
    kind = "" if table.times is not None else "shuffled " if table.is_regression else "stratified "
    yield (
        "That selection, on all rows, gave the subset. To estimate how it does on new rows, every "
        f"step of it was repeated inside each of {len(folds)} {kind}outer folds, and scored on the "
        "rows held out."
    )
    if table.times is not None:
        n_tested = sum(len(test) for _, test in folds)
        yield (
            f"Inner and outer folds ran forward in time, by {table.times.name!r}: each trained "
            f"only on earlier rows, and {n_tested:,} later rows were held out in turn."
        )
    if table.groups is not None:
        yield f"No inner or outer fold split a group of {table.groups.name!r}."
    if n_merged := plan.splits.n_merged:
        duplicates = (
            "rows were copies of others"
            if table.groups is None
            else "groups shared a copied row with another"
        )
        yield f"{n_merged:,} {duplicates}, and stayed with them in every fold."
    if plan.metric.folds != "pool":
        yield "The estimate is the mean over the outer folds."
        return
    yield "The estimate was computed from all held-out predictions together."
    if plan.metric.against_spread and table.times is not None:
        yield "Errors were set against the spread of the target within each period."
