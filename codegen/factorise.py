"""Break terms up so that each loop holds only the factors that depend on it.

Afterwards a node is either a sum of terms with at most one variable part, or one *core*: a single
term whose loops cannot be separated. Equal pieces become one node, so they are computed once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rnagc.codegen.lower import run_terms
from rnagc.codegen.recurrence import (
    Factor,
    Gap,
    Node,
    Pairing,
    Recurrences,
    Ref,
    Spot,
    Stretch,
    Term,
    Track,
    anchors,
    as_run,
    demand,
    is_scalar,
    measured_parts,
    moved,
    part_length,
    reachable,
    unit,
)
from rnagc.dsl.arithmetic import Expression, Operation


def factorise(recurrences: Recurrences) -> Recurrences:
    pool = _Pool(recurrences)
    for index in range(len(recurrences)):
        pool.rewrite(index, [pool.cut_brackets(term) for term in pool.visit(index)])
    for index in range(len(pool.nodes)):
        pool.rewrite(index, [pool.skip_aliases(term) for term in pool.visit(index)])
    for index in range(len(pool.nodes)):
        pool.rewrite(index, [pool.cut_cores(term) for term in pool.visit(index)])
    return reachable(pool.nodes)


class _Pool:
    """The nodes so far. A new one is named after the node that is being visited."""

    def __init__(self, recurrences: Recurrences) -> None:
        self.nodes = list(recurrences)
        self.known: dict[object, int] = {}
        self.owner = ""
        runs = {index: as_run(node, index) for index, node in enumerate(recurrences)}
        self.runs = {index: terms for index, terms in runs.items() if terms}
        """The last and the repeated term of each node that is an unbounded run."""

    def visit(self, index: int) -> tuple[Term, ...]:
        self.owner = self.nodes[index].name
        return self.nodes[index].terms

    def rewrite(self, index: int, terms: Sequence[Term]) -> None:
        self.nodes[index] = replace(self.nodes[index], terms=tuple(terms))

    def add(self, key: object, *terms: Term) -> int:
        if key not in self.known:
            self.known[key] = len(self.nodes)
            self.nodes.append(Node(self.owner, terms))
        return self.known[key]

    def run_node(self, track: Track) -> int:
        for node, (stop, step) in self.runs.items():
            if (step, stop) == run_terms(track, node):
                return node
        step, stop = run_terms(track, len(self.nodes))
        node = self.add(track, step, stop)
        self.runs[node] = stop, step
        return node

    def cut_brackets(self, term: Term) -> Term:
        """Give each pair, with what it encloses, a node. Most cells of such a node are zero."""
        for pairing in sorted(term.pairings, key=lambda p: p.spots[1]):  # inner pairs first
            left, right = pairing.spots
            inside = _bound_to(term, left.anchor, right.anchor)
            if left.anchor < right.anchor and inside is not None:
                piece = _Piece(term, left, Spot(right.anchor, right.offset + 1), inside)
                return self.cut_brackets(piece.outer(self.add(piece.inner, piece.inner)))
        return term

    def skip_aliases(self, term: Term) -> Term:
        """Read through a node that is only a constant times another."""
        for part in term.refs:
            while True:
                alias, *others = self.nodes[term.refs[part]].terms
                plain = alias.widths == (0, 0) and alias.refs and all(map(is_scalar, alias.factors))
                if others or not plain:
                    break
                term = term.with_part(part, alias.parts[0]).times(*alias.factors)
        return term

    def cut_cores(self, term: Term) -> Term:
        while len(term.parts) > 1:
            piece = _smallest_core(term)
            term = piece.outer(self.core(piece.inner))
        return self.with_ref(term)

    def with_ref(self, term: Term) -> Term:
        """Vector code reads one part as a row, so gaps alone trade the last for a node."""
        gap, last = term.parts[-1] if term.parts else None, len(term.parts) - 1
        if term.refs or not isinstance(gap, Gap):
            return term
        # Its shortest length becomes fixed residues, so that the term is known not to be empty.
        factors = moved(
            term.factors,
            lambda spot: Spot(spot.anchor, spot.offset + gap.least * (spot.anchor > last)),
            lambda part: Operation("+", (part_length(part), gap.least * (part == last))),
        )
        rest = demand(Operation("<=", (part_length(last), gap.most - gap.least)))
        fixed = [Stretch((term.start(last),), gap.track, gap.least)] * bool(gap.least)
        widths = (*term.widths[:last], term.widths[last] + gap.least, term.widths[-1])
        parts = (*term.parts[:last], Ref(self.run_node(gap.track)))
        return Term(parts, widths, (*factors, rest, *fixed))

    def core(self, term: Term) -> int:
        term = self.with_ref(term)
        # Runs come last: one that stays bare can become a recursion below.
        for part in sorted(term.refs, key=lambda part: term.refs[part] in self.runs):
            term = self.absorb(term, part)
        if len(term.refs) == 2 and term.widths == (0, 0, 0) and not term.factors:
            left, right = term.refs.values()
            itself = (Ref(len(self.nodes)),)
            if left in self.runs:
                stop, step = self.runs[left]
                return self.add(term, unit(right).times(*stop.factors), replace(step, parts=itself))
            if right in self.runs:
                stop, step = self.runs[right]
                last = moved(step.factors, lambda spot: Spot(1, spot.offset), part_length)
                return self.add(term, unit(left).times(*stop.factors), Term(itself, (0, 1), last))
        return self.add(term, term)

    def absorb(self, term: Term, part: int) -> Term:
        """Move what depends on one part alone out of the loop, into a node around that part."""
        start, stop = term.start(part), term.stop(part)
        halves = {spot.anchor for pairing in term.pairings for spot in pairing.spots}
        if part not in halves:
            start = Spot(part, start.offset - term.widths[part])
        if part + 1 not in halves:
            stop = Spot(part + 1, stop.offset + term.widths[part + 1])
        own = [
            factor
            for factor in term.factors
            if not isinstance(factor, Stretch | Pairing)
            and anchors(factor) <= {part, part + 1}
            and measured_parts(factor) <= {part}
        ]
        piece = _Piece(term, start, stop, own)
        if piece.inner == unit(term.refs[part]):
            return term
        return piece.outer(self.add(piece.inner, piece.inner))


def _bound_to(term: Term, first: int, last: int) -> list[Factor] | None:
    """The factors that the loops between two anchors need; None if one also reads beyond them."""
    if last - first < 2:
        return []
    parts, span = set(range(first, last)), set(range(first, last + 1))
    bound = [
        factor
        for factor in term.factors
        if anchors(factor) & (span - {first, last}) or measured_parts(factor) & parts
    ]
    closed = all(anchors(f) <= span and measured_parts(f) <= parts for f in bound)
    return bound if closed else None


def _smallest_core(term: Term) -> _Piece:
    """The fewest parts that can be summed alone. The rightmost, so left operands stay sparse."""
    count = len(term.parts)
    for size in range(2, count + 1):
        for first in reversed(range(count - size + 1)):
            bound = _bound_to(term, first, first + size)
            if bound is not None:
                pairs = [factor.spots for factor in bound if isinstance(factor, Pairing)]
                start = min([term.start(first), *(left for left, _ in pairs)])
                ends = (Spot(right.anchor, right.offset + 1) for _, right in pairs)
                return _Piece(term, start, max([term.stop(first + size - 1), *ends]), bound)
    raise AssertionError("a whole term is always closed")


class _Piece:
    """A term cut in two: the stretch from `start` to `stop`, and what is left around it.

    The piece takes the `chosen` factors and those that emit its residues.
    """

    def __init__(self, term: Term, start: Spot, stop: Spot, chosen: Sequence[Factor]) -> None:
        self.term, self.start, self.stop = term, start, stop
        first, last = start.anchor, stop.anchor

        def taken(factor: Factor) -> bool:
            emits = isinstance(factor, Stretch | Pairing)
            return factor in chosen or (emits and all(start <= s < stop for s in factor.spots))

        self.rest = [factor for factor in term.factors if not taken(factor)]
        self.lead = term.start(first).offset - start.offset
        self.trail = stop.offset - term.stop(last - 1).offset
        factors = moved(
            filter(taken, term.factors),
            lambda spot: Spot(spot.anchor - first, spot.offset - start.offset),
            lambda part: part_length(part - first),
        )
        widths = (self.lead, *term.widths[first + 1 : last], self.trail)
        self.inner = Term(term.parts[first:last], widths, factors)

    def outer(self, node: int) -> Term:
        term, first, last = self.term, self.start.anchor, self.stop.anchor
        fewer, narrower = last - first - 1, self.stop.offset - self.start.offset

        def spot(old: Spot) -> Spot:
            return old if old.anchor <= first else Spot(old.anchor - fewer, old.offset - narrower)

        def length(part: int) -> Expression:
            if part == first:  # only a piece of one part leaves such a measure outside
                return Operation("-", (part_length(first), narrower))
            return part_length(part if part < first else part - fewer)

        around = (term.widths[first] - self.lead, term.widths[last] - self.trail)
        return Term(
            (*term.parts[:first], Ref(node), *term.parts[last:]),
            (*term.widths[:first], *around, *term.widths[last + 1 :]),
            moved(self.rest, spot, length),
        )
