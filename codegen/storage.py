"""How much of each node's table must be held: a ring of recent rows, or all of it."""

from __future__ import annotations

from typing import NamedTuple

from rnagc.codegen.recurrence import Gap, Spot, Term
from rnagc.codegen.schedule import Schedule, components, descendants

DEAREST_IN_LOOP = 8
DEAREST = 20_000
"""A traceback recomputes a cell that was not kept, unless that would read more cells than this."""
LOOP_STEPS = 100
CHAIN_STEPS = 16
"""These stand in for the lengths of a split's loop and of a chain when costs are compared."""


class Storage(NamedTuple):
    depth: int
    """The rows that are read at one time; 0 for all of them."""
    least: int
    """The shortest span that has a cell."""
    underrun: int
    """How far left of that cell a reader starts, where it must find zeros."""
    tiled: bool
    """A tiled routine reads it, so a whole tile may start further left still."""
    traced: bool
    """Kept whole for tracebacks."""
    chain: Term | None
    """If set, the term by which the node calls itself. A single traceback follows that term instead
    of keeping the node whole."""
    cost: int
    """About how many cells a traceback reads to find the value of one."""
    differentiated: bool
    """Kept whole for pair probabilities."""
    has_pairs: bool


def row_distance(term: Term, spot: Spot) -> int | None:
    """The most rows that a spot lies below the term's own; None if there is no bound."""
    gaps = [part.most for part in term.parts[: spot.anchor] if isinstance(part, Gap)]
    return spot.offset + sum(gaps) if len(gaps) == spot.anchor else None


def ring_depth(distances: list[int | None]) -> int:
    return 0 if None in distances else 1 + max(filter(None, distances), default=0)


def plan_storage(plan: Schedule) -> tuple[Storage, ...]:
    count = len(plan.nodes)
    stored_least = {k: min(plan.least[m] for m in s.nodes) for s in plan.steps for k in s.nodes}
    distances: list[list[int | None]] = [[] for _ in range(count)]
    underrun, tiled, differentiated = [0] * count, set[int](), set[int]()
    for step in plan.steps:
        for index in step.nodes:
            shape = plan.shapes[index]
            for term in plan.nodes[index].terms:
                # Flow through such a term is the product of its cells, so the outside needs them.
                by_cell = shape in ("band", "loops") and step.recursive
                if term.pairings or len(term.refs) > 1 or by_cell:
                    differentiated.update(term.refs.values())
                for part, child in term.refs.items():
                    distances[child].append(row_distance(term, term.start(part)))
                    if shape == "sum":
                        slack = sum(term.widths) + stored_least[child] - stored_least[index]
                        underrun[child] = max(underrun[child], slack)
                    elif part == max(term.refs):
                        tiled.update([child, index] if shape == "band" else [child])
    depths = [ring_depth(reads) for reads in distances]
    traced, chains, cost = _traced(plan, {0} | {k for k in range(count) if not depths[k]})
    reads = _reads(plan)
    pairing = {k for k, node in enumerate(plan.nodes) if any(t.pairings for t in node.terms)}
    return tuple(
        Storage(
            depths[k],
            stored_least[k],
            underrun[k],
            k in tiled,
            k in traced,
            chains.get(k),
            cost[k],
            k in differentiated,
            bool(pairing & (descendants(reads, k) | {k})),
        )
        for k in range(count)
    )


def _reads(plan: Schedule) -> dict[int, set[int]]:
    return {k: {c for t in n.terms for c in t.refs.values()} for k, n in enumerate(plan.nodes)}


def _traced(plan: Schedule, whole: set[int]) -> tuple[set[int], dict[int, Term], dict[int, int]]:
    """Enough nodes to recompute any other cheaply, the chains among them, and each node's cost."""
    reads = _reads(plan)
    enclosed = {c for n in plan.nodes for t in n.terms if t.pairings for c in t.refs.values()}
    kept = whole | enclosed
    while True:
        rest = {k: children - kept for k, children in reads.items() if k not in kept}
        groups = components(rest)
        cycles = [group for group in groups if any(rest[k] & group for k in group)]
        if not cycles:
            break
        kept |= {min(group) for group in cycles}

    cost = dict.fromkeys(kept, 1)
    looped = {c for k, shape in enumerate(plan.shapes) if shape != "sum" for c in reads[k]}
    for (node,) in groups:
        cost[node] = sum(
            _steps(term) * max(1, sum(cost[child] for child in term.refs.values()))
            for term in plan.nodes[node].terms
        )
        if cost[node] > (DEAREST_IN_LOOP if node in looped else DEAREST):
            kept.add(node)
            cost[node] = 1

    # What each node reads when it is recomputed: down to the nodes that are kept.
    unkept = {k: set() if k in kept else children for k, children in reads.items()}
    below = {k: reads[k].union(*(descendants(unkept, c) for c in reads[k])) for k in reads}
    chains = {}
    for node in kept - whole - enclosed:
        own = [term for term in plan.nodes[node].terms if node in term.refs.values()]
        others = reads[node] - {node}
        if (
            len(own) != 1
            or plan.nodes[node].exterior
            or any(node in descendants(unkept, c) for c in others)
        ):
            continue
        # A chain down the rows soon meets a checkpoint, but one along a row is followed to its end.
        cheap = sum(cost[child] for child in others) <= DEAREST_IN_LOOP
        if own[0].widths == (1, 0) or (own[0].widths == (0, 1) and cheap):
            chains[node] = own[0]
    loops = {k for k, shape in enumerate(plan.shapes) if shape != "sum"} | set(chains)
    in_loops = {child for k in loops for child in below[k] - {k}}
    chains = {node: term for node, term in chains.items() if node not in in_loops}
    walks = {node: CHAIN_STEPS * sum(cost[child] for child in reads[node]) for node in chains}
    return kept, chains, cost | walks


def _steps(term: Term) -> int:
    steps = LOOP_STEPS ** max(0, len(term.refs) - 1)
    for part in term.parts:
        steps *= part.most - part.least + 1 if isinstance(part, Gap) else 1
    return int(steps)
