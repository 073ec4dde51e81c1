"""The terms of a fitted additive model. Prediction imports neither scikit-learn nor numba."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from fsrepro._utils.levels import MISSING, UNSEEN, Levels, flag_missing, to_numbers
lazy from fsrepro._utils.plot_style import BLUE, truncate_label

MISSING_LABEL, UNSEEN_LABEL = "(missing)", "(any other)"
# Knots are displayed to this fraction of the smallest distance between two. Heuristic.
KNOT_PRECISION = 1e-5
# The characters in a level's tick label, and the levels in a plot. Chosen to fit a small panel.
MAX_LABEL_LENGTH, MAX_PLOTTED_LEVELS = 14, 12

Summaries = Mapping[Any, Mapping[str, Any]]
Flags = dict[tuple[Any, str], np.ndarray]


class LinearSegment(NamedTuple):
    """A linear effect on the interval from ``start`` to ``start + span``."""

    start: float
    span: float
    start_effects: np.ndarray
    slopes: np.ndarray


class Term(ABC):
    """A function of one or more columns that is added to the linear predictor.

    Attributes
    ----------
    kind : str
        The name of the term type, in reports and in model files.
    """

    kind: ClassVar[str]

    @property
    @abstractmethod
    def columns(self) -> tuple[Any, ...]:
        """The labels of the columns that the term reads."""

    @property
    def name(self) -> Any:
        """The label in tables and plots: that of the column, or several joined by colons."""
        return self.columns[0] if len(self.columns) == 1 else ":".join(map(str, self.columns))

    @abstractmethod
    def evaluate(self, X: pd.DataFrame) -> np.ndarray:
        """Return the effects for the rows of ``X``.

        Parameters
        ----------
        X : DataFrame
            Contains `columns`.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)

        Raises
        ------
        ValueError
            If a column's values are incompatible with its type in training.
        """

    @abstractmethod
    def to_table(self) -> pd.DataFrame:
        """Tabulate the effects.

        Returns
        -------
        DataFrame of shape (n_values + 1, n_outputs)
            Indexed by input value. The last row is the default, for missing or unseen values.
        """

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the term's entry in a model file.

        Returns
        -------
        dict
            JSON-serialisable. The writer adds `kind` under the key "type".
        """

    @classmethod
    @abstractmethod
    def from_dict(cls, entry: Mapping[str, Any], n_outputs: int) -> Self:
        """Invert `to_dict`.

        Parameters
        ----------
        entry : mapping
            A model file entry that has passed schema validation.
        n_outputs : int

        Returns
        -------
        Term

        Raises
        ------
        ValueError
            If ``entry`` is inconsistent, or does not have ``n_outputs`` outputs.
        """

    @abstractmethod
    def make_example(self) -> dict[Any, Any]:
        """Return a typical value of each column, for the worked example in a report.

        Returns
        -------
        dict
            One value for each label in `columns`.
        """

    @abstractmethod
    def draw_effects(self, axes: Axes) -> str:
        """Plot the effects.

        Parameters
        ----------
        axes : matplotlib.axes.Axes

        Returns
        -------
        str
            The label for the x-axis.
        """

    def format_rows(self) -> list[tuple[str, np.ndarray]]:
        """Return the rows of `to_table` in display order.

        Returns
        -------
        list of (str, ndarray of shape (n_outputs,))
            Each formatted input value and its effects.
        """
        table = self.to_table()
        return list(zip(map(str, table.index), table.to_numpy(), strict=True))

    def flag_out_of_domain(self, X: pd.DataFrame, summaries: Summaries) -> Flags:
        """Flag the rows whose values are missing or outside the training domain.

        Parameters
        ----------
        X : DataFrame
            Contains `columns`.
        summaries : mapping
            The training summary of each column, where one was saved.

        Returns
        -------
        dict of ndarray of bool, shape (n_rows,)
            Keyed by (column, reason). The reason is "missing", "unseen" or "outside".
        """
        return {(column, "missing"): flag_missing(X[column]) for column in self.columns}

    def get_levels(self, column: Any) -> Levels | None:
        """Return the levels of one of the term's columns.

        Parameters
        ----------
        column : label

        Returns
        -------
        Levels or None
            None if the column is numeric.
        """
        return None

    def to_line(self) -> LinearSegment | None:
        """Return the term as a linear function of its one column.

        Returns
        -------
        LinearSegment or None
            None if the term is not linear.
        """
        return None


