"""Benchmark data sets: optional public files, the project's data sets, and synthetic data.

`data_dir` contains UCI's sonar, ionosphere, spambase and madelon and scikit-feature's colon, at the
paths in `FILES`. Without it, those data sets and the ones derived from them load as None.
"""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits, make_friedman1

from fsrepro import datasets
from fsrepro.datasets import wide

Data = tuple[np.ndarray, np.ndarray]
DataDirectory = str | PathLike[str] | None

FILES = {
    "sonar": "sonar/sonar.all-data",
    "ionosphere": "ionosphere/ionosphere.data",
    "spambase": "spambase/spambase.data",
    **{name: f"{name}/{files[0]}" for name, files in wide.FILES.items()},
}


def load_dataset(name: str, data_dir: DataDirectory = None) -> Data | None:
    """Return float features and labels 0, 1, ..., or None if the data set's file is missing."""
    if data_dir is not None and not Path(data_dir).is_dir():
        raise NotADirectoryError(f"data_dir must be an existing directory; got {data_dir}.")
    if name in BUILT_IN:
        X, y = BUILT_IN[name]()
    elif name in DERIVED:
        source, derive = DERIVED[name]
        if (source_data := load_dataset(source, data_dir)) is None:
            return None
        X, y = derive(*source_data)
    elif name in FILES:
        if data_dir is None or not (path := Path(data_dir, FILES[name])).is_file():
            return None
        X, y = wide.read_arrays(name, data_dir) if name in wide.FILES else _read_csv(path)
    else:
        raise ValueError(f"name must be one of {', '.join(NAMES)}; got {name!r}.")
    return np.ascontiguousarray(X, dtype=float), np.unique(y, return_inverse=True)[1]


def _read_csv(path: Path) -> Data:
    table = pd.read_csv(path, header=None)
    return table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy()


def _load_complete_rows(name: str) -> Data:
    data = datasets.load(name)
    is_complete = data.X.notna().all(axis=1)
    return data.X[is_complete].to_numpy(), data.y[is_complete].to_numpy()


def _load_digits_parity() -> Data:
    """Load 600 digit images (top 7 rows, middle 4 columns), labelled odd or even."""
    X, y = load_digits(return_X_y=True)
    return X[:600].reshape(-1, 8, 8)[:, :7, 2:6].reshape(-1, 28), y[:600] % 2


def _generate_noisy_votes() -> Data:
    """Generate a weighted vote of 10 of 26 binary features, with 15% label noise."""
    rng = np.random.default_rng(1)
    X = rng.integers(2, size=(500, 26))
    vote = (X[:, :10] - 0.5) @ np.linspace(1, 0.3, 10) > 0
    return X[:, rng.permutation(26)], vote ^ (rng.random(500) < 0.15)


def _generate_friedman() -> Data:
    """Generate noisy Friedman #1 data, split at the median; 5 of 26 features are relevant."""
    X, target = make_friedman1(500, 26, noise=3, random_state=1)
    return X[:, np.random.default_rng(1).permutation(26)], target > np.median(target)


def _derive_spam_words(X: np.ndarray, y: np.ndarray) -> Data:
    """Return occurrence indicators of the first 28 words, for 600 sampled messages."""
    rows = np.random.default_rng(1).choice(len(y), 600, replace=False)
    return X[rows, :28] > 0, y[rows]


def _derive_madelon_slice(X: np.ndarray, y: np.ndarray) -> Data:
    """Return the first 500 rows of columns 450 to 475, most of which are noise."""
    return X[:500, 450:476], y[:500]


BUILT_IN: dict[str, Callable[[], Data]] = {
    "wdbc": lambda: load_breast_cancer(return_X_y=True),
    "dermatology": lambda: _load_complete_rows("dermatology"),
    "wpbc": lambda: _load_complete_rows("wpbc"),
    "digits_parity": _load_digits_parity,
    "noisy_votes": _generate_noisy_votes,
    "friedman": _generate_friedman,
}
DERIVED = {
    "spam_words": ("spambase", _derive_spam_words),
    "madelon_slice": ("madelon", _derive_madelon_slice),
}
NAMES = (*BUILT_IN, *FILES, *DERIVED)
