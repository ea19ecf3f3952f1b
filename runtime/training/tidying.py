"""As much of a reference structure as a grammar can derive.

Nothing here knows what a grammar forbids. The parser names a loop that fails, and that loop is
shortened or opened until the whole structure parses.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.engine.engine import Codes, Engine, NoStructureError
from rnagc.runtime.engine.evidence import Evidence, SparsePairs
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.entries import PAIRS
from rnagc.runtime.sequence import UNKNOWN
from rnagc.runtime.structure import Partners, StructureError, nested, partners
from rnagc.runtime.training.data import Entry
from rnagc.runtime.training.workers import Workers

DROPPED = {
    "pseudoknot_pairs": "pairs in pseudoknots",
    "noncanonical_pairs": "non-canonical pairs",
    "underivable_pairs": "pairs that the grammar cannot derive, as around too small a hairpin",
    "long_loops": "lengths of loops that are too long",
    "records": "records that have no structure in the grammar",
}
"""The keys of the report, and what each counts."""

_CANONICAL = np.zeros((UNKNOWN + 1, UNKNOWN + 1), np.bool_)
_CANONICAL[PAIRS[:, 0], PAIRS[:, 1]] = True
_PAIR_BONUS = 1000.0
"""Enough that the structure with the most pairs is the best, whatever the model says."""


class Cut(NamedTuple):
    """Residues taken from the middle of an unpaired run, whose loop was too long."""

    loop: int
    """Tells the loops of one structure apart."""
    position: int
    """The run's middle residue, in the shortened sequence."""
    kept: int
    residues: Codes


class Reference(NamedTuple):
    """A sequence with a structure that the grammar derives."""

    codes: Codes
    partners: Partners
    weight: float = 1.0
    cuts: tuple[Cut, ...] = ()

    def without(self, gone: NDArray[np.intp]) -> Reference:
        """The same, less some unpaired residues."""
        keep = np.ones(len(self.codes), np.bool_)
        keep[gone] = False
        place, mates = keep.cumsum(dtype=np.int32) - 1, self.partners[keep]
        cuts = tuple(cut._replace(position=int(place[cut.position])) for cut in self.cuts)
        return Reference(self.codes[keep], np.where(mates < 0, -1, place[mates]), self.weight, cuts)

    def pairs(self, value: float) -> SparsePairs:
        left = np.flatnonzero(self.partners > np.arange(len(self.partners))).astype(np.int32)
        return SparsePairs(left, self.partners[left], np.full(len(left), value))


def tidy(
    model: Model, entries: Sequence[Entry], workers: Workers, structures: bool = True
) -> tuple[list[Reference], Counter[str]]:
    """The references, and how much was dropped. Without `structures`, they have no pairs."""

    def work(chunk: Sequence[Entry]) -> tuple[list[Reference], Counter[str]]:
        references = []
        dropped: Counter[str] = Counter()
        for entry in chunk:
            lost: Counter[str] = Counter()
            try:
                references.append((_derivable if structures else _foldable)(model, entry, lost))
                dropped += lost
            except NoStructureError:
                dropped["records"] += 1
            except StructureError as error:
                raise entry.record.error(error) from None
        return references, dropped

    parts = list(workers.map(work, entries, model))
    return [x for part, _ in parts for x in part], sum((x for _, x in parts), Counter[str]())


def _foldable(model: Model, entry: Entry, _: Counter[str]) -> Reference:
    reference = Reference(entry.codes, np.full(len(entry.codes), -1, np.int32), entry.weight)
    if _culprit(model.engine, reference) is not None:
        model.engine.log_partition(entry.codes)
    return reference


def _derivable(model: Model, entry: Entry, dropped: Counter[str]) -> Reference:
    engine, text, codes = model.engine, entry.record.structure or "", entry.codes
    mates = nested(text)
    if text.strip(".()"):
        dropped["pseudoknot_pairs"] += _pair_count(partners(text)) - _pair_count(mates)
    if model.grammar.pairs == "canonical":
        odd = (mates >= 0) & ~_CANONICAL[codes, codes[mates]]
        dropped["noncanonical_pairs"] += int(odd.sum()) // 2
        mates[odd] = -1
    reference = Reference(codes, mates, entry.weight)
    while (loop := _culprit(engine, reference)) is not None:
        runs = _runs(reference.partners, loop)
        if shorter := _shortened(engine, reference, loop, runs):
            reference = shorter
            dropped["long_loops"] += 1
        elif len(runs) == 1 and loop >= 0:
            reference.partners[[loop, reference.partners[loop]]] = -1
            dropped["underivable_pairs"] += 1
        else:
            evidence = Evidence(pairs=reference.pairs(_PAIR_BONUS), listed_pairs_only=True)
            most = partners(engine.best(reference.codes, evidence)[0][0])
            dropped["underivable_pairs"] += _pair_count(reference.partners) - _pair_count(most)
            return reference._replace(partners=most)
    return reference


def _pair_count(mates: Partners) -> int:
    return int(np.count_nonzero(mates >= 0)) // 2


def _culprit(engine: Engine, reference: Reference) -> int | None:
    """Where a loop that fails opens: -1 for the exterior loop, and None if all derive."""
    try:
        engine.parse(reference.codes, reference.partners)
    except NoStructureError as error:
        return -1 if error.culprit is None else error.culprit
    return None


def _runs(mates: Partners, loop: int) -> list[range]:
    """The unpaired runs of a loop, empty ones too."""
    end = len(mates) if loop < 0 else int(mates[loop])
    inside = np.arange(loop + 1, end)
    reach = np.maximum.accumulate(np.r_[loop, mates[inside]])[:-1]
    branches = inside[(mates[inside] > inside) & (reach < inside)]
    edges = [loop, *np.c_[branches, mates[branches]].ravel().tolist(), end]
    return [range(left + 1, right) for left, right in list(pairwise(edges))[::2]]


def _shortened(
    engine: Engine, reference: Reference, loop: int, runs: Sequence[range]
) -> Reference | None:
    """The reference with the loop's runs capped at the greatest length at which it derives."""

    def capped(most: int) -> Reference | None:
        middles = [run[(most + 1) // 2 :][: len(run) - most] for run in runs if len(run) > most]
        cuts = tuple(
            Cut(len(reference.cuts), gone.start - 1, most, reference.codes[gone.start : gone.stop])
            for gone in middles
        )
        shorter = reference._replace(cuts=reference.cuts + cuts).without(np.concatenate(middles))
        return None if _culprit(engine, shorter) == loop else shorter

    high = max(map(len, runs))
    low, found = high, None
    while found is None:
        high, low = low, 2 * low // 3
        if not low:
            return None
        found = capped(low)
    while high - low > 1:
        middle = (low + high) // 2
        if longer := capped(middle):
            low, found = middle, longer
        else:
            high = middle
    return found
