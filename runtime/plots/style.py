"""What the pictures share: colours, users' text, and marks that are drawn by the thousand."""

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, AffineDeltaTransform
from numpy.typing import ArrayLike, NDArray

from rnagc.runtime.formats.records import one_line

Floats = NDArray[np.float64]

# Okabe and Ito's palette, which stays distinct in the common kinds of colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY = "#e69f00", "#56b4e9"
SERIES = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, "black")
INK, GREY, PALE = "#333333", "#999999", "#dddddd"

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For any text from a user, in which Matplotlib would take $...$ as a formula."""


def shown(text: str, width: int) -> str:
    """Text without control characters, cut to a width."""
    text = one_line(text).replace("\t", " ")
    return text if len(text) <= width else text[: width - 1] + "…"


def scale(name: str, low: float = 0, high: float = 1, start: float = 0) -> ScalarMappable:
    """Colours for values from `low` to `high`, from `start` of a colour map on. NaN is grey."""
    colours = ListedColormap(colormaps[name](np.linspace(start, 1, 256)))
    return ScalarMappable(Normalize(low, high), colours.with_extremes(bad="#c4c4c4"))


def probability_scale() -> ScalarMappable:
    return scale("YlGnBu", start=0.08)


def ink_on(fills: Floats) -> NDArray[np.str_]:
    """Black or white, whichever reads better on each RGBA colour."""
    return np.where(fills[..., :3] @ [0.299, 0.587, 0.114] > 0.5, "black", "white")


def stamp(axes: Axes, shape: Path, points: ArrayLike, **style: Any) -> None:
    """Draw a shape, given in data units, at many points. A vector file holds its outline once."""
    transform = AffineDeltaTransform(cast(Affine2D, axes.transData))  # the axes are linear
    marks = PathCollection(
        [shape], offsets=np.asarray(points), offset_transform=axes.transData, **style
    )
    marks.set_transform(transform)
    axes.add_collection(marks, autolim=False)


def letters(axes: Axes, text: str, points: Floats, inks: NDArray[np.str_], size: float) -> None:
    """Draw each character at its point, with one artist for each letter and ink."""
    characters = np.array(list(text))
    upright = Affine2D().scale(size, -size if axes.yaxis_inverted() else size)
    for letter, ink in sorted(set(zip(text, inks.tolist(), strict=True))):
        chosen = points[(characters == letter) & (inks == ink)]
        shape = _glyph(letter).transformed(upright)
        stamp(axes, shape, chosen, facecolors=ink, linewidths=0, zorder=4, label=letter)


@cache
def _glyph(letter: str) -> Path:
    outline = TextPath((0, 0), letter, size=1, prop=FontProperties(family="DejaVu Sans"))
    box = outline.get_extents()
    return outline.transformed(Affine2D().translate(-(box.x0 + box.x1) / 2, -0.365))


def legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str], **style: Any) -> None:
    """A legend below the picture, whose labels may be any text."""
    box = axes.figure.legend(
        handles, ["x"] * len(labels), loc="outside lower center", frameon=False, **style
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=shown(label, 70), **LITERAL)
