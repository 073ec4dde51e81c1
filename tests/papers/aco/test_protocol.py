import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.datasets import DatasetUnavailable, load
from fsrepro.papers.aco import illustrations, protocol, published
from fsrepro.papers.aco.experiments import aco_all_features, aco_runs, run_with_baselines
from fsrepro.papers.study import Study

IMBALANCED_Y = np.repeat([0, 1], [3700, 72])
THYROID_DESIGN = protocol.DESIGNS["thyroid_sick"]


@given(st.integers(0, 2**32 - 1), st.sampled_from(protocol.SAMPLINGS))
def test_sample_row_indices_has_expected_sizes_and_classes(seed, sampling):
    train, test = protocol.sample_row_indices(IMBALANCED_Y, THYROID_DESIGN, seed, sampling)
    expected = {"enriched": (150, 56, 52), "natural": (150, 56, 4), "all": (2747, 1025, 72)}
    assert (
        len(train),
        len(test),
        IMBALANCED_Y[train].sum() + IMBALANCED_Y[test].sum(),
    ) == expected[sampling]
    assert len({*train, *test}) == len(train) + len(test)
    assert abs(IMBALANCED_Y[test].mean() - IMBALANCED_Y[train].mean()) < 1 / len(test)


@pytest.mark.parametrize("name", protocol.DATASETS)
def test_split_dataset_matches_published_sizes(name):
    try:
        sample = protocol.split_dataset(load(name), 0)
    except DatasetUnavailable:
        pytest.skip("The data set is unavailable.")
    assert len({*sample.train, *sample.test}) == published.TABLE_1.loc[name, "rows"]
    assert len(sample.test) == protocol.DESIGNS[name].test_rows
    assert np.isfinite(sample.X).all()


def test_preprocess_features_fits_on_training_rows_only():
    X = np.array([[0.0], [1.0], [10.0], [np.nan], [100.0]])
    assert protocol.preprocess_features(X, np.arange(3)).ravel() == pytest.approx(
        [-1, -0.8, 1, -0.8, 19]
    )
    assert protocol.preprocess_features(X, np.arange(3), scaled=False).ravel().tolist() == [
        0,
        1,
        10,
        1,
        100,
    ]


def test_run_search_covers_all_sizes_and_scores_on_test_rows():
    sample = protocol.split_dataset(load("heart"), 0)
    selector = protocol.run_search(sample, 0, epochs=2, n_generations=1)
    assert selector.generations_["size"].tolist() == list(range(4, 12))
    correct_counts = selector.history_["score"].to_numpy() * len(sample.test)
    assert correct_counts == pytest.approx(correct_counts.round())


def test_aco_outputs_matches_final_network_of_aco_runs():
    run = aco_runs("heart", 0, size_step=20)
    (unit,) = illustrations.aco_outputs("heart", 0, subset="+".join(map(str, run["subset"])))
    assert unit["accuracy"] == run["accuracy"]
    assert np.flatnonzero((unit["output"] > 0.5) != unit["target"]).tolist() == list(unit["wrong"])


def test_run_with_baselines_joins_baseline_of_same_split():
    rows = run_with_baselines(Study(), "hepatitis", [1], size_step=20, scaled=False)
    baseline = aco_all_features("hepatitis", 1, scaled=False)
    assert rows[list(baseline)].to_dict("records") == [baseline]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"sampling": "half"}, "sampling"), ({"priced": True}, "costs"), ({"q0": 1.5}, "q0")],
)
def test_aco_runs_rejects_invalid_setting(settings, message):
    with pytest.raises(ValueError, match=message):
        aco_runs("wpbc", 0, **settings)


def test_aco_runs_propagates_keyboard_interrupt(monkeypatch):
    def raise_interrupt(*arguments):
        """Simulate Ctrl-C during the search."""
        raise KeyboardInterrupt

    monkeypatch.setattr("fsrepro.search.ant_colony.apply_global_update", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        aco_runs.compute_rows({"dataset": "heart", "seed": 0, "epochs": 1})
