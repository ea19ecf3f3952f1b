"""Counts as a JSON file, so that those of several runs can be added."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rnagc.codegen.cache import digest
from rnagc.dsl.grammar import BASES, END, Grammar
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_input, open_output
from rnagc.runtime.parameters.definitions import score_shape
from rnagc.runtime.parameters.scores import Counts

FORMAT, VERSION = "rnagc counts", 1
_LETTERS = f"{BASES}N{END}"
_LONGEST = 10_000_000


class Counted(NamedTuple):
    counts: Counts
    provenance: Mapping[str, Any]
    """The data sets, what was dropped from them, and their fingerprint."""


def write_counts(path: StrPath, grammar: Grammar, counted: Counted) -> None:
    def labelled(table: Floats, residues: bool) -> dict[str, float]:
        def name(index: list[int]) -> str:
            return "".join(_LETTERS[k] for k in index) if residues else ",".join(map(str, index))

        return {name(x): float(table[tuple(x)]) for x in np.argwhere(table > 1e-9).tolist()}

    tables, lengths, slopes = counted.counts
    document = {
        "format": FORMAT,
        "version": VERSION,
        "architecture": _identity(grammar),
        "provenance": counted.provenance,
        "tables": {name: labelled(table, True) for name, table in tables.items()},
        "lengths": {name: labelled(table, False) for name, table in lengths.items()},
        "slopes": slopes,
    }
    with open_output(path) as stream:
        stream.write(json.dumps(document, indent=1) + "\n")


def read_counts(path: StrPath, grammar: Grammar) -> Counted:
    try:
        with open_input(path) as stream:
            document = json.load(stream)
        if document["format"] != FORMAT:
            raise ValueError
        if document["version"] > VERSION:
            raise FormatError("the counts have a newer format; upgrade rnagc", label(path))
        if document["architecture"] != _identity(grammar):
            raise FormatError("the counts are those of another architecture", label(path))
        return Counted(_counts(document, grammar), _provenance(document["provenance"]))
    except FormatError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise FormatError("not a file of counts, or a damaged one", label(path)) from None


def _counts(document: Any, grammar: Grammar) -> Counts:
    counts = Counts({}, {}, {name: _times(x) for name, x in document["slopes"].items()})
    for name, entries in document["tables"].items():
        places = [tuple(map(_LETTERS.index, key)) for key in entries]
        counts.tables[name] = _table(score_shape(grammar.tables[name]), places, entries)
    for name, entries in document["lengths"].items():
        places = [tuple(map(int, key.split(","))) for key in entries]
        shape = score_shape(grammar.lengths[name])
        if len(shape) == 1:
            shape = (min(max([*shape, *(place[0] + 1 for place in places)]), _LONGEST),)
        counts.lengths[name] = _table(shape, places, entries)
    return counts


def _table(shape: tuple[int, ...], places: list[tuple[int, ...]], entries: Any) -> Floats:
    table = np.zeros(shape)
    for place, times in zip(places, entries.values(), strict=True):
        table.flat[np.ravel_multi_index(place, shape) if shape or place else 0] = _times(times)
    return table


def _times(number: Any) -> float:
    if not 0 <= number < np.inf:
        raise ValueError
    return float(number)


def _provenance(data: Any) -> dict[str, Any]:
    return {
        "data": list(data["data"]),
        "dropped": {name: int(number) for name, number in data["dropped"].items()},
        "fingerprint": str(data["fingerprint"]),
    }


def _identity(grammar: Grammar) -> str:
    """The rules decide what is counted. Comments, ties and the names of files do not."""
    rules = [rule[:-1] for rule in grammar.alternatives()]
    return f"{grammar.name} {digest(repr(rules), grammar.pairs)}"