@dataclass(frozen=True)
class CurveTerm(Term):
    """A piecewise linear effect of a numeric column, constant beyond the outer knots.

    Parameters
    ----------
    column : label
    knots : ndarray of shape (n_knots,)
        Strictly increasing.
    effects : ndarray of shape (n_knots, n_outputs)
    missing_effects : ndarray of shape (n_outputs,)
        The effects of a missing value. They are 0, the average, if training had none.
    """

    kind = "curve"

    column: Any
    knots: np.ndarray
    effects: np.ndarray
    missing_effects: np.ndarray

    @property
    def columns(self) -> tuple[Any, ...]:
        return (self.column,)

    def evaluate(self, X: pd.DataFrame) -> np.ndarray:
        numbers = to_numbers(X[self.column])
        # np.interp clamps to the outer knots. No other code clamps a fitted term's input.
        effects = np.array([np.interp(numbers, self.knots, output) for output in self.effects.T])
        return np.where(np.isnan(numbers), self.missing_effects[:, None], effects)

    def to_table(self) -> pd.DataFrame:
        values = pd.Index([*self.knots.tolist(), MISSING_LABEL], dtype=object)
        return pd.DataFrame(np.vstack([self.effects, self.missing_effects]), values)

    def to_dict(self) -> dict[str, Any]:
        return {
            "column": self.column,
            "knots": self.knots.tolist(),
            "effects": self.effects.T.tolist(),
            "if_missing": self.missing_effects.tolist(),
        }

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any], n_outputs: int) -> Self:
        effects = _parse_effects(entry, "knots", "if_missing", n_outputs)
        if (np.diff(knots := np.array(entry["knots"], float)) <= 0).any():
            raise ValueError(f"knots of column {entry['column']!r} must be strictly increasing")
        return cls(entry["column"], knots, *effects)

    def make_example(self) -> dict[Any, Any]:
        middle = len(self.knots) // 2
        low, high = self.knots[max(middle - 1, 0)], self.knots[middle]
        if high - low in (0, 1):  # a count or an indicator has no value in between
            return {self.column: float(high)}
        decimals = -math.floor(math.log10((high - low) / 2))
        return {self.column: round(float(low + high) / 2, decimals)}

    def draw_effects(self, axes: Axes) -> str:
        axes.plot(self.knots, self.effects, "o-", markersize=3)
        axes.locator_params(axis="x", nbins=5)
        if len(self.missing_effects) == 1 and self.missing_effects[0]:
            axes.axhline(self.missing_effects[0], color=BLUE, linestyle=":", label="If missing")
            axes.legend(frameon=False, fontsize="small")
        return truncate_label(self.column)

    def format_rows(self) -> list[tuple[str, np.ndarray]]:
        spacing = np.diff(self.knots).min() if len(self.knots) > 1 else 1.0
        decimals = max(0, -math.floor(math.log10(spacing * KNOT_PRECISION)))
        labels = [np.format_float_positional(knot, decimals, trim="-") for knot in self.knots]
        return [*zip(labels, self.effects, strict=True), (MISSING_LABEL, self.missing_effects)]

    def flag_out_of_domain(self, X: pd.DataFrame, summaries: Summaries) -> Flags:
        numbers, summary = to_numbers(X[self.column]), summaries.get(self.column, {})
        low, high = summary.get("min", self.knots[0]), summary.get("max", self.knots[-1])
        return {
            (self.column, "missing"): np.isnan(numbers),
            (self.column, "outside"): (numbers < low) | (numbers > high),
        }

    def to_line(self) -> LinearSegment | None:
        if len(self.knots) > 2:
            return None
        span, rise = np.ptp(self.knots), self.effects[-1] - self.effects[0]
        return LinearSegment(self.knots[0], span, self.effects[0], rise / (span or 1.0))


