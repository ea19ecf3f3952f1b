"""turner2004 against ViennaRNA, and the inputs on which folding programs are known to fail.

benchmarks/agreement.py runs the first comparison in full.
"""

import math

import numpy as np
import pytest
import RNA
from builtin import random_sequences

import rnagc
from rnagc.runtime.accuracy import MEASURES, count, measure
from rnagc.runtime.structure import partners

MODEL = rnagc.load("turner2004")
ENFORCED = RNA.CONSTRAINT_DB_DEFAULT | RNA.CONSTRAINT_DB_ENFORCE_BP


def peer_of(sequence, constraint=None, shape=None, max_span=-1, unpaired_scores=(), pair_scores=()):
    peer = RNA.fold_compound(sequence, RNA.md(pf_smooth=0, uniq_ML=1, max_bp_span=max_span))
    if constraint:
        peer.hc_add_from_db(constraint, ENFORCED)
        # ViennaRNA 2.7 would let these stay unpaired, even when told to enforce them.
        context = RNA.CONSTRAINT_CONTEXT_ALL_LOOPS | RNA.CONSTRAINT_CONTEXT_ENFORCE
        for i, mark in enumerate(constraint):
            if mark in "<>":
                peer.hc_add_bp_nonspecific(i + 1, 1 if mark == "<" else -1, context)
    if shape is not None:
        peer.sc_add_SHAPE_deigan([-999.0, *np.nan_to_num(shape, nan=-999)], 1.8, -0.6)
    for i, score in enumerate(unpaired_scores):
        peer.sc_add_up(i + 1, score)
    for i, j in pair_scores:
        peer.sc_add_bp(i + 1, j + 1, pair_scores[i, j])
    return peer


def assert_agrees(sequence, sums=True, **options):
    peer, ensemble = peer_of(sequence, **options), MODEL.ensemble(sequence, **options)
    energy, best = peer.mfe()[1], ensemble.best()
    assert best.score == pytest.approx(energy, abs=0.001)
    assert MODEL.score(sequence, best.structure, **options) == best.score
    if sums:
        peer.exp_params_rescale(energy)
        assert MODEL.to_score(ensemble.log_partition) == pytest.approx(peer.pf()[1], abs=0.03)
        expected = np.array(peer.bpp())[1:, 1:]
        np.testing.assert_allclose(np.triu(ensemble.pair_probabilities), expected, atol=0.005)
    return ensemble, peer


def test_random_sequences():
    for sequence in [*random_sequences(25, 5, 120), *random_sequences(1, 300, 301)]:
        assert_agrees(sequence)
    assert_agrees(*random_sequences(1, 700, 701), sums=False)


def test_test_set_b(shared):
    records = rnagc.read(shared / "data/rivas2012/TestSetB.sto")
    sequences = [record.sequence for record in records if set(record.sequence) <= set("ACGU")]
    assert len(sequences) > 400
    for k, sequence in enumerate(sequences[::4]):
        assert_agrees(sequence, sums=k % 5 == 0)


@pytest.mark.parametrize("kind", ["constraint", "shape", "soft", "max_span"])
def test_under_evidence(kind):
    rng = np.random.default_rng(0)
    for sequence in random_sequences(10, 40, 110, seed=1):
        n = len(sequence)
        mates = partners(MODEL.ensemble(sequence, paired_scores=rng.normal(size=n)).best()[0])
        marks = np.where(mates < 0, "x", np.where(mates > np.arange(n), "<", ">"))
        marks[(mates >= 0) & (rng.random(n) < 0.4)] = "|"
        marks[rng.random(n) < 0.9] = "."
        forced = np.flatnonzero((mates > np.arange(n)) & (rng.random(n) < 0.1))
        marks[forced], marks[mates[forced]] = "(", ")"
        shape = np.where(rng.random(n) < 0.1, np.nan, rng.exponential(0.5, n) - 0.05)
        pairs = {(int(i), int(mates[i])): -1.25 for i in forced}
        options = {
            "constraint": {"constraint": "".join(marks)},
            "shape": {"shape": shape},
            "soft": {"unpaired_scores": rng.integers(-2, 3, n) / 4, "pair_scores": pairs},
            "max_span": {"max_span": int(rng.integers(10, 40))},
        }
        assert_agrees(sequence, **options[kind])


