"""Reading any file of RNAs, recognised by its content. Rarer formats are imported when met."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from rnagc.runtime.formats import vienna
from rnagc.runtime.formats.alignment import Alignment
from rnagc.runtime.formats.recognition import recognise
from rnagc.runtime.formats.records import FormatError, Item, Lines, Record
from rnagc.runtime.formats.streams import StrPath, files_of, label, open_input

OnError = Callable[[FormatError], object] | None
T = TypeVar("T")


def read(path: StrPath, on_error: OnError = None, *, constraints: bool = False) -> Iterator[Record]:
    """The records of a file, of a folder's files, or of standard input ("-"), one at a time.

    The first fault raises FormatError. With `on_error`, each bad record (or bad file of a folder)
    goes to that function and the rest are read. An alignment gives its rows without gaps. With
    `constraints`, the line under a sequence is a constraint in ViennaRNA's notation.
    """
    return _read(path, on_error, partial(_records, constraints=constraints), "sequences")


def read_alignments(path: StrPath, on_error: OnError = None) -> Iterator[Alignment]:
    """The alignments of a Stockholm, Clustal, MAF or aligned FASTA file, or of a folder of them."""
    return _read(path, on_error, _alignments, "alignments")


def _read(
    path: StrPath,
    on_error: OnError,
    parse: Callable[[str, Lines, str], Iterable[T | FormatError]],
    what: str,
) -> Iterator[T]:
    def items(file: StrPath) -> Iterator[T | FormatError]:
        name, item = label(file), None
        try:
            with open_input(file) as stream:
                for item in parse(*recognise(enumerate(stream, 1), name), name):
                    yield item
            if item is None:
                raise FormatError(f"the file holds no {what}", name)
        except FormatError as error:
            if file == path:
                raise
            yield error

    for file in files_of(path):
        for item in items(file):
            if not isinstance(item, FormatError):
                yield item
            elif on_error is None:
                raise item
            else:
                on_error(item)


def _records(format: str, lines: Lines, file: str, constraints: bool) -> Iterator[Item]:
    if format == "vienna":
        return vienna.read(lines, file, constraints)
    if format == "jsonl":
        from rnagc.runtime.formats import jsonl

        return jsonl.read(lines, file, constraints)
    if format in ("ct", "bpseq"):
        from rnagc.runtime.formats.pair_tables import read_bpseq, read_ct

        return (read_ct if format == "ct" else read_bpseq)(lines, file)
    return _rows(_alignments(format, lines, file))


def _alignments(format: str, lines: Lines, file: str) -> Iterator[Alignment | FormatError]:
    from rnagc.runtime.formats import aligned

    if format not in aligned.FORMATS:
        raise FormatError(f"this is a {format} file, not an alignment", file)
    return aligned.read(format, lines, file)


def _rows(alignments: Iterable[Alignment | FormatError]) -> Iterator[Item]:
    for alignment in alignments:
        if isinstance(alignment, FormatError):
            yield alignment
        else:
            for record in alignment.records():
                yield record if record.sequence else record.error("the row is all gaps")
