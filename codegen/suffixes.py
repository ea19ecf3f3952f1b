"""Rewrite loops so that each unbounded node derives a suffix of its loop.

A node that something follows is joined with that continuation, and left recursion is turned around
by the left-corner transform (Rosenkrantz and Lewis 1970). Derivations and their weights stay as
they were, one for one. In the exterior loop such a node needs a single column. Inside pairs, splits
get a helix as their left operand, which is sparse, whichever way the grammar was written.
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
    as_run,
    measured_parts,
    moved,
    part_length,
    reachable,
    unit,
)
from rnagc.codegen.schedule import components


class _Endless(Exception):
    """A recursion in the centre of a rule has a new continuation at each depth."""


def exterior_suffixes(recurrences: Recurrences) -> Recurrences:
    """The recurrences come back as they are where that cannot be done."""
    rewriter = _Rewriter(recurrences, exterior=True)
    try:
        root = rewriter.followed(0, None)
    except (_Endless, RecursionError):  # or a chain of hundreds of rules
        return recurrences
    return reachable(rewriter.nodes, root)


def enclosed_suffixes(recurrences: Recurrences) -> Recurrences:
    """The same for the loops that pairs close. It can add splits, so it is not always a gain."""
    rewriter = _Rewriter(recurrences, exterior=False)

    def within_pairs(term: Term) -> Term:
        for part, node in term.refs.items():
            if is_enclosed(term, part) and node not in rewriter.kept:
                term = term.with_part(part, Ref(rewriter.followed(node, None)))
        return term

    try:
        for index, node in enumerate(rewriter.nodes):  # and those that it adds
            rewriter.nodes[index] = replace(node, terms=tuple(map(within_pairs, node.terms)))
    except (_Endless, RecursionError):  # or a chain of hundreds of rules
        return recurrences
    return reachable(rewriter.nodes)


class _Rewriter:
    """A continuation is a node that derives the rest of the loop, or None for its end."""

    def __init__(self, recurrences: Recurrences, exterior: bool) -> None:
        self.nodes, self.limit = list(recurrences), 4 * len(recurrences) + 16
        self.original, self.exterior = recurrences, exterior
        self.known: dict[tuple[int, int | None], int] = {}
        corners = {
            k: {corner for term in node.terms if (corner := _corner(term)) is not None}
            for k, node in enumerate(recurrences)
        }
        self.groups = {k: g for g in components(corners) for k in g if corners[k] & g}
        """The nodes that are left-recursive together."""
        self.kept = set(narrow_nodes(recurrences))
        """The nodes that are left as they are."""
        for node, group in self.groups.items():
            cuts = (_cut(term, 0) for term in recurrences[node].terms if _corner(term) in group)
            if any(cut is None or any(map(anchors, cut[0].factors)) for cut in cuts):
                self.kept |= group  # a factor reads where the recursion starts
        if not exterior:
            self.kept |= {k for k, node in enumerate(recurrences) if as_run(node, k)}

    def new(self, name: str, *terms: Term) -> int:
        if len(self.nodes) > self.limit:
            raise _Endless
        self.nodes.append(Node(name, terms))
        return len(self.nodes) - 1

    def followed(self, node: int, then: int | None) -> int:
        """The node that derives `node` and then its continuation."""
        if node in self.kept:  # only ever the start, which nothing follows
            return node
        if (node, then) in self.known:
            return self.known[node, then]
        name = self.nodes[node].name
        result = self.known[node, then] = self.new(name)
        if node not in self.groups:
            terms = (
                self.closed(_joined(term, then), then, name) for term in self.original[node].terms
            )
            self.nodes[result] = Node(name, tuple(terms))
            return result
        # after[k] derives what is left once k has been read as the left corner of `node`.
        after = {k: self.new(self.nodes[k].name) for k in sorted(self.groups[node])}
        rest: dict[int, list[Term]] = {k: [] for k in (*after.values(), result)}
        rest[after[node]].append(Term((), (0,)) if then is None else unit(then))
        for head, suffix in after.items():
            for term in self.original[head].terms:
                corner, term, target = _corner(term), _joined(term, suffix), result
                if corner in after and (cut := _cut(term, 0)):
                    term, target = cut[1].times(*cut[0].factors), after[corner]
                rest[target].append(self.closed(term, suffix, name))
        for index, alternatives in rest.items():
            self.nodes[index] = replace(self.nodes[index], terms=tuple(alternatives))
        return result

    def closed(self, term: Term, then: int | None, name: str) -> Term:
        """The term, which ends with `then`, with each unbounded node joined to all that follows."""
        for part in reversed(range(len(term.parts) - (then is not None))):
            node, suffix = term.refs.get(part), None
            if node is None or node in self.kept or is_enclosed(term, part):
                continue
            # Inside a pair, only another node after it would make a split.
            is_last = term.stop(part) == term.end if self.exterior else part == max(term.refs)
            if not is_last and (cut := _cut(term, part)):
                term, rest = cut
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


def _cut(term: Term, part: int) -> tuple[Term, Term] | None:
    """The term to the end of a part, constants included, and the rest. None if they are linked."""
    stop = term.stop(part)
    right = [f for f in term.factors if min(anchors(f) | measured_parts(f), default=0) > part]
    left = [factor for factor in term.factors if factor not in right]
    if any(
        max(anchors(f), default=0) > part or max(measured_parts(f), default=-1) >= part
        for f in left
    ):
        return None
    factors = moved(
        right,
        lambda spot: Spot(spot.anchor - stop.anchor, spot.offset - stop.offset),
        lambda other: part_length(other - stop.anchor),
    )
    return (
        Term(term.parts[: part + 1], (*term.widths[: part + 1], 0), tuple(left)),
        Term(term.parts[part + 1 :], term.widths[part + 1 :], factors),
    )
