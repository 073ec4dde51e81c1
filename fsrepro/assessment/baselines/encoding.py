"""Encode a raw table for the baselines."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import TargetEncoder

from fsrepro.additive.table import N_FREQUENT_LEVELS, EncodedTable
from fsrepro.splitters import make_shuffled_splits

N_FOLDS = 5  # for cross-fitting; the conventional number


class BaselineEncoder:
    """Encodes a table as an array of shape (n_features, n_rows), with the columns first.

    The rare levels of a column share a code. That column also gets numeric features: the shrunk
    mean target of each level (Micci-Barreca, 2001), cross-fitted in the training rows.
    """

    def __init__(self, has_classes: bool, seed: int) -> None:
        self._has_classes, self._seed = has_classes, seed

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray, groups: Any) -> np.ndarray:
        """Encode the training rows, and set ``n_levels``, which is 0 for a numeric feature."""
        table = EncodedTable.from_data(X, np.ones(len(X)))
        self._table = table.take_rows(np.empty(0, int))  # retain no training rows
        self._wide_columns = np.flatnonzero(table.n_levels > N_FREQUENT_LEVELS)
        means = np.empty((len(X), 0))
        if len(self._wide_columns):
            self._encoder = TargetEncoder(
                target_type="auto" if self._has_classes else "continuous",
                cv=make_shuffled_splits(N_FOLDS, self._has_classes, y, groups, self._seed),
            ).set_output(transform="default")
            means = self._encoder.fit_transform(table.values[self._wide_columns].T, y)
            self._encoder.cv = None
        n_added = means.shape[1]
        sources = self._wide_columns.repeat(n_added // max(1, len(self._wide_columns)))
        self._source_columns = np.append(np.arange(X.shape[1]), sources)
        self.n_levels = np.pad(np.minimum(table.n_levels, N_FREQUENT_LEVELS + 1), (0, n_added))
        return self._append_means(table.values, means) if n_added else table.values

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        """Encode new rows."""
        values = self._table.encode_rows(X)
        if not len(self._wide_columns):
            return values
        return self._append_means(values, self._encoder.transform(values[self._wide_columns].T))

    def count_source_columns(self, features: np.ndarray) -> int:
        """Count the columns of X from which the features with these indices are computed."""
        return len(np.unique(self._source_columns[features]))

    def _append_means(self, values: np.ndarray, means: np.ndarray) -> np.ndarray:
        features = np.vstack([values, means.T])
        features[self._wide_columns] = np.minimum(values[self._wide_columns], N_FREQUENT_LEVELS)
        return features
