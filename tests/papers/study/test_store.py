import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.papers.study.experiments import expand_grid
from fsrepro.papers.study.store import ResultStore

TEXT = st.text() | st.sampled_from(["0101", "NA", "NaN", "null", "true", "", "=1+1", "a\rb", "1e3"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXT


def store_runs(root, notebook, grid, row=None, function="gone:runs"):
    grid = {"dataset": ["heart"], **grid}
    request = {"experiment": "runs", "function": function, "code": [], "data": {}, "grid": grid}
    runs = {key: [row or {"by": notebook}] for key in expand_grid(grid)}
    ResultStore(root).update_entries({notebook: {"requests": [request]}}, {"runs": runs})
    return runs


@given(SCALARS, st.dictionaries(st.sampled_from("abc"), SCALARS | st.lists(SCALARS), min_size=1))
def test_store_round_trips_rows_exactly(tmp_path_factory, setting, row):
    root = tmp_path_factory.mktemp("store")
    runs = store_runs(root, "a", {"setting": [setting]}, row)
    loaded = ResultStore(root).read_runs("runs")
    assert json.dumps(loaded, sort_keys=True) == json.dumps(runs, sort_keys=True)


def test_store_round_trips_long_list(tmp_path):
    runs = store_runs(tmp_path, "a", {"seed": [0]}, {"curve": list(range(50_000))})
    assert ResultStore(tmp_path).read_runs("runs") == runs


def test_update_entries_merges_notebooks_and_drops_unrequested_runs(tmp_path):
    def read_seeds():
        return sorted(json.loads(key)["seed"] for key in ResultStore(tmp_path).read_runs("runs"))

    store_runs(tmp_path, "a", {"seed": [0, 1, 2]})
    store_runs(tmp_path, "b", {"seed": [2, 3]})
    assert read_seeds() == [0, 1, 2, 3]
    store_runs(tmp_path, "a", {"seed": [0]})
    assert read_seeds() == [0, 2, 3]
    ResultStore(tmp_path).update_entries({"b": None}, {})
    assert read_seeds() == [0]
    ResultStore(tmp_path).update_entries({"a": None}, {})
    assert list(tmp_path.glob("results/runs/*")) == []


def test_update_entries_keeps_runs_that_predate_a_setting_under_their_own_key(tmp_path):
    store_runs(tmp_path, "a", {"seed": [0]})
    runs = store_runs(tmp_path, "b", {"seed": [0], "ants": [5]})
    earlier = {'{"ants": null, "dataset": "heart", "seed": 0}': [{"by": "a"}]}
    assert ResultStore(tmp_path).read_runs("runs") == runs | earlier


def test_update_entries_rejects_experiments_with_the_same_name(tmp_path):
    runs = store_runs(tmp_path, "a", {"seed": [0]}, function="json:loads")
    with pytest.raises(ValueError, match="json:loads.*pickle:loads"):
        store_runs(tmp_path, "b", {"seed": [0]}, function="pickle:loads")
    assert ResultStore(tmp_path).read_runs("runs") == runs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 2}', "format_version 2"),
        ("{}", "not a manifest"),
        ("{", "not a manifest"),
    ],
)
def test_store_rejects_invalid_or_newer_manifest(tmp_path, text, message):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/manifest.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        ResultStore(tmp_path)


def test_store_reads_format_1(tmp_path):
    (tmp_path / "results/runs").mkdir(parents=True)
    (tmp_path / "results/manifest.json").write_text(
        '{"format_version": 1, "data": {}, "notebooks": {},'
        ' "experiments": {"e": {"function": "m:e", "arguments": ["dataset", "seed"], "code": []}}}'
    )
    (tmp_path / "results/runs/e.csv").write_text('dataset,seed,a,b\nheart,0,"[1,2]","""01"""\n')
    assert ResultStore(tmp_path).read_runs("e") == {
        '{"dataset": "heart", "seed": 0}': [{"a": [1, 2], "b": "01"}]
    }
