"""Text with many repeated values is a category, unless it names people or defines groups."""

import itertools
import string

import numpy as np
import pandas as pd
import pytest

from fsrepro import SubsetRegressor
from fsrepro.tables import read_study

WORDS = np.array(["".join(pair) for pair in itertools.product(string.ascii_lowercase, repeat=2)])


def read_table(tmp_path, labels, **columns):
    rng = np.random.default_rng(0)
    codes = rng.integers(len(labels), size=3000)
    y = rng.normal(0, 3, len(labels))[codes] + rng.normal(size=3000)
    columns = {name: values[codes] for name, values in columns.items()}
    frame = pd.DataFrame({"v": labels[codes], "x": rng.normal(size=3000), "y": y, **columns})
    frame.to_csv(tmp_path / "t.csv", index=False)
    return read_study(tmp_path / "t.csv", "y")


@pytest.mark.parametrize("level_count", [51, 80, 600])
def test_read_study_keeps_many_repeated_levels(tmp_path, level_count):
    table = read_table(tmp_path, "p" + WORDS[:level_count])
    assert list(table.X) == ["v", "x"] and table.groups is None


def test_read_study_groups_by_many_repeated_names(tmp_path):
    table = read_table(tmp_path, np.array([f"A{word} B{word}" for word in WORDS[:200]]))
    assert list(table.X) == ["x"] and table.groups.name == "v"


def test_read_study_groups_by_many_levels_that_determine_other_columns(tmp_path):
    heights = np.random.default_rng(1).normal(170, 10, 200).round(1)
    assert read_table(tmp_path, "p" + WORDS[:200], height=heights).groups.name == "v"


def test_estimator_rejects_renamed_levels():
    X = pd.DataFrame({"sex": ["male", "female"] * 50})
    model = SubsetRegressor().fit(X, np.arange(100) % 2 + np.linspace(0, 0.1, 100))
    with pytest.raises(ValueError, match="'sex'"):
        model.predict(X.assign(sex=X["sex"].str[0]))
