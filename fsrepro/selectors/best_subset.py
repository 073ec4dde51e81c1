"""The default selector: an exact search where feasible, and a guided search otherwise."""

from dataclasses import dataclass

import numpy as np

from fsrepro._utils.parameters import check_number
from fsrepro._utils.tasks import Task
from fsrepro.search.branch_and_bound import BranchAndBound
from fsrepro.search.exhaustive import enumerate_subsets
from fsrepro.search.guided import MIN_BATCH_SIZE, run_guided_search
from fsrepro.search.preliminary_search import run_preliminary_search
from fsrepro.selectors.base import SubsetSelector
from fsrepro.selectors.final_choice import filter_by_noise_margin
from fsrepro.selectors.initial_subsets import find_initial_choices
from fsrepro.selectors.job import SearchJob
from fsrepro.selectors.plan import plan_search
from fsrepro.selectors.screening import screen_units
from fsrepro.subsets import Margins, ParetoFront, Scorer, SearchSpace, SubsetEvaluator

# screen="auto" applies when both the unit count and the subset count exceed these. Heuristics.
WIDE_UNITS, WIDE_SUBSETS = 100, 2**21
# Rounds of the guided search before branch and bound. There are few, because scoring an additive
# model is cheaper than fitting the surrogate. Heuristic.
ROUNDS_BEFORE_PROOF = 16


