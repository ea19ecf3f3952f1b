"""What the tests of built-in architectures and of other tools' files share."""

import random
from contextlib import contextmanager
from functools import cache

import numpy as np
import RNA

from rnagc.dsl.reader import read_grammar
from rnagc.dsl.source import BUILT_IN, load_source
from rnagc.runtime.parameters.files import read_model
from rnagc.runtime.parameters.layout import Layout

ARCHITECTURES = sorted(path.stem for path in BUILT_IN.glob("*.rnag"))

# Multiloops that are flush at neither, one or both ends, and hairpins that Turner 2004 lists
JUNCTIONS = [
    "GGGCGCAAGCGGCUUCGGCCGGCGAAAGCCCCC",
    "GGGGAGGCGAAAGCCAGGCUUCGGCCACCCC",
    "GGGCGGCUACGGCCGCCGAGGCAAGCCCA",
    "AGGGCAAGCCAACGGCGGACAGUACUCCGCCC",
]


@cache
def grammar(name, **overrides):
    return read_grammar(load_source(BUILT_IN / f"{name}.rnag", overrides))


@cache
def energies(name):
    return read_model(
        BUILT_IN / f"{name}.json.gz", lambda _: grammar("nearest_neighbor")
    ).parameters


def random_parameters(architecture, seed, frozen=()):
    layout = Layout(architecture, frozen=frozen)
    vector = np.random.default_rng(seed).normal(0, 0.7, layout.size)
    return layout.from_vector(vector * layout.trainable)


def changed(parameters, **amounts):
    values = {name: x + amounts.get(name, 0.0) for name, x in parameters.values.items()}
    return parameters._replace(values=values, enthalpies=None)


def transitions(architecture):
    return {rule.transition for rule in architecture.alternatives()} - {None}


def random_sequences(count, shortest, longest, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices("ACGU", k=rng.randint(shortest, longest))) for _ in range(count)]


@contextmanager
def vienna(par_text=None, celsius=37.0):
    """A function from a sequence to ViennaRNA's MFE. Its parameters are global, so restore them."""
    RNA.params_load_RNA_Turner2004()
    if par_text is not None:
        assert RNA.params_load_from_string(par_text, "test")
    details = RNA.md(temperature=celsius)
    # ViennaRNA keeps the tables that it last scaled, until it sees other settings.
    RNA.fold_compound("A", RNA.md(temperature=celsius + 1))
    try:
        yield lambda sequence: RNA.fold_compound(sequence, details).mfe()[1]
    finally:
        RNA.params_load_RNA_Turner2004()
        RNA.fold_compound("A", RNA.md(temperature=celsius + 1))
