"""A grammar without its scores, and approximations of it that have no conditions.

Lengths below a threshold are told apart and all longer ones form one class. Keeping every class in
which a condition may hold only adds derivations, so a proof of unambiguity carries over. Keeping
only those in which it must hold only removes some, so a proof of completeness carries over.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

from rnagc.dsl.ambiguity.budget import Budget
from rnagc.dsl.ambiguity.linear import Interval, may_hold, must_hold
from rnagc.dsl.arithmetic import Expression, Length, Operation, measured, substitute
from rnagc.dsl.grammar import (
    Alternative,
    Call,
    Grammar,
    Item,
    LengthFactor,
    Pair,
    Residue,
    Run,
    walk,
)

Items: TypeAlias = tuple[Item, ...]
Skeleton: TypeAlias = tuple[Alternative, ...]
"""Alternatives without factors. Their conditions include the ranges of their length tables."""
PlainRules: TypeAlias = dict[str, list[Items]]
"""Rules of nameless runs, nameless pairs and calls, with no conditions."""


def skeleton(grammar: Grammar, size_limits: bool = True) -> Skeleton:
    """Without `size_limits`, runs, length tables and `where` clauses lose their upper bounds."""

    def within(name: str, indices: Iterable[Expression]) -> Iterator[Expression]:
        table, axes = grammar.lengths[name], {}
        for k, (index, (least, most)) in enumerate(zip(indices, table.ranges, strict=True)):
            yield Operation(">=", (index, least))
            if size_limits and not table.tail:
                yield Operation("<=", (index, most))
            if table.definition:
                axes[table.axes[k]] = Operation("min", (index, most)) if table.tail else index
        # A sum of tables is forbidden wherever one of them is.
        for term in table.definition.summands if table.definition else ():
            if term.table in grammar.lengths:
                inner = (substitute(x, axes) for x in term.indices if not isinstance(x, str))
                yield from within(term.table, inner)

    def unbounded(run: Run) -> Run:
        return run if size_limits or run.least == run.most else replace(run, most=None)

    def bare(rule: Alternative) -> Alternative:
        clauses = [x for x in _clauses(rule.condition) if size_limits or not _is_limit(x)]
        for factor in rule.factors:
            if isinstance(factor, LengthFactor):
                inside = _join("and", within(factor.table, factor.indices))
                clauses.append(_join("or", [Operation("==", (factor.guard, 0)), inside]))
        items = _map_runs(rule.items, unbounded)
        return rule._replace(items=items, factors=(), condition=_join("and", clauses))

    return tuple(map(bare, grammar.alternatives()))


def widened(rules: Skeleton, threshold: int, budget: Budget) -> PlainRules:
    """Rules that give every structure at least as many derivations, counted up to two."""

    def ways(conditions: list[Expression], box: Mapping[str, Interval]) -> int:
        possible = [x for x in conditions if may_hold(x, box, budget)]
        both = (Operation("and", two) for two in itertools.combinations(possible, 2))
        return 2 if any(may_hold(x, box, budget) for x in both) else min(len(possible), 1)

    return _approximate(rules, threshold, ways, budget)


def narrowed(rules: Skeleton, threshold: int, budget: Budget) -> PlainRules:
    """Rules that derive only structures that `rules` derive."""

    def ways(conditions: list[Expression], box: Mapping[str, Interval]) -> int:
        return must_hold(_join("or", conditions), box, budget)

    return _approximate(rules, threshold, ways, budget)


def _approximate(
    rules: Skeleton,
    threshold: int,
    ways: Callable[[list[Expression], Mapping[str, Interval]], int],
    budget: Budget,
) -> PlainRules:
    # Alternatives of one shape are judged together: `len(x) == len(y)` and `len(x) != len(y)`
    # cannot be told apart by classes of lengths, but they exclude each other and cover all cases.
    shapes: dict[tuple[str, Items], list[Alternative]] = defaultdict(list)
    for rule in rules:
        shapes[rule.head, _plain(rule.items, itertools.repeat((0, None)))].append(rule)

    plain: PlainRules = {rule.head: [] for rule in rules}
    for (head, _), alike in shapes.items():
        runs = [[x for x in walk(rule.items) if isinstance(x, Run)] for rule in alike]
        names = [str(k) for k in range(len(runs[0]))]
        clauses, conditions = [], []
        for rule, own in zip(alike, runs, strict=True):
            renamed = {run.name: Length(name) for run, name in zip(own, names, strict=True)}
            clauses.append(substitute(rule.condition, renamed))
            bounds = itertools.chain.from_iterable(map(_bounds, own, names))
            conditions.append(_join("and", [*bounds, clauses[-1]]))
        read = frozenset().union(*map(measured, clauses))
        classes = [
            _classes(column, threshold, name in read)
            for name, column in zip(names, zip(*runs, strict=True), strict=True)
        ]
        # The lengths of nonterminals are not followed, so any value is taken as possible.
        calls: dict[str, Interval] = dict.fromkeys(sorted(read.difference(names)), (0, None))
        boxes = []
        for box in itertools.product(*classes):
            budget.spend(len(box) + 1)
            boxes += [box] * ways(conditions, calls | dict(zip(names, box, strict=True)))
        plain[head] += [_plain(alike[0].items, iter(box)) for box in _merge(boxes, len(names))]
    return plain


def _bounds(run: Run, name: str) -> Iterator[Expression]:
    yield Operation(">=", (Length(name), run.least))
    if run.most is not None:
        yield Operation("<=", (Length(name), run.most))


def _classes(runs: tuple[Run, ...], threshold: int, read: bool) -> list[Interval]:
    """Cut the lengths wherever one of `runs`, or a condition that reads them, may change."""
    cuts = {run.least for run in runs}
    cuts |= {max(x.least, min(x.most + 1, threshold)) for x in runs if x.most is not None}
    if read:
        cuts.update(range(min(cuts), threshold + 1))
    starts = sorted(cuts)
    classes = zip(starts, [*(cut - 1 for cut in starts[1:]), None], strict=True)
    return [x for x in classes if any(run.most is None or x[0] <= run.most for run in runs)]


def _merge(boxes: list[tuple[Interval, ...]], axes: int) -> list[tuple[Interval, ...]]:
    """Join boxes that touch, which leaves every point in as many boxes as before."""
    for axis in reversed(range(axes)):
        rows: dict[tuple[Interval, ...], list[Interval]] = defaultdict(list)
        for box in sorted(boxes, key=lambda box: box[axis][0]):
            row, (least, most) = rows[box[:axis] + box[axis + 1 :]], box[axis]
            if row and row[-1][1] == least - 1:
                least = row.pop()[0]
            row.append((least, most))
        boxes = [(*rest[:axis], x, *rest[axis:]) for rest, row in rows.items() for x in row]
    return boxes


def _plain(items: Items, intervals: Iterator[Interval]) -> Items:
    """Erase the names, and give each run in turn the next of `intervals`."""

    def erase(item: Item) -> Item:
        match item:
            case Residue():
                return Run("", 1, 1)
            case Run():
                return Run("", *next(intervals))
            case Pair():
                return Pair("", _plain(item.body, intervals), "")
            case Call():
                return item

    return tuple(map(erase, items))


def _map_runs(items: Items, change: Callable[[Run], Run]) -> Items:
    def visit(item: Item) -> Item:
        if isinstance(item, Pair):
            return replace(item, body=_map_runs(item.body, change))
        return change(item) if isinstance(item, Run) else item

    return tuple(map(visit, items))


def _join(operator: str, operands: Iterable[Expression]) -> Expression:
    """A balanced tree, which stays shallow however many operands there are."""
    operands = list(operands)
    if len(operands) < 2:
        return operands[0] if operands else int(operator == "and")
    half = len(operands) // 2
    return Operation(operator, (_join(operator, operands[:half]), _join(operator, operands[half:])))


def _clauses(condition: Expression) -> list[Expression]:
    if isinstance(condition, Operation) and condition.operator == "and":
        return [clause for operand in condition.operands for clause in _clauses(operand)]
    return [condition]


def _is_limit(clause: Expression) -> bool:
    match clause:
        case Operation("<" | "<=", (_, int())) | Operation(">" | ">=", (int(), _)):
            return True
    return False
