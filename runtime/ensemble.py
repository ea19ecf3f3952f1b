"""All the structures of one sequence under one model."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime import decoders, impossible
from rnagc.runtime.distribution import Distribution, whole_number
from rnagc.runtime.distribution import Prediction as Prediction
from rnagc.runtime.engine.engine import Example, NoStructureError, Posterior
from rnagc.runtime.engine.evidence import Floats, SparsePairs
from rnagc.runtime.evidence.constraints import Constraint
from rnagc.runtime.evidence.soft import Gradients, values_at
from rnagc.runtime.lazy import lazy_property
from rnagc.runtime.options import Options, gather
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import Partners, dot_bracket, is_nested, partners

if TYPE_CHECKING:
    from rnagc.runtime.model import Model

Result = TypeVar("Result")

MOST_IN_BAND = 100_000
"""A band that holds more structures is refused, unless a count says how many are wanted."""
_NUDGE = 1e-5
"""The step of a central difference. It balances rounding against curvature, at about 1e-9."""


class Ensemble(Distribution):
    """Made by `Model.ensemble`. Each quantity is computed when it is first asked for."""

    def __init__(self, model: Model, sequence: str, options: Options) -> None:
        self.model, self.sequence, self._codes = model, sequence, encode(sequence)
        self.length, self._shipped = len(sequence), model.shipped
        self.decoder, self.gamma = model.decoder, model.gamma
        self._given = gather(options, sequence, self._codes, model.parameters)
        self.evidence = self._given.evidence
        self._engine = model.engine_for(self.evidence)
        self._posterior: Posterior | None = None

    def __repr__(self) -> str:
        return f"<Ensemble of {self.length} nt under {self.model.grammar.name}>"

    def __getstate__(self) -> dict[str, Any]:
        """Results travel to another process, but kernels are loaded there."""
        return vars(self) | {"_engine": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._engine = self.model.engine_for(self.evidence)

    @lazy_property
    def log_partition(self) -> float:
        """The natural log of Z, the summed weight of all structures, in every scheme."""
        if self._posterior:
            return self._posterior.log_partition
        return self._run(self._engine.log_partition)

    @lazy_property
    def pair_probabilities(self) -> Floats:
        """A symmetric n x n matrix, which is read-only."""
        self._posterior = self._run(self._engine.posterior, dense=True)
        assert self._posterior.matrix is not None
        return _frozen(self._posterior.matrix)

    @lazy_property
    def unpaired_probabilities(self) -> Floats:
        if not self._posterior:
            self.pairs()
        assert self._posterior
        return _frozen(np.maximum(0, 1 - self._posterior.paired))

    @lazy_property
    def likely_pairs(self) -> SparsePairs:
        return self._list_pairs(decoders.CUTOFF)

    def pairs(self, cutoff: float = decoders.CUTOFF) -> SparsePairs:
        """The pairs whose probability is above `cutoff`. This needs no n x n matrix."""
        if not 0 <= cutoff <= 1:
            raise Error(f"the cutoff must lie between 0 and 1, not {cutoff}")
        pairs = self.likely_pairs if cutoff >= decoders.CUTOFF else self._list_pairs(cutoff)
        return pairs.select(pairs.values > cutoff)

    def best(self) -> Prediction:
        """The structure of highest weight: the one of minimum free energy, or the most probable."""
        structures, weights = self._run(self._engine.best)
        return Prediction(structures[0], self.model.to_score(float(weights[0])))

    def suboptimal(self, count: int | None = None, band: float | None = None) -> list[Prediction]:
        """The `count` best structures, or all within `band` (in the model's unit) of the best.

        Both may be given. The best comes first, and none comes twice.
        """
        if count is None and band is None:
            raise Error("give a count of structures, a band of scores, or both")
        if band is not None and not band >= 0:
            raise Error(f"the band must be 0 or more, not {band}")
        width = math.inf if band is None else abs(self.model.parameters.to_log_weight(float(band)))
        if count is not None:
            return self._ranked(whole_number("the count", count, 1, self._most_structures), width)
        most = min(MOST_IN_BAND, self._most_structures)
        found = self._ranked(most + 1, width)
        if len(found) > most:
            raise Error(
                f"over {most:,} structures lie within {band:g} of the best: "
                "narrow the band, or give a count too"
            )
        return found

    def score(self, structure: str) -> float:
        """The structure's score, evidence included. An impossible one raises an error."""
        pairs = impossible.nested_partners(structure, self.length)
        try:
            return self.model.to_score(self._engine.parse(self._codes, pairs, self.evidence))
        except NoStructureError as error:
            culprit = error.culprit
        if self._given.constraint:
            self._given.constraint.check(pairs)
        impossible.check_evidence(self._given.soft, pairs)
        raise impossible.explain(self.model.grammar, self.sequence, pairs, culprit)

    def probability(self, structure: str) -> float:
        """The structure's share of Z; 0 for one that the grammar or the evidence rules out."""
        return math.exp(self.log_probability(structure))

    def log_probability(self, structure: str) -> float:
        """The natural log of `probability`, which a long sequence would round to 0."""
        pairs = impossible.fitting_partners(structure, self.length)
        log_partition, weight = self.log_partition, self._weight(pairs)
        if weight is None:
            return -math.inf
        if self.model.grammar.declared_ambiguous:  # sum over all its derivations
            only = Constraint.parse(dot_bracket(pairs).replace(".", "x"), self.length)
            weight = self._engine.log_partition(self._codes, only.imposed_on(self._given.soft))
        return min(0.0, weight - log_partition)

    @lazy_property
    def entropy(self) -> float:
        """Shannon entropy in nats: of the structures, or an ambiguous grammar's derivations."""
        engine, codes, evidence = self._engine, self._codes, self.evidence
        [log_partition], tally = self._run(
            lambda codes, evidence: engine.expect([Example(codes, evidence)])
        )
        mean = engine.log_weight(tally) + engine.offset(codes)
        if self._given.soft.weights():
            # Kernels do not count evidence, but its mean is the slope of log Z as it is scaled.
            high, low = (
                engine.log_partition(codes, evidence.scaled(1 + step)) for step in (_NUDGE, -_NUDGE)
            )
            mean += (high - low) / (2 * _NUDGE)
        return max(0.0, float(log_partition - mean))

    @lazy_property
    def gradients(self) -> Gradients:
        """The derivatives of `log_partition` with respect to the soft scores."""
        listed, order = self.evidence.pairs, self._given.pair_order
        if listed is None or order is None:
            pairs = np.triu(self.pair_probabilities)
        else:
            pairs = values_at(self.pairs(0), listed, self.length)[order.argsort()]
        unpaired, slope = self.unpaired_probabilities, self.model.parameters.to_log_weight(1.0)
        return Gradients(slope * unpaired, slope * (1 - unpaired), slope * pairs)

    def _run(self, algorithm: Callable[..., Result], **settings: Any) -> Result:
        """An algorithm of the engine under the evidence, which is blamed if nothing derives."""
        try:
            return algorithm(self._codes, evidence=self.evidence, **settings)
        except NoStructureError:
            given = self._given
            raise impossible.blame(
                self._engine, self.sequence, given.soft, given.constraint
            ) from None

    def _ranked(self, count: int, band: float) -> list[Prediction]:
        asked = count
        while True:
            structures, weights = self._run(self._engine.best, count=asked, band=band)
            # An ambiguous grammar derives a structure many times, and its best derivation first.
            found: dict[str, float] = {}
            for structure, weight in zip(structures, weights.tolist(), strict=True):
                found.setdefault(structure, weight)
            if len(found) >= count or len(structures) < asked:
                return [Prediction(s, self.model.to_score(w)) for s, w in found.items()][:count]
            if asked >= max(count, 10 * MOST_IN_BAND):
                name = self.model.grammar.name
                raise Error(
                    f"{name} is too ambiguous to rank: its {asked:,} best derivations "
                    f"give only {len(found):,} structures"
                )
            asked = min(4 * asked, 10 * MOST_IN_BAND)

    def _list_pairs(self, cutoff: float) -> SparsePairs:
        if self._posterior and (matrix := self._posterior.matrix) is not None:
            left, right = np.divmod(np.flatnonzero(matrix > cutoff).astype(np.int64), len(matrix))
            left, right = left[left < right].astype(np.int32), right[left < right].astype(np.int32)
            return SparsePairs(left, right, matrix[left, right])
        self._posterior = self._run(self._engine.posterior, cutoff=cutoff or 1e-300)
        assert self._posterior.pairs
        return self._posterior.pairs

    def _required(self) -> decoders.Mask | None:
        if self.evidence.unpaired is None:
            return None
        required: decoders.Mask = self.evidence.unpaired == -np.inf
        return required if required.any() else None

    def _draw(self, count: int, seed: int) -> list[Prediction]:
        structures, logs, log_partition = self._run(self._engine.sample, count=count, seed=seed)
        if self.model.grammar.declared_ambiguous:  # a score is that of the best derivation
            scores = {structure: self._score(partners(structure)) for structure in set(structures)}
            return [Prediction(structure, scores[structure]) for structure in structures]
        weights = (logs + log_partition).tolist()
        return list(map(Prediction, structures, map(self.model.to_score, weights)))

    def _score(self, structure: Partners) -> float | None:
        weight = self._weight(structure)
        return None if weight is None else self.model.to_score(weight)

    def _weight(self, structure: Partners) -> float | None:
        if not is_nested(structure):
            return None
        try:
            return self._engine.parse(self._codes, structure, self.evidence)
        except NoStructureError:
            return None


def _frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
