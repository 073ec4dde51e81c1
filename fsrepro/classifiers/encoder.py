"""Encode a table with categorical columns and missing values, one column at a time."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fsrepro._utils.levels import Levels, is_numeric_column, to_numbers
from fsrepro._utils.validation import (
    check_same_labels,
    check_table,
    get_non_string_labels,
    to_pandas,
)
lazy from fsrepro.tables.frames import parse_text_column
lazy from fsrepro.tables.schema import ColumnSchema

# The number of levels, after the reference level, that get their own indicator. Heuristic.
MAX_INDICATORS = 20
POOLED_LABEL = "(other)"


class TableEncoder(TransformerMixin, BaseEstimator):
    """Impute numbers with their median and one-hot encode everything else.

    Numbers in text, such as "<0.5", are parsed as in a file, unless the dtype is categorical.
    Each column is encoded independently, so a selector can choose among a table's original
    columns and the fast paths still apply. A categorical column's most frequent level is the
    reference and gets no indicator, which keeps linear models non-singular. The next 20 levels get
    one indicator each, and rarer ones share one more. A missing value is a level of its own.

    A level that was not seen in training is pooled with the rare ones. If there are none, it gets
    the training mean of each indicator, so that it is treated as no particular level.

    Attributes
    ----------
    source_columns_ : ndarray of shape (n_outputs,)
        The index of the input column of each output column.
    pooled_ : dict
        The levels that share an indicator, keyed by column label or index.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [30, None, 50], "sex": ["f", "m", "f"]})
    >>> TableEncoder().fit_transform(table).tolist()
    [[30.0, 0.0], [40.0, 1.0], [50.0, 0.0]]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each numeric column's median and each other column's levels.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
        y : ignored

        Returns
        -------
        self
        """
        columns = self._validate_columns(X, reset=True)
        self.encoders_ = list(map(_fit_column_encoder, columns))
        widths = [len(encoder.suffixes) for encoder in self.encoders_]
        self.source_columns_ = np.repeat(np.arange(len(widths)), widths)
        self.pooled_ = {
            column.name: encoder.pooled
            for column, encoder in zip(columns, self.encoders_, strict=True)
            if encoder.pooled
        }
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Encode a table.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_outputs)

        Raises
        ------
        ValueError
            If the labels differ from ``fit``'s, or a column changed between numeric and text.
        """
        check_is_fitted(self)
        pairs = zip(self.encoders_, self._validate_columns(X, reset=False), strict=True)
        return np.column_stack([encoder.transform(column) for encoder, column in pairs])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the output names: ``column`` for a number, and ``column=level`` for an indicator.

        Parameters
        ----------
        input_features : sequence of str, optional
            By default, the column labels seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_outputs,)
        """
        check_is_fitted(self)
        if input_features is None:
            labels = self._other_labels or [f"x{i}" for i in range(len(self.encoders_))]
            input_features = getattr(self, "feature_names_in_", labels)
        if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
            raise ValueError("input_features is not equal to feature_names_in_.")
        pairs = zip(input_features, self.encoders_, strict=True)
        return np.array(
            [f"{name}{suffix}" for name, encoder in pairs for suffix in encoder.suffixes], object
        )

    def _validate_columns(self, X: Any, reset: bool) -> list[pd.Series]:
        X = to_pandas(X)
        if isinstance(X, list | tuple | np.ma.MaskedArray):
            X = check_table(X)
        is_frame = isinstance(X, pd.DataFrame)
        options = {"dtype": None, "ensure_all_finite": False, "skip_check_array": is_frame}
        checked = validate_data(self, X, reset=reset, **options)
        if reset:
            self._other_labels = get_non_string_labels(X)
        check_same_labels(X, self._other_labels)
        return [column for _, column in (X if is_frame else pd.DataFrame(checked)).items()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _fit_column_encoder(column: pd.Series) -> _MedianImputer | _OneHotEncoder:
    if is_numeric_column(column):
        return _MedianImputer(column, None)
    if (parsed := parse_text_column(column)) is None:
        return _OneHotEncoder(column)
    return _MedianImputer(parsed[0], ColumnSchema.from_values(*parsed, is_categorical=False))


class _MedianImputer:
    suffixes, pooled = ("",), ()

    def __init__(self, column: pd.Series, schema: ColumnSchema | None) -> None:
        numbers, self.schema = to_numbers(column), schema
        observed = numbers[~np.isnan(numbers)]
        self.median = float(np.median(observed)) if len(observed) else None

    def transform(self, column: pd.Series) -> np.ndarray:
        if self.median is None:
            return np.zeros(len(column))  # all missing in training, so its type is unknown
        numbers = to_numbers(column if self.schema is None else self.schema.convert_series(column))
        return np.where(np.isnan(numbers), self.median, numbers)


class _OneHotEncoder:
    def __init__(self, column: pd.Series) -> None:
        self.levels = Levels.from_column(column)
        names, counts = self.levels.names, self.levels.counts
        self.pooled = names[1 + MAX_INDICATORS :]
        # A constant column keeps its indicator, so that no subset has zero output columns.
        n_dropped = int(len(names) > 1)
        labels = [*names[n_dropped : 1 + MAX_INDICATORS], *[POOLED_LABEL] * bool(self.pooled)]
        self.suffixes = [f"={name}" for name in labels]
        indicator_indices = np.minimum(np.arange(len(names)) - n_dropped, len(labels) - 1)
        indicators = (indicator_indices[:, None] == np.arange(len(labels))).astype(np.float64)
        unseen = indicators[-1] if self.pooled else n_dropped * counts @ indicators / counts.sum()
        self.indicators = np.vstack([indicators, unseen])

    def transform(self, column: pd.Series) -> np.ndarray:
        return self.indicators[self.levels.find_indices(column)]
