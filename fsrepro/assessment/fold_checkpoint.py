"""Store completed outer folds on disk, for a model that has no checkpoint of its own."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fsrepro.assessment.predictions import Predictions
from fsrepro.assessment.result import FoldOutcome
from fsrepro.subsets.checkpoint import Checkpoint


class FoldCheckpoint:
    """A checkpoint with the arrays ``fold/record``, ``fold/support`` and ``fold/model/method``."""

    def __init__(self, path: Path, seed: int, settings: dict[str, Any]) -> None:
        self._file = Checkpoint(path, seed)
        self._file.bind_settings(settings)

    def verify_folds(self, run_fold: Callable[[int], FoldOutcome]) -> None:
        """Recompute stored folds after an upgrade, to check that the file is still valid.

        If the settings match, one fold suffices, and a stale file is discarded. Unverified settings
        may affect any one fold, so all are recomputed, and a different selection raises an error.
        """
        stored = self._file.arrays
        if not (self._file.predates_upgrade and stored):
            return
        fold_numbers = sorted({int(key.partition("/")[0]) for key in stored})
        for fold_number in fold_numbers if self._file.unverified else fold_numbers[:1]:
            recomputed = _encode_outcome(fold_number, run_fold(fold_number))
            differing = {
                key.split("/")[1]
                for key, values in recomputed.items()
                if values.dtype.kind != "U"
                and not (key in stored and np.allclose(values, stored[key], equal_nan=True))
            }
            if self._file.unverified and differing & {"support", "score"}:
                self._file.raise_mismatch(self._file.unverified)
            if self._file.unverified or differing:
                if fold_number == fold_numbers[0]:
                    self._file.discard_arrays()
                self._file.arrays |= recomputed
        self._file.write_arrays(self._file.arrays)

    def read_fold(self, fold_number: int, classes: np.ndarray | None) -> FoldOutcome | None:
        """Return the stored outcome of a fold, or None if it has not been completed."""
        arrays = self._file.arrays
        if f"{fold_number}/record" not in arrays:
            return None
        predictions: dict[str, Predictions] = {}
        for key, values in arrays.items():
            fold, name, *method = key.split("/")
            if fold == str(fold_number) and method:
                if method == ["predict"] and classes is not None:
                    values = classes[values]
                predictions.setdefault(name, Predictions({}, classes)).outputs[method[0]] = values
        record = json.loads(str(arrays[f"{fold_number}/record"]))
        return FoldOutcome(record, arrays[f"{fold_number}/support"], predictions)

    def write_fold(self, fold_number: int, outcome: FoldOutcome) -> None:
        """Add the outcome of a fold, and save the file."""
        self._file.arrays |= _encode_outcome(fold_number, outcome)
        self._file.write_arrays(self._file.arrays)


def _encode_outcome(fold_number: int, outcome: FoldOutcome) -> dict[str, np.ndarray]:
    arrays = {
        f"{fold_number}/record": np.array(json.dumps(outcome.record)),
        f"{fold_number}/support": outcome.support,
    }
    for name, predictions in outcome.predictions.items():
        for method, values in predictions.outputs.items():
            if method == "predict" and predictions.classes is not None:
                # Store class indices, because string labels would require pickling.
                values = np.searchsorted(predictions.classes, values)
            arrays[f"{fold_number}/{name}/{method}"] = values
    return arrays
