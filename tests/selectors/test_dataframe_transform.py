"""`transform` and `inverse_transform` accept every table that `fit` accepts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fsrepro import ExhaustiveSelector, SubsetClassifier, SubsetRegressor, TableEncoder

rng = np.random.default_rng(0)
counts, is_missing = rng.integers(0, 4, 40), np.arange(40) % 9 == 0
text = np.where(is_missing, None, rng.choice(["p", "q"], 40))
TABLE = pd.DataFrame(
    {
        "float": rng.normal(size=40),
        "bool": counts > 1,
        "category": pd.Categorical(text),
        "coded": pd.Categorical(np.where(is_missing, None, counts)),
        "Int64": pd.array(np.where(is_missing, None, counts), "Int64"),
        "boolean": pd.array(np.where(is_missing, None, counts > 0), "boolean"),
        "string": pd.array(text, "string"),
    },
    index=rng.permutation(40),
)
y = np.arange(40) % 2


def build_selector(kind, columns):
    options = {"keep": columns, "max_features": len(columns), "cv": 2}
    if kind is ExhaustiveSelector:
        return kind(make_pipeline(TableEncoder(), GaussianNB()), **options)
    return kind(**options)


def list_cells(values):
    return [[None if pd.isna(cell) else cell for cell in row] for row in values]


@given(
    kind=st.sampled_from([SubsetClassifier, SubsetRegressor, ExhaustiveSelector]),
    indices=st.sets(st.integers(0, TABLE.shape[1] - 1), min_size=1).map(sorted),
)
def test_transform_returns_selected_cells_in_every_container(kind, indices):
    table, expected = TABLE.copy(), TABLE.iloc[:, indices]
    cells = list_cells(expected.astype(object).to_numpy())
    selector = build_selector(kind, list(expected)).fit(table, y)
    assert list_cells(selector.transform(table)) == cells
    pd.testing.assert_frame_equal(
        selector.set_output(transform="pandas").transform(table), expected
    )
    assert list_cells(selector.set_output(transform="polars").transform(table).rows()) == cells
    for container in ("default", "pandas", "polars"):
        output = selector.set_output(transform=container).transform(table)
        restored = selector.inverse_transform(output)
        assert list_cells(restored[:, indices]) == cells
        assert not np.delete(restored, indices, axis=1).any()
    pd.testing.assert_frame_equal(table, TABLE)


@pytest.mark.parametrize("kind", [SubsetClassifier, ExhaustiveSelector])
def test_transform_keeps_polars_dtypes(kind):
    frame = pl.DataFrame(
        {"dose": TABLE["float"].to_numpy(), "visits": counts, "site": text.tolist()},
        schema_overrides={"site": pl.Enum(["q", "p"])},
    )
    selector = build_selector(kind, ["dose", "site"]).fit(frame, y)
    assert selector.set_output(transform="polars").transform(frame).equals(frame["dose", "site"])
    dtypes = selector.set_output(transform="pandas").transform(frame).dtypes
    assert list(map(str, dtypes)) == ["float64", "category"]


def test_transform_infers_polars_dtypes_of_object_array():
    values = TABLE[["float", "bool", "category"]].to_numpy()
    selector = build_selector(SubsetClassifier, [0, 2]).set_output(transform="polars")
    assert selector.fit_transform(values, y).schema == {"x0": pl.Float64, "x2": pl.String}


def test_transform_converts_masked_cells_to_nan():
    values = np.ma.array(np.c_[TABLE["float"], counts], mask=np.c_[is_missing, is_missing])
    output = build_selector(SubsetClassifier, [0]).fit_transform(values, y)
    np.testing.assert_array_equal(np.isnan(output[:, 0]), is_missing)


def test_transform_accepts_non_string_labels():
    table = TABLE[["float", "bool"]].set_axis([1.5, np.nan], axis="columns")
    selector = build_selector(SubsetClassifier, [1.5]).set_output(transform="polars")
    assert selector.fit_transform(table, y)["1.5"].to_list() == TABLE["float"].tolist()
    with pytest.raises(ValueError, match="nan"):
        selector.transform(table.iloc[:, ::-1])


def test_transform_rejects_nan_if_estimator_does():
    table = TABLE[["float", "bool"]]
    selector = ExhaustiveSelector(GaussianNB(), cv=2).fit(table, y)
    with pytest.raises(ValueError, match="NaN"):
        selector.transform(table.assign(float=np.nan))
