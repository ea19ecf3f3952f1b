"""A probabilistic model as a distribution over sequences with structures."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import BASES
from rnagc.dsl.report import why_not_generative
from rnagc.dsl.sizes import least_sizes
from rnagc.runtime.conversion.errors import NoSumError
from rnagc.runtime.conversion.solver import LONGEST_MEAN, Solution, Solver
from rnagc.runtime.conversion.system import system_of
from rnagc.runtime.emission import expectations
from rnagc.runtime.emission.sampling import Sampler, spelt
from rnagc.runtime.engine.engine import NoStructureError
from rnagc.runtime.formats.records import Record
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.entries import Floats
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import Normaliser

LONGEST_LISTED = 10_000
"""The most lengths that `length_probabilities` lists. Its time grows with their square."""
MOST_MISSES = 1_000_000
"""Draws in a row that may fall outside the lengths that were asked for."""
_BATCH = 1_000_000
"""Nodes and residues that are expected in the derivations drawn together."""
_REMEDY = "`rnagc convert --to probabilistic` makes a model that can"

Drawn = Iterator[tuple[str, str] | None]
"""Without end: a sequence and its structure, or None for a draw of an unwanted length."""


class EmissionError(Error):
    """A model that cannot generate sequences, or not those that were asked for."""


class Distribution(ABC):
    """Sequences of ACGU with structures, each in proportion to its probability under a model."""

    name: str
    total: float
    """The model's probability of all finite derivations. Everything else is conditional on it."""
    expected_length: float
    length_deviation: float
    """The standard deviation of the length."""
    expected_pairs: float | None = None
    expected_helices: float | None = None
    """A helix is a maximal stack of pairs: a lone pair is one, and any bulge ends one."""

    def summary(self) -> dict[str, float | None]:
        names = "expected_length", "length_deviation", "expected_pairs", "expected_helices", "total"
        empty = float(self.length_probabilities(0)[0])
        return {name: getattr(self, name) for name in names} | {"empty_probability": empty}

    def length_probabilities(self, longest: int) -> Floats:
        """The probability of each length from 0 to `longest`."""
        if not 0 <= longest <= LONGEST_LISTED:
            raise EmissionError(f"the longest length must be from 0 to {LONGEST_LISTED:,}")
        return self._length_probabilities(longest)

    def emit(
        self,
        count: int,
        seed: int | None = None,
        min_length: int = 0,
        max_length: int | None = None,
    ) -> Iterator[Record]:
        """Records, drawn in batches as they are asked for. A seed makes them repeatable."""
        lengths = range(min_length, 1 << 62 if max_length is None else max_length + 1)
        if count < 0 or (seed or 0) < 0:
            raise EmissionError("the count and the seed cannot be negative")
        if not lengths:
            raise EmissionError("the least length is above the greatest")
        draws = self._draws(np.random.default_rng(seed), count, lengths)

        def record(number: int) -> Record:
            if drawn := next(filter(None, itertools.islice(draws, MOST_MISSES)), None):
                return Record(f"{self.name}_{number}", *drawn)
            raise EmissionError(f"none of {MOST_MISSES:,} draws had a length in that range")

        return map(record, range(1, count + 1))

    @abstractmethod
    def _length_probabilities(self, longest: int) -> Floats: ...

    @abstractmethod
    def _draws(self, rng: np.random.Generator, count: int, lengths: range) -> Drawn: ...


class Derivations(Distribution):
    """The grammar generates each sequence together with its structure."""

    def __init__(self, name: str, solution: Solution, log_total: float = 0.0) -> None:
        self.name, self._solution = name, solution
        self.total = math.exp(min(solution.log_sums[0] - log_total, 700))
        self.expected_length, self.length_deviation = solution.mean, math.sqrt(solution.variance)
        self.expected_pairs = expectations.expected_pairs(solution)
        self.expected_helices = expectations.expected_helices(solution)

    def _length_probabilities(self, longest: int) -> Floats:
        return expectations.length_probabilities(self._solution, longest)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._solution)

    def _draws(self, rng: np.random.Generator, count: int, lengths: range) -> Drawn:
        most = 1 + int(_BATCH / (self._solution.uses.sum() + self.expected_length))
        while True:
            for drawn in self._sampler.draw(rng, count := min(count, most), lengths[-1]):
                yield drawn if len(drawn[0]) in lengths else None
            count *= 2


class Foldings(Distribution):
    """A model that is normalised per sequence: a random sequence, then one of its structures."""

    def __init__(self, model: Model, normaliser: Normaliser) -> None:
        self.name, self._model = model.grammar.name, model
        self._shortest = least_sizes(model.grammar.rules)[model.grammar.start]
        self._stop = -math.expm1(min(normaliser.log_factor + math.log(len(BASES)), 0))
        if not 1 / LONGEST_MEAN < self._stop < 1:
            raise EmissionError(f"{self.name} has a mean length of 0, or over {LONGEST_MEAN:,} nt")
        log_first = normaliser.log_weight(self._shortest) + self._shortest * math.log(len(BASES))
        self.total = math.exp(min(log_first, 700)) / self._stop
        self.expected_length = self._shortest + 1 / self._stop - 1
        self.length_deviation = math.sqrt(1 - self._stop) / self._stop

    def _length_probabilities(self, longest: int) -> Floats:
        steps = np.arange(longest + 1) - self._shortest
        return np.where(steps < 0, 0, self._stop * (1 - self._stop) ** steps.clip(0))

    def _draws(self, rng: np.random.Generator, count: int, lengths: range) -> Drawn:
        while True:
            length, drawn = self._shortest + int(rng.geometric(self._stop)) - 1, None
            if length in lengths:
                codes = rng.integers(len(BASES), size=length, dtype=np.uint8)
                try:
                    [structure], _, _ = self._model.engine.sample(
                        codes, 1, int(rng.integers(2**63))
                    )
                except NoStructureError:
                    raise EmissionError(
                        f"{self.name} cannot generate sequences: it is normalised per sequence, "
                        f"but has no structure for {spelt(codes)[:100]!r}"
                    ) from None
                drawn = spelt(codes), structure
            yield drawn


def distribution(model: Model) -> Distribution:
    """What a probabilistic model generates, or an error that says why it cannot."""
    grammar, normaliser = model.grammar, model.parameters.normaliser

    def refusal(reason: object) -> EmissionError:
        return EmissionError(f"{grammar.name} cannot generate sequences: {reason}; {_REMEDY}")

    if model.scheme != "probabilistic":
        raise refusal(f"its scheme is {model.scheme}")
    if normaliser is None and (obstacle := why_not_generative(grammar)):
        raise refusal(obstacle)
    normaliser = normaliser or Normaliser()
    if normaliser.per_sequence:
        return Foldings(model, normaliser)
    try:
        solver = Solver(system_of(grammar, expand(grammar, model.parameters)))
    except NoSumError as error:
        raise refusal(error) from None
    solution = solver.solve(normaliser.log_factor)
    if solution is None or solution.mean > LONGEST_MEAN:
        raise refusal(f"its total is infinite, or its mean length is over {LONGEST_MEAN:,} nt")
    return Derivations(grammar.name, solution, normaliser.log_total)


def emit(
    model: Model,
    count: int = 1,
    seed: int | None = None,
    min_length: int = 0,
    max_length: int | None = None,
) -> list[Record]:
    """Sequences with their structures, drawn from a probabilistic model."""
    return list(distribution(model).emit(count, seed, min_length, max_length))
