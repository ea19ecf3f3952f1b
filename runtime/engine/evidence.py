"""What is known about one sequence beyond its letters, in the one form that all kernels take."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class SparsePairs(NamedTuple):
    """A value for each of some pairs left < right, sorted by left and then by right."""

    left: NDArray[np.int32]
    right: NDArray[np.int32]
    values: Floats

    def select(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> SparsePairs:
        return SparsePairs(self.left[which], self.right[which], self.values[which])


class Rows(NamedTuple):
    """The rows of an alignment, whose scores are averaged."""

    codes: NDArray[np.uint8]
    """Rows by columns: residue codes, and 5 for a gap."""
    shares: Floats
    """Positive, and adding up to one."""


class Evidence(NamedTuple):
    """Log weights that add to a structure's score; minus infinity forbids."""

    unpaired: Floats | None = None
    opening: Floats | None = None
    closing: Floats | None = None
    """Per residue: if it is unpaired, if it pairs to its right, and if it pairs to its left."""
    stacked: Floats | None = None
    """Per residue, each time that its pair lies directly inside or around another."""
    pair_matrix: Floats | None = None
    """Per pair, n x n; the upper triangle is read."""
    pairs: SparsePairs | None = None
    listed_pairs_only: bool = False
    """Pairs that `pairs` does not list are forbidden."""
    groups: NDArray[np.int32] | None = None
    """Per residue: only residues of one group can pair."""
    max_span: int | None = None
    """The most residues that a pair may cover, its own two included."""
    rows: Rows | None = None
    """These stand in for the sequence. The pairs that `pairs` lists can form, and no others."""

    def weights(self) -> dict[str, Floats]:
        """The arrays of log weights that are present, by the names that a job gives them."""
        names = ("unpaired", "opening", "closing", "stacked", "pair_matrix", "pair_values")
        arrays = (*self[:5], None if self.pairs is None else self.pairs.values)
        return {name: x for name, x in zip(names, arrays, strict=True) if x is not None}

    def plus(
        self,
        unpaired: Floats | None = None,
        opening: Floats | None = None,
        closing: Floats | None = None,
        stacked: Floats | None = None,
    ) -> Evidence:
        """With more log weights per residue."""
        both = zip(self[:4], (unpaired, opening, closing, stacked), strict=True)
        sums = [new if old is None else old if new is None else old + new for old, new in both]
        return Evidence._make((*sums, *self[4:]))

    def scaled(self, factor: float) -> Evidence:
        """With every log weight multiplied by a positive factor."""
        dense = [None if x is None else factor * x for x in self[:5]]
        pairs = self.pairs and self.pairs._replace(values=factor * self.pairs.values)
        return Evidence._make((*dense, pairs, *self[6:]))


NO_EVIDENCE = Evidence()
