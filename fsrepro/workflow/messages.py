"""The code and message of every caution and error of a selection.

`register_templates` describes the template syntax. A pair is a statement and its advice.
"""

from collections.abc import Mapping
from typing import Any

from fsrepro._utils.diagnostics import (
    MESSAGES,
    Diagnostic,
    DiagnosticError,
    OptionFormatter,
    Placeholder,
    format_keyword,
    register_templates,
)

_CHANCE = (
    "the {chance_score:z.3f} of giving every row the same prediction: the subset may predict "
    "nothing."
)
register_templates(
    {
        # Cautions
        "score_below_chance": f"The score is below {_CHANCE}",
        "interval_includes_chance": f"The confidence interval reaches {_CHANCE}",
        "auroc_interval_includes_chance": (
            "The AUROC's interval reaches 0.5: the subset may predict nothing."
        ),
        "extrapolated_trend": (
            "Over time, {columns:list} left the training range, beyond which effects are constant.",
            "To follow a trend, try {option:model=ridge}.",
        ),
        "target_outliers": (
            "The target on line {lines:list} is far from all others, and no column accounts for "
            "that. The model and every estimate use only the other rows."
        ),
        "predictions_too_extreme": (
            "The predictions are too extreme: their calibration slope is {slope:.2f}."
        ),
        "predictions_too_moderate": (
            "The predictions are too moderate: their calibration slope is {slope:.2f}."
        ),
        "perfect_score": "The score is perfect or nearly so. Check for a leak of the target.",
        "unstable_selection": (
            "The subsets of the folds and of all rows typically share under half of their columns, "
            "so other rows may give another subset."
        ),
        # Errors
        "costs_required": (
            "A budget or a default cost requires a price list.",
            "Give one with {option:costs=FILE}.",
        ),
        "additive_model_with_search": (
            "The additive model selects its own columns, so it takes no search.",
            "Remove {option:model=additive} or {option:search=NAME}.",
        ),
        "threshold_requires_two_classes": (
            "A probability threshold requires a target with two classes; got threshold {threshold}."
        ),
        "positive_requires_classes": (
            "The positive class {positive!r} requires classification, but {column!r} is a "
            "regression target."
        ),
        "column_not_a_feature": "{column!r} is not a feature, because {reason}.",
        "model_requires_classes": (
            "The model {model} is a classifier, but the target is a regression target. The "
            "regression models are {regressors:all}.",
            "Choose one with {option:model=NAME}, or use {option:task=classification}.",
        ),
        "incompatible_metric": (
            "The metric {metric} is incompatible with the model {model} or this target: {cause}"
        ),
        "too_few_forward_folds": (
            "There are too few early rows, dates or cases of some class for 2 nested folds that "
            "run forward in time by {column!r}."
        ),
        "too_few_regression_rows": (
            "Nested cross-validation requires {min_rows} rows from at least {min_groups} groups, "
            "but {reason}."
        ),
        "class_too_rare": (
            "In the target {column!r}, {reason}; nested cross-validation requires {min_groups}. "
            "The classes are {classes:list10}. Correct, merge or remove the rare ones.",
            "If the target is a measurement, use {option:task=regression}.",
        ),
        "unusable_additive_checkpoint": (
            "The additive model cannot resume from this checkpoint. {cause}",
            "A search wrote the file. Resume it by naming that search, as in {option:search=best}.",
        ),
    }
)

# The messages below name an option without a value, or choose their options at run time.
_BASELINE_STATEMENTS = {
    "all_columns_better": (
        "The subset does significantly worse than all {n_columns:,} columns, which score {score}."
    ),
    "lasso_better": (
        "The lasso does significantly better, scoring {score} with about {size:,.0f} columns."
    ),
    "boosting_better": "Boosted trees do significantly better, scoring {score}.",
}


def _format_option_name(name: str, format_option: OptionFormatter | None) -> str:
    """Format an option without a value: ``--max-time`` or ``max_time``."""
    return (format_option or format_keyword)(name, Placeholder()).rstrip(" =")


def _format_remedy(code: str, values: Mapping[str, Any], format_option: OptionFormatter) -> str:
    """Recommend relaxing ``values["limits"]``, or another model if that list is empty."""
    if limits := values["limits"]:
        changes = (
            format_option(name, "best")
            if name == "choose"
            else f"a higher {_format_option_name(name, format_option)}"
            for name in limits
        )
        return f"Try {' or '.join(changes)}."
    is_additive = values["model"] == "additive"
    if code == "lasso_better":
        return f"Try {format_option('model', 'ridge' if is_additive else 'additive')}."
    boosting = format_option("model", "boosting")
    if not is_additive:
        return (
            f"Some effects may be curved. Try {format_option('model', 'additive')} or {boosting}."
        )
    if values["curves"]:
        return f"The effect of one column may depend on another. Try {boosting}."
    no_curves = format_option("curves", False)
    return f"Some effects may be curved. Try it without {no_curves}, or {boosting}."


def _render_better_baseline(diagnostic: Diagnostic, format_option: OptionFormatter | None) -> str:
    statement = _BASELINE_STATEMENTS[diagnostic.code].format_map(diagnostic.values)
    if format_option is None:
        return statement
    return f"{statement} {_format_remedy(diagnostic.code, diagnostic.values, format_option)}"


def _render_atypical_size(diagnostic: Diagnostic, format_option: OptionFormatter | None) -> str:
    statement = (
        "The folds typically chose {median_size:.0f} columns, and this subset has {size}, so the "
        "estimate may not suit it."
    ).format_map(diagnostic.values)
    if format_option is None:
        return statement
    names = (_format_option_name(name, format_option) for name in ("min_features", "max_features"))
    return f"{statement} For that of one size, give {' and '.join(names)} the same number."


def _render_timeout(diagnostic: Diagnostic, format_option: OptionFormatter | None) -> str:
    name = _format_option_name("max_time", format_option)
    return f"{name} cut a search short, so another run may choose differently."


def _render_invalid_value(diagnostic: Diagnostic, format_option: OptionFormatter | None) -> str:
    name, value = diagnostic.values["option"]
    valid = diagnostic.values["valid"]
    return f"{_format_option_name(name, format_option)} must be {valid}; got {value!r}."


def _render_conflict(diagnostic: Diagnostic, format_option: OptionFormatter | None) -> str:
    option, conflict = (
        (format_option or format_keyword)(*diagnostic.values[key]) for key in ("option", "conflict")
    )
    return (
        f"{option} cannot be used with {conflict}: only the default, additive model is a set of "
        "tables with calibrated probabilities."
    )


MESSAGES.update(
    dict.fromkeys(_BASELINE_STATEMENTS, _render_better_baseline),
    atypical_subset_size=_render_atypical_size,
    search_timed_out=_render_timeout,
    invalid_option_value=_render_invalid_value,
    additive_model_required=_render_conflict,
)


def build_diagnostic(code: str, /, *columns: Any, **values: Any) -> Diagnostic:
    """Build the `Diagnostic` of a code in this catalogue."""
    return Diagnostic(code, columns, values)


def build_error(code: str, /, *columns: Any, **values: Any) -> DiagnosticError:
    """Build the `DiagnosticError` of a code in this catalogue."""
    return DiagnosticError(Diagnostic(code, columns, values))
