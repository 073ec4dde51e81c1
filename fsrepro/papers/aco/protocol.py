"""The ACO paper's protocol: sampling, train/test splits, networks and search.

As in the paper, one test set both guides the search and gives the reported accuracy. That accuracy
therefore has selection bias, and does not estimate the accuracy on new data.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.impute import SimpleImputer
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import resample

from fsrepro.classifiers.network import LMNetworkClassifier
from fsrepro.datasets import Dataset, load
from fsrepro.papers.aco.colony import PaperColony

# Training epochs of the networks that score subsets and of the final network, from the paper.
SEARCH_EPOCHS, FINAL_EPOCHS = 25, 700
# The smallest subset size searched, which is the smallest that the paper reports.
MIN_SUBSET_SIZE = 4
# The largest size searched is n_features - 2, so a data set needs at least this many features.
MIN_FEATURE_COUNT = MIN_SUBSET_SIZE + 2
# The colony's hyperparameters, as the paper recommends them.
PAPER_SETTINGS: dict[str, Any] = {
    "ants": 5,
    "generations": 5,
    "q0": 0.8,
    "kappa": 0.9,
    "alpha": 0.9,
}
# Fraction of an "enriched" sample drawn from the minority classes. The paper gives none, so this is
# a heuristic: at natural prevalence, 56 test rows contain only one to three positives.
MINORITY_FRACTION = 0.25
SAMPLINGS = ("enriched", "natural", "all")


@dataclass(frozen=True)
class Design:
    """A row of the paper's Table 2: split sizes, hidden unit counts and output activation."""

    train_rows: int
    test_rows: int
    search_hidden: int
    final_hidden: int
    output: Literal["linear", "logistic"]


DESIGNS = {
    "thyroid_sick": Design(150, 56, 7, 9, "logistic"),
    "thyroid_discordant": Design(150, 56, 7, 9, "logistic"),
    "thyroid_ann": Design(300, 100, 8, 8, "linear"),
    "dermatology": Design(266, 100, 10, 12, "linear"),
    "wdbc": Design(469, 100, 10, 12, "linear"),
    "wpbc": Design(148, 50, 12, 14, "linear"),
}
DATASETS = tuple(DESIGNS)


@dataclass(frozen=True, eq=False)
class Sample:
    """All preprocessed rows of a data set, with one run's training and test row indices."""

    X: np.ndarray
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray
    design: Design


def get_design(data: Dataset) -> Design:
    """Return the data set's row of Table 2.

    A data set that is not in the paper gets the 80:20 split of the paper's text and the most
    frequent network architecture of Table 2.
    """
    n_test_rows = round(len(data.y) / 5)
    return DESIGNS.get(data.name, Design(len(data.y) - n_test_rows, n_test_rows, 10, 12, "linear"))


