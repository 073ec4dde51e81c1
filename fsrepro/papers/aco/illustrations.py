"""Small experiments that illustrate network training and the colony's pheromone trails."""

from typing import Any

import numpy as np
import pandas as pd

from fsrepro.classifiers.levenberg_marquardt import Weights, append_bias, propagate_forward
from fsrepro.classifiers.network import LMNetworkClassifier
from fsrepro.datasets import Dataset, load
from fsrepro.papers.aco import protocol
from fsrepro.papers.aco.experiments import FINAL_TOLERANCES
from fsrepro.papers.study import experiment
from fsrepro.papers.study.prose import join_phrases

INFORMATIVE_FEATURES = ("x2", "x7", "x11")


def generate_planted_data(seed: int) -> Dataset:
    """Generate 14 uniform features, with the class given by the sign of `x2 * x7 + x11 / 2`."""
    values = np.random.default_rng(seed).uniform(-1, 1, (250, 14))
    X = pd.DataFrame(values, columns=[f"x{number}" for number in range(1, 15)])
    first, second, third = (X[name] for name in INFORMATIVE_FEATURES)
    y = (first * second + third / 2 > 0).map({False: "no", True: "yes"})
    return Dataset("planted", "Three useful features among fourteen", X, y, None, "Generated.")


def describe_planted_run(run: Any) -> str:
    """State how a row of `aco_trails` on the planted data treats the informative features."""
    is_informative, trails = np.isin(run.features, INFORMATIVE_FEATURES), np.array(run.pheromone)
    n_recovered = len(set(INFORMATIVE_FEATURES) & set(run.subset))
    return (
        f"Averaged over the search, the useful features ({join_phrases(INFORMATIVE_FEATURES)}) "
        f"carry a trail of {trails[:, is_informative].mean():.2f} and the others "
        f"{trails[:, ~is_informative].mean():.2f}. The colony returns {join_phrases(run.subset)}: "
        f"{n_recovered} of the {len(INFORMATIVE_FEATURES)} useful features, and "
        f"{len(run.subset) - n_recovered} of the {(~is_informative).sum()} that are pure noise."
    )


@experiment(chaotic={"training_error": 0.02, "accuracy": 0.1, "hidden": None, "output": None})
def aco_training(dataset: str, seed: int, *, epochs: int = 25, columns: int = 2) -> dict[str, Any]:
    """Train the final network's architecture on the first `columns` features for `epochs`."""
    sample = protocol.split_dataset(load(dataset), seed)
    X, design = sample.X[:, :columns], sample.design
    network = LMNetworkClassifier(design.final_hidden, epochs, design.output, seed)
    network.fit(X[sample.train], sample.y[sample.train])
    return {
        "training_error": round(network.loss_, 6),
        "accuracy": round(network.score(X[sample.test], sample.y[sample.test]), 6),
        "hidden": network.weights_.hidden,
        "output": network.weights_.output,
    }


def compute_output_surface(run: Any, grid: np.ndarray) -> np.ndarray:
    """Evaluate the linear output of a two-feature `aco_training` row on `grid` by `grid`."""
    points = np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2)
    weights = Weights(np.array(run.hidden), np.array(run.output))
    return propagate_forward(weights, append_bias(points), False)[1].reshape(len(grid), len(grid))


@experiment(
    chaotic={"search_score": 0.1} | dict.fromkeys(["pheromone", "errors", "subset"]),
    cheap=lambda run: run["dataset"] == "planted",
)
def aco_trails(dataset: str, seed: int) -> dict[str, Any]:
    """Run one search at the paper's settings; record each generation's size, errors and trails."""
    data = generate_planted_data(seed) if dataset == "planted" else load(dataset)
    sample = protocol.split_dataset(data, seed)
    selector = protocol.run_search(sample, seed)
    generations = selector.generations_
    return {
        "features": list(data.X),
        "test_rows": len(sample.test),
        "sizes": generations["size"].to_numpy(),
        "errors": np.rint((1 - generations["score"].to_numpy()) * len(sample.test)).astype(int),
        "pheromone": np.round(selector.pheromone_, 3),
        "subset": list(data.X.columns[selector.support_]),
        "search_score": round(selector.search_score_, 6),
    }


@experiment(
    chaotic={"accuracy": FINAL_TOLERANCES["accuracy"], "output": None, "wrong": None},
    cheap=lambda run: run["dataset"] == "thyroid_sick",
)
def aco_outputs(dataset: str, seed: int, *, subset: str = "all") -> list[dict[str, Any]]:
    """Return one row per output unit of the final network, on the test rows sorted by class.

    `subset` is "all", or column indices joined by "+".
    """
    data = load(dataset)
    sample = protocol.split_dataset(data, seed)
    all_columns = np.arange(sample.X.shape[1])
    columns = all_columns if subset == "all" else np.array(subset.split("+"), int)
    network = protocol.fit_final_network(sample, columns, seed)
    test = sample.test[np.argsort(sample.y[sample.test], kind="stable")]
    X, y_true = sample.X[np.ix_(test, columns)], sample.y[test]
    is_misclassified, outputs = network.predict(X) != y_true, network.compute_outputs(X).T
    # A binary problem has one output unit, which represents the second class.
    units = network.classes_[-len(outputs) :]
    return [
        {
            "unit": sorted(set(data.y))[unit],
            "size": len(columns),
            "accuracy": round(1 - is_misclassified.mean(), 6),
            "target": (y_true == unit).astype(int),
            "output": output.round(3),
            "wrong": is_misclassified.nonzero()[0],
        }
        for unit, output in zip(units, outputs, strict=True)
    ]


@experiment()
def aco_shapes(dataset: str, seed: int) -> dict[str, Any]:
    """Return the shape of a data set, and the split and network sizes that the protocol assigns."""
    data = load(dataset)
    sample = protocol.split_dataset(data, seed)
    return vars(sample.design) | {
        "features": list(data.X),
        "classes": data.y.nunique(),
        "file_rows": len(data.y),
        "file_majority": round(data.y.value_counts(normalize=True).max(), 6),
        "train_rows": len(sample.train),
        "test_rows": len(sample.test),
    }
