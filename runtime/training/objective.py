"""The discriminative loss of some references, and its gradient."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from rnagc.runtime.engine.engine import Engine, Example
from rnagc.runtime.engine.evidence import NO_EVIDENCE, Evidence, Floats
from rnagc.runtime.engine.packing import Tally
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.entries import TAIL
from rnagc.runtime.parameters.labels import unknown_name
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.scores import Expansion
from rnagc.runtime.structure import partners
from rnagc.runtime.training.settings import Settings
from rnagc.runtime.training.tidying import Reference
from rnagc.runtime.training.workers import Workers, summed


class Objective:
    """A function of the trainable log weights, taken as a vector.

    A reference's loss is log sum(exp(score + cost)) over all structures, or the maximum for the
    hinge, less its own score. With no margin, that is -log P(structure | sequence).
    With doubt, its own score gives way to the same sum or maximum of score - cost.
    """

    def __init__(self, start: Model, settings: Settings, workers: Workers) -> None:
        self._model, self._settings, self._workers = start, settings, workers
        self.layout = Layout(start.grammar, start.parameters, settings.frozen)
        self._all = self.layout.to_vector(start.parameters)
        self._free = np.flatnonzero(self.layout.trainable)
        self.start = self._all[self._free]
        self.centre = self.start if settings.prior == "start" else np.zeros_like(self.start)
        self.precision = self._precisions(settings.l2)[self._free]

    def model(self, vector: Floats) -> Model:
        full = self._all.copy()
        full[self._free] = vector
        parameters = self.layout.from_vector(full)._replace(scheme="weights")
        return self._model.replace(parameters=parameters)

    def penalty(self, vector: Floats) -> tuple[float, Floats]:
        pull = self.precision * (vector - self.centre)
        return float((pull * (vector - self.centre)).sum()) / 2, pull

    def loss(self, vector: Floats, references: Sequence[Reference]) -> tuple[float, Floats]:
        """The weighted sum of the references' losses, without the penalty."""
        model, expansion = self._expanded(vector)
        longest, settings = max(len(x.codes) for x in references), self._settings

        def work(chunk: Sequence[Reference]) -> tuple[float, Tally]:
            return _loss(model.engine, chunk, longest, settings)

        loss, tally = summed(self._workers.map(work, references, model))
        return loss, self.layout.gradient(expansion, model.engine.counts(tally))[self._free]

    def usage(self, references: Sequence[Reference]) -> Floats:
        """How much the references use each weight."""
        model, expansion = self._expanded(self.start)
        tally = model.engine.new_tally(max(len(x.codes) for x in references))
        for reference in references:
            model.engine.parse(*reference[:2], tally=tally, weight=reference.weight)
        return abs(self.layout.gradient(expansion, model.engine.counts(tally))[self._free])

    def _expanded(self, vector: Floats) -> tuple[Model, Expansion]:
        model = self.model(vector)
        expansion = Expansion(model.grammar, model.parameters)
        # The model would otherwise expand its parameters a second time.
        vars(model)["engine"] = Engine(self._model.engine.kernels, expansion.scores)
        return model, expansion

    def _precisions(self, l2: float | Mapping[str, float]) -> Floats:
        by_table = dict(l2) if isinstance(l2, Mapping) else {"*": l2}
        precision = np.full(self.layout.size, float(by_table.pop("*", Settings().l2)))  # type: ignore[arg-type]
        for name, value in sorted(by_table.items()):
            parts = [self.layout.slices[x] for x in (name, name + TAIL) if x in self.layout.slices]
            if not parts:
                raise unknown_name("table with values", name, self.layout.slices)
            for part in parts:
                precision[part] = value
        return precision


def _loss(
    engine: Engine, references: Sequence[Reference], longest: int, settings: Settings
) -> tuple[float, Tally]:
    margin, miss, doubt = settings.margin, settings.miss or 0.0, settings.doubt
    examples = [Example(x.codes, _costs(x, margin, miss), x.weight) for x in references]
    if doubt is not None:
        extra = settings.extra or 0.0
        examples += [Example(x.codes, _costs(x, -extra, -doubt), -x.weight) for x in references]
    if settings.loss == "hinge":
        totals, tally = np.zeros(len(examples)), engine.new_tally(longest)
        for k, (codes, costs, weight) in enumerate(examples):
            [structure], [totals[k]] = engine.best(codes, costs)
            engine.parse(codes, partners(structure), tally=tally, weight=weight)
    else:
        totals, tally = engine.expect(examples, longest)
    loss = sum(x.weight * total for x, total in zip(examples, totals, strict=True))
    for x in references:
        loss += x.weight * (miss + (doubt or 0.0)) * np.count_nonzero(x.partners >= 0) / 2
        if doubt is None:
            loss -= x.weight * engine.parse(x.codes, x.partners, tally=tally, weight=-x.weight)
    return float(loss), tally


def _costs(reference: Reference, added: float, lacking: float) -> Evidence:
    """A score for each pair that a structure adds or lacks, less that of lacking them all."""
    if not (added or lacking):
        return NO_EVIDENCE
    opening = np.full(len(reference.codes), float(added))
    return Evidence(opening=opening, pairs=reference.pairs(-added - lacking))
