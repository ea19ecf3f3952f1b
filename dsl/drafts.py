"""An alternative on its way from the syntax tree: resolved and checked, but with its stems."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rnagc.dsl.arithmetic import Expression
from rnagc.dsl.grammar import Alternative, Item, LengthFactor, Pair, Position, TableFactor, walk


@dataclass(frozen=True)
class Stem(Pair):
    """From `least` to `most` stacked pairs around `body`."""

    least: int
    most: int | None


class Scoring(NamedTuple):
    """A factor as written. `pairs` tests `FIRST` and `LAST`, to choose among a stem's pairs."""

    factor: TableFactor | LengthFactor
    position: Position
    pairs: Expression = 1


class Draft(NamedTuple):
    """`scorings` and `conditions` stand in for the factors and condition of `alternative`."""

    alternative: Alternative
    scorings: tuple[Scoring, ...]
    conditions: tuple[Expression, ...]


def stems(items: tuple[Item, ...]) -> Iterator[Stem]:
    return (item for item in walk(items) if isinstance(item, Stem))


def names(items: tuple[Item, ...]) -> Iterator[str]:
    """The names of the residues, runs and nonterminals, at any depth."""
    for item in walk(items):
        yield from (item.left, item.right) if isinstance(item, Pair) else (item.name,)


def primed(name: str) -> str:
    """The name of the same side of the stem's previous pair."""
    return f"{name}'"
