"""The tables of an untied architecture: its length distributions, and its entries with an N."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rnagc.dsl import limits
from rnagc.dsl.arithmetic import Expression, Length, Operation
from rnagc.dsl.grammar import Alternative, Grammar, LengthFactor, Run
from rnagc.runtime.conversion.boundaries import parts_of, rebuilt
from rnagc.runtime.conversion.errors import NotLocalError, at
from rnagc.runtime.conversion.lengths import Lengths, terms, with_lengths
from rnagc.runtime.parameters.definitions import score_shape
from rnagc.runtime.parameters.entries import PAIRS, TAIL, Floats, Mask, canonical_slots, entries_of
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.unknown import SCORE_LETTERS, N, dense_indices
from rnagc.runtime.parameters.values import Parameters

_CANONICAL = np.zeros((len(SCORE_LETTERS),) * 2, bool)
_CANONICAL[PAIRS[:, 0], PAIRS[:, 1]] = True


class Untied(NamedTuple):
    origin: str
    """The name of the table that it stands in for."""
    declaration: str
    """With `{}` for its name."""
    emitted: int
    log_weights: Floats
    """As in `Scores`, with ACGUN$ for each given slot."""
    slope: float = 0.0


def narrowed(group: Lengths) -> list[Run]:
    """The runs, within the lengths that have some weight."""
    endless = (group.points.max(axis=1) > limits.LENGTH) | group.distant.any()
    return [
        Run(run.name, int(row.min()), None if run.most is None and far else int(row.max()))
        for run, row, far in zip(group.runs, group.points, endless, strict=True)
    ]


def with_runs(rule: Alternative, runs: Sequence[Run]) -> Alternative:
    """The rule with these runs in place of their namesakes, and without those that are empty."""
    new = {run.name: [] if run.most == 0 else [run] for run in runs}
    items = rebuilt(rule.items, (new.get(part.name, [part]) for part in parts_of(rule.items)))
    return with_lengths(rule._replace(items=items), {name: 0 for name in new if not new[name]})


def _factors(rule: Alternative, group: Lengths) -> list[LengthFactor]:
    names = {run.name for run in group.runs}
    return [term for read, term in terms(rule) if isinstance(term, LengthFactor) and read & names]


def length_table(
    rule: Alternative, group: Lengths, logs: Floats
) -> tuple[Untied, tuple[Length, ...]] | None:
    """A table of the combinations' log probabilities, and its indices. None if there is one."""
    runs = {k: run for k, run in enumerate(narrowed(group)) if run.least != run.most}
    if not runs:
        return None
    endless = any(run.most is None for run in runs.values())
    points = group.points[list(runs)]
    if len(runs) > (1 if endless else 2) or (endless and points.max() < limits.LENGTH):
        raise NotLocalError(at(rule, "no length table can hold these lengths together"))
    table, slope = np.full(points.max(axis=1) + 1, -np.inf), 0.0
    table[tuple(points)] = logs
    if endless:
        table, slope = _with_linear_tail(rule, table, int(points.min()))
    bounds = (f"{x.least}..{size - 1}" for x, size in zip(runs.values(), table.shape, strict=True))
    declaration = f"length {{}} {', '.join(bounds)}{' tail linear' * endless}"
    origin = next((factor.table for factor in _factors(rule, group)), "run")
    indices = tuple(Length(run.name) for run in runs.values())
    return Untied(origin, declaration, 0, table, slope), indices


def _with_linear_tail(rule: Alternative, logs: Floats, least: int) -> tuple[Floats, float]:
    """The table up to where it becomes a line, or as far as a table can go, and the slope."""
    logs, far = logs[: limits.LENGTH + 1], limits.LENGTH
    slope = (logs[far] - logs[far - 1000]) / 1000
    if not np.isfinite(slope):
        raise NotLocalError(at(rule, "no length table can hold these lengths"))
    line = logs[far] + slope * (np.arange(far + 1) - far)
    bends = np.flatnonzero(abs(logs - line) > 1e-9)
    return logs[: max(least, int(bends.max(initial=-1)) + 1) + 1], float(slope)


def range_conditions(grammar: Grammar, rule: Alternative, group: Lengths) -> Iterator[Expression]:
    """The ranges of the old tables, where the bounds of the runs do not say as much.

    They may be what keeps the grammar unambiguous, and the proof does not look at values.
    """
    if np.prod(np.ptp(group.points, axis=1) + 1) == len(group.totals):
        return
    for factor in _factors(rule, group):
        table, off = grammar.lengths[factor.table], Operation("==", (factor.guard, 0))
        for index, (least, most) in zip(factor.indices, table.ranges, strict=True):
            for bound in [(least, index), *[(index, most)] * (not table.tail)]:
                clause = Operation("<=", bound)
                yield clause if factor.guard == 1 else Operation("or", (off, clause))


def holds_pairs(shape: tuple[int, ...], pairs: Sequence[tuple[int, ...]]) -> Mask:
    grid, mask = np.indices(shape, sparse=True), np.ones(shape, bool)
    for left, right in pairs:
        mask &= _CANONICAL[grid[left], grid[right]]
    return mask


def has_unknown(shape: tuple[int, ...]) -> Mask:
    masks = (axis == N for axis in np.indices(shape, sparse=True))
    return functools.reduce(np.logical_or, masks, np.zeros(shape, bool))


def parameters_of(
    grammar: Grammar, tables: dict[str, Untied], transitions: dict[str, float]
) -> Parameters:
    values = {name: np.array(weight) for name, weight in transitions.items()}
    wanted = {}
    for name, table in tables.items():
        entries, logs = entries_of(grammar)[name], table.log_weights
        if name in grammar.lengths:
            values[name] = entries.place(logs.take(entries.live))
            if grammar.lengths[name].tail:
                values[name + TAIL] = np.array(table.slope)
        else:
            wanted[name] = logs[tuple(map(slice, score_shape(grammar.tables[name])))]
            values[name] = entries.place(wanted[name].take(dense_indices(entries, entries.live)))
    parameters = Parameters("probabilistic", values)

    # The mean of the new entries is seldom what another policy, or a sparse table, gave an N.
    listed = {}
    for name, means in expand(grammar, parameters).tables.items():
        if name in wanted:
            pairs = canonical_slots(grammar, grammar.tables[name])
            differs = ~np.isclose(means, wanted[name], rtol=0, atol=1e-11)
            places = np.argwhere(
                differs & has_unknown(means.shape) & holds_pairs(means.shape, pairs)
            )
            labels = map("".join, np.array(list(SCORE_LETTERS))[places])
            listed[name] = dict(zip(labels, wanted[name][tuple(places.T)].tolist(), strict=True))
    return parameters._replace(unknown_entries={x: y for x, y in listed.items() if y} or None)
