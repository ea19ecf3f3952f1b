"""What can be said of an architecture before it has any parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple, TypeVar

from rnagc.dsl.ambiguity import Derivation, Finding, Verdict, find_missing, prove
from rnagc.dsl.grammar import Alternative, Call, Grammar, Item, Pair, Run, TableFactor, edges_read
from rnagc.dsl.sizes import yield_sizes

T = TypeVar("T")


class Report(NamedTuple):
    proof: Verdict
    gap: Finding
    """The search for a structure that cannot be derived."""
    gap_without_limits: Finding
    """The same search, with no upper limit on the size of any loop."""
    why_not_normalisable: str | None
    why_not_generative: str | None

    @property
    def verdict(self) -> Literal["unambiguous", "ambiguous", "unproved"]:
        return self.proof.verdict

    @property
    def witness(self) -> str | None:
        return self.proof.witness

    @property
    def derivations(self) -> tuple[Derivation, ...]:
        return self.proof.derivations

    @property
    def missing(self) -> str | None:
        return self.gap.structure

    @property
    def only_size_limits(self) -> bool:
        """Whether it is proved that limits on the sizes of loops cause all that is missing."""
        return self.missing is not None and self.gap_without_limits == Finding()

    @property
    def normalisable(self) -> bool:
        return self.why_not_normalisable is None

    @property
    def generative(self) -> bool:
        return self.why_not_generative is None

    def describe(self) -> str:
        lines = [self.proof.describe(), f"missing: {_describe_gap(self.gap)}"]
        if self.only_size_limits:
            lines.append("  only limits on the sizes of loops keep structures out")
        elif self.gap_without_limits != self.gap:
            lines.append(
                f"  without limits on loop sizes: {_describe_gap(self.gap_without_limits)}"
            )
        for ability, obstacle in (
            ("can be normalised locally", self.why_not_normalisable),
            ("can generate sequences", self.why_not_generative),
        ):
            lines.append(f"{ability}: {f'no; {obstacle}' if obstacle else 'yes'}")
        return "\n".join(lines)


def report(grammar: Grammar) -> Report:
    gap = find_missing(grammar)
    return Report(
        prove(grammar),
        gap,
        gap if gap.structure is None else find_missing(grammar, size_limits=False),
        why_not_normalisable(grammar),
        why_not_generative(grammar),
    )


def why_not_normalisable(grammar: Grammar) -> str | None:
    """None if no residue is emitted twice. One that no factor emits is taken as uniform."""
    for rule in grammar.alternatives():
        emitters: dict[str, str] = {}
        for table, emitted, _ in _sides(grammar, rule):
            for name in emitted:
                if name in rule.before + rule.after:
                    return _at(rule, f"{table} emits {name}, which belongs to another rule")
                if name in emitters:
                    return _at(rule, f"{name} is emitted by both {emitters[name]} and {table}")
                emitters[name] = table
    return None


def why_not_generative(grammar: Grammar) -> str | None:
    """None if there is an order in which every given residue is emitted before it is needed.

    An alternative emits its own residues first, then expands its nonterminals one after another.
    """
    if obstacle := why_not_normalisable(grammar):
        return obstacle
    # How many residues before and after each nonterminal must be known when it is expanded.
    needs = {name: [0, 0] for name in grammar.rules}
    for rule in grammar.alternatives():
        if edge := next(iter(edges_read(rule)), None):
            return _at(rule, f"{edge} is given before it is emitted")
        waits = {x: given for _, emitted, given in _sides(grammar, rule) for x in emitted}
        if cycle := _cycle(waits):
            return _at(rule, f"the residues {' and '.join(cycle)} are each given the other")
        read = {name for _, _, given in _sides(grammar, rule) for name in given}
        for side, context in enumerate((rule.before, rule.after)):
            depths = [depth for depth, name in enumerate(context, 1) if name in read]
            needs[rule.head][side] = max([needs[rule.head][side], *depths])

    shortest = {name: least for name, (least, _) in yield_sizes(grammar).items()}
    while True:
        before = {name: need.copy() for name, need in needs.items()}
        for rule in grammar.alternatives():
            if names := _order_calls(rule, needs, shortest):
                return _at(rule, f"{' and '.join(names)} are each given a residue of the other")
        if needs == before:
            return None


def _order_calls(
    rule: Alternative, needs: dict[str, list[int]], shortest: Mapping[str, int]
) -> list[str]:
    """Pass on to the head what its calls need from outside it, and return any cycle among them."""
    row = _row(rule.items, shortest)
    calls = {k: name for k, (name, _) in enumerate(row) if name}
    waits: dict[int, list[int]] = {k: [] for k in calls}
    for k, name in calls.items():
        for side, neighbours in enumerate((range(k - 1, -1, -1), range(k + 1, len(row)))):
            need = needs[name][side]
            for other in neighbours:
                if need > 0 and other in calls:
                    waits[k].append(other)
                need -= row[other][1]
            needs[rule.head][side] = max(needs[rule.head][side], need)
    return [calls[k] for k in _cycle(waits)]


def _row(items: tuple[Item, ...], shortest: Mapping[str, int]) -> list[tuple[str | None, int]]:
    """From left to right: the nonterminal, if it is one, and the fewest residues it covers."""
    row: list[tuple[str | None, int]] = []
    for item in items:
        if isinstance(item, Pair):
            row += [(None, 1), *_row(item.body, shortest), (None, 1)]
        elif isinstance(item, Call):
            row.append((item.name, shortest[item.name]))
        else:
            row.append((None, item.least if isinstance(item, Run) else 1))
    return row


def _sides(
    grammar: Grammar, rule: Alternative
) -> list[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    """The table, the emitted residues and the given ones of each residue factor."""
    factors = [factor for factor in rule.factors if isinstance(factor, TableFactor)]
    bars = [grammar.tables[factor.table].emitted for factor in factors]
    return [(x.table, x.residues[:k], x.residues[k:]) for x, k in zip(factors, bars, strict=True)]


def _cycle(waits: Mapping[T, Iterable[T]]) -> list[T]:
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        return list(error.args[1][:-1])
    return []


def _at(rule: Alternative, reason: str) -> str:
    return f"{rule.position.file}:{rule.position.line}: {reason}"


def _describe_gap(gap: Finding) -> str:
    if gap.structure is not None:
        return f"{gap.structure} ({len(gap.structure)} nt)"
    return "nothing" if gap.depth is None else f"nothing of fewer than {gap.depth} nt"
