"""The lengths that an alternative's runs can take, with their weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from rnagc.dsl.arithmetic import Expression, Operation, measured, substitute
from rnagc.dsl.grammar import BASES, Alternative, LengthFactor, Run, SlopeFactor, TableFactor, walk
from rnagc.runtime.conversion.errors import NoSumError, at
from rnagc.runtime.parameters.definitions import evaluate_all
from rnagc.runtime.parameters.entries import Floats, Indices, Mask
from rnagc.runtime.parameters.scores import Scores

HORIZON = 50_000
"""A sum over an endless run stops here, and counts only if it has faded to nothing by then."""
MOST_POINTS = 4_000_000
"""Combinations of lengths that are scored together."""


class Lengths(NamedTuple):
    """Runs whose lengths are scored together, and each combination that has some weight."""

    runs: tuple[Run, ...]
    points: Indices
    """A row for each run and a column for each combination."""
    totals: Indices
    log_weights: Floats
    """The residues of the runs included."""
    distant: Mask
    """Where an endless run is near the end of the sum."""


def runs_of(rule: Alternative) -> list[Run]:
    return [item for item in walk(rule.items) if isinstance(item, Run)]


def clauses(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Operation) and condition.operator == "and":
        for operand in condition.operands:
            yield from clauses(operand)
    else:
        yield condition


def terms(rule: Alternative) -> list[tuple[frozenset[str], Expression | LengthFactor]]:
    """Each clause of the condition and each length factor, with the names that it measures."""
    factors = [factor for factor in rule.factors if isinstance(factor, LengthFactor)]
    return [
        *((measured(clause), clause) for clause in clauses(rule.condition)),
        *((measured(x.guard).union(*map(measured, x.indices)), x) for x in factors),
    ]


def connected(names: Iterable[str], links: Iterable[Iterable[str]]) -> list[list[str]]:
    """The names, in their order, in the groups that the links join."""
    group = {name: number for number, name in enumerate(names)}
    for link in links:
        joined = {group[name] for name in link if name in group}
        group = {name: min(joined) if old in joined else old for name, old in group.items()}
    return [[x for x in group if group[x] == number] for number in sorted(set(group.values()))]


def with_lengths(rule: Alternative, lengths: Mapping[str, Expression]) -> Alternative:
    """The rule with other expressions in place of some lengths."""
    factors = tuple(
        LengthFactor(
            x.table, tuple(substitute(i, lengths) for i in x.indices), substitute(x.guard, lengths)
        )
        if isinstance(x, LengthFactor)
        else x
        for x in rule.factors
    )
    return rule._replace(factors=factors, condition=substitute(rule.condition, lengths))


def length_weights(rule: Alternative, scores: Scores, grid: Mapping[str, Indices]) -> Floats:
    """The log weight of the terms that measure the grid's names; with none, of constant ones."""
    total = np.zeros(np.broadcast_shapes(*(axis.shape for axis in grid.values())))
    for names, term in terms(rule):
        if names <= grid.keys() and bool(names) == bool(grid):
            if isinstance(term, LengthFactor):
                total += np.where(evaluate_all(term.guard, grid), _entries(term, scores, grid), 0)
            else:
                total += np.where(evaluate_all(term, grid), 0, -np.inf)
    return total


def _entries(factor: LengthFactor, scores: Scores, grid: Mapping[str, Indices]) -> Floats:
    indices = [evaluate_all(index, grid) for index in factor.indices]
    table = scores.length(factor.table, max(int(indices[0].max()), 0) + 1)
    # Every index outside the table lands on a border that is forbidden.
    bordered = np.pad(table, (0, 1), constant_values=-np.inf)
    places = (np.clip(index, -1, size) for index, size in zip(indices, table.shape, strict=True))
    return np.asarray(bordered[tuple(places)])


def constant_weight(rule: Alternative, scores: Scores) -> float:
    """The log weight of all that reads neither a residue nor a length."""
    total = float(length_weights(rule, scores, {}))
    total += float(scores.tables[rule.transition]) if rule.transition else 0.0
    for factor in rule.factors:
        if isinstance(factor, SlopeFactor):
            total += scores.slope(factor.table)
        elif isinstance(factor, TableFactor) and not factor.residues:
            total += float(scores.tables[factor.table])
    return total


def run_factors(rule: Alternative, run: Run) -> list[TableFactor]:
    return [x for x in rule.factors if isinstance(x, TableFactor) and x.residues == (run.name,)]


def residue_factors(rule: Alternative) -> list[TableFactor]:
    """The factors that read single residues."""
    runs = {run.name for run in runs_of(rule)}
    factors = (x for x in rule.factors if isinstance(x, TableFactor))
    return [x for x in factors if x.residues and x.residues[0] not in runs]


def run_weights(rule: Alternative, run: Run, scores: Scores) -> Floats:
    """The log weight of A, C, G, U and N in a run."""
    tables = (scores.tables[x.table][: len(BASES) + 1] for x in run_factors(rule, run))
    return sum(tables, np.zeros(len(BASES) + 1))


def length_groups(rule: Alternative, scores: Scores) -> tuple[Lengths, ...]:
    runs = {run.name: run for run in runs_of(rule)}
    groups = connected(runs, (names for names, _ in terms(rule)))
    return tuple(_lengths(rule, tuple(runs[name] for name in group), scores) for group in groups)


def _lengths(rule: Alternative, runs: tuple[Run, ...], scores: Scores) -> Lengths:
    bounded = math.prod(run.most - run.least + 1 for run in runs if run.most is not None)
    endless = [number for number, run in enumerate(runs) if run.most is None]
    reach = min(HORIZON, int((MOST_POINTS // bounded) ** (1 / max(len(endless), 1))))
    if reach < (100 if endless else 1):
        raise NoSumError(at(rule, "too many combinations of lengths are scored together"))
    ranges = [range(x.least, x.least + reach if x.most is None else x.most + 1) for x in runs]
    grid = dict(zip((run.name for run in runs), np.ix_(*ranges), strict=True))
    weights = length_weights(rule, scores, grid)
    for run in runs:
        each = np.logaddexp.reduce(run_weights(rule, run, scores)[: len(BASES)])
        weights += grid[run.name] * each if each > -np.inf else np.where(grid[run.name], each, 0)
    places = np.array(np.nonzero(weights > -np.inf))
    points = places + np.array([[run.least] for run in runs])
    distant = (places[endless] >= 0.95 * reach).any(axis=0)
    return Lengths(runs, points, points.sum(axis=0), weights[tuple(places)], np.asarray(distant))
