"""The distribution of lengths, and the expected numbers of pairs and helices, without sampling."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter

import numpy as np
from scipy import sparse

from rnagc.dsl.grammar import Call, Item, Pair, Residue, Run
from rnagc.runtime.conversion.solver import Solution
from rnagc.runtime.parameters.entries import Floats, totals

Chance = Floats | float


def expected_pairs(solution: Solution) -> float:
    pairs = np.array([len(block.form.pairs) for block in solution.system.blocks])
    return float(solution.uses @ pairs[solution.terms.blocks])


def expected_helices(solution: Solution) -> float:
    """Each pair ends a helix, unless what it encloses is exactly one more pair."""
    terms, size = solution.terms, solution.system.size
    chances = np.zeros((2, size))
    # No cycle of rules is empty, so this ends within a round for each nonterminal.
    for _ in range(len(solution.system.states) + 1):
        by_term = np.hstack([_outlines(solution, k, chances) for k in range(len(terms.spans))])
        before = chances
        chances = np.array([totals(terms.heads, solution.probabilities * x, size) for x in by_term])
        if np.array_equal(before[:2], chances[:2]):
            break
    return expected_pairs(solution) - float(solution.uses @ by_term[2])


def _outlines(solution: Solution, number: int, chances: Floats) -> Floats:
    """For each term: is it empty, is it one pair from end to end, and how many pairs stack in it?

    `chances` holds the first two for each state.
    """
    block = solution.system.blocks[number]
    calls = iter(block.states[1:])
    found = np.zeros((3, block.states.shape[1]))

    def outline(items: tuple[Item, ...]) -> tuple[Chance, Chance]:
        runs = [item for item in items if isinstance(item, Run)]
        empty: Chance = math.prod(
            float(shares[~group.points[[run in runs for run in group.runs]].any(axis=0)].sum())
            for group, shares in zip(block.lengths, solution.lengths[number], strict=True)
        )
        closed: Chance = 0.0
        for item in items:
            if isinstance(item, Pair):
                found[2] += outline(item.body)[1]
                empty, closed = 0.0, empty
            elif isinstance(item, Call):
                nothing, one_pair = chances[:2, next(calls)]
                empty, closed = empty * nothing, closed * nothing + empty * one_pair
            elif isinstance(item, Residue):
                empty = closed = 0.0
        return empty, closed

    found[0], found[1] = outline(block.form.rule.items)
    return found


def length_probabilities(solution: Solution, longest: int) -> Floats:
    """The probability of each length from 0 to `longest`."""
    blocks = solution.system.blocks
    by_state = np.zeros((longest + 1, solution.system.size))
    steps = [_step(solution, number, by_state) for number in range(len(blocks))]
    order = _order(solution)
    steps = [
        steps[k] for k in sorted(range(len(blocks)), key=lambda k: order[blocks[k].form.rule.head])
    ]
    for length in range(longest + 1):
        for step in steps:
            step(length)
    return by_state[:, 0].copy()


def _order(solution: Solution) -> Mapping[str, int]:
    """A rank for each nonterminal, above those that can cover the same residues as it does."""
    system = solution.system
    bare = [
        block.form
        for block in system.blocks
        if not block.form.residues and all(x.totals.min() == 0 for x in block.lengths)
    ]
    nullable: set[str] = set()
    while new := {x.rule.head for x in bare if nullable >= dict(x.calls).keys()} - nullable:
        nullable |= new
    needs: dict[str, set[str]] = {name: set() for name in system.states}
    for form in bare:
        solid = [name for name, _ in form.calls if name not in nullable]
        if len(solid) < 2:
            needs[form.rule.head].update(solid or dict(form.calls))
    return {name: rank for rank, name in enumerate(TopologicalSorter(needs).static_order())}


def _step(solution: Solution, number: int, by_state: Floats) -> Callable[[int], None]:
    """A function that adds one block's part to the row of `by_state` for one length."""
    block, rows = solution.system.blocks[number], len(by_state)
    own = np.eye(1, rows, len(block.form.residues))[0]
    for group, shares in zip(block.lengths, solution.lengths[number], strict=True):
        own = np.convolve(own, totals(group.totals, shares, rows)[:rows])[:rows]
    own = np.trim_zeros(own, "b")
    calls, column = np.unique(block.states[1:], axis=1, return_inverse=True)
    probabilities = solution.probabilities[solution.terms.spans[number]]
    shape = (solution.system.size, calls.shape[1])
    to_heads = sparse.csr_array((probabilities, (block.states[0], column.ravel())), shape)
    # The lengths of each call, and of it together with the calls before it.
    alone = np.zeros((len(calls), rows, calls.shape[1]))
    together = np.zeros((max(len(calls), 1), rows, calls.shape[1]))
    together[0, 0] = 1

    def step(length: int) -> None:
        # The row before was made while some calls were unfinished, which could not matter then.
        for n in range(max(length - 1, 0), length + 1):
            for k, states in enumerate(calls):
                together[k, n] = alone[k, n] = by_state[n, states]
                if k:
                    together[k, n] = np.einsum(
                        "ij,ij->j", together[k - 1, : n + 1], alone[k, n::-1]
                    )
        reach = min(len(own), length + 1)
        by_state[length] += to_heads @ (
            own[:reach][::-1] @ together[-1, length + 1 - reach : length + 1]
        )

    return step
