"""Pictures of structures, alignments, accuracy and parameters. Public as `rnagc.plot`."""

from importlib.util import find_spec

from rnagc.dsl.errors import Error

if not all(map(find_spec, ("matplotlib", "nuc2d"))):
    raise Error("pictures need Matplotlib and nuc2d: pip install 'rnagc[plot]'")

from rnagc.runtime.plots.alignments import alignment
from rnagc.runtime.plots.curves import learning, reliability, sen_ppv
from rnagc.runtime.plots.drawing import structure
from rnagc.runtime.plots.pairs import arcs, dot_plot
from rnagc.runtime.plots.picture import Picture, save_all
from rnagc.runtime.plots.tables import heat_map

__all__ = [
    "Picture",
    "alignment",
    "arcs",
    "dot_plot",
    "heat_map",
    "learning",
    "reliability",
    "save_all",
    "sen_ppv",
    "structure",
]
