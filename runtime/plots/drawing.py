"""The 2D drawing of a structure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.path import Path

from rnagc.dsl.errors import Error
from rnagc.runtime.ensemble import Ensemble
from rnagc.runtime.evidence.probing import Reactivities, reactivities_of
from rnagc.runtime.formats import Record
from rnagc.runtime.plots import style
from rnagc.runtime.plots.inputs import (
    Probabilities,
    Structure,
    dot_bracket_of,
    listed,
    name_of,
    partners_of,
)
from rnagc.runtime.plots.layout import Places, as_points, lay_out
from rnagc.runtime.plots.picture import Picture
from rnagc.runtime.plots.style import Floats
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import Partners, nested

_RADIUS = 0.44


def structure(
    rna: str | Record | Ensemble,
    structure: Structure | None = None,
    *,
    probabilities: Probabilities | None = None,
    reactivities: Reactivities | None = None,
    title: str | None = None,
) -> Picture:
    """A numbered 2D drawing, with pseudoknots as dashed lines.

    `rna` is a sequence, a record or an ensemble; the last two have a structure of their own. The
    colours are the reactivities, or else each residue's probability of being as drawn, for which
    an ensemble has what is needed.
    """
    sequence = rna if isinstance(rna, str) else rna.sequence
    length = len(encode(sequence))
    if structure is None:
        if isinstance(rna, str):
            raise Error("a sequence needs a structure; or pass model.ensemble(sequence)")
        structure = rna.decode() if isinstance(rna, Ensemble) else rna
    if reactivities is not None and probabilities is not None:
        raise Error("colour by probabilities or by reactivities, not by both")
    if probabilities is None and isinstance(rna, Ensemble):
        probabilities = rna
    pairs, planar = partners_of(structure, length), nested(dot_bracket_of(structure))
    marked = lay_out(planar)

    if reactivities is not None:
        values = reactivities_of("reactivities", reactivities, sequence)
        colours = style.scale("YlOrRd", high=1.5)
        label = "reactivity" + " (grey: no data)" * bool(np.isnan(values).any())
    elif probabilities is not None:
        values, colours = state_probabilities(probabilities, pairs), style.probability_scale()
        label = "probability of the state drawn"
    else:
        values, colours, label = np.zeros(length), style.scale("Greys", start=0.08), ""

    picture, axes, unit = _canvas(marked, name_of(rna) if title is None else title, bool(label))
    points, fills = as_points(marked[1:-1]), np.asarray(colours.to_rgba(values))
    _bonds(axes, points, pairs, planar, unit)
    outline = {"edgecolors": style.INK, "linewidths": 0.035 * unit, "zorder": 3}
    disc = Path.circle(radius=_RADIUS)
    style.stamp(axes, disc, points, facecolors=fills, gid="residues", **outline)
    style.letters(axes, sequence, points, style.ink_on(fills), 0.62)
    _numbers(axes, marked, unit)
    if label:
        width, height = picture.get_size_inches()
        bar = picture.colorbar(
            colours,
            ax=axes,
            location="bottom",
            shrink=max(2.6 / width, 0.25),
            fraction=0.3 / height,
            pad=0.01,
            extend="neither" if reactivities is None else "max",
        )
        bar.set_label(label, fontsize=max(10, 0.8 * width))
    return picture


def state_probabilities(probabilities: Probabilities, pairs: Partners) -> Floats:
    """For each residue, the probability of its pair, or of being unpaired if it has none."""
    (left, right, values), length = listed(probabilities, 1e-5)
    if length != len(pairs):
        raise Error(f"the probabilities are for {length} residues, not {len(pairs)}")
    ends, values = np.concatenate([left, right]), np.tile(values, 2)
    as_drawn = np.bincount(ends, values * np.tile(pairs[left] == right, 2), length)
    return np.where(pairs < 0, 1 - np.bincount(ends, values, length), as_drawn).clip(0, 1)


def _canvas(places: Places, title: str, has_bar: bool) -> tuple[Picture, Axes, float]:
    """Also the points per backbone step: a long RNA gets a larger page and smaller letters."""
    points = as_points(places)
    margin = 2.5 + len(places) ** 0.5 / 20
    low, high = points.min(0) - margin, points.max(0) + margin
    size = high - low
    inches = min(np.clip(15 / size.max(), 0.09, 0.2), 30 / size.max())
    width, height = size * inches
    picture = Picture.titled(title, max(width, 3.5), height + 0.4 * bool(title) + 0.8 * has_bar)
    axes = picture.add_subplot(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    return picture, axes, 72 * inches


def _bonds(axes: Axes, points: Floats, pairs: Partners, planar: Partners, unit: float) -> None:
    axes.plot(*points.T, color=style.GREY, linewidth=0.1 * unit, gid="backbone")
    opens = pairs > np.arange(len(pairs))
    for gid, chosen, colour, width, dashes in (
        ("pairs", opens & (planar >= 0), style.INK, 0.2, "solid"),
        ("pseudoknots", opens & (planar < 0), style.PURPLE, 0.12, "dashed"),
    ):
        ends = list(np.stack([points[chosen], points[pairs[chosen]]], axis=1))
        lines = LineCollection(ends, colors=colour, linewidths=width * unit, linestyles=dashes)
        lines.set(gid=gid, zorder=2.5)
        axes.add_collection(lines, autolim=False)


def _numbers(axes: Axes, marked: Places, unit: float) -> None:
    """Mark the ends, and number residues on the side where there is most room."""
    step, size = (10, 0.65) if len(marked) < 600 else (50, 1.1)
    font = {"ha": "center", "va": "center", "color": style.INK, "in_layout": False}
    for end, text in ((marked[0], "5\N{PRIME}"), (marked[-1], "3\N{PRIME}")):
        axes.text(end.real, end.imag, text, font, fontsize=0.8 * unit)
    obstacles = np.append(marked, (marked[1:] + marked[:-1]) / 2)
    ticks = []
    for number in range(step, len(marked) - 1, step):
        here, along = marked[number], marked[number + 1] - marked[number - 1]
        ways = (
            1j * along / abs(along) * np.exp(1j * np.radians([0, 25, -25, 50, -50, 75, -75, 180]))
        )
        spots = here + ways * (1.05 + size * (0.45 + abs(ways.real) * 0.2 * len(str(number))))
        extents = spots[:, None] + size * np.array([-0.5, 0.5])  # a number is wider than tall
        best = abs(extents[..., None] - obstacles).min((1, 2)).clip(max=0.4 + size).argmax()
        obstacles = np.append(obstacles, extents[best])
        axes.text(spots[best].real, spots[best].imag, str(number), font, fontsize=size * unit)
        ticks.append(as_points(here + ways[best] * np.array([_RADIUS, 0.9])))
    axes.add_collection(LineCollection(ticks, colors=style.INK, linewidths=0.05 * unit), False)
