"""What the readers give, and how they fail."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.sequence import encode, is_sequence

Line = tuple[int, str]  # its 1-based number and its text
Lines = Iterable[Line]
GAPS = "-._~"

_IS_RESIDUE = bytes(chr(byte) not in GAPS for byte in range(256))
_NO_GAPS = str.maketrans("", "", GAPS)
GAPS_AS_N = str.maketrans(GAPS, "N" * len(GAPS))


class Record(NamedTuple):
    """One RNA. The sequence has the user's letters; the structure is dot-bracket."""

    name: str  # empty for a sequence without a header
    sequence: str
    structure: str | None = None
    description: str = ""
    file: str = ""
    line: int = 0
    constraint: str | None = None

    @property
    def family(self) -> str | None:
        """The value of `family=` in the description."""
        tags = (word.partition("=") for word in self.description.split())
        return next((value for key, _, value in tags if key == "family" and value), None)

    @property
    def title(self) -> str:
        """Name and description, on one line."""
        return one_line(f"{self.name} {self.description}" if self.description else self.name)

    @property
    def label(self) -> str:
        """For a row of a table. A record without a name goes by its place."""
        return self.name or f"{self.file}:{self.line}"

    def error(self, cause: object) -> "FormatError":
        """An error that points at this record."""
        return FormatError(str(cause), self.file, self.line, 0, self.name)


class FormatError(Error):
    """A fault in a file. Line and column are 1-based, and 0 where they do not apply."""

    def __init__(
        self, cause: str, file: str = "", line: int = 0, column: int = 0, name: str = ""
    ) -> None:
        super().__init__(cause, file, line, column, name)
        self.cause, self.file, self.line, self.column, self.name = cause, file, line, column, name

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        record = f"record {self.name[:80]!r}" if self.name else ""
        return one_line(": ".join(part for part in (place, record, self.cause) if part))


Item = Record | FormatError  # readers yield faults, so that they can go on after one


def one_line(text: str) -> str:
    """The text without line breaks or terminal control characters."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\t" else " " for c in text)


def split_title(title: str) -> tuple[str, str]:
    """Name and description. RNAstructure and mfold write an energy ahead of the name."""
    words = title.split(None, 1)
    if len(words) < 2:
        return (words[0] if words else ""), ""
    if words[0] in ("ENERGY", "Energy", "dG") and words[1].startswith("="):
        rest = "".join(words[1][1:].split(None, 1)[1:])
        if rest.startswith("["):
            rest = rest.partition("]")[2]
        words = [*rest.split(None, 1), "", ""]
    return words[0], words[1].rstrip()


def residues(row: str) -> NDArray[np.bool_]:
    """Which columns of an aligned row are not gaps."""
    return np.frombuffer(row.encode().translate(_IS_RESIDUE), np.bool_)


def encode_row(row: str) -> NDArray[np.uint8]:
    """Residue codes of an aligned row, with N's for a gap."""
    return encode(row.translate(GAPS_AS_N))


def ungapped(row: str) -> str:
    """The residues of an aligned row. A SequenceError counts columns, gaps included."""
    if is_sequence(row):
        return row
    encode_row(row)
    return row.translate(_NO_GAPS)


def locate(lines: Lines, position: int) -> tuple[int, int]:
    """Line and column of a 0-based position among the lines' characters other than blanks."""
    for number, text in lines:
        width = sum(map(len, text.split()))
        if position < width:
            columns = (column for column, c in enumerate(text, 1) if not c.isspace())
            return number, next(islice(columns, position, None))
        position -= width
    return 0, 0
