from numba.core import caching

from fsrepro.compiled import kernel


def test_kernel_compiles_without_writable_cache_directory(monkeypatch):
    def double_value(x):
        return 2 * x

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert kernel(fastmath=True)(double_value)(4) == 8


def test_numba_cache_is_enabled_only_by_kernel_decorator(pytestconfig):
    sources = (pytestconfig.rootpath / "fsrepro").rglob("*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text("utf-8")] == [
        "compiled.py"
    ]
