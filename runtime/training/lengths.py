"""Maximum-likelihood length tables.

A rule may read only some entries of a table, or several tables at once, so its lengths need not sum
to one. The tables are fitted as a log-linear model of each rule's lengths. What they then sum to is
the rule's mass, by which its transition is divided.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from rnagc.dsl.arithmetic import Expression, Operation, measured
from rnagc.dsl.grammar import Alternative, Grammar, LengthFactor, Run, TableFactor, walk
from rnagc.runtime.parameters.definitions import evaluate_all
from rnagc.runtime.parameters.entries import TAIL, Floats, Indices, length_shape, strides, totals
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.scores import Counts, Expansion
from rnagc.runtime.parameters.values import Parameters
from rnagc.runtime.training.emissions import LEAST_COUNT

_HORIZON = 4096
"""How far past its table a falling tail is summed."""
_MOST_POINTS = 200_000
_STEEPEST = {"linear": (-5.0, -0.01), "log": (-50.0, -1.5)}
"""Bounds on slopes, within which a tail has a finite sum and gives every length some mass."""
_FIRST_SLOPE = {"linear": -0.1, "log": -3.0}
_ROUNDS = 4
_FAR = 16
"""A short log tail meets the geometric one at this many times the table's last length."""


class _Term(NamedTuple):
    table: str
    places: Indices
    """For each combination of a rule's lengths, the flat index that it reads."""
    power: Floats
    """The multiple of the entry that it scores; 0 where a guard fails."""


class _Use(NamedTuple):
    """All the combinations of lengths that one rule can take."""

    terms: list[_Term]
    points: int
    multiple: int = 1
    """How many ways the runs that no factor measures can go."""


class LengthFit(NamedTuple):
    values: Mapping[str, Floats]
    masses: list[float]
    """For each of the grammar's alternatives."""


def fit_lengths(
    grammar: Grammar,
    start: Parameters,
    counts: Counts,
    pseudocount: float,
    frozen: Collection[str],
    short_tails: bool,
) -> LengthFit:
    """`counts` has the transitions, and the lengths that rules and definitions read."""
    rules = list(grammar.alternatives())
    shapes = {name: _extent(grammar, name, counts) for name in grammar.lengths}
    uses = [_use(grammar, rule, shapes) for rule in rules]
    sharers = Counter(rule.transition for rule in rules)
    observed = [
        (use, float(counts.tables.get(rule.transition, 0.0)) / sharers[rule.transition])
        for rule, use in zip(rules, uses, strict=True)
        if rule.transition and use.terms
    ]
    stems = {x.table for rule in rules if not rule.transition for x in _factors(grammar, rule)}
    for name in sorted(stems):
        places = np.arange(grammar.lengths[name].ranges[0][0], shapes[name][0])
        whole = _Use([_Term(name, places, np.ones(len(places)))], len(places))
        elsewhere = sum(n for use, n in observed for term in use.terms if term.table == name)
        observed.append((whole, max(np.sum(counts.lengths.get(name, 0.0)) - elsewhere, 0.0)))

    problem = _Problem(grammar, start, counts, shapes, frozen, [use for use, _ in observed])
    times = np.array([n for _, n in observed])
    vector = problem.solve(times, max(pseudocount, LEAST_COUNT), short_tails)
    scores = problem.scores(vector)[1]
    masses = [use.multiple * float(_weights(use, scores).sum()) for use in uses]
    return LengthFit(problem.layout.from_vector(vector).values, masses)


def _extent(grammar: Grammar, name: str, counts: Counts) -> tuple[int, ...]:
    """A flat tail has no sum, so it is taken to end at the greatest length that was seen."""
    table = grammar.lengths[name]
    if table.tail is None:
        return length_shape(table)
    size = length_shape(table)[0]
    seen = int(np.flatnonzero(counts.lengths.get(name, np.zeros(0)) > 1e-3).max(initial=0)) + 1
    return (max(seen, size if table.tail == "flat" else size + _HORIZON),)


def _factors(grammar: Grammar, rule: Alternative) -> Iterator[LengthFactor]:
    return (factor for factor in rule.factors if isinstance(factor, LengthFactor))


def _constants(grammar: Grammar, name: str, power: float) -> Iterator[tuple[LengthFactor, float]]:
    """The lengths that a residue table's definition reads."""
    definition = grammar.tables[name].definition
    for term in definition.summands if definition and not definition.bayes else ():
        if term.table in grammar.tables:
            yield from _constants(grammar, term.table, power * term.coefficient)
        else:
            indices = tuple(x for x in term.indices if not isinstance(x, str))
            yield LengthFactor(term.table, indices), power * term.coefficient


def _conjuncts(condition: Expression) -> list[Expression]:
    if isinstance(condition, Operation) and condition.operator == "and":
        return [part for operand in condition.operands for part in _conjuncts(operand)]
    return [condition]


