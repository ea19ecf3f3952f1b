"""Tables built from other tables: which entries a definition reads, and sums over slots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rnagc.dsl.arithmetic import OPERATORS, Expression, Length
from rnagc.dsl.grammar import BASES, END, Grammar, LengthTable, Reference, Table
from rnagc.runtime.parameters.entries import (
    PAIRS,
    Floats,
    Indices,
    Mask,
    canonical_slots,
    length_shape,
    per_grammar,
    strides,
)
from rnagc.runtime.parameters.unknown import N, Transpose

_ON_ARRAYS: Mapping[str, Callable[..., Any]] = {**OPERATORS, "min": np.minimum, "max": np.maximum}


class Summand(NamedTuple):
    """A reference, resolved to flat indices that broadcast to the shape of the defined table."""

    table: str
    coefficient: float
    summed: tuple[int, ...]
    """The slots of `table` that are summed out before it is indexed."""
    shape: tuple[int, ...]
    """The shape that `indices` assume. On one length axis it reaches the longest length read."""
    indices: Indices
    inside: Mask
    """False where the definition reads a length that `table` cannot hold."""


@per_grammar
def summands_of(grammar: Grammar) -> Mapping[str, tuple[Summand, ...]]:
    tables: list[Table | LengthTable] = [*grammar.tables.values(), *grammar.lengths.values()]
    return {
        table.name: tuple(_summand(grammar, table, term) for term in table.definition.summands)
        for table in tables
        if table.definition is not None
    }


def score_shape(table: Table | LengthTable) -> tuple[int, ...]:
    if isinstance(table, LengthTable):
        return length_shape(table)
    return tuple(N + 1 + (slot in table.ends) for slot in range(len(table.slots)))


def evaluate_all(expression: Expression, lengths: Mapping[str, Indices]) -> Indices:
    """An expression's value at every point of a grid of lengths."""
    if isinstance(expression, int):
        return np.array(expression, dtype=np.intp)
    if isinstance(expression, Length):
        return lengths[expression.name]
    operands = (evaluate_all(operand, lengths) for operand in expression.operands)
    return np.asarray(_ON_ARRAYS[expression.operator](*operands), dtype=np.intp)


def _summand(grammar: Grammar, table: Table | LengthTable, term: Reference) -> Summand:
    names = table.slots if isinstance(table, Table) else table.axes
    grid = dict(zip(names, np.indices(score_shape(table), sparse=True), strict=False))
    summed = tuple(slot for slot, index in enumerate(term.indices) if index == "_")
    inside = np.ones((1,) * len(score_shape(table)), dtype=bool)
    places: list[Indices] = []
    if term.table in grammar.tables:
        shape = score_shape(grammar.tables[term.table])
        shape = tuple(1 if slot in summed else size for slot, size in enumerate(shape))
        for index, size in zip(term.indices, shape, strict=True):
            assert isinstance(index, str)
            place = grid[index] if index in grid else f"{BASES}_{END}".index(index)
            places.append(np.minimum(place, size - 1))
    else:
        places = [evaluate_all(x, grid) for x in term.indices if not isinstance(x, str)]
        shape = length_shape(grammar.lengths[term.table])
        if grammar.lengths[term.table].tail is not None:
            shape = (max(shape[0], int(places[0].max()) + 1),)
        for lengths, size in zip(places, shape, strict=True):
            inside = inside & (lengths >= 0) & (lengths < size)
    indices = np.zeros(inside.shape, dtype=np.intp)
    for along, step in zip(reversed(places), strides(shape)[::-1], strict=True):
        indices = indices + along * step
    return Summand(term.table, term.coefficient, summed, shape, indices * inside, inside)


def outcomes(grammar: Grammar, table: Table, slots: tuple[int, ...]) -> Mask:
    """The entries of a score table that a sum over `slots` takes in."""
    grid = np.indices(score_shape(table), sparse=True)
    mask = np.ones((1,) * len(grid), dtype=bool)
    for slot in slots:
        mask = mask & (grid[slot] < N)
    pairs = np.zeros((N + 2, N + 2), dtype=bool)
    pairs[PAIRS[:, 0], PAIRS[:, 1]] = True
    # Opposite an N every entry is the same stand-in, which counts as a single partner.
    pairs[N:, 0] = pairs[0, N:] = True
    for left, right in canonical_slots(grammar, table):
        if left in slots or right in slots:
            mask = mask & pairs[grid[left], grid[right]]
    return mask


def log_sum(scores: Floats, mask: Mask, axes: tuple[int, ...]) -> tuple[Floats, Transpose]:
    """The log of the weights under `mask`, summed over axes that are kept with a size of 1."""
    masked = np.where(mask, scores, -np.inf)
    peak = masked.max(axis=axes, keepdims=True)
    weights = np.exp(masked - np.where(np.isfinite(peak), peak, 0.0))
    # The peak alone weighs 1, so a smaller total means that every entry is forbidden.
    total = np.maximum(weights.sum(axis=axes, keepdims=True), 1.0)
    return np.asarray(peak + np.log(total)), lambda counts: weights * (counts / total)
