"""Structures that maximise an expected accuracy, given pair probabilities.

Each gain is a sum of pair scores, so each decoder is the best structure of one small grammar.
"""

from __future__ import annotations

import math
from functools import cache
from pathlib import Path

import numpy as np

from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.errors import Error
from rnagc.dsl.source import load_source
from rnagc.runtime.engine.engine import Engine
from rnagc.runtime.engine.evidence import Evidence, Floats, SparsePairs
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import zero_parameters

CUTOFF = 1e-6
"""Decoders pass over pairs whose probability is no higher."""


def mea_gains(pairs: SparsePairs, unpaired: Floats, gamma: float) -> SparsePairs:
    """2 gamma p(i, j), less the unpaired probabilities that the pair gives up (Do et al. 2006)."""
    gains = 2 * _checked(gamma) * pairs.values - unpaired[pairs.left] - unpaired[pairs.right]
    return pairs._replace(values=gains)


def centroid_gains(pairs: SparsePairs, gamma: float) -> SparsePairs:
    """(gamma + 1) p(i, j) - 1 (Hamada et al. 2009)."""
    return pairs._replace(values=(_checked(gamma) + 1) * pairs.values - 1)


def maximise(gains: SparsePairs, length: int, shipped: Path | None = None) -> str:
    """The nested structure with the highest sum of gains."""
    useful = np.flatnonzero(gains.values > 0)
    if not len(useful):
        return "." * length
    pairs = SparsePairs(*(column[useful] for column in gains))  # type: ignore[arg-type]
    span = int((pairs.right - pairs.left).max()) + 1
    evidence = Evidence(pairs=pairs, listed_pairs_only=True, max_span=span)
    return decoder_engine(shipped).best(np.zeros(length, np.uint8), evidence)[0][0]


@cache
def decoder_engine(shipped: Path | None = None) -> Engine:
    kernels = kernels_of(load_source(Path(__file__).with_name("decoder.rnag")), shipped)
    return Engine(kernels, expand(kernels.grammar, zero_parameters(kernels.grammar)))


def _checked(gamma: float) -> float:
    if not 0 < gamma < math.inf:
        raise Error(f"gamma must be a positive number, not {gamma}")
    return gamma