def _use(grammar: Grammar, rule: Alternative, shapes: Mapping[str, tuple[int, ...]]) -> _Use:
    runs = {item.name: item for item in walk(rule.items) if isinstance(item, Run)}

    def names(*expressions: Expression) -> frozenset[str]:
        return frozenset().union(*map(measured, expressions))

    # A rule does not choose the length of a nonterminal, so factors of that are no distribution.
    factors = [(x, 1.0) for x in _factors(grammar, rule) if names(*x.indices, x.guard) <= set(runs)]
    for factor in rule.factors:
        if isinstance(factor, TableFactor):
            factors += _constants(grammar, factor.table, 1.0)
    conditions = [x for x in _conjuncts(rule.condition) if names(x) <= set(runs)]
    read = names(*conditions, *(x for one, _ in factors for x in (*one.indices, one.guard)))
    multiple = math.prod(
        run.most - run.least + 1 for name, run in runs.items() if name not in read and run.most
    )
    reach = min(2 * _HORIZON, int(_MOST_POINTS ** (1 / max(len(read), 1))))
    ranges = {
        name: np.arange(run.least, reach + run.least if run.most is None else run.most + 1)[:reach]
        for name, run in runs.items()
        if name in read
    }
    grid = dict(zip(ranges, np.ix_(*ranges.values()), strict=True))

    def values(expression: Expression) -> Indices:
        shape = tuple(map(len, ranges.values()))
        return np.broadcast_to(evaluate_all(expression, grid), shape).ravel()

    allowed = np.all([values(x) != 0 for x in (1, *conditions)], axis=0)
    terms = []
    for factor, power in factors:
        shape, applies = shapes[factor.table], values(factor.guard) != 0
        indices = np.stack([values(x) for x in factor.indices], axis=-1)
        least = [low for low, _ in grammar.lengths[factor.table].ranges]
        if grammar.lengths[factor.table].tail and not names(*factor.indices):
            indices = np.minimum(indices, shape[0] - 1)
        allowed &= ~applies | ((indices >= least) & (indices < shape)).all(axis=1)
        terms.append(_Term(factor.table, indices @ strides(shape) * applies, power * applies))
    terms = [_Term(name, places[allowed], power[allowed]) for name, places, power in terms]
    return _Use(terms, int(allowed.sum()), multiple)


def _weights(use: _Use, scores: Mapping[str, Floats]) -> Floats:
    logs = np.zeros(use.points)
    for name, places, power in use.terms:
        logs += np.where(power != 0, scores[name][places], 0.0) * power
    return np.exp(np.minimum(logs, 200))


