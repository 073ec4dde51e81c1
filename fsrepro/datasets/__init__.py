"""Load the ten data sets of the two papers by name."""

from fsrepro.datasets.catalogue import (
    DOWNLOADED,
    NAMES,
    Dataset,
    is_registered,
    load,
    register_dataset,
)
from fsrepro.datasets.download import DatasetCorrupt, DatasetUnavailable

__all__ = [
    "DOWNLOADED",
    "NAMES",
    "Dataset",
    "DatasetCorrupt",
    "DatasetUnavailable",
    "is_registered",
    "load",
    "register_dataset",
]
