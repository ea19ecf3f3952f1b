"""The numbers that make an architecture a model, held as natural-log weights in every scheme."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Grammar, Table
from rnagc.runtime.parameters.entries import Floats, entries_of, flat_indices

Scheme: TypeAlias = Literal["thermodynamic", "probabilistic", "weights"]
Unknown: TypeAlias = Literal["mean", "worst", "zero"]
Number = TypeVar("Number", float, Floats)

GAS_CONSTANT = 1.98717e-3
"""In kcal/(mol K); ViennaRNA's figure."""
ZERO_CELSIUS = 273.15
MEASURED_AT = 37.0
"""The temperature, in Celsius, at which free energies are tabulated."""

_SCORE_UNITS = {"thermodynamic": "kcal/mol", "probabilistic": "ln p", "weights": "weight"}


class ParameterError(Error):
    """Values that do not fit their architecture, or a request that they cannot meet."""


class Thermal(NamedTuple):
    """How one table's free energies follow the temperature, in kcal/mol.

    An entry's energy is min(ceiling, multiple * truncated(dH - (dH - dG) * T / T37)). The arrays
    are shaped like the table's values; +inf forbids an entry, and NaN leaves a sparse one unlisted.
    """

    energies: Floats
    """dG at 37 C, before the multiple and the ceiling."""
    enthalpies: Floats
    ceiling: float | None = None
    multiples: Floats | None = None
    """For an entry that is a whole number of equal steps, as a loop's asymmetry is."""


class Normaliser(NamedTuple):
    """Makes weights a distribution: P(sequence, structure) = weight * factor^length / total."""

    log_factor: float = 0.0
    log_total: float = 0.0
    per_sequence: bool = False
    """The weight is first divided by the partition function of its sequence."""

    def log_weight(self, length: int) -> float:
        return length * self.log_factor - self.log_total


class Parameters(NamedTuple):
    """Values for an architecture's tables. Nothing changes the arrays once they are here."""

    scheme: Scheme
    values: Mapping[str, Floats]
    """Log weights of each table that has values of its own; a tail's slope is "NAME.tail".

    A residue axis is ACGU, or ACGU$ for a slot that can hold the sequence's end. A length axis runs
    from 0. NaN marks an unlisted entry of a sparse table. A cumulative table holds its increments.
    Lengths below the range, and pairs that the grammar does not allow, are ignored.
    """
    unknown: Unknown = "mean"
    """How an entry with an N is scored from those that it could stand for."""
    temperature: float = MEASURED_AT
    enthalpies: Mapping[str, Thermal] | None = None
    resolution: float | None = None
    """The step, in kcal/mol, to which rescaled energies and tails are truncated."""
    normaliser: Normaliser | None = None
    """Only in a probabilistic model that is normalised as a whole, and not table by table."""
    unknown_entries: Mapping[str, Mapping[str, float]] | None = None
    """Log weights that replace those of `unknown`, by table and by a label such as "ANCG"."""

    @property
    def unit(self) -> str:
        """The unit of a structure's score."""
        return _SCORE_UNITS[self.scheme]

    @property
    def value_unit(self) -> str:
        """The unit in which people read and write table entries."""
        return "probability" if self.scheme == "probabilistic" else self.unit

    @property
    def rt(self) -> float:
        """The thermal energy in kcal/mol."""
        return (ZERO_CELSIUS + self.temperature) * GAS_CONSTANT

    @property
    def quantum(self) -> float | None:
        """The size of one `resolution` step as a log weight; positive."""
        return None if self.resolution is None else self.resolution / self.rt

    def to_score(self, log_weight: Number) -> Number:
        # Subtracting from zero avoids a negative zero, which would print as -0.00.
        return 0.0 - self.rt * log_weight if self.scheme == "thermodynamic" else log_weight

    def to_log_weight(self, score: Number) -> Number:
        return 0.0 - score / self.rt if self.scheme == "thermodynamic" else score

    def to_values(self, log_weights: Floats) -> Floats:
        """Table entries in `value_unit`."""
        with np.errstate(over="ignore"):
            probabilistic = self.scheme == "probabilistic"
            return np.asarray(np.exp(log_weights) if probabilistic else self.to_score(log_weights))

    def from_values(self, values: Floats) -> Floats:
        """The log weights of entries in `value_unit`; NaN for a negative probability."""
        with np.errstate(all="ignore"):
            probabilistic = self.scheme == "probabilistic"
            return np.asarray(np.log(values) if probabilistic else self.to_log_weight(values))


def zero_parameters(grammar: Grammar) -> Parameters:
    """Weights that are 0 wherever the architecture leaves them free."""
    values = {}
    for name, entries in entries_of(grammar).items():
        groups = np.zeros(len(entries.first))
        if isinstance(entries.table, Table) and entries.sparse:
            places = flat_indices(entries.table.listed, entries.shape)
            groups[:] = np.nan
            groups[entries.group[np.isin(entries.live, places, kind="table")]] = 0.0
        values[name] = entries.spread(np.where(np.isnan(entries.fixed), groups, entries.fixed))
    return Parameters("weights", values)


def group_weights(grammar: Grammar, parameters: Parameters) -> dict[str, Floats]:
    """The log weight of each group of tied entries, once the values are seen to fit the grammar."""
    weights = {}
    for name, entries in entries_of(grammar).items():
        if name not in parameters.values:
            raise ParameterError(f"the parameters have no values for {name}")
        values = parameters.values[name]
        if np.shape(values) != entries.shape:
            raise ParameterError(f"{name} has the shape {np.shape(values)}, not {entries.shape}")
        groups = weights[name] = entries.gather(values)
        if (groups == np.inf).any() or (not entries.sparse and np.isnan(groups).any()):
            raise ParameterError(f"{name} holds NaN or an infinitely favourable value")
    return weights
