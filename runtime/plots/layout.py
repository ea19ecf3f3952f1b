"""Where a 2D drawing puts each residue. Places are complex numbers, about 1 apart on the backbone.

nuc2d gives the radial layout. That ignores collisions, so where branches collide, as in any rRNA,
the loops are reshaped until none do.
"""

from typing import NamedTuple
from xml.etree import ElementTree

import nuc2d
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.spatial import KDTree

from rnagc.dsl.errors import Error
from rnagc.runtime.structure import Partners, dot_bracket

Places = NDArray[np.complex128]
Floats = NDArray[np.float64]

MAX_LENGTH = 10_000  # a human 28S rRNA has about 5,000
CLEARANCE = 0.9
"""No two residues are drawn closer than this."""

_LOOP_STEP = 1.2  # also the width of a helix
_BRANCH_GAP = 2.0  # between branches that had to be moved
_WEDGE = 3  # the slope of the space that a branch leaves free below itself
_TURNS = 24  # attempts in which a loop's branches only turn
_ATTEMPTS = 200  # for one loop, which grows by at most 4% in one
_HAIRPIN = 3  # nuc2d refuses a shorter hairpin loop


def lay_out(pairs: Partners) -> Places:
    """For nested pairs: the places of a 5' mark, of each residue (clockwise), and of a 3' mark."""
    check_length(len(pairs))
    # The marks are laid out as residues, which keeps room for them.
    marked = np.pad(np.where(pairs < 0, -1, pairs + 1), 1, constant_values=-1)
    marked[abs(marked - np.arange(len(marked))) <= _HAIRPIN] = -1
    places = _radial(marked)
    if KDTree(as_points(places)).query_pairs(CLEARANCE):
        marked[0], marked[-1] = len(marked) - 1, 0
        for left in np.flatnonzero(marked > np.arange(len(marked)))[::-1]:  # inner loops first
            if left == 0 or marked[left + 1] != marked[left] - 1:
                _reshape(places, marked, int(left))
        places = _level(places)
    return places


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise Error(f"a 2D drawing holds at most {MAX_LENGTH:,} nt, not {length:,}")


def as_points(places: Places) -> Floats:
    return np.stack([places.real, places.imag], axis=-1)


def _radial(pairs: Partners) -> Places:
    engine = nuc2d.RadialLayoutEngine(stem_spacing=1, loop_spacing=_LOOP_STEP)
    try:
        svg = nuc2d.draw_svg(dot_bracket(pairs), layout_engine=engine).to_svg()
    except RecursionError:
        raise Error("the loops are nested too deeply for a 2D drawing; draw arcs instead") from None
    # nuc2d makes only its SVG public: there, each residue is a circle, and y points down.
    circles = ElementTree.fromstring(svg).iterfind(".//{*}circle")
    return np.array([complex(float(c.attrib["cx"]), -float(c.attrib["cy"])) for c in circles])


def _level(places: Places) -> Places:
    """The drawing turned so that its long axis is horizontal."""
    centred = places - places.mean()
    return np.asarray(centred * np.exp(-0.5j * np.angle((centred**2).sum())))


class _Loop(NamedTuple):
    """Strand k runs from the paired residue `starts[k]` to `ends[k]`; a branch follows it."""

    starts: list[int]
    ends: list[int]

    @property
    def branches(self) -> list[slice]:
        return [slice(i, j + 1) for i, j in zip(self.ends, self.starts[1:], strict=False)]


def _reshape(places: Places, pairs: Partners, left: int) -> None:
    """Widen the loop that `left` closes until its branches clear each other and its own helix."""
    loop, at = _Loop([left], []), left + 1
    while at < pairs[left]:
        if pairs[at] > at:
            loop.ends.append(at)
            at = int(pairs[at])
            loop.starts.append(at)
        at += 1
    loop.ends.append(at)
    if not loop.branches:
        return
    natural = np.subtract(loop.ends, loop.starts) * _LOOP_STEP
    room = natural.copy()
    if len(room) == 2 and left:  # no bend at an internal loop: bends add up to spirals
        room[:] = max(room.min(), room.max() / 2)
    closing = places[[left, at]]
    for attempt in range(_ATTEMPTS):
        _arrange(places, loop, room)
        collisions = _collisions(places, loop)
        if not collisions:
            break
        if attempt >= _TURNS and attempt % 2:  # a longer helix costs less space than a wider loop
            for k in {k for parts in collisions for k in _bulkiest(loop, parts)}:
                branch = loop.branches[k]
                _lengthen(places[branch], pairs[branch] - branch.start, attempt / _TURNS)
            continue
        between = np.zeros(2 * len(room), np.bool_)
        for low, high in collisions:
            between[low : high + 1] = True
        tight = between[::2]
        room[tight] += 0.04 * room.sum() / tight.sum()
        room[~tight] = np.maximum(0.95 * room, np.maximum(natural / 1.5, _LOOP_STEP))[~tight]
    if left:
        _attach(places[left : at + 1], *closing)


