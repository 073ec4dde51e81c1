import contextlib
import os
import subprocess
import sys
import threading
import time
import warnings

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from joblib import effective_n_jobs, parallel_config
from sklearn import config_context, get_config
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeClassifier

from fsrepro import BestSubsetSelector, ExhaustiveSelector, GeneticSelector, assess
from fsrepro.parallel import Workers, cluster

X, y = make_classification(80, 27, n_informative=8, flip_y=0.2, random_state=0)


@pytest.fixture(scope="module")
def scheduler():
    dashboards = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **dashboards) as local:
        yield local.scheduler_address


def compute_results(n_jobs):
    shared = {"cv": 3, "random_state": 0, "n_jobs": n_jobs}
    selectors = [
        (GeneticSelector(ExtraTreeClassifier(), max_evaluations=30, **shared), 27),
        (BestSubsetSelector(GaussianNB(), **shared), 27),
        (ExhaustiveSelector(GaussianNB(), **shared), 22),
    ]
    tables = [selector.fit(X[:, :n_columns], y).history_ for selector, n_columns in selectors]
    nested = assess(ExhaustiveSelector(GaussianNB(), cv=3), X[:, :5], y, cv=3, n_jobs=n_jobs)
    return [*tables, nested.frequencies.to_frame().assign(score=nested.score)]


def test_workers_inherit_sklearn_config_and_warning_filters():
    def get_worker_config(payload, task):
        with pytest.raises(UserWarning):
            warnings.warn("the caller's filter turns this into an error", stacklevel=1)
        return get_config()["transform_output"]

    with config_context(transform_output="pandas"), warnings.catch_warnings(action="error"):
        assert Workers(None, 2).map_tasks(get_worker_config, range(2)) == ["pandas", "pandas"]


def test_results_are_identical_for_serial_parallel_and_dask(scheduler):
    serial, parallel = compute_results(1), compute_results(2)
    with cluster(scheduler):
        remote = compute_results(None)
    for expected, *others in zip(serial, parallel, remote, strict=True):
        for other in others:
            pd.testing.assert_frame_equal(other, expected, check_exact=True)


def test_search_result_is_unchanged_when_dask_worker_is_killed(scheduler, tmp_path):
    marker_path, parent = tmp_path / "killed", os.getpid()

    def score_or_kill_worker(model, X, y):
        if os.getpid() != parent and X.shape[1] > 15 and not marker_path.exists():
            marker_path.touch()
            psutil.Process().kill()
        return model.score(X, y)

    settings = {"cv": 3, "scoring": score_or_kill_worker, "max_evaluations": 60, "random_state": 0}
    expected = GeneticSelector(GaussianNB(), **settings).fit(X, y).history_
    with cluster(scheduler):
        actual = GeneticSelector(GaussianNB(), **settings).fit(X, y).history_
    with Client(scheduler) as client:
        client.wait_for_workers(2)  # Later tests require the restarted worker.
    assert marker_path.exists()
    pd.testing.assert_frame_equal(actual, expected)


def test_workers_disable_nested_parallelism(scheduler):
    with cluster(scheduler):
        for tasks in ([0], [0, 1, 2]):
            assert set(Workers(None).map_tasks(lambda *_: effective_n_jobs(None), tasks)) == {1}


def test_workers_send_payload_to_cluster_once(scheduler):
    pickle_calls = []

    class PickleCounter:
        def __reduce__(self):
            pickle_calls.append(None)
            return int, (7,)

    workers = Workers(PickleCounter())
    with cluster(scheduler):
        for _ in range(10):
            assert workers.map_tasks(lambda payload, task: payload + task, range(4)) == [
                7,
                8,
                9,
                10,
            ]
    assert len(pickle_calls) <= 4  # Dask pickles a task more than once.


def test_thread_workers_follow_enclosing_n_jobs():
    barrier = threading.Barrier(2)
    with parallel_config(n_jobs=2):
        assert sorted(Workers(None, threads=True).map_tasks(lambda *_: barrier.wait(20), "ab")) == [
            0,
            1,
        ]


SLEEPING_WORKERS_SCRIPT = """
import os, sys, time
from fsrepro.parallel import Workers
def register_and_sleep(directory, seconds):
    open(os.path.join(directory, str(os.getpid())), "w").close()
    time.sleep(seconds)
Workers(sys.argv[1], 2).map_tasks(register_and_sleep, [600, 600])
"""


@pytest.mark.parametrize("stop_method", ["terminate", "kill"])
def test_workers_exit_when_parent_dies(tmp_path, stop_method):
    with subprocess.Popen([sys.executable, "-c", SLEEPING_WORKERS_SCRIPT, tmp_path]) as parent:
        while len(list(tmp_path.iterdir())) < 2 and parent.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children(recursive=True)
        getattr(parent, stop_method)()

    def list_running_children():
        with contextlib.suppress(psutil.NoSuchProcess):
            return [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]
        return list_running_children()

    for _ in range(200):
        time.sleep(0.1 * bool(list_running_children()))
    for child in (survivors := list_running_children()):
        child.kill()
    assert len(children) >= 2 and not survivors


SEARCH_SCRIPT = """
import sys
from sklearn.datasets import make_classification
from sklearn.tree import ExtraTreeClassifier
import fsrepro
X, y = make_classification(80, 12, random_state=0)
selector = getattr(fsrepro, sys.argv[1])(
    ExtraTreeClassifier(), cv=3, max_evaluations=400, random_state=0, checkpoint=sys.argv[2]
)
print(selector.fit(X, y).history_.to_csv())
"""


def check_resuming_after_sigkill(name, directory, delays):
    def build_command(path):
        return [sys.executable, "-c", SEARCH_SCRIPT, name, str(path)]

    expected = subprocess.check_output(build_command(directory / "expected"))
    for index, delay in enumerate(delays):
        path = directory / f"killed{index}"
        with subprocess.Popen(build_command(path), stdout=subprocess.DEVNULL) as search:
            while not path.exists() and search.poll() is None:
                time.sleep(0.005)
            time.sleep(delay)
            search.kill()
        assert search.returncode != 0
        assert subprocess.check_output(build_command(path)) == expected


def test_search_resumes_to_same_result_after_sigkill(tmp_path):
    check_resuming_after_sigkill("BestSubsetSelector", tmp_path, [0.1])
