from itertools import product

import numpy as np
import pandas as pd
import pytest

from fsrepro import CHATClassifier
from fsrepro.papers.proofs import example, experiments, findings


def test_margin_terms_reproduce_chat_predictions_on_every_subset():
    X, y, train, test = example.load_example()
    terms = example.compute_margin_terms(X, y, train, test)
    for mask in list(product([True, False], repeat=5))[:-1]:
        names = terms.columns[list(mask)]
        model = CHATClassifier().fit(X[names].iloc[train], y[train])
        is_correct = model.predict(X[names].iloc[test]) == y[test]
        assert np.array_equal(terms[names].sum(axis=1) > 0, is_correct)


@pytest.mark.parametrize("seed", range(10))
def test_search_tree_bounds_every_subset_and_finds_optimum(seed):
    terms = pd.DataFrame(np.random.default_rng(seed).normal(0.4, 1, (30, 6)))
    errors = {
        "".join(map(str, bits)): (terms.to_numpy() @ bits < 0).sum()
        for bits in product([0, 1], repeat=6)
        if any(bits)
    }
    tree = example.build_search_tree(terms)
    assert tree.loc[tree["fate"] == "new record", "errors"].min() == min(errors.values())
    for node in tree.itertuples():
        assert node.errors <= min(n for bits, n in errors.items() if bits.startswith(node.branch))


def test_proof_searches_never_exceed_proved_optimum():
    optimum = experiments.proof_optima("wpbc", 0)
    assert optimum["proved"]
    for method in experiments.SEARCHES:
        result = experiments.proof_searches("wpbc", 0, method=method)
        assert result["search_score"] <= optimum["search_score"]
    assert result["size"] == optimum["features"] == 32


def test_proof_optima_reports_no_optimum_at_node_limit(monkeypatch):
    monkeypatch.setattr(experiments, "MAX_NODES", 1)
    row = experiments.proof_optima("wpbc", 0, model="GaussianNB")
    assert not row["proved"]
    assert "search_score" not in row
    run = {"dataset": "wpbc", "model": "GaussianNB"}
    proved = {"seed": 1, "proved": True, "search_score": 0.9, "held_out": 0.7}
    optima = pd.DataFrame([run | row | {"seed": 0}, run | proved])
    searches = {"seed": [0, 1], "method": "GA", "search_score": 0.85, "held_out": 0.8}
    rows = findings.compute_optimality_gaps(optima, pd.DataFrame(run | searches)).set_index(
        "method"
    )
    assert set(rows["seed"]) == {1}
    assert rows.loc["GA", ["gap", "held_out_gap"]].tolist() == pytest.approx([5, -10])
    assert "1 of 2 runs" in findings.describe_proofs(optima)


def test_proof_searches_impute_values_missing_only_in_held_out_set():
    X, X_held_out, *_ = experiments.split_dataset("wpbc", 2)
    assert np.isnan(X_held_out).any() and not np.isnan(X).any()
    assert experiments.proof_searches("wpbc", 2, method="all features")["held_out"] > 0.5
