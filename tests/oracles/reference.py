"""A plain dynamic program in log space, for sequences too long to enumerate.

It sums over whole layouts of each alternative, with no factoring. NumPy only handles all the
spans of one width at once.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from oracles.layouts import LETTERS, can_pair, codes, layouts_of
from rnagc.dsl.grammar import Run, SlopeFactor, TableFactor, walk

END = LETTERS.index("$")


class Result(NamedTuple):
    best: float
    log_partition: float
    pair_probabilities: np.ndarray  # symmetric


def evaluate(grammar, scores, sequence, pair_bonus=None, unpaired_bonus=None, max_span=None):
    """Bonuses are log weights, which may be -inf; `pair_bonus` is read at i < j."""
    letters = np.array(codes(sequence), dtype=int)
    n = len(letters)
    layouts = layouts_of(grammar)
    own_weight = _scorer(grammar, scores, letters, pair_bonus, unpaired_bonus, max_span)
    best = {name: np.full((n + 1, n + 1), -np.inf) for name in grammar.rules}
    inside = {name: np.full((n + 1, n + 1), -np.inf) for name in grammar.rules}
    steps = []

    @cache
    def fill(name, width):
        starts = np.arange(n - width + 1)
        cells = (starts, starts + width)
        for rule, placed in layouts(name, width):
            if not placed:
                continue
            for callee, size in {(x, j - i) for layout in placed for x, i, j in layout.calls}:
                fill(callee, size)
            # Arrays below have a row per layout and a column per start.
            calls = [
                (callee, _at(starts, [layout.calls[k][1:] for layout in placed]))
                for k, (callee, _, _) in enumerate(placed[0].calls)
            ]
            pairs = [
                _at(starts, [layout.pairs[k] for layout in placed])
                for k in range(len(placed[0].pairs))
            ]
            own = own_weight(rule, placed, starts, pairs)
            highest = own + sum(best[callee][span] for callee, span in calls)
            total = own + sum(inside[callee][span] for callee, span in calls)
            best[name][cells] = np.maximum(best[name][cells], highest.max(axis=0))
            inside[name][cells] = np.logaddexp(inside[name][cells], np.logaddexp.reduce(total))
            steps.append((name, cells, total, calls, pairs))

    for width in range(n + 1):  # short spans first keeps the recursion shallow
        fill(grammar.start, width)

    # Hand the probability of each cell down to the layouts that make it up.
    used = {name: np.zeros((n + 1, n + 1)) for name in grammar.rules}
    used[grammar.start][0, n] = 1
    probabilities = np.zeros((n, n))
    for name, cells, total, calls, pairs in reversed(steps):
        whole = inside[name][cells]
        share = used[name][cells] * np.exp(total - np.where(whole > -np.inf, whole, 0))
        for callee, span in calls:
            np.add.at(used[callee], span, share)
        for pair in pairs:
            np.add.at(probabilities, pair, share)
    return Result(
        float(best[grammar.start][0, n]),
        float(inside[grammar.start][0, n]),
        probabilities + probabilities.T,
    )


def _at(starts, offsets):
    """Two arrays of positions, from a pair of offsets per layout."""
    first, second = np.array(offsets).T
    return first[:, None] + starts, second[:, None] + starts


def _span_sums(values):
    """sums[i, j] is the sum of values[i:j]. Differences of running sums would break on -inf."""
    sums = np.zeros((len(values) + 1, len(values) + 1))
    for i in range(len(values)):
        sums[i, i + 1 :] = np.cumsum(values[i:])
    return sums


def _scorer(grammar, scores, letters, pair_bonus, unpaired_bonus, max_span):
    """A function that gives the log weight of layouts, leaving out their nonterminals."""
    n = len(letters)
    pairing = np.full((n, n), -np.inf)
    for i in range(n):
        for j in range(i + 1, n if max_span is None else min(n, i + max_span)):
            if can_pair(grammar, letters[i], letters[j]):
                pairing[i, j] = 0 if pair_bonus is None else pair_bonus[i][j]
    unpaired = _span_sums(np.zeros(n) if unpaired_bonus is None else unpaired_bonus)
    bordered = np.append(letters, END)

    @cache
    def table(name):
        # Spans that no derivation reaches may put the sequence's end in any slot.
        values = np.asarray(scores.tables[name])
        full = np.full((len(LETTERS),) * values.ndim, -np.inf)
        full[tuple(map(slice, values.shape))] = values
        return full

    @cache
    def run_sums(name):
        return _span_sums(table(name)[letters])

    @cache
    def length(name, index):
        return scores.length(name, max(index) + 1)[index]

    def own_weight(rule, placed, starts, pairs):
        runs = {item.name for item in walk(rule.items) if isinstance(item, Run)}

        def span(name):
            return _at(starts, [layout.spans[name] for layout in placed])

        def letter(name):
            position = span(name)[0]
            return bordered[np.where((position >= 0) & (position < n), position, n)]

        weight = np.zeros((len(placed), len(starts)))
        weight += [[sum(length(*use) for use in layout.lengths)] for layout in placed]
        if rule.transition is not None:
            weight += table(rule.transition)
        for pair in pairs:
            weight += pairing[pair]
        for k in range(len(placed[0].unpaired)):
            weight += unpaired[_at(starts, [layout.unpaired[k] for layout in placed])]
        for factor in rule.factors:
            if isinstance(factor, SlopeFactor):
                weight += scores.slope(factor.table)
            elif isinstance(factor, TableFactor) and runs.intersection(factor.residues):
                weight += run_sums(factor.table)[span(*factor.residues)]
            elif isinstance(factor, TableFactor):
                weight += table(factor.table)[tuple(map(letter, factor.residues))]
        return weight

    return own_weight
