"""JSON Lines: an object for each record."""

import json
from collections.abc import Iterator

from rnagc.dsl.errors import Error
from rnagc.runtime.formats.records import FormatError, Item, Lines, Record
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import from_wuss, partners

_FIELDS = ("name", "sequence", "structure", "description", "constraint")


def read(lines: Lines, file: str, constraints: bool = False) -> Iterator[Item]:
    for number, text in lines:
        if text.strip() and not text.startswith("#"):
            yield _record(text.lstrip("\ufeff").rstrip(), file, number, constraints)


def _record(text: str, file: str, line: int, constraints: bool) -> Item:
    try:
        fields = json.loads(text, parse_int=str)  # a name may be a number
    except json.JSONDecodeError as error:
        return FormatError(
            f"expected a JSON object on each line: {error.msg}", file, line, error.colno
        )
    except RecursionError:
        return FormatError("the JSON is nested too deeply", file, line)
    if not isinstance(fields, dict) or not fields.get("sequence"):
        return FormatError("expected a JSON object with a 'sequence'", file, line)
    for key in _FIELDS:
        if not isinstance(fields.get(key), str | None):
            return FormatError(f"{key!r} must be text", file, line)
    name, sequence, structure, description, constraint = map(fields.get, _FIELDS)
    record = Record(name or "", str(sequence), structure, description or "", file, line)
    try:
        length = len(encode(record.sequence))
        if structure is not None and len(partners(structure)) != length:
            raise Error(
                f"the structure has {len(structure)} positions, but the sequence has {length}"
            )
    except Error as error:
        return record.error(error)
    if structure and set(structure) & set("-,:_~"):
        record = record._replace(structure=from_wuss(structure))
    return record._replace(constraint=constraint) if constraints else record
