"""Remove `len(Nonterminal)` from rules, by a nonterminal for each length that matters.

`A#3` derives what `A` does in exactly 3 residues. The last class holds all the longer yields.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from rnagc.dsl.arithmetic import Expression, Operation
from rnagc.dsl.grammar import (
    Alternative,
    Call,
    Grammar,
    Item,
    LengthFactor,
    Run,
    walk,
)
from rnagc.dsl.sizes import least_size, least_sizes
from rnagc.runtime.conversion.boundaries import parts_of, rebuilt, renamed
from rnagc.runtime.conversion.errors import ConversionError, NoSumError, at
from rnagc.runtime.conversion.lengths import (
    MOST_POINTS,
    connected,
    length_weights,
    runs_of,
    terms,
    with_lengths,
)
from rnagc.runtime.parameters.scores import Scores

MOST_ALTERNATIVES = 20_000


def measured_calls(rule: Alternative) -> set[str]:
    names = {name for read, _ in terms(rule) for name in read}
    return names - {run.name for run in runs_of(rule)}


def unmeasured(grammar: Grammar, scores: Scores) -> Grammar:
    """A grammar with the same derivations and weights, in which only runs are measured."""
    measuring = [rule for rule in grammar.alternatives() if measured_calls(rule)]
    if not measuring:
        return grammar
    last = max(_settled(rule, scores) for rule in measuring)
    rules: dict[str, list[Alternative]] = {}
    pending, seen, count = [(grammar.start, False)], set(), 0
    while pending:
        if (task := pending.pop()) in seen:
            continue
        seen.add(task)
        name, classed = task
        for rule in grammar.rules[name]:
            for variant in _variants(rule, last, classed):
                rules.setdefault(variant.head, []).append(variant)
                pending += [(x.partition("#")[0], "#" in x) for x in _calls(variant)]
                if (count := count + 1) > MOST_ALTERNATIVES:
                    reason = f"counting each nonterminal's length up to {last} takes too many rules"
                    raise NoSumError(at(measuring[0], reason))
    least = least_sizes(rules)
    if grammar.start not in least:
        raise ConversionError(f"{grammar.name} derives no sequence")
    live = {x: tuple(r for r in rules[x] if set(_calls(r)) <= least.keys()) for x in least}
    return grammar._replace(rules=live)


def _calls(rule: Alternative) -> list[str]:
    return [item.name for item in walk(rule.items) if isinstance(item, Call)]


def _variants(rule: Alternative, last: int, classed: bool) -> Iterator[Alternative]:
    """The rule for each class of what it measures; for a classed head, of all its parts."""
    lengths = measured_calls(rule)

    def choices(part: Item) -> Sequence[tuple[Item, int]]:
        if isinstance(part, Call) and (classed or part.name in lengths):
            return [(Call(f"{part.name}#{n}"), n) for n in range(last + 1)]
        if isinstance(part, Run) and classed:
            most = math.inf if part.most is None else part.most
            short = [(Run(part.name, n, n), n) for n in range(part.least, last) if n <= most]
            rest = Run(part.name, max(part.least, last), part.most)
            return short + [(rest, last)] * (last <= most)
        return [(part, 0)]

    parts = parts_of(rule.items)
    single = least_size(rebuilt(rule.items, iter([()] * len(parts))), {})
    for chosen in itertools.product(*map(choices, parts)):
        calls = [(x, *c) for x, c in zip(parts, chosen, strict=True) if isinstance(x, Call)]
        edges = {
            old: new
            for call, item, _ in calls
            if isinstance(item, Call)
            for old, new in zip(call.edges, item.edges, strict=True)
        }
        size = min(last, single + sum(n for _, n in chosen))
        variant = renamed(rule, edges)._replace(
            head=f"{rule.head}#{size}" if classed else rule.head,
            items=rebuilt(rule.items, ((item,) for item, _ in chosen)),
        )
        yield with_lengths(variant, {call.name: n for call, _, n in calls})


def _settled(rule: Alternative, scores: Scores) -> int:
    """The length of a nonterminal past which the rule's weight stays the same."""
    calls, runs = measured_calls(rule), {run.name: run for run in runs_of(rule)}
    reach = 10 + 2 * sum(_extent(term, scores) for _, term in terms(rule))
    settled = 0
    for names in connected([*calls, *runs], (read for read, _ in terms(rule))):
        if calls.isdisjoint(names):
            continue
        tops = [runs[x].most if x in runs else None for x in names]
        far = reach + 2 * sum(filter(None, tops))
        ranges = [range(1 + (far if top is None else top)) for top in tops]
        if math.prod(map(len, ranges)) > MOST_POINTS:
            raise NoSumError(at(rule, "too many combinations of lengths are scored together"))
        weights = length_weights(rule, scores, dict(zip(names, np.ix_(*ranges), strict=True)))
        for name in calls.intersection(names):
            along = np.moveaxis(weights, names.index(name), 0).reshape(far + 1, -1)
            settled = max(settled, 1 + np.flatnonzero((along != along[-1]).any(1)).max(initial=-1))
            if settled > far // 2:
                reason = f"len({name}) changes the weight however long {name} is"
                raise NoSumError(at(rule, f"{reason}, so its sum has no closed form"))
    return int(settled)


def _extent(term: Expression | LengthFactor, scores: Scores) -> int:
    """The sum of the numbers that a term mentions, the size of its table included."""
    if isinstance(term, LengthFactor):
        parts = (_extent(x, scores) for x in (*term.indices, term.guard))
        return int(max(scores.lengths[term.table].shape)) + sum(parts)
    if isinstance(term, Operation):
        return sum(_extent(operand, scores) for operand in term.operands)
    return abs(term) if isinstance(term, int) else 0
