"""Where a kernel expects each weight: all that the runtime knows of the generated code."""

from __future__ import annotations

from math import prod
from typing import NamedTuple


class Summand(NamedTuple):
    """A residue table, with the axis of the site that each of its slots reads."""

    table: str
    axes: tuple[int, ...]


class LengthEntry(NamedTuple):
    """One entry of a length table, or with `lengths` None the slope of its tail."""

    table: str
    lengths: tuple[int, ...] | None


class Site(NamedTuple):
    """The factors of one term added up into one dense table, so that a cell needs one look-up."""

    shape: tuple[int, ...]
    """An axis per residue, side by side: ACGUN, or ACGUN$ where the sequence can end."""
    summands: tuple[Summand, ...]
    constants: tuple[LengthEntry, ...]
    sides: tuple[tuple[int, ...], ...]
    """Residues that move together, as offsets from the leftmost of them."""
    pairs: tuple[tuple[int, int], ...]
    """Axes that hold the two halves of a pair in every structure that reads the site."""

    @property
    def places(self) -> list[tuple[int, int]]:
        """The side and offset of each axis."""
        return [(side, at) for side, offsets in enumerate(self.sides) for at in offsets]

    @property
    def size(self) -> int:
        return prod(self.shape)


class Layout(NamedTuple):
    sites: tuple[Site, ...]
    """The `weights` of a job are these tables, end to end."""
    grids: tuple[tuple[str, tuple[int, ...]], ...]
    """The `length_weights` of a job begin with these tables of two lengths, with their shapes."""
    lines: tuple[str, ...]
    """They go on with these tables of one length, each `length_capacity` entries long."""
    index_bound: tuple[int, int]
    """(a, b) such that no index into a line exceeds a * n + b for a sequence of n residues."""
    time_power: int
    memory_power: int
    """The powers of n with which time and memory grow."""
