"""A follow-up time is recognised from its distribution, and an ordinary predictor is not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fsrepro.tables import read_study

ROW_COUNT = 600


def read_frame(directory, table, target, **options):
    table.to_csv(directory / "table.csv", index=False)
    return read_study(directory / "table.csv", target, **options)


def simulate_cohort(design, time="v5", event="v6"):
    """Simulate a cohort with staggered entry. Under "cure", events occur early or never."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROW_COUNT, 4)).round(2)).add_prefix("v")
    scale = np.exp(-0.5 * table["v0"])
    if design == "cure":
        is_susceptible = rng.random(ROW_COUNT) < 0.25
        event_times = np.where(is_susceptible, scale * rng.exponential(300, ROW_COUNT), np.inf)
        censoring_times = rng.uniform(100, 5000, ROW_COUNT)
    else:
        event_times = scale * rng.exponential(2000, ROW_COUNT)
        censoring_times = rng.uniform(1200, 2500, ROW_COUNT)
    table[time] = np.ceil(np.minimum(event_times, censoring_times))
    return table.assign(**{event: (event_times < censoring_times).astype(int)})


@pytest.mark.parametrize("design", ["cure", "constant hazard"])
def test_read_study_stops_on_unnamed_follow_up_time(tmp_path, design, raises_diagnostic):
    table = simulate_cohort(design)
    with raises_diagnostic("follow_up_feature", "v5"):
        read_frame(tmp_path, table, "v6")
    with raises_diagnostic("censored_target", "v6"):
        read_frame(tmp_path, table, "v5")
    assert list(read_frame(tmp_path, table, "v6", drop=["v5"]).X) == ["v0", "v1", "v2", "v3"]


@pytest.mark.parametrize(("time", "event"), [("futime", "status"), ("edrel", "rel"), ("v5", "v6")])
def test_read_study_stops_on_follow_up_time_of_other_event(
    tmp_path, time, event, raises_diagnostic
):
    table = simulate_cohort("cure", time, event)
    with raises_diagnostic("follow_up_covariate", time, events=[event]):
        read_frame(tmp_path, table, "v1")
    assert time not in read_frame(tmp_path, table, "v1", drop=[time, event]).X
    assert time in read_frame(tmp_path, table, "v1", follow_up=False).X


@pytest.mark.parametrize("slope", [-2.5, 1.5])
@pytest.mark.parametrize(
    "generate",
    [
        lambda rng: rng.uniform(0, 100, ROW_COUNT),
        lambda rng: rng.exponential(10, ROW_COUNT),
        lambda rng: rng.lognormal(2, 1, ROW_COUNT),
        lambda rng: abs(rng.normal(0, 10, ROW_COUNT)),
        lambda rng: rng.normal(50, 20, ROW_COUNT).clip(0),
        lambda rng: 100 * rng.beta(1.5, 3, ROW_COUNT),
        lambda rng: rng.poisson(rng.gamma(1, 8, ROW_COUNT)),
    ],
)
def test_read_study_keeps_strong_non_negative_predictor(tmp_path, generate, slope):
    rng = np.random.default_rng(0)
    values = generate(rng).round(1)
    died = rng.random(ROW_COUNT) < expit(slope * (values - values.mean()) / values.std())
    table = pd.DataFrame({"crp": rng.normal(size=ROW_COUNT), "marker": values, "died": died})
    assert "marker" in read_frame(tmp_path, table, "died").X
    assert read_frame(tmp_path, table, "marker").is_regression


def test_read_study_keeps_agreed_term_beside_status(tmp_path):
    rng = np.random.default_rng(0)
    months = rng.choice([*range(6, 73, 6), *[60] * 8], ROW_COUNT)
    status = np.where(rng.random(ROW_COUNT) < months / 150, "bad", "good")
    table = pd.DataFrame({"income": rng.normal(size=ROW_COUNT), "Time": months, "Status": status})
    assert "Time" in read_frame(tmp_path, table, "Status").X
