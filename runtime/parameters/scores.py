"""From parameters to the dense tables that a kernel reads, and from a kernel's counts back.

Each step of the expansion leaves its transpose on a tape, so the gradient retraces exactly the
steps that were taken.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from rnagc.dsl.grammar import Grammar, LengthTable, Table
from rnagc.runtime.parameters.definitions import (
    Summand,
    log_sum,
    outcomes,
    score_shape,
    summands_of,
)
from rnagc.runtime.parameters.entries import TAIL, Floats, entries_of, totals
from rnagc.runtime.parameters.unknown import dense_indices, fill, score_index
from rnagc.runtime.parameters.values import Normaliser, Parameters, group_weights

_Backward = Callable[[Floats], None]


class Scores(NamedTuple):
    """Log weights with every tie applied. None is NaN or +inf."""

    tables: Mapping[str, Floats]
    """Each axis is ACGUN, or ACGUN$ for a slot that can hold the sequence's end."""
    lengths: Mapping[str, Floats]
    """Each axis runs from 0 to the greatest length of its range. `length` adds the tail."""
    slopes: Mapping[str, float]
    declared: Mapping[str, LengthTable]
    quantum: float | None
    normaliser: Normaliser

    def slope(self, name: str) -> float:
        """The slope of a length table's tail: 0 if it is flat, -inf if there is none."""
        return self.slopes.get(name, 0.0 if self.declared[name].tail else -math.inf)

    def length(self, name: str, size: int = 0) -> Floats:
        """The scores of the lengths below `size`; for a table of two axes, the whole table."""
        table = self.lengths[name]
        if table.ndim > 1:
            return table
        if size <= len(table):
            return table[:size].copy()
        slope = self.slope(name)
        if slope == -math.inf:
            return np.concatenate([table, np.full(size - len(table), slope)])
        rise = slope * tail_distances(self.declared[name], size)
        if self.quantum is not None:
            rise = np.trunc(np.round(rise / self.quantum, 9)) * self.quantum
        return np.concatenate([table, table[-1] + rise])


class Counts(NamedTuple):
    """How often each entry of `Scores` is used. Names may be absent.

    The counts of one length axis may have any size; those past the range count towards the tail.
    `slopes` holds only the steps along a tail that `lengths` does not.
    """

    tables: dict[str, Floats]
    lengths: dict[str, Floats]
    slopes: dict[str, float]

    def __add__(self, other: Counts) -> Counts:  # type: ignore[override]
        slopes = {name: self.slopes.get(name, 0.0) + x for name, x in other.slopes.items()}
        return Counts(
            _added(self.tables, other.tables),
            _added(self.lengths, other.lengths),
            self.slopes | slopes,
        )

    def __sub__(self, other: Counts) -> Counts:
        return self + other.scaled(-1.0)

    def scaled(self, factor: float) -> Counts:
        return Counts(
            {name: np.asarray(factor * counts) for name, counts in self.tables.items()},
            {name: factor * counts for name, counts in self.lengths.items()},
            {name: factor * count for name, count in self.slopes.items()},
        )


def _added(left: Mapping[str, Floats], right: Mapping[str, Floats]) -> dict[str, Floats]:
    total = {**left, **right}
    for name in left.keys() & right.keys():
        small, large = sorted((left[name], right[name]), key=np.size)
        total[name] = np.array(large, dtype=np.float64, order="C")
        total[name].reshape(-1)[: np.size(small)] += np.ravel(small)
    return total


def tail_distances(table: LengthTable, size: int) -> Floats:
    """What multiplies the slope, for each length that is past the range and below `size`."""
    last = table.ranges[0][1]
    lengths = np.arange(last + 1, size, dtype=np.float64)
    return np.log(lengths / max(last, 1)) if table.tail == "log" else lengths - last


def expand(grammar: Grammar, parameters: Parameters) -> Scores:
    return Expansion(grammar, parameters).scores


