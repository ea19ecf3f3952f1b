"""What stands around each nonterminal: the pairs that it relies on, and the sequence's ends."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rnagc.dsl.diagnostics import Report, mistake
from rnagc.dsl.grammar import Alternative, Call, Item, Pair, Position, Run
from rnagc.dsl.sizes import Rules, most_sizes


class _Piece(NamedTuple):
    """A stretch of an alternative laid flat. `name` is a nonterminal's, or a pair's left half."""

    least: int
    fixed: bool = True
    name: str | None = None
    call: bool = False


class _Use(NamedTuple):
    """A place where a nonterminal stands, with the pieces on each side, nearest first."""

    name: str
    alternative: Alternative
    left: Sequence[_Piece]
    right: Sequence[_Piece]


class Surroundings:
    def __init__(self, rules: Rules, start: str, least: Mapping[str, int]) -> None:
        self._rules, self._start = rules, start
        self._least, self._most = least, most_sizes(rules)
        self._uses: dict[str, list[_Use]] = {name: [] for name in rules}
        self._made: dict[str, list[_Use]] = {name: [] for name in rules}
        for head, alternatives in rules.items():
            for alternative in alternatives:
                row = list(self._pieces(alternative.items))
                for place, piece in enumerate(row):
                    if piece.call and piece.name:
                        use = _Use(piece.name, alternative, row[:place][::-1], row[place + 1 :])
                        self._uses[use.name].append(use)
                        self._made[head].append(use)
        self._margins = (self._margin(left=True), self._margin(left=False))

    def ends(self, alternative: Alternative) -> set[str]:
        """The context residues that can lie beyond an end of the sequence."""
        left, right = (margins[alternative.head] for margins in self._margins)
        return {*alternative.before[left:], *alternative.after[right:]}

    def check(self, report: Report) -> None:
        """Prove every pair that a head declares, at every use of its nonterminal."""
        seen: set[tuple[str, int, int]] = set()
        for rule in (x for alternatives in self._rules.values() for x in alternatives):
            for left, right in rule.enclosing:
                claim = (rule.head, rule.before.index(left), rule.after.index(right))
                file, line, _ = rule.position
                hint = f"`{rule.head}` needs `{left}` paired with `{right}` ({file}:{line})"
                for name, at in self._counterexamples(claim, rule.position, seen):
                    report.add(mistake("broken-context", at, hint, name=name))

    def _counterexamples(
        self, claim: tuple[str, int, int], at: Position, seen: set[tuple[str, int, int]]
    ) -> Iterator[tuple[str, Position]]:
        """A claim says that the residues at two distances from a nonterminal pair.

        A use that is too short to reach either residue passes the claim on to its own head.
        """
        pending = [(claim, claim[0], at)]
        while pending:
            claim, callee, at = pending.pop()
            if claim in seen:
                continue
            seen.add(claim)
            name, before, after = claim
            if name == self._start:
                yield callee, at
            for use in self._uses[name]:
                i, j = _locate(use.left, before), _locate(use.right, after)
                if isinstance(i, int) and isinstance(j, int):
                    pending.append(((use.alternative.head, i, j), name, use.alternative.position))
                elif i is None or i != j:
                    yield name, use.alternative.position

    def _pieces(self, items: tuple[Item, ...]) -> Iterator[_Piece]:
        for item in items:
            if isinstance(item, Pair):
                yield _Piece(1, name=item.left)
                yield from self._pieces(item.body)
                yield _Piece(1, name=item.left)
            elif isinstance(item, Call):
                least = self._least[item.name]
                yield _Piece(least, least == self._most.get(item.name), item.name, call=True)
            elif isinstance(item, Run):
                yield _Piece(item.least, item.least == item.most)
            else:
                yield _Piece(1)

    def _margin(self, left: bool) -> dict[str, int]:
        """The fewest residues between each nonterminal and one end of the sequence."""
        margins: dict[str, int] = {}
        pending = [(0, self._start)]
        while pending:
            margin, name = heapq.heappop(pending)
            if name not in margins:
                margins[name] = margin
                for use in self._made[name]:
                    between = sum(piece.least for piece in (use.left if left else use.right))
                    heapq.heappush(pending, (margin + between, use.name))
        return margins


def _locate(side: Sequence[_Piece], distance: int) -> int | str | None:
    """What lies `distance` residues out: a distance beyond the alternative, a pair, or neither."""
    for piece in side:
        if not piece.fixed:
            return None
        if distance < piece.least:
            return None if piece.call else piece.name
        distance -= piece.least
    return distance
