"""Files of sequences, structures, alignments and reactivities."""

from rnagc.runtime.formats.reading import read
from rnagc.runtime.formats.records import FormatError, Record
from rnagc.runtime.formats.streams import open_output
from rnagc.runtime.formats.writing import FORMATS, write_record

__all__ = ["FORMATS", "FormatError", "Record", "open_output", "read", "write_record"]
