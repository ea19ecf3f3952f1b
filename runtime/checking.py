"""Everything that `rnagc check` says of an architecture."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from rnagc.codegen.program import plan
from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Grammar
from rnagc.dsl.reader import read_grammar
from rnagc.dsl.report import Report, report
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import Constants, architecture_source
from rnagc.runtime.parameters.census import Census, Count, free_parameters


class Check(NamedTuple):
    grammar: Grammar
    report: Report
    """The proof, the search for missing structures, and what the grammar is fit for."""
    parameters: Census
    powers: tuple[int, int] | None
    """The powers of n with which time and memory grow."""
    obstacle: str | None
    """Why no kernel can be generated, ambiguity aside. There are then no `powers`."""

    @property
    def verdict(self) -> Literal["unambiguous", "ambiguous", "unproved"]:
        return self.report.verdict

    @property
    def witness(self) -> str | None:
        """A shortest structure with two derivations."""
        return self.report.witness

    @property
    def missing(self) -> str | None:
        """A shortest structure with no derivation."""
        return self.report.missing

    @property
    def passed(self) -> bool:
        """Whether the architecture can be compiled, loaded and trained."""
        allowed = self.verdict != "ambiguous" or self.grammar.declared_ambiguous
        return allowed and self.obstacle is None

    def describe(self) -> str:
        lines = [*self.grammar.warnings, self.report.describe()]
        if self.grammar.declared_ambiguous:
            lines.append("declared ambiguous: sums and best scores are over derivations")
        if self.powers:
            lines.append("complexity: time {}, memory {}".format(*map(_order, self.powers)))
        rows = [*self._counts().items(), ("total", self.parameters.total)]
        width = max(16, *(len(name) + 2 for name, _ in rows))
        lines.append(f"{'free parameters:':{width}}  as probabilities  as weights")
        lines += [f"{'  ' + name:{width}}{x.probabilistic:18,}{x.weights:12,}" for name, x in rows]
        if self.parameters.slopes:
            lines.append(f"  and a slope for each of: {', '.join(self.parameters.slopes)}")
        return "\n".join(filter(None, [*lines, self.obstacle]))

    def as_dict(self) -> dict[str, Any]:
        """The same as JSON values."""
        time, memory = map(_order, self.powers) if self.powers else (None, None)
        return {
            "architecture": self.grammar.name,
            "passed": self.passed,
            "verdict": self.verdict,
            "declared_ambiguous": self.grammar.declared_ambiguous,
            "witness": self.witness,
            "derivations": [
                [step._asdict() | {"position": step.position._asdict()} for step in derivation]
                for derivation in self.report.derivations
            ],
            "unambiguous_below": self.report.proof.depth,
            "missing": self.missing,
            "complete_below": self.report.gap.depth,
            "only_size_limits": self.report.only_size_limits,
            "normalisable": self.report.normalisable,
            "generative": self.report.generative,
            "time": time,
            "memory": memory,
            "free_parameters": self.parameters.total._asdict(),
            "tables": {name: count._asdict() for name, count in self._counts().items()},
            "slopes": list(self.parameters.slopes),
            "warnings": list(self.grammar.warnings),
            "obstacle": self.obstacle,
        }

    def _counts(self) -> dict[str, Count]:
        choices = self.parameters.transitions.items()
        return self.parameters.tables | {f"{head} ->": x for head, x in choices if x.weights}


def check(architecture: StrPath, *, constants: Constants | None = None) -> Check:
    """Examine a built-in architecture, a `.rnag` file or a model's architecture.

    An ambiguous one gives a result that has not `passed`. One with mistakes raises an error.
    """
    source = architecture_source(architecture, constants)
    grammar = read_grammar(source, allow_empty_cycles=True)
    powers = obstacle = None
    try:
        layout = plan(read_grammar(source)).layout
        powers = layout.time_power, layout.memory_power
    except Error as error:
        obstacle = str(error)
    return Check(grammar, report(grammar), free_parameters(grammar), powers, obstacle)


def _order(power: int) -> str:
    return "O(n)" if power == 1 else f"O(n^{power})"
