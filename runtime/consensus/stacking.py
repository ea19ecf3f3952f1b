"""A mixture whose weights depend on the pair: a small network reads the components' opinions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.source import BUILT_IN
from rnagc.runtime.consensus.components import Component, Fold, Subject
from rnagc.runtime.consensus.covariation import CANONICAL
from rnagc.runtime.engine.evidence import Evidence, Floats, SparsePairs
from rnagc.runtime.formats.alignment import GAP
from rnagc.runtime.loading import load
from rnagc.runtime.model import Model

Places = NDArray[np.intp]

SHIPPED = BUILT_IN / "consensus_network.json"
_CANDIDATE = 0.01
"""The mean probability above which the network judges a pair. No other pair can form."""
_WINDOW = 11
_REACH = 3
_MOST_ROWS = 200


class Network(NamedTuple):
    """One hidden layer of rectified units, beside a linear term."""

    ranges: Floats
    """The least and greatest of each feature in training. Beyond them nothing is known."""
    hidden: Floats
    thresholds: Floats
    output: Floats
    direct: Floats
    bias: Floats

    def log_odds(self, features: Floats) -> Floats:
        known = features.clip(*self.ranges)
        active = np.maximum(known @ self.hidden + self.thresholds, 0)
        odds: Floats = active @ self.output + known @ self.direct + self.bias
        return odds


@dataclass(frozen=True, eq=False)
class Stacked(Component):
    """A structure's log weight is the sum of the log odds that the network gives its pairs."""

    components: Sequence[Component]
    network: Network | None = None
    """By default the shipped one, which is for the default method's components."""

    def folds(self, subject: Subject) -> Iterator[Fold]:
        left, right, features = candidates(subject, self.components)
        odds = (self.network or shipped_network()).log_odds(features)
        yield weighted_pairs(subject, left, right, odds)


def weighted_pairs(subject: Subject, left: Places, right: Places, odds: Floats) -> Fold:
    """All structures of these pairs, whose ends count in `subject.columns`."""
    places = subject.columns.places
    pairs = SparsePairs(left.astype(np.int32), right.astype(np.int32), odds)
    evidence = Evidence(pairs=pairs, listed_pairs_only=True)
    return Fold(_uniform(), np.zeros(len(places), np.uint8), evidence, places, subject.width)


def candidates(subject: Subject, components: Sequence[Component]) -> tuple[Places, Places, Floats]:
    """The plausible pairs of `subject.columns`, and a row of features for each."""
    codes, _, places = columns = subject.columns.thinned(_MOST_ROWS)
    shares, size = columns.shares, len(places)
    opinions = [subject.probabilities(component) for component in components]
    # Column `size` stands for all that lies past the ends.
    mean = np.zeros((size + 1, size + 1))
    for opinion in opinions:
        mean[:size, :size] += opinion[np.ix_(places, places)]
    mean /= len(opinions)
    codes = np.pad(codes, ((0, 0), (0, 1)), constant_values=GAP)
    left, right = np.nonzero(mean > _CANDIDATE)
    own, paired = mean[left, right], mean.sum(0) + mean.sum(1)
    bases = np.array([shares @ (codes == base) for base in range(4)])
    gaps, conserved = shares @ (codes == GAP), (bases**2).sum(0)

    filled = np.flatnonzero(gaps < 0.5 - 1e-9)
    bordered = np.pad(filled, _REACH, constant_values=size)

    def step(start: Places, by: int) -> Places:
        """The column that many away, past those that are mostly gaps."""
        at = filled.searchsorted(start, "right") - 1 if by > 0 else filled.searchsorted(start)
        return bordered[_REACH + at + by] if by else start

    def inward(by: int) -> tuple[Places, Places]:
        return step(left, by), step(right, -by)

    def kinds(first: Places, second: Places) -> Floats:
        held = (GAP + 1) * codes[:, first] + codes[:, second]
        return np.array([shares @ (held == kind) for kind in CANONICAL @ (GAP + 1, 1)])

    def smooth(track: Floats) -> Floats:
        window = np.full(_WINDOW, 1 / _WINDOW)
        return np.convolve(np.pad(track[:size], _WINDOW // 2, "symmetric"), window, "valid")

    features = [own, np.log(own), np.log(right - left)]
    for opinion in opinions:
        alone, busy = opinion[places[left], places[right]], opinion.sum(0) + opinion.sum(1)
        features += [np.sqrt(alone), busy[places[left]] + busy[places[right]] - 2 * alone]

    # The helix around the pair, and the same helix out of register.
    for by in range(1, _REACH + 1):
        features += list(np.sort([mean[inward(by)], mean[inward(-by)]], 0))
    features += [mean[inward(1)], *(kinds(*inward(by)).sum(0) for by in (-2, -1, 1, 2))]
    features += [
        track[first] + track[second]
        for track in (paired, bases[0])
        for first, second in (inward(1), inward(-1))
    ]
    shifted = (mean[step(left, by), right] + mean[left, step(right, by)] for by in (-2, -1, 1, 2))
    within = paired.cumsum()
    features += [sum(shifted, np.zeros(len(own))), np.minimum(within[right] - within[left], 6)]

    # The two columns, in either order: their rivals, gaps and conservation.
    for track in (paired, np.maximum(mean.max(0), mean.max(1))):
        features += list(np.sort([track[left] - own, track[right] - own], 0))
    for track in (gaps, smooth(gaps), conserved, smooth(conserved)):
        features += list(np.sort([track[left], track[right]], 0))

    held, both = kinds(left, right), shares @ ((codes[:, left] != GAP) & (codes[:, right] != GAP))
    covarying = held.sum(0) ** 2 - (held**2).sum(0)
    features += [held[:2].sum(0), held[4:].sum(0), both - held.sum(0), both, covarying]

    # The whole alignment: its conservation, gaps and depth, and how sure the components are.
    sure = own @ own / max(own.sum(), _CANDIDATE)
    whole = (conserved[:size].mean(), gaps[:size].mean(), shares @ shares, sure)
    return left, right, np.array([*features, *(np.full(len(own), x) for x in whole)]).T


@cache
def shipped_network() -> Network:
    fields = json.loads(SHIPPED.read_text("utf-8"))
    return Network(*(np.array(fields[name]) for name in Network._fields))


@cache
def _uniform() -> Model:
    """With no values, g6 gives every structure the same weight."""
    return load(BUILT_IN / "g6.rnag")
