"""Substitution rates, pair substitution scores and rule probabilities from curated alignments."""

from __future__ import annotations

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime.consensus.columns import Columns, as_alignment, fault
from rnagc.runtime.consensus.covariation import CANONICAL
from rnagc.runtime.consensus.evaluation import Alignments, alignments_of
from rnagc.runtime.consensus.substitution import Process, Values
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.sequence import UNKNOWN
from rnagc.runtime.structure import nested, partners

_CLOSE = 0.15
"""Rows that differ at no more of their sites have seen few substitutions on top of another."""
_MOST_ROWS = 200
_PSEUDOCOUNT = 0.001


def train_consensus(data: Alignments) -> Values:
    """Count as Knudsen and Hein (1999) do. Each alignment needs a consensus structure."""
    # By states: those in any two rows, those in two close rows, and the sites' evolutionary time.
    together = {size: np.full((size, size), _PSEUDOCOUNT) for size in (4, 16)}
    changes = {size: np.full((size, size), _PSEUDOCOUNT) for size in (4, 16)}
    times = {4: 0.0, 16: 0.0}
    unpaired = pairs = helices = count = 0
    for alignment in map(as_alignment, alignments_of(data)):
        if alignment.structure is None:
            raise fault(alignment, "training needs a consensus structure (#=GC SS_cons)")
        columns = Columns.of(alignment.codes()).thinned(_MOST_ROWS)
        codes = np.full((len(columns.codes), alignment.columns), UNKNOWN, np.uint8)
        codes[:, columns.places] = np.minimum(columns.codes, UNKNOWN)
        known, mates = codes < UNKNOWN, partners(alignment.structure)
        left = np.flatnonzero(mates > np.arange(len(mates)))
        both = known[:, left] & known[:, mates[left]]
        doublets = np.where(both, 4 * codes[:, left] + codes[:, mates[left]], 16).astype(np.uint8)

        compared = _coincidences(codes, 4)
        shared = np.maximum(1, compared.sum((2, 3)))
        distance = 1 - np.trace(compared, axis1=2, axis2=3) / shared
        # Each alignment weighs as one row, however many it has.
        others = (1 - np.eye(len(codes))) / max(1, len(codes) * (len(codes) - 1))
        close = (distance > 0) & (distance <= _CLOSE)
        near = close / np.maximum(1, close.sum(1, keepdims=True)) / len(codes)
        for size, states in ((4, codes[:, mates < 0]), (16, doublets)):
            seen = _coincidences(states, size)
            together[size] += np.tensordot(others, seen)
            changes[size] += np.tensordot(near, seen)
            times[size] += float((near * distance * seen.sum((2, 3))).sum())

        filled, mates = known.mean(0) > 0.5, nested(alignment.structure)
        left = np.flatnonzero((mates > np.arange(len(mates))) & filled & filled[mates])
        place = filled.cumsum()
        stacked = (np.diff(place[left]) == 1) & (np.diff(place[mates[left]]) == -1)
        pairs, helices = pairs + len(left), helices + len(left) - int(stacked.sum())
        unpaired, count = unpaired + int(filled.sum()) - 2 * len(left), count + 1
    if not all(times.values()):
        raise Error(f"training needs paired and unpaired columns in rows {1 - _CLOSE:.0%} alike")

    def by_halves(table: Floats) -> Floats:
        halves: Floats = table.reshape(4, 4, 4, 4).sum((1, 3))
        return 2 * halves

    for tables in (together, changes):  # a pair evolves alike from either side
        tables[16] = (
            tables[16] + tables[16].reshape(4, 4, 4, 4).transpose(1, 0, 3, 2).reshape(16, 16)
        ) / 2
    any_column = _process(
        together[4] + by_halves(together[16]),
        changes[4] + by_halves(changes[16]),
        times[4] + 2 * times[16],
    )
    single, double = (together[size] / together[size].sum() for size in (4, 16))
    canonical = CANONICAL @ (4, 1)
    odds = np.log(double / np.kron(single, single))[np.ix_(canonical, canonical)]
    uses = {
        "S": (max(0, unpaired - helices - count), helices + count),
        "L": (helices, unpaired),
        "F": (pairs - helices, helices),
    }
    rules = {
        f"{head}.{k + 1}": (used + 1) / (sum(both_uses) + 2)
        for head, both_uses in uses.items()
        for k, used in enumerate(both_uses)
    }
    alone, paired = (_process(together[size], changes[size], times[size]) for size in (4, 16))
    return Values(any_column, alone, paired, odds, rules, {"alignments": count})


def _coincidences(states: Codes, size: int) -> Floats:
    """For each two rows and each two states, the sites at which the rows hold them."""
    rows = len(states)
    held = (states[:, None] == np.arange(size)[:, None]).reshape(rows * size, -1).astype(np.float64)
    both: Floats = held @ held.T
    return both.reshape(rows, size, rows, size).transpose(0, 2, 1, 3)


def _process(together: Floats, changes: Floats, time: float) -> Process:
    flux = (changes + changes.T) / (2 * time)
    np.fill_diagonal(flux, 0)
    return Process(together.sum(1) / together.sum(), flux)
