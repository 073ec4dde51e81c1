"""Tests that the examples in docstrings, the README and the docs run unmodified."""

import doctest
import importlib
import re
from pathlib import Path
from unittest.mock import patch

import pytest

from fsrepro.metrics import METRICS
from fsrepro.scoring import PATHS

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("fsrepro/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
# Their code blocks are fragments that require a cluster or a notebook's variables.
EXCLUDED_PAGES = {"parallel.md", "reproduce.md"}
CODE_BLOCKS = {
    page.name: blocks
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    if page.name not in EXCLUDED_PAGES
    and (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples_pass(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("page", CODE_BLOCKS)
def test_docs_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(METRICS), patch.dict(PATHS):  # examples may modify the registries
        exec(compile("\n".join(CODE_BLOCKS[page]), page, "exec"), {"__name__": "__main__"})
