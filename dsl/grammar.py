"""A checked architecture: what every later stage reads.

Constants, `extends`, parameterised nonterminals and stems are already expanded, so only plain rules
remain. These objects are immutable and import no parser, so a cached model loads quickly.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from rnagc.dsl.arithmetic import Expression

BASES = "ACGU"
END = "$"
"""The value of a context residue that lies beyond either end of the sequence."""
CANONICAL_PAIRS = ("AU", "CG", "GC", "GU", "UA", "UG")


class Position(NamedTuple):
    """A place in a source file; line and column count from 1."""

    file: str
    line: int
    column: int


# The right-hand side of a rule. These are dataclasses because items of unlike kinds must differ.


@dataclass(frozen=True)
class Residue:
    """One unpaired residue."""

    name: str


@dataclass(frozen=True)
class Run:
    """From `least` to `most` unpaired residues; `most` is None when there is no limit."""

    name: str
    least: int
    most: int | None


@dataclass(frozen=True)
class Call:
    """A use of a nonterminal. `Length(name)` measures it, if it stands once in the alternative."""

    name: str

    @property
    def edges(self) -> tuple[str, str]:
        """The names under which a factor reads its first and its last residue."""
        return f"{self.name}.first", f"{self.name}.last"


@dataclass(frozen=True)
class Pair:
    """The residues `left` and `right`, paired around `body`."""

    left: str
    body: tuple[Item, ...]
    right: str


Item: TypeAlias = Residue | Run | Call | Pair


# Factors score an alternative. In log space they add.


class TableFactor(NamedTuple):
    """One entry of a residue table, with a name per slot.

    A run's name stands alone, in a table of one slot, and then scores each residue of the run.
    A given slot may hold one of `Call.edges`, of a call that stands once and is never empty.
    """

    table: str
    residues: tuple[str, ...]


class LengthFactor(NamedTuple):
    """One entry of a length table. It scores nothing where `guard` is 0."""

    table: str
    indices: tuple[Expression, ...]
    guard: Expression = 1


class SlopeFactor(NamedTuple):
    """One step along a length table's linear tail: a pair of a stem that has outgrown its table."""

    table: str


Factor: TypeAlias = TableFactor | LengthFactor | SlopeFactor


class Alternative(NamedTuple):
    """One way to rewrite the nonterminal `head`."""

    head: str
    before: tuple[str, ...]
    """Names of the context residues left of the head, nearest first."""
    after: tuple[str, ...]
    """Names of the context residues right of the head, nearest first."""
    enclosing: tuple[tuple[str, str], ...]
    """The context residues that are proved to pair, as (one of `before`, one of `after`)."""
    items: tuple[Item, ...]
    factors: tuple[Factor, ...]
    condition: Expression
    """The `where` clause; 1 when there is none."""
    transition: str | None
    """The table without slots that holds the transition. None inside an expanded stem."""
    position: Position


# Tables, and the ties that reduce their free parameters.


class Reference(NamedTuple):
    """One summand in a table's definition: `coefficient` times an entry of another table.

    An index into a residue table is a slot name of the table being defined, one of `ACGU$`, or `_`
    for the marginal: the log of the summed weights over that slot. An index into a length table is
    an expression, in which `Length(name)` is the axis of that name of the table being defined.
    """

    table: str
    indices: tuple[str, ...] | tuple[Expression, ...]
    coefficient: float = 1.0


class Definition(NamedTuple):
    """A sum of other tables in log space, normalised over the emitted side if `bayes`."""

    summands: tuple[Reference, ...]
    bayes: bool = False


Entry: TypeAlias = tuple[int, ...]
"""An index into a table: per slot a place in `ACGU$`, or per axis a length."""


class Ties(NamedTuple):
    """Which entries of one table share a value, and which have a set one."""

    symmetries: tuple[tuple[int, ...], ...] = ()
    """Permutations p of the axes such that t[e] is t[e[p[0]], e[p[1]], ...] for every entry e."""
    classes: tuple[tuple[Entry, ...], ...] = ()
    fixed: tuple[tuple[Entry, float], ...] = ()
    """Entries with a set log weight, which may be minus infinity."""
    frozen: bool = False
    """The values come from the parameters, but training leaves them alone."""


class Table(NamedTuple):
    """Scores indexed by residues. A table without slots is one number, as a transition is."""

    name: str
    slots: tuple[str, ...]
    emitted: int
    """How many slots, from the left, stand before the bar."""
    paired: tuple[tuple[int, int], ...]
    """Slots that hold the two halves of a pair wherever the table is used."""
    ends: tuple[int, ...]
    """Slots that can hold `END`."""
    ties: Ties
    definition: Definition | None
    """With `sparse`, the default of unlisted entries (0 if None); otherwise the whole table."""
    sparse: bool
    """Only the entries that the parameters list have values of their own."""
    listed: tuple[Entry, ...]
    """Entries of a sparse table that the architecture itself lists."""
    position: Position


class LengthTable(NamedTuple):
    """Scores indexed by one or two lengths. Outside `ranges` and the tail, nothing derives."""

    name: str
    axes: tuple[str, ...]
    ranges: tuple[tuple[int, int], ...]
    """The least and the greatest length of each axis."""
    tail: Literal["flat", "linear", "log"] | None
    """Past the last length m of a single axis: t[m], plus slope * (n - m) or slope * ln(n / m)."""
    cumulative: bool
    """Each parameter scores "at least this long": the table is their running sum."""
    ties: Ties
    definition: Definition | None
    position: Position


class Source(NamedTuple):
    """All that is needed to read an architecture again, with no file at hand."""

    files: tuple[tuple[str, str], ...]
    """(name, text) of the architecture's file, then of each one that it extends, in turn."""
    overrides: tuple[tuple[str, int | str], ...] = ()
    """Values that replace those of constants; the name `pairs` takes `canonical` or `any`."""


class Grammar(NamedTuple):
    """An architecture. Every nonterminal is reachable and derives something; no cycle is empty."""

    name: str
    description: str
    """The comment that opens the file."""
    pairs: Literal["canonical", "any"]
    declared_ambiguous: bool
    start: str
    rules: Mapping[str, tuple[Alternative, ...]]
    tables: Mapping[str, Table]
    """Transitions included. A table comes after those that its definition reads."""
    lengths: Mapping[str, LengthTable]
    source: Source
    warnings: tuple[str, ...] = ()
    """Diagnostics that do not stop the architecture from being used, ready to print."""

    def alternatives(self) -> Iterator[Alternative]:
        for alternatives in self.rules.values():
            yield from alternatives


def walk(items: tuple[Item, ...]) -> Iterator[Item]:
    """Every item from left to right, a pair before its body."""
    for item in items:
        yield item
        if isinstance(item, Pair):
            yield from walk(item.body)


def edges_read(alternative: Alternative) -> dict[str, str]:
    """Each of `Call.edges` that the alternative's factors read, with its nonterminal."""
    read = {name for x in alternative.factors if isinstance(x, TableFactor) for name in x.residues}
    calls = (item for item in walk(alternative.items) if isinstance(item, Call))
    return {edge: call.name for call in calls for edge in call.edges if edge in read}
