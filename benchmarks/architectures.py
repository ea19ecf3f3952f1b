"""Pair probabilities of each architecture, under random weights, beside ViennaRNA's.

python benchmarks/architectures.py [LENGTH...]

The grammars in benchmarks/grammars are not built in. Each is named after its nearest built-in one.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
from timing import random_sequences, seconds, vienna_seconds

import rnagc
from rnagc.runtime.loading import built_in_architectures, load_architecture
from rnagc.runtime.parameters.layout import Layout


def random_model(path: Path) -> rnagc.Model:
    grammar = load_architecture(path)
    layout = Layout(grammar)
    values = np.random.default_rng(0).normal(0, 0.3, layout.size)
    return rnagc.Model(grammar, layout.from_vector(values * layout.trainable))


def pair_seconds(model: rnagc.Model, sequence: str) -> float:
    return seconds(lambda: model.ensemble(sequence).pair_probabilities, rounds=4)[0]


def main(lengths: list[int]) -> None:
    sequences = [random_sequences(length)[0] for length in lengths]
    peers = [vienna_seconds([sequence])[1] for sequence in sequences]
    print("| architecture |", " | ".join(f"{n:,} nt, ms | " for n in lengths), "|")
    print("|---|" + "---:|---:|" * len(lengths))
    print("| ViennaRNA |", " | ".join(f"{1e3 * peer:,.0f} | " for peer in peers), "|")
    others = Path(__file__).with_name("grammars").glob("*.rnag")
    for path in sorted([*built_in_architectures().values(), *others], key=lambda path: path.stem):
        model = random_model(path)
        times = zip((pair_seconds(model, sequence) for sequence in sequences), peers, strict=True)
        cells = (f"{1e3 * own:,.1f} | {peer / own:.0f}x" for own, peer in times)
        print(f"| `{path.stem}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main([int(length) for length in sys.argv[1:]] or [300, 1000])