def test_measures_and_bands():
    for sequence in random_sequences(5, 40, 80, seed=2):
        ensemble, peer = assert_agrees(sequence)
        best = ensemble.best().structure
        assert ensemble.probability(best) == pytest.approx(peer.pr_structure(best), rel=1e-3)
        assert ensemble.defect(best) == pytest.approx(peer.ensemble_defect(best), abs=1e-3)
        assert ensemble.diversity == pytest.approx(peer.mean_bp_distance(), abs=0.01)
        assert ensemble.centroid(1).structure == peer.centroid()[0]
        expected = {one.structure: one.energy for one in peer.subopt(200)}
        assert dict(ensemble.suboptimal(band=2)) == pytest.approx(expected, abs=0.001)


def test_shape_raises_the_accuracy_on_real_rnas(shared):
    folder = shared / "data/shape"
    records = list(rnagc.read(folder / "hajdin2013.dbn"))

    def mean_f(shape):
        found = [MODEL.fold(one.sequence, "best", shape=shape(one)).structure for one in records]
        counts = count([one.structure for one in records], found, pseudoknots=True)
        return measure(counts)[:, MEASURES.index("f")].mean()

    assert mean_f(lambda one: folder / f"hajdin2013/{one.name}.dat") > mean_f(lambda _: None) + 0.1


def test_t_is_u_and_case_is_ignored():
    sequence = "AAATTTTCTCCGGAATATTGATTGAATGAA"
    ensembles = [
        MODEL.ensemble(x) for x in (sequence, sequence.lower(), sequence.replace("T", "U"))
    ]
    assert {(one.best().score, one.log_partition) for one in ensembles} == {
        (-1.7, ensembles[0].log_partition)
    }


@pytest.mark.parametrize("length", range(1, 6))
def test_the_shortest_sequences(length):
    ensemble, _ = assert_agrees("GAAAC"[:length])
    for found in (ensemble.mea("auto"), ensemble.centroid(), ensemble.threshknot()):
        assert found == ("." * length, 0.0)


def test_a_partition_function_that_would_overflow():
    energy = MODEL.to_score(MODEL.ensemble("G" * 200 + "AAAA" + "C" * 200).log_partition)
    assert energy == pytest.approx(-652.32, abs=0.01)
    ensemble = MODEL.ensemble("G" * 500 + "AAAA" + "C" * 500)
    # Each further pair adds one GC stack of -3.3 kcal/mol.
    assert MODEL.to_score(ensemble.log_partition) == pytest.approx(energy - 990, abs=0.05)
    assert ensemble.best().structure == ensemble.mea().structure == "(" * 500 + "...." + ")" * 500
    assert ensemble.pair_probabilities.sum(1).max() <= 1 + 1e-9


def test_a_sequence_that_cannot_pair():
    ensemble = MODEL.ensemble("A" * 3000)
    assert ensemble.best() == ("." * 3000, 0.0)
    assert not len(ensemble.pairs().values)
    assert ensemble.log_partition == pytest.approx(0, abs=1e-9)


def test_bare_flanks_change_nothing():
    hairpin = "G" * 60 + "AAAA" + "C" * 60
    short, _ = assert_agrees(f"A{hairpin}A")
    long = MODEL.ensemble("A" * 700 + hairpin + "A" * 700)
    inner = long.pair_probabilities[699:-699, 699:-699]
    np.testing.assert_allclose(inner, short.pair_probabilities, atol=1e-9)
    assert long.log_partition == pytest.approx(short.log_partition, abs=1e-8)
    assert long.best().score == short.best().score


def test_zero_weights_count_the_structures_of_2000_residues(tmp_path):
    path = tmp_path / "all.rnag"
    path.write_text("architecture all\npairs any\nS -> a S | (a S b) S | empty\n")
    motzkin = [1, 1]
    for n in range(2, 2001):
        motzkin.append(((2 * n + 1) * motzkin[-1] + 3 * (n - 1) * motzkin[-2]) // (n + 2))
    ensemble = rnagc.load(path).ensemble("A" * 2000)
    np.testing.assert_allclose(ensemble.unpaired_probabilities, motzkin[1999] / motzkin[2000])
    assert ensemble.log_partition == pytest.approx(math.log(motzkin[2000]), abs=1e-8)
