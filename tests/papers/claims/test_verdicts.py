"""Check that every claim can reach every verdict on synthetic runs."""

import numpy as np
import pandas as pd
import pytest

from fsrepro.papers.claims.catalogue import CLAIMS
from fsrepro.papers.claims.verdicts import judge_claims

SEEDS = np.arange(80)
NOISE = np.tile([-1.0, 1.0], 40)
# A random effect shared by a seed's runs. It masks every effect below unless runs are paired.
SEED_EFFECT = np.linspace(-0.3, 0.3, 80)
EFFECTS = {"holds": 0.05 + NOISE / 100, "fails": -0.05 + NOISE / 100, "inconclusive": NOISE / 5}
LOSSES = {"holds": NOISE / 100, "fails": EFFECTS["holds"], "inconclusive": NOISE / 5}
DISTANCES = {"holds": 0.005, "fails": 0.1, "inconclusive": 0.015}
SUCCESSES = {"holds": SEEDS >= 0, "fails": SEEDS % 4 == 0, "inconclusive": SEEDS % 10 > 0}
DEFAULT_COLUMNS = {"accuracy": 0.8, "all_accuracy": 0.8, "size": 5, "n_features": 14}
DEFAULT_COLUMNS |= {"optimum": 0.8, "share": 0.2}


def make_runs(**columns):
    """Return one synthetic run per seed, with `columns` overriding the defaults."""
    return pd.DataFrame({"dataset": "toy", "seed": SEEDS} | DEFAULT_COLUMNS | columns)


def make_sweep_factory(claimed_values, other_values):
    """Return a factory of sweep runs that compare `claimed_values` with `other_values`."""

    def make_sweep_runs(verdict):
        """Return one table of runs per value, with the effect that yields `verdict`."""
        parts = [
            make_runs(value=value, accuracy=0.6 + SEED_EFFECT + EFFECTS[verdict])
            for value in claimed_values
        ]
        return [
            *parts,
            *(make_runs(value=value, accuracy=0.6 + SEED_EFFECT) for value in other_values),
        ]

    return make_sweep_runs


def make_offset_factory(column):
    """Return a factory of runs whose `column` is offset from the published value by verdict."""
    return lambda verdict: [
        make_runs(**{column: DEFAULT_COLUMNS[column] + DISTANCES[verdict] + NOISE / 100})
    ]


def make_gain_runs(verdict):
    """Return runs whose accuracy gain over all features yields `verdict`."""
    return [
        make_runs(all_accuracy=0.6 + SEED_EFFECT, accuracy=0.6 + SEED_EFFECT + EFFECTS[verdict])
    ]


RUN_FACTORIES = [
    make_sweep_factory([5], [3, 8, 12]),
    make_sweep_factory([5], [8, 12]),
    make_sweep_factory([0.8], [0.6, 1.0]),
    make_sweep_factory([0.8, 0.9], [0.6, 1.0]),
    make_sweep_factory([5], [3, 8]),
    make_offset_factory("all_accuracy"),
    make_offset_factory("accuracy"),
    make_offset_factory("size"),
    make_gain_runs,
    lambda verdict: [make_runs(loss=LOSSES[verdict])],
    make_offset_factory("optimum"),
    lambda verdict: [make_runs(), make_runs(accuracy=np.where(SUCCESSES[verdict], 0.777, 0.775))],
    make_offset_factory("share"),
    lambda verdict: [
        make_runs(),
        make_runs(dataset="wide", n_features=19, share=0.2 - EFFECTS[verdict] / 4),
    ],
    lambda verdict: [make_runs(), make_runs(size=np.where(SUCCESSES[verdict], 7, 8))],
    make_gain_runs,
    lambda verdict: [
        make_runs(n_classes=2, shortfall=SEED_EFFECT),
        make_runs(n_classes=6, shortfall=SEED_EFFECT + EFFECTS[verdict]),
    ],
]
CASES = list(zip(CLAIMS, RUN_FACTORIES, strict=True))
parametrize_claims = pytest.mark.parametrize(
    ("claim", "run_factory"), CASES, ids=[str(c.number) for c in CLAIMS]
)


def judge_one_claim(claim, rows):
    """Return the verdict rows of `claim` on `rows`."""
    published = {"networks": make_runs().head(1), "genetic": make_runs().head(1)}
    table = judge_claims({claim.evidence: rows}, published)
    return table[table["text"] == claim.text]


def test_claims_are_numbered_1_to_16():
    assert {claim.number for claim in CLAIMS} == set(range(1, 17))


@parametrize_claims
@pytest.mark.parametrize("verdict", ["holds", "fails", "inconclusive"])
def test_judge_claims_reaches_each_verdict(claim, run_factory, verdict):
    row = judge_one_claim(claim, pd.concat(run_factory(verdict), ignore_index=True)).iloc[0]
    assert (row["verdict"], row["runs"]) == (verdict, 80)
    assert row["low"] <= row["ours"] <= row["high"]


@parametrize_claims
def test_judge_claims_gives_no_verdict_for_nine_seeds(claim, run_factory):
    rows = pd.concat(run_factory("fails"), ignore_index=True).query("seed < 9")
    assert set(judge_one_claim(claim, rows)["verdict"]) == {"no verdict"}


@parametrize_claims
def test_judge_claims_notes_direction_of_failure(claim, run_factory):
    note = judge_one_claim(claim, pd.concat(run_factory("fails"), ignore_index=True))["note"].iloc[
        0
    ]
    assert note.startswith(("behind", "published below all our runs", "our"))


def test_judge_claims_gives_no_verdict_without_claimed_setting():
    rows = pd.concat(make_sweep_factory([4], [3, 8])("holds"), ignore_index=True)
    assert judge_claims({"ants": rows}, {})["verdict"].tolist() == ["no verdict", "no verdict"]


def test_judge_claims_skips_claim_14_for_small_datasets():
    rows = pd.concat([make_runs(), make_runs(dataset="small", n_features=9)], ignore_index=True)
    table = judge_claims({"genetic": rows}, {})
    assert table.query("number == 15")["dataset"].tolist() == ["toy", "small"]
    assert table.query("number == 14")["dataset"].tolist() == ["toy"]
