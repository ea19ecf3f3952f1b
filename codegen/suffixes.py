"""Rewrite the exterior loop so that each of its unbounded nodes derives a suffix of the sequence.

Such a node needs a single column, whichever way the grammar recurses. A node that something follows
is joined with that continuation, and left recursion is turned around by the left-corner transform
(Rosenkrantz and Lewis 1970). Derivations and their weights stay as they were, one for one.
"""

from __future__ import annotations

from dataclasses import replace

from rnagc.codegen.extents import is_enclosed, narrow_nodes
from rnagc.codegen.recurrence import (
    Node,
    Recurrences,
    Ref,
    Spot,
    Term,
    anchors,
    measured_parts,
    moved,
    part_length,
    reachable,
    unit,
)
from rnagc.codegen.schedule import components


class _Entangled(Exception):
    """A factor reads both ends of an unbounded node, or a recursion is in the centre."""


def to_suffixes(recurrences: Recurrences) -> Recurrences:
    """The recurrences come back as they are where that cannot be done."""
    rewriter = _Rewriter(recurrences)
    try:
        root = rewriter.followed(0, None)
    except _Entangled:
        return recurrences
    return reachable(rewriter.nodes, root)


class _Rewriter:
    """A continuation is a node that derives the rest of the sequence, or None for its end."""

    def __init__(self, recurrences: Recurrences) -> None:
        self.nodes, self.limit = list(recurrences), 3 * len(recurrences) + 16
        self.narrow = narrow_nodes(recurrences)
        self.known: dict[tuple[int, int | None], int] = {}
        corners = {
            k: {corner for term in node.terms if (corner := _corner(term)) is not None}
            for k, node in enumerate(recurrences)
        }
        self.groups = {k: g for g in components(corners) for k in g if corners[k] & g}
        """The nodes that are left-recursive together."""

    def new(self, name: str, *terms: Term) -> int:
        if len(self.nodes) > self.limit:
            raise _Entangled
        self.nodes.append(Node(name, terms))
        return len(self.nodes) - 1

    def followed(self, node: int, then: int | None) -> int:
        """The node that derives `node` and then its continuation."""
        if (node, then) in self.known:
            return self.known[node, then]
        name = self.nodes[node].name
        result = self.known[node, then] = self.new(name)
        if node not in self.groups:
            terms = [
                self.closed(_joined(term, then), then, name) for term in self.nodes[node].terms
            ]
            self.nodes[result] = Node(name, tuple(terms))
            return result
        # after[k] derives what is left once k has been read as the left corner of `node`.
        after = {k: self.new(self.nodes[k].name) for k in sorted(self.groups[node])}
        rest: dict[int, list[Term]] = {k: [] for k in (*after.values(), result)}
        rest[after[node]].append(Term((), (0,)) if then is None else unit(then))
        for head, suffix in after.items():
            for term in self.nodes[head].terms:
                corner, term = _corner(term), _joined(term, suffix)
                if corner in after:
                    before, term = _cut(term, 0)
                    if any(map(anchors, before.factors)):
                        raise _Entangled
                    term = term.times(*before.factors)
                rest[result if corner is None else after.get(corner, result)].append(
                    self.closed(term, suffix, name)
                )
        for index, terms in rest.items():
            self.nodes[index] = replace(self.nodes[index], terms=tuple(terms))
        return result

    def closed(self, term: Term, then: int | None, name: str) -> Term:
        """The term, which ends with `then`, with each unbounded node joined to all that follows."""
        for part in reversed(range(len(term.parts) - (then is not None))):
            node = term.refs.get(part)
            if node is None or node in self.narrow or is_enclosed(term, part):
                continue
            if term.stop(part) == term.end:
                term = term.with_part(part, Ref(self.followed(node, None)))
                continue
            term, rest = _cut(term, part)
            is_unit = rest.refs and rest == unit(rest.refs[min(rest.refs)])
            suffix = rest.refs[0] if is_unit else self.new(name, rest)
            term = term.with_part(part, Ref(self.followed(node, suffix)))
        return term


def _corner(term: Term) -> int | None:
    return None if term.widths[0] else term.refs.get(0)


def _joined(term: Term, then: int | None) -> Term:
    if then is None:
        return term
    return Term((*term.parts, Ref(then)), (*term.widths, 0), term.factors)


def _cut(term: Term, part: int) -> tuple[Term, Term]:
    """The term up to the end of a part, and after it. Constants go with the former."""
    stop = term.stop(part)
    right = [f for f in term.factors if min(anchors(f) | measured_parts(f), default=0) > part]
    left = [factor for factor in term.factors if factor not in right]
    if any(
        max(anchors(f), default=0) > part or max(measured_parts(f), default=-1) >= part
        for f in left
    ):
        raise _Entangled
    factors = moved(
        right,
        lambda spot: Spot(spot.anchor - stop.anchor, spot.offset - stop.offset),
        lambda other: part_length(other - stop.anchor),
    )
    return (
        Term(term.parts[: part + 1], (*term.widths[: part + 1], 0), tuple(left)),
        Term(term.parts[part + 1 :], term.widths[part + 1 :], factors),
    )
