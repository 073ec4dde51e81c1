import numpy as np
import pandas as pd
import pytest

from fsrepro.papers.future.findings import describe_variants
from fsrepro.papers.future.prices import select_penalized_feature
from fsrepro.papers.overview import dataset_facts
from fsrepro.papers.study import ParameterError


def make_runs(effects, seeds=12):
    """Build runs whose mean differences from the network are `effects[dataset, model]`."""
    noise = 0.01 * (-1) ** np.arange(seeds)
    variants = {(dataset, "the network"): np.zeros(seeds) for dataset, _ in effects}
    variants |= {key: effect + noise for key, effect in effects.items()}
    return pd.concat(
        pd.DataFrame({"dataset": dataset, "model": model, "seed": range(seeds), "y": 0.8 + scores})
        for (dataset, model), scores in variants.items()
    )


@pytest.mark.parametrize(
    ("rows", "expected_prefix"),
    [
        (
            make_runs({("a", "k-NN"): 0.05, ("b", "k-NN"): 0.1, ("a", "naive Bayes"): -0.2}),
            "k-NN beats the network by 5.0 points on a and by 10.0 on b. "
            "Naive Bayes trails the network by 20.0 points on a.",
        ),
        (
            make_runs({("a", "LDA"): 0.05, ("a", "CHAT"): 0}),
            "LDA beats the network by 5.0 points. No other difference is clear",
        ),
        (make_runs({("a", "LDA"): 0}), "LDA cannot be told apart from the network"),
        (
            make_runs({("a", "LDA"): 0, ("a", "CHAT"): 0}),
            "Nothing can be told apart from the network",
        ),
        (make_runs({("a", "LDA"): 0}).assign(y=1.0), "In every seed, each variant ties with the"),
        (make_runs({("a", "LDA"): 0.2}, seeds=4), "4 seeds are too few for a verdict"),
    ],
)
def test_describe_variants_reports_each_outcome(rows, expected_prefix):
    assert describe_variants(rows, "model", "the network", "y").startswith(expected_prefix)


def test_select_penalized_feature_picks_named_or_most_expensive_and_requires_prices():
    names = ["heart", "hepatitis", "wpbc"]
    facts = pd.DataFrame({"dataset": name} | dataset_facts(name, 0) for name in names)
    assert select_penalized_feature(facts[:2], None) == ("heart", "thal")
    assert select_penalized_feature(facts[:2], "Albumin") == ("hepatitis", "albumin")
    with pytest.raises(ParameterError, match="prices.*wpbc"):
        select_penalized_feature(facts, None)
