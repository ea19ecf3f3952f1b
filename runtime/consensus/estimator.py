"""The distribution over the consensus structures of one alignment, and predictions from it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime.consensus.columns import as_alignment
from rnagc.runtime.consensus.components import Component, EachRow, Fold, Subject
from rnagc.runtime.consensus.methods import Method, find_method, single_sequence
from rnagc.runtime.consensus.substitution import Values, read_values, shipped_values
from rnagc.runtime.consensus.trees import from_newick
from rnagc.runtime.decoders import CUTOFF
from rnagc.runtime.distribution import Distribution, Gamma, Prediction
from rnagc.runtime.engine.evidence import Floats, SparsePairs
from rnagc.runtime.formats import Alignment
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.lazy import lazy_property
from rnagc.runtime.model import Model
from rnagc.runtime.structure import Partners, is_nested, partners


class Consensus(Distribution):
    """Positions are columns. Each quantity is computed when it is first asked for.

    `tree` is Newick text; without it, a method that needs a tree estimates one.
    """

    def __init__(
        self,
        alignment: Alignment | Sequence[str],
        method: Method | str | None = None,
        *,
        model: Model | StrPath | None = None,
        tree: str | None = None,
        values: Values | StrPath | None = None,
    ) -> None:
        self.alignment, self.method = as_alignment(alignment), find_method(method, model)
        if not 0 <= self.method.weighting <= 10:
            raise Error(f"the weighting must lie between 0 and 10, not {self.method.weighting}")
        if not isinstance(values, Values):
            values = shipped_values() if values is None else read_values(values)
        given = None if tree is None else from_newick(tree, self.alignment.names)
        self._subject = Subject(self.alignment.codes(), values, given, self.method.weighting)
        if self.method.alone is not None and len(self._subject.columns.codes) == 1:
            self.method = single_sequence(self.method.alone)
        self.length = self.alignment.columns
        self.decoder, self.gamma = self.method.decoder, self.method.gamma
        self._mixture = _normalised(self.method.components)

    @lazy_property
    def pair_probabilities(self) -> Floats:
        """A symmetric matrix, columns by columns, which is read-only."""
        matrix: Floats = self._upper + self._upper.T
        matrix.flags.writeable = False
        return matrix

    @lazy_property
    def likely_pairs(self) -> SparsePairs:
        cells = np.flatnonzero(self._upper > CUTOFF)
        left, right = np.divmod(cells.astype(np.int32), self.length)
        return SparsePairs(left, right, self._upper.take(cells))

    @property
    def unit(self) -> str | None:
        """The unit of scores. Only a method that folds the alignment once gives scores."""
        return self._only.model.unit if self._only else None

    def best(self) -> Prediction:
        """The structure of highest weight, which a mixture has no way to find."""
        if not self._only:
            raise Error("a mixture has no best structure: use the decoder centroid or mea")
        return Prediction(*self._only.best())

    @lazy_property
    def _upper(self) -> Floats:
        upper = np.zeros((self.length, self.length))
        for weight, component in self._mixture:
            upper += weight * self._subject.probabilities(component)
        return np.minimum(upper, 1, out=upper)

    @lazy_property
    def _only(self) -> Fold | None:
        (_, component), *others = self._mixture
        if others or isinstance(component, EachRow):
            return None
        return self._subject.folds(component)[0]

    def _score(self, structure: Partners) -> float | None:
        return self._only.score(structure) if self._only and is_nested(structure) else None

    def _draw(self, count: int, seed: int) -> list[Prediction]:
        random = np.random.default_rng(seed)
        folds = [(w * f.share, f) for w, part in self._mixture for f in self._subject.folds(part)]
        shares = np.array([share for share, _ in folds])
        times = random.multinomial(count, shares / shares.sum()).tolist()
        drawn = [
            structure
            for (_, fold), wanted in zip(folds, times, strict=True)
            if wanted
            for structure in fold.sample(wanted, int(random.integers(1 << 63)))
        ]
        random.shuffle(drawn)
        scores = {one: self._score(partners(one)) for one in set(drawn)} if self._only else {}
        return [Prediction(structure, scores.get(structure)) for structure in drawn]


def alifold(
    alignment: Alignment | Sequence[str],
    method: Method | str | None = None,
    decoder: str | None = None,
    gamma: Gamma | None = None,
    *,
    model: Model | StrPath | None = None,
    tree: str | None = None,
    values: Values | StrPath | None = None,
) -> Prediction:
    """The consensus structure of an alignment, or of a list of its rows. See `Consensus`."""
    return Consensus(alignment, method, model=model, tree=tree, values=values).decode(
        decoder, gamma
    )


def _normalised(components: Sequence[tuple[float, Component]]) -> list[tuple[float, Component]]:
    total = sum(weight for weight, _ in components)
    if not 0 < total < math.inf or any(weight < 0 for weight, _ in components):
        raise Error("the weights of a mixture must not be negative, and one must be positive")
    return [(weight / total, component) for weight, component in components if weight]
