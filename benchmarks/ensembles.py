"""CPU time of sampling, evidence, the choice of gamma and long sequences, under turner2004.

python benchmarks/ensembles.py [sampling] [evidence] [gammas] [window] [unlimited]
"""

from __future__ import annotations

import resource
import sys
from functools import partial

import numpy as np
from timing import RNA, random_sequences, seconds

import rnagc
from rnagc.runtime.options import Options

MODEL = rnagc.load("turner2004")


def sampling() -> None:
    [sequence] = random_sequences(1000)
    energy = MODEL.fold(sequence).score

    def vienna() -> object:
        compound = RNA.fold_compound(sequence, RNA.md(uniq_ML=1, compute_bpp=0))
        compound.exp_params_rescale(energy)
        compound.pf()
        return compound.pbacktrack(1000)

    ours, peer = seconds(lambda: MODEL.ensemble(sequence).sample(1000, 0), vienna, rounds=3)
    print(f"1,000 samples at 1,000 nt: {ours:.3f} s, ViennaRNA {peer:.2f} s ({peer / ours:.1f}x)")


def evidence() -> None:
    rng = np.random.default_rng(0)
    for length in (100, 300, 1000):
        [sequence] = random_sequences(length)
        best = MODEL.fold(sequence).structure
        # The best structure's first hairpin, and every tenth of its other unpaired residues.
        marks = ["x" if mark == "." and k % 10 == 0 else "." for k, mark in enumerate(best)]
        marks[best.rindex("(", 0, best.index(")"))], marks[best.index(")")] = "()"
        cases: list[Options] = [
            {},
            {"constraint": "".join(marks)},
            {"shape": rng.exponential(0.4, length)},
        ]
        for decoder in ("best", "centroid"):
            folds = (partial(MODEL.fold, sequence, decoder, **case) for case in cases)
            plain, constrained, probed = seconds(*folds, rounds=3 + 5000 // length)
            print(
                f"{decoder} at {length} nt: {1000 * plain:.2f} ms; "
                f"constraint {constrained / plain - 1:+.0%}, SHAPE {probed / plain - 1:+.0%}"
            )


def gammas() -> None:
    def probabilities(sequence: str) -> object:
        return MODEL.ensemble(sequence).pairs()

    for length in (70, 100, 300, 1000):
        total = np.zeros(4)
        for sequence in random_sequences(length, 3):
            ensemble = MODEL.ensemble(sequence)
            decodings = (ensemble.choose, ensemble.sweep, partial(ensemble.sweep, "mea"))
            total += seconds(
                partial(probabilities, sequence), *decodings, rounds=2 + 2000 // length
            )
        print(
            f"17 gammas at {length} nt, as a share of the pair probabilities' "
            f"{total[0] / 3e-3:.2f} ms: auto {total[1] / total[0]:.0%}, "
            f"every centroid {total[2] / total[0]:.0%}, every MEA {total[3] / total[0]:.0%}"
        )


def window() -> None:
    """Run this part alone, or first, since the peak memory is that of the whole process."""
    [sequence] = random_sequences(30_000)
    MODEL.ensemble(sequence[:400], max_span=300).pairs()
    [ours] = seconds(lambda: MODEL.ensemble(sequence, max_span=300).pairs(0.001))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(f"30,000 nt, span 300: {ours:.2f} s, {peak / 1e9:.2f} GB")
    [peer] = seconds(lambda: RNA.pfl_fold(sequence, 300, 300, 0.001))
    print(f"ViennaRNA's pfl_fold, window and span 300: {peer:.1f} s ({peer / ours:.1f}x)")


def unlimited() -> None:
    ensemble = MODEL.ensemble(random_sequences(10_000)[0])
    [ours] = seconds(lambda: ensemble.pair_probabilities)
    matrix = ensemble.pair_probabilities
    print(
        f"10,000 nt, no limit: {ours:.0f} s; all finite: {np.isfinite(matrix).all()}; "
        f"largest row sum {matrix.sum(axis=1).max():.12f}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (window, sampling, evidence, gammas, unlimited)}
    for name in sys.argv[1:] or parts:
        parts[name]()
