import importlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor

from fsrepro.papers.study import Experiment, fingerprint

TOY_SOURCE = """
import os
import random
import time
from pathlib import Path

from threadpoolctl import threadpool_info

from fsrepro.datasets import DatasetCorrupt, DatasetUnavailable
from fsrepro.papers.study import experiment

DIRECTORY = Path(__file__).parent


def hash_toy_dataset(dataset):
    if (DIRECTORY / f"{dataset}.absent").exists():
        raise DatasetUnavailable(f"{dataset} is absent")
    if (DIRECTORY / f"{dataset}.corrupt").exists():
        raise DatasetCorrupt(f"{dataset} has the wrong hash")
    return "changed" if (DIRECTORY / f"{dataset}.changed").exists() else "original"


@experiment(data_hash=hash_toy_dataset)
def toy_runs(dataset, seed, *, ants=5, q0=0.8):
    if ants < 1:
        raise ValueError("ants must be positive.")
    if (DIRECTORY / f"{seed}.crash").exists():
        raise RuntimeError("simulated crash")
    if (DIRECTORY / "slow").exists():
        (DIRECTORY / f"{os.getpid()}.busy").touch()
        time.sleep(60)
    with (DIRECTORY / "calls").open("a") as log:
        log.write(f"{dataset} {seed} {ants}\\n")
    return {
        "score": random.Random(f"{dataset} {seed} {ants} {q0}").random(),
        "subset": [seed, ants],
        "threads": max(pool["num_threads"] for pool in threadpool_info()),
    }
"""


@dataclass
class ToyProject:
    """A project root with an experiment that logs its calls and is controlled by flag files."""

    runs: Experiment
    module_directory: Path
    root: Path

    def pop_calls(self):
        """Return the logged calls in sorted order, and clear the log."""
        log = self.module_directory / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(lines)

    def clear_hash_caches(self):
        fingerprint.get_data_hash.cache_clear()


@pytest.fixture(scope="session")
def toy_module(tmp_path_factory):
    """The toy experiment's module. It is session-scoped because joblib's workers outlive a test."""
    directory = tmp_path_factory.mktemp("toy")
    (directory / "toy_experiments.py").write_text(TOY_SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        patch.setenv("PYTHONPATH", str(directory), prepend=os.pathsep)
        # Workers started by earlier tests cannot import the module.
        get_reusable_executor(reuse=True).shutdown()
        yield importlib.import_module("toy_experiments")
    del sys.modules["toy_experiments"]


@pytest.fixture
def toy(toy_module, tmp_path, monkeypatch):
    """A `ToyProject` with no flag files, whose empty root is `FSREPRO_HOME`."""
    project = ToyProject(toy_module.toy_runs, toy_module.DIRECTORY, tmp_path / "project")
    for file in project.module_directory.iterdir():
        if file.is_file():
            file.unlink()
    (project.module_directory / "toy_experiments.py").write_text(TOY_SOURCE)
    project.clear_hash_caches()
    (project.root / "notebooks").mkdir(parents=True)
    monkeypatch.setenv("FSREPRO_HOME", str(project.root))
    monkeypatch.setenv("FSREPRO_CACHE", str(tmp_path / "user-cache"))
    return project
