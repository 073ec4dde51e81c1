"""Text, JSON, CSV and HTML output of the results of `fsrepro.workflow`."""

# Lazy, so that each command imports only the libraries that its own output needs.
lazy from fsrepro.reporting.csv_export import (
    format_prediction_csv,
    write_prediction_csv,
    write_selection_csv,
    write_validation_csv,
)
lazy from fsrepro.reporting.html import write_selection_report, write_validation_report
lazy from fsrepro.reporting.prediction import format_prediction
lazy from fsrepro.reporting.selection import format_selection, summarize_selection, write_model
lazy from fsrepro.reporting.validation import format_validation, summarize_validation

__all__ = [
    "format_prediction",
    "format_prediction_csv",
    "format_selection",
    "format_validation",
    "summarize_selection",
    "summarize_validation",
    "write_model",
    "write_prediction_csv",
    "write_selection_csv",
    "write_selection_report",
    "write_validation_csv",
    "write_validation_report",
]
