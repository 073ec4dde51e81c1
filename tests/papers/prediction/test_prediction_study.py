import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import scale

from fsrepro.papers.prediction import experiments, findings
from fsrepro.papers.prediction.experiments import OPTIMUM, SEARCHES_BY_STRENGTH
from fsrepro.papers.prediction.lasso import fit_logistic_lasso


def make_runs(accuracies, seeds=12):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "dataset": dataset,
            "seed": seed,
            "method": method,
            "accuracy": accuracy + rng.normal(0, 0.002),
            "search_score": 0.8 + 0.02 * step,
            "size": 3,
            "proved": seed > 0,
        }
        for dataset in "ab"
        for seed in range(seeds)
        for step, (method, accuracy) in enumerate(accuracies.items())
    )


def test_search_runs_optimum_has_highest_search_score():
    rows = pd.DataFrame(experiments.prediction_search_runs("heart", 0)).set_index("method")
    assert rows.loc[OPTIMUM, "proved"]
    assert rows.loc[OPTIMUM, "search_score"] == rows["search_score"].max()
    assert rows.loc[OPTIMUM, "search_score"] > rows.loc[SEARCHES_BY_STRENGTH[0], "search_score"]


def test_held_out_split_is_disjoint_and_standardised_on_training_rows():
    split = experiments._HeldOutSplit("hepatitis", 0)
    assert not set(split.train_indices) & set(split.held_out_indices)
    assert np.allclose(split.X.mean(axis=0), 0)


def test_fit_runs_outperform_majority_class():
    for row in experiments.prediction_fit_runs("heart", 0):
        assert row["accuracy"] > 0.65 and row["common_auroc"] > 0.75


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("thresholds", [[1.5], [-1, 1]])
def test_logistic_lasso_recovers_signal_and_class_prevalence(thresholds):
    rng = np.random.default_rng(0)
    Z = scale(rng.normal(size=(200, 12)))
    y = np.digitize(2 * Z[:, 0] + rng.normal(size=200), thresholds)
    model = fit_logistic_lasso(Z, y, 0)
    assert np.abs(model.coef_).max(axis=0).argmax() == 0
    assert (model.coef_ == 0).any()
    assert model.predict_proba(Z).mean(axis=0) == pytest.approx(np.bincount(y) / 200, abs=0.01)


@pytest.mark.parametrize(
    ("optimum", "verdict"), [(0.85, "a better"), (0.75, "a worse"), (0.8, "no clearly better")]
)
def test_describe_optimum_gain_follows_held_out_accuracy(optimum, verdict):
    runs = make_runs(dict.fromkeys(SEARCHES_BY_STRENGTH, 0.8) | {OPTIMUM: optimum})
    text = findings.describe_optimum_gain(runs)
    assert text.count(f"gives {verdict} model") == 2
    assert "proved in 22 of 24" in text


def test_describe_best_method_requires_enough_seeds():
    accuracies = {"slow": 0.7, "fast": 0.9}
    text = findings.describe_best_method(make_runs(accuracies), "accuracy")
    assert "**fast**" in text and "slow, with 3.0 columns, is clearly behind" in text
    assert "too few" in findings.describe_best_method(make_runs(accuracies, seeds=2), "accuracy")
