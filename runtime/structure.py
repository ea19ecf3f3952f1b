"""Secondary structures as text and as partner arrays (0-based, -1 for an unpaired residue)."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.sequence import TWO_STRANDS

Partners = NDArray[np.int32]

_KNOTS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
OPENING = "([{<" + _KNOTS
CLOSING = ")]}>" + _KNOTS.lower()
UNPAIRED = ".,:_-~"  # WUSS marks each kind of loop in its own way
MAX_KNOTTED_HELICES = 5000  # a large ribosomal subunit has about 200

_SYMBOLS = frozenset(OPENING + CLOSING + UNPAIRED)
_STEP_TO_TEXT = bytes.maketrans(b"\x00\x01\xff", b".()")
_ROUND = str.maketrans("[{<]}>", "((()))")
_ANGLED = str.maketrans("()", "<>")
_KINDS = bytes.maketrans(CLOSING.encode(), OPENING.encode())
_AS_KNOTS = str.maketrans(OPENING + CLOSING, f"{_KNOTS}????{_KNOTS.lower()}????")
_DOTS = str.maketrans(dict.fromkeys(UNPAIRED, "."))
_NO_KNOTS = str.maketrans(dict.fromkeys(_KNOTS + _KNOTS.lower(), "."))


class StructureError(Error):
    """A malformed structure. `position` is the 0-based place of the fault, where there is one."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


def partners(structure: str) -> Partners:
    """The pairs of a dot-bracket or WUSS string: (), [], {}, <> and Aa to Zz."""
    symbols = set(structure)
    if not symbols <= _SYMBOLS:
        position = min(map(structure.index, symbols - _SYMBOLS))
        cause = TWO_STRANDS if structure[position] == "&" else "is not a dot or a bracket"
        raise _fault(structure, position, cause)
    text = np.frombuffer(structure.encode(), np.uint8)
    result = np.full(len(text), -1, np.int32)
    for opening, closing in zip(OPENING, CLOSING, strict=True):
        if opening not in symbols and closing not in symbols:
            continue
        places = ((text == ord(opening)) | (text == ord(closing))).nonzero()[0]
        opens = text[places] == ord(opening)
        depth = (2 * opens - 1).cumsum()
        if depth.min() < 0:
            raise _fault(structure, int(places[(depth < 0).argmax()]), "closes nothing")
        if depth[-1]:
            last = places[opens & (depth == depth[-1])][-1]
            raise _fault(structure, int(last), "is never closed")
        # The brackets of one depth alternate: each opening one is followed by its partner.
        ordered = places[(depth - opens).argsort(kind="stable")]
        result[ordered[::2]] = ordered[1::2]
        result[ordered[1::2]] = ordered[::2]
    return result


def dot_bracket(pairs: NDArray[np.integer[Any]]) -> str:
    """Round brackets for a largest nested set of pairs, then [], {}, <>, Aa... for the rest."""
    steps = _nested_steps(pairs)
    if steps is not None:
        return steps.astype(np.int8).tobytes().translate(_STEP_TO_TEXT).decode()
    text = np.full(len(pairs), ord("."), np.uint8)
    rest = pairs.astype(np.int32)
    for opening, closing in zip(OPENING, CLOSING, strict=True):
        level = nested(rest)
        first = (level > np.arange(len(level))).nonzero()[0]
        text[first], text[level[first]] = ord(opening), ord(closing)
        rest[level >= 0] = -1
        if rest.max() < 0:
            return text.tobytes().decode()
    raise StructureError(f"the structure needs more than {len(OPENING)} kinds of bracket")


def nested(structure: str | NDArray[np.integer[Any]]) -> Partners:
    """The structure without its pseudoknots.

    Text says which pairs those are: letters, and brackets that cross round ones. A partner array
    does not, so a largest nested set is kept.
    """
    if isinstance(structure, str):
        pairs = partners(structure.translate(_NO_KNOTS))
        if _nested_steps(pairs) is not None:
            return pairs
        # One round bracket outweighs all others together.
        is_round = np.frombuffer(structure.encode(), np.uint8) == ord("(")
        return _heaviest_nested(pairs, 1 + is_round * len(pairs))
    pairs = np.asarray(structure, np.int32)
    if _nested_steps(pairs) is not None:
        return pairs.copy()
    return _heaviest_nested(pairs, np.ones(len(pairs), np.int64))


