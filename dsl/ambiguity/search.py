"""One shortest structure for each way in which a grammar can see a structure.

A state counts the paths to each node of the automaton, from the entries of all bodies at once.
Two structures with the same state are interchangeable everywhere. So are two helices of the same
type: the counts at the exits for what they enclose.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from rnagc.dsl.ambiguity.automaton import UNPAIRED, Automaton

Counts: TypeAlias = Mapping[int, int]


def explore(automaton: Automaton) -> Iterator[tuple[str, Counts]]:
    """Yield structures, shortest first, each with the number of derivations from each body.

    Every structure left out has the counts of an earlier one, or derives nothing at all.
    """
    cap, budget = automaton.cap, automaton.budget
    # A state is kept as its structure and, for each letter, the nodes that the letter leads to.
    states: list[tuple[str, Mapping[int, list[tuple[int, int]]]]] = []
    types: list[tuple[str, Counts]] = [(".", {UNPAIRED: 1})]
    known_types: set[frozenset[tuple[int, int]]] = {frozenset()}
    known_arrivals: set[frozenset[tuple[int, int]]] = set()
    known_states: set[frozenset[tuple[int, int]]] = set()
    queue: list[tuple[int, str, int, int]] = []

    def schedule(state: int, kind: int) -> None:
        (before, moves), (added, letters) = states[state], types[kind]
        budget.spend(1)
        if not moves.keys().isdisjoint(letters):
            size = len(before) + len(added)
            budget.spend(4 + size // 64)
            heapq.heappush(queue, (size, before + added, state, kind))

    def visit(structure: str, arrivals: Counts) -> Iterator[tuple[str, Counts]]:
        if not _is_new(arrivals, known_arrivals):
            return
        paths: dict[int, int] = {}
        for node, ways in arrivals.items():
            closure = automaton.closure(node)
            budget.spend(2 * len(closure) + 1)
            for to, times in closure:
                paths[to] = min(paths.get(to, 0) + ways * times, cap)
        if not _is_new(paths, known_states):
            return
        moves, exits = defaultdict(list), {}
        for node, ways in paths.items():
            if node in automaton.exits:
                exits[automaton.exits[node]] = ways
            else:
                letter, to = automaton.reads[node]
                moves[letter].append((to, ways))
        yield structure, exits
        states.append((structure, moves))
        for kind in range(len(types)):
            schedule(len(states) - 1, kind)
        # States come shortest first, so the first one to give a type gives its shortest helix.
        if _is_new(exits, known_types):
            types.append((f"({structure})", exits))
            for state in range(len(states)):
                schedule(state, len(types) - 1)

    yield from visit("", dict.fromkeys(automaton.entries, 1))
    while queue:
        _, structure, state, kind = heapq.heappop(queue)
        moves, letters = states[state][1], types[kind][1]
        arrivals: dict[int, int] = {}
        for letter in moves.keys() & letters.keys():
            budget.spend(len(moves[letter]) + 1)
            for to, ways in moves[letter]:
                arrivals[to] = min(arrivals.get(to, 0) + ways * letters[letter], cap)
        yield from visit(structure, arrivals)


def _is_new(counts: Counts, known: set[frozenset[tuple[int, int]]]) -> bool:
    size = len(known)
    known.add(frozenset(counts.items()))
    return len(known) > size
