"""The one form from which every algorithm is generated.

A node is a table over spans [i, j) of the sequence, and its value is a sum of terms. A term is a
product of factors, summed over the lengths of its variable parts. Nothing here says what "sum" and
"product" mean: the semiring is chosen when the C is compiled.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from rnagc.dsl.arithmetic import Expression, Length, measured, substitute

Track: TypeAlias = tuple[str, ...]
"""The tables that score each residue of an unpaired run."""


class Spot(NamedTuple):
    """The place that has `anchor` variable parts and `offset` fixed residues of the term before it.

    Spots with one anchor move together, so a factor on them depends on a single loop index.
    """

    anchor: int
    offset: int


@dataclass(frozen=True)
class Ref:
    """A variable part that another node derives."""

    node: int


@dataclass(frozen=True)
class Gap:
    """A variable part that is a bounded run of unpaired residues."""

    track: Track
    least: int
    most: int


Part: TypeAlias = Ref | Gap


@dataclass(frozen=True)
class Stretch:
    """Emits a fixed number of unpaired residues, from `spots[0]` on."""

    spots: tuple[Spot, ...]
    track: Track
    length: int


@dataclass(frozen=True)
class Pairing:
    """Emits the two residues at `spots` as a pair."""

    spots: tuple[Spot, ...]


@dataclass(frozen=True)
class Stacked:
    """The evidence on the residue at `spots[0]` for being in a pair that stacks on another."""

    spots: tuple[Spot, ...]


@dataclass(frozen=True)
class Lookup:
    """An entry of a residue table."""

    spots: tuple[Spot, ...]
    table: str


@dataclass(frozen=True)
class Constant:
    """An entry of a length table at set lengths, or with `lengths` None the slope of its tail."""

    table: str
    lengths: tuple[int, ...] | None
    spots: tuple[Spot, ...] = ()


@dataclass(frozen=True)
class Measure:
    """An entry of a length table where `guard` holds; without a table, the demand that it holds.

    The length of part k is `part_length(k)`.
    """

    table: str | None
    indices: tuple[Expression, ...]
    guard: Expression
    spots: tuple[Spot, ...] = ()


Factor: TypeAlias = Stretch | Pairing | Stacked | Lookup | Constant | Measure


@dataclass(frozen=True)
class Term:
    """`widths[0]` fixed residues, `parts[0]`, `widths[1]` fixed residues, and so on."""

    parts: tuple[Part, ...]
    widths: tuple[int, ...]
    factors: tuple[Factor, ...] = ()

    def __post_init__(self) -> None:
        # One order, so that equal products are equal terms and get computed once.
        object.__setattr__(self, "factors", tuple(sorted(self.factors, key=repr)))

    def start(self, part: int) -> Spot:
        return Spot(part, sum(self.widths[: part + 1]))

    def stop(self, part: int) -> Spot:
        return Spot(part + 1, sum(self.widths[: part + 1]))

    @property
    def end(self) -> Spot:
        return Spot(len(self.parts), sum(self.widths))

    @property
    def refs(self) -> dict[int, int]:
        """The node of each part that is one."""
        return {k: part.node for k, part in enumerate(self.parts) if isinstance(part, Ref)}

    @property
    def pairings(self) -> list[Pairing]:
        return [factor for factor in self.factors if isinstance(factor, Pairing)]

    def times(self, *factors: Factor) -> Term:
        return replace(self, factors=self.factors + factors)

    def with_part(self, index: int, part: Part) -> Term:
        return replace(self, parts=(*self.parts[:index], part, *self.parts[index + 1 :]))


@dataclass(frozen=True)
class Node:
    name: str
    """The nonterminal that it serves, for the reader of the generated code."""
    terms: tuple[Term, ...]
    exterior: bool = False
    """It stands outside all pairs, so a limit on their span does not limit its own."""
    first_row: bool = False
    """Only spans that start the sequence are needed."""
    last_column: bool = False
    """Only spans that end the sequence are needed."""


Recurrences: TypeAlias = tuple[Node, ...]
"""Node 0 over the whole sequence is the answer."""


def unit(node: int) -> Term:
    return Term((Ref(node),), (0, 0))


def part_length(part: int) -> Length:
    return Length(str(part))


def demand(condition: Expression) -> Measure:
    return Measure(None, (), condition)


def anchors(factor: Factor) -> set[int]:
    return {spot.anchor for spot in factor.spots}


def measured_parts(factor: Factor) -> set[int]:
    if not isinstance(factor, Measure):
        return set()
    return {int(name) for e in (*factor.indices, factor.guard) for name in measured(e)}


def is_scalar(factor: Factor) -> bool:
    """Whether the factor has one value for all spans, as a transition has."""
    return not factor.spots and not isinstance(factor, Measure)


def as_run(node: Node, index: int) -> tuple[Term, Term] | None:
    """If node `index` derives nothing, or one residue and itself: those two terms."""
    if len(node.terms) != 2:
        return None
    stop, step = sorted(node.terms, key=lambda term: len(term.parts))
    if stop.widths == (0,) and all(map(is_scalar, stop.factors)) and is_step(step, index):
        return stop, step
    return None


def is_step(term: Term, node: int) -> bool:
    """Whether the term is one unpaired residue, scored without regard to j, and then the node."""
    local = all(anchors(f) <= {0} and not isinstance(f, Measure) for f in term.factors)
    return local and (term.parts, term.widths) == ((Ref(node),), (1, 0))


def moved(
    factors: Iterable[Factor], spot: Callable[[Spot], Spot], length: Callable[[int], Expression]
) -> tuple[Factor, ...]:
    """The same factors in the coordinates of another term."""

    def move(factor: Factor) -> Factor:
        if not isinstance(factor, Measure):
            return replace(factor, spots=tuple(map(spot, factor.spots)))
        lengths = {str(part): length(part) for part in measured_parts(factor)}
        indices = tuple(substitute(index, lengths) for index in factor.indices)
        return Measure(factor.table, indices, substitute(factor.guard, lengths))

    return tuple(map(move, factors))


def reachable(nodes: Iterable[Node], root: int = 0) -> Recurrences:
    """Drop the nodes that `root` does not need, and number the rest from it."""
    old = list(nodes)
    order, number = [root], {root: 0}
    for index in order:
        for term in old[index].terms:
            for child in term.refs.values():
                if child not in number:
                    number[child] = len(order)
                    order.append(child)

    def renumber(term: Term) -> Term:
        parts = tuple(Ref(number[p.node]) if isinstance(p, Ref) else p for p in term.parts)
        return replace(term, parts=parts)

    return tuple(replace(old[k], terms=tuple(map(renumber, old[k].terms))) for k in order)
