"""The polynomial equations for the weight of all derivations over all sequences.

An unknown, or state, is a nonterminal with a letter for each residue of its window. A term is a
form with a letter for each residue that a state depends on.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.grammar import BASES, Grammar
from rnagc.runtime.conversion.boundaries import WHOLE, Form, Window, forms_of
from rnagc.runtime.conversion.classes import unmeasured
from rnagc.runtime.conversion.errors import ConversionError, NoSumError, at
from rnagc.runtime.conversion.lengths import (
    Lengths,
    constant_weight,
    length_groups,
    residue_factors,
)
from rnagc.runtime.parameters.entries import LETTERS, PAIRS, Floats, Indices, Mask
from rnagc.runtime.parameters.scores import Scores
from rnagc.runtime.parameters.unknown import N

MOST_TERMS = 2_000_000
MOST_ENTRIES = 50_000_000
"""Terms times the choices of the residues that only their own factors read."""
END = N + 1
"""The place of `$` on an axis of a score table."""

Letters = Mapping[str, NDArray[np.uint8]]
_Axes = dict[tuple[str, ...], Indices]


class Block(NamedTuple):
    """The terms of one form, as rows. The columns run over the rest of its residues."""

    form: Form
    states: Indices
    """For each term, the state of the head and then that of each call."""
    rows: Letters
    columns: Letters
    log_weights: Floats
    lengths: tuple[Lengths, ...]

    def only(self, kept: Mask) -> Block:
        rows = {name: letters[kept] for name, letters in self.rows.items()}
        return self._replace(
            states=self.states[:, kept], rows=rows, log_weights=self.log_weights[kept]
        )

    def letters(self, name: str) -> NDArray[np.uint8]:
        """A residue's letter, as it broadcasts against `log_weights`."""
        return self.rows[name][:, None] if name in self.rows else self.columns[name][None, :]


class System(NamedTuple):
    """Every state is part of some derivation. State 0 is that of `WHOLE`."""

    scores: Scores
    blocks: tuple[Block, ...]
    size: int
    states: Mapping[str, Indices]
    """For each nonterminal, the state of each choice of ACGU$ in its window; -1 if it has none."""


def system_of(grammar: Grammar, scores: Scores) -> System:
    forms = forms_of(unmeasured(grammar, scores))
    axes = [_axes(grammar, form) for form in forms]
    shapes = {form.rule.head: (len(LETTERS),) * len(form.head.names) for form in forms}
    _check_size(forms, axes, sum(map(math.prod, shapes.values())))
    starts = np.cumsum([0, *map(math.prod, shapes.values())]).tolist()
    offsets = dict(zip(shapes, starts, strict=False))
    made = (_block(form, *both, scores, offsets) for form, both in zip(forms, axes, strict=True))
    blocks, used = _trimmed([block for block in made if block], starts[-1])
    if not blocks:
        raise ConversionError(f"{grammar.name} derives no sequence with these values")
    numbers = np.where(used, np.cumsum(used) - 1, -1)
    states = {
        name: numbers[offsets[name] :][: math.prod(shape)].reshape(shape)
        for name, shape in shapes.items()
    }
    renumbered = tuple(block._replace(states=numbers[block.states]) for block in blocks)
    return System(scores, renumbered, int(used.sum()), states)


def _axes(grammar: Grammar, form: Form) -> tuple[_Axes, _Axes]:
    """The choices of letters: for the residues that states depend on, and for the others."""
    shared = [*form.head.names, *(name for _, window in form.calls for name in window.names)]
    axes: _Axes = {}
    if grammar.pairs == "canonical":
        pairs = [*form.rule.enclosing, *((pair.left, pair.right) for pair in form.pairs)]
        axes = dict.fromkeys(pairs, PAIRS)
    for name in shared + form.residues:
        if not any(name in names for names in axes):
            outermost = form.rule.head == WHOLE and name in form.head.names
            letters = [*range(0 if outermost else len(BASES)), *[END] * (name in form.ends)]
            axes[name,] = np.array(letters)[:, None]
    rows = {names: axis for names, axis in axes.items() if not set(names).isdisjoint(shared)}
    return rows, {names: axis for names, axis in axes.items() if names not in rows}


def _count(axes: _Axes) -> int:
    return math.prod(map(len, axes.values()))


def _check_size(forms: list[Form], axes: list[tuple[_Axes, _Axes]], states: int) -> None:
    terms = [_count(rows) for rows, _ in axes]
    entries = [_count(rows | columns) for rows, columns in axes]
    for counts, limit in ((terms, MOST_TERMS), (entries, MOST_ENTRIES), ([states], MOST_ENTRIES)):
        if sum(counts) > limit:
            reason = (
                f"this rule reads so many residues that the sum over all sequences has "
                f"{sum(counts):.2g} terms, and the limit is {limit:,}"
            )
            raise NoSumError(at(forms[entries.index(max(entries))].rule, reason))


def _grid(axes: _Axes) -> Letters:
    letters, inner = {}, _count(axes)
    for names, choices in axes.items():
        inner //= len(choices)
        for name, column in zip(names, choices.T.astype(np.uint8), strict=True):
            letters[name] = np.tile(column.repeat(inner), _count(axes) // (inner * len(column)))
    return letters


def _block(
    form: Form, rows: _Axes, columns: _Axes, scores: Scores, offsets: Mapping[str, int]
) -> Block | None:
    constant = constant_weight(form.rule, scores)
    if constant == -np.inf:
        return None
    lengths = length_groups(form.rule, scores)
    if not all(len(group.totals) for group in lengths):
        return None
    letters = _grid(rows)

    def state(name: str, window: Window) -> Indices:
        number = np.zeros(_count(rows), np.intp)
        for residue in window.names:
            number = number * len(LETTERS) + np.minimum(letters[residue], len(BASES))
        return number * (name != WHOLE) + offsets[name]

    states = np.array([state(*use) for use in ((form.rule.head, form.head), *form.calls)])
    weights = np.full((_count(rows), _count(columns)), constant)
    block = Block(form, states, letters, _grid(columns), weights, lengths)
    for factor in residue_factors(form.rule):
        weights += scores.tables[factor.table][tuple(map(block.letters, factor.residues))]
    return block.only(np.asarray((weights > -np.inf).any(axis=1)))


def _trimmed(blocks: list[Block], size: int) -> tuple[list[Block], Mask]:
    """The terms and the states that derive something, and that the start reaches."""
    derives, known = np.zeros(size, bool), -1
    while known != (known := int(derives.sum())):
        for block in reversed(blocks):
            derives[block.states[0, derives[block.states[1:]].all(axis=0)]] = True
    blocks = [block.only(np.asarray(derives[block.states].all(axis=0))) for block in blocks]
    reached, known = np.arange(size) == 0, -1
    while known != (known := int(reached.sum())):
        for block in blocks:
            reached[block.states[1:, reached[block.states[0]]]] = True
    blocks = [block.only(reached[block.states[0]]) for block in blocks]
    return [block for block in blocks if block.states.size], reached
