"""Which entries of a table are parameters, and which of them share a value.

The index maps depend on the grammar alone. They are built once, since training reads them on
every step.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, wraps
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.grammar import BASES, CANONICAL_PAIRS, END, Entry, Grammar, LengthTable, Table, Ties

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

LETTERS = BASES + END
TAIL = ".tail"
"""What follows a length table's name in the name of its tail's slope."""
PAIRS: Indices = np.array([[BASES.index(base) for base in pair] for pair in CANONICAL_PAIRS])

T = TypeVar("T")


class Axis(NamedTuple):
    """One slot or length, or the two slots of a canonical pair, which vary together."""

    slots: tuple[int, ...]
    choices: Indices
    """A row for each value that the axis takes, and a column for each slot."""


class Entries(NamedTuple):
    """The entries of one array of `Parameters.values`. Tied entries form a group."""

    name: str
    table: Table | LengthTable | None
    """None for a tail's slope."""
    shape: tuple[int, ...]
    axes: tuple[Axis, ...]
    live: Indices
    """The flat index of each entry that counts, in row-major order of `axes`."""
    group: Indices
    """The group of each live entry."""
    first: Indices
    """The flat index of each group's first entry, which speaks for the group."""
    fixed: Floats
    """Each group's set log weight; NaN for a free one."""
    frozen: bool

    @property
    def sparse(self) -> bool:
        return isinstance(self.table, Table) and self.table.sparse

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(axis.choices) for axis in self.axes)

    def gather(self, values: Floats) -> Floats:
        """The log weight of each group."""
        return np.where(np.isnan(self.fixed), np.take(values, self.first), self.fixed)

    def place(self, live: Floats) -> Floats:
        """An array of the table's shape, from a number for each live entry."""
        values = np.full(self.shape, np.nan if self.sparse else 0.0)
        values.reshape(-1)[self.live] = live
        return values

    def spread(self, groups: Floats) -> Floats:
        """An array of the table's shape, from a number for each group."""
        return self.place(groups[self.group])


class _Identity:
    """A cache key for a grammar, whose mappings cannot be hashed."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar

    def __hash__(self) -> int:
        return id(self.grammar)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.grammar is self.grammar


def per_grammar(build: Callable[[Grammar], T]) -> Callable[[Grammar], T]:
    """Remember what `build` gave for the grammars last used."""

    @lru_cache(maxsize=16)
    def remembered(key: _Identity) -> T:
        return build(key.grammar)

    @wraps(build)
    def cached(grammar: Grammar) -> T:
        return remembered(_Identity(grammar))

    return cached


@per_grammar
def entries_of(grammar: Grammar) -> Mapping[str, Entries]:
    """Every array that the grammar's parameters hold, by name."""
    found = {}
    for name, table in grammar.tables.items():
        if table.definition is None or table.sparse:
            found[name] = table_entries(grammar, table)
    for name, lengths in grammar.lengths.items():
        if lengths.definition is None:
            found[name] = table_entries(grammar, lengths)
        if lengths.tail in ("linear", "log"):
            ties = Ties(frozen=lengths.ties.frozen)
            found[name + TAIL] = _entries(name + TAIL, None, (), (), ties)
    return found


def table_entries(grammar: Grammar, table: Table | LengthTable) -> Entries:
    if isinstance(table, LengthTable):
        shape = length_shape(table)
        axes = [_axis(slot, *bounds) for slot, bounds in enumerate(table.ranges)]
    else:
        shape = tuple(len(BASES) + (slot in table.ends) for slot in range(len(table.slots)))
        axes = [Axis(pair, PAIRS) for pair in canonical_slots(grammar, table)]
        paired = {slot for axis in axes for slot in axis.slots}
        axes += [_axis(slot, 0, size - 1) for slot, size in enumerate(shape) if slot not in paired]
        axes.sort(key=lambda axis: axis.slots)
    return _entries(table.name, table, shape, tuple(axes), table.ties)


