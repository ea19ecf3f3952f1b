"""The routines that only long rows or particular weights reach: diagonals, rivals and history."""

import numpy as np
import pytest

import rnagc
from oracles import reference
from oracles.grammars import random_parameters, random_sequence
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import text_source
from rnagc.runtime.engine.engine import Engine, Example
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.parameters.layout import Layout
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.sequence import encode

GRAMMAR = """
architecture loops
table left[a]
table right[a]
table pair[a b]
length size 2..13
length skew 0..11
length even 1..6
length small 1..2, 1..2
length bulge 1..9
S -> a S : left[a] | H S | empty
H -> (a P b) : pair[a b]
P -> x{3..} | H | Two
   | x{1..9} H : bulge[len(x)] left[x]
   | H y{1..9} : bulge[len(y)] right[y]
   | x{1..12} H y{1..12} : size[len(x) + len(y)] skew[abs(len(x) - len(y))] left[x] right[y]
        even[len(x)] if len(x) == len(y)
        small[len(x), len(y)] if max(len(x), len(y)) <= 2
Two  -> a Two : left[a] | H More
More -> a More : right[a] | H More | Last
Last -> Last a : left[a] | H
"""


@pytest.fixture(scope="module")
def kernels():
    return kernels_of(text_source(GRAMMAR))


@pytest.mark.parametrize(("n", "span"), [(31, None), (64, 30), (97, None), (129, 110), (194, None)])
def test_equals_the_plain_evaluator(kernels, n, span):
    rng = np.random.default_rng(n)
    scores = expand(kernels.grammar, random_parameters(kernels.grammar, rng))
    sequence, unpaired = random_sequence(rng, n), rng.normal(size=n)
    unpaired[rng.integers(n // 3, n // 2)] = -np.inf if n != 64 else 0
    expected = reference.evaluate(kernels.grammar, scores, sequence, None, unpaired, span)
    engine, evidence = Engine(kernels, scores), Evidence(unpaired, max_span=span)
    assert engine.best(encode(sequence), evidence)[1][0] == pytest.approx(expected.best, abs=1e-8)
    found = engine.posterior(encode(sequence), evidence, dense=True)
    assert found.log_partition == pytest.approx(expected.log_partition, abs=1e-9)
    np.testing.assert_allclose(found.matrix, expected.pair_probabilities, rtol=0, atol=1e-9)


@pytest.mark.parametrize("span", [None, 120])
def test_counts_of_a_long_sequence_are_the_gradient_of_log_z(kernels, span):
    grammar, rng = kernels.grammar, np.random.default_rng(0)
    parameters, layout = random_parameters(grammar, rng), Layout(grammar)
    codes, evidence = encode(random_sequence(rng, 230)), Evidence(max_span=span)
    vector, direction = layout.to_vector(parameters), rng.normal(size=layout.size)

    def engine(step):
        return Engine(
            kernels, expand(grammar, layout.from_vector(vector + step * direction, parameters))
        )

    _, tally = engine(0).expect([Example(codes, evidence)])
    gradient = layout.gradient(parameters, engine(0).counts(tally))
    rise = engine(1e-5).log_partition(codes, evidence) - engine(-1e-5).log_partition(
        codes, evidence
    )
    assert gradient @ direction == pytest.approx(rise / 2e-5, rel=1e-6)


def test_weights_beyond_the_range_of_a_double_give_the_same_probabilities(kernels):
    """A score for every residue, paired or not, moves log Z and nothing else."""
    rng = np.random.default_rng(1)
    engine = Engine(kernels, expand(kernels.grammar, random_parameters(kernels.grammar, rng)))
    codes, shift = encode(random_sequence(rng, 110)), rng.normal(size=110) * 500
    plain = engine.posterior(codes, dense=True)
    shifted = engine.posterior(codes, Evidence(shift, shift, shift), dense=True)
    assert shifted.log_partition == pytest.approx(plain.log_partition + shift.sum(), abs=1e-8)
    np.testing.assert_allclose(shifted.matrix, plain.matrix, rtol=0, atol=1e-9)
    tallies = [engine.expect([Example(codes, e)])[1] for e in (Evidence(), Evidence(*[shift] * 3))]
    np.testing.assert_allclose(tallies[1].weights, tallies[0].weights, rtol=0, atol=1e-8)
    np.testing.assert_allclose(tallies[1].lengths, tallies[0].lengths, rtol=0, atol=1e-8)


def test_a_hairpin_too_short_for_every_rule_is_blamed_and_not_the_stack_around_it(kernels):
    model = rnagc.Model(
        kernels.grammar, random_parameters(kernels.grammar, np.random.default_rng(0))
    )
    with pytest.raises(rnagc.Error, match="hairpin of 1 nt closed by 3-5"):
        model.score("GGGACCC", "(((.)))")
