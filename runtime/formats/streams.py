"""Opening files: gzip, standard streams, and output that appears whole or not at all."""

import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TextIO, cast

from rnagc.runtime.formats.records import FormatError

StrPath = str | os.PathLike[str]


def label(path: StrPath) -> str:
    """What messages call the file."""
    return "<stdin>" if path == "-" else os.fspath(path)


def stem(file: str) -> str:
    """A name for what a file leaves unnamed."""
    base = os.path.splitext(os.path.basename(file).removesuffix(".gz"))[0]
    return "stdin" if file == label("-") else "_".join(base.split())


def files_of(path: StrPath) -> list[StrPath]:
    """The file itself, or all files under a folder in order of name, hidden ones aside."""
    if path == "-" or not os.path.isdir(path):
        return [path]
    found: list[StrPath] = []
    seen = set()

    def unlisted(error: OSError) -> None:
        found.append(error.filename)  # opening it fails too, and is reported in its turn

    for folder, folders, names in os.walk(path, onerror=unlisted, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # links may lead back
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [os.path.join(folder, name) for name in sorted(names) if not name.startswith(".")]
    if not found:
        raise FormatError("the folder holds no files", label(path))
    return found


@contextmanager
def open_input(path: StrPath) -> Iterator[TextIO]:
    """The text of a file or of standard input ("-"), gzipped or not."""
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
                stack.callback(raw.detach)
            if raw.peek(1).startswith(b"\x1f"):
                import gzip

                raw = stack.enter_context(gzip.GzipFile(fileobj=raw))
            # A stray byte in a title does no harm; in a sequence it is reported with its place.
            text = io.TextIOWrapper(raw, encoding="utf-8-sig", errors="replace")
            stack.callback(lambda: text.closed or text.detach())  # leaves standard input open
            yield text
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"cannot read: {_reason(error)}", label(path)) from None


@contextmanager
def open_output(path: StrPath | None) -> Iterator[TextIO]:
    """Standard output for None or "-"; else a file, which appears only if the block succeeds.

    A name that ends in .gz is gzipped.
    """
    if path is None or path == "-":
        yield sys.stdout
        return
    name = os.fspath(path)
    target = os.path.realpath(name)
    # Devices and pipes cannot be replaced.
    direct = name.startswith(("/dev/std", "/dev/fd/")) or (
        os.path.exists(name) and not os.path.isfile(name)
    )
    if os.path.exists(name) and not os.access(name, os.W_OK):  # a rename would not mind
        raise FormatError("cannot write: Permission denied", name)
    draft = os.path.join(os.path.dirname(target), f".rnagc-{os.urandom(8).hex()}.part")
    try:
        with ExitStack() as stack:
            written, mode = (name, "ab") if direct else (draft, "xb")
            raw: IO[bytes] = stack.enter_context(open(written, mode))
            if not direct and os.path.exists(target):
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            if name.endswith(".gz"):
                import gzip

                raw = cast(IO[bytes], gzip.GzipFile("", "wb", 6, raw, mtime=0))
            yield stack.enter_context(io.TextIOWrapper(raw, "utf-8", "replace", newline="\n"))
        if not direct:
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename not in (None, name, draft):
            raise
        raise FormatError(f"cannot write: {_reason(error)}", name) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
