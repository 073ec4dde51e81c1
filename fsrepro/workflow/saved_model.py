"""A fitted additive model with the metadata for prediction and external validation."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fsrepro._utils.cutoffs import apply_cutoffs
from fsrepro._utils.positive_class import resolve_positive_class
from fsrepro.additive import AdditiveModel
from fsrepro.assessment.population import Population, summarise_population
from fsrepro.tables import Table
from fsrepro.tables.schema import Schema
from fsrepro.workflow.row_sketch import RowSketch, build_row_sketches, check_overlap
lazy from fsrepro.assessment.external import Validation, validate_model


@dataclass(frozen=True)
class ReadOptions:
    """The options with which the training file was read.

    Attributes
    ----------
    missing : list of str
        The markers of a missing value.
    ids : list of str
        The columns that identify rows.
    groups : str or None
        The column that identifies groups of rows.
    encoding : str or None
        The encoding that was given. It applies to a later file that is not Unicode.
    """

    missing: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    groups: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """The model that `load_model` returns. It finds its columns in a table by label.

    Attributes
    ----------
    additive : AdditiveModel
    target : str or None
    positive : label or None
        The positive class of a binary target.
    cutoffs : ndarray or None
        The predicted class has the largest ratio of probability to cut-off.
    read_options : ReadOptions
    population : dict or None
        A summary of the training rows, if they were given.
    steps : list of str
        The sentences that describe how the model was fitted.
    held_out : dict or None
        The `metric`, `score` and `interval` that the command estimated.
    row_sketches : list of RowSketch
        They let `validate` detect the training rows, if those were given.
    """

    additive: AdditiveModel
    target: str | None = None
    positive: Any = None
    cutoffs: np.ndarray | None = None
    read_options: ReadOptions = field(default_factory=ReadOptions)
    population: Population | None = None
    steps: list[str] = field(default_factory=list)
    held_out: dict[str, Any] | None = None
    row_sketches: list[RowSketch] = field(default_factory=list)

    @classmethod
    def from_estimator(cls, model: Any, X: Any = None, y: Any = None, positive: Any = None) -> Self:
        """Wrap a fitted estimator. The parameters and exceptions are those of `save_model`."""
        if not isinstance(additive := getattr(model, "model_", None), AdditiveModel):
            raise TypeError(
                "model must be a fitted SubsetClassifier or SubsetRegressor; got "
                f"{type(model).__name__} without an additive model_."
            )
        if (X is None) != (y is None):
            raise ValueError("X and y, the training rows, must be given together or both omitted.")
        classes, cutoffs = additive.classes, None
        if classes is not None:
            positive = resolve_positive_class(classes if y is None else y, positive)
            cutoffs = getattr(model, "cutoffs_", np.full(len(classes), 1 / len(classes)))
        elif positive is not None:
            raise ValueError(f"positive requires a classifier; got {positive!r} for a regressor.")
        name = getattr(y, "name", None)
        return cls(
            additive,
            None if name is None else str(name),
            positive,
            cutoffs,
            population=None if X is None else summarise_population(additive, X, y),
            steps=list(model.steps_),
            row_sketches=[] if X is None else build_row_sketches(additive, X, y),
        )

    def bind_table(self, table: Table) -> Self:
        """Return the model with the notation and row sketches of its training table.

        Parameters
        ----------
        table : Table

        Returns
        -------
        SavedModel
        """
        additive = self.additive
        schema = additive.schema or Schema({})
        schema = schema.set_notations(table.notations)
        if table.y.name in table.notations:
            levels = {table.y.name: self.classes_}
            target = Schema.from_values(table.y.to_frame(), levels, table.notations)
            schema = Schema(schema.columns | target.columns)
        sketches = build_row_sketches(additive, table.X, table.y, table.groups)
        return replace(self, additive=replace(additive, schema=schema), row_sketches=sketches)

    @property
    def columns(self) -> list[Any]:
        """The labels of the required columns."""
        return self.additive.columns

    @property
    def classes_(self) -> np.ndarray | None:
        """The classes, in the order of the probabilities."""
        return self.additive.classes

    @property
    def threshold(self) -> float | None:
        """The probability above which the positive class is predicted, for a binary target."""
        if self.positive is None or self.cutoffs is None:
            return None
        return float(self.cutoffs[self.positive_index] / self.cutoffs.sum())

    @property
    def positive_index(self) -> int:
        """The index of the positive class in ``classes_``."""
        return np.asarray(self.classes_).tolist().index(self.positive)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self.additive.predict_proba(self.additive.to_frame(X, check_recoding=True))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the numeric target, or the class under ``cutoffs``.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if self.classes_ is None or self.cutoffs is None:
            return self.additive.predict(self.additive.to_frame(X, check_recoding=True))
        return self.classes_[apply_cutoffs(self.predict_proba(X), self.cutoffs)]

    def predictions(self, X: Any) -> pd.DataFrame:
        """Tabulate the predictions and probabilities.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        DataFrame
            `prediction`, then the positive class's `probability` or each `probability_<class>`.
        """
        columns = {"prediction": self.predict(X)}
        if self.positive is not None:
            columns["probability"] = self.predict_proba(X)[:, self.positive_index]
        elif self.classes_ is not None:
            names = (f"probability_{label}" for label in self.classes_)
            columns |= dict(zip(names, self.predict_proba(X).T, strict=True))
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def table(self) -> pd.DataFrame:
        """Return the intercept and each knot's or level's effect. See `AdditiveModel.table`."""
        return self.additive.table()

    def validate(self, X: Any, y: Any, groups: Any = None) -> Validation:
        """Evaluate the model on an external data set.

        Parameters
        ----------
        X : DataFrame or array
        y : array of shape (n_rows,)
        groups : array of shape (n_rows,), optional
            The confidence intervals account for correlation within each group.

        Returns
        -------
        Validation

        Raises
        ------
        ValueError
            If ``y`` is incomplete, constant or has an unknown class, if there is only one group, or
            if ``X`` contains training rows.
        """
        if (schema := self.additive.schema) is not None and self.target in schema.columns:
            y = schema.columns[self.target].convert_series(
                pd.Series(np.asarray(y), name=self.target)
            )
        validation = validate_model(self, X, y, groups)
        check_overlap(self.row_sketches, self.additive, X, validation.predictions["observed"])
        return validation

    def __repr__(self) -> str:
        terms = (f"{term.name} ({term.kind})" for term in self.additive.terms)
        return f"SavedModel of {self.target or 'the target'} from {', '.join(terms)}"
