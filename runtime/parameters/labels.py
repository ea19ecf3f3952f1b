"""What people and model files call a table's entries: `GC`, `AU|CG`, `7` or `2,3`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rnagc.dsl.grammar import Table
from rnagc.runtime.parameters.entries import LETTERS, Entries, Indices, offsets, strides
from rnagc.runtime.parameters.values import ParameterError

BLANK = "."
"""In the label of a row, a place that the label of a column fills."""
_MOST_COLUMNS = 20
_INVALID = -2


class Grid(NamedTuple):
    """A table's live entries in rows and columns."""

    rows: list[str]
    columns: list[str]
    positions: Indices
    """For each row and column, a position in `Entries.live`."""


def labels(entries: Entries, flat: Indices, blank: Sequence[int] = ()) -> list[str]:
    """The labels of the entries at some flat indices."""
    places = flat[:, None] // strides(entries.shape) % np.array(entries.shape, dtype=np.intp)
    places[:, list(blank)] = -1
    if not isinstance(entries.table, Table) or not entries.shape:
        return [",".join(BLANK if n < 0 else str(n) for n in row) for row in places.tolist()]
    letters = np.array(list(LETTERS + BLANK))[places]
    if 0 < entries.table.emitted < len(entries.shape):
        letters = np.insert(letters, entries.table.emitted, "|", axis=1)
    return list(np.ascontiguousarray(letters).view(f"U{letters.shape[1]}").ravel().tolist())


def full_name(name: str, label: str) -> str:
    return f"{name}[{label}]" if label else name


def entry_name(entries: Entries, flat: int) -> str:
    return full_name(entries.name, labels(entries, np.array([flat]))[0])


def grid(entries: Entries) -> Grid:
    """Columns run over the first slots, and stop at the bar: a row is then a distribution."""
    emitted = entries.table.emitted if isinstance(entries.table, Table) else 0
    sizes, count = entries.sizes, 1
    while (
        count < len(sizes)
        and math.prod(sizes[: count + 1]) <= _MOST_COLUMNS
        and not entries.axes[count - 1].slots[0] < emitted <= entries.axes[count].slots[0]
    ):
        count += 1
    across, down = entries.axes[:count], entries.axes[count:]
    steps = strides(entries.shape)
    rows = labels(entries, offsets(down, steps), [s for axis in across for s in axis.slots])
    columns = labels(entries, offsets(across, steps), [s for axis in down for s in axis.slots])
    columns = [column.replace(BLANK, "").replace("|", "").strip(",") for column in columns]
    return Grid(rows, columns, np.arange(len(entries.live)).reshape(len(columns), -1).T)


def locate(entries: Entries, rows: Sequence[str], columns: Sequence[str] = ("",)) -> Indices:
    """The positions in `entries.live` of labelled entries, row by row."""
    shape, steps = np.array(entries.shape), strides(entries.shape)
    down = _places(entries, rows, len(shape))
    blank = (down[:1] == -1).any(axis=0)
    across = _places(entries, columns, int(blank.sum()))
    for names, wrong in (
        (rows, np.where(blank, down != -1, (down < 0) | (down >= shape))),
        (columns, (across < 0) | (across >= shape[blank])),
    ):
        if wrong.any():
            raise _no_entry(entries, names[int(wrong.any(axis=1).argmax())])
    flat = np.add.outer(down[:, ~blank] @ steps[~blank], across @ steps[blank]).ravel()
    ordinal = np.zeros(math.prod(entries.shape), dtype=np.int32)
    ordinal[entries.live] = np.arange(1, len(entries.live) + 1)
    positions: Indices = ordinal[flat].astype(np.intp) - 1
    if (positions < 0).any():
        raise _no_entry(entries, labels(entries, flat[positions < 0][:1])[0])
    return positions


def unknown_name(what: str, name: object, known: Iterable[str]) -> ParameterError:
    import difflib

    near = difflib.get_close_matches(str(name)[:100], list(known), n=1)
    return ParameterError(
        f"unknown {what} {str(name)[:100]!r}" + (f"; did you mean {near[0]!r}?" if near else "")
    )


def _places(entries: Entries, names: Sequence[str], width: int) -> Indices:
    """A row of `width` indices for each label, with -1 for a blank."""
    residues = isinstance(entries.table, Table)
    parts = [x.replace("|", "") if residues else x.split(",") if x else [] for x in names]
    for name, part in zip(names, parts, strict=True):
        if len(part) != width:
            raise _no_entry(entries, name)
    if not residues:
        numbers = [_length(length.strip()) for part in parts for length in part]
        return np.array(numbers, dtype=np.intp).reshape(len(names), width)
    codes = np.full(128, _INVALID)
    codes[list((BLANK + LETTERS).encode())] = np.arange(-1, len(LETTERS))
    text = "".join(map(str, parts)).encode("ascii", errors="replace")
    return codes[np.frombuffer(text, dtype=np.uint8)].reshape(len(names), width)


def _length(text: str) -> int:
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return -1 if text == BLANK else _INVALID


def _no_entry(entries: Entries, label: str) -> ParameterError:
    first, last = labels(entries, entries.live[[0, -1]])
    pairs = any(len(axis.slots) == 2 for axis in entries.axes)
    return ParameterError(
        f"{entries.name} has no entry {label[:100]!r}; its entries run from {first} to {last}"
        + (", with canonical pairs only" if pairs else "")
    )
