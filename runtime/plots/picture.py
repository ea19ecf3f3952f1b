"""A figure that saves itself whole, and shows itself in Jupyter."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import chain, islice
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from rnagc.dsl.errors import Error
from rnagc.runtime.formats import open_output
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.plots.style import LITERAL, shown

_DPI = 150
_UNDATED = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}


class Picture(Figure):
    """A Matplotlib figure, so that any part can be changed. pyplot knows nothing of it."""

    @classmethod
    def titled(cls, title: str, width: float, height: float) -> "Picture":
        """An empty picture, with its size in inches."""
        picture = cls(figsize=(width, height), layout="constrained")
        if title:
            size = max(12, width)
            picture.suptitle(shown(title, int(110 * width / size)), fontsize=size, **LITERAL)
        return picture

    def to_bytes(self, format: str = "svg") -> bytes:
        """The content of an `svg`, `png` or `pdf` file. The same picture gives the same bytes."""
        if format not in _UNDATED:
            raise Error(f"a picture's format is svg, png or pdf, not {format!r}")
        buffer = BytesIO()
        with _rendering(), warnings.catch_warnings():
            if format == "svg":  # the viewer picks the fonts
                warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(buffer, format=format, dpi=_DPI, metadata=_UNDATED[format])
        return buffer.getvalue()

    def save(self, path: StrPath) -> None:
        """Write a .svg, .png or .pdf file, whole or not at all. "-" is SVG on standard output."""
        content = self.to_bytes(format_of(path))
        with open_output(path) as stream:
            stream.buffer.write(content)

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


def format_of(path: StrPath) -> str:
    format = "svg" if path == "-" else os.path.splitext(path)[1][1:].lower()
    if format not in _UNDATED:
        raise Error(f"{os.fspath(path)}: a picture's name must end in .svg, .png or .pdf")
    return format


def save_all(pictures: Iterable[Picture | None], path: StrPath) -> list[str]:
    """Save pictures as they come, and return the files' names.

    A PDF gets a page for each. Several pictures for x.svg or x.png go to x-1.svg, x-2.svg and so
    on. None keeps its number and gives no file.
    """
    format, name, rest = format_of(path), os.fspath(path), iter(pictures)
    if format == "pdf":
        return _save_pages(filter(None, rest), name)
    first = list(islice(rest, 2))
    several = len(first) > 1
    if several and name == "-":
        raise Error("standard output takes one picture, but there are several")
    stem, suffix = os.path.splitext(name)
    names = []
    for number, picture in enumerate(chain(first, rest), 1):
        if picture:
            names.append(f"{stem}-{number}{suffix}" if several else name)
            picture.save(names[-1])
    return names


def _save_pages(pictures: Iterator[Picture], name: str) -> list[str]:
    from matplotlib.backends.backend_pdf import PdfPages

    if (first := next(pictures, None)) is None:
        return []
    pages: Any
    with (
        open_output(name) as stream,
        _rendering(),
        PdfPages(stream.buffer, metadata=_UNDATED["pdf"]) as pages,
    ):
        for picture in chain([first], pictures):
            pages.savefig(picture, dpi=_DPI)
    return [name]


@contextmanager
def _rendering() -> Iterator[None]:
    """Text stays text, which can be searched and edited."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rnagc", "pdf.fonttype": 42}):
        yield
