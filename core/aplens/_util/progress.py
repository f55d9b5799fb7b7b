"""How long jobs tell a front end where they are."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from numba.core import event

from aplens._util.compiled import keeps_machine_code

Item = TypeVar("Item")
Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Inside the block, long jobs call `watcher(what, fraction_done)`, and end with a fraction of 1."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(what: str, fraction: float) -> None:
    if watcher := _watcher.get():
        watcher(what, fraction)


@contextmanager
def part(index: int, count: int, what: str | None = None) -> Iterator[None]:
    """The jobs inside are one of `count` equal parts of a longer job, which `what` can name."""
    outer = _watcher.get() or (lambda *_: None)
    with watching(lambda own, fraction: outer(what or own, (index + fraction) / count)):
        yield
    if what:
        outer(what, (index + 1) / count)


def tracked(items: Sequence[Item], what: str) -> Iterator[Item]:
    """The items, with a report at about every hundredth of the way."""
    stride = max(1, len(items) // 100)
    for index, item in enumerate(items):
        if index % stride == 0:
            report(what, index / len(items))
        yield item
    report(what, 1)


def compilation_notice() -> str:
    """Each loop is compiled when it is first needed, so another command or geometry may compile more."""
    later = (
        "Each part is compiled only once."
        if keeps_machine_code()
        else "To keep them for the next run, set NUMBA_CACHE_DIR to a writable folder."
    )
    return f"Compiling parts of the engine that have not run here yet, which takes a few seconds. {later}"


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
