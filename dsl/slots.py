"""Infer from a table's uses which of its slots hold a pair, and which can hold `END`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from rnagc.dsl.grammar import (
    CANONICAL_PAIRS,
    END,
    Alternative,
    LengthTable,
    Pair,
    Table,
    TableFactor,
    walk,
)
from rnagc.dsl.tables import MARGINAL


class _Use(NamedTuple):
    """The indices of one use, with what is known about them there."""

    indices: Sequence[str]
    pairs: Collection[tuple[str, str]]
    ends: Collection[str]
    scores: bool = True
    """False in the definition of a table that no rule uses."""

    def pairs_up(self, i: int, j: int) -> bool:
        a, b = self.indices[i], self.indices[j]
        return (a, b) in self.pairs or (b, a) in self.pairs

    def tolerates(self, i: int, j: int) -> bool:
        """A sum over one half, or a canonical pair spelt out, reads nothing but pairs."""
        a, b = self.indices[i], self.indices[j]
        return self.pairs_up(i, j) or MARGINAL in (a, b) or a + b in CANONICAL_PAIRS


def infer(
    tables: Mapping[str, Table | LengthTable],
    alternatives: Iterable[Alternative],
    ends_of: Callable[[Alternative], set[str]],
) -> dict[str, Table | LengthTable]:
    """`tables`, in the order of their definitions, with `paired` and `ends` filled in."""
    uses: dict[str, list[_Use]] = {name: [] for name in tables}
    for alternative in alternatives:
        pairs = {(x.left, x.right) for x in walk(alternative.items) if isinstance(x, Pair)}
        pairs.update(alternative.enclosing)
        for factor in alternative.factors:
            if isinstance(factor, TableFactor):
                uses[factor.table].append(_Use(factor.residues, pairs, ends_of(alternative)))

    result = dict(tables)
    for name, table in reversed(result.items()):
        if isinstance(table, Table):
            table = table._replace(paired=_paired(table, uses[name]), ends=_ends(table, uses[name]))
            result[name] = table
        slots = table.slots if isinstance(table, Table) else ()
        pairs = {(slots[i], slots[j]) for i, j in getattr(table, "paired", ())}
        ends = {END, *(slots[i] for i in getattr(table, "ends", ()))}
        for summand in table.definition.summands if table.definition else ():
            indices = [index for index in summand.indices if isinstance(index, str)]
            use = _Use(indices, pairs, ends, scores=any(x.scores for x in uses[name]))
            uses[summand.table].append(use)
    return result


def _paired(table: Table, uses: Sequence[_Use]) -> tuple[tuple[int, int], ...]:
    paired: list[tuple[int, int]] = []
    uses = [use for use in uses if use.scores]
    for i, j in itertools.combinations(range(len(table.slots)), 2):
        free = not any({i, j} & set(pair) for pair in paired)  # A factor may repeat a residue.
        if free and any(x.pairs_up(i, j) for x in uses) and all(x.tolerates(i, j) for x in uses):
            paired.append((i, j))
    # A symmetry that moves a pair onto other slots also reads entries that hold no pair.
    for _ in table.slots:
        images = [{frozenset((p[i], p[j])) for i, j in paired} for p in table.ties.symmetries]
        paired = [pair for pair in paired if all(frozenset(pair) in image for image in images)]
    return tuple(paired)


def _ends(table: Table, uses: Sequence[_Use]) -> tuple[int, ...]:
    ends = {slot for use in uses for slot, index in enumerate(use.indices) if index in use.ends}
    for _ in table.slots:
        ends |= {order[slot] for order in table.ties.symmetries for slot in ends}
    return tuple(sorted(ends))
