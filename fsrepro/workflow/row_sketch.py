"""Estimate how many rows of a validation table are training rows, without storing any row.

A sketch is a Bloom filter with one hash function, about half full, from which some bits have been
cleared at random. A training row finds its bit set with probability 0.9, and any other row with
probability 0.45. That is weak evidence about one row, and strong evidence about many. Rows whose
values repeat in the training table are left out, since new rows often coincide with those.

Stored sketches depend on the hash functions here, which therefore must not change.
"""

import base64
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd

from fsrepro._utils.levels import is_numeric_column, to_numbers
from fsrepro.additive import AdditiveModel
from fsrepro.tables.column_name_patterns import is_id_name
from fsrepro.tables.column_types import Column
from fsrepro.tables.messages import build_error
from fsrepro.tables.readers.cells import format_cell
from fsrepro.tables.schema import normalize_level

BITS_PER_ROW = 1 / math.log(2)  # fills half of the filter
RETAINED_FRACTION = 0.9  # of the set bits; below 1, so that a clear bit proves nothing either
MIN_Z_SCORE = 4.0  # a false stop has a probability of about 3e-5
# Rows of few distinct values coincide by chance, and more often in a narrower population. The
# overlap must exceed the training table's own rate of coincidence by this factor. A heuristic.
CHANCE_MARGIN = 3.0
# If more rows than this coincide in the model's columns, a second sketch adds as few others as
# suffice, from among the table's first. Heuristics that bound the time.
MAX_REPEAT_RATE, ADDED_COLUMN_COUNTS, MAX_CANDIDATE_COLUMNS = 0.02, (2, 8, 32), 200
MAX_SAMPLE_ROWS = 1000  # the rows on which the distinct values of a candidate are counted


@dataclass(frozen=True, eq=False)
class RowSketch:
    """The filter's `bits`, for the model's columns, a numeric target, and the other `columns`.

    `chance_match_rate` estimates the probability that a new row equals some sketched row.
    """

    columns: list[Any]
    chance_match_rate: float
    bits: np.ndarray

    @classmethod
    def from_hashes(cls, hashes: np.ndarray, columns: list[Any], chance_match_rate: float) -> Self:
        """Build the sketch of the rows with these distinct hashes."""
        bits = np.zeros(8 * math.ceil(BITS_PER_ROW * len(hashes) / 8), bool)
        bits[hashes % np.uint64(len(bits))] = True
        # The seed is reproducible, but only from the whole table.
        bits &= np.random.default_rng(hashes.sum()).random(len(bits)) < RETAINED_FRACTION
        return cls(columns, round(chance_match_rate, 4), bits)

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any]) -> Self:
        """Invert `to_dict`."""
        bits = np.unpackbits(np.frombuffer(base64.b64decode(entry["bits"]), np.uint8))
        return cls(entry["columns"], entry["chance_match_rate"], bits.astype(bool))

    def to_dict(self) -> dict[str, Any]:
        """Return the sketch's entry in a model file."""
        bits = base64.b64encode(np.packbits(self.bits).tobytes()).decode()
        return {"columns": self.columns, "chance_match_rate": self.chance_match_rate, "bits": bits}

    def estimate_overlap(self, hashes: np.ndarray, row_count: int) -> float:
        """Return the fraction of the distinct `hashes` of `row_count` rows that are sketched.

        The result is 0 if chance may explain it.
        """
        fill, hit_rate = self.bits.mean(), self.bits[hashes % np.uint64(len(self.bits))].mean()
        chance = CHANCE_MARGIN * self.chance_match_rate * row_count / len(hashes)
        expected = fill + chance * (RETAINED_FRACTION - fill)
        threshold = expected + MIN_Z_SCORE / math.sqrt(4 * len(hashes))
        if fill >= RETAINED_FRACTION or hit_rate <= threshold:
            return 0.0
        return min(1.0, float((hit_rate - fill) / (RETAINED_FRACTION - fill)))


def build_row_sketches(model: AdditiveModel, X: Any, y: Any, groups: Any = None) -> list[RowSketch]:
    """Sketch the training rows. The list is empty if their values coincide too often to tell."""
    frame = model.to_frame(X)
    columns = _list_model_columns(model, frame, y)
    sketch, repeat_rate = _sketch_rows(columns, [], groups)
    sketches = [sketch]
    if repeat_rate > MAX_REPEAT_RATE:
        sample = frame.iloc[:MAX_SAMPLE_ROWS, :MAX_CANDIDATE_COLUMNS]
        names = [name for name in sample if isinstance(name, str) and name not in model.columns]
        names.sort(key=lambda name: -len(pd.unique(_hash_column(sample[name]))))
        for count in ADDED_COLUMN_COUNTS if names else ():
            added = names[:count]
            sketch, repeat_rate = _sketch_rows([*columns, *map(frame.get, added)], added, groups)
            if repeat_rate <= MAX_REPEAT_RATE or count >= len(names):
                break
        sketches += [sketch] if names else []
    return [s for s in sketches if len(s.bits) and CHANCE_MARGIN * s.chance_match_rate < 1]


