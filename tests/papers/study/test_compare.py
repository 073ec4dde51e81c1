import numpy as np
import pytest

from fsrepro.papers.study import compare, experiment
from fsrepro.papers.study.experiments import expand_grid
from fsrepro.papers.study.store import ResultStore


@experiment(timings=["seconds"], chaotic={"accuracy": 0.25, "subset": None})
def example_runs(dataset, seed):
    raise NotImplementedError


@pytest.fixture
def run_comparison(tmp_path, monkeypatch, capsys):
    """A function that compares two noisy 40-seed runs, and returns the output if they differ."""
    monkeypatch.setattr(compare, "resolve_name", lambda address: example_runs)
    monkeypatch.setenv("FSREPRO_HOME", str(tmp_path / "stored"))

    def write_results(
        directory, rng, seeds=40, shift=0.0, count=7, datasets=("a", "b"), sha="x", stored=()
    ):
        grid = {"dataset": list(datasets), "seed": list(range(seeds))}
        runs = {
            key: [
                {
                    "accuracy": 0.64 + shift + rng.normal(0, 0.03),
                    "subset": rng.permutation(5).tolist(),
                    "seconds": rng.random(),
                    "count": count if run["seed"] == 3 else 7,
                }
            ]
            for key, run in expand_grid(grid).items()
        }
        request = {
            "experiment": "example_runs",
            "function": "m:example_runs",
            "code": [],
            "grid": grid,
        }
        request |= {"data": dict.fromkeys(datasets, sha), "stored": list(stored)}
        ResultStore(tmp_path / directory).update_entries(
            {"n": {"requests": [request]}}, {"example_runs": runs}
        )

    def compare_results(*options, **change):
        write_results("stored", np.random.default_rng(0))
        write_results("recomputed", np.random.default_rng(1), **change)
        status = compare.main([str(tmp_path / "recomputed"), *options])
        return capsys.readouterr().out if status else None

    return compare_results


def test_compare_ignores_noise_in_chaotic_columns_and_timings(run_comparison):
    assert run_comparison() is None
    assert run_comparison("--without", "b", datasets=["a"]) is None


@pytest.mark.parametrize(
    ("change", "expected_text"),
    [
        ({"shift": 0.05}, "the mean of accuracy on a moved by +0.0"),
        ({"count": 8}, "count differs in 2 rows"),
        ({"seeds": 39}, "2 runs are absent"),
        ({"datasets": ["a"]}, "40 runs are absent"),
        ({"sha": "y"}, "The data set a has changed."),
        ({"stored": ["b"]}, "copied, not recomputed"),
    ],
)
def test_compare_reports_each_kind_of_difference(run_comparison, change, expected_text):
    assert expected_text in run_comparison(**change)
