"""The mixin shared by all estimators that select columns."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.metadata_routing import AutoRequestMixin
from sklearn.utils.validation import check_is_fitted, validate_data
lazy import narwhals as nw

from fsrepro._utils.validation import (
    check_same_labels,
    check_table,
    get_non_string_labels,
    take_columns,
    to_array,
    to_pandas,
    to_polars,
)


class ColumnSelectorMixin(SelectorMixin, AutoRequestMixin):
    """A ``SelectorMixin`` based on ``support_`` that also accepts non-string column labels."""

    support_: np.ndarray
    _shared_docs: ClassVar[dict[str, str]] = {}
    """Maps a heading in a subclass's docstring to the text that replaces it."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__ and cls.__module__.startswith("fsrepro."):
            for heading, text in cls._shared_docs.items():
                cls.__doc__ = cls.__doc__.replace(heading, text)

    def transform(self, X: Any) -> Any:
        """Reduce X to the selected columns.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_features)

        Returns
        -------
        array-like of shape (n_rows, n_selected)

        Raises
        ------
        ValueError
            If the columns of X differ from those passed to ``fit``.
        """
        check_is_fitted(self)
        # SelectorMixin casts a DataFrame to one dtype, which fails for many mixtures of dtypes.
        is_frame = isinstance(table := to_pandas(X), pd.DataFrame)
        table = table if is_frame else check_table(table)
        validate_data(self, table, skip_check_array=True, reset=False)
        check_same_labels(table, self._non_string_labels)
        if not get_tags(self).input_tags.allow_nan:
            numbers = to_array(table.select_dtypes("number")) if is_frame else table
            assert_all_finite(numbers, input_name="X")
        container = self._get_output_container()
        if container == "polars" and nw.dependencies.is_polars_dataframe(X):
            return X[:, self.get_support(indices=True).tolist()]
        if is_frame and container == "default":
            # A numeric table keeps the common dtype of all its columns, as in SelectorMixin.
            if all(dtype.kind in "biuf" for dtype in table.dtypes):
                return to_array(table)[:, self.support_]
            return to_array(take_columns(table, self.support_))
        selected = take_columns(table, self.support_)
        if container == "polars" and (is_frame or selected.dtype == object):
            return to_polars(pd.DataFrame(selected).infer_objects())
        return selected

    def inverse_transform(self, X: Any) -> Any:
        """Insert columns of zeros where ``transform`` removed columns.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_rows, n_selected)

        Returns
        -------
        ndarray or sparse matrix of shape (n_rows, n_features)

        Raises
        ------
        ValueError
            If X does not have one column for each selected column.
        """
        check_is_fitted(self)
        table = check_table(X)
        values = to_array(table) if isinstance(table, pd.DataFrame) else table
        if values.shape[1] != self.support_.sum():
            raise ValueError(f"X has {values.shape[1]} columns; expected {self.support_.sum()}.")
        if not isinstance(values, np.ndarray):
            return super().inverse_transform(values)
        # SelectorMixin rejects missing values here, even if transform accepts them.
        restored = np.zeros((len(values), len(self.support_)), values.dtype)
        restored[:, self.support_] = values
        return restored

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the labels of the selected columns.

        Parameters
        ----------
        input_features : array-like of str or None, default=None
            The labels of all columns. None uses those passed to ``fit``.

        Returns
        -------
        ndarray of shape (n_selected,)
        """
        check_is_fitted(self)
        if input_features is None and self._non_string_labels is not None:
            labels = pd.Index(self._non_string_labels, tupleize_cols=False)[self.support_]
            if self._get_output_container() == "polars":  # It accepts only strings as labels.
                labels = labels.map(str)
            return labels.to_numpy()
        return super().get_feature_names_out(input_features)

    def _get_output_container(self) -> str:
        """Return the setting of ``set_output``, or else that of ``sklearn.set_config``."""
        settings = getattr(self, "_sklearn_output_config", {})
        return settings.get("transform", get_config()["transform_output"])

    def _learn_columns(self, X: Any) -> None:
        """Store the column count and labels of X."""
        validate_data(self, X, skip_check_array=True)
        self._non_string_labels = get_non_string_labels(X)

    def _get_support_mask(self) -> np.ndarray:
        """Return ``support_``, as ``SelectorMixin`` requires."""
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")
