"""Speed, memory and results must not depend on the direction in which a grammar recurses."""

import numpy as np
import pytest
from exercise import with_dirty_workspace

from oracles import reference
from oracles.grammars import random_parameters, random_sequence
from rnagc.codegen.kernels import kernels_of
from rnagc.codegen.program import plan
from rnagc.dsl.source import text_source
from rnagc.runtime.engine import jobs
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


MIRRORED = """
architecture mirrored
table base[a]
table near[a | b]
S -> S a : base[a] | S H | empty
H -> (a P b)
P -> x{1..} | H | Two
Two d -> Two a : near[a | d] | More H
More  -> More a : base[a] | More H | First
c First -> a First : near[a | c] | H
"""

# A factor that reads where the recursion starts keeps it from being turned around.
ANCHORED = """
architecture anchored
table near[a | b]
table ends[| a b]
c S -> S a : near[a | c] | S H | empty
H -> (a S b) : ends[| a b]
"""


@pytest.mark.parametrize(
    ("text", "turned"), [(MIRRORED, True), (ANCHORED, False)], ids=["mirrored", "anchored"]
)
@pytest.mark.parametrize("span", [None, 20])
def test_left_recursion_inside_pairs(text, turned, span):
    kernels, rng = kernels_of(text_source(text)), np.random.default_rng(3)
    schedule = plan(kernels.grammar).schedule
    recursive = [
        schedule.shapes[k] for step in schedule.steps for k in step.nodes if step.recursive
    ]
    assert ("split" not in recursive) == turned
    engine = Engine(kernels, expand(kernels.grammar, random_parameters(kernels.grammar, rng)))
    sequence, evidence = random_sequence(rng, 45), Evidence(max_span=span)
    expected = reference.evaluate(kernels.grammar, engine.scores, sequence, max_span=span)
    assert engine.best(encode(sequence), evidence)[1][0] == pytest.approx(expected.best, abs=1e-8)
    found = engine.posterior(encode(sequence), evidence, dense=True)
    assert found.log_partition == pytest.approx(expected.log_partition, abs=1e-9)
    np.testing.assert_allclose(found.matrix, expected.pair_probabilities, rtol=0, atol=1e-9)


UNEVEN = """
architecture uneven
ambiguous
table near[a | b]
S -> L S | empty
L -> M a
c M -> L (a S b) : near[a | c] | L T | empty
T -> S (a b)
"""


def test_a_split_whose_left_part_recurses_with_one_that_can_be_empty(monkeypatch):
    """L shares its rows' first cell with M but is never empty, so S and T come later in a row."""
    kernels, rng = kernels_of(text_source(UNEVEN)), np.random.default_rng(0)
    scores = expand(kernels.grammar, random_parameters(kernels.grammar, rng))
    sequence = random_sequence(rng, 20)
    expected = reference.evaluate(kernels.grammar, scores, sequence)
    monkeypatch.setattr(jobs, "run", with_dirty_workspace(jobs.run))
    engine = Engine(kernels, scores)
    engine.posterior(encode(sequence))  # so that there is a workspace
    found = engine.posterior(encode(sequence), dense=True)
    assert found.log_partition == pytest.approx(expected.log_partition, abs=1e-9)
    np.testing.assert_allclose(found.matrix, expected.pair_probabilities, rtol=0, atol=1e-9)
    assert "logsum" not in kernels._loaded  # which would hide a NaN from the faster kernel
