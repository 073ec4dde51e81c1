"""The GA paper's protocol, with our interpretation wherever the paper is unspecific."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsrepro.classifiers import CHATClassifier
from fsrepro.datasets import load
from fsrepro.scoring import SubsetScorer
from fsrepro.selectors import ExhaustiveSelector, GeneticSelector

# Population size for each data set, from Table 1.
POPULATION = {"breast": 10, "heart": 100, "credit": 100, "hepatitis": 100}
DATASETS = tuple(POPULATION)
# Population size for any other data set: that of the paper's three larger data sets.
DEFAULT_POPULATION = 100
# Offspring per generation, as a fraction of the population size P. Table 1 gives 0.4, but every row
# of Tables 3 to 6 counts 0.9 P new subsets per generation.
OFFSPRING_FRACTION = 0.9
# Largest feature count for exhaustive search. A heuristic limit on run time: each seed needs its
# own search, and each further feature doubles its time.
MAX_ENUMERATED_FEATURES = 22
# From the paper: the mutation probability, the generation limit, the number of generations without
# improvement that stops a run, and the number of cross-validation folds.
MUTATION_RATE = 0.15
MAX_GENERATIONS = 50
MAX_STALL_GENERATIONS = 25
N_FOLDS = 10
CROSSOVERS = ("one_point", "two_point", "uniform")
SELECTIONS = ("roulette", "tournament")
IMPUTATIONS = ("mean", "median", "overall_mean", "class_mean")
TIES = ("first", "last")
# Table 2: each experiment's number, crossover and selection.
OPERATORS = dict(enumerate(((c, s) for c in CROSSOVERS for s in SELECTIONS), start=1))


class Task(NamedTuple):
    """The estimator, data and cross-validation folds that all searches of one run share."""

    estimator: Any
    X: np.ndarray
    y: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]

    def build_scorer(self) -> SubsetScorer:
        """Build the fitness function: cross-validated accuracy for each feature mask."""
        return SubsetScorer(self.estimator, self.X, self.y, cv=self.folds)


class ReferenceScores(NamedTuple):
    """The exhaustive optimum and the all-feature score on one run's folds."""

    optimum: float
    optimal_subset: tuple[int, ...]
    all_features: float


def get_population_size(dataset: str) -> int:
    """Return Table 1's population size for `dataset`, or `DEFAULT_POPULATION`."""
    return POPULATION.get(dataset, DEFAULT_POPULATION)


def load_rows(dataset: str) -> tuple[np.ndarray, np.ndarray]:
    """Return `X` and `y` of `dataset`. Rows with missing values are dropped only for "breast"."""
    data = load(dataset)
    X, y = data.X.to_numpy(), data.y.to_numpy(dtype=str)
    if dataset == "breast":
        is_complete = ~np.isnan(X).any(axis=1)
        return X[is_complete], y[is_complete]
    return X, y


def build_classifier(X: np.ndarray, imputation: str = "mean", standardise: bool = False) -> Any:
    """Build CHAT, after an imputer if `X` has missing values and a scaler if `standardise`.

    The steps form a pipeline, so each is fitted on the training folds only.
    """
    steps = [SimpleImputer(strategy=imputation)] if np.isnan(X).any() else []
    if standardise:
        steps.append(StandardScaler())
    return make_pipeline(*steps, CHATClassifier()) if steps else CHATClassifier()


def make_folds(y: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return `N_FOLDS` stratified folds of `y`, shuffled with `seed`."""
    return list(StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed).split(y, y))


@lru_cache(maxsize=4)
def build_task(
    dataset: str,
    seed: int,
    imputation: str = "mean",
    standardise: bool = False,
    ties: str = "first",
) -> Task:
    """Build the estimator, data and folds of one run.

    `imputation="overall_mean"` imputes once from all rows, before the folds are drawn. "class_mean"
    imputes from each row's own class, which leaks the label. `ties` names the class that CHAT
    predicts when its class scores are equal.
    """
    if imputation not in IMPUTATIONS:
        raise ValueError(f"imputation must be one of {IMPUTATIONS}; got {imputation!r}.")
    if ties not in TIES:
        raise ValueError(f"ties must be one of {TIES}; got {ties!r}.")
    X, y = load_rows(dataset)
    if imputation == "overall_mean":
        X = SimpleImputer().fit_transform(X)
    elif imputation == "class_mean":
        X = np.where(np.isnan(X), pd.DataFrame(X).groupby(y).transform("mean"), X)
    folds = make_folds(y, seed)
    if ties == "last":
        y = -np.unique(y, return_inverse=True)[1]
    return Task(build_classifier(X, imputation, standardise), X, y, folds)


@cache
def compute_reference_scores(
    dataset: str, seed: int, imputation: str, standardise: bool, ties: str = "first", /
) -> ReferenceScores:
    """Compute the exhaustive optimum and the all-feature score, cached for all operator pairs.

    The optimum is NaN if the data set has more than `MAX_ENUMERATED_FEATURES` features.
    """
    task = build_task(dataset, seed, imputation, standardise, ties)
    (all_features,) = task.build_scorer()(np.ones(task.X.shape[1], bool))
    if task.X.shape[1] > MAX_ENUMERATED_FEATURES:
        return ReferenceScores(np.nan, (), float(all_features))
    best = ExhaustiveSelector(task.estimator, cv=task.folds).fit(task.X, task.y)
    subset = tuple(best.get_support(indices=True).tolist())
    return ReferenceScores(float(best.search_score_), subset, float(all_features))


def build_selector(
    dataset: str,
    estimator: Any,
    *,
    population_size: int | None = None,
    n_offspring: int | None = None,
    offspring_share: float = OFFSPRING_FRACTION,
    **options: Any,
) -> GeneticSelector:
    """Build the GA with the paper's settings for `dataset`, extended or overridden by `options`."""
    if not 0 < offspring_share <= 1:
        raise ValueError(f"offspring_share must be in (0, 1]; got {offspring_share}.")
    population_size = population_size or get_population_size(dataset)
    settings: dict[str, Any] = {
        "population_size": population_size,
        "n_offspring": n_offspring or max(1, round(offspring_share * population_size)),
        "mutation_rate": MUTATION_RATE,
        "n_generations": MAX_GENERATIONS,
        "patience": MAX_STALL_GENERATIONS,
    }
    return GeneticSelector(estimator, **settings | options)
