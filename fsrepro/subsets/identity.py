"""Process-independent digests, used to match a checkpoint to its search."""

import sys
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

# Nesting depth below which only type names are hashed, so that reference cycles terminate.
# Heuristic; changing it changes stored digests.
MAX_DEPTH = 12
# These parameters do not affect results.
IGNORED_PARAMETERS = ("n_jobs", "verbose", "memory")
# Stored digests hash the names that these classes had in 0.2.0.
HASHED_CLASS_NAMES = {"BoostingBaseline": "BoostingYardstick", "LassoBaseline": "LassoYardstick"}


class Fingerprint:
    """The digest of a setting, an estimator or a table, and the software that it depends on.

    An upgrade can change the digest of an unchanged setting: estimators gain parameters and new
    defaults, and Python changes its bytecode. Plain values and tables are not affected.

    Attributes
    ----------
    digest : str
    versions : dict
        The version of each other package whose objects or functions were hashed.
    """

    def __init__(self, value: Any) -> None:
        self.versions: dict[str, str] = {}
        self.digest = sha256(repr(self._describe_value(value, MAX_DEPTH)).encode()).hexdigest()

    def _describe_value(self, value: Any, depth: int) -> Any:
        """Return a nested structure with a deterministic repr, down to ``depth`` levels."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.dtype.str, value.shape, sha256(value.tobytes()).hexdigest()
        if isinstance(value, type):
            return value.__qualname__
        parts = self._list_parts(value) if depth else ()
        name = HASHED_CLASS_NAMES.get(type(value).__qualname__, type(value).__qualname__)
        return name, [self._describe_value(part, depth - 1) for part in parts]

    def _list_parts(self, value: Any) -> Any:
        """Return the components that identify ``value``, and record its package's version."""
        if isinstance(value, pd.DataFrame | np.ndarray):
            table = pd.DataFrame(value)
            rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
            return rows, table.columns.tolist(), [dtype.kind for dtype in table.dtypes]
        if sparse.issparse(value):
            return value.shape, value.data, value.indices, value.indptr
        if isinstance(value, Mapping | pd.Series):
            return sorted(value.items(), key=lambda item: str(item[0]))
        if isinstance(value, set | frozenset):
            return sorted(value, key=str)
        if isinstance(value, list | tuple | range | pd.Index):
            return value
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return (np.random.default_rng(value).bit_generator.state,)
        if isinstance(value, CodeType):
            self.versions["python"] = f"{sys.version_info.major}.{sys.version_info.minor}"
            return value.co_code, value.co_consts, value.co_names
        # fsrepro keeps the digests of its own classes stable, so they need no version.
        package = (getattr(value, "__module__", None) or "").partition(".")[0]
        if package != "fsrepro" and (version := get_version(package)):
            self.versions[package] = version
        if isinstance(value, FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__qualname__, value.__code__, value.__defaults__, cells
        if hasattr(value, "get_params"):
            return (_get_hashed_parameters(value),)
        return getattr(value, "__name__", None), dict(getattr(value, "__dict__", {}))


def get_version(package: str) -> str:
    """Return the version of an imported package, or an empty string."""
    return str(getattr(sys.modules.get(package), "__version__", ""))


def _get_hashed_parameters(estimator: Any) -> dict[str, Any]:
    """Return the parameters of ``estimator`` that are included in its digest."""
    parameters = estimator.get_params(deep=False)
    # scikit-learn 1.10 changed this default from None. Stored digests hash the earlier default.
    if parameters.get("transform_input") == ("X_val",):
        parameters["transform_input"] = None
    return {name: value for name, value in parameters.items() if name not in IGNORED_PARAMETERS}
