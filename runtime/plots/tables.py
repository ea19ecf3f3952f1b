"""A parameter table as a heat map."""

import numpy as np
from matplotlib.axes import Axes

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import LengthTable, Table
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.entries import table_entries
from rnagc.runtime.parameters.labels import grid, unknown_name
from rnagc.runtime.parameters.named import as_arrays
from rnagc.runtime.plots import style
from rnagc.runtime.plots.picture import Picture

MAX_ENTRIES = 10_000  # ViennaRNA's largest table, of 2 x 2 internal loops, has 9,216
_NUMBERED = 400  # the most entries whose values are written out
_PANEL_ROWS = 96


def heat_map(model: Model, table: str, *, title: str | None = None) -> Picture:
    """A table as it scores, in the model's unit. Blue is favourable, and grey is forbidden.

    Rows and columns are those of `as_text`: a column's label fills the dots in a row's label.
    """
    declared: dict[str, Table | LengthTable] = {**model.grammar.tables, **model.grammar.lengths}
    if table not in declared:
        error = unknown_name("table", table, declared)
        raise Error(f"{error} ({model.grammar.name} has {', '.join(declared) or 'none'})")
    entries = table_entries(model.grammar, declared[table])
    if len(entries.live) > MAX_ENTRIES:
        sizes = f"{len(entries.live):,} entries, and a heat map holds {MAX_ENTRIES:,}"
        raise Error(f"{table} has {sizes}")
    rows, columns, positions = grid(entries) if entries.shape else ([""], [""], np.array([[0]]))
    values = as_arrays(model.grammar, model.parameters)[table].take(entries.live)[positions]
    values = np.where(np.isfinite(values), values, np.nan)
    if len(rows) == 1:
        rows = [""]
        if len(columns) > 40:  # a long table of lengths
            rows, columns, values = columns, rows, values.T

    extreme = float(np.nan_to_num(abs(values)).max()) or 1.0
    if model.scheme == "probabilistic":
        colours = style.scale("Blues", 0, extreme)
    else:
        name = "RdBu_r" if model.scheme == "thermodynamic" else "RdBu"
        colours = style.scale(name, -extreme, extreme)
    numbered = values.size <= _NUMBERED
    wide, high = (
        (0.48, 0.32) if numbered and len(rows) <= 40 else (0.48 if numbered else 0.15, 0.15)
    )
    parts = np.array_split(np.arange(len(rows)), -(-len(rows) // _PANEL_ROWS))
    width = max(len(parts) * (wide * len(columns) + 0.9) + 1.1, 4)
    title = f"{model.grammar.name}: {table}" if title is None else title
    picture = Picture.titled(title, width, max(high * len(parts[0]) + 1, 2))
    panels = picture.subplots(1, len(parts), squeeze=False)[0]
    for axes, part in zip(panels, parts, strict=True):
        shown = values[part]
        axes.imshow(shown, colours.cmap, colours.norm, aspect="auto", interpolation="none")
        axes.set_xticks(range(len(columns)), columns, rotation=0 if numbered else 90)
        axes.set_yticks(range(len(part)), [rows[row] for row in part])
        axes.tick_params(length=0, labelsize=9 if numbered else 7, labelfontfamily="monospace")
        axes.xaxis.tick_top()
        if numbered:
            _write_values(axes, shown, np.asarray(colours.to_rgba(shown)))
    shrink = min(1, 4 / picture.get_figheight())
    picture.colorbar(colours, ax=panels, label=model.parameters.value_unit, shrink=shrink)
    return picture


def _write_values(axes: Axes, values: style.Floats, fills: style.Floats) -> None:
    inks = style.ink_on(fills)
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            text = f"{value:.3f}" if 0 < value < 0.1 else f"{value:.2f}"
            axes.text(column, row, text, color=inks[row, column], size=8, ha="center", va="center")
