"""With a limit on the span of pairs, memory grows linearly however the exterior loop recurses."""

import numpy as np
import pytest

from oracles import reference
from oracles.grammars import random_parameters, random_sequence
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import text_source
from rnagc.runtime.engine.engine import Engine
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import zero_parameters
from rnagc.runtime.sequence import encode

GRAMMAR = """
architecture winding
ambiguous
table base[a]
table ends[| a b]
S -> a S : base[a] | T a U : base[a] | empty
T h -> V a : ends[| a h] | (a S b) : ends[| a b]
V -> T (a S b) (c S d) : ends[| a d] | V x{1..3} : base[x] | a
U -> (a S b) U | x{0..} : base[x]
"""


@pytest.fixture(scope="module")
def engine():
    kernels = kernels_of(text_source(GRAMMAR))
    parameters = random_parameters(kernels.grammar, np.random.default_rng(0))
    return Engine(kernels, expand(kernels.grammar, parameters))


@pytest.mark.parametrize("span", [None, 7])
def test_equals_the_plain_evaluator(engine, span):
    sequence = random_sequence(np.random.default_rng(1), 30)
    expected = reference.evaluate(engine.kernels.grammar, engine.scores, sequence, max_span=span)
    found = engine.posterior(encode(sequence), Evidence(max_span=span), dense=True)
    assert found.log_partition == pytest.approx(expected.log_partition, abs=1e-9)
    np.testing.assert_allclose(found.matrix, expected.pair_probabilities, rtol=0, atol=1e-9)


def test_a_sequence_whose_square_fits_no_memory(engine):
    codes = np.random.default_rng(2).integers(4, size=200_000, dtype=np.uint8)
    found = engine.posterior(codes, Evidence(max_span=10))
    assert np.isfinite(found.log_partition)
    assert 0 < found.paired.max() <= 1 + 1e-9


def test_a_bounded_run_is_not_taken_for_an_empty_one():
    text = "architecture runs\nambiguous\nS -> x{1..2} | S S\n"
    # Three residues are two parts in 2 ways, or three parts bracketed in 2 ways.
    kernels = kernels_of(text_source(text))
    engine = Engine(kernels, expand(kernels.grammar, zero_parameters(kernels.grammar)))
    assert engine.log_partition(encode("AAA")) == pytest.approx(np.log(4), abs=1e-12)
