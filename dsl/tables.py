"""Table declarations and their definitions. What depends on the uses is left to slots.py."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from rnagc.dsl import limits
from rnagc.dsl.arithmetic import Expression, Length, substitute
from rnagc.dsl.declarations import dependency_order
from rnagc.dsl.diagnostics import check_limit, mistake
from rnagc.dsl.expressions import Scope, lone_variable, operate, size
from rnagc.dsl.grammar import BASES, END, Definition, LengthTable, Reference, Table, Ties
from rnagc.dsl.syntax import Node, kind, position

MARGINAL = "_"


@dataclass
class Catalogue:
    """The tables declared so far, each after those that it reads."""

    scope: Scope
    tables: dict[str, Table | LengthTable] = field(default_factory=dict)
    domains: dict[str, list[Expression]] = field(default_factory=dict)
    """For a length table, the conditions on its axes under which it has an entry."""

    def find(self, entry: Node) -> Table | LengthTable:
        name = entry.word.text
        if name not in self.tables:
            raise self.scope.report.unknown("table", name, self.tables, position(entry))
        return self.tables[name]

    def domain(self, table: LengthTable, indices: Sequence[Expression]) -> list[Expression]:
        """The conditions under which `table[indices]` exists."""
        axes = dict(zip(table.axes, indices, strict=True))
        return [substitute(condition, axes) for condition in self.domains[table.name]]

    def lengths(self, entry: Node, table: LengthTable, scope: Scope) -> tuple[Expression, ...]:
        """The indices of an entry of a length table, each an expression."""
        nodes = [index.value for index in entry.indices]
        if any(kind(node) == "Bar" for node in nodes):
            raise mistake("not-applicable", position(entry), feature="a bar", what="a length table")
        _check_arity(entry, len(table.axes), len(nodes), "length")
        return tuple(map(scope.number, nodes))

    def require(self, entry: Node, table: LengthTable, indices: Sequence[Expression]) -> None:
        if 0 in self.domain(table, indices):
            shown = ", ".join(str(x) if isinstance(x, int) else "..." for x in indices)
            raise mistake("outside-table", position(entry), name=table.name, length=shown)


def declare(nodes: dict[str, Node], scope: Scope) -> Catalogue:
    catalogue = Catalogue(scope)
    reads = {
        name: [x.entry.word.text for x in node.definition.summands] if node.definition else []
        for name, node in nodes.items()
    }
    for name in dependency_order(reads, nodes, scope.report):
        with scope.report.recover(name):
            read = _table if kind(nodes[name]) == "Table" else _length_table
            catalogue.tables[name] = read(nodes[name], catalogue)
    return catalogue


def residues(
    entry: Node,
    table: Table,
    bar_optional: bool = False,
    name_of: Callable[[Node], str | None] = lone_variable,
) -> list[tuple[str, Node]]:
    """The indices of an entry of a residue table, each a name with its node."""
    nodes = [index.value for index in entry.indices]
    bars = [place for place, node in enumerate(nodes) if kind(node) == "Bar"]
    named = []
    for node in nodes:
        if kind(node) != "Bar":
            if (name := name_of(node)) is None:
                raise mistake("wrong-type", position(node), expected="a residue")
            named.append((name, node))
    _check_arity(entry, len(table.slots), len(named), "residue")
    if bars != [table.emitted] and (bars or not (bar_optional or table.emitted == len(named))):
        names = [name for name, _ in named]
        if table.emitted < len(names):
            names.insert(table.emitted, "|")
        at = position(nodes[bars[-1]] if bars else entry)
        declared = f"{table.name}[{' '.join(names)}]"
        raise mistake("misplaced-bar", at, name=table.name, declared=declared)
    return named


def check_entries(tables: Iterable[Table | LengthTable]) -> None:
    """Even a sparse table is dense in memory, where a slot also holds N, and perhaps `END`."""
    total = 0
    for table in tables:
        if isinstance(table, Table):
            total += math.prod(5 + (slot in table.ends) for slot in range(len(table.slots)))
        else:
            total += math.prod(most + 1 for _, most in table.ranges)
        check_limit(total, limits.ENTRIES, "the number of entries in all tables", table.position)


def check_distinct(words: Iterable[Node]) -> None:
    seen = set()
    for word in words:
        if word.text in seen:
            raise mistake("duplicate", position(word), what=f"`{word.text}`")
        seen.add(word.text)


def _check_arity(entry: Node, count: int, found: int, unit: str) -> None:
    if count != found:
        name, expected = entry.word.text, f"{count} {unit}{'' if count == 1 else 's'}"
        raise mistake("wrong-arity", position(entry), name=name, expected=expected, found=found)


def _table(node: Node, catalogue: Catalogue) -> Table:
    at = position(node.word)
    check_distinct(node.slots)
    words = [slot.text for slot in node.slots]
    slots = tuple(word for word in words if word != "|")
    check_limit(len(slots), limits.SLOTS, "the number of slots", at)
    for slot in node.slots:
        if slot.text[0].isupper():
            raise mistake("wrong-type", position(slot), expected="a name in lower case")
    if node.sparse and not slots:
        raise mistake("not-applicable", at, feature="`sparse`", what="a table without slots")
    emitted = words.index("|") if "|" in words else len(slots)
    definition = _definition(node, slots, catalogue, catalogue.scope)
    return Table(
        node.word.text, slots, emitted, (), (), Ties(), definition, bool(node.sparse), (), at
    )


def _length_table(node: Node, catalogue: Catalogue) -> LengthTable:
    name, at, cumulative = node.word.text, position(node.word), node.cumulative or node.late
    check_limit(len(node.ranges), 2, "the number of lengths", at)
    ranges = tuple(map(catalogue.scope.span, node.ranges))
    check_distinct(node.axes)
    axes = tuple(axis.text for axis in node.axes) or ("m", "n")[-len(ranges) :]
    _check_arity(node, len(axes), len(ranges), "range")
    for feature, used, what, holds in (
        ("a tail", node.tail, "a table of two lengths", len(ranges) == 2),
        ("`cumulative`", cumulative, "a table of two lengths", len(ranges) == 2),
        ("`cumulative`", cumulative, "a defined table", node.definition),
        ("`tail log`", node.tail == "log", "a table that ends at 0", ranges[0][1] == 0),
        ("`bayes`", node.definition and node.definition.bayes, "a length table", True),
    ):
        if used and holds:
            raise mistake("not-applicable", at, feature=feature, what=what)

    scope = catalogue.scope.bind({axis: Length(axis) for axis in axes})
    definition = _definition(node, (), catalogue, scope)
    table = LengthTable(name, axes, ranges, node.tail or None, cumulative, Ties(), definition, at)
    catalogue.domains[name] = _domain(table, catalogue)
    return table


def _domain(table: LengthTable, catalogue: Catalogue) -> list[Expression]:
    """A defined table has an entry only where every table that it reads has one."""
    conditions = []
    for axis, (least, most) in zip(table.axes, table.ranges, strict=True):
        conditions.append(operate(">=", Length(axis), least))
        if table.tail is None:
            conditions.append(operate("<=", Length(axis), most))
    # A tail repeats the last entry, wherever the tables behind it end.
    last = {table.axes[0]: operate("min", Length(table.axes[0]), table.ranges[0][1])}
    for summand in table.definition.summands if table.definition else ():
        other = catalogue.tables[summand.table]
        if isinstance(other, LengthTable):
            indices = [x for x in summand.indices if not isinstance(x, str)]
            inherited = catalogue.domain(other, indices)
            conditions += [substitute(x, last) if table.tail else x for x in inherited]
    conditions = [condition for condition in dict.fromkeys(conditions) if condition != 1]
    check_limit(sum(map(size, conditions)), limits.OPERATORS, "this definition", table.position)
    return conditions


def _definition(
    node: Node, slots: tuple[str, ...], catalogue: Catalogue, scope: Scope
) -> Definition | None:
    if node.definition is None:
        return None
    summands = []
    for place, summand in enumerate(node.definition.summands):
        if place and not summand.sign:
            found = f"`{summand.coefficient or summand.entry.word.text}`"
            raise mistake("syntax", position(summand), expected="`+` or `-`", found=found)
        coefficient = float(summand.coefficient or 1) * (-1 if summand.sign == "-" else 1)
        check_limit(abs(coefficient), limits.NUMBER, "this number", position(summand))
        table = catalogue.find(summand.entry)
        if isinstance(table, LengthTable):
            lengths = catalogue.lengths(summand.entry, table, scope)
            catalogue.require(summand.entry, table, lengths)
            summands.append(Reference(table.name, lengths, coefficient))
            continue
        indices = residues(summand.entry, table, bar_optional=True)
        for name, index in indices:
            if name not in (*slots, *BASES, END, MARGINAL):
                raise scope.report.unknown("slot", name, slots, position(index))
        summands.append(Reference(table.name, tuple(name for name, _ in indices), coefficient))
    return Definition(tuple(summands), bool(node.definition.bayes))
