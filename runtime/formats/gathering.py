"""Data sets as callers name them: files, folders or records."""

import os
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from rnagc.dsl.errors import Error
from rnagc.runtime.formats.reading import read
from rnagc.runtime.formats.records import Record
from rnagc.runtime.formats.streams import StrPath, label

Data = StrPath | Iterable[Record] | Iterable[StrPath | Iterable[Record]]
"""One data set or several. A data set is a file, a folder, or some records."""


def data_sets(data: Data) -> list[tuple[str, list[Record]]]:
    """The name and the records of each data set. One that is no file has an empty name."""
    found: list[tuple[str, list[Any]]] = []
    items: Iterable[Any] = [data] if isinstance(data, str | os.PathLike | Record) else data
    for loose, run in groupby(items, lambda item: isinstance(item, Record)):
        group: list[Any] = list(run)
        for item in [group] if loose else group:
            if isinstance(item, str | os.PathLike):
                found.append((label(item), list(read(item))))
            else:
                found.append(("", list(item)))
    if not all(isinstance(record, Record) for _, records in found for record in records):
        raise Error("data must be files, folders or records: Record(name, sequence, structure)")
    return found


def records_of(data: Data) -> list[Record]:
    return [record for _, records in data_sets(data) for record in records]
