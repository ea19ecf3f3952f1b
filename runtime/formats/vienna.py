"""FASTA and its relatives: bare sequences, dot-bracket, RNAfold's output, .dp and .st files."""

import re
from collections.abc import Iterator

from rnagc.runtime.formats.records import (
    FormatError,
    Item,
    Line,
    Lines,
    Record,
    locate,
    residues,
    split_title,
    ungapped,
)
from rnagc.runtime.sequence import SequenceError, is_sequence
from rnagc.runtime.structure import StructureError, from_wuss, partners, select

# Lines without a header are separate sequences unless a wrapped structure follows them. This many
# are held back to see whether one does.
LOOKAHEAD = 2000

# Compiled on first use, which plain FASTA never comes to.
_SCORE = r"(?<=\S)\s+(?:[(\[{]\s*[-+]?(?:\d|inf\b|nan\b)|[-+]?\d).*"
_ENSEMBLE_SCORE = r"\S\s+[\[{]\s*[-+]?(?:\d|inf\b|nan\b)"  # on the further lines of RNAfold -p
_BAND = r"(?<=[A-Za-z])\s+-?[\d.]+\s+[\d.]+$"  # RNAsubopt writes two energies after the sequence
_PROSE = r"\s*(?:free energy of|frequency of|minimum free energy|ensemble diversity|@$)"
_MARKS = r"[-.,:_~()\[\]{}<>|&x]+"
_BRACKET = r"[()\[\]{}<>|]"
_CONSTRAINT = ".x|<>()"

Block = tuple[int, str | None, list[Line]]


def read(lines: Lines, file: str, constraints: bool = False) -> Iterator[Item]:
    """Each record, or its fault. Gaps are removed."""
    for start, title, body in _with_structures(blocks(lines)):
        name, description = ("", "") if title is None else split_title(title)
        if title is not None:
            name = name or f"line_{start}"
        text = body[0][1] if len(body) == 1 else "".join([text for _, text in body])
        if constraints or not text or not is_sequence(text):
            yield from _records(Record(name, "", None, description, file, start), body, constraints)
        elif name:
            yield Record(name, text, None, description, file, start)
        elif not start and _looks_wrapped(body):
            cause = "these lines could be one wrapped sequence or several: add '>name' lines"
            yield FormatError(cause, file, body[0][0])
        else:
            yield from (Record("", text, None, "", file, number) for number, text in body)


def blocks(lines: Lines) -> Iterator[Block]:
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
            if len(body) >= LOOKAHEAD and _may_break(line, body):
                yield start, title, body
                start, body = number, []
        elif len(body) == wanted:
            continue
        body.append((number, line))
    if body or title is not None:
        yield start, title, body


def _with_structures(found: Iterator[Block]) -> Iterator[Block]:
    """CONTRAfold puts a structure under a header of its own, which joins the block above."""
    held = None
    for block in found:
        _, title, body = block
        if held and title == "structure" and body and _is_marks(body[0][1], False):
            held[2].extend(body)
            continue
        if held:
            yield held
        held = block
    if held:
        yield held


def _may_break(line: str, body: list[Line]) -> bool:
    """Whether to pass on the lines held back: best between a structure and the next sequence."""
    return line[0].isalpha() and (not body[-1][1][0].isalpha() or len(body) >= 2 * LOOKAHEAD)


def _continues(line: str, body: list[Line]) -> bool:
    """Whether a line that starts with > closes brackets of a wrapped structure."""
    if sum([text.count("<") - text.count(">") for _, text in body]) <= 0 or line[1:].isalpha():
        return False
    return bool(re.fullmatch(r"[-.,:_~()\[\]{}<>A-Fa-f]+", re.sub(_SCORE, "", line)))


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
        dotted = "." in body[at][1]
        while middle < len(body) and not _starts_structure(body[middle][1], dotted, constraints):
            dotted = dotted or "." in body[middle][1]
            middle += 1
        letters = body[at:middle]
        if middle < len(body):
            letters[-1] = letters[-1][0], re.sub(_BAND, "", letters[-1][1])
        # Under a header, a line of pseudoknot letters alone may go on with a wrapped structure.
        end, owed = middle, _width(letters) if head.name else 0
        while end < len(body) and (owed > 0 or _is_marks(body[end][1], constraints)):
            owed -= _width([body[end]])
            end += 1
        marks = [
            (number, re.sub(_SCORE, "", text))
            for k, (number, text) in enumerate(body[middle:end])
            if not (k and re.search(_ENSEMBLE_SCORE, text))
        ]
        if not head.name and (not marks or _width(marks) != _width(letters)):
            for line in letters[:-1]:
                yield _record(head, [line], [], constraints)
            letters = letters[-1:]
        for one in _structures(marks, _width(letters)):
            item = _record(head, letters, one, constraints)
            yield item
            if isinstance(item, FormatError) and item.line <= letters[-1][0]:
                break  # the sequence's fault, which needs saying once
        head, at = Record("", "", file=head.file), end


def _structures(marks: list[Line], width: int) -> Iterator[list[Line]]:
    """The lines of each structure under one sequence; one empty list if there are none."""
    start = filled = 0
    for k, line in enumerate(marks):
        if filled >= width:
            yield marks[start:k]
            start, filled = k, 0
        filled += _width([line])
    yield marks[start:]


def _is_marks(line: str, constraints: bool) -> bool:
    """Whether a line can be part of a structure or constraint, rather than of a sequence."""
    if is_sequence(line):
        return constraints and not line.strip("x")
    return bool(re.search(_BRACKET, line) or re.fullmatch(rf"[.xABab\s]+(?:{_SCORE})?", line))


def _starts_structure(line: str, dotted: bool, constraints: bool) -> bool:
    """`dotted` says that the sequence so far has dots for gaps."""
    if not _is_marks(line, constraints):
        return False
    word = re.sub(_SCORE, "", line)
    if re.search(_BRACKET, word):  # perhaps only a stray one in a sequence
        return 4 * sum(map(word.upper().count, "GUT")) < len(word)
    return not dotted and ("." in word or "x" in word)


def _looks_wrapped(lines: list[Line]) -> bool:
    *full, last = (len(text) for _, text in lines)
    return len(full) > 1 and set(full) in ({50}, {60}, {70}, {80}) and last < full[0]


def _joined(lines: list[Line]) -> str:
    return "".join([word for _, text in lines for word in text.split()])


def _width(lines: list[Line]) -> int:
    return len(_joined(lines))


def _record(head: Record, letters: list[Line], marks: list[Line], constraints: bool) -> Item:
    def fault(cause: object, lines: list[Line], position: int) -> FormatError:
        return FormatError(str(cause), head.file, *locate(lines, position), head.name)

    row = _joined(letters)
    try:
        sequence = ungapped(row)
    except SequenceError as error:
        return fault(error, letters, error.position)
    if not sequence:
        return FormatError("the sequence is all gaps", head.file, letters[0][0], 0, head.name)
    line = head.line if head.name else letters[0][0]
    record = Record(head.name, sequence, None, head.description, head.file, line)
    if not marks:
        return record

    text = _joined(marks)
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
