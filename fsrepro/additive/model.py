"""A fitted additive model: an intercept plus a sum of terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsrepro._utils.levels import Levels
from fsrepro.additive.terms import Term
from fsrepro.objectives import Family
from fsrepro.tables.schema import Schema
lazy from fsrepro._utils.validation import to_pandas


@dataclass(frozen=True)
class AdditiveModel:
    """An intercept and a list of terms, whose sum is the linear predictor.

    The sum is the predicted number, the log odds of the second of two classes, or each class's
    logit. Input tables need only the model's columns, which are found by label.

    Attributes
    ----------
    terms : list of Term
        In order of selection.
    intercept : ndarray of shape (n_outputs,)
    classes : ndarray or None
        None for a numeric target.
    family : Family
    schema : Schema or None
        How the columns are read. With None, the terms receive them unconverted.
    """

    terms: list[Term]
    intercept: np.ndarray
    classes: np.ndarray | None
    family: Family
    schema: Schema | None = None

    @property
    def column_levels(self) -> dict[Any, Levels | None]:
        """The levels of each column that the terms read, by label. None for a numeric column."""
        return {column: term.get_levels(column) for term in self.terms for column in term.columns}

    @property
    def columns(self) -> list[Any]:
        """The labels of the columns that the terms read."""
        return list(self.column_levels)

    def to_frame(self, X: Any, *, check_recoding: bool = False) -> pd.DataFrame:
        """Convert a frame or array to a DataFrame that has the model's columns, under `schema`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            An array is indexed by position.
        check_recoding : bool, default=False
            Whether to reject a column whose levels appear to have been renamed.

        Returns
        -------
        DataFrame
            It includes any other columns of a frame, unconverted.

        Raises
        ------
        ValueError
            If a frame lacks one of `columns`, or a column cannot be read under `schema`.
        """
        columns = self.columns
        if not isinstance(X, pd.DataFrame) and hasattr(X, "columns"):
            X = to_pandas(X)
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asarray(X)[:, columns], columns=columns)
        if missing_columns := [label for label in columns if label not in X.columns]:
            raise ValueError(f"X lacks the column(s) {missing_columns}, which the model needs.")
        return X if self.schema is None else self.schema.convert_frame(X, columns, check_recoding)

    def compute_linear_predictor(self, X: Any) -> np.ndarray:
        """Return the sum of the intercept and the terms.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)

        Raises
        ------
        ValueError
            If a frame lacks one of `columns`, or a column is incompatible with its training type.
        """
        X = self.to_frame(X)
        total = np.repeat(self.intercept[:, None], len(X), axis=1)
        for term in self.terms:
            total += term.evaluate(X)
        return total

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Raises
        ------
        ValueError
            If the target is numeric.
        """
        if self.classes is None:
            raise ValueError("predict_proba requires a classifier; this is a regression model.")
        return self.family.predict(self.compute_linear_predictor(X))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the numeric target, or the most probable class.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        response = self.family.predict(self.compute_linear_predictor(X))
        return response if self.classes is None else self.classes[response.argmax(axis=1)]

    def table(self) -> pd.DataFrame:
        """Tabulate the whole model.

        Returns
        -------
        DataFrame
            A row for the intercept, then for each knot or level. The columns are ``column``,
            ``value``, and ``effect`` or one ``effect_<class>`` for each of more than two classes.
        """
        tables = [(term.name, term.to_table()) for term in self.terms]
        keys = [("(intercept)", ""), *((name, value) for name, t in tables for value in t.index)]
        effects = np.vstack([self.intercept, *(table for _, table in tables)])
        names = ["effect"]
        if self.classes is not None and len(self.classes) > 2:
            names = [f"effect_{label}" for label in self.classes]
        table = pd.DataFrame(keys, columns=["column", "value"], dtype=object)
        return table.join(pd.DataFrame(effects, columns=names))
