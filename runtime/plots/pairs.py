"""Pictures of pairs along the sequence: arc diagrams and dot plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.accuracy.counting import MEASURES, compare, measure, pack
from rnagc.runtime.ensemble import Ensemble
from rnagc.runtime.formats import Record
from rnagc.runtime.plots import style
from rnagc.runtime.plots.inputs import Probabilities, Structure, listed, name_of, partners_of
from rnagc.runtime.plots.picture import Picture
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import Partners

Positions = NDArray[np.integer[Any]]

_LETTERED = 150  # the longest sequence whose letters fit under arcs


def arcs(
    prediction: Structure,
    reference: Structure | None = None,
    *,
    sequence: str | None = None,
    title: str | None = None,
) -> Picture:
    """The predicted pairs as arcs above the sequence, and the reference's below it."""
    records = (one.sequence for one in (reference, prediction) if isinstance(one, Record))
    sequence = sequence or next(records, None)
    above = partners_of(prediction, len(encode(sequence)) if sequence else None)
    length = len(above)
    below = np.full_like(above, -1) if reference is None else partners_of(reference, length)
    lettered = sequence is not None and length <= _LETTERED
    gap = 0.9 if lettered else length / 500
    # Arcs are half as high as semicircles, which keeps the picture wider than it is tall.
    top, bottom = (gap + length / 40 + _widest(pairs) / 4 for pairs in (above, below))
    width = float(np.clip(length / 9, 6.5, 14))
    title = name_of(reference, prediction) if title is None else title
    picture = Picture.titled(title, width, min(width * (top + bottom) / length, width) + 1.5)
    axes = picture.add_subplot(xlim=(0, length + 1), ylim=(-bottom, top), yticks=[])
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], prune="lower"))
    if sequence and lettered:
        points = np.stack([np.arange(1.0, length + 1), np.zeros(length)], axis=1)
        axes.set_aspect("equal")
        style.letters(axes, sequence, points, np.full(length, style.INK), min(1.1, length / 35))
    else:
        axes.axhline(0, color=style.INK, linewidth=0.6)

    opens, same = above > np.arange(length), above == below
    known = below > np.arange(length)
    line = float(np.clip(30 * width / length, 0.4, 2))
    if reference is None:
        draw_arcs(axes, above, opens, gap, 0.5, style.BLUE, line, "predicted")
        return picture
    draw_arcs(axes, below, known & same, -gap, -0.5, style.BLUE, line, "found")
    handles, labels = [], []
    for label, pairs, chosen, side, colour in (
        ("in both", above, opens & same, 1, style.BLUE),
        ("predicted only", above, opens & ~same, 1, style.VERMILION),
        ("reference only", below, known & ~same, -1, style.GREY),
    ):
        draw_arcs(axes, pairs, chosen, side * gap, side / 2, colour, line, label)
        handles.append(Line2D([], [], color=colour, linewidth=3))
        labels.append(f"{label} ({chosen.sum()})")
    style.legend(axes, handles, labels, ncols=3)
    counts = compare(pack([below], True), pack([above], True))
    figures = dict(zip(MEASURES, measure(counts)[0], strict=True))
    axes.set_title("prediction above, reference below", loc="left", fontsize=10)
    accuracy = "SEN {sen:.2f}   PPV {ppv:.2f}   F {f:.2f}".format(**figures)
    axes.set_title(accuracy, loc="right", fontsize=10)
    return picture


def draw_arcs(
    axes: Axes,
    pairs: Partners,
    chosen: NDArray[np.bool_],
    base: float,
    rise: float,
    colour: str,
    width: float,
    label: str,
) -> None:
    """Half ellipses from the chosen positions to their partners, `rise` times a circle's height."""
    left = np.flatnonzero(chosen)
    radii = (pairs[left] - left) / 2
    half = Path.arc(0, 180)
    shapes = np.asarray(half.vertices) * [1, rise] * radii[:, None, None]
    shapes += np.stack([left + 1 + radii, np.full(len(left), base)], axis=1)[:, None]
    paths = [Path(shape, half.codes) for shape in shapes]
    curves = PathCollection(paths, facecolors="none", edgecolors=colour, linewidths=width)
    curves.set_gid(label.replace(" ", "-"))
    axes.add_collection(curves, autolim=False)


def _widest(pairs: Partners) -> int:
    return int((pairs - np.arange(len(pairs))).max(initial=0))


def dot_plot(
    probabilities: Probabilities,
    structure: Structure | None = None,
    *,
    cutoff: float = 0.01,
    title: str | None = None,
) -> Picture:
    """Pair probabilities above the diagonal, and a structure's pairs below it.

    The structure of an ensemble is by default its prediction.
    """
    if not 0 <= cutoff <= 1:
        raise Error(f"the cutoff must lie between 0 and 1, not {cutoff}")
    (left, right, values), length = listed(probabilities, cutoff)
    if structure is None and isinstance(probabilities, Ensemble):
        structure = probabilities.decode()
    side = float(np.clip(length / 100, 5.5, 11))
    picture = Picture.titled(name_of(structure) if title is None else title, side + 1.2, side)
    picture.set_layout_engine("compressed")
    edges = (0.5, length + 0.5)
    axes = picture.add_subplot(xlim=edges, ylim=edges[::-1], aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(color=style.PALE, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.plot(edges, edges, color=style.GREY, linewidth=0.6)

    cell = max(0.95, length / 400)  # a long RNA's squares overlap, or they would vanish
    order, colours = values.argsort(), style.scale("YlGnBu", start=0.25)
    sides = cell * np.sqrt(values[order]).clip(min=0.3)
    fills = colours.to_rgba(values[order])
    _squares(axes, right[order], left[order], sides, facecolors=fills, gid="probabilities")
    picture.colorbar(colours, ax=axes, shrink=0.5, label="pair probability")
    if structure is not None:
        pairs = partners_of(structure, length)
        opens = np.flatnonzero(pairs > np.arange(length))
        sides = np.full(len(opens), cell)
        _squares(axes, opens, pairs[opens], sides, facecolors=style.INK, gid="structure")
        axes.set_xlabel("probabilities above the diagonal, the structure below it")
    return picture


def _squares(axes: Axes, x: Positions, y: Positions, sides: style.Floats, **look: Any) -> None:
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    squares: Any = np.stack([x + 1, y + 1], axis=1)[:, None] + sides[:, None, None] * corners
    axes.add_collection(PolyCollection(squares, linewidths=0, **look), autolim=False)
