"""What the tests of conversion and emission share: models, and sums by enumeration."""

import itertools
import math
import textwrap
from collections import Counter

import numpy as np

import rnagc
from oracles import brute
from oracles.grammars import random_parameters
from rnagc.dsl.reader import parse
from rnagc.runtime.parameters.scores import expand

GENERATIVE = {
    "sparse, forbidden and turned": """
        table base[a]
        table pair[a b]  @fix GU = never
        table mismatch[a b | c d]  @fix AA** = never
        table opening[e f | g] = bayes(pair[e f] + mismatch[g _ | e f])
        table loop[a b | c d] sparse = mismatch[a b | c d]
        S -> a S : base[a] | a (e P f) S : base[a] opening[e f | a] | empty
        (c P d) -> (a P b) : pair[a b] | a b : loop[a b | c d] | a x{1..2} b : mismatch[a b | c d]
    """,
    "tails, and the ends of runs": """
        pairs any
        table base[a]
        table opening[a b | c d]
        length hairpin 1..2 tail log
        length side 0..2 tail flat
        S -> x{0..} : base[x] | x{0..} H y{0..3} : side[len(x)] base[x] base[y]
        c H d -> (a P b) : opening[a b | c d]
        P -> x{1..} : hairpin[len(x)] | H
    """,
    "lengths scored together, and a stem": """
        table stack[a b | c d]
        length loop 1..3
        length skew 0..1
        length stem 1..2 tail linear
        S -> a S | H S | empty
        H -> (a P b){1..} : stack[a b | a' b'] stem[len(a)]
        P -> x{0..3} where not len(x) == 2
           | x{0..3} H y{0..3} : loop[len(x) + len(y)] skew[abs(len(x) - len(y))] if len(x) > 0
    """,
    "the length of a nonterminal": """
        table pair[a b]
        length inside 1..2 tail flat
        S -> a S | (a S b) T where len(S) != 3 : pair[a b] inside[len(S)] | empty
        T -> S
    """,
}
NEIGHBOURLY = """
    table dangle[a | c d]
    table closing[| a b c d]
    S -> a S | H S | empty
    g H h -> (e P f) : dangle[g | e f] dangle[h | f e]
    (c P d) -> x{0..1} | M : closing[| M.first M.last c d]
    M -> H x{0..1} | x{0..1} H H
"""


def architecture(body):
    return f"architecture small\n{textwrap.dedent(body)}"


def random_model(grammar, rng, spread=1.0, **settings):
    grammar = parse(grammar) if isinstance(grammar, str) else grammar
    drawn = random_parameters(grammar, rng)
    values = {name: spread * x for name, x in drawn.values.items()}
    return rnagc.Model(grammar, drawn._replace(values=values, **settings))


def sequences(length):
    return map("".join, itertools.product("ACGU", repeat=length))


def weigher(model):
    """A function from a sequence to the weight of each structure, without any kernel."""
    scores = expand(model.grammar, model.parameters)

    def weights(sequence):
        found, offset = Counter(), scores.normaliser.log_weight(len(sequence))
        for structure, weight, _ in brute.derivations(model.grammar, scores, sequence):
            found[structure] += math.exp(weight + offset)
        return found

    return weights


def assert_same_conditionals(left, right, examples):
    both = weigher(left), weigher(right)
    for sequence in examples:
        before, after = (weights(sequence) for weights in both)
        assert before.keys() == after.keys(), sequence
        np.testing.assert_allclose(
            np.array([after[x] for x in before]) / after.total(),
            np.array(list(before.values())) / before.total(),
            rtol=1e-8,
            err_msg=sequence,
        )


def assert_tables_sum_to_one(model):
    grammar, tables = model.grammar, model.tables()
    scores = expand(grammar, model.parameters)
    for name, table in grammar.tables.items():
        if table.emitted:
            sums = np.nansum(tables[name], axis=tuple(range(table.emitted)))
            met = ~np.isnan(tables[name]).all(axis=tuple(range(table.emitted)))
            np.testing.assert_allclose(sums[met], 1, rtol=0, atol=1e-9, err_msg=name)
    for name in grammar.lengths:
        assert abs(np.exp(scores.length(name, 100_000)).sum() - 1) < 1e-9, name
    for head, rules in grammar.rules.items():
        total = 0
        for rule in rules:
            choices = [tables[x.table] for x in rule.factors if x.table.startswith("choice_")]
            total = total + tables[rule.transition] * math.prod(choices)
        np.testing.assert_allclose(np.nan_to_num(total, nan=1), 1, rtol=0, atol=1e-9, err_msg=head)


def helices(structure):
    pairs = set(brute.pairs_of(structure))
    return sum((i - 1, j + 1) not in pairs for i, j in pairs)
