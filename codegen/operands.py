"""A term as nested loops, and its factors as C expressions.

The last node of a term is the one that stretches to fill the span. Every other part has a loop over
its length. So a place left of that node is counted from i and is the same for a whole row, and a
place right of it is counted from j and moves along the row: a contiguous vector.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from rnagc.codegen.catalogue import span_measures
from rnagc.codegen.program import Program
from rnagc.codegen.recurrence import (
    Gap,
    Measure,
    Pairing,
    Spot,
    Stacked,
    Stretch,
    Term,
    Track,
    measured_parts,
)
from rnagc.codegen.syntax import Lines, arithmetic, at, block, linear, minus, product

SCRATCH = "SCRATCH"
"""Stands in an operand's `row` for a spare row, which the statement that uses it picks."""


class Operand(NamedTuple):
    level: int
    """How many of the term's loops it depends on."""
    value: str
    """Its value for the cell [i, j)."""
    moves: bool = False
    """Whether it depends on j."""
    row: str | None = None
    """If there is one, a pointer p such that p[j] is the value, for the vectors from lo to hi."""
    counts: tuple[str, ...] = ()
    """Statements that record its use `times` times."""
    cell: str | None = None
    """For a node, the arguments `node, start, stop`."""
    adjoint: str | None = None
    """For a node, its adjoint: a pointer like `row` if it moves, or else the cell."""
    pair: tuple[str, str] | None = None
    pair_row: str | None = None
    """For a pair, a pointer like `row` to the flow through it."""
    is_gap: bool = False
    count_row: str | None = None
    """If there is one, a pointer like `row` that takes the flow in place of `counts`."""


