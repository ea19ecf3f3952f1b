"""Copy the nodes that stand outside all pairs, and pin the copies to the ends of the sequence.

A pinned node needs one row or one column. The copies also let every other node keep to a band
when the span of pairs is limited.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from rnagc.codegen.recurrence import Gap, Node, Recurrences, Ref, Term, reachable

WIDEST_MARGIN = 128


class _Extent(NamedTuple):
    """The most that a node covers outside pairs."""

    helices: int
    residues: int


class _Use(NamedTuple):
    node: int
    first_row: bool
    last_column: bool


def separate_exterior(recurrences: Recurrences) -> tuple[Recurrences, int]:
    """The new recurrences, and by how much a node in the band can be longer than a pair's span."""
    extents = _extents(recurrences)
    narrow = {node for node, extent in enumerate(extents) if _is_narrow(extent)}
    margin = max((extents[node].residues for node in narrow), default=0)
    if 0 in narrow:
        return recurrences, margin

    def uses(use: _Use, term: Term) -> dict[int, _Use]:
        return {
            part: _Use(
                node,
                use.first_row and term.start(part) == (0, 0),
                use.last_column and term.stop(part) == term.end,
            )
            for part, node in term.refs.items()
            if node not in narrow and not _enclosed(term, part)
        }

    found = [_Use(0, True, True)]
    for use in found:
        for term in recurrences[use.node].terms:
            found.extend(u for u in dict.fromkeys(uses(use, term).values()) if u not in found)

    def serving(use: _Use) -> int:
        """The least pinned copy that covers the use, so that no cell is computed twice."""
        pins = [(False, False), (False, use.last_column), (use.first_row, False), use[1:]]
        copies = (_Use(use.node, *pin) for pin in pins)
        return next(found.index(copy) for copy in copies if copy in found)

    # The copy that serves the answer takes the place of node 0, and the originals follow it.
    root = serving(found[0])
    order = [root, *(k for k in range(len(found)) if k != root)]

    def redirect(term: Term, copies: dict[int, _Use]) -> Term:
        for part, node in term.refs.items():
            target = order.index(serving(copies[part])) if part in copies else len(found) + node
            term = term.with_part(part, Ref(target))
        return term

    def copy(use: _Use) -> Node:
        node = recurrences[use.node]
        terms = tuple(redirect(term, uses(use, term)) for term in node.terms)
        return Node(node.name, terms, True, use.first_row, use.last_column)

    originals = (replace(n, terms=tuple(redirect(t, {}) for t in n.terms)) for n in recurrences)
    return reachable([*(copy(found[k]) for k in order), *originals]), margin


def _enclosed(term: Term, part: int) -> bool:
    return any(p.spots[0].anchor <= part < p.spots[1].anchor for p in term.pairings)


def _is_narrow(extent: _Extent) -> bool:
    return extent.helices <= 1 and extent.residues <= WIDEST_MARGIN


def _extents(recurrences: Recurrences) -> list[_Extent]:
    """A fixed point that saturates as soon as a node is too wide for the band."""
    extents = [_Extent(0, 0)] * len(recurrences)

    def extent(term: Term) -> _Extent:
        pairs = [pairing.spots for pairing in term.pairings]
        outer = [p for p in pairs if not any(q[0] < p[0] and p[1] < q[1] for q in pairs)]
        helices = len(outer)
        residues = sum(term.widths) - sum(right.offset - left.offset + 1 for left, right in outer)
        for index, part in enumerate(term.parts):
            if not _enclosed(term, index):
                more = _Extent(0, part.most) if isinstance(part, Gap) else extents[part.node]
                helices, residues = helices + more.helices, residues + more.residues
        return _Extent(min(helices, 2), min(residues, WIDEST_MARGIN + 1))

    while True:
        before = list(extents)
        for index in reversed(range(len(recurrences))):
            helices, residues = zip(*map(extent, recurrences[index].terms), strict=True)
            extents[index] = _Extent(max(helices), max(residues))
        if extents == before:
            return extents
