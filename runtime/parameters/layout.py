"""Parameters as one vector with an entry for each group of tied values, as optimisers want them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from rnagc.dsl.grammar import Grammar
from rnagc.runtime.parameters.entries import TAIL, Floats, Mask, entries_of
from rnagc.runtime.parameters.labels import full_name, labels, unknown_name
from rnagc.runtime.parameters.scores import Counts, Expansion
from rnagc.runtime.parameters.values import (
    ParameterError,
    Parameters,
    group_weights,
    zero_parameters,
)


class Layout:
    """The order of a grammar's free log weights. Fixed and unlisted entries have no place in it.

    `like` says which sparse entries are listed; by default, those that the architecture lists.
    `frozen` names tables, besides those marked @frozen, that `trainable` leaves out.
    """

    def __init__(
        self, grammar: Grammar, like: Parameters | None = None, frozen: Collection[str] = ()
    ) -> None:
        self.grammar = grammar
        self._like = zero_parameters(grammar) if like is None else like
        self._entries = entries_of(grammar)
        for name in frozen:
            if name not in self._entries and name + TAIL not in self._entries:
                raise unknown_name("table with values", name, self._entries)
        weights = group_weights(grammar, self._like)
        self._free = {
            name: np.flatnonzero(np.isnan(entries.fixed) & ~np.isnan(weights[name]))
            for name, entries in self._entries.items()
        }
        self.size = 0
        self.slices: dict[str, slice] = {}
        """Each table's part of the vector."""
        for name, free in self._free.items():
            self.slices[name] = slice(self.size, self.size + len(free))
            self.size += len(free)
        self.trainable: Mask = np.isfinite(self.pack(weights))
        """False for frozen entries, and for those that `like` forbids: no step moves -inf."""
        for name, entries in self._entries.items():
            if entries.frozen or name in frozen or name.removesuffix(TAIL) in frozen:
                self.trainable[self.slices[name]] = False

    @cached_property
    def names(self) -> list[str]:
        """Such as `S.1`, `stack[AU|CG]`, `hairpin[5]` and `hairpin.tail`."""
        return [
            full_name(name, label)
            for name, entries in self._entries.items()
            for label in labels(entries, entries.first[self._free[name]])
        ]

    def pack(self, groups: Mapping[str, Floats]) -> Floats:
        """A vector from a number for each group of tied entries of each table."""
        vector = np.empty(self.size)
        for name, free in self._free.items():
            vector[self.slices[name]] = groups[name][free]
        return vector

    def to_vector(self, parameters: Parameters) -> Floats:
        weights = group_weights(self.grammar, parameters)
        for name, entries in self._entries.items():
            if entries.sparse:
                listed = np.flatnonzero(np.isnan(entries.fixed) & ~np.isnan(weights[name]))
                if not np.array_equal(listed, self._free[name]):
                    raise ParameterError(f"{name} lists other entries than this layout has")
        return self.pack(weights)

    def from_vector(self, vector: Floats, like: Parameters | None = None) -> Parameters:
        """Parameters with the scheme, temperature and policy for N of `like`, or of the layout's.

        Enthalpies, a resolution and all else that describes the old values are dropped.
        """
        if np.shape(vector) != (self.size,):
            raise ParameterError(f"the vector has the shape {np.shape(vector)}, not {(self.size,)}")
        if not (vector < np.inf).all():
            raise ParameterError(f"{self.names[(vector < np.inf).argmin()]} is NaN or +inf")
        values = {}
        for name, entries in self._entries.items():
            groups = entries.fixed.copy()
            groups[self._free[name]] = vector[self.slices[name]]
            values[name] = entries.spread(groups)
        like = self._like if like is None else like
        return Parameters(like.scheme, values, like.unknown, like.temperature)

    def gradient(self, parameters: Parameters | Expansion, counts: Counts) -> Floats:
        """The gradient by the vector of the sum of counts times scores.

        Pass the `Expansion` that gave the scores to save expanding the parameters again.
        """
        if not isinstance(parameters, Expansion):
            parameters = Expansion(self.grammar, parameters)
        return self.pack(parameters.transpose(counts))


def gradient(grammar: Grammar, parameters: Parameters, counts: Counts) -> Floats:
    """The transposed Jacobian of `expand`, in the order of `Layout(grammar, parameters)`."""
    return Layout(grammar, parameters).gradient(parameters, counts)
