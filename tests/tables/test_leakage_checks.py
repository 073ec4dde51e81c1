"""Checks for leakage: grouped rows, drift in time, censored targets and ambiguous tasks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables import read_study


@pytest.fixture(scope="module")
def table_reader(tmp_path_factory):
    def read_frame(table, target="y", **options):
        table.to_csv(path := tmp_path_factory.mktemp("leaks") / "t.csv", index=False)
        return read_study(path, target, **options)

    return read_frame


def build_features(values):
    return pd.DataFrame(np.round(values, 3)).add_prefix("x")


def simulate_mice(n_replicates=15, noise=0.3, seed=0):
    """Simulate 16 mice whose label is independent of the features, indexed by mouse."""
    rng = np.random.default_rng(seed)
    mouse = np.repeat(np.arange(16), n_replicates)
    table = build_features(
        rng.normal(size=(16, 10))[mouse] + noise * rng.normal(size=(len(mouse), 10))
    )
    return table.assign(y=rng.permutation(16)[mouse] % 2).set_axis(mouse)


def add_replicate_ids(table, id_format, name="MouseID"):
    replicate = table.groupby(level=0).cumcount() + 1
    pairs = zip(307 + 13 * table.index, replicate, strict=True)
    return table.assign(
        **{name: [id_format.format(m=m, r=r, a=chr(96 + r % 26)) for m, r in pairs]}
    )


def assert_grouped_by_mouse(result, table):
    assert np.array_equal(pd.factorize(result.groups)[0], pd.factorize(table.index)[0])


@pytest.mark.parametrize(
    "id_format",
    ["{m}_{r}", "{m}-{r:02}", "{m}.{r}", "{m}{a}", "M{m}R{r}", "rep{r}_{m}", "{m} ({r})"]
    + ["{m}{r:02}", "lab/{m}/{r}.tif", "{m}_{a}_{r}", "{m}#{r}"],
)
@pytest.mark.parametrize("name", ["MouseID", "sample", ""])
def test_replicates_are_grouped_for_each_id_format(table_reader, id_format, name):
    table = add_replicate_ids(simulate_mice(noise=1), id_format, name).sample(
        frac=1, random_state=0
    )
    result = table_reader(table)
    assert_grouped_by_mouse(result, table)
    assert result.X.shape[1] == 10


@pytest.mark.parametrize("n_replicates", [2, 3, 11, 120])
def test_replicates_are_grouped_for_each_replicate_count(table_reader, n_replicates):
    table = add_replicate_ids(simulate_mice(n_replicates), "{m}_{r}")
    assert_grouped_by_mouse(table_reader(table), table)


def test_groups_option_uses_stem_of_unique_ids(table_reader):
    table = add_replicate_ids(simulate_mice(), "{m}_{r}")
    assert_grouped_by_mouse(table_reader(table, groups="MouseID"), table)


def test_repeated_samples_are_grouped_by_subject(table_reader):
    table = simulate_mice(6)
    ids = [f"{307 + mouse}_{row % 2}" for row, mouse in enumerate(table.index)]
    assert_grouped_by_mouse(table_reader(table.assign(sample_id=ids)), table)


def test_panel_key_raises_ambiguity(table_reader, raises_diagnostic):
    table = simulate_mice(4, noise=9).assign(week=[0, 1, 2, 4] * 16, y=np.arange(64) % 3 > 0)
    evidence = Diagnostic("key_panel", ("v",), {"occasion": "week"})
    with raises_diagnostic("ambiguous_group_key", "v", evidence=evidence):
        table_reader(table.assign(v=307 + 13 * table.index))


def test_missing_text_keys_become_singleton_groups(table_reader):
    table = simulate_mice(3)
    titles = [None, None, *(f"The {chr(65 + mouse)} story" for mouse in table.index[2:])]
    assert table_reader(table.assign(title=titles)).groups.nunique() == 18


def test_arm_and_site_prefixes_are_not_grouped(table_reader):
    rng = np.random.default_rng(0)
    y = np.arange(200) // 100
    table = build_features(rng.normal(y[:, None], size=(200, 5))).assign(y=y)
    arms = [f"{('ctrl', 'case')[row // 100]}_{row % 100}" for row in range(200)]
    sites = [f"{row % 8:02}-{row // 8:03}" for row in range(200)]
    for ids in (arms, sites, range(1001, 1201)):
        assert table_reader(table.assign(id=ids)).groups is None
        assert table_reader(table.assign(id=ids), groups="id").groups.is_unique


@pytest.mark.parametrize("n_replicates", [3, 15])
def test_replicate_clusters_raise_ambiguity(table_reader, n_replicates, raises_diagnostic):
    table = simulate_mice(n_replicates, noise=0.2).sample(frac=1, random_state=0)
    with raises_diagnostic("replicate_clusters"):
        table_reader(table)
    groups = table_reader(table, group_alike=True).groups
    assert groups.nunique() >= 15 and groups.groupby(table.index).nunique().max() == 1
    assert table_reader(table, groups=False).groups is None


@pytest.mark.parametrize("values", [lambda m: 307 + 13 * m, lambda m: 20 + m**0.5])
def test_unnamed_key_or_group_attribute_raises_ambiguity(table_reader, values, raises_diagnostic):
    table = simulate_mice(noise=0.7).sample(frac=1, random_state=0)
    with raises_diagnostic("ambiguous_group_key", "v"):
        table_reader(table.assign(v=values(table.index)))


@given(st.integers(0, 999), st.integers(30, 300), st.integers(1, 6))
def test_independent_rows_with_strong_signal_are_not_grouped(table_reader, seed, n_rows, n_factors):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n_rows, n_factors))
    table = build_features(
        factors @ rng.normal(size=(n_factors, 6)) + rng.normal(0, 0.1, (n_rows, 6))
    )
    table["years"] = (50 + 10 * factors[:, 0]).round()
    table["seen"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=n_rows), "D")
    table["y"] = factors[:, 0] > 0
    assert table_reader(table.sort_values(["y", "x0", "seen"][seed % 3])).groups is None


def test_measurement_with_derived_columns_is_not_group_key(table_reader):
    rng = np.random.default_rng(0)
    stay = rng.integers(50, 100, 3000)
    died = rng.random(3000) < (stay - 50) / 100
    cause = np.where(died & (rng.random(3000) < 0.1), rng.choice(list("abc"), 3000), None)
    table = pd.DataFrame({"stay": stay, "curve": (stay - 70) ** 2, "cause": cause, "y": died})
    assert table_reader(table).groups is None


def simulate_random_walks(n_rows=300):
    values = np.random.default_rng(0).normal(size=(n_rows, 6)).cumsum(axis=0)
    return build_features(values).rename(columns={"x0": "y"})


DAYS, MONTHS = (pd.date_range("1990-01-01", periods=300, freq=step) for step in ("D", "MS"))
TIME_COLUMNS = {
    **{
        form: DAYS.strftime(form) for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M")
    },
    **{form: DAYS.strftime(form) for form in ("%d%b%Y", "%B %d, %Y", "%Y%m%d", "%Y-%m-%dT%H:%MZ")},
    **{form: MONTHS.strftime(form) for form in ("%Y-%m", "%b %Y", "%m/%Y", "%YM%m")},
    "quarters": [f"{1900 + row // 4} Q{row % 4 + 1}" for row in range(300)],
    "weeks": [f"{2000 + row // 52}-W{row % 52 + 1:02}" for row in range(300)],
    "serial numbers": 45000 + np.arange(300),
    "counter": np.arange(300),
}


@pytest.mark.parametrize("time_format", TIME_COLUMNS)
def test_drift_raises_until_time_is_set(table_reader, time_format, raises_diagnostic):
    table = (
        simulate_random_walks()
        .assign(date=TIME_COLUMNS[time_format])
        .sample(frac=1, random_state=0)
    )
    with raises_diagnostic("drift_by_time", "date", match="--time COLUMN"):
        table_reader(table)
    assert table_reader(table, time="date").times.tolist() == (table.index + 1).tolist()
    assert table_reader(table, time=False).times is None


@pytest.mark.parametrize(
    "table",
    [
        simulate_random_walks().assign(year=1990 + np.arange(300) // 12),
        simulate_random_walks().assign(y=lambda table: table["y"] > table["y"].median(), date=DAYS),
        pd.concat(
            [simulate_random_walks(900)[k::3].assign(date=DAYS, series="abc"[k]) for k in range(3)]
        ),
    ],
    ids=["tied years", "classes", "several series"],
)
def test_drift_is_detected_with_ties_classes_and_panels(table_reader, table, raises_diagnostic):
    with raises_diagnostic("drift_by_time"):
        table_reader(table.sample(frac=1, random_state=0))


def test_drift_is_detected_from_line_order(table_reader, raises_diagnostic):
    with raises_diagnostic("drift_by_line", match="--time-by-line"):
        table_reader(simulate_random_walks())
    assert table_reader(simulate_random_walks(), time_by_line=True).times.is_monotonic_increasing


@pytest.mark.parametrize(
    ("dates", "code", "details"),
    [
        ([f"{row % 12 + 1}/{row % 7 + 1}/2020" for row in range(300)], "ambiguous_date_order", {}),
        (["13/1/2020", "1/13/2020"] * 150, "ambiguous_date_order", {}),
        (["soon", *DAYS[1:].strftime("%Y-%m-%d")], "missing_time", {"lines": [2]}),
    ],
)
def test_time_column_without_total_order_is_rejected(
    table_reader, dates, code, details, raises_diagnostic
):
    with raises_diagnostic(code, **details):
        table_reader(simulate_random_walks().assign(date=dates), time="date")


def simulate_survival(time, event):
    rng = np.random.default_rng(0)
    days, limit = rng.exponential(900, 200).round(), rng.uniform(500, 2000, 200).round()
    columns = {time: np.minimum(days, limit), event: (days < limit).astype(int)}
    return build_features(rng.normal(size=(200, 2))).assign(**columns)


@pytest.mark.parametrize(
    ("time", "event"),
    [
        ("rfstime", "status"),
        ("futime", "death"),
        ("OS_MONTHS", "OS_STATUS"),
        ("time", "DEATH_EVENT"),
    ]
    + [("Follow-up (days)", "outcome"), ("days_to_stroke", "stroke"), ("tenure", "Churn")]
    + [("lenfol", "fstat"), ("t", "censored"), ("Survival Months", "Status"), ("PFS.time", "PFS")],
)
def test_follow_up_time_with_event_raises_ambiguity(table_reader, time, event, raises_diagnostic):
    table = simulate_survival(time, event)
    with raises_diagnostic("follow_up_feature", match="--drop"):
        table_reader(table, event)
    with raises_diagnostic("censored_target"):
        table_reader(table, time, drop=[event])
    assert time not in table_reader(table, event, drop=[time]).X
    assert time in table_reader(table, event, follow_up=False).X


def test_event_is_detected_from_values_or_short_times(table_reader, raises_diagnostic):
    table = simulate_survival("time", "y")
    with raises_diagnostic("follow_up_feature", "time"):
        table_reader(table)
    with raises_diagnostic("censored_target"):
        table_reader(table.assign(y=np.where(table["y"], "Dead", "Alive")), "time")


def test_administrative_censoring_is_detected_without_names(table_reader, raises_diagnostic):
    table = simulate_survival("a", "b").assign(
        y=lambda t: t["a"] < 400, a=lambda t: t["a"].clip(upper=400)
    )
    with raises_diagnostic("follow_up_feature", "a"):
        table_reader(table.drop(columns="b"))


@pytest.mark.parametrize(
    ("time", "event"), [("prothrombin time", "death"), ("time", "sex"), ("days", "marital status")]
)
def test_unrelated_durations_remain_features(table_reader, time, event):
    table = simulate_survival(time, event)
    table[time] = np.random.default_rng(1).gamma(9, 1 + 0.1 * table[event]).round(1)
    assert time in table_reader(table, event).X


@pytest.mark.parametrize(
    ("name", "n_values", "is_regression"),
    [("y", 8, None), ("stage", 3, None), ("pain score", 10, True), ("n_visits", 8, True)]
    + [("y", 11, True), ("class", 3, False), ("label", 20, False), ("score", 2, False)],
)
def test_integer_target_task_is_inferred_or_ambiguous(
    table_reader, name, n_values, is_regression, raises_diagnostic
):
    rng = np.random.default_rng(0)
    table = build_features(rng.normal(size=(200, 2))).assign(
        **{name: rng.integers(n_values, size=200)}
    )
    if is_regression is None:
        with raises_diagnostic("ambiguous_task", match="--task regression"):
            table_reader(table, name)
    else:
        assert table_reader(table, name).is_regression == is_regression
