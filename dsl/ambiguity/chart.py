"""Parses structures with the real rules, conditions and all, keeping two derivations at most."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from rnagc.dsl.ambiguity.budget import Budget
from rnagc.dsl.ambiguity.skeleton import Items, Skeleton
from rnagc.dsl.arithmetic import evaluate
from rnagc.dsl.grammar import Alternative, Call, Item, Pair, Position, Residue, Run


class Step(NamedTuple):
    """One use of an alternative in a derivation, on `structure[start:end]`."""

    rule: str
    """The alternative as text, without its context, condition and factors."""
    position: Position
    start: int
    end: int
    parts: tuple[tuple[str, str], ...]
    """What each nonterminal and run of the alternative covers, as (name, dot-bracket)."""


Derivation: TypeAlias = tuple[Step, ...]
"""The steps of a leftmost derivation."""
_Part: TypeAlias = tuple[Run | Call, int, int]


class _Tree(NamedTuple):
    rule: Alternative
    parts: tuple[_Part, ...]
    children: tuple[_Tree, ...]


class Chart:
    """Cells are keyed by a piece's text, so equal pieces and later structures share them."""

    def __init__(self, rules: Skeleton, budget: Budget) -> None:
        self._rules = [(rule, _flatten(rule.items)) for rule in reversed(rules)]
        self._budget = budget
        self._cells: dict[str, dict[str, list[_Tree]]] = {}

    def derivations(self, start: str, structure: str) -> tuple[Derivation, ...]:
        self._budget.spend(len(structure) ** 2 // 4)
        pieces = {structure[i:j] for i in range(len(structure) + 1) for j in _ends(structure, i)}
        for piece in sorted(pieces.difference(self._cells), key=len):
            self._fill(piece)
        trees = self._cells[structure].get(start, [])
        derivations = (tuple(self._steps(tree, structure)) for tree in trees)
        return tuple(sorted(derivations, key=lambda steps: [step.position for step in steps]))

    def _fill(self, piece: str) -> None:
        cell = self._cells[piece] = {}
        matches = [
            (rule, parts)
            for rule, symbols in self._rules
            for parts in self._match(symbols, piece)
            if evaluate(rule.condition, {item.name: j - i for item, i, j in parts})
        ]
        # A unit rule reads the cell that it fills, so repeat until nothing is added.
        taken: set[tuple[int, ...]] = set()
        while True:
            before = len(taken)
            for k, (rule, parts) in enumerate(matches):
                self._budget.spend(6 + 2 * len(parts))
                trees = cell.setdefault(rule.head, [])
                calls = [(x.name, piece[i:j]) for x, i, j in parts if isinstance(x, Call)]
                options = [self._cells[text].get(name, []) for name, text in calls]
                for children in itertools.islice(itertools.product(*options), 2):
                    if len(trees) < 2 and (key := (k, *map(id, children))) not in taken:
                        taken.add(key)
                        trees.append(_Tree(rule, parts, children))
            if len(taken) == before:
                return

    def _match(self, symbols: list[Run | Call | str], piece: str) -> Iterator[tuple[_Part, ...]]:
        """Runs and calls cover balanced text, so brackets that match in turn are partners."""
        pending: list[tuple[int, int, tuple[_Part, ...]]] = [(0, 0, ())]
        while pending:
            k, at, parts = pending.pop()
            self._budget.spend(2 + len(parts) // 4)
            if k == len(symbols):
                if at == len(piece):
                    yield parts
            elif isinstance(symbol := symbols[k], str):
                if piece.startswith(symbol, at):
                    pending.append((k + 1, at + 1, parts))
            else:
                ends = [len(piece)] if k + 1 == len(symbols) else list(_ends(piece, at))
                self._budget.spend(2 * len(ends))
                for end in ends:
                    if self._covers(symbol, piece[at:end], piece):
                        pending.append((k + 1, end, (*parts, (symbol, at, end))))

    def _covers(self, item: Run | Call, text: str, piece: str) -> bool:
        if isinstance(item, Call):
            return text == piece or bool(self._cells[text].get(item.name))
        fits = item.least <= len(text) and (item.most is None or len(text) <= item.most)
        return fits and "(" not in text

    def _steps(self, root: _Tree, structure: str) -> Iterator[Step]:
        pending = [(root, 0, len(structure))]
        while pending:
            self._budget.spend(10)
            (rule, parts, children), start, end = pending.pop()
            covered = tuple((x.name, structure[start + i : start + j]) for x, i, j in parts)
            text = f"{rule.head} -> {_spell(rule.items) or 'empty'}"
            yield Step(text, rule.position, start, end, covered)
            spans = [(start + i, start + j) for x, i, j in parts if isinstance(x, Call)]
            pending += reversed([(x, *span) for x, span in zip(children, spans, strict=True)])


def _ends(structure: str, start: int) -> Iterator[int]:
    """Every end of a balanced piece that begins at `start`."""
    yield start
    depth = 0
    for end, mark in enumerate(structure[start:], start + 1):
        depth += (mark == "(") - (mark == ")")
        if depth < 0:
            return
        if depth == 0:
            yield end


def _flatten(items: Items) -> list[Run | Call | str]:
    symbols: list[Run | Call | str] = []
    for item in items:
        if isinstance(item, Pair):
            symbols += ["(", *_flatten(item.body), ")"]
        else:
            symbols.append("." if isinstance(item, Residue) else item)
    return symbols


def _spell(items: Items) -> str:
    def spell(item: Item) -> str:
        if isinstance(item, Pair):
            return f"({' '.join([item.left, *map(spell, item.body), item.right])})"
        if isinstance(item, Run):
            return f"{item.name}{{{item.least}..{'' if item.most is None else item.most}}}"
        return item.name

    return " ".join(map(spell, items))
