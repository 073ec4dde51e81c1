import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fsrepro.datasets import load
from fsrepro.splitters.copies import group_copies

CONVERTERS = {
    "array": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "sparse": lambda X: sparse.csr_array(np.where(X > 0, X, 0)),
    "strings and missing values": lambda X: pd.DataFrame(np.where(X > 1, np.nan, X)).assign(
        sign=np.where(X[:, 0] > 0, "up", None), band=pd.Categorical(X[:, 1] > 0)
    ),
}


def is_same_partition(a, b):
    return np.array_equal(pd.factorize(np.asarray(a))[0], pd.factorize(np.asarray(b))[0])


@pytest.mark.parametrize("input_type", CONVERTERS)
@given(
    seed=st.integers(0, 999), n_duplicates=st.integers(1, 200), n_columns=st.sampled_from([30, 100])
)
def test_group_copies_groups_exactly_the_duplicated_rows(input_type, seed, n_duplicates, n_columns):
    rng = np.random.default_rng(seed)
    source = rng.permutation(np.append(np.arange(100), rng.integers(100, size=n_duplicates)))
    X, y = rng.normal(size=(100, n_columns)), rng.integers(2, size=100)
    assert is_same_partition(
        group_copies(CONVERTERS[input_type](X[source]), y[source], None), source
    )
    assert group_copies(CONVERTERS[input_type](X), y, None) is None


def test_group_copies_groups_equal_features_with_different_targets():
    rng = np.random.default_rng(0)
    source = np.arange(240) // 15
    X = rng.normal(size=(16, 6))[source]
    assert is_same_partition(group_copies(X, rng.normal(size=240)), source)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(2, 5), st.sampled_from([0, 1, 2]))
def test_group_copies_ignores_chance_matches_in_discrete_columns(
    seed, n_columns, n_levels, factor_loading
):
    rng = np.random.default_rng(seed)
    latent = factor_loading * rng.normal(size=(400, 1)) + rng.normal(size=(400, n_columns))
    X = np.floor(pd.DataFrame(latent).rank(pct=True) * (n_levels - 1e-9))
    groups = group_copies(X, rng.integers(2, size=400))
    assert groups is None or groups.max() > 380


def test_group_copies_ignores_chance_matches_in_breast_dataset():
    breast = load("breast")
    assert breast.X.duplicated().sum() > 200
    assert group_copies(breast.X, breast.y) is None


def test_group_copies_detects_replicated_discrete_table():
    rng = np.random.default_rng(0)
    table = np.tile(rng.integers(2, size=(100, 8)), (3, 1))
    groups = group_copies(table[:, 1:], table[:, 0])
    assert set(np.bincount(groups)) == {3}
    assert (pd.DataFrame(table).groupby(groups).nunique() == 1).all(axis=None)


def test_group_copies_merges_groups_that_share_duplicate():
    X = np.random.default_rng(0).normal(size=(60, 5))
    patients = np.array([f"P{row // 3}" for row in range(60)])
    X[1] = X[0]
    assert group_copies(X, X[:, 0], patients) is patients
    X[59] = X[0]
    assert is_same_partition(
        group_copies(X, X[:, 0], patients), np.char.replace(patients, "19", "0")
    )
