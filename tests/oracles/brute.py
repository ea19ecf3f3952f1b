"""Every derivation of a sequence, one by one."""

import itertools
import math
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from oracles.layouts import LETTERS, can_pair, codes, layouts_of
from rnagc.dsl.grammar import SlopeFactor, TableFactor


class Summary(NamedTuple):
    best: float  # log weight of the best derivation; -inf if there is none
    log_partition: float
    pair_probabilities: np.ndarray  # symmetric
    counts: Counter  # expected uses, keyed as in `derivations`


def derivations(grammar, scores, sequence):
    """(dot-bracket, log weight, uses) for each derivation whose weight is not zero.

    `uses` counts ("table", name, index), ("length", name, index) and ("slope", name). An index is
    a tuple, even of one length; a transition is a table with the index ().
    """
    letters = codes(sequence)
    layouts = layouts_of(grammar)

    def letter(position):
        return letters[position] if 0 <= position < len(letters) else LETTERS.index("$")

    @cache
    def derive(name, start, end):
        found = []
        for rule, placed in layouts(name, end - start):
            for layout in placed:
                ends = [(letter(start + i), letter(start + j)) for i, j in layout.pairs]
                if not all(can_pair(grammar, *pair) for pair in ends):
                    continue
                own = tuple(_uses(rule, layout, lambda offset: letter(start + offset)))
                below = [derive(callee, start + i, start + j) for callee, i, j in layout.calls]
                for children in itertools.product(*below):
                    structure = _draw(layout, end - start, [text for text, _ in children])
                    found.append((structure, sum((uses for _, uses in children), own)))
        return found

    @cache
    def log_weight(kind, name, index=None):
        if kind == "table":
            return float(scores.tables[name][index])
        if kind == "length":
            return float(scores.length(name, max(index) + 1)[index])
        return float(scores.slope(name))

    weighed = (
        (structure, math.fsum(log_weight(*use) for use in uses), Counter(uses))
        for structure, uses in derive(grammar.start, 0, len(letters))
    )
    return [derivation for derivation in weighed if derivation[1] > -math.inf]


def summary(grammar, scores, sequence):
    found = derivations(grammar, scores, sequence)
    weights = [weight for _, weight, _ in found]
    log_partition = float(np.logaddexp.reduce([-math.inf, *weights]))
    probabilities = np.zeros((len(sequence), len(sequence)))
    counts = Counter()
    for structure, weight, uses in found:
        share = math.exp(weight - log_partition)
        for i, j in pairs_of(structure):
            probabilities[i, j] += share
            probabilities[j, i] += share
        for use, times in uses.items():
            counts[use] += share * times
    return Summary(max(weights, default=-math.inf), log_partition, probabilities, counts)


def structure_counts(grammar):
    """A cached function length -> Counter of how many derivations each structure has."""
    layouts = layouts_of(grammar)

    @cache
    def count(name, width):
        found = Counter()
        for _, placed in layouts(name, width):
            for layout in placed:
                below = [count(callee, j - i).items() for callee, i, j in layout.calls]
                for children in itertools.product(*below):
                    structure = _draw(layout, width, [text for text, _ in children])
                    found[structure] += math.prod(ways for _, ways in children)
        return found

    return lambda length: count(grammar.start, length)


def pairs_of(structure):
    opened = []
    for position, mark in enumerate(structure):
        if mark == "(":
            opened.append(position)
        elif mark == ")":
            yield opened.pop(), position


def _uses(rule, layout, letter):
    if rule.transition is not None:
        yield "table", rule.transition, ()
    for table, index in layout.lengths:
        yield "length", table, index
    for factor in rule.factors:
        if isinstance(factor, SlopeFactor):
            yield "slope", factor.table
        elif isinstance(factor, TableFactor):
            # A residue covers one position, so only a run gives several entries, or none.
            covered = [range(*layout.spans[name]) for name in factor.residues]
            for positions in itertools.product(*covered):
                yield "table", factor.table, tuple(map(letter, positions))


def _draw(layout, width, children):
    marks = ["."] * width
    for i, j in layout.pairs:
        marks[i], marks[j] = "(", ")"
    for (_, i, j), structure in zip(layout.calls, children, strict=True):
        marks[i:j] = structure
    return "".join(marks)
