"""A store of build products that any number of processes can share without locks.

An entry is a folder. It is made under a private name and renamed into place, so a killed build
leaves nothing in the way, and it holds a checksum, so a damaged one is noticed and made again.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

_CHECKSUM = "checksum"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def digest_files(files: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for file in sorted(files):
        total.update(file.name.encode() + b"\0" + file.read_bytes())
    return total.hexdigest()[:32]


def cache_folder() -> Path:
    if chosen := os.environ.get("RNAGC_CACHE"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("rnagc")


def entry(name: str, make: Callable[[Path], None], shipped: Path | None = None) -> Path:
    """The folder of that name among those `shipped` or in the cache; `make` fills a new one."""
    if shipped and _is_whole(shipped / name):
        return shipped / name
    folder = cache_folder() / name
    if _is_whole(folder):
        return folder
    try:
        return _publish(folder, make)
    except OSError:
        # A cache that cannot be written costs a build per process, and nothing else.
        folder = Path(_private_folder().name) / name
        return folder if _is_whole(folder) else _publish(folder, make)


def _checksum(folder: Path) -> bytes:
    return digest_files(f for f in folder.iterdir() if f.is_file() and f.name != _CHECKSUM).encode()


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _publish(folder: Path, make: Callable[[Path], None]) -> Path:
    from tempfile import TemporaryDirectory

    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".building-", dir=folder.parent) as private:
        new = Path(private, "new")
        new.mkdir()
        make(new)
        (new / _CHECKSUM).write_bytes(_checksum(new))
        if folder.exists() and not _is_whole(folder):
            with suppress(FileNotFoundError):
                folder.rename(Path(private, "damaged"))
        try:
            new.rename(folder)
        except OSError:
            if not _is_whole(folder):  # otherwise another process has won the race
                raise
    return folder


@cache
def _private_folder() -> TemporaryDirectory[str]:
    from tempfile import TemporaryDirectory

    return TemporaryDirectory(prefix="rnagc-")
