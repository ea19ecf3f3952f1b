"""A probabilistic model as a distribution over sequences with structures."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.report import why_not_generative
from rnagc.runtime.conversion.solver import LONGEST_MEAN, Solution, Solver
from rnagc.runtime.conversion.system import system_of
from rnagc.runtime.emission import expectations
from rnagc.runtime.emission.sampling import Sampler
from rnagc.runtime.formats.records import Record
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.entries import Floats
from rnagc.runtime.parameters.scores import expand

LONGEST_LISTED = 10_000
"""The most lengths that `length_probabilities` lists. Its time grows with their square."""
_BATCH = 1_000_000
"""Nodes that are expected in the derivations drawn together."""
_REMEDY = "`rnagc convert --to probabilistic` makes a model that can"


class EmissionError(Error):
    """A model that cannot generate sequences."""


class Distribution:
    """Sequences of ACGU with structures, each in proportion to its probability under a model."""

    def __init__(self, solution: Solution, name: str, total: float = 1.0) -> None:
        self._solution, self._name = solution, name
        self.total = total
        """The model's probability of all finite derivations. Everything else is conditional on it."""
        self.expected_length = solution.mean
        self.length_deviation = math.sqrt(solution.variance)
        """The standard deviation of the length."""

    @cached_property
    def expected_pairs(self) -> float:
        return expectations.expected_pairs(self._solution)

    @cached_property
    def expected_helices(self) -> float:
        """A helix is a maximal stack of pairs. A lone pair is one, and any bulge ends one."""
        return expectations.expected_helices(self._solution)

    def summary(self) -> dict[str, float]:
        names = "expected_length", "length_deviation", "expected_pairs", "expected_helices", "total"
        return {name: getattr(self, name) for name in names}

    def length_probabilities(self, longest: int) -> Floats:
        """The probability of each length from 0 to `longest`."""
        if not 0 <= longest <= LONGEST_LISTED:
            raise EmissionError(f"the longest length must be from 0 to {LONGEST_LISTED:,}")
        return expectations.length_probabilities(self._solution, longest)

    def emit(self, count: int, seed: int | None = None) -> Iterator[Record]:
        """Records, drawn in batches as they are asked for. A seed and a count always give the same."""
        if count < 0 or (seed or 0) < 0:
            raise EmissionError("the count and the seed cannot be negative")
        return self._records(count, np.random.default_rng(seed))

    def _records(self, count: int, rng: np.random.Generator) -> Iterator[Record]:
        sampler = Sampler(self._solution)
        batch = 1 + int(_BATCH / (self._solution.uses.sum() + self.expected_length))
        for done in range(0, count, batch):
            for number, drawn in enumerate(sampler.draw(rng, min(batch, count - done)), done + 1):
                yield Record(f"{self._name}_{number}", *drawn)


def distribution(model: Model) -> Distribution:
    """What a probabilistic model generates, or an error that says why it cannot."""
    grammar, normaliser = model.grammar, model.parameters.normaliser
    refusal = f"{grammar.name} cannot generate sequences"
    if model.scheme != "probabilistic":
        raise EmissionError(f"{refusal}: its scheme is {model.scheme}; {_REMEDY}")
    if normaliser is None and (obstacle := why_not_generative(grammar)):
        raise EmissionError(f"{refusal}: {obstacle}; {_REMEDY}")
    log_factor, log_total = normaliser or (0.0, 0.0)
    solution = Solver(system_of(grammar, expand(grammar, model.parameters))).solve(log_factor)
    if solution is None or solution.mean > LONGEST_MEAN:
        reason = f"its probabilities have no finite sum, or a mean length over {LONGEST_MEAN:,} nt"
        raise EmissionError(f"{refusal}: {reason}; {_REMEDY}")
    return Distribution(solution, grammar.name, math.exp(solution.log_sums[0] - log_total))


def emit(model: Model, count: int = 1, seed: int | None = None) -> list[Record]:
    """Sequences with their structures, drawn from a probabilistic model."""
    return list(distribution(model).emit(count, seed))
