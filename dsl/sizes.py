"""How many residues each nonterminal can cover, and the cycles that cover none."""

from __future__ import annotations

import contextlib
import graphlib
import heapq
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from rnagc.dsl.grammar import Alternative, Call, Grammar, Item, Pair, Run, walk

Rules: TypeAlias = Mapping[str, Sequence[Alternative]]


def yield_sizes(grammar: Grammar) -> Mapping[str, tuple[int, int | None]]:
    """The least and the most residues of each nonterminal; None where there is no limit.

    Conditions count only as far as they have narrowed the runs, so the bounds may be loose.
    """
    least, most = least_sizes(grammar.rules), most_sizes(grammar.rules)
    return {name: (least[name], most.get(name)) for name in grammar.rules}


def least_size(items: tuple[Item, ...], least: Mapping[str, int]) -> int:
    return sum(
        least[x.name] if isinstance(x, Call) else x.least if isinstance(x, Run) else _residues(x)
        for x in walk(items)
    )


def least_sizes(rules: Rules) -> dict[str, int]:
    """Knuth's form of Dijkstra's algorithm. Nonterminals that derive nothing are left out."""
    alternatives = [alternative for group in rules.values() for alternative in group]
    waiting = [set(_calls(alternative)) for alternative in alternatives]
    users: dict[str, list[int]] = {}
    for number, calls in enumerate(waiting):
        for name in calls:
            users.setdefault(name, []).append(number)
    least: dict[str, int] = {}
    ready = sorted((least_size(x.items, least), x.head) for x in alternatives if not _calls(x))
    while ready:
        size, name = heapq.heappop(ready)
        if name in least:
            continue
        least[name] = size
        for number in users.get(name, ()):
            waiting[number].remove(name)
            if not waiting[number]:
                user = alternatives[number]
                heapq.heappush(ready, (least_size(user.items, least), user.head))
    return least


def most_sizes(rules: Rules) -> dict[str, int]:
    """Nonterminals that reach a cycle or an endless run are left out."""
    graph = {name: [x for option in rules[name] for x in _calls(option)] for name in rules}
    sorter = graphlib.TopologicalSorter(graph)
    with contextlib.suppress(graphlib.CycleError):  # It still yields all that reaches no cycle.
        sorter.prepare()
    most: dict[str, int] = {}
    while ready := sorter.get_ready():
        for name in ready:
            sizes = [[_most(item, most) for item in walk(x.items)] for x in rules[name]]
            if not any(None in parts for parts in sizes):
                most[name] = max((sum(filter(None, parts)) for parts in sizes), default=0)
        sorter.done(*ready)
    return most


def causes_of_uselessness(rules: Rules, least: Mapping[str, int]) -> list[str]:
    """Of the nonterminals that derive nothing, some at fault: the others merely call them."""
    useless = {
        name: [x for option in rules[name] for x in _calls(option) if x not in least]
        for name in rules
        if name not in least
    }
    # Without the calls to itself, a nonterminal that is at fault alone waits for no other.
    alone = [name for name, calls in useless.items() if set(calls) <= {name}]
    return alone or _cycle({name: set(calls) - {name} for name, calls in useless.items()})[1:]


def empty_cycle(rules: Rules, least: Mapping[str, int]) -> list[Alternative]:
    """Alternatives that lead from a nonterminal back to itself with nothing beside it, if any."""
    steps: dict[str, dict[str, Alternative]] = {name: {} for name in rules}
    for name, alternatives in rules.items():
        for alternative in alternatives:
            total = least_size(alternative.items, least)
            for item in alternative.items:
                if isinstance(item, Call) and least[item.name] == total:
                    steps[name].setdefault(item.name, alternative)
    return [steps[name][callee] for name, callee in itertools.pairwise(_cycle(steps))]


def _cycle(graph: Mapping[str, Iterable[str]]) -> list[str]:
    """A path that ends where it begins, or nothing."""
    try:
        graphlib.TopologicalSorter({name: sorted(graph[name]) for name in graph}).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _calls(alternative: Alternative) -> list[str]:
    return [item.name for item in walk(alternative.items) if isinstance(item, Call)]


def _most(item: Item, most: Mapping[str, int]) -> int | None:
    if isinstance(item, Call):
        return most.get(item.name)
    return item.most if isinstance(item, Run) else _residues(item)


def _residues(item: Item) -> int:
    return 2 if isinstance(item, Pair) else 1
