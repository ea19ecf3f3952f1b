"""A model's values by name, in the unit of its scheme: to set, as arrays, and as text."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rnagc.dsl.grammar import Grammar, LengthTable, Table
from rnagc.runtime.parameters.entries import (
    TAIL,
    Entries,
    Floats,
    Indices,
    entries_of,
    table_entries,
)
from rnagc.runtime.parameters.labels import entry_name, grid, labels, locate, unknown_name
from rnagc.runtime.parameters.scores import expand
from rnagc.runtime.parameters.unknown import dense_indices
from rnagc.runtime.parameters.values import ParameterError, Parameters, group_weights


def with_values(grammar: Grammar, parameters: Parameters, changes: Mapping[str, Any]) -> Parameters:
    """Parameters with some values replaced, in kcal/mol, as probabilities or as weights.

    A table takes a mapping from labels (`"GC"`, `"AU|CG"`, `7`, `(2, 3)`) to numbers, or one number
    for all its free entries. Setting an entry sets those tied to it. In a sparse table a number
    lists the entry and None unlists it. Probabilities are not normalised again.

    The result has no enthalpies, as they were measured with the old values.
    """
    tables, weights = entries_of(grammar), group_weights(grammar, parameters)
    values, resolution = dict(parameters.values), parameters.resolution
    for name, change in changes.items():
        if name not in tables and name in _declared(grammar):
            raise ParameterError(f"{name} is defined from other tables; set their values instead")
        if name not in tables:
            raise unknown_name("table", name, tables)
        entries, groups = tables[name], weights[name]
        if isinstance(change, Mapping) and entries.shape:
            positions = locate(entries, [_label(key) for key in change])
            new = _log_weights(parameters, entries, change.values())
            _assign(entries, groups, positions, new)
        else:
            new = _log_weights(parameters, entries, [change])
            groups[np.isnan(entries.fixed) & ~(np.isnan(groups) & bool(entries.shape))] = new[0]
        values[name] = entries.spread(groups)
        if parameters.quantum is not None and not name.endswith(TAIL):
            steps = new[np.isfinite(new)] / parameters.quantum
            if not np.allclose(steps, np.round(steps), rtol=0, atol=1e-6):
                resolution = None
    enthalpies = None if changes else parameters.enthalpies
    kept = {
        name: x for name, x in (parameters.unknown_entries or {}).items() if name not in changes
    }
    return parameters._replace(
        values=values, enthalpies=enthalpies, resolution=resolution, unknown_entries=kept or None
    )


def _declared(grammar: Grammar) -> dict[str, Table | LengthTable]:
    return {**grammar.tables, **grammar.lengths}


def _label(key: object) -> str:
    if isinstance(key, tuple):
        return ",".join(map(str, key))
    return "".join(str(key).split()).upper().replace("T", "U")


def _log_weights(parameters: Parameters, entries: Entries, values: Iterable[Any]) -> Floats:
    weights = []
    for value in values:
        weight = np.nan
        if isinstance(value, numbers.Real):
            weight = float(parameters.from_values(np.array(float(value))))
        if not weight < np.inf and not (value is None and entries.sparse):
            unit = parameters.value_unit
            raise ParameterError(f"{value!r} is not a valid value ({unit}) for {entries.name}")
        weights.append(weight)
    return np.array(weights)


def _assign(entries: Entries, groups: Floats, positions: Indices, new: Floats) -> None:
    setter: dict[int, int] = {}
    for position, weight in zip(positions, new, strict=True):
        group, flat = entries.group[position], entries.live[position]
        same = np.isclose(groups[group], weight, rtol=0, atol=1e-12, equal_nan=True)
        if not same and not np.isnan(entries.fixed[group]):
            raise ParameterError(f"the architecture fixes {entry_name(entries, flat)}")
        if not same and group in setter:
            tied = f"{entry_name(entries, setter[group])} and {entry_name(entries, flat)}"
            raise ParameterError(f"{tied} are tied, so they cannot have different values")
        groups[group], setter[group] = weight, flat


def as_arrays(grammar: Grammar, parameters: Parameters) -> dict[str, Floats]:
    """Every table as it scores, defined ones too, in kcal/mol, as probabilities or as weights.

    A residue axis is ACGU, or ACGU$ where the slot can hold the sequence's end; a length axis runs
    from 0. NaN marks pairs that the grammar does not allow and lengths below the range. A sparse
    table shows its defaults, and a cumulative table its running sums.
    """
    scores = expand(grammar, parameters)
    arrays = {}
    for name, table in _declared(grammar).items():
        entries = table_entries(grammar, table)
        if isinstance(table, Table):
            live = scores.tables[name].take(dense_indices(entries, entries.live))
        else:
            live = scores.lengths[name].take(entries.live)
        arrays[name] = np.full(entries.shape, np.nan)
        arrays[name].put(entries.live, parameters.to_values(live))
        if name in scores.slopes:
            arrays[name + TAIL] = parameters.to_values(np.array(scores.slopes[name]))
    return arrays


def as_text(grammar: Grammar, parameters: Parameters, names: Iterable[str] | None = None) -> str:
    """Labelled tables of the values that `with_values` sets: all of them, or those named.

    A named table that is defined from others is shown as it scores.
    """
    tables, weights = entries_of(grammar), group_weights(grammar, parameters)
    declared = _declared(grammar)
    blocks = [f"# {grammar.name}: {parameters.scheme} ({parameters.value_unit})"]
    if parameters.normaliser:
        log_factor, log_total, per_sequence = parameters.normaliser
        blocks.append(
            f"# Normalised {'per sequence' if per_sequence else 'globally'}: "
            f"ln P(sequence, structure) = the entries' logs {log_factor:+.6g} per residue "
            f"{-log_total:+.6g}{' - ln Z(sequence)' * per_sequence}"
        )
    single = False
    for name in tables if names is None else [names] if isinstance(names, str) else names:
        if name in tables:
            entries = tables[name]
            live = parameters.to_values(weights[name][entries.group])
        elif name in declared:
            entries = table_entries(grammar, declared[name])
            live = as_arrays(grammar, parameters)[name].take(entries.live)
        else:
            raise unknown_name("table", name, [*tables, *declared])
        blocks.append(("" if single and not entries.shape else "\n") + _block(entries, live))
        single = not entries.shape
    return "\n".join(blocks) + "\n"


def _block(entries: Entries, live: Floats) -> str:
    cells = np.array([f"{value:.6g}" for value in live.tolist()])
    table = entries.table
    if table is None or not entries.shape:
        return f"{entries.name}  {cells[0]}"
    if isinstance(table, Table):
        slots = list(table.slots)
        if table.emitted < len(slots):
            slots.insert(table.emitted, "|")
        title = f"{table.name}[{' '.join(slots)}]" + (" sparse" if table.sparse else "")
    else:
        bounds = ", ".join(f"{least}..{greatest}" for least, greatest in table.ranges)
        increments = table.cumulative and table.definition is None
        title = f"{table.name} {bounds}" + (" cumulative (increments)" if increments else "")

    if entries.sparse or (len(entries.shape) == 1 and not isinstance(table, Table)):
        listed = ~np.isnan(live)
        pairs = zip(labels(entries, entries.live[listed]), cells[listed], strict=True)
        lines = [list(pair) for pair in pairs]
    else:
        rows, columns, positions = grid(entries)
        lines = [[row, *cells[places]] for row, places in zip(rows, positions, strict=True)]
        lines.insert(0, ["", *columns])
        lines = [line[1:] for line in lines] if len(rows) == 1 else lines
    widths = [max(map(len, column)) + 2 for column in zip(*lines, strict=True)]
    return "\n".join([title, *("".join(map(str.rjust, line, widths)) for line in lines)])
