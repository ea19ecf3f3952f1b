"""A distribution over structures that is known by its pair probabilities and a sampler."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime import decoders, measures
from rnagc.runtime.decoders import GAMMAS, Mask
from rnagc.runtime.engine.evidence import Floats, SparsePairs
from rnagc.runtime.impossible import fitting_partners
from rnagc.runtime.measures import ExpectedAccuracy
from rnagc.runtime.structure import Partners, dot_bracket

Gamma = float | Literal["auto"]
THRESHOLD = 0.3
"""ThreshKnot's, as its authors chose it."""
MOST_STRUCTURES = 10_000_000
DECODERS = ("best", "mea", "centroid", "threshknot")
_MOST_MARKS = 1_000_000_000
"""Dots and brackets, in all the structures of one request."""
_LOW_GAMMAS = tuple(gamma for gamma in GAMMAS if gamma <= 4)
"""These have few candidate pairs, and usually prove that the costly higher ones cannot win."""


class Prediction(NamedTuple):
    structure: str
    """In dot-bracket notation."""
    score: float | None
    """In the model's unit. None for a decoded structure that the grammar cannot derive."""


class Decoding(NamedTuple):
    gamma: float
    structure: str
    accuracy: ExpectedAccuracy


class Distribution(ABC):
    """Decoders and measures, which need to know nothing of the model behind the probabilities."""

    length: int
    decoder: str
    gamma: Gamma = 1.0
    """These two are used where a caller names none."""
    _shipped: Path | None = None

    @property
    @abstractmethod
    def likely_pairs(self) -> SparsePairs:
        """The probabilities above `decoders.CUTOFF`."""

    @property
    def unpaired_probabilities(self) -> Floats:
        left, right, values = self.likely_pairs
        paired = np.bincount(np.r_[left, right], np.r_[values, values], self.length)
        unpaired: Floats = np.maximum(0.0, 1.0 - paired)
        return unpaired

    @abstractmethod
    def _draw(self, count: int, seed: int) -> list[Prediction]:
        """Independent samples. The seed has 64 bits."""

    def _score(self, structure: Partners) -> float | None:
        return None

    def _required(self) -> Mask | None:
        """The residues that must be paired in every prediction."""
        return None

    @abstractmethod
    def best(self) -> Prediction:
        """The structure of highest weight."""

    def decode(self, decoder: str | None = None, gamma: Gamma | None = None) -> Prediction:
        """The prediction of a decoder given by name; by default the model's or method's own."""
        decoder, gamma = settle_decoder((self.decoder, self.gamma), decoder, gamma)
        return self.best() if decoder == "best" else self._predict(decoder, gamma)

    def sample(self, count: int = 1, seed: int | None = None) -> list[Prediction]:
        """Structures drawn independently, each with its probability. A seed repeats the draw."""
        seed = None if seed is None else whole_number("the seed", seed, 0)
        state = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        count = whole_number("the number of samples", count, 0, self._most_structures)
        return self._draw(count, int(state[0]))

    def mea(self, gamma: Gamma | None = None) -> Prediction:
        """The structure of maximum expected accuracy. A higher gamma gives more pairs."""
        return self._predict("mea", gamma)

    def centroid(self, gamma: Gamma | None = None) -> Prediction:
        """The gamma-centroid structure. At gamma = 1 it holds the pairs above one half."""
        return self._predict("centroid", gamma)

    def threshknot(self, threshold: float = THRESHOLD) -> Prediction:
        """The pairs above the threshold that are the likeliest of both residues. They may cross."""
        if not 0 <= threshold < 1:
            raise Error(f"the threshold must be at least 0 and below 1, not {threshold}")
        return self._predict("threshknot", 1 / max(threshold, decoders.CUTOFF) - 1)

    def choose(self, decoder: str = "centroid", gamma: Gamma | None = "auto") -> Decoding:
        """A decoder's structure; under "auto", at the gamma of highest pseudo-expected MCC."""
        gamma, structure, accuracy = self._choose(decoder, gamma)
        return Decoding(gamma, dot_bracket(structure), accuracy)

    def sweep(self, decoder: str = "centroid", gammas: Sequence[float] = GAMMAS) -> list[Decoding]:
        """A decoder's structure at each gamma."""
        pairs, chosen = self._select(decoder, gammas)
        if decoder == "threshknot":  # its pairs may cross
            texts = [dot_bracket(decoders.as_partners(pairs, row, self.length)) for row in chosen]
        else:
            texts = decoders.as_texts(pairs, chosen, self.length)
        return list(map(Decoding, gammas, texts, self._accuracies(pairs, chosen)))

    def expected_accuracy(self, structure: str) -> ExpectedAccuracy:
        """The structure's pseudo-expected sensitivity, PPV, F and MCC."""
        mates, pairs = fitting_partners(structure, self.length), self.likely_pairs
        true = float(pairs.values[mates[pairs.left] == pairs.right].sum())
        count = int((mates >= 0).sum()) // 2
        return measures.expected_accuracy(true, count, self._expected_pairs, self.length)

    def defect(self, structure: str) -> float:
        """The expected share of residues that are not paired as they are in the structure."""
        mates, pairs = fitting_partners(structure, self.length), self.likely_pairs
        right = 2 * pairs.values[mates[pairs.left] == pairs.right].sum()
        right += self.unpaired_probabilities[mates < 0].sum()
        return max(0.0, float(self.length - right) / max(1, self.length))

    @property
    def diversity(self) -> float:
        """The expected number of pairs that are in just one of two sampled structures."""
        values = self.likely_pairs.values
        return max(0.0, 2 * (self._expected_pairs - float(values @ values)))

    def credibility_limit(
        self, structure: str, level: float = 0.95, samples: int = 1000, seed: int | None = 0
    ) -> int:
        """The least number of differing pairs within which `level` of the distribution lies."""
        if not 0 < level <= 1:
            raise Error(f"the level must be above 0 and at most 1, not {level}")
        mates = fitting_partners(structure, self.length)
        drawn = self.sample(whole_number("the number of samples", samples, 1), seed)
        return measures.credibility_limit(mates, [one.structure for one in drawn], level)

    @property
    def _most_structures(self) -> int:
        return min(MOST_STRUCTURES, _MOST_MARKS // max(1, self.length))

    @property
    def _expected_pairs(self) -> float:
        return float(self.length - self.unpaired_probabilities.sum()) / 2

    def _predict(self, decoder: str, gamma: Gamma | None) -> Prediction:
        gamma = self.gamma if gamma is None else gamma
        if gamma == "auto":
            _, structure, _ = self._choose(decoder, gamma)
        else:
            pairs, [chosen] = self._select(decoder, [gamma])
            structure = decoders.as_partners(pairs, chosen, self.length)
        return Prediction(dot_bracket(structure), self._score(structure))

    def _choose(
        self, decoder: str, gamma: Gamma | None
    ) -> tuple[float, Partners, ExpectedAccuracy]:
        gamma = self.gamma if gamma is None else gamma
        attempts = [GAMMAS if gamma == "auto" else (gamma,)]
        if gamma == "auto" and decoder == "centroid":
            attempts.insert(0, _LOW_GAMMAS)
        for gammas in attempts:
            pairs, chosen = self._select(decoder, gammas)
            accuracies = self._accuracies(pairs, chosen)
            k = max(range(len(gammas)), key=lambda k: accuracies[k].mcc)
            if gammas is _LOW_GAMMAS and self._unbeaten(
                pairs.values[chosen[-1]], accuracies[k].mcc
            ):
                break
        return gammas[k], decoders.as_partners(pairs, chosen[k], self.length), accuracies[k]

    def _unbeaten(self, centroid: Floats, mcc: float) -> bool:
        """Whether no gamma above the low ones can reach a higher MCC, given the last's centroid.

        Such a gamma has at least as many pairs, and each further one adds at most 1 / (gamma + 1)
        true pairs, or the centroid would not be optimal. Along that line MCC peaks at an end.
        """
        true, most, slope = float(centroid.sum()), self.length // 2, 1 / (_LOW_GAMMAS[-1] + 1)
        surplus = true - slope * len(centroid)  # negative only if a constraint forces poor pairs
        far = measures.expected_accuracy(
            surplus + slope * most, most, self._expected_pairs, self.length
        )
        return surplus > 0 and far.mcc <= mcc

    def _accuracies(self, pairs: SparsePairs, chosen: Mask) -> list[ExpectedAccuracy]:
        total, true = self._expected_pairs, np.where(chosen, pairs.values, 0).sum(1)
        rows = zip(true.tolist(), chosen.sum(1).tolist(), strict=True)
        return [measures.expected_accuracy(*row, total, self.length) for row in rows]

    def _select(self, decoder: str, asked: Sequence[float]) -> tuple[SparsePairs, Mask]:
        """The pairs that can matter, and those of them that the decoder takes at each gamma."""
        gammas, required = np.array([_checked(gamma) for gamma in asked]), self._required()
        if decoder not in ("mea", "centroid", "threshknot"):
            raise Error(f"{decoder!r} takes no gamma: choose from mea, centroid, threshknot")

        def gains(pairs: SparsePairs, gammas: Floats) -> Floats:
            if decoder == "mea":
                return decoders.mea_gains(pairs, self.unpaired_probabilities, gammas)
            return decoders.centroid_gains(pairs, gammas)

        pairs = self.likely_pairs
        useful = gains(pairs, np.array([max(gammas.tolist(), default=0.0)]))[0] > 0
        if required is not None:
            useful |= required[pairs.left] | required[pairs.right]
        pairs = pairs.select(useful.nonzero()[0])

        def nested() -> Mask:
            return decoders.maximise(
                pairs, gains(pairs, gammas), self.length, required, self._shipped
            )

        if decoder != "threshknot":
            return pairs, nested()
        chosen = decoders.threshknot(pairs, self.length, 1 / (gammas + 1))
        if required is not None:  # the centroid finds these their partners
            kept = nested() & (required[pairs.left] | required[pairs.right])
            for row, fixed in zip(chosen, kept, strict=True):
                free = decoders.as_partners(pairs, fixed, self.length) < 0
                row[:] = fixed | (row & free[pairs.left] & free[pairs.right])
        return pairs, chosen


def settle_decoder(
    own: tuple[str, Gamma], decoder: str | None, gamma: Gamma | None
) -> tuple[str, Gamma]:
    """What a caller asks for, with the gaps filled from a model's `own` decoder and gamma.

    `best` has no gamma, so a gamma alone asks such a model for its centroid.
    """
    own_decoder, own_gamma = own
    if decoder is None:
        decoder = "centroid" if gamma is not None and own_decoder == "best" else own_decoder
    if decoder not in DECODERS:
        raise Error(f"unknown decoder {decoder!r}: choose from {', '.join(DECODERS)}")
    if decoder == "best" and gamma is not None:
        raise Error("the decoder best has no gamma")
    if gamma is None and decoder == "threshknot" and own_decoder != "threshknot":
        gamma = 1 / THRESHOLD - 1
    return decoder, own_gamma if gamma is None else gamma


def whole_number(what: str, number: object, least: int, most: float = math.inf) -> int:
    if not isinstance(number, Integral) or isinstance(number, bool) or int(number) < least:
        raise Error(f"{what} must be a whole number of at least {least}, not {number!r}")
    if int(number) > most:
        raise Error(f"{what} can be at most {most:,}, not {int(number):,}")
    return int(number)


def _checked(gamma: object) -> float:
    if not isinstance(gamma, float | Real) or not 0 < float(gamma) <= 1e9:
        raise Error(f"gamma must be 'auto' or a positive number up to 1e9, not {gamma!r}")
    return float(gamma)
