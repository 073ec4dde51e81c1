"""The message of each diagnostic code that external validation reports."""

from fsrepro._utils.diagnostics import MESSAGES, register_templates
from fsrepro._utils.name_matching import format_list
from fsrepro.assessment.measures import describe_measure

_CELL_STATES = {
    "missing": "missing",
    "unseen": "unseen levels",
    "outside": "out of the training range",
}

register_templates(
    {
        "same_as_training_rows": (
            "These rows have the same means and proportions as the training rows. If they are the "
            "training rows, this is no validation, and the estimates are optimistic."
        ),
        "validation_class_absent": "No row is of the class {classes:list}, which goes untested.",
        "validation_class_small": (
            "The class {label!r} has {count} {unit}. A precise validation needs about "
            "{recommended}, so see the confidence intervals."
        ),
        "validation_interval_undefined": "Too few rows or groups differ for a confidence interval.",
    }
)

# These messages look up labels at run time.
MESSAGES.update(
    mostly_out_of_domain=lambda d, _: (
        f"Most values of {format_list(d.columns, 20)} are {_CELL_STATES[d.values['kind']]}."
    ),
    validation_not_above_chance=lambda d, _: (
        f"The {describe_measure(d.values['measure']).label} is not significantly above the "
        f"{d.values['chance_level']:g} of a constant prediction."
    ),
    below_development_score=lambda d, _: (
        f"The {describe_measure(d.values['measure']).label} is significantly below the "
        f"{d.values['score']:.3f} that was estimated in development."
    ),
    validation_miscalibrated=lambda d, _: (
        "The predictions are not calibrated for these rows (see the "
        f"{' and '.join(describe_measure(name).label.lower() for name in d.values['measures'])}), "
        "so recalibrate them before they are used here."
    ),
)
