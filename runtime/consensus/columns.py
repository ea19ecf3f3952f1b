"""An alignment as the methods see it: distinct rows with weights, over some of its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.formats import Alignment, FormatError
from rnagc.runtime.formats.alignment import GAP
from rnagc.runtime.formats.records import encode_row, ungapped
from rnagc.runtime.sequence import SequenceError

MOST_COLUMNS = 10_000
SHORTEST_PAIR = 4
"""The least j - i of a pair of columns."""


class Columns(NamedTuple):
    codes: Codes
    """Rows by columns. The rows are sorted, so their order in the file changes no result."""
    counts: Floats
    """How many rows each stands for."""
    places: NDArray[np.intp]
    """Where the columns are in the alignment."""

    @classmethod
    def of(cls, codes: Codes) -> Columns:
        """Rows and columns that hold nothing but gaps say nothing, and are left out."""
        present = codes != GAP
        places = np.flatnonzero(present.any(0))
        rows, counts = zip(
            *sorted(Counter(map(bytes, codes[present.any(1)].take(places, 1))).items()), strict=True
        )
        distinct = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
        return cls(distinct, np.array(counts, np.float64), places)

    @property
    def shares(self) -> Floats:
        shares: Floats = self.counts / self.counts.sum()
        return shares

    def without_gaps(self, share: float) -> Columns:
        """Less the columns in which at least that share of the rows has a gap."""
        kept = np.flatnonzero(self.shares @ (self.codes == GAP) < share - 1e-9)
        return Columns(self.codes.take(kept, 1), self.counts, self.places[kept])

    def weighted(self, power: float) -> Columns:
        """Similar rows count for less (Henikoff and Henikoff 1994), unless the power is 0."""
        if not power:
            return self
        credit = np.zeros(len(self.codes))
        tallies = np.array([self.counts @ (self.codes == code) for code in range(GAP)])
        kinds = (tallies > 0).sum(0)
        for code, tally in enumerate(tallies):
            credit += (self.codes == code) @ (1 / np.maximum(tally * kinds, 1))
        weights = self.counts * (credit / (self.codes != GAP).sum(1)) ** power
        return self._replace(counts=weights * (self.counts.sum() / weights.sum()))

    def thinned(self, most: int | None) -> Columns:
        """At most that many rows, at even steps through the weights of all."""
        if most is None or len(self.codes) <= most:
            return self
        steps = (np.arange(most) + 0.5) / most
        rows, times = np.unique(self.shares.cumsum().searchsorted(steps), return_counts=True)
        return Columns(self.codes[rows], times * (self.counts.sum() / most), self.places)


def as_alignment(given: Alignment | Sequence[str]) -> Alignment:
    """An alignment that can be folded, from one that was read or from its rows."""
    if isinstance(given, str):
        raise Error("give an alignment or a list of its rows; rnagc.read_alignments reads a file")
    if isinstance(given, Alignment):
        alignment = given
    else:
        rows = tuple(map(str, given))
        alignment = Alignment("", tuple(str(k + 1) for k in range(len(rows))), rows)
        for name, row in zip(alignment.names, rows, strict=True):
            try:
                encode_row(row)
            except SequenceError as error:
                raise Error(f"row {name}: {error}") from None
    widths = Counter(map(len, alignment.rows))
    usual = max(widths, key=widths.__getitem__, default=0)
    for name, row in zip(alignment.names, alignment.rows, strict=True):
        if len(row) != usual:
            raise fault(alignment, f"row {name} has {len(row)} columns, but others have {usual}")
    if usual > MOST_COLUMNS:
        raise fault(alignment, f"{usual:,} columns are more than the limit of {MOST_COLUMNS:,}")
    if not any(map(ungapped, alignment.rows)):
        raise fault(alignment, "the alignment holds no residues")
    return alignment


def fault(alignment: Alignment, cause: object) -> Error:
    """An error that says which alignment it is about."""
    if not alignment.file:
        return Error(str(cause))
    return FormatError(str(cause), alignment.file, alignment.line, 0, alignment.name)
