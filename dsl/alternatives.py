"""One written alternative, under one choice of its rule's parameters, to a `Draft`."""

from __future__ import annotations

import dataclasses
import difflib
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from rnagc.dsl import drafts, limits
from rnagc.dsl.arithmetic import Expression, Length, measured
from rnagc.dsl.bounds import Box, Narrower
from rnagc.dsl.declarations import nonterminals
from rnagc.dsl.diagnostics import check_limit, mistake
from rnagc.dsl.drafts import Draft, Scoring, Stem
from rnagc.dsl.expressions import (
    FIRST,
    LAST,
    Scope,
    conjunction,
    conjuncts,
    lone_variable,
    operate,
    size,
)
from rnagc.dsl.grammar import (
    Alternative,
    Call,
    Item,
    LengthFactor,
    LengthTable,
    Pair,
    Residue,
    Run,
    Table,
    TableFactor,
    walk,
)
from rnagc.dsl.syntax import Node, kind, position, words
from rnagc.dsl.tables import Catalogue, check_distinct, residues

_STEM_ENDS = {FIRST.name, LAST.name}


class Context(NamedTuple):
    """What the head of a rule says about the residues around it."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    enclosing: tuple[tuple[str, str], ...]


def context(rule: Node) -> Context:
    """Read a head such as `e (c F d) f` from the outside in."""
    before: list[str] = []
    after: list[str] = []
    enclosing: list[tuple[str, str]] = []
    items = rule.head
    while True:
        centre = next(place for place, item in enumerate(items) if nonterminals([item]))
        for item in items:
            plain = item is items[centre] or kind(item) == "Residues"
            if not plain or getattr(item, "bounds", None):
                raise mistake("bad-head", position(item))
        before += [item.text for item in items[:centre]]
        after += [item.text for item in reversed(items[centre + 1 :])]
        if kind(items[centre]) == "Nonterminal":
            break
        left, right = _halves(items[centre])
        enclosing.append((left.text, right.text))
        items = items[centre].items
    check_limit(max(len(before), len(after)), limits.CONTEXT, "this context", position(rule))
    return Context(tuple(before[::-1]), tuple(after[::-1]), tuple(enclosing[::-1]))


def _halves(group: Node) -> tuple[Node, Node]:
    for half in (group.items[0], group.items[-1]):
        if kind(half) != "Residues" or half.bounds or len(group.items) < 2:
            raise mistake("bad-pair", position(half))
    return group.items[0], group.items[-1]


def _leaves(items: Sequence[Node]) -> list[Node]:
    return [x for item in items for x in (_leaves(item.items) if kind(item) == "Group" else [item])]


class AlternativeReader:
    """`instance` names the instance of a nonterminal's node, and refuses one that has no rule.

    `heads` are the nonterminals that have rules.
    """

    def __init__(
        self,
        node: Node,
        scope: Scope,
        catalogue: Catalogue,
        instance: Callable[[Node, Scope], str],
        heads: Collection[str],
    ) -> None:
        self._node = node
        self._heads = heads
        self._renamed: dict[Node, str] = {}
        self._scope = scope._replace(measure=self._measure)
        self._catalogue = catalogue
        self._instance = instance
        self._report = scope.report
        self._leaves = _leaves(node.items)
        check_limit(len(self._leaves), limits.ITEMS, "the number of items", position(node))
        self._clauses: dict[str, Node] = {}
        for clause in node.clauses:
            if self._clauses.setdefault(clause.kind, clause) is not clause:
                self._report.add(mistake("duplicate", position(clause), what=f"`{clause.kind}`"))

    def condition(self) -> Expression:
        """The `where` clause. If it is 0, the alternative need not even make sense."""
        with self._report.recover():
            if "where" in self._clauses:
                return self._scope.condition(self._clauses["where"].condition)
        return 1

    def draft(self, head: str, number: int, rule: Node, narrower: Narrower) -> Draft | None:
        """None if no lengths satisfy the alternative."""
        around = context(rule)
        self._name_residues(rule)
        whole_empty = [kind(item) for item in self._node.items] == ["Empty"]
        items = () if whole_empty else self._items(self._node.items)
        conditions = conjuncts(self.condition())

        scorings = []
        factors = self._clauses[":"].factors if ":" in self._clauses else []
        at = position(self._node)
        check_limit(len(factors), limits.ITEMS, "the number of factors", at)
        for factor in factors:
            with self._report.recover():
                scorings += self._scoring(factor, items, around)
        for scoring in scorings:
            conditions += self._range_limits(scoring.factor)
        conditions = list(dict.fromkeys(conditions))
        check_limit(sum(map(size, conditions)), 2 * limits.OPERATORS, "this condition", at)

        narrowed = narrower.narrow(_box(items), conditions)
        if narrowed is None:
            return None
        if len(items) == 1 and isinstance(items[0], Residue) and not factors:
            name = items[0].name
            if difflib.get_close_matches(name, ("empty", "epsilon", "eps"), cutoff=0.8):
                self._report.add(mistake("misspelt-empty", at, name=name))
        label = self._clauses.get("@")
        transition = f"@{label.label.text}" if label else f"{head}.{number}"
        alternative = Alternative(head, *around, _within(items, narrowed[0]), (), 1, transition, at)
        return Draft(alternative, tuple(scorings), tuple(narrowed[1]))

    def _name_residues(self, rule: Node) -> None:
        """A name that no clause reads may repeat, as in `a a a`. Each use then gets its own."""
        around = [x for x in _leaves(rule.head) if kind(x) == "Residues"]
        own = [x for x in self._leaves if kind(x) == "Residues"]
        read = {word for clause in self._node.clauses for word in words(clause)}
        check_distinct(around + [x for x in own if x.text in read])
        uses = Counter(x.text for x in around)
        for leaf in (x for x in own if x.text not in read):
            uses[leaf.text] += 1
            if uses[leaf.text] > 1:
                self._renamed[leaf] = f"{leaf.text}#{uses[leaf.text]}"
            self._check_spacing(leaf)

    def _check_spacing(self, leaf: Node) -> None:
        """Papers print `aS` for `a S`, which would pass for the name of one residue."""
        group = leaf.parent
        if leaf.bounds or (kind(group) == "Group" and leaf in (group.items[0], group.items[-1])):
            return
        glued = re.fullmatch(r"([a-z]{1,3})([A-Z]\w*)", leaf.text)
        if glued and any(map(glued[2].startswith, self._heads)):
            raise mistake("missing-space", position(leaf), name=leaf.text)

    def _name(self, leaf: Node) -> str:
        return self._renamed.get(leaf) or leaf.text

    def _items(self, nodes: Sequence[Node], in_stem: bool = False) -> tuple[Item, ...]:
        items: list[Item] = []
        for node in nodes:
            if kind(node) == "Empty":
                raise mistake("misplaced-empty", position(node))
            if kind(node) == "Nonterminal":
                items.append(Call(self._instance(node, self._scope)))
            elif kind(node) == "Residues":
                bounds = node.bounds and self._bounds(node.bounds, 0)
                name = self._name(node)
                items.append(Run(name, *bounds) if bounds else Residue(name))
            else:
                items.append(self._pair(node, in_stem))
        return tuple(items)

    def _pair(self, node: Node, in_stem: bool) -> Pair:
        left, right = map(self._name, _halves(node))
        body = self._items(node.items[1:-1], in_stem or bool(node.bounds))
        if not node.bounds:
            return Pair(left, body, right)
        if in_stem:
            hint, what = "give the inner stem a nonterminal of its own", "the inside of a stem"
            raise mistake("not-applicable", position(node), hint, feature="a stem", what=what)
        return Stem(left, body, right, *self._bounds(node.bounds, 1))

    def _bounds(self, node: Node, lowest: int) -> tuple[int, int | None]:
        least = self._scope.length(node.least) if node.least else lowest
        most = self._scope.length(node.most) if node.most else None if node.open else least
        if least < lowest:
            raise mistake("wrong-type", position(node.least), expected="at least 1 pair")
        return least, most

    def _measure(self, node: Node) -> Expression:
        if kind(node) == "Nonterminal":
            found = self._calls(node)
        else:
            found = [x for leaf in self._leaves if (x := _measures(leaf, node.text, self._name))]
        if len(found) != 1:
            raise mistake("not-measurable", position(node), name=node.text)
        return Length(found[0])

    def _calls(self, node: Node) -> list[str]:
        """Without its arguments a name means whichever instances stand in the alternative."""
        calls = [x for x in nonterminals(self._leaves) if x.text == node.text]
        found = [self._instance(call, self._scope) for call in calls]
        if node.arguments:
            return [name for name in found if name == self._instance(node, self._scope)]
        return found

    def _residue(self, node: Node) -> str | None:
        if kind(node) != "Edge":
            return lone_variable(node)
        if len(found := self._calls(node.target)) != 1:
            raise mistake("unclear-edge", position(node), name=node.target.text, side=node.side)
        first, last = Call(found[0]).edges
        return first if node.side == "first" else last

    def _scoring(self, node: Node, items: tuple[Item, ...], around: Context) -> list[Scoring]:
        table, at = self._catalogue.find(node.entry), position(node)
        scope = self._scope
        if isinstance(table, Table) and any(drafts.stems(items)):
            scope = scope.bind({"first": FIRST, "last": LAST})
        guard = scope.condition(node.guard) if node.guard else 1
        if guard == 0:
            return []
        if isinstance(table, LengthTable):
            indices = self._catalogue.lengths(node.entry, table, scope)
            if guard == 1:
                self._catalogue.require(node.entry, table, indices)
            return [Scoring(LengthFactor(table.name, indices, guard), at)]

        halves = {half for stem in drafts.stems(items) for half in (stem.left, stem.right)}
        halves |= set(map(drafts.primed, halves))
        runs = {item.name for item in walk(items) if isinstance(item, Run)}
        known = {x for x in drafts.names(items) if x[0].islower()}
        known |= {*halves, *around.before, *around.after}
        named = residues(node.entry, table, name_of=self._residue)
        for slot, (name, index) in enumerate(named):
            if kind(index) == "Edge":
                if slot < table.emitted:
                    raise mistake("emitted-edge", position(index), name=name, table=table.name)
            elif name not in known:
                raise self._report.unknown("residue", name, known, position(index))
            if name in runs and len(named) > 1:
                raise mistake("misplaced-run", position(index), name=name)
        factor = TableFactor(table.name, tuple(name for name, _ in named))
        if guard != 1 and not (measured(guard) <= _STEM_ENDS and halves & set(factor.residues)):
            raise mistake("bad-guard", position(node.guard))
        return [Scoring(factor, at, guard)]

    def _range_limits(self, factor: TableFactor | LengthFactor) -> list[Expression]:
        """Outside a length table nothing derives, and the condition has to say so."""
        table = self._catalogue.tables[factor.table]
        if not (isinstance(factor, LengthFactor) and isinstance(table, LengthTable)):
            return []
        inside = self._catalogue.domain(table, factor.indices)
        unguarded = operate("==", factor.guard, 0)
        return conjuncts(conjunction(operate("or", unguarded, limit) for limit in inside))


def _measures(leaf: Node, name: str, name_of: Callable[[Node], str]) -> str | None:
    """The name under which `len(name)` measures this leaf: a stem goes by its left half."""
    if kind(leaf) != "Residues" or leaf.text != name:
        return None
    if leaf.bounds:
        return name
    group = leaf.parent
    if kind(group) == "Group" and group.bounds and leaf in (group.items[0], group.items[-1]):
        return name_of(group.items[0])
    return None


def _box(items: tuple[Item, ...]) -> Box:
    return {
        x.name if isinstance(x, Run) else x.left: (x.least, math.inf if x.most is None else x.most)
        for x in walk(items)
        if isinstance(x, Run | Stem)
    }


def _within(items: tuple[Item, ...], box: Box) -> tuple[Item, ...]:
    """The items with the bounds in `box`."""
    result = []
    for item in items:
        if isinstance(item, Pair):
            item = dataclasses.replace(item, body=_within(item.body, box))
        if isinstance(item, Run | Stem):
            least, most = box[item.name if isinstance(item, Run) else item.left]
            bound = None if most == math.inf else int(most)
            item = dataclasses.replace(item, least=int(least), most=bound)
        result.append(item)
    return tuple(result)
