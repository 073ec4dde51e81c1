"""Task overhead of each joblib backend, and the speed-up of two workers on a slow estimator."""

from collections.abc import Iterator
from pathlib import Path

from distributed import LocalCluster
from sklearn.ensemble import RandomForestClassifier

from benchmarks.sets import load_dataset
from benchmarks.timing import time_function
from fsrepro import GeneticSelector
from fsrepro.parallel import Workers, cluster


def _run_empty_task(payload: object, task: object) -> None:
    return None


def _measure_backend(name: str, n_jobs: int, X, y) -> dict:
    pool = Workers(X, n_jobs)
    model = RandomForestClassifier(20)
    selector = GeneticSelector(model, cv=5, max_evaluations=60, n_jobs=n_jobs, random_state=0)
    return {
        "back end": name,
        "ms a round": 1e3 * time_function(lambda: pool.map_tasks(_run_empty_task, range(4)), 20),
        "ms a task": 1e3 * time_function(lambda: pool.map_tasks(_run_empty_task, range(400))) / 400,
        "seconds for 60 forests' subsets": time_function(
            lambda: selector.fit(X, y), 1, warm_up=n_jobs > 1
        ),
        "score": selector.search_score_,
    }


def measure_backends(data_dir: Path | None) -> Iterator[dict]:
    """Yield timings for one process, two processes and a local Dask cluster."""
    X, y = load_dataset("wdbc", data_dir)
    yield _measure_backend("one process", 1, X, y)
    yield _measure_backend("two processes", 2, X, y)
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **addresses
        ) as local_cluster,
        cluster(local_cluster.scheduler_address),
    ):
        yield _measure_backend("Dask, two workers", 2, X, y)
