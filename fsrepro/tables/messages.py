"""The message templates of cells, columns and options, and the builders of all table diagnostics.

`register_templates` describes the template syntax. A pair is a statement and its advice.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from fsrepro._utils.diagnostics import Diagnostic, DiagnosticError, register_templates

type Templates = dict[str, str | tuple[str, str]]

ID_CODES = frozenset({"row_id", "id", "free_text"})
"""The codes in `Table.left_out` of the columns that may identify rows."""

CELL_FIELDS = frozenset({"cell", "cells", "first", "second", "stem"})
"""The template fields that quote a table's cells. `redact_cells` relies on these names."""

_NOTES: Templates = {
    "lines_without_rows": "Some lines hold no row, so match the predictions to the file by `line`.",
    # Cells
    "missing_markers": "Read {markers:all} as missing.",
    "text_as_missing": "In {column!r}, read {cells:list3} as missing.",
    "formula_errors_as_missing": "In {column!r}, read the error {cells:list3} as missing.",
    "bounds_as_values": "In {column!r}, read {cells:list3} as the limit itself.",
    "durations_as_hours": "In {column!r}, read hours:minutes:seconds as a number of hours.",
    "case_ignored": "In {column!r}, ignored the letter case of {cells:list3}.",
    "booleans_merged": "In {column!r}, read TRUE as 1 and FALSE as 0.",
    "multi_select_as_categories": (
        "In {column!r}, read cells with commas as lists of options, and each list as a category.",
        "Use {option:decimal=,} if they are decimal numbers.",
    ),
    "unit_assumed": "In {column!r}, read numbers with no unit as {unit!r}, the training unit.",
    # Target, groups and time
    "unlabelled_rows_dropped": (
        "Left out {count:,} of {row_count:,} rows (line {lines:list}) with no {column!r}."
    ),
    "classification_inferred": (
        "From its name, the numbers in {column!r} were taken for names of classes, in no order.",
        "Use {option:task=regression} if they are amounts.",
    ),
    "regression_inferred": (
        "From its name, the numbers in {column!r} were taken for amounts.",
        "Use {option:task=classification} if they are names of classes.",
    ),
    "drift_ignored": "Neighbouring rows resemble each other, but were shuffled as asked.",
}

