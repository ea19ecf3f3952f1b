"""Hard constraints in ViennaRNA's notation."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.evidence import Evidence, Floats
from rnagc.runtime.structure import Partners, StructureError, partners

_STRAY = re.compile(r"[^.x|<>()]")
_ONLY_PAIRS = str.maketrans("x|<>", "....")
_DEMANDS = {
    "x": "be unpaired",
    "|": "be paired",
    "<": "pair downstream",
    ">": "pair upstream",
}


def _forbidding(marks: str) -> Floats:
    """A log weight for each byte."""
    weights = np.zeros(256)
    weights[list(marks.encode())] = -np.inf
    return weights


_UNPAIRED, _OPENING, _CLOSING = _forbidding("|<>()"), _forbidding("x>"), _forbidding("x<")


class ConstraintError(Error):
    """A constraint that is malformed or cannot be met. `position` is 0-based, if there is one."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


class Constraint(NamedTuple):
    text: str
    forced: Partners | None
    """The partners that round brackets name."""

    @classmethod
    def parse(cls, text: str, length: int) -> Constraint:
        if not isinstance(text, str):
            raise ConstraintError(f"a constraint is a string of .x|<>(), not {type(text).__name__}")
        text = text.strip()
        if stray := _STRAY.search(text):
            where = f"{stray[0]!r} at position {stray.start() + 1} of the constraint"
            raise ConstraintError(f"{where} is none of . x | < > ( )", stray.start())
        if len(text) != length:
            sizes = f"{len(text)} positions, but the sequence has {length}"
            raise ConstraintError(f"the constraint has {sizes}")
        if "(" not in text and ")" not in text:
            return cls(text, None)
        try:
            return cls(text, partners(text.translate(_ONLY_PAIRS)))
        except StructureError as error:
            message = str(error).replace("of the structure", "of the constraint")
            raise ConstraintError(message, error.position) from None

    def imposed_on(self, evidence: Evidence) -> Evidence:
        marks = np.frombuffer(self.text.encode(), np.uint8)

        def weights(table: Floats, symbols: str) -> Floats | None:
            return table.take(marks) if any(map(self.text.__contains__, symbols)) else None

        evidence = evidence.plus(
            weights(_UNPAIRED, "|<>("), weights(_OPENING, ">"), weights(_CLOSING, "<")
        )
        # A forced pair is a group of two, and an x a group of one, named after its first position.
        # All other residues are in group -1.
        here = np.arange(len(marks), dtype=np.int32)
        others = -1 if self.forced is None else np.minimum(self.forced, here)
        return evidence._replace(groups=np.where(marks == ord("x"), here, others))

    def demand(self, position: int) -> str:
        """What the mark at a position asks for."""
        if self.forced is not None and self.forced[position] >= 0:
            left, right = sorted((position, int(self.forced[position])))
            return f"position {left + 1} must pair with {right + 1}"
        return f"position {position + 1} must {_DEMANDS[self.text[position]]}"

    def check(self, structure: Partners) -> None:
        """Raise an error if the structure breaks the constraint."""
        marks, here = np.frombuffer(self.text.encode(), np.uint8), np.arange(len(structure))
        if_paired = np.where(structure > here, _OPENING[marks], _CLOSING[marks])
        broken = np.where(structure < 0, _UNPAIRED[marks], if_paired) < 0
        if self.forced is not None:
            broken |= (self.forced >= 0) & (self.forced != structure)
        if broken.any():
            position = int(broken.argmax())
            message = f"the structure breaks the constraint: {self.demand(position)}"
            raise ConstraintError(message, position)

    def conflict(self, is_possible: Callable[[Constraint], bool]) -> tuple[int, int]:
        """The first and last mark of a short run that is impossible, as the whole constraint is.

        A pair counts where it closes, so that inner pairs are tried before outer ones.
        """
        marks = [mark.start() for mark in re.finditer(r"[^.(]", self.text)]
        last = bisect_left(marks, True, key=lambda k: not is_possible(self._within(0, k)))
        stop = marks[last]
        first = bisect_left(
            marks, True, 1, last + 1, key=lambda k: is_possible(self._within(k, stop))
        )
        return marks[first - 1], stop

    def _within(self, first: int, last: int) -> Constraint:
        places = np.arange(len(self.text))
        if self.forced is not None:
            places = np.maximum(places, self.forced)
        marks = np.frombuffer(self.text.encode(), np.uint8).copy()
        marks[(places < first) | (places > last)] = ord(".")
        return Constraint.parse(marks.tobytes().decode(), len(marks))
