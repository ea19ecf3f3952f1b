"""Evidence as callers give it, good and bad; and what enumeration is too short to reach."""

import json
import pickle
import re

import numpy as np
import pytest
from builtin import random_sequences

import rnagc
from rnagc.runtime import ensemble as ensembles
from rnagc.runtime.engine.jobs import watching
from rnagc.runtime.structure import partners

MODEL = rnagc.load("turner2004")
HAIRPIN, FOLDED = "GGGGAAAACCCC", "((((....))))"
TRNA = "GCGGAUUUAGCUCAGUUGGGAGAGCGCCAGACUGAAGAUCUGGAGGUCCUGUGUUCGAUCCACAGAAUUCGCACCA"


def refused(message):
    return pytest.raises(rnagc.Error, match=re.escape(message))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraint": "(((....)))"}, "has 10 positions, but the sequence has 12"),
        ({"constraint": "..[......].."}, "'[' at position 3 of the constraint"),
        ({"constraint": ".(.........."}, "position 2 of the constraint is never closed"),
        ({"constraint": list(FOLDED)}, "a string"),
        (
            {"constraint": "(...)......."},
            "1 must pair with 5, but nearest_neighbor does not allow GA",
        ),
        ({"constraint": "x...|......."}, "position 5 must be paired"),
        ({"constraint": "xxxx.....|.."}, "position 10 must be paired, but no structure"),
        ({"constraint": "xxxx.....|.."}, "when position 1 must be unpaired"),
        ({"constraint": FOLDED, "max_span": 11}, "1 must pair with 12, but that spans more"),
        ({"max_span": 0}, "max_span must be a whole number"),
        ({"max_span": 2.5}, "max_span must be a whole number"),
        ({"shape": [0.1] * 13}, "13 values, but the sequence has 12 nt; its first value"),
        ({"shape": [0.1] * 11 + [np.inf]}, "infinite at position 12"),
        ({"shape": ["high"] * 12}, "array of numbers"),
        ({"shape": "absent.dat"}, "absent.dat"),
        ({"shape": [0] * 12, "shape_method": "lerned"}, "neither 'deigan', 'learned' nor a file"),
        ({"shape": [0] * 12, "shape_method": rnagc.Deigan(np.nan)}, "must be finite"),
        ({"dms": [0] * 12, "dms_method": "learned"}, "no learned DMS values"),
        ({"shape_method": "learned"}, "give shape too"),
        ({"unpaired_scores": [np.nan] * 12}, "unpaired_scores[0] is nan"),
        ({"paired_scores": [0] * 11 + [-np.inf]}, "paired_scores[11] is -inf"),
        ({"unpaired_scores": [np.inf] * 12}, "the soft scores forbid every structure"),
        ({"pair_scores": np.ones((3, 3))}, "needs (12, 12)"),
        ({"pair_scores": np.tri(12)}, "differs for 1-2 and 2-1"),
        ({"pair_scores": {(0, 12): 1}}, "lists (0, 12), but needs two different indices"),
        ({"pair_scores": {(-1, 5): 1}}, "lists (-1, 5)"),
        ({"pair_scores": {3: 1}}, "pairs of positions"),
        ({"pair_scores": {(0, 11): 1, (11, 0): 1}}, "lists (0, 11) twice"),
        ({"pair_scores": ([0], [11], [1, 2])}, "one score for each"),
    ],
)
def test_bad_evidence_is_explained(options, message):
    with refused(message):
        MODEL.fold(HAIRPIN, **options)


def test_bad_requests_are_explained(monkeypatch):
    ensemble = MODEL.ensemble(TRNA)
    monkeypatch.setattr(ensembles, "MOST_IN_BAND", 50)
    for call, message in [
        (lambda: ensemble.sample(-1), "number of samples"),
        (lambda: ensemble.sample(10**9), "at most 10,000,000"),
        (lambda: MODEL.ensemble(TRNA * 9).sample(10**7), "at most 1,461,988"),
        (lambda: ensemble.sample(1, seed=0.5), "seed"),
        (lambda: ensemble.suboptimal(), "give a count"),
        (lambda: ensemble.suboptimal(band=np.nan), "0 or more"),
        (lambda: ensemble.suboptimal(band=5), "over 50 structures"),
        (lambda: ensemble.mea("high"), "gamma must be"),
        (lambda: ensemble.centroid(0), "gamma must be"),
        (lambda: ensemble.threshknot(1), "threshold"),
        (lambda: ensemble.defect("()"), "2 positions"),
        (lambda: ensemble.credibility_limit("." * 76, 95), "level"),
    ]:
        with refused(message):
            call()


def test_a_structure_that_evidence_forbids_says_where():
    for options, message in [
        ({"max_span": 10}, "pair 1-12 spans more than the limit of 10"),
        ({"pair_scores": {(1, 10): np.inf}}, "forbid position 2 to pair with 11"),
        ({"unpaired_scores": [0] * 5 + [np.inf] * 7}, "forbid position 6 to be unpaired"),
    ]:
        with refused(message):
            MODEL.score(HAIRPIN, FOLDED, **options)


def test_evidence_that_says_nothing_changes_nothing():
    plain = MODEL.ensemble(TRNA)
    for options in (
        {"constraint": "." * 76 + "\n", "max_span": 10**12, "shape": None},
        {"shape": [None, np.nan, -999, -0.2] * 19, "pair_scores": {}},
        {"shape": [np.nan] * 76, "shape_method": "learned"},
        {"dms": [np.nan if base in "AC" else 0 for base in TRNA]},
    ):
        ensemble = MODEL.ensemble(TRNA, **options)
        assert ensemble.best() == plain.best()
        assert ensemble.log_partition == pytest.approx(plain.log_partition, abs=1e-10)


