"""The three ways in which any model gives a distribution over the structures of an alignment."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.consensus import trees
from rnagc.runtime.consensus.columns import SHORTEST_PAIR, Columns
from rnagc.runtime.consensus.covariation import Covariation, pair_bonuses
from rnagc.runtime.consensus.likelihoods import pairing_odds, row_odds
from rnagc.runtime.consensus.substitution import Values
from rnagc.runtime.decoders import CUTOFF
from rnagc.runtime.engine.engine import Codes, NoStructureError
from rnagc.runtime.engine.evidence import NO_EVIDENCE, Evidence, Floats, Rows, SparsePairs
from rnagc.runtime.formats.alignment import GAP
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.lazy import lazy_property
from rnagc.runtime.loading import DEFAULT_ENERGIES, built_in_models, load
from rnagc.runtime.model import Model
from rnagc.runtime.sequence import UNKNOWN
from rnagc.runtime.structure import Partners

MOST_LEAVES = 64
"""The tree of a deeper alignment is estimated on this many of its rows."""
_HOPELESS = -60.0
"""Log odds below which columns are not let pair; far more than any grammar makes up for."""
_RELIABLE = 0.9
_FAINT = 1e-3
_HINT_COST = 0.3
"""Taken from the log weight of every pair, so that hints move pairs rather than add them."""


@dataclass(frozen=True, eq=False)
class Fold:
    """One run of a model, on the columns at `places` of an alignment that has `width`."""

    model: Model
    codes: Codes
    evidence: Evidence
    places: NDArray[np.intp]
    width: int
    share: float = 1.0

    def pairs(self) -> SparsePairs:
        if not len(self.codes):  # gaps took every column, and some grammars need one
            return SparsePairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
        found = self.model.engine.posterior(self.codes, self.evidence, cutoff=CUTOFF).pairs
        assert found
        places = self.places.astype(np.int32)
        return SparsePairs(places[found.left], places[found.right], found.values)

    def best(self) -> tuple[str, float | None]:
        if not len(self.codes):
            return "." * self.width, None
        structures, weights = self.model.engine.best(self.codes, self.evidence)
        return self._spread(structures)[0], self.model.to_score(float(weights[0]))

    def sample(self, count: int, seed: int) -> list[str]:
        if not len(self.codes):
            return ["." * self.width] * count
        return self._spread(self.model.engine.sample(self.codes, count, seed, self.evidence)[0])

    def score(self, structure: Partners) -> float | None:
        mates = structure[self.places]
        if (mates >= 0).sum() != (structure >= 0).sum():
            return None
        own = np.where(mates < 0, -1, self.places.searchsorted(mates)).astype(np.int32)
        try:
            return self.model.to_score(self.model.engine.parse(self.codes, own, self.evidence))
        except NoStructureError:
            return None

    def _spread(self, structures: list[str]) -> list[str]:
        marks = np.full((len(structures), self.width), ord("."), np.uint8)
        own = np.frombuffer("".join(structures).encode(), np.uint8)
        marks[:, self.places] = own.reshape(len(structures), len(self.places))
        return [row.tobytes().decode() for row in marks]


class Subject:
    """An alignment, with what the components of a mixture share."""

    def __init__(
        self, codes: Codes, values: Values, tree: trees.Tree | None = None, weighting: float = 0
    ) -> None:
        self.codes, self.values, self.tree, self.width = codes, values, tree, codes.shape[1]
        self.columns = Columns.of(codes).weighted(weighting)
        self._folds: dict[Component, list[Fold]] = {}
        self._probabilities: dict[Component, Floats] = {}

    def folds(self, component: Component) -> list[Fold]:
        if component not in self._folds:
            self._folds[component] = list(component.folds(self))
        return self._folds[component]

    def probabilities(self, component: Component) -> Floats:
        """The upper triangle of the matrix of pair probabilities."""
        if component not in self._probabilities:
            matrix = np.zeros((self.width, self.width))
            for fold in self.folds(component):
                left, right, values = fold.pairs()
                matrix.reshape(-1)[left * self.width + right] += fold.share * values
            self._probabilities[component] = matrix
        return self._probabilities[component]

    @lazy_property
    def phylogeny(self) -> tuple[trees.Tree, Codes]:
        """A tree, and its rows over all columns."""
        if self.tree:
            return self.tree, self.codes
        few = self.columns.thinned(MOST_LEAVES)
        rows = np.full((len(few.codes), self.width), GAP, np.uint8)
        rows[:, few.places] = few.codes
        return trees.estimate(few.codes, self.values.any), rows

    def averaged(self, model: Model, columns: Columns, pairs: SparsePairs) -> Iterator[Fold]:
        rows = Rows(columns.codes, columns.shares)
        evidence = Evidence(pairs=pairs, listed_pairs_only=True, rows=rows)
        yield Fold(
            model, np.minimum(columns.codes[0], UNKNOWN), evidence, columns.places, self.width
        )


class Component(ABC):
    """A distribution, as a mixture of folds."""

    @abstractmethod
    def folds(self, subject: Subject) -> Iterator[Fold]: ...


@dataclass(frozen=True)
class Averaged(Component):
    """The mean of the rows' scores, with a bonus for covariation: RNAalifold and RNAalipffold."""

    model: Model | StrPath = DEFAULT_ENERGIES
    covariation: Covariation = Covariation()  # noqa: RUF009
    gaps: float = 1.0
    """Columns with at least this share of gaps are unpaired, and add nothing to a loop's length."""

    def folds(self, subject: Subject) -> Iterator[Fold]:
        model, columns = as_model(self.model), subject.columns.without_gaps(self.gaps)
        any_pair = model.grammar.pairs == "any"
        pairs = pair_bonuses(columns, self.covariation, subject.values.pair_scores, any_pair)
        bonuses = pairs._replace(values=pairs.values / model.parameters.rt)
        return subject.averaged(model, columns, bonuses)