def _arrange(places: Places, loop: _Loop, room: Floats) -> None:
    """Set the loop on a circle about 0, closed at the bottom, with `room` for each strand."""

    def pair_angle(radius: float) -> float:
        return float(2 * np.arcsin(_LOOP_STEP / 2 / radius))

    radius = brentq(
        lambda r: room.sum() / r + len(room) * pair_angle(r) - 2 * np.pi,
        _LOOP_STEP / 2,
        room.sum() + len(room) * _LOOP_STEP,
    )
    spans, pair = room / radius, pair_angle(radius)
    ends = -np.pi / 2 + pair / 2 - np.cumsum(spans + pair)
    first, last = radius * np.exp(1j * (ends + spans)), radius * np.exp(1j * ends)
    for k, branch in enumerate(loop.branches):
        _attach(places[branch], last[k], first[k + 1])
    for k, (start, end) in enumerate(zip(*loop, strict=True)):
        places[start : end + 1] = _arc(first[k], last[k], end - start, spans[k] / 2)


def _attach(branch: Places, first: complex, last: complex) -> None:
    """Move a branch, as a rigid body, so that its ends are at `first` and `last`."""
    turn = (last - first) / (branch[-1] - branch[0])
    branch[:] = first + (branch - branch[0]) * turn / abs(turn)


def _bulkiest(loop: _Loop, parts: tuple[int, int]) -> list[int]:
    """The number of the larger branch among two parts, unless both are strands."""
    branches = [part // 2 for part in parts if part % 2]
    return sorted(branches, key=lambda k: loop.starts[k + 1] - loop.ends[k])[-1:]


def _lengthen(branch: Places, pairs: Partners, amount: float) -> None:
    """Stretch the first helix of a branch, which lifts the rest clear of the loop below."""
    index = np.arange(len(branch))
    stacked = max(int((pairs != index[::-1]).argmax()) - 1, 1)
    lift = np.minimum(np.minimum(index, index[::-1]) / stacked, 1)
    branch += 1j * (branch[-1] - branch[0]) * lift * amount


def _arc(first: complex, last: complex, steps: int, half: float) -> Places:
    """A clockwise arc of the angle 2 * `half`, which bulges further if its residues need that."""

    def slack(half: float) -> float:
        return float(abs(last - first) * np.sin(half / steps) / np.sin(half) - 1)

    if steps > 1 and slack(half) < 0:
        half = brentq(slack, half, np.pi - 1e-9)
    unit = np.exp(-2j * half * np.linspace(0, 1, steps + 1)) - 1
    return np.asarray(first + unit * (last - first) / unit[-1])


def _collisions(places: Places, loop: _Loop) -> set[tuple[int, int]]:
    """The parts that collide, in order. Strand k is part 2k, and the branch after it is 2k + 1."""
    left, right = loop.starts[0], loop.ends[-1]
    # A long step of the backbone is an obstacle too, so it is filled with points.
    path = places[left : right + 1]
    counts = np.ceil(abs(np.diff(path)) / 1.25).astype(int)
    steps = np.append(0, counts.cumsum())
    index = np.interp(np.arange(steps[-1] + 1), steps, np.arange(left, right + 1))
    points = np.interp(index, np.arange(left, right + 1), path)
    part = np.searchsorted(loop.ends[:-1], index, "right") + np.searchsorted(
        loop.starts[1:], index, "left"
    )
    a, b = KDTree(as_points(points)).query_pairs(_BRANCH_GAP, output_type="ndarray").T
    # Neighbours around the loop are close by nature, and need only not overlap.
    feet = np.isin(index.round(), np.add.outer(loop.starts + loop.ends, np.arange(-4, 5)))
    close = (part[a] % 2 == 0) | (part[b] % 2 == 0) | feet[a] | feet[b]
    hit = (part[a] != part[b]) & (b - a > 1)
    hit &= ~close | (abs(points[a] - points[b]) < CLEARANCE)
    spans = set(zip(part[a[hit]].tolist(), part[b[hit]].tolist(), strict=True))
    if left:
        # The way back to the rest of the molecule is a wedge below the closing pair.
        depth = path[0].imag - points.imag
        inside = (depth > 0.1) & (abs(points.real) < _LOOP_STEP / 2 + _WEDGE * depth)
        inside &= (part % 2 == 1) | (abs(points.real) < _LOOP_STEP / 2 + CLEARANCE)
        blocking = zip(part[inside].tolist(), (points.real[inside] < 0).tolist(), strict=True)
        spans |= {(0, p) if on_left else (p, int(part[-1])) for p, on_left in blocking}
    return spans
