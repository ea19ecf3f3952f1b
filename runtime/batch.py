"""Many jobs on threads or on an executor, streamed in input order."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.jobs import current_watcher, sharing, watching

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK_CELLS = 1_000_000
"""A thread takes about this much work at a time: some milliseconds, which hides the handover."""
_ITEM_CELLS = 4_000
_REMOTE_CHUNK_CELLS = 8_000_000
_REMOTE_WORKERS = 16


def thread_count(threads: int | None) -> int:
    """All the cores that this process may use, unless a number is given."""
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if threads < 1:
        raise Error(f"the number of threads must be at least 1, not {threads}")
    return threads


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    length: Callable[[Item], int],
    threads: int | None = None,
    executor: Executor | None = None,
) -> Iterator[Result]:
    """`map` on threads, holding only a few chunks at a time. `length` is that of an item's RNA.

    With an `executor`, the work runs there, and `threads` is how many workers to keep busy. The
    function may be a closure; it and what it holds are pickled once.
    """
    count = thread_count(threads)
    if executor is not None:
        from rnagc.runtime.cluster import remote_map

        ahead = 4 * (threads or max(count, _REMOTE_WORKERS))
        yield from remote_map(
            function, _chunks(items, length, _REMOTE_CHUNK_CELLS), executor, ahead
        )
        return
    if count == 1:
        yield from map(function, items)
        return
    chunks = _chunks(items, length, _CHUNK_CELLS)
    first = list(islice(chunks, 2))
    if len(first) < 2:
        with sharing(count):  # too little to divide, unless it is one long sequence
            results = list(map(function, chain.from_iterable(first)))
        yield from results
        return

    yield from _on_threads(function, chain(first, chunks), count)


def _on_threads(
    function: Callable[[Item], Result], chunks: Iterable[list[Item]], count: int
) -> Iterator[Result]:
    from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait

    stopped, watcher = threading.Event(), current_watcher()
    running: deque[tuple[Future[list[Result]], list[float]]] = deque()

    def work(chunk: list[Item], progress: list[float]) -> list[Result]:
        def note(part: float) -> None:
            progress[0] = part
            if stopped.is_set():
                raise CancelledError

        note(0)
        with watching(note):
            return list(map(function, chunk))

    def oldest() -> list[Result]:
        future, progress = running.popleft()
        while watcher and wait([future], timeout=0.1).not_done:
            watcher(progress[0])
        return future.result()

    with ThreadPoolExecutor(count) as pool:
        try:
            for chunk in chunks:
                progress = [0.0]
                running.append((pool.submit(work, chunk, progress), progress))
                if len(running) > 4 * count:
                    yield from oldest()
            while running:
                yield from oldest()
        finally:
            stopped.set()


def _chunks(
    items: Iterable[Item], length: Callable[[Item], int], size: int
) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    cells = 0
    for item in items:
        chunk.append(item)
        cells += length(item) ** 2 + _ITEM_CELLS
        if cells >= size:
            yield chunk
            chunk, cells = [], 0
    if chunk:
        yield chunk
