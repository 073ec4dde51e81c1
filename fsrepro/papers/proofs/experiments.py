"""The papers' searches and branch and bound, on the same folds and the same held-out set."""

import re
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fsrepro.classifiers import CHATClassifier
from fsrepro.papers.aco.protocol import MIN_SUBSET_SIZE
from fsrepro.papers.ga import protocol as ga
from fsrepro.papers.study import experiment
from fsrepro.selectors import (
    AntColonySelector,
    BestSubsetSelector,
    ExhaustiveSelector,
    GeneticSelector,
)

MODELS = {"CHAT": CHATClassifier, "GaussianNB": GaussianNB}
# Held-out fraction of a real data set, and row counts of a generated one. Conventional sizes.
HELD_OUT_FRACTION = 0.3
N_GENERATED_SEARCH_ROWS, N_GENERATED_HELD_OUT_ROWS = 200, 2000
# Relevant feature count and Euclidean distance between the class means of a generated data set.
# The distance is large on purpose: an incumbent with few errors prunes early.
N_RELEVANT, CLASS_SEPARATION = 10, 3.5
# Node limit of branch and bound. A heuristic limit on the run time.
MAX_NODES = 5_000_000
# Each selector's defaults are its paper's settings.
SEARCHES = {
    "GA": lambda estimator, X: GeneticSelector(estimator),
    "ant colony": lambda estimator, X: AntColonySelector(
        estimator, min_features=MIN_SUBSET_SIZE, max_features=X.shape[1] - 2
    ),
    "all features": lambda estimator, X: ExhaustiveSelector(estimator, min_features=X.shape[1]),
}


def split_dataset(dataset: str, seed: int) -> list[np.ndarray]:
    """Return X, X_held_out, y and y_held_out. The name `generated_40` generates 40 features."""
    if match := re.fullmatch(r"generated_(\d+)", dataset):
        if (n_features := int(match[1])) < N_RELEVANT:
            raise ValueError(f"dataset {dataset!r} must have at least {N_RELEVANT} features.")
        rng = np.random.default_rng([seed, n_features])
        y = np.arange(N_GENERATED_SEARCH_ROWS + N_GENERATED_HELD_OUT_ROWS) % 2
        X = rng.standard_normal((len(y), n_features))
        shifts = np.linspace(3, 1, N_RELEVANT)
        relevant = rng.choice(n_features, N_RELEVANT, replace=False)
        X[:, relevant] += np.outer(y, shifts * CLASS_SEPARATION / np.linalg.norm(shifts))
        return [*np.split(X, [N_GENERATED_SEARCH_ROWS]), *np.split(y, [N_GENERATED_SEARCH_ROWS])]
    X, y = ga.load_rows(dataset)
    return train_test_split(X, y, test_size=HELD_OUT_FRACTION, stratify=y, random_state=seed)


def _make_classifier(model: str) -> Any:
    """Build `model` with the GA paper's preprocessing: mean imputation and no scaling."""
    if model not in MODELS:
        raise ValueError(f"model must be {' or '.join(MODELS)}, not {model!r}.")
    return make_pipeline(SimpleImputer(), MODELS[model]())


def _evaluate_search(
    make_selector: Any, dataset: str, seed: int, model: str
) -> tuple[Any, dict[str, Any]]:
    """Fit `make_selector(estimator, X)`, and return it with its search and held-out scores."""
    X, X_held_out, y, y_held_out = split_dataset(dataset, seed)
    estimator, folds = _make_classifier(model), ga.make_folds(y, seed)
    selector = make_selector(estimator, X).set_params(cv=folds, random_state=seed).fit(X, y)
    support = selector.support_
    final_model = clone(estimator).fit(X[:, support], y)
    return selector, {
        "size": int(support.sum()),
        "evaluations": selector.n_evaluations_,
        "search_score": round(selector.search_score_, 9),
        "held_out": round(final_model.score(X_held_out[:, support], y_held_out), 6),
    }


def _is_cheap(run: dict[str, Any]) -> bool:
    return run["dataset"] in ("wdbc", "wpbc") and run["model"] == "CHAT"


@experiment(
    # A proved score and subset are reproducible. The search path and unproved values may not be.
    chaotic={"nodes": None, "evaluations": None, "unproved_score": 0.05, "unproved_bound": None},
    cheap=_is_cheap,
)
def proof_optima(dataset: str, seed: int, *, model: str = "CHAT") -> dict[str, Any]:
    """Run branch and bound. A run that reaches `MAX_NODES` reports no optimum, subset or gap."""
    selector, row = _evaluate_search(
        lambda estimator, X: BestSubsetSelector(estimator, max_nodes=MAX_NODES, screen=None),
        dataset, seed, model,
    )  # fmt: skip
    counts = {"features": selector.n_features_in_, "nodes": selector.n_nodes_}
    if selector.proved_:
        return row | counts | {"proved": True}
    bounds = {"unproved_score": row["search_score"], "unproved_bound": selector.upper_bound_}
    return bounds | counts | {"proved": False, "evaluations": row["evaluations"]}


@experiment(cheap=_is_cheap)
def proof_searches(
    dataset: str, seed: int, *, model: str = "CHAT", method: str = "GA"
) -> dict[str, Any]:
    """Run `SEARCHES[method]` on the folds of `proof_optima`."""
    if method not in SEARCHES:
        raise ValueError(f"method must be one of {', '.join(SEARCHES)}, not {method!r}.")
    return _evaluate_search(SEARCHES[method], dataset, seed, model)[1]
