"""Writing records."""

from collections.abc import Callable
from typing import TextIO

from rnagc.dsl.errors import Error
from rnagc.runtime.formats.records import Record


def write_record(
    stream: TextIO,
    format: str,
    record: Record,
    structure: str | None = None,
    score: float | None = None,
) -> None:
    """Write a record in one of FORMATS, with `structure` in place of its own if one is given."""
    if format not in _WRITERS:
        raise Error(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")
    stream.write(_WRITERS[format](record, structure or record.structure, score))


def _vienna(record: Record, structure: str | None, score: float | None) -> str:
    title = record.title
    header = f">{title}\n" if title else ""
    if structure is None:
        return f"{header}{record.sequence}\n"
    if score is None:
        return f"{header}{record.sequence}\n{structure}\n"
    return f"{header}{record.sequence}\n{structure} ({score:z6.2f})\n"


def _json(record: Record, structure: str | None, score: float | None) -> str:
    import json
    import math

    fields = {
        "name": record.name,
        "sequence": record.sequence,
        "structure": structure,
        "score": float(score) + 0.0 if score is not None and math.isfinite(score) else None,
    }
    if record.description:
        fields["description"] = record.description
    return json.dumps(fields) + "\n"


_WRITERS: dict[str, Callable[[Record, str | None, float | None], str]] = {
    "vienna": _vienna,
    "dot-bracket": lambda record, structure, _: _vienna(record, structure, None),
    "fasta": lambda record, *_: _vienna(record, None, None),
    "jsonl": _json,
}
FORMATS = tuple(_WRITERS)
