"""Log weights as the numbers of each kernel variant, and which variants can take them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnagc.codegen.toolchain import Variant
from rnagc.dsl.errors import Error
from rnagc.runtime.engine.evidence import Floats

_LARGEST_WHOLE = 2**16
"""In steps. Floats count to 2^24, which leaves room for sums of such weights."""
LARGEST_WHOLE_SCORE = 2**22
_LARGEST_LINEAR = 150.0
"""A few factors of e to this power still multiply within the range of a double."""
_LARGEST_TAIL = 600.0
_LARGEST = 1e12
_BLOCK = 8192
_FINE = 2.0**36
"""Best scores add multiples of 1 / _FINE, so that their sums are exact in any order."""


def as_numbers(weights: Floats, variant: Variant, step: float) -> NDArray[Any] | None:
    """The weights for that variant, or None if it would lose precision or range.

    The (max, +) variants count in units of `step`.
    """
    if variant == "sum":
        return np.exp(weights) if _largest(weights) <= _LARGEST_LINEAR else None
    if variant != "best32" and _largest(weights) > _LARGEST:
        raise Error(f"a score lies beyond {_LARGEST:g}; minus infinity is the way to forbid")
    if variant == "logsum":
        return np.ascontiguousarray(weights)
    whole = _whole(weights, step, np.float32 if variant == "best32" else np.float64)
    if variant == "best32":
        return whole if whole is not None and _largest(whole) <= _LARGEST_WHOLE else None
    if whole is not None:
        return whole
    fine = np.multiply(weights, _FINE / step)
    return np.multiply(np.rint(fine, out=fine), 1 / _FINE, out=fine)


def _whole(weights: Floats, step: float, dtype: type) -> NDArray[Any] | None:
    """The weights in steps, if all are whole. By blocks, which stay in the cache and fail early."""
    if weights.size and 1e-9 < weights.item(0) / step % 1 < 1 - 1e-9:
        return None
    whole: NDArray[Any] = np.empty(weights.shape, dtype)
    source, target = weights.reshape(-1), whole.reshape(-1)
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(source), _BLOCK):
            steps = source[start : start + _BLOCK] * (1 / step)
            target[start : start + _BLOCK] = rounded = np.rint(steps)
            if (abs(steps - rounded) > 1e-9).any():
                return None
    return whole


def tails_as_numbers(weights: Floats, variant: Variant, step: float) -> NDArray[Any] | None:
    """As `as_numbers`, for length tables, whose tails rise or fall for ever."""
    if variant == "sum":
        # A kernel that reads an infinity says so. Below it, an underflowed run still adds nothing.
        return np.exp(np.where(weights > _LARGEST_TAIL, np.inf, weights))
    return as_numbers(weights, variant, step)


def _largest(weights: Floats) -> float:
    low = weights.min(initial=0)
    if low == -np.inf:
        low = weights.min(initial=0, where=weights > -np.inf)
    return float(max(weights.max(initial=0), -low))
