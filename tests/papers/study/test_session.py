import json
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from fsrepro._utils.plot_style import create_subplots
from fsrepro.datasets import DatasetCorrupt, DatasetUnavailable
from fsrepro.papers.study import Study, experiment, fingerprint
from fsrepro.papers.study.session import CONTEXT_VARIABLE


@pytest.fixture
def make_command_study(tmp_path, monkeypatch):
    """A factory for a `Study` that is configured as under `fsrepro reproduce`."""

    def make_study(**options):
        defaults = {
            "staging_directory": str(tmp_path / "stage"),
            "cache_directory": str(tmp_path / "cache"),
            "n_jobs": 1,
        }
        with monkeypatch.context() as patch:
            patch.setenv(CONTEXT_VARIABLE, json.dumps(defaults | options))
            return Study()

    return make_study


@pytest.fixture
def stored(toy, make_command_study, tmp_path):
    rows = make_command_study().run(toy.runs, ["heart", "thyroid_sick"], 2, ants=[3, 5])
    shutil.move(tmp_path / "stage" / "results", toy.root)
    shutil.rmtree(tmp_path / "cache")
    toy.pop_calls()
    toy.clear_hash_caches()
    return rows


def test_run_reuses_stored_rows_and_writes_nothing(toy, stored):
    (toy.module_directory / "thyroid_sick.absent").touch()
    before = {path: path.stat().st_mtime_ns for path in toy.root.rglob("*")}
    study = Study()
    rows = study.run(toy.runs, ["heart", "thyroid_sick"], 2, ants=[3, 5])
    pd.testing.assert_frame_equal(rows, stored, check_exact=True)
    assert toy.pop_calls() == []
    study.run(toy.runs, "heart", [1], ants=[5, 7])
    study.table(rows, "table")
    study.figure(create_subplots()[0], "figure")
    assert toy.pop_calls() == ["heart 1 7"]
    assert {path: path.stat().st_mtime_ns for path in toy.root.rglob("*")} == before


def test_study_saves_runs_and_tables_to_output_directory(toy, stored, tmp_path):
    study = Study(tmp_path / "mine")
    study.table(study.run(toy.runs, "heart", 1, ants=[5, 7])[["ants"]], "ants")
    assert (tmp_path / "mine/results/ants.csv").read_text() == "ants\n5\n7\n"
    assert len(pd.read_csv(tmp_path / "mine/results/runs/toy_runs.csv")) == 2
    with pytest.raises(ValueError, match=r"\.\./table"):
        study.table(stored, "../table")
    with pytest.raises(ValueError, match="^out="):
        Study(toy.root)


def test_run_under_command_recomputes_stored_rows_once(toy, stored, make_command_study):
    make_command_study().run(toy.runs, "heart", 1, ants=[3, 5])
    make_command_study().run(toy.runs, "heart", 1, q0=0.8)
    assert toy.pop_calls() == ["heart 0 3", "heart 0 5"]


def test_run_resumes_from_cache_with_truncated_line(toy, make_command_study, tmp_path):
    (toy.module_directory / "3.crash").touch()
    with pytest.raises(RuntimeError):
        make_command_study().run(toy.runs, "heart", 5)
    (toy.module_directory / "3.crash").unlink()
    (cache_file,) = (tmp_path / "cache").glob("*.jsonl")
    cache_file.write_bytes(cache_file.read_bytes()[:-9])
    toy.pop_calls()
    for expected in (["heart 2 5", "heart 3 5", "heart 4 5"], []):
        assert len(make_command_study().run(toy.runs, "heart", 5)) == 5
        assert toy.pop_calls() == expected


@pytest.mark.parametrize("change", ["comment", "code", "data", "library", "setting"])
def test_run_cache_is_invalidated_by_settings_data_code_and_libraries(
    toy, toy_module, make_command_study, change, monkeypatch
):
    make_command_study().run(toy.runs, "heart", 1)
    source = toy.module_directory / "toy_experiments.py"
    if change == "comment":
        source.write_text(f'"""A docstring."""\n{source.read_text()}# A comment.\n')
    elif change == "code":
        edited = source.read_text().replace("ants < 1", "ants < 2")
        source.write_text(edited)
        namespace = dict(vars(toy_module))
        exec(edited, namespace)
        monkeypatch.setattr(toy.runs.function, "__code__", namespace["toy_runs"].function.__code__)
    elif change == "data":
        (toy.module_directory / "heart.changed").touch()
    elif change == "library":
        monkeypatch.setitem(fingerprint.get_versions(), "numpy", "9")
    toy.clear_hash_caches()
    make_command_study().run(toy.runs, "heart", 1, q0=0.7 if change == "setting" else 0.8)
    assert len(toy.pop_calls()) == (1 if change == "comment" else 2)


def test_run_is_independent_of_n_jobs_and_uses_one_blas_thread(toy, make_command_study, tmp_path):
    serial, parallel = (
        make_command_study(n_jobs=jobs, cache_directory=str(tmp_path / str(jobs))).run(
            toy.runs, "heart", 4, ants=[5, 3]
        )
        for jobs in (1, 2)
    )
    assert len(toy.pop_calls()) == 16
    pd.testing.assert_frame_equal(serial, parallel, check_exact=True)
    assert set(serial["threads"]) == {1}


