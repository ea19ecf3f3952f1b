"""Files of soft scores: one `unpaired I SCORE`, `paired I SCORE` or `pair I J SCORE` a line."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.runtime.formats.records import FormatError
from rnagc.runtime.formats.streams import StrPath, label, open_input

_POSITIONS = {"unpaired": 1, "paired": 1, "pair": 2}
_LAYOUTS = "'unpaired I SCORE', 'paired I SCORE' or 'pair I J SCORE'"


class SoftScores(NamedTuple):
    unpaired: NDArray[np.float64]
    paired: NDArray[np.float64]
    pairs: dict[tuple[int, int], float]


def read_soft_scores(path: StrPath, length: int, forbidding: float) -> SoftScores:
    """`forbidding` is the one infinity that makes sense in the model's unit."""
    scores, seen = SoftScores(np.zeros(length), np.zeros(length), {}), set()
    with open_input(path) as stream:
        for number, line in enumerate(stream, 1):
            fields = line.partition("#")[0].lower().split()
            if not fields:
                continue
            try:
                kind, places, score = _row(fields, length)
                if score == -forbidding:
                    raise ValueError(
                        f"a score must be finite, or under this model {forbidding} to forbid"
                    )
                if (kind, *places) in seen:
                    raise ValueError(f"'{' '.join(fields[:-1])}' is given twice")
            except ValueError as error:
                raise FormatError(str(error), label(path), number) from None
            seen.add((kind, *places))
            if kind == "pair":
                scores.pairs[places[0], places[1]] = score
            else:
                getattr(scores, kind)[places[0]] = score
    if not seen:
        raise FormatError(f"the file holds no scores: expected {_LAYOUTS}", label(path))
    return scores


def _row(fields: list[str], length: int) -> tuple[str, list[int], float]:
    kind, positions = fields[0], fields[1:-1]
    if len(positions) != _POSITIONS.get(kind) or not all(map(str.isdecimal, positions)):
        raise ValueError(f"expected {_LAYOUTS}")
    places = sorted({int(position) - 1 for position in positions})
    if len(places) < len(positions):
        raise ValueError("a position cannot pair with itself")
    if places[0] < 0 or places[-1] >= length:
        raise ValueError(f"positions run from 1 to {length}, the length of the sequence")
    try:
        score = float(fields[-1])
    except ValueError:
        score = math.nan
    if math.isnan(score):
        raise ValueError(f"{fields[-1][:40]!r} is not a number")
    return kind, places, score