@dataclass(frozen=True)
class Phylogenetic(Component):
    """Likelihoods of columns on a tree. Without a model this is Pfold.

    A model scores the mean row, and the tree adds what the rows say beyond any one of them.
    """

    model: Model | StrPath | None = None
    gaps: float = 0.25
    strength: float = 1.0
    """The power to which the likelihood ratios are raised."""

    def folds(self, subject: Subject) -> Iterator[Fold]:
        columns, values = subject.columns.without_gaps(self.gaps), subject.values
        tree, rows = subject.phylogeny
        rows, size = rows.take(columns.places, 1), len(columns.places)
        model = values.prior if self.model is None else as_model(self.model)
        if self.model is None:
            left, right = (x.astype(np.int32) for x in np.triu_indices(size, SHORTEST_PAIR))
            odds = pairing_odds(tree, values, rows, left, right)
        else:
            neutral, any_pair = Covariation(0, 0), model.grammar.pairs == "any"
            left, right, _ = pair_bonuses(columns, neutral, values.pair_scores, any_pair)
            odds = pairing_odds(tree, values, rows, left, right)
            odds -= row_odds(values, columns.codes, columns.shares)[left, right]
        pairs = SparsePairs(left, right, self.strength * odds)
        pairs = pairs.select(pairs.values > _HOPELESS)
        if self.model is None:
            evidence = Evidence(pairs=pairs, listed_pairs_only=True)
            yield Fold(model, np.zeros(size, np.uint8), evidence, columns.places, subject.width)
        else:
            yield from subject.averaged(model, columns, pairs)


@dataclass(frozen=True)
class EachRow(Component):
    """The rows folded alone. A row adds nothing to a pair of columns in which it has a gap."""

    model: Model | StrPath = DEFAULT_ENERGIES
    gaps: float = 1.0
    most_rows: int | None = None
    """A deeper alignment is thinned to this many."""
    guide: Component | None = None
    """As in PETfold, no pair may conflict with those that this gives a probability above 0.9."""
    hints: tuple[Component, ...] = ()
    """Each row leans towards the pairs that these find likely, as in TurboFold."""

    def folds(self, subject: Subject) -> Iterator[Fold]:
        model = as_model(self.model)
        columns = subject.columns.without_gaps(self.gaps).thinned(self.most_rows)
        groups = None
        if self.guide:
            # A pair's two columns are a group, and so are the other columns of each loop.
            groups = np.zeros(subject.width, np.int32)
            for left, right in np.argwhere(subject.probabilities(self.guide) > _RELIABLE):
                groups[left:right], groups[[left, right]] = left + 1, -left - 1
        hinted = self._hinted(subject) if self.hints else None
        for row, share in zip(columns.codes, columns.shares.tolist(), strict=True):
            places = columns.places[row != GAP]
            evidence = NO_EVIDENCE if groups is None else Evidence(groups=groups[places])
            if hinted:
                own = np.full(subject.width, -1, np.int32)
                own[places] = np.arange(len(places))
                pairs = SparsePairs(own[hinted.left], own[hinted.right], hinted.values)
                evidence = evidence._replace(
                    opening=np.full(len(places), -_HINT_COST),
                    pairs=pairs.select((pairs.left >= 0) & (pairs.right >= 0)),
                )
            yield Fold(model, row[row != GAP], evidence, places, subject.width, share)

    def _hinted(self, subject: Subject) -> SparsePairs:
        """Log weights for pairs of columns: the root of their mean probability."""
        mean = reduce(np.add, map(subject.probabilities, self.hints)) / len(self.hints)
        left, right = (ends.astype(np.int32) for ends in np.nonzero(mean > _FAINT))
        return SparsePairs(left, right, np.sqrt(mean[left, right]))


def as_model(model: Model | StrPath) -> Model:
    if isinstance(model, Model):
        return model
    return _built_in(model) if model in _built_in_names() else load(os.fspath(model))


_built_in, _built_in_names = cache(load), cache(built_in_models)
