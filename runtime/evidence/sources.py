"""Evidence that lies in files, matched to the records that it is about."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rnagc.dsl.errors import Error
from rnagc.runtime.evidence.probing import Method
from rnagc.runtime.formats import FormatError, Record
from rnagc.runtime.formats.soft_scores import read_soft_scores
from rnagc.runtime.model import Model
from rnagc.runtime.options import Options
from rnagc.runtime.sequence import encode


class Files:
    """One file about one sequence, or a folder with a file NAME.ext for each record."""

    def __init__(self, path: str) -> None:
        if not os.path.exists(path):
            raise FormatError("cannot read: No such file or directory", path)
        self.path, self.is_folder = path, os.path.isdir(path)
        self._named: dict[str, list[Path]] = {}
        for file in sorted(Path(path).iterdir()) if self.is_folder else ():
            for name in {file.name, Path(file.name.removesuffix(".gz")).stem}:
                self._named.setdefault(name, []).append(file)

    def of(self, record: Record) -> Path:
        if not self.is_folder:
            return Path(self.path)
        found = self._named.get(record.name, [])
        if len(found) != 1:
            names = " and ".join(file.name for file in found) or "no file"
            raise record.error(f"{self.path} holds {names} for this name, and one file is needed")
        return found[0]


class Sources(NamedTuple):
    """What is known about the records of a batch."""

    max_span: int | None = None
    constraint: str | None = None
    reads_constraints: bool = False
    """Whether the line under each sequence is its constraint."""
    scores: Files | None = None
    shape: Files | None = None
    dms: Files | None = None
    shape_method: Method | None = None
    dms_method: Method | None = None

    def of(self, record: Record, model: Model) -> Options:
        """The keywords for `Model.ensemble`."""
        options: Options = {}
        if self.max_span is not None:
            options["max_span"] = self.max_span
        if self.reads_constraints and record.constraint is None:
            raise record.error("there is no constraint under the sequence; dots leave it free")
        if self.reads_constraints or self.constraint is not None:
            options["constraint"] = record.constraint or self.constraint
        if self.scores:
            path, forbidding = self.scores.of(record), model.to_score(-math.inf)
            unpaired, paired, pairs = read_soft_scores(path, len(record.sequence), forbidding)
            options |= {"unpaired_scores": unpaired, "paired_scores": paired}
            options["pair_scores"] = pairs or None
        if self.shape:
            options |= {"shape": self.shape.of(record), "shape_method": self.shape_method}
        if self.dms:
            options |= {"dms": self.dms.of(record), "dms_method": self.dms_method}
        return options

    def admit(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records, unless one sequence's file would be applied to another sequence."""
        files = (self.scores, self.shape, self.dms)
        single = next((one.path for one in files if one and not one.is_folder), None)
        if single is None:
            yield from records
            return
        held: list[Record] = []  # a record waits for the next, so that a refusal comes first
        for record in records:
            if held and bytes(encode(held[0].sequence)) != bytes(encode(record.sequence)):
                raise Error(
                    f"{single} is about one sequence, but the input has several: "
                    "give a folder with a file named after each record"
                )
            yield from held
            held = [record]
        yield from held


def probed(records: Iterable[Record], files: Files) -> Iterator[tuple[str, str, Path]]:
    """Each record's sequence, structure and file of reactivities."""
    for record in Sources(shape=files).admit(records):
        if record.structure is None:
            raise record.error("there is no structure to learn from")
        yield record.sequence, record.structure, files.of(record)
