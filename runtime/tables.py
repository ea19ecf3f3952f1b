"""An ensemble as rows of tab-separated text. Positions are 1-based."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnagc.runtime.ensemble import Ensemble
from rnagc.runtime.formats.records import Record, one_line

CUTOFF = 1e-5
HEADERS = {
    "pairs": "name\ti\tj\tprobability\n",
    "residues": "name\tposition\tbase\tunpaired\n",
    "ensembles": "name\tlength\tlog_partition\tscore\tunit\n",
}


def rows(table: str, record: Record, ensemble: Ensemble, cutoff: float = CUTOFF) -> str:
    """The record's part of one of the tables in HEADERS."""
    name = one_line(record.label).replace("\t", " ")
    size = len(record.sequence)
    if table == "pairs":
        left, right, values = ensemble.pairs(cutoff)
        return _lines(name, "%d\t%d\t%.6g", *(x.tolist() for x in (left + 1, right + 1, values)))
    if table == "residues":
        unpaired = np.minimum(ensemble.unpaired_probabilities, 1).tolist()
        return _lines(name, "%d\t%s\t%.6f", range(1, size + 1), record.sequence, unpaired)
    log_z, model = ensemble.log_partition, ensemble.model
    return f"{name}\t{size}\t{log_z:z.6f}\t{model.to_score(log_z):z.6f}\t{model.unit}\n"


def _lines(name: str, fields: str, *columns: Sequence[Any]) -> str:
    """One formatting call for all rows, as there can be millions."""
    cells: list[Any] = [None] * (len(columns) * len(columns[0]))
    for k, column in enumerate(columns):
        cells[k :: len(columns)] = column
    return (f"{name.replace('%', '%%')}\t{fields}\n" * len(columns[0])) % tuple(cells)
