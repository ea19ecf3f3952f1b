"""Find the stacked pairs of any grammar, so that evidence can score them.

A grammar need not have a rule for a stack: in `S -> S (a S b)`, a pair stacks on the one around it
whenever the S before it is empty. So each term is divided into the case in which a pair encloses
exactly one pair, which gets the evidence, and the cases in which it does not.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rnagc.codegen.recurrence import (
    Node,
    Pairing,
    Recurrences,
    Ref,
    Spot,
    Stacked,
    Term,
    demand,
    part_length,
    reachable,
)
from rnagc.codegen.schedule import least_spans, shortest_part
from rnagc.dsl.arithmetic import Operation
from rnagc.dsl.errors import Error

MOST_CASES = 256


class StackingError(Error):
    """A grammar whose stacked pairs cannot be told apart in reasonable code."""


def mark_stacks(recurrences: Recurrences) -> Recurrences:
    """Node `len(recurrences) + k` is node k where it fills a pair: if it is a pair, it stacks."""
    marker = _Marker(recurrences)
    plain = [
        replace(node, terms=tuple(case for term in node.terms for case in marker.in_pairs(term)))
        for node in recurrences
    ]
    filling = [
        Node(node.name, tuple(c for t in node.terms for c in marker.cases(t, Spot(0, 0), t.end)))
        for node in plain
    ]
    return reachable([*plain, *filling])


class _Marker:
    def __init__(self, recurrences: Recurrences) -> None:
        self.count, self.least = len(recurrences), least_spans(recurrences)
        self.helices: set[int] = set()
        """The nodes that can derive a single pair, with nothing beside it."""
        known = -1
        while known < len(self.helices):
            known = len(self.helices)
            self.helices |= {
                k
                for k, node in enumerate(recurrences)
                if any(self.stackers(term, Spot(0, 0), term.end) for term in node.terms)
            }

    def in_pairs(self, term: Term) -> list[Term]:
        terms = [term]
        for left, right in (pairing.spots for pairing in term.pairings):
            inside = Spot(left.anchor, left.offset + 1)
            terms = [case for term in terms for case in self.cases(term, inside, right)]
            if len(terms) > MOST_CASES:
                raise StackingError(
                    f"too many to score: a rule's pairs can stack in over {MOST_CASES} ways"
                )
        return terms

    def beside(self, start: Spot, stop: Spot, filler: Pairing | int) -> list[int]:
        """The parts between two spots that must be empty if `filler` is to be alone there."""
        if isinstance(filler, int):
            return [part for part in range(start.anchor, stop.anchor) if part != filler]
        left, right = filler.spots
        return [*range(start.anchor, left.anchor), *range(right.anchor, stop.anchor)]

    def stackers(self, term: Term, start: Spot, stop: Spot) -> list[Pairing | int]:
        """The pair, or the parts, that can be a single pair from one spot to the other."""
        ends = (start.offset, stop.offset - 1)
        found: list[Pairing | int] = [
            pairing for pairing in term.pairings if tuple(s.offset for s in pairing.spots) == ends
        ]
        if start.offset == stop.offset:
            within = ((p, node) for p, node in term.refs.items() if start.anchor <= p < stop.anchor)
            found += [part for part, node in within if node % self.count in self.helices]
        return [
            filler
            for filler in found
            if not any(
                shortest_part(term.parts[part], self.least * 2)
                for part in self.beside(start, stop, filler)
            )
        ]

    def cases(self, term: Term, start: Spot, stop: Spot) -> Iterator[Term]:
        """Disjoint cases of a term in which a pair encloses the stretch from `start` to `stop`."""
        fillers = self.stackers(term, start, stop)
        if fillers and isinstance(fillers[0], Pairing):
            inner = fillers[0].spots
            outer = (Spot(start.anchor, start.offset - 1), stop)
            stacked = term.times(*(Stacked((spot,)) for spot in (*outer, *inner)))
            yield from _first_filled(term, self.beside(start, stop, fillers[0]), stacked)
            return
        if not fillers:
            yield term
            return
        # Cases by the first part that is not empty: it stacks if all after it are.
        parts = list(range(start.anchor, stop.anchor))
        for part in parts:
            needed = bool(shortest_part(term.parts[part], self.least * 2))
            case = term if needed else _filled(term, part)
            if part in fillers:
                alone = case.with_part(part, Ref(term.refs[part] % self.count + self.count))
                yield from _first_filled(case, parts[parts.index(part) + 1 :], alone)
            else:
                yield case
            if needed:
                return
            term = _empty(term, part)
        yield term


def _first_filled(term: Term, parts: list[int], otherwise: Term) -> Iterator[Term]:
    """A case of `term` for each part that can be the first not to be empty; then `otherwise`."""
    for part in parts:
        yield _filled(term, part)
        term, otherwise = _empty(term, part), _empty(otherwise, part)
    yield otherwise


def _filled(term: Term, part: int) -> Term:
    return term.times(demand(Operation(">", (part_length(part), 0))))


def _empty(term: Term, part: int) -> Term:
    return term.times(demand(Operation("==", (part_length(part), 0))))
