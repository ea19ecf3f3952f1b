"""Reading any file of RNAs, recognised by its content."""

from collections.abc import Callable, Iterator

from rnagc.runtime.formats import vienna
from rnagc.runtime.formats.records import FormatError, Record
from rnagc.runtime.formats.streams import StrPath, files_of, label, open_input


def read(
    path: StrPath,
    on_error: Callable[[FormatError], object] | None = None,
    *,
    constraints: bool = False,
) -> Iterator[Record]:
    """The records of a file, of a folder's files, or of standard input ("-"), one at a time."""
    for file in files_of(path):
        empty = True
        with open_input(file) as stream:
            for item in vienna.read(enumerate(stream, 1), label(file), constraints):
                empty = False
                if isinstance(item, Record):
                    yield item
                elif on_error is None:
                    raise item
                else:
                    on_error(item)
        if empty:
            raise FormatError("the file holds no sequences", label(file))
