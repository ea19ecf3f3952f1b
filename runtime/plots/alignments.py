"""An alignment under its consensus structure, coloured by how each row supports each pair."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.formats.alignment import GAP, Alignment
from rnagc.runtime.plots import style
from rnagc.runtime.plots.inputs import Structure, dot_bracket_of
from rnagc.runtime.plots.pairs import draw_arcs
from rnagc.runtime.plots.picture import Picture
from rnagc.runtime.sequence import UNKNOWN
from rnagc.runtime.structure import Partners, partners

KINDS = {
    "both sides changed": style.BLUE,
    "one side changed": style.SKY,
    "commonest pair": "#f0e442",
    "cannot pair": style.VERMILION,
    "unpaired or unknown": "#e8e8e8",
    "gap": "white",
}
BOTH, ONE, CONSERVED, BROKEN, UNPAIRED, ABSENT = range(len(KINDS))

MAX_ROWS = 40
_CANONICAL = np.array([[0, 3], [1, 2], [2, 1], [2, 3], [3, 0], [3, 2]])
_LETTERED = 300  # the most columns whose letters are drawn
_CELL = 0.11  # inches


def alignment(
    alignment: Alignment,
    structure: Structure | None = None,
    *,
    max_rows: int = MAX_ROWS,
    title: str | None = None,
) -> Picture:
    """The consensus structure as arcs over the consensus sequence and the rows.

    `structure` replaces the alignment's own. Of more than `max_rows` rows, evenly spaced ones are
    drawn; the consensus and the arcs are those of all rows.
    """
    if max_rows < 1:
        raise Error(f"max_rows must be at least 1, not {max_rows}")
    if structure is not None:
        alignment = alignment.with_structure(dot_bracket_of(structure))
    columns, count = alignment.columns, len(alignment.rows)
    pairs = partners(alignment.structure or "." * columns)
    kinds = support(alignment.codes(), pairs)
    rows = np.linspace(0, count - 1, min(count, max_rows)).round().astype(int)
    names = ["consensus", *(style.shown(alignment.names[row], 32) for row in rows)]

    width = min(columns, _LETTERED if columns <= _LETTERED else 150) * _CELL
    span = int((pairs - np.arange(columns)).max(initial=1))
    heights = [min(span / columns * width / 4, 2.5) + 0.1, len(names) * _CELL * 1.25]
    margin = 0.4 + 0.065 * max(map(len, names))
    title = alignment.name if title is None else title
    picture = Picture.titled(title, max(width + margin, 5.5), sum(heights) + 1.4)
    above, grid = picture.subplots(2, sharex=True, height_ratios=heights)
    picture.set_layout_engine("constrained", h_pad=0.02, hspace=0)
    above.set_axis_off()
    above.set_ylim(0, span * 0.51)
    verdicts, opens = _verdicts(kinds), pairs > np.arange(columns)
    line = float(np.clip(30 * width / columns, 0.4, 2.5))
    for kind, (label, colour) in enumerate(list(KINDS.items())[:ABSENT]):
        draw_arcs(above, pairs, opens & (verdicts == kind), 0, 1, colour, line, label)

    summary = np.full(columns, ABSENT) if columns <= _LETTERED else verdicts
    cells = np.vstack([summary, kinds[rows]])
    fills = to_rgba_array(list(KINDS.values()))[cells]
    extent = (0.5, columns + 0.5, len(names) - 0.5, -0.5)
    grid.imshow(fills, extent=extent, aspect="auto", interpolation="nearest")
    grid.set_yticks(range(len(names)), names, fontsize=7, **style.LITERAL)
    grid.tick_params(axis="y", length=0)
    grid.tick_params(axis="x", labelsize=8)
    grid.spines[:].set_visible(False)
    notes = [f"{len(rows)} of {count:,} rows"] * (len(rows) < count)
    notes += ["the alignment has no consensus structure"] * (alignment.structure is None)
    grid.set_xlabel("; ".join(notes))
    if columns <= _LETTERED:
        grid.set_xticks([1, *range(10, columns + 1, 10)])
        text = alignment.consensus().sequence + "".join(alignment.rows[row] for row in rows)
        down, across = np.indices(cells.shape).reshape(2, -1)
        points = np.stack([across + 1.0, down], axis=1)
        inks = style.ink_on(fills).ravel()
        style.letters(grid, text, points, inks, 0.75)
        # Letters keep their shape however wide the page is.
        grid.set_xlim(0.5, max(columns, (5.5 - margin) / _CELL / 1.25) + 0.5)
    handles = [Patch(facecolor=fill, edgecolor=style.GREY, lw=0.5) for fill in KINDS.values()]
    style.legend(grid, handles, list(KINDS), ncols=6 if width > 8 else 3, fontsize=9)
    return picture


def support(codes: NDArray[np.uint8], pairs: Partners) -> NDArray[np.uint8]:
    """Rows by columns: how a residue's pair compares with its columns' commonest canonical one."""
    kinds = np.where(codes == GAP, np.uint8(ABSENT), np.uint8(UNPAIRED))
    left = np.flatnonzero(pairs > np.arange(len(pairs)))
    first, second = codes[:, left], codes[:, pairs[left]]
    matches = np.stack([(first == a) & (second == b) for a, b in _CANONICAL])
    commonest = _CANONICAL[matches.sum(1).argmax(0)]
    kept = (first == commonest[:, 0]).astype(np.uint8) + (second == commonest[:, 1])
    kind = np.where(matches.any(0), kept, np.uint8(BROKEN))  # BOTH, ONE or CONSERVED
    kind[(first == UNKNOWN) | (second == UNKNOWN)] = UNPAIRED
    for side, residues in ((left, first), (pairs[left], second)):
        kinds[:, side] = np.where(residues == GAP, ABSENT, kind)
    return kinds


def _verdicts(kinds: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For each column, the strongest support in any row, unless half the rows cannot pair."""
    broken = (kinds == BROKEN).sum(0) >= (kinds < BROKEN).sum(0).clip(min=1)
    return np.where(broken, np.uint8(BROKEN), kinds.min(0))