@dataclass(repr=False, eq=False, kw_only=True)
class BestSubsetSelector(SubsetSelector):
    """Find the best subset, and prove its optimality where that is feasible.

    It enumerates when that is cheap. Otherwise it runs a search guided by a surrogate model,
    followed by branch and bound for CHAT, NearestCentroid and GaussianNB under accuracy or balanced
    accuracy. Without ``max_evaluations`` the guided search scores 1,000 subsets when refitting,
    5,000 for nearest neighbours and 20,000 on the other fast paths, or fewer if a fast path often
    falls back to refitting.

    Parameters
    ----------
    prove : bool, default=True
        Whether to use branch and bound where it applies.
    max_nodes : int, default=None
        Stop branch and bound after about this many nodes. None allows a few seconds of work, or
        all of ``max_time`` if that is set.
    screen : "auto", int or None, default="auto"
        Number of columns or groups to search, ranked by F-tests on the rows passed to ``fit``.
        "auto" applies above 100 of them and 2^21 subsets, and keeps 5 to 60 at a false discovery
        rate of 10%. Screening misses pure interactions, and rules out a proof of optimality.
    starts : bool, default=True
        Start from the subsets given by forward selection on an additive model and by the
        estimator's feature importances. Unless branch and bound or an enumeration finishes, another
        subset is selected only if its gain exceeds the fold noise. False selects the highest score.

    Attributes
    ----------
    proved_ : bool
        Whether it is proved that no allowed subset scores higher *on these folds*.
    upper_bound_ : float
        Upper bound on the score of every allowed subset, or inf if none is known.
    n_nodes_ : int
        Number of branch-and-bound nodes visited.
    screened_ : ndarray of bool
        The columns that were searched.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> selector = BestSubsetSelector(GaussianNB()).fit(*load_breast_cancer(return_X_y=True))
    >>> selector.proved_, round(selector.search_score_, 3)
    (True, 0.979)
    """

    prove: bool = True
    max_nodes: int | None = None
    screen: str | int | None = "auto"
    starts: bool = True

    def _check_settings(self) -> None:
        """Validate ``max_nodes`` and ``screen``."""
        super()._check_settings()
        check_number("max_nodes", self.max_nodes, 1, integer=True, optional=True)
        if self.screen != "auto":
            check_number("screen", self.screen, 1, integer=True, optional=True)

    def _prepare_space(self, job: SearchJob) -> tuple[SearchSpace, np.ndarray]:
        """Screen the units if ``screen`` applies, and set ``screened_``."""
        space, searched_columns = super()._prepare_space(job)
        n_units = None if isinstance(self.screen, str) else self.screen
        if n_units and job.task is Task.OTHER:
            raise ValueError(f"screen={n_units} requires y to have one class or number per row.")
        is_wide = (
            self.screen == "auto" and space.n_units > WIDE_UNITS and job.task is not Task.OTHER
        )
        if n_units or (is_wide and space.count_subsets(limit=WIDE_SUBSETS) > WIDE_SUBSETS):
            units = screen_units(job.X, job.y, job.task.has_classes, space, n_units)
            space, searched_columns = space.restrict_to_units(units)
            self.steps_.append(
                f"F-tests of each column against the target, straight and curved, narrowed the "
                f"{job.space.n_features:,} columns to {len(searched_columns):,}."
            )
        self.screened_ = np.isin(np.arange(job.space.n_features), searched_columns)
        return space, searched_columns

    def _search(self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob) -> str:
        """Run the method that ``plan_search`` selects, and set ``proved_`` and ``upper_bound_``."""
        self.proved_, self.upper_bound_, self.n_nodes_ = False, np.inf, 0
        plan = plan_search(
            scorer,
            evaluator.space,
            max_evaluations=self.max_evaluations,
            has_deadline=self.max_time is not None,
            prove=self.prove,
        )
        margins = scorer.margins if self.prove else None
        self._initial_choices: np.ndarray | None = None
        if plan.method == "enumeration":
            self._method_label = "An enumeration"
            with run_preliminary_search(
                evaluator,
                job.rng,
                get_initial_choices=lambda: self._find_initial_choices(evaluator, scorer, job),
            ):
                enumerate_subsets(evaluator, margins, self.n_jobs)
        elif plan.method == "proof" and margins is not None:
            self._method_label = "A guided search, followed by branch and bound,"
            self._run_branch_and_bound(evaluator, scorer, margins, job, plan.n_guided)
        else:
            self._method_label = "A search guided by a Gaussian process"
            evaluator.load_resume_state(None)
            choices = self._find_initial_choices(evaluator, scorer, job)
            return run_guided_search(evaluator, job.rng, plan.n_guided, initial_choices=choices)
        self._initial_choices = None  # The search was exact, so no noise margin applies.
        if evaluator.front.best is not None and self._covers_all_subsets(evaluator):
            self.proved_, self.upper_bound_ = True, evaluator.front.best.score
        return "finished"

    def _find_initial_choices(
        self, evaluator: SubsetEvaluator, scorer: Scorer, job: SearchJob
    ) -> np.ndarray | None:
        """Compute, store and return the initial choices, or None if ``starts`` is False."""
        if self.starts:
            # On a fast path, one estimator fit costs more than scoring hundreds of subsets.
            self._initial_choices = find_initial_choices(
                job, evaluator.budget, use_importances=scorer.cost.speedup == 1
            )
        return self._initial_choices

    def _run_branch_and_bound(
        self,
        evaluator: SubsetEvaluator,
        scorer: Scorer,
        margins: Margins,
        job: SearchJob,
        n_guided: int,
    ) -> None:
        """Find an incumbent in ``n_guided`` evaluations, and then run branch and bound."""
        branch_and_bound = BranchAndBound(evaluator, margins)
        initial_choices = self._find_initial_choices(evaluator, scorer, job)
        try:
            if not evaluator.record.resume_state:
                # With large batches, a limit could stop the search in its mostly random first one.
                is_limited = (
                    n_guided >= 0.9 * evaluator.budget.max_evaluations or self.max_time is not None
                )
                batch_size = MIN_BATCH_SIZE if is_limited else n_guided // ROUNDS_BEFORE_PROOF
                run_guided_search(evaluator, job.rng, n_guided, batch_size, initial_choices)
            branch_and_bound.run_search(
                self.max_nodes or (None if self.max_time is None else np.inf), self.n_jobs
            )
        finally:
            self.n_nodes_ = branch_and_bound.n_nodes
            if self._covers_all_subsets(evaluator):
                self.upper_bound_ = branch_and_bound.upper_bound

    def _filter_front(
        self, front: ParetoFront, evaluator: SubsetEvaluator, scorer: Scorer
    ) -> ParetoFront:
        """Keep the initial subsets, and those that exceed them by the noise margin."""
        choices, self._initial_choices = self._initial_choices, None
        if choices is None:
            return front
        initial_front = evaluator.build_front(choices)
        if not scorer.exact and initial_front.best is not None:
            masks = initial_front.to_masks(list(initial_front))
            initial_front = ParetoFront(evaluator.space.feature_prices)
            initial_front.add_subsets(masks, scorer.refitted(masks).mean(axis=1))
        if initial_front.best is None:
            return front
        self.steps_.append(
            "It started from the subsets that forward selection on an additive model suggested"
            f"{', and any importances of the model itself' * (scorer.cost.speedup == 1)}. Another "
            "could be chosen only if it beat those by more than the noise of the folds."
        )
        return filter_by_noise_margin(
            front, initial_front, evaluator.n_evaluations, scorer, evaluator.space
        )

    def _covers_all_subsets(self, evaluator: SubsetEvaluator) -> bool:
        """Return whether no column was screened out and no subset scored NaN."""
        return bool(self.screened_.all()) and not evaluator.record.n_failures

    def _update_after_refit(self, front: ParetoFront, is_complete: bool) -> None:
        """Keep ``proved_`` only if every subset close to the best was refitted."""
        self.proved_ = self.proved_ and is_complete
        self.upper_bound_ = front.best.score if self.proved_ and front.best else np.inf
