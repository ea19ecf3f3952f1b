"""How often known structures use each rule and table entry."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rnagc.runtime.engine.engine import Engine, NoStructureError
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.engine.packing import Tally
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.scores import Counts
from rnagc.runtime.training.tidying import Cut, Reference
from rnagc.runtime.training.workers import Workers, summed

_PLAIN_RUN = 8
"""In a run of this length, the middle residue is taken to be emitted like any that was cut."""


def count_references(model: Model, references: Sequence[Reference], workers: Workers) -> Counts:
    """A loop that was too long counts for its rule and its residues, but not for its length."""
    longest = max(len(reference.codes) for reference in references)

    def work(chunk: Sequence[Reference]) -> tuple[float, Tally]:
        tally = model.engine.new_tally(longest)
        for reference in chunk:
            _add(model.engine, reference, tally, reference.weight)
            if reference.cuts:
                _undo_cuts(model.engine, reference, tally)
        return 0.0, tally

    return model.engine.counts(summed(workers.map(work, references, model))[1])


def _add(engine: Engine, reference: Reference, tally: Tally, weight: float) -> None:
    engine.parse(reference.codes, reference.partners, tally=tally, weight=weight)


def _undo_cuts(engine: Engine, reference: Reference, tally: Tally) -> None:
    """What a run adds to the counts is found by comparing with a run of one residue less."""
    excess: dict[int, Floats] = {}
    for cut in reference.cuts:
        with suppress(NoStructureError):
            lengths = _length_entries(engine, reference, cut, tally)
            excess[cut.loop] = np.maximum(excess.get(cut.loop, 0.0), lengths)
            if cut.kept >= _PLAIN_RUN:
                _restore_residues(engine, reference, cut, tally)
    for lengths in excess.values():
        tally.lengths[...] -= reference.weight * lengths


def _length_entries(engine: Engine, reference: Reference, cut: Cut, like: Tally) -> Floats:
    scratch = Tally(np.zeros(like.weights.shape), np.zeros(like.lengths.shape), like.capacity)
    _add(engine, reference.without(np.array([cut.position])), scratch, -1.0)
    _add(engine, reference, scratch, 1.0)
    return scratch.lengths


def _restore_residues(engine: Engine, reference: Reference, cut: Cut, tally: Tally) -> None:
    emissions = tally._replace(lengths=np.zeros_like(tally.lengths))
    shorter = reference.without(np.array([cut.position]))
    for letter, times in zip(*np.unique(cut.residues, return_counts=True), strict=True):
        codes = reference.codes.copy()
        codes[cut.position] = letter
        _add(engine, reference._replace(codes=codes), emissions, reference.weight * float(times))
        _add(engine, shorter, emissions, -reference.weight * float(times))