def sample_row_indices(
    y: np.ndarray, design: Design, seed: int, sampling: str = "enriched"
) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and test row indices, stratified by class.

    `sampling` applies where the paper used an unspecified part of a data set. "enriched" draws
    `MINORITY_FRACTION` of the sample from the minority classes, "natural" keeps their prevalence,
    and "all" splits every row in the proportion of Table 2.
    """
    if sampling not in SAMPLINGS:
        raise ValueError(f"sampling must be one of {SAMPLINGS}; got {sampling!r}.")
    random_state = np.random.RandomState(seed)
    indices, sample_size = np.arange(len(y)), design.train_rows + design.test_rows

    def draw_stratified(pool: np.ndarray, count: int) -> np.ndarray:
        """Draw a stratified sample of `count` indices from `pool`, without replacement."""
        return resample(
            pool, replace=False, n_samples=count, stratify=y[pool], random_state=random_state
        )

    if sample_size < len(y) and sampling == "enriched":
        is_majority, n_minority_rows = (
            y == find_majority_class(y),
            round(sample_size * MINORITY_FRACTION),
        )
        indices = np.concatenate(
            [
                draw_stratified(indices[~is_majority], n_minority_rows),
                draw_stratified(indices[is_majority], sample_size - n_minority_rows),
            ]
        )
    elif sample_size < len(y) and sampling == "natural":
        indices = draw_stratified(indices, sample_size)
    n_test_rows = round(len(indices) * design.test_rows / sample_size)
    train, test = train_test_split(
        indices, test_size=n_test_rows, stratify=y[indices], random_state=random_state
    )
    return train, test


def preprocess_features(X: np.ndarray, train: np.ndarray, scaled: bool = True) -> np.ndarray:
    """Impute with the medians of the `train` rows and, if `scaled`, map their range to [-1, 1]."""
    X = SimpleImputer(strategy="median", keep_empty_features=True).fit(X[train]).transform(X)
    return MinMaxScaler((-1, 1)).fit(X[train]).transform(X) if scaled else X


def split_dataset(
    data: Dataset, seed: int, *, sampling: str = "enriched", scaled: bool = True
) -> Sample:
    """Sample and split `data`. No search setting affects the split, so runs are paired by seed."""
    y, design = np.unique(data.y.to_numpy(str), return_inverse=True)[1], get_design(data)
    train, test = sample_row_indices(y, design, seed, sampling)
    return Sample(preprocess_features(data.X.to_numpy(), train, scaled), y, train, test, design)


_load_cached = cache(load)


@lru_cache(maxsize=4)
def load_split(dataset: str, seed: int, sampling: str, scaled: bool) -> Sample:
    """Load and split the named data set. Cached, because a sweep requests each split repeatedly."""
    return split_dataset(_load_cached(dataset), seed, sampling=sampling, scaled=scaled)


def build_search_network(design: Design, epochs: int = SEARCH_EPOCHS) -> LMNetworkClassifier:
    """Build the briefly trained network that scores subsets. The selector sets its seed."""
    return LMNetworkClassifier(design.search_hidden, epochs, design.output)


def run_search(
    sample: Sample,
    seed: int,
    epochs: int = SEARCH_EPOCHS,
    *,
    retrain: bool = False,
    **colony_settings: Any,
) -> PaperColony:
    """Fit the colony over subset sizes 4 to n_features - 2, scoring subsets on the test rows.

    By default all networks of a search share one seed, and a repeated subset is trained once. With
    `retrain`, every ant's network starts from new random weights.
    """
    weight_rng = np.random.default_rng(seed)
    network = build_search_network(sample.design, epochs).set_params(random_state=weight_rng)

    def score_with_new_weights(mask: np.ndarray) -> float:
        """Train a newly initialized network on the columns in `mask`; return its test accuracy."""
        network.fit(sample.X[np.ix_(sample.train, mask)], sample.y[sample.train])
        return float(
            np.mean(network.predict(sample.X[np.ix_(sample.test, mask)]) == sample.y[sample.test])
        )

    used_indices = np.concatenate([sample.train, sample.test])
    train, test = np.split(np.arange(len(used_indices)), [len(sample.train)])
    selector = PaperColony(
        build_search_network(sample.design, epochs),
        cv=[(train, test)],
        min_features=MIN_SUBSET_SIZE,
        max_features=sample.X.shape[1] - 2,
        random_state=seed,
        uncached_scorer=score_with_new_weights if retrain else None,
        **colony_settings,
    )
    # `preprocess_features` has imputed every missing value.
    with config_context(assume_finite=True):
        selector.fit(sample.X[used_indices], sample.y[used_indices])
    return selector


def fit_final_network(sample: Sample, subset: np.ndarray, seed: int) -> LMNetworkClassifier:
    """Fit the network for `FINAL_EPOCHS` epochs on the column indices in `subset`."""
    design = sample.design
    network = LMNetworkClassifier(design.final_hidden, FINAL_EPOCHS, design.output, seed)
    return network.fit(sample.X[np.ix_(sample.train, subset)], sample.y[sample.train])


def score_final_network(sample: Sample, subset: np.ndarray, seed: int) -> dict[str, float]:
    """Return the final network's training MSE, test accuracy and balanced test accuracy."""
    network = fit_final_network(sample, subset, seed)
    y_true, y_pred = sample.y[sample.test], network.predict(sample.X[np.ix_(sample.test, subset)])
    # At natural prevalence, a class can be absent from the test rows.
    balanced_accuracy = recall_score(y_true, y_pred, labels=np.unique(y_true), average="macro")
    return {
        "training_error": float(f"{network.loss_:.3g}"),
        "accuracy": round(float(np.mean(y_pred == y_true)), 6),
        "balanced_accuracy": round(float(balanced_accuracy), 6),
    }


def compute_majority_accuracy(sample: Sample) -> float:
    """Return the test accuracy of always predicting the training rows' majority class."""
    return float(np.mean(sample.y[sample.test] == find_majority_class(sample.y[sample.train])))


def find_majority_class(y: np.ndarray) -> Any:
    """Return the most frequent label in `y`; the smallest label wins a tie."""
    classes, counts = np.unique(y, return_counts=True)
    return classes[counts.argmax()]
