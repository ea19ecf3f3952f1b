"""An automaton that reads one loop, with one path for each derivation.

Its letters are an unpaired residue and a whole helix. A node is what remains to be read: a stack of
symbols. Left recursion is turned around by the left-corner transform, so the stacks stay bounded
unless a rule recurses in its centre. Nodes are made on demand, so even then every step is exact.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rnagc.dsl.ambiguity.budget import Budget
from rnagc.dsl.ambiguity.skeleton import Items, PlainRules
from rnagc.dsl.grammar import Call, Item, Pair, Run, walk

UNPAIRED = -1
"""The letter of an unpaired residue. The letter of a helix is the number of its body."""


@dataclass(frozen=True)
class _Filled:
    """A nonterminal that must cover at least one residue."""

    name: str


@dataclass(frozen=True)
class _Climb:
    """`done` has been read, as the left end of `goal`."""

    done: str
    goal: str


@dataclass(frozen=True)
class _Exit:
    """The bottom of a stack: the whole of a body has been read."""

    body: int


_Symbol: TypeAlias = Item | _Filled | _Climb | _Exit


class _Corner(NamedTuple):
    """A rule of `head` in which `first` is the first item that covers anything."""

    head: str
    first: Item | _Filled
    rest: Items
    ways: int
    """In how many ways the items before `first` derive nothing."""


class Automaton:
    """Paths are counted up to `cap`. The bodies are `roots`, then the inside of each pair."""

    def __init__(self, rules: PlainRules, roots: list[str], cap: int, budget: Budget) -> None:
        self.cap, self.budget = cap, budget
        self.reads: dict[int, tuple[int, int]] = {}
        """For a node that begins with a letter: the letter, and the node after it."""
        self.exits: dict[int, int] = {}
        """For a node at the end of a body: the body."""
        self._stacks: list[tuple[_Symbol, int]] = []
        self._nodes: dict[tuple[_Symbol, int], int] = {}
        self._skips: dict[int, list[tuple[int, int]]] = {}
        self._closures: dict[int, list[tuple[int, int]]] = {}
        self._empty = self._count_empty(rules)
        self._corners = {name: list(self._find_corners(name, rules[name])) for name in rules}
        self._below: dict[str, dict[str, None]] = {}

        inner = (x for options in rules.values() for items in options for x in walk(items))
        bodies: list[Items] = [(Call(root),) for root in roots]
        bodies += [item.body for item in inner if isinstance(item, Pair)]
        self._bodies = {body: k for k, body in enumerate(dict.fromkeys(bodies))}
        self.entries = [self._push((*body, _Exit(k)), -1) for body, k in self._bodies.items()]

    def closure(self, node: int) -> list[tuple[int, int]]:
        """The nodes of `reads` and `exits` reached without reading, with their numbers of paths."""
        if node not in self._closures:
            paths: dict[int, int] = {}
            pending = [(node, 1)]
            while pending:
                self.budget.spend(2)
                at, ways = pending.pop()
                # Only new paths are passed on, so a cycle stops once it has counted to `cap`.
                if new := min(ways, self.cap - paths.get(at, 0)):
                    paths[at] = paths.get(at, 0) + new
                    if at not in self._skips:
                        self._skips[at] = list(self._expand(at))
                    pending += [(to, new * times) for to, times in self._skips[at]]
            self._closures[node] = [
                (at, ways) for at, ways in paths.items() if at in self.reads or at in self.exits
            ]
        return self._closures[node]

    def _expand(self, node: int) -> Iterator[tuple[int, int]]:
        """The moves that read nothing. A node without any is entered in `reads` or `exits`."""
        symbol, below = self._stacks[node]
        match symbol:
            case _Exit(body):
                self.exits[node] = body
            case Pair():
                self.reads[node] = self._bodies[symbol.body], below
            case Run(least=least, most=most) if least:
                rest = Run("", least - 1, None if most is None else most - 1)
                self.reads[node] = UNPAIRED, self._push([rest], below)
            case Run() | Call():
                yield below, _ways_empty(symbol, self._empty)
                yield self._push([_filled(symbol)], below), 1
            case _Filled(goal):
                group = self._group(goal)
                for corner in (x for name in group or [goal] for x in self._corners[name]):
                    if not (isinstance(corner.first, _Filled) and corner.first.name in group):
                        climb = [_Climb(corner.head, goal)] if group else []
                        yield self._push([corner.first, *corner.rest, *climb], below), corner.ways
            case _Climb(done, goal):
                if done == goal:
                    yield below, 1
                for corner in (x for name in self._group(goal) for x in self._corners[name]):
                    self.budget.spend(1)
                    if corner.first == _Filled(done):
                        onward = [*corner.rest, _Climb(corner.head, goal)]
                        yield self._push(onward, below), corner.ways

    def _push(self, symbols: Iterable[_Symbol], node: int) -> int:
        for symbol in reversed([x for x in symbols if not _is_nothing(x)]):
            self.budget.spend(8)
            stack = (symbol, node)
            node = self._nodes.setdefault(stack, len(self._stacks))
            if node == len(self._stacks):
                self._stacks.append(stack)
        return node

    def _count_empty(self, rules: PlainRules) -> dict[str, int]:
        counts = dict.fromkeys(rules, 0)
        while True:
            before = counts.copy()
            for name, options in reversed(rules.items()):
                self.budget.spend(3 * len(options) + 1)
                total = sum(_prefixes(items, counts, self.cap)[-1] for items in options)
                counts[name] = min(total, self.cap)
            if counts == before:
                return counts

    def _find_corners(self, head: str, options: list[Items]) -> Iterator[_Corner]:
        for items in options:
            for k, ways in enumerate(_prefixes(items, self._empty, self.cap)[:-1]):
                if ways and not _is_nothing(items[k]):
                    yield _Corner(head, _filled(items[k]), items[k + 1 :], ways)

    def _group(self, name: str) -> list[str]:
        """The nonterminals that are left-recursive together with `name`; none if it is not."""
        self.budget.spend(len(self._left_ends(name)))
        return [other for other in self._left_ends(name) if name in self._left_ends(other)]

    def _left_ends(self, name: str) -> dict[str, None]:
        if name not in self._below:
            found = self._below[name] = {}
            pending = [name]
            while pending:
                for corner in self._corners[pending.pop()]:
                    self.budget.spend(1)
                    if isinstance(corner.first, _Filled) and corner.first.name not in found:
                        found[corner.first.name] = None
                        pending.append(corner.first.name)
        return self._below[name]


def _is_nothing(symbol: _Symbol) -> bool:
    return isinstance(symbol, Run) and symbol.most == 0


def _filled(item: Item) -> Item | _Filled:
    if isinstance(item, Run):
        return Run("", max(item.least, 1), item.most)
    return _Filled(item.name) if isinstance(item, Call) else item


def _ways_empty(item: Item, empty: dict[str, int]) -> int:
    return empty[item.name] if isinstance(item, Call) else isinstance(item, Run) and not item.least


def _prefixes(items: Items, empty: dict[str, int], cap: int) -> list[int]:
    """In how many ways the first 0, 1, 2, ... items derive nothing."""
    ways = [1]
    for item in items:
        ways.append(min(ways[-1] * _ways_empty(item, empty), cap))
    return ways
