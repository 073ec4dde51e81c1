"""Each method's columns, selected on the training set and scored on the held-out set."""

from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsrepro.papers.study import experiment
from fsrepro.papers.wide import data
from fsrepro.papers.wide.methods import METHODS, Selection

TRUE_SUBSET = "true subset"


@experiment(
    # The network and the guided search depend on BLAS, so both are excluded from the cheap runs.
    chaotic=dict.fromkeys(["accuracy", "gaussian", "neighbours", "search_score"], 0.05)
    | {"size": 4, "true_found": 1},
    cheap=lambda run: (
        run["dataset"] == "wide_5000" and run["method"] in ("screen + GA", "univariate filter")
    ),
    data_hash=data.hash_wide_dataset,
)
def wide_runs(dataset: str, seed: int, *, method: str = "BestSubsetSelector") -> dict[str, Any]:
    """Score the columns that `method` selects with its own classifier, GaussianNB and 5-NN."""
    split = data.split_dataset(dataset, seed)
    if method == TRUE_SUBSET and split.relevant is not None:
        selection = Selection(split.relevant, GaussianNB())
    elif method in METHODS:
        selection = METHODS[method](split.X, split.y, seed)
    else:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    columns = selection.columns
    X, X_held_out = split.X.take(columns, axis=1), split.X_held_out.take(columns, axis=1)
    classifiers = {
        "accuracy": selection.classifier,
        "gaussian": GaussianNB(),
        "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    }
    row: dict[str, Any] = {
        name: round(classifier.fit(X, split.y).score(X_held_out, split.y_held_out), 6)
        for name, classifier in classifiers.items()
    }
    if selection.search_score is not None:
        row["search_score"] = round(selection.search_score, 6)
    if split.relevant is not None:
        row["true_found"] = int(np.isin(split.relevant, columns).sum())
    majority_accuracy = np.mean(split.y_held_out == np.bincount(split.y).argmax())
    return row | {"size": len(columns), "majority": round(majority_accuracy, 6)}
