"""The numba settings that every compiled function shares."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# numba checks only a function's own file for changes, so all the kernel's files go in its name.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]

# No fastmath: it would let the draws differ from one processor to another.
_INNER: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,  # reference counts on the arrays would cost more than the arithmetic
}


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep it on disk if anywhere is writable."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls."""
    return numba.njit(**_INNER)(function)


def inline(function: Callable[..., Any]) -> Any:
    """As `inner`, but copied into each caller, where constant arguments unroll its loops."""
    return numba.njit(forceinline=True, **_INNER)(function)


def pasted(function: Callable[..., Any]) -> Any:
    """As `inner`, for a function with one caller: compiling it there is quicker."""
    return numba.njit(inline="always", **_INNER)(function)
