"""The role that `read_study` assigns to each column, and the prices that `read_costs` reads."""

import numpy as np
import pandas as pd
import pytest

from fsrepro._utils.diagnostics import Diagnostic
from fsrepro.tables import read_costs, read_study

N_ROWS = 120
PATIENT = np.arange(N_ROWS) // 3


@pytest.fixture
def table_reader(tmp_path):
    def read_columns(columns, **options):
        rng = np.random.default_rng(0)
        table = pd.DataFrame(
            {"crp": rng.normal(size=N_ROWS), "y": rng.integers(2, size=N_ROWS)} | columns
        )
        table.to_csv(tmp_path / "table.csv", index=False)
        return read_study(tmp_path / "table.csv", "y", **options)

    return read_columns


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("id", np.arange(N_ROWS) * 977, "row_id"),
        ("", np.arange(N_ROWS), "row_id"),
        ("x", np.random.default_rng(0).permutation(N_ROWS) + 500, "row_id"),
        ("PatientID", 10**17 + np.arange(N_ROWS), "row_id"),
        ("remark", [f"seen by {i} people" for i in range(N_ROWS)], "free_text"),
        ("seen", pd.date_range("2020-01-01", periods=N_ROWS).strftime("%d/%m/%Y"), "date"),
        ("visit date", 45000 + np.arange(N_ROWS) % 7, "date"),
        ("seen", 45000 + np.arange(N_ROWS) % 7, "date"),
        ("unit", ["mg"] * N_ROWS, "constant"),
        ("spare", [""] * N_ROWS, "empty"),
    ],
)
def test_non_feature_column_is_left_out(table_reader, name, values, code):
    table = table_reader({name: values})
    assert list(table.X) == ["crp"] and table.groups is None
    assert next(iter(table.left_out.values())).code == code


def test_measurements_are_not_classified_as_ids(table_reader):
    rng = np.random.default_rng(1)
    age = np.sort(rng.integers(20, 80, N_ROWS))
    columns = {
        "age": age,
        "age band": pd.cut(age, [0, 40, 60, 99], labels=["young", "middle", "old"]),
        "platelets": rng.choice(np.arange(100_000, 400_000), N_ROWS, replace=False),
        "PT": rng.integers(10, 30, N_ROWS),
        "lipid": rng.integers(100, 200, N_ROWS),
        "patient": rng.choice(["yes", "no"], N_ROWS),
        "site_id": rng.integers(4, size=N_ROWS),
    }
    table = table_reader(columns)
    assert list(table.X) == ["crp", *columns] and table.groups is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", PATIENT),
        ("Pat. Nr.", PATIENT * 7 + 1000),
        ("Subject", [f"s{p % 6}" for p in PATIENT]),
        ("ID", PATIENT),
        ("MRN", 10**17 + PATIENT),
        ("animal", [f"K-{p:03}" for p in PATIENT]),
        ("Name", [f"Ann {p}x" for p in PATIENT]),
    ],
)
def test_repeated_patient_id_is_grouped_by_default(table_reader, name, values):
    table = table_reader({name: values, "sample_id": np.arange(N_ROWS)})
    assert table.groups.name == name and list(table.X) == ["crp"]
    assert table.groups.nunique() == len(set(values))


def test_dropped_patient_id_still_defines_groups(table_reader):
    assert table_reader({"patient_id": PATIENT}, drop=["patient_id"]).groups.nunique() == 40


@pytest.mark.parametrize("shuffled", [False, True])
def test_uncertain_group_key_raises_ambiguity(table_reader, shuffled, raises_diagnostic):
    rng = np.random.default_rng(2)
    key = rng.permutation(PATIENT) * 13 if shuffled else PATIENT + 1
    columns = {"lfd": key} | ({"sex": rng.choice(["f", "m"], 1000)[key]} if shuffled else {})
    columns["y"] = rng.integers(2, size=1000)[key]
    with raises_diagnostic("ambiguous_group_key", "lfd"):
        table_reader(columns)
    assert table_reader(columns, groups="lfd").groups.nunique() == 40
    assert "lfd" in table_reader(columns, groups=False).X


