"""Experiments for the two claims that the papers state without evidence."""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from fsrepro.papers.aco import protocol as aco
from fsrepro.papers.ga import protocol as ga
from fsrepro.papers.study import experiment

# Subsets ranked per run: as many as one generation of the paper's five ants.
N_CANDIDATES = 5


def compute_accuracy_loss(short_scores: np.ndarray, long_scores: np.ndarray) -> float:
    """Return the accuracy lost by choosing a subset from `short_scores`, not `long_scores`.

    Both have one row for each of two weight initializations. A choice is scored by the other
    initialization's long training, so that neither training length has selection bias. Tied choices
    are averaged.
    """

    def score_choice(scores: np.ndarray) -> float:
        """Return the mean cross-scored accuracy of the best subsets in each row of `scores`."""
        is_best = scores == scores.max(axis=1, keepdims=True)
        return float(long_scores[::-1].mean(axis=1, where=is_best).mean())

    return score_choice(long_scores) - score_choice(short_scores)


@experiment(
    chaotic={"short": 0.25, "long": 0.25, "loss": 0.2}, cheap=lambda run: run["dataset"] == "wpbc"
)
def claim_epoch_runs(
    dataset: str, seed: int, *, sampling: str = "enriched", scaled: bool = True
) -> dict[str, Any]:
    """Score `N_CANDIDATES` random subsets of one size after 25 and after 700 epochs."""
    sample = aco.load_split(dataset, seed, sampling, scaled)
    rng, n_features = np.random.default_rng(seed), sample.X.shape[1]
    size = rng.integers(aco.MIN_SUBSET_SIZE, n_features - 1)
    subsets = [np.sort(rng.choice(n_features, size, replace=False)) for _ in range(N_CANDIDATES)]
    weight_seeds = rng.integers(2**31, size=2).tolist()

    def score_subset(epochs: int, weight_seed: int, subset: np.ndarray) -> float:
        """Train the search network on `subset` for `epochs`, and return its test accuracy."""
        network = aco.build_search_network(sample.design, epochs).set_params(
            random_state=weight_seed
        )
        network.fit(sample.X[np.ix_(sample.train, subset)], sample.y[sample.train])
        return round(network.score(sample.X[np.ix_(sample.test, subset)], sample.y[sample.test]), 6)

    short_scores, long_scores = (
        np.array(
            [
                [score_subset(epochs, weight_seed, subset) for subset in subsets]
                for weight_seed in weight_seeds
            ]
        )
        for epochs in (aco.SEARCH_EPOCHS, aco.FINAL_EPOCHS)
    )
    loss = round(compute_accuracy_loss(short_scores, long_scores), 6)
    return {"size": size, "short": short_scores.ravel(), "long": long_scores.ravel(), "loss": loss}


@experiment(cheap=lambda run: run["dataset"] == "dermatology")
def claim_class_runs(dataset: str, seed: int, *, standardise: bool = False) -> list[dict[str, Any]]:
    """Score the GA with CHAT, and LDA on all features, on two random classes and on all classes.

    More classes are harder for any model; the LDA baseline controls for that.
    """
    X, y = load_digits(return_X_y=True) if dataset == "digits" else ga.load_rows(dataset)
    classes = np.random.default_rng(seed).permutation(np.unique(y))
    results = []
    for n_classes in sorted({2, len(classes)}):
        row_mask = np.isin(y, classes[:n_classes])
        folds = ga.make_folds(y[row_mask], seed)
        chat = ga.build_classifier(X[row_mask], standardise=standardise)
        selector = ga.build_selector(dataset, chat, cv=folds, random_state=seed)
        score = selector.fit(X[row_mask], y[row_mask]).search_score_
        lda = make_pipeline(SimpleImputer(), LinearDiscriminantAnalysis())
        lda_score = cross_val_score(lda, X[row_mask], y[row_mask], cv=folds).mean()
        results.append(
            {"n_classes": n_classes, "chat": round(score, 6), "lda": round(lda_score, 6)}
        )
    return results
