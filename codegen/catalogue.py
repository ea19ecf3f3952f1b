"""Numbers the sites, tracks and length tables that the generated code refers to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import prod

from rnagc.codegen.layout import LengthEntry, Site, Summand
from rnagc.codegen.recurrence import (
    Constant,
    Gap,
    Lookup,
    Measure,
    Recurrences,
    Spot,
    Stretch,
    Term,
    Track,
    anchors,
    measured_parts,
)
from rnagc.dsl.arithmetic import Expression, Length
from rnagc.dsl.grammar import Grammar

SMALL_SITE = 1296
"""Tables are merged while the result has no more entries than this, or than the largest of them."""


class Catalogue:
    def __init__(self, grammar: Grammar, nodes: Recurrences) -> None:
        self.grammar = grammar
        terms = [term for node in nodes for term in node.terms]
        self.tracks: dict[Track, int] = {}
        """The longest run of each track whose weight is tabulated."""
        for term in terms:
            runs = [(part.track, part.most) for part in term.parts if isinstance(part, Gap)]
            runs += [(f.track, f.length) for f in term.factors if isinstance(f, Stretch)]
            for track, length in runs:
                self.tracks[track] = max(length, self.tracks.get(track, 0))
        sites = [site for term in terms for site, _ in self.sites_of(term)]
        self.sites = list(dict.fromkeys(sites + [self.track_site(t) for t in self.tracks if t]))
        self.spans = list(dict.fromkeys(filter(None, map(span_measures, terms))))

        measures = [f for term in terms for f in term.factors if isinstance(f, Measure)]
        tables = [grammar.lengths[name] for name in sorted({m.table for m in measures if m.table})]
        self.lines = [table.name for table in tables if len(table.ranges) == 1]
        self.grids = {
            table.name: tuple(most + 1 for _, most in table.ranges)
            for table in tables
            if len(table.ranges) == 2
        }
        bounds = [(0, 0), *(_bound(index) for measure in measures for index in measure.indices)]
        self.index_bound = max(a for a, _ in bounds), max(b for _, b in bounds)

    def track_site(self, track: Track) -> Site:
        return self._site([Lookup((Spot(0, 0),), table) for table in track], [])[0]

    def sites_of(self, term: Term) -> list[tuple[Site, tuple[Spot, ...]]]:
        """The term's look-ups merged into sites, each with the first spot of each of its sides."""
        lookups = [factor for factor in term.factors if isinstance(factor, Lookup)]
        constants = [factor for factor in term.factors if isinstance(factor, Constant)]
        groups: list[list[Lookup]] = []
        for lookup in sorted(lookups, key=lambda f: -len(f.spots)):
            for group in groups:
                # In a loop, a factor must not be dragged deeper than it has to be.
                alike = len(term.parts) < 2 or anchors(lookup) <= anchors(group[0])
                if alike and self._size([*group, lookup]) <= max(SMALL_SITE, self._size(group)):
                    group.append(lookup)
                    break
            else:
                groups.append([lookup])
        if constants and not groups:
            groups.append([])
        return [self._site(group, constants if k == 0 else []) for k, group in enumerate(groups)]

    def _radices(self, lookups: Iterable[Lookup]) -> dict[Spot, int]:
        """A spot can lie past an end of the sequence only if every table that reads it says so."""
        radices: dict[Spot, int] = {}
        for lookup in lookups:
            for slot, spot in enumerate(lookup.spots):
                radix = 6 if slot in self.grammar.tables[lookup.table].ends else 5
                radices[spot] = min(radix, radices.get(spot, radix))
        return dict(sorted(radices.items()))

    def _size(self, lookups: Iterable[Lookup]) -> int:
        return prod(self._radices(lookups).values())

    def _site(
        self, lookups: Sequence[Lookup], constants: Sequence[Constant]
    ) -> tuple[Site, tuple[Spot, ...]]:
        radices = self._radices(lookups)
        pairs = {
            (min(f.spots[a], f.spots[b]), max(f.spots[a], f.spots[b]))
            for f in lookups
            for a, b in self.grammar.tables[f.table].paired
        }
        # Halves of pairs come first, which puts the entries that a row can need in few cache lines.
        halves = {spot for pair in pairs for spot in pair}
        spots = sorted(radices, key=lambda spot: (spot.anchor, spot not in halves))
        sides = [list(side) for _, side in groupby(spots, key=lambda spot: spot.anchor)]
        site = Site(
            tuple(map(radices.__getitem__, spots)),
            tuple(sorted(Summand(f.table, tuple(map(spots.index, f.spots))) for f in lookups)),
            tuple(LengthEntry(constant.table, constant.lengths) for constant in constants),
            tuple(tuple(spot.offset - min(side).offset for spot in side) for side in sides),
            tuple(sorted((spots.index(left), spots.index(right)) for left, right in pairs)),
        )
        return site, tuple(map(min, sides))


def span_measures(term: Term) -> tuple[Measure, ...]:
    """The measures of the part that ends with j alone: tabulated once, they are read as a row."""
    row = {max(term.refs, default=-1)}
    return tuple(f for f in term.factors if isinstance(f, Measure) and measured_parts(f) == row)


def _bound(index: Expression) -> tuple[int, int]:
    """(a, b) such that the index lies within a * n + b of zero."""
    if isinstance(index, int):
        return 0, abs(index)
    if isinstance(index, Length):
        return 1, 0
    bounds = [_bound(operand) for operand in index.operands]
    if index.operator == "*":
        (a, b), (c, d) = bounds
        return a * d + b * c, b * d
    return sum(a for a, _ in bounds), sum(b for _, b in bounds) + 1
