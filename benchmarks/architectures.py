"""Time each built-in architecture's pair probabilities, under random weights, against ViennaRNA's.

python benchmarks/architectures.py [LENGTH]
"""

from __future__ import annotations

import importlib
import sys
import time
from collections.abc import Callable, Sequence

import numpy as np

import rnagc
from rnagc.dsl.reader import read_grammar
from rnagc.dsl.source import BUILT_IN, load_source
from rnagc.runtime.parameters.entries import TAIL
from rnagc.runtime.parameters.layout import Layout

ROUNDS = 5


def milliseconds(function: Callable[[str], object], sequences: Sequence[str]) -> float:
    """CPU time per sequence in the best round, which leaves out building the kernel."""
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for sequence in sequences:
            function(sequence)
        rounds.append(time.process_time() - start)
    return 1000 * min(rounds) / len(sequences)


def random_model(name: str, rng: np.random.Generator) -> Callable[[str], object]:
    grammar = read_grammar(load_source(BUILT_IN / f"{name}.rnag"))
    layout = Layout(grammar)
    drawn = layout.from_vector(rng.normal(0, 0.7, layout.size) * layout.trainable)
    # A rising tail would send the sums to log space; see docs/models.md.
    values = {key: np.asarray(-abs(x)) if TAIL in key else x for key, x in drawn.values.items()}
    model = rnagc.Model(grammar, drawn._replace(values=values))
    return lambda sequence: model.ensemble(sequence).pair_probabilities


def main(length: int = 300) -> None:
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice(list("ACGU"), length)) for _ in range(3)]
    vienna = importlib.import_module("RNA")
    peer = milliseconds(lambda sequence: vienna.fold_compound(sequence).pf(), sequences)
    print(f"{'ViennaRNA':30}{peer:8.1f} ms")
    for name in sorted(path.stem for path in BUILT_IN.glob("*.rnag")):
        ours = milliseconds(random_model(name, rng), sequences)
        print(f"{name:30}{ours:8.1f} ms{peer / ours:7.1f}x", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
