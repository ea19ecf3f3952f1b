"""Score tables to the flat arrays of a kernel's layout, and the transpose for counts."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from rnagc.codegen.layout import Layout, Site, Summand
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.parameters.scores import Counts, Scores


class Tally(NamedTuple):
    """Counts as a kernel adds them up, for sequences that fit `capacity`."""

    weights: Floats
    lengths: Floats
    capacity: int


def length_capacity(layout: Layout, length: int) -> int:
    """Entries per length table; a power of two, so that sequences share the tables."""
    slope, constant = layout.index_bound
    return max(256, 1 << (slope * length + constant).bit_length())


def pack_sites(layout: Layout, scores: Scores) -> Floats:
    flat = np.zeros(sum(site.size for site in layout.sites))
    for site, table in _site_views(layout, flat):
        constant = sum(
            scores.slope(name) if lengths is None else _entry(scores, name, lengths)
            for name, lengths in site.constants
        )
        # Small tables are added up first, so that a large site is passed over once or twice.
        parts = (_aligned(scores.tables[s.table], s, site) for s in site.summands)
        *small, largest = sorted([np.asarray(constant, np.float64), *parts], key=np.size)
        np.add(sum(small), largest, out=table)
    return flat


def pack_lengths(layout: Layout, scores: Scores, capacity: int) -> Floats:
    names = [*(name for name, _ in layout.grids), *layout.lines]
    return np.concatenate([np.zeros(0), *(scores.length(name, capacity).ravel() for name in names)])


def new_tally(layout: Layout, longest: int) -> Tally:
    capacity = length_capacity(layout, longest)
    lengths = sum(prod(shape) for _, shape in layout.grids) + capacity * len(layout.lines)
    return Tally(np.zeros(sum(site.size for site in layout.sites)), np.zeros(lengths), capacity)


def unpack_counts(layout: Layout, scores: Scores, tally: Tally) -> Counts:
    tables: dict[str, Floats] = {}
    lengths: dict[str, Floats] = {}
    slopes: dict[str, float] = {}
    start = 0
    for name, shape in (*layout.grids, *((name, (tally.capacity,)) for name in layout.lines)):
        lengths[name] = tally.lengths[start : start + prod(shape)].reshape(shape).copy()
        start += prod(shape)
    for site, counts in _site_views(layout, tally.weights):
        used = np.flatnonzero(counts)  # few of a large site's entries are
        times = counts.ravel()[used]
        residues = np.unravel_index(used, site.shape) if site.shape else ()
        for name, axes in site.summands:
            table = tables.setdefault(name, np.zeros(scores.tables[name].shape))
            if axes:
                np.add.at(table, tuple(residues[axis] for axis in axes), times)
            else:
                table += times.sum()
        for name, entry in site.constants:
            if entry is None:
                slopes[name] = slopes.get(name, 0.0) + float(times.sum())
            elif len(times):
                size = max(tally.capacity, entry[0] + 1)
                grown = np.zeros(scores.length(name, size).shape)
                known = lengths.get(name, grown)
                grown = known if len(known) >= len(grown) else np.r_[known, grown[len(known) :]]
                grown[entry] += times.sum()
                lengths[name] = grown
    return Counts(tables, lengths, slopes)


def _site_views(layout: Layout, flat: Floats) -> Iterator[tuple[Site, Floats]]:
    start = 0
    for site in layout.sites:
        yield site, flat[start : start + site.size].reshape(site.shape)
        start += site.size


def _aligned(table: Floats, summand: Summand, site: Site) -> Floats:
    """The table with its axes where the site has them. Two slots can read the same residue."""
    if not summand.axes:
        return table
    cropped = table[tuple(slice(site.shape[axis]) for axis in summand.axes)]
    letters = "".join(chr(ord("a") + axis) for axis in summand.axes)
    view: Floats = np.einsum(f"{letters}->{''.join(sorted(set(letters)))}", cropped)
    return view.reshape([n if axis in summand.axes else 1 for axis, n in enumerate(site.shape)])


def _entry(scores: Scores, name: str, lengths: tuple[int, ...]) -> float:
    table = scores.length(name, max(0, lengths[0]) + 1)
    inside = all(0 <= length < size for length, size in zip(lengths, table.shape, strict=True))
    return float(table[lengths]) if inside else -np.inf