class Loops:
    """The loops and operands of one term of `node`."""

    def __init__(self, program: Program, node: int, term: Term) -> None:
        self.program, self.node, self.term = program, node, term
        self.last = max(term.refs, default=0)
        self.order = [*range(self.last), *reversed(range(self.last + 1, len(term.parts)))]
        self.width = sum(term.widths)
        self.shortest = program.schedule.shortest(term)
        self.variables = [f"n{part}" for part in self.order]
        self.lengths = {str(part): f"n{part}" for part in self.order}
        self.lengths[str(self.last)] = f"({linear(['j'], ['i', *self.variables], -self.width)})"
        self.operands = [*self._pairs(), *self._runs(), *self._sites(), *self._measures()]
        self.operands += [*self._stacks(), *self._nodes()]  # the stretching node comes last

    @property
    def comment(self) -> str:
        """The term's shape, such as `( . N3_P )`."""
        halves = {s: "()"[k] for p in self.term.pairings for k, s in enumerate(p.spots)}
        words, offset = [], 0
        for anchor, width in enumerate(self.term.widths):
            words.append("".join(halves.get(Spot(anchor, offset + k), ".") for k in range(width)))
            offset += width
            for part in self.term.parts[anchor : anchor + 1]:
                gap = isinstance(part, Gap) and f".{{{part.least}..{part.most}}}"
                words.append(gap or self.program.name(self.term.refs[anchor]))
        return " ".join(filter(None, words)) or "empty"

    def nest(
        self, end: str, operands: Sequence[Operand], innermost: Callable[[str], Lines]
    ) -> Lines:
        """Loops over all lengths that fit before column `end`, around `innermost(weight)`.

        Each operand is multiplied in at the first level that knows it, and a zero ends the step.
        """

        def level(depth: int, weight: str) -> Lines:
            here = [operand for operand in operands if operand.level == depth]
            batches = [[o for o in here if o.is_gap], [o for o in here if o.pair]]
            batches.append([o for o in here if not (o.is_gap or o.pair or o.cell)])
            batches += [[o] for o in here if o.cell]
            lines = []
            for k, batch in enumerate(filter(None, batches)):
                value = product([weight, *(operand.value for operand in batch)])
                weight = f"w{depth}{chr(ord('a') + k)}"
                # A run that cannot be unpaired stays so as it grows.
                leave = "break" if batch[0].is_gap else "continue"
                lines += [f"const T {weight} = {value};", f"if ({weight} == ZERO) {leave};"]
            if depth == len(self.order):
                return lines + innermost(weight)
            return lines + block(self._loop(depth, end), level(depth + 1, weight))

        misfit = f"{end} - i {'<' if self.term.parts else '!='} {self.shortest}"
        body = [f"if ({misfit}) continue;", *level(0, "ONE")]
        return [f"/* {self.comment} */", *block("do", body, " while (0);")]

    def _loop(self, depth: int, end: str) -> str:
        plan, parts = self.program.schedule, self.term.parts
        part, n = parts[self.order[depth]], self.variables[depth]
        others = self.shortest - sum(plan.shortest_part(parts[k]) for k in self.order[: depth + 1])
        most = linear([end], ["i", *self.variables[:depth]], -others)
        if isinstance(part, Gap):
            most = f"MIN({part.most}, {most})"
        elif plan.nodes[self.node].exterior and not plan.nodes[part.node].exterior:
            most = f"MIN(c->span, {most})"
        return f"for (int {n} = {plan.shortest_part(part)}; {n} <= {most}; {n}++)"

    def column(self, length: str | int) -> str:
        """The j at which the stretching node has this length."""
        if isinstance(length, int):
            return linear(["i", *self.variables], (), self.width + length)
        return linear(["i", *self.variables, length], (), self.width)

    def _moves(self, spot: Spot) -> bool:
        return spot.anchor > self.last

    def _level(self, *spots: Spot) -> int:
        right = len(self.term.parts) + self.last
        levels = (right - s.anchor if self._moves(s) else s.anchor for s in spots)
        # The loops on the right come after all of those on the left, but j itself needs none.
        fixed = (s.anchor == len(self.term.parts) and self._moves(s) for s in spots)
        return max((0 if known else k for k, known in zip(levels, fixed, strict=True)), default=0)

    def _right_of(self, spot: Spot) -> list[str]:
        return [f"n{part}" for part in range(spot.anchor, len(self.term.parts))]

    def _shift(self, spot: Spot) -> str:
        return linear(self._right_of(spot), (), self.width - spot.offset)

    def _position(self, spot: Spot) -> str:
        if self._moves(spot):
            return linear(["j"], self._right_of(spot), spot.offset - self.width)
        return linear(["i", *(f"n{part}" for part in range(spot.anchor))], (), spot.offset)

    def _nodes(self) -> Iterator[Operand]:
        for part, node in self.term.refs.items():
            start, stop, name = self.term.start(part), self.term.stop(part), self.program.name(node)
            first, end = self._position(start), self._position(stop)
            cell, adjoints = f"{name}, {first}, {end}", f"adjoints(c, {name}, {first})"
            operand = Operand(self._level(start, stop), f"stored(c, {cell})", cell=cell)
            if self._moves(stop):
                row = minus(f"cells(c, {name}, {first})", self._shift(stop))
                adjoint = minus(adjoints, self._shift(stop))
                yield operand._replace(level=len(self.order), moves=True, row=row, adjoint=adjoint)
            else:
                yield operand._replace(adjoint=f"{adjoints}[{end}]")

    def _pairs(self) -> Iterator[Operand]:
        for factor in self.term.factors:
            if not isinstance(factor, Pairing):
                continue
            left, right = factor.spots
            pair = self._position(left), self._position(right)
            value = f"try_pair(c, {pair[0]}, {pair[1]})"
            operand = Operand(self._level(left, right), value, self._moves(right), pair=pair)
            if self._moves(right) and not self._moves(left):
                shift = self._shift(right)
                operand = operand._replace(
                    row=f"pair_row(c, {pair[0]}, {shift}, lo, hi, {SCRATCH})"
                )
                if not self.program.schedule.nodes[self.node].exterior:
                    operand = operand._replace(pair_row=minus(f"c->pairs.row[{pair[0]}]", shift))
            yield operand

    def _stacks(self) -> Iterator[Operand]:
        for spot in (f.spots[0] for f in self.term.factors if isinstance(f, Stacked)):
            row = minus("c->stacked", self._shift(spot)) if self._moves(spot) else None
            value = f"c->stacked[{self._position(spot)}]"
            yield Operand(self._level(spot), value, self._moves(spot), row)

    def _runs(self) -> Iterator[Operand]:
        for index, part in enumerate(self.term.parts):
            if isinstance(part, Gap):
                run = self._run(part.track, f"n{index}", self.term.stop(index))
                yield run._replace(level=self.order.index(index) + 1, is_gap=True)
        for factor in self.term.factors:
            if isinstance(factor, Stretch):
                anchor, offset = factor.spots[0]
                end = Spot(anchor, offset + factor.length)
                yield self._run(factor.track, str(factor.length), end)

    def _run(self, track: Track, length: str, end: Spot) -> Operand:
        arguments = f"c, {list(self.program.catalogue.tracks).index(track)}, {length}"
        row, position = f"run_row({arguments})", self._position(end)
        counts = (f"count_run({arguments}, {position}, times);",) if track else ()
        pointer = minus(row, self._shift(end)) if self._moves(end) else None
        return Operand(self._level(end), f"{row}[{position}]", self._moves(end), pointer, counts)

    def _sites(self) -> Iterator[Operand]:
        for site, sides in self.program.catalogue.sites_of(self.term):
            index, moving = self.program.catalogue.sites.index(site), sum(map(self._moves, sides))
            positions = list(map(self._position, sides))
            row = count_row = None
            if moving == 1:
                shift = self._shift(sides[-1])
                count_row = minus(f"c->sites[{index}].flows", shift) if len(sides) == 1 else None
                row = f"site_row(c, {index}, {at(positions[:-1])}, {shift}, lo, hi, {SCRATCH})"
            arguments = f"c, {index}, {at(positions)}"
            counts = (f"count_site({arguments}, times);",)
            value = f"site_weight({arguments})"
            yield Operand(self._level(*sides), value, moving > 0, row, counts, count_row=count_row)

    def _measures(self) -> Iterator[Operand]:
        spanning = span_measures(self.term)
        if spanning:
            value, counts = self.measure(spanning, self.lengths)
            table = f"c->spans[{self.program.catalogue.spans.index(spanning)}]"
            yield Operand(len(self.order), value, True, minus(table, self.column(0)), counts)
        for factor in self.term.factors:
            if isinstance(factor, Measure) and factor not in spanning:
                parts, (value, counts) = (
                    measured_parts(factor),
                    self.measure([factor], self.lengths),
                )
                moves = self.last in parts
                loops = self.order if moves else parts
                level = max((self.order.index(part) + 1 for part in loops), default=0)
                yield Operand(level, value, moves, counts=counts)

    def measure(
        self, measures: Sequence[Measure], lengths: dict[str, str]
    ) -> tuple[str, tuple[str, ...]]:
        """The product of the measures, and the statements that count them."""
        values, counts = [], []
        for measure in measures:
            guard = arithmetic(measure.guard, lengths)
            if measure.table is None:
                values.append(f"({guard} ? ONE : ZERO)")
                continue
            index = self._index(measure.table, [arithmetic(e, lengths) for e in measure.indices])
            value, count = f"length_weight(c, {index})", f"count_length(c, {index}, times);"
            values.append(value if measure.guard == 1 else f"({guard} ? {value} : ONE)")
            counts.append(count if measure.guard == 1 else f"if ({guard} != 0) {count}")
        return product(values), tuple(counts)

    def _index(self, table: str, indices: list[str]) -> str:
        lines, grids = self.program.catalogue.lines, self.program.catalogue.grids
        if table in lines:
            return f"line_index(c, {lines.index(table)}, {indices[0]})"
        offset = sum(map(prod, list(grids.values())[: list(grids).index(table)]))
        return f"grid_index({', '.join(map(str, (offset, *grids[table], *indices)))})"
