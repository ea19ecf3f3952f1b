"""Work in other processes: any `concurrent.futures` executor, and Dask's in particular."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle

from rnagc.dsl.errors import Error

Item = TypeVar("Item")
Result = TypeVar("Result")

_SMALL = 4096
"""Bytes. A function of up to this size travels with every chunk."""
_KEPT = 4
_functions: dict[str, Callable[[Any], Any]] = {}
"""In a worker: the functions of the latest maps, whose models stay expanded between chunks."""


@contextmanager
def connect(address: str) -> Iterator[Executor]:
    """An executor on the Dask cluster whose scheduler has that address."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise Error("a scheduler needs Dask: pip install 'rnagc[dask]'") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise Error("one task killed several Dask workers; give them more memory") from None
        except CancelledError:
            raise Error(f"the Dask scheduler at {address} stopped or cancelled the work") from None


def remote_map(
    function: Callable[[Item], Result], chunks: Iterable[list[Item]], executor: Executor, ahead: int
) -> Iterator[Result]:
    """`map` over the chunks' items, in order, with at most `ahead` chunks under way.

    A function holds a model, which can be large, so most chunks carry only its key. A worker that
    does not know the key says so, and the chunk goes out again with the function.
    """
    key, payload = uuid4().hex, cloudpickle.dumps(function)
    running: deque[tuple[list[Item], Future[list[Result] | None]]] = deque()
    introductions = ahead // 4

    def submit(chunk: list[Item], introduce: bool) -> Future[list[Result] | None]:
        return executor.submit(_work, key, payload if introduce else None, _Sealed(chunk))

    def oldest() -> list[Result]:
        while (results := running[0][1].result()) is None:
            for k, (chunk, future) in enumerate(list(running)):
                if future.done() and future.result() is None:
                    running[k] = chunk, submit(chunk, True)
        running.popleft()
        return results

    try:
        for number, chunk in enumerate(chunks):
            running.append((chunk, submit(chunk, number < introductions or len(payload) <= _SMALL)))
            if len(running) >= ahead:
                yield from oldest()
        while running:
            yield from oldest()
    finally:
        for _, future in running:
            future.cancel()


class _Sealed:
    """Dask would search a bare list, item by item, for tasks and keys of its own."""

    def __init__(self, items: list[Any]) -> None:
        self.items = items


def _work(key: str, payload: bytes | None, chunk: _Sealed) -> list[Any] | None:
    function = _functions.get(key)
    if function is None:
        if payload is None:
            return None
        function = _functions.setdefault(key, pickle.loads(payload))
        for old in list(_functions)[:-_KEPT]:
            _functions.pop(old, None)
    return list(map(function, chunk.items))
