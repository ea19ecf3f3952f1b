"""How many free parameters an architecture has, as Table 1 of Rivas (2013) counts them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rnagc.dsl.arithmetic import Expression, measured
from rnagc.dsl.grammar import Alternative, Grammar, LengthFactor, Run, Table, walk
from rnagc.dsl.sizes import yield_sizes
from rnagc.runtime.parameters.definitions import evaluate_all, summands_of
from rnagc.runtime.parameters.entries import (
    Entries,
    Indices,
    Mask,
    entries_of,
    length_shape,
    strides,
)
from rnagc.runtime.parameters.values import Parameters, group_weights, zero_parameters

_MOST_POINTS = 2_000_000
"""Past this many combinations of lengths, a factor is taken to read its whole table."""


class Count(NamedTuple):
    probabilistic: int
    """Free values, less one for each distribution that must sum to 1."""
    weights: int
    """Free values, as weights or energies."""


class Census(NamedTuple):
    tables: dict[str, Count]
    transitions: dict[str, Count]
    """By nonterminal. A shared label counts where it first stands."""
    slopes: tuple[str, ...]
    """The free slopes of tails, which the total leaves out."""

    @property
    def total(self) -> Count:
        counts = [*self.tables.values(), *self.transitions.values()]
        return Count(sum(x.probabilistic for x in counts), sum(x.weights for x in counts))


def free_parameters(grammar: Grammar, like: Parameters | None = None) -> Census:
    """Tied entries count once; fixed and frozen ones, and lengths that no rule reads, not at all.

    `like` says which sparse entries are listed; by default, those that the architecture lists.
    """
    weights = group_weights(grammar, zero_parameters(grammar) if like is None else like)
    transitions = {rule.transition for rule in grammar.alternatives()}
    read = _lengths_read(grammar)
    tables, slopes = {}, []
    for name, entries in entries_of(grammar).items():
        free = np.isnan(entries.fixed) & ~np.isnan(weights[name]) & (not entries.frozen)
        if entries.table is None:
            slopes += [name] * int(free[0])
        elif name not in transitions:
            used = np.zeros_like(free)
            used[entries.group[read[name][entries.live] if name in read else ...]] = True
            free &= used
            count = int(free.sum())
            tables[name] = Count(max(count - _distributions(entries, free), 0), count)
    return Census(tables, _transitions(grammar), tuple(slopes))


def _distributions(entries: Entries, free: Mask) -> int:
    """How many sums are set to 1. Contexts whose entries are all tied share theirs."""
    if not isinstance(entries.table, Table):
        return 1
    if entries.sparse:
        return 0  # The default takes whatever the listed entries leave.
    contexts = math.prod(entries.shape[entries.table.emitted :])
    rows = np.full(math.prod(entries.shape), -1)
    rows[entries.live] = np.where(free[entries.group], entries.group, -1)
    rows = np.sort(rows.reshape(-1, contexts).T, axis=1)
    return len({row.tobytes() for row in rows[rows[:, -1] >= 0]})


def _transitions(grammar: Grammar) -> dict[str, Count]:
    """Nonterminals that share labels may repeat a sum, so the sums are counted by their rank."""
    counts = {}
    seen: set[str] = set()
    rows: list[list[str]] = []
    rank = 0
    for head, rules in grammar.rules.items():
        names = [rule.transition for rule in rules if rule.transition is not None]
        if not names:
            continue
        new = len(set(names) - seen)
        seen.update(names)
        sums = 1
        rows.append(names)
        if not new:
            columns = sorted(set().union(*rows))
            matrix = [[row.count(name) for name in columns] for row in rows]
            sums = int(np.linalg.matrix_rank(np.array(matrix))) - rank
        rank += sums
        counts[head] = Count(new - sums, new)
    return counts


def _lengths_read(grammar: Grammar) -> dict[str, Mask]:
    """For each length table, by flat index, the entries that some derivation can read."""
    read = {
        name: np.zeros(math.prod(length_shape(table)), dtype=bool)
        for name, table in grammar.lengths.items()
    }

    def mark(name: str, flat: Indices) -> None:
        read[name][np.minimum(flat, len(read[name]) - 1)] = True  # A tail reads the last entry.

    sizes = yield_sizes(grammar)
    for rule in grammar.alternatives():
        bounds = dict(sizes) | {
            item.name: (item.least, item.most) for item in walk(rule.items) if isinstance(item, Run)
        }
        for factor in rule.factors:
            if isinstance(factor, LengthFactor):
                mark(factor.table, _reached(grammar, rule, factor, bounds))

    summands = summands_of(grammar)
    # A table comes after those that it reads, so its own marks are complete when it is reached.
    for name in (*grammar.tables, *reversed(list(grammar.lengths))):
        for term in summands.get(name, ()):
            if term.table in read:
                wanted = term.inside
                if name in read:
                    wanted = wanted & read[name].reshape(length_shape(grammar.lengths[name]))
                mark(term.table, np.broadcast_to(term.indices, wanted.shape)[wanted])

    for name, table in grammar.lengths.items():
        if table.cumulative:
            marks = np.flip(read[name].reshape(length_shape(table)))
            for axis in range(marks.ndim):
                np.logical_or.accumulate(marks, axis, out=marks)
    return read


def _reached(
    grammar: Grammar,
    rule: Alternative,
    factor: LengthFactor,
    bounds: dict[str, tuple[int, int | None]],
) -> Indices:
    table = grammar.lengths[factor.table]
    shape = length_shape(table)
    expressions = (*factor.indices, factor.guard, rule.condition)
    # No length needs to outgrow the table by more than the numbers that the rule mentions.
    reach = max(shape) + sum(abs(number) for x in expressions for number in _numbers(x))
    ranges = {}
    for name in sorted(frozenset().union(*map(measured, expressions))):
        least, most = bounds[name]
        ranges[name] = range(least, min(least + reach, least + reach if most is None else most) + 1)
    if math.prod(map(len, ranges.values())) > _MOST_POINTS:
        return np.arange(math.prod(shape))
    lengths = dict(zip(ranges, np.ix_(*ranges.values()), strict=True))
    *indices, guard, condition = np.broadcast_arrays(
        *(evaluate_all(x, lengths) for x in expressions)
    )
    places = np.stack(indices, axis=-1)[(guard != 0) & (condition != 0)]
    inside = (places >= 0) & ((places < shape) | (table.tail is not None))
    return np.asarray(places[inside.all(axis=1)] @ strides(shape))


def _numbers(expression: Expression) -> Iterator[int]:
    if isinstance(expression, int):
        yield expression
    for operand in getattr(expression, "operands", ()):
        yield from _numbers(operand)
