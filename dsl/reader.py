"""Text to a checked `Grammar`. The passes, in order:

1. syntax, declarations: parse each statement, lay variants over their bases, evaluate constants.
2. tables: read the tables' shapes and definitions.
3. rules (with alternatives, bounds and stems): expand what the start reaches to plain rules.
4. sizes, contexts: every nonterminal derives something, no cycle is empty, every context holds
   and every edge exists.
5. slots, ties: infer what each slot can hold, then expand the ties' patterns over that.

A pass goes on after a mistake, and later passes run as far as their input is sound.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from textx import get_children_of_type

from rnagc.dsl import declarations, rules, sizes, slots, tables, ties
from rnagc.dsl.contexts import Surroundings
from rnagc.dsl.diagnostics import Diagnostic, GrammarError, Report, mistake
from rnagc.dsl.grammar import Alternative, Grammar, LengthTable, Source, Table, Ties, edges_read
from rnagc.dsl.source import text_source

__all__ = ["Diagnostic", "GrammarError", "parse", "read_grammar"]


def parse(text: str, name: str = "<string>", **overrides: int | str) -> Grammar:
    """Read an architecture from a string; `overrides` replace its constants or its `pairs`."""
    return read_grammar(text_source(text, name, overrides))


def read_grammar(source: Source, allow_empty_cycles: bool = False) -> Grammar:
    """Check an architecture in all but its ambiguity, or raise `GrammarError` with every mistake.

    `allow_empty_cycles` is for the ambiguity check, which shows such a cycle by a witness. No
    kernel can be built from a grammar that has one.
    """
    report = Report(source.files)
    try:
        return _read(source, allow_empty_cycles, report)
    except GrammarError as error:
        report.add(error)
        report.stop_if_failed()
        raise


def _read(source: Source, allow_empty_cycles: bool, report: Report) -> Grammar:
    written = declarations.declarations(source, report)
    parsed = not report.spoiled
    file, text = source.files[0]
    catalogue = tables.declare(written.tables, declarations.constants(written, source, report))
    for name, table in catalogue.tables.items():
        with report.recover():
            symmetries = ties.symmetries(written.tables[name], table)
            catalogue.tables[name] = table._replace(ties=Ties(symmetries))

    start = next(iter(written.rules))
    expanded, complete = rules.expand(written.rules, catalogue)
    alternatives = [alternative for group in expanded.values() for alternative in group]
    surroundings = None
    if parsed and complete:
        rules.report_unreachable(written.rules, file, report)
        surroundings = _check_flow(expanded, start, allow_empty_cycles, report)

    kept = _tables_to_keep(catalogue.tables, alternatives, written, report)
    found = slots.infer(kept, alternatives, surroundings.ends if surroundings else lambda _: set())
    tables.check_entries(found.values())
    tie_reader = ties.TieReader(catalogue.scope)
    for name, table in found.items():
        with report.recover():
            node = written.tables[name]
            if isinstance(table, Table):
                table = table._replace(listed=tie_reader.listed(node, table))
            found[name] = table._replace(ties=tie_reader.ties(node, table))
    report.stop_if_failed()

    for alternative in alternatives:
        if (label := alternative.transition) and label not in found:
            found[label] = Table(
                label, (), 0, (), (), Ties(), None, False, (), alternative.position
            )
    return Grammar(
        name=written.name,
        description=declarations.description(text),
        pairs=written.pairs,
        declared_ambiguous=written.ambiguous,
        start=start,
        rules=expanded,
        tables={name: table for name, table in found.items() if isinstance(table, Table)},
        lengths={name: table for name, table in found.items() if isinstance(table, LengthTable)},
        source=source,
        warnings=tuple(map(str, report.diagnostics())),
    )


def _check_flow(
    expanded: sizes.Rules, start: str, allow_empty_cycles: bool, report: Report
) -> Surroundings | None:
    least = sizes.least_sizes(expanded)
    if len(least) < len(expanded):
        for name in sizes.causes_of_uselessness(expanded, least):
            report.add(mistake("useless", expanded[name][0].position, name=name))
        return None
    if not allow_empty_cycles and (cycle := sizes.empty_cycle(expanded, least)):
        heads = " -> ".join(step.head for step in [*cycle, cycle[0]])
        report.add(mistake("empty-cycle", cycle[0].position, cycle=heads))
    for alternative in (x for group in expanded.values() for x in group):
        for edge, name in edges_read(alternative).items():
            if not least[name]:
                report.add(mistake("empty-edge", alternative.position, edge=edge, name=name))
    surroundings = Surroundings(expanded, start, least)
    surroundings.check(report)
    return surroundings


def _tables_to_keep(
    declared: Mapping[str, Table | LengthTable],
    alternatives: Iterable[Alternative],
    written: declarations.Declarations,
    report: Report,
) -> dict[str, Table | LengthTable]:
    """Those in use. A table that its own file forgets to use stays too, with a warning."""
    used = {factor.table for alternative in alternatives for factor in alternative.factors}
    statements = [*written.tables.values(), *(x for xs in written.rules.values() for x in xs)]
    mentioned = {
        entry.word.text
        for statement in statements
        for entry in get_children_of_type("Entry", statement)
        if not hasattr(entry.parent, "kind")  # A tie's mention of its own table is no use.
    }
    for name, table in reversed(list(declared.items())):
        if name not in mentioned and table.position.file == written.at.file:
            report.add(mistake("unused-table", table.position, name=name))
            used.add(name)
        if name in used and table.definition:
            used.update(summand.table for summand in table.definition.summands)
    return {name: table for name, table in declared.items() if name in used}
