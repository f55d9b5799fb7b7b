"""Threads for compiled loops, which release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(8, os.cpu_count() or 1)
# Below this many rows, starting threads costs more than it saves.
WORTH_THREADS = 10_000


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`work` on each item, where each one handles about `rows` rows."""
    if rows < WORTH_THREADS or len(items) < 2:
        return [work(item) for item in items]
    waiting, results = deque(enumerate(items)), {}

    def take_turns() -> None:
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                results[position] = work(item)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    # A pool that outlived the call would hang in a forked child, such as a data loader's worker.
    # The caller works too: waking it for each result costs a tenth of a short evaluation.
    with ThreadPoolExecutor(THREADS) as pool:
        helpers = [pool.submit(take_turns) for _ in range(min(THREADS, len(items)) - 1)]
        take_turns()
    for helper in helpers:
        helper.result()
    return [results[position] for position in range(len(items))]


def all_at_once(jobs: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
    return in_parallel(lambda job: job(), jobs, rows)
