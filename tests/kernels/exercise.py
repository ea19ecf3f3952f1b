"""Run every algorithm on random grammars and lengths: `python exercise.py FIRST_SEED LAST_SEED`.

The sanitizer test runs this in a process of its own. Each job starts with a workspace of NaNs, so
a read of memory that was never set shows in the results.
"""

import sys
from contextlib import suppress

import numpy as np
from test_fast_paths import GRAMMAR

from oracles.grammars import random_grammar, random_parameters, random_sequence
from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import text_source
from rnagc.runtime.engine import jobs
from rnagc.runtime.engine.engine import Engine, Example, NoStructureError
from rnagc.runtime.engine.evidence import Evidence
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import partners


def with_dirty_workspace(run):
    def dirty(*arguments):
        if hasattr(jobs._kept, "workspace"):
            jobs._kept.workspace[0].fill(0xFF)
        return run(*arguments)

    return dirty


def exercise_windows(engine, rng):
    """The least lengths at which, with the widest vectors, sums have threads and maxima windows."""
    with suppress(NoStructureError), jobs.sharing(3):
        codes = encode(random_sequence(rng, rng.integers(577, 600)))
        assert (engine.posterior(codes, cutoff=0.01).paired <= 1 + 1e-9).all()
        codes = encode(random_sequence(rng, rng.integers(769, 800)))
        [structure], [best] = engine.best(codes)
        assert engine.parse(codes, partners(structure)) == best


def exercise(seed):
    rng = np.random.default_rng(abs(seed))
    kernels = kernels_of(text_source(GRAMMAR if seed < 0 else random_grammar(rng)))
    engine = Engine(kernels, expand(kernels.grammar, random_parameters(kernels.grammar, rng)))
    longest = 150 if kernels.layout.time_power <= 3 else 40
    for n in (longest, 0, 1, *rng.integers(2, longest, 5).tolist()):
        codes = encode(random_sequence(rng, n))
        evidence = Evidence(rng.normal(size=n), max_span=rng.choice([None, 1, 12, 100]))
        with suppress(NoStructureError):
            [structure], [best] = engine.best(codes, evidence)
            assert engine.parse(codes, partners(structure), evidence, engine.new_tally(n)) == best
            assert engine.best(codes, evidence, count=5)[1][0] == best
            _, logs, log_z = engine.sample(codes, 5, 0, evidence)
            assert (logs + log_z <= best + 1e-6).all()
            posterior = engine.posterior(codes, evidence, dense=True, cutoff=0.01)
            assert abs(posterior.log_partition - log_z) < 1e-9
            assert (posterior.paired <= 1 + 1e-9).all()
            assert np.isfinite(engine.expect([Example(codes, evidence)])[1].weights).all()
    if kernels.layout.time_power <= 3:
        exercise_windows(engine, rng)
    print(seed, sorted(kernels._loaded), flush=True)


if __name__ == "__main__":
    jobs.run = with_dirty_workspace(jobs.run)
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        exercise(seed)
