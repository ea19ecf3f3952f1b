"""Copy the nodes that stand outside all pairs, and pin the copies to the ends of the sequence.

A pinned node needs one row or one column. The copies also let every other node keep to a band
when the span of pairs is limited.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from rnagc.codegen.extents import Extent, is_enclosed, narrow_nodes
from rnagc.codegen.recurrence import Node, Recurrences, Ref, Term, reachable


class _Use(NamedTuple):
    node: int
    first_row: bool
    last_column: bool


def separate_exterior(recurrences: Recurrences) -> tuple[Recurrences, Extent]:
    """The new recurrences, and the most that the exterior loop needs of a node in the band."""
    narrow = narrow_nodes(recurrences)
    if 0 in narrow:
        return recurrences, narrow[0]

    def uses(use: _Use, term: Term) -> dict[int, _Use]:
        return {
            part: _Use(
                node,
                use.first_row and term.start(part) == (0, 0),
                use.last_column and term.stop(part) == term.end,
            )
            for part, node in term.refs.items()
            if node not in narrow and not is_enclosed(term, part)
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
    extents = [
        narrow[node]
        for use in found
        for term in recurrences[use.node].terms
        for part, node in term.refs.items()
        if node in narrow and not is_enclosed(term, part)
    ]
    widest = Extent(*map(max, zip(Extent(1, 0), *extents, strict=True)))
    return reachable([*(copy(found[k]) for k in order), *originals]), widest
