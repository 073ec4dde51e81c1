"""Related rows stop the reader only if they would inflate the cross-validated score."""

import numpy as np
import pandas as pd
import pytest

from fsrepro.tables import read_study
from fsrepro.tables.checks.integer_targets import infer_integer_task

ROW_COUNT = 600


def read_frame(directory, table):
    table.to_csv(directory / "table.csv", index=False)
    return read_study(directory / "table.csv", "price")


def simulate_houses(effects, unobserved_effects):
    """Simulate prices from three features that share `effects`, plus `unobserved_effects`."""
    rng = np.random.default_rng(1)
    features = effects[:, None] + 0.6 * rng.normal(size=(ROW_COUNT, 3))
    price = features.sum(axis=1) + unobserved_effects + rng.normal(size=ROW_COUNT)
    return pd.DataFrame(features.round(2)).add_prefix("x").assign(price=price.round(2))


def test_read_study_stops_on_year_only_if_residuals_drift(tmp_path, raises_diagnostic):
    year = np.random.default_rng(0).integers(1900, 2010, ROW_COUNT)
    trend = (year - 1955) / 30
    table = read_frame(tmp_path, simulate_houses(trend, 0).assign(year_built=year))
    assert "year_built" in table.X and table.times is None
    with raises_diagnostic("drift_by_time", "year_built"):
        read_frame(tmp_path, simulate_houses(trend, 3 * np.sin(year / 5)).assign(year_built=year))


def test_read_study_stops_on_category_only_if_residuals_cluster(tmp_path, raises_diagnostic):
    rng = np.random.default_rng(0)
    codes = rng.integers(25, size=ROW_COUNT)
    areas = [f"{chr(65 + code)}ville" for code in codes]
    effects, unobserved_effects = rng.normal(size=(2, 25))[:, codes]
    table = read_frame(tmp_path, simulate_houses(effects, 0).assign(zone=areas))
    assert "zone" in table.X and table.groups is None
    with raises_diagnostic("ambiguous_group_key", "zone"):
        read_frame(tmp_path, simulate_houses(effects, 3 * unobserved_effects).assign(zone=areas))


@pytest.mark.parametrize(
    ("name", "first", "counts", "expected"),
    [
        ("target", 0, [50, 50, 50], "classification"),
        ("target", 1, [110, 60, 70, 50, 50, 20], "classification"),
        ("children", 0, [90, 120, 160, 70, 30, 9, 4], "regression"),
        ("quality", 3, [10, 50, 680, 640, 200, 18], "regression"),
        ("digit", 0, [50] * 10, None),
        ("ward", 101, [10, 50, 680, 640, 200, 18], None),
        ("stage", 1, [80, 40, 10], None),
        ("site", 0, [90, 10, 160, 20, 130, 9], None),
    ],
)
def test_infer_integer_task_uses_values_and_frequencies(name, first, counts, expected):
    y = pd.Series(np.repeat(first + np.arange(len(counts)), counts), name=name, dtype=float)
    assert infer_integer_task(y) == expected
