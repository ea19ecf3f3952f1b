"""The two questions: has any structure two derivations, and has any none?

Both search an approximation that errs towards "yes". If it finds nothing, that is a proof. If the
real rules confirm what it finds, that is a shortest example. Otherwise it is made finer.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from rnagc.dsl.ambiguity.automaton import Automaton
from rnagc.dsl.ambiguity.budget import Budget, OutOfBudget
from rnagc.dsl.ambiguity.chart import Chart, Derivation, Step
from rnagc.dsl.ambiguity.search import explore
from rnagc.dsl.ambiguity.skeleton import PlainRules, narrowed, skeleton, widened
from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Call, Grammar, Pair, Run

BUDGET = 4_000_000
"""Steps that one question may take."""
MIN_HAIRPIN = 3
"""Structures with a smaller hairpin are not expected to have a derivation."""

_HELIX = Pair("", (Call("any loop"),), "")
_EVERY_STRUCTURE: PlainRules = {
    "any structure": [(Run("", 0, None),), (Run("", 0, None), _HELIX, Call("any structure"))],
    "any loop": [(Run("", MIN_HAIRPIN, None),), (Run("", 0, None), _HELIX, Call("any structure"))],
}


class Verdict(NamedTuple):
    verdict: Literal["unambiguous", "ambiguous", "unproved"]
    witness: str | None = None
    """A shortest structure with two derivations. It can be the empty one."""
    derivations: tuple[Derivation, ...] = ()
    """Two derivations of the witness."""
    depth: int | None = None
    """When unproved: every structure of fewer residues has one derivation at most."""

    @property
    def parting(self) -> tuple[Step, ...]:
        """The first steps in which the two derivations differ."""
        return next((x for x in zip(*self.derivations, strict=False) if x[0] != x[1]), ())

    def describe(self) -> str:
        if self.verdict == "unambiguous":
            return "unambiguous: no structure of any length has two derivations"
        if self.verdict == "unproved":
            return f"unproved: no structure of fewer than {self.depth} nt has two derivations"
        witness = f"{self.witness} ({len(self.witness)} nt)" if self.witness else None
        lines = [f"ambiguous: {witness or 'the empty structure'} has two derivations"]
        for step, opening in zip(self.parting, ("one uses", "the other"), strict=False):
            parts = ", ".join(f"{name} = {text or 'empty'}" for name, text in step.parts)
            span = f" on {step.start + 1}..{step.end}" if step.end > step.start else ""
            place = "{}:{}:{}".format(*step.position)
            lines.append(f"  {place}: {opening} {step.rule}{span}{parts and f' with {parts}'}")
        return "\n".join(lines)


class Finding(NamedTuple):
    """The outcome of a search. With neither field, it is proved that there is no example."""

    structure: str | None = None
    depth: int | None = None
    """Set if the budget ran out: there is no example of fewer residues."""


class AmbiguityError(Error):
    """An ambiguous grammar does not declare that it is."""


def prove(grammar: Grammar, budget: int = BUDGET) -> Verdict:
    """Decide whether some structure has two derivations, whatever its sequence and scores."""
    rules, work = skeleton(grammar), Budget(budget)
    chart = Chart(rules, work)
    derivations: tuple[Derivation, ...] = ()

    def suspects(threshold: int) -> Iterator[tuple[str, bool]]:
        automaton = Automaton(widened(rules, threshold, work), [grammar.start], 2, work)
        return ((structure, counts.get(0) == 2) for structure, counts in explore(automaton))

    def confirm(structure: str) -> bool:
        nonlocal derivations
        derivations = chart.derivations(grammar.start, structure)
        return len(derivations) == 2

    witness, depth = _shortest(suspects, confirm)
    if witness is not None:
        return Verdict("ambiguous", witness, derivations)
    return Verdict("unambiguous") if depth is None else Verdict("unproved", depth=depth)


def require_unambiguous(grammar: Grammar) -> None:
    """Raise `AmbiguityError` if there is a witness, unless the file declares `ambiguous`."""
    if not grammar.declared_ambiguous and (found := prove(grammar)).verdict == "ambiguous":
        raise AmbiguityError(
            f"{grammar.name} is {found.describe()}\n"
            "Change one of these rules, or add the line `ambiguous` to sum over derivations."
        )


def find_missing(grammar: Grammar, size_limits: bool = True, budget: int = BUDGET) -> Finding:
    """Search for a shortest structure that has no derivation, other than the empty one.

    Without `size_limits`, the upper bounds of runs, length tables and `where` clauses are ignored.
    """
    rules, work = skeleton(grammar, size_limits), Budget(budget)
    chart = Chart(rules, work)

    def suspects(threshold: int) -> Iterator[tuple[str, bool]]:
        both = narrowed(rules, threshold, work) | _EVERY_STRUCTURE
        for structure, counts in explore(
            Automaton(both, [grammar.start, "any structure"], 1, work)
        ):
            yield structure, bool(structure) and 0 not in counts and 1 in counts

    def confirm(structure: str) -> bool:
        work.spend(5)
        expected = not any(f"({'.' * size})" in structure for size in range(MIN_HAIRPIN))
        return expected and not chart.derivations(grammar.start, structure)

    return _shortest(suspects, confirm)


def missing(grammar: Grammar) -> str | None:
    """A shortest structure that the grammar cannot derive, or None if the search finds none."""
    return find_missing(grammar).structure


def _shortest(
    suspects: Callable[[int], Iterator[tuple[str, bool]]], confirm: Callable[[str], bool]
) -> Finding:
    depth, threshold = 0, 4
    try:
        while True:
            for structure, suspect in suspects(threshold):
                depth = max(depth, len(structure))
                if suspect:
                    break
            else:
                return Finding()
            if confirm(structure):
                return Finding(structure)
            longest = max(map(len, re.findall(r"\.*", structure)))
            if longest < threshold:
                break
            threshold = max(2 * threshold, longest + 1)
        # Every run was exact, so a condition on a nonterminal's length is to blame, and no finer
        # threshold helps. What remains is to try each structure in turn.
        while True:
            for structure in filter(confirm, _structures(depth)):
                return Finding(structure)
            depth += 1
    except OutOfBudget:
        return Finding(depth=depth)


def _structures(length: int) -> Iterator[str]:
    pending = [("", 0)]
    while pending:
        text, opened = pending.pop()
        if len(text) == length:
            yield text
        for mark, now in ((".", opened), (")", opened - 1), ("(", opened + 1)):
            if 0 <= now < length - len(text):
                pending.append((text + mark, now))
