"""Small data sets, and an architecture with every kind of tie."""

from functools import cache

import numpy as np

import rnagc
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import text_source
from rnagc.runtime.parameters.values import zero_parameters

# Each residue is emitted once, so this is a generative grammar.
TIED = """
architecture tied
table base[a]  @same C U
table pair[a b]  @fix UG = never
table stack[a b | c d]  @tie stack[d c | b a]
table mismatch[a b | c d]
table left[a | c d] = mismatch[a _ | c d]
table first[e f | g h] = bayes(mismatch[h g | f e] + pair[e f])
table loop[a u b | c d] sparse {GAACG GUAGC} = mismatch[a b | c d] + base[u]
length hairpin 4..7 tail log
length stem 1..3 tail linear
length total 2..6 cumulative
length asymmetry 0..4
length both[m, n] 1..5, 1..5 = total[m + n] + asymmetry[abs(m - n)]
length bulge 1..4  @same 3..4

S -> a S : base[a] | H S | empty
H -> (a P b){1..} : pair[a b] if first  stack[a b | a' b']  stem[len(a)]
g I h -> (e P f) : first[e f | g h]
(c P d) -> a u b : loop[a u b | c d]
    | a x{2..} b : mismatch[a b | c d] base[x] hairpin[len(x) + 2]
    | a x{0..3} H : left[a | c d] base[x] bulge[len(x) + 1]  @bulge
    | H x{1..4} : base[x] bulge[len(x)]  @bulge
    | a x{0..4} I y{0..4} b : mismatch[a b | c d] base[x] base[y] both[len(x) + 1, len(y) + 1]
"""


def architecture(text):
    grammar = kernels_of(text_source(text)).grammar
    return rnagc.Model(grammar, zero_parameters(grammar))


@cache
def folded(count=40, seed=0, longest=45):
    """Random sequences with Turner's best structures."""
    rng, model = np.random.default_rng(seed), rnagc.load("turner2004")
    sizes = rng.integers(20, longest, count)
    sequences = ["".join(rng.choice(list("ACGU"), n)) for n in sizes]
    return tuple(
        rnagc.Record(f"r{k}", x, model.fold(x, "best").structure, f"family=f{min(k, 3)}")
        for k, x in enumerate(sequences)
    )


def record(sequence, structure):
    return rnagc.Record("r", sequence, structure)


def same_values(left, right):
    return all(
        np.array_equal(x, right.parameters.values[name], equal_nan=True)
        for name, x in left.parameters.values.items()
    )
