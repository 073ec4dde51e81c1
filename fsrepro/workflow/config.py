"""The options of a selection. This module imports no heavy library, since `--help` loads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

lazy import pandas as pd

from fsrepro.workflow.messages import build_error
lazy from fsrepro._utils.parameters import check_number, check_option
lazy from fsrepro.tables import Table

ADDITIVE = "additive"
MODELS = (
    ADDITIVE,
    *("ridge", "lda", "naive-bayes", "centroid", "chat", "knn", "logistic", "forest", "boosting"),
)
CLASSIFICATION_ONLY_MODELS = ("lda", "naive-bayes", "centroid", "chat", "logistic")
SELECTOR_CLASS_NAMES = {
    "best": "BestSubsetSelector",
    "genetic": "GeneticSelector",
    "ant-colony": "AntColonySelector",
    "exhaustive": "ExhaustiveSelector",
}
TASKS = ("classification", "regression")
CHOICE_RULES = ("one_se", "best")
# The default upper bound on the subset size: a convention for a model that remains readable.
DEFAULT_MAX_FEATURES = 20
# The default outer fold counts, for shuffled and for forward-chaining folds. Both are conventions.
DEFAULT_FOLDS, DEFAULT_FORWARD_FOLDS = 10, 5

# A dataclass evaluates its annotations, which would import pandas. An alias is not evaluated.
type TableSource = str | PathLike[str] | Table
type CostSource = str | PathLike[str] | pd.Series | Mapping[str, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class SelectionConfig:
    """The options of `run_selection`. Each corresponds to a flag of ``fsrepro select``.

    Parameters
    ----------
    table : path or Table
        A data file, or a table that `fsrepro.tables.read_study` has loaded.
    target : str, optional
        The column to predict. Required with a path.
    groups, group_alike, time, time_by_line, follow_up : optional
        Passed to `read_study`, and ignored for a loaded table.
    drop, categorical, missing, task, drop_unlabelled, sheet, decimal, encoding : optional
        Passed to `read_study`, and ignored for a loaded table.
    positive : str, optional
        The class to detect. By default it is inferred from the class names.
    keep : sequence of str, default=()
        Columns that every subset includes.
    together : sequence of sequences of str, default=()
        Groups of columns that a subset includes entirely or not at all.
    min_features, max_features : int, default=1 and 20
        Bounds on the subset size. The default maximum rises to fit the other constraints.
    costs : path, Series or dict, optional
        A price list, or the cost of each column indexed by its name.
    costs_sheet : str, optional
        The worksheet of the price list.
    default_cost, max_cost : float, optional
        The cost of a column that `costs` omits, and the budget for the subset.
    choose : {"one_se", "best"}, default="one_se"
        The smallest subset that scores about as well as the best, or the best.
    model : str, optional
        A name in `MODELS`. The default is "additive", or with `search` "ridge" or "lda".
    curves : bool, default=True
        False restricts the additive model to linear terms.
    threshold : float, optional
        The additive model's probability threshold. The default is the prevalence.
    search : {"best", "genetic", "ant-colony", "exhaustive"}, optional
        The wrapper search, for a model other than "additive".
    metric : str, optional
        The name of a scikit-learn scorer.
    yardsticks : bool, default=True
        Whether to fit the lasso and boosted-tree baselines.
    folds : int, optional
        The number of outer folds.
    max_evaluations : int, optional
        The number of subsets that each search may score.
    max_time : float, optional
        The timeout of each search, in seconds.
    checkpoint : path, optional
        The file in which to save progress, and from which to resume.
    seed : int, default=0
    jobs : int, optional
        The number of worker processes, or -1 for every core. The default depends on the workload.
    scheduler : str, optional
        The address of a Dask scheduler that runs the outer folds.
    verbose : bool, default=False
        Whether to show progress on standard error.

    Raises
    ------
    ValueError
        If a value is invalid, or two options conflict.
    """

    table: TableSource
    target: str | None = None
    groups: str | bool = True
    group_alike: bool = False
    time: str | bool = True
    time_by_line: bool = False
    follow_up: bool = True
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    task: str | None = None
    drop_unlabelled: bool = False
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    positive: str | None = None
    keep: Sequence[str] = ()
    together: Sequence[Sequence[str]] = ()
    min_features: int = 1
    max_features: int | None = None
    costs: CostSource | None = None
    costs_sheet: str | None = None
    default_cost: float | None = None
    max_cost: float | None = None
    choose: str = "one_se"
    model: str | None = None
    curves: bool = True
    threshold: float | None = None
    search: str | None = None
    metric: str | None = None
    yardsticks: bool = True
    folds: int | None = None
    max_evaluations: int | None = None
    max_time: float | None = None
    checkpoint: str | PathLike[str] | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        self._check_values()
        if self.costs is None and (self.max_cost, self.default_cost) != (None, None):
            raise build_error("costs_required")
        if self.model == ADDITIVE and self.search:
            raise build_error("additive_model_with_search")
        if not self.curves:
            self.require_additive_model("curves", False)
        if self.threshold is not None:
            self.require_additive_model("threshold", self.threshold)

    @property
    def is_search(self) -> bool:
        """Whether a wrapper search around another model replaces the additive model."""
        return self.search is not None or self.model not in (None, ADDITIVE)

    def require_additive_model(self, option: str, value: Any) -> None:
        """Reject an option that applies only to the additive model, if another is configured.

        Parameters
        ----------
        option : str
        value : object
            The option and its value, for the error message.

        Raises
        ------
        DiagnosticError
            If `is_search` is true.
        """
        if self.is_search:
            conflict = ("search", self.search) if self.search else ("model", self.model)
            raise build_error("additive_model_required", option=(option, value), conflict=conflict)

    def _check_values(self) -> None:
        """Raise ValueError for a value of the wrong type or outside its range."""
        if not isinstance(self.table, str | PathLike) and not isinstance(self.table, Table):
            raise ValueError(
                "table must be a path or a fsrepro.tables.Table; got "
                f"{type(self.table).__name__}. For a DataFrame, use fsrepro.assess."
            )
        if self.jobs == 0:
            raise build_error("invalid_option_value", option=("jobs", 0), valid="at least 1, or -1")
        if not 0 <= self.seed < 2**32:
            raise build_error(
                "invalid_option_value", option=("seed", self.seed), valid="in [0, 2**32)"
            )
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise ValueError(f"threshold must be in (0, 1); got {self.threshold!r}.")
        for name, choices in (("model", MODELS), ("search", SELECTOR_CLASS_NAMES), ("task", TASKS)):
            if getattr(self, name) is not None:
                check_option(name, getattr(self, name), choices)
        for name, minimum in (("max_features", 1), ("max_evaluations", 1), ("folds", 2)):
            check_number(name, getattr(self, name), minimum, integer=True, optional=True)
        # A string is a sequence too, and would be read as one name for each character.
        for name in ("drop", "categorical", "missing", "keep", "together"):
            if isinstance(value := getattr(self, name), str):
                raise ValueError(f"{name} must be a list, not the string {value!r}.")
        if any(isinstance(names, str) for names in self.together):
            raise ValueError(f"together must be a list of lists; got {self.together!r}.")
