"""Which residues around a nonterminal's two boundaries its sum over all sequences depends on.

A nonterminal is given the residues before and after it. In turn it tells its neighbours the first
residues from its start and the last ones up to its end. Where its yield is too short to supply
those, they run on into what it was given.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rnagc.dsl.arithmetic import Expression, Length, Operation
from rnagc.dsl.grammar import (
    Alternative,
    Call,
    Factor,
    Grammar,
    Item,
    Pair,
    Residue,
    Run,
    TableFactor,
    walk,
)
from rnagc.dsl.sizes import least_size, least_sizes
from rnagc.runtime.conversion.lengths import residue_factors, run_factors, with_lengths

WHOLE = ""
"""The nonterminal of a whole sequence: the grammar's start, between the two ends."""
_SIDES = (0, 1)

Piece = Residue | Run | Call


class Window(NamedTuple):
    """Names of residues, each tuple from the boundary outwards. They index a nonterminal's sum."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    last: tuple[str, ...]
    first: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.before + self.after + self.last + self.first


class Form(NamedTuple):
    """An alternative in which every residue that a neighbour reads has a name."""

    rule: Alternative
    head: Window
    calls: tuple[tuple[str, Window], ...]
    ends: frozenset[str]
    """The names that can lie beyond an end of the sequence."""

    @property
    def residues(self) -> list[str]:
        """Its own single residues, from left to right."""
        return [x.name for x in row_of(self.rule.items) if isinstance(x, Residue)]

    @property
    def pairs(self) -> list[Pair]:
        return [item for item in walk(self.rule.items) if isinstance(item, Pair)]


def row_of(items: tuple[Item, ...]) -> list[Piece]:
    """The items from left to right, with each half of a pair as a residue."""
    row: list[Piece] = []
    for x in items:
        row += [Residue(x.left), *row_of(x.body), Residue(x.right)] if isinstance(x, Pair) else [x]
    return row


def parts_of(items: tuple[Item, ...]) -> list[Run | Call]:
    return [item for item in walk(items) if isinstance(item, Run | Call)]


def rebuilt(items: tuple[Item, ...], parts: Iterator[Iterable[Item]]) -> tuple[Item, ...]:
    """The items with the next of `parts` in place of each run and each call."""
    new: list[Item] = []
    for item in items:
        if isinstance(item, Pair):
            new.append(Pair(item.left, rebuilt(item.body, parts), item.right))
        else:
            new += [item] if isinstance(item, Residue) else next(parts)
    return tuple(new)


def forms_of(grammar: Grammar) -> list[Form]:
    """The first is the one form of `WHOLE`."""
    position = grammar.rules[grammar.start][0].position
    whole = Alternative(WHOLE, (), (), (), (Call(grammar.start),), (), 1, None, position)
    boundaries = _Boundaries({WHOLE: (whole,), **grammar.rules})
    return [form for rule in boundaries.reached for form in boundaries.forms(rule)]


class _Boundaries:
    """Side 0 looks left, at `before` and `last`; side 1 looks right, at `after` and `first`."""

    def __init__(self, rules: Mapping[str, tuple[Alternative, ...]]) -> None:
        self._least = least_sizes(rules)
        self._given = {name: [0, 0] for name in rules}
        self._told = {name: [0, 0] for name in rules}
        self._margins = {name: [0 if name == WHOLE else math.inf] * 2 for name in rules}
        alternatives = [rule for group in rules.values() for rule in group]
        earlier = ""
        while earlier != (state := repr((self._given, self._told, self._margins))):
            earlier = state
            self.reached = [x for x in alternatives if self._margins[x.head][0] < math.inf]
            for rule, side in itertools.product(self.reached, _SIDES):
                self._spread(rule, side)

    def _size(self, piece: Piece) -> int:
        return least_size((piece,), self._least)

    def _spread(self, rule: Alternative, side: int) -> list[int]:
        """Pass on what is read towards one side. Gives how deep each piece is read into."""
        row = row_of(rule.items)
        read = {name for factor in residue_factors(rule) for name in factor.residues}
        depths, depth = [0] * len(row), self._told[rule.head][side]
        margin = self._margins[rule.head][side] + sum(map(self._size, row))
        for place in range(len(row)) if side else reversed(range(len(row))):
            piece, depths[place] = row[place], depth
            margin -= (size := self._size(piece))
            if isinstance(piece, Call):
                told, given = self._told[piece.name], self._given[piece.name]
                told[side] = max(told[side], depth, int(piece.edges[1 - side] in read))
                depth = given[side] = max(given[side], told[side] - size)
                self._margins[piece.name][side] = min(self._margins[piece.name][side], margin)
            else:
                depth = max(depth - size, 0)
        context = (rule.before, rule.after)[side]
        deepest = [k for k, name in enumerate(context, 1) if name in read]
        self._given[rule.head][side] = max(self._given[rule.head][side], depth, *deepest)
        return depths

    def forms(self, rule: Alternative) -> Iterator[Form]:
        row, lasts, firsts = row_of(rule.items), self._spread(rule, 0), self._spread(rule, 1)
        choices = [
            list(_spellings(piece, first, last)) if isinstance(piece, Run) else [(piece,)]
            for piece, last, first in zip(row, lasts, firsts, strict=True)
            if not isinstance(piece, Residue)
        ]
        for chosen in itertools.product(*choices):
            yield self._form(_spelt_out(rule, chosen))

    def _form(self, rule: Alternative) -> Form:
        row = row_of(rule.items)
        calls = {place: piece for place, piece in enumerate(row) if isinstance(piece, Call)}
        windows: dict[int, list[tuple[str, ...]]] = {place: [()] * 4 for place in (-1, *calls)}
        ends: set[str] = set()
        edges: dict[str, str] = {}
        for side, named in enumerate((rule.before, rule.after)):
            depth = self._given[rule.head][side]
            seen = (*named, *(f"{side}:{k}" for k in range(len(named), depth)))[:depth]
            windows[-1][side] = seen
            margin = int(self._margins[rule.head][side])
            ends.update(seen[margin:])
            for place in reversed(range(len(row))) if side else range(len(row)):
                margin += self._size(piece := row[place])
                if isinstance(piece, Call):
                    windows[place][side] = seen[: self._given[piece.name][side]]
                    told = range(self._told[piece.name][side])
                    seen = windows[place][2 + side] = tuple(f"{side}:{place}:{k}" for k in told)
                    ends.update(seen[margin:])
                    edges.update(zip([piece.edges[1 - side]], seen, strict=False))
                else:
                    seen = (piece.name, *seen) if isinstance(piece, Residue) else ()
            windows[-1][2 + side] = seen[: self._told[rule.head][side]]
        head = Window(*windows[-1])
        rule = renamed(rule, edges)._replace(
            before=head.before,
            after=head.after,
            enclosing=tuple(pair for pair in rule.enclosing if set(pair) <= set(head.names)),
        )
        made = tuple((call.name, Window(*windows[place])) for place, call in calls.items())
        return Form(rule, head, made, frozenset(ends))


def renamed(rule: Alternative, names: Mapping[str, str]) -> Alternative:
    """The rule with other residues in its factors."""
    return rule._replace(
        factors=tuple(
            x._replace(residues=tuple(names.get(name, name) for name in x.residues))
            if isinstance(x, TableFactor)
            else x
            for x in rule.factors
        )
    )


def _spellings(run: Run, first: int, last: int) -> Iterator[tuple[Piece, ...]]:
    """A run with its outer residues apart: each short length, then all the longer ones."""
    named, most = first + last, math.inf if run.most is None else run.most
    residues = tuple(Residue(f"{run.name}:{k}") for k in range(named))
    yield from (residues[:n] for n in range(run.least, named + (most == named)) if n <= most)
    if most > named:
        rest = Run(run.name, max(run.least - named, 0), run.most and run.most - named)
        yield *residues[:first], rest, *residues[first:]


def _spelt_out(rule: Alternative, chosen: tuple[tuple[Piece, ...], ...]) -> Alternative:
    factors: list[Factor] = list(rule.factors)
    lengths: dict[str, Expression] = {}
    for run, pieces in zip(parts_of(rule.items), chosen, strict=True):
        if isinstance(run, Run) and pieces != (run,):
            residues = [piece.name for piece in pieces if isinstance(piece, Residue)]
            own = run_factors(rule, run)
            factors += [TableFactor(x.table, (name,)) for x in own for name in residues]
            lengths[run.name] = Operation("+", (Length(run.name), len(residues)))
            if len(residues) == len(pieces):
                factors = [x for x in factors if x not in own]
                lengths[run.name] = len(residues)
    rule = rule._replace(items=rebuilt(rule.items, iter(chosen)), factors=tuple(factors))
    return with_lengths(rule, lengths)