def test_an_ensemble_keeps_its_own_copy_of_the_evidence():
    scores = np.zeros(12)
    ensemble = rnagc.load("g6").ensemble(HAIRPIN, unpaired_scores=scores)
    scores += 5
    assert ensemble.best() == ensemble.model.fold(HAIRPIN, "best")


def test_auto_is_the_best_of_all_gammas():
    chosen = set()
    for k, sequence in enumerate(random_sequences(60, 10, 200)):
        # A reward for being unpaired thins the probabilities, so that high gammas win too.
        ensemble = MODEL.ensemble(sequence, unpaired_scores=[-0.25 * (k % 4)] * len(sequence))
        assert (
            ensemble.choose()[:2]
            == max(ensemble.sweep(), key=lambda x: x.accuracy.mcc + 1e-12 / x.gamma)[:2]
        )
        chosen.add(ensemble.choose().gamma)
    assert min(chosen) < 1 and max(chosen) > 4


def test_threshknot_takes_mutual_favourites_even_if_they_cross():
    ensemble = MODEL.ensemble(TRNA)
    matrix = ensemble.pair_probabilities
    favourite = matrix.argmax(1)
    for threshold in (0.05, 0.3, 0.6):
        kept = (favourite[favourite] == np.arange(76)) & (matrix.max(1) > threshold)
        found = partners(ensemble.threshknot(threshold).structure)
        assert found.tolist() == np.where(kept, favourite, -1).tolist()
    structure, score = MODEL.fold(TRNA, "threshknot")
    assert "[" in structure and score is None and ensemble.probability(structure) == 0


def test_a_model_keeps_auto_and_threshknot_as_its_defaults(tmp_path):
    MODEL.replace(decoder="threshknot", gamma="auto").save(tmp_path / "model.json.gz")
    assert rnagc.load(tmp_path / "model.json.gz").fold(TRNA) == MODEL.fold(
        TRNA, "threshknot", "auto"
    )


def test_a_likelihood_recovers_the_ratio_that_made_the_data(tmp_path):
    rng, means = np.random.default_rng(0), np.where(partners(FOLDED) < 0, 0.6, 0.3)
    examples = [("AAAAAAAACCGG", FOLDED, rng.exponential(means)) for _ in range(3000)]
    rnagc.Likelihood.fit(examples).save(path := tmp_path / "fit.json")
    knots, ratios, _ = rnagc.Likelihood.load(path)
    expected = np.log(0.3 / 0.6) + knots * (1 / 0.3 - 1 / 0.6)
    np.testing.assert_allclose(ratios[0], expected, atol=0.2)
    assert not ratios[3].any()  # there was no U

    shape = [knots[-1]] * 12
    gain = MODEL.score(HAIRPIN, FOLDED, shape=shape, shape_method=path) - MODEL.score(
        HAIRPIN, FOLDED
    )
    assert gain == pytest.approx(4 * MODEL.to_score(ratios[0, -1]), abs=0.02)

    saved = json.loads(path.read_text())
    for change in ({"knots": [1]}, {"log_ratios": []}, {"version": 2}, {"knots": [0] * 10}):
        path.write_text(json.dumps(saved | change))
        with refused("fit.json: "):
            rnagc.Likelihood.load(path)
    with refused("fitting needs"):
        rnagc.Likelihood.fit(examples[:2])


def test_a_span_limit_decouples_distant_parts():
    piece = MODEL.ensemble(f"A{TRNA}A", constraint=f"x{'.' * 76}x")
    whole = MODEL.ensemble(
        ("A" * 80 + TRNA + "A") * 60, constraint=("x" * 80 + "." * 76 + "x") * 60, max_span=80
    )
    assert whole.log_partition == pytest.approx(60 * piece.log_partition)
    assert whole.centroid(2).structure == ("." * 79 + piece.centroid(2).structure) * 60
    assert whole.entropy == pytest.approx(60 * piece.entropy)


def test_a_job_too_large_for_memory_suggests_a_span():
    with refused("--max-span"):
        MODEL.fold("A" * 3_000_000)


def test_a_long_job_reports_progress_and_can_be_stopped():
    seen = []

    def interrupt(part):
        seen.append(part)
        if part > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watching(interrupt):
        MODEL.fold(*random_sequences(1, 6000, 6001))
    assert 0 < seen[-1] < 1


def test_an_ensemble_pickles_with_its_evidence():
    ensemble = rnagc.load("turner2004").ensemble("GGGGAAAACCCC", constraint="x...........")
    matrix = ensemble.pair_probabilities
    copy = pickle.loads(pickle.dumps(ensemble))
    assert copy.best() == (".(((....))).", -3.1)
    assert (copy.pair_probabilities == matrix).all()


def test_errors_in_python_say_which_argument_is_at_fault():
    model, hairpin = rnagc.load("turner2004"), "GGGGAAAACCCC"
    with pytest.raises(rnagc.Error, match="'J' at position 3") as caught:
        model.fold_many([hairpin, "GGJ"])
    assert caught.value.__notes__ == ["in sequences[1]"]
    with pytest.raises(rnagc.Error, match="dot-bracket text, not Prediction"):
        model.score(hairpin, model.fold(hairpin))


@pytest.mark.parametrize("decoder", ["mea", "centroid", "threshknot"])
def test_a_sweep_is_the_decoder_at_each_gamma(decoder):
    sequence = "".join(np.random.default_rng(0).choice(list("ACGU"), 90))
    ensemble = rnagc.load("turner2004").ensemble(sequence)
    for gamma, structure, _ in ensemble.sweep(decoder):
        assert structure == ensemble.decode(decoder, gamma).structure
