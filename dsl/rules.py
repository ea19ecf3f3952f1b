"""Make the instances of nonterminals that the start can reach, each with plain alternatives."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from rnagc.dsl import limits
from rnagc.dsl.alternatives import AlternativeReader
from rnagc.dsl.bounds import Narrower
from rnagc.dsl.declarations import nonterminals
from rnagc.dsl.diagnostics import GrammarError, Report, check_limit, mistake
from rnagc.dsl.expressions import Scope, lone_variable
from rnagc.dsl.grammar import Alternative, Call, walk
from rnagc.dsl.stems import StemExpander
from rnagc.dsl.syntax import Node, extent, position
from rnagc.dsl.tables import Catalogue, check_distinct

Argument: TypeAlias = int | str


class _Parameter(NamedTuple):
    """A place between the angle brackets of a head: its name, if any, and the values it takes."""

    name: str | None
    choices: tuple[Sequence[Argument], ...]


class Expansion(NamedTuple):
    rules: dict[str, tuple[Alternative, ...]]
    complete: bool
    """No alternative was lost to a mistake, so the grammar as a whole can be judged."""


def expand(written: Mapping[str, list[Node]], catalogue: Catalogue) -> Expansion:
    return _Expander(written, catalogue).run()


def report_unreachable(written: Mapping[str, list[Node]], file: str, report: Report) -> None:
    """Only in the outermost file, and as written: a variant or a constant may well orphan rules."""
    start = next(iter(written))
    reached, pending = {start}, [start]
    while pending:
        for rule in written.get(pending.pop(), ()):
            calls = {x.text for option in rule.alternatives for x in nonterminals(option.items)}
            pending += calls - reached
            reached |= calls
    for name, rules in written.items():
        at = position(nonterminals(rules[-1].head)[0])
        if name not in reached and at.file == file:
            report.add(mistake("unreachable", at, name=name, start=start))


class _Expander:
    def __init__(self, written: Mapping[str, list[Node]], catalogue: Catalogue) -> None:
        self._written = written
        self._catalogue = catalogue
        self._report = catalogue.scope.report
        self._narrower = Narrower()
        self._stems = StemExpander(catalogue)
        self._symbols: dict[str, str] = {}
        self._signatures: dict[str, list[list[_Parameter]]] = {}
        for name, rules in written.items():
            with self._report.recover(name):
                self._signatures[name] = self._signature([nonterminals(x.head)[0] for x in rules])
        self._scope = catalogue.scope.bind(self._symbols)
        self._instances: dict[str, tuple[str, tuple[Argument, ...]]] = {}
        self._complete = not self._report.spoiled & {"", *written}
        self._size = 0

    def run(self) -> Expansion:
        start = next(iter(self._written))
        head = nonterminals(self._written[start][0].head)[0]
        if head.arguments:
            hint = "begin with a rule that chooses an instance"
            feature, what = "a parameter", "the start"
            raise mistake("not-applicable", position(head), hint, feature=feature, what=what)
        rules: dict[str, tuple[Alternative, ...]] = {}
        pending = deque([self._instance(head, self._scope)])
        count = 0
        while pending:
            if (name := pending.popleft()) in rules or name not in self._instances:
                continue
            rules[name] = ()
            for alternative in self._alternatives(name):
                rules[alternative.head] = (*rules.get(alternative.head, ()), alternative)
                pending += [x.name for x in walk(alternative.items) if isinstance(x, Call)]
                count += 1
                what = "the number of alternatives"
                check_limit(count, limits.ALTERNATIVES, what, alternative.position)
        self._warn_of_idle_rules()
        order = {name: place for place, name in enumerate(self._written)}
        ordered = sorted(rules, key=lambda name: order[name.split("<")[0].split(".")[0]])
        return Expansion({name: rules[name] for name in ordered}, self._complete)

    def _warn_of_idle_rules(self) -> None:
        """A misspelt value in a head such as `M<lfet>` would otherwise pass unnoticed."""
        used: dict[str, list[tuple[Argument, ...]]] = {}
        for base, arguments in self._instances.values():
            used.setdefault(base, []).append(arguments)
        for base, instances in used.items():
            for rule, signature in zip(self._written[base], self._signatures[base], strict=True):
                if not any(_accepts(signature, arguments) for arguments in instances):
                    self._report.add(mistake("unused-rule", position(rule), name=base))

    def _signature(self, heads: list[Node]) -> list[list[_Parameter]]:
        """`M<side>` repeats a parameter that another statement declares; `M<left>` is one value."""
        scope = self._catalogue.scope
        declared: dict[tuple[int, str | None], _Parameter] = {}
        signatures = []
        for head in heads:
            _check_arity(head, len(heads[0].arguments))
            check_distinct(argument.word for argument in head.arguments if argument.word)
            signature = []
            for place, argument in enumerate(head.arguments):
                if argument.word:
                    choices = tuple(self._choices(x.least, x.most, scope) for x in argument.spans)
                    parameter = _Parameter(argument.word.text, choices)
                    declared.setdefault((place, parameter.name), parameter)
                else:
                    repeated = declared.get((place, lone_variable(argument.value)))
                    parameter = repeated or _Parameter(
                        None, (self._choices(argument.value, None, scope),)
                    )
                signature.append(parameter)
            signatures.append(signature)
        return signatures

    def _choices(self, least: Node, most: Node, scope: Scope) -> Sequence[Argument]:
        symbol = lone_variable(least)
        if symbol and symbol.isidentifier() and symbol not in scope.names and not most:
            self._symbols[symbol] = symbol
            return [symbol]
        return range(scope.integer(least), scope.integer(most or least) + 1)

    def _instance(self, node: Node, scope: Scope) -> str:
        if node.text not in self._signatures:
            if node.text not in self._report.spoiled and _is_glued(node.text, self._written):
                hint = f"if these are several items, space them: `{' '.join(node.text)}`"
                what, at = "nonterminal", position(node)
                raise mistake("unknown-name", at, hint, what=what, name=node.text)
            raise self._report.unknown("nonterminal", node.text, self._written, position(node))
        signatures = self._signatures[node.text]
        _check_arity(node, len(signatures[0]))
        arguments: list[Argument] = []
        for argument in node.arguments:
            value = scope._replace(measure=None).value(argument.value) if argument.value else None
            if not isinstance(value, int | str):
                raise mistake("wrong-type", position(argument), expected="one constant value")
            arguments.append(value)
        name = f"{node.text}<{','.join(map(str, arguments))}>" if arguments else str(node.text)
        if not any(_accepts(signature, arguments) for signature in signatures):
            raise mistake("unknown-instance", position(node), name=name)
        self._instances[name] = (node.text, tuple(arguments))
        return name

    def _alternatives(self, name: str) -> list[Alternative]:
        base, arguments = self._instances[name]
        found: list[Alternative] = []
        number = 0
        for rule, signature in zip(self._written[base], self._signatures[base], strict=True):
            if not _accepts(signature, arguments):
                continue
            bound = zip(signature, arguments, strict=True)
            scope = self._scope.bind({x.name: value for x, value in bound if x.name})
            for node in rule.alternatives:
                number += 1
                self._size += extent(node)
                what = "the size of the rules, written out for each instance,"
                check_limit(self._size, limits.EXPANDED_SIZE, what, position(node))
                try:
                    found += self._alternative(name, number, rule, node, scope)
                except GrammarError as error:
                    self._complete = False
                    self._report.add(error)
                    found += self._stand_in(name, node, scope)
                check_limit(
                    len(found), limits.ALTERNATIVES, "the number of alternatives", position(node)
                )
        if not found and self._complete:
            self._complete = False
            at = position(nonterminals(self._written[base][0].head)[0])
            self._report.add(mistake("useless", at, "no alternative applies to it", name=name))
        return found

    def _alternative(
        self, name: str, number: int, rule: Node, node: Node, scope: Scope
    ) -> list[Alternative]:
        reader = AlternativeReader(node, scope, self._catalogue, self._instance, self._written)
        if reader.condition() == 0:
            return []
        draft = reader.draft(name, number, rule, self._narrower)
        if draft is not None:
            return self._stems.expand(draft, f"{name}.{number}")
        if self._instances[name][1]:
            return []  # Other instances may well have a use for it.
        raise mistake("never-applies", position(node))

    def _stand_in(self, name: str, node: Node, scope: Scope) -> list[Alternative]:
        """Keeps the calls of a refused alternative, so that their rules are still checked."""
        calls = []
        for call in nonterminals(node.items):
            with self._report.recover():
                calls.append(Call(self._instance(call, scope)))
        return [Alternative(name, (), (), (), tuple(calls), (), 1, None, position(node))]


def _is_glued(name: str, heads: Collection[str]) -> bool:
    """Whether the name reads as one-letter items, as papers print `LS` and `Sa`."""
    return len(name) <= 3 and all(x in heads or x.islower() for x in name) and name not in heads


def _accepts(signature: list[_Parameter], arguments: Sequence[Argument]) -> bool:
    return all(
        any(isinstance(value, int) == isinstance(x, range) and value in x for x in place.choices)
        for place, value in zip(signature, arguments, strict=True)
    )


def _check_arity(node: Node, count: int) -> None:
    if (found := len(node.arguments)) != count:
        expected = f"{count} argument{'' if count == 1 else 's'}"
        raise mistake("wrong-arity", position(node), name=node.text, expected=expected, found=found)
