"""Fit the weights, row weighting and gamma of the default consensus method.

python benchmarks/consensus_fit.py [DATA [WEIGHTING...]]

The cases are ten rows of each training family of moderate length that is well paired and not
nearly invariant. Every second one is also re-aligned by MAFFT, which must be installed. Weights are
the non-negative least squares fit of the mixture to the share of rows that hold each pair.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

import rnagc
from rnagc.runtime.accuracy import evaluate_consensus
from rnagc.runtime.consensus.components import Subject
from rnagc.runtime.consensus.methods import MIXTURE
from rnagc.runtime.consensus.substitution import shipped_values
from rnagc.runtime.distribution import Gamma
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.formats.alignment import GAP
from rnagc.runtime.structure import nested

COMPONENTS = [component for _, component in MIXTURE.components]
GAMMAS: tuple[Gamma, ...] = (1.0, 1.5, 2.0, 3.0, "auto")


def cases(folder: Path) -> Iterator[rnagc.Alignment]:
    random = np.random.default_rng(0)
    for family in rnagc.read_alignments(folder):
        chosen = sorted(random.choice(len(family.rows), 10, replace=False))
        names, rows = (tuple(column[k] for k in chosen) for column in (family.names, family.rows))
        case = rnagc.Alignment(family.name, names, rows, family.structure)
        codes, records = case.codes(), list(case.records())
        known = (codes[:, None] < 4) & (codes < 4)
        same = ((codes[:, None] == codes) & known).sum(2) / known.sum(2).clip(1)
        paired = np.mean([1 - str(r.structure).count(".") / len(r.sequence) for r in records])
        length = np.mean([len(record.sequence) for record in records])
        if 55 <= length <= 260 and paired >= 0.4 and same[np.triu_indices(10, 1)].mean() < 0.88:
            yield case


def realigned(case: rnagc.Alignment) -> rnagc.Alignment:
    fasta = "".join(f">row\n{record.sequence}\n" for record in case.records())
    command = ["mafft", "--quiet", "--nuc", "/dev/stdin"]
    done = subprocess.run(command, input=fasta, text=True, capture_output=True, check=True)
    rows = tuple(row.replace("\n", "").upper() for row in done.stdout.split(">row")[1:])
    return case._replace(rows=rows, structure=None)


def equations(case: rnagc.Alignment, reference: rnagc.Alignment, weighting: float) -> Floats:
    """For each plausible pair, each component's probability and then the truth, weighted."""
    subject = Subject(case.codes(), shipped_values(), None, weighting)
    present, held = subject.codes != GAP, np.zeros((case.columns, case.columns))
    for row, record in zip(present, reference.records(), strict=True):
        mates, places = nested(str(record.structure)), np.flatnonzero(row)
        left = np.flatnonzero(mates > np.arange(len(mates)))
        held[places[left], places[mates[left]]] += 1
    rows = present.T.astype(float) @ present
    found = np.stack([*map(subject.probabilities, COMPONENTS), held / rows.clip(1)], 2)
    weighted: Floats = (found * np.sqrt(rows)[..., None])[found[..., :-1].max(2) > 0.02]
    return weighted


def main(data: str = "../shared/data", *weightings: str) -> None:
    curated = list(cases(Path(data, "alignments/train")))
    sets = {"curated": (curated, curated), "MAFFT": ([*map(realigned, curated[::2])], curated[::2])}
    for weighting in map(float, weightings or (0, 0.5, 1)):
        both = (pair for aligned in sets.values() for pair in zip(*aligned, strict=True))
        system = np.concatenate([equations(*pair, weighting) for pair in both])
        weights = nnls(system[:, :-1], system[:, -1])[0]
        mixture = list(zip((weights / weights.sum()).round(2).tolist(), COMPONENTS, strict=True))
        print(f"weighting {weighting}", *(f"{w:.2f} {part}" for w, part in mixture), sep="\n  ")
        method = rnagc.Method(mixture, weighting=weighting)
        for name, (alignments, references) in sets.items():
            folded = (rnagc.Consensus(alignment, method) for alignment in alignments)
            found = [[one.centroid(gamma).structure for gamma in GAMMAS] for one in folded]
            for gamma, structures in zip(GAMMAS, zip(*found, strict=True), strict=True):
                report = evaluate_consensus(alignments, structures, references, resamples=0)
                mcc = report["rows"]["exact"]["pooled"]["mcc"]
                print(f"  {len(alignments)} {name}, gamma {gamma}: MCC {mcc:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
