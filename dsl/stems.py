"""Expand each stem to a chain of plain nonterminals that counts its pairs.

The first pair stays in the alternative, where it can be scored with its neighbours. Link k of the
chain stands directly inside pair k, and either ends the stem or adds a pair. The last link of an
endless stem leads to itself. Each number of pairs has one path, so no ambiguity is added. Stems
that are written alike share their chain.
"""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from rnagc.dsl import drafts, limits
from rnagc.dsl.arithmetic import Expression, Length, Operation, evaluate, measured
from rnagc.dsl.diagnostics import check_limit, mistake
from rnagc.dsl.drafts import Draft, Scoring, Stem, primed
from rnagc.dsl.expressions import FIRST, LAST, conjunction
from rnagc.dsl.grammar import (
    Alternative,
    Call,
    Factor,
    Item,
    LengthFactor,
    LengthTable,
    Pair,
    Position,
    SlopeFactor,
    TableFactor,
    walk,
)
from rnagc.dsl.tables import Catalogue


class _Chain(NamedTuple):
    """All that decides a chain, and so the key under which it is shared."""

    stem: Stem
    per_pair: tuple[tuple[TableFactor, Expression], ...]
    lengths: tuple[LengthFactor, ...]
    condition: Expression
    """On the number of pairs."""
    inner_factors: tuple[Factor, ...]
    inner_condition: Expression

    def scoring(self, first: bool, last: bool) -> list[TableFactor]:
        """The factors on one pair. The first has no previous pair to be given."""
        ends = {FIRST.name: int(first), LAST.name: int(last)}
        return [
            factor
            for factor, guard in self.per_pair
            if evaluate(guard, ends) and not (first and "'" in "".join(factor.residues))
        ]

    def opening(self) -> list[TableFactor]:
        """The factors on the first pair that need not wait to see whether it is also the last."""
        lone = self.scoring(True, True)
        return [x for x in self.scoring(True, False) if self.stem.least > 1 or x in lone]

    def deferred(self, last: bool) -> list[TableFactor]:
        factors = self.scoring(True, last)
        for factor in self.opening():
            if factor in factors:
                factors.remove(factor)
        return factors

    def allows(self, pairs: int) -> bool:
        within = self.stem.least <= pairs <= (self.stem.most or pairs)
        return within and bool(evaluate(self.condition, {self.stem.left: pairs}))

    def ending(self, pairs: int) -> list[LengthFactor]:
        count = {self.stem.left: pairs}
        return [
            LengthFactor(factor.table, tuple(evaluate(index, count) for index in factor.indices))
            for factor in self.lengths
            if evaluate(factor.guard, count)
        ]


class StemExpander:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._chains: dict[_Chain, str] = {}

    def expand(self, draft: Draft, prefix: str) -> list[Alternative]:
        """The plain alternative, then those of any new chains, whose names begin with `prefix`."""
        links: list[Alternative] = []
        at = draft.alternative.position
        for stem in list(drafts.stems(draft.alternative.items)):
            chain, draft = _divide(stem, draft)
            if chain not in self._chains:
                links += self._links(chain, f"{prefix}.{stem.left}", at)
                self._chains[chain] = f"{prefix}.{stem.left}"
            first = Pair(stem.left, (Call(f"{self._chains[chain]}<1>"),), stem.right)
            items = _replace(draft.alternative.items, stem, first)
            opening = tuple(Scoring(factor, at) for factor in chain.opening())
            alternative = draft.alternative._replace(items=items)
            draft = Draft(alternative, opening + draft.scorings, draft.conditions)
        factors = tuple(scoring.factor for scoring in draft.scorings)
        condition = conjunction(draft.conditions)
        return [draft.alternative._replace(factors=factors, condition=condition), *links]

    def _links(self, chain: _Chain, name: str, at: Position) -> list[Alternative]:
        stem = chain.stem
        own = (stem.left, stem.right)
        previous = (primed(stem.left), primed(stem.right))
        links = []

        def add(head: str, around: tuple[str, str], item: Item, *factors: Factor) -> None:
            context = (around[:1], around[1:], (around,))
            links.append(Alternative(head, *context, (item,), factors, 1, None, at))

        # Anything but a bare nonterminal gets one of its own, to be computed once for all links.
        bare = len(stem.body) == 1 and isinstance(stem.body[0], Call)
        bare = bare and not chain.inner_factors and chain.inner_condition == 1
        loop = stem.body[0] if bare else Call(f"{name}<loop>")
        # If the last pair is scored apart, the link that adds it also ends the stem.
        ahead = any(LAST.name in measured(guard) for _, guard in chain.per_pair)
        counted, slopes = (stem.most, []) if stem.most else self._tail(chain, at)
        check_limit(counted, limits.STEM, "the number of pairs that this stem counts", at)
        if stem.most:
            counted = max(filter(chain.allows, range(1, counted + 1)), default=0)
            if not counted:
                raise mistake("never-applies", at)
        count = max(counted - 1, 1 if stem.most else 2) if ahead else counted

        for k in range(1, count + 1):
            head = f"{name}<{k}>"
            if chain.allows(k) and (k == 1 or not ahead):
                add(head, own, loop, *(chain.deferred(True) if k == 1 else ()), *chain.ending(k))
            deferred = [_of_previous(x) for x in chain.deferred(False)] if k == 1 else []
            if ahead and chain.allows(k + 1):
                last = Pair(stem.left, (loop,), stem.right)
                add(
                    head,
                    previous,
                    last,
                    *deferred,
                    *chain.scoring(False, True),
                    *chain.ending(k + 1),
                )
            if k < count or not stem.most:
                pair = Pair(stem.left, (Call(f"{name}<{min(k + 1, count)}>"),), stem.right)
                steps = slopes if k == count else []
                add(head, previous, pair, *deferred, *chain.scoring(False, False), *steps)
        if not bare:
            context = (own[:1], own[1:], (own,))
            inner = (stem.body, chain.inner_factors, chain.inner_condition)
            links.append(Alternative(f"{name}<loop>", *context, *inner, None, at))
        return links

    def _tail(self, chain: _Chain, at: Position) -> tuple[int, list[SlopeFactor]]:
        """How far an endless stem must count, and the factors on each pair after that."""
        counted, slopes = chain.stem.least, []
        if chain.condition != 1:
            raise mistake("stem-unbounded", at, name=chain.stem.left)
        for factor in chain.lengths:
            table = self._catalogue.tables[factor.table]
            assert isinstance(table, LengthTable)
            offset = _offset(factor.indices[0])
            if table.tail not in ("flat", "linear") or offset is None or factor.guard != 1:
                raise mistake("stem-unbounded", at, name=chain.stem.left)
            counted = max(counted, table.ranges[0][1] - offset)
            slopes += [SlopeFactor(table.name)] * (table.tail == "linear")
        return counted, slopes


