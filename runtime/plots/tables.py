"""A parameter table as a heat map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import LengthTable, Table
from rnagc.runtime.model import Model
from rnagc.runtime.parameters.entries import table_entries
from rnagc.runtime.parameters.labels import grid, labels, unknown_name
from rnagc.runtime.parameters.named import as_arrays
from rnagc.runtime.plots import style
from rnagc.runtime.plots.picture import Picture

MAX_ENTRIES = 10_000  # ViennaRNA's largest table, of 2 x 2 internal loops, has 9,216
_NUMBERED = 400  # the most entries whose values are written out
_PANEL_ROWS = 96


def heat_map(model: Model, table: str, *, title: str | None = None) -> Picture:
    """A table as it scores, in the model's unit. Blue is favourable, and grey is forbidden.

    A column's label fills the dots in a row's label. A sparse table shows its listed entries.
    """
    rows, columns, values = _cells(model, table)
    colours = _scale(model, values)
    numbered = values.size <= _NUMBERED
    wide, high = (0.5, min(0.32, max(6 / len(rows), 0.16))) if numbered else (0.15, 0.14)
    parts = np.array_split(np.arange(len(rows)), -(-len(rows) // _PANEL_ROWS))
    width = max(len(parts) * (wide * len(columns) + 0.9) + 1.1, 3.2)
    title = f"{model.grammar.name}: {table}" if title is None else title
    picture = Picture.titled(title, width, max(high * len(parts[0]) + 1, 2))
    panels = picture.subplots(1, len(parts), squeeze=False)[0]
    for axes, part in zip(panels, parts, strict=True):
        shown = values[part]
        axes.imshow(shown, colours.cmap, colours.norm, aspect="auto", interpolation="nearest")
        axes.set_xticks(range(len(columns)), columns, rotation=0 if numbered else 90)
        axes.set_yticks(range(len(part)), [rows[row] for row in part])
        axes.tick_params(length=0, labelsize=9 if numbered else 7, labelfontfamily="monospace")
        axes.xaxis.tick_top()
        if numbered:
            _write_values(axes, shown, np.asarray(colours.to_rgba(shown)))
    shrink = min(1, 4 / picture.get_figheight())
    picture.colorbar(colours, ax=panels, label=model.parameters.value_unit, shrink=shrink)
    return picture


def _cells(model: Model, table: str) -> tuple[list[str], list[str], style.Floats]:
    """The labels of rows and columns, and the values, with NaN where an entry is forbidden."""
    declared: dict[str, Table | LengthTable] = {**model.grammar.tables, **model.grammar.lengths}
    tables = {name: table_entries(model.grammar, one) for name, one in declared.items()}
    names = [name for name, entries in tables.items() if entries.shape]
    if table not in names:
        error = f"{table} is one number" if table in tables else unknown_name("table", table, names)
        raise Error(f"{error} ({model.grammar.name} has {', '.join(names) or 'no tables'})")
    entries = tables[table]
    flat = entries.live
    if entries.sparse:
        flat = flat[~np.isnan(model.parameters.values[table].take(flat))]
    if not 0 < len(flat) <= MAX_ENTRIES:
        raise Error(f"{table} has {len(flat):,} entries, and a heat map holds 1 to {MAX_ENTRIES:,}")
    values = as_arrays(model.grammar, model.parameters)[table].take(flat)
    values[np.isinf(values)] = np.nan
    if entries.sparse or len(entries.shape) == 1:
        return labels(entries, flat), [""], values[:, None]
    rows, columns, positions = grid(entries)
    return rows if len(rows) > 1 else [""], columns, values[positions]


def _scale(model: Model, values: style.Floats) -> ScalarMappable:
    """White is 0 if there are values on both sides of it."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    energies = model.scheme == "thermodynamic"
    if low < 0 < high or low == high:
        extreme = max(-low, high) or 1.0
        return style.scale("RdBu_r" if energies else "RdBu", -extreme, extreme)
    name = "Blues" if (high > 0) != energies else "Reds"
    return style.scale(name if high > 0 else f"{name}_r", low, high)


def _write_values(axes: Axes, values: style.Floats, fills: style.Floats) -> None:
    inks = style.ink_on(fills)
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            text = f"{value:.3f}" if 0 < value < 0.1 else f"{value:.2f}"
            axes.text(column, row, text, color=inks[row, column], size=8, ha="center", va="center")
