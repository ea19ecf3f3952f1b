"""Draw many derivations at once: a generation of nodes at a time, then a block at a time."""

from __future__ import annotations

import itertools

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import BASES, Call, Residue
from rnagc.runtime.conversion.boundaries import row_of
from rnagc.runtime.conversion.lengths import run_weights
from rnagc.runtime.conversion.solver import Solution
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.parameters.entries import Floats, Indices

MOST_NODES = 50_000_000
"""Nodes, or residues, of the derivations that are drawn together."""


class _Choices:
    """Many distributions in one array: the options of distribution k share out k to k + 1."""

    def __init__(self, probabilities: Floats, owners: Indices | None = None) -> None:
        owners = np.zeros(len(probabilities), np.intp) if owners is None else owners
        possible = np.flatnonzero(probabilities)
        self._options = possible[np.argsort(owners[possible], kind="stable")]
        self._bounds = np.cumsum(probabilities[self._options])
        self._lasts = np.cumsum(np.bincount(owners[possible])) - 1
        self._tops = np.append(0.0, self._bounds[self._lasts])

    def draw(self, rng: np.random.Generator, owners: Indices) -> Indices:
        low, high = self._tops[owners], self._tops[owners + 1]
        places = self._bounds.searchsorted(low + (high - low) * rng.random(len(owners)), "right")
        return np.asarray(self._options[np.minimum(places, self._lasts[owners])])


def _rows(log_weights: Floats) -> _Choices:
    """A distribution for each row. It draws flat indices."""
    shares = np.exp(log_weights - np.logaddexp.reduce(log_weights, axis=1, keepdims=True))
    return _Choices(shares.ravel(), np.arange(len(shares)).repeat(shares.shape[1]))


class Sampler:
    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._terms = _Choices(solution.probabilities, solution.terms.heads)
        residues = np.array([len(block.form.residues) for block in solution.system.blocks])
        self._residues = residues[solution.terms.blocks]
        self._columns = [_rows(block.log_weights) for block in solution.system.blocks]
        self._lengths = [[_Choices(shares) for shares in groups] for groups in solution.lengths]

    def draw(self, rng: np.random.Generator, count: int, longest: int) -> list[tuple[str, str]]:
        """Sequences with their structures. Those longer than `longest` may be unfinished."""
        system, terms = self._solution.system, self._solution.terms
        chosen, children, generations = self._trees(rng, count, longest)
        numbers = terms.blocks[chosen]
        by_block = np.argsort(numbers, kind="stable")
        members = np.split(by_block, np.bincount(numbers, minlength=len(system.blocks)).cumsum())

        # The last entry stands for a call that is not there.
        sizes = np.zeros(len(chosen) + 1, np.intp)
        runs = [self._runs(rng, k, len(nodes)) for k, nodes in enumerate(members[:-1])]
        for block, nodes, lengths in zip(system.blocks, members, runs, strict=False):
            sizes[nodes] = sum(lengths.values(), len(block.form.residues))
        for generation in reversed(generations):
            sizes[generation] += sizes[children[:, generation]].sum(axis=0)
        stops = sizes[:count].cumsum()
        _check(int(stops[-1]))

        starts = np.zeros_like(sizes)
        places: list[dict[str, Indices]] = []  # where each piece starts within its node
        for block, nodes, lengths in zip(system.blocks, members, runs, strict=False):
            place, calls = np.zeros_like(nodes), iter(children[:, nodes])
            places.append(own := {})
            for piece in row_of(block.form.rule.items):
                if isinstance(piece, Call):
                    starts[child := next(calls)] = place
                    place = place + sizes[child]
                else:
                    own[piece.name] = place
                    place = place + (1 if isinstance(piece, Residue) else lengths[piece.name])
        starts[:count] = stops - sizes[:count]
        for generation in generations:
            starts[children[:, generation]] += starts[generation]

        codes, marks = np.zeros(stops[-1], np.uint8), np.full(stops[-1], ord("."), np.uint8)
        for number, (block, nodes) in enumerate(zip(system.blocks, members, strict=False)):
            at = {name: starts[nodes] + place for name, place in places[number].items()}
            rows = chosen[nodes] - terms.spans[number].start
            if block.columns:
                columns = self._columns[number].draw(rng, rows) % block.log_weights.shape[1]
            for name in block.form.residues:
                shared = name in block.rows
                codes[at[name]] = block.rows[name][rows] if shared else block.columns[name][columns]
            for pair in block.form.pairs:
                marks[at[pair.left]], marks[at[pair.right]] = b"()"
            for run in (run for group in block.lengths for run in group.runs):
                if (widths := runs[number][run.name]).any():
                    inside = np.arange(widths.sum()) - (widths.cumsum() - widths).repeat(widths)
                    bases = _rows(
                        run_weights(block.form.rule, run, system.scores)[None, : len(BASES)]
                    )
                    codes[at[run.name].repeat(widths) + inside] = bases.draw(rng, 0 * inside)

        letters, brackets = spelt(codes), marks.tobytes().decode()
        return [(letters[i:j], brackets[i:j]) for i, j in itertools.pairwise([0, *stops.tolist()])]

    def _trees(
        self, rng: np.random.Generator, count: int, longest: int
    ) -> tuple[Indices, Indices, list[slice]]:
        """Each node's term and children (-1 for none), and the nodes of each generation."""
        calls, nothing = self._solution.terms.calls, self._solution.system.size
        chosen, children, generations = [], [], []
        states, made = np.zeros(count, np.intp), 0
        roots, residues = np.arange(count), np.zeros(count, np.intp)
        while len(states):
            generations.append(slice(made, made := made + len(states)))
            _check(made)
            chosen.append(self._terms.draw(rng, states))
            called = calls[:, chosen[-1]]
            present = called < nothing
            if longest < MOST_NODES:
                np.add.at(residues, roots, self._residues[chosen[-1]])
                present &= residues[roots] <= longest
                roots = roots[present.nonzero()[1]]
            states = called[present]
            children.append(np.full(called.shape, -1))
            children[-1][present] = np.arange(made, made + len(states))
        return np.concatenate(chosen), np.hstack(children), generations

    def _runs(self, rng: np.random.Generator, number: int, count: int) -> dict[str, Indices]:
        groups = self._solution.system.blocks[number].lengths
        lengths: dict[str, Indices] = {}
        for group, choices in zip(groups, self._lengths[number], strict=True):
            points = group.points[:, choices.draw(rng, np.zeros(count, np.intp))]
            lengths |= {run.name: row for run, row in zip(group.runs, points, strict=True)}
        return lengths


def spelt(codes: Codes) -> str:
    return np.frombuffer(BASES.encode(), np.uint8)[codes].tobytes().decode()


def _check(size: int) -> None:
    if size > MOST_NODES:
        raise Error(
            f"a derivation grew past {MOST_NODES:,} steps or residues; "
            "convert the model to a shorter mean length"
        )
