"""Probabilities for an architecture in which some residue is emitted by no factor.

Such a residue is uniform, but no table can hold its 1/4. So the model's normaliser gives 1/4 to
every residue, and the tables that do emit hold odds against that.
"""

from __future__ import annotations

import math

import numpy as np

from rnagc.dsl.grammar import (
    BASES,
    CANONICAL_PAIRS,
    Alternative,
    Call,
    Grammar,
    Pair,
    Table,
    TableFactor,
    walk,
)
from rnagc.runtime.parameters.entries import entries_of
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import Normaliser, Parameters, group_weights
from rnagc.runtime.training.settings import TrainingError

UNIFORM = Normaliser(-math.log(len(BASES)))


def _unemitted(grammar: Grammar, rule: Alternative) -> set[str]:
    names = set()
    for item in walk(rule.items):
        if not isinstance(item, Call):
            names |= {item.left, item.right} if isinstance(item, Pair) else {item.name}
    factors = (x for x in rule.factors if isinstance(x, TableFactor))
    return names.difference(*(x.residues[: grammar.tables[x.table].emitted] for x in factors))


def normaliser_of(grammar: Grammar) -> Normaliser | None:
    return UNIFORM if any(_unemitted(grammar, x) for x in grammar.alternatives()) else None


def pair_mass(grammar: Grammar, rule: Alternative) -> float:
    """The chance that uniform residues can form the rule's unemitted pairs."""
    names = _unemitted(grammar, rule)
    pairs = sum(isinstance(x, Pair) and {x.left, x.right} <= names for x in walk(rule.items))
    return 1.0 if grammar.pairs == "any" else (len(CANONICAL_PAIRS) / len(BASES) ** 2) ** pairs


def from_odds(grammar: Grammar, parameters: Parameters) -> Parameters:
    if parameters.normaliser != UNIFORM:
        return parameters
    return _scaled(grammar, parameters, UNIFORM.log_factor)._replace(normaliser=None)


def to_odds(grammar: Grammar, probabilities: Parameters) -> Parameters:
    """The probabilities as they are, if every residue is emitted."""
    if normaliser_of(grammar) is None:
        return probabilities
    odds = _scaled(grammar, probabilities, -UNIFORM.log_factor)
    before, after = (expand(grammar, x).tables for x in (probabilities, odds))
    factors = (x for rule in grammar.alternatives() for x in rule.factors)
    for name in sorted({x.table for x in factors if isinstance(x, TableFactor)}):
        table = grammar.tables[name]
        bases = (slice(len(BASES)),) * len(table.slots)
        if not np.allclose(
            after[name][bases] + table.emitted * UNIFORM.log_factor, before[name][bases]
        ):
            rule = next(x for x in grammar.alternatives() if _unemitted(grammar, x))
            raise TrainingError(
                f"{rule.position.file}:{rule.position.line}: a residue of {rule.head} is emitted"
                f" by no factor, and the ties of {name} leave no room for its 1/4;"
                " give it a factor such as base[a], or train weights with cml or online"
            )
    return odds._replace(normaliser=UNIFORM)


def _scaled(grammar: Grammar, parameters: Parameters, log_factor: float) -> Parameters:
    """With that factor for each residue that a free entry emits."""
    weights = group_weights(grammar, parameters)
    values = {
        name: x.spread(weights[name] + log_factor * x.table.emitted * np.isnan(x.fixed))
        for name, x in entries_of(grammar).items()
        if isinstance(x.table, Table)
    }
    return parameters._replace(values={**parameters.values, **values})
