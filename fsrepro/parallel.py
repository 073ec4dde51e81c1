"""Run tasks that share one payload on local or remote joblib workers."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

import joblib
from joblib import effective_n_jobs, parallel_config
from threadpoolctl import LibController, OpenBLASController, get_cached_controller
lazy import distributed
lazy import psutil
lazy from sklearn.utils import parallel as sklearn_parallel

# How often a worker checks that its parent process is alive. A heuristic.
WATCHDOG_INTERVAL_SECONDS = 0.2
_thread_state = threading.local()


class _ProcessState:
    """Process-wide settings, which the last of several overlapping fits restores."""

    def __init__(self) -> None:
        self._lock, self._fit_count, self._cleanup = threading.Lock(), 0, ExitStack()

    @contextmanager
    def hold_limits(self, libraries: list[LibController]) -> Iterator[None]:
        """Limit `libraries` to one thread until no thread is inside this context."""
        try:
            with self._lock:
                self._fit_count += 1
                # Without context-aware warnings, catch_warnings blocks that overlap in different
                # threads restore each other's filters, which can leave every warning ignored.
                if self._fit_count == 1 and not sys.flags.context_aware_warnings:
                    self._cleanup.enter_context(warnings.catch_warnings())
                _limit_libraries(libraries, self._cleanup)
            yield
        finally:
            with self._lock:
                self._fit_count -= 1
                if not self._fit_count:
                    self._cleanup.close()


_process_state = _ProcessState()


@contextmanager
def limit_native_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, so that rounding is identical on every worker.

    Blocks may nest, and overlap in different threads. The thread limits and the warning filters of
    the process are restored once, when the last block exits.
    """
    if getattr(_thread_state, "is_limited", False):
        yield
        return
    # The controller detects only loaded libraries, and scikit-learn loads both BLAS and OpenMP.
    import_module("sklearn.metrics")
    libraries = get_cached_controller().lib_controllers
    shared = [library for library in libraries if _has_process_wide_limit(library)]
    with _process_state.hold_limits(shared), ExitStack() as cleanup:
        _limit_libraries([library for library in libraries if library not in shared], cleanup)
        cleanup.callback(setattr, _thread_state, "is_limited", False)
        _thread_state.is_limited = True
        yield


def _has_process_wide_limit(library: LibController) -> bool:
    """Return whether the limit of `library` applies to every thread, and not only the caller."""
    if library.user_api == "openmp":
        return library.prefix == "vcomp"
    layer = getattr(library, "threading_layer", None)
    return library.internal_api != "mkl" and (library.internal_api, layer) != ("openblas", "openmp")


def _limit_libraries(libraries: list[LibController], cleanup: ExitStack) -> None:
    """Limit `libraries` to one thread, and register the restoration of each changed limit."""
    for library in libraries:
        if (thread_count := library.num_threads) not in (1, None):
            cleanup.callback(_set_thread_count, library, thread_count)
            _set_thread_count(library, 1)


def _set_thread_count(library: LibController, thread_count: int) -> None:
    # threadpoolctl ignores every thread but the first that set OpenBLAS's limit, whereas one fit
    # may set the limit and another restore it.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(thread_count)
    OpenBLASController.clear_controlling_thread()


