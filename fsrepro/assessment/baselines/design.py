"""The lasso's design matrix, built in blocks because a table may have 20,000 columns."""

import numpy as np

# A level with fewer rows gets no indicator: once standardised, it would be too weakly penalised.
# Heuristic.
MIN_LEVEL_COUNT = 5


class LinearDesign:
    """Standardised features for a linear model, fitted to the values of an `EncodedTable`.

    A categorical column gives an indicator for each frequent level. A missing number gives the
    median and an indicator. Unless ``extrapolate`` is set, features are clipped to the training
    range, so that one outlier cannot dominate the baseline's error.
    """

    def __init__(self, values: np.ndarray, n_levels: np.ndarray, extrapolate: bool = False) -> None:
        missing_mask = np.isnan(values)
        self._numeric = np.flatnonzero(n_levels == 0)
        self._incomplete = np.flatnonzero(missing_mask.any(axis=1))
        self._medians = np.zeros(len(values))
        has_values = ~missing_mask.all(axis=1)
        self._medians[has_values] = np.nanmedian(values[has_values], axis=1)
        # With two levels, the first indicator is redundant.
        pairs = [(j, code) for j, n in enumerate(n_levels.tolist()) for code in range(n == 2, n)]
        pairs = [(j, code) for j, code in pairs if (values[j] == code).sum() >= MIN_LEVEL_COUNT]
        self._categorical, self._codes = np.array(pairs, int).reshape(-1, 2).T
        self.source_columns = np.concatenate([self._numeric, self._incomplete, self._categorical])
        raw = self._expand_columns(values)
        self._low, self._high = raw.min(axis=1, keepdims=True), raw.max(axis=1, keepdims=True)
        self._mean = raw.mean(axis=1, keepdims=True)
        self._scale = np.where(self._high > self._low, raw.std(axis=1, keepdims=True), np.inf)
        if extrapolate:
            self._low, self._high = self._low - np.inf, self._high + np.inf

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return the features and then a row of ones, of shape (n_features + 1, n_rows)."""
        clipped = self._expand_columns(values).clip(self._low, self._high)
        return np.vstack([(clipped - self._mean) / self._scale, np.ones(values.shape[1])])

    def _expand_columns(self, values: np.ndarray) -> np.ndarray:
        numbers = values[self._numeric]
        imputed = np.where(np.isnan(numbers), self._medians[self._numeric, None], numbers)
        level_indicators = values[self._categorical] == self._codes[:, None]
        return np.vstack([imputed, np.isnan(values[self._incomplete]), level_indicators])
