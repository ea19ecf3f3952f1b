"""Structures that maximise an expected accuracy, given pair probabilities.

Each gain is a sum of pair scores, so each decoder is the best structure of one small grammar.
A decoder answers with a mask over the listed pairs: one row for each gamma.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rnagc.codegen.kernels import kernels_of
from rnagc.dsl.source import load_source
from rnagc.runtime.engine.engine import Engine
from rnagc.runtime.engine.evidence import Evidence, Floats, SparsePairs
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.values import zero_parameters
from rnagc.runtime.structure import Partners, partners

Mask = NDArray[np.bool_]

CUTOFF = 1e-6
"""Decoders pass over pairs whose probability is no higher."""
GAMMAS = tuple(sorted([*(2.0**power for power in range(-5, 11)), 6.0]))
"""Those of Hamada et al. 2010, among which `gamma="auto"` chooses."""
_SHARED_JOB = 150
"""Up to this length all rows share one job, end to end, since calls would cost more than work."""


def mea_gains(pairs: SparsePairs, unpaired: Floats, gammas: Floats) -> Floats:
    """2 gamma p(i, j), less the unpaired probabilities that the pair gives up (Do et al. 2006)."""
    return 2 * gammas[:, None] * pairs.values - (
        unpaired.take(pairs.left) + unpaired.take(pairs.right)
    )


def centroid_gains(pairs: SparsePairs, gammas: Floats) -> Floats:
    """(gamma + 1) p(i, j) - 1 (Hamada et al. 2009)."""
    return (gammas[:, None] + 1) * pairs.values - 1


def threshknot(pairs: SparsePairs, length: int, thresholds: Floats) -> Mask:
    """The pairs above a threshold that are the likeliest of both residues (Zhang et al. 2019)."""
    # Ranks have no ties, so no residue can get two partners.
    rank = np.argsort(np.argsort(pairs.values, kind="stable"))
    top = np.full(length, -1)
    np.maximum.at(top, np.r_[pairs.left, pairs.right], np.r_[rank, rank])
    mutual = (top[pairs.left] == rank) & (top[pairs.right] == rank)
    chosen: Mask = mutual & (pairs.values > thresholds[:, None])
    return chosen


def maximise(
    pairs: SparsePairs,
    gains: Floats,
    length: int,
    required: Mask | None = None,
    shipped: Path | None = None,
) -> Mask:
    """For each row of gains, the nested pairs of highest sum that cover all `required`."""
    chosen = gains > 0
    if required is not None:
        chosen |= required[pairs.left] | required[pairs.right]
    # Two pairs that are each in more than half of all structures cannot conflict. The margin is
    # for rounding.
    contested = (chosen @ (pairs.values < 0.5 + CUTOFF)).nonzero()[0]
    batches = [contested] if length <= _SHARED_JOB and len(contested) else contested[:, None]
    for batch in batches:
        row, column = chosen[batch].nonzero()
        left, right = pairs.left[column] + row * length, pairs.right[column] + row * length
        # Residues that are in no candidate are left out.
        used = np.zeros(len(batch) * length, np.bool_)
        used[left] = used[right] = True
        place = used.cumsum(dtype=np.int32) - 1
        row, left, right, size = batch[row], place[left], place[right], int(place[-1]) + 1
        needed = None if required is None else np.tile(required, len(batch))[used]
        evidence = Evidence(
            None if needed is None else np.where(needed, -np.inf, 0.0),
            pairs=SparsePairs(left, right, gains[row, column]),
            listed_pairs_only=True,
            max_span=int((right - left).max()) + 1,
        )
        [structure], _ = decoder_engine(shipped).best(np.zeros(size, np.uint8), evidence)
        chosen[row, column] = partners(structure)[left] == right
    return chosen


def as_partners(pairs: SparsePairs, chosen: Mask, length: int) -> Partners:
    """One row of a decoder's answer as a structure."""
    left, right = pairs.left[chosen], pairs.right[chosen]
    result = np.full(length, -1, np.int32)
    result[left], result[right] = right, left
    return result


def as_texts(pairs: SparsePairs, chosen: Mask, length: int) -> list[str]:
    """Every row of a nested answer in dot-bracket notation."""
    row, column = chosen.nonzero()
    marks = np.full((len(chosen), length), ord("."), np.uint8)
    marks[row, pairs.left[column]], marks[row, pairs.right[column]] = b"()"
    return [one.tobytes().decode() for one in marks]


@cache
def decoder_engine(shipped: Path | None = None) -> Engine:
    kernels = kernels_of(load_source(Path(__file__).with_name("decoder.rnag")), shipped)
    return Engine(kernels, expand(kernels.grammar, zero_parameters(kernels.grammar)))
