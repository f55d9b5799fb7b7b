"""Compiled loops, and threads to run them on."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(8, os.cpu_count() or 1)
# Below this many rows, starting threads costs more than it saves.
WORTH_THREADS = 10_000


def compiled(function: Function) -> Function:
    """Compile a plain Python loop on first use, and keep the machine code for later runs."""
    loop = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # raised where no folder is writable; then each run compiles
        loop.enable_caching()
    return cast(Function, loop)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`work` on each item, where each one handles about `rows` rows."""
    if rows < WORTH_THREADS or len(items) < 2:
        return [work(item) for item in items]
    # A pool that outlived the call would hang in a forked child, such as a data loader's worker.
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


def all_at_once(jobs: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
    return in_parallel(lambda job: job(), jobs, rows)


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if anything has to be compiled inside the block."""
    pending = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            """Only the start is of interest."""

    with event.install_listener("numba:compile", Listener()):
        yield
