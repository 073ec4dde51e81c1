import dataclasses
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.datasets import DOWNLOADED, NAMES, DatasetUnavailable, load

# Shape, number of missing values, and rows per class in the labels' sort order.
EXPECTED_COUNTS = {
    "thyroid_sick": ((3772, 28), 2292, [3541, 231]),
    "thyroid_discordant": ((3772, 28), 2292, [58, 3714]),
    "thyroid_ann": ((7200, 21), 0, [166, 368, 6666]),
    "dermatology": ((366, 34), 8, [112, 61, 72, 49, 52, 20]),
    "wdbc": ((569, 30), 0, [357, 212]),
    "wpbc": ((198, 32), 4, [151, 47]),
    "breast": ((699, 9), 16, [458, 241]),
    "heart": ((270, 13), 0, [150, 120]),
    "credit": ((690, 14), 0, [383, 307]),
    "hepatitis": ((155, 19), 167, [32, 123]),
}
# UCI's file, its feature columns and its label column.
UCI_FILES = {
    "dermatology": ("dermatology/dermatology.data", slice(0, 34), 34),
    "wdbc": ("breast-cancer-wisconsin/wdbc.data", slice(2, None), 1),
    "wpbc": ("breast-cancer-wisconsin/wpbc.data", slice(3, None), 1),
    "breast": ("breast-cancer-wisconsin/breast-cancer-wisconsin.data", slice(1, 10), 10),
    "heart": ("statlog/heart/heart.dat", slice(0, 13), 13),
    "credit": ("statlog/australian/australian.dat", slice(0, 14), 14),
    "hepatitis": ("hepatitis/hepatitis.data", slice(1, None), 0),
}
COST_FILES = {
    "heart": "heart-disease/costs/heart-disease.cost",
    "hepatitis": "hepatitis/costs/hepatitis.cost",
    "thyroid_ann": "thyroid-disease/costs/ann-thyroid.cost",
}
HASHES = {
    "thyroid_sick": "f14f1f8b39ea88d5b0925b3f50b5c2b8df70790d6813aed5a99d32fe6dcfce71",
    "thyroid_discordant": "7942d6abafa7c6eb4d34d046fc6dfa1d34b587c155af4a8c1a803fc17ae202a3",
    "thyroid_ann": "9e949396460be2a510ec02de1ab045e7dc05d293bd58631570b492522e18e528",
    "dermatology": "01d34154dd1a1a69d3aeafd42eccb9a0d73dd3f7fc49a42f354556b659a5797b",
    "wdbc": "7c35368acb509caf38f8f00a951bfd4fa8c0d45b522f16e99bebcc41e99b1b5e",
    "wpbc": "a19dd3656ff2d0a03ee0da3e89c2f0c40f178f3f339fd8aa23c5a0a2e78b9fa7",
    "breast": "6ca97e7c4e3302afd44d1cafab1aaba53efe94013d8cb3b68794ab3a237e0dcf",
    "heart": "0f911627ebc9330abec84cd60639887e2d003f26c3c2c6296c9717f50cc565ab",
    "credit": "d7301271beb3cecfa0c962280b5577113fad68fa923a3b55087fddbcc6533465",
    "hepatitis": "62de75f0d0540881adde83c706195c13849c5d7b2414b9e29c277c9d95ed4840",
}


def load_dataset_or_skip(name):
    try:
        return load(name)
    except DatasetUnavailable:
        pytest.skip("needs UCI's files in FSREPRO_DATA")


def read_uci_rows(file):
    path = Path(os.environ["FSREPRO_DATA"]) / file
    if not path.is_file():
        pytest.skip("needs UCI's files in FSREPRO_DATA")
    return [line.replace(",", " ").split() for line in path.read_text().splitlines() if line]


@pytest.mark.parametrize("name", NAMES)
def test_load_returns_expected_shape_missing_count_classes_and_hash(name):
    data = load_dataset_or_skip(name)
    shape, n_missing, class_sizes = EXPECTED_COUNTS[name]
    assert data.X.shape == shape
    assert set(data.X.dtypes) == {np.dtype("float64")}
    assert data.X.columns.is_unique
    assert data.X.index.equals(data.y.index)
    assert data.X.isna().sum().sum() == n_missing
    assert np.unique(data.y, return_counts=True)[1].tolist() == class_sizes
    assert data.sha256 == HASHES[name]
    assert (data.costs is not None) == (name in COST_FILES)


@pytest.mark.parametrize("name", UCI_FILES)
def test_load_values_and_label_order_match_uci_files(name):
    file, features, label = UCI_FILES[name]
    cells = np.array(read_uci_rows(file))
    data = load(name)
    expected = np.where(cells == "?", "nan", cells)[:, features].astype(float)
    np.testing.assert_array_equal(data.X, expected)
    np.testing.assert_array_equal(
        np.unique(data.y, return_inverse=True)[1],
        np.unique(cells[:, label], return_inverse=True)[1],
    )


@pytest.mark.parametrize("name", COST_FILES)
def test_load_costs_match_uci_files(name):
    expected = [float(row[-1]) for row in read_uci_rows(COST_FILES[name])]
    if name == "thyroid_ann":
        expected.append(expected[-2] + expected[-1])
    data = load(name)
    assert data.costs.index.equals(data.X.columns)
    np.testing.assert_allclose(data.costs, expected)


def test_load_costs_have_expected_totals():
    assert load("heart").costs.sum() == pytest.approx(600.57)
    assert load("hepatitis").costs.sum() == pytest.approx(51.38)


@pytest.mark.parametrize("name", NAMES)
def test_load_with_empty_data_directory_fails_only_for_downloaded_sets(name, tmp_path, monkeypatch):
    monkeypatch.setenv("FSREPRO_DATA", str(tmp_path))
    if name in DOWNLOADED:
        with pytest.raises(DatasetUnavailable, match="FSREPRO_DATA"):
            load(name)
    else:
        assert load(name).name == name


@pytest.mark.parametrize("name", ["Heart", "", "../heart", None, ["heart"]])
def test_load_unknown_name_lists_valid_names(name):
    with pytest.raises(ValueError, match="Unknown data set .*heart, credit"):
        load(name)


def test_load_returns_independent_copies():
    changed = load("heart")
    changed.X.iloc[0, 0] = changed.costs.iloc[0] = -1
    reloaded = load("heart")
    assert (reloaded.sha256, reloaded.costs.iloc[0]) == (HASHES["heart"], 1)


@given(row=st.integers(0, 154), column=st.integers(0, 18))
def test_sha256_depends_on_every_value_and_label(row, column):
    data = load("hepatitis")
    X, y = data.X.copy(), data.y.copy()
    X.iloc[row, column] = 0 if np.isnan(X.iloc[row, column]) else X.iloc[row, column] + 1e-9
    y.iloc[row] = "other"
    assert dataclasses.replace(data, X=X).sha256 != data.sha256
    assert dataclasses.replace(data, y=y).sha256 != data.sha256


def test_sha256_ignores_memory_layout_and_nan_bit_pattern():
    data = load("hepatitis")
    values = np.ascontiguousarray(np.where(data.X.isna(), -np.nan, data.X))
    assert dataclasses.replace(data, X=pd.DataFrame(values, copy=False)).sha256 == data.sha256
