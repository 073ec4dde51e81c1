"""Each peer's search, called through its public API, with GaussianNB on shared folds.

Settings are the peer's defaults, with three exceptions. The folds are shared. Sequential searches
visit every subset size. The size penalties of evo-gafs and ikn-library are disabled (alpha=1),
because the optimality gap depends on the score only. Sequential searches ignore `generation_count`.
The peers are imported lazily, so that one missing peer does not affect the others.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
lazy from evo_gafs import GAConfig, GAFeatureSelector
lazy from ikn_library.algorithms import BinaryAntColonyOptimization
lazy from ikn_library.problems import FeatureSelectionProblem
lazy from ikn_library.task import Task
lazy from mlxtend.feature_selection import SequentialFeatureSelector as MlxtendSelector
lazy from sklearn.feature_selection import SequentialFeatureSelector
lazy from sklearn_genetic import GAFeatureSelectionCV

# Cross-validation folds of every search. The conventional number.
N_FOLDS = 10


def make_splitter(seed: int) -> StratifiedKFold:
    """Return the splitter that evo-gafs builds internally, since it accepts no other."""
    return StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed)


def run_forward_selection(
    X: np.ndarray, y: np.ndarray, seed: int, generation_count: int
) -> np.ndarray:
    size = X.shape[1] - 1
    search = SequentialFeatureSelector(
        GaussianNB(), n_features_to_select=size, cv=make_splitter(seed)
    )
    return search.fit(X, y).support_


def run_floating_selection(
    X: np.ndarray, y: np.ndarray, seed: int, generation_count: int
) -> np.ndarray:
    search = MlxtendSelector(GaussianNB(), "best", floating=True, cv=make_splitter(seed))
    return np.isin(np.arange(X.shape[1]), search.fit(X, y).k_feature_idx_)


def run_genetic_opt(X: np.ndarray, y: np.ndarray, seed: int, generation_count: int) -> np.ndarray:
    search = GAFeatureSelectionCV(
        GaussianNB(),
        cv=make_splitter(seed),
        generations=generation_count,
        random_state=seed,
        verbose=False,
    )
    return search.fit(X, y).support_


def run_evo_gafs(X: np.ndarray, y: np.ndarray, seed: int, generation_count: int) -> np.ndarray:
    config = GAConfig(
        n_generations=generation_count, alpha=1.0, cv_folds=N_FOLDS, random_seed=seed, verbose=False
    )
    return GAFeatureSelector(GaussianNB(), config, scoring="accuracy").fit(X, y).support_


def run_ant_colony(X: np.ndarray, y: np.ndarray, seed: int, generation_count: int) -> np.ndarray:
    problem = FeatureSelectionProblem(X, y, GaussianNB(), cv=make_splitter(seed), alpha=1.0)
    best, _ = BinaryAntColonyOptimization(seed=seed).run(Task(problem, max_iters=generation_count))
    return problem.feature_mask(best)


class Peer(NamedTuple):
    search: Callable[[np.ndarray, np.ndarray, int, int], np.ndarray]
    patch_target: str  # Dotted path of the function that scores a subset.
    timing_generations: int = 0  # Generations for about 1,000 subsets.
    max_generations: int = 0  # Generations allowed for the largest budget.

    @property
    def module(self) -> str:
        return self.patch_target.rpartition(".")[0]


PEERS = {
    "scikit-learn": Peer(
        run_forward_selection, "sklearn.feature_selection._sequential.cross_val_score"
    ),
    "mlxtend": Peer(run_floating_selection, "mlxtend.feature_selection.utilities.cross_val_score"),
    "sklearn-genetic-opt": Peer(
        run_genetic_opt, "sklearn_genetic.genetic_search.cross_validate", 10, 1_000
    ),
    "evo-gafs": Peer(run_evo_gafs, "evo_gafs.core.evaluator.cross_val_score", 250, 1_000),
    "ikn-library": Peer(run_ant_colony, "sklearn.model_selection.cross_val_score", 36, 1_000),
}
