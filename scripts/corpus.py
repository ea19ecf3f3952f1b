"""The data sets by role, and training records that are no near copy of a held-out sequence."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

import rnagc
from rnagc.runtime.formats import Record
from rnagc.runtime.sequence import UNKNOWN, encode

TRAINING = {
    "TrainSetA": "rivas2012/TrainSetA.sto",
    "TrainSetB": "rivas2012/TrainSetB.sto",
    "TR0": "bprna/TR0.dbn.gz",
    "Rfam": "alignments/train/*.sto",
}
VALIDATION = {"new-families": "bprna/new-families.dbn", "VL0": "bprna/VL0.dbn"}
TESTS = {
    "TestSetA": "rivas2012/TestSetA.sto",
    "TestSetB": "rivas2012/TestSetB.sto",
    "TS0": "bprna/TS0.dbn",
    "ArchiveII": "ArchiveII.dbn",
    "PDB": "pdb.dbn",
    "Hajdin": "shape/hajdin2013.dbn",
    "alignment rows": "alignments/test/*.sto",
}

WORD = 12
SHARED = 0.25
"""Sequences that share this much of the shorter one's words are about 89% identical."""
FEWEST_WORDS = 20
"""A shorter sequence counts as this long, so that one common hairpin makes no near copy."""


def read(data: Path, name: str) -> list[Record]:
    pattern = (TRAINING | VALIDATION | TESTS)[name]
    if not (paths := sorted(data.glob(pattern))):
        raise SystemExit(f"{data / pattern}: no such file")
    return [record for path in paths for record in rnagc.read(path)]


def unlike(records: Sequence[Record], others: Sequence[Record]) -> list[Record]:
    """The records that are neither a copy nor a near copy of any of the others."""
    ours, theirs = _words(records), _words(others)
    shared = (ours @ theirs.T).tocoo()
    shorter = np.minimum(ours.sum(axis=1)[shared.row], theirs.sum(axis=1)[shared.col])
    near = set(shared.row[shared.data >= SHARED * np.maximum(shorter, FEWEST_WORDS)].tolist())
    same = {encode(record.sequence).tobytes() for record in others}
    return [
        record
        for k, record in enumerate(records)
        if k not in near and encode(record.sequence).tobytes() not in same
    ]


def _words(records: Iterable[Record]) -> sparse.csr_array:
    """Records by words, with 1 where the record holds the word."""
    rows = []
    for record in records:
        codes = np.r_[encode(record.sequence), np.full(WORD, UNKNOWN)]
        windows = np.lib.stride_tricks.sliding_window_view(codes, WORD)
        rows.append(np.unique(windows[(windows < UNKNOWN).all(axis=1)] @ 4 ** np.arange(WORD)))
    starts = np.cumsum([0, *map(len, rows)])
    ones = np.ones(starts[-1], np.int32)
    return sparse.csr_array((ones, np.concatenate(rows), starts), (len(rows), 4**WORD))
