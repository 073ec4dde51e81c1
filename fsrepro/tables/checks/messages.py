"""The message templates of the checks for identifiers, groups, drift and censoring."""

from fsrepro._utils.diagnostics import register_templates
from fsrepro.tables.messages import AMBIGUITY_KINDS, Templates

_EXCLUSION_REASONS: Templates = {
    "dropped": "{it} was dropped",
    "time_column": "{it} gives the order in time",
    "group_column": "{it} names the groups",
    "empty": "{it} has no values",
    "constant": "{it} has only one value",
    "date": "{it} is a date",
    "row_id": "{it} is a row ID",
    "id": "{it} is an ID",
    "unnamed": "{it} has no name",
    "free_text": "{it} is free text or an ID, with {count:,} different values",
}

_NOTES: Templates = {
    "grouped_by_key": (
        "{column!r} repeats, so it was taken to name the patient or unit.",
        "Use {option:groups=COLUMN} or {option:groups=False} if it does not.",
    ),
    "grouped_by_stem": (
        "Rows were grouped as replicates by the part of {column!r} that they share.",
        "Use {option:groups=COLUMN} or {option:groups=False} if they are not replicates.",
    ),
    "singleton_groups": "Each of the {count:,} rows with no {column!r} stood alone.",
    "integer_task_inferred": (
        "The integers in {column!r} were taken for a {task} target.",
        "Use {option:task=regression} for amounts, or {option:task=classification} for classes.",
    ),
}

_ERRORS: Templates = {
    "missing_group": (
        "{column!r} is missing on line {lines:list}, so those rows cannot be assigned to a group.",
        "Fill it in on every row, or use {option:groups=False} if every row is independent.",
    ),
    "no_replicate_clusters": (
        "No clusters of near-identical rows were found, or the table has more than {limit:,} "
        "distinct rows.",
        "In place of {option:group_alike=True}, add a column that names each row's subject and use "
        "{option:groups=COLUMN}.",
    ),
    "ambiguous_date_order": (
        "The dates in {column!r} do not agree on, or do not show, whether the day or the month "
        "comes first. Write them as 2024-01-31."
    ),
    "missing_time": (
        "{column!r} has no date or number on line {lines:list}, so those rows cannot be ordered in "
        "time."
    ),
}

# For each value of `AmbiguousTableError.kind`, its codes.
_AMBIGUITIES: dict[str, Templates] = {
    "task": {
        "ambiguous_task": (
            "The target {column!r} holds only the integers {levels:all}.",
            "Use {option:task=regression} if they are counts, scores or grades, whose order "
            "matters, or {option:task=classification} if they are class labels.",
        ),
    },
    "key": {
        "ambiguous_group_key": (
            "Rows that share a value of {columns:list} may come from one patient, animal, site or "
            "other unit, and must not then be split between training and testing ({evidence}).",
            "Name the unit's column with {option:groups=COLUMN}, or use {option:groups=False} if "
            "every row is independent.",
        ),
    },
    "replicates": {
        "replicate_ids": (
            "{column!r} appears to combine a patient and a visit, or a subject and a replicate: "
            "{first!r} and {second!r} share {stem!r}.",
            "To keep such rows together, name that column with {option:groups=COLUMN}. Use "
            "{option:groups=False} if every row is independent.",
        ),
        "replicate_clusters": (
            "The rows form {count:,} clusters of near-identical measurements, such as lines "
            "{lines:list3}. They look like replicates, or neighbours in time, which must not be "
            "split between training and testing.",
            "Name their subject's column with {option:groups=COLUMN}, keep each cluster together "
            "with {option:group_alike=True}, give the time with {option:time=COLUMN}, or use "
            "{option:groups=False} if every row is independent.",
        ),
    },
    "drift": {
        "drift_by_time": (
            "Rows that are close in {column!r} have similar values of the target (autocorrelation "
            "{correlation:.2f}). Shuffled folds would test each row between its neighbours in "
            "time, which overstates how well later rows can be predicted.",
            "Use {option:time=COLUMN} for folds that run forward in time, or {option:time=False} "
            "if the rows to predict come from the same period.",
        ),
        "drift_by_line": (
            "Neighbouring lines have similar measurements and similar values of the target "
            "(autocorrelation {correlation:.2f}), as in a time series or a run of replicates. "
            "Shuffled folds would overstate the score.",
            "Use {option:time=COLUMN}, or {option:time_by_line=True} if the lines are in "
            "chronological order. For replicates use {option:groups=COLUMN} or "
            "{option:group_alike=True}. Use {option:time=False} if the file is merely sorted.",
        ),
    },
    "follow-up": {
        "follow_up_feature": (
            "{columns:list} looks like the follow-up time of the event {target!r}. It ends when "
            "the event occurs, so it leaks the target and is unknown for a new case.",
            "Leave it out with {option:drop=COLUMN}, to predict whether the event was observed "
            "during follow-up. That is a risk only if all rows had the same follow-up, since "
            "censored outcomes are not supported. Use {option:follow_up=False} if it is known in "
            "advance.",
        ),
        "follow_up_covariate": (
            "{columns:list} looks like a follow-up time, and {events:list} like its event. Both "
            "are known only when follow-up ends, so neither is available for a new case.",
            "Leave both out with {option:drop=COLUMN}. Use {option:follow_up=False} if they are "
            "known in advance.",
        ),
        "censored_target": (
            "The target {target!r} looks like a follow-up time, and {columns:list} like its event. "
            "A censored time is only a lower bound, which regression would treat as exact.",
            "Censored outcomes are not supported, and leaving out the censored rows biases the "
            "result. Use {option:follow_up=False} if no time is censored.",
        ),
    },
}

# The `evidence` of "ambiguous_group_key".
_KEY_EVIDENCE: Templates = {
    "key_name": "{column!r} is named like an ID, and repeats",
    "key_numbering": "{column!r} is numbered like an ID, and repeats",
    "key_panel": "{column!r} has one row for each {occasion!r}",
    "key_determines_target": "{column!r} determines the target",
    "key_determines_columns": "{column!r} determines {determined:list3}",
    "key_unit_name": "{column!r} is named like a unit, and its rows are correlated",
    "key_text": "{column!r} is text with many values, and its rows are correlated",
    "key_correlation": (
        "{column!r} has rows that are correlated in the target and in {count:,} other columns"
    ),
}

register_templates(_EXCLUSION_REASONS | _NOTES | _ERRORS | _KEY_EVIDENCE)
for _kind, _templates in _AMBIGUITIES.items():
    register_templates(_templates)
    AMBIGUITY_KINDS.update(dict.fromkeys(_templates, _kind))