_CELL = "{row_noun} {line}, column {column!r}: {cell!r}"
_CORRECT_CELL = (
    "Alternatively, use {option:missing=VALUE}, {option:categorical=COLUMN} or "
    "{option:drop=COLUMN}."
)
_UNLABELLED = (
    "The target {column!r} is missing in {count:,} of {row_count:,} rows (line {lines:list})."
)
_DROP_UNLABELLED = "Fill it in, or leave those rows out with {option:drop_unlabelled=True}."
_ERRORS: Templates = {
    "single_column": (
        "The table has only one column. Separate columns with commas, semicolons or tabs."
    ),
    # Cells
    "not_a_number": (
        _CELL + " is not a number, though the column is numeric. Correct it, or delete the row if "
        "it gives units.",
        _CORRECT_CELL,
    ),
    "annotated_number": (
        _CELL + " is not a number: it has a superscript, a fraction or a footnote mark. "
        "Correct it.",
        _CORRECT_CELL,
    ),
    "ambiguous_power": (
        _CELL + " may be a power, or 10 with a footnote in superscript. Write it out in digits."
    ),
    "mixed_decimal_marks": (
        _CELL + " is ambiguous, because the column has both decimal points and decimal commas. "
        "Use only one of them."
    ),
    "ambiguous_decimal_mark": (
        _CELL + " may have a decimal mark or a thousands separator.",
        "Specify the decimal mark with {option:decimal=.} or {option:decimal=,}",
    ),
    "uncalculated_formula": (
        "Line {line}, column {column!r} has a formula that was never calculated, so the file does "
        "not store its value. Open the workbook in a spreadsheet and save it."
    ),
    # Target, groups and time
    "time_role_conflict": "{column!r} cannot be the time and also the target or the groups.",
    "target_role_conflict": (
        "{column!r} is the target, so it cannot be kept, dropped or grouped by."
    ),
    "feature_role_conflict": (
        "{columns:list} cannot be a feature and also be dropped or grouped by."
    ),
    "no_features": "No column is left to select from ({reasons}).",
    "empty_target": "The target {column!r} has no values.",
    "unlabelled_rows": (_UNLABELLED, _DROP_UNLABELLED),
    "text_regression_target": "Regression needs numbers, but the target {column!r} holds text.",
    "constant_target": (
        "The target {column!r} has only one class or value, {value!r}; at least 2 are required."
    ),
    # Price lists
    "invalid_price_list": "In the price list {file}: {cause}",
    "missing_prices": (
        "{file} has no price for {columns:list10}. Add the missing prices.",
        "Alternatively, set one for all of them with {option:default_cost=PRICE}.",
    ),
    "no_price_column": "Each line needs a column name and its price.",
    "ragged_price_list": "The lines have different numbers of cells. Look for a decimal comma.",
    "no_prices": "There are no prices below the header.",
    "duplicate_prices": "{columns:list} is listed twice.",
    "negative_prices": "{columns:list} has a negative price.",
    # Input for a saved model
    "missing_model_columns": (
        "The model needs the {noun} {columns:list50}, which {file} lacks. Its columns are "
        "{header:list12}."
    ),
    "numeric_column_changed": (
        _CELL + " is not a number, but {column!r} held numbers when the model was fitted. "
        "Correct it.",
        "If it marks a missing value, use {option:missing=VALUE}.",
    ),
    "unit_changed": (
        _CELL + " has {actual}, but the column had {expected} when the model was fitted. Convert "
        "the values, and write them as in the training table.{hint}"
    ),
    "fraction_for_percentage": (
        "The column {column!r} held percentages when the model was fitted, but now holds fractions "
        "between 0 and 1. Multiply them by 100."
    ),
    "levels_recoded": (
        "The column {column!r} held {kind} such as {expected:list} when the model was fitted, but "
        "now holds {actual:list}. Encode its values as in the training table.",
        "To treat a new value as missing, use {option:missing=VALUE}.",
    ),
    "ambiguous_level": (
        _CELL + " may be any of the training levels {levels:list}, which are equal as numbers. "
        "Store the column as text, or read it with dtype=str."
    ),
    "level_read_as_missing": (
        "The column {column!r} has NaN but lacks the training level {level!r}, which pandas reads "
        "as NaN. Read it with keep_default_na=False, or write a missing value as an empty string."
    ),
    "text_among_numbers": (
        _CELL + " is not a number, though the column is numeric. Correct it, replace it with NaN, "
        "or give the column the dtype 'category'."
    ),
    "identifier_in_model": (
        "The model cannot be saved: it would store values of {columns:list}, and {it} looks like "
        "an identifier or free text. Fit the model without such a column. If it identifies no one, "
        "give it the dtype 'category' and a name that does not suggest an ID."
    ),
    "training_rows_in_validation": (
        "About {count:,} of the {row_count:,} distinct rows are rows on which the model was "
        "trained, so they would overstate its performance. Remove the training rows."
    ),
    "unnamed_target": (
        "The model does not store the name of its target.",
        "Name the column with {option:target=COLUMN}.",
    ),
}


register_templates(_NOTES | _ERRORS)

AMBIGUITY_KINDS: dict[str, str] = {}
"""The `AmbiguousTableError.kind` of each code that has one. `checks.messages` fills it."""


class AmbiguousTableError(DiagnosticError):
    """The table can be analysed in several ways. The message names the options that choose one.

    Parameters
    ----------
    diagnostic : Diagnostic
        Its `columns` are those that caused the ambiguity.

    Attributes
    ----------
    kind : {"task", "key", "replicates", "drift", "follow-up"}
        The check that raised the error.
    """

    @property
    def kind(self) -> str:
        return AMBIGUITY_KINDS[self.diagnostic.code]


def build_diagnostic(code: str, /, *columns: Any, **values: Any) -> Diagnostic:
    """Build the `Diagnostic` of a registered code."""
    return Diagnostic(code, columns, values)


def redact_cells(notes: Iterable[Diagnostic], public_columns: Collection[Any]) -> list[Diagnostic]:
    """Return `notes` with an ellipsis for each quoted cell that is not in `public_columns`.

    Notes are stored in model files and reports, which must not quote an ID or a skipped line.
    """
    redacted = []
    for note in notes:
        if not (note.columns and all(name in public_columns for name in note.columns)):
            fields = CELL_FIELDS.intersection(note.values)
            ellipses = {name: ["…"] if name == "cells" else "…" for name in fields}
            note = replace(note, values={**note.values, **ellipses})
        redacted.append(note)
    return redacted


def build_error(code: str, /, *columns: Any, **values: Any) -> DiagnosticError:
    """Build the error of a registered code: an `AmbiguousTableError` for an ambiguity."""
    error_type = AmbiguousTableError if code in AMBIGUITY_KINDS else DiagnosticError
    return error_type(Diagnostic(code, columns, values))
