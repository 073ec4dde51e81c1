import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro import TableEncoder


def fit_encoder(values):
    return TableEncoder().fit(pd.DataFrame({"x": values}))


def encode_values(encoder, values):
    return encoder.transform(pd.DataFrame({"x": values})).tolist()


def test_encoder_handles_missing_and_unseen_values():
    train_values = pd.DataFrame(
        {"age": [1, None, 3, 9], "ward": pd.Categorical(["a", "a", "b", None]), "same": "x"}
    )
    encoder = TableEncoder().fit(train_values)
    test = pd.DataFrame({"age": [None, 2], "ward": ["new", None], "same": ["x", "y"]})
    assert encoder.get_feature_names_out().tolist() == ["age", "ward=", "ward=b", "same=x"]
    np.testing.assert_array_equal(encoder.transform(test), [[3, 0.25, 0.25, 1], [2, 1, 0, 0]])
    assert encoder.source_columns_.tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    "test_values",
    [
        [2, 3, None],
        pd.Categorical([2, 3, None]),
        pd.array([2, 3, None], "Int64"),
        np.array([2, 3, np.nan], np.float32),
        ["2", "3", None],
        ["2.0", " 03", ""],
        [Decimal(2), Decimal("3.00"), pd.NA],
    ],
)
def test_encoder_matches_levels_across_dtypes(test_values):
    assert encode_values(fit_encoder(pd.Categorical([1, 1, 2, 3])), test_values) == [
        [1, 0],
        [0, 1],
        [0.25, 0.25],
    ]


@pytest.mark.parametrize(
    ("train_values", "test_values"),
    [
        (["no", "no", "yes"], ["No ", "YES"]),
        (pd.Categorical([False, False, True]), [0.0, 1.0]),
        ([False, False, True], pd.Series([False, True], dtype=object)),
        ([False, False, True], ["FALSE", "True"]),
        (pd.Series([0, 0, 1], dtype=object), [0, 1]),
        (["007", "007", "010"], [7, 10]),
        (pd.Series([0, None, 1], dtype=object), ["0", "1"]),
    ],
)
def test_encoder_matches_levels_across_formats(train_values, test_values):
    assert encode_values(fit_encoder(train_values), test_values) == [[0], [1]]


def test_encoder_is_case_sensitive_when_levels_differ_by_case():
    assert encode_values(fit_encoder(["AA", "AA", "AA", "Aa"]), ["Aa", "aa"]) == [[1], [0.25]]


@pytest.mark.parametrize(
    ("train_values", "test_values", "message"),
    [
        ([1.5, 2], ["2", "high"], "'x' held numbers .* 'high'"),
        ([1.5, 2], pd.to_datetime(["2020-01-01"]), "'x' held numbers"),
        (["m", "f"], [0, 1], "'x' held text"),
        (["1.1", "1.10", "2"], [1.1, 2.5], "'x' .* dtype=str"),
    ],
)
def test_encoder_rejects_changed_column_type(train_values, test_values, message):
    with pytest.raises(ValueError, match=message):
        encode_values(fit_encoder(train_values), test_values)


def test_encoder_pools_rare_levels():
    values = np.repeat([f"v{i:02}" for i in range(35)], np.arange(35, 0, -1))
    encoder = fit_encoder(values)
    assert encoder.get_feature_names_out()[-2:].tolist() == ["x=v20", "x=(other)"]
    assert encoder.pooled_ == {"x": [f"v{i}" for i in range(21, 35)]}
    assert encode_values(encoder, ["v00", "v21", "v34", "new"]) == [[0] * 21] + [[0] * 20 + [1]] * 3


def test_encoder_accepts_lists_and_checks_integer_labels():
    assert TableEncoder().fit_transform([[1.5, "a"], [7, "b"]]).tolist() == [[1.5, 0], [7, 1]]
    table = pd.DataFrame({1: [1.0, 2], 2: [3.0, 4]})
    with pytest.raises(ValueError, match="column 2 where it had 1"):
        TableEncoder().fit(table).transform(table[[2, 1]])


@given(st.lists(st.sampled_from([1, 2, 30, 4.5, None]), min_size=2, max_size=12), st.data())
def test_encoding_is_invariant_to_other_rows_and_csv_round_trip(values, data):
    table = pd.DataFrame(
        {"level": pd.Categorical(values), "number": pd.Series(values, dtype=object)}
    )
    encoder = TableEncoder().fit(table)
    rows = data.draw(st.lists(st.integers(0, len(values) - 1), min_size=1, max_size=4))
    reloaded = pd.read_csv(io.StringIO(table.iloc[rows].to_csv(index=False)))
    np.testing.assert_array_equal(encoder.transform(reloaded), encoder.transform(table)[rows])
