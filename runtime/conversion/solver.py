"""Solve a system by Newton's method, and find the factor per residue that gives a mean length.

From below, Newton's method rises to the least solution if there is one (Etessami and Yannakakis
2009). Dividing by that solution turns the terms into probabilities (Chi 1999).
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from rnagc.runtime.conversion.errors import MeanLengthError
from rnagc.runtime.conversion.system import System
from rnagc.runtime.parameters.entries import Floats, Indices, totals

LONGEST_MEAN = 100_000
_MOST_FACTORISED = 3000
"""States. The factors of a larger matrix fill in, so it is solved by iteration."""
_RESIDUAL = 4e-15


class Terms(NamedTuple):
    """The terms of all the blocks of a system, one block after another."""

    heads: Indices
    calls: Indices
    """A row for each place of a call. One more state, which derives nothing, fills the gaps."""
    blocks: Indices
    spans: tuple[slice, ...]
    log_weights: Floats


class Solution(NamedTuple):
    """A probabilistic grammar over the states, in which each derivation is finite."""

    system: System
    terms: Terms
    log_factor: float
    log_sums: Floats
    """Of each state, with the factor for each residue."""
    probabilities: Floats
    """Of each term, given its head."""
    lengths: tuple[tuple[Floats, ...], ...]
    """For each block and group of runs, the probability of each combination of lengths."""
    uses: Floats
    """How often each term is expected in a derivation."""
    mean: float
    variance: float
    """Of the sequence's length."""


class Solver:
    def __init__(self, system: System) -> None:
        self._system, blocks = system, system.blocks
        counts = [block.states.shape[1] for block in blocks]
        stops = np.cumsum(counts).tolist()
        spans = tuple(slice(stop - count, stop) for stop, count in zip(stops, counts, strict=True))
        states = np.full((max(len(block.states) for block in blocks), stops[-1]), system.size)
        for block, span in zip(blocks, spans, strict=True):
            states[: len(block.states), span] = block.states
        weights = np.concatenate([np.logaddexp.reduce(x.log_weights, axis=1) for x in blocks])
        numbers = np.arange(len(blocks)).repeat(counts)
        self._terms = Terms(states[0], states[1:], numbers, spans, weights)
        # Where each call of each term adds to the Jacobian, whose pattern never changes.
        places, self._callers = np.nonzero(states[1:] < system.size)
        cells = states[0, self._callers] * system.size + states[1 + places, self._callers]
        cells, self._cells = np.unique(cells, return_inverse=True)
        rows, columns = np.divmod(cells, system.size)
        self._pattern = columns, rows.searchsorted(np.arange(system.size + 1))

    def with_mean(self, mean: float) -> Solution:
        """Newton's method on 1 / mean^2, which is nearly linear up to the point of divergence."""
        low, high = -math.inf, math.inf
        below: Solution | None = None
        factor, stride = -math.log(4) - 0.5, 0.5
        for _ in range(100):
            found = self.solve(factor, below)
            # Close to divergence, the last digits of the factor already move the mean.
            if found and abs(found.mean - mean) < min(
                1e-9 * mean + 1e-13 * found.variance, 1e-3 * mean
            ):
                return found
            if found and found.mean < mean:
                low, below = factor, found
            else:
                high = factor
            step = -math.inf if high == factor else math.inf
            if found and found.variance > 0:
                step = (1 - (found.mean / mean) ** 2) * found.mean / (2 * found.variance)
            if abs(step) > stride:
                step, stride = math.copysign(stride, step), min(2 * stride, 64)
            factor = factor + step if low < factor + step < high else (low + high) / 2
            if not low < factor < high:
                break
        nearest = below or found
        raise MeanLengthError(mean, nearest.mean if nearest else None)

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")
    def solve(self, log_factor: float, below: Solution | None = None) -> Solution | None:
        """None if the sum diverges. `below` is the solution for a smaller factor."""
        system, terms = self._system, self._terms
        own = np.zeros((3, len(system.blocks)))  # the log weight, mean and variance of the size
        lengths: list[list[Floats]] = [[] for _ in system.blocks]
        for number, block in enumerate(system.blocks):
            single = len(block.form.residues)
            own[:, number] = single * log_factor, single, 0
            for group in block.lengths:
                logs = group.log_weights + log_factor * group.totals
                shares = np.exp(logs - logs.max())
                shares /= (total := shares.sum())
                if shares[group.distant].sum() > 1e-15:
                    return None
                size = shares @ group.totals
                spread = shares @ (group.totals - size) ** 2
                own[:, number] += logs.max() + math.log(total), size, spread
                lengths[number].append(shares)
        weights, sizes, spreads = own[:, terms.blocks]
        weights += terms.log_weights

        sums = np.append(below.log_sums, 0.0) if below else self._lower_bound(weights)
        if (settled := self._settle(weights, sums)) is None:
            return None
        shares, linear = settled
        uses = (
            linear.solve(np.eye(1, system.size)[0], transposed=True).clip(0)[terms.heads] * shares
        )
        means = np.append(linear.solve(self._by_head(shares * sizes)), 0.0)
        surprises = sizes + means[terms.calls].sum(axis=0) - means[terms.heads]
        variance = float(uses @ (surprises**2 + spreads))
        by_block = tuple(map(tuple, lengths))
        mean = float(means[0])
        return Solution(
            system, terms, log_factor, sums[:-1], shares, by_block, uses, mean, variance
        )

    def _settle(self, weights: Floats, sums: Floats) -> tuple[Floats, _Linear] | None:
        """Raise `sums` to the least solution. Gives each term's share of its head's sum."""
        terms = self._terms
        for attempt in range(100):
            shares = np.exp(weights + sums[terms.calls].sum(axis=0) - sums[terms.heads])
            excess = self._by_head(shares) - 1
            # Plain iteration quickly lifts sums that are far too low, and keeps the matrix tame.
            if not excess.max() < 1 and attempt < 10:
                self._iterate(weights, sums)
                continue
            if not np.isfinite(excess).all():
                return None
            entries = totals(self._cells, shares[self._callers], len(self._pattern[0]))
            linear = _Linear(sparse.csr_array((entries, *self._pattern), (len(excess),) * 2))
            if not linear.fades():
                return None
            if abs(excess).max() < _RESIDUAL * (1 + abs(sums).max()):
                return shares / (1 + excess)[terms.heads], linear
            sums[:-1] += np.log1p(linear.solve(excess).clip(-0.5))
            self._iterate(weights, sums)
        return None

    def _by_head(self, amounts: Floats) -> Floats:
        return totals(self._terms.heads, amounts, self._system.size)

    def _iterate(self, weights: Floats, sums: Floats) -> None:
        """Put the right-hand side of each equation in place of its state's sum."""
        heads = self._terms.heads
        logs = weights + sums[self._terms.calls].sum(axis=0)
        peaks = np.full(self._system.size, -np.finfo(float).max)
        np.maximum.at(peaks, heads, logs)
        sums[:-1] = peaks + np.log(self._by_head(np.exp(logs - peaks[heads])))

    def _lower_bound(self, weights: Floats) -> Floats:
        sums = np.append(np.full(self._system.size, -np.inf), 0.0)
        while (sums == -np.inf).any():
            self._iterate(weights, sums)
        return sums


