"""The train/test splits of each table."""

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.heldout.tables import REGRESSION

SMALL, FULL = SCALES = ("small", "full")
# Training rows and random splits at each scale, and test rows per split. Conventions that limit the
# run time.
MAX_TRAINING_ROWS = {SMALL: 300, FULL: 2000}
N_SPLITS = {SMALL: 3, FULL: 1}
MAX_TEST_ROWS = 3000
# With fewer rows, the two scales would give nearly the same trial.
MIN_ROWS_FOR_FULL = 900


def make_splits(
    y: np.ndarray, kind: str, scale: str = SMALL
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (train, test) row indices. Training uses two thirds, up to `MAX_TRAINING_ROWS`."""
    if scale == FULL and len(y) < MIN_ROWS_FOR_FULL:
        return []
    n_train = min(MAX_TRAINING_ROWS[scale], 2 * len(y) // 3)
    return [
        tuple(
            train_test_split(
                np.arange(len(y)),
                train_size=n_train,
                test_size=min(MAX_TEST_ROWS, len(y) - n_train),
                stratify=None if kind == REGRESSION else y,
                random_state=seed,
            )
        )
        for seed in range(N_SPLITS[scale])
    ]
