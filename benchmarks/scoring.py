"""Speed-up of `SubsetScorer` over `cross_val_score`, its hardware efficiency and its scaling."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import scale

from benchmarks.sets import load_dataset
from benchmarks.timing import FOLDS, draw_random_masks, time_cross_val_score, time_function
from fsrepro import CHATClassifier, SubsetScorer
from fsrepro.scoring.partial_sums import GROUP_BITS

# Each estimator, with the number of masks in one timed batch.
MODELS = {
    "CHAT": (CHATClassifier(), 50_000),
    "NearestCentroid": (NearestCentroid(), 50_000),
    "GaussianNB": (GaussianNB(), 50_000),
    "LDA": (LinearDiscriminantAnalysis(), 4_000),
    "RidgeClassifier": (RidgeClassifier(), 4_000),
    "Ridge": (Ridge(), 4_000),
    "LinearRegression": (LinearRegression(), 1_000),
    "5-NN": (KNeighborsClassifier(), 200),
    "LogisticRegression": (LogisticRegression(), 500),
}


def generate_classification(
    n_rows: int, n_features: int, seed: int = 7
) -> tuple[np.ndarray, np.ndarray]:
    """Generate two classes, with feature scales that differ by a factor of up to 1,000."""
    X, y = make_classification(
        n_rows, n_features, n_informative=10, n_redundant=0, random_state=seed
    )
    return X * 10.0 ** np.random.default_rng(seed).uniform(-1, 2, n_features), y


@njit(fastmath=True)
def _sum_repeatedly(values: np.ndarray, repeat_count: int) -> float:
    total = np.float32(0)
    for _ in range(repeat_count):
        for i in range(len(values)):
            total += values[i]
    return float(total)


def _compute_roofline_fraction(scorer: SubsetScorer, n_rows: int, seconds_per_mask: float) -> float:
    """Return the time bound from memory bandwidth or FLOP rate, divided by `seconds_per_mask`."""
    mean_subset_size = scorer.n_features / 2
    if scorer.route == "additive":
        buffer = np.ones(2**16 + 16, np.float32)
        aligned_buffer = buffer[-buffer.ctypes.data % 64 // 4 :][: 2**16]
        bytes_per_second = (
            1000
            * aligned_buffer.nbytes
            / time_function(lambda: _sum_repeatedly(aligned_buffer, 1000))
        )
        return (
            8 * n_rows * -(-scorer.n_features // GROUP_BITS) / bytes_per_second / seconds_per_mask
        )
    matrix = np.ones((600, 600))
    flops_per_second = 2 * 600**3 / time_function(lambda: matrix.dot(matrix + 0))
    if scorer.route == "gram":
        flops = (
            10 * (mean_subset_size**3 / 3 + 2 * mean_subset_size**2) + 4 * mean_subset_size * n_rows
        )
    elif scorer.route == "newton":
        # Each of 10 folds needs at least one Hessian, and three steps of two passes.
        flops = 10 * n_rows * (mean_subset_size**2 + 12 * mean_subset_size)
    else:
        flops = 0.9 * n_rows**2 * (2 * mean_subset_size + 10)
    return flops / flops_per_second / seconds_per_mask


def measure_scoring(data_dir: Path | None) -> Iterator[dict]:
    """Yield the scoring time for each of `MODELS`, on raw and standardised data."""
    data_sets = {
        "WDBC": load_dataset("wdbc", data_dir),
        "generated": generate_classification(600, 30),
    }
    if (spambase := load_dataset("spambase", data_dir)) is not None:
        rows = np.random.default_rng(0).permutation(len(spambase[1]))[:600]
        data_sets["spambase"] = spambase[0][rows, -30:], spambase[1][rows]
    for name, (model, mask_count) in MODELS.items():
        for title, (X_raw, y) in data_sets.items():
            for scaling, X in {"raw": X_raw, "standardised": scale(X_raw)}.items():
                build_scorer = partial(SubsetScorer, model, X, y, cv=FOLDS)
                if build_scorer().route == "refit":  # logistic regression on ill-conditioned X
                    continue
                build_scorer()(draw_random_masks(mask_count // 10, 30))
                # Use a new scorer and new masks per repeat, so that the timing includes building
                # lookup tables and any refits.
                batches = iter(
                    [(build_scorer(), draw_random_masks(mask_count, 30, seed)) for seed in range(3)]
                )
                seconds_per_mask = (
                    time_function(partial(_score_next_batch, batches), warm_up=False) / mask_count
                )
                yield {
                    "model": name,
                    "data": f"{title}, {scaling}",
                    "set-up ms": 1e3 * time_function(build_scorer),
                    "µs a subset": 1e6 * seconds_per_mask,
                    "× plain loop": time_cross_val_score(model, X, y, 4) / seconds_per_mask,
                    "% of limit": 100
                    * _compute_roofline_fraction(build_scorer(), len(y), seconds_per_mask),
                }


def measure_logistic_scoring(data_dir: Path | None) -> Iterator[dict]:
    """Yield batched, unbatched and log-loss speed-ups on standardised data of about 600 × 30."""
    data_sets = {"generated": generate_classification(600, 30, seed=11)}
    data_sets["four classes"] = make_classification(
        600, 30, n_informative=8, n_classes=4, random_state=3
    )
    for name in ("spambase", "ionosphere", "digits_parity", "noisy_votes"):
        if (data := load_dataset(name, data_dir)) is not None:
            rows = np.random.default_rng(0).permutation(len(data[1]))[:600]
            data_sets[name] = data[0][rows, -30:], data[1][rows]
    for title, (X_raw, y) in data_sets.items():
        X, model = scale(X_raw), LogisticRegression()
        masks, baseline_seconds = (
            draw_random_masks(300, X.shape[1]),
            time_cross_val_score(model, X, y, 4),
        )
        scorer = SubsetScorer(model, X, y, cv=FOLDS)
        log_loss_scorer = SubsetScorer(model, X, y, cv=FOLDS, scoring="neg_log_loss")
        yield {
            "data": f"{title}, {len(X)} × {X.shape[1]}",
            "× plain loop": baseline_seconds * len(masks) / time_function(partial(scorer, masks)),
            "one at a time": baseline_seconds
            * 50
            / time_function(partial(_score_masks_individually, scorer, masks[:50])),
            "log loss": baseline_seconds
            * len(masks)
            / time_function(partial(log_loss_scorer, masks)),
        }


def _score_masks_individually(scorer: SubsetScorer, masks: np.ndarray) -> None:
    for mask in masks:
        scorer(mask)


def _score_next_batch(batches: Iterator[tuple[Any, np.ndarray]]) -> None:
    scorer, masks = next(batches)
    scorer(masks)


def measure_scaling(data_dir: Path | None) -> Iterator[dict]:
    """Yield time and peak memory as the row count or the feature count grows tenfold."""
    for name in ("CHAT", "GaussianNB", "LDA", "5-NN"):
        for n_rows, n_features in [(600, 30), (6000, 30), (600, 300)]:
            (X, y), (model, mask_count) = generate_classification(n_rows, n_features), MODELS[name]
            masks = draw_random_masks(
                mask_count // (10 if name in ("CHAT", "GaussianNB") else 20), n_features
            )
            tracemalloc.start()
            scorer = SubsetScorer(model, scale(X), y, cv=FOLDS)
            scorer(masks)
            peak_bytes = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield {
                "model": name,
                "data": f"{n_rows} × {n_features}",
                "µs a subset": 1e6
                * time_function(partial(scorer, masks), warm_up=False)
                / len(masks),
                "peak MB": peak_bytes / 2**20,
            }


def measure_refit_path(data_dir: Path | None) -> Iterator[dict]:
    """Yield the time per subset without a fast path, for one and two workers."""
    X, y = load_dataset("wdbc", data_dir)
    # `l1_ratio=1` has no fast path, so the scorer refits every subset.
    X, model = scale(X), LogisticRegression(l1_ratio=1)
    baseline_seconds = time_cross_val_score(model, X, y, 40)
    for n_jobs in (1, 2):
        scorer = SubsetScorer(model, X, y, cv=FOLDS, n_jobs=n_jobs)
        batches = iter([(scorer, draw_random_masks(200, 30, seed)) for seed in range(4)])
        seconds_per_mask = time_function(partial(_score_next_batch, batches)) / 200
        yield {
            "workers": n_jobs,
            "ms a subset": 1e3 * seconds_per_mask,
            "× plain loop": baseline_seconds / seconds_per_mask,
        }
