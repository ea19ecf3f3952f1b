"""A multiple alignment, and the sequences and structures that it implies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.formats.records import FormatError, Record, encode_row, residues, ungapped
from rnagc.runtime.structure import partners, select

GAP = 5  # follows the residue codes


class Alignment(NamedTuple):
    """Rows of equal length, as the file has them. Structures are dot-bracket over the columns."""

    name: str
    names: tuple[str, ...]
    rows: tuple[str, ...]
    structure: str | None = None  # the consensus
    row_structures: tuple[str | None, ...] = ()  # empty, or one for each row
    descriptions: tuple[str, ...] = ()  # likewise
    family: str | None = None
    file: str = ""
    line: int = 0

    @property
    def columns(self) -> int:
        return len(self.rows[0])

    def codes(self) -> NDArray[np.uint8]:
        """Rows by columns: the codes of `sequence.encode`, and GAP."""
        text = "".join(self.rows)
        return np.where(residues(text), encode_row(text), np.uint8(GAP)).reshape(len(self.rows), -1)

    def consensus(self) -> Record:
        """The commonest base of each column (N if it has none), with the consensus structure."""
        codes = self.codes()
        counts = np.stack([(codes == base).sum(0) for base in range(4)])
        letters = np.frombuffer(b"ACGUN", np.uint8)[np.where(counts.any(0), counts.argmax(0), 4)]
        return Record(
            self.name, letters.tobytes().decode(), self.structure, "", self.file, self.line
        )

    def with_structure(self, structure: str) -> "Alignment":
        """The same rows with a new consensus, which replaces their own structures too."""
        if len(structure) != self.columns:
            cause = f"the structure has {len(structure)} positions for {self.columns} columns"
            raise FormatError(cause, self.file, self.line, 0, self.name)
        return self._replace(structure=structure, row_structures=())

    def records(self) -> Iterator[Record]:
        """Each row without gaps, with its own structure or else the consensus.

        A pair is kept where the row has a residue in both columns.
        """
        consensus = partners(self.structure) if self.structure else None
        for index, (name, row) in enumerate(zip(self.names, self.rows, strict=True)):
            sequence = ungapped(row)
            own = self.row_structures[index] if self.row_structures else None
            structure = own or self.structure
            if structure and sequence != row:
                pairs = partners(structure) if own or consensus is None else consensus
                structure = select(structure, pairs, residues(row))
            description = self.descriptions[index] if self.descriptions else ""
            if self.family and "family=" not in description:
                description = f"{description} family={self.family}".lstrip()
            yield Record(name, sequence, structure, description, self.file, self.line)
