"""Phylogenies: read from Newick, or estimated as Pfold does (Knudsen and Hein 2003)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from io import StringIO
from typing import NamedTuple

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime.consensus.substitution import Process
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Floats

SHORTEST_BRANCH = 1e-3
_LENGTHS = np.geomspace(SHORTEST_BRANCH, 5, 256)
"""Lengths are fitted on this grid, in steps of 3%."""
_OBSERVED = np.r_[np.eye(4), np.ones((2, 4))]
_MOST_SWEEPS, _SMALL_GAIN = 30, 0.1


class Tree(NamedTuple):
    """Each node comes before its parent, and the root is last."""

    parents: Sequence[int]
    lengths: Floats
    """Of the branch above each node but the root, in substitutions per site."""
    rows: Sequence[int]
    """The row at each node; -1 for none."""


def from_newick(text: str, names: Sequence[str]) -> Tree:
    """Each row needs a leaf of its name. Other leaves have no effect."""
    from Bio import Phylo
    from Bio.Phylo.NewickIO import NewickError

    try:
        found = list(Phylo.parse(StringIO(text), "newick"))
    except (NewickError, ValueError, RecursionError) as error:
        raise Error(f"the tree is not in Newick format: {error}") from None
    if len(found) != 1:
        raise Error(f"expected one tree in Newick format, but found {len(found)}")
    root = found[0].root
    unplaced = {name: row for row, name in enumerate(names)}
    if len(unplaced) < len(names):
        raise Error("rows need distinct names to be placed in a tree")
    nodes: list[tuple[int, float, int]] = []
    known, stack = set(names), [(root, 0)]
    while stack:
        clade, parent = stack.pop()
        name, length = None if clade.clades else clade.name, clade.branch_length
        if clade is not root and (length is None or not math.isfinite(length)):
            raise Error(f"the tree has no length for the branch above {name or 'an inner node'}")
        if name in known and name not in unplaced:
            raise Error(f"the tree has two leaves named {name}")
        stack += [(child, len(nodes)) for child in clade.clades]
        nodes.append((parent, max(length or 0, SHORTEST_BRANCH), unplaced.pop(name or "", -1)))
    if unplaced:
        raise Error(f"the tree has no leaf for the row {next(iter(unplaced))}")
    parents, lengths, rows = zip(*reversed(nodes), strict=True)
    return Tree([len(nodes) - 1 - parent for parent in parents[:-1]], np.array(lengths[:-1]), rows)


def estimate(codes: Codes, process: Process) -> Tree:
    """Neighbour joining on maximum-likelihood distances, and then fitted branch lengths."""
    logs = np.log(process.transitions(_LENGTHS)).reshape(-1, 16).T
    count = len(codes)
    bases = (codes[:, None] == np.arange(4)[:, None]).reshape(4 * count, -1).astype(np.float64)
    both = (bases @ bases.T).reshape(count, 4, count, 4).transpose(0, 2, 1, 3)
    distances = _LENGTHS[(both.reshape(count, count, 16) @ logs).argmax(2)]
    distances[~both.any((2, 3))] = distances.max()  # rows that do not overlap
    tree = neighbour_joining(np.triu(distances, 1) + np.triu(distances, 1).T)
    reached = -np.inf
    for _ in range(_MOST_SWEEPS if count > 1 else 0):
        likelihood, ends = _expected_ends(tree, codes, process)
        if likelihood < reached + _SMALL_GAIN:
            break
        reached, tree = likelihood, tree._replace(lengths=_LENGTHS[(ends @ logs).argmax(1)])
    return tree


def neighbour_joining(distances: Floats) -> Tree:
    """Saitou and Nei 1987."""
    count = len(distances)
    nodes, parents, lengths = list(range(count)), [0] * (2 * count - 2), np.zeros(2 * count - 2)
    for new in range(count, 2 * count - 1):
        spread = distances.sum(1) / max(1, len(nodes) - 2)
        criterion = distances - spread - spread[:, None]
        np.fill_diagonal(criterion, np.inf)
        a, b = sorted(divmod(int(criterion.argmin()), len(nodes)))
        parents[nodes[a]] = parents[nodes[b]] = new
        lengths[nodes[a]] = (distances[a, b] + spread[a] - spread[b]) / 2
        lengths[nodes[b]] = distances[a, b] - lengths[nodes[a]]
        joined = (distances[a] + distances[b] - distances[a, b]) / 2
        nodes[a] = new
        del nodes[b]
        distances = np.delete(np.delete(distances, b, 0), b, 1)
        distances[a] = distances[:, a] = np.delete(joined, b)
    return Tree(parents, np.maximum(lengths, SHORTEST_BRANCH), [*range(count), *[-1] * (count - 1)])


def _expected_ends(tree: Tree, codes: Codes, process: Process) -> tuple[float, Floats]:
    """The log likelihood, and how often each branch is expected to join each two bases."""
    matrices = process.transitions(tree.lengths)
    below = np.ones((len(tree.rows), codes.shape[1], 4))
    below[: len(codes)] = _OBSERVED[codes]
    sent, likelihood = np.empty_like(below[:-1]), 0.0
    for node, parent in enumerate(tree.parents):
        sent[node] = below[node] @ matrices[node].T
        if node >= len(codes):
            scale = sent[node] @ process.frequencies
            sent[node] /= scale[:, None]
            below[node] /= scale[:, None]
            likelihood += np.log(scale).sum()
        below[parent] *= sent[node]
    total = below[-1] @ process.frequencies
    # Going down, each node's entry becomes the posterior of its base.
    below[-1] *= process.frequencies / total[:, None]
    ends = np.empty_like(matrices)
    for node, parent in reversed(list(enumerate(tree.parents))):
        above = below[parent] / sent[node]
        ends[node] = above.T @ below[node] * matrices[node]
        below[node] *= above @ matrices[node]
    return likelihood + np.log(total).sum(), ends.reshape(-1, 16)
