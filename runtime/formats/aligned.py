"""Readers of Stockholm, Clustal, MAF and aligned FASTA.

Biopython's fail on many Rfam files, and do not say which row has the wrong length.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rnagc.runtime.formats import vienna
from rnagc.runtime.formats.alignment import Alignment
from rnagc.runtime.formats.recognition import is_clustal_title
from rnagc.runtime.formats.records import FormatError, Line, Lines, locate, split_title, ungapped
from rnagc.runtime.formats.streams import stem
from rnagc.runtime.sequence import SequenceError
from rnagc.runtime.structure import StructureError, from_wuss


class Piece(NamedTuple):
    """A line's share of a row or of a structure."""

    name: str
    text: str
    line: Line


class Row(NamedTuple):
    name: str
    letters: list[Piece]
    marks: list[Piece]
    description: str = ""


class Draft(NamedTuple):
    """An alignment as its file gives it, not yet checked."""

    line: int
    rows: list[Row]
    consensus: list[Piece]
    identifier: str | None = None


Block = list[tuple[Piece, bool]]  # the lines between two blank ones; True marks a structure
Drafts = Iterator[Draft | FormatError]


def read(format: str, lines: Lines, file: str) -> Iterator[Alignment | FormatError]:
    """Each alignment, or its first fault."""
    for index, draft in enumerate(_PARSERS[format](lines, file), 1):
        if isinstance(draft, FormatError):
            yield draft
            continue
        name = draft.identifier or (stem(file) if index == 1 else f"{stem(file)}_{index}")
        try:
            yield _checked(draft, name, file)
        except FormatError as error:
            yield error


def _stockholm(lines: Lines, file: str) -> Drafts:
    for start, body, ended in _sections(lines):
        blocks: list[Block] = [[]]
        consensus: list[Piece] = []
        descriptions: dict[str, str] = {}
        identifier = None
        for line in body:
            words = line[1].split()
            if not words:
                blocks.append([])
            elif words[0][0] != "#":
                blocks[-1].append((Piece(words[0], "".join(words[1:]), line), False))
            elif len(words) < 3:
                continue
            elif words[0] == "#=GR" and words[2] == "SS":
                blocks[-1].append((Piece(words[1], "".join(words[3:]), line), True))
            elif words[:2] == ["#=GC", "SS_cons"]:
                consensus.append(Piece("SS_cons", "".join(words[2:]), line))
            elif words[:2] == ["#=GF", "ID"]:
                identifier = "_".join(words[2:])
            elif words[0] == "#=GS" and words[2] == "DE":
                earlier = descriptions.get(words[1], "")
                descriptions[words[1]] = " ".join([earlier, *words[3:]]).strip()
        if ended:
            yield Draft(start, _interleaved(blocks, descriptions), consensus, identifier)
        else:
            yield FormatError("the alignment does not end with '//': is it cut short?", file, start)


def _sections(lines: Lines) -> Iterator[tuple[int, list[Line], bool]]:
    """The first line number of each Stockholm alignment, its lines, and whether `//` ends it."""
    start = 0
    body: list[Line] = []
    for line in lines:
        text = line[1].strip()
        if text == "//":
            if start:
                yield start, body, True
            start, body = 0, []
        elif text.lstrip("\ufeff").upper().startswith("# STOCKHOLM"):
            if start:
                yield start, body, False
            start, body = line[0], []
        elif start or text.startswith("#=") or (text and text[0] != "#"):
            start = start or line[0]
            body.append(line)
    if start:
        yield start, body, False


def _clustal(lines: Lines, file: str) -> Drafts:
    start = 0
    blocks: list[Block] = [[]]
    for line in lines:
        words = line[1].split()
        if is_clustal_title(line[1]):
            if start:
                yield Draft(start, _interleaved(blocks, {}), [])
            start, blocks = line[0], [[]]
        elif not "".join(words).strip("*:./"):  # blank, or marks of conservation
            blocks.append([])
        elif words[0][0] != "#":
            letters = words[1:-1] if len(words) > 2 and words[-1].isdecimal() else words[1:]
            blocks[-1].append((Piece(words[0], "".join(letters), line), False))
    yield Draft(start, _interleaved(blocks, {}), [])


def _maf(lines: Lines, file: str) -> Drafts:
    draft: Draft | FormatError | None = None
    for line in lines:
        words = line[1].split()
        if not words or words[0][0] == "#" or words[0] in ("i", "e", "q", "track"):
            continue
        if words[0] == "a":
            if draft:
                yield draft
            draft = Draft(line[0], [], [])
        elif isinstance(draft, Draft) and words[0] == "s" and len(words) == 7:
            draft.rows.append(Row(words[1], [Piece(words[1], words[6], line)], []))
        elif not isinstance(draft, FormatError):
            cause = "expected 'a', or under it 's name start size strand length letters'"
            draft = FormatError(cause, file, line[0])
    if draft:
        yield draft