def test_zero_inflated_counts_are_not_group_keys(table_reader):
    rng = np.random.default_rng(0)
    days, doses = np.zeros((2, N_ROWS), int)
    admitted = rng.choice(N_ROWS, 20, replace=False)
    days[admitted], doses[admitted] = rng.integers(1, 40, (2, 20))
    table = table_reader({"days": days, "doses": doses})
    assert table.groups is None and list(table.X) == ["crp", "days", "doses"]


@pytest.mark.parametrize("name", ["patient_id", "ID"])
@pytest.mark.parametrize(
    ("values", "code", "details"),
    [
        (["", *PATIENT[1:]], "missing_group", {"lines": [2]}),
        (
            ["" if row % 3 else PATIENT[row] for row in range(N_ROWS)],
            "missing_group",
            {"lines": [row + 2 for row in range(N_ROWS) if row % 3]},
        ),
        ([f"P{PATIENT[row]}_v{row % 3}" for row in range(N_ROWS)], "replicate_ids", {}),
    ],
)
def test_incomplete_or_composite_patient_id_is_rejected(
    table_reader, name, values, code, details, raises_diagnostic
):
    with raises_diagnostic(code, **details):
        table_reader({name: values})


def test_task_is_inferred_from_target(table_reader):
    assert table_reader({"y": np.arange(N_ROWS) % 17}).is_regression
    assert not table_reader({"y": np.arange(N_ROWS) % 17}, task="classification").is_regression
    assert set(table_reader({"y": np.arange(N_ROWS) % 2 * 1.0}).y) == {"0", "1"}
    assert table_reader({"y": np.arange(N_ROWS) % 5}, task="regression").is_regression


def test_drop_unlabelled_removes_rows_without_target(table_reader):
    table = table_reader({"y": ["?", *np.arange(1, N_ROWS) % 2]}, drop_unlabelled=True)
    assert table.y.index[0] == 3 and len(table.X) == N_ROWS - 1


@pytest.mark.parametrize(
    "prices",
    [
        "crp,7.5\nhb,1200\n",
        "Test;Price\nHB;1.200,00 €\nCRP;7,50 €\n",
        "Prices for 2024\n\ntest,lab,cost\ncrp,A,7.5\nid,A,0\nhb,B,1200\n",
    ],
)
def test_read_costs_matches_prices_by_name(table_reader, tmp_path, prices):
    table = table_reader({"hb": np.arange(N_ROWS) / 7, "id": np.arange(N_ROWS)})
    (tmp_path / "prices.csv").write_text(prices, encoding="utf-8")
    assert read_costs(tmp_path / "prices.csv", table).to_dict() == {"crp": 7.5, "hb": 1200}


@pytest.mark.parametrize(
    ("prices", "code", "details"),
    [
        ("crp,1\n", "missing_prices", {"column": "hb"}),
        ("crp,1\nhbb,2\n", "invalid_price_list", {"match": "Did you mean 'hb'"}),
        ("crp,1\nhb,-2\n", "invalid_price_list", {"cause": Diagnostic("negative_prices", ("hb",))}),
        (
            "crp,1\nhb,2\ncrp,3\n",
            "invalid_price_list",
            {"cause": Diagnostic("duplicate_prices", ("crp",))},
        ),
        (
            "name,cost\ncrp,1,5\nhb,2\n",
            "invalid_price_list",
            {"cause": Diagnostic("ragged_price_list")},
        ),
    ],
)
def test_read_costs_rejects_malformed_list(
    table_reader, tmp_path, prices, code, details, raises_diagnostic
):
    table = table_reader({"hb": np.arange(N_ROWS) / 7})
    (tmp_path / "prices.csv").write_text(prices)
    with raises_diagnostic(code, **details):
        read_costs(tmp_path / "prices.csv", table)
