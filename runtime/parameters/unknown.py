"""Entries for N, and for pairs that the grammar does not allow, from those that they stand for."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rnagc.dsl.grammar import BASES, END
from rnagc.runtime.parameters.entries import PAIRS, Entries, Floats, Indices, strides, totals
from rnagc.runtime.parameters.values import Unknown

N = len(BASES)
"""The place of N on an axis of a score table, after ACGU and before the sequence's end."""
SCORE_LETTERS = f"{BASES}N{END}"

Transpose: TypeAlias = Callable[[Floats], Floats]
"""Takes the gradient by a step's result to the gradient by its input."""


def dense_indices(entries: Entries, flat: Indices) -> Indices:
    """Where entries of a table's values stand in its score table."""
    dense = np.zeros_like(flat)
    wide = strides(tuple(size + 1 for size in entries.shape))
    for size, step, wide_step in zip(entries.shape, strides(entries.shape), wide, strict=True):
        letter = flat // step % size
        dense += (letter + (letter >= N)) * wide_step
    return dense


def fill(entries: Entries, live: Floats, policy: Unknown) -> tuple[Floats, Transpose]:
    """A score table from the log weights of a residue table's live entries."""
    known = live.reshape(entries.sizes)
    # Each axis gains one place, for "unknown". All other pairs share that of a canonical pair.
    places = [len(PAIRS) if len(axis.slots) == 2 else N for axis in entries.axes]
    extended, retract = _POLICIES[policy](known, places)

    slots = [slot for axis in entries.axes for slot in axis.slots]
    shape = tuple(entries.shape[slot] + 1 for slot in slots)
    lookups = {}
    for number, axis in enumerate(entries.axes):
        if len(axis.slots) == 2:
            lookup = np.full([entries.shape[slot] + 1 for slot in axis.slots], len(PAIRS))
            lookup[PAIRS[:, 0], PAIRS[:, 1]] = np.arange(len(PAIRS))
            lookups[number] = lookup.ravel()
    dense = extended
    for number in reversed(lookups):
        dense = dense.take(lookups[number], axis=number)
    opened = dense.shape

    def transpose(counts: Floats) -> Floats:
        counts = counts.transpose(slots).reshape(opened)
        for number, lookup in lookups.items():
            merged = np.eye(len(PAIRS) + 1)[lookup].T @ _split(counts, number)
            counts = merged.reshape(*counts.shape[:number], -1, *counts.shape[number + 1 :])
        return totals(entries.group, retract(counts), len(entries.first))

    order = [slots.index(slot) for slot in range(len(slots))]
    return np.asarray(dense.reshape(shape).transpose(order), order="C"), transpose


def score_index(label: str) -> tuple[int, ...]:
    """Where a label of `SCORE_LETTERS` stands in a score table; -1 for any other letter."""
    return tuple(map(SCORE_LETTERS.find, label))


def with_means(known: Floats) -> Floats:
    """An array over ACGU or ACGU$ with N added to each axis, as the policy `mean` would."""
    return _mean(known, [N] * known.ndim)[0]


def _split(array: Floats, axis: int) -> Floats:
    """A view in three dimensions: what comes before the axis, the axis, and what comes after."""
    return array.reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)


def _extend(array: Floats, places: list[int], merge: Callable[..., object] | None) -> list[Floats]:
    """Add each axis's unknown place, last axis first. Gives the array before and after each."""
    stages = [array]
    for axis, place in reversed(list(enumerate(places))):
        old = _split(stages[-1], axis)
        shape = list(stages[-1].shape)
        shape[axis] += 1
        stages.append(np.zeros(shape))
        new = _split(stages[-1], axis)
        new[:, :place] = old[:, :place]
        new[:, place + 1 :] = old[:, place:]
        if merge is not None:
            merge(old[:, :place], axis=1, out=new[:, place])
    return stages


def _retract(counts: Floats, places: list[int], share: Callable[[int], Floats | float]) -> Floats:
    """Remove each axis's unknown place, and give each known entry its share of the counts there."""
    for axis, place in enumerate(places):
        unknown = _split(counts, axis)[:, place : place + 1]
        counts = np.ascontiguousarray(np.delete(counts, place, axis))
        _split(counts, axis)[:, :place] += unknown * share(axis)
    return counts


def _zero(known: Floats, places: list[int]) -> tuple[Floats, Transpose]:
    return _extend(known, places, None)[-1], lambda counts: _retract(counts, places, lambda _: 0.0)


def _mean(known: Floats, places: list[int]) -> tuple[Floats, Transpose]:
    """Forbidden entries are left out, or one of them would forbid every N."""
    allowed = np.asarray(np.isfinite(known))
    if allowed.all():
        means = _extend(known, places, np.mean)[-1]
        return means, lambda counts: _retract(counts, places, lambda axis: 1 / places[axis])
    total = _extend(np.where(allowed, known, 0.0), places, np.sum)[-1]
    number = _extend(allowed.astype(np.float64), places, np.sum)[-1]
    divisor = np.maximum(number, 1.0)

    def transpose(counts: Floats) -> Floats:
        return np.where(allowed, _retract(counts / divisor, places, lambda _: 1.0), 0.0)

    return np.where(number > 0, total / divisor, -np.inf), transpose


def _worst(known: Floats, places: list[int]) -> tuple[Floats, Transpose]:
    stages = _extend(np.where(np.isfinite(known), known, np.inf), places, np.min)

    def share(axis: int) -> Floats:
        """Entries that are equally the worst share alike."""
        candidates = _split(stages[len(places) - 1 - axis], axis)[:, : places[axis]]
        lowest = candidates == candidates.min(axis=1, keepdims=True)
        return np.asarray(lowest / lowest.sum(axis=1, keepdims=True))

    worst = np.where(stages[-1] == np.inf, -np.inf, stages[-1])
    return worst, lambda counts: _retract(counts, places, share)


_POLICIES = {"mean": _mean, "worst": _worst, "zero": _zero}