class _Linear:
    """Equations whose matrix is one less a Jacobian."""

    def __init__(self, jacobian: sparse.csr_array) -> None:
        self._size = jacobian.shape[0]
        self._matrix = sparse.eye_array(self._size, format="csr") - jacobian

    @cached_property
    def _factors(self) -> linalg.SuperLU[np.float64]:
        return linalg.splu(self._matrix.tocsc())

    def solve(self, right: Floats, transposed: bool = False, tolerance: float = 1e-10) -> Floats:
        if self._size <= _MOST_FACTORISED:
            try:
                trans = "T" if transposed else "N"  # an argument that SciPy's stubs lack
                return np.asarray(self._factors.solve(right, trans))  # type: ignore[call-overload]
            except RuntimeError:  # exactly singular
                return np.full(self._size, np.nan)
        matrix, found = self._matrix.T if transposed else self._matrix, np.zeros(self._size)
        for restart in (30, 60, 120, 240):
            # Near divergence the answer is large, and its rounding bounds the residual.
            floor = 1e-14 * float(np.linalg.norm(found))
            found, failed = linalg.gmres(
                matrix, right, found, rtol=tolerance, atol=floor, restart=restart, maxiter=1
            )
            if not failed:
                break
        return found

    def fades(self) -> bool:
        """Whether the Jacobian's powers do: only then is the expected size of a tree positive."""
        sizes = self.solve(np.ones(self._size), tolerance=0.5 / math.sqrt(self._size))
        return bool((sizes > 0).all() and (self._matrix @ sizes > 0).all())
