"""Long sequences go in strips and windows, on any number of threads, with the same results."""

import numpy as np
import pytest
from test_fast_paths import GRAMMAR
from test_random_grammars import random_engine
from test_recursion import ANCHORED

from oracles.grammars import random_parameters, random_sequence
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import text_source
from rnagc.runtime.engine.engine import Engine, NoStructureError
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.engine.jobs import sharing
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.sequence import encode


def results(engine, codes, evidence, threads=1):
    with sharing(threads):
        return engine.best(codes, evidence)[1][0], engine.posterior(codes, evidence, dense=True)


def assert_windows_change_nothing(engine, rng, n, spread=1.0):
    """A limit on the span turns windows off. This one bars only a pair that is barred anyway."""
    codes, unpaired, opening = encode(random_sequence(rng, n)), *rng.normal(size=(2, n)) * spread
    opening[0] = -np.inf
    try:
        best, plain = results(engine, codes, Evidence(unpaired, opening, max_span=n - 1))
    except NoStructureError:
        with pytest.raises(NoStructureError):
            results(engine, codes, Evidence(unpaired, opening))
        return
    alone, shared = (results(engine, codes, Evidence(unpaired, opening), k) for k in (1, 3))
    assert alone[0] == shared[0] == best
    assert alone[1].log_partition == pytest.approx(plain.log_partition, abs=1e-9)
    np.testing.assert_allclose(alone[1].matrix, plain.matrix, rtol=0, atol=1e-10)
    np.testing.assert_allclose(shared[1].matrix, alone[1].matrix, rtol=0, atol=1e-15)
    np.testing.assert_allclose(shared[1].paired, plain.paired, rtol=0, atol=1e-10)


@pytest.mark.parametrize("text", [GRAMMAR, ANCHORED], ids=["bands", "left recursion"])
@pytest.mark.parametrize("n", [959, 960, 1600])
def test_the_tiled_routines(text, n):
    kernels, rng = kernels_of(text_source(text)), np.random.default_rng(n)
    scores = expand(kernels.grammar, random_parameters(kernels.grammar, rng))
    assert_windows_change_nothing(Engine(kernels, scores), rng, n)


def test_random_grammars(seed):
    engine, _, rng = random_engine(seed)
    if engine.kernels.layout.time_power > 3:
        pytest.skip("too slow at a length that has windows")
    assert_windows_change_nothing(engine, rng, int(rng.integers(870, 930)))


def test_scales_that_cannot_be_guessed_ahead_need_no_slower_kernel():
    """A score for every residue, paired or not, moves log Z and nothing else."""
    kernels, rng = kernels_of(text_source(GRAMMAR)), np.random.default_rng(1)
    engine = Engine(kernels, expand(kernels.grammar, random_parameters(kernels.grammar, rng)))
    codes, shift = encode(random_sequence(rng, 900)), np.repeat([20.0, -20.0, 20.0], 300)
    plain = engine.posterior(codes)
    shifted = engine.posterior(codes, Evidence(shift, shift, shift))
    assert shifted.log_partition == pytest.approx(plain.log_partition + shift.sum(), abs=1e-8)
    np.testing.assert_allclose(shifted.paired, plain.paired, rtol=0, atol=1e-9)
    assert not any(variant == "logsum" for variant, _ in engine._numbers)


def test_weight_that_a_guessed_scale_loses_is_not_missed():
    """Within one strip the weights fall just so far that some cells underflow, and not all."""
    kernels, rng = kernels_of(text_source(GRAMMAR)), np.random.default_rng(1)
    engine = Engine(kernels, expand(kernels.grammar, random_parameters(kernels.grammar, rng)))
    codes, shift = encode(random_sequence(rng, 420)), np.repeat([-24.0, 0.0], [32, 388])
    shifted, expected = Evidence(shift, shift, shift), engine.log_partition(codes) + shift.sum()
    assert engine.log_partition(codes, shifted) == pytest.approx(expected, abs=1e-8)
    assert engine.sample(codes, 1, 0, shifted)[2] == pytest.approx(expected, abs=1e-8)
