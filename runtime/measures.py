"""How far to trust a structure, judged by pair probabilities or by samples alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.structure import Partners, partners

_RESIDUES_AT_ONCE = 1 << 20


class ExpectedAccuracy(NamedTuple):
    """Pseudo-expected accuracy (Hamada et al. 2010): each measure of the expected counts."""

    sensitivity: float
    ppv: float
    f: float
    mcc: float


def expected_accuracy(true: float, predicted: int, total: float, length: int) -> ExpectedAccuracy:
    """For `predicted` pairs whose probabilities sum to `true`, while all pairs' sum to `total`."""
    possible = length * (length - 1) / 2
    spread = predicted * total * (possible - predicted) * (possible - total)
    return ExpectedAccuracy(
        true / total if total > 0 else 0.0,
        true / predicted if predicted else 0.0,
        2 * true / (predicted + total) if predicted else 0.0,
        # The numerator is TP TN - FP FN, multiplied out.
        (true * possible - predicted * total) / math.sqrt(spread) if spread > 0 else 0.0,
    )


def distances(structure: Partners, samples: Sequence[str]) -> NDArray[np.intp]:
    """For each nested sample, the number of pairs that are in it or in the structure, not both."""
    length = len(structure)
    left = np.flatnonzero(structure > np.arange(length))
    found = [np.zeros(0, np.intp)]
    step = _RESIDUES_AT_ONCE // (length + 1) + 1
    for start in range(0, len(samples), step):
        some = samples[start : start + step]
        drawn = partners("".join(some)).reshape(len(some), length)
        shared = (drawn[:, left] - length * np.arange(len(some))[:, None] == structure[left]).sum(1)
        found.append((drawn >= 0).sum(1) // 2 + len(left) - 2 * shared)
    return np.concatenate(found)


def credibility_limit(structure: Partners, samples: Sequence[str], level: float) -> int:
    """The least distance from the structure within which that share of the samples lies."""
    return int(np.quantile(distances(structure, samples), level, method="inverted_cdf"))
