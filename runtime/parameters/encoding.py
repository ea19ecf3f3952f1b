"""One table's numbers as JSON values, and back.

A table is a number, an object from labels to numbers, or an object whose "columns" names the
columns and whose other keys label rows. A reader goes by the labels alone, never by their order.
"""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from rnagc.dsl.grammar import Table
from rnagc.runtime.parameters.entries import Entries, Floats
from rnagc.runtime.parameters.labels import entry_name, grid, labels, locate
from rnagc.runtime.parameters.unknown import score_index
from rnagc.runtime.parameters.values import ParameterError

NEVER = "never"
"""Stands for the infinity that forbids an entry, which JSON cannot spell."""
_COLUMNS = "columns"
_LARGEST = 1e100
"""Sums and changes of unit cannot overflow below this."""


def encode(entries: Entries, live: Floats) -> object:
    """The JSON value of a number for each live entry; NaN leaves a sparse entry out."""
    numbers = (live + 0.0).astype(object)
    numbers[np.isinf(live)] = NEVER
    if not entries.shape:
        return None if np.isnan(live[0]) else numbers[0]
    table = None if entries.sparse else grid(entries)
    if table is None or len(table.rows) == 1:
        listed = ~np.isnan(live)
        return dict(zip(labels(entries, entries.live[listed]), numbers[listed], strict=True))
    rows = zip(table.rows, numbers[table.positions].tolist(), strict=True)
    return {_COLUMNS: " ".join(table.columns), **dict(rows)}


def decode(entries: Entries, data: Any, never: float) -> Floats:
    """A number for each live entry, with `never` for a forbidden one."""
    name = entries.name
    if not entries.shape:
        return (
            np.array([np.nan]) if data is None and entries.sparse else _numbers(name, [data], never)
        )
    if not isinstance(data, dict):
        raise ParameterError(f"{name} must be an object that gives its entries by label")
    rows = [label for label in data if label != _COLUMNS]
    cells = [data[label] for label in rows]
    columns = [""]
    if _COLUMNS in data:
        columns = str(data[_COLUMNS]).split()
        for label, row in zip(rows, cells, strict=True):
            if not isinstance(row, list) or len(row) != len(columns):
                raise ParameterError(f"row {label!r} of {name} must hold {len(columns)} numbers")
        cells = list(itertools.chain.from_iterable(cells))
    live = np.full(len(entries.live), np.nan)
    if cells:
        positions = locate(entries, rows, columns)
        live[positions] = _numbers(name, cells, never)
        times = np.bincount(positions)
        if times.max() > 1:
            raise ParameterError(
                f"{entry_name(entries, entries.live[times.argmax()])} stands twice"
            )
    if not entries.sparse and np.isnan(live).any():
        missing = entry_name(entries, entries.live[np.isnan(live).argmax()])
        raise ParameterError(f"there is no value for {missing}")
    return live


def decode_unknown(entries: Entries, data: Any) -> dict[str, float]:
    """The log weights that a residue table lists for entries with an N."""
    if not isinstance(data, dict) or not isinstance(entries.table, Table) or entries.sparse:
        raise ParameterError(f"{entries.name} cannot list these entries with an N")
    for label in data:
        fits = (0 <= x <= size for x, size in zip(score_index(label), entries.shape, strict=True))
        if "N" not in label or len(label) != len(entries.shape) or not all(fits):
            raise ParameterError(f"{label[:100]!r} is no entry of {entries.name} with an N")
    weights = _numbers(entries.name, list(data.values()), -math.inf)
    return dict(zip(data, weights.tolist(), strict=True))


def _numbers(name: str, cells: list[Any], never: float) -> Floats:
    forbidden = []
    if not set(map(type, cells)) <= {int, float}:
        for cell in cells:
            if type(cell) not in (int, float) and cell != NEVER:
                raise ParameterError(f"{name} holds {str(cell)[:40]!r}, which is not a number")
        forbidden = [place for place, cell in enumerate(cells) if cell == NEVER]
        cells = [0.0 if cell == NEVER else cell for cell in cells]
    try:
        numbers = np.array(cells, dtype=np.float64)
    except OverflowError:
        numbers = np.array([math.inf])
    if not (abs(numbers) <= _LARGEST).all():
        raise ParameterError(
            f'{name} holds NaN, infinity or a huge number; a forbidden entry is "{NEVER}"'
        )
    numbers[forbidden] = never
    return numbers
