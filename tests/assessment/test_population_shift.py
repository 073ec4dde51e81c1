from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fsrepro import SubsetRegressor
from fsrepro.assessment.population import summarise_population
from fsrepro.workflow import SavedModel


def draw_visits(rng, n_patients, n_visits=8):
    """Draw two columns that are constant within a patient, and one that is independent."""
    groups = np.arange(n_patients).repeat(n_visits)
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n_patients)[groups],
            "ward": rng.choice(list("abcd"), n_patients)[groups],
            "pulse": rng.normal(size=len(groups)),
        }
    )
    return X, X["age"] / 10 + X["pulse"] + rng.normal(size=len(groups)), groups


@pytest.fixture(scope="module")
def model():
    X, y, groups = draw_visits(np.random.default_rng(0), 400)
    fitted = SubsetRegressor(min_features=3, curves=False).fit(X, y, groups=groups)
    return SavedModel.from_estimator(fitted, X, y)


def list_shifted_columns(validation):
    return validation.population.query("notable")["column"].tolist()


def test_population_comparison_allows_for_groups(model):
    rng = np.random.default_rng(1)
    shifted = [list_shifted_columns(model.validate(*draw_visits(rng, 30))) for _ in range(60)]
    assert sum(map(bool, shifted)) <= 1


def test_population_comparison_allows_for_training_groups(model):
    rng, n_shifted = np.random.default_rng(2), 0
    for _ in range(30):
        population = summarise_population(model.additive, *draw_visits(rng, 25))
        validation = replace(model, population=population).validate(*draw_visits(rng, 300, 1))
        n_shifted += bool(list_shifted_columns(validation))
    assert n_shifted <= 1


def test_population_comparison_counts_only_known_values(model):
    rng, shifted = np.random.default_rng(3), []
    for _ in range(30):
        X, y, _ = draw_visits(rng, 300, 1)
        validation = model.validate(X.assign(pulse=X["pulse"].where(X.index < 10)), y)
        shifted += validation.population.query("notable and statistic == 'mean'")["column"].tolist()
    assert len(shifted) <= 1


def test_population_comparison_detects_shift_within_groups(model):
    X, y, groups = draw_visits(np.random.default_rng(4), 30)
    validation = model.validate(X.assign(pulse=X["pulse"] + 0.5), y, groups)
    assert list_shifted_columns(validation) == ["pulse"]
