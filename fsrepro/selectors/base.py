"""The base class of the selectors: shared parameters, fitting, limits and results."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from fsrepro._utils.parameters import check_number, check_option
from fsrepro._utils.progress import report_progress
from fsrepro._utils.validation import find_unsupported_columns
from fsrepro.metrics import find_metric
from fsrepro.parallel import limit_native_threads
from fsrepro.scoring import SubsetScorer
from fsrepro.selectors.final_choice import apply_one_se_rule, refit_front
from fsrepro.selectors.job import SearchJob, prepare_job
from fsrepro.selectors.plan import ENUMERATION_REFITS, MAX_BLOCK_ENUMERATION
from fsrepro.subsets import Budget, ParetoFront, Scorer, SearchSpace, SearchStopped, SubsetEvaluator
from fsrepro.subsets.selector_mixin import ColumnSelectorMixin

# Fraction of max_time for the search when the Pareto front must be refitted afterwards. Heuristic.
SEARCH_TIME_FRACTION = 0.7

# Inserted into each subclass's docstring. Not indented, since Python dedents __doc__.
SHARED_PARAMETERS_DOC = """
Other Parameters
----------------
estimator : scikit-learn estimator or Pipeline
    Cloned for every fit. Any ``random_state`` left at None is seeded from the selector's.
cv : int, splitter, iterable of (train, test) or None, default=None
    The folds, generated once. None gives 10 folds, or as many as the rarest class has rows.
    With ``groups``, an integer gives folds that keep each group together.
scoring : str, callable or None, default=None
    A scikit-learn scorer. None uses the estimator's ``score``.
min_features, max_features : int, default=1 and None
    Inclusive bounds on the subset size.
keep : column or list of columns, default=None
    Columns that every subset contains, by label or index.
feature_groups : list of lists of columns, default=None
    The columns of a group are selected together.
costs : sequence, dict or Series, default=None
    The cost of each column. None gives each a cost of 1.
max_cost : float, default=None
    Upper bound on a subset's total cost.
choose : {"best", "one_se"}, default="best"
    "one_se" applies the one-standard-error rule: it selects the cheapest subset on the Pareto
    front within one standard error of the best score.
max_evaluations : int, default=None
    Maximum number of distinct subsets to score.
max_time : float, default=None
    Time limit in seconds. It makes the result machine-dependent.
checkpoint : path, default=None
    File to which progress is saved, and from which a search resumes.
n_jobs : int, default=None
    Number of parallel workers.
random_state : int, Generator, RandomState or None, default=None
    Seeds the search, and any splitter or estimator without a seed.
verbose : bool, default=False
    Whether to show a progress bar.
"""
ATTRIBUTES_HEADING = "\nAttributes\n----------\n"
SHARED_ATTRIBUTES_DOC = """\
support_ : ndarray of bool
    The selected columns. Ties are broken by cost, then size, then lower column indices.
search_score_ : float
    The subset's score on the folds used to select it. It overestimates the score on new data
    (selection bias); use ``fsrepro.assess`` for that.
n_evaluations_ : int
    Number of distinct subsets scored.
history_ : DataFrame
    The subsets in evaluation order.
front_ : DataFrame
    The Pareto front: for each size, the subsets that score higher than every cheaper one.
stop_reason_ : str
    "finished", "interrupted", or the name of the limit that was reached.
route_ : str
    The scoring method, and why it was selected.
steps_ : list of str
    One sentence for each step of the selection.
