import numpy as np
import pandas as pd
import pytest

from fsrepro.papers.controls import summaries


def make_paired_runs():
    seed_effects, noise = np.linspace(0, 0.5, 10), np.tile([-0.01, 0.01], 5)
    effects = {"paper": 0 * noise, "up": 0.03 + noise, "down": noise - 0.03, "level": noise}
    return pd.concat(
        pd.DataFrame(
            {"dataset": "toy", "seed": range(10), "search": name, "score": seed_effects + effect}
        )
        for name, effect in effects.items()
    )


def test_compare_with_reference_pairs_by_seed_in_any_row_order():
    rows = make_paired_runs().sample(frac=1, random_state=0)
    table = summaries.compare_with_reference(rows, "search", "paper", "score").set_index("search")
    assert table["result"].to_dict() == {"up": "ahead", "down": "behind", "level": "unclear"}
    assert table.loc["up", "mean"] == pytest.approx(0.03)


def test_compare_with_reference_rejects_missing_reference():
    with pytest.raises(ValueError, match="must include 'colony'"):
        summaries.compare_with_reference(make_paired_runs(), "search", "colony", "score")


def test_summarize_stability_scores_equal_and_disjoint_subsets():
    subsets = {"dataset": list("aabb"), "subset": [[0, 1], [0, 1], [0, 1], [2, 3]], "n_features": 4}
    table = summaries.summarize_stability(pd.DataFrame(subsets), ["dataset"])
    assert table["stability"].tolist() == [1, -1]
    assert table["distinct_subsets"].tolist() == [1, 2]
