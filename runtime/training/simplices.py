"""Maximum likelihood for distributions that share probabilities.

Maximise sum(c * log p) subject to A p = b, where A says how often each group of tied entries stands
in each distribution. At the optimum p = c / (A' y), with a multiplier y for each distribution.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from rnagc.runtime.parameters.entries import Floats

_EXACT = 1e-13
_NEWTON_STEPS = 100
_SCALING_STEPS = 2000


class Simplices:
    """Every row and column of `shares`, the matrix A, has an entry. `room` is b."""

    def __init__(self, shares: Any, room: Floats) -> None:
        self._shares, self._room = sparse.csr_array(shares), room

    def solve(self, counts: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Log p for positive counts, and the map from a gradient by log p to one by log counts.

        Where the ties let no distributions sum to one, some sum to less.
        """
        shares = self._shares
        # Unless ties join unlike distributions, this is the answer: relative frequencies.
        start = shares @ (counts / shares.sum(axis=0)) / self._room
        multipliers = self._newton(counts, start)
        binding = shares
        if multipliers is None:
            multipliers = self._scale(counts, start)
            binding = shares[shares @ (counts / (multipliers @ shares)) > self._room * (1 - 1e-6)]
        prices = multipliers @ shares
        p = counts / prices

        def backward(gradient: Floats) -> Floats:
            shift = _solve(binding, p / prices, binding @ (gradient / prices))
            return np.asarray(gradient - p * (shift @ binding))

        return np.log(p), backward

    def _newton(self, counts: Floats, multipliers: Floats) -> Floats | None:
        """Minimise the dual, b'y - sum(c * log A'y)."""
        shares, room = self._shares, self._room
        for _ in range(_NEWTON_STEPS):
            prices = multipliers @ shares
            surplus = shares @ (counts / prices) - room
            if abs(surplus).max() < _EXACT:
                break
            step = _solve(shares, counts / prices**2, surplus)
            change = step @ shares / prices
            size = min(1.0, 0.9 / max(-change.min(), 1e-9))
            while size > 1e-6 and size * (step @ room) > counts @ np.log1p(size * change) + 1e-9:
                size /= 2
            multipliers = multipliers + size * step
            if not abs(multipliers).max() < 1e9 * counts.sum():
                return None
        return multipliers if abs(surplus).max() < 1e-9 else None

    def _scale(self, counts: Floats, multipliers: Floats) -> Floats:
        """The multipliers for A p <= b, which can always be met."""
        for _ in range(_SCALING_STEPS):
            filled = self._shares @ (counts / (multipliers @ self._shares)) / self._room
            multipliers = multipliers * filled
        return multipliers


def _solve(shares: Any, weights: Floats, right: Floats) -> Floats:
    """Solve A W A' x = right. A small ridge allows for distributions that repeat."""
    matrix = shares @ sparse.diags_array(weights) @ shares.T
    ridge = sparse.diags_array(1e-11 * matrix.diagonal())
    return np.atleast_1d(spsolve(sparse.csc_array(matrix + ridge), right))