"""


class SearchCutShort(UserWarning):
    """Warns that KeyboardInterrupt stopped a search. The selector keeps its best subset so far."""


@dataclass(repr=False, eq=False)
class SubsetSelector(ColumnSelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Base class of the selectors.

    A subclass declares its parameters as dataclass fields, and implements
    ``_search(evaluator, scorer, job)``, which returns the stop reason. The shared parameters and
    attributes are documented in ``BestSubsetSelector``.
    """

    estimator: Any
    _: KW_ONLY
    cv: Any = None
    scoring: Any = None
    min_features: int = 1
    max_features: int | None = None
    keep: Any = None
    feature_groups: Any = None
    costs: Any = None
    max_cost: float | None = None
    choose: str = "best"
    max_evaluations: int | None = None
    max_time: float | None = None
    checkpoint: str | PathLike[str] | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True, "score_params": UNUSED}

    _shared_docs = {
        ATTRIBUTES_HEADING: SHARED_PARAMETERS_DOC + ATTRIBUTES_HEADING + SHARED_ATTRIBUTES_DOC
    }
    _method_label = "A search"
    """The subject of the sentence that describes the search."""

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, score_params: Any = None, **params: Any
    ) -> Self:
        """Search for the best subset.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        groups : array-like of shape (n_rows,), default=None
            Rows with the same value stay on one side of every split.
        score_params : dict, default=None
            Passed to the metric, as in ``{"sample_weight": weights}``.
        **params
            Passed to the estimator's ``fit``, or routed if metadata routing is enabled.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If a parameter is invalid, the constraints conflict, or no subset has a finite score.
        CheckpointError
            If ``checkpoint`` is unusable or belongs to another search.
        """
        previous_state = vars(self).copy()
        try:
            with limit_native_threads():
                self._fit_selector(X, y, groups, score_params, params)
        except BaseException:
            # Roll back, so that attributes of two different fits are never mixed.
            self.__dict__ = previous_state
            raise
        return self

    def _fit_selector(
        self, X: Any, y: Any, groups: Any, score_params: Any, params: dict[str, Any]
    ) -> None:
        """Validate the input, run the search, and set the fitted attributes."""
        start_time, max_seconds = monotonic(), np.inf if self.max_time is None else self.max_time
        self._check_settings()
        job = prepare_job(self, X, y, groups, score_params, **params)
        self._learn_columns(job.X)
        self._has_non_finite_input = bool(find_unsupported_columns(job.X)["NaN or infinity"])
        self.steps_: list[str] = []
        n_columns, labels = job.X.shape[1], job.columns.labels
        space, searched_columns = self._prepare_space(job)
        job = job.restrict_to_columns(space, searched_columns)
        scorer = self._build_scorer(
            job.estimator,
            job.X,
            y,
            cv=job.folds,
            scoring=self.scoring,
            n_jobs=self.n_jobs,
            fit_params=job.fit_params,
            score_params=job.score_params,
        )
        if job.checkpoint is not None:
            job.checkpoint.verify_scores(scorer)
        deadline = start_time + max_seconds * (1 if scorer.exact else SEARCH_TIME_FRACTION)
        budget = Budget(self.max_evaluations, deadline, effective_n_jobs(self.n_jobs))
        evaluator = SubsetEvaluator(scorer, space, budget, job.checkpoint)
        self.stop_reason_ = self._run_search(evaluator, scorer, job)

        self.n_evaluations_, self._history = evaluator.n_evaluations, evaluator.record.history
        self.route_ = f"{scorer.route}: {scorer.reason}"
        self._labels = [labels[i] for i in searched_columns]
        self._prices, self._price_scale = space.feature_prices, space.price_scale
        self._describe_search(evaluator, scorer)
        front = self._compute_final_front(evaluator, scorer, start_time + max_seconds)
        self.front_ = self._build_table(
            (list(entry.features) for entry in front), [entry.score for entry in front]
        )
        self.support_ = np.zeros(n_columns, bool)
        self.support_[
            searched_columns[
                self._choose_subset(self._filter_front(front, evaluator, scorer), scorer)
            ]
        ] = True

    @property
    def history_(self) -> pd.DataFrame:
        """The scored subsets in evaluation order. Built on access, since it can be large."""
        check_is_fitted(self)
        numbers, scores, packed = self._history.to_arrays()
        subsets = (self._history.unpack_masks(row).nonzero()[0] for row in packed)
        table = self._build_table(subsets, scores)
        table.insert(0, "evaluation", numbers)
        table.insert(2, "best_score", np.fmax.accumulate(scores))
        return table[["evaluation", "score", "best_score", "size", "cost", "features"]]

    def get_metadata_routing(self) -> MetadataRouter:
        """Consume ``groups``, and route other metadata to the estimator, scorer and splitter.

        Returns
        -------
        MetadataRouter
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(estimator=self.estimator, method_mapping=_map_fit_to("fit"))
        scorer = check_scoring(self.estimator, find_metric(self.estimator, self.scoring).scorer)
        router.add(scorer=scorer, method_mapping=_map_fit_to("score"))
        if hasattr(self.cv, "split"):
            router.add(splitter=self.cv, method_mapping=_map_fit_to("split"))
        return router

    def _check_settings(self) -> None:
        """Validate the parameters that do not depend on the data."""
        check_option("choose", self.choose, ("best", "one_se"))
        check_number("max_evaluations", self.max_evaluations, 1, integer=True, optional=True)
        check_number("max_time", self.max_time, 0, optional=True)

    def _prepare_space(self, job: SearchJob) -> tuple[SearchSpace, np.ndarray]:
        """Do any data-dependent setup, and return the space to search and its column indices."""
        return job.space, np.arange(job.space.n_features)

    def _build_scorer(self, estimator: Any, *data: Any, **options: Any) -> Any:
        """Build the scorer of ``estimator``."""
        return SubsetScorer(estimator, *data, **options)

    @abstractmethod
    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        """Run the search algorithm, and return the stop reason."""

    def _run_search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        """Call ``_search`` with progress reporting, and convert limits to stop reasons."""
        name, start_time = type(self).__name__, monotonic()
        bar = tqdm(desc=name, total=self.max_evaluations, unit=" subsets", disable=not self.verbose)
        n_subsets = evaluator.space.count_subsets(limit=MAX_BLOCK_ENUMERATION)
        max_evaluations = min(evaluator.budget.max_evaluations, n_subsets, MAX_BLOCK_ENUMERATION)

        def update_progress() -> None:
            """Report the fraction of the time or evaluation limit used, whichever is larger."""
            time_fraction = (monotonic() - start_time) / (self.max_time or np.inf)
            report_progress(max(time_fraction, evaluator.n_evaluations / max_evaluations))
            if self.verbose:
                _update_progress_bar(bar, evaluator)

        evaluator.on_progress = update_progress
        try:
            return self._search(evaluator, scorer, job)
        except SearchStopped as stop:
            return str(stop)
        except KeyboardInterrupt:
            if evaluator.front.best is None:
                raise
            message = f"Ctrl-C cut short the search after {evaluator.n_evaluations:,} subsets."
            warnings.warn(f"{message} The best subset is kept.", SearchCutShort, stacklevel=4)
            return "interrupted"
        finally:
            evaluator.save_checkpoint()
            update_progress()
            bar.close()

    def _describe_search(self, evaluator: SubsetEvaluator, scorer: Scorer) -> None:
        """Append the method, evaluation count and failure count to ``steps_``."""
        metric = find_metric(self.estimator, self.scoring)
        stop_clauses = {
            "max_time": " before the time ran out",
            "interrupted": " before it was interrupted",
        }
        self.steps_.append(
            f"{self._method_label} scored {evaluator.n_evaluations:,} subsets by {metric.label} "
            f"over {len(scorer.folds)} folds{stop_clauses.get(self.stop_reason_, '')}."
        )
        if n_failures := evaluator.record.n_failures:
            self.steps_.append(f"The model could not be scored on {n_failures:,} of them.")

    def _compute_final_front(
        self, evaluator: SubsetEvaluator, scorer: Scorer, deadline: float
    ) -> ParetoFront:
        """Return the Pareto front, rescored by refitting if ``scorer`` is not exact."""
        if scorer.exact or evaluator.front.best is None:
            return evaluator.front
        is_small = evaluator.space.count_subsets(limit=ENUMERATION_REFITS) <= ENUMERATION_REFITS
        front, is_complete = refit_front(
            evaluator.record, scorer, evaluator.space, deadline, is_small
        )
        self._update_after_refit(front, is_complete)
        self.steps_.append(
            "Those were the scores of the fully converged model, so the best subsets were "
            "scored again with the estimator itself."
        )
        return front

    def _update_after_refit(self, front: ParetoFront, is_complete: bool) -> None:
        """Update the attributes that were derived from the converged model's scores."""

    def _filter_front(
        self, front: ParetoFront, evaluator: SubsetEvaluator, scorer: Scorer
    ) -> ParetoFront:
        """Return the subsets that are eligible for the final choice."""
        return front

    def _choose_subset(self, front: ParetoFront, scorer: Scorer) -> list[int]:
        """Apply ``choose`` to ``front``, set ``search_score_``, and return the column indices."""
        if (chosen := front.best) is None:
            raise scorer.first_error or ValueError(
                "Every subset scored NaN or -inf. Check scoring, and that each test fold of cv "
                "has the rows and classes that the metric requires."
            )
        if self.choose == "one_se":
            chosen = apply_one_se_rule(front, chosen, scorer)
            criterion = "smallest" if self.costs is None else "cheapest"
            self.steps_.append(
                f"The {criterion} subset within one standard error of the best score was chosen."
            )
        else:
            self.steps_.append("The subset with the best score was chosen.")
        self.search_score_ = chosen.score
        return list(chosen.features)

    def _build_table(self, subsets: Iterable[Any], scores: Any) -> pd.DataFrame:
        """Return the size, cost, score and column labels of each of ``subsets``."""
        rows = [
            (
                len(subset),
                self._prices[subset].sum() / self._price_scale,
                score,
                tuple([self._labels[index] for index in subset]),
            )
            for subset, score in zip(subsets, scores, strict=True)
        ]
        return pd.DataFrame(rows, columns=["size", "cost", "score", "features"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A pipeline's tags do not reflect that an imputer inside it accepts NaN.
        parts = [self.estimator, *self.estimator.get_params().values()]
        parts = [part for part in parts if isinstance(part, BaseEstimator)]
        allow_nan_tags = [get_tags(part).input_tags.allow_nan for part in parts]
        # Third-party estimators may accept NaN without declaring it.
        is_third_party = not isinstance(self.estimator, BaseEstimator)
        tags.input_tags.allow_nan = (
            any(allow_nan_tags) or is_third_party or getattr(self, "_has_non_finite_input", False)
        )
        tags.input_tags.sparse = is_third_party or get_tags(self.estimator).input_tags.sparse
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _map_fit_to(callee: str) -> MethodMapping:
    """Return the metadata mapping from ``fit`` to the method ``callee``."""
    return MethodMapping().add(caller="fit", callee=callee)


def _update_progress_bar(bar: Any, evaluator: SubsetEvaluator) -> None:
    """Show the evaluation count and the best score on ``bar``."""
    if evaluator.front.best is not None:
        bar.set_postfix_str(f"search score {evaluator.front.best.score:.4g}", refresh=False)
    bar.update(evaluator.n_evaluations - bar.n)
