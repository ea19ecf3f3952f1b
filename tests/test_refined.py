"""The built-in trained model, and the script that remakes it."""

import sys
from pathlib import Path

import numpy as np
import pytest
from builtin import JUNCTIONS, grammar, random_sequences

import rnagc
from rnagc.dsl.source import BUILT_IN
from rnagc.runtime import accuracy
from rnagc.runtime.parameters.values import zero_parameters

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
import corpus


def test_the_file_is_small_and_of_the_built_in_architecture():
    assert (BUILT_IN / "refined.json.gz").stat().st_size < 3_000_000
    assert rnagc.load("refined").grammar.source.files[0][1] == grammar("refined").source.files[0][1]


def test_without_corrections_it_is_turner_2004():
    turner = rnagc.load("turner2004")
    zero = zero_parameters(grammar("refined"))
    values = {name: turner.parameters.values.get(name, x) for name, x in zero.values.items()}
    plain = rnagc.Model(grammar("refined"), zero._replace(values=values))
    plain = plain.with_values({"long_loop": -np.inf})
    for sequence in [*JUNCTIONS[:3], *random_sequences(5, 60, 120)]:
        ours, theirs = plain.ensemble(sequence), turner.ensemble(sequence)
        np.testing.assert_allclose(ours.pair_probabilities, theirs.pair_probabilities, atol=1e-3)


@pytest.mark.parametrize("left, right", [(0, 31), (31, 0), (15, 16), (30, 30), (40, 3), (80, 90)])
def test_a_loop_of_any_size_has_a_score(left, right):
    sequence = "GGG" + "A" * left + "GGGAAAACCC" + "A" * right + "CCC"
    structure = "(((" + "." * left + "(((....)))" + "." * right + ")))"
    assert np.isfinite(rnagc.load().score(sequence, structure))


def test_near_copies_are_left_out():
    test, other = random_sequences(2, 100, 100)
    near = test[:30] + "A" + test[30:70] + test[72:]
    records = [rnagc.Record("r", x) for x in (near, other, test[20:60], "ggaaacc", other + test)]
    held_out = [rnagc.Record("t", x) for x in (test, "GGAAACC")]
    assert [x.sequence for x in corpus.unlike(records, held_out)] == [other]


@pytest.mark.parametrize("name", corpus.TESTS | corpus.VALIDATION)
def test_it_was_trained_on_no_held_out_sequence(shared, name):
    sequences = [x.sequence for x in corpus.read(shared / "data", name)]
    assert not accuracy.overlap(rnagc.load("refined").provenance["fingerprint"], sequences).any()


def test_it_beats_the_minimum_free_energy_on_new_families(shared):
    records = corpus.read(shared / "data", "new-families")
    ours, theirs = (
        rnagc.evaluate(records, model, resamples=0)["exact"]["per_sequence"]["f"]
        for model in ("refined", "turner2004")
    )
    assert ours >= 0.635
    assert ours >= theirs + 0.03


def test_further_training_keeps_the_tuned_decoder():
    model, data = rnagc.load(), [rnagc.Record("hairpin", "GGGGAAAACCCC", "((((....))))")]
    trained = rnagc.train("refined", data, "online", start="refined", passes=1)
    assert (trained.decoder, trained.gamma) == (model.decoder, model.gamma)
