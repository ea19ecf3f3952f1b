"""Which nodes have a bounded length once the span of pairs is limited."""

from __future__ import annotations

from typing import NamedTuple

from rnagc.codegen.recurrence import Gap, Recurrences, Term

MOST_HELICES = 3
MOST_RESIDUES = 128


class Extent(NamedTuple):
    """The most that a node covers outside pairs."""

    helices: int
    residues: int


def is_enclosed(term: Term, part: int) -> bool:
    return any(p.spots[0].anchor <= part < p.spots[1].anchor for p in term.pairings)


def narrow_nodes(recurrences: Recurrences) -> dict[int, Extent]:
    """A fixed point that saturates as soon as a node is too wide for the band."""
    extents = [Extent(0, 0)] * len(recurrences)

    def extent(term: Term) -> Extent:
        pairs = [pairing.spots for pairing in term.pairings]
        outer = [p for p in pairs if not any(q[0] < p[0] and p[1] < q[1] for q in pairs)]
        helices = len(outer)
        residues = sum(term.widths) - sum(right.offset - left.offset + 1 for left, right in outer)
        for index, part in enumerate(term.parts):
            if not is_enclosed(term, index):
                more = Extent(0, part.most) if isinstance(part, Gap) else extents[part.node]
                helices, residues = helices + more.helices, residues + more.residues
        return Extent(min(helices, MOST_HELICES + 1), min(residues, MOST_RESIDUES + 1))

    before = None
    while extents != before:
        before = list(extents)
        for index in reversed(range(len(recurrences))):
            helices, residues = zip(*map(extent, recurrences[index].terms), strict=True)
            extents[index] = Extent(max(helices), max(residues))
    return {
        node: extent
        for node, extent in enumerate(extents)
        if extent.helices <= MOST_HELICES and extent.residues <= MOST_RESIDUES
    }
