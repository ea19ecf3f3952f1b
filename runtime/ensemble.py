"""All the structures of one sequence under one model."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime import decoders
from rnagc.runtime.distribution import Distribution, Gamma
from rnagc.runtime.distribution import Prediction as Prediction
from rnagc.runtime.engine.engine import NoStructureError, Posterior
from rnagc.runtime.engine.evidence import Evidence, Floats, SparsePairs
from rnagc.runtime.impossible import explain, nested_partners
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import Partners

if TYPE_CHECKING:
    from rnagc.runtime.model import Model

DECODERS = ("best", "mea", "centroid")


class Ensemble(Distribution):
    """Made by `Model.ensemble`. Each quantity is computed when it is first asked for."""

    def __init__(self, model: Model, sequence: str, evidence: Evidence) -> None:
        self.model, self.sequence, self.evidence = model, sequence, evidence
        self._codes = encode(sequence)
        self.length, self.gamma, self._shipped = len(self._codes), model.gamma, model.shipped
        self._engine = model.engine_for(evidence)
        self._posterior: Posterior | None = None

    @cached_property
    def log_partition(self) -> float:
        """The natural log of Z, the summed weight of all structures, in every scheme."""
        if self._posterior:
            return self._posterior.log_partition
        return self._engine.log_partition(self._codes, self.evidence)

    @cached_property
    def pair_probabilities(self) -> Floats:
        """A symmetric n x n matrix, which is read-only."""
        self._posterior = self._engine.posterior(self._codes, self.evidence, dense=True)
        assert self._posterior.matrix is not None
        self._posterior.matrix.flags.writeable = False
        return self._posterior.matrix

    @cached_property
    def unpaired_probabilities(self) -> Floats:
        if not self._posterior:
            self.pairs()
        assert self._posterior
        return np.maximum(0, 1 - self._posterior.paired)

    def pairs(self, cutoff: float = decoders.CUTOFF) -> SparsePairs:
        """The pairs whose probability is above `cutoff`. This needs no n x n matrix."""
        if not 0 <= cutoff <= 1:
            raise Error(f"the cutoff must lie between 0 and 1, not {cutoff}")
        pairs = self.likely_pairs if cutoff >= decoders.CUTOFF else self._list_pairs(cutoff)
        above = pairs.values > cutoff
        return SparsePairs(pairs.left[above], pairs.right[above], pairs.values[above])

    def best(self) -> Prediction:
        """The structure of highest weight: the one of minimum free energy, or the most probable."""
        structures, weights = self._engine.best(self._codes, self.evidence)
        return Prediction(structures[0], self.model.to_score(float(weights[0])))

    def decode(self, decoder: str | None = None, gamma: Gamma | None = None) -> Prediction:
        """The prediction of a decoder given by name; by default the model's own."""
        match decoder or self.model.decoder:
            case "best":
                return self.best()
            case "mea":
                return self.mea(gamma)
            case "centroid":
                return self.centroid(gamma)
        raise Error(f"unknown decoder {decoder!r}: choose from {', '.join(DECODERS)}")

    def score(self, structure: str) -> float:
        """The structure's score, evidence included. An impossible one raises an error."""
        pairs = nested_partners(structure, len(self._codes))
        try:
            return self.model.to_score(self._engine.parse(self._codes, pairs, self.evidence))
        except NoStructureError as error:
            raise explain(self.model.grammar, self.sequence, pairs, error.culprit) from None

    @cached_property
    def likely_pairs(self) -> SparsePairs:
        return self._list_pairs(decoders.CUTOFF)

    def _list_pairs(self, cutoff: float) -> SparsePairs:
        if self._posterior and (matrix := self._posterior.matrix) is not None:
            left, right = np.divmod(np.flatnonzero(matrix > cutoff).astype(np.int64), len(matrix))
            left, right = left[left < right].astype(np.int32), right[left < right].astype(np.int32)
            return SparsePairs(left, right, matrix[left, right])
        self._posterior = self._engine.posterior(
            self._codes, self.evidence, cutoff=cutoff or 1e-300
        )
        assert self._posterior.pairs
        return self._posterior.pairs

    def _draw(self, count: int, seed: int) -> list[Prediction]:
        structures, logs, log_partition = self._engine.sample(
            self._codes, count, seed, self.evidence
        )
        scores = map(self.model.to_score, (logs + log_partition).tolist())
        return list(map(Prediction, structures, scores))

    def _score(self, structure: Partners) -> float | None:
        try:
            return self.model.to_score(self._engine.parse(self._codes, structure, self.evidence))
        except NoStructureError:
            return None
