"""Write a solution as an architecture of its own, in which every table sums to one.

Each alternative is multiplied by the sums of its calls and divided by that of its head. What then
depends on its residues becomes tables that emit them, and the rest becomes its transition.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from rnagc.codegen.kernels import kernels_of
from rnagc.dsl import limits
from rnagc.dsl.arithmetic import Operation
from rnagc.dsl.diagnostics import GrammarError
from rnagc.dsl.grammar import Alternative, Factor, Grammar, LengthFactor, Run, TableFactor
from rnagc.dsl.source import text_source
from rnagc.runtime.conversion.boundaries import WHOLE, Form
from rnagc.runtime.conversion.errors import NotLocalError, at
from rnagc.runtime.conversion.lengths import (
    clauses,
    connected,
    constant_weight,
    residue_factors,
    run_factors,
    run_weights,
)
from rnagc.runtime.conversion.printing import fresh, plain_names, rule_text, slots_text
from rnagc.runtime.conversion.solver import Solution
from rnagc.runtime.conversion.system import Block
from rnagc.runtime.conversion.untied import (
    Untied,
    has_unknown,
    holds_pairs,
    length_table,
    narrowed,
    parameters_of,
    range_conditions,
    with_runs,
)
from rnagc.runtime.parameters.entries import Floats, Mask
from rnagc.runtime.parameters.unknown import SCORE_LETTERS, N, with_means
from rnagc.runtime.parameters.values import Parameters

_WIDE = len(SCORE_LETTERS)


def normalised_locally(grammar: Grammar, solution: Solution) -> tuple[Grammar, Parameters]:
    for block in solution.system.blocks:
        if block.form.head.first or block.form.head.last:
            reason = f"a neighbour is given a residue that {block.form.rule.head} emits"
            raise NotLocalError(at(block.form.rule, reason))
    with np.errstate(invalid="ignore", divide="ignore"):
        writer = _Writer(grammar, solution)
    try:
        derived = kernels_of(text_source(writer.text(), f"<converted>/{grammar.name}.rnag")).grammar
    except GrammarError as error:
        if error.diagnostics[0].kind != "limit":
            raise
        raise NotLocalError("the untied architecture would pass a limit of the language") from None
    return derived, parameters_of(derived, writer.tables, writer.transitions)


class _Writer:
    def __init__(self, grammar: Grammar, solution: Solution) -> None:
        self._grammar, self._scores = grammar, solution.system.scores
        self._log_factor = solution.log_factor
        sums = np.append(solution.log_sums, -np.inf)
        self._sums = {name: with_means(sums[x]) for name, x in solution.system.states.items()}
        blocks: dict[str, list[Block]] = {grammar.start: []}
        for block in solution.system.blocks:
            if block.form.rule.head != WHOLE:
                blocks.setdefault(block.form.rule.head, []).append(block)
        self._names = plain_names(blocks)
        self.tables: dict[str, Untied] = {}
        self.transitions: dict[str, float] = {}
        self._rules = [rule for group in blocks.values() for rule in self._nonterminal(group)]

    def text(self) -> str:
        grammar = self._grammar
        bars = {name: table.emitted for name, table in self.tables.items()}
        lines = [
            f"# {grammar.name}, untied so that each table is a distribution",
            f"architecture {fresh(grammar.name.removesuffix('_untied'), ())}_untied",
            f"pairs {grammar.pairs}",
            *["ambiguous"] * grammar.declared_ambiguous,
            "",
            *(table.declaration.format(name) for name, table in self.tables.items()),
            "",
            *(rule_text(rule, self._names, bars) for rule in self._rules),
        ]
        return "\n".join(lines) + "\n"

    def _declare(self, table: Untied) -> str:
        """A table's name. Those that come from one table, and are equal, stay one."""
        for name, other in self.tables.items():
            alike = table[:3] == other[:3] and abs(table.slope - other.slope) < 1e-13
            if alike and np.allclose(table.log_weights, other.log_weights, rtol=0, atol=1e-12):
                return name
        self.tables[name := fresh(table.origin, self.tables)] = table
        return name

    def _emission(self, origin: str, names: Sequence[str], emitted: int, logs: Floats) -> Factor:
        declaration = f"table {{}}[{slots_text('abcdefghij'[: len(names)], emitted)}]"
        return TableFactor(self._declare(Untied(origin, declaration, emitted, logs)), tuple(names))

    def _nonterminal(self, blocks: list[Block]) -> Iterator[Alternative]:
        rules, masses = zip(*map(self._alternative, blocks), strict=True)
        head = rules[0].head
        total = np.logaddexp.reduce(masses, axis=0)
        # With an N, the divisor must be the very number by which the callers were multiplied.
        total = np.where(has_unknown(total.shape), self._sums[head], total)
        shares = np.where(total > -np.inf, np.array(masses) - total, -np.log(len(rules)))
        pairs = [
            tuple(map((x.before + x.after).index, pair)) for x in rules for pair in x.enclosing
        ]
        met = (self._sums[head] > -np.inf) & self._paired(total.shape, pairs)
        constant = np.allclose(shares[:, met], shares[:, met][:, :1], rtol=0, atol=1e-12)
        for number, (rule, share) in enumerate(zip(rules, shares, strict=True), 1):
            name = f"{self._names[head]}.{number}"
            self.transitions[name] = float(np.asarray(share)[met][0]) if constant else 0.0
            context = rule.before + rule.after
            choice = () if constant else (self._emission(f"choice_{name}", context, 0, share),)
            yield rule._replace(factors=(*choice, *rule.factors))

    def _paired(self, shape: tuple[int, ...], pairs: Sequence[tuple[int, ...]]) -> Mask:
        return holds_pairs(shape, pairs if self._grammar.pairs == "canonical" else ())

    def _alternative(self, block: Block) -> tuple[Alternative, Floats]:
        """The rule with tables that each sum to one, and its total weight in each context."""
        form, rule = block.form, block.form.rule
        context = form.head.names
        parts = [(x.table, self._scores.tables[x.table], x.residues) for x in residue_factors(rule)]
        parts += [("residues", self._sums[name], window.names) for name, window in form.calls]
        if len(context) > limits.SLOTS:
            raise NotLocalError(at(rule, "its transition depends on too many residues"))
        mass = np.full((_WIDE,) * len(context), constant_weight(rule, self._scores))
        mass += len(form.residues) * self._log_factor
        links = [*(names for _, _, names in parts), *((x.left, x.right) for x in form.pairs)]
        factors = []
        for own in connected(form.residues, links):
            touching = [part for part in parts if not set(own).isdisjoint(part[2])]
            given = [name for name in context if any(name in part[2] for part in touching)]
            logs, total = self._distribution(form, own, given, touching)
            origin = touching[0][0] if touching else "residues"
            factors.append(self._emission(origin, own + given, len(own), logs))
            mass += _placed(total, given, context, mass.shape)
        for _, table, names in parts:
            if set(names) <= set(context):
                mass += _placed(table, names, context, mass.shape)

        runs: list[Run] = []
        conditions = list(clauses(rule.condition))
        for group in block.lengths:
            logs = group.log_weights + self._log_factor * group.totals
            mass += (length_total := float(np.logaddexp.reduce(logs)))
            runs += narrowed(group)
            if found := length_table(rule, group, logs - length_total):
                factors.append(LengthFactor(self._declare(found[0]), found[1]))
            conditions += range_conditions(self._grammar, rule, group)
        factors += [self._run(rule, run) for run in runs if run.most != 0]
        condition = functools.reduce(lambda a, b: Operation("and", (a, b)), conditions)
        return with_runs(rule._replace(factors=tuple(factors), condition=condition), runs), mass

    def _distribution(
        self,
        form: Form,
        own: list[str],
        given: list[str],
        parts: list[tuple[str, Floats, tuple[str, ...]]],
    ) -> tuple[Floats, Floats]:
        """The log probabilities of some residues, and their total weight in each context."""
        if len(own + given) > limits.SLOTS:
            raise NotLocalError(at(form.rule, "too many of its residues depend on each other"))
        shape, axes = (N + 1,) * len(own) + (_WIDE,) * len(given), tuple(range(len(own)))
        pairs = [(own.index(x.left), own.index(x.right)) for x in form.pairs if x.left in own]
        uniform = np.where(self._paired(shape, pairs), 0.0, -np.inf)
        logs = sum(
            (_placed(table, names, own + given, shape) for _, table, names in parts), uniform
        )

        def total_of(logs: Floats) -> Floats:
            known = np.logaddexp.reduce(logs[(slice(N),) * len(own)], axis=axes)
            return with_means(np.asarray(known)[np.ix_(*[np.arange(_WIDE) != N] * len(given))])

        total = total_of(logs)
        # No derivation meets a context of no weight, but it too needs a distribution.
        return np.where(total > -np.inf, logs - total, uniform - total_of(uniform)), total

    def _run(self, rule: Alternative, run: Run) -> Factor:
        logs, origins = run_weights(rule, run, self._scores), run_factors(rule, run)
        origin = origins[0].table if origins else "residues"
        return self._emission(origin, [run.name], 1, logs - np.logaddexp.reduce(logs[:N]))


def _placed(
    table: Floats, names: Sequence[str], axes: Sequence[str], shape: tuple[int, ...]
) -> Floats:
    """A table over some names, to broadcast over all the axes. A `$` that it lacks is not met."""
    grid = dict(zip(axes, np.indices(shape, sparse=True), strict=True))
    places = (
        np.minimum(grid[name], size - 1) for name, size in zip(names, table.shape, strict=True)
    )
    return np.asarray(table[tuple(places)])