def check_overlap(sketches: Sequence[RowSketch], model: AdditiveModel, X: Any, y: Any) -> None:
    """Raise a `DiagnosticError` if a sketch whose columns are in `X` detects training rows."""
    if not sketches:
        return
    frame = model.to_frame(X)
    for sketch in reversed(sketches):
        if all(name in frame.columns for name in sketch.columns):
            columns = [*_list_model_columns(model, frame, y), *map(frame.get, sketch.columns)]
            hashes = pd.unique(_combine_hashes(map(_hash_column, columns)))
            if fraction := sketch.estimate_overlap(hashes, len(frame)):
                count = int(float(f"{fraction * len(hashes):.2g}"))
                values = {"count": min(count, len(hashes)), "row_count": len(hashes)}
                raise build_error("training_rows_in_validation", **values)


def _list_model_columns(model: AdditiveModel, frame: pd.DataFrame, y: Any) -> list[pd.Series]:
    # A class is left out, since the sketch could be queried with each of the few classes in turn.
    target = [pd.Series(np.asarray(y, float).ravel())] if model.classes is None else []
    return [*target, *(frame[label] for label in model.columns)]


def _sketch_rows(
    columns: list[pd.Series], added_labels: list[Any], groups: Any
) -> tuple[RowSketch, float]:
    """Return the sketch, and the probability that a new row equals any training row."""
    column_hashes = list(map(_hash_column, columns))
    hashes = _combine_hashes(column_hashes)
    rows = pd.DataFrame({"hash": hashes})
    if groups is not None:
        rows = rows.assign(group=np.asarray(groups)).drop_duplicates()
    counts = rows["hash"].value_counts()
    singletons = counts.index[counts == 1].to_numpy()
    # Good-Turing estimates of the probability of any training row, and of one that occurred once.
    repeat_rate, match_rate = 1 - len(singletons) / len(rows), 2 * (counts == 2).sum() / len(rows)
    if all(map(_is_enumerable, columns, column_hashes, strict=True)):
        # The rows of a factorial design, or numbered rows, are distinct yet recur in a new table.
        rng = np.random.default_rng(0)
        recombined = pd.Series(_combine_hashes(rng.permutation(np.sort(h)) for h in column_hashes))
        repeat_rate = max(repeat_rate, recombined.isin(hashes).mean())
        match_rate = max(match_rate, recombined.isin(singletons).mean())
    return RowSketch.from_hashes(singletons, added_labels, float(match_rate)), repeat_rate


def _is_enumerable(values: pd.Series, hashes: np.ndarray) -> bool:
    """Return whether a new table would reuse the column's values: they repeat, or count rows."""
    if 2 * len(pd.unique(hashes)) <= len(values) or is_id_name(values.name):
        return True
    is_integer = is_numeric_column(values) and (to_numbers(values) % 1 == 0).all()
    return bool(is_integer and np.ptp(to_numbers(values)) < 2 * len(values))


def _combine_hashes(column_hashes: Iterable[np.ndarray]) -> np.ndarray:
    """Mix the columns into one hash for each row, with the finaliser of SplitMix64."""
    hashes = np.zeros(1, np.uint64)
    for column in column_hashes:
        hashes = (hashes + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + column
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes


def _hash_column(values: pd.Series) -> np.ndarray:
    """Hash each value so that its file format, dtype and letter case do not matter."""
    if is_numeric_column(values):
        return _hash_numbers(to_numbers(values))
    column = Column.from_series(values)
    keys = [normalize_level(format_cell(cell)) for cell in column.cells]
    hashes = _hash_numbers(
        np.array([*(k if isinstance(k, Decimal) else 0 for k in keys), np.nan], float)
    )
    for index, key in enumerate(keys):
        if isinstance(key, str):
            hashes[index] = zlib.crc32(key.encode(errors="replace"))
    return hashes[column.cell_indices]


def _hash_numbers(numbers: np.ndarray) -> np.ndarray:
    """Return the bits of each number in single precision, which is all that Stata may keep."""
    with np.errstate(over="ignore"):
        rounded = np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype(np.float32)
    return rounded.view(np.uint32).astype(np.uint64)
