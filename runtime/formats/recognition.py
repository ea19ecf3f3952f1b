"""Telling formats apart by their first lines."""

from collections.abc import Iterator
from itertools import chain

from rnagc.runtime.formats.records import FormatError, Line, Lines

HEAD = 200  # lines of titles and comments that may come before the data

_CLUSTAL_TITLES = ("CLUSTAL", "MUSCLE", "PROBCONS", "MSAPROBS", "KALIGN")
_BASES = "ACGUTNacgutn-."


def recognise(lines: Iterator[Line], file: str) -> tuple[str, Lines]:
    """The format's name, and the lines again, less any titles ahead of the format's own."""
    head: list[Line] = []
    headers = 0
    for number, text in lines:
        head.append((number, text))
        if "\0" in text:
            raise FormatError("this is not UTF-8 text: save it as plain text", file)
        words = text.split()
        if not words:
            continue
        if not headers and (format := _opened_by(text, words)):
            return format, chain(head[-1:], lines)
        if is_ct_row(words):
            return "ct", chain(head, lines)
        if is_bpseq_row(words):
            return "bpseq", chain(head, lines)
        headers += words[0][0] == ">"
        is_letters = len(words[0]) >= 10 and not words[0].strip(_BASES)
        if is_letters or headers > 1 or len(head) >= HEAD:
            break
    if not headers and (other := _foreign([text.strip() for _, text in head if text.strip()])):
        raise FormatError(other, file)
    return "vienna", chain(head, lines)


def _foreign(lines: list[str]) -> str | None:
    """Why a file is not one of sequences, where its lines would each fail or pass for one."""
    first = lines[0] if lines else ""
    if first.startswith("@") and len(first) > 1:
        return "this looks like FASTQ or SAM, which is not read: convert it to FASTA"
    if first.startswith("LOCUS "):
        return "this looks like GenBank, which is not read: convert it to FASTA"
    if first.startswith("## RNAfold parameter file"):
        return "this is a parameter file, which is given as the model (-m)"
    if len(lines) > 3 and all(line[0].isdecimal() for line in lines[1:]):
        return "these numbered lines are neither CT nor bpseq; reactivities go to --shape or --dms"
    return None


def _opened_by(text: str, words: list[str]) -> str | None:
    if text.lstrip().upper().startswith(("# STOCKHOLM", "#=GF", "#=GS")):
        return "stockholm"
    if is_clustal_title(text):
        return "clustal"
    if words[0] == "##maf" or (words[0] == "a" and "score=" in text):
        return "maf"
    if "".join(words[:2]).startswith('{"'):
        return "jsonl"
    return None


def is_clustal_title(line: str) -> bool:
    """Whether a line opens a Clustal file, as opposed to being a row named after a program."""
    words = line.lstrip("\ufeff").split()
    if not words or not words[0].upper().startswith(_CLUSTAL_TITLES):
        return False
    if len(words) > 1 and not words[1].strip(_BASES):
        return False
    return words[0].startswith("CLUSTAL") or "alignment" in line.lower()


def is_ct_row(words: list[str]) -> bool:
    return len(words) >= 5 and len(words[1]) == 1 and "".join([words[0], *words[2:5]]).isdecimal()


def is_bpseq_row(words: list[str]) -> bool:
    return len(words) == 3 and len(words[1]) == 1 and (words[0] + words[2]).isdecimal()
