"""Initial subsets of every size, computed without the noisy cross-validation score."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from fsrepro._utils.tasks import Task
from fsrepro._utils.validation import take_columns
from fsrepro.additive.path import ForwardPath
from fsrepro.additive.preparation import prepare_problem
from fsrepro.scoring import restrict
from fsrepro.selectors.job import SearchJob
from fsrepro.splitters.routing import fit_model
from fsrepro.subsets import Budget

# Forward selection uses at most MAX_ROWS rows and MAX_STEPS steps. It stops MAX_INSIGNIFICANT_STEPS
# after the last step that gained more than the best of as many noise columns would. Heuristics.
MAX_ROWS, MAX_STEPS, MAX_INSIGNIFICANT_STEPS = 5_000, 30, 6
# Fraction of the remaining units, at least one, that each elimination round removes. Heuristic.
ELIMINATION_FRACTION = 0.25
# Maximum number of prefix lengths taken from each ranking. Heuristic.
MAX_SIZE_COUNT = 100
# A sparse X with more cells is not densified, and gets no forward ranking. Heuristic (128 MB).
MAX_DENSE_CELLS = 2**24


def find_initial_choices(job: SearchJob, budget: Budget, use_importances: bool) -> np.ndarray:
    """Return allowed choices, ordered by how close their size is to the estimated best size.

    They are the prefixes of up to three rankings: forward selection with nonlinear terms and with
    linear terms, and with ``use_importances``, recursive feature elimination (Guyon et al., 2002).
    """
    space, rankings, estimated_size = job.space, list[np.ndarray](), 1
    if job.task is not Task.OTHER and budget.remaining_seconds:
        rankings, estimated_size = _rank_by_forward_selection(job)
    if use_importances and (ranking := _rank_by_elimination(job, budget)) is not None:
        rankings.insert(1, ranking)
    min_units = max(1, min(space.limits[0], space.n_units) // int(space.sizes.max()))
    counts = np.arange(min_units, space.max_units + 1)
    counts = counts[np.argsort(np.abs(np.log(counts / estimated_size)), kind="stable")][
        :MAX_SIZE_COUNT
    ]
    ranks = np.array([np.argsort(ranking) for ranking in rankings]).reshape(-1, space.n_units)
    choices = (ranks < counts[:, None, None]).reshape(-1, space.n_units)
    return choices[space.is_allowed(choices)]


def _rank_by_forward_selection(job: SearchJob) -> tuple[list[np.ndarray], int]:
    """Return the nonlinear and linear rankings, and the former's count of significant steps."""
    X, space = job.X, job.space
    if sparse.issparse(X):
        if np.prod(X.shape) > MAX_DENSE_CELLS:
            return [], 1
        X = X.toarray()
    params = job.fit_params | job.score_params
    weights = next((v for k, v in params.items() if k.endswith("sample_weight")), None)
    weights = None if weights is None else np.asarray(weights, dtype=np.float64)
    problem = prepare_problem(X, job.y, job.task.has_classes, space, [], weights=weights).problem
    problem = problem.sample_rows(MAX_ROWS, np.random.default_rng(0))
    rankings, counts = [], []
    for curves in (True, False):
        path, variant = ForwardPath(None), replace(problem, curves=curves)
        path.extend_to_size(variant, space.min_size)
        while not path.ended and len(path.sizes) < min(
            path.n_significant_steps + MAX_INSIGNIFICANT_STEPS, MAX_STEPS
        ):
            path.extend_to_size(variant, path.sizes[-1] + 1)
        rankings.append(path.rank_units(variant))
        counts.append(max(1, path.n_significant_steps))
    return rankings, counts[0]


def _rank_by_elimination(job: SearchJob, budget: Budget) -> np.ndarray | None:
    """Rank the units by recursive feature elimination, or return None if no round completes."""
    space, remaining, eliminated = job.space, np.arange(job.space.n_units), list[int]()
    while budget.remaining_seconds and len(remaining) > 1:
        mask = space.kept_mask | np.isin(space.feature_to_unit, remaining)
        if (importances := _compute_importances(job, mask)) is None:
            break
        unit_importances = np.bincount(space.feature_to_unit[mask], importances, space.n_units + 1)[
            remaining
        ]
        remaining = remaining[np.argsort(-unit_importances, kind="stable")]
        if len(remaining) <= space.limits[0]:
            return np.array([*remaining, *eliminated])
        n_remaining = max(
            min(len(remaining) - 1, round(len(remaining) * (1 - ELIMINATION_FRACTION))),
            space.limits[0],
            1,
        )
        remaining, eliminated = remaining[:n_remaining], [*remaining[n_remaining:], *eliminated]
    return np.array([*remaining, *eliminated]) if eliminated else None


def _compute_importances(job: SearchJob, mask: np.ndarray) -> np.ndarray | None:
    """Fit the estimator to the columns in ``mask``, and return their importances or None."""
    table, source_columns = take_columns(job.X, mask), np.arange(mask.sum())
    # An estimator that fails here also fails in the search, which reports the error.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        model, params = restrict(job.estimator, job.X, mask, job.fit_params)
        model = fit_model(model, table, job.y, **params)
        *steps, final = (
            [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
        )
        for step in steps:
            table = step.transform(table)
            if hasattr(step, "source_columns_"):
                source_columns = source_columns[step.source_columns_]
            elif not isinstance(step, OneToOneFeatureMixin | SimpleImputer):
                return None
        return np.bincount(source_columns, _extract_importances(final, table), mask.sum())
    return None


def _extract_importances(model: Any, X: Any) -> np.ndarray:
    """Return ``feature_importances_``, or the squared ``coef_`` times the variances of X."""
    if hasattr(model, "feature_importances_"):
        return np.asarray(model.feature_importances_, dtype=np.float64)
    variances = 1.0 if sparse.issparse(X) else np.asarray(X, dtype=np.float64).var(axis=0)
    return (np.atleast_2d(model.coef_) ** 2).sum(axis=0) * variances