def _divide(stem: Stem, draft: Draft) -> tuple[_Chain, Draft]:
    """Sort factors and conditions by what they read: the stem, what is inside it, or the rest."""
    halves = {stem.left, stem.right}
    pairs = halves | set(map(primed, halves))
    inside = set(drafts.names(stem.body))
    inside |= {edge for item in walk(stem.body) if isinstance(item, Call) for edge in item.edges}

    def place(expressions: tuple[Expression, ...], at: Position) -> str:
        read = {name for expression in expressions for name in measured(expression)}
        if not read & (halves | inside):
            return "outside"
        if read <= halves or read <= inside:
            return "stem" if read <= halves else "inside"
        raise mistake("stem-coupling", at, name=stem.left)

    per_pair, lengths, outer = [], [], []
    inner: list[Factor] = []
    for scoring in draft.scorings:
        factor, guard = scoring.factor, scoring.pairs
        if isinstance(factor, LengthFactor):
            side = place((*factor.indices, factor.guard), scoring.position)
            if side == "outside":
                outer.append(scoring)
            elif side == "stem":
                lengths.append(factor)
            else:
                inner.append(factor)
            continue
        read = set(factor.residues)
        if read and read <= pairs:
            per_pair.append((factor, guard))
        elif read & inside and read <= inside | halves and guard in (1, LAST):
            inner.append(factor)
        elif not read & (inside | pairs - halves) and (guard == FIRST or not read & halves):
            outer.append(scoring)
        else:
            raise mistake("stem-coupling", scoring.position, name=stem.left)

    conditions: dict[str, list[Expression]] = {"outside": [], "stem": [], "inside": []}
    for condition in draft.conditions:
        conditions[place((condition,), draft.alternative.position)].append(condition)
    counting, within = conjunction(conditions["stem"]), conjunction(conditions["inside"])
    chain = _Chain(stem, tuple(per_pair), tuple(lengths), counting, tuple(inner), within)
    return chain, Draft(draft.alternative, tuple(outer), tuple(conditions["outside"]))


def _offset(index: Expression) -> int | None:
    """c, if the index is the number of pairs plus c."""
    if isinstance(index, Length):
        return 0
    if isinstance(index, Operation) and index.operator in ("+", "-"):
        left, right = index.operands
        if index.operator == "+" and isinstance(left, int):
            left, right = right, left
        if isinstance(right, int) and (offset := _offset(left)) is not None:
            return evaluate(Operation(index.operator, (offset, right)), {})
    return None


def _of_previous(factor: TableFactor) -> TableFactor:
    return factor._replace(residues=tuple(map(primed, factor.residues)))


def _replace(items: tuple[Item, ...], stem: Stem, pair: Pair) -> tuple[Item, ...]:
    def replaced(item: Item) -> Item:
        if isinstance(item, Pair) and item != stem:
            return dataclasses.replace(item, body=_replace(item.body, stem, pair))
        return pair if item == stem else item

    return tuple(map(replaced, items))