def length_shape(table: LengthTable) -> tuple[int, ...]:
    return tuple(greatest + 1 for _, greatest in table.ranges)


def canonical_slots(grammar: Grammar, table: Table) -> list[tuple[int, int]]:
    """Disjoint pairs of slots that hold canonical pairs only."""
    pairs: list[tuple[int, int]] = []
    if grammar.pairs == "canonical":
        for pair in table.paired:
            if not any(set(pair) & set(other) for other in pairs):
                pairs.append((min(pair), max(pair)))
    return pairs


def flat_indices(entries: tuple[Entry, ...], shape: tuple[int, ...]) -> Indices:
    """Where the entries stand in a flattened array; -1 for those outside its shape."""
    rows = np.array(entries, dtype=np.intp).reshape(len(entries), len(shape))
    return np.where((rows < shape).all(axis=1), rows @ strides(shape), -1)


def strides(shape: tuple[int, ...]) -> Indices:
    return np.array([math.prod(shape[slot + 1 :]) for slot in range(len(shape))], dtype=np.intp)


def totals(indices: Indices, amounts: Floats, size: int) -> Floats:
    """The transpose of indexing: the sum of the amounts at each index."""
    return np.bincount(indices.ravel(), amounts.ravel(), size).astype(np.float64, copy=False)


def offsets(axes: tuple[Axis, ...], steps: Indices) -> Indices:
    """The flat index of every combination of the axes' choices, given each slot's stride."""
    flat = np.zeros(1, dtype=np.intp)
    for axis in reversed(axes):
        flat = np.add.outer(axis.choices @ steps[list(axis.slots)], flat).ravel()
    return flat


def _axis(slot: int, least: int, greatest: int) -> Axis:
    return Axis((slot,), np.arange(least, greatest + 1)[:, None])


def _entries(
    name: str,
    table: Table | LengthTable | None,
    shape: tuple[int, ...],
    axes: tuple[Axis, ...],
    ties: Ties,
) -> Entries:
    live = offsets(axes, strides(shape))
    order = np.arange(len(live))
    if not (ties.symmetries or ties.classes or ties.fixed):
        fixed = np.full(len(live), np.nan)
        return Entries(name, table, shape, axes, live, order, live, fixed, ties.frozen)

    # A symmetry may swap axes of unlike sizes, so orbits are found in a cube that holds both.
    lopsided = any(tuple(shape[slot] for slot in p) != shape for p in ties.symmetries)
    cube = (max(shape),) * len(shape) if lopsided else shape
    orbit = _orbits(cube, ties)
    live_orbit = orbit[offsets(axes, strides(cube))]
    leader = np.full(orbit.size, len(live))
    np.minimum.at(leader, live_orbit, order)
    leads = leader[live_orbit] == order
    group = (np.cumsum(leads) - 1)[leader[live_orbit]]

    set_weight = np.full(orbit.size, np.nan)
    places = flat_indices(tuple(entry for entry, _ in ties.fixed), cube)
    weights = np.array([weight for _, weight in ties.fixed])
    set_weight[orbit[places[places >= 0]]] = weights[places >= 0]
    fixed = set_weight[live_orbit[leads]]
    return Entries(name, table, shape, axes, live, group, live[leads], fixed, ties.frozen)


def _orbits(shape: tuple[int, ...], ties: Ties) -> Indices:
    """For each entry, the least flat index among those that a chain of ties joins it to."""
    classes = [flat_indices(members, shape) for members in ties.classes]
    classes = [members[members >= 0] for members in classes]
    orbit = np.arange(math.prod(shape))
    grid = orbit.reshape(shape)
    while True:
        before = orbit.sum()
        for permutation in ties.symmetries:
            np.minimum(grid, grid.transpose(permutation).copy(), out=grid)
        for members in classes:
            orbit[members] = orbit[members].min(initial=orbit.size)
        if orbit.sum() == before:
            return orbit
