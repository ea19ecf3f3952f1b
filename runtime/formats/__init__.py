"""Files of sequences, structures, alignments and reactivities."""

from rnagc.runtime.formats.alignment import Alignment
from rnagc.runtime.formats.probing import read_reactivities
from rnagc.runtime.formats.reading import read, read_alignments
from rnagc.runtime.formats.records import FormatError, Record
from rnagc.runtime.formats.streams import open_output
from rnagc.runtime.formats.writing import FORMATS, write_alignment, write_record

__all__ = [
    "FORMATS",
    "Alignment",
    "FormatError",
    "Record",
    "open_output",
    "read",
    "read_alignments",
    "read_reactivities",
    "write_alignment",
    "write_record",
]
