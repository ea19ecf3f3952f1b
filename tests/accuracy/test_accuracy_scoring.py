import json
import math
import random

import numpy as np
import pytest

from rnagc import Error
from rnagc.runtime import accuracy
from rnagc.runtime.formats import Alignment, Record, read
from rnagc.runtime.structure import partners


def random_structure(rng, length):
    if length < 2:
        return "." * length
    if rng.random() < 0.4:
        return "." + random_structure(rng, length - 1)
    inside = rng.choice([length - 2, rng.randint(0, length - 2)])
    return f"({random_structure(rng, inside)}){random_structure(rng, length - 2 - inside)}"


def record(structure, name="r", family=None, sequence=None):
    description = f"family={family}" if family else ""
    return Record(name, sequence or "A" * len(structure), structure, description)


def by_sets(reference, prediction, slip):
    true, said = (
        {(i, j) for i, j in enumerate(partners(s).tolist()) if i < j}
        for s in (reference, prediction)
    )
    shifts = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)] if slip else [(0, 0)]
    tp, found = (
        sum(any((i + a, j + b) in others for a, b in shifts) for i, j in these)
        for these, others in ((said, true), (true, said))
    )
    fp, fn = len(said) - tp, len(true) - found
    return [tp, fp, fn, math.comb(len(reference), 2) - tp - fp - fn, found]


@pytest.mark.parametrize("slip", [False, True])
def test_counts_equal_those_from_sets_of_pairs(slip):
    rng = random.Random(0)
    lengths = [rng.randint(1, 25) for _ in range(400)]
    references, predictions = ([random_structure(rng, n) for n in lengths] for _ in range(2))
    expected = [by_sets(*case, slip) for case in zip(references, predictions, strict=True)]
    assert accuracy.count(references, predictions, slip=slip).tolist() == expected
    arrays = [partners(structure) for structure in predictions]
    assert accuracy.count(references, arrays, slip=slip).tolist() == expected


def test_measures_follow_their_definitions():
    truth, guess = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [6, 2, 4, 88], axis=1)
    expected = [0.6, 0.75, 12 / 18, np.corrcoef(truth, guess)[0, 1]]
    assert accuracy.measure(np.array([6, 2, 4, 88, 6])) == pytest.approx(expected)
    empty = accuracy.measure(accuracy.count(["....", "(..)"], ["....", "...."]))
    assert empty.tolist() == [[1, 1, 1, 0], [0, 0, 0, 0]]


def test_pseudoknots_count_as_unpaired_unless_asked_for():
    case = ["(.AA).aa"], ["..((..))"]
    assert accuracy.count(*case)[0, :3].tolist() == [0, 2, 1]
    assert accuracy.count(*case, pseudoknots=True)[0, :3].tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (["(..)"], "1 predictions for 2"),
        (["(.)", "(...)"], "prediction 1 has 3 positions"),
        (["(...", "...)"], "structure 1: .* never closed"),
    ],
)
def test_predictions_must_fit_their_references(predictions, message):
    with pytest.raises(Error, match=message):
        accuracy.count(["(..)", "(..)"], predictions)


def test_report_of_a_sweep():
    references = [record("((((...))))", "a", "x"), record("(...)", "b", "y")]
    sweep = {4.0: ["(((.(.).)))", "((.))"], 1.0: ["((((...))))", "....."], 0.5: ["." * 11, "." * 5]}
    training = accuracy.fingerprint(["aaaaa", "ACGT"])
    report = accuracy.evaluate(references, sweep, training=training, details=True)
    assert report == json.loads(json.dumps(report, allow_nan=False))
    assert [row["f"] for row in report["sweep"]] == pytest.approx([0, 8 / 9, 8 / 11])
    assert report["gamma"] == 1.0
    assert report["exact"]["per_sequence"]["f"] == 0.5
    assert [f["exact"]["pooled"]["f"] for f in report["families"].values()] == [1, 0]
    assert [(row["name"], row["fn"]) for row in report["records"]] == [("a", 0), ("b", 1)]
    assert report["overlap"]["sequences"] == 1
    assert report["overlap"]["unseen"]["pooled"]["f"] == 1
    lines = [" ".join(line.split()) for line in accuracy.format_report(report).splitlines()]
    assert "pooled, exact 80.0 100.0 88.9 88.7 0.0 to 100.0" in lines
    assert "1 of 2 sequences are in the training data." in lines


def test_bootstrap_intervals_are_binomial_and_repeatable():
    counts = accuracy.count(["(...)"] * 400, ["(...)", ".(.)."] * 200)
    intervals = accuracy.bootstrap(counts, 2000, seed=1)
    for bounds in intervals.values():
        assert bounds[:, 2] == pytest.approx([0.451, 0.549], abs=0.006)
    assert (accuracy.bootstrap(counts, 2000, seed=1)["pooled"] == intervals["pooled"]).all()
    # Each group holds one hit and one miss, so drawing whole groups leaves nothing to chance.
    paired = accuracy.bootstrap(counts, 50, groups=np.arange(400) // 2)
    assert paired["pooled"][:, 2] == pytest.approx([0.5, 0.5])


def test_predictions_are_matched_by_sequence_and_then_by_name():
    wanted = [Record("a", "GAAAC"), Record("b", "GAAAC"), Record("long name", "GUUUC")]
    offered = [
        Record("long", "gtttc", "(...)"),
        Record("long", "gtttc", "....."),
        Record("b", "GAAAC", ".(.)."),
        Record("a", "GAAAC", "((.))"),
    ]
    assert accuracy.match(wanted, offered) == ["((.))", ".(.).", "(...)"]
    with pytest.raises(Error, match=r"'long name': there is no prediction .*1 of 3"):
        accuracy.match(wanted, offered[2:])


def test_both_consensus_processes():
    reference = Alignment("x", ("a", "b"), ("GGAAACC", "-GAAACC"), "((...))")
    report = accuracy.evaluate_consensus([reference], ["(.(.).)"])
    counts = {
        k: [report[k]["exact"]["pooled"][c] for c in accuracy.COUNTS[:4]]
        for k in ("columns", "rows")
    }
    assert counts == {"columns": [1, 1, 1, 18], "rows": [1, 2, 2, 31]}

    realigned = Alignment("x", ("b", "a"), ("G-AAACC", "GGAAACC"))
    report = accuracy.evaluate_consensus([realigned], ["((...))"], [reference])
    assert report["columns"] is None
    assert [report["rows"]["exact"]["pooled"][c] for c in ("tp", "fp", "fn")] == [2, 1, 1]
    assert accuracy.format_report(report).startswith("Process 2")


def test_a_fingerprint_is_stable_and_checked():
    text = accuracy.fingerprint(["ACGU", "acgt", "GGG"])
    assert text == "blake2b-32:4llfCPPeb5Y="
    assert accuracy.overlap(text, ["ggg", "GG", "ACGT"]).tolist() == [True, False, True]
    with pytest.raises(Error, match="damaged"):
        accuracy.overlap(text[:-1], ["A"])


def test_the_known_overlap_of_two_public_sets(shared):
    training = accuracy.fingerprint(
        r.sequence for r in read(shared / "data/rivas2012/TrainSetA.sto")
    )
    tested = [r.sequence for r in read(shared / "data/ArchiveII.dbn")]
    assert accuracy.overlap(training, tested).sum() == 878
