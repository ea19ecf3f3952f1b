"""What each site of a kernel reads in each row of an alignment.

The half of a pair reads its own column, where a gap is an N. A residue beside it reads the row's
nearest residue, past any gaps, as in RNAalifold (Bernhart et al. 2008).
"""

from __future__ import annotations

from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.codegen.layout import Layout
from rnagc.runtime.sequence import UNKNOWN

_GAP = _OFF_THE_END = UNKNOWN + 1


class _Read(NamedTuple):
    """The residue `steps` residues from the column at `offset`, and its place in a site's index."""

    offset: int
    steps: int
    radix: int
    stride: int


class RowReader:
    def __init__(self, layout: Layout) -> None:
        kinds: dict[tuple[_Read, ...], int] = {}
        side_kinds: list[int] = []
        first_sides = []
        for site in layout.sites:
            places = site.places
            first_sides.append(len(side_kinds))
            reads: list[list[_Read]] = [[] for _ in site.sides]
            for axis, (side, at) in enumerate(places):
                halves = [places[k][1] for pair in site.pairs for k in pair if places[k][0] == side]
                origin = min((abs(half - at), half) for half in halves or [at])[1]
                stride = prod(site.shape[axis + 1 :])
                reads[side].append(_Read(origin, at - origin, site.shape[axis], stride))
            side_kinds += [kinds.setdefault(tuple(side), len(kinds)) for side in reads]
        self._kinds = list(kinds)
        self._fields = {
            "first_sides": np.array(first_sides, np.int32),
            "side_kinds": np.array(side_kinds, np.int32),
        }
        self.margin = 1 + max((r.offset + abs(r.steps) for kind in kinds for r in kind), default=0)

    def encode(self, codes: NDArray[np.uint8]) -> dict[str, NDArray[np.int32]]:
        """The arrays of a job, by the names of their fields."""
        (count, n), margin = codes.shape, self.margin
        # A border of residues keeps every search within its own row.
        padded = np.full((count, n + 4 * margin), _OFF_THE_END, np.uint8)
        present = np.ones(padded.shape, np.bool_)
        inner = np.s_[:, 2 * margin : 2 * margin + n]
        padded[inner], present[inner] = np.minimum(codes, UNKNOWN), codes != _GAP
        residues = padded[present]
        at_or_before = present.cumsum().reshape(padded.shape) - 1

        @cache
        def read(steps: int, radix: int) -> NDArray[np.int32]:
            found = padded
            if steps:
                found = residues.take(at_or_before + steps + (steps < 0) * ~present, mode="clip")
            return np.ascontiguousarray(np.minimum(found, radix - 1).T[margin:], np.int32)

        sides = np.zeros((len(self._kinds), margin + n + 1, count), np.int32)
        for side, kind in zip(sides, self._kinds, strict=True):
            for offset, steps, radix, stride in kind:
                side += stride * read(steps, radix)[offset : offset + len(side)]
        return self._fields | {"row_codes": sides}
