"""Tests of the import order. The source is parsed, so function-level and lazy imports count."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fsrepro"
# From the top down. A subpackage may import from the same layer and from lower layers.
LAYERS = [
    {"cli"},
    {"papers"},
    {"__init__"},
    {"reporting"},
    {"workflow"},
    {"assessment"},
    {"selectors"},
    {"search", "scoring"},
    {"additive"},
    {"subsets"},
    {"objectives"},
    {"classifiers", "metrics", "splitters", "datasets", "tables"},
    {"parallel", "compiled"},
    {"_utils"},
]
DEPTH = {subpackage: depth for depth, layer in enumerate(LAYERS) for subpackage in layer}


def find_imported_subpackages(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            top_level, subpackage, *_ = [*name.split("."), "__init__"]
            if top_level == "fsrepro":
                yield subpackage if subpackage in DEPTH else "__init__"


def find_violations(root):
    violations, graph = [], {}
    for path in sorted(root.rglob("*.py")):
        file = path.relative_to(root)
        subpackage = file.parts[0].removesuffix(".py")
        if subpackage not in DEPTH:
            violations.append(f"{subpackage} is not listed in LAYERS")
            continue
        package = ".".join(["fsrepro", *file.parent.parts])
        for dependency in sorted(
            set(find_imported_subpackages(path.read_bytes(), package)) - {subpackage}
        ):
            # search and scoring interact only through the protocols in subsets.
            if DEPTH[dependency] < DEPTH[subpackage] or {subpackage, dependency} == {
                "search",
                "scoring",
            }:
                violations.append(f"{file.as_posix()} imports {dependency}")
            graph.setdefault(subpackage, set()).add(dependency)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        violations.append(f"cycle through {' and '.join(sorted(set(error.args[1])))}")
    return violations


def test_package_imports_follow_layer_order():
    assert (PACKAGE / "__init__.py").is_file()
    assert find_violations(PACKAGE) == []


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ({"cli/main.py": "from fsrepro import assess, papers\nfrom . import options"}, []),
        ({"subsets.py": "import fsrepro.search.genetic"}, ["subsets.py imports search"]),
        ({"search/a.py": "from ..scoring import refit"}, ["search/a.py imports scoring"]),
        ({"datasets.py": "def draw():\n    from . import papers"}, ["datasets.py imports papers"]),
        ({"selectors.py": "from fsrepro import assess"}, ["selectors.py imports __init__"]),
        ({"extras.py": ""}, ["extras is not listed in LAYERS"]),
        (
            {"datasets.py": "import fsrepro.metrics", "metrics.py": "import fsrepro.datasets"},
            ["cycle through datasets and metrics"],
        ),
    ],
)
def test_find_violations_detects_each_violation_type(tmp_path, sources, expected):
    for file, source in sources.items():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(source)
    assert find_violations(tmp_path) == expected
