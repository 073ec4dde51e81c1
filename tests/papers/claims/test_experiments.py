import numpy as np
import pytest

from fsrepro.papers.claims import evidence
from fsrepro.papers.claims.experiments import (
    claim_class_runs,
    claim_epoch_runs,
    compute_accuracy_loss,
)
from fsrepro.papers.claims.verdicts import judge_claims


def test_accuracy_loss_scores_choice_with_other_initialization():
    long = np.array([[0.9, 0.6, 0.5], [0.7, 0.8, 0.4]])
    short = np.array([[0.1, 0.1, 0.5], [0.5, 0.1, 0.5]])
    # Long training chooses 0 and 1, which score 0.7 and 0.6. Short chooses 2, and ties 0 with 2.
    assert compute_accuracy_loss(short, long) == pytest.approx((0.7 + 0.6) / 2 - (0.4 + 0.7) / 2)
    assert compute_accuracy_loss(long, long) == 0


def test_claim_epoch_runs_loss_matches_its_scores():
    row = claim_epoch_runs("wpbc", 0)
    short, long = (row[name].reshape(2, 5) for name in ("short", "long"))
    assert row["loss"] == pytest.approx(compute_accuracy_loss(short, long), abs=1e-6)


def test_claim_class_runs_compares_two_classes_with_all():
    assert [row["n_classes"] for row in claim_class_runs("dermatology", 0)] == [2, 6]


def test_judge_claims_derives_published_column_from_paper_tables():
    tables = evidence.build_published_tables()
    published = judge_claims(tables, tables).set_index(["number", "dataset"])["published"]
    assert published[7, "wdbc"] == 0.9557
    assert published[9, "dermatology"] == pytest.approx(0.95 - 0.68)
    assert published[11, "credit"] == pytest.approx(0.8564)
    assert published[13, "breast"] == pytest.approx((182 + 272 + 326 + 128 + 74 + 272) / 6 / 511)
    assert published[12].tolist() == [1, 1, 1, 1]
    assert published[14].to_dict() == {"heart": 1, "credit": 5 / 6, "hepatitis": 1}
