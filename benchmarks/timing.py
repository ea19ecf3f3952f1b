"""What the benchmarks share: a clock, random sequences, and ViennaRNA as the peer."""

from __future__ import annotations

import importlib
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

RNA = importlib.import_module("RNA")
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def random_sequences(length: int, count: int = 1, seed: int = 0) -> list[str]:
    letters = np.random.default_rng(seed).choice(np.frombuffer(b"ACGU", np.uint8), (count, length))
    return [row.tobytes().decode() for row in letters]


def cpu_time() -> float:
    """Of this process and of the commands that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(
    *functions: Callable[[], object], rounds: int = 1, clock: Callable[[], float] = cpu_time
) -> list[float]:
    """The best round of each. They take turns, so that a busy machine treats them alike."""
    times = np.zeros((rounds, len(functions)))
    for turn, k in np.ndindex(rounds, len(functions)):
        start = clock()
        functions[k]()
        times[turn, k] = clock() - start
    return list(times.min(axis=0))


def vienna_seconds(sequences: list[str]) -> tuple[float, float]:
    """For MFE and for pair probabilities. The second leaves out the MFE run that scales it."""
    mfe = pairs = 0.0
    for sequence in sequences:
        start = cpu_time()
        compound = RNA.fold_compound(sequence)
        energy = compound.mfe()[1]
        middle = cpu_time()
        compound.exp_params_rescale(energy)
        compound.pf()
        mfe, pairs = mfe + middle - start, pairs + cpu_time() - middle
    return mfe, pairs
