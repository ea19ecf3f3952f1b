"""Accuracy and time of each consensus method on the test alignments, beside ViennaRNA's.

python benchmarks/consensus.py [DATA [METHOD...]]

Accuracy is the pooled MCC on rows (process 2). For the published methods, gamma is chosen per
alignment by pseudo-expected MCC. Time is CPU seconds on one thread for the curated set.
The method `vienna` is ViennaRNA's RNAalifold, and `sizes` times very deep and very long alignments.
"""

from __future__ import annotations

import importlib
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import rnagc
from rnagc.runtime.accuracy import evaluate_consensus
from rnagc.runtime.consensus.methods import METHODS

RNA = importlib.import_module("RNA")
SETS = ("test", "test_mafft", "test_probcons", "test_clustalw")


def vienna(alignment: rnagc.Alignment) -> str:
    rows = [row.upper().replace("T", "U").replace(".", "-") for row in alignment.rows]
    return str(RNA.fold_compound(rows).mfe()[0])


def ours(method: str, alignment: rnagc.Alignment) -> str:
    has_its_own = method in ("mixture", "rnaalifold")
    return rnagc.alifold(alignment, method, gamma=None if has_its_own else "auto").structure


def sizes() -> None:
    """Rows of hairpins in which each pair is drawn anew, so that the structure is known."""
    random = np.random.default_rng(0)
    for rows, hairpins in ((20_000, 5), (10, 150)):
        stems = random.integers(0, 4, (rows, hairpins, 7))
        loops = np.zeros((rows, hairpins, 4), int)
        codes = np.concatenate([stems, loops, 3 - stems[..., ::-1], loops[..., :2]], 2)
        letters = np.frombuffer(b"ACGU", np.uint8)[codes.reshape(rows, -1)]
        alignment = [row.tobytes().decode() for row in letters]
        for method in ("mixture", "rnaalifold", "pfold", "centroidalifold"):
            start = time.process_time()
            found = rnagc.alifold(alignment, method).structure
            known = "(((((((....))))))).." * hairpins
            right = np.mean([a == b for a, b in zip(found, known, strict=True)])
            print(
                f"{rows} rows of {len(known)} columns, {method}: {right:.0%} of columns right,",
                f"{time.process_time() - start:.1f} s",
                flush=True,
            )


def main(data: str = "../shared/data", *methods: str) -> None:
    sets = [list(rnagc.read_alignments(Path(data, "alignments", name))) for name in SETS]
    print(f"{'method':22}", *(f"{name:>13}" for name in (*SETS, "seconds")))
    for method in methods or ("vienna", *METHODS, "sizes"):
        if method == "sizes":
            sizes()
            continue
        predict: Callable[[rnagc.Alignment], str]
        predict = vienna if method == "vienna" else partial(ours, method)
        predict(sets[0][0])  # loads the models
        figures, seconds = [], []
        for alignments in sets:
            start = time.process_time()
            found = list(map(predict, alignments))
            seconds.append(time.process_time() - start)
            report = evaluate_consensus(alignments, found, sets[0], resamples=0)
            figures.append(report["rows"]["exact"]["pooled"]["mcc"])
        print(f"{method:22}", *(f"{x:13.3f}" for x in figures), f"{seconds[0]:13.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
