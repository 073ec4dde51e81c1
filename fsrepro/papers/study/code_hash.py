"""A hash of the loaded code that a function can reach.

It is computed from the objects in memory, not from source files, so it reflects a function or a
constant that was replaced in a running kernel. Comments, docstrings, line numbers and paths are
not hashed.
"""

import dis
import hashlib
import inspect
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.util import resolve_name
from pathlib import PurePath
from types import CodeType, FunctionType, LazyImportType, ModuleType  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import numpy as np

# Libraries that are slow to import or optional, and whose lazy imports are therefore not resolved.
UNIMPORTED_PREFIXES = ("matplotlib.", "distributed.")
# Modules that cannot affect a computed result. Their functions and classes are not hashed.
EXCLUDED_MODULE_PREFIXES = (
    "fsrepro.cli.",
    "fsrepro.reporting.",
    "fsrepro.additive.plots.",
    "fsrepro.assessment.plots.",
    "fsrepro._utils.plot_style.",
    "fsrepro.papers.study.",
    *UNIMPORTED_PREFIXES,
)
# Registries that grow while a process runs: message templates, and users' tables, whose names
# contain a hash of their content.
EXCLUDED_GLOBALS = ("MESSAGES", "_REGISTERED_DATASETS")
# Number of an array's elements that are hashed. A heuristic, far above the size of any constant.
MAX_ARRAY_SIZE = 10_000


class CodeHash(NamedTuple):
    """The digest, and the reachable `functools.cache` wrappers, which may hold earlier results."""

    digest: str
    memoized_functions: list[Any]


def hash_reachable_code(root: Any, *other_roots: Any) -> CodeHash:
    """Hash the roots and every function, class and constant that they refer to, transitively.

    An object of an installed library, other than fsrepro and the package of `root`, is hashed by
    its name and by any method of it that the user has replaced.
    """
    walker = _ReferenceWalker({"fsrepro", root.__module__.partition(".")[0]})
    walker.pending += [root, *other_roots]
    digest = hashlib.sha256()
    while walker.pending:
        digest.update(repr(walker.expand_object(walker.pending.popleft())).encode())
    return CodeHash(digest.hexdigest()[:16], walker.memoized_functions)


class _ReferenceWalker:
    """A breadth-first traversal that converts objects to nested lists of strings."""

    def __init__(self, packages: set[str]) -> None:
        self.packages = packages
        self.pending: deque[Any] = deque()
        self.memoized_functions: list[Any] = []
        # Each object is kept alive with its index, so that its id is not reused.
        self._visited: dict[int, tuple[int, Any]] = {}

    def describe_value(self, value: Any) -> Any:
        """Describe an immutable value in place. Queue any other, and return its traversal index."""
        if value is None or isinstance(value, str | bytes | int):
            return repr(value)
        if isinstance(value, float):
            return f"{value:.13e}"  # The last bits of a computed constant depend on the platform.
        if type(value) in (tuple, frozenset):
            items = value if type(value) is tuple else sorted(value, key=repr)
            return [self.describe_value(item) for item in items]
        if _is_excluded(value):
            return "excluded"
        if id(value) not in self._visited:
            self._visited[id(value)] = len(self._visited), value
            self.pending.append(value)
        return self._visited[id(value)][0]

    def expand_object(self, value: Any) -> Any:
        """Describe the content of `value`."""
        return [self.describe_value(part) for part in self._list_parts(value)]

    def _list_parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, FunctionType):
            yield from self._list_function_parts(value)
        elif isinstance(value, type):
            yield from self._list_class_parts(value)
        elif isinstance(value, ModuleType | PurePath):
            yield value.__name__ if isinstance(value, ModuleType) else value.name
        elif isinstance(value, np.ndarray):
            # Larger arrays are data, which `Study.call_cached` hashes separately.
            yield from (value.shape, tuple(value.flat[:MAX_ARRAY_SIZE].tolist()))
        elif isinstance(value, Mapping):
            yield from value.items()
        elif type(value) in (list, set):
            yield from value if type(value) is list else sorted(value, key=repr)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, cached_property):
            yield value.func
        elif wrapped := inspect.getattr_static(value, "__wrapped__", None):
            # A numba kernel, a memoized function, a static method or a class method.
            if hasattr(value, "cache_clear"):
                self.memoized_functions.append(value)
            yield from (getattr(value, "__wrapped__", wrapped), getattr(value, "targetoptions", 0))
        elif inspect.isbuiltin(value) or isinstance(value, np.ufunc):
            yield value.__name__
        else:
            yield type(value)
            with suppress(TypeError):  # An object that cannot be pickled, such as a lock.
                state = value.__reduce_ex__(4)
                yield from (tuple(part) if isinstance(part, Iterator) else part for part in state)

    def _list_function_parts(self, function: FunctionType) -> Iterator[Any]:
        namespace = function.__globals__
        if not self._is_own_function(function):
            yield from (function.__qualname__, getattr(function, "__wrapped__", None))
            return
        code = _summarize_code(function.__code__)
        yield from (code.digest, function.__defaults__, function.__kwdefaults__)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # An empty cell.
                yield cell.cell_contents
        values = [_get_global(namespace, name) for name in code.global_names]
        for name in code.imported_modules:
            name = resolve_name(name, namespace.get("__package__"))
            if name.partition(".")[0] in self.packages:
                values += [import_module(name), import_module(name.partition(".")[0])]
        # The list grows during the loop, as `package.module.function` is followed.
        expanded_modules = set()
        for value in values:
            yield value
            if isinstance(value, ModuleType) and value not in expanded_modules:
                expanded_modules.add(value)
                values += self._list_module_members(value, code)

    def _list_module_members(self, module: ModuleType, code: _CodeSummary) -> list[Any]:
        """Return the attributes of `module` that `code` may read."""
        namespace, names = vars(module), code.attribute_names
        if not self._is_own_module(module.__name__):
            return [namespace[name] for name in names if self._is_own_function(namespace.get(name))]
        if _is_excluded(module):
            return []
        if "getattr" in code.global_names:
            names += tuple(namespace.get("__all__") or sorted(namespace))
        return [
            _get_global(namespace, name)
            for name in names
            if name in namespace and not name.startswith("__")
        ]

    def _list_class_parts(self, cls: type) -> Iterator[Any]:
        yield from (cls.__qualname__, cls.__bases__)
        is_own_class = self._is_own_module(cls.__module__)
        for name, member in sorted(vars(cls).items()):
            # Python adds special attributes of its own, some of them on first use.
            is_special = name.startswith(("__", "_abc_"))
            if "annotate" not in name and (
                self._is_own_function(member) or (is_own_class and not is_special)
            ):
                yield name, member

    def _is_own_function(self, value: Any) -> bool:
        if not isinstance(value, FunctionType):
            return False
        # A function made by `exec` may have no module.
        module = value.__globals__.get("__name__", "")
        return module not in sys.modules or self._is_own_module(module)

    def _is_own_module(self, name: str) -> bool:
        package = name.partition(".")[0]
        if package in self.packages or package == "__main__":
            return True
        path = getattr(sys.modules.get(name), "__file__", None)
        is_installed = not path or "site-packages" in path or "dist-packages" in path
        return not (is_installed or package in sys.stdlib_module_names)


