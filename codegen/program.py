"""The stages from a checked grammar to everything that the C is written from.

lower              rules              -> a node per nonterminal
mark_stacks        nodes              -> with stacked pairs told apart, if evidence needs that
enclosed_suffixes  nodes              -> with loops that recurse to the right, if that is faster
exterior_suffixes  nodes              -> with an exterior loop that recurses to the right
factorise          nodes              -> sums without loops, and cores with nothing but loops
separate_exterior  nodes              -> with copies pinned to the ends of the sequence
schedule           nodes              -> the shape of each, and their order within a row
plan_storage       schedule           -> rings, whole tables and padding
Catalogue          nodes              -> the tables of weights that the kernel reads
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from rnagc.codegen.catalogue import Catalogue
from rnagc.codegen.extents import Extent, narrow_nodes
from rnagc.codegen.exterior import separate_exterior
from rnagc.codegen.factorise import factorise
from rnagc.codegen.layout import Layout
from rnagc.codegen.lower import lower
from rnagc.codegen.recurrence import Recurrences, Term
from rnagc.codegen.schedule import Schedule, Shape, schedule
from rnagc.codegen.stacking import StackingError, mark_stacks
from rnagc.codegen.storage import Storage, plan_storage
from rnagc.codegen.suffixes import enclosed_suffixes, exterior_suffixes
from rnagc.dsl.grammar import Grammar


class Program(NamedTuple):
    grammar: Grammar
    schedule: Schedule
    storage: tuple[Storage, ...]
    catalogue: Catalogue
    band: Extent
    """What a node in the band must cover: so many of the longest pairs, and so many residues."""

    def name(self, node: int) -> str:
        """The node's C identifier, which no name in a grammar can make collide with another."""
        return f"N{node}_" + "_".join(re.findall("[A-Za-z0-9]+", self.schedule.nodes[node].name))

    @property
    def bands(self) -> list[int]:
        return self._whole_rows("band")

    @property
    def splits(self) -> list[int]:
        return self._whole_rows("split")

    def _whole_rows(self, shape: Shape) -> list[int]:
        """The nodes of that shape that a tiled routine fills a row at a time."""
        nodes = (step.nodes[0] for step in self.schedule.steps if not step.recursive)
        return [node for node in nodes if self.schedule.shapes[node] == shape]

    @property
    def has_local_flow(self) -> bool:
        """Whether a cell passes flow only to columns near its own, so that threads can share the
        outside pass. The routines of splits see to that themselves."""

        def is_local(term: Term) -> bool:
            middle = max(term.refs, default=-1)
            closings = (pairing.spots[1].anchor for pairing in term.pairings)
            near = len(term.parts) <= middle + 2 and all(anchor > middle for anchor in closings)
            return len(term.refs) <= 1 and near

        nodes, splits = enumerate(self.schedule.nodes), self.splits
        return all(n.first_row or k in splits or all(map(is_local, n.terms)) for k, n in nodes)

    @property
    def layout(self) -> Layout:
        catalogue, nodes = self.catalogue, self.schedule.nodes
        indices = [2 - node.first_row - node.last_column for node in nodes]
        splits = [max(0, max(len(term.refs) for term in node.terms) - 1) for node in nodes]
        whole = (k for k, storage in enumerate(self.storage) if storage.traced)
        return Layout(
            tuple(catalogue.sites),
            tuple(catalogue.grids.items()),
            tuple(catalogue.lines),
            catalogue.index_bound,
            time_power=max(1, *map(sum, zip(indices, splits, strict=True))),
            memory_power=max(1, *(indices[k] for k in whole)),
        )


def plan(grammar: Grammar, stacks: bool = False) -> Program:
    """A program reads the evidence on stacked pairs if `stacks` asks for it, or if that is free."""
    nodes = lower(grammar)
    if stacks:
        nodes = mark_stacks(nodes)
    else:
        with suppress(StackingError):
            nodes = min(mark_stacks(nodes), nodes, key=_term_count)
    programs = (_plan(grammar, form) for form in dict.fromkeys([nodes, enclosed_suffixes(nodes)]))
    return min(programs, key=_work)


def _term_count(nodes: Recurrences) -> int:
    return sum(len(node.terms) for node in nodes)


def _plan(grammar: Grammar, recurrences: Recurrences) -> Program:
    nodes, band = separate_exterior(factorise(exterior_suffixes(recurrences)))
    steps = schedule(nodes)
    return Program(grammar, steps, plan_storage(steps), Catalogue(grammar, nodes), band)


def _work(program: Program) -> float:
    """Roughly the time per cell at some hundred residues, in splits with a dense left operand."""
    steps, work = program.schedule, 0.0
    density = 1 if program.grammar.pairs == "any" else 3 / 8
    narrow = narrow_nodes(steps.nodes)
    for step in steps.steps:
        for index in (k for k in step.nodes if not steps.nodes[k].last_column):
            slowdown = (3 if steps.shapes[index] == "loops" else 1) * (2 if step.recursive else 1)
            for term in steps.nodes[index].terms:
                nodes = list(term.refs.values())
                work += 0.02 + 0.5 * (len(term.parts) - len(nodes))
                if len(nodes) > 1:
                    splits = 100 ** (len(nodes) - 2) * (density if nodes[0] in narrow else 1)
                    work += slowdown * splits
    return work
