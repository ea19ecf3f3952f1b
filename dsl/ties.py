"""`@tie`, `@symmetric`, `@same`, `@fix`, `@frozen`, and the lists of sparse tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from rnagc.dsl import limits
from rnagc.dsl.diagnostics import check_limit, mistake
from rnagc.dsl.expressions import Scope
from rnagc.dsl.grammar import BASES, END, Entry, LengthTable, Table, Ties
from rnagc.dsl.syntax import Node, position
from rnagc.dsl.tables import residues

_VALUES = BASES + END
_LETTERS = {
    **{letter: letter for letter in _VALUES},
    **{"T": "U", "R": "AG", "Y": "CU", "S": "CG", "W": "AU", "K": "GU", "M": "AC"},
    **{"B": "CGU", "D": "AGU", "H": "ACU", "V": "ACG", "N": BASES, "*": _VALUES},
}


def symmetries(node: Node, table: Table | LengthTable) -> tuple[tuple[int, ...], ...]:
    """These come before the other ties, which need to know the slots that can hold `END`."""
    found: list[tuple[int, ...]] = []
    for tie in node.ties:
        at = position(tie)
        if table.definition and not (isinstance(table, Table) and table.sparse):
            what = "a defined table, which has no values of its own"
            raise mistake("not-applicable", at, feature=f"`{tie.kind}`", what=what)
        if tie.kind == "@symmetric" and isinstance(table, Table):
            hint = f"name the order, as in `@tie {table.name}[b a]`"
            raise mistake("not-applicable", at, hint, feature="`@symmetric`", what="residues")
        if tie.kind == "@tie" and isinstance(table, LengthTable):
            raise mistake(
                "not-applicable", at, "use `@symmetric`", feature="`@tie`", what="lengths"
            )
        if tie.kind == "@symmetric" and isinstance(table, LengthTable):
            if len(table.ranges) != 2 or table.ranges[0] != table.ranges[1]:
                raise mistake("not-square", at)
            found.append((1, 0))
        if tie.kind == "@tie" and isinstance(table, Table):
            same_table = tie.entry.word.text == table.name
            order = [name for name, _ in residues(tie.entry, table, True)] if same_table else None
            if order is None or sorted(order) != sorted(table.slots):
                raise mistake("bad-symmetry", position(tie.entry), name=table.name)
            found.append(tuple(map(table.slots.index, order)))
    check_limit(len(found), limits.SLOTS, "the number of symmetries", table.position)
    return tuple(dict.fromkeys(found))


class TieReader:
    """Expands patterns to entries, within one limit for the whole architecture."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._entries = 0

    def listed(self, node: Node, table: Table) -> tuple[Entry, ...]:
        return self._expand(node.listed, table, node)

    def ties(self, node: Node, table: Table | LengthTable) -> Ties:
        classes = []
        fixed: list[tuple[Entry, float, Node]] = []
        for tie in node.ties:
            if tie.kind == "@same":
                classes.append(self._expand(tie.patterns, table, tie))
            elif tie.kind == "@fix":
                value = -math.inf if tie.value == "never" else float(tie.value)
                if tie.value != "never":
                    check_limit(abs(value), limits.NUMBER, "this number", position(tie))
                entries = self._expand(tie.patterns or [None], table, tie)
                fixed += [(entry, value, tie) for entry in entries]
        ties = table.ties._replace(
            classes=tuple(members for members in classes if len(members) > 1),
            fixed=tuple({entry: value for entry, value, _ in fixed}.items()),
            frozen=any(tie.kind == "@frozen" for tie in node.ties),
        )
        self._check_agreement(table, ties, fixed)
        return ties

    def _expand(
        self, patterns: Sequence[Node], table: Table | LengthTable, owner: Node
    ) -> tuple[Entry, ...]:
        """The entries that the patterns name. The pattern None names them all."""
        entries: list[Entry] = []
        for pattern in patterns:
            if isinstance(table, Table):
                axes = self._residue_axes(pattern, table)
            else:
                axes = self._length_axes(pattern, table)
            self._spend(math.prod(map(len, axes)), owner)
            entries += itertools.product(*axes)
        return tuple(dict.fromkeys(entries))

    def _spend(self, entries: int, owner: Node) -> None:
        self._entries += entries
        if self._entries > limits.TIED_ENTRIES:
            what = "the number of entries that patterns name"
            raise mistake("limit", position(owner), what=what, limit=limits.TIED_ENTRIES)

    def _residue_axes(self, pattern: Node, table: Table) -> list[Sequence[int]]:
        letters = (pattern.letters or "").upper() if pattern else "*" * len(table.slots)
        if pattern and not (0 < len(letters) == len(table.slots) and set(letters) <= set(_LETTERS)):
            expected = f"it takes {len(table.slots)} of A, C, G, U, the IUPAC codes, `$` and `*`"
            shown, at = pattern.letters or "this", position(pattern)
            raise mistake("bad-pattern", at, pattern=shown, name=table.name, expected=expected)
        axes: list[Sequence[int]] = [
            [
                _VALUES.index(value)
                for value in _LETTERS[letter]
                if value != END or slot in table.ends
            ]
            for slot, letter in enumerate(letters)
        ]
        if not all(axes):
            self._scope.report.add(mistake("unused-pattern", position(pattern), pattern=letters))
        return axes

    def _length_axes(self, pattern: Node, table: LengthTable) -> list[Sequence[int]]:
        spans = list(table.ranges)
        if pattern and pattern.letters:  # A constant, which the parser cannot tell from residues.
            value = self._scope.names.get(pattern.letters)
            if not isinstance(value, int):
                known = self._scope.names
                raise self._scope.report.unknown(
                    "constant", pattern.letters, known, position(pattern)
                )
            spans = [(value, value)]
        elif pattern:
            spans = [self._scope.span(span) for span in pattern.spans]
        if len(spans) != len(table.ranges) or any(
            least < low or most > high
            for (least, most), (low, high) in zip(spans, table.ranges, strict=True)
        ):
            shown = ", ".join(f"{a}..{b}" if a != b else str(a) for a, b in spans)
            expected = "its entries are " + ", ".join(f"{a}..{b}" for a, b in table.ranges)
            at = position(pattern)
            raise mistake("bad-pattern", at, pattern=shown, name=table.name, expected=expected)
        return [range(least, most + 1) for least, most in spans]

    def _check_agreement(
        self, table: Table | LengthTable, ties: Ties, fixed: list[tuple[Entry, float, Node]]
    ) -> None:
        """Spread each set value over all that is tied to it; no two may meet."""
        classes_of: dict[Entry, list[int]] = {}
        for number, members in enumerate(ties.classes):
            for entry in members:
                classes_of.setdefault(entry, []).append(number)
        unvisited = dict(enumerate(ties.classes))
        values: dict[Entry, float] = {}
        for origin, value, tie in fixed:
            if values.get(origin, value) != value:
                residue = isinstance(table, Table)
                words = [_VALUES[index] if residue else str(index) for index in origin]
                raise mistake(
                    "contradictory-ties",
                    position(tie),
                    name=table.name,
                    entry=("" if residue else ", ").join(words) or "its value",
                    first=f"{values[origin]:g}".replace("-inf", "never"),
                    second=tie.value,
                )
            pending = [origin]
            while pending:
                if (entry := pending.pop()) not in values:
                    values[entry] = value
                    self._spend(int(entry != origin), tie)
                    pending += [tuple(entry[axis] for axis in order) for order in ties.symmetries]
                    for number in classes_of.get(entry, ()):
                        pending += unvisited.pop(number, ())
