"""Maximum-likelihood residue tables."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from rnagc.dsl.grammar import BASES, Grammar, Table
from rnagc.runtime.parameters.definitions import outcomes
from rnagc.runtime.parameters.entries import Entries, Floats, Indices, Mask, entries_of
from rnagc.runtime.parameters.scores import Counts, Expansion, expand
from rnagc.runtime.parameters.unknown import dense_indices
from rnagc.runtime.parameters.values import Parameters
from rnagc.runtime.training.simplices import Simplices

Groups = dict[str, Floats]
"""By table, a number for each group of tied entries."""

LEAST_COUNT = 1e-12
"""Stands for zero, so that a context that was never seen still has a distribution."""


class Distributions:
    """The free probabilities of one table, or of all transitions, and the sums that bind them.

    Each entry has a distribution (`rows`), a group and a multiplicity. `weights` has the log
    weight of each group, which only those that are not `free` keep.
    """

    def __init__(
        self, rows: Indices, groups: Indices, times: Floats, weights: Floats, free: Mask
    ) -> None:
        matrix = sparse.csr_array((times, (rows, groups)), (rows.max(initial=0) + 1, len(weights)))
        self.free = np.flatnonzero(free * matrix.sum(axis=0))
        self._weights = np.where(free, 0.0, weights)
        room = 1 - matrix @ np.exp(np.where(free, -np.inf, weights))
        shares = matrix[:, self.free]
        used = shares.sum(axis=1) > 0
        # Set weights that fill a distribution by themselves are no probabilities.
        self.simplices = Simplices(shares[used], np.where(room > 1e-9, room, 1.0)[used])

    def estimate(self, counts: Floats) -> Floats:
        """The log weight of every group, from the count of every group."""
        if not len(self.free):
            return self._weights
        return self.place(self.simplices.solve(np.maximum(counts[self.free], LEAST_COUNT))[0])

    def place(self, logs: Floats) -> Floats:
        weights = self._weights.copy()
        weights[self.free] = logs
        return weights


def emission_distributions(entries: Entries, weights: Floats, free: Mask) -> Distributions:
    """One for each context. An entry that emits nothing is in none, and so gets a weight of 1."""
    assert isinstance(entries.table, Table)
    emitted = entries.table.emitted
    emits = np.full(len(entries.live), emitted > 0)
    for slot in range(emitted):
        emits &= np.unravel_index(entries.live, entries.shape)[slot] < len(BASES)
    rows = entries.live[emits] % math.prod(entries.shape[emitted:])
    return Distributions(rows, entries.group[emits], np.ones(len(rows)), weights, free)


def with_groups(grammar: Grammar, like: Parameters, groups: Mapping[str, Floats]) -> Parameters:
    tables = entries_of(grammar)
    values = {name: tables[name].spread(weights) for name, weights in groups.items()}
    return like._replace(values={**like.values, **values})


def pooling(grammar: Grammar) -> Grammar:
    """The grammar in which counts pass straight through Bayes' rule and sparse entries."""

    def plain(table: Table) -> Table:
        definition = table.definition and table.definition._replace(bayes=False)
        return _default(table._replace(definition=definition))

    return grammar._replace(tables={name: plain(table) for name, table in grammar.tables.items()})


def _default(table: Table) -> Table:
    return table._replace(sparse=False) if table.definition else table


def coupled_tables(grammar: Grammar) -> list[str]:
    """The tables whose scores are not linear in the parameters, with all that they are tied to."""

    def reads(table: Table) -> set[str]:
        terms = table.definition.summands if table.definition else ()
        return {term.table for term in terms} & grammar.tables.keys()

    found = {
        name
        for name, table in grammar.tables.items()
        if table.definition
        and (table.definition.bayes or any("_" in x.indices for x in table.definition.summands))
    }
    for _ in grammar.tables:
        for name, table in grammar.tables.items():
            if name in found or reads(table) & found:
                found |= {name, *reads(table)}
    return [name for name in grammar.tables if name in found]


