"""Training records, and what each of them weighs."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.formats import Record
from rnagc.runtime.formats.gathering import Data, data_sets
from rnagc.runtime.sequence import encode
from rnagc.runtime.training.settings import Settings, TrainingError

Weights = Sequence[float] | Callable[[Record], float] | None
"""A weight for each data set, or a function that gives each record's."""


class Entry(NamedTuple):
    record: Record
    codes: Codes
    weight: float


def gather(
    data: Data, weights: Weights, settings: Settings
) -> tuple[list[Entry], list[dict[str, Any]]]:
    """The records that count, and a description of each data set."""
    sets = data_sets(data)
    given = [1.0] * len(sets) if weights is None or callable(weights) else list(weights)
    if len(given) != len(sets):
        raise TrainingError(f"there are {len(given)} weights for {len(sets)} data sets")
    entries, families, described = [], [], []
    for number, ((name, records), shared) in enumerate(zip(sets, given, strict=True)):
        fitting = [x for x in records if len(x.sequence) <= (settings.longest or np.inf)]
        for record in fitting:
            weight = float(weights(record) if callable(weights) else shared)
            if not 0 <= weight < np.inf:
                raise TrainingError(f"a weight must be a finite number from 0, not {weight}")
            if weight:
                entries.append(Entry(record, _codes(record, settings), weight))
                families.append(record.family or number)
        described.append(
            {
                "name": os.path.basename(os.path.normpath(name)) if name else None,
                "records": len(fitting),
                "too_long": len(records) - len(fitting),
                "weight": None if callable(weights) else float(shared),
            }
        )
    if entries and (settings.balance or settings.length_power):
        balanced = _balanced(entries, families, settings).tolist()
        entries = [x._replace(weight=w) for x, w in zip(entries, balanced, strict=True)]
    return entries, described


def _codes(record: Record, settings: Settings) -> Codes:
    if settings.method != "em":
        if record.structure is None:
            raise record.error("there is no structure to train on; the method em needs none")
        if len(record.structure) != len(record.sequence):
            raise record.error("the structure and the sequence differ in length")
    try:
        return encode(record.sequence)
    except Error as error:
        raise record.error(error) from None


def _balanced(entries: Sequence[Entry], families: Sequence[object], settings: Settings) -> Floats:
    """Weights by family and length. The residues weigh as much in all as before."""
    sizes = Counter(families)
    lengths = np.array([max(len(entry.codes), 1) for entry in entries], np.float64)
    before = np.array([entry.weight for entry in entries])
    after = before / np.array([sizes[family] for family in families]) ** settings.balance
    after /= lengths**settings.length_power
    return np.asarray(after * (before @ lengths) / (after @ lengths))
