"""Identifiers are left out with or without a telling name, and long measurements are kept."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsrepro.tables import ID_CODES, read_study

ROW_COUNT = 240


@pytest.fixture(scope="module")
def column_reader(tmp_path_factory):
    def read_column(name, values, y=None, **options):
        rng = np.random.default_rng(99)
        y = rng.integers(2, size=ROW_COUNT) if y is None else y
        table = pd.DataFrame({"crp": rng.normal(size=ROW_COUNT), name: values, "y": y})
        table.to_csv(path := tmp_path_factory.mktemp("ids") / "table.csv", index=False)
        return read_study(path, "y", **options)

    return read_column


def draw_numbers(rng, digit_count):
    return rng.integers(10 ** (digit_count - 1), 10**digit_count, ROW_COUNT)


def add_duplicates_and_missing_values(rng, values):
    values = pd.Series(values, dtype=object)
    values.iloc[:12] = values.iloc[100:112].to_numpy()
    return values.mask(rng.random(ROW_COUNT) < 0.1)


NUMBER_GENERATORS = {
    "phone": lambda rng: draw_numbers(rng, 10),
    "Mobile": lambda rng: rng.choice([415, 510, 650], ROW_COUNT) * 10**7 + draw_numbers(rng, 7),
    "Tel. No": lambda rng: draw_numbers(rng, 10) + 10**10 * (rng.random(ROW_COUNT) < 0.4),
    "SSN": lambda rng: rng.integers(10**6, 9 * 10**8, ROW_COUNT),
    "account": lambda rng: draw_numbers(rng, 8),
    "card_number": lambda rng: draw_numbers(rng, 16),
    "chart": lambda rng: 50_000 + rng.permutation(ROW_COUNT),
}


@pytest.mark.parametrize("is_complete", [True, False])
@pytest.mark.parametrize("has_name", [True, False])
@pytest.mark.parametrize("kind", NUMBER_GENERATORS)
def test_read_study_leaves_out_assigned_numbers(column_reader, kind, has_name, is_complete):
    rng = np.random.default_rng(0)
    name, values = kind if has_name else "v7", NUMBER_GENERATORS[kind](rng)
    values = values if is_complete else add_duplicates_and_missing_values(rng, values)
    table = column_reader(name, values)
    assert list(table.X) == ["crp"] and table.left_out[name].code in ID_CODES


@pytest.mark.parametrize("name", ["insurance no", "Policy", "claim_ref", "phone"])
def test_read_study_leaves_out_short_named_numbers(column_reader, name):
    assert list(column_reader(name, draw_numbers(np.random.default_rng(0), 6)).X) == ["crp"]


@pytest.mark.parametrize(
    ("name", "template"),
    [("v7", template) for template in ("ann{}@example.org", "10.0.{}.17", "2001:db8::{}")]
    + [("v7", template) for template in ("(415) 555-01{}", "078-05-11{}", "QQ 12 34 {} C")]
    + [("v7", "+44 20 7946 09{}"), ("Doctor name", "Dr {}x"), ("address", "{} High Street")],
)
def test_read_study_leaves_out_repeated_contact_details(column_reader, name, template):
    people = np.random.default_rng(0).integers(40, 70, ROW_COUNT)
    assert list(column_reader(name, [template.format(person) for person in people]).X) == ["crp"]


def test_read_study_accepts_phone_column_in_mixed_formats(column_reader):
    numbers = draw_numbers(np.random.default_rng(0), 7)
    values = [f"415{n}" if row % 5 else f"(415) {n}" for row, n in enumerate(numbers)]
    assert list(column_reader("phone", values).X) == ["crp"]


def test_read_study_keeps_offered_identifier(column_reader):
    assert "v7" in column_reader("v7", draw_numbers(np.random.default_rng(0), 10), offer=["v7"]).X


@settings(max_examples=25, derandomize=True)
@given(st.integers(0, 999), st.floats(5, 12), st.floats(0.1, 2.5))
def test_read_study_keeps_lognormal_measurements(column_reader, seed, exponent, sigma):
    values = (10**exponent * np.random.default_rng(seed).lognormal(0, sigma, ROW_COUNT)).round()
    assert "v7" in column_reader("v7", values).X


@pytest.mark.parametrize(
    ("name", "generate"),
    [
        ("population", lambda rng: draw_numbers(rng, 7)),
        ("market cap", lambda rng: draw_numbers(rng, 10)),
        ("v7", lambda rng: 1000 * draw_numbers(rng, 6)),
        ("v7", lambda rng: rng.normal(4.8e6, 4e5, ROW_COUNT).round()),
        ("v7", lambda rng: (1e9 * (1 + rng.pareto(1.5, ROW_COUNT))).round()),
        ("phone calls", lambda rng: rng.poisson(40, ROW_COUNT)),
        ("phone", lambda rng: rng.choice(["yes", "no"], ROW_COUNT)),
        ("cell", lambda rng: rng.poisson(400, ROW_COUNT)),
        ("band", lambda rng: [f"{k}0000-{k}9999" for k in rng.integers(1, 14, ROW_COUNT)]),
    ],
)
def test_read_study_keeps_measurements_and_categories(column_reader, name, generate):
    assert name in column_reader(name, generate(np.random.default_rng(0))).X
