"""The likelihoods of columns, and of pairs of columns, on a tree (Felsenstein 1981)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.consensus.substitution import Process, Values
from rnagc.runtime.consensus.trees import Tree
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Floats

Places = NDArray[np.int32]

LEAVES = np.r_[np.maximum(np.eye(4), 0.01), np.ones((2, 4))]
"""By code. As in Pfold, a base may have been misread, and an N or a gap is missing data."""
PAIR_LEAVES = np.kron(LEAVES, LEAVES).astype(np.float64)
_AT_ONCE = 2048
"""Pairs of columns, so that their partial likelihoods stay in the cache."""
_FACTORS = 8
"""A product of more transition probabilities is scaled, long before it could underflow."""


class Pruning:
    """For sites whose rows show symbols, each with a likelihood per state in `leaves`."""

    def __init__(self, tree: Tree, process: Process, leaves: Floats) -> None:
        self._tree, self._frequencies, self._leaves = tree, process.frequencies, leaves
        self._upward = np.ascontiguousarray(process.transitions(tree.lengths).transpose(0, 2, 1))

    def log_likelihoods(self, symbols: Codes) -> Floats:
        """`symbols` is rows by sites."""
        logs = np.zeros(symbols.shape[1])
        partials: dict[int, tuple[Floats, int]] = {}
        *rows, root_row = self._tree.rows
        for node, (parent, row) in enumerate(zip(self._tree.parents, rows, strict=True)):
            if row >= 0:
                sent, factors = (self._leaves @ self._upward[node]).take(symbols[row], 0), 1
            elif node in partials:
                below, factors = partials.pop(node)
                sent = below @ self._upward[node]
            else:
                continue
            if parent in partials:
                sent *= partials[parent][0]
                factors += partials[parent][1]
            if factors > _FACTORS:
                scale = sent @ self._frequencies
                sent *= (1 / scale)[:, None]
                logs, factors = logs + np.log(scale), 1
            partials[parent] = sent, factors
        root = self._leaves[symbols[root_row]] if root_row >= 0 else partials[len(rows)][0]
        logs += np.log(root @ self._frequencies)
        return logs


def pairing_odds(tree: Tree, values: Values, codes: Codes, left: Places, right: Places) -> Floats:
    """The log likelihood ratio of the columns' evolving as pairs, against each on its own."""
    alone = Pruning(tree, values.unpaired, LEAVES).log_likelihoods(codes)
    paired, odds = Pruning(tree, values.paired, PAIR_LEAVES), -alone[left] - alone[right]
    firsts = codes * np.uint8(len(LEAVES))
    for start in range(0, len(left), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        odds[some] += paired.log_likelihoods(
            firsts.take(left[some], 1) + codes.take(right[some], 1)
        )
    return odds


def row_odds(values: Values, codes: Codes, shares: Floats) -> Floats:
    """The mean of `pairing_odds` over the rows, each on its own; columns by columns."""
    alone = np.log(LEAVES @ values.unpaired.frequencies)
    table = np.log(PAIR_LEAVES @ values.paired.frequencies).reshape(len(alone), -1)
    table -= alone + alone[:, None]
    odds = np.zeros((codes.shape[1],) * 2)
    for code, partners in enumerate(table):
        odds += ((codes == code).T * shares) @ partners[codes]
    return odds
