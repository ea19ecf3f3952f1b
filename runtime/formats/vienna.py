"""FASTA and its relatives: bare sequences, dot-bracket, RNAfold's output, .dp and .st files."""

import re
from collections.abc import Iterator

from rnagc.runtime.formats.records import (
    GAPS,
    FormatError,
    Line,
    Lines,
    Record,
    residues,
    split_title,
)
from rnagc.runtime.sequence import SequenceError, encode, is_sequence
from rnagc.runtime.structure import StructureError, from_wuss, partners, select

# Lines without a header are separate sequences unless a wrapped structure follows them. This many
# are held back to see whether one does.
LOOKAHEAD = 2000

_NO_GAPS = str.maketrans("", "", GAPS)
# Compiled on first use, which plain FASTA never comes to.
_SCORE = r"\s+(?:[(\[{]\s*[-+]?(?:\d|inf\b|nan\b)|[-+]?\d).*"
_PROSE = r"\s*(?:free energy of|frequency of|minimum free energy|ensemble diversity|@$)"
_MARKS = r"[-.,:_~()\[\]{}<>|&x]+"
_CONSTRAINT = ".x|<>()"

Item = Record | FormatError


def read(lines: Lines, file: str, constraints: bool = False) -> Iterator[Item]:
    """Each record, or its fault. Gaps are removed."""
    for start, title, body in blocks(lines):
        name, description = split_title(title) if title else ("", "")
        if title is not None and not constraints:
            sequence = body[0][1] if len(body) == 1 else "".join([text for _, text in body])
            if sequence and is_sequence(sequence):
                yield Record(name or f"line_{start}", sequence, None, description, file, start)
                continue
        if title is not None:
            name = name or f"line_{start}"
        yield from _records(Record(name, "", None, description, file, start), body, constraints)


def blocks(lines: Lines) -> Iterator[tuple[int, str | None, list[Line]]]:
    """Each header's line number and text (None without one), and the lines under it."""
    start = 0
    title: str | None = None
    body: list[Line] = []
    wanted = -1  # in a .st file, annotation follows the first two lines
    for number, line in lines:
        line = line.rstrip()
        if not line:
            continue
        first = line[0]
        if first in ">#; \t\ufeff":
            bare = line.lstrip(" \t\ufeff")
            bprna = bare.startswith("#Name:")
            if bprna or (bare.startswith(">") and not (body and _continues(bare, body))):
                if title is None and not start:
                    body = [entry for entry in body if not _is_title(entry[1])]
                if body or title is not None:
                    yield start, title, body
                start, title, body = number, bare[6 if bprna else 1 :], []
                wanted = 2 if bprna else -1
                continue
            if bare.startswith("# File ") and title is None and not body:
                start, title = number, bare[7:].removesuffix(".dp")
            if bare.startswith(("#", ";")):
                continue
        if title is None:
            if len(body) >= LOOKAHEAD and is_sequence(line) and is_sequence(body[-1][1]):
                yield start, title, body
                start, body = number, []
        elif len(body) == wanted:
            continue
        body.append((number, line))
    if body or title is not None:
        yield start, title, body


def _continues(line: str, body: list[Line]) -> bool:
    """Whether a line that starts with > closes brackets of a wrapped structure."""
    unclosed = sum(text.count("<") - text.count(">") for _, text in body)
    return unclosed > 0 and not re.search(r"\d|[A-Za-z]{3}", line.split()[0].replace("aaa", ""))


def _is_title(line: str) -> bool:
    """Whether a line ahead of the first header is prose."""
    word = line.split()[0].upper()
    bases = sum(map(word.count, "ACGUTN"))
    return not re.match(_MARKS, word) and (bases < 0.8 * len(word) or len(word) < 4)