@dataclass(frozen=True)
class FactorTerm(Term):
    """One effect for each level of a categorical column.

    Parameters
    ----------
    column : label
    levels : Levels
    effects : ndarray of shape (n_levels, n_outputs)
    unseen_effects : ndarray of shape (n_outputs,)
        The effects of an unseen level: those of the pooled rare levels if there are any, else 0.
    """

    kind = "levels"

    column: Any
    levels: Levels
    effects: np.ndarray
    unseen_effects: np.ndarray

    @property
    def columns(self) -> tuple[Any, ...]:
        return (self.column,)

    def evaluate(self, X: pd.DataFrame) -> np.ndarray:
        indices = self.levels.find_indices(X[self.column])
        return np.vstack([self.effects, self.unseen_effects])[indices].T

    def to_table(self) -> pd.DataFrame:
        values = pd.Index([*self._list_labels(), UNSEEN_LABEL], dtype=object)
        return pd.DataFrame(np.vstack([self.effects, self.unseen_effects]), values)

    def to_dict(self) -> dict[str, Any]:
        return {
            "column": self.column,
            "levels": self.levels.names,
            "effects": self.effects.T.tolist(),
            "if_unseen": self.unseen_effects.tolist(),
        }

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any], n_outputs: int) -> Self:
        levels = Levels(entry["levels"], np.ones(len(entry["levels"])))
        effects = _parse_effects(entry, "levels", "if_unseen", n_outputs)
        return cls(entry["column"], levels, *effects)

    def make_example(self) -> dict[Any, Any]:
        return {self.column: self.levels.names[0]}

    def draw_effects(self, axes: Axes) -> str:
        names = self._list_labels()
        shown = sorted(range(min(len(names), MAX_PLOTTED_LEVELS)), key=names.__getitem__)
        axes.plot(self.effects[shown], "o")
        labels = [truncate_label(names[index], MAX_LABEL_LENGTH) for index in shown]
        style: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(labels)) > 24 else {}
        axes.set_xticks(range(len(shown)), labels, parse_math=False, **style)
        axes.set_xlim(-0.5, len(shown) - 0.5)
        return truncate_label(self.column) + f" ({len(shown)} commonest)" * (
            len(shown) < len(names)
        )

    def format_rows(self) -> list[tuple[str, np.ndarray]]:
        names, rows = self.levels.names, super().format_rows()
        keys = [(n == MISSING, n.zfill(20) if n.isdigit() else n.casefold()) for n in names]
        return [rows[index] for index in (*sorted(range(len(keys)), key=keys.__getitem__), -1)]

    def flag_out_of_domain(self, X: pd.DataFrame, summaries: Summaries) -> Flags:
        is_missing = flag_missing(X[self.column])
        is_unseen = (self.levels.find_indices(X[self.column]) == UNSEEN) & ~is_missing
        return {(self.column, "missing"): is_missing, (self.column, "unseen"): is_unseen}

    def get_levels(self, column: Any) -> Levels | None:
        return self.levels

    def _list_labels(self) -> list[str]:
        return [MISSING_LABEL if name == MISSING else name for name in self.levels.names]


TERM_TYPES: dict[str, type[Term]] = {term.kind: term for term in (CurveTerm, FactorTerm)}


def _parse_effects(
    entry: Mapping[str, Any], values_key: str, default_key: str, n_outputs: int
) -> tuple[np.ndarray, np.ndarray]:
    n_values, lengths = len(entry[values_key]), [len(output) for output in entry["effects"]]
    if lengths != [n_values] * n_outputs or len(entry[default_key]) != n_outputs:
        raise ValueError(
            f"effects of column {entry['column']!r} must have shape ({n_outputs}, {n_values}), "
            f"and {default_key} must have length {n_outputs}"
        )
    return np.array(entry["effects"], float).T, np.array(entry[default_key], float)
