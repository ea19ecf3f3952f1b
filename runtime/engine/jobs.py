"""Running one kernel job: its workspace, the memory that it may take, progress and Ctrl-C."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from rnagc.codegen.kernels import Kernel
from rnagc.dsl.errors import Error

LONGEST_SEQUENCE = 10_000_000
_LARGEST_KEPT = 256 << 20
"""A thread keeps a workspace of up to this many bytes for its next job."""
_LONG_JOB = 1_000_000
"""Cells. A job of more runs in a thread of its own, so that its caller can watch and stop it."""

Watcher = Callable[[float], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_threads = ContextVar("threads", default=1)
_kept = threading.local()


class TooLongError(Error, MemoryError):
    """A job that would need more memory than the machine has."""


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher(fraction done)` now and then during long jobs; it stops one by raising."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def sharing(threads: int) -> Iterator[None]:
    """Let so many threads share the work of each long sequence."""
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


def current_watcher() -> Watcher | None:
    return _watcher.get()


def allocate(size: int, length: int, beside: int = 0) -> Any:
    """Zeroed bytes for a sequence of that length, if they fit in memory with `beside` more."""
    with suppress(MemoryError):
        if size + beside <= _LARGEST_KEPT or size + beside <= _memory():
            return np.zeros(size, np.uint8)
    raise too_long(length, size + beside)


def too_long(length: int, size: int | None = None) -> TooLongError:
    needed = f"about {size / 1e9:,.1f} GB of memory, more" if size else "more memory"
    return TooLongError(
        f"a sequence of {length:,} nt needs {needed} than is free; "
        "limit the span of pairs with --max-span (max_span= in Python)"
    )


def run(kernel: Kernel, job: Any, beside: int = 0) -> int:
    """Run the job and return its status. Its outputs take `beside` bytes."""
    ffi, lib = kernel
    owner, job.workspace, job.workspace_size = getattr(_kept, "workspace", (None, ffi.NULL, 0))
    is_long = job.length * (job.max_span + 100 * job.wanted // 1000) > _LONG_JOB
    call = _watched if is_long else _direct
    job.threads = _threads.get()
    while (status := call(lib, job)) == lib.RNAGC_NEEDS_WORKSPACE:
        size = job.workspace_size
        size += size // 4 if size < _LARGEST_KEPT else 0
        owner = allocate(size + 64, job.length, beside)
        start = ffi.cast("void *", -(-owner.ctypes.data // 64) * 64)
        job.workspace, job.workspace_size = start, size
        if size <= _LARGEST_KEPT:
            _kept.workspace = owner, start, size
    if status == lib.RNAGC_OUT_OF_MEMORY:
        raise too_long(job.length)
    return status


def _direct(lib: Any, job: Any) -> int:
    status: int = lib.rnagc_run(job)
    return status


def _watched(lib: Any, job: Any) -> int:
    from concurrent.futures import ThreadPoolExecutor, wait

    steps = (job.length + 1) * (2 if job.task == lib.RNAGC_OUTSIDE else 1) + job.wanted
    watcher = _watcher.get()
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(_direct, lib, job)
            while wait([future], timeout=0.1).not_done:
                if watcher:
                    watcher(job.progress / steps)
        except BaseException:
            job.cancelled = 1
            raise
    return future.result()


def _memory() -> int:
    """The bytes that a process can still take before the system stops it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, IndexError):
        limits.append(
            1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
        )
    with suppress(OSError, ValueError):  # the file says "max" where there is no limit
        group = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        limits.append(int(Path("/sys/fs/cgroup", group, "memory.max").read_text()))
    return min(limits)
