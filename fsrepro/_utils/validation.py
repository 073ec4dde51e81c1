"""Validate and index feature matrices: NumPy arrays, sparse matrices and DataFrames."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length
lazy import narwhals as nw
lazy import polars as pl


def to_pandas(X: Any) -> Any:
    """Convert a non-pandas DataFrame, such as polars', to pandas. Return other input unchanged."""
    if isinstance(X, pd.DataFrame) or not hasattr(X, "columns"):
        return X
    frame = nw.from_native(X, eager_only=True)
    # Column by column, because `frame.to_pandas` would require pyarrow.
    table = pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns})
    categorical_columns = [
        name for name, dtype in frame.schema.items() if dtype in (nw.Categorical, nw.Enum)
    ]
    return table.astype(dict.fromkeys(categorical_columns, "category"))


def to_array(table: pd.DataFrame) -> Any:
    """Convert `table` to one array with NaN for missing values; numeric if every column is.

    As in scikit-learn, a table of sparse columns filled with 0 gives a sparse matrix.
    """
    dtypes = set(table.dtypes)
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return table.sparse.to_coo().tocsr()
    dtypes = {d.categories.dtype if isinstance(d, pd.CategoricalDtype) else d for d in dtypes}
    if not all(dtype.kind in "biuf" for dtype in dtypes):
        return table.astype(object).to_numpy(object, na_value=np.nan)
    if dtypes and all(isinstance(dtype, np.dtype) for dtype in table.dtypes):
        return table.to_numpy(np.result_type(*dtypes), copy=True)
    return table.astype(np.float64).to_numpy(copy=True)


def to_polars(table: pd.DataFrame) -> Any:
    """Convert `table` to a polars DataFrame with the corresponding dtypes, without pyarrow."""
    series = []
    for label, column in table.items():
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            values = column.to_numpy()
        else:
            values = column.astype(object).where(column.notna(), None).tolist()
        converted = pl.Series(str(label), values, strict=False)
        is_categorical = column.dtype == "category" and converted.dtype == pl.String
        series.append(converted.cast(pl.Categorical) if is_categorical else converted)
    return pl.DataFrame(series)


def check_table(X: Any) -> Any:
    """Validate `X`, and return it as a pandas DataFrame, a 2-D array or a CSR matrix."""
    X = to_pandas(X)
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X must have at least 1 row and 1 column; got shape={X.shape}.")
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # Otherwise one string would cast every number to a string.
    return check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)


def get_column_labels(X: Any) -> list[Any]:
    """Return the column labels of a DataFrame, of any type, or the column indices of an array."""
    return X.columns.tolist() if isinstance(X, pd.DataFrame) else list(range(X.shape[1]))


def check_same_labels(X: Any, fitted_labels: list[Any] | None) -> None:
    """Raise ValueError if the column labels of `X` differ from `fitted_labels`.

    scikit-learn performs this check for string labels only.
    """
    if fitted_labels is None or not isinstance(X, pd.DataFrame) or X.shape[1] != len(fitted_labels):
        return
    for actual, expected in zip(X.columns, fitted_labels, strict=True):
        if (pd.isna(actual) != pd.isna(expected)) or (pd.notna(actual) and actual != expected):
            raise ValueError(
                f"X has the column {actual!r} where it had {expected!r} during fit. "
                "Pass the same columns in the same order."
            )


def get_non_string_labels(X: Any) -> list[Any] | None:
    """Return all column labels if any is not a string, since scikit-learn then stores none."""
    if isinstance(X, pd.DataFrame) and not all(isinstance(label, str) for label in X.columns):
        return get_column_labels(X)
    return None


def check_groups(groups: Any, X: Any) -> np.ndarray | None:
    """Validate `groups`, and return one group label for each row of `X`, or None."""
    if groups is None:
        return None
    check_consistent_length(X, groups)
    values = np.asarray(groups)
    if values.size != len(values):
        raise ValueError(f"groups must contain one value for each row; got shape {values.shape}.")
    if pd.isna(values).any():
        raise ValueError("groups has missing values; every row requires a group label.")
    return values.ravel()


def check_weights(weights: Any, X: Any) -> np.ndarray | None:
    """Validate sample weights, and return one float64 weight for each row of `X`, or None."""
    if weights is None:
        return None
    values = np.asarray(weights, dtype=np.float64)
    if values.shape != (X.shape[0],):
        raise ValueError(f"sample_weight has shape {values.shape}, but X has {X.shape[0]} rows.")
    if not (np.isfinite(values).all() and values.min() >= 0):
        raise ValueError("sample_weight must be finite and non-negative.")
    if not values.any():
        raise ValueError("sample_weight is zero in every row.")
    return values


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Index the rows of an array, sparse matrix, DataFrame or Series by position."""
    return X.take(rows) if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def take_columns(X: Any, columns: Any) -> Any:
    """Index the columns of an array, sparse matrix or DataFrame by position or mask."""
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


def find_unsupported_columns(X: Any) -> dict[str, list[Any]]:
    """Map each kind of value that many estimators reject to the columns of `X` that contain it."""
    if sparse.issparse(X):
        return {"NaN or infinity": np.unique(X.indices[~np.isfinite(X.data)]).tolist()}
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return {"NaN or infinity": np.flatnonzero(~np.isfinite(X).all(axis=0)).tolist()}
    table = pd.DataFrame(X).infer_objects()
    is_numeric = np.array([pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes])
    values = table.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    return {
        "text or categories": table.columns[~is_numeric].tolist(),
        "NaN or infinity": table.columns[is_numeric][~np.isfinite(values).all(axis=0)].tolist(),
    }
