"""Plain Python loops, compiled by numba on first use."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# The layers that may compile loops. They import no others, which import-linter holds.
_COMPILED_LAYERS = ("_util/*.py", "geometry/*.py", "data/*.py", "protocols/*.py", "metrics.py", "engine/*.py")


def _source_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in _COMPILED_LAYERS for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


_SOURCES = _source_digest()
_not_kept: list[str] = []


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code for later runs of the same sources."""
    # numba bakes in constants and loops from other files, yet watches only the function's own file.
    # It names its cache after the function, so with the digest in that name stale code is never found.
    function.__qualname__ += f"_{_SOURCES}"
    loop = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        loop.enable_caching()
    except RuntimeError:  # no folder is writable
        _not_kept.append(function.__name__)
    return cast(Function, loop)


def keeps_machine_code() -> bool:
    return not _not_kept
