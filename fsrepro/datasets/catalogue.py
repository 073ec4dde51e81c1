"""The catalogue of data sets: their readers, attribution and feature costs."""

import hashlib
import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from fsrepro.datasets import readers


@dataclass(frozen=True, eq=False)
class Dataset:
    """One data set, with every row of the original in the original order.

    Attributes
    ----------
    name : str
        The name passed to `load`.
    title : str
        A name for captions.
    X : DataFrame
        The features, all float64. A nominal attribute is one column of codes. Missing values
        are NaN.
    y : Series
        The labels as strings, which sort in the order of UCI's class codes.
    costs : Series or None
        Each feature's cost in Canadian dollars, indexed by the columns of `X`, where known.
    credit : str
        The creators, the source and the licence.
    """

    name: str
    title: str
    X: pd.DataFrame = field(repr=False)
    y: pd.Series = field(repr=False)
    costs: pd.Series | None = field(repr=False)
    credit: str = field(repr=False)

    @property
    def sha256(self) -> str:
        """The platform-independent SHA-256 digest of the values and labels."""
        values = self.X.to_numpy(dtype=np.float64)
        missing_mask = np.isnan(values)
        digest = hashlib.sha256(json.dumps([values.shape, self.y.tolist()]).encode())
        # NaN has many bit patterns, so the mask of missing values is hashed instead of its bytes.
        digest.update(missing_mask.tobytes())
        digest.update(np.where(missing_mask, 0.0, values).astype("<f8").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class _CatalogueEntry:
    title: str
    reader: Callable[[], readers.LabelledData]
    creators: str
    doi: str
    costs: Mapping[str, float] | None = None  # A feature that is not listed costs 1.
    downloaded: bool = False


_GARAVAN = "Garavan Institute and J. R. Quinlan"
_WISCONSIN = "W. Wolberg, W. N. Street and O. Mangasarian"
_CATALOGUE = {
    "thyroid_sick": _CatalogueEntry(
        "Thyroid disease (sick)",
        partial(readers.read_garavan, "sick"),
        _GARAVAN,
        "C5D010",
        downloaded=True,
    ),
    "thyroid_discordant": _CatalogueEntry(
        "Thyroid disease (discordant)",
        partial(readers.read_garavan, "dis"),
        _GARAVAN,
        "C5D010",
        downloaded=True,
    ),
    "thyroid_ann": _CatalogueEntry(
        "Thyroid disease (hypothyroid)",
        readers.read_thyroid_ann,
        f"{_GARAVAN}; donated by Randolf Werner",
        "C5D010",
        # FTI has no listed cost; it is derived from TT4 and T4U, so it costs their sum.
        costs={"tsh": 22.78, "t3": 11.41, "tt4": 14.51, "t4u": 11.41, "fti": 25.92},
        downloaded=True,
    ),
    "dermatology": _CatalogueEntry(
        "Dermatology",
        partial(readers.read_packaged_csv, "dermatology"),
        "N. Ilter and H. A. Güvenir",
        "C5FK5P",
    ),
    "wdbc": _CatalogueEntry(
        "Wisconsin diagnostic breast cancer", readers.read_wdbc, _WISCONSIN, "C5DW2B"
    ),
    "wpbc": _CatalogueEntry(
        "Wisconsin prognostic breast cancer",
        partial(readers.read_packaged_csv, "wpbc"),
        _WISCONSIN,
        "C5GK50",
    ),
    "breast": _CatalogueEntry(
        "Wisconsin breast cancer (original)",
        partial(readers.read_packaged_csv, "breast"),
        "Dr. William H. Wolberg, University of Wisconsin Hospitals, Madison; "
        "donated by O. Mangasarian",
        "C5HP4Z",
    ),
    "heart": _CatalogueEntry(
        "Statlog heart disease",
        partial(readers.read_packaged_csv, "heart"),
        "The StatLog project",
        "C57303",
        costs={
            "cholesterol": 7.27,
            "fasting_blood_sugar": 5.20,
            "resting_ecg": 15.50,
            "max_heart_rate": 102.90,
            "exercise_angina": 87.30,
            "oldpeak": 87.30,
            "slope": 87.30,
            "vessels": 100.90,
            "thal": 102.90,
        },
    ),
    "credit": _CatalogueEntry(
        "Australian credit approval",
        readers.read_credit,
        "J. R. Quinlan",
        "C59012",
        downloaded=True,
    ),
    "hepatitis": _CatalogueEntry(
        "Hepatitis",
        partial(readers.read_packaged_csv, "hepatitis"),
        "G. Gong and B. Cestnik",
        "C5Q59J",
        costs={
            "bilirubin": 7.27,
            "alkaline_phosphatase": 7.27,
            "sgot": 7.27,
            "albumin": 7.27,
            "prothrombin_time": 8.30,
        },
    ),
}

NAMES = tuple(_CATALOGUE)
DOWNLOADED = tuple(name for name, entry in _CATALOGUE.items() if entry.downloaded)
_REGISTERED_DATASETS: dict[str, Dataset] = {}


def register_dataset(data: Dataset) -> None:
    """Make a user's data set available to `load` in this process.

    Parameters
    ----------
    data : Dataset

    Raises
    ------
    ValueError
        If ``data.name`` is in `NAMES`.
    """
    if data.name in NAMES:
        raise ValueError(f"The name {data.name!r} is reserved for one of the papers' data sets.")
    _REGISTERED_DATASETS[data.name] = data


def is_registered(name: str) -> bool:
    """Return whether a data set of this name was passed to `register_dataset`.

    Parameters
    ----------
    name : str

    Returns
    -------
    bool
    """
    return isinstance(name, str) and name in _REGISTERED_DATASETS


def load(name: str) -> Dataset:
    """Load a new copy of a data set.

    Those in `DOWNLOADED` are read from the directory `FSREPRO_DATA` if that variable is set.
    Otherwise they are downloaded once from UCI into a per-user cache.

    Parameters
    ----------
    name : str
        One of `NAMES`, or the name of a registered data set.

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError
        If `name` is unknown.
    DatasetUnavailable
        If the download fails, or `FSREPRO_DATA` lacks the files.
    DatasetCorrupt
        If a file does not match its pinned hash.

    Examples
    --------
    >>> from fsrepro.datasets import load
    >>> load("heart").X.shape
    (270, 13)
    """
    if is_registered(name):
        return deepcopy(_REGISTERED_DATASETS[name])
    if name not in NAMES:
        raise ValueError(f"Unknown data set {name!r}. Choose one of: {', '.join(NAMES)}.")
    entry = _CATALOGUE[name]
    X, y = entry.reader()
    credit = (
        f"{entry.creators}. UCI Machine Learning Repository, "
        f"https://doi.org/10.24432/{entry.doi}, CC BY 4.0."
    )
    costs = None
    if entry.costs is not None:
        costs = pd.Series(entry.costs, name="cost").reindex(X.columns, fill_value=1.0)
        credit += " Test costs: P. D. Turney (1995), JAIR 2."
    return Dataset(name, entry.title, X.astype(np.float64), y.rename("class"), costs, credit)
