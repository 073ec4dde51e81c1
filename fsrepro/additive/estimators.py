"""Estimators that select their columns and fit an interpretable additive model."""

from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from tqdm import tqdm
lazy from matplotlib.figure import Figure

from fsrepro._utils.parameters import check_number, check_option, draw_seed
from fsrepro._utils.progress import report_progress
from fsrepro._utils.tasks import check_target
from fsrepro._utils.validation import (
    check_groups,
    check_same_labels,
    check_table,
    check_weights,
    get_column_labels,
)
from fsrepro.additive.preparation import PreparedProblem, ShuffledFolds, prepare_problem
from fsrepro.additive.problem import Problem
from fsrepro.additive.refit import fit_final_model
from fsrepro.additive.size_selection import EQUIVALENCE_MARGIN, fit_calibration_slope, select_size
from fsrepro.additive.substitutes import find_substitutes
from fsrepro.additive.summary import COLUMNS, build_path_table
from fsrepro.additive.target_outliers import MIN_DISTANCE_RATIO
from fsrepro.objectives import Family
from fsrepro.parallel import limit_native_threads
from fsrepro.splitters import Split, is_fold_count, list_splits
from fsrepro.subsets.constraints import ColumnResolver, build_space
from fsrepro.subsets.selector_mixin import ColumnSelectorMixin
from fsrepro.tables.frames import infer_frame_types
from fsrepro.tables.schema import Schema
lazy from fsrepro.additive.plots import plot_curves, plot_path

# Sizes near the best score almost equally, so the partition decides between them. A fixed seed, on
# rows sorted by their content, makes the default model a function of the data alone.
DEFAULT_FOLDS = ShuffledFolds(n_folds=5, seed=0)
# Sample sizes for selection and for the final fit. Heuristics: more rows would change neither the
# selected columns nor their curves.
MAX_SELECTION_ROWS, MAX_FIT_ROWS = 20_000, 200_000

# Inserted into each subclass's docstring. Not indented, since Python dedents __doc__.
SHARED_DOCS = """
Parameters
----------
min_features, max_features : int, default=1 and None
    Bounds on the number of selected columns.
curves : bool, default=True
    If False, each numeric column has a linear effect, and the estimator has ``coef_``.
cv : int, splitter, iterable of (train, test) or None, default=None
    The folds that choose the size. None gives 5 folds that depend only on the rows' content, and
    an int gives that many shuffled folds. Both keep each group together.
keep : column or list of columns, default=None
    Columns that are always selected.
feature_groups : list of lists of columns, default=None
    The columns of a group are selected together.
costs : sequence, dict or Series, default=None
    The cost of each column. Of subsets that perform equally well, the cheaper is chosen.
max_cost : float, default=None
    The limit on the total cost of the selected columns.
choose : {"one_se", "best"}, default="one_se"
    The smallest subset whose cross-validated score is close to the best, or the best itself.
max_time : float, default=None
    The time in seconds after which no new round starts. A round adds several columns.
n_jobs : int, default=None
    The number of threads for the folds. The result does not depend on it.
random_state : int, Generator, RandomState or None, default=None
    Seeds the folds of an integer ``cv``, and the sample of a long table. None uses a fixed seed.
verbose : bool, default=False
    Whether to show a progress bar.

Attributes
----------
support_ : ndarray of bool
    The mask of the selected columns.
path_ : DataFrame
    A row for each size: the columns ``added``, all its ``features``, their ``cost``, and the
    held-out ``score`` and ``loss`` with their standard errors. The chosen row's score has a
    small selection bias; use ``fsrepro.assess`` for an unbiased estimate.
model_ : AdditiveModel
    The fitted terms. It can predict from a table that has only the selected columns.
outlier_rows_ : ndarray of int
    The indices of the rows that were not fitted, because their numeric target is a gross outlier
    that no column accounts for.
stop_reason_ : {"finished", "max_time"}
steps_ : list of str
    One sentence for each step of the fitting procedure.
"""


