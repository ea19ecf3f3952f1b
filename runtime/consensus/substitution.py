"""Reversible substitution processes, and the trained values that methods share."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.source import BUILT_IN
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.formats.streams import StrPath, open_input, open_output
from rnagc.runtime.loading import load
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.named import with_values

SHIPPED = BUILT_IN / "consensus.json"
_FORMAT, _VERSION = "rnagc consensus values", 1
_STATES = {"any": 4, "unpaired": 4, "paired": 16}


@dataclass(frozen=True, eq=False)
class Process:
    """States are ACGU, or for a pair 4 * left + right."""

    frequencies: Floats
    flux: Floats
    """Symmetric: substitutions from one state to another, per site and unit of time."""

    def transitions(self, times: Floats) -> Floats:
        """exp(Q t) for each time: the probability of each state, given the ancestor's."""
        rates, left, right = self._spectrum
        matrices: Floats = (left * np.exp(times[:, None, None] * rates)) @ right
        return np.maximum(matrices, 1e-15)  # rounding may leave an entry below zero

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        root = np.sqrt(self.frequencies)
        rates, vectors = np.linalg.eigh(
            (self.flux - np.diag(self.flux.sum(1))) / np.outer(root, root)
        )
        return np.minimum(rates, 0), vectors / root[:, None], vectors.T * root


@dataclass(frozen=True, eq=False)
class Values:
    """What `train_consensus` learns from alignments."""

    any: Process
    """Of all columns alike, for estimating trees."""
    unpaired: Process
    paired: Process
    pair_scores: Floats
    """Log odds that two rows hold two canonical pairs, in paired against unpaired columns."""
    rules: Mapping[str, float]
    """The probabilities of g6's rules."""
    provenance: Mapping[str, Any]

    @cached_property
    def prior(self) -> Model:
        """g6, blind to the residues."""
        model = load(BUILT_IN / "g6.rnag")
        weights = {rule: float(np.log(p)) for rule, p in self.rules.items()}
        return model.replace(parameters=with_values(model.grammar, model.parameters, weights))

    def save(self, path: StrPath) -> None:
        fields: dict[str, Any] = {"format": _FORMAT, "version": _VERSION}
        fields |= {"provenance": self.provenance, "rules": self.rules}
        fields["pair_scores"] = self.pair_scores.tolist()
        for name in _STATES:
            process = getattr(self, name)
            fields[name] = {key: getattr(process, key).tolist() for key in ("frequencies", "flux")}
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
        with open_output(path) as stream:
            stream.write("{\n" + ",\n".join(lines) + "\n}\n")


def read_values(path: StrPath) -> Values:
    with open_input(path) as stream:
        text = stream.read()
    try:
        fields = json.loads(text)
        if fields["format"] != _FORMAT:
            raise ValueError(f"its format is not {_FORMAT!r}")
        if fields["version"] != _VERSION:
            raise Error(f"{path}: version {fields['version']} needs a newer rnagc")
        any_column, unpaired, paired = (_process(fields[name], n) for name, n in _STATES.items())
        rules = {rule: float(_numbers(p, (), above=0)) for rule, p in fields["rules"].items()}
        scores = _numbers(fields["pair_scores"], (6, 6))
        return Values(any_column, unpaired, paired, scores, rules, fields.get("provenance", {}))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Error(f"{path}: not a file of consensus values: {cause}") from None


@cache
def shipped_values() -> Values:
    return read_values(SHIPPED)


def _process(fields: Mapping[str, Any], states: int) -> Process:
    flux = _numbers(fields["flux"], (states, states))
    if (flux < 0).any() or not np.allclose(flux, flux.T):
        raise ValueError("a flux must be symmetric and not negative")
    return Process(_numbers(fields["frequencies"], (states,), above=0), flux)


def _numbers(given: Any, shape: tuple[int, ...], above: float = -np.inf) -> Floats:
    numbers = np.array(given, np.float64)
    if numbers.shape != shape or not ((numbers > above) & (numbers < np.inf)).all():
        raise ValueError(f"expected finite numbers above {above}, in the shape {shape}")
    return numbers
