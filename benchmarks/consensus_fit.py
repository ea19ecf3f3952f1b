"""Train the network of the default consensus method, and cross-validate it by family.

python benchmarks/consensus_fit.py [DATA [OUTPUT]]

The cases come from the training families of moderate length that are well paired: ten rows of each
that is not nearly invariant, the same re-aligned by MAFFT (which must be installed), and 1 to 20
rows of each. The network learns the share of rows that hold a pair. The shipped OUTPUT is
models/consensus_network.json.

`refined` was trained on these families, so the network would learn to trust it too much. Each case
is therefore folded by a smaller relative of `refined` that has not seen its family.
"""

from __future__ import annotations

import json
import subprocess
import sys
import zlib
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import rnagc
from rnagc.runtime.consensus.components import Component, Subject
from rnagc.runtime.consensus.methods import opinions
from rnagc.runtime.consensus.stacking import Network, Places, candidates, weighted_pairs
from rnagc.runtime.consensus.substitution import shipped_values
from rnagc.runtime.decoders import centroid_gains, maximise
from rnagc.runtime.engine.evidence import Floats
from rnagc.runtime.formats.alignment import GAP
from rnagc.runtime.structure import nested

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripts"))
import remake_refined as remake

STAND_IN = remake.Recipe(
    {"Rfam": 3500, "TR0": 600, "TrainSetA": 300, "TrainSetB": 250},
    [remake.DOUBT],
    longest=300,
    scale=0.6,
)
GAMMAS = np.array([1, 1.5, 2, 2.5, 3, 4])
DEPTHS = (1, 2, 3, 4, 6, 20)
PARTS, NETWORKS, UNITS, PASSES, BATCH, RATE, DECAY = 3, 3, 12, 8, 512, 0.02, 1e-3


class Case(NamedTuple):
    part: int
    """Of the cross-validation."""
    subject: Subject
    left: Places
    right: Places
    features: Floats
    held: Floats
    """Columns by columns: the share of rows that hold the pair."""
    present: Floats
    """The share of rows that have both residues."""

    def at_candidates(self, matrix: Floats) -> Floats:
        places = self.subject.columns.places
        return matrix[places[self.left], places[self.right]]


def samples(
    folder: Path, depths: Sequence[int], seed: int, identity: float
) -> Iterator[rnagc.Alignment]:
    random = np.random.default_rng(seed)
    for family, depth in zip(rnagc.read_alignments(folder), cycle(depths)):
        chosen = sorted(random.choice(len(family.rows), min(depth, len(family.rows)), False))
        names, rows = (tuple(column[k] for k in chosen) for column in (family.names, family.rows))
        sample = rnagc.Alignment(family.name, names, rows, family.structure)
        codes, records = sample.codes(), list(sample.records())
        known = (codes[:, None] < 4) & (codes < 4)
        same = ((codes[:, None] == codes) & known).sum(2) / known.sum(2).clip(1)
        alike = same[np.triu_indices(len(rows), 1)].mean() if depth > 1 else 1
        paired = np.mean([1 - str(r.structure).count(".") / len(r.sequence) for r in records])
        length = np.mean([len(record.sequence) for record in records])
        if 50 <= length <= 450 and paired >= 0.33 and alike < identity:
            yield sample


def realigned(sample: rnagc.Alignment) -> rnagc.Alignment:
    fasta = "".join(f">row\n{record.sequence}\n" for record in sample.records())
    command = ["mafft", "--quiet", "--nuc", "/dev/stdin"]
    done = subprocess.run(command, input=fasta, text=True, capture_output=True, check=True)
    rows = tuple(row.replace("\n", "").upper() for row in done.stdout.split(">row")[1:])
    return sample._replace(rows=rows, structure=None)


def part_of(family: str) -> int:
    return zlib.crc32(family.encode()) % PARTS


def stand_in(data: Path, part: int) -> rnagc.Model:
    names = [family.name for family in rnagc.read_alignments(data / "alignments/train")]
    omitted = {name for name in names if part_of(name) == part}
    return remake.trained(STAND_IN._replace(omitted=omitted), data)


def case(
    alignment: rnagc.Alignment, reference: rnagc.Alignment, panels: Sequence[Sequence[Component]]
) -> Case:
    """`panels` has the components for each part."""
    codes, values = alignment.codes(), shipped_values()
    present, held = codes != GAP, np.zeros((alignment.columns,) * 2)
    for row, record in zip(present, reference.records(), strict=True):
        mates, places = nested(str(record.structure)), np.flatnonzero(row)
        left = np.flatnonzero(mates > np.arange(len(mates)))
        held[places[left], places[mates[left]]] += 1 / len(codes)
    both = np.triu(present.T.astype(float) @ present / len(codes), 1)
    part = part_of(reference.name)
    found = candidates(Subject(codes, values), panels[part])  # this subject keeps large matrices
    return Case(part, Subject(codes, values), *found, held, both)


