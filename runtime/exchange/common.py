"""What the two formats share: reading their text, and testing whether a model fits one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import Alternative, Call, Grammar, LengthFactor, LengthTable, walk
from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_input
from rnagc.runtime.parameters.entries import TAIL, Floats, entries_of
from rnagc.runtime.parameters.scores import Scores
from rnagc.runtime.parameters.unknown import dense_indices

MOST_CHARACTERS = 8_000_000
"""Twenty times a full ViennaRNA file."""


class ExportError(Error):
    """A model that another tool's file cannot hold."""


def read_text(path: StrPath) -> str:
    with open_input(path) as stream:
        text = stream.read(MOST_CHARACTERS + 1)
    if len(text) > MOST_CHARACTERS:
        cause = f"a parameter file holds at most {MOST_CHARACTERS:,} characters"
        raise FormatError(cause, label(path))
    return text


def matching_architecture(grammar: Grammar, name: str, tool: str) -> Grammar:
    """The built-in architecture `name`, if `grammar` differs from it only in ties."""
    from rnagc.dsl.reader import read_grammar
    from rnagc.dsl.source import BUILT_IN, load_source

    target = read_grammar(load_source(BUILT_IN / f"{name}.rnag"))
    if _outline(grammar) != _outline(target):
        raise ExportError(
            f"a {tool} file can only hold a model with the rules, loop sizes and canonical pairs "
            f"of the architecture {name}; those of {grammar.name} differ"
        )
    return target


def _outline(grammar: Grammar) -> object:
    rules = {
        head: [(x.before, x.after, x.items, x.factors, x.condition) for x in alternatives]
        for head, alternatives in grammar.rules.items()
    }
    lengths = {
        factor.table: _extent(grammar.lengths[factor.table])
        for alternative in grammar.alternatives()
        for factor in alternative.factors
        if isinstance(factor, LengthFactor)
    }
    return grammar.pairs, grammar.start, rules, lengths


def _extent(table: LengthTable) -> object:
    return table.ranges, "linear" if table.tail == "flat" else table.tail  # with a slope of 0


def log_weights(scores: Scores, target: Grammar) -> dict[str, Floats]:
    """The scores as the values of `target`, with no transitions and every sparse entry listed."""
    transitions = {alternative.transition for alternative in target.alternatives()}
    values = {}
    for name, entries in entries_of(target).items():
        if name.endswith(TAIL):
            values[name] = np.array(scores.slope(name.removesuffix(TAIL)))
        elif name in target.lengths:
            values[name] = entries.place(scores.lengths[name].take(entries.live))
        elif name not in transitions:
            places = dense_indices(entries, entries.live)
            values[name] = entries.place(scores.tables[name].take(places))
    return values


def fold_transitions(
    grammar: Grammar, scores: Scores, absorbing: Collection[str], tool: str
) -> dict[str, float]:
    """A log weight to add to each `absorbing` table, in place of all the transitions.

    A name such as "bulge[1]" sets that one length apart from its table. Weight may also move
    from a nonterminal's uses into all its alternatives, which changes no structure's score.
    """
    unknowns = [*absorbing, *grammar.rules]
    alternatives = list(grammar.alternatives())
    uses = np.zeros((len(alternatives) + 1, len(unknowns)))
    for row, alternative in zip(uses, alternatives, strict=False):
        row[unknowns.index(alternative.head)] -= 1
        for name in _parts(alternative, absorbing):
            row[unknowns.index(name)] += 1
    uses[-1, unknowns.index(grammar.start)] = 1  # nothing uses the start, so none may move there
    weights = np.array([*(scores.tables[x.transition or ""] for x in alternatives), 0.0])
    if np.isfinite(weights).all():
        solution = np.linalg.lstsq(uses, weights)[0]
        if np.allclose(uses @ solution, weights, rtol=0, atol=1e-7):
            return dict(zip(absorbing, solution.tolist(), strict=False))
    raise ExportError(
        f"a {tool} file has no transitions, and this model's cannot be moved into its tables "
        "without changing scores; keep the transitions frozen in training"
    )


def _parts(alternative: Alternative, absorbing: Collection[str]) -> Iterator[str]:
    yield from (item.name for item in walk(alternative.items) if isinstance(item, Call))
    for factor in alternative.factors:
        one_length = f"{factor.table}[{factor.indices[0]}]" if type(factor) is LengthFactor else ""
        if one_length in absorbing:
            yield one_length
        elif factor.table in absorbing:
            yield factor.table


def differing(
    wanted: Mapping[str, Floats], held: Mapping[str, Floats], tolerance: float
) -> list[str]:
    """The tables in which what a file holds is not what the model has."""
    return [
        name
        for name, values in wanted.items()
        if not np.allclose(values, held[name], rtol=0, atol=tolerance, equal_nan=True)
    ]


def misfit(tool: str, tables: Iterable[str], remedy: str) -> ExportError:
    return ExportError(f"a {tool} file cannot hold this model's {', '.join(tables)}; {remedy}")
