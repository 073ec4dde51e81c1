"""The input that a method receives for one split of one table, and the scores of its output."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.heldout.tables import REGRESSION

# The subset sizes that are evaluated, and those in the headline results. Conventions.
SIZES = tuple(range(1, 11))
HEADLINE_SIZES = (3, 5, 10)
# Sentinel size for a method that chooses its subset size.
AUTO_SIZE = 0
# Levels with fewer training rows are pooled before one-hot encoding. It is a convention.
MIN_LEVEL_FREQUENCY = 5
# Floor on predicted probabilities, so that one confident error cannot make the log loss infinite.
MIN_PROBABILITY = 1e-6


class SelectionResult(NamedTuple):
    """The requested size, the indices of the selected columns, and the test predictions."""

    size: int
    columns: Sequence[int] | np.ndarray
    predicted: np.ndarray


class DesignMatrices(NamedTuple):
    """Standardised training and test design matrices, and each term's source column index."""

    train: np.ndarray
    test: np.ndarray
    source_columns: np.ndarray


@dataclass
class Trial:
    """One train/test split. It excludes the test targets, so that no method can access them."""

    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    kind: str
    seed: int

    @property
    def has_classes(self) -> bool:
        return self.kind != REGRESSION

    @cached_property
    def terms(self) -> DesignMatrices:
        """The encoded table: one-hot text, and median-imputed numbers with missing indicators."""
        train, test, source_columns = [], [], []
        is_numeric = self.X.columns.isin(self.X.select_dtypes("number").columns)
        numeric_indices = np.flatnonzero(is_numeric)
        if len(numeric_indices):
            imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            train.append(imputer.fit_transform(self.X.iloc[:, numeric_indices]))
            test.append(imputer.transform(self.X_test.iloc[:, numeric_indices]))
            source_columns += [*numeric_indices, *numeric_indices[imputer.indicator_.features_]]
        for column in np.flatnonzero(~is_numeric):
            encoder = OneHotEncoder(
                drop="if_binary",
                min_frequency=MIN_LEVEL_FREQUENCY,
                handle_unknown="infrequent_if_exist",
                sparse_output=False,
            )
            train.append(encoder.fit_transform(self.X.iloc[:, [column]].fillna("")))
            test.append(encoder.transform(self.X_test.iloc[:, [column]].fillna("")))
            source_columns += [column] * train[-1].shape[1]
        Z_train, Z_test = np.hstack(train), np.hstack(test)
        order = np.argsort(source_columns, kind="stable")
        order = order[np.ptp(Z_train[:, order], axis=0) > 0]
        scaler = StandardScaler().fit(Z_train[:, order])
        Z_train, Z_test = (
            np.ascontiguousarray(scaler.transform(Z[:, order])) for Z in (Z_train, Z_test)
        )
        # Clip, or one test outlier would dominate a linear model's mean R² over all tables.
        Z_test = Z_test.clip(Z_train.min(axis=0), Z_train.max(axis=0))
        return DesignMatrices(Z_train, Z_test, np.array(source_columns)[order])

    def get_term_mask(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.isin(self.terms.source_columns, columns)

    def predict(self, model: Any, rows: Any) -> np.ndarray:
        return model.predict_proba(rows) if self.has_classes else model.predict(rows)

    def refit_model(self, size: int, model: Any, term_mask: np.ndarray) -> SelectionResult:
        """Fit `model` on the terms in `term_mask`, and predict the test rows."""
        model.fit(self.terms.train[:, term_mask], self.y)
        predicted = self.predict(model, self.terms.test[:, term_mask])
        return SelectionResult(size, np.unique(self.terms.source_columns[term_mask]), predicted)


def compute_scores(y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Compute R² for regression, or the macro one-vs-rest AUROC and log loss for classification."""
    if predicted.ndim == 1:
        return {"score": r2_score(y, predicted), "log loss": np.nan}
    aurocs = [
        roc_auc_score(y == label, probabilities) for label, probabilities in enumerate(predicted.T)
    ]
    floored = np.maximum(predicted, MIN_PROBABILITY)
    loss = log_loss(y, floored / floored.sum(axis=1, keepdims=True))
    return {"score": float(np.mean(aurocs)), "log loss": loss}
