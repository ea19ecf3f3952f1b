"""Grammar to recurrences: one node per nonterminal, one term per alternative."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from rnagc.codegen.recurrence import (
    Constant,
    Factor,
    Gap,
    Lookup,
    Measure,
    Node,
    Pairing,
    Part,
    Recurrences,
    Ref,
    Spot,
    Stretch,
    Term,
    Track,
    demand,
    part_length,
)
from rnagc.dsl import grammar as dsl
from rnagc.dsl.arithmetic import Expression, Operation, substitute

LONGEST_GAP = 128
"""A longer bounded run is treated as an unbounded one with a condition."""


def run_terms(track: Track, node: int) -> tuple[Term, ...]:
    """The terms of `node` when it is a run of any length: one residue and itself, or nothing."""
    return Term((Ref(node),), (1, 0), (Stretch((Spot(0, 0),), track, 1),)), Term((), (0,))


def lower(grammar: dsl.Grammar) -> Recurrences:
    names = [grammar.start, *(name for name in grammar.rules if name != grammar.start)]
    number = {name: k for k, name in enumerate(names)}
    runs: dict[Track, int] = {}

    def run_node(track: Track) -> int:
        return runs.setdefault(track, len(names) + len(runs))

    nodes = [
        Node(name, tuple(_Flattener(rule, number, run_node).term() for rule in grammar.rules[name]))
        for name in names
    ]
    return (*nodes, *(Node("run", run_terms(track, node)) for track, node in runs.items()))


class _Flattener:
    """Lays the items of one alternative out from left to right."""

    def __init__(
        self, rule: dsl.Alternative, number: Mapping[str, int], run_node: Callable[[Track], int]
    ) -> None:
        self.rule, self.number, self.run_node = rule, number, run_node
        self.parts: list[Part] = []
        self.widths = [0]
        self.factors: list[Factor] = []
        self.spots = {name: Spot(0, -1 - depth) for depth, name in enumerate(rule.before)}
        self.lengths: dict[str, Expression] = {}

    def term(self) -> Term:
        self.place(self.rule.items)
        for depth, name in enumerate(self.rule.after):
            self.spots[name] = Spot(self.here.anchor, self.here.offset + depth)
        if self.rule.transition is not None:
            self.factors.append(Lookup((), self.rule.transition))
        for factor in self.rule.factors:
            self.factors.extend(self.score(factor))
        self.factors.extend(map(demand, _conjuncts(substitute(self.rule.condition, self.lengths))))
        return Term(tuple(self.parts), tuple(self.widths), tuple(self.factors))

    @property
    def here(self) -> Spot:
        return Spot(len(self.parts), sum(self.widths))

    def place(self, items: tuple[dsl.Item, ...]) -> None:
        for item in items:
            match item:
                case dsl.Residue(name):
                    self.spots[name] = self.here
                    self.unpaired((), 1)
                case dsl.Call(name):
                    self.spots[f"{name}.first"] = self.here
                    self.lengths[name] = self.variable(Ref(self.number[name]))
                    self.spots[f"{name}.last"] = Spot(self.here.anchor, self.here.offset - 1)
                case dsl.Run():
                    self.lengths[item.name] = self.run(item)
                case dsl.Pair(left, body, right):
                    self.spots[left] = self.here
                    self.widths[-1] += 1
                    self.place(body)
                    self.spots[right] = self.here
                    self.widths[-1] += 1
                    self.factors.append(Pairing((self.spots[left], self.spots[right])))

    def run(self, run: dsl.Run) -> Expression:
        tables = (f for f in self.rule.factors if isinstance(f, dsl.TableFactor))
        track = tuple(sorted(f.table for f in tables if f.residues == (run.name,)))
        if run.most is not None and run.least < run.most <= LONGEST_GAP:
            return self.variable(Gap(track, run.least, run.most))
        self.unpaired(track, run.least)
        if run.most == run.least:
            return run.least
        rest = self.variable(Ref(self.run_node(track)))
        if run.most is not None:
            self.factors.append(demand(Operation("<=", (rest, run.most - run.least))))
        return Operation("+", (rest, run.least))

    def variable(self, part: Part) -> Expression:
        self.parts.append(part)
        self.widths.append(0)
        return part_length(len(self.parts) - 1)

    def unpaired(self, track: Track, length: int) -> None:
        if not length:
            return
        start, last = self.here, self.factors[-1] if self.factors else None
        self.widths[-1] += length
        if isinstance(last, Stretch) and last.track == track:
            anchor, offset = last.spots[0]
            if Spot(anchor, offset + last.length) == start:
                self.factors[-1] = Stretch(last.spots, track, last.length + length)
                return
        self.factors.append(Stretch((start,), track, length))

    def score(self, factor: dsl.Factor) -> Iterator[Factor]:
        if isinstance(factor, dsl.SlopeFactor):
            yield Constant(factor.table, None)
        elif isinstance(factor, dsl.TableFactor):
            if all(name in self.spots for name in factor.residues):  # else it is in a run's track
                yield Lookup(tuple(self.spots[name] for name in factor.residues), factor.table)
        else:
            indices = tuple(substitute(index, self.lengths) for index in factor.indices)
            guard = substitute(factor.guard, self.lengths)
            known = tuple(index for index in indices if isinstance(index, int))
            if not isinstance(guard, int) or (guard and len(known) < len(indices)):
                yield Measure(factor.table, indices, guard)
            elif guard:
                yield Constant(factor.table, known)


def _conjuncts(condition: Expression) -> Iterator[Expression]:
    """The clauses of a condition, apart, because each can move to the loop that it depends on."""
    if isinstance(condition, Operation) and condition.operator == "and":
        for operand in condition.operands:
            yield from _conjuncts(operand)
    elif condition != 1:
        yield condition