class Expansion:
    """The `scores` of some parameters, with the means to take counts back to those parameters."""

    def __init__(self, grammar: Grammar, parameters: Parameters) -> None:
        self._grammar = grammar
        self._unknown = parameters.unknown
        self._unknown_entries = parameters.unknown_entries or {}
        self._entries = entries_of(grammar)
        self._weights = group_weights(grammar, parameters)
        self._tables: dict[str, Floats] = {}
        self._lengths: dict[str, Floats] = {}
        self._tape: list[tuple[str, _Backward]] = []
        self._pending: dict[str, Floats] = {}
        self._gradient: dict[str, Floats] = {}
        slopes = {
            name: float(self._weights[name + TAIL][0])
            for name in grammar.lengths
            if name + TAIL in self._weights
        }
        normaliser = parameters.normaliser or Normaliser()
        self.scores = Scores(
            self._tables, self._lengths, slopes, grammar.lengths, parameters.quantum, normaliser
        )
        for name in (*grammar.tables, *grammar.lengths):
            self._build(name)

    def transpose(self, counts: Counts) -> dict[str, Floats]:
        """The gradient of sum(counts * scores) by each group of tied entries, fixed ones too.

        Forbidden entries add nothing, and the truncation of a tail is ignored.
        """
        self._pending = {}
        self._gradient = {name: np.zeros(len(x)) for name, x in self._weights.items()}
        for name, table in (counts.tables | counts.lengths).items():
            self._send(name, np.asarray(table, dtype=np.float64))
        for name, count in counts.slopes.items():
            if name in self.scores.slopes:
                self._gradient[name + TAIL] += count
        for name, backward in reversed(self._tape):
            if name in self._pending:
                scores = self._tables[name] if name in self._tables else self._lengths[name]
                pending = self._pending.pop(name)
                backward(np.where(scores > -np.inf, pending, 0.0) if _bars(scores) else pending)
        return self._gradient

    def _send(self, name: str, counts: Floats) -> None:
        """Add to the counts of a table that has yet to pass them on."""
        if name in self._lengths and counts.ndim == 1:
            table, size = self._grammar.lengths[name], len(self._lengths[name])
            beyond = counts[size:]
            distances = tail_distances(table, len(counts))
            counts = np.concatenate([counts[:size], np.zeros(max(size - len(counts), 0))])
            if self._lengths[name][-1] + self.scores.slope(name) > -np.inf:
                counts[-1] += beyond.sum()
                if name in self.scores.slopes:
                    self._gradient[name + TAIL] += beyond @ distances
        self._pending[name] = self._pending[name] + counts if name in self._pending else counts

    def _build(self, name: str) -> None:
        if name in self._tables or name in self._lengths:
            return
        if name in self._grammar.tables:
            self._tables[name], backward = self._residues(self._grammar.tables[name])
        else:
            self._lengths[name], backward = self._length(self._grammar.lengths[name])
        self._tape.append((name, backward))

    def _residues(self, table: Table) -> tuple[Floats, _Backward]:
        name = table.name
        if name not in self._entries:
            return self._defined(table)
        entries = self._entries[name]
        live = self._weights[name][entries.group]
        if not table.sparse:
            scores, transpose = fill(entries, live, self._unknown)
            for label, weight in self._unknown_entries.get(name, {}).items():
                scores[score_index(label)] = weight
            return scores, lambda counts: self._gradient.update({name: transpose(counts)})

        scores, to_default = self._defined(table)
        listed = np.flatnonzero(~np.isnan(live))
        places = dense_indices(entries, entries.live[listed])
        scores.put(places, live[listed])

        def backward(counts: Floats) -> None:
            own = np.take(counts, places)
            self._gradient[name] = totals(entries.group[listed], own, len(entries.first))
            others = np.array(counts)
            others.put(places, 0.0)
            to_default(others)

        return scores, backward

    def _length(self, table: LengthTable) -> tuple[Floats, _Backward]:
        inside = tuple(slice(least, None) for least, _ in table.ranges)
        entries = self._entries.get(table.name)
        if entries is None:
            steps, to_definition = self._defined(table)
        else:
            steps = entries.spread(self._weights[table.name])
        summed = range(steps.ndim) if table.cumulative else ()
        scores = np.full(steps.shape, -np.inf)
        scores[inside] = steps[inside]
        for axis in summed:
            scores[inside] = scores[inside].cumsum(axis)

        def backward(counts: Floats) -> None:
            if summed:
                counts = counts.copy()
            for axis in summed:
                counts[inside] = np.flip(np.flip(counts[inside], axis).cumsum(axis), axis)
            if entries is None:
                to_definition(counts)
            else:
                live = np.take(counts, entries.live)
                self._gradient[table.name] = totals(entries.group, live, len(entries.first))

        return scores, backward

    def _defined(self, table: Table | LengthTable) -> tuple[Floats, _Backward]:
        """The table that a definition gives, as a new array; zeros if there is no definition."""
        terms = [self._read(term) for term in summands_of(self._grammar).get(table.name, ())]
        # Small terms first, so that the full shape is written as seldom as possible.
        scores = np.asarray(sum(sorted((values for values, _ in terms), key=np.size), 0.0))
        if scores.shape != score_shape(table):
            scores = np.broadcast_to(scores, score_shape(table)).copy()

        def to_terms(counts: Floats) -> None:
            for values, backward in terms:
                backward(_summed_to(counts, np.shape(values)))

        if not (isinstance(table, Table) and table.definition and table.definition.bayes):
            return scores, to_terms
        emitted = tuple(range(table.emitted))
        total, to_outcomes = log_sum(scores, outcomes(self._grammar, table, emitted), emitted)
        scores -= np.where(total > -np.inf, total, np.inf)
        return scores, lambda x: to_terms(x - to_outcomes(_summed_to(x, total.shape)))

    def _read(self, term: Summand) -> tuple[Floats, _Backward]:
        name = term.table
        self._build(name)
        source = (
            self._tables[name] if name in self._tables else self.scores.length(name, term.shape[0])
        )
        if term.summed:
            mask = outcomes(self._grammar, self._grammar.tables[name], term.summed)
            source, to_outcomes = log_sum(source, mask, term.summed)
        values = np.take(source, term.indices)
        # What is forbidden stays so, whatever the sign of its coefficient.
        allowed = term.inside & (values > -np.inf)
        values = np.where(allowed, term.coefficient * np.where(allowed, values, 0.0), -np.inf)

        def backward(counts: Floats) -> None:
            amounts = np.asarray(term.coefficient * counts * allowed)
            counts = totals(term.indices, amounts, math.prod(term.shape)).reshape(term.shape)
            self._send(name, to_outcomes(counts) if term.summed else counts)

        return values, backward


def _bars(scores: Floats) -> bool:
    """Whether any entry is forbidden."""
    return bool(scores.min() == -np.inf)


def _summed_to(counts: Floats, shape: tuple[int, ...]) -> Floats:
    """The transpose of broadcasting from `shape`."""
    # One axis at a time, outermost first, is many times faster than summing them at once.
    for axis, size in enumerate(shape):
        if size == 1:
            counts = counts.sum(axis, keepdims=True)
    return counts
