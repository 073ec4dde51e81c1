"""Data for the high-dimensional study: generated data, madelon, colon or any loadable data set."""

import hashlib
import os
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split

from fsrepro.datasets import NAMES, DatasetUnavailable, is_registered, load, wide
from fsrepro.papers.study import ParameterError
from fsrepro.papers.study.fingerprint import get_data_hash

DIRECTORY_VARIABLE = "FSREPRO_BENCHMARK_DATA"
# Row counts of a generated data set, and the held-out fraction of a real one. Conventional sizes.
N_TRAIN_ROWS, N_HELD_OUT_ROWS, HELD_OUT_FRACTION = 200, 500, 0.3
# Relevant column count, and their difference in class means in standard deviations. Heuristic.
N_RELEVANT, MEAN_SHIFT = 8, 0.8
# Accepted widths of a generated data set. Heuristic limits; the upper one bounds the memory use.
MIN_COLUMNS, MAX_COLUMNS = 100, 200_000


class Split(NamedTuple):
    """A training set, a held-out set and, for generated data, the relevant columns' indices."""

    X: np.ndarray
    X_held_out: np.ndarray
    y: np.ndarray
    y_held_out: np.ndarray
    relevant: np.ndarray | None = None


def set_data_directory(directory: str | None) -> None:
    """Read madelon and colon from `directory`. If it is empty, keep the environment's setting."""
    if directory and not os.path.isdir(os.path.expanduser(directory)):
        raise ParameterError(
            f"The parameter benchmark_data is {directory!r}, which is no directory."
        )
    if directory and (directory := os.path.expanduser(directory)) != os.environ.get(
        DIRECTORY_VARIABLE
    ):
        os.environ[DIRECTORY_VARIABLE] = directory
        get_data_hash.cache_clear()
        split_dataset.cache_clear()
        # Running workers keep the environment that they started with.
        get_reusable_executor().shutdown()


def hash_wide_dataset(dataset: str) -> str:
    """Hash the files of `dataset`. Raise `DatasetUnavailable` if one is missing."""
    if dataset in NAMES or is_registered(dataset):
        return load(dataset).sha256
    if dataset not in wide.FILES:
        _parse_column_count(dataset)
        return "generated"
    paths = wide.get_file_paths(dataset, _get_data_directory(dataset))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@lru_cache(maxsize=1)
def split_dataset(dataset: str, seed: int) -> Split:
    """Return the split that all methods share. The name `wide_5000` generates 5,000 columns."""
    if dataset in wide.FILES:
        X, y = wide.read_arrays(dataset, _get_data_directory(dataset))
    elif dataset in NAMES or is_registered(dataset):
        data = load(dataset)
        X, y = data.X.to_numpy(), np.unique(data.y.to_numpy(str), return_inverse=True)[1]
    else:
        return _generate_split(_parse_column_count(dataset), seed)
    X, X_held_out, y, y_held_out = train_test_split(
        X, y, test_size=HELD_OUT_FRACTION, stratify=y, random_state=seed
    )
    imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(X)
    return Split(imputer.transform(X), imputer.transform(X_held_out), y, y_held_out)


def _generate_split(n_columns: int, seed: int) -> Split:
    rng = np.random.default_rng([seed, n_columns])
    relevant = np.sort(rng.choice(n_columns, N_RELEVANT, replace=False))
    y = np.arange(N_TRAIN_ROWS + N_HELD_OUT_ROWS) % 2
    X = rng.standard_normal((len(y), n_columns))
    X[:, relevant] += MEAN_SHIFT * y[:, None]
    return Split(X[:N_TRAIN_ROWS], X[N_TRAIN_ROWS:], y[:N_TRAIN_ROWS], y[N_TRAIN_ROWS:], relevant)


def _parse_column_count(dataset: str) -> int:
    match = re.fullmatch(r"wide_(\d+)", dataset)
    if not match or not MIN_COLUMNS <= int(match[1]) <= MAX_COLUMNS:
        raise ValueError(
            f"dataset must be madelon, colon or wide_N with N from {MIN_COLUMNS} to {MAX_COLUMNS}, "
            f"not {dataset!r}."
        )
    return int(match[1])


def _get_data_directory(dataset: str) -> str:
    directory = os.environ.get(DIRECTORY_VARIABLE, "")
    if not directory or not all(path.is_file() for path in wide.get_file_paths(dataset, directory)):
        files = " and ".join(f"{dataset}/{name}" for name in wide.FILES[dataset])
        raise DatasetUnavailable(f"Set {DIRECTORY_VARIABLE} to a directory that contains {files}.")
    return directory
