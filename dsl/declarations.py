"""Lay each file over the one that it extends, and work out the constants."""

from __future__ import annotations

import graphlib
import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from rnagc.dsl import limits
from rnagc.dsl.diagnostics import Report, check_limit, mistake, split_lines
from rnagc.dsl.expressions import Scope, Value, variables
from rnagc.dsl.grammar import Position, Source
from rnagc.dsl.syntax import Node, kind, position, statements


@dataclass
class Declarations:
    """The statements in force, by the name that they declare."""

    at: Position
    """The `architecture` line of the outermost file."""
    name: str = ""
    pairs: Literal["canonical", "any"] = "canonical"
    ambiguous: bool = False
    constants: dict[str, Node] = field(default_factory=dict)
    tables: dict[str, Node] = field(default_factory=dict)
    rules: dict[str, list[Node]] = field(default_factory=dict)
    """The first key is the start."""


def declarations(source: Source, report: Report) -> Declarations:
    found = Declarations(Position(source.files[0][0], 1, 1))
    check_limit(len(source.files), limits.FILES, "the chain of `extends`", found.at)
    for depth, (file, text) in enumerate(reversed(source.files)):
        spoiled = len(report.spoiled)
        nodes = statements(file, text, report)
        if nodes and kind(nodes[0]) == "Architecture":
            found.name, found.at = nodes[0].word.text, position(nodes[0].word)
            if nodes[0].base and depth == 0:
                report.add(mistake("unknown-base", found.at, name=nodes[0].base.strip('"')))
                report.stop_if_failed()
        elif len(report.spoiled) == spoiled:
            at = position(nodes[0]) if nodes else Position(file, 1, 1)
            report.add(mistake("no-architecture", at))
        _overlay(found, nodes, report)
    if keyword.iskeyword(found.name):
        report.add(mistake("reserved-name", found.at, name=found.name))
    if not found.rules:
        if found.name and not report.spoiled:
            report.add(mistake("no-rules", found.at))
        report.stop_if_failed()
    return found


def _overlay(found: Declarations, nodes: list[Node], report: Report) -> None:
    found.ambiguous = False  # A variant has to own up to ambiguity itself.
    declared: set[str] = set()
    replaced: set[str] = set()
    for node in nodes:
        if kind(node) == "Rule":
            _add_rule(found.rules, node, replaced, report)
            continue
        if kind(node) == "Constant":
            what = f"the constant `{node.word.text}`"
            found.constants[node.word.text] = node
        elif kind(node) in ("Table", "LengthTable"):
            what = f"the table `{node.word.text}`"
            found.tables[node.word.text] = node
        else:
            what = f"`{kind(node).lower()}`"
            found.pairs = node.choice if kind(node) == "Pairs" else found.pairs
            found.ambiguous |= kind(node) == "Ambiguous"
        if what in declared:
            report.add(mistake("duplicate", position(getattr(node, "word", node)), what=what))
        declared.add(what)


def _add_rule(rules: dict[str, list[Node]], rule: Node, replaced: set[str], report: Report) -> None:
    heads = nonterminals(rule.head)
    if len(heads) != 1:
        report.spoiled.update(["", *(head.text for head in heads)])
        report.add(mistake("bad-head", position(rule)))
        return
    name = heads[0].text
    if rule.adds and name not in rules and name not in report.spoiled:
        report.add(mistake("nothing-to-extend", position(heads[0]), name=name))
    if not rule.adds and name not in replaced:
        # Additions that this file has already made stay; the inherited rules go.
        file = position(rule).file
        rules[name] = [other for other in rules.get(name, ()) if position(other).file == file]
        replaced.add(name)
    rules.setdefault(name, []).append(rule)


def nonterminals(items: Iterable[Node]) -> list[Node]:
    """The nonterminals among items, at any depth."""
    found = []
    for item in items:
        if kind(item) == "Nonterminal":
            found.append(item)
        elif kind(item) == "Group":
            found += nonterminals(item.items)
    return found


def constants(found: Declarations, source: Source, report: Report) -> Scope:
    """The scope of the constants, with overrides applied; one of `pairs` goes into `found`."""
    values: dict[str, Value] = {}
    for name, value in source.overrides:
        with report.recover():
            if name == "pairs" and value in ("canonical", "any"):
                found.pairs = "any" if value == "any" else "canonical"
            elif name != "pairs" and name not in found.constants:
                raise report.unknown("constant", name, [*found.constants, "pairs"], found.at)
            elif name != "pairs" and _is_number(value):
                values[name] = int(value)
            else:
                number = f"a whole number up to {limits.NUMBER:,}"
                expected = "`canonical` or `any`" if name == "pairs" else number
                raise mistake("bad-override", found.at, name=name, value=value, expected=expected)
    scope = Scope(report, values)
    reads = {name: [x.text for x in variables(node)] for name, node in found.constants.items()}
    for name in dependency_order(reads, found.constants, report):
        with report.recover(name):
            values.setdefault(name, scope.integer(found.constants[name].value))
    return scope


def _is_number(value: int | str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,9}", str(value))) and abs(int(value)) <= limits.NUMBER


def dependency_order(
    reads: Mapping[str, list[str]], nodes: Mapping[str, Node], report: Report
) -> list[str]:
    """Names as declared, but each after those that it reads. Cycles are reported and left out."""
    graph = dict(reads)
    while True:
        sorter = graphlib.TopologicalSorter(dict.fromkeys(graph, ()))
        for name, others in graph.items():
            sorter.add(name, *others)
        try:
            return [name for name in sorter.static_order() if name in graph]
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            at = position(nodes[cycle[0]].word)
            report.add(mistake("circular", at, cycle=" -> ".join(cycle)))
            report.spoiled.update(cycle)
            graph = {name: others for name, others in graph.items() if name not in cycle}


def description(text: str) -> str:
    """The comment that opens a file."""
    lines = []
    for line in map(str.strip, split_lines(text)):
        if line.startswith("#"):
            lines.append(line.lstrip("#").strip())
        elif line or lines:
            break
    return "\n".join(lines).strip()