def _records(head: Record, body: list[Line], constraints: bool) -> Iterator[Item]:
    """The records under one header: after a structure, a sequence may follow without its own."""
    body = [line for line in body if not re.match(_PROSE, line[1])]
    if not body and head.name:
        yield head.error("there is no sequence under the header")
    at = 0
    while at < len(body):
        middle = at + 1
        while middle < len(body) and not _is_structure(body[middle][1], body[at][1], constraints):
            middle += 1
        letters = body[at:middle]
        end = middle
        while end < len(body) and _is_structure(body[end][1], "", constraints):
            end += 1
        marks = [(number, re.sub(_SCORE, "", text)) for number, text in body[middle:end]]
        if not head.name and (not marks or _width(marks) != _width(letters)):
            if at == 0 and not marks and not head.line and _looks_wrapped(letters):
                cause = "these lines could be one wrapped sequence or several: add '>name' lines"
                yield FormatError(cause, head.file, letters[0][0])
                return
            for line in letters[:-1]:
                yield _record(head, [line], [], constraints)
            letters = letters[-1:]
        yield _record(head, letters, marks, constraints)
        head, at = Record("", "", file=head.file), end


def _is_structure(line: str, sequence: str, constraints: bool) -> bool:
    """`sequence` is the first line of the sequence above, or empty within a structure."""
    if not constraints and is_sequence(line):
        return False
    word = _joined([(0, re.sub(_SCORE, "", line))])
    if constraints and not word.strip(_CONSTRAINT):
        return True
    bases = sum(map(word.upper().count, "CGUT"))
    if re.search(r"[()\[\]{}<>|]", word):
        return not sequence or 4 * bases < len(word)  # else a sequence with a stray bracket
    if "." not in word or "." in sequence:
        return False
    # Without brackets, dots may be the gaps of an aligned sequence.
    return bool(re.fullmatch(r"[.xABab]+" if sequence else r"[.xA-Fa-f]+", word))


def _looks_wrapped(lines: list[Line]) -> bool:
    *full, last = (len(text) for _, text in lines)
    return len(full) > 1 and set(full) in ({50}, {60}, {70}, {80}) and last < full[0]


def _joined(lines: list[Line]) -> str:
    return "".join([word for _, text in lines for word in text.split()])


def _width(lines: list[Line]) -> int:
    return len(_joined(lines))


def _record(head: Record, letters: list[Line], marks: list[Line], constraints: bool) -> Item:
    def fault(cause: object, lines: list[Line], position: int) -> FormatError:
        places = [(n, c) for n, text in lines for c, x in enumerate(text, 1) if not x.isspace()]
        return FormatError(str(cause), head.file, *places[position], head.name)

    row = _joined(letters)
    sequence = row
    if not is_sequence(row):
        try:
            encode(re.sub(f"[{GAPS}]", "N", row))
        except SequenceError as error:
            return fault(error, letters, error.position)
        sequence = row.translate(_NO_GAPS)
    if not sequence:
        return FormatError("the sequence is all gaps", head.file, letters[0][0], 0, head.name)
    line = head.line if head.name else letters[0][0]
    record = Record(head.name, sequence, None, head.description, head.file, line)
    if not marks:
        return record

    # Lines past the first whole structure are RNAfold's other predictions.
    text = ""
    for entry in marks:
        if len(text) < len(row):
            text += _joined([entry])
    if len(text) != len(row):
        what = "constraint" if constraints else "structure"
        cause = f"the {what} has {len(text)} positions, but the sequence has {len(row)}"
        return FormatError(cause, head.file, marks[0][0], 0, head.name)
    if constraints:
        if stray := re.search(f"[^{_CONSTRAINT}]", text):
            return fault(f"{stray[0]!r} is none of {_CONSTRAINT}", marks, stray.start())
        if sequence != row:
            return record.error("a sequence with gaps cannot take a constraint")
        return record._replace(constraint=text)
    try:
        pairs = partners(text)
    except StructureError as error:
        hint = "; is this line a constraint?" if text[error.position or 0] in "x|" else ""
        return fault(f"{error}{hint}", marks, error.position or 0)
    if re.search("[-,:_~]", text):
        text = from_wuss(text)
    if sequence != row:
        text = select(text, pairs, residues(row))
    return record._replace(structure=text)
