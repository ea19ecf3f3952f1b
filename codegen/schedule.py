"""The loop plan: how each node is filled, and in what order within a row.

Rows are filled from the last to the first. A part that starts right of i lies in a finished row, so
only the parts that can start at i order the nodes. A cycle among those is left recursion.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple, TypeAlias

from rnagc.codegen.recurrence import (
    Gap,
    Measure,
    Node,
    Part,
    Recurrences,
    Term,
    is_scalar,
    is_step,
    measured_parts,
)
from rnagc.dsl.errors import Error

Shape: TypeAlias = Literal["sum", "split", "band", "loops"]
"""A sum has no loop. A split is two nodes side by side, a band is one node between bounded runs,
and both have a tiled routine. Any other core gets loops of its own."""

NEVER = 1 << 20


class Step(NamedTuple):
    """Nodes that are filled together: one whole row, or if `recursive` cell by cell, in order."""

    nodes: tuple[int, ...]
    recursive: bool


class Schedule(NamedTuple):
    nodes: Recurrences
    least: tuple[int, ...]
    """The shortest span that each node derives."""
    shapes: tuple[Shape, ...]
    steps: tuple[Step, ...]

    def shortest(self, term: Term) -> int:
        return _shortest(term, self.least)

    def shortest_part(self, part: Part) -> int:
        return shortest_part(part, self.least)

    def outgrows(self, node: int, term: Term) -> bool:
        """Whether the node's row can reach past the band of the row that the term reads."""
        return _outgrows(self.nodes, self.nodes[node], term)

    def feeds_back(self, step: Step, term: Term) -> bool:
        """Whether the term reads a row that is still being filled."""
        return step.recursive and bool(_same_row(term, self.least) & set(step.nodes))

    def skips(self, node: int) -> list[tuple[int, Term]]:
        """For each reader of the node, its term that leaves the first residue unpaired.

        Empty unless every reader has one, and weighs the node alike wherever the span starts. Then
        whatever the node offers in a later row reaches the readers in this one too.
        """
        found = []
        for index, reader in enumerate(self.nodes):
            uses = [term for term in reader.terms if node in term.refs.values()]
            if not uses:
                continue
            skips = [term for term in reader.terms if is_step(term, index)]
            bare = all(t.widths == (0, 0) and all(map(is_scalar, t.factors)) for t in uses)
            if not (skips and bare):
                return []
            found.append((index, skips[0]))
        return found


def schedule(nodes: Recurrences) -> Schedule:
    least = least_spans(nodes)
    shapes = tuple(_shape(nodes, node) for node in nodes)
    row = {k: {c for t in n.terms for c in _same_row(t, least)} for k, n in enumerate(nodes)}
    cell = {k: {c for t in n.terms for c in _same_cell(t, least)} for k, n in enumerate(nodes)}
    try:
        cell_order = list(TopologicalSorter(cell).static_order())
    except CycleError as cycle:
        name = nodes[cycle.args[1][0]].name
        raise Error(f"{name} can derive itself without consuming a residue") from None
    steps = tuple(
        Step(tuple(k for k in cell_order if k in group), any(row[k] & group for k in group))
        for group in components(row)
    )
    return Schedule(nodes, least, shapes, steps)


def components(graph: Mapping[int, set[int]]) -> list[frozenset[int]]:
    """The strongly connected components, each after those that it points to."""
    below = {node: descendants(graph, node) | {node} for node in graph}
    groups = {node: frozenset(k for k in below[node] if node in below[k]) for node in graph}
    return list(dict.fromkeys(groups[k] for k in sorted(graph, key=lambda k: len(below[k]))))


def descendants(graph: Mapping[int, set[int]], node: int) -> set[int]:
    seen, stack = set(graph[node]), list(graph[node])
    while stack:
        new = graph[stack.pop()] - seen
        seen |= new
        stack.extend(new)
    return seen


def shortest_part(part: Part, least: Sequence[int]) -> int:
    return part.least if isinstance(part, Gap) else least[part.node]


def _shortest(term: Term, least: Sequence[int]) -> int:
    return sum(term.widths) + sum(shortest_part(part, least) for part in term.parts)


def least_spans(nodes: Recurrences) -> tuple[int, ...]:
    least = (NEVER,) * len(nodes)
    while True:
        lower = tuple(min(NEVER, *(_shortest(t, least) for t in node.terms)) for node in nodes)
        if lower == least:
            return least
        least = lower


def _same_row(term: Term, least: Sequence[int]) -> set[int]:
    return {
        node
        for part, node in term.refs.items()
        if term.start(part).offset == 0
        and not any(shortest_part(earlier, least) for earlier in term.parts[:part])
    }


def _same_cell(term: Term, least: Sequence[int]) -> set[int]:
    return {node for node in term.refs.values() if _shortest(term, least) == least[node]}


def _outgrows(nodes: Recurrences, node: Node, term: Term) -> bool:
    return node.exterior and bool(term.refs) and not nodes[term.refs[max(term.refs)]].exterior


def _shape(nodes: Recurrences, node: Node) -> Shape:
    term = node.terms[0]
    if len(term.parts) < 2:
        return "sum"
    if any(term.widths):
        return "loops"
    if len(term.refs) == len(term.parts) == 2 and not term.factors:
        return "split"
    middle = max(term.refs)
    between_gaps = len(term.refs) == 1 and middle <= 1 and len(term.parts) - middle <= 2
    by_length = all(
        isinstance(f, Measure) and middle not in measured_parts(f) for f in term.factors
    )
    return "band" if between_gaps and by_length and not _outgrows(nodes, node, term) else "loops"