def refine(
    grammar: Grammar,
    start: Parameters,
    counts: Counts,
    distributions: Mapping[str, Distributions],
    pooled: Groups,
    pseudocounts: Groups,
) -> Groups:
    """Maximise the likelihood of the coupled tables numerically, from the pooled counts.

    The variables are the logs of counts, so every point that is tried obeys every tie and sum.
    """
    names = coupled_tables(grammar)
    part = grammar._replace(tables={name: _default(grammar.tables[name]) for name in names})
    counts = Counts({name: counts.tables[name] for name in names if name in counts.tables}, {}, {})
    own = {x: distributions[x] for x in names if x in distributions and len(distributions[x].free)}
    if not own:
        return {}
    parts = [np.maximum(pooled[name][one.free], LEAST_COUNT) for name, one in own.items()]
    origin, edges = np.concatenate(parts), np.cumsum([len(x) for x in parts])[:-1]
    scale = 1 / np.sqrt(origin + 1)

    def objective(point: Floats) -> tuple[float, Floats, Groups]:
        tried = np.split(origin * np.exp(np.clip(point * scale, -30, 30)), edges)
        solved = {name: own[name].simplices.solve(x) for name, x in zip(own, tried, strict=True)}
        groups = {name: own[name].place(logs) for name, (logs, _) in solved.items()}
        expansion = Expansion(part, with_groups(grammar, start, groups))
        gradient = expansion.transpose(counts)
        value: float = sum(
            float(x[x > 0] @ expansion.scores.tables[name][x > 0])
            for name, x in counts.tables.items()
        )
        slopes = []
        for name, (logs, backward) in solved.items():
            extra = pseudocounts[name][own[name].free]
            value += float(extra @ logs)
            slopes.append(backward(gradient[name][own[name].free] + extra))
        return -value, -np.concatenate(slopes) * scale, groups

    options = {"maxiter": 500, "ftol": 1e-14, "gtol": 1e-5}
    found = minimize(  # type: ignore[call-overload]
        lambda x: objective(x)[:2],
        np.zeros(len(origin)),
        jac=True,
        method="L-BFGS-B",
        options=options,
    )
    return objective(found.x)[2]


def listed_entries(
    grammar: Grammar, fitted: Parameters, name: str, counts: Counts, pseudocount: float
) -> Floats:
    """For each group of a sparse table: its share of its context's counts, times the weight that
    the default gives the whole context. The pseudocounts are spread as the default is."""
    table, entries = grammar.tables[name], entries_of(grammar)[name]
    unlisted = with_groups(grammar, fitted, {name: np.full(len(entries.first), np.nan)})
    emitted = tuple(range(table.emitted))
    mask = outcomes(grammar, table, emitted)
    default = np.exp(expand(grammar, unlisted).tables[name])
    seen = counts.tables.get(name, 0.0) * np.broadcast_to(mask, default.shape)
    mass = np.maximum((default * mask).sum(emitted, keepdims=True), LEAST_COUNT)
    extra = max(pseudocount, LEAST_COUNT) * np.broadcast_to(mask, default.shape)
    prior = extra.sum(emitted, keepdims=True)
    totals = (seen.sum(emitted, keepdims=True) + prior) / mass
    places = dense_indices(entries, entries.live)
    top, bottom = (
        np.bincount(entries.group, np.broadcast_to(x, default.shape).take(places))
        for x in (seen + prior * default / mass, totals)
    )
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(top / bottom))


def sparse_sums(grammar: Grammar, fitted: Parameters) -> dict[str, float]:
    """For each sparse table that emits, the most by which it overfills a context.

    Listing an entry does not scale the default down, so the rule's transition must make up for it.
    """
    names = [name for name, table in grammar.tables.items() if table.sparse and table.emitted]
    if not names:
        return {}
    defaults = {name: np.full(len(entries_of(grammar)[name].first), np.nan) for name in names}
    both = [expand(grammar, x).tables for x in (fitted, with_groups(grammar, fitted, defaults))]
    sums = {}
    for name in names:
        table = grammar.tables[name]
        emitted = tuple(range(table.emitted))
        mask, bases = outcomes(grammar, table, emitted), (slice(len(BASES)),) * len(table.slots)
        whole, default = ((np.exp(x[name]) * mask)[bases].sum(emitted) for x in both)
        room = np.maximum(default, LEAST_COUNT) if table.definition else 1.0
        sums[name] = max(float(np.max(whole / room)), 1.0)
    return sums
