import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from fsrepro.datasets import DatasetUnavailable
from fsrepro.papers.wide import data, findings, methods
from fsrepro.papers.wide.experiments import TRUE_SUBSET, wide_runs


@pytest.mark.parametrize("method", methods.METHODS)
def test_wide_runs_selection_ignores_held_out_labels(method, monkeypatch):
    monkeypatch.setattr(methods, "SEARCH_EPOCHS", 2)
    monkeypatch.setattr(methods, "FINAL_EPOCHS", 5)
    split = data.split_dataset("wide_100", 0)
    original = wide_runs("wide_100", 0, method=method)
    monkeypatch.setattr(
        data, "split_dataset", lambda *_: split._replace(y_held_out=1 - split.y_held_out)
    )
    flipped = wide_runs("wide_100", 0, method=method)
    assert flipped["accuracy"] == pytest.approx(1 - original["accuracy"])
    assert (flipped["size"], flipped["true_found"]) == (original["size"], original["true_found"])


def test_generated_relevant_columns_have_the_mean_shift():
    columns = findings.compute_f_statistics(100, 0)
    split = data.split_dataset("wide_100", 0)
    shifts = split.X_held_out[split.y_held_out == 1].mean(axis=0) - split.X_held_out[
        split.y_held_out == 0
    ].mean(axis=0)
    assert np.array_equal(shifts > data.MEAN_SHIFT / 2, columns["relevant"])
    row = wide_runs("wide_100", 0, method=TRUE_SUBSET)
    assert (row["size"], row["true_found"]) == (8, 8)
    assert row["accuracy"] == pytest.approx(0.87, abs=0.04)


def test_select_after_screening_returns_original_column_indices():
    split = data.split_dataset("wide_1000", 0)

    def select_top_columns(X, y, seed):
        return methods.Selection(methods.rank_columns(X, y)[:3], None)

    selected = methods.select_after_screening(select_top_columns, split.X, split.y, 0).columns
    assert np.array_equal(selected, methods.rank_columns(split.X, split.y)[:3])


def test_data_directory_is_read_and_missing_file_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv(data.DIRECTORY_VARIABLE, "")
    with pytest.raises(DatasetUnavailable, match="colon/colon.mat"):
        data.hash_wide_dataset("colon")
    (tmp_path / "colon").mkdir()
    savemat(tmp_path / "colon/colon.mat", {"X": np.eye(20), "Y": [[-1], [1]] * 10})
    data.set_data_directory(str(tmp_path))
    split = data.split_dataset("colon", 0)
    data.split_dataset.cache_clear()
    assert (len(split.y), len(split.y_held_out)) == (14, 6)
    assert not (split.X @ split.X_held_out.T).any()
    assert np.array_equal(split.y, split.X.argmax(axis=1) % 2)


@pytest.mark.parametrize("name", ["haert", "wide_5", "wide_999999999"])
def test_hash_wide_dataset_rejects_invalid_name(name):
    with pytest.raises(ValueError, match=f"wide_N.*{name!r}"):
        data.hash_wide_dataset(name)


def test_describe_comparisons_follows_paired_differences():
    scores = {
        findings.REFERENCE_METHOD: [0.8, 0.7, 0.9],
        "GA": [0.7, 0.6, 0.8],
        "L1 selection": [0.85, 0.75, 0.95],
        "ant colony": [0.9, 0.8, 0.7],
    }
    rows = (
        pd.DataFrame({name: 4 * values for name, values in scores.items()})
        .rename_axis("seed")
        .reset_index()
    )
    rows = rows.melt("seed", var_name="method", value_name="accuracy").assign(dataset="toy")
    text = findings.describe_comparisons(rows)
    assert text.endswith(
        "It beats the GA by 10.0 points. It trails the lasso by 5.0 points. "
        "It cannot be told apart from the ant colony."
    )
    assert "3 seeds are too few" in findings.describe_comparisons(rows[rows["seed"] < 3])
