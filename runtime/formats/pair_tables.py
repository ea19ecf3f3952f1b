"""CT and bpseq: a line for each residue, with the position of its partner."""

import re
from collections.abc import Iterator

import numpy as np

from rnagc.runtime.formats.recognition import is_ct_row
from rnagc.runtime.formats.records import (
    GAPS_AS_N,
    FormatError,
    Item,
    Line,
    Lines,
    Record,
    split_title,
)
from rnagc.runtime.formats.streams import stem
from rnagc.runtime.sequence import TWO_STRANDS, SequenceError, encode
from rnagc.runtime.structure import StructureError, dot_bracket

_CT_ROW = "position base previous next partner"
_BPSEQ_ROW = "position base partner"
_OWN_SCORE = re.compile(r" score=-?\d+\.\d\d\s*$")
"""What we add to a title. Like an energy, it is about the structure and not part of the name."""


def read_ct(lines: Lines, file: str) -> Iterator[Item]:
    head: Record | None = None
    length = 0
    rows: list[Line] = []
    for number, text in lines:
        words = text.lstrip("\ufeff").split()
        if not words or words[0][0] in "#;":
            continue
        count = _integer(words[0])
        if is_ct_row(words) or (len(rows) < length and (count < 0 or count == len(rows) + 1)):
            head = head or _head("", file, number)
            rows.append((number, text))
        elif count >= 0:
            if head and rows:
                yield _record(head, rows, _CT_ROW, length)
            elif head and head.line > 1:  # the file's first line may be a title with a number
                yield head.error("there are no residues under the header")
            head, length, rows = _head(" ".join(words[1:]), file, number), count, []
    if head:
        yield _record(head, rows, _CT_ROW, length)


def read_bpseq(lines: Lines, file: str) -> Iterator[Item]:
    head: Record | None = None
    titles: list[str] = []
    rows: list[Line] = []
    for number, text in lines:
        words = text.lstrip("\ufeff").split()
        if not words:
            continue
        if not _resembles_bpseq_row(words):
            titles.append(" ".join(words))
            continue
        if head is None or words[0] == "1":
            if head:
                yield _record(head, rows, _BPSEQ_ROW)
            head, rows = _head(_bpseq_title(titles), file, number), []
        titles = []
        rows.append((number, text))
    if head:
        yield _record(head, rows, _BPSEQ_ROW)


def _resembles_bpseq_row(words: list[str]) -> bool:
    """A damaged row must be reported, not passed over as a title."""
    if words[0][0] in "#>":
        return False
    if words[0].isdecimal():
        return len(words) < 3 or len(words[1]) == 1 or words[2].isdecimal()
    return len(words) == 3 and len(words[1]) == 1 and words[2].isdecimal()


def _bpseq_title(titles: list[str]) -> str:
    for title in titles:
        key, _, value = title.lstrip("# ").partition(": ")
        if key in ("Name", "Filename"):
            return value.removesuffix(".bpseq")
    return next((title[1:] for title in titles if title[0] in "#>"), "")


def _head(title: str, file: str, line: int) -> Record:
    name, description = split_title(_OWN_SCORE.sub("", title))
    return Record(name or stem(file), "", None, description, file, line)


def _integer(word: str) -> int:
    """The word's value, or -1 if it is no position."""
    return int(word) if word.isdecimal() and len(word) < 10 else -1


def _record(head: Record, rows: list[Line], layout: str, length: int = 0) -> Item:
    def fault(index: int, cause: object, column: int = 0) -> FormatError:
        return FormatError(str(cause), head.file, rows[index][0], column, head.name)

    fields = len(layout.split())
    table = [text.lstrip("\ufeff").split() for _, text in rows]
    for index, words in enumerate(table):
        if len(words) < fields or len(words[1]) != 1 or _integer(words[fields - 1]) < 0:
            return fault(index, f"expected '{layout}'")
        if _integer(words[0]) != index + 1:
            return fault(index, f"expected position {index + 1}, but found {words[0]!r}")
        if layout == _CT_ROW and index and "0" in (words[2], table[index - 1][3]):
            return fault(index, f"the break before position {index + 1} {TWO_STRANDS}")
    if not rows or (length and length != len(rows)):
        return head.error(f"the header promises {length} residues, but {len(rows)} follow")

    # mfold keeps an alignment's gaps as numbered positions; they stay, so that the numbers hold.
    sequence = "".join([words[1] for words in table]).translate(GAPS_AS_N)
    try:
        encode(sequence)
    except SequenceError as error:
        at = error.position
        linker = f"the linker 'III' at position {at + 1} {TWO_STRANDS}"
        column = rows[at][1].rfind(error.letter) + 1
        return fault(at, linker if sequence.startswith("III", at) else error, column)

    pairs = np.array([int(words[fields - 1]) for words in table], np.int32) - 1
    here = np.arange(len(pairs))
    unanswered = (pairs >= 0) & ((pairs == here) | (pairs.take(pairs, mode="clip") != here))
    if (wrong := unanswered | (pairs >= len(pairs))).any():
        at = int(wrong.argmax())
        other = int(pairs[at])
        if other == at or other >= len(pairs):
            why = "itself" if other == at else f"past the end ({len(pairs)})"
        else:
            why = f"paired with {pairs[other] + 1}" if pairs[other] >= 0 else "unpaired"
        return fault(at, f"position {at + 1} pairs with {other + 1}, which is {why}")
    try:
        return head._replace(sequence=sequence, structure=dot_bracket(pairs))
    except StructureError as error:
        return head.error(error)
