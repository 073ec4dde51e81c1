"""The selection methods of the high-dimensional study. Each receives only the training set."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LassoCV
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelBinarizer, MinMaxScaler, scale

from fsrepro.classifiers import CHATClassifier, LMNetworkClassifier
from fsrepro.papers.aco.protocol import FINAL_EPOCHS, SEARCH_EPOCHS
from fsrepro.papers.ga.protocol import make_folds
from fsrepro.selectors import AntColonySelector, BestSubsetSelector, GeneticSelector

# (min_size, max_size, n_hidden) of each colony segment, and the step between subset sizes. These
# are heuristic: the ACO paper proposes segments but gives no values.
SEGMENTS = ((4, 12, 3), (13, 24, 5), (25, 40, 7))
SIZE_STEP = 4
# Number of columns that pass the screen. It equals the largest size in `SEGMENTS`.
N_SCREENED_COLUMNS = 40
# Candidate subset sizes of the univariate filter: a heuristic, roughly geometric grid.
FILTER_SIZES = (1, 2, 3, 5, 7, 10, 14, 20, 30, 45, 60)


class Selection(NamedTuple):
    """Selected column indices, the method's unfitted classifier, and its search score if any."""

    columns: np.ndarray
    classifier: Any
    search_score: float | None = None


Method = Callable[[np.ndarray, np.ndarray, int], Selection]


def rank_columns(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the column indices in order of decreasing ANOVA F statistic."""
    return np.argsort(-f_classif(X, y)[0], kind="stable")


def select_with_ga(X: np.ndarray, y: np.ndarray, seed: int) -> Selection:
    """Select with the GA paper's method: its GA wrapping CHAT, with 10-fold cross-validation."""
    selector = GeneticSelector(CHATClassifier(), cv=make_folds(y, seed), random_state=seed).fit(
        X, y
    )
    return Selection(selector.get_support(indices=True), CHATClassifier(), selector.search_score_)


def select_with_colony(X: np.ndarray, y: np.ndarray, seed: int) -> Selection:
    """Select with the ACO paper's method and `SEGMENTS`, validating on 20% of the training set."""
    selector = AntColonySelector(
        LMNetworkClassifier(max_iter=SEARCH_EPOCHS),
        cv=StratifiedShuffleSplit(1, test_size=0.2, random_state=seed),
        segments=[(first, last, {"n_hidden": n_hidden}) for first, last, n_hidden in SEGMENTS],
        size_step=SIZE_STEP,
        random_state=seed,
    ).fit(MinMaxScaler((-1, 1)).fit_transform(X), y)
    columns = selector.get_support(indices=True)
    n_hidden = next(n_hidden for _, max_size, n_hidden in SEGMENTS if len(columns) <= max_size)
    network = LMNetworkClassifier(n_hidden, FINAL_EPOCHS, random_state=seed)
    return Selection(columns, make_pipeline(MinMaxScaler((-1, 1)), network), selector.search_score_)


def select_after_screening(method: Method, X: np.ndarray, y: np.ndarray, seed: int) -> Selection:
    """Run `method` on the `N_SCREENED_COLUMNS` columns with the largest F statistics."""
    candidates = np.sort(rank_columns(X, y)[:N_SCREENED_COLUMNS])
    selection = method(X[:, candidates], y, seed)
    return selection._replace(columns=candidates[selection.columns])


def select_best_subset(X: np.ndarray, y: np.ndarray, seed: int) -> Selection:
    """Select with the default `BestSubsetSelector`, wrapping GaussianNB."""
    selector = BestSubsetSelector(GaussianNB(), random_state=seed).fit(X, y)
    return Selection(selector.get_support(indices=True), GaussianNB(), selector.search_score_)


def select_with_filter(X: np.ndarray, y: np.ndarray, seed: int) -> Selection:
    """Select the top k columns by F statistic. 5-fold CV, re-ranking in each fold, chooses k."""
    scores = np.zeros(len(FILTER_SIZES))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        order = rank_columns(X[train], y[train])
        for index, size in enumerate(FILTER_SIZES):
            X_top = X[:, order[:size]]
            scores[index] += GaussianNB().fit(X_top[train], y[train]).score(X_top[test], y[test])
    size = FILTER_SIZES[scores.round(9).argmax()]
    return Selection(np.sort(rank_columns(X, y)[:size]), GaussianNB())


def select_with_lasso(X: np.ndarray, y: np.ndarray, seed: int) -> Selection:
    """Select the union of the one-vs-rest lasso supports, or the top column if it is empty."""
    splits = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))
    model, X_scaled = LassoCV(eps=0.1, alphas=12, cv=splits, max_iter=10_000, tol=1e-3), scale(X)
    indicators = LabelBinarizer().fit_transform(y).T
    supports = [model.fit(X_scaled, indicator).coef_ != 0 for indicator in indicators]
    columns = np.flatnonzero(np.any(supports, axis=0))
    # The top column by F statistic is the first that would enter the lasso path.
    return Selection(columns if len(columns) else rank_columns(X, y)[:1], GaussianNB())


METHODS: dict[str, Method] = {
    "all features": lambda X, y, seed: Selection(np.arange(X.shape[1]), GaussianNB()),
    "GA": select_with_ga,
    "ant colony": select_with_colony,
    "screen + GA": partial(select_after_screening, select_with_ga),
    "screen + ant colony": partial(select_after_screening, select_with_colony),
    "univariate filter": select_with_filter,
    "L1 selection": select_with_lasso,
    "BestSubsetSelector": select_best_subset,
}
