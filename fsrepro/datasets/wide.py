"""Read the high-dimensional data sets madelon and colon from a user-supplied directory."""

from os import PathLike
from pathlib import Path

import numpy as np
from scipy.io import loadmat

FILES = {"madelon": ["madelon_train.data", "madelon_train.labels"], "colon": ["colon.mat"]}


def get_file_paths(name: str, directory: str | PathLike[str]) -> list[Path]:
    """Return the expected paths of the files of data set `name` under `directory`."""
    return [Path(directory).expanduser() / name / file for file in FILES[name]]


def read_arrays(name: str, directory: str | PathLike[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the features of data set `name` as float64, and its labels as 0 and 1."""
    if name == "colon":
        matrices = loadmat(get_file_paths(name, directory)[0])
        X, y = matrices["X"], matrices["Y"].ravel()
    else:
        X, y = map(np.loadtxt, get_file_paths(name, directory))
    return X.astype(np.float64), np.unique(y, return_inverse=True)[1]