def descend(features: Floats, held: Floats, present: Floats, seed: int) -> list[Floats]:
    """Adam (Kingma and Ba 2015) on the logistic loss."""
    random, size = np.random.default_rng(seed), features.shape[1]
    hidden, output = random.normal(0, 0.1, (size, UNITS)), random.normal(0, 0.1, UNITS)
    thresholds, direct, bias = np.zeros(UNITS), np.zeros(size), np.array([-2.0])
    weights = [hidden, thresholds, output, direct, bias]
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    order = np.concatenate([random.permutation(len(held)) for _ in range(PASSES)])
    batches = np.array_split(order, len(order) // BATCH)
    for done, batch in enumerate(batches):
        x = features[batch]
        active = np.maximum(x @ hidden + thresholds, 0)
        error = (expit(active @ output + x @ direct + bias) * present[batch] - held[batch]) / BATCH
        back = np.outer(error, output) * (active > 0)
        gradients = [x.T @ back + DECAY * hidden, back.sum(0), error @ active + DECAY * output]
        gradients += [error @ x + DECAY / 10 * direct, error.sum()]
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            spread = np.sqrt(square / (1 - 0.99 ** (done + 1))) + 1e-8
            weight -= RATE * (1 - done / len(batches)) * mean / spread
    return weights


def train(cases: Sequence[Case]) -> Network:
    """The mean of several networks, written as one that reads features as they come."""
    features = np.concatenate([one.features for one in cases])
    held = np.concatenate([one.at_candidates(one.held) for one in cases])
    present = np.concatenate([one.at_candidates(one.present) for one in cases])
    centre, spread = features.mean(0), features.std(0)
    found = [descend((features - centre) / spread, held, present, k) for k in range(NETWORKS)]
    hiddens, thresholds, outputs, directs, biases = zip(*found, strict=True)
    hidden, direct = np.hstack(hiddens) / spread[:, None], np.mean(directs, 0) / spread
    return Network(
        np.array([features.min(0), features.max(0)]),
        hidden,
        np.hstack(thresholds) - centre @ hidden,
        np.hstack(outputs) / NETWORKS,
        direct,
        np.mean(biases, 0) - centre @ direct,
    )


def accuracies(cases: Sequence[Case], networks: Sequence[Network]) -> Floats:
    """Pooled MCC at each gamma."""
    true = predicted = np.zeros(len(GAMMAS))
    for one in cases:
        odds = networks[one.part].log_odds(one.features)
        pairs = weighted_pairs(one.subject, one.left, one.right, odds).pairs()
        chosen = maximise(pairs, centroid_gains(pairs, GAMMAS), one.subject.width)
        true = true + chosen @ one.held[pairs.left, pairs.right]
        predicted = predicted + chosen @ one.present[pairs.left, pairs.right]
    known, possible = np.sum([(one.held.sum(), one.present.sum()) for one in cases], 0)
    variance = predicted * known * (possible - predicted) * (possible - known)
    mcc: Floats = (true * possible - predicted * known) / np.sqrt(variance)
    return mcc


def fit(sets: dict[str, list[Case]], output: str | None) -> None:
    cases = [one for some in sets.values() for one in some]
    networks = [train([one for one in cases if one.part != part]) for part in range(PARTS)]
    print(f"{'gamma':16}", *(f"{gamma:6g}" for gamma in GAMMAS))
    for name, some in sets.items():
        print(f"{len(some):4} {name:11}", *(f"{x:6.4f}" for x in accuracies(some, networks)))
    if output:
        rounded = np.vectorize(lambda x: float(f"{x:.5g}"))
        fields = {name: rounded(x).tolist() for name, x in train(cases)._asdict().items()}
        Path(output).write_text(json.dumps(fields) + "\n", "utf-8")


def main(data: str = "../shared/data", output: str | None = None) -> None:
    folder = Path(data, "alignments/train")
    curated = list(samples(folder, [10], seed=1, identity=0.9))
    panels = [opinions(stand_in(Path(data), part)) for part in range(PARTS)]
    sets = {
        "curated": [case(one, one, panels) for one in curated],
        "MAFFT": [case(realigned(one), one, panels) for one in curated],
        "any depth": [
            case(one, one, panels) for one in samples(folder, DEPTHS, 2, identity=np.inf)
        ],
    }
    fit(sets, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
