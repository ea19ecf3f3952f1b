"""From counts to the probabilities under which they are most likely."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from rnagc.dsl.grammar import Grammar, Table
from rnagc.runtime.parameters.entries import Floats, Mask, entries_of
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.scores import Counts, Expansion
from rnagc.runtime.parameters.unknown import N
from rnagc.runtime.parameters.values import Parameters, group_weights
from rnagc.runtime.training import emissions, uniform
from rnagc.runtime.training.emissions import Distributions, Groups, with_groups
from rnagc.runtime.training.lengths import fit_lengths


def estimate(
    grammar: Grammar,
    counts: Counts,
    start: Parameters,
    pseudocount: float = 1.0,
    frozen: Collection[str] = (),
    short_tails: bool = False,
) -> Parameters:
    """`start` gives the values of frozen tables, and says what is listed and what is forbidden."""
    start = uniform.from_odds(grammar, start)
    tables, weights = entries_of(grammar), group_weights(grammar, start)
    layout = Layout(grammar, start, frozen)
    free = {
        name: np.isnan(entries.fixed)
        & np.isfinite(weights[name])
        & layout.trainable[layout.slices[name]].any()
        for name, entries in tables.items()
    }
    fitted = Parameters("probabilistic", start.values)
    fitted = with_groups(grammar, fitted, {x: np.where(free[x], 0.0, weights[x]) for x in tables})
    transitions = {rule.transition for rule in grammar.alternatives()}
    plain = emissions.pooling(grammar)
    pooled = Expansion(plain, fitted).transpose(counts)

    distributions = {
        name: emissions.emission_distributions(entries, weights[name], free[name])
        for name, entries in tables.items()
        if isinstance(entries.table, Table) and not entries.sparse and name not in transitions
    }
    extra: Groups = {
        name: pseudocount * np.bincount(tables[name].group).astype(float) for name in distributions
    }
    smoothed = {name: pooled[name] + extra[name] for name in distributions}
    groups = {name: one.estimate(smoothed[name]) for name, one in distributions.items()}
    fitted = with_groups(grammar, fitted, groups)
    groups = emissions.refine(grammar, fitted, counts, distributions, smoothed, extra)
    fitted = with_groups(grammar, fitted, groups)

    counts = _with_constants(grammar, counts)
    lengths = fit_lengths(grammar, fitted, counts, pseudocount, frozen, short_tails)
    fitted = fitted._replace(values={**fitted.values, **lengths.values})
    for name, entries in tables.items():
        if entries.sparse and free[name].any():
            listed = emissions.listed_entries(grammar, fitted, name, counts, pseudocount)
            listed = np.where(free[name], listed, weights[name])
            fitted = with_groups(grammar, fitted, {name: listed})

    sums = emissions.sparse_sums(grammar, fitted)
    masses = [
        mass
        * uniform.pair_mass(grammar, rule)
        * math.prod(sums.get(factor.table, 1.0) for factor in rule.factors)
        for rule, mass in zip(grammar.alternatives(), lengths.masses, strict=True)
    ]
    groups = _transitions(grammar, pooled, masses, pseudocount, weights, free)
    return uniform.to_odds(grammar, with_groups(grammar, fitted, groups))


def without_unknown(counts: Counts) -> Counts:
    """The counts less every emission that touches an N."""
    tables = {name: np.maximum(table, 0.0) for name, table in counts.tables.items()}
    for table in tables.values():
        for axis in range(table.ndim):
            np.moveaxis(table, axis, 0)[N] = 0
    return counts._replace(tables=tables)


def _with_constants(grammar: Grammar, counts: Counts) -> Counts:
    """The counts, with those of the lengths that the definitions of residue tables read."""
    uses = {name: float(np.sum(counts.tables.get(name, 0.0))) for name in grammar.tables}
    for name, table in reversed(list(grammar.tables.items())):
        for term in table.definition.summands if table.definition else ():
            times = uses[name] * term.coefficient
            if term.table in uses:
                uses[term.table] += times
                continue
            index = [x for x in term.indices if isinstance(x, int)]
            shape = [high + 1 for _, high in grammar.lengths[term.table].ranges]
            lengths: Floats = np.zeros(np.maximum(shape, np.add(index, 1)))
            lengths[tuple(index)] = times
            counts += Counts({}, {term.table: lengths}, {})
    return counts


def _transitions(
    grammar: Grammar,
    counts: Groups,
    masses: list[float],
    pseudocount: float,
    weights: Groups,
    free: dict[str, Mask],
) -> Groups:
    """For each nonterminal, its rules' transitions times their masses sum to one."""
    rules = list(grammar.alternatives())
    chosen = [(x.head, x.transition, m) for x, m in zip(rules, masses, strict=True) if x.transition]
    _, rows = np.unique([head for head, _, _ in chosen], return_inverse=True)
    names, columns = np.unique([name for _, name, _ in chosen], return_inverse=True)
    distributions = Distributions(
        rows,
        columns,
        np.array([mass for _, _, mass in chosen]),
        np.concatenate([weights[name] for name in names]),
        np.concatenate([free[name] for name in names]),
    )
    seen = np.concatenate([counts[name] for name in names]) + pseudocount * np.bincount(columns)
    return dict(zip(names.tolist(), distributions.estimate(seen)[:, None], strict=True))
