"""SHAPE and DMS reactivities."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_input
from rnagc.runtime.sequence import UNKNOWN, encode, is_sequence

MAX_POSITION = 10_000_000
MISSING_BELOW = -500  # RNAstructure's rule; most files write -999

_MISSING = ("", "NA", "N/A", "#N/A", "NAN", "-NAN", "NONE", "NULL")
_LAYOUTS = "'position value', 'position base value' or 'position value error base'"


def read_reactivities(path: StrPath, sequence: str | None = None) -> NDArray[np.float64]:
    """A value for each residue, NaN where the file has none. Negative values are kept.

    With `sequence`, the array has its length, and the file's bases must be its bases.
    """
    codes = None if sequence is None else encode(sequence)
    values: dict[int, float] = {}
    with open_input(path) as stream:
        for number, line in enumerate(stream, 1):
            fields = _fields(line)
            if not any(fields) or fields[0].startswith("#"):
                continue
            if not values and not _is_number(fields[0]):
                continue  # a title, or the columns' names
            try:
                position, base, value = _row(fields, line)
                if position in values:
                    raise ValueError(f"position {position} is given twice")
                if codes is not None:
                    _check(position, base, codes)
            except ValueError as error:
                raise FormatError(str(error), label(path), number) from None
            values[position] = value
    if not values:
        raise FormatError(f"the file holds no reactivities: expected {_LAYOUTS}", label(path))
    result = np.full(max(values) if codes is None else len(codes), np.nan)
    result[np.array(list(values)) - 1] = list(values.values())
    return result


def _fields(line: str) -> list[str]:
    """Split at what follows the first field, so that a decimal comma is never a separator."""
    rest = line.lstrip().lstrip('"0123456789.eE+').lstrip(" ")
    separator = rest[0] if rest.startswith((",", ";", "\t")) else None
    cells = line.lstrip().replace('"', "").split(separator)
    fields = [field for cell in cells for field in cell.split() or [""]]
    while len(fields) > 2 and not fields[-1]:
        fields.pop()
    return fields


def _is_number(field: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", field))


def _is_base(field: str) -> bool:
    return len(field) == 1 and is_sequence(field)


def _row(fields: list[str], line: str) -> tuple[int, str | None, float]:
    first, *rest = fields
    position = float(first) if _is_number(first) else math.nan  # NumPy saves 1 as 1.0e+00
    if not position.is_integer() or not 1 <= len(rest) <= 3:
        raise ValueError(f"expected {_LAYOUTS}")
    if not 1 <= position <= MAX_POSITION:
        raise ValueError(f"positions run from 1 to at most {MAX_POSITION:,}, not {first[:20]}")
    base = rest.pop(0) if _is_base(rest[0]) else rest.pop() if _is_base(rest[-1]) else None
    if len(rest) > 2:
        raise ValueError(f"expected {_LAYOUTS}")
    if len(rest) == 2 and re.search(r",-?\d+,\d\d+\b(?!\.)", line):
        raise ValueError(f"{','.join(rest)!r} could be one number or two: use a decimal point")
    value, *_ = [_value(field) for field in rest] or [math.nan]
    return int(position), base, value


def _value(field: str) -> float:
    if field.upper() in _MISSING:
        return math.nan
    try:
        value = float(field.replace(",", "."))
    except ValueError:
        value = math.inf
    if math.isinf(value):
        raise ValueError(f"{field[:40]!r} is not a reactivity: expected {_LAYOUTS}")
    return math.nan if value < MISSING_BELOW else value


def _check(position: int, base: str | None, codes: NDArray[np.uint8]) -> None:
    if position > len(codes):
        raise ValueError(f"position {position} is past the end of the sequence ({len(codes)} nt)")
    found, expected = encode(base or "N")[0], codes[position - 1]
    if found != expected and UNKNOWN not in (found, expected):
        raise ValueError(f"position {position} is {base}, but {'ACGU'[expected]} in the sequence")
