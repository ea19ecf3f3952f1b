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
_SAMPLE_STRIDE = 101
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
    # Training comes here on every step, and a sample shows that its weights are not whole.
    if not (
        _is_whole(weights.flat[::_SAMPLE_STRIDE] * (1 / step)) and _is_whole(weights * (1 / step))
    ):
        if variant == "best32":
            return None
        fine = np.multiply(weights, _FINE / step)
        return np.multiply(np.rint(fine, out=fine), 1 / _FINE, out=fine)
    whole = np.rint(weights * (1 / step))
    if variant == "best32":
        return whole.astype(np.float32) if _largest(whole) <= _LARGEST_WHOLE else None
    return whole


def _is_whole(steps: Floats) -> bool:
    with np.errstate(invalid="ignore"):
        return not (abs(steps - np.rint(steps)) > 1e-9).any()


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
