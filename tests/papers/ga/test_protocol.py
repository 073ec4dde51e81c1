import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from fsrepro.datasets import DatasetUnavailable
from fsrepro.papers.ga import protocol


# Medians over 100 fold assignments from an independent implementation, with pooled accuracy.
@pytest.mark.parametrize(
    ("dataset", "imputation", "median"),
    [
        ("breast", "mean", 0.9780),
        ("heart", "mean", 0.8333),
        ("credit", "mean", 0.8565),
        ("hepatitis", "median", 0.8452),
    ],
)
def test_median_optimum_agrees_with_an_independent_implementation(dataset, imputation, median):
    try:
        optima = [
            protocol.compute_reference_scores(dataset, seed, imputation, False).optimum
            for seed in range(100)
        ]
    except DatasetUnavailable:
        pytest.skip(f"{dataset} is unavailable.")
    assert np.median(optima) == pytest.approx(median, abs=0.004)


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("imputation", ["mean", "median"])
def test_reference_scores_match_cross_val_score(imputation, standardise):
    model, X, y, folds = protocol.build_task("hepatitis", 1, imputation, standardise)
    optimum, subset, all_features = protocol.compute_reference_scores(
        "hepatitis", 1, imputation, standardise
    )
    assert optimum == pytest.approx(cross_val_score(model, X[:, subset], y, cv=folds).mean())
    assert all_features == pytest.approx(cross_val_score(model, X, y, cv=folds).mean())


def test_load_rows_drops_incomplete_rows_only_for_breast():
    breast, hepatitis = (protocol.load_rows(name)[0] for name in ("breast", "hepatitis"))
    assert (len(breast), np.isnan(breast).sum()) == (683, 0)
    assert (len(hepatitis), np.isnan(hepatitis).sum()) == (155, 167)


def test_make_folds_is_stratified_and_seeded():
    _, y = protocol.load_rows("heart")
    first, repeated, other = (
        [test.tolist() for _, test in protocol.make_folds(y, seed)] for seed in (0, 0, 1)
    )
    assert first == repeated != other
    assert [(y[test] == "present").sum() for test in first] == [12] * 10
    assert sorted(row for test in first for row in test) == list(range(270))


def test_operators_are_numbered_as_in_table_2():
    assert protocol.OPERATORS[2] == ("one_point", "tournament")
    assert protocol.OPERATORS[5] == ("uniform", "roulette")


def test_class_order_affects_only_ties():
    first, last = (protocol.build_task("hepatitis", 0, ties=ties) for ties in protocol.TIES)
    most_missing_mask = np.arange(19) == np.isnan(first.X).sum(axis=0).argmax()
    assert first.build_scorer()(most_missing_mask) != last.build_scorer()(most_missing_mask)
    assert first.build_scorer()(~most_missing_mask) == last.build_scorer()(~most_missing_mask)


def test_build_task_imputes_before_splitting():
    X, y = protocol.load_rows("hepatitis")
    row, column = np.argwhere(np.isnan(X))[0]
    for imputation, source in (("overall_mean", X), ("class_mean", X[y == y[row]])):
        imputed = protocol.build_task("hepatitis", 0, imputation).X
        assert imputed[row, column] == pytest.approx(np.nanmean(source[:, column]))
        assert np.array_equal(imputed[~np.isnan(X)], X[~np.isnan(X)])
