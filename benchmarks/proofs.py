"""Timings of complete `ExhaustiveSelector` and `BestSubsetSelector` fits, including set-up."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
lazy from mlxtend.feature_selection import ExhaustiveFeatureSelector

from benchmarks.peers.environment import call_in_subprocess, get_peer_env
from benchmarks.scoring import generate_classification
from benchmarks.sets import load_dataset
from benchmarks.timing import FOLDS, time_cross_val_score, time_function
from fsrepro import BestSubsetSelector, CHATClassifier, ExhaustiveSelector, datasets

# `max_time` of each proof on the raw Sonar data. A convention that limits the run time.
SONAR_TIMEOUT_SECONDS = 120


def time_mlxtend_subset(X, y) -> float:
    """Return mlxtend's seconds per enumerated subset. Requires the peer environment."""
    peer = ExhaustiveFeatureSelector(CHATClassifier(), 1, 7, print_progress=False, cv=FOLDS)
    return time_function(lambda: peer.fit(X[:, :7], y), 1) / 127


def measure_enumeration(data_dir: Path | None) -> Iterator[dict]:
    """Yield the time per subset of exhaustive search, and its speed-ups."""
    hepatitis, (wdbc, y) = datasets.load("hepatitis"), load_dataset("wdbc", data_dir)
    imputing_pipeline = make_pipeline(SimpleImputer(), CHATClassifier())
    cases = {
        "Hepatitis, imputed per fold": (
            imputing_pipeline,
            hepatitis.X.to_numpy(),
            hepatitis.y.to_numpy(str),
        ),
        "WDBC, raw": (CHATClassifier(), wdbc[:, :20], y),
        "WDBC, standardised": (CHATClassifier(), scale(wdbc[:, :20]), y),
        "generated, raw": (CHATClassifier(), *generate_classification(600, 20)),
        "generated, standardised": (
            CHATClassifier(),
            scale(generate_classification(600, 20)[0]),
            generate_classification(600, 20)[1],
        ),
        "WDBC, standardised, all": (CHATClassifier(), scale(wdbc), y),
    }
    for name, (model, X, y) in cases.items():
        selector = ExhaustiveSelector(model, cv=FOLDS)
        elapsed = time_function(partial(selector.fit, X, y), 9 if X.shape[1] < 30 else 1)
        seconds_per_subset = elapsed / selector.n_evaluations_
        row = {
            "data": name,
            "features": X.shape[1],
            "ms": 1e3 * elapsed,
            "ns a subset": 1e9 * seconds_per_subset,
        }
        row["× plain loop"] = time_cross_val_score(model, X, y) / seconds_per_subset
        if model is not imputing_pipeline:
            row["× mlxtend"] = (
                call_in_subprocess(time_mlxtend_subset, X, y, env=get_peer_env("mlxtend"))
                / seconds_per_subset
            )
        yield row


def _time_proof(name: str, model, X, y, repeat_count: int, **settings) -> dict:
    selector = BestSubsetSelector(model, cv=FOLDS, random_state=0, **settings)
    elapsed = time_function(lambda: selector.fit(X, y), repeat_count, warm_up=repeat_count > 1)
    return {
        "data": name,
        "model": type(model).__name__.removesuffix("Classifier"),
        "proved": "yes" if selector.proved_ else "no",
        "score": selector.search_score_,
        "upper bound": selector.upper_bound_,
        "nodes": selector.n_nodes_,
        "seconds": elapsed,
        "plain evaluations": elapsed / time_cross_val_score(model, X, y),
    }


def measure_proofs(data_dir: Path | None) -> Iterator[dict]:
    """Yield the time and node count of branch-and-bound proofs on about 30 features."""
    data_sets = {name: load_dataset(name, data_dir) for name in ("wdbc", "ionosphere")}
    for seed in (11, 12, 13):
        data_sets[f"generated {seed}"] = make_classification(
            500, 32, n_informative=10, n_redundant=4, class_sep=2.0, random_state=seed
        )
    for name, data in data_sets.items():
        for model in (CHATClassifier(), GaussianNB()) if data is not None else ():
            yield _time_proof(f"{name}, raw", model, *data, 3)
            if not name.startswith("generated"):
                yield _time_proof(f"{name}, standardised", model, scale(data[0]), data[1], 3)


def measure_sonar_proofs(data_dir: Path | None) -> Iterator[dict]:
    """Yield the results of time-limited proofs on sonar's 60 features, if it is available."""
    if (data := load_dataset("sonar", data_dir)) is not None:
        for model in (CHATClassifier(), GaussianNB()):
            yield _time_proof("sonar, raw", model, *data, 1, max_time=SONAR_TIMEOUT_SECONDS)