def is_nested(pairs: Partners) -> bool:
    return _nested_steps(pairs) is not None


def from_wuss(structure: str) -> str:
    """WUSS as dot-bracket: all its nested brackets become round, and pseudoknots stay letters."""
    plain = structure.translate(_DOTS)
    merged = plain.translate(_ROUND)
    with suppress(StructureError):
        pairs = partners(merged)
        kinds = np.frombuffer(plain.encode().translate(_KINDS), np.uint8)
        if ((kinds == kinds[pairs]) | (pairs < 0)).all():
            return merged
    partners(structure)  # raises with the user's own symbol
    return plain  # not WUSS after all: the brackets themselves mark pseudoknots


def to_wuss(structure: str) -> str:
    """Dot-bracket as WUSS, where only letters may mark pseudoknots."""
    kept = nested(structure)
    knots = dot_bracket(np.where(kept < 0, partners(structure), -1)).translate(_AS_KNOTS)
    if "?" in knots:
        raise StructureError("the structure has more pseudoknots than WUSS has letters")
    # Angled brackets and letters both sort after the dot, so the greater character wins.
    layers = (dot_bracket(kept).translate(_ANGLED), knots)
    return bytes(np.maximum(*(np.frombuffer(x.encode(), np.uint8) for x in layers))).decode()


def select(structure: str, pairs: Partners, keep: NDArray[np.bool_]) -> str:
    """The kept positions of a structure, less the pairs that lose one end."""
    text = np.frombuffer(structure.encode(), np.uint8)
    return np.where(keep[pairs], text, np.uint8(ord(".")))[keep].tobytes().decode()


def _fault(structure: str, position: int, cause: str) -> StructureError:
    where = f"{structure[position]!r} at position {position + 1} of the structure"
    return StructureError(f"{where} {cause}", position)


def _nested_steps(pairs: NDArray[np.integer[Any]]) -> NDArray[np.intp] | None:
    """+1 where a pair opens and -1 where it closes, or None if any two pairs cross."""
    here = np.arange(len(pairs))
    other = np.where(pairs < 0, here, pairs)
    steps: NDArray[np.intp] = np.sign(other - here)
    depth = np.add.accumulate(steps)
    # Nested pairs close at the depth at which they opened; the first that is crossed does not.
    return steps if (depth - steps).tobytes() == depth[other].tobytes() else None


def _heaviest_nested(pairs: Partners, weights: NDArray[np.int64]) -> Partners:
    """Nussinov's recursion over whole helices. `weights` is read where a pair opens."""
    paired = (pairs >= 0).nonzero()[0]
    mate = np.searchsorted(paired, pairs[paired])
    # Pairs with no other between them cross the same pairs, so they stay or go together.
    starts = np.diff(mate, prepend=mate[0]) != -1
    starts[1:] |= mate[1:] == np.arange(len(mate) - 1)  # the turn of a hairpin
    strand = starts.cumsum() - 1
    first = starts.nonzero()[0]
    facing = strand[mate[first]].tolist()
    weight = np.add.reduceat(weights[paired], first).tolist()
    size = len(first)
    if size > 2 * MAX_KNOTTED_HELICES:
        raise StructureError(f"a pseudoknotted structure has over {MAX_KNOTTED_HELICES} helices")

    # best[i][j] is the greatest weight among strands i..j-1; rows that are equal are shared.
    best = [np.zeros(size + 1, np.int64)] * (size + 1)
    for i in reversed(range(size)):
        best[i], k = best[i + 1], facing[i]
        if k > i:
            taken = weight[i] + best[i][k] + best[k + 1][k + 1 :]
            best[i] = np.concatenate([best[i][: k + 1], np.maximum(best[i][k + 1 :], taken)])

    kept = np.zeros(size, np.bool_)
    spans = [(0, size)]
    while spans:
        i, j = spans.pop()
        if i < j:
            k = facing[i]
            if i < k < j and best[i][j] == weight[i] + best[i + 1][k] + best[k + 1][j]:
                kept[i] = kept[k] = True
                spans += [(i + 1, k), (k + 1, j)]
            else:
                spans.append((i + 1, j))
    result = pairs.copy()
    result[paired[~kept[strand]]] = -1
    return result