def test_run_on_dask_cluster_matches_local_run(toy, make_command_study, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = make_command_study().run(toy.runs, "heart", 4)
    with distributed.LocalCluster(
        n_workers=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        study = make_command_study(
            scheduler=cluster.scheduler_address, cache_directory=str(tmp_path / "dask")
        )
        pd.testing.assert_frame_equal(study.run(toy.runs, "heart", 4), local, check_exact=True)
        assert cluster.scheduler.n_tasks >= 4


def test_run_falls_back_to_stored_rows_for_missing_dataset_and_marks_them(
    toy, stored, make_command_study, tmp_path
):
    (toy.module_directory / "thyroid_sick.absent").touch()
    study = make_command_study(strict=False)
    study.figure(create_subplots()[0], "before")
    rows = study.run(toy.runs, ["heart", "thyroid_sick"], 2, ants=[3, 5])
    pd.testing.assert_frame_equal(rows, stored, check_exact=True)
    assert {call.split()[0] for call in toy.pop_calls()} == {"heart"}

    study.table(rows.groupby("dataset")[["score"]].mean(), "by_set")
    study.table(rows[["score"]], "pooled")
    figure = create_subplots()[0]
    study.figure(figure, "after")
    staging_directory = tmp_path / "stage"
    assert list(pd.read_csv(staging_directory / "results/by_set.csv")["origin"]) == [
        "recomputed",
        "stored",
    ]
    assert "thyroid_sick are stored" in (staging_directory / "results/pooled.csv").read_text()
    assert "thyroid_sick are stored" in figure.texts[0].get_text()
    assert len(imread(staging_directory / "figures/after.png")) > len(
        imread(staging_directory / "figures/before.png")
    )

    with pytest.raises(ValueError, match="thyroid_sick.*stored results of toy_runs"):
        study.run(toy.runs, "thyroid_sick", 3)
    with pytest.raises(DatasetUnavailable):
        make_command_study(strict=True).run(toy.runs, "thyroid_sick", 1)


def test_run_raises_on_corrupt_dataset_without_strict(toy, stored, make_command_study):
    (toy.module_directory / "thyroid_sick.corrupt").touch()
    with pytest.raises(DatasetCorrupt):
        make_command_study(strict=False).run(toy.runs, "thyroid_sick", 1)


@pytest.mark.parametrize("seeds", [0, -1, 2.5, True, "3", [], [-1], 10**12])
def test_run_rejects_invalid_seeds(toy, seeds):
    with pytest.raises(ValueError, match="seed"):
        Study().run(toy.runs, "heart", seeds)


def test_run_treats_equal_settings_of_different_types_as_one_run(toy):
    study = Study()
    study.run(toy.runs, "heart", np.arange(1), q0=1, ants=np.int64(5))
    study.run(toy.runs, ["heart"], 1, q0=np.array([1.0]))
    assert toy.pop_calls() == ["heart 0 5"]


def test_experiment_rejects_non_importable_function():
    with pytest.raises(ValueError, match="<lambda>.*module"):
        experiment()(lambda dataset, seed: {})


def test_list_available_datasets_uses_or_omits_stored_rows_but_never_deletes_them(
    toy, stored, make_command_study
):
    datasets = ["heart", "thyroid_sick"]
    assert (
        make_command_study(in_place=True).list_available_datasets(toy.runs, datasets, 9, ants=3)
        == datasets
    )
    (toy.module_directory / "thyroid_sick.absent").touch()
    toy.clear_hash_caches()
    assert Study().list_available_datasets(toy.runs, datasets, 2, ants=3) == datasets
    assert (
        make_command_study(strict=False).list_available_datasets(toy.runs, datasets, 2, ants=3)
        == datasets
    )
    assert make_command_study(strict=True).list_available_datasets(
        toy.runs, datasets, 2, ants=3
    ) == ["heart"]
    assert Study().list_available_datasets(toy.runs, datasets, 3, ants=3) == ["heart"]
    with pytest.raises(ValueError, match="thyroid_sick would be lost"):
        make_command_study(in_place=True).list_available_datasets(toy.runs, datasets, 2, ants=3)
    assert toy.pop_calls() == []


def test_table_does_not_overwrite_modified_file(toy, tmp_path):
    table, saved = pd.DataFrame({"a": [1]}), tmp_path / "mine/results/a.csv"
    for value in (1, 2):
        Study(tmp_path / "mine").table(table * value, "a")
    saved.write_text("edited")
    with pytest.raises(ValueError, match="overwrite .*a.csv"):
        Study(tmp_path / "mine").table(table, "a")
    assert saved.read_text() == "edited"


def test_call_cached_reuses_result_across_studies(toy):
    results = [Study().call_cached(toy.runs.function, "heart", seed) for seed in (0, 0, 1)]
    assert results[0] == results[1] != results[2]
    assert toy.pop_calls() == ["heart 0 5", "heart 1 5"]
