"""Compare turner2004 with ViennaRNA on TestSetB and on random sequences. Exits 1 if they differ.

python benchmarks/agreement.py [DATA]
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from timing import DATA, RNA, random_sequences

import rnagc

LIMITS = {"MFE": 0.001, "rescored MFE": 0.0, "ensemble energy": 0.03, "pair probability": 0.005}
LONGEST_ENSEMBLE = 1000
RANDOM_LENGTHS = (*range(1, 101), 200, 300, 500, 1000, 1500, 2000)


def differences(model: rnagc.Model, sequence: str) -> list[float]:
    """One for each of LIMITS."""
    peer = RNA.fold_compound(sequence, RNA.md(pf_smooth=0))
    energy, ensemble = peer.mfe()[1], model.ensemble(sequence)
    structure, score = ensemble.best()
    assert score is not None
    found = [abs(score - energy), abs(score - model.score(sequence, structure))]
    if len(sequence) > LONGEST_ENSEMBLE:
        return [*found, 0.0, 0.0]
    peer.exp_params_rescale(energy)
    free_energy, probabilities = peer.pf()[1], np.array(peer.bpp())[1:, 1:]
    furthest = abs(np.triu(ensemble.pair_probabilities) - probabilities).max()
    return [*found, abs(model.to_score(ensemble.log_partition) - free_energy), furthest]


def report(title: str, sequences: Sequence[str]) -> bool:
    model = rnagc.load("turner2004")
    worst = np.max([differences(model, sequence) for sequence in sequences], axis=0)
    print(f"{title}: {len(sequences)} sequences of up to {max(map(len, sequences))} nt")
    for (name, limit), found in zip(LIMITS.items(), worst, strict=True):
        print(f"  {name:18} largest difference {found:.1e}, limit {limit}", flush=True)
    return bool((worst <= list(LIMITS.values())).all())


def main(data: str | Path = DATA) -> None:
    records = rnagc.read(Path(data, "rivas2012/TestSetB.sto"))
    real = [record.sequence.upper() for record in records]
    agree = [
        report("TestSetB", [sequence for sequence in real if set(sequence) <= set("ACGU")]),
        report("random", [random_sequences(n, seed=n)[0] for n in RANDOM_LENGTHS]),
    ]
    sys.exit(not all(agree))


if __name__ == "__main__":
    main(*sys.argv[1:])
