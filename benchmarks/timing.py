"""Timing helpers and the `cross_val_score` baseline that the benchmarks share."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)


def time_function(
    function: Callable[[], Any], repeat_count: int = 3, warm_up: bool = True
) -> float:
    """Return the median wall-clock seconds of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count + warm_up):
        start = perf_counter()
        function()
        durations.append(perf_counter() - start)
    return float(np.median(durations[warm_up:]))


def draw_random_masks(mask_count: int, n_features: int, seed: int = 0) -> np.ndarray:
    """Draw non-empty masks that include each feature with probability 0.5."""
    masks = np.random.default_rng(seed).random((mask_count, n_features)) < 0.5
    masks[~masks.any(axis=1), 0] = True
    return masks


def time_cross_val_score(estimator: Any, X: np.ndarray, y: np.ndarray, n_masks: int = 8) -> float:
    """Return the seconds that `cross_val_score` takes per subset."""
    folds, masks = list(FOLDS.split(X, y)), draw_random_masks(n_masks, X.shape[1])

    def score_masks() -> list[float]:
        return [cross_val_score(estimator, X[:, mask], y, cv=folds).mean() for mask in masks]

    return time_function(score_masks) / n_masks


def time_process(arguments: Sequence[str], cold: bool = False) -> tuple[float, float]:
    """Run Python with `arguments`, and return its seconds and peak megabytes.

    `cold=True` gives the process an empty numba cache.
    """
    # Use a small launcher process, because a child's peak RSS starts at its parent's RSS.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as empty_cache_dir:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty_cache_dir} if cold else {})
        command = [sys.executable, "-c", launcher, sys.executable, "-W", "ignore", *arguments]
        completed = subprocess.run(command, env=environment, capture_output=True, text=True)
    if completed.returncode:
        raise RuntimeError(completed.stderr)
    elapsed, max_rss = map(float, completed.stdout.split())
    return elapsed, max_rss / (2**20 if sys.platform == "darwin" else 2**10)
