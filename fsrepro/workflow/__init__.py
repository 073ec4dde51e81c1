"""Selection, prediction and validation, from a file to a result object."""

# Lazy, so that `fsrepro --help` does not import pandas, nor `fsrepro predict` scikit-learn.
from fsrepro.workflow.config import SelectionConfig
lazy from fsrepro.workflow.model_file import load_model, save_model
lazy from fsrepro.workflow.prediction import PredictionResult, predict_file
lazy from fsrepro.workflow.saved_model import SavedModel
lazy from fsrepro.workflow.selection import SelectionInterrupted, run_selection
lazy from fsrepro.workflow.selection_result import SelectionResult
lazy from fsrepro.workflow.validation import ValidationResult, validate_file

__all__ = [
    "PredictionResult",
    "SavedModel",
    "SelectionConfig",
    "SelectionInterrupted",
    "SelectionResult",
    "ValidationResult",
    "load_model",
    "predict_file",
    "run_selection",
    "save_model",
    "validate_file",
]
