"""The loop that streams records through a command."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from io import StringIO
from typing import TYPE_CHECKING, NamedTuple, TextIO, TypeVar

from rnagc.cli.progress import Progress
from rnagc.codegen.toolchain import BuildError
from rnagc.dsl.errors import Error
from rnagc.runtime.batch import ordered_map
from rnagc.runtime.evidence.sources import Sources
from rnagc.runtime.formats import FormatError, Record, open_output, read

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Skip = Callable[[Error], None]


def executor_at(scheduler: str | None) -> AbstractContextManager[Executor | None]:
    """The executor that `--scheduler` asks for, if any."""
    if scheduler is None:
        return nullcontext()
    from rnagc.runtime.cluster import connect

    return connect(scheduler)


class Batch(NamedTuple):
    """Where records come from, where they are worked on, and where the text goes."""

    inputs: Sequence[str]
    output: str | None = None
    threads: int | None = None
    scheduler: str | None = None

    def run(
        self,
        write: Callable[[TextIO, Record], object],
        header: str = "",
        evidence: Sources | None = None,
    ) -> None:
        """Call `write(stream, record)` for each record, and output the texts in input order.

        A record that cannot be read, or for which `write` raises an Error, is reported and skipped,
        and the exit status is then 1.
        """

        known = evidence or Sources()
        reader = partial(read, constraints=known.reads_constraints)

        def records(skip: Skip) -> Iterable[Record]:
            return known.admit(self.read(reader, skip))

        self.stream(write, records, Record.error, _length, "records", header)

    def stream(
        self,
        write: Callable[[TextIO, Item], object],
        items: Callable[[Skip], Iterable[Item]],
        blame: Callable[[Item, Error], Error],
        length: Callable[[Item], int],
        unit: str,
        header: str = "",
    ) -> None:
        """`run`, for items of any kind. `blame` adds an item's place to an error."""

        def attempt(item: Item) -> str | Error:
            text = StringIO()
            try:
                write(text, item)
            except BuildError:
                raise  # no fault of this item's
            except Error as error:
                return error if isinstance(error, FormatError) else blame(item, error)
            return text.getvalue()

        with (
            executor_at(self.scheduler) as executor,
            open_output(self.output) as stream,
            Progress(beside=stream, unit=unit) as progress,
        ):
            for result in ordered_map(
                attempt, items(progress.skip), length, self.threads, executor
            ):
                if isinstance(result, str):
                    progress.write(header + result)
                    header = ""
                else:
                    progress.skip(result)
            if not progress.done:  # an earlier output file stays as it was
                progress.conclude()
        progress.conclude()

    def read(self, reader: Callable[[str, Skip], Iterable[Item]], skip: Skip) -> Iterator[Item]:
        # A slip in the last name should not come to light hours into the run.
        for path in self.inputs:
            if path != "-" and not os.path.exists(path):
                raise FormatError("cannot read: No such file or directory", path)
        return _read_all(self.inputs, reader, skip)


def _read_all(
    inputs: Iterable[str], reader: Callable[[str, Skip], Iterable[Item]], skip: Skip
) -> Iterator[Item]:
    for path in inputs:
        try:
            yield from reader(path, skip)
        except FormatError as error:
            skip(error)


def _length(record: Record) -> int:
    return len(record.sequence)
