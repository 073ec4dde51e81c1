"""Parallel computation of an experiment's runs, on local workers or a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pkgutil import resolve_name

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from fsrepro import datasets
from fsrepro.papers.study.experiments import Experiment, Row
from fsrepro.papers.study.fingerprint import compute_fingerprint, get_data_hash
from fsrepro.parallel import cluster, disable_nested_parallelism, get_watchdog_options
lazy from fsrepro.papers.study.probes import compute_probe_rows


def compute_runs(
    experiment: Experiment,
    fingerprint: str,
    runs: dict[str, Row],
    n_jobs: int,
    scheduler: str | None,
    probe: bool = False,
) -> Iterator[tuple[str, list[Row]]]:
    """Yield the key and rows of each run, or of its `probe`, in order of completion.

    Workers import the code from files. If their fingerprint is not `fingerprint`, as when a
    function was replaced in this process, the runs are computed in this process.
    """
    remaining = dict(runs)
    if runs and (scheduler or (n_jobs != 1 and len(runs) > 1)):
        # Workers load the built-in data sets themselves. A user's table is sent with each run.
        names = {run["dataset"] for run in runs.values()}
        user_datasets = {
            name: datasets.load(name) for name in filter(datasets.is_registered, names)
        }
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(1))
            stack.enter_context(
                cluster(scheduler)
                if scheduler
                else parallel_config("loky", n_jobs=n_jobs, inner_max_num_threads=1)
            )
            # batch_size=1: a batch size tuned on fast runs would delay the caching of slow ones.
            pool = Parallel(return_as="generator_unordered", batch_size=1, **get_watchdog_options())
            for key, rows in pool(
                delayed(_compute_on_worker)(
                    experiment.address,
                    fingerprint,
                    key,
                    run,
                    probe,
                    get_data_hash(experiment, run["dataset"]) if scheduler else None,
                    user_datasets.get(run["dataset"]),
                )
                for key, run in runs.items()
            ):
                if rows is not None:
                    del remaining[key]
                    yield key, rows
                elif scheduler:
                    raise ValueError(
                        "A Dask worker's code, library versions or data differ from the client's."
                    )
        if remaining:  # The workers may predate an edit that this process has reloaded.
            get_reusable_executor(reuse=True).shutdown()
    if remaining:
        with threadpool_limits(1):
            for key, run in remaining.items():
                yield key, _compute_run(experiment, run, probe)


def _compute_on_worker(
    address: str,
    fingerprint: str,
    key: str,
    run: Row,
    probe: bool,
    data_hash: str | None,
    user_dataset: datasets.Dataset | None,
) -> tuple[str, list[Row] | None]:
    """Return `key` and the run's rows, or None if this worker has other code or data."""
    if user_dataset:
        datasets.register_dataset(user_dataset)
    experiment = _import_experiment(address, fingerprint)
    if not experiment or (data_hash and get_data_hash(experiment, run["dataset"]) != data_hash):
        return key, None
    return key, _compute_run(experiment, run, probe)


def _compute_run(experiment: Experiment, run: Row, probe: bool) -> list[Row]:
    try:
        with disable_nested_parallelism():
            return compute_probe_rows(experiment, run) if probe else experiment.compute_rows(run)
    except ValueError as error:
        arguments = ", ".join(f"{name}={value!r}" for name, value in run.items())
        raise ValueError(f"{error} In {experiment.name}({arguments}).") from error


@cache
def _import_experiment(address: str, fingerprint: str) -> Experiment | None:
    experiment = resolve_name(address)
    is_same_code = compute_fingerprint(experiment) == fingerprint
    # Set after the import, which loads BLAS. It is never restored: a worker's threads share it.
    threadpool_limits(1)
    return experiment if is_same_code else None
