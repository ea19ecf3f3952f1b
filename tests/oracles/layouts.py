"""The ways to lay an alternative over a span, which every oracle starts from."""

import math
from functools import cache
from typing import NamedTuple

from rnagc.dsl.arithmetic import evaluate
from rnagc.dsl.grammar import CANONICAL_PAIRS, Call, LengthFactor, Pair, Residue, Run

LETTERS = "ACGUN$"


class Layout(NamedTuple):
    """Where each part of an alternative lies, counted from the start of its span."""

    spans: dict  # residue, run, edge or context name -> (start, end)
    calls: tuple  # (nonterminal, start, end)
    pairs: tuple  # (left, right)
    unpaired: tuple  # (start, end)
    lengths: tuple  # (length table, index) for each length factor whose guard holds


def codes(sequence):
    """Places in `LETTERS`, from text or from a sequence that is already encoded."""
    if not isinstance(sequence, str):
        return [int(code) for code in sequence]
    return ["ACGU".find(x) if x in "ACGU" else 4 for x in sequence.upper().replace("T", "U")]


def can_pair(grammar, left, right):
    return grammar.pairs == "any" or LETTERS[left] + LETTERS[right] in CANONICAL_PAIRS


def flatten(items):
    """The items from left to right, with ("(", name) and (")", name) for a pair's halves."""
    for item in items:
        if isinstance(item, Pair):
            yield ("(", item.left)
            yield from flatten(item.body)
            yield (")", item.right)
        else:
            yield item


def layouts_of(grammar):
    """A cached function (nonterminal, width) -> [(alternative, [Layout, ...]), ...]."""
    shortest = dict.fromkeys(grammar.rules, math.inf)

    def bounds(part):
        if isinstance(part, Run):
            return part.least, math.inf if part.most is None else part.most
        return (shortest[part.name], math.inf) if isinstance(part, Call) else (1, 1)

    for _ in grammar.rules:
        for rule in grammar.alternatives():
            size = sum(bounds(part)[0] for part in flatten(rule.items))
            shortest[rule.head] = min(shortest[rule.head], size)

    @cache
    def layouts(name, width):
        found = []
        for rule in grammar.rules[name]:
            parts = list(flatten(rule.items))
            splits = _splits([bounds(part) for part in parts], width)
            placed = (_place(grammar, rule, parts, sizes) for sizes in splits)
            found.append((rule, [layout for layout in placed if layout]))
        return found

    return layouts


def _splits(bounds, width):
    """Every tuple of sizes within `bounds` that sums to `width`."""
    if not bounds:
        if width == 0:
            yield ()
        return
    (least, most), rest = bounds[0], bounds[1:]
    least = max(least, width - sum(high for _, high in rest))
    most = min(most, width - sum(low for low, _ in rest))
    if least <= most:
        for size in range(least, most + 1):
            for others in _splits(rest, width - size):
                yield (size, *others)


def _place(grammar, rule, parts, sizes):
    """The layout with these sizes, or None if the `where` clause or a length table forbids it."""
    spans, calls, pairs, unpaired, opened, measures = {}, [], [], [], [], {}
    at = 0
    for part, size in zip(parts, sizes, strict=True):
        if isinstance(part, Call):
            calls.append((part.name, at, at + size))
            spans[f"{part.name}.first"] = (at, at + 1)
            spans[f"{part.name}.last"] = (at + size - 1, at + size)
            measures[part.name] = size
        elif isinstance(part, Residue | Run):
            spans[part.name] = (at, at + size)
            unpaired.append((at, at + size))
            measures[part.name] = size
        else:
            spans[part[1]] = (at, at + 1)
            if part[0] == "(":
                opened.append(at)
            else:
                pairs.append((opened.pop(), at))
        at += size
    if not evaluate(rule.condition, measures):
        return None
    spans |= {name: (-1 - k, -k) for k, name in enumerate(rule.before)}
    spans |= {name: (at + k, at + k + 1) for k, name in enumerate(rule.after)}
    lengths = []
    for factor in rule.factors:
        if isinstance(factor, LengthFactor) and evaluate(factor.guard, measures):
            table = grammar.lengths[factor.table]
            index = tuple(evaluate(x, measures) for x in factor.indices)
            for length, (least, most) in zip(index, table.ranges, strict=True):
                if length < least or (length > most and not table.tail):
                    return None
            lengths.append((factor.table, index))
    return Layout(spans, tuple(calls), tuple(pairs), tuple(unpaired), tuple(lengths))
