"""Writing records and alignments."""

import math
from collections.abc import Callable, Iterable
from typing import TextIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.formats.alignment import Alignment
from rnagc.runtime.formats.records import Record, one_line, residues
from rnagc.runtime.structure import Partners, partners, to_wuss


def write_record(
    stream: TextIO,
    format: str,
    record: Record,
    structure: str | None = None,
    score: float | None = None,
    unit: str | None = None,
) -> None:
    """Write a record in one of FORMATS, with `structure` in place of its own if one is given.

    Only a score whose `unit` is kcal/mol is called an energy.
    """
    if format not in _WRITERS:
        raise Error(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")
    structure = structure or record.structure
    if structure is not None and len(structure) != len(record.sequence):
        sizes = f"{len(structure)} positions, but the sequence has {len(record.sequence)}"
        raise record.error(f"the structure has {sizes}")
    stream.write(_WRITERS[format](record, structure, score, unit))


def write_alignment(
    stream: TextIO,
    format: str,
    alignment: Alignment,
    structure: str | None = None,
    score: float | None = None,
    unit: str | None = None,
    confidences: ArrayLike | None = None,
) -> None:
    """Write an alignment as Stockholm, or its consensus sequence in any other of FORMATS.

    `structure` replaces the consensus and the rows' structures. `confidences` holds a probability
    for each column, or is the matrix of pair probabilities; Stockholm shows it for paired columns.
    """
    if structure is not None:
        alignment = alignment.with_structure(structure)
    if format != "stockholm":
        write_record(stream, format, alignment.consensus(), None, score, unit)
        return
    names = _unique([_word(name) for name in alignment.names])
    notes = [f"#=GF ID {_word(alignment.name)}", *_score_note(score, unit)]
    for name, description in zip(names, alignment.descriptions, strict=False):
        notes += _description_note(name, description)
    consensus = _marks(alignment.structure) if alignment.structure else None
    table = []
    for index, (name, row) in enumerate(zip(names, alignment.rows, strict=True)):
        table.append((name, row))
        own = alignment.row_structures[index] if alignment.row_structures else None
        if marks := _marks(own) if own else consensus:
            text, pairs = marks
            present = residues(row)
            shown = np.where(present & present[pairs], text, np.uint8(ord(".")))
            table.append((f"#=GR {name} SS", shown.tobytes().decode()))
    if consensus:
        table.append(("#=GC SS_cons", consensus[0].tobytes().decode()))
        if confidences is not None:
            table.append(("#=GC SS_conf", _confidence_line(confidences, consensus[1])))
    stream.write(_stockholm_text(notes, table))


def _marks(structure: str) -> tuple[NDArray[np.uint8], Partners]:
    return np.frombuffer(to_wuss(structure).encode(), np.uint8), partners(structure)


def _confidence_line(confidences: ArrayLike, pairs: Partners) -> str:
    """Infernal's code for probabilities: tenths, rounded, with * for 0.95 and above."""
    values = np.asarray(confidences, np.float64)
    if values.shape not in ((len(pairs),), (len(pairs), len(pairs))):
        raise Error(f"confidences of shape {values.shape} do not fit {len(pairs)} columns")
    if values.ndim == 2:
        values = values[np.arange(len(pairs)), pairs]
    tenths = np.floor(10 * np.nan_to_num(values).clip(0, 1) + 0.5).astype(np.intp)
    codes = np.frombuffer(b"0123456789*.", np.uint8)
    return codes[np.where(pairs < 0, -1, tenths)].tobytes().decode()


def _vienna(record: Record, structure: str | None, score: float | None, unit: str | None) -> str:
    title = record.title
    header = f">{title}\n" if title else ""
    if structure is None:
        return f"{header}{record.sequence}\n"
    if score is None:
        return f"{header}{record.sequence}\n{structure}\n"
    return f"{header}{record.sequence}\n{structure} ({score:z6.2f})\n"


def _json(record: Record, structure: str | None, score: float | None, unit: str | None) -> str:
    import json

    fields = {
        "name": record.name,
        "sequence": record.sequence,
        "structure": structure,
        "score": float(score) + 0.0 if score is not None and math.isfinite(score) else None,
    }
    extras = {"unit": unit, "description": record.description}
    return json.dumps(fields | {key: value for key, value in extras.items() if value}) + "\n"


def _ct(record: Record, structure: str | None, score: float | None, unit: str | None) -> str:
    size, title = len(record.sequence), record.title or _UNNAMED
    if score is not None:
        is_energy = unit == "kcal/mol"
        title = f"ENERGY = {score:z.2f}  {title}" if is_energy else f"{title} score={score:z.2f}"
    rows = (
        f"{i:5} {base} {i - 1:7} {(i + 1) % (size + 1):4} {j:4} {i:4}\n"
        for i, base, j in _residue_table(record, structure)
    )
    return f"{size:5}  {title}\n" + "".join(rows)


def _bpseq(record: Record, structure: str | None, score: float | None, unit: str | None) -> str:
    header = f"#Name: {record.title}\n" if record.title else ""
    rows = (f"{i} {base} {j}\n" for i, base, j in _residue_table(record, structure))
    return header + "".join(rows)


def _residue_table(record: Record, structure: str | None) -> Iterable[tuple[int, str, int]]:
    size = len(record.sequence)
    pairs = (partners(structure or "." * size) + 1).tolist()
    return zip(range(1, size + 1), record.sequence, pairs, strict=True)


def _stockholm(record: Record, structure: str | None, score: float | None, unit: str | None) -> str:
    name = _word(record.name)
    table = [(name, record.sequence)]
    if structure:
        marks = to_wuss(structure)
        table += [(f"#=GR {name} SS", marks), ("#=GC SS_cons", marks)]
    notes = _score_note(score, unit) + _description_note(name, record.description)
    return _stockholm_text(notes, table)


def _stockholm_text(notes: list[str], table: list[tuple[str, str]]) -> str:
    width = max(len(tag) for tag, _ in table)
    body = (f"{tag:{width}} {text}" for tag, text in table)
    return "\n".join(["# STOCKHOLM 1.0", *notes, "", *body, "//\n"])


def _score_note(score: float | None, unit: str | None) -> list[str]:
    return [] if score is None else [f"#=GF CC score {score:z.2f} {unit or ''}".rstrip()]


def _description_note(name: str, description: str) -> list[str]:
    return [f"#=GS {name} DE {one_line(description)}"] if description else []


def _word(name: str) -> str:
    """A name that Stockholm cannot take for two fields, for markup or for the end."""
    word = "_".join(one_line(name).split()) or _UNNAMED
    return f"_{word}" if word.startswith(("#", "//")) else word


def _unique(names: list[str]) -> list[str]:
    """Other readers would join the rows of one name, so repeats get their row's number."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        while name in taken:
            name = f"{name}|{number}"
        taken[name] = None
    return list(taken)


_UNNAMED = "sequence"
_WRITERS: dict[str, Callable[[Record, str | None, float | None, str | None], str]] = {
    "vienna": _vienna,
    "dot-bracket": lambda record, structure, *_: _vienna(record, structure, None, None),
    "fasta": lambda record, *_: _vienna(record, None, None, None),
    "ct": _ct,
    "bpseq": _bpseq,
    "stockholm": _stockholm,
    "jsonl": _json,
}
FORMATS = tuple(_WRITERS)