def _is_excluded(value: Any) -> bool:
    if isinstance(value, LazyImportType):
        return f"{repr(value).split("'")[1]}.".startswith(UNIMPORTED_PREFIXES)
    module: str | None
    if isinstance(value, ModuleType):
        module = value.__name__
    elif isinstance(value, FunctionType):
        module = value.__globals__.get("__name__")
    else:
        module = value.__module__ if isinstance(value, type) else None
    return f"{module}.".startswith(EXCLUDED_MODULE_PREFIXES)


def _get_global(namespace: dict[str, Any], name: str) -> Any:
    """Return the value of a global, importing it if it is lazy. A builtin gives None."""
    value = None if name in EXCLUDED_GLOBALS or name.startswith("__") else namespace.get(name)
    if isinstance(value, LazyImportType) and not _is_excluded(value):
        with suppress(ImportError):
            return value.resolve()
        return None
    return value


class _CodeSummary(NamedTuple):
    digest: str
    global_names: tuple[str, ...]
    attribute_names: tuple[str, ...]
    imported_modules: tuple[str, ...]


@cache
def _summarize_code(code: CodeType) -> _CodeSummary:
    """Hash the instructions of `code` and of its nested functions, and list the names they use."""
    operations: list[tuple[str, Any]] = []
    global_names: list[str] = []
    attribute_names: list[str] = []
    imported_modules: list[str] = []
    for instruction in dis.get_instructions(code):
        operation, argument = instruction.opname, instruction.argval
        if isinstance(argument, CodeType):
            nested = _summarize_code(argument)
            global_names += nested.global_names
            attribute_names += nested.attribute_names
            imported_modules += nested.imported_modules
            argument = nested.digest
        elif isinstance(argument, frozenset):
            argument = sorted(map(repr, argument))
        elif operation in ("LOAD_GLOBAL", "LOAD_NAME"):
            global_names.append(argument)
        elif operation in ("LOAD_ATTR", "IMPORT_FROM"):
            attribute_names.append(argument)
        elif operation == "IMPORT_NAME":
            # The level of a relative import is loaded two instructions earlier.
            imported_modules.append("." * operations[-2][1] + argument)
        operations.append((operation, argument))
    signature = code.co_varnames, code.co_argcount, code.co_exceptiontable
    digest = hashlib.sha256(repr([signature, operations]).encode()).hexdigest()
    names = (global_names, attribute_names, imported_modules)
    return _CodeSummary(digest, *(tuple(dict.fromkeys(group)) for group in names))