@contextmanager
def disable_nested_parallelism() -> Iterator[None]:
    """Run joblib calls in this thread. Under Dask, a forest would otherwise submit every tree."""
    with limit_native_threads(), parallel_config("threading", n_jobs=1):
        yield


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Run joblib tasks on a Dask cluster within a ``with`` block.

    Parameters
    ----------
    address : str
        The address of the Dask scheduler.

    Raises
    ------
    ValueError
        If Dask is not installed.
    """
    try:
        client_class = distributed.Client
    except ImportError:
        raise ValueError("A scheduler requires Dask: install fsrepro's dask extra.") from None
    with client_class(address), parallel_config("dask", n_jobs=-1):
        yield


def get_watchdog_options() -> dict[str, Any]:
    """Return ``joblib.Parallel`` keywords that make its workers exit with this process.

    The workers also run the ``initializer`` of an enclosing ``joblib.parallel_config``.
    """
    options = getattr(_get_backend(), "backend_kwargs", {})
    arguments = os.getpid(), options.get("initializer"), options.get("initargs", ())
    return {"initializer": _initialize_worker, "initargs": arguments}


def _initialize_worker(
    parent_pid: int, initializer: Callable[..., object] | None, initargs: Iterable[Any]
) -> None:
    start_parent_watchdog(parent_pid)
    if initializer is not None:
        initializer(*initargs)


def start_parent_watchdog(parent_pid: int) -> None:
    """Start a daemon thread that exits this process when `parent_pid` terminates."""

    def poll_parent() -> None:
        # An orphaned process is reparented, except on Windows.
        while os.getppid() == initial_parent_pid and psutil.pid_exists(parent_pid):
            time.sleep(WATCHDOG_INTERVAL_SECONDS)
        os._exit(1)

    if os.getpid() != parent_pid:
        initial_parent_pid = os.getppid()
        threading.Thread(target=poll_parent, daemon=True).start()


class Workers:
    """A pool that calls ``function(payload, task)`` for many tasks.

    joblib passes the payload's large arrays to its processes as memory maps. The payload is sent
    to a Dask cluster once.

    Parameters
    ----------
    payload : object
        The data that all tasks share. Tasks must not mutate it.
    n_jobs : int or None
        As in joblib; None follows an enclosing ``joblib.parallel_config``.
    threads : bool, default=False
        Prefer threads, for functions that release the GIL.
    """

    def __init__(self, payload: Any, n_jobs: int | None = None, *, threads: bool = False) -> None:
        self.payload, self.n_jobs, self.threads = payload, n_jobs, threads
        self._payload_future: Any = None

    @property
    def n_workers(self) -> int:
        """The number of tasks that can run concurrently."""
        return effective_n_jobs(self.n_jobs)

    def map_tasks(
        self,
        function: Callable[[Any, Any], Any],
        tasks: Iterable[Any],
        on_result: Callable[[Any, Any], None] | None = None,
    ) -> list[Any]:
        """Return the results in task order, calling ``on_result(task, result)`` for each."""
        tasks = list(tasks)

        def collect_results(outputs: Iterable[Any]) -> list[Any]:
            results = []
            for task, result in zip(tasks, outputs, strict=True):
                results.append(result)
                if on_result is not None:
                    on_result(task, result)
            return results

        if len(tasks) <= 1 or self.n_workers == 1:
            # With one worker, the task itself may still run in parallel.
            allow_nested = self.threads or self.n_workers == 1
            with limit_native_threads() if allow_nested else disable_nested_parallelism():
                return collect_results(function(self.payload, task) for task in tasks)
        # Tasks that fit estimators need the caller's scikit-learn settings and warning filters.
        library = joblib if self.threads else sklearn_parallel
        use_generator = on_result is not None and _get_backend().supports_return_generator
        options = {"return_as": "generator" if use_generator else "list", **get_watchdog_options()}
        if self.threads:
            options["prefer"] = "threads"
        # n_jobs is explicit, because prefer="threads" overrides an enclosing n_jobs.
        parallel = library.Parallel(self.n_workers, batch_size=1, **options)
        payload = self._share_payload()
        with limit_native_threads():
            calls = (library.delayed(_run_task)(function, payload, task) for task in tasks)
            return collect_results(parallel(calls))

    def _share_payload(self) -> Any:
        """Return the payload or, under Dask, a future of it that is submitted once per client."""
        client = getattr(_get_backend(), "client", None)
        if client is None:
            return self.payload
        if self._payload_future is None or self._payload_future.client is not client:
            # A task rather than scattered data, so that Dask can recompute it if a worker fails.
            self._payload_future = client.submit(_ConstantFunction(self.payload), pure=False)
        return self._payload_future


def _get_backend() -> Any:
    return joblib.parallel.get_active_backend()[0]


class _ConstantFunction:
    """A picklable callable that returns `value`."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def _run_task(function: Callable[[Any, Any], Any], payload: Any, task: Any) -> Any:
    with disable_nested_parallelism():
        return function(payload, task)