def _fasta(lines: Lines, file: str) -> Drafts:
    draft = None
    for start, title, body in vienna.blocks(lines):
        if title is None:
            cause = "expected an alignment: Stockholm, Clustal, MAF or FASTA with '>name' lines"
            yield FormatError(cause, file, body[0][0])
            return
        draft = draft or Draft(start, [], [])
        name, description = split_title(title)
        name = name or f"line_{start}"
        pieces = [Piece(name, "".join(line[1].split()), line) for line in body if line[1] != "//"]
        if name == "SS_cons":
            draft.consensus.extend(pieces)
        else:
            draft.rows.append(Row(name, pieces or [Piece(name, "", (start, ""))], [], description))
        if body and body[-1][1] == "//":
            yield draft
            draft = None
    if draft:
        yield draft


def _interleaved(blocks: list[Block], descriptions: dict[str, str]) -> list[Row]:
    """Join each row's pieces. A name that stands twice in one block names two rows."""
    rows: dict[tuple[str, int], Row] = {}
    for block in blocks:
        seen: dict[str, int] = {}
        step = 0 if _lacks_blank_lines(block) else 1
        for piece, is_structure in block:
            name = piece.name
            if not is_structure:
                seen[name] = seen[name] + step if name in seen else 0
            key = name, seen.get(name, 0)
            if key not in rows:
                rows[key] = Row(name, [], [], descriptions.get(name, ""))
            (rows[key].marks if is_structure else rows[key].letters).append(piece)
    return list(rows.values())


def _lacks_blank_lines(block: Block) -> bool:
    """Whether a block is really several: the same names in the same order, over and over."""
    if len(block) < 2:
        return False
    pieces = [piece for piece, is_structure in block if not is_structure]
    names = [piece.name for piece in pieces]
    period = len(set(names))
    if period == len(names) or names != names[:period] * (len(names) // period):
        return False
    return period > 1 or len(pieces[0].text) != len(pieces[-1].text)


def _checked(draft: Draft, name: str, file: str) -> Alignment:
    if not draft.rows:
        raise FormatError("the alignment has no rows", file, draft.line)
    texts = tuple("".join([piece.text for piece in row.letters]) for row in draft.rows)
    widths = [len(text) for text in texts]
    width = widths[0] if len(set(widths)) == 1 else Counter(widths).most_common(1)[0][0]
    for row, text in zip(draft.rows, texts, strict=True):
        number = (row.letters or row.marks)[0].line[0]
        try:
            ungapped(text)
        except SequenceError as error:
            place = _place(row.letters, error.position)
            raise FormatError(str(error), file, *place, row.name) from None
        if not text:
            raise FormatError("the row is empty", file, number, 0, row.name)
        if len(text) != width:
            other = draft.rows[widths.index(width)].name
            cause = f"the row has {len(text)} columns, but {other!r} has {width}"
            raise FormatError(cause, file, number, 0, row.name)
    return Alignment(
        name,
        tuple(row.name for row in draft.rows),
        texts,
        _structure(draft.consensus, width, file),
        tuple(_structure(row.marks, width, file) for row in draft.rows),
        tuple(row.description for row in draft.rows),
        draft.identifier,
        file,
        draft.line,
    )


def _structure(pieces: list[Piece], width: int, file: str) -> str | None:
    if not pieces:
        return None
    text = "".join([piece.text for piece in pieces])
    if len(text) != width:
        cause = f"the structure has {len(text)} columns, but the alignment has {width}"
        raise FormatError(cause, file, pieces[0].line[0], 0, pieces[0].name)
    try:
        return from_wuss(text)
    except StructureError as error:
        place = _place(pieces, error.position or 0)
        raise FormatError(str(error), file, *place, pieces[0].name) from None


def _place(pieces: list[Piece], position: int) -> tuple[int, int]:
    """Line and column of a position of the joined pieces."""
    for _, text, line in pieces:
        if position < len(text):
            return locate([line], "".join(line[1].split()).rindex(text) + position)
        position -= len(text)
    return 0, 0


_PARSERS: dict[str, Callable[[Lines, str], Drafts]] = {
    "stockholm": _stockholm,
    "clustal": _clustal,
    "maf": _maf,
    "vienna": _fasta,
}
FORMATS = tuple(_PARSERS)
