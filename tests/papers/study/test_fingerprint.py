"""The fingerprint of the loaded code."""

import importlib
import os
import subprocess
import sys
from pkgutil import resolve_name, walk_packages

import pytest
from numba.core.dispatcher import Dispatcher
from sklearn.model_selection import StratifiedKFold

import fsrepro
from fsrepro import datasets
from fsrepro.papers.ga.experiments import ga_runs
from fsrepro.papers.study.fingerprint import compute_fingerprint
from fsrepro.papers.study.store import ResultStore, get_project_root

SOURCES = {
    "__init__": "",
    "runs": "from . import direct\ndef compute():\n    return direct.Model().predict()\n",
    "direct": (
        "LIMITS = {'depth': 1}\n"
        "UNUSED = 1\n"
        "class Model:\n"
        "    rate = 0.5\n"
        "    def predict(self, scale=2):\n"
        "        from .indirect import get_value\n"
        "        return get_value() + LIMITS['depth']\n"
    ),
    "indirect": "from functools import cache\n@cache\ndef get_value():\n    return 7\n",
}


@pytest.mark.parametrize(
    ("old", "new", "changes_fingerprint"),
    [
        ("return 7", "return 8", True),
        ("'depth': 1", "'depth': 2", True),
        ("rate = 0.5", "rate = 0.6", True),
        ("scale=2", "scale=3", True),
        ("() + LIMITS", "() - LIMITS", True),
        ("UNUSED = 1", "UNUSED = 2", False),
        ("    return 7", "    '''A docstring.'''\n\n    # A comment.\n    return 7", False),
        (
            "class Model:\n",
            "def unused():\n    pass\nclass Model:\n    '''A docstring.'''\n",
            False,
        ),
    ],
)
def test_compute_fingerprint_depends_only_on_reachable_code(
    tmp_path, monkeypatch, old, new, changes_fingerprint
):
    fingerprints = []
    for directory, replacement in ((tmp_path / "before", old), (tmp_path / "after", new)):
        (directory / "sample_package").mkdir(parents=True)
        for name, source in SOURCES.items():
            (directory / f"sample_package/{name}.py").write_text(source.replace(old, replacement))
        monkeypatch.syspath_prepend(directory)
        fingerprints.append(compute_fingerprint(resolve_name("sample_package.runs:compute")))
        for name in [name for name in sys.modules if name.startswith("sample_package")]:
            del sys.modules[name]
    assert (fingerprints[0] != fingerprints[1]) == changes_fingerprint


def test_compute_fingerprint_detects_replaced_library_method(monkeypatch):
    before = compute_fingerprint(ga_runs)
    monkeypatch.setattr(StratifiedKFold, "split", lambda self, X, y: iter([]))
    assert compute_fingerprint(ga_runs) != before


def test_compute_fingerprint_is_independent_of_process_state():
    """Otherwise a new clone would recheck the stored runs, and workers would refuse their tasks."""
    entries = ResultStore(get_project_root()).manifest["experiments"].values()
    addresses = [entry["function"] for entry in entries]
    script = (
        "import sys, pkgutil\n"
        "from fsrepro.papers.study.fingerprint import compute_fingerprint\n"
        "print(*(compute_fingerprint(pkgutil.resolve_name(name)) for name in sys.argv[1:]))"
    )
    env = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *addresses], env=env, text=True
    )
    data = datasets.load("heart")
    datasets.register_dataset(type(data)(**vars(data) | {"name": "registered"}))
    ga_runs("breast", 0)
    compute_fingerprint(resolve_name("fsrepro.workflow:run_selection"))
    fingerprints = [compute_fingerprint(resolve_name(name)) for name in reversed(addresses)]
    assert fingerprints[::-1] == printed.split()


def test_kernels_call_no_kernel_of_another_file():
    """numba's disk cache would keep the old machine code after an edit to the other file."""
    names = [module.name for module in walk_packages(fsrepro.__path__, "fsrepro.")]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    kernels = {value for value in values if isinstance(value, Dispatcher)}
    calls = [
        (kernel.py_func, callee.py_func)
        for kernel in kernels
        for name in kernel.py_func.__code__.co_names
        if isinstance(callee := kernel.py_func.__globals__.get(name), Dispatcher)
    ]
    assert calls
    assert [pair for pair in calls if pair[0].__module__ != pair[1].__module__] == []
