"""Stored and cached runs are used only if the loaded code would give them."""

import json
import shutil
import sys

import pytest

from fsrepro import CHATClassifier
from fsrepro.classifiers import levenberg_marquardt, network
from fsrepro.papers.aco import protocol as aco
from fsrepro.papers.aco.experiments import aco_all_features
from fsrepro.papers.aco.short_runs import aco_short_runs
from fsrepro.papers.ga import protocol as ga
from fsrepro.papers.ga.experiments import ga_optima, ga_runs
from fsrepro.papers.study import ParameterError, Study
from fsrepro.papers.study.session import CONTEXT_VARIABLE
from fsrepro.search import ant_colony, operators

SOURCE = """
from pathlib import Path

from fsrepro.papers.study import experiment

DIRECTORY = Path(__file__).parent


def compute_score(seed, variant):
    return seed + (10 if variant == "rare" else 0)


@experiment(data_hash=lambda dataset: (DIRECTORY / dataset).read_text())
def sample_runs(dataset, seed, *, variant="usual"):
    with (DIRECTORY / "calls").open("a") as log:
        log.write(".")
    return {"score": compute_score(seed, variant) + int((DIRECTORY / dataset).read_text())}
"""


@pytest.fixture
def store_runs(tmp_path, monkeypatch):
    """A function that makes runs the stored results of a new project, with an empty cache."""
    root = tmp_path / "project"
    monkeypatch.setenv("FSREPRO_HOME", str(root))
    monkeypatch.setenv("FSREPRO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(CONTEXT_VARIABLE, json.dumps({"n_jobs": 1}))

    def store_runs(*args, **settings):
        study = Study(tmp_path / "out")
        study.table(rows := study.run(*args, **settings), "scores")
        shutil.copytree(tmp_path / "out/results", root / "results", dirs_exist_ok=True)
        return rows

    return store_runs


class SampleProject:
    """80 stored runs of an experiment whose source file can be edited."""

    def __init__(self, directory):
        self.directory, self.name = directory, f"sample_{directory.name}"

    def edit_source(self, old="", new="", *, restart=True):
        source = SOURCE.replace(old, new)
        (self.directory / f"{self.name}.py").write_text(source)
        if restart:
            sys.modules.pop(self.name, None)
            self.module = __import__(self.name)

    def get_scores(self, dataset="first", variant="rare"):
        rows = Study().run(self.module.sample_runs, dataset, 20, variant=variant)
        return rows["score"].tolist()

    def pop_call_count(self):
        count = len((self.directory / "calls").read_text())
        (self.directory / "calls").write_text("")
        return count


@pytest.fixture
def project(store_runs, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for dataset in ("first", "second"):
        (tmp_path / dataset).write_text("0")
    project = SampleProject(tmp_path)
    project.edit_source()
    store_runs(project.module.sample_runs, ["first", "second"], 20, variant=["usual", "rare"])
    project.pop_call_count()
    yield project
    del sys.modules[project.name]


def run_verify(*arguments):
    from fsrepro.papers.study.verify import main

    return main(arguments)


def test_run_computes_nothing_after_comment_edit(project):
    project.edit_source("def compute_score", "# A comment.\ndef compute_score")
    assert project.get_scores() == list(range(10, 30))
    assert project.pop_call_count() == 0


def test_run_checks_sample_once_after_rename(project):
    project.edit_source("compute_score", "get_score")
    for expected_call_count in (12, 0):
        assert project.get_scores() == list(range(10, 30))
        assert project.pop_call_count() == expected_call_count


def test_run_shows_edit_that_affects_one_setting(project):
    project.edit_source("10 if", "100 if")
    assert project.get_scores() == list(range(100, 120))
    assert Study().read_stored_table("scores") is None


def test_run_recomputes_only_edited_dataset(project):
    (project.directory / "second").write_text("5")
    assert project.get_scores("first") == list(range(10, 30))
    assert project.pop_call_count() == 0
    assert project.get_scores("second") == list(range(15, 35))


def test_run_refuses_code_imported_before_edit(project):
    project.edit_source("10 if", "100 if", restart=False)
    with pytest.raises(ParameterError, match=project.name):
        project.get_scores()


def test_run_and_call_cached_follow_function_replaced_in_memory(project, monkeypatch):
    function = project.module.sample_runs.function
    assert Study().call_cached(function, "first", 3) == {"score": 3}
    with monkeypatch.context() as patch:
        patch.setattr(project.module, "compute_score", lambda seed, variant: -seed)
        assert project.get_scores() == list(range(0, -20, -1))
        assert Study().call_cached(function, "first", 3) == {"score": -3}
    assert project.get_scores() == list(range(10, 30))


def test_run_with_workers_uses_function_replaced_in_memory(toy, toy_module, monkeypatch):
    Study().run(toy.runs, "heart", 1)
    monkeypatch.setenv(CONTEXT_VARIABLE, json.dumps({"n_jobs": 2}))
    monkeypatch.setattr(toy_module, "threadpool_info", lambda: [{"num_threads": 99}])
    assert Study().run(toy.runs, "heart", 3)["threads"].tolist() == [99, 99, 99]


def test_verify_records_refactoring_and_rejects_changed_result(project, tmp_path, capsys):
    project.edit_source("compute_score", "get_score")
    assert run_verify("--record") == 0
    shutil.rmtree(tmp_path / "cache")
    project.pop_call_count()
    assert len(Study().read_stored_table("scores")) == 80
    assert project.pop_call_count() == 0
    project.edit_source("10 if", "100 if")
    assert run_verify("--record") == run_verify() == 1
    assert 'ARGS="interactive"' in capsys.readouterr().out


@pytest.mark.parametrize(
    "apply_edit",
    [
        lambda patch: patch.setitem(operators.CROSSOVERS, "one_point", lambda a, b, rng: a),
        lambda patch: patch.setitem(ga.POPULATION, "breast", 6),
        lambda patch: patch.setattr(ga, "N_FOLDS", 3),
        lambda patch: patch.setattr(ga, "CHATClassifier", MajorityClassifier),
    ],
    ids=["crossover", "population", "splitter", "classifier"],
)
def test_ga_runs_follow_edited_code(store_runs, monkeypatch, apply_edit):
    settings = {"crossover": "one_point", "knows_optimum": False, "n_generations": 3}
    monkeypatch.setattr(ga, "MAX_ENUMERATED_FEATURES", 0)
    stored = store_runs(ga_runs, "breast", 2, **settings)
    with monkeypatch.context() as patch:
        apply_edit(patch)
        rows = Study().run(ga_runs, "breast", 2, **settings)[["fitness", "distinct"]]
        ga.build_task.cache_clear()
        expected = [ga_runs("breast", seed, **settings) for seed in range(2)]
    assert rows.values.tolist() == [[row["fitness"], row["distinct"]] for row in expected]
    assert not rows.equals(stored[["fitness", "distinct"]])
    ga.build_task.cache_clear()
    ga.compute_reference_scores.cache_clear()


class MajorityClassifier(CHATClassifier):
    def predict(self, X):
        return self.classes_[[0] * len(X)]


def test_run_discards_results_memoized_by_another_experiment(store_runs, tmp_path, monkeypatch):
    expected = Study().run(ga_optima, "breast", [1, 2])["optimum"].tolist()
    shutil.rmtree(tmp_path / "cache")
    with monkeypatch.context() as patch:
        patch.setattr(ga, "N_FOLDS", 3)
        Study().run(ga_runs, "breast", [1, 2])
    assert Study().run(ga_optima, "breast", [1, 2])["optimum"].tolist() == expected


def wrap_function(function):
    return lambda *args: function(*args)


@pytest.mark.parametrize(
    ("experiment", "module", "name", "perturb", "is_reused"),
    [
        (aco_all_features, network, "train_network", wrap_function, True),
        (aco_all_features, aco, "FINAL_EPOCHS", lambda epochs: 500, False),
        (aco_all_features, levenberg_marquardt, "MIN_GRADIENT", lambda norm: 1e-7, False),
        (aco_all_features, levenberg_marquardt, "INITIAL_DAMPING", lambda x: 1.1 * x, False),
        (
            aco_all_features,
            network,
            "train_network",
            lambda f: lambda *a: f(*a[:4], min(a[4], 300)),
            False,
        ),
        (aco_short_runs, ant_colony, "apply_local_update", wrap_function, True),
        (
            aco_short_runs,
            ant_colony,
            "apply_local_update",
            lambda f: lambda *a: f(*a[:-1], 0.8),
            False,
        ),
    ],
)
def test_network_runs_of_another_machine_are_reused_unless_code_differs(
    store_runs, tmp_path, monkeypatch, experiment, module, name, perturb, is_reused
):
    monkeypatch.setitem(aco.DESIGNS, "heart", aco.Design(30, 20, 2, 2, "linear"))
    store_runs(experiment, "heart", [5])
    # A value that no recomputation gives stands for another machine's rounding.
    path = tmp_path / f"project/results/runs/{experiment.name}.csv"
    header, row = path.read_text().splitlines()
    path.write_text(f"{header},machine\n{row},other\n")
    assert run_verify("--record") == 0
    monkeypatch.setattr(module, name, perturb(getattr(module, name)))
    assert ("machine" in Study().run(experiment, "heart", [5])) == is_reused
    monkeypatch.undo()
    aco.load_split.cache_clear()