@dataclass(repr=False, eq=False, kw_only=True)
class SubsetModel(ColumnSelectorMixin, BaseEstimator):
    """The base class of `SubsetClassifier` and `SubsetRegressor`."""

    min_features: int = 1
    max_features: int | None = None
    curves: bool = True
    cv: Any = None
    keep: Any = None
    feature_groups: Any = None
    costs: Any = None
    max_cost: float | None = None
    choose: str = "one_se"
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _family: ClassVar[Family | None] = None  # None infers the family from the target
    _shared_docs = {"\nExamples\n": f"{SHARED_DOCS}\nExamples\n"}

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Select the columns and fit the model.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            It may contain text and missing values. Numbers in text are parsed as in a file.
        y : array of shape (n_rows,)
        groups : array of shape (n_rows,), optional
            Rows of one group stay on the same side of every split.
        sample_weight : array of shape (n_rows,), optional
            A weight of w is equivalent to w copies of the row.

        Returns
        -------
        self

        Raises
        ------
        TypeError
            If ``X`` is sparse.
        ValueError
            If a parameter is invalid, the constraints are infeasible, or ``X`` has a date column.
        """
        X = _check_dense(X)
        converted, notations = infer_frame_types(X)
        prepared, rng = self._prepare_problem(converted, y, groups, sample_weight)
        problem = prepared.problem
        selection_sample = problem.sample_rows(MAX_SELECTION_ROWS, rng)
        fit_sample = problem.sample_rows(MAX_FIT_ROWS, rng)
        with limit_native_threads():
            units, slope, path = self._select_units(selection_sample, prepared.scale)
            model, slope = fit_final_model(prepared, fit_sample, units, slope)
        self._learn_columns(X)
        schema = Schema.from_values(model.to_frame(converted), model.column_levels, notations)
        model = replace(model, schema=schema)
        self.model_, self.path_, self._units = model, path, units
        self.support_ = np.isin(np.arange(X.shape[1]), problem.get_columns(units))
        self.outlier_rows_ = prepared.outlier_rows
        self.steps_ = _describe_steps(self, problem, selection_sample, fit_sample, slope)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class, or the numeric target.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        table = self._check_input(X)
        return self.model_.predict(table)

    def stand_ins(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None
    ) -> pd.DataFrame:
        """Find the columns that can substitute for each selected column.

        Each candidate is swapped in and cross-validated. It is listed if it recovers three
        quarters of the held-out loss that dropping the column adds, and a paired one-sided test
        at the 5% level shows that it recovers more than half.

        Parameters
        ----------
        X, y, groups, sample_weight
            The arguments that were passed to `fit`.

        Returns
        -------
        DataFrame
            The selected ``column``, its ``stand_in``, the ``recovered`` fraction and ``p_value``.
        """
        prepared, rng = self._prepare_problem(
            infer_frame_types(self._check_input(X))[0], y, groups, sample_weight, needs_folds=True
        )
        with limit_native_threads():
            return find_substitutes(
                prepared.problem.sample_rows(MAX_SELECTION_ROWS, rng), self._units
            )

    def plot_path(self) -> Figure:
        """Plot the held-out score at each size, with the column that each step adds.

        Returns
        -------
        matplotlib.figure.Figure
        """
        check_is_fitted(self)
        return plot_path(self.path_, self.model_.family.score_label)

    def plot_curves(self) -> Figure:
        """Plot each selected column's effect, on a shared scale.

        Returns
        -------
        matplotlib.figure.Figure
        """
        check_is_fitted(self)
        return plot_curves(self.model_)

    def clone_with_all_columns(self, X: Any) -> Self:
        """Return an unfitted copy that keeps every column of X, as a baseline for the selection.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Only its column labels are used.

        Returns
        -------
        estimator
            ``keep`` lists every column, and the size, group and cost constraints are reset.
        """
        constraints = dict.fromkeys(["max_features", "feature_groups", "costs", "max_cost"])
        return clone(self).set_params(keep=get_column_labels(X), min_features=1, **constraints)

    @property
    def coef_(self) -> np.ndarray:
        """With ``curves=False``, each column's slope in its own units, or 0 if not selected."""
        return self._compute_coefficients()[0]

    @property
    def intercept_(self) -> Any:
        """With ``curves=False``, the intercept that corresponds to ``coef_``."""
        return self._compute_coefficients()[1]

    def _compute_coefficients(self) -> tuple[np.ndarray, Any]:
        check_is_fitted(self)
        terms, intercept = self.model_.terms, self.model_.intercept
        lines = {term.name: line for term in terms if (line := term.to_line())}
        if self.curves or len(lines) < len(terms):
            raise AttributeError(
                "coef_ and intercept_ require curves=False and numeric selected columns. "
                "model_.table() returns the effects of any model."
            )
        labels = list(
            getattr(self, "feature_names_in_", self._non_string_labels or range(len(self.support_)))
        )
        slopes = np.zeros((len(intercept), len(labels)))
        for label, line in lines.items():
            slopes[:, labels.index(label)] = line.slopes
            intercept = intercept + line.start_effects - line.slopes * line.start
        return (slopes, intercept) if is_classifier(self) else (slopes[0], float(intercept[0]))

    def _prepare_problem(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, needs_folds: bool = False
    ) -> tuple[PreparedProblem, np.random.Generator]:
        check_option("choose", self.choose, ("best", "one_se"))
        check_number("max_time", self.max_time, 0, optional=True)
        if not isinstance(self.curves, bool | np.bool_):
            raise ValueError(f"curves must be True or False; got {self.curves!r}.")
        if y is not None and np.asarray(y).ndim == 2:
            y = column_or_1d(np.asarray(y), warn=True)
        y = check_target(self, X, y)
        if not is_classifier(self):
            y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        groups, weights = check_groups(groups, X), check_weights(sample_weight, X)
        space = build_space(self, ColumnResolver(X))
        seed = 0 if self.random_state is None else draw_seed(self.random_state) % 2**32
        folds: list[Split] | ShuffledFolds
        if not (space.n_units or needs_folds):
            folds = []
        elif self._uses_default_folds():
            folds = DEFAULT_FOLDS
        elif is_fold_count(self.cv):
            check_number("cv", self.cv, 2, integer=True)
            folds = ShuffledFolds(self.cv, seed)
        else:
            folds = list_splits(self.cv, self, X, y, groups, seed)
        prepared = prepare_problem(
            X,
            y,
            is_classifier(self),
            space,
            folds,
            groups,
            weights,
            bool(self.curves),
            self._family,
        )
        if folds and not prepared.problem.folds:
            raise ValueError(
                "cv has no fold with sample_weight > 0 in both its train and test rows."
            )
        return prepared, np.random.default_rng(seed)

    def _uses_default_folds(self) -> bool:
        return self.cv is None

    def _select_units(
        self, problem: Problem, scale: float
    ) -> tuple[tuple[int, ...], float, pd.DataFrame]:
        """Return the selected units, the calibration slope and the path table."""
        self.stop_reason_ = "finished"
        if not problem.folds:
            return problem.kept_units, 1.0, pd.DataFrame(columns=COLUMNS)
        options = {"desc": type(self).__name__, "unit": " columns", "disable": not self.verbose}
        deadline = monotonic() + (np.inf if self.max_time is None else self.max_time)
        with tqdm(**options) as bar:

            def report_size(size: int) -> None:
                bar.update(size - bar.n)
                report_progress(size / problem.space.max_size)

            selection = select_size(
                problem, self.n_jobs, report_size, self.choose == "best", deadline
            )
        self.stop_reason_ = "max_time" if selection.timed_out else "finished"
        slope = fit_calibration_slope(problem, selection)
        return selection.units, slope, build_path_table(problem, selection, scale**2)

    def _check_input(self, X: Any) -> Any:
        """Validate X for prediction, and give it the column labels seen in ``fit``."""
        check_is_fitted(self)
        X = _check_dense(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        check_same_labels(X, self._non_string_labels)
        labels = getattr(self, "feature_names_in_", self._non_string_labels)
        if isinstance(X, pd.DataFrame):
            return X if labels is not None else X.set_axis(range(X.shape[1]), axis="columns")
        return X if labels is None else pd.DataFrame(X, columns=labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SubsetClassifier(ClassifierMixin, SubsetModel):
    """An additive logistic model that selects its own columns.

    It accepts a raw table with text, missing values and outliers. Each selected column gets a
    curve or one effect per level. Forward selection by penalised likelihood orders the columns,
    and cross-validation of the whole selection chooses their number. The probabilities are
    calibrated to the prevalence in the training rows.

    Examples
    --------
    >>> from fsrepro.datasets import load
    >>> heart = load("heart")
    >>> model = SubsetClassifier(max_features=3).fit(heart.X, heart.y)
    >>> int(model.support_.sum()), model.predict_proba(heart.X).shape
    (3, (270, 2))
    """

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the probabilities."""
        return self.model_.classes  # type: ignore[return-value]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        table = self._check_input(X)
        return self.model_.predict_proba(table)

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the log odds of the second of two classes, or each class's logit.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
        """
        table = self._check_input(X)
        linear = self.model_.compute_linear_predictor(table)
        return linear[0] if len(linear) == 1 else linear.T


class SubsetRegressor(RegressorMixin, SubsetModel):
    """An additive regression model that selects its own columns.

    It accepts a raw table with text, missing values and outliers. Each selected column gets a
    curve or one effect per level. Forward selection by penalised least squares orders the columns,
    and cross-validation of the whole selection chooses their number.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SubsetRegressor(max_features=2).fit(X, y).get_feature_names_out().tolist()
    ['bmi', 's5']
    """


def _check_dense(X: Any) -> Any:
    if hasattr(X, "tocsr"):
        raise TypeError("X is sparse, but the basis expansion is dense. Pass X.toarray().")
    X = check_table(X)
    dtypes = X.dtypes.items() if isinstance(X, pd.DataFrame) else [(0, X.dtype)]
    if date_labels := [label for label, dtype in dtypes if dtype.kind in "mM"]:
        raise ValueError(
            f"The column {date_labels[0]!r} holds dates or durations. Convert it to a "
            "number, such as days since a start date, or drop it."
        )
    return X


def _describe_steps(
    estimator: SubsetModel,
    problem: Problem,
    selection_sample: Problem,
    fit_sample: Problem,
    slope: float,
) -> list[str]:
    """Return the sentences of ``steps_``."""
    shape = "a curve" if estimator.curves else "a straight line"
    steps = [
        f"Each numeric column got {shape}, constant beyond its training range, and each "
        "categorical column an effect for each level. A missing value got an effect of its own. "
        "Penalties shrank the effects, each column's by empirical Bayes."
    ]
    if n_outliers := len(estimator.outlier_rows_):
        steps.append(
            f"The fit excluded {n_outliers:,} {'row' if n_outliers == 1 else 'rows'} whose target "
            f"is at least {MIN_DISTANCE_RATIO:g} times as far from the median as the other rows', "
            "and which no column accounts for."
        )
    if problem.folds and len(problem.get_columns(problem.kept_units)) < estimator.support_.sum():
        criterion = problem.outcome.family.selection_criterion
        preference = "cheapest" if problem.has_costs else "smallest"
        margin = f"within {EQUIVALENCE_MARGIN:.0%} of the best's gain over the null model"
        qualifier = "the best" if estimator.choose == "best" else margin
        steps.append(
            f"Columns were added one at a time by penalised likelihood. That was repeated in "
            f"{len(selection_sample.folds)} folds, and the {preference} subset was chosen whose "
            f"held-out {criterion} was {qualifier}."
        )
    if problem.folds:
        steps.append(
            f"The effects were multiplied by {slope:.2f}, to calibrate the held-out predictions."
        )
    samples = (selection_sample, "chose the columns"), (fit_sample, "fitted the final model")
    for sample, purpose in samples:
        if sample is not problem:
            steps.append(
                f"A weighted sample of {len(sample.outcome.weights):,} of the "
                f"{len(problem.outcome.weights):,} rows {purpose}. It favoured rare targets."
            )
    return steps
