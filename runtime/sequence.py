"""Letters to residue codes."""

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error

UNKNOWN = 4
AMBIGUOUS = "NRYSWKMBDHVX"
LETTERS = "ACGUT" + AMBIGUOUS + ("ACGUT" + AMBIGUOUS).lower()
TWO_STRANDS = "joins two strands, but only single strands can be folded"

_INVALID = 255
_CODE = {"A": 0, "C": 1, "G": 2, "U": 3, "T": 3} | dict.fromkeys(AMBIGUOUS, UNKNOWN)
_CODES = bytes(_CODE[chr(b).upper()] if chr(b) in LETTERS else _INVALID for b in range(256))


class SequenceError(Error):
    """A character that is no nucleotide, at the 0-based `position`."""

    def __init__(self, letter: str, position: int) -> None:
        super().__init__(letter, position)
        self.letter, self.position = letter, position

    def __str__(self) -> str:
        cause = TWO_STRANDS if self.letter == "&" else "is not A, C, G, U, T or an IUPAC code"
        return f"{self.letter!r} at position {self.position + 1} {cause}"


def is_sequence(text: str) -> bool:
    """Whether `encode` accepts the text."""
    return _INVALID not in text.encode("ascii", "replace").translate(_CODES)


def encode(text: str) -> NDArray[np.uint8]:
    """A 0, C 1, G 2, U and T 3, every ambiguity code 4, in either case. The array is read-only."""
    if not isinstance(text, str):
        raise Error(f"a sequence must be a str, not {type(text).__name__}")
    codes = text.encode("ascii", "replace").translate(_CODES)
    if _INVALID in codes:
        position = codes.index(_INVALID)
        raise SequenceError(text[position], position)
    return np.frombuffer(codes, np.uint8)
