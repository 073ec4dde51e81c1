"""Each paper's protocol, extended with a held-out set on which any search can be scored.

Stored results name the held-out accuracy `untouched`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from fsrepro.classifiers import CHATClassifier
from fsrepro.datasets import load
from fsrepro.papers.aco import protocol as aco
from fsrepro.papers.ga import protocol as ga

FAST_MODELS = {
    "CHAT": CHATClassifier,
    "naive Bayes": GaussianNB,
    "LDA": LinearDiscriminantAnalysis,
    "k-NN": KNeighborsClassifier,
}
MODELS = ("network", *FAST_MODELS)
# Fraction of the rows held out from the GA protocol. A conventional split.
HELD_OUT_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class Trial:
    """A data set with its split. A selector receives only the rows in `search_indices`."""

    X: np.ndarray
    y: np.ndarray
    search_indices: np.ndarray
    held_out_indices: np.ndarray
    selector_options: dict[str, Any]
    """Keywords shared by every selector. The indices in `cv` are relative to `search_indices`."""
    fit_final_model: Callable[[np.ndarray], Any]
    reported_indices: np.ndarray | None = None
    """The rows on which the paper reports accuracy, or None if it reports the search score."""

    def fit_selector(self, make_selector: Callable[..., Any], **settings: Any) -> Any:
        """Create a selector from `selector_options` and `settings`; fit it on the search rows."""
        selector = make_selector(**self.selector_options | settings)
        return selector.fit(self.X[self.search_indices], self.y[self.search_indices])

    def evaluate_selector(self, selector: Any) -> dict[str, Any]:
        """Return a fitted selector's subset, its search score and the final model's scores."""
        subset = selector.get_support(indices=True)
        score = round(selector.search_score_, 6)
        row = {"subset": subset, "size": len(subset), "evaluations": selector.n_evaluations_}
        return row | {"search_score": score, "protocol": score} | self._score_subset(subset)

    def score_baselines(self) -> dict[str, float]:
        """Return the held-out scores of the all-features model and of the majority class."""
        all_features = self._score_subset(np.arange(self.X.shape[1]))
        majority_class = aco.find_majority_class(self.y[self.search_indices])
        majority = self._score_held_out(np.full(len(self.held_out_indices), majority_class))
        return {
            "n_features": self.X.shape[1],
            "all_features": all_features["untouched"],
            "all_features_balanced": all_features["untouched_balanced"],
            "majority": majority["untouched"],
            "majority_balanced": majority["untouched_balanced"],
        }

    def _score_subset(self, subset: np.ndarray) -> dict[str, float]:
        model = self.fit_final_model(subset)
        scores = self._score_held_out(model.predict(self.X[np.ix_(self.held_out_indices, subset)]))
        if (rows := self.reported_indices) is not None:
            scores["protocol"] = round(model.score(self.X[np.ix_(rows, subset)], self.y[rows]), 6)
        return scores

    def _score_held_out(self, y_pred: np.ndarray) -> dict[str, float]:
        y_true = self.y[self.held_out_indices]
        balanced_accuracy = recall_score(y_true, y_pred, labels=np.unique(y_true), average="macro")
        return {
            "untouched": round(float(np.mean(y_pred == y_true)), 6),
            "untouched_balanced": round(float(balanced_accuracy), 6),
        }


def build_aco_trial(sample: aco.Sample, held_out: np.ndarray, seed: int, model: str) -> Trial:
    """Build a trial with the ACO paper's single split and subset sizes, for one of `MODELS`."""
    if model not in MODELS:
        raise ValueError(f"model must be one of {', '.join(MODELS)}, not {model!r}.")
    estimator = (
        aco.build_search_network(sample.design) if model == "network" else FAST_MODELS[model]()
    )

    def fit_final_model(subset: np.ndarray) -> Any:
        if model == "network":
            return aco.fit_final_network(sample, subset, seed)
        return clone(estimator).fit(sample.X[np.ix_(sample.train, subset)], sample.y[sample.train])

    search_indices = np.concatenate([sample.train, sample.test])
    options = {
        "estimator": estimator,
        "cv": [tuple(np.split(np.arange(len(search_indices)), [len(sample.train)]))],
        "min_features": aco.MIN_SUBSET_SIZE,
        "max_features": sample.X.shape[1] - 2,
        "random_state": seed,
    }
    return Trial(
        sample.X, sample.y, search_indices, held_out, options, fit_final_model, sample.test
    )


def split_aco_rows(
    dataset: str, seed: int, shuffled: bool = False
) -> tuple[aco.Sample, np.ndarray]:
    """Return the ACO paper's split and the indices of a held-out set taken from its training rows.

    The held-out set has the size and class proportions of the test set, so the only difference
    between the two is that the search uses the test set.
    """
    data = load(dataset)
    sample = aco.split_dataset(data, seed)
    train, held_out = train_test_split(
        sample.train, test_size=len(sample.test), stratify=sample.y[sample.train], random_state=seed
    )
    X = _permute_rows(data.X.to_numpy(), seed) if shuffled else data.X.to_numpy()
    return replace(sample, X=aco.preprocess_features(X, train), train=train), held_out


def build_ga_trial(dataset: str, split_seed: int, seed: int, shuffled: bool = False) -> Trial:
    """Build a trial with the GA paper's CHAT and 10-fold cross-validation on the search rows."""
    X, y = ga.load_rows(dataset)
    X = _permute_rows(X, split_seed) if shuffled else X
    search_indices, held_out = train_test_split(
        np.arange(len(y)), test_size=HELD_OUT_FRACTION, stratify=y, random_state=split_seed
    )
    estimator = ga.build_classifier(X)

    def fit_final_model(subset: np.ndarray) -> Any:
        return clone(estimator).fit(X[np.ix_(search_indices, subset)], y[search_indices])

    cv = ga.make_folds(y[search_indices], split_seed)
    options = {"estimator": estimator, "cv": cv, "random_state": seed}
    return Trial(X, y, search_indices, held_out, options, fit_final_model)


def _permute_rows(X: np.ndarray, seed: int) -> np.ndarray:
    # Equivalent to permuting the labels, but splits drawn from the labels remain stratified.
    return np.random.default_rng(seed).permutation(X)