class _Problem:
    """Counts of lengths as Poisson draws. Pseudocounts are a Gamma prior on each entry."""

    def __init__(
        self,
        grammar: Grammar,
        start: Parameters,
        counts: Counts,
        shapes: Mapping[str, tuple[int, ...]],
        frozen: Collection[str],
        uses: list[_Use],
    ) -> None:
        self._grammar = grammar._replace(tables={})
        frozen = [name for name in frozen if name.removesuffix(TAIL) in grammar.lengths]
        self.layout = Layout(self._grammar, start, frozen)
        self._start = np.where(self.layout.trainable, 0.0, self.layout.to_vector(start))
        self._shapes, self._uses = shapes, uses
        for name, table in grammar.lengths.items():
            if table.tail in _FIRST_SLOPE and self._is_free(name + TAIL):
                self._start[self.layout.slices[name + TAIL]] = _FIRST_SLOPE[table.tail]
        scores = self.scores(self._start)[1]
        self._read: dict[str, Floats] = {}
        """For each table that rules read, 1 at each entry that they can."""
        for name, places, power in (term for use in uses for term in use.terms):
            read = self._read.setdefault(name, np.zeros(len(scores[name])))
            read[places[power != 0]] = scores[name][places[power != 0]] > -np.inf
        self._counts = Counts(
            {},
            {name: np.maximum(x, 0) for name, x in counts.lengths.items() if name in self._read},
            counts.slopes,
        )

    def scores(self, vector: Floats) -> tuple[Expansion, dict[str, Floats]]:
        expansion = Expansion(self._grammar, self.layout.from_vector(vector))
        length = expansion.scores.length
        return expansion, {name: length(name, x[0]).ravel() for name, x in self._shapes.items()}

    def solve(self, times: Floats, pseudocount: float, short_tails: bool) -> Floats:
        """`times` is how often each use was seen."""
        free, vector = self.layout.trainable, self._start.copy()
        if not free.any():
            return vector
        prior = {name: pseudocount * self._spread(name) for name in self._read}
        expansion, scores = self.scores(vector)
        seen = self.layout.gradient(expansion, self._counts + self._as_counts(prior))
        self._approach(vector, seen)
        scale = 1 / np.sqrt(abs(seen[free]) + 1e-3)
        low, high = self._bounds(short_tails)
        vector[free] = np.clip(vector, low, high)[free]

        def objective(point: Floats, rates: Floats) -> tuple[float, Floats]:
            vector[free] = origin + point * scale
            expansion, scores = self.scores(vector)
            expected = {
                name: prior[name].sum() * read * np.exp(np.minimum(scores[name], 200))
                for name, read in self._read.items()
            }
            value = sum(x.sum() for x in expected.values()) - seen[free] @ (point * scale)
            for use, rate in zip(self._uses, rates, strict=True):
                weights = rate * _weights(use, scores)
                value += weights.sum()
                for name, places, power in use.terms:
                    expected[name] += totals(places, weights * power, len(expected[name]))
            gradient = self.layout.gradient(expansion, self._as_counts(expected)) - seen
            return float(value), gradient[free] * scale

        # A rule is counted even where its length is not, so the rates are not left to run free.
        for _ in range(_ROUNDS):
            scores, origin = self.scores(self._normalise(vector))[1], vector[free]
            masses = [max(_weights(use, scores).sum(), 1e-100) for use in self._uses]
            found = minimize(
                objective,
                np.zeros(len(origin)),
                args=(times / masses,),
                jac=True,
                method="L-BFGS-B",
                bounds=np.c_[(low[free] - origin) / scale, (high[free] - origin) / scale],
                options={"maxiter": 300, "ftol": 1e-15, "gtol": 1e-6},
            )
            vector[free] = origin + found.x * scale
        return self._normalise(vector)

    def _is_free(self, name: str) -> bool:
        return bool(self.layout.trainable[self.layout.slices.get(name, slice(0))].any())

    def _as_counts(self, flat: Mapping[str, Floats]) -> Counts:
        return Counts({}, {name: x.reshape(self._shapes[name]) for name, x in flat.items()}, {})

    def _spread(self, name: str) -> Floats:
        """One pseudocount for each entry, and one for the tail, over as many lengths again."""
        spread, table = self._read[name].copy(), self._grammar.lengths[name]
        if table.tail:
            size = length_shape(table)[0]
            spread[size:] /= size
            spread[2 * size :] = 0
        return spread

    def _approach(self, vector: Floats, seen: Floats) -> None:
        """Set each plain table to its relative frequencies, which is often the answer."""
        expansion, scores = self.scores(vector)
        weights = {name: read * np.exp(scores[name]) for name, read in self._read.items()}
        sizes = self.layout.gradient(expansion, self._as_counts(weights))
        ratios = np.log(np.maximum(seen, LEAST_COUNT) / np.maximum(sizes, LEAST_COUNT))
        for name, table in self._grammar.lengths.items():
            part = self.layout.slices.get(name, slice(0))
            read = self.layout.trainable[part] & (sizes[part] > 0)
            if name in self._read and not table.cumulative and read.any():
                logs = ratios[part] - np.log(max(seen[part].sum(), LEAST_COUNT))
                logs = np.where(read, logs, logs[read].min())
                vector[part] = np.where(self.layout.trainable[part], logs, vector[part])

    def _normalise(self, vector: Floats) -> Floats:
        """Make each table that rules read sum to one, where a shift of its own values can."""
        for name, read in self._read.items():
            part, table = self.layout.slices.get(name), self._grammar.lengths[name]
            barred = all(weight == -np.inf for _, weight in table.ties.fixed)
            if part is None or not barred or not self._is_free(name) or not read.any():
                continue
            shift = np.log(read @ np.exp(np.minimum(self.scores(vector)[1][name], 200)))
            if not table.cumulative:
                vector[part] -= shift
            elif not table.ties.classes:
                vector[part.start] -= shift
        return vector

    def _bounds(self, short_tails: bool) -> tuple[Floats, Floats]:
        low, high = np.full(self.layout.size, -60.0), np.full(self.layout.size, 30.0)
        for name, table in self._grammar.lengths.items():
            if table.tail in _STEEPEST and name in self._read:
                part = self.layout.slices[name + TAIL]
                low[part], high[part] = _STEEPEST[table.tail]
                if short_tails:
                    high[part] = np.clip(self._geometric_slope(name), low[part], high[part])
        return low, high

    def _geometric_slope(self, name: str) -> float:
        """The slope at which a tail falls as fast as a geometric fit to all the table's lengths.

        The few very long loops in real data would give a tail so flat that one giant hairpin
        explains a sequence more cheaply than any real structure does.
        """
        table = self._grammar.lengths[name]
        [(least, last)] = table.ranges
        seen = self._counts.lengths.get(name, np.zeros(0))[least:]
        steps = seen @ np.arange(len(seen)) + self._counts.slopes.get(name, 0.0)
        slope = -math.log1p((seen.sum() + 1) / (steps + 1))
        return slope if table.tail == "linear" else slope * last * (_FAR - 1) / math.log(_FAR)
