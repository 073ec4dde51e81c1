"""The decorator with which every numba kernel in this package is compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with numba, releasing the GIL and caching the machine code on disk.

    Use it as ``@kernel`` or ``@kernel(fastmath=...)``. Kernels are serial, and joblib parallelises
    their calls. numba invalidates its cache only when the kernel's file changes, so define the
    kernel's callees in that file.

    Parameters
    ----------
    function : callable, optional
    **options
        Passed to `numba.njit`.

    Returns
    -------
    callable
        The compiled function, or a decorator if `function` is None.
    """
    if function is None:
        return partial(kernel, **options)
    try:
        return njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:
        # No cache directory is writable, as in a read-only container, so each process recompiles.
        return njit(nogil=True, **options)(function)
