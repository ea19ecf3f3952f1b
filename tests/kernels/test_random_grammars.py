"""Generated kernels against enumeration and a plain evaluator, on random grammars."""

import math
from collections import Counter

import numpy as np
import pytest

from oracles import brute, reference
from oracles.grammars import random_grammar, random_parameters, random_sequence
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import text_source
from rnagc.runtime.engine.engine import Engine, Example, NoStructureError
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import partners


def random_engine(seed, stacks=False):
    rng = np.random.default_rng(seed)
    kernels = kernels_of(text_source(random_grammar(rng)), None, stacks)
    grammar = kernels.grammar
    return Engine(kernels, expand(grammar, random_parameters(grammar, rng))), grammar, rng


def as_counter(counts):
    found = Counter({("slope", name): times for name, times in counts.slopes.items()})
    for kind, tables in (("table", counts.tables), ("length", counts.lengths)):
        for name, table in tables.items():
            for index in np.argwhere(table):
                found[kind, name, tuple(index.tolist())] = table[tuple(index)]
    return found


def assert_same_counts(found, expected):
    for use in found.keys() | expected.keys():
        assert found[use] == pytest.approx(expected[use], abs=1e-9), use


def short_cases(engine, grammar, rng, most=3000):
    """Ever longer sequences with their derivations, while those are few enough to list."""
    for n in range(13):
        sequence = random_sequence(rng, n)
        found = brute.derivations(grammar, engine.scores, sequence)
        yield sequence, found
        if len(found) > most / 4:
            return


def test_equals_enumeration(seed):
    engine, grammar, rng = random_engine(seed)
    for sequence, found in short_cases(engine, grammar, rng):
        codes = encode(sequence)
        if not found:
            for algorithm in (engine.best, engine.log_partition, engine.posterior):
                with pytest.raises(NoStructureError):
                    algorithm(codes)
            continue
        expected = brute.summary(grammar, engine.scores, sequence)
        [structure], [score] = engine.best(codes)
        assert score == pytest.approx(expected.best, abs=1e-9)
        tally = engine.new_tally(len(codes))
        assert engine.parse(codes, partners(structure), tally=tally) == score
        ties = [uses for text, weight, uses in found if text == structure and weight > score - 1e-9]
        assert as_counter(engine.counts(tally)) in ties

        assert engine.log_partition(codes) == pytest.approx(expected.log_partition, abs=1e-10)
        matrix = engine.posterior(codes, dense=True).matrix
        np.testing.assert_allclose(matrix, expected.pair_probabilities, rtol=0, atol=1e-10)
        _, tally = engine.expect([Example(codes)])
        assert_same_counts(as_counter(engine.counts(tally)), expected.counts)

        ranked = sorted((weight for _, weight, _ in found), reverse=True)
        np.testing.assert_allclose(engine.best(codes, count=20)[1], ranked[:20], rtol=0, atol=1e-9)


def test_equals_the_plain_evaluator_across_vector_and_tile_boundaries(seed):
    engine, grammar, rng = random_engine(seed)
    # A vector holds 2 to 16 cells, and a tile 6 vectors; a row of n residues has n + 1 cells.
    for n in (rng.choice([15, 23, 31]) + rng.integers(-1, 2), 47 + rng.integers(-1, 2)):
        sequence, span = random_sequence(rng, n), rng.choice([None, 9, 20])
        pair_bonus, unpaired_bonus = rng.normal(size=(n, n)), rng.normal(size=n)
        pair_bonus[rng.random((n, n)) < 0.1] = -np.inf
        evidence = Evidence(unpaired_bonus, pair_matrix=pair_bonus, max_span=span)
        expected = reference.evaluate(
            grammar, engine.scores, sequence, pair_bonus, unpaired_bonus, span
        )
        codes = encode(sequence)
        if expected.best == -math.inf:
            with pytest.raises(NoStructureError):
                engine.best(codes, evidence)
            continue
        [structure], [score] = engine.best(codes, evidence)
        assert score == pytest.approx(expected.best, abs=1e-8)
        assert engine.parse(codes, partners(structure), evidence) == score
        found = engine.posterior(codes, evidence, dense=True)
        assert found.log_partition == pytest.approx(expected.log_partition, abs=1e-9)
        np.testing.assert_allclose(found.matrix, expected.pair_probabilities, rtol=0, atol=1e-9)
        np.testing.assert_allclose(found.paired, found.matrix.sum(0), rtol=0, atol=1e-9)
