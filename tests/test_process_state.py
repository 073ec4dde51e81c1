"""Fits follow `joblib.parallel_config`, and restore the process-wide settings that they change."""

import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import parallel_config
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from threadpoolctl import ThreadpoolController

from fsrepro import ExhaustiveSelector

X, y = load_iris(return_X_y=True)
TIMEOUT_SECONDS = 60


def fit_selector(scoring, **options):
    selector = ExhaustiveSelector(DummyClassifier(), scoring=scoring, cv=2, max_features=1)
    return selector.set_params(**options).fit(X, y)


def get_thread_counts(controller):
    return {library["num_threads"] for library in controller.info()}


def test_workers_run_initializer_of_parallel_config():
    def set_score(value):
        os.environ["INITIALIZED_SCORE"] = value

    def get_score(*_):
        return float(os.environ.get("INITIALIZED_SCORE", 0))

    options = {"initializer": set_score, "initargs": ("0.25",), "inner_max_num_threads": 2}
    with parallel_config("loky", n_jobs=2, **options):
        assert set(fit_selector(get_score).history_["score"]) == {0.25}


def test_workers_follow_thread_preference_of_parallel_config():
    parent_pid = os.getpid()
    with parallel_config(prefer="threads"):
        selector = fit_selector(lambda *_: float(os.getpid() == parent_pid), n_jobs=2)
    assert set(selector.history_["score"]) == {1}


def test_overlapping_fits_restore_blas_limit_and_warning_filters_once():
    blas = ThreadpoolController().select(user_api="blas")
    first_started, second_started, first_finished = (threading.Event() for _ in range(3))
    thread_counts = set()

    def score_first(*_):
        with warnings.catch_warnings(action="ignore"):
            first_started.set()
            return float(second_started.wait(TIMEOUT_SECONDS))

    def score_second(*_):
        with warnings.catch_warnings(action="ignore"):
            second_started.set()
            first_finished.wait(TIMEOUT_SECONDS)
        thread_counts.update(get_thread_counts(blas))
        return 1.0

    with blas.limit(limits=2), ThreadPoolExecutor(2) as executor:
        expected_counts, expected_filters = get_thread_counts(blas), list(warnings.filters)
        first = executor.submit(fit_selector, score_first)
        first_started.wait(TIMEOUT_SECONDS)
        second = executor.submit(fit_selector, score_second)
        first.result()
        first_finished.set()
        second.result()
        assert warnings.filters == expected_filters
        assert thread_counts <= {1} and get_thread_counts(blas) == expected_counts


def test_failed_nested_fit_restores_thread_limits():
    controller, thread_counts = ThreadpoolController(), set()

    def fit_and_interrupt(*_):
        fit_selector("accuracy")
        thread_counts.update(get_thread_counts(controller))
        raise KeyboardInterrupt

    with controller.limit(limits=2):
        expected = controller.info()
        with pytest.raises(KeyboardInterrupt):
            fit_selector(fit_and_interrupt)
        assert thread_counts == {1} and controller.info() == expected
